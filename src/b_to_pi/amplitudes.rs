//! What the tree amplitude implies for B → ππ and B → Kπ (Sections III to V).

use super::constants::{Constants, TwoBody};
use super::estimate::Estimate;

/// Amplitudes whose squares are B⁰ branching fractions in 10⁻⁶, and their ratios.
///
/// The errors of all inputs, f_π among them, are taken as independent and propagated linearly.
#[derive(Clone, Debug, serde::Serialize)]
pub(crate) struct Amplitudes {
    /// |T| from the fit alone.
    pub(crate) t_from_fit: Estimate,
    pub(crate) t_plus_c: Estimate,
    pub(crate) t_from_pi_plus_pi_zero: Estimate,
    /// The square of the lower end of the last.
    pub(crate) b_tree_bound: f64,
    /// Whether that bound cuts the fit's interval. The entries below use what is left of it.
    pub(crate) truncated: bool,
    pub(crate) b_tree: Estimate,
    pub(crate) t: Estimate,
    pub(crate) r_pipi: Estimate,
    pub(crate) p_prime: Estimate,
    pub(crate) p: Estimate,
    pub(crate) p_over_t: Estimate,
    /// |T′/P′| in B⁰ → K⁺π⁻.
    pub(crate) r: Estimate,
    /// Re C/T is above this, at one standard deviation in both |T + C| and |T|.
    pub(crate) c_over_t_bound: f64,
    /// The |a₁| for which the tree alone would give the measured B(π⁺π⁻).
    pub(crate) a1_for_tree_alone: f64,
}

impl Amplitudes {
    /// `printed_bound` stands in for the bound from π⁺π⁰, to retrace a publication from its rounded figures.
    pub(super) fn new(
        fitted_b_tree: Estimate,
        printed_bound: Option<f64>,
        constants: &Constants,
        two_body: &TwoBody,
    ) -> Self {
        let t_plus_c = Estimate::exact(2.0)
            .times(two_body.pi_plus_pi_zero)
            .over(constants.lifetime_ratio)
            .sqrt();
        let t_from_pi_plus_pi_zero = t_plus_c.over(two_body.one_plus_c_over_t);
        let b_tree_bound = printed_bound.unwrap_or(t_from_pi_plus_pi_zero.lower().max(0.0).powi(2));

        let relative_f_pi = Estimate::from(constants.f_pi).over(Estimate::exact(constants.f_pi.0));
        let untruncated = fitted_b_tree.times(relative_f_pi.squared());
        let truncated = untruncated.lower() < b_tree_bound && b_tree_bound < untruncated.value;
        let down = if truncated {
            untruncated.value - b_tree_bound
        } else {
            untruncated.down
        };
        let b_tree = Estimate {
            down,
            ..untruncated
        };
        let t = b_tree.sqrt();

        // λ/(1 − λ²/2). The denominator adds 5% to λ's small error, which is left out.
        let tan_cabibbo = Estimate::from(constants.v_us)
            .over(Estimate::exact(1.0 - 0.5 * constants.v_us.0.powi(2)));
        let p_prime = Estimate::from(two_body.k_zero_pi_plus)
            .over(constants.lifetime_ratio)
            .sqrt();
        let p = p_prime.over(constants.f_k_over_f_pi).times(tan_cabibbo);
        let r_pipi = Estimate::from(two_body.pi_plus_pi_minus).over(b_tree);
        Self {
            t_from_fit: untruncated.sqrt(),
            t_plus_c,
            t_from_pi_plus_pi_zero,
            b_tree_bound,
            truncated,
            b_tree,
            t,
            r_pipi,
            p_prime,
            p,
            p_over_t: p.over(t),
            r: t.times(constants.f_k_over_f_pi)
                .times(tan_cabibbo)
                .over(p_prime),
            c_over_t_bound: t_plus_c.lower() / t.upper() - 1.0,
            a1_for_tree_alone: constants.a1 * r_pipi.value.sqrt(),
        }
    }
}
