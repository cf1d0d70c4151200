//! The `moments` method: the χ² of `asymmetry`, on the means of the angular functions themselves.

use super::asymmetry::AsymmetryChi2;
use super::interference::fitted_waves;
use super::objective::{Estimator, Objective};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::integrals::{FOR_MOMENTS, integrate};
use crate::response::overlay::Prediction;
use crate::response::toy::{Toy, ToyGenerator};
use crate::response::waves::{Parameters, rates_at};
use fearless_simd::prelude::*;
use nalgebra::{Matrix4, Vector4};
use semilep_core::error::Result;
use semilep_core::events::{Event, Events, MassBins};
use semilep_core::math::elementary::cos_sin;
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};
use semilep_core::observer::Observer;
use semilep_data::samples::Data;
use semilep_data::samples::observables::{BinMeans, Observables, Projectors};
use semilep_data::samples::weight_sums::WeightSums;
use std::sync::{Arc, OnceLock};

const PROJECTORS: Projectors = Projectors {
    single: 5.0,
    double: 1.0,
};

/// One bin's sums of the functions f = sinθ sinθℓ × {sinχ, cosθℓ cosχ, cosχ, cosθℓ sinχ} under the events'
/// weights w, and under their variances v. Events wait until there is one for each lane.
#[derive(Clone, Copy, Default)]
struct Sums {
    entries: usize,
    /// cosθ, cosθℓ, χ, w and v.
    waiting: [Lanes; 5],
    w: Lanes,
    w_f: [Lanes; 4],
    v: Lanes,
    v_f: [Lanes; 4],
    /// The lower triangle.
    v_ff: [[Lanes; 4]; 4],
    /// The squared functions without weights.
    ff: [Lanes; 4],
    /// Only real events have this.
    weights: WeightSums,
}

impl Sums {
    /// Its functions are all zero, and so is its weight.
    const NO_EVENT: [f64; 5] = [1.0, 0.0, 0.0, 0.0, 0.0];

    #[inline]
    fn add(&mut self, event: &Event, weight: f64, variance: f64) {
        self.put(
            self.entries % WIDTH,
            [
                event.cos_theta,
                event.cos_theta_l,
                event.chi,
                weight,
                variance,
            ],
        );
        self.entries += 1;
        if self.entries.is_multiple_of(WIDTH) {
            self.add_waiting();
        }
    }

    #[inline]
    fn put(&mut self, lane: usize, numbers: [f64; 5]) {
        for (column, number) in self.waiting.iter_mut().zip(numbers) {
            column.0[lane] = number;
        }
    }

    fn add_waiting(&mut self) {
        vectorised!(simd => {
            let [cos_theta, cos_l, chi, w, v] = &self.waiting;
            let (cos_theta, cos_l) = (cos_theta.load(simd), cos_l.load(simd));
            let (w, v) = (w.load(simd), v.load(simd));
            let (cos_chi, sin_chi) = cos_sin(chi.load(simd));
            let sin_theta_squared = (1.0 - cos_theta) * (1.0 + cos_theta);
            let sines = (sin_theta_squared * (1.0 - cos_l) * (1.0 + cos_l)).sqrt();
            let (cos, sin) = (sines * cos_chi, sines * sin_chi);
            let f = [sin, cos_l * cos, cos, cos_l * sin];
            self.w.add(w);
            self.v.add(v);
            for i in 0..4 {
                self.w_f[i].add(w * f[i]);
                self.v_f[i].add(v * f[i]);
                self.ff[i].add(f[i] * f[i]);
                for j in 0..i + 1 {
                    self.v_ff[i][j].add(v * f[i] * f[j]);
                }
            }
        });
    }

    fn means(&mut self) -> Option<BinMeans> {
        if !self.entries.is_multiple_of(WIDTH) {
            (self.entries % WIDTH..WIDTH).for_each(|lane| self.put(lane, Self::NO_EVENT));
            self.add_waiting();
        }
        let total = |lanes: &Lanes| lanes.0.iter().sum::<f64>();
        let [w_f, v_f, ff] =
            [&self.w_f, &self.v_f, &self.ff].map(|all| Vector4::from(all.each_ref().map(total)));
        let (w, v) = (total(&self.w), total(&self.v));
        // The covariance of four functions needs five events.
        if self.entries < 5 || w <= 0.0 {
            return None;
        }
        let v_ff = Matrix4::from_fn(|i, j| total(&self.v_ff[i.max(j)][i.min(j)]));
        let means = w_f / w;
        let mixed = means * v_f.transpose();
        let spread = v_ff - mixed - mixed.transpose() + means * v * means.transpose();
        let unweighted = Matrix4::from_diagonal(&(ff / self.entries as f64));
        Some(BinMeans {
            means: means.into(),
            covariance: spread / (w * w) + unweighted * self.weights.further_variance(),
        })
    }
}

fn add_events(sums: &mut [Sums], events: &Events, bins: &MassBins) {
    for (event, weight) in events.weighted() {
        if let Some(of_bin) = bins.index(event.m_dpi).map(|bin| &mut sums[bin]) {
            of_bin.add(&event, weight, weight * weight);
            of_bin.weights.add(weight, 1.0);
        }
    }
}

fn means_of(mut sums: Vec<Sums>) -> Observables {
    Observables::new(sums.iter_mut().map(Sums::means).collect(), PROJECTORS)
}

/// The moments that are expected for `events` signal events in the model's mass range.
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
        return means_of(sums);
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
    means_of(sums)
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
            means_of(sums)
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

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        self.dataset.event_toys(&self.waves(phases))
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::of_waves(&self.dataset, self.waves(phases))]
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let mut sums = vec![Sums::default(); self.observed.bins.len()];
        add_events(&mut sums, &toy.events, &self.dataset.sample.bins);
        Ok(Arc::new(AsymmetryChi2::new(&means_of(sums))))
    }
}
