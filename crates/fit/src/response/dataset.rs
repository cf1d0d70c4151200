//! A sample with its response: all that a method needs to fit it and to draw toys like it.

use super::binning::Phasor;
use super::detector::Response;
use super::toy::{DrawEvents, Toy, ToyGenerator};
use super::toy_weights::ToyWeights;
use super::varied::{CellFactors, SampleVariations};
use super::waves::Parameters;
use super::waves::parameter::{P_SIZE, PHASE, S_SIZE};
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, Events};
use semilep_core::math::poisson::poisson;
use semilep_core::observer::{Observer, WithoutWarnings};
use semilep_data::checks::CheckLog;
use semilep_data::samples::cell_sums::{Cells, asymmetries, bin_means, signs};
use semilep_data::samples::observables::{Observables, Projectors};
use semilep_data::samples::{Counts, Data, Measurement, Sample, checks, fingerprint};
use semilep_data::settings::Settings;
use std::sync::Arc;

/// About 1 GB.
const MOST_EVENTS_PER_TOY: f64 = 1e7;

#[derive(Clone)]
pub struct Dataset {
    pub sample: Sample,
    pub response: Arc<Response>,
    /// The weights that toys imitate, if toys will be drawn and need them.
    weights: Option<Arc<ToyWeights>>,
    pub(crate) variations: Arc<SampleVariations>,
    /// What those do to its cells. A fit has no systematics until they are found.
    pub(crate) factors: Arc<CellFactors>,
    /// What the checks before the fit found in all samples of its measurement.
    pub checks: Arc<CheckLog>,
}

impl Dataset {
    /// Reads the simulations, and refuses the mistakes that show before a fit. Each sample has its `variations`.
    pub fn all(
        measurement: Measurement,
        settings: &Settings,
        variations: Vec<SampleVariations>,
        observer: &dyn Observer,
    ) -> Result<Vec<Self>> {
        let of_sample = |(mut sample, variations): (Sample, SampleVariations)| {
            let response = Response::new(&sample, &WithoutWarnings(observer))?;
            sample.alarms.extend_from_slice(&response.generators.alarms);
            let weighted = !settings.nominal
                && sample.capabilities.subtracts_backgrounds()
                && sample.has_data()
                && sample.is_weighted();
            Ok(Self {
                weights: weighted
                    .then(|| ToyWeights::of(&sample, None, observer))
                    .transpose()?
                    .map(Arc::new),
                response: Arc::new(response),
                sample,
                variations: Arc::new(variations),
                factors: Arc::default(),
                checks: Arc::default(),
            })
        };
        let samples = measurement.samples.into_iter().zip(variations);
        let mut datasets: Vec<Self> = samples.map(of_sample).collect::<Result<_>>()?;
        let read = Vec::from_iter(
            datasets
                .iter()
                .map(|dataset| (&dataset.sample, &dataset.response.inputs[..])),
        );
        let log = Arc::new(checks::before_fit(
            &read,
            measurement.warnings,
            &settings.allow,
        )?);
        log.warnings
            .iter()
            .for_each(|warning| observer.warning(warning));
        datasets
            .iter_mut()
            .for_each(|dataset| dataset.checks = log.clone());
        Ok(datasets)
    }

    /// Of all that a fit of the `datasets` depends on.
    pub fn fingerprint(
        datasets: &[Self],
        settings: &Settings,
        observer: &dyn Observer,
    ) -> Result<String> {
        let varied = datasets
            .iter()
            .flat_map(|dataset| dataset.variations.inputs());
        fingerprint(
            settings,
            datasets.iter().map(|dataset| &dataset.sample),
            varied,
            observer,
        )
    }

    /// As `expecting`, for a sample that states its size: `factor` times its signal and backgrounds.
    pub fn scaled(&self, factor: f64, observer: &dyn Observer) -> Result<Self> {
        let mut scaled = self.clone();
        scaled
            .sample
            .backgrounds
            .iter_mut()
            .for_each(|background| *background = background.scaled(factor));
        scaled.expecting(
            factor * self.sample.size.events.unwrap_or(0.0) / self.response.share_in_bins(),
            observer,
        )
    }

    /// The same sample with the model's expectation for `events` signal events in its mass range in place of data.
    pub(crate) fn expecting(&self, events: f64, observer: &dyn Observer) -> Result<Self> {
        let mut sums = self.response.expected().scaled(events);
        let yields: Vec<f64> = sums.totals.iter().map(|bin| bin.weights).collect();
        let mut sample = Sample {
            data: Data::Expected(events),
            ..self.sample.clone()
        };
        let weights = sample
            .is_weighted()
            .then(|| ToyWeights::of(&sample, Some(&yields), observer))
            .transpose()?;
        for (bin, squares) in sums.squares.iter_mut().enumerate() {
            *squares = squares
                .map(|sum| sum * weights.as_ref().map_or(1.0, |all| all.variance_factor(bin)));
        }
        sample.counts = Counts::of(sums, yields.iter().sum(), "expected covariance");
        Ok(Self {
            sample,
            response: self.response.clone(),
            weights: weights.map(Arc::new),
            variations: self.variations.clone(),
            factors: self.factors.clone(),
            checks: self.checks.clone(),
        })
    }

    /// By how much subtracting the backgrounds widens the variances of expected data.
    pub(crate) fn variance_factor(&self, bin: usize) -> f64 {
        self.weights
            .as_ref()
            .map_or(1.0, |weights| weights.variance_factor(bin))
    }

    /// The model's waves, turned to show `phases`.
    pub fn model_waves(&self, phases: &[Phasor]) -> Vec<Parameters> {
        phases
            .iter()
            .map(|phase| self.response.amplitudes().of_model(*phase))
            .collect()
    }

    /// The mean number of a toy's signal events in each bin.
    fn yields(&self) -> Vec<f64> {
        match &self.weights {
            Some(weights) => weights.signal_yields(),
            None => self.sample.counts.asymmetries.effective_events(),
        }
    }

    /// Toys of the counts in the sign cells, for these `waves` in each bin.
    pub(crate) fn cell_toys(&self, waves: &[Parameters]) -> ToyGenerator {
        let response = &self.response;
        let cells = if response.is_ideal() {
            waves
                .iter()
                .enumerate()
                .map(|(bin, x)| self.exact_cells(bin, x))
                .collect()
        } else {
            let pool = response.pool();
            pool.cells(&pool.shares(response.amplitudes(), waves))
        };
        let shares: Vec<Cells> = cells
            .iter()
            .map(|bin| bin.map(|cell| (cell / bin.iter().sum::<f64>()).max(0.0)))
            .collect();
        let counts = match &self.weights {
            Some(weights) => weights.cell_means(&shares),
            None => shares
                .iter()
                .zip(self.yields())
                .flat_map(|(bin, events)| bin.map(|share| events * share))
                .collect(),
        };
        ToyGenerator {
            counts,
            ..ToyGenerator::default()
        }
    }

    /// The model's cells of one bin, with both pairs of asymmetries turned and scaled as `x` has them.
    fn exact_cells(&self, bin: usize, x: &Parameters) -> Cells {
        let response = &self.response;
        let (model_cells, phase) = (
            &response.expected().weights[bin],
            response.binning.model_phases()[bin],
        );
        let Some(before) = asymmetries(model_cells) else {
            return Cells::default();
        };
        let (p, s) = (
            x[P_SIZE],
            x[S_SIZE] / response.amplitudes().of_model(phase)[S_SIZE],
        );
        let [p_share, s_share] = response.wave_shares(bin);
        let size =
            Some(p * s / (p * p * p_share + s * s * s_share)).filter(|size| size.is_finite());
        let turn = Phasor::from_polar(size.unwrap_or(1.0), x[PHASE]) * phase.conj();
        let mut shift = [0.0; 4];
        for pair in Projectors::OF_SIGNS.components().as_chunks::<2>().0 {
            let [cos, sin] = pair.map(|(term, factor)| before[term] / factor);
            let change = Phasor::new(cos, sin) * (turn - 1.0);
            for ((term, factor), change) in pair.iter().zip([change.re, change.im]) {
                shift[*term] = factor * change;
            }
        }
        let total: f64 = model_cells.iter().sum();
        std::array::from_fn(|cell| {
            let moved: f64 = signs(cell)
                .iter()
                .zip(shift)
                .map(|(sign, shift)| sign * shift)
                .sum();
            (model_cells[cell] / total + moved / 8.0).max(0.0)
        })
    }

    /// The asymmetries of a toy from [`Self::cell_toys`].
    pub(crate) fn asymmetries_of(&self, toy: &Toy) -> Observables {
        let Some(weights) = &self.weights else {
            let cells = toy
                .counts
                .as_chunks::<CELLS_PER_BIN>()
                .0
                .iter()
                .map(|bin| bin.map(|count| count as f64));
            return Observables::new(
                cells.map(|bin| bin_means(&bin, &bin)).collect(),
                Projectors::OF_SIGNS,
            );
        };
        let sums = weights.cell_sums(&toy.counts);
        let mut asymmetries = sums.observables();
        sums.allow_for_heavy_weights(&mut asymmetries);
        asymmetries
    }

    pub fn check_toy_size(&self) -> Result<()> {
        let events = self
            .weights
            .as_ref()
            .map_or_else(|| self.yields().iter().sum(), |weights| weights.events());
        if events > MOST_EVENTS_PER_TOY {
            return Err(Error::input(format!(
                "a toy of this method can have {MOST_EVENTS_PER_TOY:e} events at most"
            )));
        }
        Ok(())
    }

    /// Toys of events, for these `waves` in each bin.
    pub(crate) fn event_toys(&self, waves: &[Parameters]) -> Result<ToyGenerator> {
        self.check_toy_size()?;
        let yields = self.yields();
        let pool = self.response.pool_for(yields.iter().sum()).clone();
        let shares = pool.shares(self.response.amplitudes(), waves).into_iter();
        let pickers: Vec<_> = shares
            .map(|shares| WeightedAliasIndex::new(shares).ok())
            .collect();
        let signal: DrawEvents = Box::new(move |share, stream| {
            let mut events = Vec::new();
            for ((points, pick), mean) in pool.bins.iter().zip(&pickers).zip(&yields) {
                let Some(pick) = pick else { continue };
                let count = poisson(share * mean, stream) as usize;
                // Picking apart from loading lets many cache misses overlap.
                let picks: Vec<usize> = pick.sample_iter(&mut *stream).take(count).collect();
                events.extend(picks.iter().map(|index| points[*index].event));
            }
            Events::from_iter(events)
        });
        let events = match &self.weights {
            Some(weights) => weights.clone().apply(signal, self.sample.bins.clone()),
            None => signal,
        };
        Ok(ToyGenerator {
            events: Some(events),
            ..ToyGenerator::default()
        })
    }
}
