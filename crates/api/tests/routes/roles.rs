//! Every route of the OpenAPI document, tried anonymously, in each role, and by an operator of one group.

use roost_model::Role;

use serde_json::{Map, Value, json};

use crate::server::Server;

const OPEN: &[&str] =
    &["POST /sign-in", "GET /sign-in/", "GET /invitations/", "POST /invitations/"];
const ADMIN: &[&str] = &[
    "* /users",
    "* /tokens",
    "* /invitations",
    "GET /feed",
    "PUT /peers",
    "POST /peers",
    "DELETE /peers",
    "* /callers",
    "GET /authority/tokens",
    "POST /authority",
    "DELETE /authority",
    "DELETE /sites",
    "DELETE /servers/{name}$",
    "DELETE /agents",
    "POST /agent-removals",
    "POST /agent-admissions",
    "DELETE /events",
    "PATCH /settings",
];
/// Writes to what a viewer may have of their own. Other people's are tested with each topic.
const OWN: &[&str] = &[
    "* /searches",
    "* /views",
    "* /layouts",
    "* /{shelf}",
    "PUT /destinations",
    "DELETE /destinations",
    "* /conflicts",
    "POST /renames",
    "POST /sign-out",
    "POST /me/password",
    "DELETE /me/sessions",
    "POST /me/logins",
    // The signature of the request that is relayed decides, and not the broker's token.
    "POST /federation/relay",
];

/// What takes an operator and belongs to no group, so that a limited operator is refused whatever they send.
const CLOUD_WIDE: &[&str] = &[
    "POST /groups$",
    "DELETE /groups",
    "POST /master/handover",
    "* /rules",
    "POST /destinations",
    "* /secrets",
    "PUT /site-order",
    "POST /federation/commands",
];

fn is_listed(list: &[&str], method: &str, path: &str) -> bool {
    let is_it = |verb: &&str| list.iter().any(|start| format!("{verb} {path}$").starts_with(start));
    [method, "*"].iter().any(is_it)
}

/// Unless it is listed above, a viewer may read a route, and it takes an operator to write.
fn least_role(method: &str, path: &str) -> Option<Role> {
    let is_in = |list: &[&str]| is_listed(list, method, path);
    match method {
        _ if is_in(OPEN) => None,
        _ if is_in(ADMIN) => Some(Role::Admin),
        "GET" => Some(Role::Viewer),
        _ if is_in(OWN) => Some(Role::Viewer),
        _ => Some(Role::Operator),
    }
}

/// The least that a schema accepts. Its names are of things that do not exist.
fn sample(schema: &Value, document: &Value) -> Value {
    if let Some(path) = schema["$ref"].as_str() {
        return sample(document.pointer(&path[1..]).unwrap(), document);
    }
    if let Some(parts) = schema["allOf"].as_array() {
        let fields =
            parts.iter().flat_map(|part| sample(part, document).as_object().unwrap().clone());
        return Value::Object(fields.collect());
    }
    match (schema["type"].as_str(), schema["format"].as_str()) {
        _ if schema["oneOf"].is_array() => sample(&schema["oneOf"][0], document),
        _ if schema["enum"].is_array() => {
            schema["enum"].as_array().unwrap().last().unwrap().clone()
        }
        (_, Some("uuid")) => json!("00000000-0000-0000-0000-000000000009"),
        (_, Some("date-time")) => json!("2000-01-01T00:00:00Z"),
        (Some("string"), _) => json!("nonesuch"),
        (Some("integer" | "number"), _) => json!(999),
        (Some("boolean"), _) => json!(false),
        (Some("array"), _) => json!([]),
        _ => {
            let required =
                schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            Value::Object(
                required
                    .map(|name| match name {
                        "public_key" => (name.into(), json!("0".repeat(64))),
                        _ => (name.into(), sample(&schema["properties"][name], document)),
                    })
                    .collect::<Map<_, _>>(),
            )
        }
    }
}

fn url(path: &str, operation: &Value, document: &Value) -> String {
    let mut url = format!("/api/v1{path}?");
    for parameter in
        operation["parameters"].as_array().into_iter().flatten().filter(|it| it["required"] == true)
    {
        let (name, value) = (
            parameter["name"].as_str().unwrap(),
            sample(&parameter["schema"], document).to_string(),
        );
        match parameter["in"].as_str() {
            Some("path") => url = url.replace(&format!("{{{name}}}"), value.trim_matches('"')),
            _ => url += &format!("{name}={}&", value.trim_matches('"')),
        }
    }
    url
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn every_route_takes_exactly_its_role() {
    let server = Server::start().await;
    let document: Value = server.api.get("openapi.json").await.unwrap();
    let mut callers = vec![(None, false, None)];
    for role in Role::ALL {
        callers.push((Some(*role), false, Some(server.token(*role).await)));
    }
    // All that this cloud has is in that group. The module `limits` tries what is outside it.
    callers.push((Some(Role::Operator), true, Some(server.limited_token(&["east"]).await)));

    let (mut tried, mut wrong) = (0, Vec::new());
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (method, path) = (method.to_uppercase(), path.trim_start_matches("/api/v1"));
            let (needed, url) = (least_role(&method, path), url(path, operation, &document));
            let body = sample(
                &operation["requestBody"]["content"]["application/json"]["schema"],
                &document,
            );
            for (role, is_limited, token) in &callers {
                let mut request = server.anonymous(&method, &url).json(&body);
                if let Some(token) = token {
                    request = request.bearer_auth(token.expose());
                }
                let status = request.send().await.unwrap().status().as_u16();
                let is_right = match (role, needed) {
                    (_, None) => status != 403 && status < 500,
                    (None, _) => status == 401,
                    (_, Some(Role::Operator))
                        if *is_limited && is_listed(CLOUD_WIDE, &method, path) =>
                    {
                        status == 403
                    }
                    _ if *role >= needed || (*role, path) == (Some(Role::Peer), "/feed") => {
                        ![401, 403].contains(&status) && status < 500
                    }
                    _ => status == 403,
                };
                wrong.extend((!is_right).then(|| {
                    format!("{method} {path} as {role:?} (limited: {is_limited}) gave {status}")
                }));
            }
            tried += 1;
        }
    }
    assert_eq!(wrong, [""; 0]);
    assert!(tried > 80, "only {tried} routes were found");
}
