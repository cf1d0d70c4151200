//! What makes a row unphysical, and what gives away a table in other units.

use super::layout::Kinematics;
use super::options::InputOptions;
use crate::events::Event;
use crate::events::four_vectors::Decay;
use crate::physics::constants::{B_ZERO, D_ZERO, PI_ZERO};
use std::f64::consts::TAU;

/// Room for values that were rounded, to single precision or to a few printed digits.
const COSINE_ROUNDING: f64 = 1e-6;
const ROUNDING: f64 = 5e-3;
/// A table does not say which channel it holds, so the limits are those of any channel.
const LIGHTEST_PAIR: f64 = D_ZERO + PI_ZERO;
/// Far wider than any detector's resolution.
const D_MASSES: std::ops::Range<f64> = 1.5..2.3;
/// Below this many rows, small values are no evidence for a unit.
const ROWS_FOR_EVIDENCE: usize = 3;

/// Why a row was refused: a short name to count by, and the details.
pub(super) struct Fault {
    pub(super) kind: &'static str,
    pub(super) detail: String,
}

#[cold]
pub(super) fn fault<T>(kind: &'static str, detail: std::fmt::Arguments<'_>) -> Result<T, Fault> {
    Err(Fault {
        kind,
        detail: detail.to_string(),
    })
}

/// The event with its rounding errors taken out, if it is physical. χ is left as it is.
#[inline]
pub(super) fn physical(event: Event) -> Result<Event, Fault> {
    let Event {
        q2,
        m_dpi,
        cos_theta,
        cos_theta_l,
        chi,
    } = event;
    if !(LIGHTEST_PAIR..B_ZERO).contains(&m_dpi) {
        return fault(
            "m_dpi out of range",
            format_args!("`m_dpi` is {m_dpi} GeV, not between the Dπ threshold and the B mass"),
        );
    }
    let end_point = (B_ZERO - m_dpi).powi(2);
    if !(-COSINE_ROUNDING..=end_point + ROUNDING).contains(&q2) {
        return fault(
            "q2 out of range",
            format_args!("`q2` is {q2} GeV², not between 0 and (M_B − m_dpi)² = {end_point:.4}"),
        );
    }
    for (name, cosine) in [("cos_theta", cos_theta), ("cos_theta_l", cos_theta_l)] {
        if !(-1.0 - COSINE_ROUNDING..=1.0 + COSINE_ROUNDING).contains(&cosine) {
            return fault(
                "cosine out of range",
                format_args!("`{name}` is {cosine}, not between −1 and 1"),
            );
        }
    }
    if !(-TAU - ROUNDING..=TAU + ROUNDING).contains(&chi) {
        return fault(
            "chi out of range",
            format_args!("`chi` is {chi} radians, beyond 2π; if it is in degrees, use --degrees"),
        );
    }
    Ok(Event {
        q2: q2.max(0.0),
        cos_theta: cos_theta.clamp(-1.0, 1.0),
        cos_theta_l: cos_theta_l.clamp(-1.0, 1.0),
        ..event
    })
}

/// Refuses a D that is none. Taking the pion for the D would silently turn every phase by π.
pub(super) fn plausible(decay: &Decay) -> Result<(), Fault> {
    let d_mass = decay.0[0].mass_squared().max(0.0).sqrt();
    if !D_MASSES.contains(&d_mass) {
        return fault(
            "not a D meson",
            format_args!(
                "the D's four-vector has a mass of {d_mass:.4} GeV; are the columns mixed up?"
            ),
        );
    }
    match decay.0[..3].iter().find(|particle| particle.energy <= 0.0) {
        Some(particle) => fault(
            "energy not positive",
            format_args!("a particle has the energy {} GeV", particle.energy),
        ),
        None => Ok(()),
    }
}

/// Refuses a table whose first rows show other units than the options say. Row by row, some
/// of its values would pass and be misread.
pub(super) fn units(
    kinematics: Kinematics,
    columns: &[Vec<f64>],
    options: &InputOptions,
) -> Result<(), String> {
    let rows = columns[0].len();
    let most = |values: &[f64], low: f64, high: f64| {
        2 * values
            .iter()
            .filter(|value| (low..=high).contains(&value.abs()))
            .count()
            > rows
    };
    let all_below = |values: &[f64], limit: f64| {
        rows >= ROWS_FOR_EVIDENCE
            && values.iter().any(|value| value.is_normal())
            && !values.iter().any(|value| value.abs() > limit)
    };
    let variables = kinematics == Kinematics::Variables;
    let (name, scale) = if variables {
        ("m_dpi", &columns[1])
    } else {
        ("D_E", &columns[0])
    };
    let (q2, chi) = (&columns[0], &columns[4]);
    // In GeV, even a D at the LHC rarely has the energy that one at rest has in MeV.
    let in_mev = most(scale, 1800.0, f64::MAX);
    let cause = if in_mev && !options.mev {
        format!("`{name}` seems to be in MeV, not GeV; convert it with --mev")
    } else if options.mev && most(scale, 1.0, 1000.0) {
        format!("`{name}` seems to be in GeV already, so --mev would misread it")
    } else if !variables {
        return Ok(());
    } else if options.mev && (all_below(q2, 1.2e4) || most(q2, f64::MIN_POSITIVE, 12.0)) {
        "`m_dpi` is in MeV, but `q2` does not seem to be in MeV²; give both in the same unit"
            .to_owned()
    } else if !options.mev && most(q2, 1e3, 1.2e7) {
        "`q2` seems to be in MeV², and `m_dpi` in GeV; give both in the same unit".to_owned()
    } else if !options.degrees && most(chi, TAU + ROUNDING, 360.0) {
        "`chi` seems to be in degrees, not radians; convert it with --degrees".to_owned()
    } else if options.degrees && all_below(chi, TAU + ROUNDING) {
        "`chi` never exceeds 2π and seems to be in radians, so --degrees would misread it"
            .to_owned()
    } else {
        return Ok(());
    };
    Err(cause)
}
