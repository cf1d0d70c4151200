//! Columns that look like weights, and that nothing reads.

use crate::checks::{Alarm, Check};
use crate::ntuple::convert::Ntuple;
use crate::ntuple::names::WEIGHT;
use semilep_core::input::column::Column;
use semilep_core::spelling::sample_setting;

/// So many of a table are read to see whether they vary, which is all that a message has room for.
const MOST_SUSPECTS: usize = 8;

fn has_word(name: &str, words: &[&str]) -> bool {
    let mut parts = name.split(|letter: char| !letter.is_ascii_alphabetic());
    parts.any(|part| words.contains(&part))
}

fn is_sweight(name: &str) -> bool {
    let name = name.to_lowercase();
    has_word(&name, &["sw", "sweight", "sweights"]) || name.starts_with("sweight")
}

/// `w` counts alone or at an end in lower case, since `W_px` is a component of the W boson.
fn is_weight(name: &str) -> bool {
    let lower = name.to_lowercase();
    let short = lower == "w" || name.starts_with("w_") || name.ends_with("_w");
    short || is_sweight(name) || lower.contains("weight") || has_word(&lower, &["wgt", "wt"])
}

/// The lowest and the highest value. A weight that never varies, as basf2's `__weight__`, changes nothing.
#[derive(Clone, Copy)]
struct Range(f64, f64);

impl Range {
    const EMPTY: Self = Self(f64::INFINITY, f64::NEG_INFINITY);

    fn joined(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

/// The unused columns of one table that look like weights.
pub(super) struct SuspectColumns {
    positions: Vec<usize>,
    ranges: Vec<Range>,
}

impl SuspectColumns {
    /// A user who has named the weight has chosen among them, and is only reminded of a missing
    /// sWeight, without which the background stays in.
    pub(super) fn of(
        Ntuple {
            table,
            layout,
            options,
        }: &Ntuple<'_>,
    ) -> Self {
        let name = |at: usize| table.fields()[at].name.as_str();
        let weight_inputs = layout.weight().map_or(&[][..], |weight| &weight.inputs);
        let has_sweight = weight_inputs.iter().any(|&at| is_sweight(name(at)));
        let named = options.columns.get(WEIGHT);
        // `reweight` keeps the weights that went into its own, and writes variations of it.
        let is_settled = named == Some("") || table.attributes().contains_key("reweighted_from");
        let is_suspect = |&at: &usize| match is_sweight(name(at)) {
            _ if is_settled || table.fields()[at].kind.is_err() => false,
            true => !has_sweight,
            false => named.is_none() && is_weight(name(at)) && !layout.columns.contains(&at),
        };
        let mut positions: Vec<usize> = (0..table.fields().len()).filter(is_suspect).collect();
        positions.sort_by_key(|&at| !is_sweight(name(at)));
        positions.truncate(MOST_SUSPECTS);
        Self {
            ranges: vec![Range::EMPTY; positions.len()],
            positions,
        }
    }

    pub(super) fn columns(&self) -> &[usize] {
        &self.positions
    }

    /// `columns` are the batch's at [`Self::columns`].
    pub(super) fn add(&mut self, columns: &[Column<'_>], rows: &[usize]) {
        for (range, column) in self.ranges.iter_mut().zip(columns) {
            let values = column.numbers();
            *range = rows.iter().fold(*range, |range, &row| {
                range.joined(Range(values[row], values[row]))
            });
        }
    }
}

/// Over all tables, since a weight may be constant in each file and differ between them.
#[derive(Default)]
pub(super) struct UnusedWeights {
    ranges: Vec<(String, Range)>,
    /// The first table that has any, and the weight that is applied to it.
    first: Option<(String, Option<String>)>,
}

impl UnusedWeights {
    pub(super) fn add(&mut self, ntuple: &Ntuple<'_>, suspects: &SuspectColumns) {
        for (&at, &range) in suspects.positions.iter().zip(&suspects.ranges) {
            let name = &ntuple.table.fields()[at].name;
            match self.ranges.iter_mut().find(|(known, _)| known == name) {
                Some((_, known)) => *known = known.joined(range),
                None => self.ranges.push((name.clone(), range)),
            }
            self.first.get_or_insert_with(|| {
                let applied = ntuple.layout.weight().map(|weight| weight.text.clone());
                (ntuple.table.path().display().to_string(), applied)
            });
        }
    }

    /// An sWeight belongs to data alone. Beside a weight that is applied, others are often its variations.
    pub(super) fn judge(
        &self,
        alarms: &mut Vec<Alarm>,
        alarms_of_data: &mut Vec<Alarm>,
        warnings: &mut Vec<String>,
    ) {
        let varying = self.ranges.iter().filter(|(name, Range(low, high))| {
            low < high || is_sweight(name) && low == high && *low != 1.0
        });
        let names: Vec<&str> = varying
            .map(|(name, _)| name.as_str())
            .take(MOST_SUSPECTS)
            .collect();
        let (Some((path, applied)), Some(first)) = (&self.first, names.first()) else {
            return;
        };
        let list = names.join("`, `");
        let looks = if names.len() == 1 {
            "looks like a weight but is"
        } else {
            "look like weights but are"
        };
        let (state, weight) = match applied {
            None => ("unweighted".to_owned(), (*first).to_owned()),
            Some(weight) => (
                format!("weighted by `{weight}` alone"),
                format!("{weight}*{first}"),
            ),
        };
        let alarm = Check::UnusedWeight.alarm(format!(
            "{path}: `{list}` {looks} not used, so the events are {state}; {} would apply it",
            sample_setting("columns").entry("weight", weight)
        ));
        if applied.is_none() && !names.iter().all(|name| is_sweight(name)) {
            alarms.push(alarm);
        } else if names.iter().any(|name| is_sweight(name)) {
            alarms_of_data.push(alarm);
        } else {
            warnings.push(alarm.to_string());
        }
    }
}
