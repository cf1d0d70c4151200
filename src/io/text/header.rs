//! Finds a text table's header among titles and comments, and its separator.

use super::number::is_number;
use crate::io::table::{excerpt, matches};

/// The header must be within this many lines of the top.
pub(super) const MAX_HEADER_LINE: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Separator {
    Byte(u8),
    /// Any run of spaces and tabs.
    Blanks,
}

impl Separator {
    /// In order of preference.
    const ALL: [Self; 5] = [
        Self::Byte(b','),
        Self::Byte(b';'),
        Self::Byte(b'\t'),
        Self::Byte(b'|'),
        Self::Blanks,
    ];

    /// A reader of records. For [`Self::Blanks`] each is one field, which [`Self::cells`] splits.
    pub(super) fn reader(self) -> csv::ReaderBuilder {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).flexible(true);
        match self {
            Self::Byte(byte) => builder.delimiter(byte),
            Self::Blanks => builder.delimiter(0).quoting(false),
        };
        builder
    }

    pub(super) fn cells(self, record: &csv::StringRecord) -> Vec<&str> {
        match self {
            Self::Byte(_) => record.iter().map(bare).collect(),
            Self::Blanks => record
                .iter()
                .flat_map(str::split_whitespace)
                .map(bare)
                .collect(),
        }
    }

    fn split(self, line: &str) -> Vec<String> {
        // Building a CSV reader is slow, and only quotes need one.
        let record = match self {
            Self::Byte(byte) if !line.contains('"') => line.split(char::from(byte)).collect(),
            Self::Blanks => [line].into_iter().collect(),
            Self::Byte(_) => {
                let first = self
                    .reader()
                    .from_reader(line.as_bytes())
                    .into_records()
                    .next();
                first.and_then(Result::ok).unwrap_or_default()
            }
        };
        self.cells(&record).into_iter().map(str::to_owned).collect()
    }
}

/// A cell without surrounding spaces, or the quotes that a space before them has left in place.
fn bare(cell: &str) -> &str {
    let cell = cell.trim();
    let unquoted = cell
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    unquoted.map_or(cell, str::trim)
}

#[derive(Debug)]
pub(super) struct Header {
    /// The number of lines up to and including the header.
    pub(super) lines: usize,
    pub(super) separator: Separator,
    pub(super) names: Vec<String>,
}

/// The header is the line with most of the `expected` names. It may be a comment, as NumPy writes it.
/// If no names are expected, a bare matrix of numbers needs none.
pub(super) fn find(lines: &[String], expected: &[&str]) -> Result<Header, String> {
    let mut best: Option<((usize, usize), Header)> = None;
    let mut rows_below_best = 0;
    for (at, line) in lines.iter().enumerate() {
        let commented = line.trim_start().starts_with('#');
        let text = if commented {
            line.trim_start().trim_start_matches('#')
        } else {
            line
        };
        let splits = Separator::ALL.map(|separator| (separator, separator.split(text)));
        let only_numbers = |cells: &[String]| {
            cells.iter().any(|cell| !cell.is_empty())
                && cells.iter().all(|cell| cell.is_empty() || is_number(cell))
        };
        let mostly_numbers = |cells: &[String]| {
            2 * cells.iter().filter(|cell| is_number(cell)).count() > cells.len()
        };
        let numeric = splits.iter().filter(|(_, cells)| only_numbers(cells));
        if let Some((separator, cells)) = numeric.min_by_key(|(_, cells)| usize::MAX - cells.len())
        {
            if expected.is_empty() && !commented {
                let (separator, names) = (*separator, vec![String::new(); cells.len()]);
                return Ok(Header {
                    lines: at,
                    separator,
                    names,
                });
            }
            rows_below_best += usize::from(!commented);
        } else {
            let data = splits.iter().any(|(_, cells)| mostly_numbers(cells));
            for (separator, names) in splits.into_iter().rev() {
                let found = matches(names.iter().map(String::as_str), expected);
                // Prose splits at blanks too, so with no name found real separators count for more.
                let plausible = match (found, separator) {
                    (0, _) if commented || data => continue,
                    (0, Separator::Byte(_)) if names.len() > 1 => 2,
                    (0, Separator::Blanks) if !names.is_empty() => 1,
                    (0, _) => continue,
                    _ => 1 + usize::from(!commented),
                };
                let score = (found, plausible);
                // Among equals the last one before the data wins, since titles come first.
                let better = |(top, _): &(_, Header)| {
                    score > *top || (score == *top && rows_below_best == 0)
                };
                if best.as_ref().is_none_or(better) {
                    best = Some((
                        score,
                        Header {
                            lines: at + 1,
                            separator,
                            names,
                        },
                    ));
                    rows_below_best = 0;
                }
            }
            let is_header = best
                .as_ref()
                .is_some_and(|(_, header)| header.lines == at + 1);
            rows_below_best += usize::from(data && !commented && !is_header);
        }
        if rows_below_best >= 5 && best.as_ref().is_some_and(|((found, _), _)| *found > 0) {
            break;
        }
    }
    best.map(|(_, header)| header).ok_or_else(|| {
        let example = expected
            .iter()
            .take(5)
            .copied()
            .collect::<Vec<_>>()
            .join(",");
        match lines.iter().find(|line| !line.trim().is_empty()) {
            None => "is empty".to_owned(),
            Some(first) => format!(
                "has no header line that names the columns, such as `{example}`; it begins `{}`",
                excerpt(first)
            ),
        }
    })
}
