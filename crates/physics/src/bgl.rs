//! B → D* form factors in the parametrisation of Boyd, Grinstein and Lebed.
//!
//! The conventions are those of Fermilab/MILC, arXiv:2105.14019.

use nalgebra::DMatrix;
use num_complex::Complex64;
use semilep_core::math::interpolation::polynomial;
use std::f64::consts::{PI, SQRT_2};

// The fit's own masses, whatever the channel.
const B_MASS: f64 = 5.280;
const VECTOR_MASS: f64 = 2.010;
const RATIO: f64 = VECTOR_MASS / B_MASS;
const SPECTATORS: f64 = 2.6;

/// The B_c poles below threshold and the susceptibility of one component of the b → c current.
pub(crate) struct Current {
    pub(crate) poles: &'static [f64],
    pub(crate) susceptibility: f64,
}

const VECTOR: Current = Current {
    poles: &[6.329, 6.920, 7.020],
    susceptibility: 5.131e-4,
};
pub(crate) const AXIAL: Current = Current {
    poles: &[6.739, 6.750, 7.145, 7.150],
    susceptibility: 3.894e-4,
};
pub(crate) const PSEUDOSCALAR: Current = Current {
    poles: &[6.275, 6.842, 7.250],
    susceptibility: 1.9421e-2,
};

/// The series a, b, c and d of g, f, F₁ and F₂. c starts at c₁, since c₀ follows from b₀.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficients(pub [Vec<f64>; 4]);

impl Coefficients {
    /// From F₁ = (M_B − M_V) f at zero recoil.
    fn c0(&self) -> f64 {
        let [_, f_outer, f1_outer, _] = outer_functions(0.0);
        (B_MASS - VECTOR_MASS) * f1_outer / f_outer * polynomial(&self.0[1], 0.0)
    }

    pub(crate) fn lengths(&self) -> [usize; 4] {
        self.0.each_ref().map(Vec::len)
    }

    /// Σa², Σ(b² + c²) and Σd², which unitarity bounds by one.
    pub(crate) fn unitarity_sums(&self) -> [f64; 3] {
        let [a, b, c, d] = self.0.each_ref().map(|series| sum_of_squares(series));
        [a, b + self.c0().powi(2) + c, d]
    }

    /// These coefficients moved up and down by one standard deviation along each eigenvector of
    /// `covariance`, the largest eigenvalue first. It covers `lengths` terms of the four series.
    pub(crate) fn variations(
        &self,
        covariance: DMatrix<f64>,
        lengths: [usize; 4],
    ) -> Vec<[Self; 2]> {
        let eigen = covariance.symmetric_eigen();
        let mut modes: Vec<_> = eigen
            .eigenvalues
            .iter()
            .zip(eigen.eigenvectors.column_iter())
            .collect();
        modes.sort_by(|a, b| b.0.total_cmp(a.0));
        let vary = |(variance, direction): (&f64, nalgebra::DVectorView<f64>)| {
            // "Up" raises the largest component, since an eigenvector's sign is arbitrary.
            let up = variance.max(0.0).sqrt() * direction[direction.iamax()].signum();
            [up, -up].map(|size| self.shifted((direction * size).as_slice(), lengths))
        };
        modes.into_iter().map(vary).collect()
    }

    fn shifted(&self, shifts: &[f64], lengths: [usize; 4]) -> Self {
        let (mut moved, mut shifts) = (self.clone(), shifts.iter());
        for (series, length) in moved.0.iter_mut().zip(lengths) {
            series.resize(series.len().max(length), 0.0);
            for (term, shift) in series[..length].iter_mut().zip(&mut shifts) {
                *term += shift;
            }
        }
        moved
    }
}

pub(crate) fn sum_of_squares(series: &[f64]) -> f64 {
    series.iter().map(|x| x * x).sum()
}

/// The product over poles at the given positions in z.
pub(crate) fn blaschke(poles: impl Iterator<Item = f64>, z: f64) -> f64 {
    poles.map(|pole| (z - pole) / (1.0 - z * pole)).product()
}

#[derive(Clone, Copy, Debug)]
pub struct FormFactors<T = f64> {
    pub g: T,
    pub f: T,
    pub f1: T,
    pub f2: T,
}

/// The form factors as functions of q².
#[derive(Clone, Debug)]
pub struct Bgl {
    coefficients: Coefficients,
    c0: f64,
    /// The positions in z of the vector, axial and pseudoscalar B_c poles.
    poles: [Vec<f64>; 3],
}

impl Bgl {
    pub fn new(coefficients: &Coefficients) -> Self {
        let (above, below) = (
            (B_MASS + VECTOR_MASS).powi(2),
            (B_MASS - VECTOR_MASS).powi(2),
        );
        let position = |mass: &f64| {
            let (pole, end) = ((above - mass * mass).sqrt(), (above - below).sqrt());
            (pole - end) / (pole + end)
        };
        let poles = [VECTOR, AXIAL, PSEUDOSCALAR]
            .map(|current| current.poles.iter().map(position).collect());
        Self {
            coefficients: coefficients.clone(),
            c0: coefficients.c0(),
            poles,
        }
    }

    pub fn at(&self, q2: f64) -> FormFactors {
        let z = z(q2);
        let [vector, axial, pseudoscalar] = self
            .poles
            .each_ref()
            .map(|poles| blaschke(poles.iter().copied(), z));
        let [g_outer, f_outer, f1_outer, f2_outer] = outer_functions(z);
        let [a, b, c, d] = &self.coefficients.0;
        FormFactors {
            g: polynomial(a, z) / (vector * g_outer),
            f: polynomial(b, z) / (axial * f_outer),
            f1: (self.c0 + z * polynomial(c, z)) / (axial * f1_outer),
            f2: polynomial(d, z) / (pseudoscalar * f2_outer),
        }
    }
}

/// The conformal variable, which is zero at zero recoil.
pub fn z(q2: f64) -> f64 {
    let root = (recoil(q2) + 1.0).sqrt();
    (root - SQRT_2) / (root + SQRT_2)
}

/// [`z`] at any q², also on its cut.
pub(crate) fn continued_z(q2: f64) -> Complex64 {
    let root = Complex64::from(recoil(q2) + 1.0).sqrt();
    (root - SQRT_2) / (root + SQRT_2)
}

/// w.
fn recoil(q2: f64) -> f64 {
    (B_MASS * B_MASS + VECTOR_MASS * VECTOR_MASS - q2) / (2.0 * B_MASS * VECTOR_MASS)
}

/// φ for g, f, F₁ and F₂.
fn outer_functions(z: f64) -> [f64; 4] {
    let (plus, minus) = (1.0 + z, 1.0 - z);
    let d = (1.0 + RATIO) * minus + 2.0 * RATIO.sqrt() * plus;
    let strength = |susceptibility: f64| (SPECTATORS / (PI * susceptibility)).sqrt();
    let vector_like = RATIO * RATIO * plus * plus / (minus.sqrt() * d.powi(4));
    let axial_like = 4.0 * RATIO / (B_MASS * B_MASS) * plus * minus * minus.sqrt() / d.powi(4);
    [
        16.0 * strength(3.0 * VECTOR.susceptibility) * vector_like,
        strength(3.0 * AXIAL.susceptibility) * axial_like,
        strength(6.0 * AXIAL.susceptibility) * axial_like * minus / (B_MASS * d),
        8.0 * SQRT_2 * strength(PSEUDOSCALAR.susceptibility) * vector_like,
    ]
}
