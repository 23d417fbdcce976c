//! A move, seen as a move: what has just been drawn in its new place flies in from its old one.

use std::collections::BTreeMap;

use leptos::ev::AnimationEvent;
use leptos::prelude::*;
use web_sys::{DomRect, HtmlElement};

use super::picture::{Density, Hop, Perch};
use crate::browser;
use crate::regroup::{Member, member_element};
use crate::widgets::number;

/// The most marks that take off together. No eye follows more, and each costs the browser a layer.
const MOST: usize = 400;
/// The attribute that the stylesheet animates.
const MOVING: &str = "data-moving";

/// What flies.
enum Flyer {
    Mark(Member),
    /// A number of agents that are too many to draw, on their way to one card.
    Flock {
        to: Perch,
        size: usize,
    },
}

/// Where things stood before the picture changed.
pub struct Departures(Vec<(Flyer, DomRect)>);

impl Departures {
    /// Call this while the old picture is still on the page.
    pub fn measure(hops: Vec<Hop>, density: Density) -> Self {
        if density == Density::Counts {
            return Self::of_flocks(hops);
        }
        let departure = |hop: Hop| {
            let member = Member::Agent(hop.agent);
            let from = member_element(&member)?.get_bounding_client_rect();
            Some((Flyer::Mark(member), from))
        };
        let stride = hops.len().div_ceil(MOST).max(1);
        Self(hops.into_iter().step_by(stride).filter_map(departure).collect())
    }

    fn of_flocks(hops: Vec<Hop>) -> Self {
        let mut flocks = BTreeMap::<Perch, (Perch, usize)>::new();
        for Hop { from, to, .. } in hops {
            flocks.entry(to).or_insert((from, 0)).1 += 1;
        }
        let departure = |(to, (from, size))| {
            Some((Flyer::Flock { to, size }, flock_element(&from)?.get_bounding_client_rect()))
        };
        Self(flocks.into_iter().filter_map(departure).collect())
    }

    /// Starts the flights once the new picture is on the page, and before it is painted.
    pub fn fly(self) {
        request_animation_frame(move || {
            let arrivals: Vec<_> = self
                .0
                .into_iter()
                .filter_map(|(flyer, from)| Some((flyer.arrive()?, from)))
                .collect();
            // Every read comes before any write, or each flight would lay the page out again.
            let offsets: Vec<_> =
                arrivals.iter().map(|(element, from)| offset(from, element)).collect();
            for ((element, _), offset) in arrivals.iter().zip(offsets) {
                _ = HtmlElement::style(element).set_property("--from", &offset);
                _ = element.set_attribute(MOVING, "");
            }
        });
    }
}

impl Flyer {
    /// Its element in the new picture. A flock that is still in the air is left to land.
    fn arrive(self) -> Option<HtmlElement> {
        match self {
            Self::Mark(member) => member_element(&member),
            Self::Flock { to, size } => {
                let element = flock_element(&to).filter(|it| !it.has_attribute(MOVING))?;
                element.set_attribute("data-size", &format!("+{}", number(size))).ok()?;
                Some(element)
            }
        }
    }
}

fn offset(from: &DomRect, to: &HtmlElement) -> String {
    let to = to.get_bounding_client_rect();
    format!("{}px {}px", from.x() - to.x(), from.y() - to.y())
}

/// Ends the flight that `event` tells of.
pub fn land(event: AnimationEvent) {
    if let Some(element) = browser::closest(&event, &format!("[{MOVING}]")) {
        _ = element.remove_attribute(MOVING);
    }
}

/// The place on a card where flocks land and take off.
pub fn flock(perch: &Perch) -> impl IntoView + use<> {
    view! { <span class="flock" aria-hidden="true" data-flock=flock_key(perch) /> }
}

fn flock_element(perch: &Perch) -> Option<HtmlElement> {
    browser::find(&format!("[data-flock='{}']", flock_key(perch)))
}

fn flock_key(perch: &Perch) -> String {
    perch.as_ref().map_or("tray".to_owned(), |server| format!("server:{server}"))
}
