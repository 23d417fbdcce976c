//! How writes to one object, made at sites that cannot see each other, come to one result.
//!
//! A replica keeps every state that no other state has superseded. Merging is a union, so order,
//! repetition and route cannot matter; which value counts is decided only when the object is read.
//!
//! Each state has a version vector and, for every field, its value with the counter that wrote it. Winners,
//! conflicts and `name@site` are derived, and cost no write. A change that comes back to its origin merges to
//! nothing, so none echoes.
//!
//! The vector's entries are writers, not sites. A process draws a writer id whenever it loads the whole state, so
//! no counter is used twice, even after a restore.

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::slice;

use roost_model::replica::{Author, Head, Replica, Version};
use serde_json::{Map, Value};

/// In a field of this name `true` beats every concurrent value: shutting out is never lost.
const VETO: &str = "disabled";
/// How many overwritten values a field keeps through later writes.
const LOSERS_KEPT: usize = 4;
/// Far past any real count, and exact in every JSON reader.
const MAX_COUNTER: u64 = 1 << 52;

/// Each field's versions, the one that counts first.
pub type Fields = BTreeMap<String, Vec<Version>>;

/// What a replica says.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reading {
    pub deleted: bool,
    /// If the object is deleted, these are from an edit that the deletion did not know of.
    pub fields: Fields,
}

impl Reading {
    pub fn values(&self) -> Map<String, Value> {
        let winners = self.fields.iter().filter_map(|(name, all)| Some((name, all.first()?)));
        winners.map(|(name, winner)| (name.clone(), winner.value.clone())).collect()
    }

    /// Each field with the version that counts and a different one that lost to it.
    pub fn losers(&self) -> impl Iterator<Item = (&str, &Version, &Version)> {
        self.fields.iter().flat_map(|(name, all)| {
            let is_new = |at: usize| all[..at].iter().all(|better| better.value != all[at].value);
            (1..all.len())
                .filter(move |at| is_new(*at))
                .map(|at| (name.as_str(), &all[0], &all[at]))
        })
    }

    /// The values that these fields got from the write that made `version`.
    pub fn written_with(&self, version: &Version, fields: &[&str]) -> Map<String, Value> {
        let fellow = |name: &&str| {
            let fellow = self.fields.get(*name)?.iter().find(|it| is_same_write(it, version))?;
            Some(((*name).to_owned(), fellow.value.clone()))
        };
        fields.iter().filter_map(fellow).collect()
    }
}

pub fn merge(ours: &Replica, theirs: &Replica) -> Replica {
    let mut all: Vec<&Head> = ours.0.iter().chain(&theirs.0).collect();
    // Heads that have seen the same are the same, unless one was damaged; every site then keeps the same one.
    let text = |head: &Head| serde_json::to_string(&head.fields).ok();
    all.sort_by(|a, b| a.seen.cmp(&b.seen).then_with(|| text(a).cmp(&text(b))));
    all.dedup_by_key(|head| head.seen.clone());
    let is_superseded = |head: &Head| {
        let knows_all =
            |other: &Head| head.seen.iter().all(|(by, at)| other.seen.get(by) >= Some(at));
        all.iter().any(|other| other.seen != head.seen && knows_all(other))
    };
    Replica(all.iter().copied().filter(|head| !is_superseded(head)).cloned().collect())
}

pub fn read(Replica(heads): &Replica) -> Reading {
    let (tombstones, edits): (Vec<_>, Vec<_>) =
        heads.iter().partition(|head| head.fields.is_empty());
    let mut fields = Fields::new();
    for (name, versions) in edits.iter().flat_map(|head| &head.fields) {
        // A head that knew of a version and no longer holds it has replaced it.
        let stands = |version: &&Version| {
            edits.iter().all(|head| {
                !knows(head, version)
                    || head.fields.get(name).is_some_and(|held| held.contains(version))
            })
        };
        fields.entry(name.clone()).or_default().extend(versions.iter().filter(stands).cloned());
    }
    for (name, versions) in &mut fields {
        // Damaged heads can each claim to have replaced the other's value, which must not leave none.
        if versions.is_empty() {
            versions
                .extend(edits.iter().filter_map(|head| head.fields.get(name)).flatten().cloned());
        }
        versions.sort_by_key(|version| {
            let vetoes = name == VETO && version.value == true;
            Reverse((vetoes, version.counter, version.site, version.writer))
        });
        versions.dedup();
    }
    Reading { deleted: !tombstones.is_empty(), fields }
}

fn knows(head: &Head, version: &Version) -> bool {
    head.seen.get(&version.writer).is_some_and(|counter| *counter >= version.counter)
}

fn is_same_write(one: &Version, other: &Version) -> bool {
    (one.writer, one.counter) == (other.writer, other.counter)
}

/// Gives the object these values. Only those that differ are stamped, and fields that are not named stay,
/// so a site that knows fewer fields than its peer loses none.
pub fn write(replica: &Replica, values: Map<String, Value>, by: Author) -> Replica {
    write_bound(replica, values, &[], by)
}

/// As [`write`], but if one field of a group in `bound` differs, the whole group is stamped. So in any merge
/// they win or lose together. A bound field that is not named is null.
pub fn write_bound(
    replica: &Replica,
    mut values: Map<String, Value>,
    bound: &[&[&str]],
    by: Author,
) -> Replica {
    let present = read(replica);
    let mut held = present.values();
    for field in bound.iter().copied().flatten() {
        values.entry(*field).or_insert(Value::Null);
        if !present.fields.is_empty() {
            held.entry(*field).or_insert(Value::Null);
        }
    }
    let (mut head, stamp) = successor(replica, by);
    let mut changed = present.deleted;
    if !present.deleted {
        head.fields = present.fields.clone();
    }
    for (name, value) in &values {
        let name = name.as_str();
        let together = bound_fields(&name, bound);
        if present.deleted || together.iter().any(|it| values.get(*it) != held.get(*it)) {
            // A loser that is what is now written, or what that replaces, conflicts with nothing.
            let still_differs = |version: &Version| {
                let lost = present.written_with(version, together);
                [&values, &held]
                    .iter()
                    .all(|all| lost.iter().any(|(it, was)| all.get(it) != Some(was)))
            };
            let versions = head.fields.entry(name.to_owned()).or_default();
            versions.retain(still_differs);
            versions.truncate(LOSERS_KEPT);
            versions.insert(0, stamp(value.clone()));
            changed = true;
        }
    }
    if changed { Replica(vec![head]) } else { replica.clone() }
}

/// The fields that win or lose with `field`, which is among them.
pub fn bound_fields<'a>(field: &'a &str, bound: &[&'a [&'a str]]) -> &'a [&'a str] {
    bound.iter().find(|group| group.contains(field)).map_or(slice::from_ref(field), |group| group)
}

/// Ends a conflict: these fields have these values, and have had no other.
pub fn decide(replica: &Replica, values: Map<String, Value>, by: Author) -> Replica {
    let (mut head, stamp) = successor(replica, by);
    head.fields = read(replica).fields;
    head.fields.extend(values.into_iter().map(|(field, value)| (field, vec![stamp(value)])));
    Replica(vec![head])
}

/// Leaves a tombstone, which is kept for good and so holds nothing of what the object was.
pub fn delete(replica: &Replica, by: Author) -> Replica {
    Replica(vec![successor(replica, by).0])
}

/// An empty head that supersedes all there are, and the stamp for its values.
fn successor(Replica(heads): &Replica, by: Author) -> (Head, impl Fn(Value) -> Version) {
    let mut head = Head::default();
    for (writer, counter) in heads.iter().flat_map(|head| &head.seen) {
        let latest = head.seen.entry(*writer).or_default();
        *latest = *counter.max(latest);
    }
    let counter = head.seen.values().max().unwrap_or(&0) + 1;
    head.seen.insert(by.writer, counter);
    (head, move |value| Version { value, counter, writer: by.writer, site: by.site })
}

/// Says why no sequence of writes could have made this replica, if none could.
pub fn flaw(Replica(heads): &Replica) -> Option<&'static str> {
    let counters = || heads.iter().flat_map(|head| head.seen.values());
    let is_unstamped = |head: &Head| {
        let mut fields = head.fields.values();
        fields.any(|all| all.is_empty() || !all.iter().all(|version| knows(head, version)))
    };
    if heads.is_empty() || heads.iter().any(|head| head.seen.is_empty()) {
        Some("it records no write")
    } else if counters().any(|counter| !(1..MAX_COUNTER).contains(counter)) {
        Some("a counter is out of range")
    } else if heads.iter().any(is_unstamped) {
        Some("a field has no value, or one from a write that is not recorded")
    } else {
        None
    }
}
