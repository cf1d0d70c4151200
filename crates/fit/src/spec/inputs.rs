//! What the names in a description stand for: things in memory, and files that are open already.

use semilep_core::error::{Error, Result};
use semilep_core::input::memory::SharedColumns;
use semilep_data::generator_level::GeneratorLevel;
use semilep_data::ntuple::{EventSource, InputOptions};
use semilep_data::samples::DataInput;
use semilep_data::samples::binned::{Binned, Values};
use semilep_physics::Model;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub(super) enum Held {
    /// A data frame, with the model that generated it if that is known.
    Columns(SharedColumns, Option<Model>),
    /// Data that bring their own way of being read.
    Data(DataInput),
    Model(Model),
}

/// What a program gives in place of files, by the names that stand in place of their paths.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct InMemory(BTreeMap<String, Held>);

impl std::fmt::Debug for InMemory {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_set().entries(self.0.keys()).finish()
    }
}

impl InMemory {
    pub fn add_frame(&mut self, name: String, columns: SharedColumns, model: Option<Model>) {
        self.0.insert(name, Held::Columns(columns, model));
    }

    pub fn add_model(&mut self, name: String, model: Model) {
        self.0.insert(name, Held::Model(model));
    }

    /// Each row has a mass bin's 8 cell yields or its 4 asymmetries.
    pub fn add_bins(&mut self, name: String, rows: &[Vec<f64>], covariance: &[f64]) -> Result<()> {
        fn of_length<const N: usize>(rows: &[Vec<f64>]) -> Option<Vec<[f64; N]>> {
            rows.iter().map(|row| row[..].try_into().ok()).collect()
        }
        let values = of_length(rows)
            .map(Values::Yields)
            .or_else(|| of_length(rows).map(Values::Asymmetries))
            .ok_or_else(|| Error::input("each mass bin needs 8 cell yields or 4 asymmetries"))?;
        let data = DataInput::Binned(Binned::in_memory(values, covariance));
        self.0.insert(name, Held::Data(data));
        Ok(())
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    /// Returns the new name under which it is held.
    pub(super) fn hold(&mut self, held: Held) -> String {
        let name = format!("<in memory {}>", self.0.len());
        self.0.insert(name.clone(), held);
        name
    }

    pub fn hold_data(&mut self, data: DataInput) -> Vec<PathBuf> {
        vec![self.hold(Held::Data(data)).into()]
    }

    pub(super) fn get(&self, name: impl AsRef<Path>) -> Option<&Held> {
        self.0.get(name.as_ref().to_str()?)
    }
}

/// The files that resolving a description has opened. Its variations open most of them in the same way,
/// and so share what the first reading has found.
#[derive(Clone, Debug, Default)]
pub(super) struct Opened {
    events: Vec<(Vec<PathBuf>, InputOptions, EventSource)>,
    models: BTreeMap<String, Model>,
    generators: Vec<GeneratorLevel>,
}

impl Opened {
    pub(super) fn events(&self, paths: &[PathBuf], options: &InputOptions) -> Option<EventSource> {
        let mut all = self.events.iter();
        let found = all.find(|opened| (&opened.0[..], &opened.1) == (paths, options));
        found.map(|(.., source)| source.clone())
    }

    /// A source of these files that differs from the `options` in its weight at most.
    pub(super) fn with_rows(
        &self,
        paths: &[PathBuf],
        options: &InputOptions,
    ) -> Option<&EventSource> {
        let mut all = self.events.iter();
        all.find(|opened| opened.0 == paths && opened.1.reads_rows_as(options))
            .map(|(.., source)| source)
    }

    pub(super) fn add(&mut self, paths: &[PathBuf], options: &InputOptions, source: &EventSource) {
        self.events
            .push((paths.to_vec(), options.clone(), source.clone()));
    }

    /// All that name one sample share its estimate.
    pub(super) fn generator_level(&mut self, source: EventSource) -> GeneratorLevel {
        let new = GeneratorLevel::new(source);
        self.generators
            .iter()
            .find(|known| **known == new)
            .cloned()
            .unwrap_or_else(|| {
                self.generators.push(new.clone());
                new
            })
    }

    pub(super) fn model(&mut self, name: &str, in_memory: &InMemory) -> Result<Model> {
        if let Some(Held::Model(model)) = in_memory.get(name) {
            return Ok(model.clone());
        }
        if !self.models.contains_key(name) {
            let model = Model::from_file(name, &[])?;
            self.models.insert(name.to_owned(), model);
        }
        Ok(self.models[name].clone())
    }
}
