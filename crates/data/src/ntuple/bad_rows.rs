//! What makes a row bad.

use semilep_core::events::Event;
use semilep_core::events::four_vectors::Decay;
use semilep_core::spelling::sample_setting;
use semilep_physics::constants::{B_ZERO, D_ZERO, PI_ZERO};
use std::f64::consts::TAU;

/// Room for values that were rounded, to single precision or to a few printed digits.
const COSINE_ROUNDING: f64 = 1e-6;
const ROUNDING: f64 = 5e-3;
/// The largest |χ| in radians.
pub(super) const FULL_TURN: f64 = TAU + ROUNDING;
/// A table does not say which channel it holds, so the limits are those of any channel.
const LIGHTEST_PAIR: f64 = D_ZERO + PI_ZERO;
/// Far wider than any detector's resolution.
const D_MASSES: std::ops::Range<f64> = 1.5..2.3;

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

/// How far q² (in GeV²) and the mass (in GeV) may lie outside their physical ranges.
#[derive(Clone, Copy)]
pub(super) struct Margins {
    q2: f64,
    mass: f64,
}

impl Margins {
    pub(super) const PHYSICAL: Self = Self { q2: 0.0, mass: 0.0 };
    /// Wider than the tails of a resolution, but too narrow for other units or a placeholder of −99.
    pub(super) const RECONSTRUCTED: Self = Self {
        q2: 10.0,
        mass: 0.05,
    };

    #[inline]
    fn hold_mass(self, event: &Event) -> bool {
        (LIGHTEST_PAIR - self.mass..B_ZERO).contains(&event.m_dpi)
    }

    #[inline]
    fn hold_q2(self, event: &Event) -> bool {
        (-COSINE_ROUNDING - self.q2..=end_point(event) + ROUNDING + self.q2).contains(&event.q2)
    }

    #[inline]
    pub(super) fn hold(self, event: &Event) -> bool {
        self.hold_mass(event) && self.hold_q2(event)
    }

    /// The event with its rounding errors taken out, if it lies within these margins.
    #[inline(always)]
    pub(super) fn admit(self, event: Event) -> Option<Event> {
        let holds = self.hold(&event) && is_cosine(event.cos_theta) && is_cosine(event.cos_theta_l);
        holds.then(|| Event {
            q2: if (-COSINE_ROUNDING..0.0).contains(&event.q2) {
                0.0
            } else {
                event.q2
            },
            cos_theta: event.cos_theta.clamp(-1.0, 1.0),
            cos_theta_l: event.cos_theta_l.clamp(-1.0, 1.0),
            ..event
        })
    }

    /// [`Self::admit`], with the reason for a refusal.
    pub(super) fn check(self, event: Event) -> Result<Event, Fault> {
        self.admit(event).map_or_else(|| self.refusal(event), Ok)
    }

    #[cold]
    fn refusal(self, event: Event) -> Result<Event, Fault> {
        let Event { q2, m_dpi, .. } = event;
        let nor = if self.q2 > 0.0 {
            ", and further off than resolution can explain"
        } else {
            ""
        };
        if !self.hold_mass(&event) {
            return fault(
                "m_dpi out of range",
                format_args!(
                    "`m_dpi` is {m_dpi} GeV, not between the Dπ threshold and the B mass{nor}"
                ),
            );
        }
        if !self.hold_q2(&event) {
            return fault(
                "q2 out of range",
                format_args!(
                    "`q2` is {q2} GeV², not between 0 and (M_B − m_dpi)² = {:.4}{nor}",
                    end_point(&event)
                ),
            );
        }
        let (name, value) = if is_cosine(event.cos_theta) {
            ("cos_theta_l", event.cos_theta_l)
        } else {
            ("cos_theta", event.cos_theta)
        };
        fault(
            "cosine out of range",
            format_args!("`{name}` is {value}, not between −1 and 1"),
        )
    }
}

#[inline]
fn end_point(event: &Event) -> f64 {
    (B_ZERO - event.m_dpi).powi(2)
}

#[inline]
fn is_cosine(value: f64) -> bool {
    value.abs() <= 1.0 + COSINE_ROUNDING
}

#[inline]
pub(super) fn is_angle(chi: f64) -> bool {
    chi.abs() <= FULL_TURN
}

pub(super) fn no_angle<T>(chi: f64) -> Result<T, Fault> {
    fault(
        "chi out of range",
        format_args!(
            "`chi` is {chi} radians, beyond 2π; if it is in degrees, use {degrees}",
            degrees = sample_setting("degrees")
        ),
    )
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
