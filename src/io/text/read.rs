//! Reads the rows below a text table's header.

use super::decode::PlainText;
use super::header::{self, Header, MAX_HEADER_LINE, Separator};
use super::number::NumberReader;
use crate::error::{Error, Result};
use crate::io::column::{Attributes, Column, Kind};
use crate::io::table::{BATCH_ROWS, Batch, Field, Source, Table, same_name};
use crate::observer::Observer;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

const MAX_HEAD_BYTES: u64 = 4 << 20;
/// A quoted cell may span lines, but one that spans more has surely lost its closing quote.
const MAX_LINES_IN_ROW: u64 = 20;

struct TextSource {
    path: PathBuf,
    header: Header,
    estimated_rows: u64,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::in_file(path, format!("cannot be read as text: {cause}"))
}

pub(in crate::io) fn open(path: &Path, expected: &[&str]) -> Result<Table> {
    let read_head = || {
        let text = BufReader::new(PlainText::open(path)?.take(MAX_HEAD_BYTES));
        let lines = text.split(b'\n').take(MAX_HEADER_LINE);
        let lines = lines.map(|line| Ok(String::from_utf8_lossy(&line?).into_owned()));
        std::io::Result::Ok((
            lines.collect::<std::io::Result<Vec<_>>>()?,
            path.metadata()?.len(),
        ))
    };
    let (head, size) = read_head().map_err(|cause| unreadable(path, cause))?;
    let header = header::find(&head, expected).map_err(|cause| Error::in_file(path, cause))?;
    let head_bytes: u64 = head.iter().map(|line| line.len() as u64 + 1).sum();
    let field = |name: &String| Field {
        name: name.clone(),
        kind: Ok(Kind::F64),
    };
    let fields = header.names.iter().map(field).collect();
    let source = TextSource {
        path: path.to_owned(),
        header,
        estimated_rows: size / (head_bytes / head.len() as u64),
    };
    Ok(Table::new(path, fields, Attributes::new(), source))
}

impl TextSource {
    /// Passes each row of data, with its line number, to `each`.
    fn for_each_row(&self, mut each: impl FnMut(u64, &[&str]) -> Result<()>) -> Result<()> {
        let Header {
            lines,
            separator,
            names,
        } = &self.header;
        let skip_header = || {
            let mut text = BufReader::new(PlainText::open(&self.path)?);
            (0..*lines).try_for_each(|_| text.skip_until(b'\n').map(drop))?;
            std::io::Result::Ok(text)
        };
        let text = skip_header().map_err(|cause| unreadable(&self.path, cause))?;
        let mut reader = separator.reader().from_reader(text);
        let named = names
            .iter()
            .rposition(|name| !name.is_empty())
            .map_or(0, |last| last + 1);
        let mut bytes = csv::ByteRecord::new();
        while reader
            .read_byte_record(&mut bytes)
            .map_err(|cause| unreadable(&self.path, cause))?
        {
            let record = csv::StringRecord::from_byte_record_lossy(bytes);
            let inner_lines = record.as_slice().matches('\n').count() as u64;
            // Every line ends in LF, so only an open quote carries one to the end of the file.
            let unclosed = record.as_slice().ends_with('\n');
            let line =
                *lines as u64 + reader.position().line() - 1 + u64::from(unclosed) - inner_lines;
            let refuse =
                |cause: String| Err(Error::in_file(&self.path, format!("line {line}: {cause}")));
            let cells = separator.cells(&record);
            let filler = self.is_filler(&cells);
            if unclosed || inner_lines > if filler { 0 } else { MAX_LINES_IN_ROW } {
                return refuse("a quote is opened and not closed".to_owned());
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
            bytes = record.into_byte_record();
        }
        Ok(())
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
                        values
                            .to_mut()
                            .push(numbers.read(cell).unwrap_or_else(|fault| {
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
