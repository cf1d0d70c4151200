//! The templates of all samples of one channel, and the parameters that turn them into expected counts.

use crate::error::Result;
use crate::response::Dataset;
use crate::response::candidates::Stray;
use crate::response::cells::Histogram;
use crate::response::shape::Shape;
use crate::response::waves::parameter::*;
use crate::response::waves::{Norm, Parameters, Terms, coefficients};
use crate::settings::Freedom;
use crate::stats::minimiser::Minimiser;
use nalgebra::SMatrix;
use std::ops::Range;

/// A cell that nothing is expected in keeps this mean, so that an event there costs a finite amount.
pub(super) const SMALLEST_MEAN: f64 = 1e-9;

/// What one bin of true mass gives in the cells of one sample.
pub(super) struct Block {
    pub(super) bin: usize,
    pub(super) sample: usize,
    pub(super) cells: Vec<usize>,
    pub(super) norms: Vec<Norm>,
    /// For the model's γ, η and p: the sums of the events' terms, and of their products. An exact
    /// response has none.
    spreads: Vec<(Terms, SMatrix<f64, 8, 8>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The sample's background of this index.
    Background(usize),
    /// With its simulated events for each signal event.
    Stray(Stray, f64),
}

/// Something of a known shape, whose parameter is its yield.
pub(super) struct Component {
    pub(super) sample: usize,
    pub(super) name: String,
    pub(super) role: Role,
    /// Over the cells of its sample.
    pub(super) shape: Histogram,
    pub(super) stated: Option<f64>,
}

impl Component {
    /// Its events for each signal event, if it follows the signal.
    pub(super) fn follows(&self) -> Option<f64> {
        match self.role {
            Role::Stray(kind, ratio) if kind != Stray::Peak => Some(ratio),
            _ => None,
        }
    }
}

/// A Gaussian constraint.
pub(super) struct Prior {
    pub(super) parameter: usize,
    pub(super) centre: f64,
    pub(super) width: f64,
    /// Otherwise it only keeps a free parameter finite, and does not fluctuate in toys.
    pub(super) is_measured: bool,
}

/// The parameters are each bin's own, the shared ones, a factor for each sample, and the components' yields.
pub(super) struct Channel {
    pub(super) blocks: Vec<Block>,
    pub(super) components: Vec<Component>,
    pub(super) priors: Vec<Prior>,
    /// The cells of each sample.
    pub(super) samples: Vec<Range<usize>>,
    /// Each cell's bin of reconstructed mass.
    pub(super) cell_bins: Vec<usize>,
    /// Each cell's Σw²/Σw in the data.
    pub(super) weights: Vec<f64>,
    /// The model's waves, which give one event in each sample.
    pub(super) model: Vec<Parameters>,
    pub(super) minimiser: Minimiser,
    pub(super) d_wave: bool,
}

impl Channel {
    /// `backgrounds` are each sample's, in its cells.
    pub(super) fn new(
        datasets: &[Dataset],
        backgrounds: &[Vec<Histogram>],
        weights: Vec<f64>,
        shape: &Shape,
    ) -> Result<Self> {
        let first = &datasets[0];
        let mut channel = Self {
            blocks: Vec::new(),
            components: Vec::new(),
            priors: Vec::new(),
            samples: Vec::new(),
            cell_bins: Vec::new(),
            weights,
            model: first.model_waves(first.response.binning.model_phases()),
            minimiser: Minimiser::new(0),
            d_wave: first.response.d_wave,
        };
        for (dataset, backgrounds) in datasets.iter().zip(backgrounds) {
            channel.add_sample(dataset, backgrounds, shape);
        }
        channel.constrain(datasets)?;
        Ok(channel)
    }

    fn add_sample(&mut self, dataset: &Dataset, backgrounds: &[Histogram], shape: &Shape) {
        let Some(folding) = &dataset.response.folding else {
            return;
        };
        let (sample, start, bins) = (
            self.samples.len(),
            self.cell_bins.len(),
            folding.templates(shape),
        );
        // A pool defines the model's detector, and stands for an ideal one only in a fit of real data.
        let is_exact = dataset.sample.simulation.is_none() && !dataset.sample.has_data();
        let of_bin = |(templates, x): (
            &std::collections::BTreeMap<_, crate::response::folding::Template>,
            &Parameters,
        )| {
            templates
                .values()
                .map(|own| own.norm.terms(x).dot(&coefficients(x)))
                .sum::<f64>()
        };
        let total: f64 = bins.iter().zip(&self.model).map(of_bin).sum();
        for (bin, templates) in bins
            .into_iter()
            .enumerate()
            .filter(|(_, own)| !own.is_empty())
        {
            let norms: Vec<Norm> = templates
                .values()
                .map(|own| Norm {
                    products: own.norm.products / total,
                    volume: 0.0,
                })
                .collect();
            let spreads = norms
                .iter()
                .zip(templates.values())
                .map(|(norm, own)| (norm.terms(&self.model[bin]), own.squares / (total * total)));
            self.blocks.push(Block {
                bin,
                sample,
                cells: templates.keys().map(|cell| start + cell).collect(),
                spreads: spreads.filter(|_| !is_exact).collect(),
                norms,
            });
        }
        for (index, (background, histogram)) in dataset
            .sample
            .backgrounds
            .iter()
            .zip(backgrounds)
            .enumerate()
        {
            let (name, role) = (background.name.clone(), Role::Background(index));
            self.components.push(Component {
                sample,
                name,
                role,
                shape: histogram.normalised(),
                stated: background.events,
            });
        }
        for (&kind, histogram) in folding.strays.iter().filter(|(_, own)| own.total() > 0.0) {
            let signal = if kind == Stray::Peak {
                total
            } else {
                folding.signal_weight
            };
            let mut shape = histogram.normalised();
            if is_exact {
                shape.squares.fill(0.0);
            }
            let role = Role::Stray(kind, histogram.total() / signal);
            self.components.push(Component {
                sample,
                name: kind.name().to_owned(),
                role,
                shape,
                stated: None,
            });
        }
        self.cell_bins.extend(&folding.cells.bins);
        self.samples.push(start..self.cell_bins.len());
    }

    fn constrain(&mut self, datasets: &[Dataset]) -> Result<()> {
        let mut minimiser = Minimiser::new(self.parameters()).fixed(self.factor(0), 1.0);
        for bin in 0..self.model.len() {
            let is_simulated = self.blocks.iter().any(|block| block.bin == bin);
            let is_fitted = |parameter: usize| {
                if parameter == D_SIZE {
                    self.d_wave && bin == 0
                } else {
                    is_simulated
                }
            };
            for parameter in (0..OWN).filter(|parameter| !is_fitted(*parameter)) {
                minimiser = minimiser.fixed(OWN * bin + parameter, 0.0);
            }
        }
        let waves = datasets[0].sample.waves;
        let freedoms = [waves.form_factors, waves.form_factors, waves.s_wave_slope];
        for ((shared, freedom), precision) in (OWN..COUNT).zip(freedoms).zip(waves.precisions()?) {
            let (parameter, centre) = (self.row(0, shared), self.model[0][shared]);
            match freedom {
                Freedom::Fixed => minimiser = minimiser.fixed(parameter, centre),
                _ => self.priors.push(Prior {
                    parameter,
                    centre,
                    width: precision.sqrt().recip(),
                    is_measured: freedom != Freedom::Free,
                }),
            }
        }
        for sample in 1..self.samples.len() {
            minimiser = minimiser.bounded(self.factor(sample), 0.0, f64::INFINITY);
        }
        for (index, component) in self.components.iter().enumerate() {
            let (parameter, centre) = (self.yield_of(index), component.stated.unwrap_or(0.0));
            minimiser = minimiser.bounded(parameter, 0.0, f64::INFINITY);
            if let Role::Stray(Stray::Peak, ratio) = component.role {
                // The leak hangs on the resolution's tails, so it is known only to its own size.
                let centre = ratio
                    * datasets[component.sample]
                        .sample
                        .counts
                        .events
                        .unwrap_or(0.0);
                self.priors.push(Prior {
                    parameter,
                    centre,
                    width: centre.max(1.0),
                    is_measured: true,
                });
            } else if let Role::Background(own) = component.role {
                match datasets[component.sample].sample.backgrounds[own].freedom {
                    Freedom::Constrained(width) if width > 0.0 => self.priors.push(Prior {
                        parameter,
                        centre,
                        width,
                        is_measured: true,
                    }),
                    Freedom::Free if component.shape.total() > 0.0 => {}
                    _ => minimiser = minimiser.fixed(parameter, centre),
                }
            }
        }
        self.minimiser = minimiser;
        Ok(())
    }

    /// The place of one of a bin's [`Parameters`] among all.
    ///
    /// All bins have the first one's D wave. Below the D₂* it is a small tail, and a size in each bin
    /// would imitate the backgrounds.
    pub(super) fn row(&self, bin: usize, parameter: usize) -> usize {
        match parameter {
            D_SIZE => D_SIZE,
            ..OWN => OWN * bin + parameter,
            _ => OWN * self.model.len() + parameter - OWN,
        }
    }

    pub(super) fn factor(&self, sample: usize) -> usize {
        OWN * self.model.len() + SHARED + sample
    }

    pub(super) fn yield_of(&self, component: usize) -> usize {
        self.factor(self.samples.len()) + component
    }

    pub(super) fn parameters(&self) -> usize {
        self.yield_of(self.components.len())
    }

    pub(super) fn waves(&self, x: &[f64], bin: usize) -> Parameters {
        Parameters::from_fn(|parameter, _| x[self.row(bin, parameter)])
    }

    pub(super) fn set_waves(&self, x: &mut [f64], bin: usize, waves: &Parameters) {
        (0..COUNT).for_each(|parameter| x[self.row(bin, parameter)] = waves[parameter]);
    }

    /// Visits each block's cells with their signal, and its relative variance if `with_spread`.
    fn for_each_signal(&self, x: &[f64], with_spread: bool, mut each: impl FnMut(usize, f64, f64)) {
        for block in &self.blocks {
            let waves = self.waves(x, block.bin);
            let (of_terms, factor) = (coefficients(&waves), x[self.factor(block.sample)]);
            for (index, (&cell, norm)) in block.cells.iter().zip(&block.norms).enumerate() {
                let spread = block.spreads.get(index).filter(|_| with_spread).map_or(
                    0.0,
                    |(terms, squares)| {
                        ((squares * of_terms).dot(&of_terms) / terms.dot(&of_terms).powi(2))
                            .clamp(0.0, 1.0)
                            .max(0.0)
                    },
                );
                each(cell, factor * norm.terms(&waves).dot(&of_terms), spread);
            }
        }
    }

    pub(super) fn signal(&self, x: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.cell_bins.len()];
        self.for_each_signal(x, false, |cell, mean, _| means[cell] += mean);
        means
    }

    pub(super) fn add_components(&self, x: &[f64], means: &mut [f64]) {
        for (index, component) in self.components.iter().enumerate() {
            let cells = means[self.samples[component.sample].clone()]
                .iter_mut()
                .zip(&component.shape.weights);
            cells.for_each(|(mean, share)| *mean += x[self.yield_of(index)] * share);
        }
        means
            .iter_mut()
            .for_each(|mean| *mean = mean.max(SMALLEST_MEAN));
    }

    pub(super) fn means(&self, x: &[f64]) -> Vec<f64> {
        let mut means = self.signal(x);
        self.add_components(x, &mut means);
        means
    }

    /// What the finite size of the simulation and of the backgrounds' samples adds to each cell's variance.
    pub(super) fn variances(&self, x: &[f64]) -> Vec<f64> {
        let mut variances = self.signal_variances(x);
        for (index, component) in self.components.iter().enumerate() {
            let cells = variances[self.samples[component.sample].clone()]
                .iter_mut()
                .zip(&component.shape.squares);
            cells.for_each(|(variance, square)| {
                *variance += x[self.yield_of(index)].powi(2) * square
            });
        }
        variances
    }

    pub(super) fn signal_variances(&self, x: &[f64]) -> Vec<f64> {
        let mut variances = vec![0.0; self.cell_bins.len()];
        self.for_each_signal(x, true, |cell, mean, spread| {
            variances[cell] += spread * mean * mean
        });
        variances
    }

    /// The factor on each cell's Poisson term that gives it the variance of its weights and templates
    /// (Bohm and Zech, Nucl. Instrum. Meth. A 748, 1).
    pub(super) fn scales(&self, x: &[f64]) -> Vec<f64> {
        let cells = self
            .means(x)
            .into_iter()
            .zip(self.variances(x))
            .zip(&self.weights);
        cells
            .map(|((mean, variance), weight)| mean / (weight * mean + variance))
            .collect()
    }

    /// The sums of `values` over each mass bin's cells among `cells`.
    pub(super) fn by_bin(&self, cells: Range<usize>, values: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; self.model.len()];
        cells.for_each(|cell| sums[self.cell_bins[cell]] += values[cell]);
        sums
    }

    pub(super) fn in_sample(&self, sample: usize, values: &[f64]) -> f64 {
        values[self.samples[sample].clone()].iter().sum()
    }

    /// The model's waves, with so many `signal` events in each sample and the stated backgrounds.
    pub(super) fn of_model(&self, signal: &[f64]) -> Vec<f64> {
        let mut x = vec![0.0; self.parameters()];
        for (bin, waves) in self.model.iter().enumerate() {
            let mut scaled = *waves;
            scaled
                .fixed_rows_mut::<SIZES>(0)
                .scale_mut(signal[0].sqrt());
            self.set_waves(&mut x, bin, &scaled);
        }
        signal
            .iter()
            .enumerate()
            .for_each(|(sample, events)| x[self.factor(sample)] = events / signal[0]);
        for (index, component) in self.components.iter().enumerate() {
            x[self.yield_of(index)] = match component.role {
                Role::Stray(_, ratio) => ratio * signal[component.sample],
                Role::Background(_) => component
                    .stated
                    .unwrap_or(UNKNOWN_SHARE * signal[component.sample]),
            };
        }
        x
    }
}

/// Where the fit of a free yield starts, over the signal.
const UNKNOWN_SHARE: f64 = 0.1;
