//! The fields of an http check's request: its method, headers, body, credentials and trust.

use leptos::prelude::*;
use roost_model::{CheckSpec, Problem};
use serde_json::{Map, Value};

use crate::actions::fields::{headers_in, lines, text};
use crate::widgets::{Fault, Field};

/// Few checks need them, so they are folded away until one is set or refused.
pub fn request_fields(spec: &CheckSpec) -> AnyView {
    let headers = spec.headers.iter().flatten().map(|(name, value)| format!("{name}: {value}"));
    let headers = headers.collect::<Vec<_>>().join("\n");
    let is_set = spec.headers.is_some() || texts(spec).iter().any(|(_, value)| value.is_some());
    let faults: Vec<_> =
        CheckSpec::OMITTED_WHEN_UNSET.iter().map(|field| Fault::of(field).invalid()).collect();
    let is_open = Memo::new(move |was: Option<&bool>| {
        faults.iter().any(|fault| fault.get().is_some()) || was.copied().unwrap_or(is_set)
    });
    let [method, body, username, password, certificate] = texts(spec).map(|(_, value)| text(value));
    view! {
        <details class="request" open=is_open>
            <summary>"Method, headers, password and certificate"</summary>
            <div>
                <small>
                    "Write ${secret:NAME} to use a named secret in a header, the body, the user or \
                     the password."
                </small>
                <div class="field-row">
                    <Field label="Method" name="method" value=method placeholder="GET; POST with a body" />
                    <Field label="User" name="username" value=username />
                    <Field
                        label="Password"
                        name="password"
                        kind="password"
                        autocomplete="new-password"
                        value=password
                    />
                </div>
                {lines("Headers", "headers", headers, "One on each line, such as Accept: text/html")}
                {lines("Request body", "body", body, "Sent as a form, unless a header gives its Content-Type.")}
                {lines(
                    "Trusted certificate",
                    "ca_certificate",
                    certificate,
                    "The certificate of a private authority or of the target itself, as PEM. It \
                     is trusted instead of the system's certificates.",
                )}
            </div>
        </details>
    }
    .into_any()
}

/// What was `typed` in those fields, as the API takes it. The `present` check filled them in.
pub fn request_in(
    typed: impl Fn(&str) -> String,
    present: &CheckSpec,
) -> Result<Map<String, Value>, Problem> {
    let mut request = Map::new();
    for (field, held) in texts(present) {
        // A browser rewrites line endings and shows "" as nothing, and neither is an edit.
        let plain = |text: &str| text.replace("\r\n", "\n").replace('\r', "\n");
        let typed = plain(&typed(field));
        let kept = held.filter(|held| plain(held) == typed).cloned();
        let value = kept.or((!typed.is_empty()).then_some(typed));
        request.extend(value.map(|value| (field.to_owned(), value.into())));
    }
    let headers = headers_in(&typed("headers"))?;
    request.extend((!headers.is_empty()).then(|| ("headers".to_owned(), headers.into())));
    Ok(request)
}

fn texts(spec: &CheckSpec) -> [(&'static str, Option<&String>); 5] {
    [
        ("method", spec.method.as_ref()),
        ("body", spec.body.as_ref()),
        ("username", spec.username.as_ref()),
        ("password", spec.password.as_ref()),
        ("ca_certificate", spec.ca_certificate.as_ref()),
    ]
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use serde_json::json;

    use super::*;

    #[test]
    fn what_was_not_touched_is_sent_back_as_it_was() {
        let held = |text: &str| Some(text.to_owned());
        let present = CheckSpec {
            method: held("PUT"),
            body: held("a\r\nb"),
            password: held(""),
            ..Default::default()
        };
        let typed = HashMap::from([("body", "a\nb"), ("headers", " Key : a:b \n\nAccept: */*")]);
        let typed = |field: &str| typed.get(field).copied().unwrap_or_default().to_owned();
        assert_eq!(
            Value::Object(request_in(typed, &present).unwrap()),
            json!({"body": "a\r\nb", "password": "", "headers": {"Key": "a:b", "Accept": "*/*"}})
        );
    }

    #[test]
    fn a_header_is_never_dropped_in_silence() {
        assert!(headers_in("Key").is_err() && headers_in("Key: a\nKey: b").is_err());
    }
}
