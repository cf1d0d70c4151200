//! Tables of Δχ² in each phase, in the pole and in 1/a, for a combination with other experiments.

use super::fitter::Fitter;
use super::quantity::Quantity;
use super::result::{FitResult, PhaseProfile, Profiles};
use super::scan::Profile;
use crate::methods::objective::{ByAngles, Objective};
use crate::stats::minimiser::Minimiser;
use rayon::prelude::*;
use semilep_physics::kinematics::Pole;

const STEPS_PER_SIDE: u32 = 20;
const POLE_STEPS_PER_SIDE: u32 = 15;
/// How far a phase's table reaches, in its errors.
const PHASE_REACH: f64 = 5.0;
/// The other tables pass this Δχ², which is 5σ for two parameters, unless the quantity's range ends first.
const REACH: f64 = 30.0;
/// In the quantity's coordinate: how far the pole's table goes on beyond the reference.
const MARGIN: f64 = 0.25;

/// Values of a quantity that span its profile up to [`REACH`], and the value `also`.
fn values(profile: &dyn Profile, also: Option<f64>, per_side: u32) -> Vec<f64> {
    let (quantity, (low, high)) = (profile.quantity(), profile.quantity().range());
    let ends = [-1.0, 1.0].map(|side: f64| {
        let beyond =
            also.map(|value| quantity.value_at(quantity.coordinate(value) + side * MARGIN));
        let ends = beyond.into_iter().chain([profile.reach(side, REACH)]);
        side * ends.map(|end| side * end).fold(f64::MIN, f64::max)
    });
    let nodes = profile.nodes(ends.map(|end| end.clamp(low, high)), per_side);
    Vec::from_iter(nodes.into_iter().map(|node| quantity.value_at(node)))
}

fn of_phases(analysis: &FitResult, objective: &dyn Objective) -> Vec<PhaseProfile> {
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
        let step = (PHASE_REACH * error).min(90.0) / f64::from(STEPS_PER_SIDE);
        let delta0_deg: Vec<f64> = (0..=2 * STEPS_PER_SIDE)
            .map(|index| phase + step * (f64::from(index) - f64::from(STEPS_PER_SIDE)))
            .collect();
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

fn of_pole(analysis: &FitResult, fitter: &Fitter, objective: &dyn Objective) -> Vec<[f64; 3]> {
    if analysis.pole().is_none() {
        return Vec::new();
    }
    let tested = [analysis.reference.mass, analysis.reference.width];
    let [masses, widths] = Quantity::OF_POLE.map(|quantity| {
        fitter.with_profile(quantity, objective, |profile| {
            values(profile, tested[quantity.parameter()], POLE_STEPS_PER_SIDE)
        })
    });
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
    analysis: &FitResult,
    fitter: &Fitter,
    objective: &dyn Objective,
) -> Profiles {
    let of_length = |profile: &dyn Profile| {
        let row = |at| [at, profile.at(at).delta_chi2];
        Vec::from_iter(values(profile, None, STEPS_PER_SIDE).into_iter().map(row))
    };
    let is_determined = analysis.scattering_length.inverse.value.is_some();
    Profiles {
        phases: of_phases(analysis, objective),
        pole: of_pole(analysis, fitter, objective),
        inverse_scattering_length: match is_determined {
            true => fitter.with_profile(Quantity::InverseLength, objective, of_length),
            false => Vec::new(),
        },
    }
}
