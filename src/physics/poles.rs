//! The poles of an elastic amplitude T = N/(D − L N), where D and N are polynomials in s.
//!
//! They are found in the rapidity η, with s = M² + m² + 2Mm coshη, since both sheets lie in one plane of η.

use super::kinematics::{Pair, Pole};
use num_complex::Complex64;
use std::f64::consts::PI;

/// A function's value and its derivative.
pub(crate) type Sloped = [Complex64; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PoleKind {
    Resonance,
    /// On the real axis below threshold, on the second sheet.
    VirtualState,
    /// On the real axis below threshold, on the first sheet.
    BoundState,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Root {
    rapidity: Complex64,
    pub(crate) pole: Pole,
    pub(crate) kind: PoleKind,
}

/// Which of several poles is the pole, in a fit and in the truth that it should find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PoleRule {
    /// The state on the real axis that is nearest to threshold, or else the lightest resonance.
    LightestState,
    /// The lightest resonance, and a state on the real axis only if there is none.
    LightestResonance,
}

impl PoleRule {
    pub(crate) fn choose(self, roots: impl IntoIterator<Item = Root>) -> Option<Root> {
        let rank = |root: &Root| match root.kind {
            PoleKind::Resonance => (self == Self::LightestState, root.pole.mass),
            _ => (self == Self::LightestResonance, -root.pole.mass),
        };
        let order = |a: &Root, b: &Root| {
            rank(a)
                .0
                .cmp(&rank(b).0)
                .then(rank(a).1.total_cmp(&rank(b).1))
        };
        roots.into_iter().min_by(order)
    }

    /// Whether `root` is chosen before any heavier resonance.
    pub(crate) fn prefers(self, root: &Root) -> bool {
        self == Self::LightestState || root.kind == PoleKind::Resonance
    }
}

/// The function L, whose imaginary part makes the amplitude unitary.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    pub(crate) pair: Pair,
    pub(crate) unit: f64,
    /// L is `unit` × E_π Σ₀, as in the K matrix, and not the Breit–Wigner's `unit` × iρ.
    pub(crate) dispersive: bool,
}

impl Loop {
    /// s and L, with derivatives by η. This is Eq. 14 of Du et al. continued through threshold.
    fn at(&self, rapidity: Complex64) -> [Sloped; 2] {
        let Pair { heavy, light } = self.pair;
        let (product, splitting) = (heavy * light, heavy * heavy - light * light);
        let exponential = rapidity.exp();
        let (even, odd) = (
            product * (exponential + exponential.inv()),
            product * (exponential - exponential.inv()),
        );
        let s = heavy * heavy + light * light + even;
        let (inverse, angle) = (s.inv(), Complex64::I * PI - rapidity);
        if !self.dispersive {
            let factor = Complex64::I * inverse * (self.unit / (16.0 * PI));
            return [
                [s, odd],
                [factor * odd, factor * (even - odd * odd * inverse)],
            ];
        }
        let unequal = splitting * (heavy / light).ln();
        let numerator = (odd * angle - unequal) * inverse;
        let sigma = numerator + unequal / self.pair.threshold().powi(2);
        let sigma_slope = (even * angle - odd - numerator * odd) * inverse;
        let factor = root(inverse) * (self.unit / (32.0 * PI * PI));
        let (energy, energy_slope) = (
            (s - splitting) * factor,
            0.5 * (1.0 + splitting * inverse) * factor * odd,
        );
        [
            [s, odd],
            [energy * sigma, energy_slope * sigma + energy * sigma_slope],
        ]
    }

    fn cosh_of(&self, s: Complex64) -> Complex64 {
        let Pair { heavy, light } = self.pair;
        (s - heavy * heavy - light * light) / (2.0 * heavy * light)
    }

    /// s and L at a resonance.
    pub(crate) fn at_pole(&self, pole: Pole) -> [Complex64; 2] {
        self.at(self.cosh_of(pole.s()).acosh())
            .map(|[value, _]| value)
    }

    /// Newton's method. `fraction` gives D and N at s, with derivatives by s.
    fn root_from(
        &self,
        fraction: impl Fn(Complex64) -> [Sloped; 2],
        mut rapidity: Complex64,
    ) -> Option<Root> {
        const LONGEST_STEP: f64 = 0.5;
        for _ in 0..40 {
            let [[s, s_slope], [own, own_slope]] = self.at(rapidity);
            let [[below, below_slope], [above, above_slope]] = fraction(s);
            let slope = s_slope * (below_slope - own * above_slope) - own_slope * above;
            let step = (own * above - below) / slope;
            let length = step.norm_sqr().sqrt();
            rapidity += step * (LONGEST_STEP / length).min(1.0);
            if length < 1e-6 {
                return classify(rapidity, s + s_slope * step);
            }
            if !(rapidity.im.abs() < PI && rapidity.re.abs() < 6.0) {
                break;
            }
        }
        None
    }

    /// The poles found from starts all over the plane, some of them more than once. One start is at
    /// `bare_s`, where D vanishes, and there are more if D has a higher `degree` than one.
    pub(crate) fn roots(
        self,
        fraction: impl Fn(Complex64) -> [Sloped; 2],
        bare_s: f64,
        degree: usize,
    ) -> impl Iterator<Item = Root> {
        const STARTS: [(f64, f64); 9] = [
            (1.2, -0.7),
            (0.3, -0.7),
            (0.05, 0.3),
            (0.5, -0.05),
            (1.9, -0.3),
            (1.0, -1.3),
            (1.1, -0.05),
            (1.6, -0.05),
            (2.4, -1.0),
        ];
        let bare = self.cosh_of(bare_s.into()).re.clamp(1.02, 20.0).acosh();
        let starts = [(bare, -0.1)]
            .into_iter()
            .chain(STARTS.into_iter().take(3 * degree));
        starts.filter_map(move |(re, im)| self.root_from(&fraction, Complex64::new(re, im)))
    }

    /// The resonance that has moved little from `near`, if there is one.
    pub(crate) fn follow(
        &self,
        fraction: impl Fn(Complex64) -> [Sloped; 2],
        near: Root,
    ) -> Option<Root> {
        let is_resonance = |root: &Root| root.kind == PoleKind::Resonance;
        let found = self.root_from(fraction, Some(near).filter(is_resonance)?.rapidity);
        found.filter(|found| {
            is_resonance(found) && (found.rapidity - near.rapidity).norm_sqr() < 0.25
        })
    }
}

/// The principal root of a number with a positive real part, without trigonometry.
fn root(z: Complex64) -> Complex64 {
    let re = (0.5 * (z.norm_sqr().sqrt() + z.re)).sqrt();
    Complex64::new(re, 0.5 * z.im / re)
}

/// Refuses complex zeros on the first sheet, and all beyond the Adler zero, where K means nothing.
fn classify(rapidity: Complex64, s: Complex64) -> Option<Root> {
    let kind = match (rapidity.re.abs() < 1e-5, rapidity.im < 0.0) {
        _ if rapidity.im.abs() > 0.5 * PI => return None,
        (false, false) => return None,
        (false, true) => PoleKind::Resonance,
        (true, true) => PoleKind::VirtualState,
        (true, false) => PoleKind::BoundState,
    };
    let mass = root(s);
    let width = if kind == PoleKind::Resonance {
        2.0 * mass.im.abs()
    } else {
        0.0
    };
    Some(Root {
        rapidity: Complex64::new(rapidity.re.abs(), rapidity.im),
        pole: Pole {
            mass: mass.re,
            width,
        },
        kind,
    })
}
