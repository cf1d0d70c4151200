//! The result of a range of toys, which can be stored, sent and merged.

use super::identity::{Description, Identity};
use super::record::{Record, record_schema};
use super::tally::{Mark, Tally};
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_io::provenance::{Content, Run};
use semilep_io::shards::{Shards, conflict, joined_runs};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::path::Path;

const STATE_VERSION: u32 = 3;

/// Bias, pulls, coverage and bands of a range of toys.
///
/// It serialises to the JSON of `semilep toys`, and displays as its text. Its size does not grow
/// with the number of toys, unless their results were kept.
#[derive(Clone, Debug, PartialEq)]
pub struct ToyStudy {
    pub(super) identity: Identity,
    pub(super) description: Description,
    pub(super) runs: Vec<Run>,
    pub(super) tally: Tally,
    /// The bits of all records, one after the other.
    pub(super) kept: Option<Vec<u64>>,
    /// For the figures. It is not stored.
    pub(crate) label: Option<String>,
}

/// A study's parts, with the version of this layout first.
#[derive(Serialize, Deserialize)]
struct State(
    u32,
    Identity,
    Description,
    Vec<Run>,
    Tally,
    Option<Vec<u64>>,
);

impl ToyStudy {
    pub(super) fn empty(identity: Identity, description: Description, keep: bool) -> Self {
        Self {
            tally: Tally::new(identity.bins()),
            identity,
            description,
            runs: Vec::new(),
            kept: keep.then(Vec::new),
            label: None,
        }
    }

    pub(super) fn add(&mut self, record: &Record) {
        self.tally.add(record, &self.description.truth);
        if let Some(kept) = &mut self.kept {
            kept.extend(record.0.iter().map(|value| value.to_bits()));
        }
    }

    /// Adds the toys of files that follow on from those that are here.
    pub(super) fn add_stored(&mut self, shards: &Shards, observer: &dyn Observer) -> Result<()> {
        let (schema, range) = (
            record_schema(self.identity.bins()),
            shards.provenance.range(),
        );
        for path in &shards.paths {
            let table = semilep_io::open_table(path, None, &["toy"])?;
            let wanted = schema
                .iter()
                .map(|(name, _)| table.require(name))
                .collect::<Result<Vec<_>>>()?;
            table.scan(&wanted, |batch| {
                let columns: Vec<_> = batch
                    .columns
                    .iter()
                    .map(|column| column.numbers())
                    .collect();
                for row in 0..batch.len() {
                    self.add(&Record(columns.iter().map(|column| column[row]).collect()));
                }
                observer.step(
                    "stored toys",
                    self.tally.count(Mark::Any),
                    range.end - range.start,
                )
            })?;
        }
        self.runs = joined_runs(self.runs.iter().chain(&shards.provenance.runs));
        Ok(())
    }

    /// The study of files that `toys` wrote: one, or shards in any order that form an unbroken range.
    pub fn read(paths: &[impl AsRef<Path>], observer: &dyn Observer) -> Result<Self> {
        let shards = Shards::open(paths)?;
        let refuse = |cause: String| Error::in_file(&shards.paths[0], cause);
        if shards.content() != Content::Toys {
            return Err(refuse("holds events, not toys".to_owned()));
        }
        let identity = Identity::of(&shards.provenance)
            .map_err(|name| refuse(format!("its attribute `{name}` is missing or damaged")))?;
        let description = identity
            .description()
            .map_err(|cause| refuse(cause.to_string()))?;
        let mut study = Self::empty(identity, description, false);
        study.add_stored(&shards, observer)?;
        Ok(study)
    }

    /// Joins runs of adjacent ranges, given in any order. On one backend the result equals that of a
    /// single run, bit for bit. Overlaps, gaps and differing models or settings are refused.
    pub fn merge(parts: impl IntoIterator<Item = Self>) -> Result<Self> {
        let mut parts: Vec<Self> = parts.into_iter().collect();
        parts.sort_by_key(|part| part.range().start);
        let mut parts = parts.into_iter();
        let mut whole = parts
            .next()
            .ok_or_else(|| Error::input("there are no runs of toys to merge"))?;
        for part in parts {
            if let Some(cause) = conflict(
                &whole.identity.provenance(&whole.runs),
                &part.identity.provenance(&part.runs),
            ) {
                return Err(Error::input(format!(
                    "the runs of toys {:?} and {:?} {cause}",
                    whole.range(),
                    part.range()
                )));
            }
            whole.tally.absorb(&part.tally);
            whole.runs = joined_runs(whole.runs.iter().chain(&part.runs));
            whole.kept = whole.kept.zip(part.kept).map(|(mut kept, more)| {
                kept.extend(more);
                kept
            });
        }
        Ok(whole)
    }

    /// The indices of the toys.
    pub fn range(&self) -> Range<u64> {
        self.identity.provenance(&self.runs).range()
    }

    /// The number of toys in which a fit did not converge.
    pub fn failed(&self) -> u64 {
        self.tally.count(Mark::Failed)
    }

    /// Each toy's results under the names that they have in a file, if they were kept.
    pub fn columns(&self) -> Option<Vec<(String, Vec<f64>)>> {
        let (kept, schema) = (self.kept.as_ref()?, record_schema(self.identity.bins()));
        let column = |at: usize| {
            kept.iter()
                .skip(at)
                .step_by(schema.len())
                .map(|bits| f64::from_bits(*bits))
                .collect()
        };
        Some(
            schema
                .iter()
                .enumerate()
                .map(|(at, (name, _))| (name.clone(), column(at)))
                .collect(),
        )
    }

    /// The whole study, for [`Self::from_bytes`] in another process. To store toys, write a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self {
            identity,
            description,
            runs,
            tally,
            kept,
            ..
        } = self.clone();
        // Every key is text or an integer, so this cannot fail.
        serde_json::to_vec(&State(
            STATE_VERSION,
            identity,
            description,
            runs,
            tally,
            kept,
        ))
        .unwrap_or_default()
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        match serde_json::from_slice(bytes) {
            Ok(State(STATE_VERSION, identity, description, runs, tally, kept)) => Ok(Self {
                identity,
                description,
                runs,
                tally,
                kept,
                label: None,
            }),
            _ => Err(Error::input(
                "these bytes are not a toy study of this release",
            )),
        }
    }
}
