//! −2 ln L of a channel's cells and constraints, with its derivatives.

use super::channel::Channel;
use crate::response::waves::parameter::*;
use crate::response::waves::{
    DIRECTIONS, Norm, Orientation, bends, by_parameters, directions, lengths,
};
use crate::stats::cost::Cost;
use nalgebra::{DMatrix, DMatrixViewMut, DVector, DVectorViewMut, SMatrix};

/// The data of a channel, or a toy.
#[derive(Clone)]
pub(super) struct Observation {
    pub(super) counts: Vec<f64>,
    /// Of each prior.
    pub(super) centres: Vec<f64>,
}

pub(super) struct Deviance<'a> {
    pub(super) channel: &'a Channel,
    pub(super) observed: &'a Observation,
    pub(super) scales: &'a [f64],
}

/// −2 ln of a Poisson probability over its highest value.
pub(super) fn poisson_deviance(count: f64, mean: f64) -> f64 {
    2.0 * (mean - count
        + if count > 0.0 {
            count * (count / mean).ln()
        } else {
            0.0
        })
}

impl Deviance<'_> {
    /// How far each constrained parameter lies from its centre, in widths.
    pub(super) fn pulls<'a>(&'a self, x: &'a [f64]) -> impl Iterator<Item = f64> + 'a {
        let priors = self.channel.priors.iter().zip(&self.observed.centres);
        priors.map(|(prior, centre)| (x[prior.parameter] - centre) / prior.width)
    }

    fn of_means(&self, x: &[f64], means: &[f64]) -> f64 {
        let cells = self.observed.counts.iter().zip(means).zip(self.scales);
        let of_cells: f64 = cells
            .map(|((count, mean), scale)| scale * poisson_deviance(*count, *mean))
            .sum();
        of_cells + self.pulls(x).map(|pull| pull * pull).sum::<f64>()
    }

    /// Each cell's mean, and its derivatives as a column.
    fn linearised(&self, x: &[f64]) -> (Vec<f64>, DMatrix<f64>) {
        let channel = self.channel;
        let (size, mut means) = (channel.parameters(), vec![0.0; channel.cell_bins.len()]);
        let mut slopes = DMatrix::zeros(size, means.len());
        for block in &channel.blocks {
            let (waves, of_factor) = (channel.waves(x, block.bin), channel.factor(block.sample));
            let rows = directions(&waves);
            let amplitude = rows
                .fixed_rows::<SIZES>(0)
                .tr_mul(&waves.fixed_rows::<SIZES>(0));
            let by_waves = SMatrix::from_diagonal(&(lengths(&waves) * (2.0 * x[of_factor])))
                * rows.fixed_rows::<COUNT>(0);
            let places: [usize; COUNT] =
                std::array::from_fn(|parameter| channel.row(block.bin, parameter));
            for (&cell, norm) in block.cells.iter().zip(&block.norms) {
                let overlaps = norm.products * amplitude;
                let (unit, gradient) = (overlaps.dot(&amplitude), by_waves * overlaps);
                let column = &mut slopes.as_mut_slice()[cell * size..][..size];
                means[cell] += x[of_factor] * unit;
                column[of_factor] += unit;
                places
                    .iter()
                    .zip(&gradient)
                    .for_each(|(place, slope)| column[*place] += slope);
            }
        }
        for (index, component) in channel.components.iter().enumerate() {
            for (cell, share) in channel.samples[component.sample]
                .clone()
                .zip(&component.shape.weights)
            {
                slopes[(channel.yield_of(index), cell)] = *share;
            }
        }
        channel.add_components(x, &mut means);
        (means, slopes)
    }

    /// The sum of each cell's outer product of `slopes` times its `weight`, and the priors' precisions.
    fn products(&self, slopes: &DMatrix<f64>, weight: impl Fn(usize) -> f64) -> DMatrix<f64> {
        let weights = DVector::from_fn(slopes.ncols(), |cell, _| weight(cell));
        let mut weighted = slopes.transpose();
        weighted
            .column_iter_mut()
            .for_each(|mut column| column.component_mul_assign(&weights));
        let mut sum = slopes * weighted;
        self.channel
            .priors
            .iter()
            .for_each(|prior| sum[(prior.parameter, prior.parameter)] += prior.width.powi(-2));
        sum
    }

    /// Fisher's information, which unlike the curvature is never negative.
    pub(super) fn information(&self, x: &[f64]) -> DMatrix<f64> {
        let (means, slopes) = self.linearised(x);
        self.products(&slopes, |cell| self.scales[cell] / means[cell])
    }

    /// Adds half the second derivatives of the means, each times its cell's `residual`.
    fn add_bends(&self, x: &[f64], residuals: &DVector<f64>, curvature: &mut DMatrix<f64>) {
        let channel = self.channel;
        for block in &channel.blocks {
            let mut sum = Norm::default();
            block
                .cells
                .iter()
                .zip(&block.norms)
                .for_each(|(&cell, norm)| sum.products += norm.products * residuals[cell]);
            let (waves, of_factor) = (channel.waves(x, block.bin), channel.factor(block.sample));
            let (along, lengths) = (
                SMatrix::from(sum.along(&Orientation::of(&waves), DIRECTIONS)),
                lengths(&waves),
            );
            let slopes = 2.0 * along.fixed_columns::<SIZES>(0) * waves.fixed_rows::<SIZES>(0);
            let mut add = |i: usize, j: usize, entry: f64| {
                curvature[(i, j)] += entry;
                if i != j {
                    curvature[(j, i)] += entry;
                }
            };
            let row = |parameter| channel.row(block.bin, parameter);
            for (i, slope) in by_parameters(&waves, &slopes).iter().enumerate() {
                add(of_factor, row(i), *slope);
                (0..=i).for_each(|j| {
                    add(
                        row(i),
                        row(j),
                        2.0 * x[of_factor] * lengths[i] * lengths[j] * along[(i, j)],
                    )
                });
            }
            bends(&waves, &slopes)
                .into_iter()
                .for_each(|(i, j, bend)| add(row(i), row(j), x[of_factor] * bend));
        }
    }
}

impl Cost for Deviance<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        self.of_means(x, &self.channel.means(x))
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let ((means, slopes), counts, size) = (self.linearised(x), &self.observed.counts, x.len());
        let residuals = DVector::from_fn(means.len(), |cell, _| {
            self.scales[cell] * (1.0 - counts[cell] / means[cell])
        });
        DVectorViewMut::from_slice(gradient, size).gemv(2.0, &slopes, &residuals, 0.0);
        for (prior, pull) in self.channel.priors.iter().zip(self.pulls(x)) {
            gradient[prior.parameter] += 2.0 * pull / prior.width;
        }
        let mut half = self.products(&slopes, |cell| {
            self.scales[cell] * counts[cell] / (means[cell] * means[cell])
        });
        self.add_bends(x, &residuals, &mut half);
        DMatrixViewMut::from_slice(curvature, size, size).copy_from(&(half * 2.0));
        self.of_means(x, &means)
    }
}
