//! An agent's checks as they travel, in as many frames as they need.

use std::fmt;

use roost_model::{CheckName, CheckSpec};
use serde::ser::Error;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::{LARGEST_FRAME, ServerFrame};

/// A frame of checks is closed at this size. An agent leaves a server whose next frame takes 3 s to arrive.
const PART: usize = 16 * 1024;
/// The bytes of a frame that are left for its checks.
const ROOM: usize = LARGEST_FRAME - 64;

/// A check that an agent is to run. Its definition can hold secrets, so `Debug` leaves that out.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Assigned {
    pub name: CheckName,
    /// Tells it from a deleted check of the same name, whose failures it must not go on counting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<uuid::Uuid>,
    #[serde(serialize_with = "without_nulls")]
    pub spec: CheckSpec,
}

impl fmt::Debug for Assigned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Assigned").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Most fields of most checks are null, and would be the greater part of a frame.
fn without_nulls<S: Serializer>(spec: &CheckSpec, serializer: S) -> Result<S::Ok, S::Error> {
    let mut json = serde_json::to_value(spec).map_err(S::Error::custom)?;
    if let Value::Object(fields) = &mut json {
        fields.retain(|_, value| !value.is_null());
    }
    json.serialize(serializer)
}

/// The frames that give an agent its checks.
#[derive(Debug, Default)]
pub struct Packed {
    pub frames: Vec<ServerFrame>,
    /// The checks that this agent cannot be sent.
    pub left_out: Vec<CheckName>,
}

impl Packed {
    /// For an agent that does not take its checks in parts, it fits as many as it can into one frame.
    pub fn new(checks: Vec<Assigned>, takes_parts: bool) -> Self {
        let size = |check: &Assigned| serde_json::to_vec(check).map_or(ROOM, |json| json.len()) + 1;
        let mut sized: Vec<_> = checks.into_iter().map(|check| (size(&check), check)).collect();
        sized.sort_by_key(|(size, _)| *size);

        let (mut packed, mut checks, mut taken) = (Self::default(), Vec::new(), 0);
        for (size, check) in sized {
            if takes_parts && taken > 0 && taken + size > PART {
                packed.frames.push(ServerFrame::SomeChecks { checks: std::mem::take(&mut checks) });
                taken = 0;
            }
            if taken + size > ROOM {
                packed.left_out.push(check.name);
            } else {
                taken += size;
                checks.push(check);
            }
        }
        packed.frames.push(ServerFrame::Checks { checks });
        packed
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Frame;

    /// 200 checks, each of which is about 32 KiB of JSON.
    fn largest() -> Vec<Assigned> {
        let spec = CheckSpec { target: "\"".repeat(16 * 1024 - 100), ..CheckSpec::default() };
        let check =
            |n| Assigned { name: format!("c-{n}").parse().unwrap(), id: None, spec: spec.clone() };
        (100..300).map(check).collect()
    }

    fn received(frame: &ServerFrame) -> Vec<Assigned> {
        match ServerFrame::from_wire(&frame.to_wire().unwrap()).unwrap() {
            ServerFrame::SomeChecks { checks } | ServerFrame::Checks { checks } => checks,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn the_largest_checks_arrive_whole() {
        let Packed { frames, left_out } = Packed::new(largest(), true);
        assert!(left_out.is_empty() && matches!(frames.last(), Some(ServerFrame::Checks { .. })));
        assert_eq!(frames.iter().flat_map(received).collect::<Vec<_>>(), largest());
    }

    #[test]
    fn a_released_agent_gets_as_many_as_fit_one_frame() {
        let mut checks = largest();
        checks[199].spec.target.clear();
        let Packed { frames, left_out } = Packed::new(checks, false);
        let sent = received(&frames[0]);
        assert_eq!((frames.len(), sent.len(), left_out.len()), (1, 9, 191));
        assert_eq!(sent[0].name, "c-299");
    }

    #[test]
    fn a_definition_is_never_printed() {
        let spec = CheckSpec { target: "hunter2".to_owned(), ..CheckSpec::default() };
        let checks = vec![Assigned { name: "web".parse().unwrap(), id: None, spec }];
        assert!(!format!("{checks:?}").contains("hunter2"));

        let frame = r#"{"type":"checks","checks":[{"name":"web","spec":{"kind":"hunter2"}}]}"#;
        let fault = ServerFrame::from_wire(frame).unwrap_err().to_string();
        assert!(fault.contains("checks") && !fault.contains("hunter2"), "{fault}");
    }
}
