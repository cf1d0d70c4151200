//! The points of a grid that no neighbour along an axis undercuts.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use semilep_core::math::lanes::{WIDTH, vectorised};

/// The distance between neighbours along an axis. The first axis runs fastest.
pub(crate) fn stride(sides: &[usize], axis: usize) -> usize {
    sides[..axis].iter().product()
}

struct Axis {
    stride: usize,
    /// For every eight points, the bits of those that have a neighbour before and after them.
    neighbours: Vec<[u8; 2]>,
}

pub(crate) struct Valleys {
    points: usize,
    axes: Vec<Axis>,
    /// Room on either side of the values, so that the neighbours of any point can be read.
    margin: usize,
}

impl Valleys {
    pub(crate) fn new(sides: &[usize]) -> Self {
        let points: usize = sides.iter().product();
        let axis = |(axis, &side): (usize, &usize)| {
            let (stride, mut neighbours) =
                (stride(sides, axis), vec![[0; 2]; points.div_ceil(WIDTH)]);
            for point in 0..points {
                let (index, bits) = (point / stride % side, &mut neighbours[point / WIDTH]);
                bits[0] |= u8::from(index > 0) << (point % WIDTH);
                bits[1] |= u8::from(index + 1 < side) << (point % WIDTH);
            }
            Axis { stride, neighbours }
        };
        Self {
            points,
            axes: sides.iter().enumerate().map(axis).collect(),
            margin: stride(sides, sides.len().saturating_sub(1)) + WIDTH,
        }
    }

    /// The lowest `COUNT` valleys, in rising order, of the values that `fill` gives the points. Of two
    /// equal neighbours the first counts.
    pub(crate) fn lowest<const COUNT: usize>(
        &self,
        fill: impl FnOnce(&mut [f64]),
    ) -> impl Iterator<Item = usize> {
        // Starting from an empty vector avoids calloc, which has no fast path for small blocks.
        let mut padded = Vec::with_capacity(self.points + 2 * self.margin);
        padded.resize(padded.capacity(), f64::INFINITY);
        fill(&mut padded[self.margin..][..self.points]);
        let mut lowest: [Option<(f64, usize)>; COUNT] = [None; COUNT];
        vectorised!(simd => for first in (0..self.points).step_by(WIDTH) {
            let mut bits = self.valleys_from(simd, &padded, first);
            while bits != 0 {
                let point = first + bits.trailing_zeros() as usize;
                insert(&mut lowest, (padded[self.margin + point], point));
                bits &= bits - 1;
            }
        });
        lowest.into_iter().flatten().map(|(_, point)| point)
    }

    /// The bits of the valleys among eight points.
    #[inline(always)]
    fn valleys_from<S: Simd>(&self, simd: S, padded: &[f64], first: usize) -> u64 {
        let at = self.margin + first;
        let own = f64x8::from_slice(simd, &padded[at..][..WIDTH]);
        let mut bits = (1 << WIDTH.min(self.points - first)) - 1;
        for Axis { stride, neighbours } in &self.axes {
            let [has_before, has_after] = neighbours[first / WIDTH];
            let before = f64x8::from_slice(simd, &padded[at - stride..][..WIDTH]);
            let after = f64x8::from_slice(simd, &padded[at + stride..][..WIDTH]);
            bits &= !(before.simd_le(own).to_bitmask() & u64::from(has_before));
            bits &= own.simd_le(after).to_bitmask() | !u64::from(has_after);
        }
        bits
    }
}

#[inline(always)]
fn insert(lowest: &mut [Option<(f64, usize)>], valley: (f64, usize)) {
    let mut displaced = Some(valley);
    let is_lower =
        |slot: &Option<(f64, usize)>| slot.is_some_and(|kept| kept.0.total_cmp(&valley.0).is_le());
    for slot in lowest.iter_mut().skip_while(|slot| is_lower(slot)) {
        std::mem::swap(slot, &mut displaced);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Found by eye. Point 5 ends a row, so point 6 is no neighbour of it.
    #[test]
    fn valleys_come_lowest_first_and_rows_do_not_wrap() {
        #[rustfmt::skip]
        let values = [
            4.0, 9.0, 9.0,
            9.0, 9.0, 2.0,
            1.0, 9.0, 9.0,
            9.0, 3.0, 3.0,
        ];
        let (grid, fill) = (Valleys::new(&[3, 4]), |all: &mut [f64]| {
            all.copy_from_slice(&values)
        });
        assert_eq!(Vec::from_iter(grid.lowest::<5>(fill)), [6, 5, 10, 0]);
        assert_eq!(Vec::from_iter(grid.lowest::<2>(fill)), [6, 5]);
    }
}
