//! Splits a sample of simulated or background events into parts, which a fit leaves out in turn to
//! measure the sample's noise.

use semilep_core::events::Event;
use semilep_data::ntuple::InputOptions;

pub(crate) const PARTS: usize = 8;
/// The parts alternate this often along a unit of the angles, far below any resolution. The factor is
/// irrational, so that angles with few decimals are spread evenly too.
const ALTERNATIONS: f64 = 161.803_398_874_989_5;

/// The variables by which events can be sorted into parts.
const VARIABLES: [&str; 5] = ["chi", "cos_theta_l", "cos_theta", "q2", "m_dpi"];

/// It follows from the event alone, so no result depends on the order of rows or files.
pub(crate) fn part_of(event: &Event) -> usize {
    let position = ALTERNATIONS * (event.chi + event.cos_theta + event.cos_theta_l);
    ((position.rem_euclid(1.0) * PARTS as f64) as usize).min(PARTS - 1)
}

/// The part by one of the [`VARIABLES`] alone.
pub(super) fn part_by(variable: usize, event: &Event) -> usize {
    let value = [
        event.chi,
        event.cos_theta_l,
        event.cos_theta,
        event.q2,
        event.m_dpi,
    ][variable];
    (PARTS as f64 * ALTERNATIONS * value.abs()) as usize % PARTS
}

/// One of the [`VARIABLES`] that both options read alike, so that an event keeps its part.
pub(super) fn steady_variable(one: &InputOptions, other: &InputOptions) -> usize {
    let is_steady = |name: &&str| one.columns.get(name) == other.columns.get(name);
    VARIABLES.iter().position(is_steady).unwrap_or(0)
}
