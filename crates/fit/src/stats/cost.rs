//! Functions to minimise, and their derivatives where the caller has none.

use nalgebra::{DMatrix, DVector};

/// A χ², or −2 ln L: a Δχ² of one is one standard deviation.
///
/// Only [`Self::value`] is required, and a closure is a cost. The other methods default to central
/// differences, which suit parameters between about 0.01 and 1000 and step slightly past a bound.
/// A value that is not finite marks a forbidden point.
pub trait Cost {
    fn value(&self, x: &[f64]) -> f64;

    /// Fills the gradient and returns the value.
    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        differences(x, FIRST_STEP, gradient, |x, out| out[0] = self.value(x));
        self.value(x)
    }

    /// Fills the gradient and the n × n second derivatives, and returns the value.
    ///
    /// The curvature only steers the search, so an approximation such as Gauss–Newton's will do.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        second_derivatives(self, x, curvature);
        self.gradient(x, gradient)
    }
}

impl<F: Fn(&[f64]) -> f64> Cost for F {
    fn value(&self, x: &[f64]) -> f64 {
        self(x)
    }
}

/// Relative steps that balance rounding against truncation.
pub(crate) const FIRST_STEP: f64 = 1e-5;
const SECOND_STEP: f64 = 1e-4;

/// Central differences of a vector function. Column j of `jacobian` is the derivative by x\[j\].
pub(crate) fn differences(
    x: &[f64],
    relative_step: f64,
    jacobian: &mut [f64],
    function: impl Fn(&[f64], &mut [f64]),
) {
    let rows = (jacobian.len() / x.len().max(1)).max(1);
    let (mut shifted, mut below) = (x.to_vec(), vec![0.0; rows]);
    for (j, column) in jacobian.chunks_exact_mut(rows).enumerate() {
        let step = relative_step * x[j].abs().max(0.1);
        shifted[j] = x[j] + step;
        function(&shifted, column);
        shifted[j] = x[j] - step;
        function(&shifted, &mut below);
        shifted[j] = x[j];
        for (above, below) in column.iter_mut().zip(&below) {
            *above = (*above - below) / (2.0 * step);
        }
    }
}

/// The exact second derivatives, from differences of the gradient.
pub(super) fn second_derivatives(cost: &(impl Cost + ?Sized), x: &[f64], curvature: &mut [f64]) {
    differences(x, SECOND_STEP, curvature, |x, gradient| {
        cost.gradient(x, gradient);
    });
    let n = x.len();
    for (i, j) in (0..n).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let mean = 0.5 * (curvature[i * n + j] + curvature[j * n + i]);
        (curvature[i * n + j], curvature[j * n + i]) = (mean, mean);
    }
}

/// The sum of squares of a function's residuals, with Gauss–Newton curvature.
///
/// The residuals must be independent and of unit variance; [`Whitener`] makes them so.
pub struct LeastSquares<F>(pub F);

impl<F: Fn(&[f64]) -> Vec<f64>> LeastSquares<F> {
    fn linearised(&self, x: &[f64]) -> (DVector<f64>, DMatrix<f64>) {
        let residuals = DVector::from_vec(self.0(x));
        let mut jacobian = DMatrix::zeros(residuals.len(), x.len());
        differences(x, FIRST_STEP, jacobian.as_mut_slice(), |x, out| {
            out.copy_from_slice(&self.0(x));
        });
        (residuals, jacobian)
    }
}

impl<F: Fn(&[f64]) -> Vec<f64>> Cost for LeastSquares<F> {
    fn value(&self, x: &[f64]) -> f64 {
        self.0(x).iter().map(|residual| residual * residual).sum()
    }

    fn gradient(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        self.expand(x, gradient, &mut vec![0.0; x.len() * x.len()])
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let (residuals, jacobian) = self.linearised(x);
        gradient.copy_from_slice((2.0 * jacobian.tr_mul(&residuals)).as_slice());
        curvature.copy_from_slice((2.0 * jacobian.tr_mul(&jacobian)).as_slice());
        residuals.norm_squared()
    }
}

/// Turns residuals with a covariance into independent ones of unit variance.
#[derive(Clone, Debug)]
pub struct Whitener {
    cholesky_factor: DMatrix<f64>,
}

impl Whitener {
    /// `None` unless the covariance is square and positive definite. Its lower triangle is read.
    pub fn new(covariance: DMatrix<f64>) -> Option<Self> {
        let usable = covariance.is_square() && covariance.iter().all(|entry| entry.is_finite());
        let cholesky_factor = usable.then_some(covariance)?.cholesky()?.unpack();
        Some(Self { cholesky_factor })
    }

    /// Whitens in place as many residuals as the covariance has rows.
    pub fn apply(&self, residuals: &mut [f64]) {
        let mut column = nalgebra::DVectorViewMut::from_slice(residuals, residuals.len());
        self.cholesky_factor
            .solve_lower_triangular_unchecked_mut(&mut column);
    }
}
