//! What makes the request of an http check valid. No fault repeats a value, which may be a secret.

use std::collections::{BTreeMap, BTreeSet};

use rustls_pki_types::CertificateDer;
use rustls_pki_types::pem::PemObject;

use super::Faults;
use crate::words::excerpt;
use crate::{CheckKind, CheckSpec};

const MOST_HEADERS: usize = 20;
const LONGEST_HEADERS: usize = 4 * 1024;
const LONGEST_BODY: usize = 8 * 1024;
const LONGEST_CREDENTIAL: usize = 500;
const LONGEST_PEM: usize = 8 * 1024;

type Verdict = Result<(), String>;

impl CheckSpec {
    pub(super) fn check_request(&self, faults: &mut Faults) {
        for (field, verdict) in [
            ("method", self.method.as_deref().map(|method| self.check_method(method))),
            ("headers", self.headers.as_ref().map(|headers| self.check_headers(headers))),
            ("body", self.body.as_deref().map(|body| at_most(LONGEST_BODY, body.len()))),
            ("username", self.username.as_deref().map(check_username)),
            ("password", self.password.as_deref().map(check_credential)),
            ("ca_certificate", self.ca_certificate.as_deref().map(check_certificates)),
        ] {
            match verdict {
                Some(_) if self.kind != CheckKind::Http => {
                    faults.add(field, format!("does not apply to {} checks", self.kind));
                }
                Some(Err(fault)) => faults.add(field, fault),
                Some(Ok(())) | None => {}
            }
        }
    }

    fn check_method(&self, method: &str) -> Verdict {
        require(
            is_token(method) && method.len() <= 20 && method != "CONNECT",
            "must be a method that asks for a URL, such as GET, HEAD or POST",
        )?;
        require(
            method != "HEAD" || self.body_contains.is_none(),
            "cannot be HEAD, whose answer has no body in which to find the text",
        )
    }

    fn check_headers(&self, headers: &BTreeMap<String, String>) -> Verdict {
        check_headers(headers)?;
        let has_credentials = self.username.is_some() || self.password.is_some();
        match headers.keys().find(|name| name.eq_ignore_ascii_case("authorization")) {
            Some(name) if has_credentials => {
                Err(format!("cannot set {name} when there is a username or a password"))
            }
            _ => Ok(()),
        }
    }
}

/// Refuses headers that no request could carry. The fault reads on from the name of their field.
pub fn check_headers(headers: &BTreeMap<String, String>) -> Result<(), String> {
    require(headers.len() <= MOST_HEADERS, &format!("must be at most {MOST_HEADERS}"))?;
    at_most(LONGEST_HEADERS, headers.iter().map(|(name, it)| name.len() + it.len()).sum())?;
    let mut seen = BTreeSet::new();
    for (name, value) in headers {
        require(
            is_token(name),
            "must each have a name such as X-Api-Key, with no space or colon in it",
        )?;
        let (shown, name) = (excerpt(name, 40), name.to_ascii_lowercase());
        require(
            !value.contains(|c: char| c.is_control() && c != '\t'),
            &format!("must give {shown} one line of text"),
        )?;
        require(
            !matches!(name.as_str(), "content-length" | "transfer-encoding"),
            &format!("cannot set {shown}, which follows from the body"),
        )?;
        require(seen.insert(name), &format!("must name {shown} only once"))?;
    }
    Ok(())
}

fn check_username(username: &str) -> Verdict {
    check_credential(username)?;
    require(
        !username.replace("${secret:", "").contains(':'),
        "must hold no colon, which a server takes for the start of the password",
    )
}

fn check_credential(text: &str) -> Verdict {
    at_most(LONGEST_CREDENTIAL, text.len())?;
    require(!text.contains(char::is_control), "must be one line of text")
}

fn check_certificates(pem: &str) -> Verdict {
    require(!pem.contains("PRIVATE KEY"), "must hold no private key, only certificates")?;
    at_most(LONGEST_PEM, pem.len())?;
    let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    require(
        certificates.is_ok_and(|all| !all.is_empty() && all.iter().all(|der| is_whole(der))),
        "must be whole certificates in PEM form, each from its BEGIN CERTIFICATE line to its END line",
    )
}

/// A certificate begins by stating its length, which a paste that lost a line no longer has.
fn is_whole(der: &[u8]) -> bool {
    match der {
        [0x30, 0x81, length, rest @ ..] => usize::from(*length) == rest.len(),
        [0x30, 0x82, high, low, rest @ ..] => {
            usize::from(u16::from_be_bytes([*high, *low])) == rest.len()
        }
        _ => false,
    }
}

/// What HTTP allows as a method or as the name of a header.
fn is_token(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !text.is_empty() && text.chars().all(is_allowed)
}

fn at_most(longest: usize, bytes: usize) -> Verdict {
    require(bytes <= longest, &format!("must be at most {longest} bytes"))
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

#[cfg(test)]
mod tests {
    use serde_json::{Map, Value, json};

    use crate::CheckSpec;
    use crate::check_rules::tests::refusal;

    #[test]
    fn a_request_that_cannot_be_sent_is_refused_without_its_values() {
        let pem = |label| format!("-----BEGIN {label}-----\nMIIBhunter22\n-----END {label}-----\n");
        let many: Map<_, _> = (0..21).map(|n| (format!("h{n}"), json!("hunter2"))).collect();
        for (fields, fault) in [
            (json!({"method": "GET hunter2"}), "method must be a method"),
            (json!({"method": "head", "body_contains": "x"}), "method cannot be HEAD"),
            (json!({"headers": {"Key: hunter2": ""}}), "headers must each have a name"),
            (json!({"headers": {"Key": "hunter2\r\nA: b"}}), "headers must give Key one line"),
            (json!({"headers": {"Key": "hunter2", "key": "b"}}), "headers must name key only once"),
            (json!({"headers": {"Content-Length": "1"}}), "headers cannot set Content-Length"),
            (json!({"headers": {"Authorization": "hunter2"}, "username": "u"}), "headers cannot"),
            (json!({"headers": many}), "headers must be at most 20"),
            (json!({"headers": "Key: hunter2"}), "headers must be names with a text"),
            (json!({"body": "hunter2".repeat(2_000)}), "body must be at most 8192 bytes"),
            (json!({"username": "ann:hunter2"}), "username must hold no colon"),
            (json!({"password": "hunter2\n"}), "password must be one line"),
            (json!({"ca_certificate": "/etc/ssl/ca.pem"}), "ca_certificate must be whole"),
            (json!({"ca_certificate": pem("CERTIFICATE")}), "ca_certificate must be whole"),
            (json!({"ca_certificate": pem("PRIVATE KEY")}), "ca_certificate must hold no private"),
            (json!({"kind": "host", "body": "hunter2"}), "body does not apply to host checks"),
        ] {
            let said = refusal(fields);
            assert!(said.starts_with(fault) && !said.contains("hunter2"), "{fault}: {said}");
        }
    }

    #[test]
    fn a_named_secret_is_accepted_wherever_one_can_be_used() {
        let secret = "${secret:shop-key}";
        let http = json!({
            "target": format!("https://shop.example/{secret}?key={secret}"),
            "headers": {"X-Key": secret}, "body": secret, "username": secret, "password": secret,
        });
        assert_eq!(refusal(http), "");
        assert_eq!(refusal(json!({"kind": "plugin", "target": format!("check -p {secret}")})), "");
    }

    #[test]
    fn a_request_is_neither_logged_nor_written_when_unset() {
        let definition = json!({
            "kind": "http", "interval_ms": 100, "target": "http://a/hunter2", "method": "put",
            "headers": {"Key": "hunter2"}, "body": "hunter2", "password": "hunter2",
        });
        let spec = CheckSpec::from_fields(serde_json::from_value(definition).unwrap()).unwrap();
        assert_eq!(spec.method(), "PUT");
        assert!(!format!("{spec:?}").contains("hunter2"));

        let unset: Value = json!(CheckSpec::default());
        assert!(CheckSpec::OMITTED_WHEN_UNSET.iter().all(|field| unset.get(field).is_none()));
    }
}
