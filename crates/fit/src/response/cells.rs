//! The cells of the reconstructed variables in which the method `folded` counts events.
//!
//! An event tells about the phase only through u = a_S/a_P, the ratio of the two waves' parts of its
//! amplitude. So each mass bin is cut on the sphere of u. No choice of cells biases the fit; this one
//! gives small errors from few cells, which spares simulation.
//!
//! A sector is a range of arg u, a ring one of |u|²/(1 + |u|²), and a slice one of the user's discriminant.

use super::amplitudes::Amplitudes;
use num_complex::Complex64;
use semilep_core::events::{Event, Events};
use semilep_core::math::quadrature::halton;
use semilep_data::ntuple::Discriminant;
use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::OnceLock;

/// A cell is halved only if both halves have this many simulated events.
pub(crate) const FEWEST_SIMULATED: u64 = 20;
pub(crate) const SECTORS: usize = 8;
/// The share of the range of q² below which about half of the events lie.
const MIDDLE_Q2: f64 = 0.45;
/// Eight sectors, four rings and two ranges of q². Halving q² lowers the errors of the phases by 1%, and those
/// of the backgrounds by 7%.
const HALVINGS: usize = 6;
/// The bits of a finest cell's index that hold its sector, its ring and its range of q². The higher ones
/// count the slices of the discriminant, and then the mass bins.
const SECTOR_BITS: usize = 0b110100;
const RING_BITS: usize = 0b001010;
const Q2_BITS: usize = 0b000001;
const ALL_BITS: usize = (1 << HALVINGS) - 1;
/// So many points in each mass bin measure the phase space of its cells.
const PHASE_SPACE_POINTS: usize = 2048;

/// The finest cells. Within a mass bin and a slice, each further bit of the index halves a cell.
#[derive(Clone, Debug)]
pub(crate) struct FineBinning {
    amplitudes: Amplitudes,
    /// The S wave's size, if the P wave's is one.
    s_size: f64,
    discriminant: Option<Discriminant>,
}

/// The P and the S wave's parts of the helicity-non-flip amplitude a, without the bin's phase.
fn parts(amplitudes: &Amplitudes, bin: usize, event: &Event) -> (Complex64, Complex64) {
    let a = amplitudes.waves(bin, event)[0];
    (a.f + a.g + a.l, a.s)
}

/// Each step turns the number back by the angle that it has passed, which spares an arctangent.
fn sector_of((p, s): (Complex64, Complex64)) -> usize {
    const _: () = assert!(SECTORS == 8);
    let z = p * s.conj();
    let past_half = z.im < 0.0 || (z.im == 0.0 && z.re < 0.0);
    let (x, y) = (if past_half { -z.re } else { z.re }, z.im.abs());
    let past_quarter = x <= 0.0 && y > 0.0;
    let (x, y) = if past_quarter { (y, -x) } else { (x, y) };
    4 * usize::from(past_half) + 2 * usize::from(past_quarter) + usize::from(y >= x && y > 0.0)
}

/// The eighth of the circle that holds arg(a_P/a_S). The waves interfere constructively where it is Δ.
pub(super) fn sector(amplitudes: &Amplitudes, bin: usize, event: &Event) -> usize {
    sector_of(parts(amplitudes, bin, event))
}

impl FineBinning {
    pub(super) fn new(
        amplitudes: &Amplitudes,
        s_size: f64,
        discriminant: Option<Discriminant>,
    ) -> Self {
        Self {
            amplitudes: amplitudes.clone(),
            s_size,
            discriminant,
        }
    }

    fn slices(&self) -> usize {
        self.discriminant.as_ref().map_or(1, Discriminant::slices)
    }

    pub(super) fn len(&self) -> usize {
        (self.amplitudes.bins.len() * self.slices()) << HALVINGS
    }

    pub(super) fn index(&self, event: &Event, slice: usize) -> Option<usize> {
        let bin = self.amplitudes.bins.index(event.m_dpi)?;
        let (p, s) = parts(&self.amplitudes, bin, event);
        let (sector, s_square) = (sector_of((p, s)), (s * self.s_size).norm_sqr());
        let ring = ((4.0 * s_square / (s_square + p.norm_sqr())) as usize).min(3);
        let (lowest, highest) = self.amplitudes.model.q2_range(event.m_dpi);
        let halves: [bool; HALVINGS] = [
            sector & 4 != 0,
            sector & 2 != 0,
            ring & 2 != 0,
            sector & 1 != 0,
            ring & 1 != 0,
            event.q2 > lowest + MIDDLE_Q2 * (highest - lowest),
        ];
        Some(
            halves
                .iter()
                .fold(bin * self.slices() + slice, |index, &upper| {
                    2 * index + usize::from(upper)
                }),
        )
    }

    fn phase_space(&self) -> Vec<f64> {
        // Reconstructed events can lie where no true ones do, so no cell starts empty.
        let mut points = vec![1.0; self.len()];
        for index in 0..PHASE_SPACE_POINTS {
            let [chi, cos_theta, cos_theta_l, q2, mass] = halton(index, [2, 3, 5, 7, 11]);
            for bin in 0..self.amplitudes.bins.len() {
                let (low, high) = self.amplitudes.masses(bin);
                let m_dpi = low + (high - low) * mass;
                let (lowest, highest) = self.amplitudes.model.q2_range(m_dpi);
                let event = Event {
                    q2: lowest + (highest - lowest) * q2,
                    m_dpi,
                    cos_theta: 2.0 * cos_theta - 1.0,
                    cos_theta_l: 2.0 * cos_theta_l - 1.0,
                    chi: TAU * chi,
                };
                if let Some(cell) = self.index(&event, 0) {
                    (0..self.slices()).for_each(|slice| points[cell + (slice << HALVINGS)] += 1.0);
                }
            }
        }
        let total: f64 = points.iter().sum();
        points.iter().map(|count| count / total).collect()
    }
}

/// The simulated events of a cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Entries {
    count: f64,
    weights: f64,
    absolute_weights: f64,
}

impl Entries {
    pub(super) fn add(&mut self, weight: f64) {
        self.count += 1.0;
        self.weights += weight;
        self.absolute_weights += weight.abs();
    }

    /// The number of events in these `cells`, less as far as negative weights cancel positive ones.
    fn effective(cells: &[Self]) -> f64 {
        let sum = |of_cell: fn(&Self) -> f64| cells.iter().map(of_cell).sum::<f64>();
        let kept = sum(|cell| cell.weights) / sum(|cell| cell.absolute_weights);
        sum(|cell| cell.count) * kept.max(0.0).powi(2)
    }
}

/// The finest cells, merged by a rule that looks only at the simulation.
#[derive(Clone, Debug)]
pub struct Cells {
    pub(super) fine_binning: FineBinning,
    pub(super) of_finest: Vec<usize>,
    /// The mass bin of each.
    pub bins: Vec<usize>,
    phase_space: OnceLock<Vec<f64>>,
}

impl Cells {
    /// `entries` are the simulated events in each of the finest cells.
    pub(super) fn merged(fine_binning: FineBinning, entries: &[Entries]) -> Self {
        let mut cells = Self {
            of_finest: Vec::new(),
            bins: Vec::new(),
            phase_space: OnceLock::new(),
            fine_binning,
        };
        for whole in 0..entries.len() >> HALVINGS {
            let finest = whole << HALVINGS..(whole + 1) << HALVINGS;
            cells.split(whole / cells.fine_binning.slices(), finest, entries);
        }
        cells
    }

    fn split(&mut self, bin: usize, finest: Range<usize>, entries: &[Entries]) {
        let middle = finest.start.midpoint(finest.end);
        let halves = [finest.start..middle, middle..finest.end];
        if halves
            .iter()
            .all(|half| Entries::effective(&entries[half.clone()]) >= FEWEST_SIMULATED as f64)
        {
            return halves
                .into_iter()
                .for_each(|half| self.split(bin, half, entries));
        }
        self.of_finest.resize(finest.end, self.bins.len());
        self.bins.push(bin);
    }

    pub fn len(&self) -> usize {
        self.bins.len()
    }

    /// The slice of each row of `events`.
    pub(crate) fn slices_of<'a>(&'a self, events: &'a Events) -> impl Fn(usize) -> usize + 'a {
        Discriminant::slices_of(self.fine_binning.discriminant.as_ref(), events)
    }

    /// The cell of a reconstructed event, or `None` outside the mass bins.
    pub(crate) fn index(&self, event: &Event, slice: usize) -> Option<usize> {
        self.finest_index(event, slice)
            .map(|finest| self.of_finest[finest])
    }

    pub(crate) fn finest_len(&self) -> usize {
        self.fine_binning.len()
    }

    pub(crate) fn finest_index(&self, event: &Event, slice: usize) -> Option<usize> {
        self.fine_binning.index(event, slice)
    }

    /// Sums a histogram of the finest cells into these.
    pub(super) fn merge(&self, finest: &Histogram) -> Histogram {
        let mut merged = Histogram::new(self.len());
        for (index, &cell) in self.of_finest.iter().enumerate() {
            merged.weights[cell] += finest.weights[index];
            merged.squares[cell] += finest.squares[index];
        }
        merged
    }

    /// Each finest cell's share of events that are flat in the mass bins and the slices, in q² and in the angles.
    pub(super) fn phase_space(&self) -> &[f64] {
        self.phase_space
            .get_or_init(|| self.fine_binning.phase_space())
    }

    /// Ways to group the finest cells, from coarse to fine. Each gives the group of every cell.
    pub(super) fn groupings(&self) -> Vec<Vec<usize>> {
        // Whether a group's cells share their mass bin and their slice, and which bits.
        const SHARED: [(bool, bool, usize); 13] = [
            (false, true, 0),
            (true, false, 0),
            (false, false, Q2_BITS),
            (false, false, SECTOR_BITS),
            (false, false, RING_BITS),
            (false, false, ALL_BITS),
            (true, true, 0),
            (false, true, Q2_BITS),
            (true, false, Q2_BITS),
            (true, false, RING_BITS),
            (true, false, SECTOR_BITS),
            (false, true, RING_BITS),
            (false, true, SECTOR_BITS),
        ];
        let slices = self.fine_binning.slices();
        let grouping = |(by_bin, by_slice, bits): (bool, bool, usize)| {
            let group = |cell: usize| {
                let (bin, slice) = ((cell >> HALVINGS) / slices, (cell >> HALVINGS) % slices);
                let whole = usize::from(by_bin) * bin * slices + usize::from(by_slice) * slice;
                whole << HALVINGS | cell & bits
            };
            Vec::from_iter((0..self.finest_len()).map(group))
        };
        let distinct = SHARED
            .into_iter()
            .filter(|(_, by_slice, _)| slices > 1 || !by_slice);
        distinct
            .map(grouping)
            .chain([self.of_finest.clone()])
            .collect()
    }
}

/// The weights of a sample in each cell, and their squares.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    pub weights: Vec<f64>,
    pub squares: Vec<f64>,
}

impl Histogram {
    pub fn new(cells: usize) -> Self {
        Self {
            weights: vec![0.0; cells],
            squares: vec![0.0; cells],
        }
    }

    pub fn add(&mut self, cell: usize, weight: f64) {
        self.weights[cell] += weight;
        self.squares[cell] += weight * weight;
    }

    /// Adds `other` with all its weights multiplied by `factor`.
    pub fn absorb(&mut self, other: &Self, factor: f64) {
        for cell in 0..self.weights.len() {
            self.weights[cell] += factor * other.weights[cell];
            self.squares[cell] += factor * factor * other.squares[cell];
        }
    }

    pub(crate) fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    pub(crate) fn scaled(&self, factor: f64) -> Self {
        let mut scaled = Self::new(self.weights.len());
        scaled.absorb(self, factor);
        scaled
    }

    /// The same histogram with weights that add up to one, unless there are none.
    pub(crate) fn normalised(&self) -> Self {
        self.scaled(if self.total() > 0.0 {
            self.total().recip()
        } else {
            0.0
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The reference is the angle itself.
    #[test]
    fn a_sector_is_an_eighth_of_the_circle() {
        for step in 0..80_u32 {
            let (s, angle) = (
                Complex64::new(0.3, -2.0),
                TAU * (f64::from(step) + 0.5) / 80.0,
            );
            assert_eq!(
                sector_of((s * Complex64::cis(angle), s)),
                step as usize / 10
            );
        }
        let on_axes = [
            Complex64::ZERO,
            Complex64::ONE,
            Complex64::I,
            -Complex64::ONE,
            -Complex64::I,
        ];
        assert_eq!(
            on_axes.map(|p| sector_of((p, Complex64::ONE))),
            [0, 0, 2, 4, 6]
        );
    }
}
