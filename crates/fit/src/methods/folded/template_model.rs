//! The templates of all samples of one channel, and the expected counts that they give for any parameters.

use super::envelope::Envelope;
use super::packets::{Packet, dot};
use crate::methods::parameters::ParameterList;
use crate::response::candidates::SimulatedBackground;
use crate::response::cells::Histogram;
use crate::response::waves::parameter::*;
use crate::response::waves::{NormalisationIntegrals, Parameters, amplitude, coefficients};
use semilep_core::math::lanes::{Lanes, flat, vectorised};
use std::ops::Range;

/// A cell that nothing is expected in keeps this mean, so that an event there costs a finite amount.
pub(super) const SMALLEST_MEAN: f64 = 1e-9;
/// The fit of a free yield starts at this share of the signal.
const UNKNOWN_SHARE: f64 = 0.1;

/// The signal of one bin of true mass in one sample.
pub(super) struct Block {
    pub(super) bin: usize,
    pub(super) sample: usize,
    /// The sum of its templates over all cells.
    pub(super) norm: NormalisationIntegrals,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A background with a sample of its own, and the yield that was stated for it.
    Sample(Option<f64>),
    /// A part of the signal's simulation, and its simulated events for each signal event.
    Simulation(SimulatedBackground, f64),
}

/// A background: something of a known shape, whose parameter is its yield.
pub struct Component {
    pub(super) sample: usize,
    pub(super) name: String,
    pub(super) origin: Origin,
    /// The row of its yield among the parameters.
    pub(super) row: usize,
    /// The smooth histogram over the cells of its sample, which the likelihood uses.
    pub(super) shape: Histogram,
    /// Each of those cells' share of the background's events, without smoothing.
    pub(super) raw_shares: Vec<f64>,
}

impl Component {
    /// Its events for each signal event, if it follows the signal and is not fitted.
    pub(super) fn follows(&self) -> Option<f64> {
        match self.origin {
            Origin::Simulation(kind, ratio) if kind != SimulatedBackground::Peak => Some(ratio),
            _ => None,
        }
    }
}

/// A sample's place in the model.
pub(super) struct SampleRows {
    pub(super) cells: Range<usize>,
    /// The row of the parameter that multiplies its signal.
    pub(super) factor: usize,
}

#[derive(Default)]
pub(super) struct TemplateModel {
    pub(super) parameters: ParameterList,
    /// For each mass bin, the rows of its waves' [`Parameters`].
    pub(super) wave_rows: Vec<[usize; COUNT]>,
    /// Whether a fit varies each parameter.
    pub(super) is_fitted: Vec<bool>,
    /// The pairs of fitted parameters that act on a common cell lie within it.
    pub(super) envelope: Envelope,
    pub(super) samples: Vec<SampleRows>,
    pub(super) blocks: Vec<Block>,
    pub(super) components: Vec<Component>,
    pub(super) packets: Vec<Packet>,
    /// Each cell's bin of reconstructed mass.
    pub(super) cell_bins: Vec<usize>,
    /// Each cell's Σw²/Σw in the data.
    pub(super) weights: Vec<f64>,
}

impl TemplateModel {
    pub(super) fn bins(&self) -> usize {
        self.wave_rows.len()
    }

    pub(super) fn phase_row(&self, bin: usize) -> usize {
        self.wave_rows[bin][PHASE]
    }

    pub(super) fn factor_row(&self, block: &Block) -> usize {
        self.samples[block.sample].factor
    }

    /// The rows of a block's [`Parameters`], and last that of its factor.
    pub(super) fn rows(&self, block: &Block) -> [usize; COUNT + 1] {
        let mut rows = [self.factor_row(block); COUNT + 1];
        rows[..COUNT].copy_from_slice(&self.wave_rows[block.bin]);
        rows
    }

    pub(super) fn waves(&self, x: &[f64], bin: usize) -> Parameters {
        Parameters::from(self.wave_rows[bin].map(|row| x[row]))
    }

    pub(super) fn set_waves(&self, x: &mut [f64], bin: usize, waves: &Parameters) {
        for (row, value) in self.wave_rows[bin].iter().zip(waves) {
            x[*row] = *value;
        }
    }

    /// Each cell's signal, and `with_spread` what the finite size of the simulation adds to its variance.
    pub(super) fn signal_and_variances(&self, x: &[f64], with_spread: bool) -> [Vec<f64>; 2] {
        let of_block = |block: &Block| {
            let waves = self.waves(x, block.bin);
            (
                amplitude(&waves),
                coefficients(&waves).into(),
                x[self.factor_row(block)],
            )
        };
        let blocks = Vec::from_iter(self.blocks.iter().map(of_block));
        let mut sums = [(); 2].map(|()| vec![Lanes::ZERO; self.packets.len()]);
        vectorised!(simd => for (index, packet) in self.packets.iter().enumerate() {
            for part in &packet.parts {
                let (amplitude, of_terms, factor) = &blocks[part.block];
                let mean = dot(&part.products.times(simd, amplitude), amplitude) * *factor;
                sums[0][index].add(mean);
                if with_spread && let Some(spread) = &part.spread {
                    sums[1][index].add(spread.relative(simd, of_terms) * mean * mean);
                }
            }
        });
        sums.map(|lanes| flat(&lanes)[..self.cell_bins.len()].to_vec())
    }

    pub(super) fn signal(&self, x: &[f64]) -> Vec<f64> {
        let [signal, _] = self.signal_and_variances(x, false);
        signal
    }

    /// The signal in all cells of a sample.
    pub(super) fn signal_events(&self, x: &[f64], sample: usize) -> f64 {
        let of_block = |block: &Block| {
            let waves = self.waves(x, block.bin);
            block.norm.terms(&waves).dot(&coefficients(&waves)) * x[self.factor_row(block)]
        };
        let blocks = self.blocks.iter().filter(|block| block.sample == sample);
        blocks.map(of_block).sum()
    }

    /// Adds `factor` times the `shares` of a component's cells to `sums`, which has all cells.
    fn add_to(&self, sums: &mut [f64], component: &Component, factor: f64, shares: &[f64]) {
        let cells = &mut sums[self.samples[component.sample].cells.clone()];
        for (sum, share) in cells.iter_mut().zip(shares) {
            *sum += factor * share;
        }
    }

    /// Spreads `shares` of a component's cells over all cells, with zeros elsewhere.
    pub(super) fn in_all_cells(&self, component: &Component, shares: &[f64]) -> Vec<f64> {
        let mut all = vec![0.0; self.cell_bins.len()];
        self.add_to(&mut all, component, 1.0, shares);
        all
    }

    fn with_components(&self, x: &[f64], mut means: Vec<f64>) -> Vec<f64> {
        for component in &self.components {
            self.add_to(
                &mut means,
                component,
                x[component.row],
                &component.shape.weights,
            );
        }
        for mean in &mut means {
            *mean = mean.max(SMALLEST_MEAN);
        }
        means
    }

    pub(super) fn means(&self, x: &[f64]) -> Vec<f64> {
        self.with_components(x, self.signal(x))
    }

    /// The means, and what the raw templates give more. The raw means are unbiased, but can be negative.
    pub(super) fn smooth_and_raw_means(&self, x: &[f64]) -> [Vec<f64>; 2] {
        let mut excess = vec![Lanes::ZERO; self.packets.len()];
        for (packet, sum) in self.packets.iter().zip(&mut excess) {
            for part in &packet.parts {
                let Some(products) = &part.raw_excess else {
                    continue;
                };
                let block = &self.blocks[part.block];
                let amplitude = amplitude(&self.waves(x, block.bin));
                let factor = x[self.factor_row(block)];
                vectorised!(simd => sum.add(dot(&products.times(simd, &amplitude), &amplitude) * factor));
            }
        }
        let means = self.means(x);
        let cells = means.iter().zip(flat(&excess));
        let mut raw = Vec::from_iter(cells.map(|(mean, excess)| mean + excess));
        for component in &self.components {
            self.add_to(&mut raw, component, x[component.row], &component.raw_shares);
            self.add_to(
                &mut raw,
                component,
                -x[component.row],
                &component.shape.weights,
            );
        }
        [means, raw]
    }

    pub(super) fn raw_means(&self, x: &[f64]) -> Vec<f64> {
        let [_, raw] = self.smooth_and_raw_means(x);
        raw
    }

    /// The means, and what the finite size of the simulation and of the backgrounds' samples adds to each
    /// cell's variance.
    pub(super) fn means_and_variances(&self, x: &[f64]) -> [Vec<f64>; 2] {
        let [signal, mut variances] = self.signal_and_variances(x, true);
        for component in &self.components {
            let square = x[component.row].powi(2);
            self.add_to(&mut variances, component, square, &component.shape.squares);
        }
        [self.with_components(x, signal), variances]
    }

    /// The factor on each cell's Poisson term that gives it the variance of its weights and templates
    /// (Bohm and Zech, Nucl. Instrum. Meth. A 748, 1).
    pub(super) fn scales(&self, x: &[f64]) -> Vec<f64> {
        let [means, variances] = self.means_and_variances(x);
        let cells = means.into_iter().zip(variances).zip(&self.weights);
        cells
            .map(|((mean, variance), weight)| mean / (weight * mean + variance))
            .collect()
    }

    /// The sums of `values` over each mass bin's cells among `cells`.
    pub(super) fn by_bin(&self, cells: Range<usize>, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.bins()];
        cells.for_each(|cell| sums[self.cell_bins[cell]] += values[cell]);
        sums
    }

    pub(super) fn in_sample(&self, sample: usize, values: &[f64]) -> f64 {
        values[self.samples[sample].cells.clone()].iter().sum()
    }

    /// The parameters of the model's waves with so many `signal` events in each sample, and of the stated backgrounds.
    pub(super) fn of_model(&self, signal: &[f64]) -> Vec<f64> {
        let mut x = Vec::from_iter(self.parameters.iter().map(|parameter| parameter.start));
        for &row in self.wave_rows.iter().flat_map(|rows| &rows[..SIZES]) {
            x[row] = self.parameters[row].start * signal[0].sqrt();
        }
        for (sample, events) in self.samples.iter().zip(signal) {
            x[sample.factor] = events / signal[0];
        }
        for component in &self.components {
            let events = signal[component.sample];
            x[component.row] = match component.origin {
                Origin::Simulation(_, ratio) => ratio * events,
                Origin::Sample(stated) => stated.unwrap_or(UNKNOWN_SHARE * events),
            };
        }
        x
    }
}
