//! Reads the rows below a text table's header.

use super::header::{self, Header, MAX_HEADER_LINE, Separator};
use super::number::NumberReader;
use crate::error::{Error, Result};
use crate::files::text::text_of;
use crate::input::column::{Attributes, Column, Kind};
use crate::input::guard::unreadable;
use crate::input::table::{BATCH_ROWS, Batch, Field, Source, Table, same_name};
use crate::observer::Observer;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

const FORMAT: &str = "text";
const MAX_HEAD_BYTES: u64 = 4 << 20;
const MAX_ROW_BYTES: u64 = 32 << 20;
/// A quoted cell may span lines, but one that spans more has surely lost its closing quote.
const MAX_LINES_IN_ROW: u64 = 20;

struct TextSource {
    path: PathBuf,
    gzip: bool,
    header: Header,
    /// The text above the data.
    preamble: String,
    estimated_rows: u64,
}

pub fn open(path: &Path, gzip: bool, expected: &[&str]) -> Result<Table> {
    let read_head = || {
        let (mut file, mut head) = (File::open(path)?, Vec::new());
        text_of(&file, gzip)
            .take(MAX_HEAD_BYTES)
            .read_to_end(&mut head)?;
        io::Result::Ok((
            head,
            file.stream_position()? as f64 / file.metadata()?.len() as f64,
        ))
    };
    let (head, share_read) = read_head().map_err(|cause| unreadable(path, FORMAT, cause))?;
    // The limit may have cut the last letter in two.
    let head = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    // After a CR, an LF counts as a blank line.
    let lines = head.split_inclusive(['\r', '\n']);
    let lines: Vec<&str> = lines.take(2 * MAX_HEADER_LINE).collect();
    let header = header::find(&lines, expected).map_err(|cause| Error::in_file(path, cause))?;
    let field = |name: &String| Field {
        name: name.clone(),
        kind: Ok(Kind::F64),
    };
    let fields = header.names.iter().map(field).collect();
    let source = TextSource {
        path: path.to_owned(),
        gzip,
        preamble: lines[..header.lines].concat(),
        header,
        estimated_rows: (line_ends(head) as f64 / share_read) as u64,
    };
    Ok(Table::new(path, fields, Attributes::new(), source))
}

fn line_ends(text: &str) -> u64 {
    let count = |end: u8| text.bytes().filter(|byte| *byte == end).count() as u64;
    count(b'\n').max(count(b'\r'))
}

impl TextSource {
    /// Passes each row of data, with its line number, to `each`.
    fn for_each_row(&self, mut each: impl FnMut(u64, &[&str]) -> Result<()>) -> Result<()> {
        let Header {
            separator, names, ..
        } = &self.header;
        let failed = |cause: io::Error| unreadable(&self.path, FORMAT, cause);
        let file = File::open(&self.path).map_err(failed)?;
        // The last line ends like the others, which keeps the count of lines right.
        let line_end = if self.preamble.ends_with('\r') {
            "\r"
        } else {
            "\n"
        };
        let mut text = text_of(&file, self.gzip)
            .chain(line_end.as_bytes())
            .take(self.preamble.len() as u64);
        io::copy(&mut text, &mut io::sink()).map_err(failed)?;
        text.set_limit(MAX_ROW_BYTES);
        let mut reader = separator.reader().from_reader(text);
        let named = names
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        let (mut record, lines_above) = (csv::StringRecord::new(), line_ends(&self.preamble));
        let mut last_line = lines_above;
        while reader
            .read_record(&mut record)
            .map_err(|cause| failed(cause.into()))?
        {
            let inner_lines = line_ends(record.as_slice());
            // Only an open quote carries a line end to the end of a record.
            let unclosed = record.as_slice().ends_with(['\r', '\n']);
            let too_long = reader.get_ref().limit() == 0;
            reader.get_mut().set_limit(MAX_ROW_BYTES);
            // The reader counts only LF, which some files lack.
            let counted = lines_above + reader.position().line() - 1 + u64::from(unclosed);
            let line = (last_line + 1).max(counted.saturating_sub(inner_lines));
            last_line = line + inner_lines;
            let refuse =
                |cause: String| Err(Error::in_file(&self.path, format!("line {line}: {cause}")));
            let cells = separator.cells(&record);
            let filler = self.is_filler(&cells);
            if unclosed || inner_lines > if filler { 0 } else { MAX_LINES_IN_ROW } {
                return refuse("a quote is opened and not closed".to_owned());
            } else if too_long {
                return refuse("is longer than 32 MiB, the limit for a row".to_owned());
            } else if filler {
                // Nothing to read.
            } else if cells.len() < named {
                return refuse(format!(
                    "has {} cells, but the header has {named}; is the file truncated?",
                    cells.len()
                ));
            } else if cells.iter().skip(names.len()).any(|cell| !cell.is_empty()) {
                let hint = match separator {
                    Separator::Byte(b',') => "; decimal commas need `;` or tabs between cells",
                    _ => "",
                };
                return refuse(format!(
                    "has {} cells, but the header has {}{hint}",
                    cells.len(),
                    names.len()
                ));
            } else {
                each(line, &cells)?;
            }
        }
        match reader.get_ref().limit() {
            0 => Err(failed(io::Error::other("32 MiB of blank lines"))),
            _ => Ok(()),
        }
    }

    /// Blank rows, comments, a code fence, and the header again where files were concatenated.
    fn is_filler(&self, cells: &[&str]) -> bool {
        let names = &self.header.names;
        let first = cells.first().copied().unwrap_or_default();
        let repeats_name =
            |(cell, name): (&&str, &String)| same_name(cell.trim_start_matches('\u{feff}'), name);
        cells.iter().all(|cell| cell.is_empty())
            || (first.starts_with('#') && !is_spreadsheet_error(first))
            || first.starts_with("```")
            || (cells.len() == names.len() && cells.iter().zip(names).all(repeats_name))
    }

    fn number_reader(&self) -> NumberReader {
        NumberReader::new(self.header.separator == Separator::Byte(b','))
    }
}

/// `#N/A`, `#DIV/0!` and their like begin a row of data, not a comment.
fn is_spreadsheet_error(cell: &str) -> bool {
    let shouted = !cell.contains(|letter: char| letter.is_lowercase() || letter == ' ');
    ["#N/A", "#NV"].contains(&cell) || (shouted && cell.ends_with(['!', '?']))
}

fn flag(cell: &str) -> Option<bool> {
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    (is("true") || is("false")).then(|| is("true"))
}

impl Source for TextSource {
    fn scan(
        &self,
        fields: &[Field],
        wanted: &[usize],
        each: &mut dyn FnMut(Batch) -> Result<()>,
    ) -> Result<()> {
        let empty_column =
            |&at: &usize| Column::empty(fields[at].kind.clone().unwrap_or(Kind::F64));
        let empty_batch =
            |first_row| Batch::new(first_row, wanted.iter().map(empty_column).collect());
        let (mut batch, mut numbers) = (empty_batch(0), self.number_reader());
        self.for_each_row(|line, cells| {
            let row = batch.lines.len();
            batch.lines.push(line);
            for (position, (column, &at)) in batch.columns.iter_mut().zip(wanted).enumerate() {
                let cell = cells.get(at).copied().unwrap_or_default();
                match column {
                    Column::F64(values) => {
                        let as_flag = |fault| flag(cell).map(f64::from).ok_or(fault);
                        values
                            .to_mut()
                            .push(numbers.read(cell).or_else(as_flag).unwrap_or_else(|fault| {
                                batch.faults.push(((row, position), fault));
                                f64::NAN
                            }))
                    }
                    Column::Text(values) => values.to_mut().push(cell.to_owned()),
                    // Only `infer_kinds` gives other types, and it has seen every cell.
                    Column::Bool(values) => values.to_mut().push(flag(cell).unwrap_or_default()),
                    Column::I32(values) => values.to_mut().push(cell.parse().unwrap_or_default()),
                    Column::I64(values) => values.to_mut().push(cell.parse().unwrap_or_default()),
                    Column::U64(values) => values.to_mut().push(cell.parse().unwrap_or_default()),
                    Column::F32(values) => values.to_mut().push(cell.parse().unwrap_or_default()),
                }
            }
            if batch.lines.len() == BATCH_ROWS {
                let next = empty_batch(batch.first_row + BATCH_ROWS as u64);
                each(std::mem::replace(&mut batch, next))?;
            }
            Ok(())
        })?;
        if batch.lines.is_empty() {
            Ok(())
        } else {
            each(batch)
        }
    }

    fn infer_kinds(
        &self,
        fields: &mut [Field],
        keep: &[usize],
        observer: &dyn Observer,
    ) -> Result<()> {
        let narrowest_first = vec![Kind::Bool, Kind::I64, Kind::U64, Kind::F64, Kind::Text];
        let mut possible = vec![narrowest_first; fields.len()];
        let mut numbers = self.number_reader();
        self.for_each_row(|line, cells| {
            if line % BATCH_ROWS as u64 == 0 {
                observer.step(
                    "finding column types",
                    line,
                    self.estimated_rows.max(line + 1),
                )?;
            }
            for (at, kinds) in possible.iter_mut().enumerate() {
                let cell = cells.get(at).copied().unwrap_or_default();
                // A label such as 007 would lose its zeros as a number.
                let padded = cell.len() > 1
                    && cell.starts_with('0')
                    && cell.bytes().all(|byte| byte.is_ascii_digit());
                kinds.retain(|kind| match kind {
                    Kind::Text => true,
                    _ if padded && !keep.contains(&at) => false,
                    Kind::Bool => flag(cell).is_some(),
                    Kind::I64 => cell.parse::<i64>().is_ok(),
                    Kind::U64 => cell.parse::<u64>().is_ok(),
                    _ => cell.is_empty() || numbers.read(cell).is_ok(),
                });
            }
            Ok(())
        })?;
        for (at, (field, kinds)) in fields.iter_mut().zip(possible).enumerate() {
            if !keep.contains(&at) || kinds[0] == Kind::I64 {
                field.kind = Ok(kinds[0]);
            }
        }
        Ok(())
    }

    fn rows(&self) -> u64 {
        self.estimated_rows
    }
}
