//! Interpolation: through given points, and of a smooth function by one polynomial.

use nalgebra::{DMatrix, DVector};

/// A smooth curve through points that never overshoots them (Fritsch and Butland, 1984).
///
/// It is constant beyond its ends.
#[derive(Clone, Debug)]
pub struct MonotoneCubic {
    points: Vec<(f64, f64)>,
    slopes: Vec<f64>,
}

impl MonotoneCubic {
    /// `points` rise strictly in x.
    pub fn new(points: Vec<(f64, f64)>) -> Self {
        let secant = |i: usize| {
            let (&(x0, y0), &(x1, y1)) = (points.get(i)?, points.get(i + 1)?);
            Some((x1 - x0, (y1 - y0) / (x1 - x0)))
        };
        let slope = |i: usize| match (i.checked_sub(1).and_then(secant), secant(i)) {
            (Some((h0, d0)), Some((h1, d1))) if d0 * d1 > 0.0 => {
                3.0 * (h0 + h1) / ((2.0 * h1 + h0) / d0 + (h1 + 2.0 * h0) / d1)
            }
            (Some((_, end)), None) | (None, Some((_, end))) => end,
            _ => 0.0,
        };
        let slopes = (0..points.len()).map(slope).collect();
        Self { points, slopes }
    }

    pub fn at(&self, x: f64) -> f64 {
        let next = self.points.partition_point(|point| point.0 <= x);
        match (
            next.checked_sub(1).map(|i| self.points[i]),
            self.points.get(next),
        ) {
            (Some((x0, y0)), Some(&(x1, y1))) => {
                let (t, width, rise) = ((x - x0) / (x1 - x0), x1 - x0, y1 - y0);
                let (left, right) = (
                    self.slopes[next - 1] * width - rise,
                    self.slopes[next] * width - rise,
                );
                y0 + t * (rise + (1.0 - t) * ((1.0 - t) * left - t * right))
            }
            (Some((_, y)), None) | (None, Some(&(_, y))) => y,
            (None, None) => f64::NAN,
        }
    }
}

/// Polynomial interpolation on an interval, at the N extrema of a Chebyshev polynomial.
pub struct PolynomialFit<const N: usize> {
    pub nodes: [f64; N],
    inverse_vandermonde: DMatrix<f64>,
}

impl<const N: usize> PolynomialFit<N> {
    /// The nodes include both ends, so neighbouring intervals join continuously.
    pub fn on(low: f64, high: f64) -> Self {
        let node = |i: usize| {
            low + (high - low)
                * (std::f64::consts::FRAC_PI_2 * i as f64 / (N - 1) as f64)
                    .sin()
                    .powi(2)
        };
        let vandermonde = DMatrix::from_fn(N, N, |row, power| node(row).powi(power as i32));
        Self {
            nodes: std::array::from_fn(node),
            inverse_vandermonde: vandermonde
                .try_inverse()
                .unwrap_or_else(|| DMatrix::repeat(N, N, f64::NAN)),
        }
    }

    /// The coefficients, constant first, of the polynomial that takes `values` at the nodes.
    pub fn through(&self, values: [f64; N]) -> [f64; N] {
        let coefficients = &self.inverse_vandermonde * DVector::from_row_slice(&values);
        std::array::from_fn(|power| coefficients[power])
    }
}

/// The polynomial that is one at `nodes[index]` and zero at the others.
pub fn lagrange(nodes: &[f64], index: usize, at: f64) -> f64 {
    let others = nodes
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != index);
    others
        .map(|(_, node)| (at - node) / (nodes[index] - node))
        .product()
}

/// Σ cₙxⁿ.
#[inline]
pub fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients
        .iter()
        .rev()
        .fold(0.0, |sum, coefficient| sum * x + coefficient)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_passed_without_overshoot() {
        let curve = MonotoneCubic::new(vec![(0.0, 0.0), (1.0, 0.1), (1.1, 5.0), (3.0, 5.1)]);
        let values: Vec<f64> = (-10..=310)
            .map(|i| curve.at(f64::from(i) / 100.0))
            .collect();
        assert!(values.is_sorted());
        assert_eq!(
            [curve.at(-1.0), curve.at(1.1), curve.at(9.0)],
            [0.0, 5.0, 5.1]
        );
    }

    #[test]
    fn a_cubic_is_recovered() {
        let (fit, cubic) = (PolynomialFit::<4>::on(-1.0, 2.0), [1.0, -2.0, 0.5, 3.0]);
        let found = fit.through(fit.nodes.map(|x| polynomial(&cubic, x)));
        assert!(
            found.iter().zip(cubic).all(|(a, b)| (a - b).abs() < 1e-12),
            "{found:?}"
        );
    }
}
