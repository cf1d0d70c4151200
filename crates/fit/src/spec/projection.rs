//! An analysis's samples without data, as they are expected at any luminosity.

use crate::analysis::Fitter;
use crate::methods::CombinedFit;
use crate::response::Dataset;
use crate::spec::{MeasurementSpec, Resolved};
use semilep_core::error::{Error, Result};
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;
use semilep_data::samples::mass_range::rate_over_papers_bins;
use semilep_data::settings::{FormName, PDG_POLE, Reference, Settings};
use semilep_physics::Model;
use semilep_sampler::generator::Engine;

/// Belle II (our choice), Belle + Belle II, and the three later scenarios of Du et al., in 1/fb.
pub const PAPER_LUMINOSITIES_FB: [f64; 5] = [365.0, 1137.0, 2000.0, 5000.0, 10_000.0];
/// Du et al. scale from 400 events at 772/fb.
pub const EVENTS_PER_FB: f64 = 400.0 / 772.0;

/// What the samples state, or else the yield in the model's mass range that puts the paper's into
/// the paper's bins. A description that cannot be resolved fails when it is run.
pub fn default_events_per_fb(spec: &MeasurementSpec) -> f64 {
    let scale = || {
        Some(rate_over_papers_bins(
            &spec.resolve().ok()?.samples[0].model,
        ))
    };
    spec.events_per_fb()
        .unwrap_or_else(|| EVENTS_PER_FB * scale().unwrap_or(1.0))
}

/// The mean number of events, if both figures make sense.
pub fn checked_events(luminosity_fb: f64, events_per_fb: f64) -> Result<f64> {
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

pub struct Projection {
    datasets: Vec<Dataset>,
    pub settings: Settings,
    pub fitter: Fitter,
    pub events_per_fb: f64,
    stated_per_fb: Option<f64>,
}

impl Projection {
    /// Each sample has `events_per_fb` signal events in its model's mass range. Samples that state their
    /// sizes have as many together, within the mass bins.
    pub fn new(resolved: &Resolved, events_per_fb: f64, engine: &Engine) -> Result<Self> {
        let mut resolved = resolved.clone();
        // A study needs critical values for all that its toys may find, which only the precise calibration has.
        resolved.settings.nominal = !resolved.settings.calibrate;
        // A measurement may size the default calibration of its data, which a study does not run.
        if resolved.settings.nominal && resolved.spec.origin.states("calibration_toys") {
            resolved.settings.calibration_toys = None;
        }
        resolved.settings.check()?;
        let (datasets, settings) = (
            resolved.datasets(&resolved.variations()?, engine)?,
            resolved.settings,
        );
        let fitter = Fitter::new(
            &settings,
            &datasets[0].sample.model,
            &datasets[0].response.binning,
        )?;
        Ok(Self {
            datasets,
            settings,
            fitter,
            events_per_fb,
            stated_per_fb: resolved
                .samples
                .iter()
                .map(|sample| sample.size.events_per_fb())
                .sum(),
        })
    }

    pub fn first(&self) -> &Dataset {
        &self.datasets[0]
    }

    /// Whether its toys are the sampler's own events.
    pub fn is_plain(&self) -> bool {
        self.stated_per_fb.is_none()
            && matches!(&self.datasets[..], [only] if only.sample.capabilities.subtracts_backgrounds() && only.response.is_ideal() && only.sample.backgrounds.is_empty())
    }

    /// Whether it has the model, the yield, the form and the reference of Du et al., so that their
    /// results may stand beside its own.
    pub fn is_papers(&self) -> bool {
        let settings = &self.settings;
        self.stated_per_fb.is_none()
            && self.events_per_fb == EVENTS_PER_FB
            && self.datasets.iter().all(|dataset| {
                dataset.sample.model == Model::default()
                    && dataset.response.is_ideal()
                    && dataset.sample.backgrounds.is_empty()
            })
            && settings.form() == FormName::TWO_TERMS
            && settings.free_couplings() == [false; 2]
            && settings.reference() == Reference::Pole(PDG_POLE)
    }

    /// The signal within the mass bins for 1/fb.
    pub fn events_in_bins_per_fb(&self) -> f64 {
        let share = self
            .stated_per_fb
            .map_or_else(|| self.first().response.share_in_bins(), |_| 1.0);
        share * self.events_per_fb
    }

    pub fn fingerprint(&self, observer: &dyn Observer) -> Result<String> {
        Dataset::fingerprint(&self.datasets, &self.settings, observer)
    }

    pub fn model(&self) -> &Model {
        &self.first().sample.model
    }

    pub fn datasets_at(&self, luminosity_fb: f64, observer: &dyn Observer) -> Result<Vec<Dataset>> {
        let events = luminosity_fb * self.events_per_fb;
        let expected =
            |dataset: &Dataset| match self.stated_per_fb.zip(dataset.sample.size.luminosity_fb) {
                Some((stated, own_fb)) => dataset.scaled(events / (stated * own_fb), observer),
                None => dataset.expecting(events, observer),
            };
        self.datasets.iter().map(expected).collect()
    }

    /// Those of a measurement, whose samples state their sizes. Others have the paper's yield.
    pub fn stated_samples(&self) -> impl Iterator<Item = &Dataset> {
        self.datasets
            .iter()
            .filter(|_| self.stated_per_fb.is_some())
    }

    pub fn at(&self, luminosity_fb: f64, observer: &dyn Observer) -> Result<CombinedFit> {
        CombinedFit::new(
            self.datasets_at(luminosity_fb, observer)?,
            self.settings.method(),
            observer,
        )
    }

    /// Toys can say nothing about a pole from fewer.
    pub fn require_two_bins(&self) -> Result<()> {
        let (low, high) = self.model().mass_range();
        let filled = self
            .first()
            .sample
            .bins
            .ranges()
            .filter(|(start, end)| *start < high && low < *end);
        if filled.count() < 2 {
            return Err(Error::input(format!(
                "a pole needs two mass bins within the model's range of {low:.4} to {high} GeV; change {bins}, or mass_max",
                bins = setting("bins")
            )));
        }
        Ok(())
    }
}
