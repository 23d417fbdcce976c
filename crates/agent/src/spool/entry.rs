//! A result as it lies in the spool: its JSON, with a checksum as the last field.

use roost_link::LARGEST_RESULT;
use roost_model::CheckResult;

/// How every entry begins. Inside a JSON string the quotes would be escaped.
pub const OPENING: &[u8] = br#"{"seq":"#;
const SUM: &str = r#","sum":""#;
/// The bytes from the checksum's field on: eight digits, a quote and a brace.
const ENDING: usize = SUM.len() + 10;

pub fn encode(result: &CheckResult) -> Option<Vec<u8>> {
    let mut json = serde_json::to_vec(result).ok()?;
    json.pop();
    json.extend(ending(&json).bytes());
    Some(json)
}

/// The result, if it is fit to send. Release 0.1 wrote no checksums, so an entry may have none.
pub fn decode(entry: &[u8]) -> Option<CheckResult> {
    let has_sum = split(entry).1.starts_with(SUM.as_bytes());
    let is_fit = entry.len() <= LARGEST_RESULT && (!has_sum || is_intact(entry));
    serde_json::from_slice(entry).ok().filter(|_| is_fit)
}

/// Whether it has a checksum, and matches it.
pub fn is_intact(entry: &[u8]) -> bool {
    let (body, end) = split(entry);
    end == ending(body).as_bytes()
}

fn split(entry: &[u8]) -> (&[u8], &[u8]) {
    entry.split_at(entry.len().saturating_sub(ENDING))
}

/// The checksum is FNV-1a.
fn ending(body: &[u8]) -> String {
    let mix = |sum: u32, byte: &u8| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    format!("{SUM}{:08x}\"}}", body.iter().fold(0x811c_9dc5, mix))
}
