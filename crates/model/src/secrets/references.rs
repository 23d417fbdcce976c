//! Finds `${secret:NAME}` in a check, and puts the values in its place.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{CheckKind, CheckSpec, Problem, Secret, SecretName};

pub(super) const OPENING: &str = "${secret:";
/// All but the characters that mean nothing in any part of a URL.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) fn for_url(value: &str) -> String {
    utf8_percent_encode(value, RESERVED).to_string()
}

/// `text` with each reference replaced by what `value` gives for its name.
pub fn replace_references(
    field: &str,
    text: &str,
    mut value: impl FnMut(SecretName) -> Result<String, String>,
) -> Result<String, Problem> {
    let mut parts = text.split(OPENING);
    let mut replaced = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let reference =
            part.split_once('}').and_then(|(name, rest)| Some((name.parse().ok()?, rest)));
        let malformed = || Problem::of_field(field, "must refer to a secret as ${secret:NAME}");
        let (name, rest) = reference.ok_or_else(malformed)?;
        replaced += &value(name).map_err(|fault| Problem::of_field(field, fault))?;
        replaced += rest;
    }
    Ok(replaced)
}

impl CheckSpec {
    /// The secrets that it refers to.
    pub fn secret_names(&self) -> BTreeSet<SecretName> {
        let (mut names, blank) = (BTreeSet::new(), Secret::from(""));
        let _a_malformed_reference_names_none = self.with_secrets(|name| {
            names.insert(name.clone());
            Some(&blank)
        });
        names
    }

    /// The definition as it is run. A value stays one piece of text: it cannot add a parameter to a
    /// URL, or an argument to a plugin.
    pub fn with_secrets<'a>(
        &self,
        mut secret: impl FnMut(&SecretName) -> Option<&'a Secret>,
    ) -> Result<Self, Problem> {
        let mut plain = |name: SecretName| match secret(&name) {
            Some(value) => Ok(value.expose().to_owned()),
            None => Err(format!("refers to the secret {name}, which is not set at this site")),
        };
        let mut spec = self.clone();
        if self.kind == CheckKind::Http {
            spec.target =
                replace_references("target", &self.target, |name| Ok(for_url(&plain(name)?)))?;
        } else if self.kind == CheckKind::Plugin && self.target.contains(OPENING) {
            let words = shlex::split(&self.target).unwrap_or_default();
            let words = words.iter().map(|word| replace_references("target", word, &mut plain));
            let words = words.collect::<Result<Vec<_>, _>>()?;
            spec.target =
                shlex::try_join(words.iter().map(String::as_str)).map_err(Problem::invalid)?;
        }
        let headers = spec.headers.iter_mut().flatten().map(|(_, value)| ("headers", Some(value)));
        let others = [
            ("body", spec.body.as_mut()),
            ("username", spec.username.as_mut()),
            ("password", spec.password.as_mut()),
        ];
        for (field, text) in headers.chain(others) {
            if let Some(text) = text {
                *text = replace_references(field, text, &mut plain)?;
            }
        }
        Ok(spec)
    }
}
