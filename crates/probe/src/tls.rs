//! TLS to a probed server, verified against the system's certificate authorities.

use std::time::SystemTime;

use roost_tls::Trust;
use tokio::net::TcpStream;
use tokio_rustls::client::TlsStream;

/// Returns the stream, and the days until the server's certificate expires.
pub async fn secure(
    stream: TcpStream,
    host: &str,
) -> Result<(TlsStream<TcpStream>, Option<f64>), String> {
    let stream = Trust::default().connect(host, stream).await;
    let stream = stream.map_err(|cause| format!("no TLS with {host}: {cause}"))?;
    let days_left = stream.get_ref().1.peer_certificates().and_then(|chain| {
        let now = SystemTime::UNIX_EPOCH.elapsed().ok()?.as_secs_f64();
        Some((roost_tls::expiry(chain.first()?)?.millis() as f64 / 1_000.0 - now) / 86_400.0)
    });
    Ok((stream, days_left))
}
