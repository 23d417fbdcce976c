//! Authored objects as a view holds them: read once, and known by names that do not clash.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use roost_engine::merge::{self, Reading};
use roost_model::SiteName;
use roost_store::{Authored, AuthoredRow, CheckFields, SiteFields};
use serde_json::Value;
use uuid::Uuid;

use super::View;
use crate::sites::{Kind, Standing};
use crate::work::StoredCheck;

pub const NAME: &str = "name";

#[derive(Debug, Clone)]
pub struct Object {
    pub row: AuthoredRow,
    pub reading: Reading,
    /// `None` if it is deleted, or of a kind that this release does not know.
    pub standing: Option<Standing>,
    /// The values that count, with the name that it is known by.
    values: Value,
}

impl Object {
    fn new(row: AuthoredRow) -> Self {
        let reading = merge::read(&row.replica);
        let values = Value::Object(reading.values());
        let kind = Kind::named(&row.kind).filter(|_| !reading.deleted);
        Self { standing: kind.and_then(|kind| kind.standing(&values)), row, reading, values }
    }

    /// The object, unless it is deleted or of another kind.
    pub fn read<T: Authored>(&self) -> Option<T> {
        (self.row.kind == T::KIND && !self.reading.deleted)
            .then(|| T::deserialize(&self.values).ok())?
    }

    pub fn values(&self) -> &Value {
        &self.values
    }

    /// What it is known by, which in a clash is `name@site`.
    pub fn name(&self) -> Option<&str> {
        self.values.get(NAME)?.as_str()
    }

    /// The name that it was given, and where.
    pub fn given_name(&self) -> Option<(&str, Uuid)> {
        let version = self.reading.fields.get(NAME)?.first()?;
        Some((version.value.as_str()?, version.site))
    }

    /// It is judged by its values, which a deleted object still has if an edit lost to the deletion.
    pub fn is_private(&self) -> bool {
        let standing = Kind::named(&self.row.kind).and_then(|kind| kind.standing(&self.values));
        standing.is_some_and(|standing| standing.is_private)
    }

    /// A tombstone always travels: it does not say what it was.
    pub fn travels(&self) -> bool {
        self.standing.as_ref().is_none_or(|standing| standing.travels)
    }
}

impl View {
    pub(crate) fn object<T: Authored>(&self, id: Uuid) -> Option<T> {
        self.authored.get(&id)?.read()
    }

    /// The authored objects of one kind, with their ids.
    pub(crate) fn objects<T: Authored>(&self) -> impl Iterator<Item = (Uuid, T)> {
        self.authored.iter().filter_map(|(id, object)| Some((*id, object.read()?)))
    }

    pub(super) fn put_authored(&mut self, rows: Vec<AuthoredRow>) {
        if rows.is_empty() {
            return;
        }
        let mut changed: Vec<_> = rows.iter().map(|row| row.id).collect();
        let objects = rows.into_iter().map(|row| (row.id, Arc::new(Object::new(row))));
        Arc::make_mut(&mut self.authored).extend(objects);
        for (id, name) in self.new_names() {
            if let Some(object) = Arc::make_mut(&mut self.authored).get_mut(&id) {
                Arc::make_mut(object).values[NAME] = name.into();
                changed.push(id);
            }
        }

        let changed = changed.iter().filter_map(|id| self.authored.get(id));
        for object in changed.filter(|object| object.row.kind == CheckFields::KIND) {
            self.checks_rev = self.cloud.revision;
            let checks = Arc::make_mut(&mut self.checks);
            match StoredCheck::read(object) {
                Some(check) => checks.insert(object.row.id, check),
                None => checks.remove(&object.row.id),
            };
        }
    }

    /// The objects that are now known by another name. It follows from the replicas alone, so every site
    /// comes to the same names without a write: the lowest id keeps the plain one. Only what never leaves
    /// this site goes before that.
    fn new_names(&self) -> Vec<(Uuid, String)> {
        let mut claims = BTreeMap::<_, Vec<&Object>>::new();
        for object in self.authored.values() {
            if let Some(claim) =
                object.standing.as_ref().and_then(|standing| standing.claim.as_ref())
            {
                claims.entry((&object.row.kind, claim)).or_default().push(object);
            }
        }
        let mut names = Vec::new();
        for rivals in claims.values_mut() {
            rivals.sort_by_key(|object| object.travels());
            let mut from_site = HashMap::<String, usize>::new();
            for (place, object) in rivals.iter().enumerate() {
                let Some((given, site)) = object.given_name() else { continue };
                let name = if place == 0 {
                    given.to_owned()
                } else {
                    let site = self.given_site_name(site);
                    match from_site.entry(site.clone()).and_modify(|count| *count += 1).or_insert(1)
                    {
                        1 => format!("{given}@{site}"),
                        count => format!("{given}@{site}.{count}"),
                    }
                };
                names.extend((object.name() != Some(&name)).then_some((object.row.id, name)));
            }
        }
        names
    }

    fn given_site_name(&self, site: Uuid) -> String {
        let named = self.authored.get(&site).filter(|object| object.standing.is_some());
        let given = named.and_then(|object| object.given_name());
        given.map_or_else(|| SiteName::unnamed(site).to_string(), |(name, _)| name.to_owned())
    }

    pub(crate) fn site_name(&self, site: Uuid) -> SiteName {
        self.object::<SiteFields>(site).map_or_else(|| SiteName::unnamed(site), |site| site.name)
    }
}
