//! Histograms of a sample in each variable, and what the model predicts for them.

use semilep_core::events::Event;
use semilep_physics::Model;
use semilep_physics::angular_integrals::{AngularIntegral, SpinDensity};
use std::f64::consts::TAU;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variable {
    Mass,
    Q2,
    CosTheta,
    CosThetaL,
    Chi,
}

impl Variable {
    const ALL: [Self; 5] = [
        Self::Mass,
        Self::Q2,
        Self::CosTheta,
        Self::CosThetaL,
        Self::Chi,
    ];

    fn range(self, model: &Model) -> (f64, f64) {
        match self {
            Self::Mass => model.mass_range(),
            Self::Q2 => model.q2_range(model.mass_range().0),
            Self::CosTheta | Self::CosThetaL => AngularIntegral::ALL_COSINES,
            Self::Chi => (0.0, TAU),
        }
    }
}

/// Numbers of events in equal bins of one variable.
#[derive(Clone, Debug)]
pub(crate) struct Histogram {
    pub(crate) variable: Variable,
    pub(crate) range: (f64, f64),
    pub(crate) counts: Vec<u64>,
}

impl Histogram {
    pub(crate) fn bin_width(&self) -> f64 {
        (self.range.1 - self.range.0) / self.counts.len() as f64
    }

    pub(crate) fn bins(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        let edge = |i: usize| self.range.0 + self.bin_width() * i as f64;
        (0..self.counts.len()).map(move |i| (edge(i), edge(i + 1)))
    }

    /// Each bin's centre, and its count per unit of the variable with its error, times `scale`.
    pub(crate) fn densities(&self, scale: f64) -> impl Iterator<Item = (f64, f64, f64)> + '_ {
        self.bins()
            .zip(&self.counts)
            .map(move |((low, high), &count)| {
                let unit = scale / (high - low);
                (
                    0.5 * (low + high),
                    unit * count as f64,
                    unit * (count as f64).sqrt(),
                )
            })
    }

    /// The share of the model's events in each bin.
    pub(crate) fn expected_shares(&self, model: &Model) -> Vec<f64> {
        let (cosines, all_chi) = (AngularIntegral::ALL_COSINES, AngularIntegral::ALL_CHI);
        let angular = |cos_theta, cos_l, chi| AngularIntegral::new(cos_theta, cos_l, chi, |_| 1.0);
        let whole = std::cell::LazyCell::new(|| {
            SpinDensity::new(model, model.mass_range(), SpinDensity::ALL_Q2)
        });
        let all_angles = std::cell::LazyCell::new(|| angular(cosines, cosines, all_chi));
        let fraction = |bin: (f64, f64)| match self.variable {
            Variable::Mass => model.branching_fractions(bin.0, bin.1).iter().sum(),
            Variable::Q2 => SpinDensity::new(model, model.mass_range(), bin).contract(&all_angles),
            Variable::CosTheta => {
                whole.contract(&angular((bin.0, bin.1.min(1.0)), cosines, all_chi))
            }
            Variable::CosThetaL => {
                whole.contract(&angular(cosines, (bin.0, bin.1.min(1.0)), all_chi))
            }
            Variable::Chi => whole.contract(&angular(cosines, cosines, bin)),
        };
        let total = model.branching_fraction();
        self.bins().map(|bin| fraction(bin) / total).collect()
    }
}

/// One histogram for each of the five variables.
#[derive(Clone, Debug)]
pub(crate) struct Projections {
    pub(crate) histograms: [Histogram; 5],
    pub(crate) total: f64,
}

impl Projections {
    pub(crate) fn new(model: &Model) -> Self {
        let empty = |variable: Variable| {
            let bins = if variable == Variable::Mass { 40 } else { 20 };
            Histogram {
                variable,
                range: variable.range(model),
                counts: vec![0; bins],
            }
        };
        Self {
            histograms: Variable::ALL.map(empty),
            total: 0.0,
        }
    }

    pub(crate) fn add(&mut self, events: impl Iterator<Item = Event>) {
        let per_unit = self
            .histograms
            .each_ref()
            .map(|histogram| histogram.bin_width().recip());
        for event in events {
            let values = [
                event.m_dpi,
                event.q2,
                event.cos_theta,
                event.cos_theta_l,
                event.chi,
            ];
            for ((histogram, value), per_unit) in
                self.histograms.iter_mut().zip(values).zip(per_unit)
            {
                let bin = (((value - histogram.range.0) * per_unit) as u32 as usize)
                    .min(histogram.counts.len() - 1);
                histogram.counts[bin] += 1;
            }
            self.total += 1.0;
        }
    }
}
