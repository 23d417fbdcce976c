//! The canvas that lies over the cards, and the zoom.
//!
//! Cards are ordinary elements in a box that scrolls, and zooming makes them larger. The canvas stays as large as
//! that box. For each frame it measures where the cards are, and shows the marks that are in view.

use std::time::Duration;

use leptos::ev::{self, MouseEvent};
use leptos::html;
use leptos::prelude::*;
use roost_model::{AgentName, ServerName};
use roost_picture::{Drawn, Label, Picture, Point, Raster, Rect, Rgb, Spot};
use wasm_bindgen::{Clamped, JsCast};
use web_sys::{CanvasRenderingContext2d, Element, HtmlCanvasElement, HtmlElement, ImageData};

use super::colours::Colours;
use super::source::{Source, now};
use crate::browser;

/// A card's room for marks. The value is its server's name, and is empty for the tray.
pub const MARKS: &str = "data-marks";
/// The height of a card's heading, which stays in view and can cover marks.
const HEADING: f32 = 84.0;
/// Zooming ends when marks are this many times as large as their names need.
const LARGEST: f32 = 2.0;
/// How often the picture is drawn while nothing has asked for that, in case the page has shifted under it.
const IDLE_FRAME: Duration = Duration::from_secs(1);

/// Points are counted from the top left corner of the canvas.
#[derive(Clone, Copy)]
pub struct Canvas {
    pub source: Source,
    pub colours: Colours,
    pub viewport: NodeRef<html::Div>,
    pub element: NodeRef<html::Canvas>,
    /// 1 shows the whole cloud.
    pub zoom: RwSignal<f32>,
    /// The agent under the pointer, and the one that the keyboard or the search is at.
    pub hovered: RwSignal<Option<AgentName>>,
    pub cursor: RwSignal<Option<AgentName>>,
    /// Notified after a frame, when marks may be somewhere else on the screen.
    drawn: Trigger,
    raster: StoredValue<Raster>,
    is_due: StoredValue<bool>,
}

impl Canvas {
    pub fn start(source: Source) -> Self {
        let canvas = Self {
            source,
            colours: Colours::start(source),
            viewport: NodeRef::new(),
            element: NodeRef::new(),
            zoom: RwSignal::new(1.0),
            hovered: RwSignal::default(),
            cursor: RwSignal::default(),
            drawn: Trigger::new(),
            raster: StoredValue::default(),
            is_due: StoredValue::new(false),
        };
        Effect::new(move || {
            source.picture.track();
            canvas.redraw();
        });
        browser::on_window(ev::resize, move |_| canvas.redraw());
        browser::every(IDLE_FRAME, move || {
            // Marks never change seats under the pointer or the keyboard.
            if browser::find(".viewport:hover, .marks:focus").is_none() {
                source.picture.write_untracked().tidy();
            }
            canvas.redraw();
        });
        canvas
    }

    /// Asks for a frame. However many ask, one is drawn.
    pub fn redraw(self) {
        if self.is_due.try_update_value(|is_due| std::mem::replace(is_due, true)) == Some(false) {
            request_animation_frame(move || {
                if self.is_due.try_update_value(|is_due| *is_due = false).is_some() {
                    self.draw();
                }
            });
        }
    }

    fn draw(self) -> Option<()> {
        let (viewport, element) = (self.viewport.get_untracked()?, self.element.get_untracked()?);
        let bounds = self.measure()?;
        let scale = if window().device_pixel_ratio() > 1.2 { 2.0 } else { 1.0 };
        let [width, height] = [bounds.width, bounds.height].map(|length| (length * scale) as u32);
        if (element.width(), element.height()) != (width, height) {
            element.set_width(width);
            element.set_height(height);
        }

        let (mut raster, mut picture) =
            (self.raster.write_value(), self.source.picture.write_untracked());
        if window().match_media("(prefers-reduced-motion: reduce)").ok()??.matches() {
            picture.land(f64::INFINITY);
        }
        raster.reset(width as usize, height as usize, scale);
        let Drawn { labels, is_moving } =
            picture.draw(&mut raster, &self.colours.palette(&viewport), now());
        drop(picture);
        self.drawn.notify();
        if is_moving {
            self.redraw();
        }
        show(&element, &raster, scale, &labels)
    }

    /// Tells the picture where the cards are, and gives the canvas's own place in the window.
    fn measure(self) -> Option<Rect> {
        let bounds = rect_of(&*self.element.get_untracked()?);
        let viewport = self.viewport.get_untracked()?;
        let area_of = |server: Option<&ServerName>| {
            let selector = format!("[{MARKS}='{}']", server.map_or("", ServerName::as_str));
            let area = rect_of(&viewport.query_selector(&selector).ok()??);
            Some(Rect { x: (area.x - bounds.x).round(), y: (area.y - bounds.y).round(), ..area })
        };
        self.source.picture.write_untracked().place_cards(&area_of, self.zoom.get_untracked());
        Some(bounds)
    }

    /// Reads the picture as it was last drawn, without following it.
    pub fn look<T>(self, look: impl FnOnce(&Picture) -> T) -> T {
        self.source.picture.with_untracked(look)
    }

    /// Where a mark is. The caller runs again after each frame.
    pub fn spot_of(self, agent: &AgentName) -> Option<Spot> {
        self.drawn.track();
        self.look(|picture| picture.spot_of(agent))
    }

    /// A rectangle of the window, as the canvas counts.
    pub fn local(self, rect: Rect) -> Rect {
        let origin = self.element.get_untracked().map(|it| rect_of(&it)).unwrap_or_default();
        Rect { x: rect.x - origin.x, y: rect.y - origin.y, ..rect }
    }

    pub fn point_of(self, event: &MouseEvent) -> Point {
        let point = (event.client_x() as f32, event.client_y() as f32);
        self.local(Rect::between(point, point)).centre()
    }

    /// The agent whose mark an event happened on.
    pub fn agent_at(self, event: &MouseEvent) -> Option<AgentName> {
        browser::closest(event, ".marks")?;
        self.look(|picture| picture.at(self.point_of(event)))
    }

    pub fn scroll_by(self, (x, y): Point) {
        if let Some(viewport) = self.viewport.get_untracked() {
            viewport.scroll_by_with_x_and_y(x.into(), y.into());
        }
    }

    /// Zooms so that what is at `around` stays there. Without a point, that is the cursor or the middle.
    pub fn zoom_by(self, factor: f32, around: Option<Point>) -> Option<()> {
        let middle = Rect { x: 0.0, y: 0.0, ..self.measure()? }.centre();
        let cursor =
            || Some(self.look(|it| it.spot_of(&self.cursor.get_untracked()?))?.cell.centre());
        let point = around.or_else(cursor).unwrap_or(middle);
        let (anchor, closest) = self.look(|it| (it.anchor(point), it.zoom_for_names()));

        let zoom = (self.zoom.get_untracked() * factor.min((LARGEST * closest).max(1.0)))
            .clamp(1.0, 1_000.0);
        self.zoom.set(zoom);
        // Set here and not by the view, since the new layout is measured at once.
        let viewport = self.viewport.get_untracked()?;
        HtmlElement::style(&viewport).set_property("--zoom", &zoom.to_string()).ok()?;
        self.measure();
        self.redraw();
        let (x, y) = self.look(anchor?)?;
        self.scroll_by((x - point.0, y - point.1));
        Some(())
    }

    pub fn zoom_to_names(self) {
        self.measure();
        self.zoom_by(self.look(Picture::zoom_for_names).max(1.0), None);
    }

    /// Puts the cursor on an agent, and scrolls its mark into view.
    pub fn reveal(self, agent: AgentName) -> Option<()> {
        let Rect { width, height, .. } = self.measure()?;
        let cell = self.look(|picture| picture.spot_of(&agent))?.cell;
        self.cursor.set(Some(agent));
        let (x, y) = cell.centre();
        let is_seen = Rect::between((0.0, HEADING), (width, height)).contains((x, y));
        if !is_seen {
            self.scroll_by((x - width / 2.0, y - height / 2.0));
        }
        self.redraw();
        Some(())
    }
}

pub fn rect_of(element: &Element) -> Rect {
    let it = element.get_bounding_client_rect();
    Rect {
        x: it.x() as f32,
        y: it.y() as f32,
        width: it.width() as f32,
        height: it.height() as f32,
    }
}

/// The style that lays an element over a rectangle.
pub fn style_of(Rect { x, y, width, height }: Rect) -> String {
    let [x, y, width, height] = [x, y, width, height].map(|length| length.round() as i32);
    format!("--x: {x}px; --y: {y}px; --width: {width}px; --height: {height}px")
}

fn show(canvas: &HtmlCanvasElement, raster: &Raster, scale: f32, labels: &[Label]) -> Option<()> {
    let context: CanvasRenderingContext2d = canvas.get_context("2d").ok()??.unchecked_into();
    let image =
        ImageData::new_with_u8_clamped_array(Clamped(raster.bytes()), canvas.width()).ok()?;
    context.put_image_data(&image, 0.0, 0.0).ok()?;

    context.set_transform(scale.into(), 0.0, 0.0, scale.into(), 0.0, 0.0).ok()?;
    context.set_font(&format!("11.5px {}", browser::computed_style(canvas, "font-family")?));
    let ink = browser::computed_style(canvas, "color")?;
    context.set_text_baseline("middle");
    for Label { text, at: (x, y), is_faint, backdrop } in labels {
        context.set_global_alpha(if *is_faint { 0.3 } else { 1.0 });
        if let Some((cell, [red, green, blue])) = *backdrop {
            let height = f64::from(cell.height.min(24.0)) - 2.0;
            let (left, top) = (f64::from(cell.x) + 1.5, f64::from(*y) - height / 2.0);
            context.set_fill_style_str(&format!("rgb({red} {green} {blue})"));
            context.begin_path();
            context
                .round_rect_with_f64(left, top, f64::from(cell.width) - 3.0, height, 5.0)
                .ok()?;
            context.fill();
        }
        let on_backdrop =
            |(_, [red, green, _]): (Rect, Rgb)| if red.max(green) > 130 { "#000" } else { "#fff" };
        context.set_fill_style_str(backdrop.map_or(&ink, on_backdrop));
        context.fill_text(text, x.round().into(), (y + 0.5).round().into()).ok()?;
    }
    Some(())
}
