//! Pixels. A canvas takes far longer for 100,000 calls than for one image, so the marks are drawn here.
//!
//! Cards are elements of the page, and one canvas over them shows this image with one call.

use crate::grid::{Point, Rect};

pub type Rgb = [u8; 3];

/// An image with a transparent background. It is drawn on in CSS pixels.
#[derive(Debug, Default)]
pub struct Raster {
    width: usize,
    height: usize,
    /// Its own pixels to one CSS pixel.
    scale: f32,
    pixels: Vec<[u8; 4]>,
}

/// How much of each pixel a shape covers, worked out once for all the marks that have it.
#[derive(Debug)]
pub(crate) struct Stamp {
    width: usize,
    cover: Vec<u8>,
}

impl Raster {
    /// Makes it empty, and of this size in its own pixels.
    pub fn reset(&mut self, width: usize, height: usize, scale: f32) {
        (self.width, self.height, self.scale) = (width, height, scale);
        self.pixels.resize(width * height, [0; 4]);
        self.pixels.as_flattened_mut().fill(0);
    }

    /// Red, green, blue and alpha, row by row.
    pub fn bytes(&self) -> &[u8] {
        self.pixels.as_flattened()
    }

    pub(crate) fn bounds(&self) -> Rect {
        Rect::between((0.0, 0.0), (self.width as f32 / self.scale, self.height as f32 / self.scale))
    }

    /// `cover` takes a point, counted from the stamp's centre, and the width of one of the raster's pixels.
    pub(crate) fn new_stamp(&self, size: Point, cover: &dyn Fn(Point, f32) -> f32) -> Stamp {
        let [width, height] = [size.0, size.1].map(|it| ((it * self.scale) as usize).max(1));
        let from_centre =
            |at: usize, whole: usize| (at as f32 + 0.5 - whole as f32 / 2.0) / self.scale;
        let pixel = |at: usize| {
            let point = (from_centre(at % width, width), from_centre(at / width, height));
            (255.0 * cover(point, 1.0 / self.scale)) as u8
        };
        Stamp { width, cover: (0..width * height).map(pixel).collect() }
    }

    /// Fills at least one pixel.
    pub(crate) fn fill(&mut self, rect: Rect, [red, green, blue]: Rgb, alpha: u8) {
        let span = |from: f32, length: f32, limit: usize| {
            let start = (from * self.scale).floor() as i32;
            let end = (((from + length) * self.scale).floor() as i32).max(start.saturating_add(1));
            (start.max(0) as usize).min(limit)..(end.max(0) as usize).min(limit)
        };
        let (columns, rows) =
            (span(rect.x, rect.width, self.width), span(rect.y, rect.height, self.height));
        for row in rows.map(|row| row * self.width) {
            self.pixels[row + columns.start..row + columns.end].fill([red, green, blue, alpha]);
        }
    }

    /// Draws a stamp around a point. Where it overlaps another, the more opaque of the two shows.
    pub(crate) fn stamp(
        &mut self,
        stamp: &Stamp,
        (x, y): Point,
        [red, green, blue]: Rgb,
        alpha: u8,
    ) {
        let corner = |centre: f32, size: usize| {
            (centre * self.scale - size as f32 / 2.0 + 0.5).floor() as i32
        };
        let (left, top) = (corner(x, stamp.width), corner(y, stamp.cover.len() / stamp.width));
        let hidden = (left.saturating_neg().max(0) as usize).min(stamp.width);
        let start = (left.max(0) as usize).min(self.width);
        for (cover, row) in stamp.cover.chunks_exact(stamp.width).zip(top..) {
            let Some(row) = usize::try_from(row).ok().filter(|row| *row < self.height) else {
                continue;
            };
            let pixels = &mut self.pixels[row * self.width + start..(row + 1) * self.width];
            for (pixel, cover) in pixels.iter_mut().zip(&cover[hidden..]) {
                let alpha = ((u32::from(*cover) * (u32::from(alpha) + 1)) >> 8) as u8;
                if alpha >= pixel[3] {
                    *pixel = [red, green, blue, alpha];
                }
            }
        }
    }
}
