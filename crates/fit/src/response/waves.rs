//! The rate as a function of the waves' sizes and phase, at one event and integrated over many.

use nalgebra::{SMatrix, SVector};
use num_complex::Complex64;
use semilep_core::math::elementary::cos_sin;
use std::array::from_fn;

/// The parameters of one mass bin, at the positions that [`parameter`] names.
pub type Parameters = SVector<f64, { parameter::COUNT }>;

pub mod parameter {
    /// ρ, r and d: real factors on the P, S and D wave's amplitudes. This ρ is not the phase space.
    pub const P_SIZE: usize = 0;
    pub const S_SIZE: usize = 1;
    pub(crate) const D_SIZE: usize = 2;
    /// Δ = δ₀ − δ₁. r can have either sign, so Δ is known modulo π.
    pub(crate) const PHASE: usize = 3;
    /// γ and η, factors on the model's g/f and F₁/f.
    pub(crate) const G_RATIO: usize = 4;
    pub(crate) const LONGITUDINAL_RATIO: usize = 5;
    /// p, the S wave's slope in the form factors' conformal variable z, on top of the model's.
    pub(crate) const S_SLOPE: usize = 6;

    /// The numbers of sizes, of parameters that a bin has to itself, of those that all bins share, and of all.
    pub(crate) const SIZES: usize = 3;
    pub(crate) const OWN: usize = 4;
    pub(crate) const SHARED: usize = 3;
    pub(crate) const COUNT: usize = OWN + SHARED;
}

use parameter::*;

/// One lepton amplitude is ρ (f + γ g + η l) + r e^{iΔ} (1 + p z) s + d·`d`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Waves {
    /// The P wave's transverse parts, from the form factors f and g.
    pub(crate) f: Complex64,
    pub(crate) g: Complex64,
    /// The P wave's longitudinal and time-like part.
    pub(crate) l: f64,
    pub(crate) s: Complex64,
    pub(crate) z: f64,
    pub(crate) d: Complex64,
}

/// `x` without the other two waves.
pub(crate) fn alone(x: &Parameters, wave: usize) -> Parameters {
    x.map_with_location(|i, _, value| if i < SIZES && i != wave { 0.0 } else { value })
}

/// The P, S and D wave's amplitudes, in the order of their sizes among the parameters.
pub(crate) fn amplitudes_at(x: &Parameters) -> impl Fn(&Waves) -> [Complex64; SIZES] + use<> {
    let (x, turned) = (*x, Complex64::from_polar(x[S_SIZE], x[PHASE]));
    move |part| {
        [
            (part.f + part.g * x[G_RATIO] + part.l * x[LONGITUDINAL_RATIO]) * x[P_SIZE],
            turned * part.s * (1.0 + x[S_SLOPE] * part.z),
            part.d * x[D_SIZE],
        ]
    }
}

/// At single events: the rate, and the rate without interference.
pub(crate) fn rates_at(x: &Parameters) -> impl Fn(&[Waves; 2]) -> [f64; 2] + use<> {
    let amplitudes = amplitudes_at(x);
    move |waves| {
        waves.iter().fold([0.0; 2], |[whole, apart], part| {
            let [p, s, d] = amplitudes(part);
            [
                whole + (p + s + d).norm_sqr(),
                apart + p.norm_sqr() + s.norm_sqr() + d.norm_sqr(),
            ]
        })
    }
}

/// With γ, η and p given, the rate has eight terms: |P|², |S|², |D|², and the real parts of P*S, P*iS,
/// P*D, S*D and (iS)*D.
pub(crate) type Terms = SVector<f64, 8>;

/// What multiplies each of the [`Terms`].
pub(crate) fn coefficients(x: &Parameters) -> Terms {
    let (p, s, d) = (
        x[P_SIZE],
        Complex64::from_polar(x[S_SIZE], x[PHASE]),
        x[D_SIZE],
    );
    let [with_p, with_d] = [p, d].map(|size| 2.0 * size * s);
    Terms::from([
        p * p,
        s.norm_sqr(),
        d * d,
        with_p.re,
        with_p.im,
        2.0 * p * d,
        with_d.re,
        with_d.im,
    ])
}

/// The terms of one event, for the model's γ, η and p.
pub(crate) fn terms_of(waves: &[Waves]) -> Terms {
    let of_part = |w: &Waves| {
        let p = w.f + w.g + w.l;
        let (with_p, with_d) = (p * w.s.conj(), w.d * w.s.conj());
        Terms::from([
            p.norm_sqr(),
            w.s.norm_sqr(),
            w.d.norm_sqr(),
            with_p.re,
            with_p.im,
            (p * w.d.conj()).re,
            with_d.re,
            with_d.im,
        ])
    };
    waves.iter().map(of_part).sum()
}

/// The integrals of Re(eᵢ* eⱼ) over the accepted phase space, for e = f, g, l, s, is, zs, izs and d.
#[derive(Clone, Debug, Default)]
pub struct NormalisationIntegrals {
    pub products: SMatrix<f64, 8, 8>,
    pub(crate) volume: f64,
}

fn basis(w: &Waves) -> [Complex64; 8] {
    let turned = w.s * Complex64::I;
    [
        w.f,
        w.g,
        w.l.into(),
        w.s,
        turned,
        w.s * w.z,
        turned * w.z,
        w.d,
    ]
}

impl NormalisationIntegrals {
    pub fn add(&mut self, volume: f64, waves: &[Waves]) {
        self.volume += volume;
        for basis in waves.iter().map(basis) {
            for part in [basis.map(|e| e.re), basis.map(|e| e.im)].map(SVector::from) {
                self.products += part * volume * part.transpose();
            }
        }
    }

    /// The same integrals for the directions of `orientation`. Only the first `rows` are filled.
    #[inline(always)]
    pub(crate) fn along(
        &self,
        orientation: &Orientation,
        rows: usize,
    ) -> [[f64; DIRECTIONS]; DIRECTIONS] {
        let (mut mixed, mut along) = ([[0.0; DIRECTIONS]; 8], [[0.0; DIRECTIONS]; DIRECTIONS]);
        for (mixed, products) in mixed.iter_mut().zip(&self.products.data.0) {
            *mixed = orientation.directions(products);
        }
        for (row, along) in along[..rows].iter_mut().enumerate() {
            let mut column = [0.0; 8];
            column
                .iter_mut()
                .zip(&mixed)
                .for_each(|(entry, mixed)| *entry = mixed[row]);
            *along = orientation.directions(&column);
        }
        along
    }

    /// The integrals of the [`Terms`], for the γ, η and p of `x`.
    #[inline]
    pub(crate) fn terms(&self, x: &Parameters) -> Terms {
        let (t, slope) = (&self.products, x[S_SLOPE]);
        let p = t.column(0) + t.column(1) * x[G_RATIO] + t.column(2) * x[LONGITUDINAL_RATIO];
        Terms::from([
            p[0] + p[1] * x[G_RATIO] + p[2] * x[LONGITUDINAL_RATIO],
            t[(3, 3)] + slope * (2.0 * t[(3, 5)] + slope * t[(5, 5)]),
            t[(7, 7)],
            p[3] + slope * p[5],
            p[4] + slope * p[6],
            p[7],
            t[(3, 7)] + slope * t[(5, 7)],
            t[(4, 7)] + slope * t[(6, 7)],
        ])
    }

    /// The integrals of the P, S and D wave at unit size.
    pub fn of_waves(&self, x: &Parameters) -> [f64; SIZES] {
        let along = self.along(&Orientation::of(x), SIZES);
        from_fn(|wave| along[wave][wave])
    }
}

pub(crate) const DIRECTIONS: usize = 8;

/// The parameters but for the sizes, with Δ as its cosine and sine.
#[derive(Clone, Copy)]
pub(crate) struct Orientation {
    pub(crate) cos: f64,
    pub(crate) sin: f64,
    pub(crate) gamma: f64,
    pub(crate) eta: f64,
    pub(crate) p: f64,
}

impl Orientation {
    pub(crate) fn of(x: &Parameters) -> Self {
        let (cos, sin) = cos_sin(x[PHASE]);
        Self {
            cos,
            sin,
            gamma: x[G_RATIO],
            eta: x[LONGITUDINAL_RATIO],
            p: x[S_SLOPE],
        }
    }

    /// From the basis of [`NormalisationIntegrals`]: the P, S and D wave, which ρ, r and d multiply; their derivatives by
    /// Δ, γ, η and p; and the S wave's derivative by both Δ and p.
    #[inline(always)]
    fn directions(&self, &[f, g, l, s, is, zs, izs, d]: &[f64; 8]) -> [f64; DIRECTIONS] {
        let Self {
            cos,
            sin,
            gamma,
            eta,
            p,
        } = *self;
        let (sloped, sloped_turned) = (cos * zs + sin * izs, cos * izs - sin * zs);
        [
            f + gamma * g + eta * l,
            cos * s + sin * is + p * sloped,
            d,
            cos * is - sin * s + p * sloped_turned,
            g,
            l,
            sloped,
            sloped_turned,
        ]
    }
}

/// The amplitude in the basis of [`NormalisationIntegrals`].
pub(crate) fn amplitude(x: &Parameters) -> [f64; 8] {
    let (p, s, slope) = (
        x[P_SIZE],
        Complex64::from_polar(x[S_SIZE], x[PHASE]),
        x[S_SLOPE],
    );
    [
        p,
        p * x[G_RATIO],
        p * x[LONGITUDINAL_RATIO],
        s.re,
        s.im,
        slope * s.re,
        slope * s.im,
        x[D_SIZE],
    ]
}

/// The amplitude's derivative by each parameter, over its direction.
pub(crate) fn lengths(x: &Parameters) -> Parameters {
    Parameters::from([1.0, 1.0, 1.0, x[S_SIZE], x[P_SIZE], x[P_SIZE], x[S_SIZE]])
}

pub(crate) fn by_parameters(x: &Parameters, along: &SVector<f64, 8>) -> Parameters {
    along.fixed_rows::<COUNT>(0).component_mul(&lengths(x))
}

/// What the amplitude's own second derivatives add to the lower half of a curvature, given the `slopes`
/// along the directions of its [`Orientation`].
pub(crate) fn second_derivatives(
    x: &Parameters,
    slopes: &SVector<f64, 8>,
) -> [(usize, usize, f64); 6] {
    [
        (PHASE, S_SIZE, slopes[PHASE]),
        (PHASE, PHASE, -x[S_SIZE] * slopes[S_SIZE]),
        (G_RATIO, P_SIZE, slopes[G_RATIO]),
        (LONGITUDINAL_RATIO, P_SIZE, slopes[LONGITUDINAL_RATIO]),
        (S_SLOPE, S_SIZE, slopes[S_SLOPE]),
        (S_SLOPE, PHASE, x[S_SIZE] * slopes[COUNT]),
    ]
}

/// |a|² + |b|² and its gradient at single events.
pub(crate) fn density_at(x: &Parameters) -> impl Fn(&[Waves]) -> (f64, Parameters) + '_ {
    let orientation = Orientation::of(x);
    move |waves| {
        let (mut density, mut overlaps) = (0.0, SVector::zeros());
        for basis in waves.iter().map(basis) {
            for part in [basis.map(|e| e.re), basis.map(|e| e.im)] {
                let along = SVector::from(orientation.directions(&part));
                let amplitude = along.fixed_rows::<SIZES>(0).dot(&x.fixed_rows::<SIZES>(0));
                density += amplitude * amplitude;
                overlaps += along * amplitude;
            }
        }
        (density, 2.0 * by_parameters(x, &overlaps))
    }
}
