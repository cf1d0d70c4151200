//! Finds a text table's header among titles and comments, and its separator.

use super::number::is_number;
use crate::input::table::{excerpt, matches};

/// The header must be within this many lines of the top.
pub(super) const MAX_HEADER_LINE: usize = 2000;
/// Fewer lines of numbers may still belong to a title.
const ROWS_THAT_END_THE_SEARCH: usize = 5;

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
    /// The number of lines above the data.
    pub(super) lines: usize,
    pub(super) separator: Separator,
    pub(super) names: Vec<String>,
}

/// A line near the top of a file, split at the separator that suits it best.
struct Line {
    /// What the header would be, if this line were it.
    header: Header,
    commented: bool,
    expected_names: usize,
    content: Content,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    Words,
    MostlyNumbers,
    OnlyNumbers,
}

impl Line {
    fn split(number: usize, text: &str, expected: &[&str]) -> Self {
        let comment = text.trim_start().strip_prefix('#');
        let text = comment.map_or(text, |rest| rest.trim_start_matches('#'));
        let [first, others @ ..] = Separator::ALL.map(|separator| {
            let names = separator.split(text);
            let filled = names.iter().filter(|cell| !cell.is_empty()).count();
            let content = match names.iter().filter(|cell| is_number(cell)).count() {
                numbers if numbers == 0 || comment.is_some() => Content::Words,
                numbers if numbers == filled => Content::OnlyNumbers,
                numbers if 2 * numbers > names.len() => Content::MostlyNumbers,
                _ => Content::Words,
            };
            Self {
                expected_names: matches(names.iter().map(String::as_str), expected),
                header: Header {
                    lines: number,
                    separator,
                    names,
                },
                commented: comment.is_some(),
                content,
            }
        });
        let fit = |line: &Self| {
            (
                line.expected_names,
                line.content,
                line.header.names.len() > 1,
            )
        };
        others
            .into_iter()
            .fold(first, |best, next| std::cmp::max_by_key(next, best, fit))
    }

    /// The number of cells, up to the last that is filled.
    fn width(&self) -> usize {
        let last = self.header.names.iter().rposition(|cell| !cell.is_empty());
        last.map_or(0, |last| last + 1)
    }
}

/// The header is the line with most of the `expected` names, or else the one above the numbers.
/// It may be a comment, as NumPy writes it. If no names are expected, a bare matrix needs none.
pub(super) fn find(head: &[&str], expected: &[&str]) -> Result<Header, String> {
    let filled = (1..).zip(head).filter(|(_, text)| !text.trim().is_empty());
    let (_, first) = filled.clone().next().ok_or("is empty")?;
    let lines = filled
        .map(|(number, text)| Line::split(number, text.trim_end_matches(['\r', '\n']), expected));
    let found = match expected {
        [] => above_numbers(lines),
        _ => with_most_names(lines.clone()).or_else(|| {
            above_numbers(lines).filter(|header| header.names.iter().any(|name| !name.is_empty()))
        }),
    };
    found.ok_or_else(|| {
        format!(
            "has no header line that names the columns, such as `{}`; it begins `{}`",
            expected[..expected.len().min(5)].join(","),
            excerpt(first.trim_end())
        )
    })
}

fn with_most_names(lines: impl Iterator<Item = Line>) -> Option<Header> {
    let score = |line: &Line| (line.expected_names, !line.commented);
    let mut lines = lines.skip_while(|line| line.expected_names == 0);
    let (mut best, mut rows_below) = (lines.next()?, 0);
    for line in lines {
        // Among equals the last one before the data wins, since titles come first.
        if score(&line) > score(&best) || (score(&line) == score(&best) && rows_below == 0) {
            (best, rows_below) = (line, 0);
        } else if line.content > Content::Words {
            rows_below += 1;
        }
        if rows_below == ROWS_THAT_END_THE_SEARCH {
            break;
        }
    }
    Some(best.header)
}

fn above_numbers(lines: impl Iterator<Item = Line> + Clone) -> Option<Header> {
    let numeric = lines.clone().filter(|line| line.content > Content::Words);
    // A title may hold a date, but is not as wide as the table.
    let widest_first = |line: &Line| std::cmp::Reverse(line.width());
    let Some(row) = numeric
        .take(ROWS_THAT_END_THE_SEARCH)
        .min_by_key(widest_first)
    else {
        return lines
            .clone()
            .find(|line| !line.commented)
            .map(|line| line.header);
    };
    let above = lines
        .take_while(|line| line.header.lines < row.header.lines)
        .last();
    let names = above.filter(|line| line.width() == row.width());
    Some(Header {
        lines: row.header.lines - 1,
        names: names.map_or_else(
            || vec![String::new(); row.header.names.len()],
            |line| line.header.names,
        ),
        ..row.header
    })
}
