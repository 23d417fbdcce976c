//! The map of the console, from which the navigation, the tabs, the breadcrumbs and the title are drawn.

use crate::parts::Part;
use crate::url;
use crate::widgets::Icon;

/// A heading of the navigation.
pub struct Section {
    pub name: &'static str,
    pub places: &'static [Place],
}

/// An entry of the navigation. It leads to its first tab, and has that one's icon.
pub struct Place {
    pub name: &'static str,
    /// Where the code of its pages is.
    pub part: Part,
    pub tabs: &'static [Tab],
}

/// A page that has a path of its own.
pub struct Tab {
    pub name: &'static str,
    pub path: &'static str,
    pub icon: Icon,
    /// What stands before the key of a page below this one: "Event " makes "Event 12".
    prefix: &'static str,
}

const fn tab(name: &'static str, path: &'static str, icon: Icon) -> Tab {
    Tab { name, path, icon, prefix: "" }
}

pub const SECTIONS: &[Section] = &[
    Section {
        name: "Administration",
        places: &[
            Place {
                name: "Servers",
                part: Part::Servers,
                tabs: &[
                    tab("Servers", "/servers", Icon::Server),
                    Tab { prefix: "Event ", ..tab("Partition Events", "/events", Icon::Log) },
                    Tab { prefix: "Failover ", ..tab("Failovers", "/failovers", Icon::Swap) },
                    Tab { prefix: "Drill ", ..tab("Drills", "/drills", Icon::Flag) },
                ],
            },
            Place {
                name: "Agents",
                part: Part::Monitoring,
                tabs: &[
                    tab("Agents", "/agents", Icon::Agents),
                    tab("Reachability", "/reachability", Icon::Grid),
                    tab("Commands", "/commands", Icon::Prompt),
                ],
            },
            Place {
                name: "Affinity Groups",
                part: Part::Topology,
                tabs: &[tab("Affinity Groups", "/groups", Icon::Columns)],
            },
            Place {
                name: "Topology",
                part: Part::Topology,
                tabs: &[
                    tab("Topology", "/topology", Icon::Tree),
                    tab("Timeline", "/timeline", Icon::Clock),
                ],
            },
            Place {
                name: "Access",
                part: Part::Setup,
                tabs: &[
                    tab("Users", "/users", Icon::Person),
                    tab("Tokens", "/tokens", Icon::Token),
                ],
            },
        ],
    },
    Section {
        name: "Monitoring",
        places: &[
            Place {
                name: "Overview",
                part: Part::Monitoring,
                tabs: &[tab("Overview", "/", Icon::Gauge)],
            },
            Place {
                name: "Checks",
                part: Part::Monitoring,
                tabs: &[tab("Checks", "/checks", Icon::Check)],
            },
            Place {
                name: "Alerts",
                part: Part::Monitoring,
                tabs: &[
                    tab("Alerts", url::ALERTS, Icon::Bell),
                    tab("Notifications", "/notifications", Icon::Send),
                    tab("Maintenance", "/maintenance", Icon::Calendar),
                ],
            },
        ],
    },
    Section {
        name: "Availability",
        places: &[
            Place {
                name: "Heartbeats",
                part: Part::Servers,
                tabs: &[
                    tab("Heartbeats", "/heartbeats", Icon::Pulse),
                    tab("Availability", "/availability", Icon::Gauge),
                ],
            },
            Place {
                name: "Master State",
                part: Part::Servers,
                tabs: &[tab("Master State", "/master-state", Icon::Crown)],
            },
            Place {
                name: "Sites",
                part: Part::Setup,
                tabs: &[
                    tab("Sites", "/sites", Icon::Globe),
                    tab("Federation", "/federation", Icon::Hub),
                ],
            },
        ],
    },
];

pub fn places() -> impl Iterator<Item = &'static Place> {
    SECTIONS.iter().flat_map(|section| section.places)
}

/// Where a path lies on the map.
pub struct Spot {
    pub section: &'static Section,
    pub place: &'static Place,
    pub tab: &'static Tab,
    /// The name of the one thing that the page is about, if it lies below the tab.
    pub detail: Option<String>,
}

impl Spot {
    pub fn of(path: &str) -> Option<Self> {
        let path = path.trim_start_matches('/');
        let (top, key) = path.split_once('/').unwrap_or((path, ""));
        SECTIONS.iter().find_map(|section| {
            section.places.iter().find_map(|place| {
                let tab = place.tabs.iter().find(|tab| tab.path[1..] == *top)?;
                let detail = (!key.is_empty()).then(|| format!("{}{key}", tab.prefix));
                Some(Self { section, place, tab, detail })
            })
        })
    }
}

/// The title of the document at `path`.
pub fn title_of(path: &str) -> String {
    match Spot::of(path) {
        Some(Spot { tab, detail: Some(detail), .. }) => {
            format!("{detail} · {} · Roost", tab.name)
        }
        Some(Spot { tab, .. }) => format!("{} · Roost", tab.name),
        None if path == url::WALL => "Wall · Roost".into(),
        None if url::is_open(path) || path == roost_model::LOGIN_PAGE => "Sign in · Roost".into(),
        None => "Not found · Roost".into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_runs_from_the_thing_to_the_product() {
        assert_eq!(title_of("/"), "Overview · Roost");
        assert_eq!(title_of("/servers/"), "Servers · Roost");
        assert_eq!(title_of("/events/12"), "Event 12 · Partition Events · Roost");
        assert_eq!(title_of("/wall"), "Wall · Roost");
        assert_eq!(title_of("/welcome/secret"), "Sign in · Roost");
        assert_eq!(title_of("/serverless"), "Not found · Roost");
    }

    #[test]
    fn every_place_has_a_tab_and_every_tab_is_found_by_its_path() {
        for place in places() {
            assert!(!place.tabs.is_empty());
            for tab in place.tabs {
                assert_eq!(Spot::of(tab.path).map(|at| at.place.name), Some(place.name));
            }
        }
    }
}
