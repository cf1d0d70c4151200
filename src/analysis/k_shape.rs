//! The K matrix (Du et al., Eq. 30) in parameters that stay finite, and its pole.
//!
//! With t = s − s₀, K = E_π u [(1 + γt)²/(α − βt) + g], where the unit u makes α about cotδ₀(s₀).
//! β = 0 is M_R = ∞. The parameters are α, β and, if g₁ or g₂ is free, γ and g.

use super::form::Shape;
use super::result::PoleKind;
use crate::physics::kinematics::{Pair, Pole};
use crate::physics::loops::sigma0;
use num_complex::Complex64;
use std::f64::consts::PI;

#[derive(Clone, Copy, Debug)]
pub(super) struct KShape {
    pair: Pair,
    centre: f64,
    unit: f64,
}

/// cotδ₀ = `scale` × E_π u/K + `offset`.
#[derive(Clone, Copy)]
pub(super) struct KNode {
    t: f64,
    scale: f64,
    offset: f64,
}

impl Shape<2> for KShape {
    type Node = KNode;

    fn node(&self, mass: f64) -> KNode {
        let rho = self.pair.phase_space(mass);
        KNode {
            t: mass * mass - self.centre,
            scale: (self.pair.light_energy(mass) * self.unit * rho).recip(),
            offset: -sigma0(self.pair, (mass * mass).into()).re / rho,
        }
    }

    #[inline(always)]
    fn cotangent(node: &KNode, &[alpha, beta]: &[f64; 2]) -> (f64, [f64; 2]) {
        (
            node.scale * (alpha - beta * node.t) + node.offset,
            [node.scale, -node.scale * node.t],
        )
    }
}

impl Shape<4> for KShape {
    type Node = KNode;

    fn node(&self, mass: f64) -> KNode {
        Shape::<2>::node(self, mass)
    }

    fn cotangent(node: &KNode, &[alpha, beta, gamma, g]: &[f64; 4]) -> (f64, [f64; 4]) {
        let (distance, coupling) = (alpha - beta * node.t, 1.0 + gamma * node.t);
        let denominator = coupling * coupling + g * distance;
        let slopes = [
            coupling * coupling,
            -node.t * coupling * coupling,
            -2.0 * node.t * coupling * distance,
            -distance * distance,
        ];
        let factor = node.scale / (denominator * denominator);
        (
            node.scale * distance / denominator + node.offset,
            slopes.map(|slope| factor * slope),
        )
    }
}

/// A pole by its rapidity η, where s = M² + m² + 2Mm coshη. Both sheets lie in one plane of η.
#[derive(Clone, Copy, Debug)]
pub(super) struct Root {
    rapidity: Complex64,
    pub(super) pole: Pole,
    pub(super) kind: PoleKind,
}

impl KShape {
    /// `mass` lies in the middle of the bins.
    pub(super) fn new(pair: Pair, mass: f64) -> Self {
        Self {
            pair,
            centre: mass * mass,
            unit: (pair.light_energy(mass) * pair.phase_space(mass)).recip(),
        }
    }

    /// s and E_π u Σ₀, each with its derivative by η. This is Eq. 14 continued through threshold.
    fn loop_at(&self, rapidity: Complex64) -> [[Complex64; 2]; 2] {
        let Pair { heavy, light } = self.pair;
        let (product, splitting) = (heavy * light, heavy * heavy - light * light);
        let exponential = rapidity.exp();
        let (even, odd) = (
            product * (exponential + exponential.inv()),
            product * (exponential - exponential.inv()),
        );
        let s = heavy * heavy + light * light + even;
        let (inverse, angle) = (s.inv(), Complex64::I * PI - rapidity);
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

    /// Newton's method on the zero of 1 − Σ₀K.
    fn root_from(
        &self,
        &[alpha, beta, gamma, g]: &[f64; 4],
        mut rapidity: Complex64,
    ) -> Option<Root> {
        const LONGEST_STEP: f64 = 0.5;
        for _ in 0..40 {
            let [[s, s_slope], [sigma, sigma_slope]] = self.loop_at(rapidity);
            let t = s - self.centre;
            let (distance, coupling) = (alpha - beta * t, 1.0 + gamma * t);
            let numerator = coupling * coupling + g * distance;
            let slope = -s_slope * (beta + sigma * (2.0 * gamma * coupling - g * beta))
                - sigma_slope * numerator;
            let step = (sigma * numerator - distance) / slope;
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

    /// The poles found from starts all over the plane, some of them more than once.
    pub(super) fn poles(&self, x: &[f64; 4]) -> impl Iterator<Item = Root> {
        let Pair { heavy, light } = self.pair;
        let bare_s = self.centre + x[0] / x[1].max(1e-9);
        let bare = ((bare_s - heavy * heavy - light * light) / (2.0 * heavy * light))
            .clamp(1.02, 20.0)
            .acosh();
        let starts = [(bare, -0.1), (1.2, -0.7), (0.3, -0.7), (0.05, 0.3)];
        starts
            .into_iter()
            .filter_map(|(re, im)| self.root_from(x, Complex64::new(re, im)))
    }

    /// The state on the real axis that is nearest to threshold, or else the lightest resonance.
    pub(super) fn pole(&self, x: &[f64; 4]) -> Option<Root> {
        let threshold = self.pair.threshold();
        let rank = |root: &Root| match root.kind {
            PoleKind::Resonance => root.pole.mass,
            _ => threshold - root.pole.mass,
        };
        self.poles(x).min_by(|a, b| rank(a).total_cmp(&rank(b)))
    }

    /// As [`Self::pole`], and faster if the resonance has moved little from `near`.
    pub(super) fn pole_near(&self, x: &[f64; 4], near: Option<Root>) -> Option<Root> {
        let followed = near
            .filter(|near| near.kind == PoleKind::Resonance)
            .and_then(|near| {
                let found = self.root_from(x, near.rapidity)?;
                (found.kind == PoleKind::Resonance
                    && (found.rapidity - near.rapidity).norm_sqr() < 0.25)
                    .then_some(found)
            });
        followed.or_else(|| self.pole(x))
    }

    /// α and β that give a resonance `pole`, for given γ and g. The pole condition is linear in them.
    pub(super) fn with_pole(&self, pole: Pole, gamma: f64, g: f64) -> [f64; 2] {
        let Pair { heavy, light } = self.pair;
        let rapidity = ((pole.s() - heavy * heavy - light * light) / (2.0 * heavy * light)).acosh();
        let [[s, _], [sigma, _]] = self.loop_at(rapidity);
        let t = s - self.centre;
        let distance = (1.0 + gamma * t).powi(2) / (sigma.inv() - g);
        let beta = -distance.im / t.im;
        [distance.re + beta * t.re, beta]
    }

    /// M_R, g₀ and g₁ where they are real and finite, and g₂.
    pub(super) fn couplings(&self, &[alpha, beta, gamma, g]: &[f64; 4]) -> ([Option<f64>; 3], f64) {
        let size = (self.unit / beta).sqrt();
        let all = [
            (self.centre + alpha / beta).sqrt(),
            size * (1.0 - gamma * self.centre),
            size * gamma,
        ];
        (
            all.map(|value| value.is_finite().then_some(value)),
            self.unit * g,
        )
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
