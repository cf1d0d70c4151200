//! The maximum of the likelihood.

use super::bin_fit::BinFit;
use super::deviance::{Deviance, Observation};
use super::envelope::EnvelopeMatrix;
use super::newton;
use super::packets::Kept;
use super::template_model::{Origin, TemplateModel};
use crate::response::toy::Truth;
use crate::response::waves::parameter::*;
use nalgebra::{DMatrix, DVector};
use semilep_core::math::angles::modulo_pi;
use semilep_core::math::lanes::Lanes;
use semilep_core::math::precision::SingleLanes;
use std::f64::consts::{PI, TAU};

/// With fewer effective events a bin's phase is held, and it has no estimate.
const FEWEST_EVENTS: f64 = 5.0;
const STARTING_PHASES: u32 = 6;

/// The fall of −2 ln L at which each round of a fit of data ends. Before each, the cells' scales and the
/// yields that follow the signal are brought up to date.
const TOLERANCES: [f64; 5] = [1e-2, 1e-4, 1e-6, 1e-8, 1e-8];
/// Half of a systematic's constraint. It keeps the curvature positive.
const LOWEST_BEND: f64 = -0.5;
const TOLERANCE_OF_TOYS: f64 = 0.2;
/// With so many effective events, single precision moves −2 ln L by about 10⁻³.
const MOST_EVENTS_IN_SINGLE: f64 = 1e6;

#[derive(Clone)]
pub struct Fit {
    pub(super) observed: Observation,
    pub(super) x: Vec<f64>,
    /// The factor on each cell's Poisson term, from `TemplateModel::scales`.
    pub(super) scales: Vec<f64>,
    /// −2 ln L.
    pub(super) value: f64,
    pub(super) converged: bool,
    /// The bins that have a phase.
    pub(super) bins: Vec<usize>,
    /// Whether each parameter stays at its value in `x`.
    pub(super) held: Vec<bool>,
    tolerance: f64,
    /// Whether single precision is enough for that tolerance.
    pub(super) is_single: bool,
}

/// The model's waves, scaled to the events in each mass bin.
fn scaled_model(model: &TemplateModel, counts: &[f64]) -> Vec<f64> {
    let signal_of = |sample: usize| {
        let components = model
            .components
            .iter()
            .filter(|component| component.sample == sample);
        let stated = components.filter_map(|component| match component.origin {
            Origin::Sample(_, stated) => stated,
            Origin::Simulation(..) => None,
        });
        let all = model.in_sample(sample, counts);
        (all - stated.sum::<f64>()).max(0.2 * all).max(1e-6)
    };
    let mut x = model.of_model(&Vec::from_iter((0..model.samples.len()).map(signal_of)));
    let [data, signal, all] = [
        counts,
        &model.signal(&x, &model.factors(&x)),
        &model.means(&x),
    ]
    .map(|values| model.by_bin(0..counts.len(), values));
    for bin in (0..data.len()).filter(|bin| signal[*bin] > 0.0) {
        let mut waves = model.waves(&x, bin);
        // Without an S wave there would be no slope towards one.
        if let Some(block) = model
            .blocks
            .iter()
            .find(|block| block.bin == bin && waves[S_SIZE] == 0.0)
        {
            let [p, s, _] = block.norm.of_waves(&waves);
            waves[S_SIZE] = waves[P_SIZE] * (p / s).sqrt();
        }
        let wanted = (data[bin] - (all[bin] - signal[bin]))
            .max(0.2 * data[bin])
            .max(0.01 * signal[bin]);
        waves
            .fixed_rows_mut::<D_SIZE>(0)
            .scale_mut((wanted / signal[bin]).sqrt());
        model.set_waves(&mut x, bin, &waves);
    }
    x
}

impl Fit {
    /// The fit without a known start. It begins at the model's waves, with the best of a few phases in each bin.
    pub(super) fn new(model: &TemplateModel, observed: Observation) -> Self {
        let start = scaled_model(model, &observed.counts);
        let mut fit = Self::starting(model, observed, &start);
        fit.turn_to_best_phases(model);
        for tolerance in TOLERANCES {
            (fit.scales, fit.tolerance) = (model.scales(&fit.x), tolerance);
            fit.update_followers(model);
            fit.minimise(model);
        }
        fit
    }

    /// The fit from a `start` that is known to lie near the minimum.
    pub(super) fn near(model: &TemplateModel, observed: Observation, start: &[f64]) -> Self {
        let mut fit = Self::starting(model, observed, start);
        (fit.scales, fit.tolerance) = (model.scales(&fit.x), TOLERANCES[3]);
        fit.minimise(model);
        fit
    }

    /// The fit of a toy. It starts at the truth, and keeps the scales that the cells have there, whose
    /// change is of second order. The scans of the profile find any lower minimum.
    pub(super) fn of_toy(model: &TemplateModel, observed: Observation, truth: &Truth) -> Self {
        let mut fit = Self::starting(model, observed, &truth.parameters);
        (fit.scales, fit.tolerance) = (truth.scales.clone(), TOLERANCE_OF_TOYS);
        let cells = fit.observed.counts.iter().zip(&fit.scales);
        fit.is_single =
            cells.map(|(count, scale)| count * scale).sum::<f64>() < MOST_EVENTS_IN_SINGLE;
        fit.update_followers(model);
        fit.minimise(model);
        fit
    }

    pub(super) fn is_of_toy(&self) -> bool {
        self.tolerance == TOLERANCE_OF_TOYS
    }

    /// The fit at the same phases, modulo π, that starts at the model's waves.
    pub(super) fn anew(&self, model: &TemplateModel) -> Self {
        let (mut fit, start) = (self.clone(), scaled_model(model, &self.observed.counts));
        for row in (0..start.len()).filter(|row| !self.held[*row]) {
            fit.x[row] = model.parameters[row].nearest(start[row]);
        }
        for row in self.bins.iter().map(|bin| model.phase_row(*bin)) {
            fit.x[row] = start[row] + modulo_pi(self.x[row] - start[row]);
        }
        fit.minimise(model);
        fit
    }

    fn starting(model: &TemplateModel, observed: Observation, start: &[f64]) -> Self {
        let cells = observed.counts.iter().zip(&model.weights);
        let effective = Vec::from_iter(cells.map(|(count, weight)| count / weight));
        let mut held = Vec::from_iter(model.is_fitted.iter().map(|is_fitted| !is_fitted));
        for (bin, events) in model
            .by_bin(0..effective.len(), &effective)
            .into_iter()
            .enumerate()
        {
            held[model.phase_row(bin)] |= events < FEWEST_EVENTS;
        }
        let parameters = model.parameters.iter().zip(start);
        Self {
            observed,
            x: parameters
                .map(|(parameter, value)| parameter.nearest(*value))
                .collect(),
            scales: Vec::new(),
            value: f64::INFINITY,
            converged: false,
            bins: (0..model.bins())
                .filter(|bin| !held[model.phase_row(*bin)])
                .collect(),
            held,
            tolerance: 0.0,
            is_single: false,
        }
    }

    pub(super) fn deviance<'a>(&'a self, model: &'a TemplateModel) -> Deviance<'a> {
        Deviance::new(model, &self.observed, &self.scales)
    }

    fn turn_to_best_phases(&mut self, model: &TemplateModel) {
        let mut deviance = Deviance::<Lanes>::new(model, &self.observed, &model.scales(&self.x));
        deviance.evaluate_means(&self.x);
        let mut turned = self.x.clone();
        for &bin in &self.bins {
            let of_bin = BinFit::new(&deviance, &self.x, bin);
            let (mut waves, mut lowest) = (model.waves(&self.x, bin), 0.0);
            for _ in 1..STARTING_PHASES {
                waves[PHASE] += TAU / f64::from(STARTING_PHASES);
                let value = of_bin.value(&waves);
                if value < lowest {
                    (lowest, turned[model.phase_row(bin)]) = (value, waves[PHASE]);
                }
            }
        }
        self.x = turned;
    }

    /// Gives the components that follow the signal their share of what they and the signal hold together.
    pub(super) fn update_followers(&mut self, model: &TemplateModel) {
        for sample in 0..model.samples.len() {
            let components = model
                .components
                .iter()
                .filter(|component| component.sample == sample);
            let followers =
                components.filter_map(|component| Some((component.row, component.follows()?)));
            let ratios: f64 = followers.clone().map(|(_, ratio)| ratio).sum();
            let events: f64 = followers.clone().map(|(row, _)| self.x[row]).sum();
            let signal = (model.signal_events(&self.x, sample) + events) / (1.0 + ratios);
            followers.for_each(|(row, ratio)| self.x[row] = ratio * signal);
        }
    }

    pub(super) fn minimise(&mut self, model: &TemplateModel) {
        match self.is_single {
            true => self.minimise_in::<SingleLanes>(model),
            false => self.minimise_in::<Lanes>(model),
        }
    }

    fn minimise_in<P: Kept>(&mut self, model: &TemplateModel) {
        let mut deviance = Deviance::<P>::new(model, &self.observed, &self.scales);
        let found = newton::minimise(&mut deviance, &mut self.x, &self.held, self.tolerance);
        (self.value, self.converged) = (found.value, found.converged);
    }

    /// Fisher's information at `x`, made invertible: no phase is less certain than π.
    pub(super) fn information<'a>(
        &self,
        deviance: &mut Deviance<'a, impl Kept>,
        x: &[f64],
    ) -> EnvelopeMatrix<'a> {
        let mut information = deviance.information(x);
        for row in 0..x.len() {
            information[(row, row)] = information[(row, row)] * (1.0 + 1e-9) + 1e-100;
        }
        for row in self.bins.iter().map(|bin| deviance.model.phase_row(*bin)) {
            information[(row, row)] += PI.powi(-2);
        }
        information
    }

    /// The same for the smooth templates' own scales, as a whole matrix in which the held parameters stand alone.
    pub(super) fn whole_information(&self, model: &TemplateModel, x: &[f64]) -> DMatrix<f64> {
        self.dense_information(Deviance::new(model, &self.observed, &model.scales(x)), x)
    }

    /// The same for the fit's own scales, at its minimum.
    pub(super) fn information_with_held(&self, model: &TemplateModel) -> DMatrix<f64> {
        self.dense_information(self.deviance(model), &self.x)
    }

    fn dense_information(&self, mut deviance: Deviance<'_>, x: &[f64]) -> DMatrix<f64> {
        let mut information = self.information(&mut deviance, x).dense();
        // Unequal sides bend a systematic's interpolation, which the information does not know.
        for (row, bend) in (deviance.model.first_alpha..).zip(deviance.alpha_curvatures(x)) {
            information[(row, row)] += bend.max(LOWEST_BEND);
        }
        for row in (0..x.len()).filter(|row| self.held[*row]) {
            information.fill_row(row, 0.0);
            information.fill_column(row, 0.0);
            information[(row, row)] = 1.0;
        }
        information
    }

    /// Σ `values` ∂μ/v over the cells, for each parameter that is not held. μ is a cell's mean and v its variance.
    pub(super) fn along_slopes(
        &self,
        model: &TemplateModel,
        x: &[f64],
        values: &[f64],
    ) -> DVector<f64> {
        let cells = model.means(x).into_iter().zip(values);
        let lowered = Observation::new(model, cells.map(|(mean, value)| mean - value).collect());
        let sums = Deviance::<Lanes>::new(model, &lowered, &model.scales(x)).gradient_of_cells(x);
        DVector::from_fn(
            x.len(),
            |row, _| if self.held[row] { 0.0 } else { sums[row] },
        )
    }
}
