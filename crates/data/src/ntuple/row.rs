//! One row's values as an event in our units and conventions.

use super::bad_rows::{self, Fault, fault};
use super::layout::Kinematics;
use super::names::CHARGE;
use super::options::InputOptions;
use semilep_core::events::Event;
use semilep_core::events::four_vectors::{Decay, FourVector};
use semilep_core::spelling::sample_setting;

/// The variables in a row of `columns`, which begin with the kinematics. Their ranges are not
/// checked, but for that of χ, which is lost when χ is converted.
#[inline]
pub(super) fn variables(
    kinematics: Kinematics,
    columns: &[Vec<f64>],
    row: usize,
    charge: f64,
    options: &InputOptions,
) -> Result<Event, Fault> {
    let Some(decay) = decay(kinematics, columns, row, options) else {
        let values = [0, 1, 2, 3, 4].map(|at| columns[at][row]);
        return plain(values, charge, options).or_else(bad_rows::no_angle);
    };
    let [.., lepton, neutrino] = decay.0;
    bad_rows::plausible(&decay)?;
    let q2 = (lepton + neutrino).mass_squared();
    let event = if q2 > 0.0 {
        decay.variables(charge)
    } else {
        Event {
            q2,
            ..with_massless_neutrino(&decay).variables(charge)
        }
    };
    if event.chi.is_nan() {
        return fault(
            "angles undefined",
            format_args!(
                "the four-vectors define no angles: the B is not time-like, or a momentum vanishes"
            ),
        );
    }
    Ok(event)
}

/// The four-vectors in a row of `columns` in GeV, unless those hold the five variables.
#[inline]
pub(super) fn decay(
    kinematics: Kinematics,
    columns: &[Vec<f64>],
    row: usize,
    options: &InputOptions,
) -> Option<Decay> {
    if kinematics == Kinematics::Variables {
        return None;
    }
    let unit = if options.mev { 1e3 } else { 1.0 };
    let vector =
        |first: usize| FourVector::new([0, 1, 2, 3].map(|part| columns[first + part][row] / unit));
    let [d, pion, lepton, last] = [0, 4, 8, 12].map(vector);
    let neutrino = match kinematics {
        Kinematics::Parent => last - d - pion - lepton,
        _ => last,
    };
    Some(Decay([d, pion, lepton, neutrino]))
}

/// The five variables in a table's units and conventions as ours, or else a χ that is out of range.
#[inline(always)]
pub(super) fn plain(
    [q2, m_dpi, cos_theta, cos_theta_l, chi]: [f64; 5],
    charge: f64,
    options: &InputOptions,
) -> Result<Event, f64> {
    let (q2, m_dpi) = if options.mev {
        (q2 / 1e6, m_dpi / 1e3)
    } else {
        (q2, m_dpi)
    };
    let chi = if options.degrees {
        chi.to_radians()
    } else {
        chi
    };
    if !bad_rows::is_angle(chi) {
        return Err(chi);
    }
    Ok(Event {
        q2,
        m_dpi,
        cos_theta,
        cos_theta_l,
        chi: options
            .chi_convention
            .unwrap_or_default()
            .convert(chi, charge),
    })
}

/// A lepton pair with q² ≤ 0 has no rest frame in which to measure θℓ. It gets one when the
/// neutrino's energy is set to its momentum in the B frame, which leaves M, θ and χ as they are.
#[cold]
fn with_massless_neutrino(decay: &Decay) -> Decay {
    let b = decay.sum();
    let [d, pion, lepton, neutrino] = decay.0.map(|particle| particle.in_rest_frame_of(b));
    Decay([
        d,
        pion,
        lepton,
        FourVector::on_shell(0.0, neutrino.momentum),
    ])
}

/// Where no charge is known none is needed, and the lepton counts as negative.
#[inline(always)]
pub(super) fn charge(in_table: Option<f64>, options: &InputOptions) -> Result<f64, Fault> {
    let stated = options.lepton_charge.map(f64::from);
    let Some(charge) = in_table else {
        return Ok(stated.unwrap_or(-1.0));
    };
    if charge.abs() != 1.0 {
        let pdg_code = [11.0, 13.0, 15.0].contains(&charge.abs());
        let hint = if pdg_code {
            format!(
                "; a PDG code has the opposite sign, so read it with {columns}",
                columns = sample_setting("columns").entry("lepton_charge", "-sign(CODE)")
            )
        } else {
            String::new()
        };
        return fault(
            "charge not ±1",
            format_args!("`{CHARGE}` is {charge}, not -1 or +1{hint}"),
        );
    }
    if stated.is_some_and(|stated| stated != charge) {
        return fault(
            "other charge",
            format_args!(
                "`{CHARGE}` is {charge}, against {lepton_charge}",
                lepton_charge = sample_setting("lepton_charge")
            ),
        );
    }
    Ok(charge)
}
