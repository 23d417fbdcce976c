//! Whether a certificate is for the host that was asked for.

use std::net::IpAddr;

use roost_model::words::{excerpt, list};
use roost_tls::rustls::pki_types::{CertificateDer, ServerName};
use webpki::EndEntityCert;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;
use x509_parser::x509::X509Name;

/// As for curl, a certificate that lists no names is for its common name. The limits on an authority
/// are checked only against listed names, so that needs a chain that `is_unconstrained`.
pub fn verify(
    leaf: &X509Certificate,
    host: &ServerName,
    is_unconstrained: bool,
) -> Result<(), String> {
    let mut names = listed_names(leaf);
    let is_right = if names.is_empty() && is_unconstrained {
        names.extend(stated_common_name(leaf.subject()).map(str::to_owned));
        names.iter().any(|name| covers(name, host))
    } else {
        EndEntityCert::try_from(&CertificateDer::from(leaf.as_raw()))
            .is_ok_and(|leaf| leaf.verify_is_valid_for_subject_name(host).is_ok())
    };
    if is_right {
        return Ok(());
    }
    let names = if names.is_empty() { "no host".to_owned() } else { excerpt(&list(names), 200) };
    Err(format!("the certificate has the wrong name: it is for {names}, not {}", host.to_str()))
}

/// What people call the holder of a name: its common name, or failing that all of it.
pub fn common_name(name: &X509Name) -> String {
    excerpt(&stated_common_name(name).map_or_else(|| name.to_string(), str::to_owned), 80)
}

fn stated_common_name<'a>(name: &'a X509Name) -> Option<&'a str> {
    name.iter_common_name().last()?.as_str().ok()
}

fn listed_names(leaf: &X509Certificate) -> Vec<String> {
    let extension = leaf.subject_alternative_name().ok().flatten();
    let host = |name: &GeneralName| match *name {
        GeneralName::DNSName(name) => Some(name.to_owned()),
        GeneralName::IPAddress(octets) => {
            let v4 = <[u8; 4]>::try_from(octets).map(IpAddr::from);
            Some(v4.or(<[u8; 16]>::try_from(octets).map(IpAddr::from)).ok()?.to_string())
        }
        _ => None,
    };
    extension.iter().flat_map(|it| &it.value.general_names).filter_map(host).collect()
}

/// A star stands for one whole label, under a domain of at least two.
fn covers(name: &str, host: &ServerName) -> bool {
    let text = host.to_str();
    let text = text.trim_end_matches('.');
    match (name.strip_prefix("*."), host) {
        (Some(domain), ServerName::DnsName(_)) if domain.contains('.') => {
            text.split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(domain))
        }
        _ => name.eq_ignore_ascii_case(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_in_a_common_name_is_one_label() {
        let covers = |name, host| covers(name, &ServerName::try_from(host).unwrap());
        assert!(covers("*.Shop.example", "www.shop.example") && covers("10.0.0.1", "10.0.0.1"));
        assert!(!covers("*.shop.example", "a.b.shop.example") && !covers("*.example", "a.example"));
        assert!(!covers("*.shop.example", "shop.example") && !covers("*.0.0.1", "10.0.0.1"));
    }
}
