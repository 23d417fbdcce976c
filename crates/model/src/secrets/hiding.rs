//! What each role is shown of a check's definition, and what is taken out of its output.

use url::{Position, Url};

use super::references::{OPENING, for_url};
use crate::{CheckKind, CheckSpec, Observation, Problem, Role};

/// Stands for a value that is not shown. Sent back in a definition, it keeps that value.
pub const HIDDEN: &str = "[hidden]";

/// Headers that carry no credential. The value of any other is taken for one.
const PLAIN_HEADERS: [&str; 9] = [
    "accept",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-type",
    "host",
    "origin",
    "user-agent",
    "x-forwarded-proto",
];
/// A plugin's option takes a credential if its name has one of these.
const CREDENTIAL_OPTIONS: [&str; 6] = ["pass", "secret", "token", "auth", "community", "key"];

/// A target as a viewer sees it: of a URL the host and the plain words of its path, and of a plugin the
/// program. Hiding it twice changes nothing.
pub fn hide_in_target(target: &str) -> String {
    let Some(url) = Url::parse(target).ok().filter(|url| url.scheme().starts_with("http")) else {
        return match target.split_once(char::is_whitespace) {
            Some((program, _)) => format!("{program} {HIDDEN}"),
            None => target.to_owned(),
        };
    };
    // A token in a path is long, or has digits or capitals.
    let is_word = |part: &str| {
        let is_version = part.strip_prefix('v').is_some_and(|number| number.parse::<u8>().is_ok());
        is_version
            || part.len() <= 12 && part.chars().all(|c| c.is_ascii_lowercase() || "._-".contains(c))
    };
    let has_tail = !url[Position::AfterPath..].is_empty();
    if !has_tail && url.path().split('/').all(is_word) {
        return target.to_owned();
    }
    let path = url.path().split('/').map(|part| if is_word(part) { part } else { HIDDEN });
    let tail = if has_tail { format!("?{HIDDEN}") } else { String::new() };
    format!("{}{}{tail}", url.origin().ascii_serialization(), Vec::from_iter(path).join("/"))
}

/// Whether a value is only a reference, perhaps after a word such as `Bearer`.
fn is_reference(value: &str) -> bool {
    let last_word = value.split_once(' ').map_or(value, |(_, rest)| rest);
    let name = last_word.strip_prefix(OPENING).and_then(|rest| rest.strip_suffix('}'));
    name.is_some_and(|name| !name.contains('}'))
}

impl CheckSpec {
    /// The password and the headers that are credentials, where they are written out.
    fn credentials_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let is_plain = |name: &str| PLAIN_HEADERS.iter().any(|it| it.eq_ignore_ascii_case(name));
        let headers = self.headers.iter_mut().flatten().filter(move |(name, _)| !is_plain(name));
        headers.map(|(_, value)| value).chain(&mut self.password).filter(|it| !is_reference(it))
    }

    /// Whether it refers to a named secret or holds a credential.
    pub fn has_secret(&self) -> bool {
        !self.secret_names().is_empty() || self.clone().credentials_mut().next().is_some()
    }

    /// Nobody is shown a credential. A viewer is shown nothing else that could hold one either.
    pub fn shown_to(mut self, role: Role) -> Self {
        self.credentials_mut().for_each(|value| *value = HIDDEN.to_owned());
        if role < Role::Operator {
            self.target = hide_in_target(&self.target);
            let headers = self.headers.iter_mut().flatten().map(|(_, value)| value);
            let texts = headers.chain(&mut self.body).chain(&mut self.username);
            texts.chain(&mut self.password).for_each(|value| *value = HIDDEN.to_owned());
        }
        self
    }

    /// Puts back what was [`HIDDEN`] when the definition was read. It goes only to the host that it went to
    /// `before`, or a changed URL would hand it to a stranger.
    pub fn restore_hidden(&mut self, before: Option<&Self>) -> Result<(), Problem> {
        let lost = |field| {
            let fault =
                format!("says {HIDDEN}, but no such value is stored for this host; give it again");
            Problem::of_field(field, fault)
        };
        if self.target.contains(HIDDEN) {
            let same = before.filter(|before| hide_in_target(&before.target) == self.target);
            self.target = same.ok_or_else(|| lost("target"))?.target.clone();
        }
        let origin = |spec: &Self| Url::parse(&spec.target).ok().map(|url| url.origin());
        let before = before.filter(|before| origin(before) == origin(self));
        let restore = |field, value: &mut String, stored: Option<&String>| {
            if value == HIDDEN {
                value.clone_from(stored.ok_or_else(|| lost(field))?);
            }
            Ok::<_, Problem>(())
        };
        for (name, value) in self.headers.iter_mut().flatten() {
            restore("headers", value, before.and_then(|it| it.headers.as_ref()?.get(name)))?;
        }
        for (field, value, stored) in [
            ("body", &mut self.body, before.map(|it| &it.body)),
            ("username", &mut self.username, before.map(|it| &it.username)),
            ("password", &mut self.password, before.map(|it| &it.password)),
        ] {
            value
                .iter_mut()
                .try_for_each(|it| restore(field, it, stored.and_then(Option::as_ref)))?;
        }
        Ok(())
    }

    /// The credentials that are written into it, which its output must not repeat.
    pub fn written_credentials(&self) -> Vec<String> {
        let mut found: Vec<String> = self.clone().credentials_mut().map(std::mem::take).collect();
        let words = shlex::split(&self.target).filter(|_| self.kind == CheckKind::Plugin);
        let words = words.unwrap_or_default();
        let followers = words.iter().skip(1).map(String::as_str).chain([""]);
        for (word, next) in words.iter().zip(followers) {
            let (option, value) = word.split_once('=').unwrap_or((word, next));
            // Other plugins take a port or a path with -p.
            let is_password =
                option == "-p" && !value.starts_with('/') && value.parse::<u16>().is_err();
            if is_password
                || option.starts_with("--")
                    && CREDENTIAL_OPTIONS.iter().any(|it| option.contains(it))
            {
                found.push(value.to_owned());
            }
        }
        // A short one would be found in ordinary words and numbers.
        found.retain(|value| value.len() >= 4);
        found
    }
}

impl Observation {
    /// Takes a secret out of all that the probe said.
    pub fn hide(&mut self, secret: &str) {
        let names = self.metrics.iter_mut().flat_map(|metric| [&mut metric.name, &mut metric.unit]);
        for text in names.chain([&mut self.output]) {
            *text = text.replace(secret, HIDDEN).replace(&for_url(secret), HIDDEN);
            // The limit on its length may have cut the text in the middle of the secret.
            let Some(kept) = text.strip_suffix('…') else { continue };
            let mut beginnings = (1..secret.len()).rev().filter_map(|end| secret.get(..end));
            if let Some(rest) = beginnings.find_map(|beginning| kept.strip_suffix(beginning)) {
                *text = format!("{rest}…");
            }
        }
    }
}
