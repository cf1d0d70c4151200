//! The `moments` method: the χ² of `asymmetry`, on the means of the angular functions themselves.

use super::asymmetry::AsymmetryChi2;
use super::bin_weights::BinWeights;
use super::estimator::{Data, Estimator, PhaseObjective, Phasor, Simulator};
use super::observables::{BinMeans, Observables, Projectors};
use super::points::{FOR_MOMENTS, Pool, integrate};
use super::signs::refuse_tau;
use super::waves::{Template, angles_of};
use crate::error::Result;
use crate::events::{Event, Events, MassBins};
use crate::physics::Model;
use nalgebra::{Matrix4, Vector4};
use std::sync::OnceLock;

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
}

impl Sums {
    fn add(&mut self, event: &Event, weight: f64, variance: f64) {
        let f = functions(event);
        self.entries += 1;
        self.w += weight;
        self.w_f += f * weight;
        self.v += variance;
        self.v_f += f * variance;
        self.v_ff += f * variance * f.transpose();
    }

    fn means(&self) -> Option<BinMeans> {
        // The covariance of four functions needs five events.
        if self.entries < 5 || self.w <= 0.0 {
            return None;
        }
        let means = self.w_f / self.w;
        let mixed = means * self.v_f.transpose();
        let spread = self.v_ff - mixed - mixed.transpose() + means * self.v * means.transpose();
        Some(BinMeans {
            means: means.into(),
            covariance: spread / (self.w * self.w),
        })
    }
}

pub(super) struct MomentEstimator {
    template: Template,
    pool: OnceLock<Pool>,
}

impl MomentEstimator {
    pub(super) fn new(model: &Model, bins: &MassBins) -> Result<Self> {
        refuse_tau(model)?;
        Ok(Self {
            template: Template::new(model, bins),
            pool: OnceLock::new(),
        })
    }

    fn pool(&self) -> &Pool {
        self.pool.get_or_init(|| Pool::of_model(&self.template))
    }

    fn add(&self, sums: &mut [Sums], events: &Events) {
        for (event, weight) in events.weighted() {
            if let Some(bin) = self.template.bins.index(event.m_dpi) {
                sums[bin].add(&event, weight, weight * weight);
            }
        }
    }

    fn add_expected(&self, sums: &mut Sums, bin: usize, events: f64) {
        let (model, phases) = (&self.template.model, self.weights().model_phases());
        let mut add = |event: &Event, share: f64| sums.add(event, events * share, events * share);
        let ((first, last), (low, high)) = (model.mass_range(), self.template.masses(bin));
        if model.detector().is_some() {
            self.pool().bins[bin]
                .iter()
                .for_each(|point| add(&point.event, point.share(phases)));
        } else if low.max(first) < high.min(last) {
            let total = model.branching_fraction();
            integrate(&self.template, bin, FOR_MOMENTS, |event, volume, waves| {
                let (steady, turning) = self.template.rate(waves);
                add(
                    event,
                    volume * (steady + (turning * phases[bin]).re) / total,
                );
            });
        }
    }
}

impl Estimator for MomentEstimator {
    fn weights(&self) -> &BinWeights {
        &self.template.weights
    }

    fn objective(&self, data: Data<'_>) -> Result<Box<dyn PhaseObjective>> {
        let mut sums = vec![Sums::default(); self.template.bins.len()];
        match data {
            Data::Expected(events) => {
                sums.iter_mut()
                    .enumerate()
                    .for_each(|(bin, sums)| self.add_expected(sums, bin, events));
            }
            _ => data.for_each_chunk(|events| {
                self.add(&mut sums, events);
                Ok(())
            })?,
        }
        let means = sums.iter().map(Sums::means).collect();
        Ok(Box::new(AsymmetryChi2::new(&Observables::new(
            means, PROJECTORS,
        ))))
    }

    fn simulator(&self, phases: &[Phasor], yields: &[f64]) -> Result<Simulator<'_>> {
        self.pool().simulator(phases, yields)
    }
}
