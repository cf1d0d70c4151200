//! Helicity amplitudes and the angular amplitude, written once for f64 and for f32 lanes.
//!
//! `shaders/rate.wgsl` is the twin of this file, with the same names. Everything here is
//! branch-free and inlined, so that a loop over events vectorises.

use super::bgl::FormFactors;
use num_complex::Complex;

/// f32 or f64.
pub trait Real: num_traits::Float {
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
}

const SQRT_3: f64 = 1.732_050_807_568_877_2;
const SQRT_5: f64 = 2.236_067_977_499_79;
const SQRT_2: f64 = std::f64::consts::SQRT_2;

/// A point in q² and the Dπ mass.
#[derive(Clone, Copy, Debug)]
pub struct Recoil<T = f64> {
    pub b_mass: T,
    pub mass: T,
    pub q2: T,
    /// √λ(M_B², M², q²).
    pub root_kallen: T,
}

impl<T: Real> Recoil<T> {
    #[inline(always)]
    fn mass_splitting(&self) -> T {
        (self.b_mass - self.mass) * (self.b_mass + self.mass)
    }
}

/// H₀, H₊, H₋ and H_t of one wave, each times √q², which keeps them finite at q² = 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Helicities<T = f64> {
    pub zero: T,
    pub plus: T,
    pub minus: T,
    pub time: T,
}

/// The form factors are P and P₀.
#[inline(always)]
pub fn s_wave_helicities<T: Real>(recoil: &Recoil<T>, form_factors: [T; 2]) -> Helicities<T> {
    Helicities {
        zero: recoil.root_kallen * form_factors[0],
        plus: T::zero(),
        minus: T::zero(),
        time: recoil.mass_splitting() * form_factors[1],
    }
}

/// `inverse_splitting` is 1/(M_B² − M*²), which continues F₁ away from the D* mass.
#[inline(always)]
pub fn p_wave_helicities<T: Real>(
    recoil: &Recoil<T>,
    form_factors: &FormFactors<T>,
    inverse_splitting: T,
) -> Helicities<T> {
    let (root_q2, half_kallen) = (recoil.q2.sqrt(), T::of(0.5) * recoil.root_kallen);
    Helicities {
        zero: form_factors.f1 * recoil.mass_splitting() * inverse_splitting,
        plus: root_q2 * (form_factors.f - half_kallen * form_factors.g),
        minus: root_q2 * (form_factors.f + half_kallen * form_factors.g),
        time: half_kallen * form_factors.f2,
    }
}

/// Heavy-quark theory to order 1/m, with the parameters of arXiv:1711.03110.
///
/// `isgur_wise` holds τ(1), its relative slope, τ₁ and τ₂.
#[inline(always)]
pub fn d_wave_helicities<T: Real>(recoil: &Recoil<T>, isgur_wise: [T; 4]) -> Helicities<T> {
    let [tau_at_rest, slope, tau1, tau2] = isgur_wise;
    let (one, two) = (T::one(), T::of(2.0));
    let (epsilon_b, epsilon_c) = (T::of(0.5 / 4.71), T::of(0.5 / 1.31));
    let Recoil {
        b_mass,
        mass,
        q2,
        root_kallen,
    } = *recoil;
    let r = mass * b_mass.recip();
    let per_masses = (two * b_mass * mass).recip();
    let w = (b_mass * b_mass + mass * mass - q2) * per_masses;
    let u = root_kallen * per_masses;

    let tau = tau_at_rest * (one + slope * (w - one));
    let beauty = epsilon_b * (T::of(1.2) - (two * w + one) * tau1 - tau2);
    let y = beauty + epsilon_c * (tau1 - tau2);
    let k_v = tau * (one + y);
    let k1 = tau * (w + one + (w - one) * y);
    let k2 = two * epsilon_c * tau1 * tau;
    let k3 = -tau * (one + beauty - epsilon_c * (tau1 + tau2));

    let size = u * (b_mass * mass).sqrt();
    let longitudinal = size * T::of(SQRT_2 / SQRT_3) * b_mass;
    let transverse = size * q2.sqrt() * T::of(1.0 / SQRT_2);
    Helicities {
        zero: longitudinal * ((w - r) * k1 + u * u * (k3 + r * k2)),
        plus: transverse * (k1 - u * k_v),
        minus: transverse * (k1 + u * k_v),
        time: longitudinal * u * (k1 + (one - r * w) * k2 + (w - r) * k3),
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Angles<T = f64> {
    pub cos_theta: T,
    pub sin_theta: T,
    pub cos_l: T,
    pub sin_l: T,
    pub cos_chi: T,
    pub sin_chi: T,
}

impl<T: Real> Angles<T> {
    #[inline(always)]
    pub fn new(cos_theta: T, cos_l: T, cos_chi: T, sin_chi: T) -> Self {
        let sine = |cosine: T| ((T::one() - cosine) * (T::one() + cosine)).sqrt();
        Self {
            cos_theta,
            sin_theta: sine(cos_theta),
            cos_l,
            sin_l: sine(cos_l),
            cos_chi,
            sin_chi,
        }
    }

    /// Y⁰ and Y¹ of wave `l`.
    #[inline(always)]
    fn harmonics(&self, l: usize) -> (T, T) {
        let (x, sine) = (self.cos_theta, self.sin_theta);
        match l {
            0 => (T::one(), T::zero()),
            1 => (T::of(SQRT_3) * x, T::of(SQRT_3 / SQRT_2) * sine),
            _ => (
                T::of(1.5 * SQRT_5) * x * x - T::of(0.5 * SQRT_5),
                T::of(SQRT_3 * SQRT_5 / SQRT_2) * sine * x,
            ),
        }
    }
}

/// One wave's part of a lepton amplitude, without its line shape.
#[derive(Clone, Copy, Debug)]
pub struct Term<T = f64> {
    /// Independent of χ.
    pub longitudinal: T,
    /// Changes sign under χ → χ + π.
    pub transverse: Complex<T>,
}

impl Term {
    pub fn total(&self) -> Complex<f64> {
        self.transverse + self.longitudinal
    }
}

/// Wave `l` in a = (1 − c) e^{iχ} T₊ − (1 + c) e^{−iχ} T₋ − √2 sinθℓ L₀, with c = cosθℓ.
#[inline(always)]
pub fn non_flip_term<T: Real>(l: usize, h: &Helicities<T>, angles: &Angles<T>) -> Term<T> {
    let (y0, y1) = angles.harmonics(l);
    let (plus, minus) = (
        (T::one() - angles.cos_l) * h.plus,
        (T::one() + angles.cos_l) * h.minus,
    );
    Term {
        longitudinal: T::of(-SQRT_2) * angles.sin_l * y0 * h.zero,
        transverse: Complex::new(
            (plus - minus) * angles.cos_chi,
            (plus + minus) * angles.sin_chi,
        ) * y1,
    }
}

/// Wave `l` in b = sinθℓ (e^{iχ} T₊ + e^{−iχ} T₋) − √2 (c L₀ − L_t), which needs a lepton mass.
#[inline(always)]
pub fn flip_term<T: Real>(l: usize, h: &Helicities<T>, angles: &Angles<T>) -> Term<T> {
    let (y0, y1) = angles.harmonics(l);
    Term {
        longitudinal: T::of(-SQRT_2) * y0 * (angles.cos_l * h.zero - h.time),
        transverse: Complex::new(
            (h.plus + h.minus) * angles.cos_chi,
            (h.plus - h.minus) * angles.sin_chi,
        ) * (y1 * angles.sin_l),
    }
}

/// A₀, A₁ and A₂ with the phase of A₁ taken out of all three.
#[derive(Clone, Copy, Debug)]
pub struct LineShapes<T = f64> {
    pub s: Complex<T>,
    pub p: T,
    pub d: Complex<T>,
}

/// The squared amplitude at a point, and at its images under cosθ → −cosθ, χ → χ + π, and both.
///
/// The images only change signs, so they come almost free. Their sum has no interference between
/// odd and even waves, which makes it far flatter than the rate and cheap to sample.
#[inline(always)]
pub(crate) fn squared_images<T: Real, const D_WAVE: bool>(
    shapes: &LineShapes<T>,
    [s, p, d]: [Term<T>; 3],
) -> [T; 4] {
    let even = shapes.s * s.longitudinal;
    let odd = shapes.p * p.longitudinal;
    let (mut along, mut mirrored) = (even + odd, even - odd);
    let mut across = p.transverse * shapes.p;
    let mut across_mirrored = across;
    if D_WAVE {
        let (longitudinal, transverse) = (shapes.d * d.longitudinal, shapes.d * d.transverse);
        (along, mirrored) = (along + longitudinal, mirrored + longitudinal);
        (across, across_mirrored) = (across + transverse, across - transverse);
    }
    [
        (along + across).norm_sqr(),
        (mirrored + across_mirrored).norm_sqr(),
        (along - across).norm_sqr(),
        (mirrored - across_mirrored).norm_sqr(),
    ]
}

/// As [`squared_images`], for the sum of the waves' own squares.
#[inline(always)]
fn incoherent_images<T: Real>(shapes: &LineShapes<T>, [s, p, d]: [Term<T>; 3]) -> [T; 4] {
    let s_wave = shapes.s.norm_sqr() * s.longitudinal * s.longitudinal;
    let (p_size, d_size) = (shapes.p * shapes.p, shapes.d.norm_sqr());
    let same = s_wave
        + p_size * (p.transverse + p.longitudinal).norm_sqr()
        + d_size * (d.transverse + d.longitudinal).norm_sqr();
    // Within one wave, either image reverses the longitudinal part against the transverse one.
    let reversed = s_wave
        + p_size * (p.transverse - p.longitudinal).norm_sqr()
        + d_size * (d.transverse - d.longitudinal).norm_sqr();
    [same, reversed, reversed, same]
}

#[inline(always)]
fn images<T: Real, const D_WAVE: bool, const COHERENT: bool>(
    shapes: &LineShapes<T>,
    terms: [Term<T>; 3],
) -> [T; 4] {
    if COHERENT {
        squared_images::<T, D_WAVE>(shapes, terms)
    } else {
        incoherent_images(shapes, terms)
    }
}

/// The weights of |a|² and |b|²: (1 − r)² and r (1 − r)², with r = mℓ²/q².
#[inline(always)]
pub fn lepton_weights<T: Real>(r: T) -> [T; 2] {
    let non_flip = (T::one() - r) * (T::one() - r);
    [non_flip, r * non_flip]
}

/// q² (1 − r)² (|a|² + r |b|²) at the four images of `squared_images`. The first is the point itself.
#[inline(always)]
pub fn intensities<T: Real, const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
    shapes: &LineShapes<T>,
    [s, p, d]: &[Helicities<T>; 3],
    angles: &Angles<T>,
    [non_flip, flip]: [T; 2],
) -> [T; 4] {
    let a = images::<T, D_WAVE, COHERENT>(
        shapes,
        [
            non_flip_term(0, s, angles),
            non_flip_term(1, p, angles),
            non_flip_term(2, d, angles),
        ],
    );
    if !MASSIVE {
        return a;
    }
    let b = images::<T, D_WAVE, COHERENT>(
        shapes,
        [
            flip_term(0, s, angles),
            flip_term(1, p, angles),
            flip_term(2, d, angles),
        ],
    );
    [
        non_flip * a[0] + flip * b[0],
        non_flip * a[1] + flip * b[1],
        non_flip * a[2] + flip * b[2],
        non_flip * a[3] + flip * b[3],
    ]
}
