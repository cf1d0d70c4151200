//! The inputs that are not fitted.

use super::estimate::Measured;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Constants {
    pub(super) m_b: f64,
    pub(super) m_b_star: f64,
    pub(super) m_pi: f64,
    pub(super) tau_b0_ps: f64,
    pub(super) g_f: f64,
    pub(super) v_ud: f64,
    /// The QCD correction to factorization.
    pub(super) a1: f64,
    pub(super) f_pi: Measured,
    pub(super) f_k_over_f_pi: Measured,
    pub(super) v_us: Measured,
    /// τ(B⁺)/τ(B⁰).
    pub(super) lifetime_ratio: Measured,
}

impl Constants {
    pub(super) fn q2_max(&self) -> f64 {
        (self.m_b - self.m_pi).powi(2)
    }
}

/// Branching fractions of charmless two-body decays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TwoBody {
    pub(super) pi_plus_pi_minus: Measured,
    pub(super) pi_plus_pi_zero: Measured,
    pub(super) k_zero_pi_plus: Measured,
    /// |T + C|/|T|.
    pub(super) one_plus_c_over_t: Measured,
}
