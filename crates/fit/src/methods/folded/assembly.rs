//! Builds the model of a channel from its samples. Each registers the parameters that it uses.

use super::counts::Counts;
use super::envelope::Envelope;
use super::packets::{Packet, packed};
use super::template_model::{Block, Component, Origin, SampleRows, TemplateModel};
use crate::methods::parameters::Parameter;
use crate::response::Dataset;
use crate::response::background_template::{BackgroundSums, BackgroundTemplate};
use crate::response::candidates::SimulatedBackground;
use crate::response::folding::{Folding, SignalTemplates};
use crate::response::shape::Shape;
use crate::response::waves::parameter::*;
use crate::response::waves::{NormalisationIntegrals, Parameters, coefficients};
use semilep_core::error::{Error, Result};
use semilep_core::math::lanes::WIDTH;
use semilep_data::samples::Sample;
use semilep_data::settings::Freedom;
use std::collections::BTreeSet;

/// The waves' parameters that each mass bin has to itself, and those that all bins share besides the D wave's size.
const OF_EACH_BIN: [(usize, &str); 3] = [(P_SIZE, "p_size"), (S_SIZE, "s_size"), (PHASE, "delta0")];
const OF_ALL_BINS: [(usize, &str); SHARED] = [
    (G_RATIO, "g_ratio"),
    (LONGITUDINAL_RATIO, "longitudinal_ratio"),
    (S_SLOPE, "s_wave_slope"),
];

/// Which of the simulated and background events make the templates.
#[derive(Clone, Copy)]
pub enum Selection<'a> {
    /// All events, with this shape of the S wave within each bin.
    All(&'a Shape),
    /// All but this part of the jackknife, with the model's shape.
    Without(usize),
}

impl Selection<'_> {
    fn left_out(self) -> Option<usize> {
        match self {
            Self::All(_) => None,
            Self::Without(part) => Some(part),
        }
    }

    fn signal(self, folding: &Folding) -> SignalTemplates {
        match self {
            Self::All(shape) => folding.templates(shape),
            Self::Without(part) => folding.templates_without(part),
        }
    }
}

/// A pool defines the model's detector, and stands for an ideal one only in a fit of real data.
fn is_exact(sample: &Sample) -> bool {
    sample.simulation.is_none() && !sample.has_data()
}

impl TemplateModel {
    /// The `datasets` are of one channel, and `counts` has an entry for each.
    pub(super) fn new(
        datasets: &[Dataset],
        counts: &[Counts],
        selection: Selection<'_>,
    ) -> Result<Self> {
        let weights = Vec::from_iter(counts.iter().flat_map(|sample| sample.weights.clone()));
        let mut model = Self {
            packets: weights.chunks(WIDTH).map(|_| Packet::default()).collect(),
            weights,
            ..Self::default()
        };
        let foldings = Vec::from_iter(
            datasets
                .iter()
                .flat_map(|dataset| &dataset.response.folding),
        );
        let signals = Vec::from_iter(foldings.iter().map(|folding| selection.signal(folding)));
        let first = &datasets[0];
        let waves = first.model_waves(first.response.binning.model_phases());
        let is_simulated = |bin: usize| signals.iter().any(|bins| !bins[bin].is_empty());
        model.register_waves(first, &waves, is_simulated)?;
        for (index, signal) in signals.into_iter().enumerate() {
            let (sample, folding) = (&datasets[index].sample, foldings[index]);
            let model_events = model.add_signal(sample, folding, signal, &waves);
            model.add_backgrounds(sample, folding, &counts[index].backgrounds, selection)?;
            model.add_simulated_backgrounds(sample, folding, model_events, selection)?;
        }
        model.finish();
        Ok(model)
    }

    /// They start at the model's `waves`, which give one event in each sample.
    ///
    /// The bins' parameters come before the shared ones, which keeps the [`Envelope`] narrow.
    fn register_waves(
        &mut self,
        dataset: &Dataset,
        waves: &[Parameters],
        is_simulated: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let fitted_if = |is_fitted: bool, parameter: Parameter| match is_fitted {
            true => parameter,
            false => parameter.fixed_at(0.0),
        };
        self.wave_rows = vec![[0; COUNT]; waves.len()];
        for (bin, rows) in self.wave_rows.iter_mut().enumerate() {
            for (place, name) in OF_EACH_BIN {
                let parameter = Parameter::new(format!("{name}_{bin}"), waves[bin][place]);
                rows[place] = self
                    .parameters
                    .register(fitted_if(is_simulated(bin), parameter));
            }
        }
        let settings = dataset.sample.waves;
        let freedoms = [
            settings.form_factors,
            settings.form_factors,
            settings.s_wave_slope,
        ];
        let precisions = settings.precisions()?;
        for (rows, start) in self.wave_rows.iter_mut().zip(waves) {
            // Below the D₂* the D wave is a small tail, and a size in each bin would imitate the backgrounds.
            let d_size = Parameter::new("d_size", start[D_SIZE]);
            rows[D_SIZE] = self
                .parameters
                .register(fitted_if(dataset.response.d_wave, d_size));
            for (index, (place, name)) in OF_ALL_BINS.into_iter().enumerate() {
                let parameter = Parameter::new(name, start[place]);
                rows[place] = self.parameters.register(match freedoms[index] {
                    Freedom::Fixed => parameter.fixed_at(start[place]),
                    freedom => parameter
                        .constrained(precisions[index].sqrt().recip(), freedom != Freedom::Free),
                });
            }
        }
        Ok(())
    }

    /// Adds a sample's cells with their signal. Returns the events that the model's `waves` gave before the
    /// templates were scaled to one event.
    fn add_signal(
        &mut self,
        sample: &Sample,
        folding: &Folding,
        bins: SignalTemplates,
        waves: &[Parameters],
    ) -> f64 {
        let (index, first_cell) = (self.samples.len(), self.cell_bins.len());
        self.cell_bins.extend(&folding.cells.bins);
        let factor = Parameter::new(format!("signal_factor_{index}"), 1.0).not_negative();
        self.samples.push(SampleRows {
            cells: first_cell..self.cell_bins.len(),
            factor: self.parameters.register(if index == 0 {
                factor.fixed_at(1.0)
            } else {
                factor
            }),
        });
        let mut total = 0.0;
        for (templates, x) in bins.iter().zip(waves) {
            let events = templates
                .values()
                .map(|template| template.norm.terms(x).dot(&coefficients(x)));
            total += events.sum::<f64>();
        }
        for (bin, templates) in bins
            .into_iter()
            .enumerate()
            .filter(|(_, templates)| !templates.is_empty())
        {
            let mut norm = NormalisationIntegrals::default();
            for (cell, mut template) in templates {
                let raw_excess = template
                    .make_positive(&waves[bin])
                    .map(|excess| excess / total);
                template.norm.products /= total;
                template.squares /= total * total;
                norm.products += template.norm.products;
                let terms = (!is_exact(sample)).then(|| template.norm.terms(&waves[bin]));
                let (packet, lane) = ((first_cell + cell) / WIDTH, (first_cell + cell) % WIDTH);
                self.packets[packet].set(self.blocks.len(), lane, &template, terms, raw_excess);
            }
            self.blocks.push(Block {
                bin,
                sample: index,
                norm,
            });
        }
        total
    }

    fn add_backgrounds(
        &mut self,
        sample: &Sample,
        folding: &Folding,
        sums: &[BackgroundSums],
        selection: Selection<'_>,
    ) -> Result<()> {
        for (background, sums) in sample.backgrounds.iter().zip(sums) {
            let stated = background.events.unwrap_or(0.0);
            let events = Parameter::new(&background.name, stated);
            let events = match background.freedom {
                Freedom::Constrained(width) if width > 0.0 => {
                    events.not_negative().constrained(width, true)
                }
                Freedom::Free if sums.total() > 0.0 => events.not_negative(),
                _ => events.fixed_at(stated),
            };
            let template = sums.template(&folding.cells, selection.left_out());
            self.add_component(sample, Origin::Sample(background.events), events, template)?;
        }
        Ok(())
    }

    /// The D* peak is weighted by the model's rate, which gives so many `model_events` of signal.
    fn add_simulated_backgrounds(
        &mut self,
        sample: &Sample,
        folding: &Folding,
        model_events: f64,
        selection: Selection<'_>,
    ) -> Result<()> {
        for (&kind, sums) in folding
            .simulated_backgrounds
            .iter()
            .filter(|(_, sums)| sums.total() > 0.0)
        {
            let is_peak = kind == SimulatedBackground::Peak;
            let ratio = sums.total()
                / if is_peak {
                    model_events
                } else {
                    folding.signal_weight
                };
            let expected = ratio * sample.counts.events.unwrap_or(0.0);
            let mut events = Parameter::new(kind.name(), expected).not_negative();
            if is_peak {
                // The leak hangs on the resolution's tails, so it is known only to its own size.
                events = events.constrained(expected.max(1.0), true);
            }
            let mut template = match sample.simulation {
                Some(_) => sums.template(&folding.cells, selection.left_out()),
                None => sums.unsmoothed(&folding.cells),
            };
            if is_exact(sample) {
                template.smooth.squares.fill(0.0);
            }
            self.add_component(sample, Origin::Simulation(kind, ratio), events, template)?;
        }
        Ok(())
    }

    /// Adds a background to the last sample. The yield `events` has its name, and gets the sample's before that.
    fn add_component(
        &mut self,
        sample: &Sample,
        origin: Origin,
        events: Parameter,
        template: BackgroundTemplate,
    ) -> Result<()> {
        let full_name = format!("{}: {}", sample.name, events.name);
        if self.parameters.row_of(&full_name).is_some() {
            return Err(Error::input(format!(
                "two backgrounds are both called `{full_name}`; rename one"
            )));
        }
        self.components.push(Component {
            sample: self.samples.len() - 1,
            name: events.name.clone(),
            origin,
            row: self.parameters.register(Parameter {
                name: full_name,
                ..events
            }),
            shape: template.smooth,
            raw_shares: template.raw.weights,
        });
        Ok(())
    }

    /// Gives each packet its components, and the rows of the fitted parameters that act on it.
    fn finish(&mut self) {
        self.is_fitted = self
            .parameters
            .iter()
            .map(|parameter| !parameter.is_fixed())
            .collect();
        for component in &self.components {
            self.is_fitted[component.row] &= component.follows().is_none();
            let shares = packed(&self.in_all_cells(component, &component.shape.weights));
            for (packet, shares) in self.packets.iter_mut().zip(shares) {
                packet
                    .shapes
                    .extend((shares.0 != [0.0; WIDTH]).then_some((component.row, shares)));
            }
        }
        for index in 0..self.packets.len() {
            let Packet { parts, shapes, .. } = &self.packets[index];
            let of_blocks = parts
                .iter()
                .flat_map(|part| self.rows(&self.blocks[part.block]));
            let rows = BTreeSet::from_iter(of_blocks.chain(shapes.iter().map(|(row, _)| *row)));
            self.packets[index].rows = rows
                .into_iter()
                .filter(|row| self.is_fitted[*row])
                .collect();
        }
        let coupled = self.packets.iter().map(|packet| &packet.rows[..]);
        self.envelope = Envelope::new(self.parameters.len(), coupled);
    }
}
