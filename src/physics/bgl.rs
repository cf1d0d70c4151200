//! B → D* form factors in the parametrisation of Boyd, Grinstein and Lebed.
//!
//! Conventions and default coefficients are the lattice-only fit of Fermilab/MILC, arXiv:2105.14019.

use crate::math::interpolation::polynomial;
use nalgebra::DMatrix;
use std::f64::consts::{PI, SQRT_2};

// The fit's own masses, whatever the channel.
const B_MASS: f64 = 5.280;
const VECTOR_MASS: f64 = 2.010;
const RATIO: f64 = VECTOR_MASS / B_MASS;
const SPECTATORS: f64 = 2.6;

const VECTOR_POLES: [f64; 3] = [6.329, 6.920, 7.020];
pub(crate) const AXIAL_POLES: [f64; 4] = [6.739, 6.750, 7.145, 7.150];
const PSEUDOSCALAR_POLES: [f64; 3] = [6.275, 6.842, 7.250];
const VECTOR_SUSCEPTIBILITY: f64 = 5.131e-4;
const AXIAL_SUSCEPTIBILITY: f64 = 3.894e-4;
const PSEUDOSCALAR_SUSCEPTIBILITY: f64 = 1.9421e-2;

/// Errors and the lower triangle of the correlations of a₀, a₁, a₂, b₀, b₁, b₂, c₁, c₂, d₀, d₁, d₂.
const ERRORS: [f64; 11] = [
    0.001203943,
    0.05482476,
    0.9831023,
    0.0002273898,
    0.01222453,
    0.5264812,
    0.002470083,
    0.09060615,
    0.001514903,
    0.06671864,
    0.958944,
];
#[rustfmt::skip]
const CORRELATIONS: [&[f64]; 11] = [
    &[1.0],
    &[-0.1936958, 1.0],
    &[0.0206456, -0.2815617, 1.0],
    &[0.1269569, -0.0491349, 0.0054813, 1.0],
    &[-0.0161591, 0.2370393, -0.006243, -0.1713051, 1.0],
    &[-0.0115952, 0.1737813, 0.0099453, 0.0479892, -0.5232013, 1.0],
    &[0.0735478, 0.1727599, -0.0020504, -0.0304687, 0.7482924, -0.4123384, 1.0],
    &[-0.0226546, 0.1773679, -0.0004745, 0.0422517, -0.3906243, 0.7695415, -0.3800249, 1.0],
    &[0.3701504, -0.05773, 0.0062659, 0.6627354, -0.138013, 0.006128, 0.2195882, -0.0635692, 1.0],
    &[-0.0961729, 0.4228345, -0.0059963, -0.0529711, 0.5487372, -0.0089911, 0.5625052, 0.2469237, -0.1957339, 1.0],
    &[0.0003507, 0.0322556, 0.0089619, 0.0107063, -0.1712085, 0.3218782, -0.1445104, 0.3501987, 0.0041571, -0.1721495, 1.0],
];

/// The series of g, f, F₁ and F₂. `c` starts at c₁, since c₀ follows from b₀.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Coefficients {
    pub(crate) a: Vec<f64>,
    pub(crate) b: Vec<f64>,
    pub(crate) c: Vec<f64>,
    pub(crate) d: Vec<f64>,
}

impl Default for Coefficients {
    fn default() -> Self {
        Self {
            a: vec![0.03303196107694, -0.15520408224781, -0.12286241446365],
            b: vec![0.01229156458341, -0.00319060129058, 0.06767236123957],
            c: vec![-0.00577892781656, -0.01260667388828],
            d: vec![0.05085777208687, -0.32656872776461, -0.02672017565869],
        }
    }
}

impl Coefficients {
    /// From F₁ = (M_B − M_V) f at zero recoil.
    fn c0(&self) -> f64 {
        let [_, f_outer, f1_outer, _] = outer_functions(0.0);
        (B_MASS - VECTOR_MASS) * f1_outer / f_outer * polynomial(&self.b, 0.0)
    }

    /// Σa², Σ(b² + c²) and Σd², which unitarity bounds by one.
    pub(crate) fn unitarity_sums(&self) -> [f64; 3] {
        let squares = |series: &[f64]| series.iter().map(|x| x * x).sum::<f64>();
        [
            squares(&self.a),
            squares(&self.b) + self.c0().powi(2) + squares(&self.c),
            squares(&self.d),
        ]
    }

    /// These coefficients moved up and down by one standard deviation along each eigenvector of
    /// the lattice covariance, the largest eigenvalue first.
    pub(crate) fn variations(&self) -> Vec<[Self; 2]> {
        let covariance = DMatrix::from_fn(11, 11, |i, j| {
            CORRELATIONS[i.max(j)][i.min(j)] * ERRORS[i] * ERRORS[j]
        });
        let eigen = covariance.symmetric_eigen();
        let mut modes: Vec<_> = eigen
            .eigenvalues
            .iter()
            .zip(eigen.eigenvectors.column_iter())
            .collect();
        modes.sort_by(|a, b| b.0.total_cmp(a.0));
        let vary = |(variance, direction): (&f64, nalgebra::DVectorView<f64>)| {
            // "Up" raises the largest component, since an eigenvector's sign is arbitrary.
            let up = variance.sqrt() * direction[direction.iamax()].signum();
            [up, -up].map(|size| self.shifted((direction * size).as_slice()))
        };
        modes.into_iter().map(vary).collect()
    }

    fn shifted(&self, shift: &[f64]) -> Self {
        let add = |series: &[f64], shift: &[f64]| {
            let term = |list: &[f64], n: usize| list.get(n).copied().unwrap_or(0.0);
            (0..series.len().max(shift.len()))
                .map(|n| term(series, n) + term(shift, n))
                .collect()
        };
        Self {
            a: add(&self.a, &shift[0..3]),
            b: add(&self.b, &shift[3..6]),
            c: add(&self.c, &shift[6..8]),
            d: add(&self.d, &shift[8..11]),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct FormFactors<T = f64> {
    pub(crate) g: T,
    pub(crate) f: T,
    pub(crate) f1: T,
    pub(crate) f2: T,
}

/// The form factors as functions of q².
#[derive(Clone, Debug)]
pub(crate) struct Bgl {
    coefficients: Coefficients,
    c0: f64,
    /// The positions in z of the vector, axial and pseudoscalar B_c poles.
    poles: [Vec<f64>; 3],
}

impl Bgl {
    pub(crate) fn new(coefficients: &Coefficients) -> Self {
        let (above, below) = (
            (B_MASS + VECTOR_MASS).powi(2),
            (B_MASS - VECTOR_MASS).powi(2),
        );
        let position = |mass: &f64| {
            let (pole, end) = ((above - mass * mass).sqrt(), (above - below).sqrt());
            (pole - end) / (pole + end)
        };
        let poles = [&VECTOR_POLES[..], &AXIAL_POLES, &PSEUDOSCALAR_POLES]
            .map(|masses| masses.iter().map(position).collect());
        Self {
            coefficients: coefficients.clone(),
            c0: coefficients.c0(),
            poles,
        }
    }

    pub(crate) fn at(&self, q2: f64) -> FormFactors {
        let z = z(q2);
        let blaschke = |poles: &Vec<f64>| {
            poles
                .iter()
                .map(|pole| (z - pole) / (1.0 - z * pole))
                .product::<f64>()
        };
        let [vector, axial, pseudoscalar] = self.poles.each_ref().map(blaschke);
        let [g_outer, f_outer, f1_outer, f2_outer] = outer_functions(z);
        let Coefficients { a, b, c, d } = &self.coefficients;
        FormFactors {
            g: polynomial(a, z) / (vector * g_outer),
            f: polynomial(b, z) / (axial * f_outer),
            f1: (self.c0 + z * polynomial(c, z)) / (axial * f1_outer),
            f2: polynomial(d, z) / (pseudoscalar * f2_outer),
        }
    }
}

/// The conformal variable, which is zero at zero recoil.
pub(crate) fn z(q2: f64) -> f64 {
    let w = (B_MASS * B_MASS + VECTOR_MASS * VECTOR_MASS - q2) / (2.0 * B_MASS * VECTOR_MASS);
    let root = (w + 1.0).sqrt();
    (root - SQRT_2) / (root + SQRT_2)
}

/// φ for g, f, F₁ and F₂.
fn outer_functions(z: f64) -> [f64; 4] {
    let (plus, minus) = (1.0 + z, 1.0 - z);
    let d = (1.0 + RATIO) * minus + 2.0 * RATIO.sqrt() * plus;
    let strength = |susceptibility: f64| (SPECTATORS / (PI * susceptibility)).sqrt();
    let vector_like = RATIO * RATIO * plus * plus / (minus.sqrt() * d.powi(4));
    let axial_like = 4.0 * RATIO / (B_MASS * B_MASS) * plus * minus * minus.sqrt() / d.powi(4);
    [
        16.0 * strength(3.0 * VECTOR_SUSCEPTIBILITY) * vector_like,
        strength(3.0 * AXIAL_SUSCEPTIBILITY) * axial_like,
        strength(6.0 * AXIAL_SUSCEPTIBILITY) * axial_like * minus / (B_MASS * d),
        8.0 * SQRT_2 * strength(PSEUDOSCALAR_SUSCEPTIBILITY) * vector_like,
    ]
}
