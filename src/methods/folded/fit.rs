//! The maximum of a channel's likelihood.

use super::bin_fit::BinFit;
use super::channel::Channel;
use super::deviance::{Deviance, Observation};
use super::packets::packed;
use crate::response::waves::parameter::*;
use crate::stats::minimiser::{Minimiser, Status};
use nalgebra::DMatrix;
use std::f64::consts::{PI, TAU};

/// With fewer effective events a bin's phase is held, and it has no estimate.
const FEWEST_EVENTS: f64 = 5.0;
const STARTING_PHASES: u32 = 6;
const MOST_STEPS: usize = 60;

/// The fall of −2 ln L at which a fit ends, and how often it is repeated with the cells' scales and the
/// yields that follow the signal brought up to date.
#[derive(Clone, Copy)]
pub(super) struct Precision(pub(super) f64, u32);
pub(super) const FOR_DATA: Precision = Precision(1e-8, 4);
pub(super) const FOR_TOYS: Precision = Precision(1e-2, 1);

#[derive(Clone)]
pub(super) struct Fit {
    pub(super) observed: Observation,
    pub(super) x: Vec<f64>,
    pub(super) scales: Vec<f64>,
    /// −2 ln L.
    pub(super) value: f64,
    pub(super) converged: bool,
    /// The bins that have a phase.
    pub(super) bins: Vec<usize>,
    /// It holds what the fit does not vary.
    pub(super) minimiser: Minimiser,
}

/// The model's waves, scaled to the events in each mass bin.
fn start(channel: &Channel, counts: &[f64]) -> Vec<f64> {
    let signal_of = |sample: usize| {
        let (all, own) = (
            channel.in_sample(sample, counts),
            channel.components.iter().filter(|own| own.sample == sample),
        );
        (all - own.filter_map(|own| own.stated).sum::<f64>())
            .max(0.2 * all)
            .max(1e-6)
    };
    let mut x = channel.of_model(
        &(0..channel.samples.len())
            .map(signal_of)
            .collect::<Vec<_>>(),
    );
    let [data, signal, all] = [counts, &channel.signal(&x), &channel.means(&x)]
        .map(|values| channel.by_bin(0..counts.len(), values));
    for bin in (0..data.len()).filter(|bin| signal[*bin] > 0.0) {
        let mut waves = channel.waves(&x, bin);
        // Without an S wave there would be no slope towards one.
        if let Some(block) = channel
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
        channel.set_waves(&mut x, bin, &waves);
    }
    x
}

impl Fit {
    pub(super) fn new(channel: &Channel, observed: Observation, precision: Precision) -> Self {
        let (x, cells) = (
            start(channel, &observed.counts),
            observed.counts.iter().zip(&channel.weights),
        );
        let events = channel.by_bin(
            0..channel.weights.len(),
            &cells
                .map(|(count, weight)| count / weight)
                .collect::<Vec<_>>(),
        );
        let (mut minimiser, mut bins) = (
            channel
                .minimiser
                .clone()
                .with_tolerance(precision.0)
                .with_steps(MOST_STEPS),
            Vec::new(),
        );
        for (bin, events) in events.into_iter().enumerate() {
            match channel.row(bin, PHASE) {
                row if events < FEWEST_EVENTS || minimiser.is_fixed(row) => {
                    minimiser = minimiser.fixed(row, x[row])
                }
                _ => bins.push(bin),
            }
        }
        let mut fit = Self {
            observed,
            scales: channel.scales(&x),
            x,
            value: f64::INFINITY,
            converged: false,
            bins,
            minimiser,
        };
        fit.turn_to_best_phases(channel);
        fit.hold_followers(channel);
        fit.minimise(channel);
        fit.settle(channel, precision);
        fit
    }

    pub(super) fn settle(&mut self, channel: &Channel, precision: Precision) {
        for _ in 0..precision.1 {
            self.scales = channel.scales(&self.x);
            self.hold_followers(channel);
            self.minimise(channel);
        }
    }

    pub(super) fn deviance<'a>(&'a self, channel: &'a Channel) -> Deviance<'a> {
        Deviance::new(channel, &self.observed, &self.scales)
    }

    fn turn_to_best_phases(&mut self, channel: &Channel) {
        let (means, mut turned) = (packed(&channel.means(&self.x)), self.x.clone());
        let deviance = self.deviance(channel);
        for &bin in &self.bins {
            let (own, mut waves) = (
                BinFit::new(&deviance, &self.x, &means, bin),
                channel.waves(&self.x, bin),
            );
            let mut lowest = 0.0;
            for _ in 1..STARTING_PHASES {
                waves[PHASE] += TAU / f64::from(STARTING_PHASES);
                let value = own.value(&waves);
                if value < lowest {
                    (lowest, turned[channel.row(bin, PHASE)]) = (value, waves[PHASE]);
                }
            }
        }
        self.x = turned;
    }

    /// Gives the components that follow the signal their share of what they and the signal hold together.
    fn hold_followers(&mut self, channel: &Channel) {
        let followers = channel
            .components
            .iter()
            .enumerate()
            .filter_map(|(index, own)| Some((channel.yield_of(index), own.sample, own.follows()?)));
        if followers.clone().next().is_none() {
            return;
        }
        let (signal, before) = (channel.signal(&self.x), self.x.clone());
        for (row, sample, ratio) in followers.clone() {
            let together = followers.clone().filter(|other| other.1 == sample);
            let (events, ratios) = together
                .fold((channel.in_sample(sample, &signal), 1.0), |sums, other| {
                    (sums.0 + before[other.0], sums.1 + other.2)
                });
            self.minimiser = self.minimiser.clone().fixed(row, events * ratio / ratios);
        }
    }

    pub(super) fn minimise(&mut self, channel: &Channel) {
        let found = self.minimiser.minimise(&self.deviance(channel), &self.x);
        // A wave that vanishes leaves its phase flat, which is no failure.
        self.converged = matches!(found.status, Status::Converged | Status::Flat);
        self.value = found.value
            - if found.converged() {
                found.distance
            } else {
                0.0
            };
        self.x = found.x.as_slice().to_vec();
    }

    /// Fisher's information. What is held stands alone, and no phase is less certain than π.
    pub(super) fn information(&self, channel: &Channel) -> DMatrix<f64> {
        let mut information = self.deviance(channel).information(&self.x);
        for row in 0..self.x.len() {
            if self.minimiser.is_fixed(row) {
                information.fill_row(row, 0.0);
                information.fill_column(row, 0.0);
            }
            information[(row, row)] = information[(row, row)] * (1.0 + 1e-9) + 1e-100;
        }
        self.bins
            .iter()
            .map(|bin| channel.row(*bin, PHASE))
            .for_each(|row| information[(row, row)] += PI.powi(-2));
        information
    }
}
