//! Reads the agent and group columns of a spreadsheet, however it was saved.

use csv::{ReaderBuilder, StringRecord};
use roost_model::Problem;

pub fn read_sheet(file: &[u8]) -> Result<Sheet, Problem> {
    // The reader counts only line feeds, and lines are how a fault is found.
    let text = encoding_rs::UTF_8.decode(file).0.replace("\r\n", "\n").replace('\r', "\n");
    let headers = DELIMITERS.into_iter().filter_map(|delimiter| {
        let is_header = |(_, record): &(u64, StringRecord)| {
            [AGENT, GROUP].iter().all(|names| !columns(record, names).is_empty())
        };
        Some((records(&text, delimiter).take(HEADER_WITHIN).find(is_header)?, delimiter))
    });
    let ((top, header), delimiter) = headers.min_by_key(|((line, _), _)| *line).ok_or_else(|| {
        Problem::invalid(
            "No line of the file names the columns agent and group. Save the sheet as CSV, with \
             those two words above the names.",
        )
    })?;
    let column = |names: &[&str]| match columns(&header, names)[..] {
        [only] => Ok(only),
        _ => Err(Problem::invalid(format!("Line {top} has two {} columns. Keep one.", names[0]))),
    };
    let (agent, group) = (column(AGENT)?, column(GROUP)?);

    let (mut rows, mut last) = (Vec::new(), top);
    for (line, record) in records(&text, delimiter).filter(|(line, _)| *line > top) {
        // Spreadsheets leave out the empty cells at the end of a row.
        let cell = |column| tidy(record.get(column).unwrap_or_default()).to_owned();
        let row = Row { line, agent: cell(agent), group: cell(group) };
        let is_blank = row.agent.is_empty() && row.group.is_empty();
        let repeats_header = row.agent == tidy(&header[agent]) && row.group == tidy(&header[group]);
        if !is_blank && !repeats_header {
            rows.push(row);
        }
        last = line;
    }
    check_closed(&text, last)?;
    let choice = |(names, taken): (&[&str], usize)| {
        let other =
            names.iter().flat_map(|name| columns(&header, &[name])).find(|at| *at != taken)?;
        let [taken, other] = [taken, other].map(|at| tidy(&header[at]));
        Some(format!("Took each {} from the column {taken:?}, not {other:?}. ", names[0]))
    };
    Ok(Sheet {
        rows,
        choices: [(AGENT, agent), (GROUP, group)].into_iter().filter_map(choice).collect(),
    })
}

const DELIMITERS: [u8; 4] = *b",;\t|";
/// How far down the header may be, below titles and notes.
const HEADER_WITHIN: usize = 100;
/// What each column may be called, best first. An export of the agents calls its first `name`.
const AGENT: &[&str] = &["agent", "agent name", "agents", "name", "host", "hostname", "host name"];
const GROUP: &[&str] = &["group", "group name", "groups", "affinity group"];

/// One row that says something. An empty `group` is no group.
#[derive(Debug, PartialEq, Eq)]
pub struct Row {
    pub line: u64,
    pub agent: String,
    pub group: String,
}

pub struct Sheet {
    pub rows: Vec<Row>,
    /// Which columns were read, where another might have been meant: sentences, each with a space after it.
    pub choices: String,
}

/// Each record, with the line that it begins on.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, StringRecord)> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true);
    // From text in memory, with rows of any length, there is nothing left that can fail.
    reader.from_reader(text.as_bytes()).into_records().flatten().filter_map(|record| {
        // A record's position is where the one before it ended, ahead of any empty lines.
        let position = record.position()?;
        let rest = text.bytes().skip(position.byte() as usize);
        Some((position.line() + rest.take_while(|byte| *byte == b'\n').count() as u64, record))
    })
}

/// The columns that have the best of these names.
fn columns(record: &StringRecord, names: &[&str]) -> Vec<usize> {
    let named = |name: &&str| -> Vec<_> {
        let is_it = |cell: &str| tidy(cell).replace(['_', '-'], " ").eq_ignore_ascii_case(name);
        record.iter().enumerate().filter(|(_, cell)| is_it(cell)).map(|(at, _)| at).collect()
    };
    names.iter().map(named).find(|found| !found.is_empty()).unwrap_or_default()
}

/// No name has any of these in it. Quotes are left on a cell that is padded outside them.
fn tidy(cell: &str) -> &str {
    cell.trim_matches(|c: char| c.is_whitespace() || matches!(c, '"' | '\u{feff}' | '\u{200b}'))
}

/// A quote that is never closed makes one cell of the rest of the file, and so would hide its rows.
fn check_closed(text: &str, last: u64) -> Result<(), Problem> {
    let rest = || text.lines().skip(last as usize - 1);
    let quotes: usize = rest().map(|line| line.matches('"').count()).sum();
    if quotes % 2 == 1 && rest().skip(1).any(|line| !line.trim().is_empty()) {
        return Err(Problem::invalid(format!("Line {last} opens a quote that is never closed.")));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(file: impl AsRef<[u8]>) -> Result<Vec<String>, String> {
        let rows = read_sheet(file.as_ref()).map_err(|problem| problem.detail)?.rows;
        Ok(rows.iter().map(|row| format!("{}:{}>{}", row.line, row.agent, row.group)).collect())
    }

    #[test]
    fn a_row_keeps_its_line_however_the_file_was_saved() {
        for file in [
            "Fleet, March\n\nagent,group\n\nweb,east\n,\ndb\n",
            "\u{feff}sep=;\r\n;;\r\nGroup;Note;AGENT\r\n\r\neast;a, b;web\r\n;;\r\n;;db",
            "Fleet\r\r Agent_Name \t\"Affinity group\"\r\r web\u{a0}\t \"east\" \r\t\rdb\t\r",
            "\n\nname,agent,group,note\n\nWeb,web,east,\"two\nlines\"\nDb,db,,\nname,agent,group,note\n",
        ] {
            assert_eq!(said(file).unwrap(), ["5:web>east", "7:db>"], "{file:?}");
        }
        let wide = "\u{feff}agent\tgroup\r\nweb\teast".encode_utf16().flat_map(u16::to_le_bytes);
        assert_eq!(said(wide.collect::<Vec<_>>()).unwrap(), ["2:web>east"]);
    }

    #[test]
    fn a_choice_between_columns_is_told() {
        let choices = |file: &str| read_sheet(file.as_bytes()).unwrap().choices;
        assert_eq!(
            choices("Host,Name,Group\n"),
            "Took each agent from the column \"Name\", not \"Host\". "
        );
        assert_eq!(choices("Host,Rack,Group\n"), "");
    }

    #[test]
    fn what_cannot_be_read_for_certain_is_refused() {
        for (file, cause) in [
            ("", "No line of the file names the columns"),
            ("web,east\n", "No line of the file names the columns"),
            ("x\nagent,group,Group\nweb,east,west\n", "Line 2 has two group columns"),
            ("agent,group,note\nweb,east,\"oops\ndb,west,\n", "Line 2 opens a quote"),
        ] {
            assert!(said(file).unwrap_err().contains(cause), "{file:?}");
        }
    }
}
