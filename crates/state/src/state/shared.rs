//! Looks up the objects that people author, and the sites that share them.

use std::collections::BTreeSet;

use roost_model::words::list;
use roost_model::{Problem, SiteName};
use uuid::Uuid;

use super::State;
use crate::rows::{Authored, Maker, SiteFields, SiteOrderFields, UserFields};

impl State {
    pub fn object<T: Authored>(&self, id: Uuid) -> Option<T> {
        self.authored.get(&id)?.read()
    }

    /// The authored objects of one kind, with their ids.
    pub fn objects<T: Authored>(&self) -> impl Iterator<Item = (Uuid, T)> {
        self.authored.iter().filter_map(|(id, object)| Some((*id, object.read()?)))
    }

    pub fn site_name(&self, site: Uuid) -> SiteName {
        self.object::<SiteFields>(site).map_or_else(|| SiteName::unnamed(site), |site| site.name)
    }

    /// Every known site, in the order in which they notify.
    pub fn sites(&self) -> Vec<Uuid> {
        let named = self.objects::<SiteFields>().map(|(id, _)| id);
        let mut sites = Vec::from_iter(named.chain([self.cloud.id]).collect::<BTreeSet<_>>());
        let order = self.object::<SiteOrderFields>(SiteOrderFields::ID).unwrap_or_default().sites;
        let place =
            |site: &Uuid| order.iter().position(|listed| listed == site).unwrap_or(usize::MAX);
        sites.sort_by_cached_key(|site| (place(site), self.site_name(*site)));
        sites
    }

    pub fn site(&self, name: &SiteName) -> Result<Uuid, Problem> {
        let found = self.sites().into_iter().find(|site| self.site_name(*site) == *name);
        found.ok_or_else(|| Problem::no_such("site", name))
    }

    /// The ids of the sites that a request names in its field `sites`, each once.
    pub fn site_ids(&self, names: &[SiteName]) -> Result<Vec<Uuid>, Problem> {
        let mut ids = Vec::new();
        for name in names {
            let id = self.site(name).map_err(|_| {
                let known = list(self.sites().into_iter().map(|site| self.site_name(site)));
                Problem::of_field("sites", format!("names {name}, but the sites are {known}"))
            })?;
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// What a maker is called now.
    pub fn name_of(&self, maker: &Maker) -> String {
        match maker.user.and_then(|id| self.object::<UserFields>(id)) {
            Some(user) => user.name.to_string(),
            None if maker.site == self.cloud.id => maker.name.clone(),
            None => format!("{}@{}", maker.name, self.site_name(maker.site)),
        }
    }
}
