//! The cells of the reconstructed variables in which the method `folded` counts events.
//!
//! An event tells about the phase only through u = a_S/a_P, the ratio of the two waves' parts of its
//! amplitude. So each mass bin is cut on the sphere of u. No choice of cells biases the fit; this one
//! gives small errors from few cells, which spares simulation.

use super::amplitudes::Amplitudes;
use crate::events::Event;
use num_complex::Complex64;
use std::f64::consts::TAU;
use std::ops::Range;

/// A cell is halved only if both halves have this many simulated events.
pub(crate) const FEWEST_SIMULATED: u64 = 20;
pub(crate) const SECTORS: usize = 8;
/// The share of the range of q² below which about half of the events lie.
const MIDDLE_Q2: f64 = 0.45;
/// Eight sectors, four rings and two ranges of q². The last gains 1% in the phases and 7% in the backgrounds.
const HALVINGS: usize = 6;

/// The finest cells. Within a mass bin, each further bit of the index halves a cell.
#[derive(Clone, Debug)]
pub(crate) struct Sphere {
    amplitudes: Amplitudes,
    /// The S wave's size, if the P wave's is one.
    s_size: f64,
}

/// The P and the S wave's parts of the amplitude a, without the bin's phase.
fn parts(amplitudes: &Amplitudes, bin: usize, event: &Event) -> (Complex64, Complex64) {
    let a = amplitudes.waves(bin, event)[0];
    (a.f + a.g + a.l, a.s)
}

fn sector_of((p, s): (Complex64, Complex64)) -> usize {
    (((p * s.conj()).arg().rem_euclid(TAU) / TAU * SECTORS as f64) as usize).min(SECTORS - 1)
}

/// The eighth of the circle that holds arg(a_P/a_S). The waves interfere constructively where it is Δ.
pub(super) fn sector(amplitudes: &Amplitudes, bin: usize, event: &Event) -> usize {
    sector_of(parts(amplitudes, bin, event))
}

impl Sphere {
    pub(super) fn new(amplitudes: &Amplitudes, s_size: f64) -> Self {
        Self {
            amplitudes: amplitudes.clone(),
            s_size,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.amplitudes.bins.len() << HALVINGS
    }

    pub(super) fn index(&self, event: &Event) -> Option<usize> {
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
                .fold(bin, |index, &upper| 2 * index + usize::from(upper)),
        )
    }
}

/// The finest cells, merged by a rule that looks only at the simulation.
#[derive(Clone, Debug)]
pub(crate) struct Cells {
    pub(super) sphere: Sphere,
    pub(super) of_finest: Vec<usize>,
    /// The mass bin of each.
    pub(crate) bins: Vec<usize>,
}

impl Cells {
    /// `entries` are the simulated events in each of the finest cells.
    pub(super) fn merged(sphere: Sphere, entries: &[u64]) -> Self {
        let mut cells = Self {
            of_finest: Vec::new(),
            bins: Vec::new(),
            sphere,
        };
        let per_bin = 1 << HALVINGS;
        for bin in 0..entries.len() / per_bin {
            cells.split(bin, bin * per_bin..(bin + 1) * per_bin, entries);
        }
        cells
    }

    fn split(&mut self, bin: usize, finest: Range<usize>, entries: &[u64]) {
        let middle = finest.start.midpoint(finest.end);
        let halves = [finest.start..middle, middle..finest.end];
        if halves
            .iter()
            .all(|half| entries[half.clone()].iter().sum::<u64>() >= FEWEST_SIMULATED)
        {
            return halves
                .into_iter()
                .for_each(|half| self.split(bin, half, entries));
        }
        self.of_finest.resize(finest.end, self.bins.len());
        self.bins.push(bin);
    }

    pub(crate) fn len(&self) -> usize {
        self.bins.len()
    }

    pub(crate) fn index(&self, event: &Event) -> Option<usize> {
        self.sphere
            .index(event)
            .map(|finest| self.of_finest[finest])
    }
}

/// The weights of a sample in each cell, and their squares.
#[derive(Clone, Debug, Default)]
pub(crate) struct Histogram {
    pub(crate) weights: Vec<f64>,
    pub(crate) squares: Vec<f64>,
}

impl Histogram {
    pub(crate) fn new(cells: usize) -> Self {
        Self {
            weights: vec![0.0; cells],
            squares: vec![0.0; cells],
        }
    }

    pub(crate) fn add(&mut self, cell: usize, weight: f64) {
        self.weights[cell] += weight;
        self.squares[cell] += weight * weight;
    }

    /// Adds `other` with all its weights multiplied by `factor`.
    pub(crate) fn absorb(&mut self, other: &Self, factor: f64) {
        for cell in 0..self.weights.len() {
            self.weights[cell] += factor * other.weights[cell];
            self.squares[cell] += factor * factor * other.squares[cell];
        }
    }

    pub(crate) fn total(&self) -> f64 {
        self.weights.iter().sum()
    }

    /// With weights that add up to one, unless there are none.
    pub(crate) fn normalised(&self) -> Self {
        let mut unit = Self::new(self.weights.len());
        unit.absorb(
            self,
            if self.total() > 0.0 {
                self.total().recip()
            } else {
                0.0
            },
        );
        unit
    }
}
