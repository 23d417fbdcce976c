//! Finds agents by the address that they dial from.

use std::net::IpAddr;

use ipnet::IpNet;

use super::{AgentField, On, Pattern, Term, is_glob};

/// A network, or one address as the network that holds only it.
fn network(wanted: &str) -> Option<IpNet> {
    wanted.parse().ok().or_else(|| Some(wanted.parse::<IpAddr>().ok()?.to_canonical().into()))
}

pub(super) fn is_address(wanted: &str) -> bool {
    network(wanted).is_some() || is_glob(wanted) && !wanted.contains('/')
}

/// The addresses that a term's values name, whether or not it is negated.
#[derive(Debug, Default)]
pub struct Addresses {
    networks: Vec<IpNet>,
    patterns: Vec<Pattern>,
}

impl Addresses {
    pub fn is_empty(&self) -> bool {
        self.networks.is_empty() && self.patterns.is_empty()
    }

    pub fn contain(&self, found: &str) -> bool {
        let is_around =
            |network: &IpNet| found.parse().is_ok_and(|it: IpAddr| network.contains(&it));
        self.networks.iter().any(is_around) || self.patterns.iter().any(|it| it.matches(found))
    }
}

impl Term<AgentField> {
    /// The filter also takes a pattern, which plain text does not.
    pub fn addresses(&self) -> Addresses {
        let mut addresses = Addresses::default();
        for wanted in &self.values {
            match network(wanted) {
                Some(network) => addresses.networks.push(network),
                None if self.on == On::Text => {}
                None => addresses.patterns.push(Pattern::of_value(wanted)),
            }
        }
        addresses
    }
}

#[cfg(test)]
mod tests {
    use super::super::Search;
    use super::*;

    #[test]
    fn an_address_is_found_by_itself_by_its_network_and_by_a_pattern() {
        let names =
            |search, found| Search::checked(search).unwrap().terms[0].addresses().contain(found);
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
