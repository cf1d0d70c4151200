//! The Δχ² at which intervals and regions end: Wilks' values, or those that toys gave.

use super::pole::{Point, STEEPEST};
use statrs::function::erf::erfc_inv;
use std::f64::consts::SQRT_2;

pub(crate) const CONFIDENCE_68: f64 = 0.682_689_492_137;
pub(crate) const CONFIDENCE_90: f64 = 0.9;
pub(crate) const CONFIDENCE_95: f64 = 0.954_499_736_104;

/// The quantile of χ² with two degrees of freedom.
pub(crate) fn nominal_rise_of_two(confidence: f64) -> f64 {
    -2.0 * (1.0 - confidence).ln()
}

/// The number of standard deviations with this two-sided probability.
pub(crate) fn significance_of(p_value: f64) -> f64 {
    SQRT_2 * erfc_inv(p_value.clamp(f64::MIN_POSITIVE, 1.0)).abs()
}

/// The significance of a Δχ² with two degrees of freedom, also where its p-value underflows.
pub(crate) fn nominal_significance(delta_chi2: f64) -> f64 {
    if delta_chi2 < 1000.0 {
        return significance_of((-0.5 * delta_chi2).exp());
    }
    // From erfc(z/√2) → e^{−z²/2} √(2/π)/z.
    (delta_chi2 - (std::f64::consts::FRAC_PI_2 * delta_chi2).ln()).sqrt()
}

/// Quantiles of Δχ² at the nodes of a grid, for two confidence levels.
#[derive(Clone, Debug)]
pub(super) struct Table<const D: usize> {
    /// Rising coordinates along each axis.
    pub(super) axes: [Vec<f64>; D],
    /// The first axis runs fastest.
    pub(super) rises: Vec<[f64; 2]>,
}

impl<const D: usize> Table<D> {
    /// Linear between the nodes, and constant beyond them.
    pub(super) fn at(&self, coordinates: [f64; D], level: usize) -> f64 {
        let corners = self.corners(coordinates);
        corners
            .map(|(node, weight)| weight * self.rises[node][level])
            .sum()
    }

    /// The nodes around a point, each with its weight there.
    pub(super) fn corners(&self, coordinates: [f64; D]) -> impl Iterator<Item = (usize, f64)> {
        let cells: [(usize, f64); D] = std::array::from_fn(|d| {
            let axis = &self.axes[d];
            let low = axis
                .partition_point(|node| *node <= coordinates[d])
                .saturating_sub(1);
            let share = axis.get(low + 1).map_or(0.0, |high| {
                (coordinates[d] - axis[low]) / (high - axis[low])
            });
            (low, share.max(0.0))
        });
        let corner = move |corner: usize| {
            let (mut index, mut stride, mut weight) = (0, 1, 1.0);
            for (d, &(low, share)) in cells.iter().enumerate() {
                let step = corner >> d & 1;
                index += stride * (low + step).min(self.axes[d].len() - 1);
                weight *= if step == 1 { share } else { 1.0 - share };
                stride *= self.axes[d].len();
            }
            (index, weight)
        };
        (0..1 << D).map(corner)
    }
}

/// The phase in the middle of the bins and the angle of its slope. Both have a finite range.
pub(super) fn pole_coordinates([alpha, beta]: Point) -> [f64; 2] {
    [1_f64.atan2(alpha), (beta / (1.0 + alpha * alpha)).atan()]
}

pub(super) fn pole_at([phase, slope]: [f64; 2]) -> Point {
    let alpha = phase.tan().recip();
    [alpha, (slope.tan() * (1.0 + alpha * alpha)).min(STEEPEST)]
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Levels {
    /// For 68% and 95%, over [`pole_coordinates`].
    pub(super) pole: Option<Table<2>>,
    /// For 68% and 90%, over arsinh(1/a).
    pub(super) length: Option<Table<1>>,
}

impl Levels {
    /// `level` 0 is 68% and 1 is 95%.
    pub(super) fn pole_region(&self, level: usize, point: Point) -> f64 {
        match &self.pole {
            Some(table) => table.at(pole_coordinates(point), level),
            None => nominal_rise_of_two([CONFIDENCE_68, CONFIDENCE_95][level]),
        }
    }

    /// The Δχ² of the intervals of the mass and the width. Calibrated, they span the 68% region.
    pub(super) fn pole_interval(&self, point: Point) -> f64 {
        self.pole
            .as_ref()
            .map_or(1.0, |_| self.pole_region(0, point))
    }

    /// `level` 0 is 68% and 1 is 90%.
    pub(super) fn length(&self, level: usize, inverse_length: f64) -> f64 {
        const NOMINAL: [f64; 2] = [1.0, 2.705_543_454];
        self.length.as_ref().map_or(NOMINAL[level], |table| {
            table.at([inverse_length.asinh()], level)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_reproduces_a_plane_and_is_constant_outside() {
        let axes = [vec![0.0, 1.0, 3.0], vec![0.0, 2.0]];
        let rises = axes[1]
            .iter()
            .flat_map(|y| axes[0].iter().map(move |x| [x + 10.0 * y, 0.0]))
            .collect();
        let table = Table { axes, rises };
        assert_eq!(
            [[2.0, 0.5], [-1.0, 1.0], [9.0, 9.0]].map(|at| table.at(at, 0)),
            [7.0, 10.0, 23.0]
        );
    }

    /// The Particle Data Group's table of Δχ² for two parameters, and SciPy's `norm.isf` in logarithms.
    #[test]
    fn nominal_significances_are_two_sided() {
        for (delta_chi2, expected) in [
            (0.0, 0.0),
            (2.30, 1.0),
            (6.18, 2.0),
            (11.83, 3.0),
            (2000.0, 44.631),
        ] {
            assert!(
                (nominal_significance(delta_chi2) - expected).abs() < 2e-3,
                "{delta_chi2}"
            );
        }
    }
}
