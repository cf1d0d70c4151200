//! What a real measurement adds to its events: a background to subtract, and the other channel.

use super::{Analyzer, covering};
use crate::analysis::bin_weights::BinWeights;
use crate::analysis::estimator::{Data, PhaseObjective};
use crate::analysis::fitter::{Fitter, clear_of_d_star};
use crate::analysis::joint::{Joint, SecondChannel};
use crate::analysis::{CellSums, LikelihoodOptions};
use crate::error::{Error, Result};
use crate::events::{Events, MassBins};
use crate::ntuple::{EventSource, InputSummary};
use crate::observer::Observer;
use crate::physics::Model;
use crate::physics::channel::Channel;

/// Inputs that only an analysis of a user's events can use.
#[derive(Clone, Debug, Default)]
pub(crate) struct Measurement {
    /// A sample, and the number of background events that the whole of it stands for.
    background: Option<(EventSource, f64)>,
    second_channel: Option<Box<(EventSource, Analyzer)>>,
}

/// Events with a background sample appended under negative weights.
pub(super) struct Subtracted {
    pub(super) source: EventSource,
    /// Of the events alone.
    pub(super) input: InputSummary,
    pub(super) events_in_bins: usize,
}

impl Analyzer {
    /// The settings of [`Method::Likelihood`](crate::Method).
    pub fn likelihood(mut self, options: LikelihoodOptions) -> Self {
        self.likelihood = options;
        self
    }

    /// Subtracts a background `sample`, scaled to `events` in all, in every method. The data and the
    /// sample are then held in memory.
    pub fn background(mut self, sample: EventSource, events: f64) -> Self {
        self.measurement.background = Some((sample, events));
        self
    }

    /// Fits the other channel's `events` jointly, with one δ₀(M).
    ///
    /// `settings` give their model, background and likelihood options. The method and the bins are
    /// this analyzer's, and so is the model if neither the files nor `settings` have one.
    pub fn joint(mut self, events: EventSource, settings: Self) -> Self {
        self.measurement.second_channel = Some(Box::new((events, settings)));
        self
    }

    /// For whatever has no events of a user.
    pub(crate) fn refuse_measurement(&self, what: &str) -> Result<()> {
        if self.measurement.background.is_some() || self.measurement.second_channel.is_some() {
            return Err(Error::input(format!(
                "{what} cannot take a background sample or a second channel"
            )));
        }
        Ok(())
    }

    pub(super) fn subtracted(
        &self,
        source: &EventSource,
        fitter: &Fitter,
        observer: &dyn Observer,
    ) -> Result<Option<Subtracted>> {
        let Some((sample, expected)) = &self.measurement.background else {
            return Ok(None);
        };
        if sample
            .model()
            .is_some_and(|own| own.channel() != fitter.model.channel())
        {
            return Err(Error::input(
                "the background sample is of another channel than the events",
            ));
        }
        let ((events, input), (background, _)) =
            (source.read_all(observer)?, sample.read_all(observer)?);
        let [total, size] = [&events, &background]
            .map(|events| events.weighted().map(|(_, weight)| weight).sum::<f64>());
        if size <= 0.0 {
            return Err(Error::input(format!(
                "the weights of the background sample add up to {size}"
            )));
        }
        if !(0.0..total).contains(expected) {
            return Err(Error::input(format!(
                "the background yield must be from 0 to less than the data's {total}, not {expected}"
            )));
        }
        let negative = background
            .weighted()
            .map(|(event, weight)| (event, -weight * expected / size));
        let (all, weights): (Vec<_>, Vec<_>) = events.weighted().chain(negative).unzip();
        Ok(Some(Subtracted {
            source: Events::from_iter(all).with_weights(weights)?.into(),
            input,
            events_in_bins: events
                .iter()
                .filter(|event| fitter.bins.index(event.m_dpi).is_some())
                .count(),
        }))
    }

    /// The objective with the second channel's added, if there is one.
    pub(super) fn joined(
        &self,
        first: Box<dyn PhaseObjective>,
        fitter: &Fitter,
        observer: &dyn Observer,
    ) -> Result<(Box<dyn PhaseObjective>, Option<SecondChannel>)> {
        let Some((source, settings)) = self.measurement.second_channel.as_deref() else {
            return Ok((first, None));
        };
        if self.calibration_toys.is_some() {
            return Err(Error::input(
                "a joint fit of the two channels cannot be calibrated",
            ));
        }
        let other = Channel::ALL
            .into_iter()
            .find(|channel| *channel != fitter.model.channel())
            .unwrap_or(Channel::DZeroPiPlus);
        let twin = fitter.model.with(&[("channel", other.name())])?;
        let model = source.model().or(settings.model.as_ref()).unwrap_or(&twin);
        if model.channel() != other {
            return Err(Error::input(format!(
                "a joint fit needs events of {}, but both sets are of {}; files of one channel are simply listed together",
                other.name(),
                model.channel().name()
            )));
        }
        let bins = clear_of_d_star(model, &fitter.bins)?;
        let (theirs, second, effective_events, input) = settings
            .clone()
            .method(self.method)
            .bins(bins.clone())
            .objective_of(source, model, observer)?;
        let turns = turns(fitter, &theirs.model, &bins)?;
        let note = SecondChannel {
            channel: other.name(),
            effective_events,
            input,
            likelihood: second.likelihood_report(),
        };
        Ok((Box::new(Joint::new(first, second, turns)), Some(note)))
    }

    /// With the effective number of events.
    pub(super) fn objective_of(
        &self,
        source: &EventSource,
        model: &Model,
        observer: &dyn Observer,
    ) -> Result<(Fitter, Box<dyn PhaseObjective>, f64, InputSummary)> {
        let mut fitter = self.fitter(model)?;
        let subtracted = self.subtracted(source, &fitter, observer)?;
        let source = subtracted.as_ref().map_or(source, |all| &all.source);
        let mut sums = CellSums::new(fitter.bins.len());
        let input = source.for_each_chunk(observer, |events| {
            sums.add(events, &fitter.bins);
            Ok(())
        })?;
        if sums.events == 0 {
            return Err(Error::input(format!(
                "no event of {} lies within the mass bins",
                model.channel().name()
            )));
        }
        if let Some(wider) = covering(model, sums.masses, &fitter.bins)? {
            fitter = self.fitter(&wider)?;
        }
        let asymmetries = &sums.observables();
        let objective = fitter.estimator().objective(Data::Source {
            source,
            asymmetries,
            observer,
        })?;
        Ok((
            fitter,
            objective,
            asymmetries.effective_events().iter().sum(),
            subtracted.map_or(input, |all| all.input),
        ))
    }
}

/// What the other threshold, δ₁ and weighting add to each bin's phase, for the first model's S wave.
fn turns(fitter: &Fitter, second: &Model, bins: &MassBins) -> Result<Vec<num_complex::Complex64>> {
    let (low, high) = second.mass_range();
    let twin = &fitter.model.with(&[
        ("channel", second.channel().name()),
        ("mass_min", &low.to_string()),
        ("mass_max", &high.to_string()),
    ])?;
    let (ours, theirs) = (
        fitter.estimator().weights(),
        BinWeights::of_asymmetries(twin, bins),
    );
    Ok(ours
        .model_phases()
        .iter()
        .zip(theirs.model_phases())
        .map(|(ours, theirs)| theirs * ours.conj())
        .collect())
}
