//! Upper bounds of the sum of a trial's four weights, cell by cell.
//!
//! That sum is exactly quadratic in cos²θ and in cosθℓ, linear in cos 2χ, and within a cell very
//! nearly quadratic in the mass and in u. A quadratic lies below the largest of its Bernstein
//! coefficients, so three points along each axis bound a cell, with no search for a maximum.

use super::constants::{Constants, with_variant};
use super::mass_table::Row;
use super::trial::{Hadronic, hadronic};
use semilep_physics::amplitude::{self, Angles};
use std::sync::LazyLock;

/// Each mass interval has 16 × 4 × 16 envelope cells in q², |cosθ| and cosθℓ.
pub(crate) const CELL_BITS: u32 = 10;
pub(crate) const CELLS: usize = 1 << CELL_BITS;

const Q2_BINS: usize = 16;
const HADRON_BINS: usize = 4;
const LEPTON_BINS: usize = 16;
const LEPTON_POINTS: usize = 2 * LEPTON_BINS + 1;
const POINTS: usize = (2 * HADRON_BINS + 1) * LEPTON_POINTS;

/// Cover what is not quadratic in the mass and in u, and f32 rounding: a share of the cell's own
/// bound, and a share of the interval's mean bound for cells where the rate nearly vanishes.
const RELATIVE_MARGIN: f64 = 0.01;
const ABSOLUTE_MARGIN: f64 = 0.002;

/// Values at the corners and midpoints of the angular cells.
type Plane = [f32; POINTS];

/// cosθ, sinθ, cosθℓ and sinθℓ on the plane. Midpoints in cosθ are midpoints of its square.
static ANGLES: LazyLock<[Plane; 4]> = LazyLock::new(|| {
    let at = |point: usize| {
        let (row, column) = (point / LEPTON_POINTS, point % LEPTON_POINTS);
        let square = |edge: usize| (edge as f32 / HADRON_BINS as f32).powi(2);
        let cos_theta = f32::midpoint(square(row / 2), square(row.div_ceil(2))).sqrt();
        let angles = Angles::new(
            cos_theta,
            column as f32 / LEPTON_BINS as f32 - 1.0,
            1.0,
            0.0,
        );
        [
            angles.cos_theta,
            angles.sin_theta,
            angles.cos_l,
            angles.sin_l,
        ]
    };
    std::array::from_fn(|which| std::array::from_fn(|point| at(point)[which]))
});

/// One bound for each cell of a mass interval, in the order in which a trial numbers them.
pub(super) fn bounds(constants: &Constants, row: &Row) -> Vec<f64> {
    let mut bounds = Vec::with_capacity(CELLS);
    for q2_bin in 0..Q2_BINS {
        let controls = with_variant!(constants, largest_controls(constants, row, q2_bin));
        for cell in 0..HADRON_BINS * LEPTON_BINS {
            let corner = 2 * (cell / LEPTON_BINS * LEPTON_POINTS + cell % LEPTON_BINS);
            let net = (0..9).map(|i| controls[corner + i / 3 * LEPTON_POINTS + i % 3]);
            bounds.push(f64::from(net.fold(0.0, f32::max)));
        }
    }
    let floor = ABSOLUTE_MARGIN * bounds.iter().sum::<f64>() / CELLS as f64;
    bounds
        .iter()
        .map(|bound| bound * (1.0 + RELATIVE_MARGIN) + floor)
        .collect()
}

/// The Bernstein coefficients on the plane, each the largest over the mass, u and χ.
fn largest_controls<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
    constants: &Constants,
    row: &Row,
    q2_bin: usize,
) -> Plane {
    let lattice: [Hadronic; 9] = std::array::from_fn(|i| {
        let (t, u) = (
            (i / 3) as f32 / 2.0,
            (q2_bin as f32 + (i % 3) as f32 / 2.0) / Q2_BINS as f32,
        );
        let (main, d_wave) = row.at(t);
        hadronic(constants, main, d_wave, u)
    });
    let lepton = largest_lepton_weights(constants, &lattice);
    let mut largest = [0.0; POINTS];
    for chi in [(1.0, 0.0), (0.0, 1.0)] {
        let mut planes = lattice
            .each_ref()
            .map(|at| plane::<MASSIVE, D_WAVE, COHERENT>(at, lepton, chi));
        let values = planes.as_flattened_mut();
        to_bernstein(values, 3 * POINTS);
        values
            .chunks_mut(3 * POINTS)
            .for_each(|along_u| to_bernstein(along_u, POINTS));
        values
            .chunks_mut(POINTS)
            .for_each(|plane| to_bernstein(plane, LEPTON_POINTS));
        values
            .chunks_mut(LEPTON_POINTS)
            .for_each(|line| to_bernstein(line, 1));
        for plane in &planes {
            largest
                .iter_mut()
                .zip(plane)
                .for_each(|(largest, value)| *largest = value.max(*largest));
        }
    }
    largest
}

/// The lepton's factors change on the scale of mℓ², which no cell resolves, so they are bounded apart.
fn largest_lepton_weights(constants: &Constants, lattice: &[Hadronic]) -> [f32; 2] {
    let ratios = lattice
        .iter()
        .map(|at| constants.lepton_mass_squared / at.q2);
    let (low, high) = (
        ratios.clone().fold(1.0, f32::min),
        ratios.fold(0.0, f32::max),
    );
    // r (1 − r)² peaks at r = 1/3.
    [
        amplitude::lepton_weights(low)[0],
        amplitude::lepton_weights(high.min(1.0 / 3.0).max(low))[1],
    ]
}

fn plane<const MASSIVE: bool, const D_WAVE: bool, const COHERENT: bool>(
    at: &Hadronic,
    lepton: [f32; 2],
    (cos_chi, sin_chi): (f32, f32),
) -> Plane {
    let [cos_theta, sin_theta, cos_l, sin_l] = &*ANGLES;
    let mut sums = [0.0; POINTS];
    for (i, sum) in sums.iter_mut().enumerate() {
        let angles = Angles {
            cos_theta: cos_theta[i],
            sin_theta: sin_theta[i],
            cos_l: cos_l[i],
            sin_l: sin_l[i],
            cos_chi,
            sin_chi,
        };
        let [a, b, c, d] = amplitude::intensities::<f32, MASSIVE, D_WAVE, COHERENT>(
            &at.shapes,
            &at.helicities,
            &angles,
            lepton,
        );
        *sum = at.phase_space * (a + b + c + d);
    }
    sums
}

/// Along an axis whose points lie `stride` apart, turns each midpoint into its control point.
#[inline(always)]
fn to_bernstein(values: &mut [f32], stride: usize) {
    for start in (0..values.len() - stride).step_by(2 * stride) {
        let (low, rest) = values[start..].split_at_mut(stride);
        let (middle, high) = rest.split_at_mut(stride);
        for ((middle, low), high) in middle.iter_mut().zip(low).zip(high) {
            *middle = 2.0 * *middle - 0.5 * (*low + *high);
        }
    }
}
