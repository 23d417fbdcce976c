//! What a connection URL asks for.

use std::fmt;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::Secret;

use super::dial::Tcp;
use super::tls::Tls;
use super::url::{Parameters, UrlError};

const DEFAULT_PORT: u16 = 5432;

/// A PostgreSQL database, and how to reach it. It is displayed without its user and password.
#[derive(Debug, Clone)]
pub struct Target {
    /// Each may be the primary; there is at least one.
    pub(crate) hosts: Vec<Host>,
    pub(crate) database: String,
    pub(crate) application_name: Option<String>,
    pub(crate) connect_timeout: Option<Duration>,
    pub(super) user: String,
    pub(super) password: Option<Secret>,
    pub(super) passfile: Option<PathBuf>,
    pub(super) options: Option<String>,
    pub(super) tcp: Tcp,
    pub(super) tls: Tls,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Host {
    /// A name, an address or the folder of a socket. It may be empty if there is an `address`.
    pub(super) name: String,
    /// What is dialled in place of the name.
    pub(super) address: Option<IpAddr>,
    port: Option<u16>,
}

impl Target {
    /// `rest` is what follows `postgres://`.
    pub(crate) fn parse(
        rest: &str,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, UrlError> {
        let mut given = Parameters::parse(rest, environment)?;
        // Roost always looks for the one host that takes writes, so the order of asking makes no difference.
        given.allow("target_session_attrs", &["any", "read-write", "primary"])?;
        given.allow("load_balance_hosts", &["disable", "random"])?;
        given.allow("client_encoding", &["UTF8", "utf8", "UTF-8", "utf-8"])?;
        given.allow("gssencmode", &["disable", "prefer"])?;

        let user = given.take("user").or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| given.invalid("user", "be given"))?;
        let home = std::env::home_dir();
        let fallback_name = given.take("fallback_application_name");
        let target = Self {
            hosts: hosts(&mut given)?,
            database: given.take("dbname").unwrap_or_else(|| user.clone()),
            application_name: given.take("application_name").or(fallback_name),
            connect_timeout: given.take_number("connect_timeout")?.map(connect_timeout),
            user,
            password: given.take("password").map(Secret::from),
            passfile: (given.take("passfile").map(PathBuf::from))
                .or(home.as_ref().map(|home| home.join(".pgpass"))),
            options: given.take("options"),
            tcp: Tcp::take(&mut given)?,
            tls: Tls::take(&mut given, home.as_deref())?,
        };
        given.finish().map(|()| target)
    }
}

/// libpq waits at least two seconds, and takes zero or less for no limit.
fn connect_timeout(seconds: i32) -> Duration {
    if seconds > 0 {
        Duration::from_secs(seconds.max(2).unsigned_abs().into())
    } else {
        Duration::MAX
    }
}

fn hosts(given: &mut Parameters) -> Result<Vec<Host>, UrlError> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|key| {
        Vec::from_iter(given.take(key).iter().flat_map(|list| list.split(',')).map(str::to_owned))
    });
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(given.invalid("hostaddr", "have one entry for each host"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(given.invalid("port", "have one entry, or one for each host"));
    }

    let entry =
        |list: &[String], place: usize| list.get(place).filter(|it| !it.is_empty()).cloned();
    let host = |place| {
        let address = entry(&addresses, place).map(|address| address.parse()).transpose();
        let address = address.map_err(|_| given.invalid("hostaddr", "be an IP address"))?;
        let port = entry(&ports, if ports.len() == 1 { 0 } else { place });
        let port = port.map(|port| port.trim().parse::<std::num::NonZeroU16>()).transpose();
        let port = port.map_err(|_| given.invalid("port", "be a number from 1 to 65535"))?;
        let unnamed = || if address.is_some() { "" } else { default_socket_folder() }.to_owned();
        let name = entry(&names, place).unwrap_or_else(unnamed);
        Ok(Host { name, address, port: port.map(u16::from) })
    };
    (0..count).map(host).collect()
}

/// libpq has this built in: the first in the packages of Debian and Red Hat, and the second otherwise.
fn default_socket_folder() -> &'static str {
    const PACKAGED: &str = "/var/run/postgresql";
    if Path::new(PACKAGED).is_dir() { PACKAGED } else { "/tmp" }
}

impl Host {
    pub(super) fn port(&self) -> u16 {
        self.port.unwrap_or(DEFAULT_PORT)
    }

    /// The path of its Unix socket, if it is one. A leading @ names the abstract namespace.
    pub(super) fn socket(&self) -> Option<PathBuf> {
        let folder = match self.name.strip_prefix('@') {
            _ if self.address.is_some() => return None,
            Some(name) => format!("\0{name}"),
            None if self.name.starts_with('/') => self.name.clone(),
            None => return None,
        };
        Some(format!("{folder}/.s.PGSQL.{}", self.port()).into())
    }

    /// Its name, or its address if it has none.
    pub(super) fn label(&self) -> String {
        let address = self.address.filter(|_| self.name.is_empty());
        address.map_or_else(|| self.name.clone(), |address| address.to_string())
    }

    /// What a password file calls it.
    pub(super) fn name_in_passfile(&self) -> String {
        if self.name == default_socket_folder() { "localhost".to_owned() } else { self.label() }
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.label() {
            address if address.contains(':') => write!(f, "[{address}]")?,
            name => f.write_str(&name)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts = Vec::from_iter(self.hosts.iter().map(Host::to_string)).join(",");
        write!(f, "postgres://{}/{}", hosts.replace('/', "%2F"), self.database)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(rest: &str) -> Result<Target, UrlError> {
        Target::parse(rest, |_| None)
    }

    #[test]
    fn hosts_and_ports_are_paired_as_libpq_pairs_them() {
        for (rest, shown) in [
            ("u:p,w@a:1,[::1]/db", "a:1,[::1]/db"),
            ("u@/db?host=a,b&port=7", "a:7,b:7/db"),
            ("u@ignored:1/db?host=a,::1&port=7,8&dbname=other", "a:7,[::1]:8/other"),
            ("u@/db?host=/run/pg", "%2Frun%2Fpg/db"),
            ("u@%2Frun%2Fpg:7", "%2Frun%2Fpg:7/u"),
            ("u@/a%20b+c?hostaddr=10.0.0.1&", "10.0.0.1/a b+c"),
        ] {
            assert_eq!(parse(rest).unwrap().to_string(), format!("postgres://{shown}"));
        }
    }

    #[test]
    fn the_environment_fills_only_the_gaps_and_is_named_in_errors() {
        let variables = [("PGHOST", "other"), ("PGPORT", "7"), ("PGSSLCRL", "list")];
        let environment = |name: &str| Some(variables.iter().find(|it| it.0 == name)?.1.to_owned());
        let target = Target::parse("u@db/cloud?sslcrl=", environment).unwrap();
        assert_eq!(target.to_string(), "postgres://db:7/cloud");
        let refusal = Target::parse("u@db/cloud", environment).unwrap_err();
        assert_eq!(refusal, UrlError::Unsupported("sslcrl (from PGSSLCRL)".into()));
    }

    #[test]
    fn what_cannot_be_honoured_is_refused_by_name() {
        for parameter in [
            "ssl-mode=require",
            "statement-cache-capacity=0",
            "sslmode=",
            "sslmode=REQUIRE",
            "sslcrl=list.pem",
            "service=cloud",
            "gssencmode=require",
            "target_session_attrs=standby",
            "client_encoding=LATIN1",
            "connect_timeout=soon",
            "options=-c%20work_mem=1MB",
            "port=1,2",
            "sslmode=require&sslrootcert=system",
        ] {
            let refusal = parse(&format!("u@db/cloud?{parameter}")).unwrap_err().to_string();
            assert!(refusal.contains(parameter.split('=').next().unwrap()), "{refusal}");
        }
    }

    #[test]
    fn no_part_of_a_password_is_shown_wherever_it_stands() {
        for rest in [
            "u:hunter2@db/cloud?password=hunter2",
            "u:hun?ter2#@db/cloud",
            "u:hun@ter2@db/cloud",
            "u:hun/ter2@db/cloud",
            "u:12/hun?ter2=x@db/cloud",
            "u:hunter2/cloud",
            "u:hunter2%@db/cloud",
            "db?password=hun@ter2",
            "db:5432?user=u&password=hun@ter2",
            "u@db/cloud?password=hun&ter2",
            "u@db/cloud?password=hun&ter2=x",
            "u@db/cloud?password=hun=ter2",
            "u@db/cloud&password=hunter2",
            "u@db/cloud?user=u;password%3Dhunter2",
            "u@db/cloud?sslmode=require?password=hunter2",
            "u@db/cloud?sslpassword=hunter2",
            "u@db/cloud?Password=hunter2",
        ] {
            let said = parse(rest).map_or_else(|it| it.to_string(), |it| format!("{it} {it:?}"));
            assert!(!said.contains("hun") && !said.contains("ter2"), "{rest}: {said}");
        }
    }
}
