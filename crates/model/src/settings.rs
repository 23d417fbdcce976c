//! The cloud's settings: those that act on shared data, and so must be the same at every server.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Secret;

const SECOND: u64 = 1_000;
const HOUR: u64 = 3_600 * SECOND;

/// Declares each length of time once, with its default, for the three types that have them all.
macro_rules! durations {
    ($($(#[$doc:meta])* $variant:ident, $field:ident, $default:expr;)+) => {
        /// A setting that is a length of time.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Setting {
            $($(#[$doc])* $variant,)+
        }

        impl Setting {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in the API and in the database.
            pub const fn field(self) -> &'static str {
                match self {
                    $(Self::$variant => stringify!($field),)+
                }
            }

            pub const fn default_ms(self) -> u64 {
                match self {
                    $(Self::$variant => $default,)+
                }
            }
        }

        /// The cloud's settings as they are in force.
        #[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        pub struct CloudSettings {
            $($(#[$doc])* pub $field: u64,)+
            /// The host and port of the dead-man service. The rest of its URL is never shown.
            pub dead_man_host: Option<String>,
            /// Where people reach the console, for the links in notifications.
            #[serde(default)]
            pub console_url: Option<String>,
        }

        impl CloudSettings {
            pub fn new(ms: impl Fn(Setting) -> u64, dead_man_host: Option<String>) -> Self {
                Self { $($field: ms(Setting::$variant),)+ dead_man_host, console_url: None }
            }

            pub const fn get(&self, setting: Setting) -> Duration {
                Duration::from_millis(match setting {
                    $(Setting::$variant => self.$field,)+
                })
            }
        }

        /// A change of the cloud's settings. What is left out stays as it is.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct SettingsPatch {
            $(
                $(#[$doc])*
                #[serde(skip_serializing_if = "Option::is_none")]
                pub $field: Option<u64>,
            )+
            /// An outside service that the master pings while Roost works. Empty text removes it.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub dead_man_url: Option<Secret>,
            /// Where people reach the console. Empty text removes it, and links then lead to the master.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub console_url: Option<String>,
        }

        impl SettingsPatch {
            pub fn new(ms: impl Fn(Setting) -> Option<u64>, dead_man_url: Option<Secret>) -> Self {
                Self { $($field: ms(Setting::$variant),)+ dead_man_url, console_url: None }
            }

            /// The lengths of time that it sets, in milliseconds.
            pub fn durations(&self) -> impl Iterator<Item = (Setting, u64)> {
                let all = [$((Setting::$variant, self.$field)),+];
                all.into_iter().filter_map(|(setting, ms)| Some((setting, ms?)))
            }
        }
    };
}

durations! {
    /// How long results and commands are kept.
    ResultRetention, result_retention_ms, 24 * HOUR;
    /// How long history is kept: replay, events, moves, terms, failovers, resolved alerts and the delivery log.
    Retention, retention_ms, 90 * 24 * HOUR;
    /// How long the audit trail is kept at least. Only a server's flag can shorten it.
    AuditRetention, audit_retention_ms, 90 * 24 * HOUR;
    /// How long an agent may be without a server before it is called down.
    AgentGrace, agent_grace_ms, 60 * SECOND;
    /// How long a check may be unknown before that is an alert.
    UnknownGrace, unknown_grace_ms, 60 * SECOND;
    /// How long a maintenance is expected to last, unless the operator says.
    MaintenanceLength, maintenance_length_ms, HOUR;
    /// How long the last master is without its database before it notifies.
    OutageNotice, outage_notice_ms, 10 * SECOND;
    /// How often the dead-man service is pinged.
    DeadManInterval, dead_man_interval_ms, 30 * SECOND;
}

impl Setting {
    /// From a millisecond to a thousand years.
    pub const RANGE_MS: std::ops::RangeInclusive<u64> = 1..=1_000 * 365 * 24 * HOUR;

    /// Its name in a sentence: "result retention".
    pub fn words(self) -> String {
        self.field().trim_end_matches("_ms").replace('_', " ").replace("dead man", "dead-man")
    }
}

impl SettingsPatch {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
