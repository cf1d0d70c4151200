//! The columns that say which collision a row comes from, and what they give away: several
//! candidates for one event, and a friend whose rows are in another order.

use super::convert::Chunk;
use crate::error::Result;
use crate::io::column::Column;
use crate::io::table::Table;
use std::collections::HashSet;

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

fn is_among(names: &[&str], name: &str) -> bool {
    names.contains(&name.to_lowercase().replace('_', "").as_str())
}

/// The exact value in a row, as bits. A missing one has none.
fn bits(column: &Column<'_>, row: usize) -> Option<u64> {
    let of_float = |value: f64| match value as i64 {
        whole if whole as f64 == value => Some(whole as u64),
        _ => (!value.is_nan()).then(|| value.to_bits()),
    };
    match column {
        Column::I32(values) => Some(values[row] as u64),
        Column::I64(values) => Some(values[row] as u64),
        Column::U64(values) => Some(values[row]),
        Column::F32(values) => of_float(values[row].into()),
        Column::F64(values) => of_float(values[row]),
        Column::Bool(_) | Column::Text(_) => None,
    }
}

/// Mixes a value into a hash, with the finaliser of SplitMix64.
pub(super) fn mixed(hash: u64, value: u64) -> u64 {
    let x = (hash ^ value).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Follows the event numbers of one table.
#[derive(Default)]
pub(super) struct EventNumbers {
    /// Positions in the table: the event's number, those of its run and the like, and then the
    /// friends' copies of the first. Empty if the table has no event number.
    pub(super) columns: Vec<usize>,
    own: usize,
    previous: Option<u64>,
    seen: HashSet<u64>,
    /// Events with the numbers of an earlier one, and the place of the first.
    pub(super) repeats: u64,
    pub(super) first_repeat: Option<String>,
}

impl EventNumbers {
    pub(super) fn of(table: &Table) -> Self {
        let named = |wanted: &dyn Fn(&str) -> bool| -> Vec<usize> {
            let fields = table.fields().iter().enumerate();
            let found = fields.filter(|(_, field)| field.kind.is_ok() && wanted(&field.name));
            found.map(|(at, _)| at).collect()
        };
        let Some(&event) = named(&|name| is_among(&EVENT, name)).first() else {
            return Self::default();
        };
        let mut columns = [vec![event], named(&|name| is_among(&CONTEXT, name))].concat();
        let own = columns.len();
        columns.extend(named(&|name| {
            name.split_once('.').is_some_and(|(prefix, name)| {
                prefix.starts_with("friend") && name == table.fields()[event].name
            })
        }));
        Self {
            columns,
            own,
            ..Self::default()
        }
    }

    /// "`event`, `run`".
    pub(super) fn names(&self, table: &Table) -> String {
        let name = |&at: &usize| format!("`{}`", table.fields()[at].name);
        let names: Vec<String> = self.columns[..self.own].iter().map(name).collect();
        names.join(", ")
    }

    /// `columns` are the batch's at [`Self::columns`].
    pub(super) fn add(
        &mut self,
        table: &Table,
        chunk: &Chunk<'_>,
        columns: &[Column<'_>],
    ) -> Result<()> {
        if columns.is_empty() {
            return Ok(());
        }
        let (own, copies) = columns.split_at(self.own);
        for &row in &chunk.rows {
            let Some(event) = bits(&own[0], row) else {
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
            let key = own
                .iter()
                .fold(0, |key, column| mixed(key, bits(column, row).unwrap_or(0)));
            let follows = self.previous.replace(key) == Some(key);
            if follows || (self.seen.len() < REMEMBERED && !self.seen.insert(key)) {
                self.repeats += 1;
                self.first_repeat
                    .get_or_insert_with(|| chunk.batch.place(row));
            }
        }
        Ok(())
    }
}
