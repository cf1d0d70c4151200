//! The fit of published likelihoods, as one likelihood in which each file keeps its own waves.

use super::deviance::Observation;
use super::fit::Fit;
use super::morphing::Morphing;
use super::nuisances;
use super::packets::Packet;
use super::profile::Profile;
use super::template_model::{Block, NuisanceRow, Origin, SampleRows, TemplateModel};
use super::toys::{fit_toy, toy_generator};
use crate::methods::nuisances::Nuisances;
use crate::methods::objective::{Estimator, Objective};
use crate::methods::parameters::Parameter;
use crate::response::background_template::BackgroundTemplate;
use crate::response::binning::Phasor;
use crate::response::cells::Histogram;
use crate::response::folding::Template;
use crate::response::overlay::Prediction;
use crate::response::toy::{Toy, ToyGenerator};
use nalgebra::DMatrix;
use semilep_core::error::{Error, Result};
use semilep_core::math::lanes::WIDTH;
use semilep_data::published::{Content, Layout, Likelihood, Published, Region, products};
use std::collections::BTreeMap;
use std::sync::Arc;

pub(in crate::methods) struct Republished {
    model: Arc<TemplateModel>,
    observed: Arc<Profile>,
    covariance: DMatrix<f64>,
    shifts: Vec<Vec<f64>>,
}

/// Parameters of one name are the same in all files.
fn name_of(file: usize, layout: &Layout, index: usize) -> String {
    let parameter = &layout.parameters[index];
    let kind = if parameter.is_systematic {
        "systematic"
    } else {
        "factor"
    };
    match (parameter.is_shared, parameter.is_theory) {
        (true, true) => format!("common {kind} {:?}", parameter.title),
        (true, false) => format!("{:?} {kind} {:?}", layout.label, parameter.title),
        _ => format!("{file} {index}"),
    }
}

fn title_of(layout: &Layout, index: usize) -> String {
    let parameter = &layout.parameters[index];
    match layout.label.as_ref().filter(|_| !parameter.is_theory) {
        Some(label) => format!("{label}: {}", parameter.title),
        None => parameter.title.clone(),
    }
}

#[derive(Default)]
struct Assembly {
    model: TemplateModel,
    morphing: Morphing,
    counts: Vec<f64>,
    /// The best fit of each file, by the parameters' names.
    starts: BTreeMap<String, f64>,
    /// The name of each systematic, its fitted value and the centre of its constraint.
    systematics: Vec<(String, f64, f64)>,
}

impl Assembly {
    fn parameter(&mut self, file: usize, layout: &Layout, index: usize) -> Parameter {
        let (stated, name) = (&layout.parameters[index], name_of(file, layout, index));
        self.starts.entry(name.clone()).or_insert(stated.value);
        let mut parameter = Parameter::new(
            name,
            stated
                .constraint
                .map_or(stated.value, |constraint| constraint.centre),
        );
        if stated.is_positive {
            parameter = parameter.not_negative();
        }
        match (stated.error, stated.constraint) {
            (None, _) => parameter.fixed_at(stated.value),
            (_, Some(constraint)) => {
                parameter.constrained(constraint.width, constraint.is_measured)
            }
            _ => parameter,
        }
    }

    fn row(&mut self, file: usize, layout: &Layout, index: usize) -> usize {
        let (parameter, known) = (
            self.parameter(file, layout, index),
            self.model.parameters.len(),
        );
        let row = self.model.parameters.register(parameter);
        if row == known && layout.parameters[index].is_nuisance {
            self.model.nuisances.push(NuisanceRow {
                row,
                name: title_of(layout, index),
            });
        }
        row
    }

    /// Its index among the morphing's parameters.
    fn systematic(&mut self, file: usize, layout: &Layout, index: usize) -> usize {
        let (stated, name) = (&layout.parameters[index], name_of(file, layout, index));
        self.systematics
            .iter()
            .position(|known| known.0 == name)
            .unwrap_or_else(|| {
                self.systematics.push((
                    name,
                    stated.value,
                    stated
                        .constraint
                        .map_or(0.0, |constraint| constraint.centre),
                ));
                self.morphing.names.push(title_of(layout, index));
                self.systematics.len() - 1
            })
    }

    fn add_waves(&mut self, file: usize, layout: &Layout) {
        for set in &layout.wave_sets {
            let mut own_rows = Vec::new();
            for (waves, bin) in set.bins.iter().zip(&layout.bins) {
                let [p, s] =
                    [waves.p_size, waves.s_size].map(|index| self.row(file, layout, index));
                let phase = Parameter::new(
                    format!("phase {s}"),
                    bin.delta0_deg.to_radians() + waves.offset,
                );
                let (start, is_fitted) = (
                    phase.start,
                    bin.error_deg
                        .and(layout.parameters[waves.s_size].error)
                        .is_some(),
                );
                own_rows.push([
                    p,
                    s,
                    self.model.parameters.register(if is_fitted {
                        phase
                    } else {
                        phase.fixed_at(start)
                    }),
                ]);
            }
            let [d, gamma, eta, slope] = [
                set.d_size,
                set.g_ratio,
                set.longitudinal_ratio,
                set.s_wave_slope,
            ]
            .map(|index| self.row(file, layout, index));
            self.model.wave_rows.extend(
                own_rows
                    .into_iter()
                    .map(|[p, s, phase]| [p, s, d, phase, gamma, eta, slope]),
            );
        }
    }

    /// Each region is a sample of the model. The file's waves start at the model's `first_bin`.
    fn add_region(
        &mut self,
        file: usize,
        published: &Published,
        (index, region): (usize, &Region),
        first_bin: usize,
    ) {
        let (layout, first_cell) = (&published.layout, self.counts.len());
        let (first_bin, sample) = (
            first_bin + region.wave_set * layout.bins.len(),
            self.model.samples.len(),
        );
        self.counts.extend(published.get(index, Content::Counts));
        let factor = self.row(file, layout, region.signal.size);
        let model = &mut self.model;
        model
            .cell_bins
            .resize(self.counts.len(), first_bin + region.bin);
        model
            .packets
            .resize_with(self.counts.len().div_ceil(WIDTH), Packet::default);
        model.samples.push(SampleRows {
            cells: first_cell..self.counts.len(),
            factor,
            bins: first_bin..first_bin + layout.bins.len(),
            model_events: 1.0,
        });
        for &bin in &region.true_bins {
            let mut templates = vec![Template::default(); region.cells];
            for (i, j) in products() {
                for (template, value) in templates
                    .iter_mut()
                    .zip(published.get(index, Content::Signal(bin, (i, j))))
                {
                    template.norm.products[(i, j)] += 0.5 * value;
                    template.norm.products[(j, i)] += 0.5 * value;
                }
            }
            for (cell, template) in (first_cell..).zip(&templates) {
                model.packets[cell / WIDTH].set(
                    model.blocks.len(),
                    cell % WIDTH,
                    template,
                    None,
                    None,
                );
            }
            model.blocks.push(Block {
                bin: first_bin + bin,
                sample,
                norm: Default::default(),
            });
        }
        for (background, template) in region.templates() {
            let target = background.map(|background| {
                let smooth = Histogram {
                    weights: published
                        .get(index, Content::Background(background))
                        .to_vec(),
                    squares: vec![0.0; region.cells],
                };
                let row = self.row(file, layout, template.size);
                let (size, shape) = (
                    (self.model.parameters[row].clone(), 1.0),
                    BackgroundTemplate {
                        raw: smooth.clone(),
                        smooth,
                    },
                );
                self.model.add_component(
                    &template.name,
                    Origin::Sample(background, None),
                    size,
                    shape,
                );
                self.model.components.len() - 1
            });
            for &at in &template.systematics {
                let [odd, even] = [Content::Odd(background, at), Content::Even(background, at)]
                    .map(|content| published.get(index, content));
                let sides = odd
                    .iter()
                    .zip(even)
                    .map(|(odd, even)| [even + odd, even - odd].map(|side| Some(side.exp())));
                let parameter = self.systematic(file, layout, at);
                self.morphing.add(parameter, target, first_cell, sides);
            }
        }
    }

    fn fitted(self) -> (TemplateModel, Fit) {
        let mut model = self.model;
        (model.weights, model.morphing) = (vec![1.0; self.counts.len()], Arc::new(self.morphing));
        model.finish();
        let start_of = |parameter: &Parameter| {
            self.starts
                .get(&parameter.name)
                .copied()
                .unwrap_or(parameter.start)
        };
        let (mut start, mut observed) = (
            Vec::from_iter(model.parameters.iter().map(start_of)),
            Observation::new(&model, self.counts),
        );
        for (row, (_, value, centre)) in (model.first_alpha..).zip(self.systematics) {
            (start[row], observed.centres[row]) = (value, centre);
        }
        let fit = Fit::near(&model, observed, &start);
        (model, fit)
    }
}

/// The `covariance` after that linear map of the phases which adds the `correction` to their part of it.
fn corrected(
    model: &TemplateModel,
    covariance: &DMatrix<f64>,
    correction: &DMatrix<f64>,
) -> Option<DMatrix<f64>> {
    let rows = Vec::from_iter((0..model.bins()).map(|bin| model.phase_row(bin)));
    let before = covariance.select_rows(&rows).select_columns(&rows);
    let of_phases =
        (&before + correction).cholesky()?.unpack() * before.cholesky()?.unpack().try_inverse()?;
    let mut map = DMatrix::identity(covariance.nrows(), covariance.nrows());
    for (i, &row) in rows.iter().enumerate() {
        rows.iter()
            .enumerate()
            .for_each(|(j, &column)| map[(row, column)] = of_phases[(i, j)]);
    }
    Some(&map * covariance * map.transpose())
}

impl Republished {
    /// Its phases are those of each file's wave sets in turn.
    pub(in crate::methods) fn new(files: &[Likelihood]) -> Result<Self> {
        let (mut assembly, mut first_bins) = (Assembly::default(), Vec::new());
        for (file, Likelihood { published, .. }) in files.iter().enumerate() {
            first_bins.push(assembly.model.bins());
            assembly.add_waves(file, &published.layout);
            for region in published.layout.regions.iter().enumerate() {
                assembly.add_region(file, published, region, first_bins[file]);
            }
        }
        let (model, fit) = assembly.fitted();
        let failed = || Error::input("the fit of the published likelihoods finds no minimum");
        if !fit.converged {
            return Err(failed());
        }
        let model = Arc::new(model);
        let profile = Profile::new(model.clone(), fit)?;
        let information = profile
            .fit
            .information_with_held(&model)
            .cholesky()
            .ok_or_else(failed)?;
        let (mut correction, mut shifts) = (DMatrix::zeros(model.bins(), model.bins()), Vec::new());
        for (Likelihood { published, .. }, first) in files.iter().zip(first_bins) {
            let layout = &published.layout;
            for (i, row) in (first..).zip(&layout.covariance_correction) {
                (first..)
                    .zip(row)
                    .for_each(|(j, entry)| correction[(i, j)] = *entry);
            }
            for shift in &layout.shifts {
                let mut moves = vec![0.0; first];
                moves.extend(
                    layout
                        .wave_sets
                        .iter()
                        .flat_map(|_| shift.delta0_deg.iter().map(|shift| shift.to_radians())),
                );
                moves.resize(model.bins(), 0.0);
                shifts.push(moves);
            }
        }
        let plain = information.inverse();
        let covariance = corrected(&model, &plain, &correction).unwrap_or(plain);
        Ok(Self {
            observed: Arc::new(profile.with_covariance(&covariance)),
            model,
            covariance,
            shifts,
        })
    }
}

impl Estimator for Republished {
    fn observed(&self) -> Arc<dyn Objective> {
        self.observed.clone()
    }

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        Ok(toy_generator(&self.model, &self.observed.refit(phases).x))
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let fit = fit_toy(&self.model, toy, &self.observed.fit.observed.tilts);
        Ok(Arc::new(Profile::new(self.model.clone(), fit)?))
    }

    fn predictions(&self, _phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::default()]
    }

    fn nuisances(&self) -> Option<Nuisances<Vec<f64>>> {
        nuisances::of_phases(&self.model, &self.observed, &self.covariance)
    }

    fn shifts(&self) -> Vec<Vec<f64>> {
        self.shifts.clone()
    }
}
