//! An estimate against its own sample, in the five variables and in the momenta on which analysts cut.

use super::estimate::Estimate;
use crate::checks::{Alarm, Check};
use semilep_core::events::Event;
use semilep_core::math::quadrature::halton;
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use std::f64::consts::TAU;

const STEPS: usize = 20;
const VARIABLES: [&str; 7] = [
    "m_dpi",
    "q2",
    "cos_theta",
    "cos_theta_l",
    "chi",
    "pion_momentum",
    "lepton_momentum",
];
/// The estimate is summed over so many quasi-random points for each event.
const POINTS_PER_EVENT: usize = 4;
/// A step may be off by this share of itself and of the mean step, which no fit would notice.
const TOLERANCE: f64 = 0.01;
const BAD_FIT: f64 = 1e-6;

#[derive(Clone, Debug, Serialize)]
pub struct GeneratorProjection {
    pub variable: &'static str,
    pub edges: Vec<f64>,
    /// Of a large sample only a part is compared, and scaled up.
    pub sample: Vec<f64>,
    pub sample_errors: Vec<f64>,
    pub estimate: Vec<f64>,
    pub p_value: f64,
}

/// A generator-level sample and its estimated density, within a range of masses.
#[derive(Clone, Debug, Serialize)]
pub struct GeneratorComparison {
    pub masses: (f64, f64),
    pub effective_events: f64,
    /// The coefficients of the expansion that are not zero.
    pub terms: usize,
    pub projections: Vec<GeneratorProjection>,
}

impl GeneratorProjection {
    fn new(variable: &'static str, (low, high): (f64, f64)) -> Self {
        Self {
            variable,
            edges: (0..=STEPS)
                .map(|step| low + (high - low) * step as f64 / STEPS as f64)
                .collect(),
            sample: vec![0.0; STEPS],
            sample_errors: vec![0.0; STEPS],
            estimate: vec![0.0; STEPS],
            p_value: 1.0,
        }
    }

    fn step(&self, value: f64) -> usize {
        self.edges[1..STEPS].partition_point(|edge| *edge <= value)
    }

    /// `unit` is the weight of a typical event.
    fn test(&mut self, unit: f64) {
        let mean = self.sample.iter().sum::<f64>() / STEPS as f64;
        let pull_squared = |step: usize| {
            let (found, expected) = (self.sample[step], self.estimate[step]);
            let variance = self.sample_errors[step]
                .powi(2)
                .max(unit * expected.max(unit));
            (found - expected).powi(2) / (variance + (TOLERANCE * (expected.abs() + mean)).powi(2))
        };
        let chi2: f64 = (0..STEPS).map(pull_squared).sum();
        self.p_value = ChiSquared::new(STEPS as f64).map_or(f64::NAN, |law| law.sf(chi2.min(1e6)));
    }
}

impl Estimate {
    pub(crate) fn comparison(&self, masses: (f64, f64)) -> GeneratorComparison {
        let model = &self.basis.model;
        let highest_q2 = model.q2_range(masses.0).1;
        let ranges = [
            masses,
            (0.0, highest_q2),
            (-1.0, 1.0),
            (-1.0, 1.0),
            (0.0, TAU),
            (0.0, 0.9),
            (0.0, 2.4),
        ];
        let mut projections = Vec::from_iter(
            VARIABLES
                .into_iter()
                .zip(ranges)
                .map(|(name, range)| GeneratorProjection::new(name, range)),
        );
        let values = |event: &Event| {
            let [pion, lepton] = model.squared_momenta(event).map(f64::sqrt);
            [
                event.m_dpi,
                event.q2,
                event.cos_theta,
                event.cos_theta_l,
                event.chi,
                pion,
                lepton,
            ]
        };
        let (mut total, mut squares) = (0.0, 0.0);
        let within = self
            .kept
            .iter()
            .filter(|(event, _)| (masses.0..masses.1).contains(&event.m_dpi));
        for (index, (event, weight)) in within.enumerate() {
            (total, squares) = (total + weight, squares + weight * weight);
            for (projection, value) in projections.iter_mut().zip(values(event)) {
                let step = projection.step(value);
                projection.sample[step] += weight;
                projection.sample_errors[step] = projection.sample_errors[step].hypot(*weight);
            }
            for point in 1..=POINTS_PER_EVENT {
                let (other, volume) = self.basis.event_at(
                    event.m_dpi,
                    halton(index * POINTS_PER_EVENT + point, [2, 3, 5, 7]),
                );
                let flat = self.basis.density(self.basis.psi(&other), other.m_dpi);
                let share =
                    weight * self.at(&other).shape * flat * volume / POINTS_PER_EVENT as f64;
                for (projection, value) in projections.iter_mut().zip(values(&other)).skip(1) {
                    let step = projection.step(value);
                    projection.estimate[step] += share;
                }
            }
        }
        let of_mass = &mut projections[0];
        let shares = of_mass
            .edges
            .windows(2)
            .map(|step| self.share((step[0], step[1])));
        of_mass.estimate = shares
            .map(|share| total * share / self.share(masses).max(f64::MIN_POSITIVE))
            .collect();
        if total > 0.0 {
            // The histogram of the mass is its own estimate, and so has no test.
            projections[1..]
                .iter_mut()
                .for_each(|projection| projection.test(squares / total));
        }
        GeneratorComparison {
            masses,
            effective_events: self.events(masses),
            terms: self.terms(),
            projections,
        }
    }
}

impl GeneratorComparison {
    pub(crate) fn bad_fit(&self) -> Option<Alarm> {
        let worst = self
            .projections
            .iter()
            .min_by(|a, b| a.p_value.total_cmp(&b.p_value))?;
        (worst.p_value < BAD_FIT).then(|| {
            Check::GeneratorFit.alarm(format!(
                "the estimated density does not describe the generator-level sample in its {} (p = {:.0e})",
                worst.variable.replace("_momentum", " momentum"),
                worst.p_value
            ))
        })
    }
}
