//! The settings of a sensitivity study, and its run.

use super::histograms::Projections;
use super::paper;
use super::result::{Scenario, Study, Truth};
use super::sample::LargeSample;
use super::uncertainty::ModelUncertainty;
use crate::analysis::Analysis;
use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::setting;
use semilep_data::settings::Extra;
use semilep_fit::analysis::analyse;
use semilep_fit::analysis::checkpoints::all_shards;
use semilep_fit::methods::CombinedFit;
use semilep_fit::spec::projection::{PAPER_LUMINOSITIES_FB, Projection, default_events_per_fb};
use semilep_physics::channel::Channel;
use semilep_sampler::generator::{Engine, Generator};

const MAX_SCENARIOS: usize = 32;
/// A hundred times what Belle II will ever have.
const MAX_SCENARIO_EVENTS: f64 = 3e6;

/// The settings of a sensitivity study. The default is the paper's.
///
/// ```
/// let engine = semilep::Engine::new(semilep::Backend::Auto)?;
/// let study = semilep::StudyOptions::default().events(200_000).luminosities(&[2000.0]).run(&engine)?;
/// let (_, analysis) = study.scenarios().next().unwrap();
/// assert!(analysis.significance() > 4.0);
/// # Ok::<(), semilep::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct StudyOptions {
    analyzer: Analyzer,
    events: u64,
    replicas: u64,
    luminosities: Vec<f64>,
    events_per_fb: f64,
    has_papers_yield: bool,
    exact: bool,
    model_uncertainty: bool,
}

impl Default for StudyOptions {
    fn default() -> Self {
        Self::new(Analyzer::new())
    }
}

impl StudyOptions {
    /// A study of the analyzer's model, with its settings. Where it chooses no method, form or reference,
    /// they are the paper's, unless its samples are those of a measurement file.
    pub fn new(mut analyzer: Analyzer) -> Self {
        if analyzer.spec.events_per_fb().is_none() {
            analyzer.spec.settings = analyzer.spec.settings.or_papers_choices();
        }
        Self {
            events_per_fb: default_events_per_fb(&analyzer.spec),
            has_papers_yield: analyzer.spec.events_per_fb().is_none(),
            analyzer,
            events: 10_000_000,
            replicas: 10_000,
            luminosities: PAPER_LUMINOSITIES_FB.to_vec(),
            exact: false,
            model_uncertainty: false,
        }
    }

    /// The size of the large sample; 10⁷ by default.
    pub fn events(self, events: u64) -> Self {
        Self { events, ..self }
    }

    /// The number of bootstrap replicas for each scenario; 10⁴ by default.
    pub fn replicas(self, replicas: u64) -> Self {
        Self { replicas, ..self }
    }

    /// The scenarios, in 1/fb. The default is the paper's five.
    pub fn luminosities(self, luminosities_fb: &[f64]) -> Self {
        Self {
            luminosities: luminosities_fb.to_vec(),
            ..self
        }
    }

    /// The yield within the model's mass range for 1/fb. The default is the paper's 400/772.
    pub fn events_per_fb(self, events_per_fb: f64) -> Self {
        Self {
            events_per_fb,
            has_papers_yield: false,
            ..self
        }
    }

    /// Fits the model's exact expectation, and draws no sample.
    pub fn exact(self, exact: bool) -> Self {
        Self { exact, ..self }
    }

    /// Also finds how the results shift with the model's inputs and with a freer K matrix.
    pub fn model_uncertainty(self, model_uncertainty: bool) -> Self {
        Self {
            model_uncertainty,
            ..self
        }
    }

    /// Draws the sample and analyses each scenario.
    pub fn run(&self, engine: &Engine) -> Result<Study> {
        self.check()?;
        let engine = &engine.without_repeats();
        // A model or a binning that the method refuses should not cost a sample first.
        let projection =
            Projection::new(&self.analyzer.spec.resolve()?, self.events_per_fb, engine)?;
        let (settings, observer) = (&projection.settings, engine.observer());
        let (model, method, seed) = (
            projection.model().clone(),
            settings.method(),
            settings.seed(),
        );
        // The generator's sample has passed no detector, and has no background.
        let exact = self.exact || !projection.is_plain();
        let fits_sample = !exact && method.capabilities().needs_only_sign_cells();
        let generator = (!exact)
            .then(|| Generator::new(&model, seed, engine))
            .transpose()?;
        let draw =
            |generator| LargeSample::draw(generator, &projection.first().sample.bins, self.events);
        let sample = generator.as_ref().map(draw).transpose()?;

        let scenario = |(done, &luminosity_fb): (usize, &f64)| {
            observer.step("scenarios", done as u64, self.luminosities.len() as u64)?;
            let mut datasets = projection.datasets_at(luminosity_fb, observer)?;
            if let Some(sample) = sample.as_ref().filter(|_| fits_sample) {
                let counts = &mut datasets[0].sample.counts;
                *counts = sample.counts(
                    luminosity_fb * self.events_per_fb,
                    counts.events.unwrap_or(0.0),
                    self.replicas as u32,
                )?;
            }
            Ok(Scenario {
                name: paper::scenario_name(luminosity_fb),
                luminosity_fb,
                analysis: engine.install(|| {
                    analyse(
                        &CombinedFit::new(datasets, method, observer)?,
                        settings,
                        observer,
                    )
                    .map(Analysis)
                })?,
                paper: paper::published(luminosity_fb).filter(|_| projection.is_papers()),
            })
        };
        let scenarios = all_shards(self.luminosities.iter().enumerate().map(scenario))?;
        engine.observer().step("scenarios", 1, 1)?;
        let style = match projection.is_papers() {
            true => settings.style(),
            false => settings.style().without(Extra::Paper),
        };
        let mut study = Study {
            method,
            seed,
            device: engine.to_string(),
            sample_events: sample.as_ref().map(|_| self.events),
            replicas: fits_sample.then_some(self.replicas),
            events_per_fb: self.events_per_fb,
            calibrated: scenarios
                .iter()
                .any(|scenario| scenario.analysis.calibration.is_some()),
            truth: Truth {
                pole: model.s_wave().pole_by(projection.fitter.pole_rule),
                scattering_length: model.s_wave().scattering_length(),
            },
            scenarios,
            model_uncertainty: None,
            style,
            warnings: Vec::new(),
            projections: sample
                .map_or_else(|| Projections::new(&model), |sample| sample.projections),
            model,
        };
        if let Some(featured) = study.featured().filter(|_| self.model_uncertainty) {
            study.model_uncertainty = Some(ModelUncertainty::new(
                &self.analyzer.spec,
                featured.luminosity_fb,
                self.events_per_fb,
                engine,
            )?);
        }
        study.warnings = self.warnings(&study);
        study
            .warnings
            .iter()
            .for_each(|warning| engine.observer().warning(warning));
        Ok(study)
    }

    fn check(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::Input(message));
        if !(1..=MAX_SCENARIOS).contains(&self.luminosities.len()) {
            return refuse(format!(
                "a study has 1 to {MAX_SCENARIOS} luminosities, not {}",
                self.luminosities.len()
            ));
        }
        if !(self.events_per_fb > 0.0 && self.events_per_fb.is_finite()) {
            return refuse(format!(
                "the events per 1/fb must be positive, not {}",
                self.events_per_fb
            ));
        }
        for luminosity in &self.luminosities {
            let events = luminosity * self.events_per_fb;
            if !(10.0..=MAX_SCENARIO_EVENTS).contains(&events) {
                return refuse(format!(
                    "the luminosity {luminosity}/fb gives {events:.1} events, but a scenario needs 10 to {MAX_SCENARIO_EVENTS:e}"
                ));
            }
        }
        if !(1000..=1 << 48).contains(&self.events) {
            return refuse(format!(
                "the large sample needs 1000 to 2^48 events, not {}",
                self.events
            ));
        }
        if !(20..=100_000_000).contains(&self.replicas) {
            return refuse(format!(
                "a study needs 20 to 1e8 replicas, not {}",
                self.replicas
            ));
        }
        Ok(())
    }

    fn warnings(&self, study: &Study) -> Vec<String> {
        let mut warnings = Vec::new();
        let largest = self.luminosities.iter().copied().fold(0.0, f64::max) * self.events_per_fb;
        let fluctuation = (largest / self.events as f64).sqrt();
        if study.replicas.is_some() && fluctuation > 0.2 {
            warnings.push(format!(
                "the sample's own fluctuations move the results by about {fluctuation:.1} of the largest scenario's errors; use more {events}, or {exact}", events = setting("events"), exact = setting("exact")));
        }
        if study.model.channel() != Channel::DPlusPiMinus && self.has_papers_yield {
            warnings.push(format!("the default yield within the mass bins is that of D+pi-; set {events_per_fb} for this channel's own", events_per_fb = setting("events_per_fb")));
        }
        for warning in study
            .scenarios
            .iter()
            .flat_map(|scenario| &scenario.analysis.warnings)
        {
            let concerned = study
                .scenarios
                .iter()
                .filter(|scenario| scenario.analysis.warnings.contains(warning));
            let names: Vec<_> = concerned.map(|scenario| scenario.name.as_str()).collect();
            let warning = if names.len() == study.scenarios.len() {
                warning.clone()
            } else {
                format!("{}: {warning}", names.join(", "))
            };
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        warnings
    }
}
