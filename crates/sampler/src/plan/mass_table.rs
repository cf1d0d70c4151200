//! Everything that depends on the mass alone, as cubics on adaptive intervals.
//!
//! f32 cannot hold the mass: its step at 2 GeV is 0.24 keV. So a sampler carries a *key*, the
//! interval's number and a 20-bit position within it, which rises with the mass.

use super::trial::FOLDED_ANGULAR_VOLUME;
use semilep_core::error::{Error, Result};
use semilep_core::math::interpolation::{PolynomialFit, polynomial};
use semilep_core::math::quadrature::cut_points;
use semilep_physics::Model;
use semilep_physics::kinematics::root_kallen;
use std::ops::{Add, Mul};

pub(crate) const POSITION_BITS: u32 = 20;
/// One less than a key can number, so that a key past the end exists.
const MAX_INTERVALS: usize = (1 << (32 - POSITION_BITS)) - 1;

/// The error of each wave's line shape, relative to its largest value in the interval.
const TOLERANCE: f64 = 3e-6;
/// An interval that holds less than this share of all events is not refined, and is linear.
const NEGLIGIBLE_SHARE: f64 = 1e-10;
const NARROWEST: f64 = 1e-11;
/// The envelope takes each |A|² for a parabola. Its margin covers this much deviation.
const PARABOLA_TOLERANCE: f64 = 2e-3;
/// The share of all trials that one interval's flat envelope may waste.
const WASTE: f64 = 1e-3;

/// The columns of a row that belong to each wave.
const WAVES: [&[usize]; 3] = [&[0, 1], &[2], &[4, 5]];

/// For each power of the position t in [0, 1], the coefficients of four columns.
pub type Cubics = [[f32; 4]; 4];

/// One interval. A model without a D wave reads a single cache line of it.
#[repr(C, align(64))]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Row {
    /// Re A₀, Im A₀, A₁, and M_B − M, whose square is the largest q².
    pub(crate) main: Cubics,
    /// Re A₂, Im A₂ and padding.
    pub d_wave: Cubics,
}

impl Row {
    pub(super) fn at(&self, t: f32) -> ([f32; 4], [f32; 2]) {
        let column = |cubics: Cubics, i: usize| cubic(cubics.map(|power| power[i]), t);
        (
            std::array::from_fn(|i| column(self.main, i)),
            std::array::from_fn(|i| column(self.d_wave, i)),
        )
    }
}

pub struct MassTable {
    edges: Vec<f64>,
    pub rows: Vec<Row>,
    pub(super) branching_fraction: f64,
}

impl MassTable {
    pub(super) fn new(model: &Model) -> Result<Self> {
        let builder = Builder {
            model,
            fit: PolynomialFit::on(0.0, 1.0),
            branching_fraction: model.branching_fraction(),
        };
        let (low, high) = model.mass_range();
        let mut pending = cut_points(low, high, &model.landmarks());
        pending.reverse();
        let (mut edges, mut rows): (Vec<f64>, _) =
            (pending.pop().into_iter().collect(), Vec::new());
        while let (Some(&start), Some(&end)) = (edges.last(), pending.last()) {
            if rows.len() == MAX_INTERVALS {
                return Err(Error::input(format!(
                    "the line shapes need over {MAX_INTERVALS} mass intervals to be sampled; smooth the S-wave table, or give it fewer rows"
                )));
            }
            match builder.row(start, end) {
                Some(row) => {
                    rows.push(row);
                    edges.extend(pending.pop());
                }
                None => pending.push(0.5 * (start + end)),
            }
        }
        Ok(Self {
            edges,
            rows,
            branching_fraction: builder.branching_fraction,
        })
    }

    /// NaN for a key past the end.
    #[inline]
    pub fn mass(&self, key: u32) -> f64 {
        let interval = (key >> POSITION_BITS) as usize;
        match self.edges.get(interval..interval + 2) {
            Some(&[low, high]) => low + (high - low) * f64::from(position(key)),
            _ => f64::NAN,
        }
    }

    pub(super) fn width(&self, interval: usize) -> f64 {
        self.edges
            .get(interval..interval + 2)
            .map_or(f64::NAN, |ends| ends[1] - ends[0])
    }

    /// The first key whose mass is at least `mass`.
    pub(super) fn first_key_from(&self, mass: f64) -> u32 {
        let (mut low, mut high) = (0, (self.rows.len() as u32) << POSITION_BITS);
        while low < high {
            let middle = u32::midpoint(low, high);
            if self.mass(middle) < mass {
                low = middle + 1
            } else {
                high = middle
            }
        }
        low
    }
}

/// A key's position t within its interval.
#[inline(always)]
pub(crate) fn position(key: u32) -> f32 {
    const STEPS: u32 = 1 << POSITION_BITS;
    ((key % STEPS) as i32 as f32 + 0.5) * (1.0 / STEPS as f32)
}

/// For numbers and for vectors of them.
#[inline(always)]
pub(crate) fn cubic<T: Copy + Add<Output = T> + Mul<Output = T>>(c: [T; 4], t: T) -> T {
    c[0] + t * (c[1] + t * (c[2] + t * c[3]))
}

struct Builder<'a> {
    model: &'a Model,
    fit: PolynomialFit<4>,
    branching_fraction: f64,
}

impl Builder<'_> {
    /// The line shapes carry every factor that depends on the mass alone, so that the weights of
    /// all intervals integrate to one over the unit cube.
    fn columns(&self, mass: f64, width: f64) -> [f64; 8] {
        let (q2_min, q2_max) = self.model.q2_range(mass);
        let q2_range = q2_max - q2_min;
        // Any q² gives the constant, once the factors that a sampler computes itself are taken out.
        let q2 = q2_min + 0.5 * q2_range;
        let own_factors =
            root_kallen(self.model.channel().b_mass(), mass, q2) * (1.0 - q2_min / q2).powi(2);
        let constant = self.model.rate_factors(q2, mass)[0] / own_factors;
        let size = (constant * 2.0 * q2_range * width * FOLDED_ANGULAR_VOLUME
            / self.branching_fraction)
            .sqrt();
        let shapes = self.model.relative_line_shapes(mass);
        // Lowered by more than f32 rounding can add, so that q² stays physical.
        let available = (q2_max * (1.0 - 5e-7)).sqrt();
        [
            size * shapes.s.re,
            size * shapes.s.im,
            size * shapes.p,
            available,
            size * shapes.d.re,
            size * shapes.d.im,
            0.0,
            0.0,
        ]
    }

    /// The row of an interval, or nothing if the interval must be split.
    fn row(&self, low: f64, high: f64) -> Option<Row> {
        let width = high - low;
        let mass = |t: f64| if t < 1.0 { low + t * width } else { high };
        let at_nodes = self.fit.nodes.map(|t| self.columns(mass(t), width));
        let mut cubics: [[f64; 4]; 8] =
            std::array::from_fn(|i| self.fit.through(at_nodes.map(|values| values[i])));

        let shares = [0.0, 0.5, 1.0].map(|t| {
            self.model.mass_spectrum(mass(t)).iter().sum::<f64>() * width / self.branching_fraction
        });
        let largest_share = shares.into_iter().fold(0.0, f64::max);
        let waste = largest_share - (shares[0] + 4.0 * shares[1] + shares[2]) / 6.0;
        if largest_share < NEGLIGIBLE_SHARE || width < NARROWEST {
            cubics = std::array::from_fn(|i| {
                [at_nodes[0][i], at_nodes[3][i] - at_nodes[0][i], 0.0, 0.0]
            });
        } else {
            let probes = [0.1, 0.5, 0.9].map(|t| (t, self.columns(mass(t), width)));
            let tolerance = TOLERANCE.max(NEGLIGIBLE_SHARE / largest_share);
            if waste > WASTE
                || !WAVES
                    .iter()
                    .all(|wave| is_accurate(wave, &cubics, &probes, tolerance))
            {
                return None;
            }
        }
        let [main, d_wave] = [0, 4].map(|first| {
            std::array::from_fn(|power| std::array::from_fn(|i| cubics[first + i][power] as f32))
        });
        Some(Row { main, d_wave })
    }
}

fn is_accurate(
    wave: &[usize],
    cubics: &[[f64; 4]; 8],
    probes: &[(f64, [f64; 8])],
    tolerance: f64,
) -> bool {
    let square = |t: f64| {
        wave.iter()
            .map(|&i| polynomial(&cubics[i], t).powi(2))
            .sum::<f64>()
    };
    let [start, middle, end] = [0.0, 0.5, 1.0].map(square);
    let size = start.max(middle).max(end);
    let parabola =
        |t: f64| start + t * (end - start) + 4.0 * t * (1.0 - t) * (middle - 0.5 * (start + end));
    let error = |(t, exact): &(f64, [f64; 8])| {
        wave.iter()
            .map(|&i| (polynomial(&cubics[i], *t) - exact[i]).powi(2))
            .sum::<f64>()
    };
    probes
        .iter()
        .all(|probe| error(probe) <= tolerance * tolerance * size)
        && [0.2, 0.8]
            .iter()
            .all(|&t| (square(t) - parabola(t)).abs() <= PARABOLA_TOLERANCE * size)
}
