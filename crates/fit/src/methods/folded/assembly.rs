//! Builds the model from its samples. Each registers the parameters that it uses.

use super::counts::Counts;
use super::envelope::Envelope;
use super::morphing::Morphing;
use super::packets::{Packet, Shares, packed};
use super::products::BATCH;
use super::template_model::{Block, Component, NuisanceRow, Origin, SampleRows, TemplateModel};
use crate::methods::parameters::Parameter;
use crate::response::Dataset;
use crate::response::background_template::{BackgroundSums, BackgroundTemplate};
use crate::response::candidates::SimulatedBackground;
use crate::response::folding::{Folding, SignalTemplates};
use crate::response::shape::Shape;
use crate::response::tally::Part;
use crate::response::varied::SideFactors;
use crate::response::waves::parameter::*;
use crate::response::waves::{NormalisationIntegrals, Parameters, coefficients};
use semilep_core::error::{Error, Result};
use semilep_core::math::lanes::WIDTH;
use semilep_data::samples::{Background, Sample};
use semilep_data::settings::Freedom;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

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

/// The samples of a fit.
pub(super) struct Samples {
    pub(super) datasets: Vec<Dataset>,
    pub(super) counts: Vec<Counts>,
    /// For each, the index of its set of waves. The samples of a set stand together, and are of one channel.
    pub(super) wave_sets: Vec<usize>,
}

impl Samples {
    /// What stands before the names of the parameters of the waves of the sample at `first`.
    fn prefix(&self, first: usize) -> String {
        let channel = |index: usize| self.datasets[index].sample.model.channel();
        match self.wave_sets.last() {
            Some(0) => String::new(),
            _ if (0..first).any(|other| channel(other) == channel(first)) => {
                format!("{}: ", self.datasets[first].sample.name)
            }
            _ => format!("{}: ", channel(first).name()),
        }
    }
}

fn named_twice(name: &str) -> Error {
    Error::input(format!(
        "two backgrounds are both called `{name}`; rename one"
    ))
}

/// The parameter of a `background`'s yield, and its events for each unit of that.
fn yield_parameter(sample: &Sample, background: &Background, is_empty: bool) -> (Parameter, f64) {
    let stated = background.events.unwrap_or(0.0);
    let (parameter, freedom, unit) = match &background.parameter {
        Some(name) if stated > 0.0 => (
            Parameter::new(format!("parameter {name}"), 1.0),
            background.relative_freedom(),
            stated,
        ),
        _ => (
            Parameter::new(format!("{}: {}", sample.name, background.name), stated),
            background.freedom,
            1.0,
        ),
    };
    let parameter = match freedom {
        Freedom::Constrained(width) if width > 0.0 => {
            parameter.not_negative().constrained(width, true)
        }
        Freedom::Free if !is_empty => parameter.not_negative(),
        _ => parameter.fixed_at(stated / unit),
    };
    (parameter, unit)
}

impl TemplateModel {
    pub(super) fn new(
        samples: &Samples,
        morphing: Arc<Morphing>,
        selection: Selection<'_>,
    ) -> Result<Self> {
        let weights = Vec::from_iter(
            samples
                .counts
                .iter()
                .flat_map(|sample| sample.weights.clone()),
        );
        let mut model = Self {
            packets: weights.chunks(WIDTH).map(|_| Packet::default()).collect(),
            weights,
            morphing,
            ..Self::default()
        };
        for set in samples.wave_sets.chunk_by(|one, next| one == next) {
            let first = model.samples.len();
            model.add_set(samples, first..first + set.len(), selection)?;
        }
        model.finish();
        Ok(model)
    }

    /// Adds the samples with the indices in `set`, which share their waves.
    fn add_set(
        &mut self,
        samples: &Samples,
        set: Range<usize>,
        selection: Selection<'_>,
    ) -> Result<()> {
        let datasets = &samples.datasets[set.clone()];
        let foldings = Vec::from_iter(
            datasets
                .iter()
                .flat_map(|dataset| &dataset.response.folding),
        );
        let signals = Vec::from_iter(foldings.iter().map(|folding| selection.signal(folding)));
        let first = &datasets[0];
        let waves = first.model_waves(first.response.binning.model_phases());
        let is_simulated = |bin: usize| signals.iter().any(|bins| !bins[bin].is_empty());
        self.register_waves(&samples.prefix(set.start), first, &waves, is_simulated)?;
        for ((index, signal), folding) in set.zip(signals).zip(foldings) {
            let sample = &samples.datasets[index].sample;
            let model_events = self.add_signal(sample, folding, signal, &waves);
            self.add_backgrounds(
                sample,
                folding,
                &samples.counts[index].backgrounds,
                selection,
            )?;
            self.add_simulated_backgrounds(sample, folding, model_events, selection)?;
        }
        Ok(())
    }

    /// The morphing for the factors of its `datasets`.
    pub(super) fn morphing_for(&self, datasets: &[Dataset]) -> Morphing {
        let mut morphing = Morphing::new(datasets[0].factors.names.clone());
        for (sample, (rows, Dataset { factors, .. })) in
            self.samples.iter().zip(datasets).enumerate()
        {
            for (target, part) in self.targets(sample) {
                for (parameter, sides) in factors.parameters.iter().enumerate() {
                    if sides.iter().flatten().any(|side| side.contains_key(&part)) {
                        let factor = |side: &SideFactors, cell: usize| {
                            side.get(&part).map_or(1.0, |all| all[cell])
                        };
                        let of_cell = |cell| {
                            sides
                                .each_ref()
                                .map(|side| side.as_ref().map(|side| factor(side, cell)))
                        };
                        morphing.add(
                            parameter,
                            target,
                            rows.cells.start,
                            (0..rows.cells.len()).map(of_cell),
                        );
                    }
                }
            }
        }
        morphing
    }

    /// What a morphing can change in a `sample`.
    pub(super) fn targets(&self, sample: usize) -> impl Iterator<Item = (Option<usize>, Part)> {
        let components = self
            .components
            .iter()
            .enumerate()
            .filter(move |(_, component)| component.sample == sample);
        components
            .map(|(index, component)| (Some(index), component.part()))
            .chain([(None, Part::Signal)])
    }

    /// They start at the model's `waves`, which give one event in each sample.
    ///
    /// The bins' parameters come before the shared ones, which keeps the [`Envelope`] narrow.
    fn register_waves(
        &mut self,
        prefix: &str,
        dataset: &Dataset,
        waves: &[Parameters],
        is_simulated: impl Fn(usize) -> bool,
    ) -> Result<()> {
        let fitted_if = |is_fitted: bool, parameter: Parameter| match is_fitted {
            true => parameter,
            false => parameter.fixed_at(0.0),
        };
        let mut wave_rows = vec![[0; COUNT]; waves.len()];
        for (bin, rows) in wave_rows.iter_mut().enumerate() {
            for (place, name) in OF_EACH_BIN {
                let parameter = Parameter::new(format!("{prefix}{name}_{bin}"), waves[bin][place]);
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
        for (rows, start) in wave_rows.iter_mut().zip(waves) {
            // Below the D₂* the D wave is a small tail, and a size in each bin would imitate the backgrounds.
            let d_size = Parameter::new(format!("{prefix}d_size"), start[D_SIZE]);
            rows[D_SIZE] = self
                .parameters
                .register(fitted_if(dataset.response.d_wave, d_size));
            for (index, (place, name)) in OF_ALL_BINS.into_iter().enumerate() {
                let parameter = Parameter::new(format!("{prefix}{name}"), start[place]);
                rows[place] = self.parameters.register(match freedoms[index] {
                    Freedom::Fixed => parameter.fixed_at(start[place]),
                    freedom => parameter
                        .constrained(precisions[index].sqrt().recip(), freedom != Freedom::Free),
                });
            }
        }
        self.wave_rows.extend(wave_rows);
        Ok(())
    }

    /// Adds a sample's cells with their signal, from the last set of waves. Returns the events that the model's `waves` gave before the
    /// templates were scaled to one event.
    fn add_signal(
        &mut self,
        sample: &Sample,
        folding: &Folding,
        bins: SignalTemplates,
        waves: &[Parameters],
    ) -> f64 {
        let (index, first_cell) = (self.samples.len(), self.cell_bins.len());
        let first_bin = self.bins() - waves.len();
        let is_first_of_set = self
            .samples
            .last()
            .is_none_or(|last| last.bins.start != first_bin);
        self.cell_bins
            .extend(folding.cells.bins.iter().map(|bin| first_bin + bin));
        let factor = Parameter::new(format!("signal_factor_{index}"), 1.0).not_negative();
        self.samples.push(SampleRows {
            cells: first_cell..self.cell_bins.len(),
            bins: first_bin..self.bins(),
            model_events: 0.0,
            factor: self.parameters.register(if is_first_of_set {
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
                bin: first_bin + bin,
                sample: index,
                norm,
            });
        }
        self.samples[index].model_events = total;
        total
    }

    fn add_backgrounds(
        &mut self,
        sample: &Sample,
        folding: &Folding,
        sums: &[BackgroundSums],
        selection: Selection<'_>,
    ) -> Result<()> {
        for (index, (background, sums)) in sample.backgrounds.iter().zip(sums).enumerate() {
            let events = yield_parameter(sample, background, sums.total() <= 0.0);
            let (is_new, is_constrained) = (
                self.parameters.row_of(&events.0.name).is_none(),
                events.0.constraint.is_some(),
            );
            if !is_new && background.parameter.is_none() {
                return Err(named_twice(&events.0.name));
            }
            let template = sums.template(&folding.cells, selection.left_out());
            let origin = Origin::Sample(index, background.events);
            let component = self.add_component(&background.name, origin, events, template);
            component.has_scale = background.has_scale;
            let row = component.row;
            if is_new && is_constrained {
                self.nuisances.push(NuisanceRow {
                    row,
                    name: background.nuisance_name(&sample.name),
                });
            }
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
            let name = format!("{}: {}", sample.name, kind.name());
            if sample
                .backgrounds
                .iter()
                .any(|background| background.name == kind.name())
            {
                return Err(named_twice(&name));
            }
            let mut events = Parameter::new(name, expected).not_negative();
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
            self.add_component(
                kind.name(),
                Origin::Simulation(kind, ratio),
                (events, 1.0),
                template,
            );
        }
        Ok(())
    }

    /// Adds a background to the last sample. Its yield is the parameter `events` times the `unit`.
    pub(super) fn add_component(
        &mut self,
        name: &str,
        origin: Origin,
        (events, unit): (Parameter, f64),
        template: BackgroundTemplate,
    ) -> &mut Component {
        let index = self.components.len();
        self.components.push(Component {
            sample: self.samples.len() - 1,
            name: name.to_owned(),
            origin,
            row: self.parameters.register(events),
            unit,
            has_scale: false,
            shape: template.smooth.scaled(unit),
            raw_shares: template.raw.scaled(unit).weights,
        });
        &mut self.components[index]
    }

    /// Adds the morphing's parameters. Gives each packet its components, and the rows of the fitted parameters
    /// that act on it.
    pub(super) fn finish(&mut self) {
        self.first_alpha = self.parameters.len();
        for (index, name) in self.morphing.names.iter().enumerate() {
            let alpha = Parameter::new(format!("alpha_{index}"), 0.0).constrained(1.0, true);
            self.nuisances.push(NuisanceRow {
                row: self.parameters.register(alpha),
                name: name.clone(),
            });
        }
        self.is_fitted = self
            .parameters
            .iter()
            .map(|parameter| !parameter.is_fixed())
            .collect();
        for (index, component) in self.components.iter().enumerate() {
            self.is_fitted[component.row] &= component.follows().is_none();
            let shares =
                packed(&self.in_all_cells(index, &component.shape.weights, std::iter::repeat(1.0)));
            for (at, (packet, shares)) in self.packets.iter_mut().zip(shares).enumerate() {
                let (row, morph) = (component.row, self.morphing.place_of(at, Some(index)));
                packet
                    .shapes
                    .extend((shares.0 != [0.0; WIDTH]).then_some(Shares { row, shares, morph }));
            }
        }
        for index in 0..self.packets.len() {
            self.packets[index].signal_morph = self.morphing.place_of(index, None);
            let Packet { parts, shapes, .. } = &self.packets[index];
            let of_blocks = parts
                .iter()
                .flat_map(|part| self.rows(&self.blocks[part.block]));
            let terms = self
                .morphing
                .of_packet(index)
                .iter()
                .flat_map(|morph| &morph.terms);
            let alphas = terms.map(|term| self.first_alpha + term.parameter);
            let rows = BTreeSet::from_iter(
                of_blocks
                    .chain(shapes.iter().map(|shape| shape.row))
                    .chain(alphas),
            );
            self.packets[index].rows = rows
                .into_iter()
                .filter(|row| self.is_fitted[*row])
                .collect();
        }
        self.parts_of_bins = vec![Vec::new(); self.bins()];
        for (index, packet) in self.packets.iter().enumerate() {
            for (place, part) in packet.parts.iter().enumerate() {
                self.parts_of_bins[self.blocks[part.block].bin].push((index, place));
            }
        }
        let of_batch = |packets: &[Packet]| {
            let rows = packets
                .iter()
                .flat_map(|packet| packet.rows.iter().copied());
            Vec::from_iter(BTreeSet::from_iter(rows))
        };
        self.batch_rows = self.packets.chunks(BATCH).map(of_batch).collect();
        let coupled = self.packets.iter().map(|packet| &packet.rows[..]);
        self.envelope = Envelope::new(self.parameters.len(), coupled);
    }
}
