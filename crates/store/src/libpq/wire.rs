//! The messages with which a session of PostgreSQL's protocol begins.

use std::io;

use bytes::{BufMut, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// PostgreSQL's own limit for a first message. No other that is read here comes near it.
const LONGEST: usize = 10_000;

pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Why a session could not be opened, as PostgreSQL would report it.
#[derive(Debug)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

/// The codes for a host that cannot be reached, and for one that may be starting. sqlx retries the second.
pub const CANNOT_CONNECT: &str = "08001";
pub const NOT_YET: &str = "57P03";

impl Failure {
    pub fn new(message: impl ToString) -> Self {
        Self { code: CANNOT_CONNECT.to_owned(), message: message.to_string() }
    }

    /// Reads the body of an `ErrorResponse`.
    pub fn decode(body: &[u8]) -> Self {
        let field = |tag: char| words(body).find_map(|it| it.strip_prefix(tag).map(str::to_owned));
        let code = field('C').unwrap_or_else(|| CANNOT_CONNECT.to_owned());
        Self { code, message: field('M').unwrap_or_else(|| "the server refuses".to_owned()) }
    }

    pub fn encode(&self) -> BytesMut {
        let said = self.message.replace('\0', " ");
        message(b'E', format!("SFATAL\0VFATAL\0C{}\0M{said}\0\0", self.code).as_bytes())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused => {
                Self { code: NOT_YET.to_owned(), ..Self::new(error) }
            }
            io::ErrorKind::UnexpectedEof => Self::new("the server closed the connection"),
            _ => Self::new(error),
        }
    }
}

pub fn not_postgres() -> io::Error {
    io::Error::other("the answer is not PostgreSQL's")
}

pub fn message(tag: u8, body: &[u8]) -> BytesMut {
    let mut message = BytesMut::new();
    message.put_u8(tag);
    message.put_u32(body.len() as u32 + 4);
    message.put_slice(body);
    message
}

/// Reads a length and so many bytes. It reads no further, so the stream can be passed on.
pub async fn read_body(stream: &mut impl Stream) -> io::Result<Vec<u8>> {
    let length = (stream.read_u32().await? as usize).checked_sub(4);
    let mut body = vec![0; length.filter(|length| *length <= LONGEST).ok_or_else(not_postgres)?];
    stream.read_exact(&mut body).await?;
    Ok(body)
}

pub async fn send(
    stream: &mut impl Stream,
    write: impl FnOnce(&mut BytesMut) -> io::Result<()>,
) -> io::Result<()> {
    let mut message = BytesMut::new();
    write(&mut message)?;
    stream.write_all(&message).await?;
    stream.flush().await
}

/// The texts of a body, each of which ends in a zero.
pub fn words(body: &[u8]) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    body.split(|byte| *byte == 0).map(String::from_utf8_lossy)
}
