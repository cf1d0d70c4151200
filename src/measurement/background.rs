//! A background: a sample of reconstructed events, and the yield that it stands for.

use crate::error::{Error, Result};
use crate::events::{Events, MassBins};
use crate::ntuple::{EventSource, InputSummary};
use crate::observer::Observer;
use crate::physics::Model;
use crate::settings::Freedom;

/// What a yield counts until the sample is read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Scope {
    Bins,
    /// Also the events outside the bins.
    WholeSample,
    /// As much of the sample as has this sum of weights, such as under another cut.
    Size(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct Background {
    pub(crate) name: String,
    pub(crate) source: EventSource,
    /// Its events in the data, within the mass bins. A free yield needs none.
    pub(crate) events: Option<f64>,
    /// The width of a constraint is in events.
    pub(crate) freedom: Freedom,
    pub(crate) scope: Scope,
    /// Once it is read, the sum of the weights within the bins.
    pub(crate) size: f64,
    pub(crate) input: InputSummary,
}

impl Background {
    /// A yield without an error is fixed, and a background without a yield is free.
    pub(crate) fn new(
        name: &str,
        source: EventSource,
        events: Option<f64>,
        error: Option<f64>,
    ) -> Self {
        Self {
            name: name.to_owned(),
            source,
            events,
            freedom: match (events, error) {
                (None, _) => Freedom::Free,
                (_, Some(error)) if error != 0.0 => Freedom::Constrained(error),
                _ => Freedom::Fixed,
            },
            scope: Scope::Bins,
            size: 0.0,
            input: InputSummary::default(),
        }
    }

    /// As the flags and the builder give it: with the yield of the whole sample.
    pub(crate) fn of_whole_sample(
        source: EventSource,
        events: Option<f64>,
        error: Option<f64>,
    ) -> Self {
        Self {
            scope: Scope::WholeSample,
            ..Self::new("background", source, events, error)
        }
    }

    /// With the yield and its error multiplied by `factor`.
    pub(crate) fn scaled(&self, factor: f64) -> Self {
        Self {
            events: self.events.map(|events| factor * events),
            freedom: match self.freedom {
                Freedom::Constrained(error) => Freedom::Constrained(factor * error),
                other => other,
            },
            ..self.clone()
        }
    }

    pub(super) fn read(
        &self,
        model: &Model,
        bins: &MassBins,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let refuse = |cause: String| Err(Error::Input(cause));
        if self
            .source
            .model()
            .is_some_and(|own| own.channel() != model.channel())
        {
            return refuse(format!(
                "the {} sample is of another channel than the events",
                self.name
            ));
        }
        if let Freedom::Constrained(error) = self.freedom
            && !(error > 0.0 && error.is_finite())
        {
            return refuse(format!(
                "the error of the {} yield must be positive, not {error}",
                self.name
            ));
        }
        let (mut all, mut size) = (0.0, 0.0);
        let input = self.source.for_each_chunk(observer, |events| {
            for (event, weight) in events.weighted() {
                all += weight;
                size += bins.index(event.m_dpi).map_or(0.0, |_| weight);
            }
            Ok(())
        })?;
        let (counted, place) = match self.scope {
            Scope::Bins => (size, " within the mass bins"),
            Scope::WholeSample => (all, ""),
            Scope::Size(other) => (other, ""),
        };
        if counted <= 0.0 {
            return refuse(format!(
                "the weights of the {} sample add up to {counted}{place}",
                self.name
            ));
        }
        Ok(Self {
            scope: Scope::Bins,
            size,
            input,
            ..self.scaled(size / counted)
        })
    }

    /// Streams the events with the negative weights that take the yield out of the data.
    pub(super) fn subtract(
        &self,
        observer: &dyn Observer,
        mut each: impl FnMut(&Events) -> Result<()>,
    ) -> Result<()> {
        let Some(events) = self.events.filter(|_| self.size != 0.0) else {
            return Ok(());
        };
        let negative = |(event, weight): (_, f64)| (event, -weight * events / self.size);
        let subtracted =
            |events: &Events| each(&Events::from_weighted(events.weighted().map(negative)));
        self.source.for_each_chunk(observer, subtracted).map(drop)
    }
}
