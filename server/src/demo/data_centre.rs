//! The data centre that the demo's controls can cut off.

use parking_lot::Mutex;
use rustix::process::Signal;
use serde::Serialize;

use super::child::Child;

/// Its agents' processes. To a server, a process that stands still is just like one behind a cut cable: its
/// link stays open, and nothing comes.
#[derive(Debug, Default)]
pub struct DataCentre(Mutex<(DataCentreState, Vec<Child>)>);

#[derive(Debug, Clone, Default, Serialize)]
pub struct DataCentreState {
    /// The label that its agents have, unless there are none.
    label: Option<String>,
    cut: bool,
}

impl DataCentre {
    pub fn admit(&self, label: String, agent: &Child) {
        let (state, agents) = &mut *self.0.lock();
        state.label = Some(label);
        agents.push(agent.clone());
    }

    pub fn state(&self) -> DataCentreState {
        self.0.lock().0.clone()
    }

    pub fn set_cut(&self, cut: bool) {
        let (state, agents) = &mut *self.0.lock();
        state.cut = cut;
        agents.iter().for_each(|agent| agent.signal(if cut { Signal::STOP } else { Signal::CONT }));
    }
}
