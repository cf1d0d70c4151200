//! The `moments` method: the χ² of `asymmetry`, on the means of the angular functions themselves.

use super::asymmetry::AsymmetryChi2;
use super::interference::fitted_waves;
use super::objective::{Estimator, Objective};
use crate::error::Result;
use crate::events::{Event, Events, MassBins};
use crate::measurement::Data;
use crate::measurement::observables::{BinMeans, Observables, Projectors};
use crate::measurement::weight_sums::WeightSums;
use crate::observer::Observer;
use crate::response::Dataset;
use crate::response::amplitudes::angles_of;
use crate::response::binning::Phasor;
use crate::response::integrals::{FOR_MOMENTS, integrate};
use crate::response::overlay::Prediction;
use crate::response::toy::{Simulator, Toy};
use crate::response::waves::{Parameters, rates_at};
use nalgebra::{Matrix4, Vector4};
use std::sync::{Arc, OnceLock};

const PROJECTORS: Projectors = Projectors {
    single: 5.0,
    double: 1.0,
};

/// sinθ sinθℓ × {sinχ, cosθℓ cosχ, cosχ, cosθℓ sinχ}.
fn functions(event: &Event) -> Vector4<f64> {
    let at = angles_of(event);
    Vector4::new(
        at.sin_chi,
        at.cos_l * at.cos_chi,
        at.cos_chi,
        at.cos_l * at.sin_chi,
    ) * (at.sin_theta * at.sin_l)
}

/// One bin's sums of the functions under the events' weights w, and under their variances v.
#[derive(Clone, Copy, Default)]
struct Sums {
    entries: usize,
    w: f64,
    w_f: Vector4<f64>,
    v: f64,
    v_f: Vector4<f64>,
    v_ff: Matrix4<f64>,
    /// Of real events alone: their weights, and their squared functions without weights.
    weights: WeightSums,
    ff: Vector4<f64>,
}

impl Sums {
    fn add(&mut self, event: &Event, weight: f64, variance: f64) -> Vector4<f64> {
        let f = functions(event);
        self.entries += 1;
        self.w += weight;
        self.w_f += f * weight;
        self.v += variance;
        self.v_f += f * variance;
        self.v_ff += f * variance * f.transpose();
        f
    }

    fn means(&self) -> Option<BinMeans> {
        // The covariance of four functions needs five events.
        if self.entries < 5 || self.w <= 0.0 {
            return None;
        }
        let means = self.w_f / self.w;
        let mixed = means * self.v_f.transpose();
        let spread = self.v_ff - mixed - mixed.transpose() + means * self.v * means.transpose();
        let unweighted = Matrix4::from_diagonal(&(self.ff / self.entries as f64));
        Some(BinMeans {
            means: means.into(),
            covariance: spread / (self.w * self.w) + unweighted * self.weights.further_variance(),
        })
    }
}

fn add_events(sums: &mut [Sums], events: &Events, bins: &MassBins) {
    for (event, weight) in events.weighted() {
        if let Some(own) = bins.index(event.m_dpi).map(|bin| &mut sums[bin]) {
            let f = own.add(&event, weight, weight * weight);
            own.weights.add(weight, 1.0);
            own.ff += f.component_mul(&f);
        }
    }
}

fn means_of(sums: &[Sums]) -> Observables {
    Observables::new(sums.iter().map(Sums::means).collect(), PROJECTORS)
}

/// For `events` signal events in the model's mass range.
fn expected(dataset: &Dataset, events: f64) -> Observables {
    let (response, amplitudes) = (&dataset.response, dataset.response.amplitudes());
    let mut sums = vec![Sums::default(); response.bins.len()];
    let mut add = |bin: usize, event: &Event, share: f64| {
        sums[bin].add(
            event,
            events * share,
            events * share * dataset.variance_factor(bin),
        );
    };
    if !response.is_ideal() {
        let pool = response.pool();
        for (bin, points) in pool.with(&pool.model_shares).enumerate() {
            points.for_each(|(event, share)| add(bin, event, share));
        }
        return means_of(&sums);
    }
    let ((first, last), total) = (
        response.model.mass_range(),
        response.model.branching_fraction(),
    );
    for (bin, x) in dataset
        .model_waves(response.binning.model_phases())
        .iter()
        .enumerate()
    {
        let ((low, high), rates) = (amplitudes.masses(bin), rates_at(x));
        if low.max(first) < high.min(last) {
            integrate(amplitudes, bin, FOR_MOMENTS, |event, volume, waves| {
                add(bin, event, volume * rates(waves)[0] / total)
            });
        }
    }
    means_of(&sums)
}

pub(super) struct Moments {
    dataset: Dataset,
    observed: Observables,
    expected: OnceLock<Observables>,
}

impl Moments {
    pub(super) fn new(dataset: &Dataset, observer: &dyn Observer) -> Result<Self> {
        let sample = &dataset.sample;
        let observed = if let Data::Expected(events) = sample.data {
            expected(dataset, events)
        } else {
            let mut sums = vec![Sums::default(); sample.bins.len()];
            sample.for_each_chunk(observer, |events| {
                add_events(&mut sums, events, &sample.bins);
                Ok(())
            })?;
            means_of(&sums)
        };
        Ok(Self {
            dataset: dataset.clone(),
            observed,
            expected: OnceLock::new(),
        })
    }

    fn waves(&self, phases: &[Phasor]) -> Vec<Parameters> {
        let expected = || self.expected.get_or_init(|| expected(&self.dataset, 1.0));
        fitted_waves(&self.dataset, &self.observed, expected, phases)
    }
}

impl Estimator for Moments {
    fn observed(&self) -> Arc<dyn Objective> {
        Arc::new(AsymmetryChi2::new(&self.observed))
    }

    fn simulator(&self, phases: &[Phasor]) -> Result<Simulator> {
        self.dataset.event_toys(&self.waves(phases))
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::of_waves(&self.dataset, self.waves(phases))]
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let mut sums = vec![Sums::default(); self.observed.bins.len()];
        add_events(&mut sums, &toy.events, &self.dataset.sample.bins);
        Ok(Arc::new(AsymmetryChi2::new(&means_of(&sums))))
    }
}
