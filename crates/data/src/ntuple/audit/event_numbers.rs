//! The columns that say which collision a row comes from, and what they give away: several
//! candidates for one event, and a friend whose rows are in another order.

use super::copies::{Sketch, mixed};
use crate::checks::{Alarm, Check};
use crate::ntuple::convert::Chunk;
use semilep_core::error::Result;
use semilep_core::input::column::Column;
use semilep_core::input::table::Table;
use std::collections::HashSet;
use xxhash_rust::xxh3::xxh3_64;

/// As basf2, LHCb and others name them, in lower case and without underscores.
const EVENT: [&str; 10] = [
    "event",
    "eventnumber",
    "eventnum",
    "eventno",
    "eventid",
    "evt",
    "evtnumber",
    "evtnum",
    "evtno",
    "evtid",
];
const CONTEXT: [&str; 11] = [
    "run",
    "runnumber",
    "runnum",
    "runno",
    "runid",
    "experiment",
    "exp",
    "expno",
    "production",
    "luminosityblock",
    "lumiblock",
];
/// Candidates follow each other, unless a file was sorted or shuffled. So many events of each file
/// are remembered for that case.
const REMEMBERED: usize = 100_000;
/// Numbers that lack their run's may agree by chance, and so few change no error.
const CHANCE_SHARE: f64 = 0.01;
/// With fewer second candidates than this, the fit still describes the data.
const SLIGHT_SHARE: f64 = 0.05;
/// From here on, single precision gives neighbouring events one number.
const EXACT_IN_SINGLE: f32 = 16_777_216.0;

fn is_among(names: &[&str], name: &str) -> bool {
    names.contains(&name.to_lowercase().replace('_', "").as_str())
}

/// The exact value in a row, as bits. One that is missing or was rounded has none.
fn bits(column: &Column<'_>, row: usize) -> Option<u64> {
    let of_float = |value: f64| match value as i64 {
        whole if whole as f64 == value => Some(whole as u64),
        _ => (!value.is_nan()).then(|| value.to_bits()),
    };
    match column {
        Column::I32(values) => Some(values[row] as u64),
        Column::I64(values) => Some(values[row] as u64),
        Column::U64(values) => Some(values[row]),
        Column::F32(values) if values[row].abs() >= EXACT_IN_SINGLE => None,
        Column::F32(values) => of_float(values[row].into()),
        Column::F64(values) => of_float(values[row]),
        Column::Bool(_) | Column::Text(_) => None,
    }
}

/// Follows the event numbers of one table.
#[derive(Default)]
pub(in crate::ntuple) struct EventNumbers {
    /// Positions in the table: the event's number, those of its run and the like, and then the
    /// friends' copies of the first. Empty if the table has no event number.
    pub(in crate::ntuple) columns: Vec<usize>,
    /// How many of them are not a friend's.
    in_table: usize,
    /// A hash of the file's path. Events in memory have none.
    file: Option<u64>,
    previous: Option<u64>,
    seen: HashSet<u64>,
    repeats: Repeats,
}

/// Rows with the numbers of an earlier one.
#[derive(Default)]
pub(super) struct Repeats {
    adjacent: u64,
    scattered: u64,
    /// The rows that were compared with the one before, and those that were compared with all before.
    rows: u64,
    rows_remembered: u64,
    first: Option<String>,
}

impl Repeats {
    pub(super) fn add(&mut self, name: &str, numbers: &EventNumbers, table: &Table) {
        let more = &numbers.repeats;
        // A column that holds one number throughout was never filled.
        if numbers.seen.len() == 1 && more.rows > 10 {
            return;
        }
        self.adjacent += more.adjacent;
        self.scattered += more.scattered;
        self.rows += more.rows;
        self.rows_remembered += more.rows_remembered;
        if let (None, Some(place)) = (&self.first, &more.first) {
            self.first = Some(format!(
                "{} of an earlier one, first in {name}, {place}",
                numbers.names(table)
            ));
        }
    }

    /// Scattered repeats are no mistake in a simulation whose merged jobs each count their events from one.
    pub(super) fn judge(
        self,
        alarms: &mut Vec<Alarm>,
        alarms_of_data: &mut Vec<Alarm>,
        warnings: &mut Vec<String>,
    ) {
        let Some(first) = self.first else {
            return;
        };
        let scattered_share = self.scattered as f64 / self.rows_remembered as f64;
        let mut alarm = Check::MultipleCandidates.alarm(format!(
            "some events have several candidates: {} rows have the {first}. They count as independent, which makes errors too small",
            self.adjacent + self.scattered
        ));
        alarm.spoils_fit = self.adjacent as f64 / self.rows as f64 + scattered_share > SLIGHT_SHARE;
        // In a shuffled file, repeats are neighbours by chance about once.
        if self.adjacent > 0 && self.adjacent >= self.scattered {
            alarms.push(alarm);
        } else if scattered_share > CHANCE_SHARE {
            alarms_of_data.push(alarm);
        } else {
            warnings.push(alarm.to_string());
        }
    }
}

impl EventNumbers {
    pub(in crate::ntuple) fn of(table: &Table) -> Self {
        let named = |wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            let fields = table.fields().iter().enumerate();
            let found = fields.filter(|(_, field)| field.kind.is_ok() && wanted(&field.name));
            found.map(|(at, _)| at).collect()
        };
        let Some(&event) = named(&|name| is_among(&EVENT, name)).first() else {
            return Self::default();
        };
        let mut columns = [vec![event], named(&|name| is_among(&CONTEXT, name))].concat();
        let in_table = columns.len();
        columns.extend(named(&|name| {
            name.split_once('.').is_some_and(|(prefix, name)| {
                prefix.starts_with("friend") && name == table.fields()[event].name
            })
        }));
        Self {
            columns,
            in_table,
            file: table
                .path()
                .canonicalize()
                .ok()
                .map(|path| xxh3_64(path.as_os_str().as_encoded_bytes())),
            ..Self::default()
        }
    }

    /// "`event`, `run`".
    fn names(&self, table: &Table) -> String {
        let name = |&at: &usize| format!("`{}`", table.fields()[at].name);
        let names: Vec<String> = self.columns[..self.in_table].iter().map(name).collect();
        names.join(", ")
    }

    /// `columns` are the batch's at [`Self::columns`]. Their values also go into the `sketch` of the source.
    pub(super) fn add(
        &mut self,
        table: &Table,
        chunk: &Chunk<'_>,
        columns: &[Column<'_>],
        sketch: &mut Sketch,
    ) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let (numbers, copies) = columns.split_at(self.in_table);
        for (&row, (_, weight)) in chunk.rows.iter().zip(chunk.events.weighted()) {
            let Some(event) = bits(&numbers[0], row) else {
                continue;
            };
            if copies
                .iter()
                .any(|copy| bits(copy, row).is_some_and(|theirs| theirs != event))
            {
                return Err(table.error(format!(
                    "{}: a friend has another `{}` in this row, so its rows are in another order",
                    chunk.batch.place(row),
                    table.fields()[self.columns[0]].name
                )));
            }
            if weight == 0.0 {
                continue;
            }
            let key = numbers
                .iter()
                .fold(0, |key, column| mixed(key, bits(column, row).unwrap_or(0)));
            let (repeats, remembers) = (&mut self.repeats, self.seen.len() < REMEMBERED);
            repeats.rows += 1;
            repeats.rows_remembered += u64::from(remembers);
            if self.previous.replace(key) == Some(key) {
                repeats.adjacent += 1;
            } else if remembers && !self.seen.insert(key) {
                repeats.scattered += 1;
            } else {
                self.file
                    .iter()
                    .for_each(|file| sketch.add(mixed(*file, key)));
                continue;
            }
            repeats.first.get_or_insert_with(|| chunk.batch.place(row));
        }
        Ok(())
    }
}
