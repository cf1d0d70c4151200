//! One accept–reject trial in f32. `shaders/trial.wgsl` is the twin of this file.
//!
//! A trial is a point with cosθ ≥ 0 and χ < π. It stands for its four images (see
//! [`amplitude::squared_images`]), and one uniform number rejects it or picks an image.

use super::constants::{Constants, Q2_SCALE};
use num_complex::Complex;
use semilep_core::rng::threefry_each;
use semilep_physics::amplitude::{self, Angles, Helicities, LineShapes, Recoil};
use semilep_physics::bgl::FormFactors;
use std::f32::consts::{FRAC_PI_2, PI};

/// cosθ spans 1, cosθℓ spans 2 and χ spans π.
pub(crate) const FOLDED_ANGULAR_VOLUME: f64 = 2.0 * std::f64::consts::PI;

/// An event that is rejected this often is an error. No plan accepts under 5% of its trials.
pub(crate) const MAX_ATTEMPTS: u32 = 2048;

/// f32's π lies above the true one, and would let χ reach 2π.
const PI_BELOW: f32 = PI.next_down();
const PER_WORD: f32 = 1.0 / 2_147_483_648.0;

/// An attempt's words for the mass interval, the cell, the mass, q², cosθ, cosθℓ, χ and the decision.
#[inline(always)]
pub(crate) fn trial_words(event: [u32; 3], attempt: u32, key: [u32; 4]) -> [u32; 8] {
    let counter = |block: u32| [event[0], event[1], attempt << 1 | block, event[2]];
    let [[a, b, c, d], [e, f, g, h]] = threefry_each([counter(0), counter(1)], key);
    [a, b, c, d, e, f, g, h]
}

/// What depends on q² and the mass, but on no angle.
pub(crate) struct Hadronic {
    pub(crate) q2: f32,
    /// The part of the phase space that the mass table does not hold.
    pub(crate) phase_space: f32,
    pub(crate) shapes: LineShapes<f32>,
    pub(crate) helicities: [Helicities<f32>; 3],
}

/// q² runs from its lower to its upper limit as u (2 − u), which makes √λ smooth in u.
#[inline(always)]
pub(crate) fn hadronic(
    constants: &Constants,
    [s_re, s_im, p, available]: [f32; 4],
    [d_re, d_im]: [f32; 2],
    u: f32,
) -> Hadronic {
    let (mass, rest) = (constants.b_mass - available, 1.0 - u);
    let range = available * available - constants.lepton_mass_squared;
    let q2 = constants.lepton_mass_squared + range * (u * (2.0 - u));
    let root_kallen = rest * (range * (4.0 * constants.b_mass * mass + range * rest * rest)).sqrt();
    let recoil = Recoil {
        b_mass: constants.b_mass,
        mass,
        q2,
        root_kallen,
    };
    let x = q2 * Q2_SCALE as f32 - 1.0;
    let form_factors = FormFactors {
        g: form_factor(constants, 0, x),
        f: form_factor(constants, 1, x),
        f1: form_factor(constants, 2, x),
        f2: form_factor(constants, 3, x),
    };
    Hadronic {
        q2,
        phase_space: root_kallen * rest,
        shapes: LineShapes {
            s: Complex::new(s_re, s_im),
            p,
            d: Complex::new(d_re, d_im),
        },
        helicities: [
            amplitude::s_wave_helicities(
                &recoil,
                [form_factor(constants, 4, x), form_factor(constants, 5, x)],
            ),
            amplitude::p_wave_helicities(&recoil, &form_factors, constants.inverse_splitting),
            amplitude::d_wave_helicities(&recoil, constants.isgur_wise),
        ],
    }
}

#[inline(always)]
fn form_factor(constants: &Constants, which: usize, x: f32) -> f32 {
    let [c0, c1, c2, c3, c4, c5] = &constants.form_factors;
    quintic(
        [
            c0[which], c1[which], c2[which], c3[which], c4[which], c5[which],
        ],
        x,
    )
}

/// Estrin's scheme, whose chain of dependent operations is shorter than Horner's.
#[inline(always)]
fn quintic(c: [f32; 6], x: f32) -> f32 {
    let square = x * x;
    (c[0] + c[1] * x) + square * (c[2] + c[3] * x) + (square * square) * (c[4] + c[5] * x)
}

/// cos(πv) and sin(πv) for v in [0, 1], to 5e-7. A GPU's own functions may be off by 5e-4.
#[inline(always)]
fn cos_sin_pi(v: f32) -> (f32, f32) {
    let a = (0.5 - v) * PI;
    let sine = quintic(
        [
            1.0,
            -1.0 / 6.0,
            1.0 / 120.0,
            -1.0 / 5040.0,
            1.0 / 362_880.0,
            -1.0 / 39_916_800.0,
        ],
        a * a,
    );
    let cosine = quintic(
        [
            1.0,
            -0.5,
            1.0 / 24.0,
            -1.0 / 720.0,
            1.0 / 40320.0,
            -1.0 / 3_628_800.0,
        ],
        a * a,
    );
    (a * sine, cosine)
}

/// u within the envelope's `cell`.
#[inline(always)]
pub(crate) fn place_u(cell: u32, word: u32) -> f32 {
    ((cell >> 6 & 15) << 27 | word >> 5) as i32 as f32 * PER_WORD
}

/// χ/π, between 0 and 1.
#[inline(always)]
pub(crate) fn place_half_turns(word: u32) -> f32 {
    (word >> 9 | 1) as i32 as f32 * (256.0 * PER_WORD)
}

/// The angles within the envelope's `cell`, from the words for cosθ, cosθℓ and χ.
#[inline(always)]
pub(crate) fn place_angles(cell: u32, words: [u32; 3]) -> Angles<f32> {
    // The lowest bit is set so that neither cosine is zero, which has no sign.
    let cos_theta = ((cell >> 4 & 3) << 29 | words[0] >> 3 | 1) as i32 as f32 * PER_WORD;
    let cos_l = ((cell ^ 8) << 28 | words[1] >> 4 | 1) as i32 as f32 * PER_WORD;
    let (cos_chi, sin_chi) = cos_sin_pi(place_half_turns(words[2]));
    Angles::new(cos_theta, cos_l, cos_chi, sin_chi)
}

/// A proposed point and the weights of its four images.
pub(crate) struct Candidate {
    pub(crate) q2: f32,
    pub(crate) cos_theta: f32,
    pub(crate) cos_l: f32,
    /// χ/π.
    pub(crate) half_turns: f32,
    pub(crate) weights: [f32; 4],
}

#[inline(always)]
pub(crate) fn candidate<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
    constants: &Constants,
    at: &Hadronic,
    angles: &Angles<f32>,
    half_turns: f32,
) -> Candidate {
    let lepton = amplitude::lepton_weights(constants.lepton_mass_squared / at.q2);
    let [a, b, c, d] = amplitude::intensities::<f32, MASSIVE, D_WAVE, COHERENT>(
        &at.shapes,
        &at.helicities,
        angles,
        lepton,
    );
    let size = at.phase_space;
    Candidate {
        q2: at.q2,
        cos_theta: angles.cos_theta,
        cos_l: angles.cos_l,
        half_turns,
        weights: [size * a, size * b, size * c, size * d],
    }
}

/// What became of a candidate.
pub(crate) struct Decision {
    pub(crate) accepted: bool,
    /// False if the rate is above the envelope, or is not a number.
    pub(crate) bounded: bool,
    pub(crate) cos_theta: f32,
    pub(crate) chi: f32,
}

#[inline(always)]
pub(crate) fn decide(candidate: &Candidate, height: f32, word: u32) -> Decision {
    let level = (word >> 1) as i32 as f32 * PER_WORD * height;
    let first = candidate.weights[0];
    let second = first + candidate.weights[1];
    let third = second + candidate.weights[2];
    let total = third + candidate.weights[3];
    let turned = level >= second;
    let mirrored = level >= if turned { third } else { first };
    Decision {
        accepted: level < total,
        bounded: total <= height,
        cos_theta: if mirrored {
            -candidate.cos_theta
        } else {
            candidate.cos_theta
        },
        chi: chi(candidate.half_turns + if turned { 1.0 } else { 0.0 }),
    }
}

#[inline(always)]
pub(crate) fn chi(half_turns: f32) -> f32 {
    half_turns * PI_BELOW
}

/// The same cell as [`semilep_core::events::sign_cell`]: f32 rounds each of the three limits upwards.
#[inline(always)]
pub(crate) fn sign_cell(cos_l: f32, chi: f32) -> u32 {
    let cos_chi_positive = !(FRAC_PI_2..3.0 * FRAC_PI_2).contains(&chi);
    4 * u32::from(cos_l >= 0.0) + 2 * u32::from(cos_chi_positive) + u32::from(chi < PI)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sign_cells_agree_with_f64_on_both_sides_of_each_limit() {
        for limit in [FRAC_PI_2, PI, 3.0 * FRAC_PI_2] {
            for chi in [limit.next_down(), limit, limit.next_up()] {
                assert_eq!(
                    sign_cell(0.5, chi) as usize,
                    semilep_core::events::sign_cell(0.5, chi.into()),
                    "{chi}"
                );
            }
        }
        assert!(f64::from(chi(2.0)) < std::f64::consts::TAU);
    }
}
