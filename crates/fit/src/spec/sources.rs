//! Opens the files that a description names, and finds the key that is at fault if they do not open.

use super::description::MeasurementSpec;
use super::inputs::{Held, InMemory, Opened};
use super::origin::Place;
use super::reading::Reading;
use semilep_core::error::Result;
use semilep_data::ntuple::{ColumnMap, EventSource, InputOptions};
use semilep_data::samples::DataInput;
use std::path::PathBuf;

/// The keys that can keep sound files from opening.
const SUSPECTS: [&str; 7] = [
    "cut",
    "weight",
    "truth",
    "discriminant",
    "plots",
    "columns",
    "table",
];

/// A table of a description that names files.
pub(super) struct Files<'a> {
    pub(super) paths: &'a [PathBuf],
    /// The key under which they are named.
    pub(super) key: &'a str,
    pub(super) place: &'a Place,
    pub(super) reading: &'a Reading,
    pub(super) truth: Option<&'a ColumnMap>,
    /// The sample that it inherits from, unless it is the sample.
    pub(super) sample: Option<(&'a Reading, &'a Place)>,
    /// The further columns that its events carry.
    pub(super) plots: &'a [String],
    pub(super) spec: &'a MeasurementSpec,
}

impl Files<'_> {
    /// With all keys but the one that is `left_out`.
    fn options_without(&self, left_out: &str) -> InputOptions {
        let reading = match self.sample {
            Some((sample, _)) => self.reading.inheriting(sample),
            None => self.reading.clone(),
        };
        let mut options = reading.without(left_out).options();
        options.truth = self.truth.filter(|_| left_out != "truth").cloned();
        options.requires_chi_convention = self.spec.origin.is_measurement();
        let plots = self.plots.iter().filter(|_| left_out != "plots");
        plots.fold(options, |options, column| options.carry(column))
    }

    pub(super) fn options(&self) -> InputOptions {
        self.options_without("")
    }

    /// Where `key` is stated for these files.
    fn place_of(&self, key: &str) -> Option<Place> {
        if key == "plots" {
            return Some(self.place.top().key(key));
        }
        if self.reading.states(key) || key == "truth" && self.truth.is_some() {
            return Some(self.place.key(key));
        }
        let (sample, place) = self.sample?;
        (key != "weight" && sample.states(key)).then(|| place.key(key))
    }

    /// What is in memory under the files' name, or else what `open_files` makes of the files.
    pub(super) fn open(
        &self,
        options: &InputOptions,
        (opened, in_memory): (&mut Opened, &InMemory),
        open_files: impl Fn(&InputOptions) -> Result<DataInput>,
    ) -> Result<DataInput> {
        if let Some(source) = opened.events(self.paths, options) {
            return Ok(DataInput::Events(source));
        }
        let held = self.paths.first().and_then(|name| in_memory.get(name));
        let open = |options: &InputOptions| match held {
            Some(Held::Data(data)) => Ok(data.clone()),
            Some(Held::Columns(columns, model)) => {
                EventSource::from_shared(columns.clone(), model.clone(), options)
                    .map(DataInput::Events)
            }
            _ => open_files(options),
        };
        let reweighted = opened
            .with_rows(self.paths, options)
            .map(|source| source.with_weight_of(options).map(DataInput::Events));
        let error = match reweighted.unwrap_or_else(|| open(options)) {
            Ok(data) => {
                data.events()
                    .inspect(|source| opened.add(self.paths, options, source));
                return Ok(data);
            }
            Err(error) => error,
        };
        // A key is the cause if the files open without it, or fail for another reason.
        let is_cause = |key: &str| {
            !open(&self.options_without(key))
                .is_err_and(|other| other.to_string() == error.to_string())
        };
        let cause = SUSPECTS
            .into_iter()
            .find_map(|key| self.place_of(key).filter(|_| is_cause(key)));
        cause
            .unwrap_or_else(|| self.place.key(self.key))
            .blame(Err(error))
    }

    pub(super) fn events(
        &self,
        options: &InputOptions,
        inputs: (&mut Opened, &InMemory),
    ) -> Result<EventSource> {
        let edges = |options: &InputOptions| {
            options
                .discriminant
                .as_ref()
                .map(|stated| stated.edges.clone())
        };
        if self
            .sample
            .is_some_and(|(sample, _)| edges(&sample.options()) != edges(options))
        {
            return Err(self
                .place
                .key("discriminant")
                .error("a `discriminant` here must have the `edges` of the sample's"));
        }
        let open = |options: &_| EventSource::open(self.paths, options).map(DataInput::Events);
        let events = self.open(options, inputs, open)?.events().cloned();
        events.ok_or_else(|| self.place.key(self.key).error("these are no events"))
    }
}
