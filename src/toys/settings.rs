//! Everything on which a toy depends, apart from its index and the backend.

use crate::analysis::fitter::{Fitter, Truth};
use crate::error::{Error, Result};
use crate::events::MassBins;
use crate::io::provenance::{Content, Provenance, Run};
use crate::physics::Model;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Settings {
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
    /// The settings of the unbinned fit. Empty for the defaults.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) likelihood: String,
}

/// The mean number of events, if both figures make sense.
pub(super) fn checked_events(luminosity_fb: f64, events_per_fb: f64) -> Result<f64> {
    const MOST_EVENTS: f64 = 1e9;
    for (name, value) in [
        ("luminosity", luminosity_fb),
        ("number of events per 1/fb", events_per_fb),
    ] {
        if !(value > 0.0 && value.is_finite()) {
            return Err(Error::input(format!(
                "the {name} must be a positive number, not {value}"
            )));
        }
    }
    match luminosity_fb * events_per_fb {
        events if events <= MOST_EVENTS => Ok(events),
        events => Err(Error::input(format!(
            "a toy can have {MOST_EVENTS:e} events at most, and this luminosity gives {events:.1e}"
        ))),
    }
}

impl Settings {
    pub(super) fn expected_events(&self) -> f64 {
        self.luminosity_fb * self.events_per_fb
    }

    /// The likelihood's settings play no part, so a file gives the truth of the run that wrote it.
    pub(super) fn truth(&self) -> Result<Truth> {
        let (model, bins) = (
            Model::from_toml(&self.model)?,
            MassBins::new(&self.bin_edges)?,
        );
        Fitter::new(&model, &bins, self.method.parse()?)?.truth()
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
        let provenance = match self.likelihood.as_str() {
            "" => provenance,
            settings => provenance.with("likelihood", settings),
        };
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
        Ok(Self {
            model: provenance.model.clone(),
            seed: provenance.seed,
            method: read(provenance, "method")?,
            bin_edges: read::<MassBins>(provenance, "bin_edges")?.edges().to_vec(),
            luminosity_fb: read(provenance, "luminosity_fb")?,
            events_per_fb: read(provenance, "events_per_fb")?,
            cell_level: read::<String>(provenance, "level")? == "cells",
            calibration_toys: read(provenance, "calibration_toys")?,
            likelihood: read(provenance, "likelihood").unwrap_or_default(),
        })
    }
}
