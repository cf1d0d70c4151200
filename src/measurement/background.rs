//! A background: a sample of reconstructed events, and the yield that it stands for.

use crate::error::{Error, Result};
use crate::events::{Events, MassBins};
use crate::ntuple::EventSource;
use crate::observer::Observer;
use crate::physics::Model;

#[derive(Clone, Debug)]
pub(crate) struct Background {
    pub(crate) name: String,
    pub(crate) source: EventSource,
    /// The number of events in the data that the whole sample stands for.
    pub(crate) events: f64,
    /// The sum of the sample's weights, once it is read.
    size: f64,
}

impl Background {
    pub(crate) fn new(source: EventSource, events: f64) -> Self {
        Self {
            name: "background".to_owned(),
            source,
            events,
            size: 0.0,
        }
    }

    pub(super) fn read(
        &self,
        model: &Model,
        _bins: &MassBins,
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
        let mut size = 0.0;
        self.source.for_each_chunk(observer, |events| {
            size += events.weighted().map(|(_, weight)| weight).sum::<f64>();
            Ok(())
        })?;
        if size <= 0.0 {
            return refuse(format!(
                "the weights of the {} sample add up to {size}",
                self.name
            ));
        }
        Ok(Self {
            size,
            ..self.clone()
        })
    }

    /// Streams the events with the negative weights that take the yield out of the data.
    pub(super) fn subtract(
        &self,
        observer: &dyn Observer,
        mut each: impl FnMut(&Events) -> Result<()>,
    ) -> Result<()> {
        let negative = |(event, weight): (_, f64)| (event, -weight * self.events / self.size);
        let subtracted =
            |events: &Events| each(&Events::from_weighted(events.weighted().map(negative)));
        self.source.for_each_chunk(observer, subtracted).map(drop)
    }
}
