//! TLS to a probed server, verified against the system's certificate authorities.

use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;
use tokio_rustls::rustls::pki_types::ServerName;
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

/// Loaded by the first https check, so an agent without one does not pay for it. `SSL_CERT_FILE` and
/// `SSL_CERT_DIR` name other authorities.
static CONFIG: LazyLock<Arc<ClientConfig>> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let mut config = ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
    // A resumed session would show the certificate of an earlier run.
    config.resumption = tokio_rustls::rustls::client::Resumption::disabled();
    config.into()
});

/// Returns the stream, and the days until the server's certificate expires.
pub async fn secure(
    stream: TcpStream,
    host: &str,
) -> Result<(TlsStream<TcpStream>, Option<f64>), String> {
    let failed = |cause: &dyn std::fmt::Display| format!("no TLS with {host}: {cause}");
    let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())
        .map_err(|error| failed(&error))?;
    let connector = TlsConnector::from(CONFIG.clone());
    let stream = connector.connect(name, stream).await.map_err(|error| failed(&error))?;

    let days_left = stream.get_ref().1.peer_certificates().and_then(|chain| {
        let (_, certificate) = x509_parser::parse_x509_certificate(chain.first()?).ok()?;
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
        Some((certificate.validity().not_after.timestamp() as f64 - now) / 86_400.0)
    });
    Ok((stream, days_left))
}
