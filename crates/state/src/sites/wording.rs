//! Puts the two sides of a conflict into words: names in the place of ids, and hints in the place of secrets.

use roost_model::replica::Version;
use roost_model::secrets::HIDDEN;
use roost_model::words::list;
use roost_model::{Contender, labels};
use serde::Deserialize;
use serde_json::Value;
use url::Url;
use uuid::Uuid;

use crate::rows::{Authored, Maker, ServerAt, Sink, SiteOrderFields, Source};
use crate::state::{Kind, State};

/// What the form of an object of this `kind` calls `field`.
pub fn label(kind: &str, field: &str) -> String {
    match kind {
        SiteOrderFields::KIND => "Order of notifying".to_owned(),
        _ => labels::label(field),
    }
}

/// One side of a conflict over `field` or, without one, over the whole object.
pub fn contender(state: &State, kind: &Kind, field: Option<&str>, version: &Version) -> Contender {
    let (site, value) = (state.site_name(version.site), &version.value);
    let (value, hint) = match field {
        None => (None, None),
        Some(field) if kind.secrets.contains(&field) => {
            let vague =
                || format!("the {} that was set at {site}", labels::label(field).to_lowercase());
            (None, Some(hint(state, field, value).unwrap_or_else(vague)))
        }
        Some(field) => (Some(value_in_words(state, kind, field, value)), None),
    };
    Contender { site, value, hint }
}

/// A field's value as anybody may read it.
pub fn value_in_words(state: &State, kind: &Kind, field: &str, value: &Value) -> String {
    match kind.secrets.contains(&field) {
        true => hint(state, field, value).unwrap_or_else(|| HIDDEN.to_owned()),
        false => reference(state, field, value).unwrap_or_else(|| labels::value(field, value)),
    }
}

/// The value of a field that refers to something else, by the name that it has now.
fn reference(state: &State, field: &str, value: &Value) -> Option<String> {
    Some(match field {
        "site_ids" | "sites" => {
            let ids = Vec::<Uuid>::deserialize(value).ok()?;
            let names = ids.into_iter().map(|id| state.site_name(id).to_string());
            labels::value(field, &Value::from_iter(names))
        }
        "group_id" => {
            let group = state.group_name(Uuid::deserialize(value).ok().map(Some)?);
            group.map_or("a group that this site does not have".to_owned(), ToString::to_string)
        }
        "groups" => {
            let ids = Vec::<Uuid>::deserialize(value).ok()?;
            let name = |id| {
                state
                    .group_name(Some(id))
                    .map_or("a group that this site does not have".to_owned(), ToString::to_string)
            };
            format!("operator of {}", list(ids.into_iter().map(name)))
        }
        "server" => {
            let ServerAt { site, name } = ServerAt::deserialize(value).ok()?;
            format!("{name} at {}", state.site_name(site))
        }
        "maker" => state.name_of(&Maker::deserialize(value).ok()?),
        "source" => match Source::deserialize(value).ok()? {
            Source::Query(query) if query.is_empty() => "all alerts".to_owned(),
            Source::Query(query) => labels::value(field, &Value::String(query)),
            Source::Search(id) => named(state, "saved search", id),
        },
        _ => return None,
    })
}

/// As much of a secret as the object's own page shows.
fn hint(state: &State, field: &str, value: &Value) -> Option<String> {
    let host = |url: &str| {
        let url = Url::parse(url).ok()?;
        Some(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned())
    };
    Some(match field {
        _ if value.is_null() => labels::value(field, value),
        "url" => format!("a URL at {}", host(value.as_str()?)?),
        "headers" => format!("values for {}", list(value.as_object()?.keys())),
        "sink" => match Sink::deserialize(value).ok()? {
            Sink::Destination(id) => named(state, "destination", id),
            Sink::Own(own) => format!("a webhook at {}", host(own.url.expose())?),
        },
        _ => return None,
    })
}

fn named(state: &State, noun: &str, id: Uuid) -> String {
    let object = state.authored.get(&id);
    match object.and_then(|object| object.name()) {
        Some(_) if object.is_some_and(|object| object.is_private()) => format!("a private {noun}"),
        Some(name) => format!("the {noun} {name}"),
        None => format!("a {noun} that has been deleted"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn side(kind: &str, field: &str, value: Value) -> Contender {
        let version = Version { value, counter: 1, writer: Uuid::nil(), site: Uuid::nil() };
        contender(&State::default(), Kind::named(kind).unwrap(), Some(field), &version)
    }

    #[test]
    fn values_are_labelled_and_hold_no_ids() {
        let latency = side("check", "latency_ms", json!({"critical": 500.0, "warning": 100.0}));
        assert_eq!(latency.value.unwrap(), "warning at 100 ms, critical at 500 ms");

        let sites = side("check", "site_ids", json!([Uuid::nil()]));
        assert_eq!(sites.value, Some(sites.site.to_string()));
        assert_eq!(label("check", "site_ids"), "Probed at");
    }

    #[test]
    fn secrets_are_told_apart_and_not_shown() {
        let url = side("destination", "url", json!("https://me:NEVER@hooks.example/NEVER"));
        assert_eq!((url.value, url.hint.as_deref()), (None, Some("a URL at hooks.example")));

        let headers = side("check", "headers", json!({"X-Key": "NEVER"}));
        assert_eq!((headers.value, headers.hint.as_deref()), (None, Some("values for X-Key")));

        let secret = side("destination", "secret", json!("NEVER"));
        let hint = format!("the signing secret that was set at {}", secret.site);
        assert_eq!((secret.value, secret.hint), (None, Some(hint)));
    }
}
