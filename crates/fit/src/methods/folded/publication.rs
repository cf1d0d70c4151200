//! The fitted likelihood in the form in which it is published.
//!
//! A cell's scale multiplies its count and its templates, which makes its term a plain Poisson one.

use super::fit::Fit;
use super::morphing::{Target, Term};
use super::template_model::TemplateModel;
use crate::response::Dataset;
use crate::response::waves::parameter::{
    D_SIZE, G_RATIO, LONGITUDINAL_RATIO, P_SIZE, S_SIZE, S_SLOPE,
};
use nalgebra::DMatrix;
use semilep_core::math::lanes::WIDTH;
use semilep_data::published::{
    self, Constraint, Content, Published, Region, Template, WaveBin, WaveSet, products,
};
use std::collections::BTreeSet;
use std::ops::Range;

/// A free yield's tilt becomes the slope of a Gaussian that is this many times wider than the yield's error.
const WIDTH_OF_TILT: f64 = 20.0;

pub(super) struct Publication<'a> {
    pub(super) model: &'a TemplateModel,
    /// With the phases of all wave sets tied.
    pub(super) fit: Fit,
    pub(super) covariance: &'a DMatrix<f64>,
    pub(super) datasets: &'a [Dataset],
}

impl Publication<'_> {
    /// The rows of all parameters but the phases, in their order in the file.
    fn rows(&self) -> Vec<usize> {
        let phases =
            BTreeSet::from_iter((0..self.model.bins()).map(|bin| self.model.phase_row(bin)));
        (0..self.model.parameters.len())
            .filter(|row| !phases.contains(row))
            .collect()
    }

    fn parameter(&self, row: usize) -> published::Parameter {
        let (own, value, observed) = (
            &self.model.parameters[row],
            self.fit.x[row],
            &self.fit.observed,
        );
        let error = (!self.fit.held[row]).then(|| self.covariance[(row, row)].sqrt());
        let gaussian = match own.constraint {
            Some(constraint) => Some((
                observed.centres[row],
                constraint.width,
                constraint.is_measured,
            )),
            None => error
                .filter(|_| observed.tilts[row] != 0.0)
                .map(|error| (value, WIDTH_OF_TILT * error, false)),
        };
        let nuisance = self
            .model
            .nuisances
            .iter()
            .find(|nuisance| nuisance.row == row);
        let (is_systematic, shared) = (
            row >= self.model.first_alpha,
            own.name.strip_prefix("parameter "),
        );
        published::Parameter {
            title: nuisance
                .map(|nuisance| nuisance.name.as_str())
                .or(shared)
                .unwrap_or(&own.name)
                .to_owned(),
            value,
            error,
            is_positive: own.lower == 0.0,
            constraint: gaussian.map(|(centre, width, is_measured)| Constraint {
                centre: centre + observed.tilts[row] * width * width,
                width,
                is_measured,
            }),
            is_systematic,
            is_nuisance: nuisance.is_some(),
            is_shared: is_systematic || shared.is_some(),
            is_theory: false,
        }
    }

    fn morph_terms(&self, cell: usize, target: Target) -> impl Iterator<Item = &Term> {
        let morphs = self.model.morphing.of_packet(cell / WIDTH).iter();
        morphs
            .filter(move |morph| morph.target == target)
            .flat_map(|morph| &morph.terms)
    }

    /// Adds the `cells` of a `sample` in one bin. `index_of` turns a row into a parameter of the file.
    fn add_region(
        &self,
        file: &mut Published,
        sample: usize,
        cells: Range<usize>,
        index_of: &dyn Fn(usize) -> usize,
    ) {
        let (model, region) = (self.model, file.layout.regions.len());
        let (rows, scales) = (&model.samples[sample], &self.fit.scales);
        let set_scaled = |file: &mut Published, content, of_cell: &dyn Fn(usize) -> f64| {
            file.set(
                region,
                content,
                cells.clone().map(|cell| scales[cell] * of_cell(cell)),
            );
        };
        set_scaled(file, Content::Counts, &|cell| {
            self.fit.observed.counts[cell]
        });
        let mut true_bins = Vec::new();
        for (index, block) in model
            .blocks
            .iter()
            .enumerate()
            .filter(|(_, block)| block.sample == sample)
        {
            let entry = |cell: usize, pair| {
                let part = model.packets[cell / WIDTH]
                    .parts
                    .iter()
                    .find(|part| part.block == index);
                part.map_or(0.0, |part| part.products.entry(cell % WIDTH, pair))
            };
            if cells.clone().any(|cell| entry(cell, (2, 2)) != 0.0) {
                let bin = block.bin - rows.bins.start;
                true_bins.push(bin);
                for (i, j) in products() {
                    set_scaled(file, Content::Signal(bin, (i, j)), &|cell| {
                        entry(cell, (i, j)) * if i == j { 1.0 } else { 2.0 }
                    });
                }
            }
        }
        let template = |file: &mut Published,
                        name: &str,
                        row: usize,
                        target: Target,
                        in_file: Option<usize>| {
            let parameters = cells
                .clone()
                .flat_map(|cell| self.morph_terms(cell, target))
                .map(|term| term.parameter);
            let mut systematics = Vec::new();
            for parameter in BTreeSet::from_iter(parameters) {
                let at = index_of(model.first_alpha + parameter);
                let of_cell = |cell: usize| {
                    let term = self
                        .morph_terms(cell, target)
                        .find(|term| term.parameter == parameter);
                    term.map_or((0.0, 0.0), |term| {
                        (term.odd.0[cell % WIDTH], term.even.0[cell % WIDTH])
                    })
                };
                if cells.clone().any(|cell| of_cell(cell) != (0.0, 0.0)) {
                    file.set(
                        region,
                        Content::Odd(in_file, at),
                        cells.clone().map(|cell| of_cell(cell).0),
                    );
                    file.set(
                        region,
                        Content::Even(in_file, at),
                        cells.clone().map(|cell| of_cell(cell).1),
                    );
                    systematics.push(at);
                }
            }
            Template {
                name: name.to_owned(),
                size: index_of(row),
                systematics,
            }
        };
        let mut backgrounds = Vec::new();
        for (index, component) in model
            .components
            .iter()
            .enumerate()
            .filter(|(_, component)| component.sample == sample)
        {
            set_scaled(file, Content::Background(backgrounds.len()), &|cell| {
                component.shape.weights[cell - rows.cells.start]
            });
            backgrounds.push(template(
                file,
                &component.name,
                component.row,
                Some(index),
                Some(backgrounds.len()),
            ));
        }
        let signal = template(file, "signal", rows.factor, None, None);
        file.layout.regions.push(Region {
            sample: self.datasets[sample].sample.name.clone(),
            wave_set: rows.bins.start / rows.bins.len(),
            bin: model.cell_bins[cells.start] - rows.bins.start,
            cells: cells.len(),
            true_bins,
            signal,
            backgrounds,
        });
    }

    /// The offset of each wave bin is its whole phase, until the caller takes δ₀ from it.
    pub(super) fn file(&self) -> Published {
        let (model, rows, mut file) = (self.model, self.rows(), Published::default());
        let index_of = |row: usize| rows.partition_point(|other| *other < row);
        file.layout.parameters = rows.iter().map(|row| self.parameter(*row)).collect();
        for (sample, of_sample) in model.samples.iter().enumerate() {
            if of_sample.bins.start / of_sample.bins.len() == file.layout.wave_sets.len() {
                let shared = model.wave_rows[of_sample.bins.start].map(index_of);
                let of_bin = |bin: usize| WaveBin {
                    p_size: index_of(model.wave_rows[bin][P_SIZE]),
                    s_size: index_of(model.wave_rows[bin][S_SIZE]),
                    offset: self.fit.x[model.phase_row(bin)],
                };
                file.layout.wave_sets.push(WaveSet {
                    channel: self.datasets[sample]
                        .sample
                        .model
                        .channel()
                        .name()
                        .to_owned(),
                    bins: of_sample.bins.clone().map(of_bin).collect(),
                    d_size: shared[D_SIZE],
                    g_ratio: shared[G_RATIO],
                    longitudinal_ratio: shared[LONGITUDINAL_RATIO],
                    s_wave_slope: shared[S_SLOPE],
                });
            }
            let mut start = of_sample.cells.start;
            for of_bin in model.cell_bins[of_sample.cells.clone()].chunk_by(|a, b| a == b) {
                self.add_region(&mut file, sample, start..start + of_bin.len(), &index_of);
                start += of_bin.len();
            }
        }
        file
    }
}

/// What the `covariance` of the phases has more than the inverse of the information of their `fit`.
pub(super) fn covariance_correction(
    model: &TemplateModel,
    fit: &Fit,
    covariance: &DMatrix<f64>,
) -> Option<Vec<Vec<f64>>> {
    let information = fit.information_with_held(model).cholesky()?;
    let (excess, rows) = (
        covariance - information.inverse(),
        (0..model.bins()).map(|bin| model.phase_row(bin)),
    );
    Some(
        rows.clone()
            .map(|i| rows.clone().map(|j| excess[(i, j)]).collect())
            .collect(),
    )
}
