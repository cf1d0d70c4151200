//! Splits a sample of simulated or background events into parts, which a fit leaves out in turn to
//! measure the sample's noise.

use semilep_core::events::Event;

pub(crate) const PARTS: usize = 8;
/// The parts alternate this often along a unit of the angles, far below any resolution. The factor is
/// irrational, so that angles with few decimals are spread evenly too.
const ALTERNATIONS: f64 = 161.803_398_874_989_5;

/// It follows from the event alone, so no result depends on the order of rows or files.
pub(crate) fn part_of(event: &Event) -> usize {
    let position = ALTERNATIONS * (event.chi + event.cos_theta + event.cos_theta_l);
    ((position.rem_euclid(1.0) * PARTS as f64) as usize).min(PARTS - 1)
}
