//! The rate of B⁰ → π⁻ℓ⁺ν for a massless lepton, and the factorized rate of B⁰ → π⁺π⁻.

use super::constants::Constants;
use super::form_factor::Shape;
use semilep_core::math::quadrature::Rule;
use semilep_physics::constants::HBAR;
use std::f64::consts::PI;
use std::sync::LazyLock;

/// The decay at one set of parameters.
pub(crate) struct Rate<'a> {
    pub(super) constants: &'a Constants,
    pub(super) shape: Shape,
    /// |V_ub|, then the parameters of the shape.
    pub(super) parameters: &'a [f64],
}

impl Rate<'_> {
    pub(crate) fn vub(&self) -> f64 {
        self.parameters[0]
    }

    pub(crate) fn q2_max(&self) -> f64 {
        self.constants.q2_max()
    }

    pub(crate) fn form_factor(&self, q2: f64) -> f64 {
        self.shape.at(&self.parameters[1..], self.constants, q2)
    }

    /// dB/dq² in 10⁻⁶/GeV² (Eq. 2). The units of |V_ub|² and of B cancel.
    pub(crate) fn density(&self, q2: f64) -> f64 {
        let &Constants {
            m_b,
            m_pi,
            g_f,
            tau_b0_ps,
            ..
        } = self.constants;
        let momentum = (((m_b + m_pi).powi(2) - q2) * (self.q2_max() - q2))
            .max(0.0)
            .sqrt()
            / (2.0 * m_b);
        let amplitude = g_f * self.vub() * self.form_factor(q2);
        tau_b0_ps * 1e-12 / HBAR * amplitude.powi(2) * momentum.powi(3) / (24.0 * PI.powi(3))
    }

    /// The partial branching fraction of a bin in q².
    pub(crate) fn integral(&self, low: f64, high: f64) -> f64 {
        static RULE: LazyLock<Rule> = LazyLock::new(|| Rule::new(32));
        let nodes = RULE.on_with_root_ends(low, high.min(self.q2_max()));
        nodes.map(|(q2, weight)| weight * self.density(q2)).sum()
    }

    /// B(B⁰ → π⁺π⁻) from the tree amplitude alone (Eq. 3).
    pub(crate) fn b_tree(&self) -> f64 {
        let &Constants {
            f_pi,
            v_ud,
            a1,
            m_pi,
            ..
        } = self.constants;
        6.0 * (PI * f_pi.0 * v_ud * a1).powi(2) * self.density(m_pi * m_pi)
    }
}

#[cfg(test)]
mod tests {
    use crate::b_to_pi::Inputs;

    /// The expected values come from an independent implementation in Python.
    #[test]
    fn the_bcl_rate_matches_an_independent_calculation() {
        let inputs = Inputs::built_in("flag-2024").unwrap();
        let rate = inputs.rate(&[3.7, 0.42, -0.45, -0.6]);
        let found = [
            rate.form_factor(0.0),
            rate.form_factor(20.0),
            rate.integral(0.0, 30.0),
            rate.b_tree(),
        ];
        for (found, expected) in found
            .into_iter()
            .zip([0.241716, 1.422983, 141.4586, 5.876916])
        {
            assert!(
                (found / expected - 1.0).abs() < 3e-6,
                "{found} is not {expected}"
            );
        }
    }

    #[test]
    fn the_dipole_is_the_sum_of_two_poles() {
        let inputs = Inputs::built_in("flag-2024")
            .unwrap()
            .with_shape("dipole".parse().unwrap());
        let (r1, r2, alpha, q2) = (0.7, -0.45, 0.4, 17.0);
        let x = q2 / 5.32475_f64.powi(2);
        let parameters = [3.7, r1 + r2, -(alpha * r1 + r2) / (r1 + r2), alpha];
        let expected = r1 / (1.0 - x) + r2 / (1.0 - alpha * x);
        assert!((inputs.rate(&parameters).form_factor(q2) - expected).abs() < 1e-12);
    }
}
