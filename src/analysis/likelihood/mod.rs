//! The `likelihood` method: an unbinned fit, with the waves' sizes and the phase free in each mass bin.

mod covariance;
mod fit;
mod goodness;
mod normalisation;
mod options;
mod profile;
mod report;
mod sample;

#[cfg(test)]
mod tests;

pub use options::{Freedom, LikelihoodOptions};
pub(crate) use report::LikelihoodReport;

use super::bin_weights::BinWeights;
use super::estimator::{Data, Estimator, PhaseObjective, Phasor, Simulator};
use super::points::FOR_MOMENTS;
use super::waves::Template;
use crate::error::{Error, Result};
use crate::events::{Event, MassBins};
use crate::observer::Silent;
use crate::physics::Model;
use covariance::{Covariance, integral_noise};
use fit::{Fit, Problem};
use goodness::MomentTest;
use normalisation::{Acceptance, Normalisation};
use profile::Scanned;
use sample::{Curvature, Sample};
use std::sync::OnceLock;

/// About 2.6 GB, or 4.2 GB with a massive lepton.
const MOST_EVENTS: usize = 20_000_000;
/// A bin has three parameters of its own, or four.
const FEWEST_EVENTS: f64 = 5.0;
const FEWEST_ACCEPTED: usize = 100;
/// Above this mass the D₂* cannot be left out.
const D_WAVE_FROM: f64 = 2.3;

pub(super) struct LikelihoodEstimator {
    normalisation: Normalisation,
    precisions: [f64; 3],
    d_wave: bool,
    /// The share of each bin's events that the model's detector adds as background.
    background_shares: OnceLock<Vec<f64>>,
}

/// The bins that have enough events.
struct Collected<'a> {
    problem: Problem<'a>,
    bins: Vec<usize>,
    /// Those of each sample, if a goodness of fit is wanted.
    events: Vec<Vec<Event>>,
}

impl LikelihoodEstimator {
    pub(super) fn new(model: &Model, bins: &MassBins, options: &LikelihoodOptions) -> Result<Self> {
        let d_wave = options
            .d_wave
            .unwrap_or(model.has_d_wave() || bins.edges()[bins.len()] > D_WAVE_FROM);
        Ok(Self {
            precisions: options.precisions()?,
            d_wave,
            normalisation: Normalisation::new(
                Template::new(model, bins).with_d_wave(d_wave),
                options,
            )?,
            background_shares: OnceLock::new(),
        })
    }

    fn template(&self) -> &Template {
        &self.normalisation.template
    }

    fn collect<'a>(&self, data: Data<'a>) -> Result<Collected<'a>> {
        let (template, expected) = (self.template(), matches!(data, Data::Expected(_)));
        // Expected events are the pool's points. With their own integrals the minimum is at the truth.
        let exact = self.normalisation.acceptance == Acceptance::Ideal
            && (!expected || template.model.detector().is_some());
        let empty = |norm: &_| {
            (
                Sample::new(Clone::clone(norm), self.normalisation.amplitudes()),
                Vec::new(),
            )
        };
        let mut filled: Vec<(Sample, Vec<Event>)> =
            self.normalisation.norms(exact).iter().map(empty).collect();
        let (observer, keep) = match data {
            Data::Source { observer, .. } => (observer, true),
            _ => (&Silent as _, false),
        };
        if let Data::Expected(events) = data {
            for (bin, (sample, _)) in filled.iter_mut().enumerate() {
                for (point, waves) in self.normalisation.pool_with_waves(bin) {
                    sample.push(
                        &waves,
                        events * point.share(template.weights.model_phases()),
                    );
                }
            }
        } else {
            data.for_each_chunk(|events| {
                for (event, weight) in events.weighted().filter(|(_, weight)| *weight != 0.0) {
                    if let Some(bin) = template.bins.index(event.m_dpi) {
                        filled[bin].0.push(&template.waves(bin, &event), weight);
                        filled[bin].1.extend(keep.then_some(event));
                    }
                }
                if filled.iter().map(|(sample, _)| sample.len).sum::<usize>() > MOST_EVENTS {
                    return Err(Error::input(format!(
                        "the likelihood holds its events in memory, and takes {MOST_EVENTS} at most; the other methods take any number"
                    )));
                }
                Ok(())
            })?;
        }
        let [r, d] = template.true_sizes;
        let problem = Problem {
            model_sizes: [1.0, r, d],
            samples: Vec::new(),
            precisions: self.precisions.into(),
            d_wave: self.d_wave,
            fixed_phases: false,
            observer,
        };
        let mut collected = Collected {
            problem,
            bins: Vec::new(),
            events: Vec::new(),
        };
        for (bin, (mut sample, mut events)) in filled.into_iter().enumerate() {
            let squares: f64 = sample.weights().iter().map(|weight| weight * weight).sum();
            let effective = sample.total_weight.max(0.0).powi(2) / squares;
            if !(effective >= FEWEST_EVENTS && self.can_normalise(bin, &sample, &events)?) {
                continue;
            }
            if !expected {
                // Now −ln L has about the right scale beside the constraints, whatever the weights' unit.
                sample.scale_weights(sample.total_weight / squares);
            }
            self.add_background(bin, &mut sample, keep.then_some(&mut events))?;
            collected.problem.samples.push(sample);
            collected.bins.push(bin);
            collected.events.push(events);
        }
        Ok(collected)
    }

    fn can_normalise(&self, bin: usize, sample: &Sample, events: &[Event]) -> Result<bool> {
        if self.normalisation.acceptance == Acceptance::Simulated {
            let (count, edges) = (
                self.normalisation.pool().bins[bin].len(),
                self.template().bins.edges(),
            );
            if count < FEWEST_ACCEPTED || sample.norm.volume <= 0.0 {
                return Err(Error::input(format!(
                    "the mass bin {}–{} GeV has {count} accepted events; its normalisation needs at least {FEWEST_ACCEPTED} of positive weight, and is best with ten times the data",
                    edges[bin],
                    edges[bin + 1]
                )));
            }
            self.check_reach(bin, events)?;
        }
        Ok(sample.norm.volume > 0.0)
    }

    /// A simulation that ends within a bin would shift its phase by many degrees.
    fn check_reach(&self, bin: usize, events: &[Event]) -> Result<()> {
        const MOST_STRAYS: usize = 5;
        // Toys keep no events, and need no pass over the simulation.
        if events.is_empty() {
            return Ok(());
        }
        let (low, high) = self.template().masses(bin);
        let margin = 0.15 * (high - low);
        let masses = self.normalisation.pool().bins[bin]
            .iter()
            .map(|point| point.event.m_dpi);
        let (first, last) = masses.fold((high, low), |(first, last), mass| {
            (mass.min(first), mass.max(last))
        });
        let is_stray = |event: &&Event| {
            !(first - margin..last + margin).contains(&event.m_dpi.clamp(low, high))
        };
        match events.iter().filter(is_stray).count() {
            strays if strays > MOST_STRAYS => Err(Error::input(format!(
                "in the mass bin {low:.4}–{high:.4} GeV the accepted events only reach from {first:.4} to {last:.4} GeV, and {strays} of the data lie well outside; simulate the whole range, or change --bins"
            ))),
            _ => Ok(()),
        }
    }

    /// The detector's background, or else a floor under the density if weights are negative.
    ///
    /// An event of negative weight makes −ln L fall without bound where its amplitude vanishes. A flat
    /// component, added to the events and to the density alike, prevents that and biases nothing.
    fn add_background(
        &self,
        bin: usize,
        sample: &mut Sample,
        mut events: Option<&mut Vec<Event>>,
    ) -> Result<()> {
        const LEAST_FLOOR: f64 = 0.05;
        const HEAVIEST_POINT: f64 = 0.25;
        let subtracted: f64 = sample.weights().iter().map(|weight| -weight.min(0.0)).sum();
        let share = self.background_share(bin);
        sample.background = share * sample.total_weight / sample.norm.volume;
        if subtracted == 0.0 {
            return Ok(());
        }
        if share > 0.0 {
            return Err(Error::input(
                "the background is given twice, by negative weights and by the model's [detector]",
            ));
        }
        let all = &self.normalisation.pool().bins[bin];
        if self.normalisation.acceptance == Acceptance::Ideal
            && self.template().model.detector().is_some()
        {
            return Err(Error::input(
                "negative weights cannot be fitted while the model's [detector] is ignored; remove it",
            ));
        }
        // The start of a quasi-random sequence is evenly spread; that of a user's file need not be.
        let shortened = self.template().model.detector().is_none()
            && self.normalisation.acceptance == Acceptance::Ideal;
        let points = if shortened {
            &all[..all.len().min(2048 + 2 * sample.len)]
        } else {
            all
        };
        let floor = subtracted
            .max(LEAST_FLOOR * sample.total_weight)
            .min(HEAVIEST_POINT * points.len() as f64);
        let volume: f64 = points.iter().map(|point| point.volume).sum();
        for point in points {
            sample.push(
                &self.template().waves(bin, &point.event),
                floor * point.volume / volume,
            );
            events
                .iter_mut()
                .for_each(|events| events.push(point.event));
        }
        sample.background = floor / sample.norm.volume;
        Ok(())
    }

    fn background_share(&self, bin: usize) -> f64 {
        if self.normalisation.acceptance != Acceptance::OfModel {
            return 0.0;
        }
        self.background_shares.get_or_init(|| {
            let pool = self.normalisation.pool();
            let bins = pool
                .yields(self.weights().model_phases())
                .into_iter()
                .zip(self.normalisation.norms(false));
            bins.map(|(events, norm)| pool.background_density * norm.volume / events)
                .collect()
        })[bin]
    }

    fn scan(&self, problem: &Problem<'_>) -> Result<Scanned> {
        Scanned::new(
            problem,
            problem
                .samples
                .iter()
                .map(|sample| problem.start(sample))
                .collect(),
        )
    }

    fn covariance(
        &self,
        collected: &Collected<'_>,
        fit: &Fit,
        random_integrals: bool,
    ) -> Option<Covariance> {
        Covariance::new(&collected.problem, fit, |sample| {
            if !random_integrals {
                return Curvature::zeros();
            }
            let points = self.normalisation.pool_with_waves(collected.bins[sample]);
            integral_noise(
                &fit.points[sample],
                points.map(|(point, waves)| (point.volume, waves)),
            )
        })
    }

    fn moments_chi2(&self, collected: &Collected<'_>, fit: &Fit, index: usize) -> Option<f64> {
        let (sample, acceptance) = (
            &collected.problem.samples[index],
            self.normalisation.acceptance,
        );
        let mut test = MomentTest::new(&fit.points[index], sample.background);
        for (row, (event, weight)) in collected.events[index]
            .iter()
            .zip(sample.weights())
            .enumerate()
        {
            test.add_event(event, *weight, &sample.waves(row));
        }
        let orders = (acceptance == Acceptance::Ideal).then_some(FOR_MOMENTS);
        self.normalisation
            .visit(collected.bins[index], orders, |event, volume, waves| {
                test.add_volume(event, volume, waves, acceptance == Acceptance::Simulated);
            });
        test.chi2(self.d_wave)
    }
}

impl Estimator for LikelihoodEstimator {
    fn weights(&self) -> &BinWeights {
        &self.template().weights
    }

    fn objective(&self, data: Data<'_>) -> Result<Box<dyn PhaseObjective>> {
        let collected = self.collect(data)?;
        let Collected { problem, bins, .. } = &collected;
        let scanned = self.scan(problem)?;
        let is_users = matches!(data, Data::Source { .. });
        // Toys are drawn from the accepted events, so for them the integrals are exact.
        let random_integrals = is_users && self.normalisation.acceptance == Acceptance::Simulated;
        let weighted = !matches!(data, Data::Expected(_))
            && problem.samples.iter().any(|sample| !sample.unit_weights);
        let covariance = (is_users || weighted)
            .then(|| self.covariance(&collected, &scanned.fit, random_integrals))
            .flatten();
        let scales = covariance
            .as_ref()
            .map_or_else(|| vec![1.0; bins.len()], |all| all.scales.clone());
        let mut report = None;
        if is_users {
            let tested = |(index, bin): (usize, &usize)| {
                problem
                    .check_interruption()
                    .map(|()| (*bin, self.moments_chi2(&collected, &scanned.fit, index)))
            };
            let used = bins
                .iter()
                .enumerate()
                .map(tested)
                .collect::<Result<Vec<_>>>()?;
            let (all, source) = (&self.template().bins, self.normalisation.describe());
            report = LikelihoodReport::new(
                problem,
                &scanned.fit,
                covariance.as_ref(),
                (all, &used),
                source,
            );
        }
        let mut profile = scanned.into_profile(
            collected.problem,
            &collected.bins,
            self.template().bins.len(),
            &scales,
        );
        profile.report = report;
        Ok(Box::new(profile))
    }

    fn simulator(&self, phases: &[Phasor], yields: &[f64]) -> Result<Simulator<'_>> {
        self.normalisation.pool().simulator(phases, yields)
    }
}
