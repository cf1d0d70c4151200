//! Exact integrals of the five-fold rate.
//!
//! The rate is bilinear in the helicity amplitudes. So an integral over any box factorises into
//! a [`SpinDensity`], from q² and the mass, and an [`AngularIntegral`], which needs no model.

use super::amplitude::{Angles, Helicities, flip_term, non_flip_term};
use super::model::Model;
use num_complex::Complex64;
use semilep_core::events::{CELLS_PER_BIN, MassBins};
use semilep_core::math::quadrature::Rule;
use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::sync::LazyLock;

/// Three waves times H₀, H₊, H₋ and H_t.
const STATES: usize = 12;

/// One matrix for each of the lepton amplitudes a and b.
type Bilinear<T> = [[[T; STATES]; STATES]; 2];

fn add_outer_product<T: Copy + std::ops::AddAssign>(
    sum: &mut [[T; STATES]; STATES],
    product: impl Fn(usize, usize) -> T,
) {
    for (i, row) in sum.iter_mut().enumerate() {
        row.iter_mut()
            .enumerate()
            .for_each(|(j, element)| *element += product(i, j));
    }
}

/// The products of the angular functions, integrated over a box in the three angles.
#[derive(Clone, Debug)]
pub struct AngularIntegral(Bilinear<Complex64>);

impl AngularIntegral {
    pub const ALL_COSINES: (f64, f64) = (-1.0, 1.0);
    pub const ALL_CHI: (f64, f64) = (0.0, TAU);

    /// Integrates with the extra factor `weight`, which must be smooth within the box.
    pub fn new(
        cos_theta: (f64, f64),
        cos_l: (f64, f64),
        chi: (f64, f64),
        weight: impl Fn(&Angles) -> f64,
    ) -> Self {
        // In the angles themselves the integrand is a trigonometric polynomial.
        let nodes = |low: f64, high: f64, per_radian: f64| {
            Rule::new(6 + (per_radian * (high - low)) as usize)
                .on(low, high)
                .collect::<Vec<_>>()
        };
        let polar = |(low, high): (f64, f64)| {
            let angles = nodes(high.acos(), low.acos(), 3.5).into_iter();
            angles
                .map(|(angle, step)| (angle.cos(), step * angle.sin()))
                .collect::<Vec<_>>()
        };
        let (hadron, lepton, azimuth) = (polar(cos_theta), polar(cos_l), nodes(chi.0, chi.1, 2.5));
        let mut sums = [[[Complex64::ZERO; STATES]; STATES]; 2];
        for (x, x_step) in hadron {
            for &(c, c_step) in &lepton {
                for &(chi, chi_step) in &azimuth {
                    let angles = Angles::new(x, c, chi.cos(), chi.sin());
                    let step = x_step * c_step * chi_step * weight(&angles);
                    for (sum, term) in sums.iter_mut().zip([non_flip_term, flip_term]) {
                        let basis: [Complex64; STATES] = std::array::from_fn(|i| {
                            term(i / 4, &unit_helicity(i % 4), &angles).total()
                        });
                        add_outer_product(sum, |i, j| basis[i] * basis[j].conj() * step);
                    }
                }
            }
        }
        Self(sums)
    }

    /// The eight sign cells of a mass bin, in the order of their index.
    pub fn sign_cells() -> &'static [Self; CELLS_PER_BIN] {
        static CELLS: LazyLock<[AngularIntegral; CELLS_PER_BIN]> = LazyLock::new(|| {
            std::array::from_fn(|cell| {
                let cos_l = if cell < 4 { (-1.0, 0.0) } else { (0.0, 1.0) };
                let start = [PI, FRAC_PI_2, 3.0 * FRAC_PI_2, 0.0][cell % 4];
                AngularIntegral::new(
                    AngularIntegral::ALL_COSINES,
                    cos_l,
                    (start, start + FRAC_PI_2),
                    |_| 1.0,
                )
            })
        });
        &CELLS
    }
}

fn unit_helicity(index: usize) -> Helicities {
    let [zero, plus, minus, time] = std::array::from_fn(|i| f64::from(i == index));
    Helicities {
        zero,
        plus,
        minus,
        time,
    }
}

/// The products of the helicity amplitudes with their line shapes, integrated over q² and the mass.
#[derive(Clone, Debug)]
pub struct SpinDensity(Bilinear<Complex64>);

impl SpinDensity {
    pub const ALL_Q2: (f64, f64) = (0.0, f64::INFINITY);

    /// Both ranges are cut to what the model generates.
    pub fn new(model: &Model, masses: (f64, f64), q2: (f64, f64)) -> Self {
        let (low, high) = model.mass_range();
        let mut sums = [[[Complex64::ZERO; STATES]; STATES]; 2];
        for (mass, mass_step) in model.mass_nodes(masses.0.max(low), masses.1.min(high)) {
            let mut at_mass: Bilinear<f64> = [[[0.0; STATES]; STATES]; 2];
            for (q2, q2_step) in model.q2_nodes_within(mass, q2) {
                let h = model
                    .helicities(q2, mass)
                    .map(|h| [h.zero, h.plus, h.minus, h.time]);
                let h = h.as_flattened();
                for (sum, factor) in at_mass.iter_mut().zip(model.rate_factors(q2, mass)) {
                    add_outer_product(sum, |i, j| h[i] * h[j] * factor * q2_step);
                }
            }
            let shapes = model.line_shapes(mass);
            let step =
                |i: usize, j: usize| mass_step * f64::from(model.is_coherent() || i / 4 == j / 4);
            for (sum, part) in sums.iter_mut().zip(&at_mass) {
                add_outer_product(sum, |i, j| {
                    shapes[i / 4] * shapes[j / 4].conj() * part[i][j] * step(i, j)
                });
            }
        }
        Self(sums)
    }

    /// The branching fraction into the box of both integrals.
    pub fn contract(&self, angular: &AngularIntegral) -> f64 {
        let (hadronic, angular) = (
            self.0.as_flattened().as_flattened(),
            angular.0.as_flattened().as_flattened(),
        );
        hadronic.iter().zip(angular).map(|(a, b)| (a * b).re).sum()
    }
}

impl Model {
    /// The probability that a generated event falls into each sign cell of each mass bin.
    #[doc(hidden)]
    pub fn cell_probabilities(&self, bins: &MassBins) -> Vec<[f64; CELLS_PER_BIN]> {
        let total = self.branching_fraction();
        let of_bin = |masses| {
            let density = SpinDensity::new(self, masses, SpinDensity::ALL_Q2);
            AngularIntegral::sign_cells()
                .each_ref()
                .map(|cell| density.contract(cell) / total)
        };
        bins.ranges().map(of_bin).collect()
    }
}
