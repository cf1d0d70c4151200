//! Tables of Δχ² in each phase, in the pole and in 1/a, for a combination with other experiments.

use super::fitter::Fitter;
use super::result::{Analysis, PhaseProfile, Profiles};
use crate::methods::objective::{ByAngles, Objective};
use crate::physics::kinematics::Pole;
use crate::stats::minimiser::Minimiser;
use crate::stats::profile::Interval;
use rayon::prelude::*;

const STEPS_PER_SIDE: i32 = 20;
const POLE_STEPS_PER_SIDE: i32 = 12;
/// How far a table reaches, in units of the 68% interval's side.
const REACH: f64 = 4.0;

/// Even steps on either side of `value`, within `limits`.
fn axis(value: f64, interval: Interval, limits: (f64, f64), steps: i32) -> Vec<f64> {
    let end = |end: Option<f64>, limit: f64| {
        end.map_or(limit, |end| {
            (value + REACH * (end - value)).clamp(limits.0, limits.1)
        })
    };
    let (centre, ends) = (
        value.clamp(limits.0, limits.1),
        [end(interval.lower, limits.0), end(interval.upper, limits.1)],
    );
    let mut points: Vec<f64> = (-steps..=steps)
        .map(|step| {
            centre
                + (ends[usize::from(step > 0)] - centre) * f64::from(step.abs()) / f64::from(steps)
        })
        .collect();
    points.dedup();
    points
}

fn of_phases(analysis: &Analysis, objective: &dyn Objective) -> Vec<PhaseProfile> {
    let (estimates, cost) = (objective.estimates(), ByAngles(objective));
    let start: Vec<f64> = estimates
        .iter()
        .map(|own| own.map_or(0.0, |own| own.value))
        .collect();
    let silent = (0..start.len()).filter(|bin| estimates[*bin].is_none());
    let minimiser = silent
        .fold(Minimiser::new(start.len()), |all, bin| all.fixed(bin, 0.0))
        .with_tolerance(1e-5);
    let best = minimiser.minimise(&cost, &start);
    let of_bin = |bin: usize| {
        let own = &analysis.bins[bin];
        let (phase, error) = own.delta0_deg.zip(own.delta0_error_deg)?;
        let delta0_deg = axis(
            phase,
            Interval::from_ends(|side| Some(phase + side * error)),
            (phase - 90.0, phase + 90.0),
            STEPS_PER_SIDE,
        );
        let at = |degrees: &f64| {
            minimiser
                .clone()
                .fixed(bin, start[bin] + (degrees - phase).to_radians())
                .minimise(&cost, best.x.as_slice())
                .value
        };
        let delta_chi2 = delta0_deg
            .iter()
            .map(|degrees| (at(degrees) - best.value).max(0.0))
            .collect();
        Some(PhaseProfile {
            m_lo: own.m_lo,
            m_hi: own.m_hi,
            delta0_deg,
            delta_chi2,
        })
    };
    (0..start.len())
        .into_par_iter()
        .filter_map(of_bin)
        .collect()
}

fn of_pole(analysis: &Analysis, fitter: &Fitter, objective: &dyn Objective) -> Vec<[f64; 3]> {
    let Some((mass, width)) = analysis.pole() else {
        return Vec::new();
    };
    let masses = axis(
        mass,
        analysis.pole.mass_interval,
        (1.9, 2.7),
        POLE_STEPS_PER_SIDE,
    );
    let widths = axis(
        width,
        analysis.pole.width_interval,
        (0.005, 0.8),
        POLE_STEPS_PER_SIDE,
    );
    let row = |&mass: &f64| {
        let fit = fitter.pole.fit(objective);
        Vec::from_iter(widths.iter().map(|&width| {
            [
                mass,
                width,
                fit.delta_chi2(fitter.pole.point_of(Pole { mass, width })),
            ]
        }))
    };
    masses.par_iter().flat_map_iter(row).collect()
}

pub(super) fn profiles(
    analysis: &Analysis,
    fitter: &Fitter,
    objective: &dyn Objective,
) -> Profiles {
    let (inverse, fit) = (
        analysis.scattering_length.inverse,
        fitter.length.fit(objective),
    );
    let lengths = inverse.value.map(|value| {
        axis(
            value,
            inverse.interval,
            (value - 50.0, value + 50.0),
            STEPS_PER_SIDE,
        )
    });
    Profiles {
        phases: of_phases(analysis, objective),
        pole: of_pole(analysis, fitter, objective),
        inverse_scattering_length: lengths
            .into_iter()
            .flatten()
            .map(|at| [at, fit.profile(at).1])
            .collect(),
    }
}
