//! An event's lepton amplitudes, split into the parts whose sizes and phase a fit can change.

use super::bin_weights::BinWeights;
use crate::events::{Event, MassBins};
use crate::physics::Model;
use crate::physics::amplitude::{Angles, Helicities, Term, flip_term, non_flip_term};
use crate::physics::bgl;
use num_complex::Complex64;

const SHAPE_INTERVALS: usize = 256;
/// The middle of the range of z, about which the S wave's slope pivots.
const PIVOT: f64 = 0.03;

/// One lepton amplitude is ρ (f + γ g + η l) + r e^{iΔ} (1 + p z) s + d·`d`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Waves {
    /// The P wave's transverse parts, from the form factors f and g.
    pub(crate) f: Complex64,
    pub(crate) g: Complex64,
    /// The P wave's longitudinal and time-like part.
    pub(crate) l: f64,
    pub(crate) s: Complex64,
    pub(crate) z: f64,
    pub(crate) d: Complex64,
}

/// The line shapes within one mass bin, with the P wave's phase taken out.
#[derive(Clone, Debug)]
struct Shapes {
    /// The part of the bin that the model's mass range leaves.
    masses: (f64, f64),
    /// Evenly spaced in √(M − threshold), in which they are smooth.
    table: Vec<[Complex64; 3]>,
    start: f64,
    per_step: f64,
}

/// The model's amplitudes, with each bin's mean S-wave phase divided out.
///
/// Within a bin, size and phase still vary with the mass as the model's do. A fit then returns the
/// phase of [`BinWeights`] for the model's own events, with no shift from the bin's width.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub(crate) model: Model,
    pub(crate) bins: MassBins,
    pub(crate) weights: BinWeights,
    /// r and d of the model itself, for ρ = 1.
    pub(crate) true_sizes: [f64; 2],
    shapes: Vec<Shapes>,
}

/// What does not depend on the angles.
pub(crate) struct Hadronic {
    shapes: [Complex64; 3],
    helicities: [Helicities; 3],
    /// The square roots of the factors of |a|² and |b|².
    scales: [f64; 2],
    z: f64,
}

impl Template {
    pub(crate) fn new(model: &Model, bins: &MassBins) -> Self {
        let weights = BinWeights::of_asymmetries(model, bins);
        let threshold = model.channel().pair().threshold();
        // The bare line shapes, so that a wave can be fitted although the model lacks it.
        let bare = |mass| {
            [
                model.s_wave().line_shape(mass),
                model.d_wave().line_shape(mass),
            ]
        };
        let of_bin = |(masses, phase): ((f64, f64), &Complex64)| {
            let masses = super::bin_weights::covered(model, masses);
            let [start, end] = [masses.0, masses.1].map(|mass| (mass - threshold).max(0.0).sqrt());
            let step = (end - start).max(1e-9) / SHAPE_INTERVALS as f64;
            let row = |i: usize| {
                let mass = threshold + (start + step * i as f64).powi(2);
                let ([s, d], p) = (bare(mass), model.line_shapes(mass)[1]);
                let turn = Complex64::cis(-model.p_wave().phase(mass));
                [s * turn * phase.conj(), p.norm().into(), d * turn]
            };
            Shapes {
                masses,
                table: (0..=SHAPE_INTERVALS).map(row).collect(),
                start,
                per_step: step.recip(),
            }
        };
        let anywhere = 2.2;
        let ([s, _, d], [bare_s, bare_d]) = (model.line_shapes(anywhere), bare(anywhere));
        Self {
            shapes: bins
                .ranges()
                .zip(weights.model_phases())
                .map(of_bin)
                .collect(),
            true_sizes: [s / bare_s, d / bare_d]
                .map(|size| if size.is_finite() { size.re } else { 0.0 }),
            model: model.clone(),
            bins: bins.clone(),
            weights,
        }
    }

    /// Whether the amplitude b contributes besides a.
    pub(crate) fn is_massive(&self) -> bool {
        self.model.lepton().mass() > 0.0
    }

    pub(crate) fn masses(&self, bin: usize) -> (f64, f64) {
        self.shapes[bin].masses
    }

    /// Resolution and rounding can put an event just outside phase space, or on its edge, where the
    /// rate vanishes. Such an event is moved inside.
    pub(crate) fn hadronic(&self, bin: usize, q2: f64, mass: f64) -> Hadronic {
        let (own, threshold) = (&self.shapes[bin], self.model.channel().pair().threshold());
        let mass = mass.max(threshold + 1e-8);
        let (lowest, highest) = self.model.q2_range(mass);
        let q2 = q2.min(highest - 1e-6).max(lowest * (1.0 + 1e-6));
        let position = (((mass - threshold).sqrt() - own.start) * own.per_step)
            .clamp(0.0, SHAPE_INTERVALS as f64);
        let row = (position as usize).min(SHAPE_INTERVALS - 1);
        let (below, above) = (own.table[row], own.table[row + 1]);
        Hadronic {
            shapes: std::array::from_fn(|i| {
                below[i] + (above[i] - below[i]) * (position - row as f64)
            }),
            helicities: self.model.helicities(q2, mass),
            scales: self.model.rate_factors(q2, mass).map(f64::sqrt),
            z: bgl::z(q2) - PIVOT,
        }
    }

    /// The amplitudes a and b. The rate is the sum of their squares.
    pub(crate) fn waves(&self, bin: usize, event: &Event) -> [Waves; 2] {
        self.hadronic(bin, event.q2, event.m_dpi)
            .waves(&angles_of(event))
    }

    /// The model's rate as c + Re(k e^{iΔ}), if the bin's phase is turned to Δ.
    pub(crate) fn rate(&self, waves: &[Waves; 2]) -> (f64, Complex64) {
        let [r, d] = self.true_sizes;
        waves
            .iter()
            .fold((0.0, Complex64::ZERO), |(steady, turning), part| {
                let (s, rest) = (part.s * r, part.f + part.g + part.l + part.d * d);
                (
                    steady + s.norm_sqr() + rest.norm_sqr(),
                    turning + 2.0 * s * rest.conj(),
                )
            })
    }
}

pub(crate) fn angles_of(event: &Event) -> Angles {
    let (sin_chi, cos_chi) = event.chi.sin_cos();
    Angles::new(event.cos_theta, event.cos_theta_l, cos_chi, sin_chi)
}

impl Hadronic {
    pub(crate) fn waves(&self, angles: &Angles) -> [Waves; 2] {
        let massive = self.scales[1] > 0.0;
        let flip = if massive {
            self.split(flip_term, angles, self.scales[1])
        } else {
            Waves::default()
        };
        [self.split(non_flip_term, angles, self.scales[0]), flip]
    }

    #[inline(always)]
    fn split(
        &self,
        term: impl Fn(usize, &Helicities, &Angles) -> Term,
        angles: &Angles,
        scale: f64,
    ) -> Waves {
        let [s, p, d] = &self.helicities;
        let mean = 0.5 * (p.plus + p.minus);
        let whole = term(1, p, angles);
        let from_f = term(
            1,
            &Helicities {
                plus: mean,
                minus: mean,
                ..*p
            },
            angles,
        )
        .transverse;
        let p_size = scale * self.shapes[1].re;
        Waves {
            f: from_f * p_size,
            g: (whole.transverse - from_f) * p_size,
            l: whole.longitudinal * p_size,
            s: self.shapes[0] * (scale * term(0, s, angles).longitudinal),
            z: self.z,
            d: self.shapes[2] * term(2, d, angles).total() * scale,
        }
    }
}
