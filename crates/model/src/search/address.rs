//! Finds agents by the address that they dial from.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{AgentField, On, Term, is_glob, matches_value};

/// A network, or one address as the network that holds only it.
fn network(wanted: &str) -> Option<IpNet> {
    wanted.parse().ok().or_else(|| Some(wanted.parse::<IpAddr>().ok()?.to_canonical().into()))
}

pub(super) fn is_address(wanted: &str) -> bool {
    network(wanted).is_some() || is_glob(wanted) && !wanted.contains('/')
}

impl Term<AgentField> {
    /// Whether one of its values is this address or a network around it, whether or not it is negated.
    /// The filter also takes a pattern, which plain text does not.
    pub fn names_address(&self, found: &str) -> bool {
        self.values.iter().any(|wanted| match network(wanted) {
            Some(network) => found.parse().is_ok_and(|found: IpAddr| network.contains(&found)),
            None => self.on != On::Text && matches_value(wanted, found),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::Search;
    use super::*;

    #[test]
    fn an_address_is_found_by_itself_by_its_network_and_by_a_pattern() {
        let names = |search, found| Search::checked(search).unwrap().terms[0].names_address(found);
        assert!(names("address:10.0.4.1", "10.0.4.1") && !names("address:10.0.4.1", "10.0.4.17"));
        assert!(names("10.0.4.9/24", "10.0.4.17") && !names("10.0.4.0/24", "10.0.5.17"));
        assert!(
            names("address:2001:DB8::/32", "2001:db8::7") && !names("address:::/0", "10.0.4.1")
        );
        assert!(names("address:10.0.*", "10.0.4.17") && !names("10.0.*", "10.0.4.17"));
        for mistake in ["address:10.0.4.0/33", "address:10.0.4", "address:web-01"] {
            assert!(Search::<AgentField>::checked(mistake).is_err(), "{mistake}");
        }
    }
}
