//! Reads a person's name and groups out of the provider's claims.

use serde_json::Value;

/// `None` if the claim is missing. A claim's own name may hold dots; otherwise they lead into nested objects.
pub fn groups(claims: &Value, claim: &str) -> Option<Vec<String>> {
    let nested = || claim.split('.').try_fold(claims, |within, key| within.get(key));
    match claims.get(claim).or_else(nested)? {
        Value::String(only) => Some(vec![only.clone()]),
        Value::Array(all) => Some(all.iter().filter_map(Value::as_str).map(Into::into).collect()),
        _ => None,
    }
}

pub fn name(claims: &Value) -> Option<String> {
    let text = |claim: &str| claims[claim].as_str().filter(|it| !it.is_empty()).map(str::to_owned);
    ["preferred_username", "email", "name"].into_iter().find_map(text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn groups_are_a_list_or_one_name_and_may_be_nested() {
        let claims = json!({
            "groups": ["a", 7, "b"], "team": "c", "realm": {"roles": ["d"]}, "example.com/groups": ["e"],
        });
        let found = ["groups", "team", "realm.roles", "example.com/groups", "realm", "none"]
            .map(|claim| groups(&claims, claim).map(|names| names.concat()));
        let expected = [Some("ab"), Some("c"), Some("d"), Some("e"), None, None];
        assert_eq!(found.each_ref().map(Option::as_deref), expected);
    }
}
