//! Reads a page's text as a browser does.

use std::borrow::Cow;

use encoding_rs::{Encoding, WINDOWS_1252};

/// The standard has a page declare itself in its first KiB, but browsers also heed a late one.
const HEAD: usize = 64 * 1024;

/// By its byte order mark, or else its `Content-Type`, or else its own declaration, or else as Latin-1.
pub fn decode<'a>(page: &'a [u8], content_type: &str) -> Cow<'a, str> {
    let encoding =
        named_by("charset", &content_type.to_ascii_lowercase()).or_else(|| declared(page));
    // `decode` lets a byte order mark override the encoding.
    encoding.unwrap_or(WINDOWS_1252).decode(page).0
}

/// What an XML declaration or the first `<meta>` with a charset says.
fn declared(page: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&page[..page.len().min(HEAD)]).to_ascii_lowercase();
    let mut parts = head.split("<!--");
    let uncommented =
        parts.next().into_iter().chain(parts.filter_map(|it| Some(it.split_once("-->")?.1)));
    let mut tags = uncommented.flat_map(|it| it.split('<')).filter_map(|it| it.split('>').next());
    let encoding = tags.find_map(|tag| match tag.split_once(char::is_whitespace)? {
        ("meta", attributes) => named_by("charset", attributes),
        ("?xml", attributes) => named_by("encoding", attributes),
        _ => None,
    })?;
    // A page that could be read this far as ASCII is not UTF-16, whatever it says.
    Some(encoding.output_encoding())
}

/// The encoding in `key=NAME`, where the name may be in quotes.
fn named_by(key: &str, text: &str) -> Option<&'static Encoding> {
    let value = text.split(key).skip(1).find_map(|after| after.trim_start().strip_prefix('='))?;
    let label = value.split([' ', '"', '\'', ';', ',', '/']).find(|part| !part.is_empty())?;
    Encoding::for_label_no_replacement(label.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mark_beats_the_header_which_beats_the_page() {
        let pages: [(&[u8], &str, &str); 9] = [
            (b"caf\xe9 \x80", "", "café €"),
            (b"\xe4\xe0", "text/plain; Charset=\"Windows-1251\"", "да"),
            (b"<META CHARSET=koi8-r>\xc4\xc1", "text/html", "да"),
            (
                b"<meta http-equiv='Content-Type' content='text/html; charset=cp1251'/>\xe4\xe0",
                "",
                "да",
            ),
            (b"<?xml version=\"1.0\" encoding=\"Shift_JIS\"?>\x93\x8c\x8b\x9e", "text/xml", "東京"),
            (b"<!-- <meta charset=koi8-r> --><meta charset = 'cp1251'>\xe4\xe0", "", "да"),
            (b"<meta charset=koi8-r>\xe4\xe0", "text/html;charset=cp1251", "да"),
            (b"<meta charset=cp1251>\xe4\xe0", "text/html; charset=nonsense", "да"),
            (b"\xff\xfec\0a\0f\0\xe9\0", "text/html; charset=iso-8859-1", "café"),
        ];
        for (page, content_type, text) in pages {
            let read = decode(page, content_type);
            assert!(read.ends_with(text), "{read}");
        }
    }
}
