//! Sorts events into the bins of a fit, with each bin's integrals and background.

use super::events::BinEvents;
use super::fit::Problem;
use super::floor::Floors;
use crate::response::Dataset;
use crate::response::waves::NormalisationIntegrals;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::math::lanes::vectorised;
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;

/// A bin has three parameters of its own, or four.
const FEWEST_EVENTS: f64 = 5.0;
const FEWEST_ACCEPTED: u64 = 100;

/// What a fit assumes, whatever the toys pass through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Acceptance {
    Ideal,
    /// The efficiency and the background of the model's detector.
    OfModel,
    /// A user's accepted events.
    Simulated,
}

impl Acceptance {
    pub(super) fn of(dataset: &Dataset) -> Self {
        match dataset.response.simulated {
            Some(_) => Self::Simulated,
            None if dataset.response.is_ideal() || dataset.sample.waves.ignore_detector => {
                Self::Ideal
            }
            None => Self::OfModel,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Real,
    Toy,
    Expected,
}

/// The bins that have enough events.
pub(super) struct Collected<'a> {
    pub(super) problem: Problem<'a>,
    /// The mass bin of each.
    pub(super) bins: Vec<usize>,
    /// The events of each, if they are real.
    pub(super) events: Vec<Vec<Event>>,
}

pub(super) struct Collector<'a> {
    dataset: &'a Dataset,
    origin: Origin,
    bins: Vec<(BinEvents, Vec<Event>)>,
    floors: Option<&'a Floors>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(dataset: &'a Dataset, origin: Origin) -> Self {
        let (response, count) = (&dataset.response, dataset.response.amplitudes().count());
        // Expected events and the toys of a simulation are the pool's points, whose own integrals suit them.
        let of_pool = Acceptance::of(dataset) != Acceptance::Ideal
            || origin == Origin::Expected && response.is_ideal();
        let norms: Vec<&NormalisationIntegrals> = match &response.simulated {
            Some(bins) if origin == Origin::Real => bins.iter().map(|bin| &bin.norm).collect(),
            _ if of_pool => response.pool_norms().iter().collect(),
            _ => response.exact_norms().iter().collect(),
        };
        let empty =
            |norm: &NormalisationIntegrals| (BinEvents::new(norm.clone(), count), Vec::new());
        Self {
            dataset,
            origin,
            bins: norms.into_iter().map(empty).collect(),
            floors: None,
        }
    }

    /// Collects the events of a toy, which shares the `floors` with all others.
    pub(super) fn of_toy(dataset: &'a Dataset, floors: &'a Floors) -> Self {
        Self {
            floors: Some(floors),
            ..Self::new(dataset, Origin::Toy)
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, bin: usize, event: &Event, weight: f64) {
        self.bins[bin].0.push(
            &self.dataset.response.amplitudes().waves(bin, event),
            weight,
        );
        self.bins[bin]
            .1
            .extend((self.origin == Origin::Real).then_some(event));
    }

    pub(super) fn add(&mut self, events: &Events) {
        let mut counts = vec![0; self.bins.len()];
        let bins = events
            .iter()
            .filter_map(|event| self.dataset.sample.bins.index(event.m_dpi));
        bins.for_each(|bin| counts[bin] += 1);
        self.bins
            .iter_mut()
            .zip(counts)
            .for_each(|(bin, count)| bin.0.reserve(count));
        vectorised!(self.add_each(events));
    }

    #[inline(always)]
    fn add_each(&mut self, events: &Events) {
        for (event, weight) in events.weighted().filter(|(_, weight)| *weight != 0.0) {
            if let Some(bin) = self.dataset.sample.bins.index(event.m_dpi) {
                self.push(bin, &event, weight);
            }
        }
    }

    pub(super) fn finish(mut self, observer: &dyn Observer) -> Result<Collected<'_>> {
        let response = &self.dataset.response;
        let [s_size, d_size] = response.amplitudes().model_sizes;
        let problem = Problem {
            model_sizes: [1.0, s_size, d_size],
            bins: Vec::new(),
            precisions: self.dataset.sample.waves.precisions()?.into(),
            d_wave: response.d_wave,
            fixed_phases: false,
            observer,
        };
        let mut collected = Collected {
            problem,
            bins: Vec::new(),
            events: Vec::new(),
        };
        for (bin, (mut bin_events, mut events)) in
            std::mem::take(&mut self.bins).into_iter().enumerate()
        {
            let weights = bin_events.weight_sums();
            if !(weights.effective_events() >= FEWEST_EVENTS
                && self.can_normalise(bin, &bin_events.norm, &events)?)
            {
                continue;
            }
            // Now −ln L has about the right scale beside the constraints, whatever the weights' unit.
            bin_events.scale_weights(match self.origin {
                Origin::Expected => self.dataset.variance_factor(bin).recip(),
                _ => weights.weights / weights.squares,
            });
            self.add_background(bin, &mut bin_events, &mut events)?;
            bin_events.d_wave = response.d_wave;
            collected.problem.bins.push(bin_events);
            collected.bins.push(bin);
            collected.events.push(events);
        }
        Ok(collected)
    }

    fn can_normalise(
        &self,
        bin: usize,
        norm: &NormalisationIntegrals,
        events: &[Event],
    ) -> Result<bool> {
        const MOST_STRAYS: usize = 5;
        let response = &self.dataset.response;
        let Some(simulated) = response.simulated.as_ref().map(|bins| &bins[bin]) else {
            return Ok(norm.volume > 0.0);
        };
        let (count, (start, end)) = (simulated.points.offered, response.binning.ranges[bin]);
        if count < FEWEST_ACCEPTED || norm.volume <= 0.0 {
            return Err(Error::input(format!(
                "the mass bin {start}–{end} GeV has {count} accepted events; its normalisation needs at least {FEWEST_ACCEPTED} of positive weight, and is best with ten times the data"
            )));
        }
        // A simulation that ends within a bin would shift its phase by many degrees.
        let ((low, high), (first, last)) = (response.amplitudes().masses(bin), simulated.reach);
        let margin = 0.15 * (high - low);
        let is_stray = |event: &&Event| {
            !(first - margin..last + margin).contains(&event.m_dpi.clamp(low, high))
        };
        match events.iter().filter(is_stray).count() {
            simulated_backgrounds if simulated_backgrounds > MOST_STRAYS => {
                Err(Error::input(format!(
                    "in the mass bin {low:.4}–{high:.4} GeV the accepted events only reach from {first:.4} to {last:.4} GeV, and {simulated_backgrounds} of the data lie well outside; simulate the whole range, or change {bins}",
                    bins = setting("bins")
                )))
            }
            _ => Ok(true),
        }
    }

    /// The detector's background, or else a floor under the density if weights are negative.
    ///
    /// An event of negative weight makes −ln L fall without bound where its amplitude vanishes. A flat
    /// component, added to the events and to the density alike, prevents that and biases nothing.
    fn add_background(
        &self,
        bin: usize,
        bin_events: &mut BinEvents,
        events: &mut Vec<Event>,
    ) -> Result<()> {
        const LEAST_FLOOR: f64 = 0.05;
        const HEAVIEST_POINT: f64 = 0.25;
        let (response, acceptance) = (&self.dataset.response, Acceptance::of(self.dataset));
        let subtracted: f64 = bin_events
            .weights()
            .iter()
            .map(|weight| -weight.min(0.0))
            .sum();
        if acceptance == Acceptance::OfModel {
            bin_events.background = response.pool().background_density * bin_events.total_weight
                / response.expected().totals[bin].weights;
        }
        if subtracted == 0.0 {
            return Ok(());
        }
        if bin_events.background > 0.0 {
            return Err(Error::input(
                "the background is given twice, by negative weights and by the model's [detector]",
            ));
        }
        if self.dataset.sample.waves.ignore_detector {
            return Err(Error::input(
                "negative weights cannot be fitted while the model's [detector] is ignored; remove it",
            ));
        }
        let all = &response.pool().bins[bin];
        // The start of a quasi-random sequence is evenly spread; that of a user's file need not be.
        let points = if response.is_ideal() {
            &all[..all.len().min(2048 + 2 * bin_events.len)]
        } else {
            all
        };
        let floor = subtracted
            .max(LEAST_FLOOR * bin_events.total_weight)
            .min(HEAVIEST_POINT * points.len() as f64);
        bin_events.background = floor / bin_events.norm.volume;
        let shared =
            |all: &Floors| all.floor(response, bin, points.len(), floor, bin_events.background);
        if let Some(shared) = self.floors.and_then(shared) {
            bin_events.share(shared, floor);
            return Ok(());
        }
        let volume: f64 = points.iter().map(|point| point.volume).sum();
        for point in points {
            bin_events.push(
                &response.amplitudes().waves(bin, &point.event),
                floor * point.volume / volume,
            );
            events.extend((self.origin == Origin::Real).then_some(point.event));
        }
        Ok(())
    }
}
