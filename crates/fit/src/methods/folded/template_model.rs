//! The templates of all samples, and the expected counts that they give for any parameters.
//!
//! A cell's mean is Σ cᵀ T c over the bins of true mass, times its sample's factor, plus the backgrounds.
//! c holds the coefficients of a bin's amplitude, and T is that bin's template in the cell.
//!
//! Raw templates are the sums of the events. The smooth ones are never negative: a background's is
//! smoothed across cells, and the signal's differs from its raw one only where weights are negative.

use super::envelope::Envelope;
use super::morphing::{Factors, Morphing, Position};
use super::packets::{Packet, dot};
use crate::methods::parameters::ParameterList;
use crate::response::candidates::SimulatedBackground;
use crate::response::cells::Histogram;
use crate::response::tally::Part;
use crate::response::waves::parameter::*;
use crate::response::waves::{NormalisationIntegrals, Parameters, amplitude, coefficients};
use semilep_core::math::lanes::{Lanes, flat, vectorised};
use std::ops::Range;
use std::sync::Arc;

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
    /// A background with a sample of its own: its index in the sample, and the yield that was stated for it.
    Sample(usize, Option<f64>),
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
    /// Its events for each unit of that parameter, which is one unless backgrounds share the parameter.
    pub(super) unit: f64,
    /// Whether its yield follows from the sum of its weights, and so has the noise of that sum.
    pub(super) has_scale: bool,
    /// The smooth histogram over the cells of its sample, which the likelihood uses. It adds up to the `unit`.
    pub(super) shape: Histogram,
    /// The same without smoothing.
    pub(super) raw_shares: Vec<f64>,
}

impl Component {
    pub(super) fn part(&self) -> Part {
        match self.origin {
            Origin::Sample(index, _) => Part::Background(index),
            Origin::Simulation(kind, _) => Part::Simulated(kind),
        }
    }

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
    /// The model's bins that hold its waves.
    pub(super) bins: Range<usize>,
    /// What its templates were divided by: the signal of the model's waves for each parent, if `generated` is known.
    pub(super) model_events: f64,
}

/// A constrained parameter whose error counts as systematic.
pub(super) struct NuisanceRow {
    pub(super) row: usize,
    pub(super) name: String,
}

#[derive(Default)]
pub(super) struct TemplateModel {
    pub(super) parameters: ParameterList,
    /// For each mass bin of each set of waves, the rows of its waves' [`Parameters`].
    pub(super) wave_rows: Vec<[usize; COUNT]>,
    /// Whether a fit varies each parameter.
    pub(super) is_fitted: Vec<bool>,
    /// The pairs of fitted parameters that act on a common cell lie within it.
    pub(super) envelope: Envelope,
    pub(super) samples: Vec<SampleRows>,
    pub(super) blocks: Vec<Block>,
    pub(super) components: Vec<Component>,
    pub(super) packets: Vec<Packet>,
    /// For each bin of true mass, its parts in order: the index of each one's packet, and its place in that.
    pub(super) parts_of_bins: Vec<Vec<(usize, usize)>>,
    /// For each batch of packets, the rows that any of them has, in order.
    pub(super) batch_rows: Vec<Vec<usize>>,
    /// Each cell's bin of reconstructed mass.
    pub(super) cell_bins: Vec<usize>,
    /// Each cell's Σw²/Σw in the data.
    pub(super) weights: Vec<f64>,
    pub(super) morphing: Arc<Morphing>,
    /// The parameters of the morphing are the last, from this row on.
    pub(super) first_alpha: usize,
    pub(super) nuisances: Vec<NuisanceRow>,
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

    pub(super) fn positions(&self, x: &[f64]) -> Vec<Position> {
        x[self.first_alpha..]
            .iter()
            .copied()
            .map(Position::of)
            .collect()
    }

    pub(super) fn factors(&self, x: &[f64]) -> Factors {
        self.morphing.factors(&self.positions(x))
    }

    /// Each cell's signal, and `with_spread` what the finite size of the simulation adds to its variance.
    pub(super) fn signal_and_variances(
        &self,
        x: &[f64],
        factors: &Factors,
        with_spread: bool,
    ) -> [Vec<f64>; 2] {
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
        let [mut signal, mut variances] =
            sums.map(|lanes| flat(&lanes)[..self.cell_bins.len()].to_vec());
        if factors.changes(None) {
            for ((signal, variance), factor) in signal
                .iter_mut()
                .zip(&mut variances)
                .zip(factors.of(None, 0))
            {
                (*signal, *variance) = (*signal * factor, *variance * factor * factor);
            }
        }
        [signal, variances]
    }

    pub(super) fn signal(&self, x: &[f64], factors: &Factors) -> Vec<f64> {
        let [signal, _] = self.signal_and_variances(x, factors, false);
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

    /// The first cell of the component with this `index`.
    pub(super) fn first_cell(&self, index: usize) -> usize {
        self.samples[self.components[index].sample].cells.start
    }

    /// Adds the `shares` of a component's cells, each times its factor, to `sums`, which has all cells.
    fn add_to(
        &self,
        sums: &mut [f64],
        index: usize,
        shares: &[f64],
        factors: impl Iterator<Item = f64>,
    ) {
        for ((sum, share), factor) in sums[self.first_cell(index)..]
            .iter_mut()
            .zip(shares)
            .zip(factors)
        {
            *sum += factor * share;
        }
    }

    /// Spreads the same over all cells, with zeros elsewhere.
    pub(super) fn in_all_cells(
        &self,
        index: usize,
        shares: &[f64],
        factors: impl Iterator<Item = f64>,
    ) -> Vec<f64> {
        let mut all = vec![0.0; self.cell_bins.len()];
        self.add_to(&mut all, index, shares, factors);
        all
    }

    /// What multiplies the shares of each cell of the component with this `index`.
    pub(super) fn yields(
        &self,
        x: &[f64],
        factors: &Factors,
        index: usize,
    ) -> impl Iterator<Item = f64> {
        let size = x[self.components[index].row];
        factors
            .of(Some(index), self.first_cell(index))
            .map(move |factor| size * factor)
    }

    /// The events of the component with this `index` for each unit of its parameter, with the morphing.
    pub(super) fn events_per_unit(&self, factors: &Factors, index: usize) -> f64 {
        let component = &self.components[index];
        let shares = component
            .raw_shares
            .iter()
            .zip(factors.of(Some(index), self.first_cell(index)));
        component.unit
            + shares
                .map(|(share, factor)| share * (factor - 1.0))
                .sum::<f64>()
    }

    fn with_components(&self, x: &[f64], factors: &Factors, mut means: Vec<f64>) -> Vec<f64> {
        for (index, component) in self.components.iter().enumerate() {
            self.add_to(
                &mut means,
                index,
                &component.shape.weights,
                self.yields(x, factors, index),
            );
        }
        for mean in &mut means {
            *mean = mean.max(SMALLEST_MEAN);
        }
        means
    }

    pub(super) fn means(&self, x: &[f64]) -> Vec<f64> {
        let factors = self.factors(x);
        self.with_components(x, &factors, self.signal(x, &factors))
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
        let factors = self.factors(x);
        let means = self.with_components(x, &factors, self.signal(x, &factors));
        let cells = means.iter().zip(flat(&excess)).zip(factors.of(None, 0));
        let mut raw = Vec::from_iter(cells.map(|((mean, excess), factor)| mean + factor * excess));
        for (index, component) in self.components.iter().enumerate() {
            let yields = || self.yields(x, &factors, index);
            self.add_to(&mut raw, index, &component.raw_shares, yields());
            self.add_to(
                &mut raw,
                index,
                &component.shape.weights,
                yields().map(|size| -size),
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
        let factors = self.factors(x);
        let [signal, mut variances] = self.signal_and_variances(x, &factors, true);
        for (index, component) in self.components.iter().enumerate() {
            let squares = self.yields(x, &factors, index).map(|size| size.powi(2));
            self.add_to(&mut variances, index, &component.shape.squares, squares);
        }
        [self.with_components(x, &factors, signal), variances]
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
        // The first sample of a set of waves has the factor one.
        let mut of_first = 1.0;
        for (sample, events) in self.samples.iter().zip(signal) {
            if self.parameters[sample.factor].is_fixed() {
                of_first = *events;
                for &row in self.wave_rows[sample.bins.clone()]
                    .iter()
                    .flat_map(|rows| &rows[..SIZES])
                {
                    x[row] = self.parameters[row].start * events.sqrt();
                }
            }
            x[sample.factor] = events / of_first;
        }
        for component in &self.components {
            let events = signal[component.sample];
            x[component.row] = match component.origin {
                Origin::Simulation(_, ratio) => ratio * events,
                Origin::Sample(_, stated) => {
                    stated.unwrap_or(UNKNOWN_SHARE * events) / component.unit
                }
            };
        }
        x
    }
}
