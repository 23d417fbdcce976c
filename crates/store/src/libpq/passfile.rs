//! Looks a password up in a file such as `~/.pgpass`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use roost_model::Secret;

/// `wanted` is the host, port, database and user. A file that others can read is passed over, as by libpq.
pub fn look_up(file: &Path, wanted: [&str; 4]) -> Option<Secret> {
    fs::metadata(file).ok().filter(|about| about.mode() & 0o077 == 0)?;
    find(&String::from_utf8_lossy(&fs::read(file).ok()?), wanted).map(Secret::from)
}

fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    let fits = |line: &Vec<String>| line.iter().zip(wanted).all(|(it, own)| it == "*" || it == own);
    let lines = text.lines().filter(|line| !line.starts_with('#')).map(fields);
    lines.filter(fits).find_map(|line| line.into_iter().nth(4))
}

/// A backslash takes the meaning from a colon or a backslash.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or('\\')),
            letter => field.push(letter),
        }
    }
    fields.push(field);
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_line_that_fits_has_the_password() {
        let text =
            "#*:*:*:*:comment\n*:*\nother:*:*:*:no\n\\:\\:1:*:db:u:a\\:b\\\\\r\n*:*:*:*:last";
        assert_eq!(find(text, ["::1", "5432", "db", "u"]).unwrap(), "a:b\\");
        assert_eq!(find(text, ["::1", "5432", "db", "v"]).unwrap(), "last");
    }
}
