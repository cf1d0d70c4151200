//! How a result was made: enough to tell whether two runs had the same inputs, and to repeat one.

use crate::response::Dataset;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_data::ntuple::{EventSource, InputSummary};
use semilep_data::settings::Settings;
use semilep_io::file_hash::file_hash;
use semilep_io::location::Location;
use serde::Serialize;
use std::path::Path;

#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub program_version: &'static str,
    /// Empty unless it was run from the command line.
    pub command: Vec<String>,
    /// With the defaults filled in.
    pub settings: Settings,
    pub seed: u64,
    pub inputs: Vec<InputFile>,
}

#[derive(Clone, Debug, Serialize)]
pub struct InputFile {
    pub name: String,
    /// Such as the data or the simulation of a sample.
    pub role: String,
    /// Before the cut. Unknown for a file that is no table of events.
    pub rows: Option<u64>,
    /// `xxh128:` and what `xxh128sum` prints.
    pub hash: String,
}

impl InputFile {
    pub fn new(
        path: &Path,
        role: &str,
        rows: Option<u64>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        Ok(Self {
            name: path.display().to_string(),
            role: role.to_owned(),
            rows,
            hash: format!("xxh128:{:032x}", file_hash(path, observer)?),
        })
    }
}

impl Provenance {
    pub fn new(
        datasets: &[Dataset],
        settings: &Settings,
        command: &[String],
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (first, method, mut inputs) = (&datasets[0], settings.method(), Vec::new());
        for Dataset {
            sample, response, ..
        } in datasets
        {
            let mut add = |source: &EventSource, read: &InputSummary, role: &str| -> Result<()> {
                let rows = read
                    .file_rows
                    .iter()
                    .copied()
                    .map(Some)
                    .chain(std::iter::repeat(None));
                for (Location { path, .. }, rows) in
                    source.files().iter().chain(source.friends()).zip(rows)
                {
                    inputs.push(InputFile::new(
                        path,
                        &format!("{role} of `{}`", sample.name),
                        rows,
                        observer,
                    )?);
                }
                Ok(())
            };
            if let semilep_data::samples::Data::Events(source, read) = &sample.data {
                add(source, read, "data")?;
            }
            let parts = sample
                .simulation
                .iter()
                .flat_map(|own| &own.parts)
                .zip(&response.inputs);
            parts
                .into_iter()
                .try_for_each(|((source, _), read)| add(source, read, "simulation"))?;
            let densities = sample
                .simulation
                .iter()
                .flat_map(|own| &own.parts)
                .map(|(_, density)| density);
            let generators = densities.filter_map(|density| match density {
                semilep_data::ntuple::SampleDensity::GeneratorLevel(generator) => {
                    Some(generator.source())
                }
                _ => None,
            });
            for (source, (read, _)) in generators.zip(&response.generators.samples) {
                add(source, read, "generator level")?;
            }
            sample
                .backgrounds
                .iter()
                .try_for_each(|own| add(&own.source, &own.input, &own.name))?;
        }

        for (sample, path) in datasets
            .iter()
            .flat_map(|own| own.sample.tables.iter().map(|path| (&own.sample, path)))
        {
            inputs.push(InputFile::new(
                path,
                &format!("data of `{}`", sample.name),
                None,
                observer,
            )?);
        }
        Ok(Self {
            program_version: env!("CARGO_PKG_VERSION"),
            command: command.to_vec(),
            seed: settings.seed(),
            settings: Settings {
                method: Some(method),
                bins: first
                    .sample
                    .tables
                    .is_empty()
                    .then(|| first.sample.bins.clone()),
                d_wave: method
                    .capabilities()
                    .fits_waves()
                    .then_some(first.response.d_wave)
                    .filter(|_| first.sample.likelihoods().is_none()),
                form: Some(settings.form()),
                reference: Some(settings.reference()),
                calibration_toys: settings.toys().or(settings.calibration_toys),
                seed: Some(settings.seed()),
                ..settings.clone()
            },
            inputs,
        })
    }
}
