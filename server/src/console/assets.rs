//! The console's wasm, script, stylesheet and icons, which `build.rs` puts inside the binary.

use std::sync::LazyLock;

use axum::extract::Path;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, ETAG, IF_NONE_MATCH, VARY,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "$OUT_DIR/assets"]
struct Assets;

/// Tells this build from any other with another version or another console.
pub static BUILD: LazyLock<String> = LazyLock::new(|| {
    let files = ["roost_bg.wasm", "roost.js", "roost.css"].into_iter().filter_map(Assets::get);
    let hashes: String = files.map(|it| hex::encode(&it.metadata.sha256_hash()[..6])).collect();
    format!("{}+{hashes}", roost_model::VERSION)
});

/// A browser keeps each file but asks every time, so a page never meets the wasm of another version.
pub async fn serve(Path(name): Path<String>, request: HeaderMap) -> Response {
    let Some(file) = Assets::get(&name) else { return StatusCode::NOT_FOUND.into_response() };
    let tag = format!("W/\"{}\"", hex::encode(&file.metadata.sha256_hash()[..12]));
    let unchanged = request.get(IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let headers =
        [(ETAG, tag), (CACHE_CONTROL, "no-cache".to_owned()), (VARY, ACCEPT_ENCODING.to_string())];
    if unchanged {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    let kind = [(CONTENT_TYPE, file.metadata.mimetype().to_owned())];
    let accepted = request.get(ACCEPT_ENCODING).and_then(|list| list.to_str().ok());
    let takes_brotli = accepted.is_some_and(|list| list.split(',').any(|it| it.trim() == "br"));
    match Assets::get(&format!("{name}.br")).filter(|_| takes_brotli) {
        Some(packed) => (headers, kind, [(CONTENT_ENCODING, "br")], packed.data).into_response(),
        None => (headers, kind, file.data).into_response(),
    }
}
