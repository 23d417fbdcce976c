//! The icons: strokes on a grid of sixteen, in the colour of the text around them.

use leptos::prelude::*;
use roost_model::Severity;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Icon {
    Agents,
    Alert,
    Arrow,
    Bell,
    Calendar,
    Check,
    Chevron,
    Clock,
    Columns,
    Copy,
    Cross,
    Crown,
    Dots,
    Download,
    Expand,
    Flag,
    Gauge,
    Globe,
    Hub,
    Grid,
    Info,
    Leave,
    Log,
    Menu,
    Minus,
    Moon,
    Pause,
    Pencil,
    Person,
    Pin,
    Play,
    Plus,
    Prompt,
    Pulse,
    Screen,
    Search,
    Send,
    Server,
    StepBack,
    StepOn,
    Stop,
    Sun,
    Swap,
    Token,
    Tree,
}

impl Icon {
    pub const fn of(severity: Severity) -> Self {
        match severity {
            Severity::Ok => Self::Check,
            Severity::Note => Self::Info,
            Severity::Warning => Self::Alert,
            Severity::Critical => Self::Stop,
        }
    }

    pub fn view(self) -> AnyView {
        view! {
            <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
                <path d=self.path() />
            </svg>
        }
        .into_any()
    }

    const fn path(self) -> &'static str {
        match self {
            Self::Agents => "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h4v4h-4z",
            Self::Alert => "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
            Self::Arrow => "M3 8h10M9.5 4.5L13 8l-3.5 3.5",
            Self::Bell => "M2.5 11.5L4 9V6a4 4 0 0 1 8 0v3l1.5 2.5zM6.5 14h3",
            Self::Calendar => "M2.5 3.5h11v10h-11zM2.5 7h11M5.5 2v3M10.5 2v3",
            Self::Check => "M8 1.75a6.25 6.25 0 1 0 .01 0zM5.25 8.25l2 2 3.5-4",
            Self::Chevron => "M4.5 6.5L8 10l3.5-3.5",
            Self::Clock => "M8 1.75a6.25 6.25 0 1 0 .01 0zM8 4.5V8l2.5 1.5",
            Self::Columns => "M2 2.5h4.5v11H2zM9.5 2.5H14v7H9.5z",
            Self::Copy => "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
            Self::Cross => "M4 4l8 8M12 4l-8 8",
            Self::Crown => "M3 12.5L2 4.5l3.5 3L8 3l2.5 4.5 3.5-3-1 8z",
            Self::Dots => {
                "M3 7.5a.5.5 0 1 0 .01 0zM8 7.5a.5.5 0 1 0 .01 0zM13 7.5a.5.5 0 1 0 .01 0z"
            }
            Self::Download => "M8 2.5v8M4.5 7L8 10.5 11.5 7M3 13.5h10",
            Self::Expand => "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
            Self::Flag => "M3.5 14V2.5h9l-2 3 2 3h-9",
            Self::Grid => "M2.5 2.5h11v11h-11zM2.5 6h11M6 2.5v11M8.25 10l1.25 1.25 2-2.75",
            Self::Gauge => "M3.2 13a6.25 6.25 0 1 1 9.6 0zM8 9.5L10.5 6",
            Self::Globe => {
                "M8 1.75a6.25 6.25 0 1 0 .01 0zM1.75 8h12.5M8 1.75c3.3 3.4 3.3 9.1 0 12.5-3.3-3.4-3.3-9.1 0-12.5z"
            }
            Self::Hub => "M3.5 6.25a1.75 1.75 0 1 0 .01 0zM5.25 8H14M14 3h-2.5L8 8l3.5 5H14",
            Self::Info => "M8 1.75a6.25 6.25 0 1 0 .01 0zM8 7.5V11M8 5v.01",
            Self::Leave => "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
            Self::Log => "M6 4h8M6 8h8M6 12h8M2.5 4H3M2.5 8H3M2.5 12H3",
            Self::Menu => "M2.5 4h11M2.5 8h11M2.5 12h11",
            Self::Minus => "M3 8h10",
            Self::Moon => "M13.5 9.5a5.75 5.75 0 1 1-7-7 5.5 5.5 0 0 0 7 7z",
            Self::Pause => "M5.5 3v10M10.5 3v10",
            Self::Pencil => "M3 13l.75-3.25L11 2.5 13.5 5l-7.25 7.25zM9.25 4.25l2.5 2.5",
            Self::Person => "M8 2.25a2.75 2.75 0 1 0 .01 0zM2.75 14a5.25 4 0 0 1 10.5 0",
            Self::Pin => "M5.5 2h5M6.5 2v4.5L4 10h8L9.5 6.5V2M8 10v4.5",
            Self::Play => "M4.5 3l8 5-8 5z",
            Self::Plus => "M8 3v10M3 8h10",
            Self::Prompt => "M3 4l4 4-4 4M8.5 12H13",
            Self::Pulse => "M1.5 8.5h3l2-5.5 3 10 2-4.5h3",
            Self::Screen => "M2 3h12v8H2zM5.5 13.5h5",
            Self::Search => "M7 2.5a4.5 4.5 0 1 0 .01 0zM10.5 10.5L14 14",
            Self::Send => "M14 2L2 6.5l5 2.5 2.5 5zM14 2L7 9",
            Self::Server => "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h.5M4.5 11.25h.5",
            Self::StepBack => "M4 3.5v9M12 3.5L6.5 8l5.5 4.5z",
            Self::StepOn => "M12 3.5v9M4 3.5L9.5 8 4 12.5z",
            Self::Stop => {
                "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM8 5v3.5M8 11v.01"
            }
            Self::Sun => {
                "M8 5.5a2.5 2.5 0 1 0 .01 0zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1\
                 M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7"
            }
            Self::Swap => "M2.5 5h11M11 2.5L13.5 5 11 7.5M13.5 11h-11M5 8.5L2.5 11 5 13.5",
            Self::Token => "M5 8a3 3 0 1 0 .01 0zM7.25 8.75L13.5 2.5M11 5l2 2",
            Self::Tree => "M6 2h4v3.5H6zM2 10.5h4V14H2zM10 10.5h4V14h-4zM8 5.5V8M4 10.5V8h8v2.5",
        }
    }
}
