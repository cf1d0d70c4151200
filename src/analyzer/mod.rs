//! What a user calls to analyse data.

mod bootstrap;
mod files;
mod given;
mod measurement;
mod mismatch;
mod objective;
pub(crate) mod warnings;

pub use objective::Objective;

use crate::analysis::calibration::{Calibration, NUISANCE_PARAMETERS, check_toys, quantile};
use crate::analysis::estimator::Data;
use crate::analysis::fitter::{Fitter, default_bins};
use crate::analysis::levels::Levels;
use crate::analysis::observables::Observables;
use crate::analysis::result::{CalibrationNote, Count};
use crate::analysis::weighting::Weighting;
use crate::analysis::{Analysis, CellSums, Method};
use crate::error::{Error, Result};
use crate::events::MassBins;
use crate::generator::Engine;
use crate::ntuple::EventSource;
use crate::observer::Observer;
use crate::physics::Model;
use nalgebra::Matrix4;

const MOST_REPLICAS: u64 = 1_000_000;

/// The settings of an analysis, which turns data into phases, the pole and the scattering length.
///
/// `docs/analysis.md` describes the methods and the results.
#[derive(Clone, Debug)]
pub struct Analyzer {
    pub(crate) model: Option<Model>,
    pub(crate) method: Method,
    pub(crate) bins: Option<MassBins>,
    pub(crate) free_couplings: [bool; 2],
    pub(crate) replicas: Option<u64>,
    pub(crate) calibration_toys: Option<u64>,
    pub(crate) seed: u64,
    pub(crate) likelihood: crate::analysis::LikelihoodOptions,
    measurement: measurement::Measurement,
}

impl Default for Analyzer {
    fn default() -> Self {
        Self::new()
    }
}

impl Analyzer {
    /// The number of toys for each hypothesis that places a 68% region to about 1% in coverage.
    pub const CALIBRATION_TOYS: u64 = 2000;

    /// The `asymmetry` method in the default bins, with nominal intervals.
    pub fn new() -> Self {
        Self {
            model: None,
            method: Method::default(),
            bins: None,
            free_couplings: [false; 2],
            replicas: None,
            calibration_toys: None,
            seed: 1,
            likelihood: Default::default(),
            measurement: Default::default(),
        }
    }

    /// The model that weights the phase within a bin, for data that do not bring their own.
    pub fn model(mut self, model: Model) -> Self {
        self.model = Some(model);
        self
    }

    /// How the phases are taken from the events.
    pub fn method(mut self, method: Method) -> Self {
        self.method = method;
        self
    }

    /// The default is six bins from 2.0 to 2.3 GeV; in `D0pi+` the first starts at 2.02 GeV.
    pub fn bins(mut self, bins: MassBins) -> Self {
        self.bins = Some(bins);
        self
    }

    /// Frees the K matrix's g₁, which is otherwise zero.
    pub fn free_g1(mut self, free: bool) -> Self {
        self.free_couplings[0] = free;
        self
    }

    /// Frees the K matrix's g₂, which is otherwise zero.
    pub fn free_g2(mut self, free: bool) -> Self {
        self.free_couplings[1] = free;
        self
    }

    /// Takes the asymmetries' covariance from bootstrap replicas, instead of from their exact limit.
    pub fn replicas(mut self, replicas: u64) -> Self {
        self.replicas = Some(replicas);
        self
    }

    /// Calibrates intervals and the significance with `toys` toys for each hypothesis, such as
    /// [`Self::CALIBRATION_TOYS`].
    pub fn calibrate(mut self, toys: u64) -> Self {
        self.calibration_toys = Some(toys);
        self
    }

    /// The seed of the replicas and the toys. The default is 1.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Analyses events, with or without weights. They are streamed, unless the method needs them all.
    pub fn events(&self, source: &EventSource, engine: &Engine) -> Result<Analysis> {
        let observer = engine.observer();
        let model = source.model().cloned().unwrap_or_else(|| self.own_model());
        if let (Some(own), Some(given)) = (source.model(), &self.model)
            && own != given
        {
            observer.warning(&format!(
                "the files' own model is used, not the one given; they differ in {}",
                own.differences(given).join(", ")
            ));
        }
        let mut fitter = self.fitter(&model)?;
        let subtracted = self.subtracted(source, &fitter, observer)?;
        let source = subtracted.as_ref().map_or(source, |all| &all.source);
        let mut sums = CellSums::new(fitter.bins.len());
        let mut mismatch = mismatch::Mismatch::default();
        let input = source.for_each_chunk(observer, |events| {
            sums.add(events, &fitter.bins);
            mismatch.add(events);
            Ok(())
        })?;
        mismatch.check(&model, observer)?;
        if sums.events == 0 {
            let edges = fitter.bins.edges();
            return Err(Error::input(format!(
                "no event lies within the mass bins, which run from {} to {} GeV",
                edges[0],
                edges[edges.len() - 1]
            )));
        }
        if sums
            .weights
            .iter()
            .all(|cells| cells.iter().sum::<f64>() <= 0.0)
        {
            return Err(Error::input(
                "the weights add up to zero or less in every mass bin",
            ));
        }
        if let Some(wider) = covering(&model, sums.masses, &fitter.bins)? {
            fitter = self.fitter(&wider)?;
        }
        let mut asymmetries = sums.observables();
        let mut covariance = "exact covariance".to_owned();
        if let Some(replicas) = self.replicas {
            asymmetries.set_covariances(&bootstrap::covariance(
                source,
                (&fitter.bins, &sums),
                replicas,
                self.seed,
                engine,
            )?);
            covariance = format!("covariance from {replicas} bootstrap replicas");
        }
        let data = Data::Source {
            source,
            asymmetries: &asymmetries,
            observer,
        };
        let analysis = self.finish(&fitter, data, &asymmetries, Some(&sums), engine)?;
        Ok(Analysis {
            covariance,
            events: subtracted
                .as_ref()
                .map(|all| Count(all.events_in_bins as f64))
                .or(analysis.events),
            input: Some(subtracted.map_or(input, |all| all.input)),
            ..analysis
        }
        .announced(observer))
    }

    /// The result expected for `events` events in the model's mass range.
    ///
    /// The asymmetries are those of a large `sample`, with the covariance that goes with it, or else
    /// the model's own. A calibrated significance is the median over toys. No warning is announced,
    /// and toys run on the current thread pool.
    pub(crate) fn expected(
        &self,
        events: f64,
        sample: Option<(&CellSums, Vec<Matrix4<f64>>)>,
        observer: &dyn Observer,
    ) -> Result<Analysis> {
        let fitter = self.fitter(&self.own_model())?;
        let in_bins: f64 = fitter.expected_yields(events).iter().sum();
        let sums = match &sample {
            Some((sums, _)) => sums.scaled(in_bins / sums.events as f64),
            None => CellSums::expected(&fitter.model, &fitter.bins, events),
        };
        let mut asymmetries = sums.observables();
        if let Some((_, covariances)) = &sample {
            asymmetries.set_covariances(covariances);
        }
        let from_sample = sample.is_some() && self.method.needs_only_cells();
        let data = if from_sample {
            Data::Asymmetries(&asymmetries)
        } else {
            Data::Expected(events)
        };
        let yields = asymmetries.effective_events();
        let calibration = self.calibration(&fitter, &yields, observer);
        let mut analysis = self.fit_and_intervals(
            &fitter,
            calibration,
            data,
            &asymmetries,
            Some(&sums),
            observer,
        )?;
        if let Some(calibration) = calibration {
            let median = quantile(
                &calibration.statistics_under_model(2 * calibration.toys)?,
                0.5,
            );
            analysis.reference.median_delta_chi2 = Some(median);
            analysis
                .reference
                .calibrate(&calibration.listed_tail(median)?);
        }
        analysis.events = Some(Count(in_bins));
        analysis.covariance = if from_sample {
            "covariance from bootstrap replicas"
        } else {
            "expected covariance"
        }
        .to_owned();
        Ok(analysis)
    }

    pub(crate) fn own_model(&self) -> Model {
        self.model.clone().unwrap_or_default()
    }

    /// Checks the settings, and sets up the fits.
    pub(crate) fn fitter(&self, model: &Model) -> Result<Fitter> {
        if let Some(toys) = self.calibration_toys {
            check_toys(toys)?;
            if self.free_couplings.contains(&true) {
                return Err(Error::input(
                    "a calibration needs g1 and g2 fixed: its toys are those of the two-parameter K matrix",
                ));
            }
        }
        if let Some(replicas) = self
            .replicas
            .filter(|replicas| !(10..=MOST_REPLICAS).contains(replicas))
        {
            return Err(Error::input(format!(
                "a covariance takes 10 to {MOST_REPLICAS} replicas, not {replicas}"
            )));
        }
        let bins = self.bins.clone().map_or_else(|| default_bins(model), Ok)?;
        Ok(
            Fitter::with_options(model, &bins, self.method, &self.likelihood)?
                .with_free_couplings(self.free_couplings),
        )
    }

    pub(crate) fn calibration<'a>(
        &self,
        fitter: &'a Fitter,
        yields: &'a [f64],
        observer: &'a dyn Observer,
    ) -> Option<Calibration<'a>> {
        self.calibration_toys.map(|toys| Calibration {
            fitter,
            yields,
            weighting: None,
            toys,
            seed: self.seed,
            observer,
        })
    }

    /// Refuses the settings that only `analyze` and `study` honour.
    pub(crate) fn refuse_extras(&self, task: &str) -> Result<()> {
        if self.replicas.is_some() || self.free_couplings.contains(&true) {
            return Err(Error::input(format!(
                "replicas and free g1 or g2 are not available in {task}"
            )));
        }
        self.refuse_measurement(task)
    }

    fn finish(
        &self,
        fitter: &Fitter,
        data: Data<'_>,
        asymmetries: &Observables,
        sums: Option<&CellSums>,
        engine: &Engine,
    ) -> Result<Analysis> {
        engine.install(|| {
            let (yields, observer) = (asymmetries.effective_events(), engine.observer());
            let calibration = self.calibration(fitter, &yields, observer);
            let weighting = match calibration {
                Some(_) if !self.method.needs_only_cells() => Weighting::of(data, &fitter.bins)?,
                _ => None,
            };
            let weighting = weighting.as_ref();
            let calibration = calibration.map(|toys| Calibration { weighting, ..toys });
            let mut analysis =
                self.fit_and_intervals(fitter, calibration, data, asymmetries, sums, observer)?;
            if let Some(calibration) = calibration {
                analysis
                    .reference
                    .calibrate(&calibration.listed_tail(analysis.reference.delta_chi2)?);
            }
            Ok(analysis)
        })
    }

    /// The whole analysis, with calibrated intervals if asked, but with the nominal significance.
    fn fit_and_intervals(
        &self,
        fitter: &Fitter,
        calibration: Option<Calibration<'_>>,
        data: Data<'_>,
        asymmetries: &Observables,
        sums: Option<&CellSums>,
        observer: &dyn Observer,
    ) -> Result<Analysis> {
        if !matches!(data, Data::Source { .. }) {
            self.refuse_measurement("an analysis without events")?;
        }
        let (objective, second_channel) =
            self.joined(fitter.estimator().objective(data)?, fitter, observer)?;
        let levels =
            calibration.map_or_else(|| Ok(Levels::default()), |toys| toys.levels(&*objective))?;
        let mut analysis = fitter.analyse(&*objective, asymmetries, sums, &levels);
        analysis.calibration = calibration.map(|calibration| {
            let [pole, length] = fitter.rises_at_best_fit(&*objective, &levels);
            CalibrationNote {
                toys_per_point: calibration.toys,
                seed: self.seed,
                pole_delta_chi2_68: pole,
                scattering_length_delta_chi2_68: length,
                nuisance_parameters: NUISANCE_PARAMETERS,
            }
        });
        analysis.second_channel = second_channel;
        analysis.warnings = warnings::about(&analysis);
        Ok(analysis)
    }
}

/// The model with its mass range out to the bins' edges, on a side where data lie beyond it.
fn covering(
    model: &Model,
    (lowest, highest): (f64, f64),
    bins: &MassBins,
) -> Result<Option<Model>> {
    let (low, high) = model.mass_range();
    let start = bins.edges()[0].max(model.channel().pair().threshold());
    let mut changes = Vec::new();
    if lowest < low && start < low {
        changes.push(("mass_min", start.to_string()));
    }
    if highest > high {
        changes.push(("mass_max", bins.edges()[bins.len()].to_string()));
    }
    let changes: Vec<_> = changes
        .iter()
        .map(|(key, value)| (*key, value.as_str()))
        .collect();
    (!changes.is_empty())
        .then(|| model.with(&changes))
        .transpose()
}
