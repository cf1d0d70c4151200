//! A form is a parametrisation of δ₀(M). This is what it must supply, so that the fits, toys and calibration
//! work for it.

use num_complex::Complex64;
use semilep_core::math::lanes::Number;
use semilep_physics::constants::HBAR_C;
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::{Fraction, Loop, PoleRule, Root};

/// The limit on cotδ₀ as a parameter: a phase within 0.3° of zero.
pub(crate) const LARGEST_COTANGENT: f64 = 200.0;

/// What a form needs to know of a mass.
pub(crate) type Node<T = f64> = [T; 3];

/// cotδ₀ as a function of N parameters, from which e^{iδ₀} follows with one square root.
pub(crate) trait Form<const N: usize>: Send + Sync {
    fn node(&self, mass: f64) -> Node;

    /// cotδ₀ and its derivatives, at one node or at several.
    fn cotangent<T: Number>(node: Node<T>, x: &[T; N]) -> (T, [T; N]);

    /// The range of each parameter. One whose ends are equal is fixed.
    fn limits(&self) -> [(f64, f64); N];

    /// From 0 to π.
    fn delta0(&self, mass: f64, x: &[f64; N]) -> f64 {
        1_f64.atan2(Self::cotangent(self.node(mass), x).0)
    }
}

/// A form that can be continued to its poles.
///
/// Its first two parameters are about cotδ₀ and −d cotδ₀/ds in the middle of the bins. To hold the pole
/// fixed, they are solved for.
pub(crate) trait PoleForm<const N: usize>: Form<N> {
    const RULE: PoleRule;

    /// L(s) in the amplitude T = N/(D − L N), whose imaginary part makes T unitary.
    fn loop_function(&self) -> Loop;

    /// The polynomials N and D. The poles are the zeros of D − L N.
    fn fraction(&self, x: &[f64; N]) -> Fraction;

    /// All poles, some of them more than once.
    fn roots(&self, x: &[f64; N]) -> impl Iterator<Item = Root>;

    /// `x` with its first two parameters set to give a pole at `s`, where L has the value `function`.
    fn with_zero(&self, s_and_function: [Complex64; 2], x: &[f64; N]) -> [f64; N];

    /// The parameters under the names of the form's definition. They may be infinite or NaN.
    fn named(&self, x: &[f64; N]) -> Vec<(&'static str, f64)>;

    /// Where to start the parameters beyond the first two, beginning with zero.
    fn starts(&self) -> Vec<[f64; N]>;

    /// The first three parameters that give these cotangents of δ₀ at three masses, if it is linear in them.
    fn through(&self, _masses: [f64; 3], _cotangents: [f64; 3]) -> Option<[f64; N]> {
        None
    }

    /// `x` with its first two parameters set to give the resonance `pole`.
    fn with_pole(&self, pole: Pole, x: &[f64; N]) -> [f64; N] {
        let [s, function, _] = self.loop_function().at_pole(pole);
        self.with_zero([s, function], x)
    }

    fn pole(&self, x: &[f64; N]) -> Option<Root> {
        Self::RULE.choose(self.roots(x))
    }

    /// As [`Self::pole`], and faster if the resonance has moved little from `near`.
    fn pole_near(&self, x: &[f64; N], near: Option<Root>) -> Option<Root> {
        let followed = |near| self.loop_function().follow(&[self.fraction(x)], near)[0];

        let close = |near| followed(near).filter(|found| found.is_close_to(&near));
        near.and_then(close).or_else(|| self.pole(x))
    }

    /// k cotδ₀ at threshold, in 1/fm.
    fn inverse_scattering_length(&self, x: &[f64; N]) -> f64 {
        let pair = self.loop_function().pair;
        let mass = pair.threshold() + 1e-10;
        pair.momentum(mass) * Self::cotangent(self.node(mass), x).0 / HBAR_C
    }
}
