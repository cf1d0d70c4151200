//! Confidence levels, p-values and significances.

use statrs::distribution::{ChiSquared, ContinuousCDF};
use statrs::function::erf::erfc_inv;
use statrs::function::gamma::ln_gamma;
use std::f64::consts::{FRAC_PI_2, SQRT_2};

pub const CONFIDENCE_68: f64 = 0.682_689_492_137;
pub(crate) const CONFIDENCE_90: f64 = 0.9;
pub(crate) const CONFIDENCE_95: f64 = 0.954_499_736_104;

/// The quantile of χ² with two degrees of freedom.
pub fn nominal_region(confidence: f64) -> f64 {
    -2.0 * (1.0 - confidence).ln()
}

/// NaN without degrees of freedom.
pub(crate) fn p_value_of(chi2: f64, degrees: usize) -> f64 {
    let law = ChiSquared::new(degrees as f64)
        .ok()
        .filter(|_| !chi2.is_nan());
    law.map_or(f64::NAN, |law| law.sf(chi2))
}

/// The number of standard deviations with this two-sided probability.
pub fn significance_of(p_value: f64) -> f64 {
    if p_value.is_nan() {
        return p_value;
    }
    SQRT_2 * erfc_inv(p_value.clamp(f64::MIN_POSITIVE, 1.0)).abs()
}

/// The significance of a χ², also where its p-value underflows.
pub fn nominal_significance(chi2: f64, degrees: usize) -> f64 {
    let (p_value, half) = (p_value_of(chi2, degrees), 0.5 * degrees as f64);
    if p_value > 1e-217 || p_value.is_nan() {
        return significance_of(p_value);
    }
    // −2 ln p from the leading term of the tail, and erfc(z/√2) → e^{−z²/2} √(2/π)/z.
    let depth = chi2 - 2.0 * ((half - 1.0) * (0.5 * chi2).ln() - ln_gamma(half));
    (depth - (FRAC_PI_2 * depth).ln()).sqrt()
}

/// The smallest of the rising `values` that a share `level` of them do not exceed.
pub fn quantile(values: &[f64], level: f64) -> f64 {
    let rank = (level * values.len() as f64).ceil() as usize;
    values
        .get(rank.saturating_sub(1))
        .copied()
        .unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The Particle Data Group's table of Δχ², and SciPy's `norm.isf` in logarithms.
    #[test]
    fn nominal_significances_are_two_sided() {
        for (chi2, degrees, expected) in [
            (0.0, 2, 0.0),
            (2.30, 2, 1.0),
            (11.83, 2, 3.0),
            (14.16, 3, 3.0),
            (2000.0, 2, 44.631),
            (1600.0, 1, 40.0),
        ] {
            let found = nominal_significance(chi2, degrees);
            assert!((found - expected).abs() < 2e-3, "{chi2}: {found}");
        }
    }
}
