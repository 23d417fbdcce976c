//! Three sites that edit one object and pull it from each other.

use std::time::Duration;

use roost_engine::merge;
use roost_model::replica::{Author, Replica};
use serde_json::{Map, json};
use uuid::Uuid;

use crate::bugs;
use crate::world::{Breach, Shared};

pub const SITES: usize = 3;

#[derive(Default)]
pub struct Sites {
    replicas: [Replica; SITES],
    /// What each site last wrote into the field that only it writes.
    written: [Option<usize>; SITES],
    edits: usize,
    /// By puller, then by source.
    pub cut_until: [[Duration; SITES]; SITES],
}

fn own_field(site: usize) -> String {
    format!("of site {site}")
}

impl Sites {
    pub fn edit(&mut self, site: usize) {
        self.edits += 1;
        let id = Uuid::from_u128(site as u128);
        let values = [own_field(site), "contested".to_owned()].map(|f| (f, json!(self.edits)));
        let by = Author { writer: id, site: id };
        self.replicas[site] = merge::write(&self.replicas[site], Map::from_iter(values), by);
        self.written[site] = Some(self.edits);
    }

    pub fn pull(&mut self, shared: &mut Shared) {
        let [puller, source] = [(); 2].map(|()| shared.chance.below(SITES));
        if shared.now >= self.cut_until[puller][source] {
            let [ours, theirs] = [puller, source].map(|site| &self.replicas[site]);
            self.replicas[puller] = bugs::merge(shared.bug, ours, theirs);
        }
    }

    pub fn check_converged(&self) -> Result<(), Breach> {
        if self.replicas.iter().any(|replica| *replica != self.replicas[0]) {
            return Err(Breach::Unconverged("the sites differ".to_owned()));
        }
        let values = merge::read(&self.replicas[0]).values();
        let is_lost = |site: &usize| {
            values.get(&own_field(*site)).cloned() != self.written[*site].map(|edit| json!(edit))
        };
        (0..SITES).find(is_lost).map_or(Ok(()), |site| Err(Breach::EditLost { site }))
    }
}
