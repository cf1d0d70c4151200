//! Forms whose inverse amplitude is a polynomial: the K matrix of N terms, and the Breit–Wigner.
//!
//! With t = s − s₀, T⁻¹ ∝ α − βt + x₂t² + … − L(s), where the unit of L makes α about cotδ₀(s₀).
//! Two terms are the K matrix of Du et al. (Eq. 30) with g₁ = g₂ = 0, and β = 0 is M_R = ∞.
//! L is proportional to E_π Σ₀ in the K matrix, where the pion's energy gives the Adler zero, and to iρ in
//! the Breit–Wigner.

use super::form::{Form, LARGEST_COTANGENT, Node, PoleForm};
use nalgebra::{Matrix3, Vector3};
use num_complex::Complex64;
use semilep_core::math::lanes::Number;
use semilep_physics::kinematics::Pair;
use semilep_physics::loops::sigma0;
use semilep_physics::poles::{Fraction, Loop, PoleRule, Root};
use std::array::from_fn;

/// The limit on β with two terms, a width of about 10 MeV. The bins do not resolve a narrower state.
pub(crate) const STEEPEST: f64 = 50.0;
/// Further terms have no physical bounds. This one only keeps a fit finite.
const LARGEST_TERM: f64 = 1e4;
/// The reported coefficients are those of powers of s less this, in GeV².
const EXPANSION_POINT: f64 = 2.15 * 2.15;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Polynomial<const N: usize> {
    function: Loop,
    /// s₀.
    pub(super) centre: f64,
}

/// The sign with which a parameter multiplies its power of t.
fn sign(power: usize) -> f64 {
    if power == 1 { -1.0 } else { 1.0 }
}

impl<const N: usize> Polynomial<N> {
    /// `mass` lies in the middle of the bins.
    pub(crate) fn k_matrix(pair: Pair, mass: f64) -> Self {
        let unit = (pair.light_energy(mass) * pair.phase_space(mass)).recip();
        Self {
            function: Loop {
                pair,
                unit,
                dispersive: true,
            },
            centre: mass * mass,
        }
    }

    /// The cₙ of 1/K = Σ cₙ (s − `EXPANSION_POINT`)ⁿ/E_π, from Taylor's series of the polynomial.
    fn coefficients(&self, x: &[f64; N]) -> [f64; N] {
        let mut all: [f64; N] = from_fn(|power| sign(power) * x[power] / self.function.unit);
        for lowest in 0..N {
            for power in (lowest..N - 1).rev() {
                all[power] += (EXPANSION_POINT - self.centre) * all[power + 1];
            }
        }
        all
    }

    /// 1/(m² − s − imΓ ρ(s)/ρ(m²)), with further powers of s if N is above two.
    pub(crate) fn breit_wigner(pair: Pair, mass: f64) -> Self {
        let unit = pair.phase_space(mass).recip();
        Self {
            function: Loop {
                pair,
                unit,
                dispersive: false,
            },
            centre: mass * mass,
        }
    }
}

impl<const N: usize> Form<N> for Polynomial<N> {
    /// t, and the scale and the offset that turn the polynomial into cotδ₀.
    fn node(&self, mass: f64) -> Node {
        let Loop {
            pair,
            unit,
            dispersive,
        } = self.function;
        let (s, rho) = (mass * mass, pair.phase_space(mass));
        let (adler_zero, real_part) = if dispersive {
            (pair.light_energy(mass), sigma0(pair, s.into()).re)
        } else {
            (1.0, 0.0)
        };
        [
            s - self.centre,
            (adler_zero * unit * rho).recip(),
            -real_part / rho,
        ]
    }

    #[inline(always)]
    fn cotangent<T: Number>([t, scale, offset]: Node<T>, x: &[T; N]) -> (T, [T; N]) {
        let (mut sum, mut term, mut slopes) = (scale.times_plus(x[0], offset), scale, [scale; N]);
        for power in 1..N {
            term = term * t;
            slopes[power] = term * t.like(sign(power));
            sum = slopes[power].times_plus(x[power], sum);
        }
        (sum, slopes)
    }

    fn limits(&self) -> [(f64, f64); N] {
        from_fn(|power| match (N, power) {
            (2, 0) => (-LARGEST_COTANGENT, LARGEST_COTANGENT),
            (2, _) => (0.0, STEEPEST),
            _ => (-LARGEST_TERM, LARGEST_TERM),
        })
    }
}

impl<const N: usize> PoleForm<N> for Polynomial<N> {
    const RULE: PoleRule = if N == 2 {
        PoleRule::LightestState
    } else {
        PoleRule::LightestResonance
    };

    fn loop_function(&self) -> Loop {
        self.function
    }

    fn fraction(&self, x: &[f64; N]) -> Fraction {
        let denominator: [f64; N] = from_fn(|power| sign(power) * x[power]);
        Fraction::new(self.centre, &[1.0], &denominator)
    }

    fn roots(&self, x: &[f64; N]) -> impl Iterator<Item = Root> {
        let bare_s = self.centre + x[0] / x[1].max(1e-9);
        self.function.roots(&self.fraction(x), bare_s, N - 1)
    }

    fn with_zero(&self, [s, function]: [Complex64; 2], x: &[f64; N]) -> [f64; N] {
        let t = s - self.centre;
        let further: Complex64 = (2..N).map(|power| x[power] * t.powu(power as u32)).sum();
        with_line(x, t, function - further)
    }

    fn named(&self, x: &[f64; N]) -> Vec<(&'static str, f64)> {
        let Loop {
            pair,
            unit,
            dispersive,
        } = self.function;
        let mass = (self.centre + x[0] / x[1]).sqrt();
        match (dispersive, N) {
            (false, _) => vec![
                ("mass", mass),
                ("width", unit * pair.phase_space(mass) / (mass * x[1])),
            ],
            (true, 2) => vec![("m_r", mass), ("g0", (unit / x[1]).sqrt())],
            _ => ["c0", "c1", "c2", "c3", "c4"]
                .into_iter()
                .zip(self.coefficients(x))
                .collect(),
        }
    }

    fn through(&self, masses: [f64; 3], cotangents: [f64; 3]) -> Option<[f64; N]> {
        let at_zero = masses.map(|mass| Self::cotangent(self.node(mass), &[0.0; N]));
        let slopes = Matrix3::from_fn(|at, power| at_zero[at].1.get(power).copied().unwrap_or(0.0));
        let x = slopes
            .lu()
            .solve(&Vector3::from_fn(|at, _| cotangents[at] - at_zero[at].0))?;
        Some(from_fn(|power| x.get(power).copied().unwrap_or(0.0)))
    }

    fn starts(&self) -> Vec<[f64; N]> {
        let alone =
            |power| [-1.5, 1.5, -6.0, 6.0].map(|size| from_fn(|j| size * f64::from(j == power)));
        [[0.0; N]]
            .into_iter()
            .chain((2..N).flat_map(alone))
            .collect()
    }
}

/// `x` with the real α and β for which α − βt is `value` at a complex `t`.
pub(super) fn with_line<const N: usize>(x: &[f64; N], t: Complex64, value: Complex64) -> [f64; N] {
    let (mut x, beta) = (*x, -value.im / t.im);
    (x[0], x[1]) = (value.re + beta * t.re, beta);
    x
}
