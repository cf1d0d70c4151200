//! The bins' phases as the fits hold them, eight to a block, and their translation to and from phasors.

use crate::response::binning::Phasor;
use semilep_core::math::angles::unit;
use semilep_core::math::lanes::{ComplexLanes, Lanes, WIDTH, flat, flat_mut};

/// For each of eight bins a number of any size but zero, whose argument is Δ. Lanes beyond the last bin
/// hold such numbers too, which mean nothing.
pub type Directions = ComplexLanes;

/// The number of blocks for so many bins.
#[inline(always)]
pub(crate) fn blocks(bins: usize) -> usize {
    bins.div_ceil(WIDTH)
}

pub(crate) fn directions_of(phases: &[Phasor]) -> Vec<Directions> {
    let block = |phases: &[Phasor]| {
        let mut block = Directions::default();
        (0..WIDTH).for_each(|lane| block.set(lane, *phases.get(lane).unwrap_or(&Phasor::ONE)));
        block
    };
    phases.chunks(WIDTH).map(block).collect()
}

pub(crate) fn phasors_of(bins: usize, point: &[Directions]) -> impl Iterator<Item = Phasor> {
    (0..bins).map(|bin| unit(point[bin / WIDTH].get(bin % WIDTH)))
}

/// The derivatives of an objective by the bins' phases. They are zero beyond the last bin.
pub struct Derivatives<'a> {
    pub(crate) gradient: &'a mut [Lanes],
    /// One row of blocks, or one such row for each bin if the objective couples the bins.
    pub(crate) curvature: &'a mut [Lanes],
}

impl<'a> Derivatives<'a> {
    /// The [`Lanes`] that they take.
    pub(crate) fn size(bins: usize, coupled: bool) -> usize {
        blocks(bins) * (1 + if coupled { bins } else { 1 })
    }

    #[inline(always)]
    pub fn within(storage: &'a mut [Lanes], bins: usize) -> Self {
        let (gradient, curvature) = storage.split_at_mut(blocks(bins));
        Self {
            gradient,
            curvature,
        }
    }

    /// Reads one number for each bin, and one for each bin or pair of bins.
    pub(super) fn read(&mut self, gradient: &[f64], curvature: &[f64]) {
        let bins = gradient.len();
        flat_mut(self.gradient)[..bins].copy_from_slice(gradient);
        for (lanes, row) in self
            .curvature
            .chunks_mut(blocks(bins))
            .zip(curvature.chunks(bins))
        {
            flat_mut(lanes)[..bins].copy_from_slice(row);
        }
    }

    /// The reverse of [`Self::read`].
    pub(super) fn write(&self, gradient: &mut [f64], curvature: &mut [f64]) {
        let bins = gradient.len();
        gradient.copy_from_slice(&flat(self.gradient)[..bins]);
        for (lanes, row) in self
            .curvature
            .chunks(blocks(bins))
            .zip(curvature.chunks_mut(bins))
        {
            row.copy_from_slice(&flat(lanes)[..bins]);
        }
    }
}
