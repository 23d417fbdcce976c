//! Unpacks a compressed body. Like curl, a check asks for none, but some servers send one anyway.

use std::borrow::Cow;
use std::io::Read;

use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

/// Up to `longest` bytes of what the `body` holds. It may be only the start of a body.
pub fn unpack<'a>(body: &'a [u8], coding: &str, longest: usize) -> Result<Cow<'a, [u8]>, String> {
    let has_zlib_header = matches!(*body, [a, b, ..] if a & 0x0f == 8 && u16::from_be_bytes([a, b]).is_multiple_of(31));
    let decoder: Box<dyn Read> = match coding.to_ascii_lowercase().as_str() {
        "gzip" | "x-gzip" => Box::new(MultiGzDecoder::new(body)),
        "deflate" if has_zlib_header => Box::new(ZlibDecoder::new(body)),
        "deflate" => Box::new(DeflateDecoder::new(body)),
        "br" => Box::new(brotli_decompressor::Decompressor::new(body, 4_096)),
        "zstd" | "compress" => {
            return Err(format!(
                "the body is compressed with {coding}; ask for gzip, deflate or br"
            ));
        }
        // Browsers ignore what names no compression, such as `identity` or a misplaced `UTF-8`.
        _ => return Ok(body.into()),
    };
    let mut page = Vec::new();
    let _it_may_be_unfinished = decoder.take(longest as u64).read_to_end(&mut page);
    // A body from which nothing comes was not compressed as it claims.
    Ok(if page.is_empty() { body.into() } else { page.into() })
}
