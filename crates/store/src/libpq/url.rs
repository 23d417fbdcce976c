//! Splits a connection URL into libpq's parameters, and fills the gaps from the environment.

use std::collections::BTreeMap;
use std::str::FromStr;

use percent_encoding::percent_decode_str;

/// Every parameter that libpq knows, and the variable that gives its default, if Roost reads one.
const KEYWORDS: &[(&str, &str)] = &[
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssdelegation", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("replication", ""),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

/// None of these repeats a value: in a URL that is mistyped, any part may be a piece of the password.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UrlError {
    #[error(
        "in the database URL, write a password's @ as %40, / as %2F, ? as %3F, & as %26 and # as %23"
    )]
    Unescaped,
    #[error("the database URL is malformed: {0}")]
    Malformed(&'static str),
    #[error("the database URL has the parameter {0}, which PostgreSQL does not know")]
    Unknown(String),
    #[error("Roost cannot honour the database parameter {0}; leave it out")]
    Unsupported(String),
    #[error("the database parameter {name} must {expected}")]
    Invalid { name: String, expected: String },
}

type Result<T> = std::result::Result<T, UrlError>;

/// The parameters that nothing has taken yet.
#[derive(Default)]
pub struct Parameters {
    values: BTreeMap<&'static str, String>,
    /// The variable of each that did not come from the URL.
    variables: BTreeMap<&'static str, &'static str>,
}

impl Parameters {
    /// `rest` is what follows `postgres://`.
    pub fn parse(rest: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let mut all = Self::default();
        let rest = all.read_user(rest)?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        // What is left of a password would be taken for a host or a database, and be shown.
        if place.contains('@') {
            return Err(UrlError::Unescaped);
        }
        let (hosts, database) = place.split_once('/').unwrap_or((place, ""));
        all.read_hosts(hosts)?;
        all.set_if_given("dbname", database)?;
        all.read_query(query)?;
        if all.values.iter().any(|(key, it)| *key != "password" && it.contains("password=")) {
            return Err(UrlError::Malformed("its parameters follow one ?, with & between them"));
        }

        for (key, variable) in KEYWORDS.iter().filter(|(_, variable)| !variable.is_empty()) {
            let value = environment(variable).filter(|value| !value.is_empty());
            if let Some(value) = value.filter(|_| !all.values.contains_key(key)) {
                all.values.insert(key, value);
                all.variables.insert(key, variable);
            }
        }
        Ok(all)
    }

    /// An empty value is as good as none.
    pub fn take(&mut self, key: &str) -> Option<String> {
        self.values.remove(key).filter(|value| !value.is_empty())
    }

    pub fn take_number<T: FromStr>(&mut self, key: &str) -> Result<Option<T>> {
        let parsed = self.values.remove(key).map(|value| value.trim().parse());
        parsed.transpose().map_err(|_| self.invalid(key, "be a whole number"))
    }

    /// Takes one of a few words, and returns what it stands for.
    pub fn take_choice<T: Copy>(&mut self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(given) = self.values.remove(key) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| *word == given);
        let words = Vec::from_iter(choices.iter().map(|(word, _)| *word)).join(" or ");
        let invalid = || self.invalid(key, &format!("be {words}"));
        chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(invalid)
    }

    /// Takes a parameter that may only ask for what Roost does anyway.
    pub fn allow(&mut self, key: &str, words: &[&str]) -> Result<()> {
        self.take_choice(key, &Vec::from_iter(words.iter().map(|word| (*word, ())))).map(drop)
    }

    /// Refuses whatever has not been taken.
    pub fn finish(self) -> Result<()> {
        match self.values.iter().find(|(_, value)| !value.is_empty()) {
            Some((key, _)) => Err(UrlError::Unsupported(self.name(key))),
            None => Ok(()),
        }
    }

    pub fn invalid(&self, key: &str, expected: &str) -> UrlError {
        UrlError::Invalid { name: self.name(key), expected: expected.to_owned() }
    }

    fn name(&self, key: &str) -> String {
        self.variables
            .get(key)
            .map_or(key.to_owned(), |variable| format!("{key} (from {variable})"))
    }

    fn read_user<'a>(&mut self, url: &'a str) -> Result<&'a str> {
        let Some((both, rest)) = url.split_once('@').filter(|(both, _)| !both.contains('/')) else {
            return Ok(url);
        };
        // libpq takes the @ in `host?password=p@ss` for the end of a user's name.
        if both.contains('?') && both.contains("password=") {
            return Err(UrlError::Unescaped);
        }
        let (user, password) = both.split_once(':').unwrap_or((both, ""));
        self.set_if_given("user", user)?;
        self.set_if_given("password", password)?;
        Ok(rest)
    }

    fn read_hosts(&mut self, list: &str) -> Result<()> {
        let pairs = list.split(',').map(|entry| match entry.strip_prefix('[') {
            Some(rest) => match rest.split_once(']').filter(|(address, _)| !address.is_empty())? {
                (address, "") => Some((address, "")),
                (address, port) => Some((address, port.strip_prefix(':')?)),
            },
            None => Some(entry.split_once(':').unwrap_or((entry, ""))),
        });
        let (hosts, ports): (Vec<_>, Vec<_>) = pairs
            .collect::<Option<_>>()
            .ok_or(UrlError::Malformed("an IPv6 address is written as [ADDRESS]:PORT"))?;
        self.set_if_given("host", &hosts.join(","))?;
        self.set_if_given("port", &ports.join(","))
    }

    fn read_query(&mut self, query: &str) -> Result<()> {
        let mut follows_password = false;
        for pair in query.split_terminator('&') {
            let (key, value) = pair
                .split_once('=')
                .ok_or(UrlError::Malformed("a parameter is NAME=VALUE, and a value's & is %26"))?;
            let (key, value) = match (decode(key)?, value) {
                (key, "true") if key == "ssl" => ("sslmode".to_owned(), "require"),
                (key, "1") if key == "requiressl" => ("sslmode".to_owned(), "require"),
                (key, "0") if key == "requiressl" => ("sslmode".to_owned(), "prefer"),
                other => other,
            };
            let Some((key, _)) = KEYWORDS.iter().find(|(known, _)| *known == key) else {
                return Err(match (follows_password, value.contains('@')) {
                    (_, true) => UrlError::Unescaped,
                    (true, _) => UrlError::Malformed(
                        "the parameter after password is unknown; write a password's & as %26",
                    ),
                    _ => UrlError::Unknown(key),
                });
            };
            if value.contains('=') {
                return Err(self.invalid(key, "have each = in its value written as %3D"));
            }
            self.values.insert(key, decode(value)?);
            follows_password = key.ends_with("password");
        }
        Ok(())
    }

    fn set_if_given(&mut self, key: &'static str, encoded: &str) -> Result<()> {
        if !encoded.is_empty() {
            self.values.insert(key, decode(encoded)?);
        }
        Ok(())
    }
}

/// Unlike a web form, this leaves a + as it is.
fn decode(encoded: &str) -> Result<String> {
    let is_escape = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    if !encoded.split('%').skip(1).all(is_escape) {
        return Err(UrlError::Malformed("write a % as %25"));
    }
    let decoded = percent_decode_str(encoded).decode_utf8().ok().filter(|it| !it.contains('\0'));
    decoded.map(String::from).ok_or(UrlError::Malformed("a % escape is not UTF-8 text"))
}
