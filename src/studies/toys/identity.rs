//! Everything on which a toy depends, apart from its index and the backend, as a file's attributes.

use super::truth::Truth;
use crate::analyzer::Analyzer;
use semilep_core::error::Result;
use semilep_core::events::MassBins;
use semilep_core::observer::Observer;
use semilep_data::settings::Settings;
use semilep_fit::spec::projection::Projection;
use semilep_io::provenance::{Content, FINGERPRINT, Provenance, Run};
use semilep_physics::Model;
use semilep_sampler::generator::{Backend, Engine};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The settings that are written only if they are chosen, or are filled in. The truth depends on the first.
const OF_FIT: [&str; 4] = ["form", "free_g1", "free_g2", "reference"];
const OF_WAVES: [&str; 4] = ["form_factors", "s_wave_slope", "d_wave", "ignore_detector"];
/// The numbers of simulated events, and of background events in the data.
const OF_SAMPLES: [&str; 2] = ["accepted_events", "background_events"];
/// Of a measurement file: its samples in words, and their events within the bins for each signal event.
const OF_MEASUREMENT: [&str; 2] = ["samples", "share_in_bins"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    /// The text of a model file.
    pub(super) model: String,
    pub(super) seed: u64,
    pub(super) method: String,
    pub(super) bin_edges: Vec<f64>,
    pub(super) luminosity_fb: f64,
    pub(super) events_per_fb: f64,
    pub(super) cell_level: bool,
    /// Zero for nominal intervals.
    pub(super) calibration_toys: u64,
    /// It tells runs apart. The other fields say in what they differ, and give the truth.
    fingerprint: Option<String>,
    further: BTreeMap<String, String>,
}

/// The values of [`OF_MEASUREMENT`].
fn of_measurement(projection: &Projection) -> Option<[String; 2]> {
    let (mut words, mut signal, mut all) = (Vec::new(), 0.0, 0.0);
    for dataset in projection.stated_samples() {
        let (sample, luminosity_fb) = (&dataset.sample, dataset.sample.size.luminosity_fb?);
        let backgrounds = sample.backgrounds.iter().map(|background| {
            format!(
                ", {} {:.6e} ({})",
                background.name,
                background.events.unwrap_or(0.0),
                background.freedom
            )
        });
        words.push(format!(
            "{}: {} {}, {luminosity_fb}/fb, {} simulated, signal {:.6e}{}",
            sample.name,
            sample.model.channel().name(),
            sample.model.lepton().name(),
            dataset.response.simulated_rows(),
            sample.size.events?,
            backgrounds.collect::<String>()
        ));
        signal += sample.size.events_per_fb()?;
        all += (sample.size.events?
            + sample
                .backgrounds
                .iter()
                .filter_map(|background| background.events)
                .sum::<f64>())
            / luminosity_fb;
    }
    (signal > 0.0).then(|| [words.join("; "), format!("{:.6e}", all / signal)])
}

impl Identity {
    pub(super) fn new(
        projection: &Projection,
        luminosity_fb: f64,
        events_per_fb: f64,
        cell_level: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (settings, first) = (&projection.settings, projection.first());
        let filled = Settings {
            form: Some(settings.form()),
            reference: Some(settings.reference()),
            ..settings.clone()
        };
        let [chosen, default] = [&filled, &Settings::default()]
            .map(|all| serde_json::to_value(all).unwrap_or_default());
        let changed = OF_FIT
            .into_iter()
            .chain(OF_WAVES)
            .filter(|name| chosen[name] != default[name]);
        let changed = changed.map(|name| {
            (
                name,
                chosen[name]
                    .as_str()
                    .map_or_else(|| chosen[name].to_string(), str::to_owned),
            )
        });
        let background = first
            .sample
            .backgrounds
            .iter()
            .filter_map(|background| background.events)
            .sum();
        let sizes = OF_SAMPLES
            .into_iter()
            .zip([first.response.simulated_rows() as f64, background]);
        let sizes = sizes
            .filter(|(_, size)| *size > 0.0)
            .map(|(name, size)| (name, size.to_string()));
        Ok(Self {
            fingerprint: Some(projection.fingerprint(observer)?),
            model: first.sample.model.to_toml(),
            seed: settings.seed(),
            method: settings.method().to_string(),
            bin_edges: first.sample.bins.edges().to_vec(),
            luminosity_fb,
            events_per_fb,
            cell_level: cell_level || settings.method().capabilities().has_templates(),
            calibration_toys: settings.toys().unwrap_or(0),
            further: changed
                .chain(sizes)
                .chain(
                    OF_MEASUREMENT
                        .into_iter()
                        .zip(of_measurement(projection).into_iter().flatten()),
                )
                .map(|(name, text)| (name.to_owned(), text))
                .collect(),
        })
    }

    pub(super) fn expected_events(&self) -> f64 {
        self.luminosity_fb * self.events_per_fb
    }

    /// Only what a file records plays a part, so a file gives the truth of the run that wrote it.
    pub(super) fn description(&self) -> Result<Description> {
        let of_fit = OF_FIT
            .into_iter()
            .filter_map(|name| Some((name, self.further.get(name)?.as_str())));
        let mut analyzer = Analyzer::new()
            .model(Model::from_toml(&self.model)?)
            .method(self.method.parse()?)
            .with(&of_fit.collect::<Vec<_>>())?;
        analyzer.spec.settings.bins = Some(MassBins::new(&self.bin_edges)?);
        self.described_by(&Projection::new(
            &analyzer.spec.resolve()?,
            1.0,
            &Engine::new(Backend::Cpu)?,
        )?)
    }

    /// The same, from the `projection` that this identifies if that adds nothing to the model and the fit.
    pub(super) fn description_from(&self, projection: &Projection) -> Result<Description> {
        if projection.is_plain()
            && self
                .further
                .keys()
                .all(|name| OF_FIT.contains(&name.as_str()))
        {
            self.described_by(projection)
        } else {
            self.description()
        }
    }

    fn described_by(&self, projection: &Projection) -> Result<Description> {
        const LARGE_SAMPLE: f64 = 1e4;
        let of_model = || {
            let totals = &projection.first().response.expected().totals;
            totals.iter().map(|bin| bin.weights).sum()
        };
        Ok(Description {
            truth: Truth::of(projection, LARGE_SAMPLE / projection.events_per_fb)?,
            form: projection.settings.form().to_string(),
            reference: projection.settings.reference().name(),
            share_in_bins: self
                .further
                .get("share_in_bins")
                .and_then(|text| text.parse().ok())
                .unwrap_or_else(of_model),
        })
    }

    pub(super) fn level(&self) -> &'static str {
        if self.cell_level { "cells" } else { "events" }
    }

    pub(super) fn bins(&self) -> usize {
        self.bin_edges.len().saturating_sub(1)
    }

    pub(super) fn provenance(&self, runs: &[Run]) -> Provenance {
        let edges: Vec<String> = self.bin_edges.iter().map(f64::to_string).collect();
        let provenance =
            Provenance::new(Content::Toys, self.model.clone(), self.seed, 0..0, "", "")
                .with("method", self.method.as_str())
                .with("bin_edges", edges.join(","))
                .with("luminosity_fb", self.luminosity_fb)
                .with("events_per_fb", self.events_per_fb)
                .with("level", self.level())
                .with("calibration_toys", self.calibration_toys)
                .with("units", "GeV, fm and degrees");
        let further = self
            .further
            .iter()
            .map(|(name, text)| (name.as_str(), text));
        let provenance = further
            .chain(self.fingerprint.iter().map(|text| (FINGERPRINT, text)))
            .fold(provenance, |all, (name, text)| {
                all.with(name, text.as_str())
            });
        Provenance {
            runs: runs.to_vec(),
            ..provenance
        }
    }

    /// The inverse of [`Self::provenance`]. The error is the name of a missing or damaged attribute.
    pub(super) fn of(provenance: &Provenance) -> std::result::Result<Self, &'static str> {
        fn read<T: std::str::FromStr>(
            provenance: &Provenance,
            name: &'static str,
        ) -> std::result::Result<T, &'static str> {
            let text = provenance.settings.get(name).ok_or(name)?.to_string();
            text.parse().map_err(|_| name)
        }
        let further = OF_FIT
            .into_iter()
            .chain(OF_WAVES)
            .chain(OF_SAMPLES)
            .chain(OF_MEASUREMENT);
        Ok(Self {
            model: provenance.model.clone(),
            seed: provenance.seed,
            method: read(provenance, "method")?,
            bin_edges: read::<MassBins>(provenance, "bin_edges")?.edges().to_vec(),
            luminosity_fb: read(provenance, "luminosity_fb")?,
            events_per_fb: read(provenance, "events_per_fb")?,
            cell_level: read::<String>(provenance, "level")? == "cells",
            calibration_toys: read(provenance, "calibration_toys")?,
            fingerprint: read(provenance, FINGERPRINT).ok(),
            further: further
                .filter_map(|name| Some((name.to_owned(), read(provenance, name).ok()?)))
                .collect(),
        })
    }
}

/// What follows from an [`Identity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Description {
    pub(super) truth: Truth,
    pub(super) form: String,
    pub(super) reference: String,
    /// The events in the mass bins for each signal event in the model's mass range.
    pub(super) share_in_bins: f64,
}
