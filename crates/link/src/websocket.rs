//! The server's side of WebSocket framing, with no I/O.
//!
//! tungstenite keeps each buffer as large as the largest message so far, which after one backlog is most of
//! what an agent costs. This keeps nothing between messages, and leaves only the headers to tungstenite.

use std::io::Cursor;

use bytes::{Buf, BytesMut};
use tokio_tungstenite::tungstenite::error::ProtocolError;
pub use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::FrameHeader;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Control, Data, OpCode};

use crate::{Fault, LARGEST_FRAME};

const LARGEST_CONTROL: usize = 125;

/// A whole WebSocket message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Message {
    Text(String),
    Binary(Vec<u8>),
    Ping(Vec<u8>),
    Pong(Vec<u8>),
    /// With a status and a reason, if it gives them.
    Close(Option<(u16, String)>),
}

impl Message {
    /// Its bytes as a server sends them.
    pub fn to_wire(&self) -> Vec<u8> {
        let closing;
        let (opcode, payload) = match self {
            Self::Text(text) => (OpCode::Data(Data::Text), text.as_bytes()),
            Self::Binary(bytes) => (OpCode::Data(Data::Binary), &bytes[..]),
            Self::Ping(bytes) => (OpCode::Control(Control::Ping), &bytes[..]),
            Self::Pong(bytes) => (OpCode::Control(Control::Pong), &bytes[..]),
            Self::Close(None) => (OpCode::Control(Control::Close), &[][..]),
            Self::Close(Some((code, reason))) => {
                closing = [&code.to_be_bytes(), reason.as_bytes()].concat();
                (OpCode::Control(Control::Close), &closing[..])
            }
        };
        let (header, length) = (FrameHeader { opcode, ..Default::default() }, payload.len() as u64);
        let mut wire = Vec::with_capacity(header.len(length) + payload.len());
        let _a_vec_takes_all = header.format(length, &mut wire);
        wire.extend_from_slice(payload);
        wire
    }
}

/// Makes messages of the bytes that a client sends.
#[derive(Debug, Default)]
pub struct Decoder {
    unread: BytesMut,
    /// The kind and the beginning of a message that comes in fragments.
    begun: Option<(Data, Vec<u8>)>,
}

impl Decoder {
    pub fn feed(&mut self, bytes: &[u8]) {
        self.unread.extend_from_slice(bytes);
    }

    /// The next message, or `None` if that needs more bytes.
    pub fn next_message(&mut self) -> Result<Option<Message>, Fault> {
        while let Some((header, payload)) = self.next_frame()? {
            let (kind, bytes) = match (header.opcode, self.begun.take()) {
                (OpCode::Control(control), begun) => {
                    self.begun = begun;
                    return control_message(control, payload).map(Some);
                }
                (OpCode::Data(Data::Continue), Some((kind, mut bytes))) => {
                    bytes.extend(payload);
                    (kind, bytes)
                }
                (OpCode::Data(Data::Continue), None) => {
                    return Err(breach(ProtocolError::UnexpectedContinueFrame));
                }
                (OpCode::Data(kind), Some(_)) => {
                    return Err(breach(ProtocolError::ExpectedFragment(kind)));
                }
                (OpCode::Data(kind), None) => (kind, payload),
            };
            match (header.is_final, kind) {
                (false, _) => self.begun = Some((kind, bytes)),
                (true, Data::Text) => return Ok(Some(Message::Text(text(bytes)?))),
                (true, _) => return Ok(Some(Message::Binary(bytes))),
            }
        }
        Ok(None)
    }

    /// A frame that breaks a rule or a limit is refused by its header, before its payload has come.
    fn next_frame(&mut self) -> Result<Option<(FrameHeader, Vec<u8>)>, Fault> {
        let mut cursor = Cursor::new(&self.unread);
        let parsed = FrameHeader::parse(&mut cursor).map_err(breach)?;
        let Some((header, length)) = parsed else { return Ok(None) };
        let (start, length) = (cursor.position() as usize, length.try_into().unwrap_or(usize::MAX));
        let mask = header.mask.ok_or_else(|| breach(ProtocolError::UnmaskedFrameFromClient))?;
        let whole = length.saturating_add(self.begun.as_ref().map_or(0, |(_, bytes)| bytes.len()));
        match header.opcode {
            _ if header.rsv1 || header.rsv2 || header.rsv3 => {
                return Err(breach(ProtocolError::NonZeroReservedBits));
            }
            OpCode::Control(_) if !header.is_final => {
                return Err(breach(ProtocolError::FragmentedControlFrame));
            }
            OpCode::Control(_) if length > LARGEST_CONTROL => {
                return Err(breach(ProtocolError::ControlFrameTooBig));
            }
            OpCode::Data(_) if whole > LARGEST_FRAME => return Err(Fault::TooLarge(whole)),
            _ => {}
        }

        let Some(masked) = self.unread.get(start..start + length) else { return Ok(None) };
        let payload = masked.iter().enumerate().map(|(at, byte)| byte ^ mask[at % 4]).collect();
        self.unread.advance(start + length);
        if self.unread.is_empty() {
            self.unread = BytesMut::new();
        }
        Ok(Some((header, payload)))
    }
}

fn control_message(control: Control, payload: Vec<u8>) -> Result<Message, Fault> {
    Ok(match (control, payload.split_first_chunk()) {
        (Control::Ping, _) => Message::Ping(payload),
        (Control::Pong, _) => Message::Pong(payload),
        (_, None) => Message::Close(None),
        (_, Some((code, reason))) => {
            Message::Close(Some((u16::from_be_bytes(*code), text(reason.to_vec())?)))
        }
    })
}

fn text(bytes: Vec<u8>) -> Result<String, Fault> {
    String::from_utf8(bytes).map_err(|_| breach("a frame is not UTF-8"))
}

fn breach(rule: impl ToString) -> Fault {
    Fault::Socket(rule.to_string())
}

#[cfg(test)]
mod tests {
    use tokio_tungstenite::tungstenite::protocol::frame::Frame;
    use tokio_tungstenite::tungstenite::protocol::{Role, WebSocket};
    use tokio_tungstenite::tungstenite::{self};

    use super::*;

    /// What tungstenite, as a client, writes for these frames.
    fn sent(frames: impl IntoIterator<Item = Frame>) -> Vec<u8> {
        let mut client = WebSocket::from_raw_socket(Cursor::new(Vec::new()), Role::Client, None);
        frames.into_iter().for_each(|it| client.send(tungstenite::Message::Frame(it)).unwrap());
        client.get_ref().get_ref().clone()
    }

    fn data(kind: Data, bytes: impl Into<Vec<u8>>, is_final: bool) -> Frame {
        Frame::message(bytes.into(), OpCode::Data(kind), is_final)
    }

    fn first(wire: &[u8]) -> Result<Option<Message>, Fault> {
        let mut decoder = Decoder::default();
        decoder.feed(wire);
        decoder.next_message()
    }

    #[test]
    fn messages_come_out_whole_however_the_bytes_are_cut_and_leave_no_buffer() {
        let (long, crab) = ("x".repeat(70_000), "🦀".as_bytes());
        let wire = sent([
            data(Data::Text, "", true),
            data(Data::Text, &crab[..1], false),
            Frame::ping(vec![7]),
            data(Data::Continue, &crab[1..], true),
            data(Data::Text, long.clone(), true),
            data(Data::Binary, [0xff; 200], true),
            Frame::close(None),
        ]);
        let expected = [
            Message::Text(String::new()),
            Message::Ping(vec![7]),
            Message::Text("🦀".into()),
            Message::Text(long),
            Message::Binary(vec![0xff; 200]),
            Message::Close(None),
        ];
        for size in [1, 2, 3, 7, 4_096, wire.len()] {
            let (mut decoder, mut messages) = (Decoder::default(), Vec::new());
            for bytes in wire.chunks(size) {
                decoder.feed(bytes);
                messages.extend(std::iter::from_fn(|| decoder.next_message().unwrap()));
            }
            assert_eq!(messages, expected, "in pieces of {size}");
            assert_eq!(decoder.unread.capacity(), 0);
        }
    }

    #[test]
    fn a_message_past_the_limit_is_refused_by_its_header_also_in_fragments() {
        let wire = sent([data(Data::Text, vec![b'x'; LARGEST_FRAME + 1], true)]);
        assert_eq!(first(&wire[..14]), Err(Fault::TooLarge(LARGEST_FRAME + 1)));
        let wire = sent([
            data(Data::Text, vec![b'x'; LARGEST_FRAME], false),
            data(Data::Continue, "x", false),
        ]);
        assert_eq!(first(&wire), Err(Fault::TooLarge(LARGEST_FRAME + 1)));
        let endless = [&[0x81, 0xff][..], &[0xff; 12]].concat();
        assert_eq!(first(&endless), Err(Fault::TooLarge(usize::MAX)));
    }

    #[test]
    fn each_breach_of_the_protocol_is_a_fault() {
        for wire in [
            Message::Text("unmasked".into()).to_wire(),
            sent([data(Data::Text, [0xff], true)]),
            sent([data(Data::Continue, "x", true)]),
            sent([data(Data::Text, "x", false), data(Data::Text, "x", true)]),
            sent([Frame::ping(vec![0; 126])]),
            vec![0x09, 0x80, 0, 0, 0, 0],
            vec![0xc1, 0x80, 0, 0, 0, 0],
            vec![0x83, 0x80, 0, 0, 0, 0],
        ] {
            assert!(matches!(first(&wire), Err(Fault::Socket(_))), "{wire:?}");
        }
    }

    #[test]
    fn a_client_reads_what_is_sent() {
        let texts = [0, 125, 126, 65_535, 65_536].map(|length| "x".repeat(length));
        let close = Message::Close(Some((Fault::CODE, "why".into())));
        let messages = texts.iter().cloned().map(Message::Text).chain([close]);
        let wire = Vec::from_iter(messages.flat_map(|message| message.to_wire()));
        let mut client = WebSocket::from_raw_socket(Cursor::new(wire), Role::Client, None);
        for text in texts {
            assert_eq!(client.read().unwrap(), tungstenite::Message::text(text));
        }
        let tungstenite::Message::Close(Some(close)) = client.read().unwrap() else { panic!() };
        assert_eq!((u16::from(close.code), close.reason.as_str()), (Fault::CODE, "why"));
    }
}
