//! A background: a sample of reconstructed events, and the yield that it stands for.

use super::mass_range::clear_of_d_star;
use crate::checks::Check;
use crate::ntuple::{EventSource, InputSummary};
use crate::settings::Freedom;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Events, MassBins};
use semilep_core::observer::Observer;
use semilep_physics::Model;

/// The events that a yield counts, until the sample is read and the yield is scaled to the fitted ones.
#[derive(Clone, Debug, Default)]
pub struct YieldScope {
    /// The same files under another cut, or for other lepton charges.
    pub source: Option<EventSource>,
    pub masses: CountedMasses,
}

#[derive(Clone, Debug, Default)]
pub enum CountedMasses {
    #[default]
    Fitted,
    Within(MassBins),
    All,
}

#[derive(Clone, Debug)]
pub struct Background {
    pub name: String,
    pub source: EventSource,
    /// Its events in the data, within the mass bins. A free yield needs none.
    pub events: Option<f64>,
    /// The width of a constraint is in events.
    pub freedom: Freedom,
    pub scope: YieldScope,
    /// The yield is a scale times the sum of the weights. Until it is read, `events` and the width are those of the scale.
    pub has_scale: bool,
    /// Backgrounds that name one parameter move together.
    pub parameter: Option<String>,
    /// Once it is read, the sum of the weights within the bins.
    pub size: f64,
    pub input: InputSummary,
}

impl Background {
    /// A yield without an error is fixed. Without a yield, or with an infinite error, it is free.
    pub fn new(name: &str, source: EventSource, events: Option<f64>, error: Option<f64>) -> Self {
        Self {
            name: name.to_owned(),
            source,
            events,
            freedom: match (events, error) {
                (None, _) | (_, Some(f64::INFINITY)) => Freedom::Free,
                (_, Some(error)) if error != 0.0 => Freedom::Constrained(error),
                _ => Freedom::Fixed,
            },
            scope: YieldScope::default(),
            has_scale: false,
            parameter: None,
            size: 0.0,
            input: InputSummary::default(),
        }
    }

    /// What the error of its yield is called among the systematic errors, if it is in this `sample`.
    pub fn nuisance_name(&self, sample: &str) -> String {
        let alone = || format!("{sample}: yield of {}", self.name);
        self.parameter.clone().unwrap_or_else(alone)
    }

    /// How far a fit may move the factor on its yield.
    pub fn relative_freedom(&self) -> Freedom {
        self.scaled(self.events.map_or(1.0, f64::recip)).freedom
    }

    /// With the yield and its error multiplied by `factor`.
    pub fn scaled(&self, factor: f64) -> Self {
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
            .is_some_and(|stored| stored.channel() != model.channel())
        {
            return refuse(format!(
                "the {} sample is of another channel than the events",
                self.name
            ));
        }
        let counted_bins = match &self.scope.masses {
            CountedMasses::Fitted => Some(bins.clone()),
            CountedMasses::Within(stated) => Some(clear_of_d_star(model, stated)?),
            CountedMasses::All => None,
        };
        let weights_of = |source: &EventSource| {
            let (mut fitted, mut counted) = (0.0, 0.0);
            let is_in = |bins: &MassBins, mass| bins.index(mass).is_some();
            let input = source.for_each_chunk(observer, |events| {
                for (event, weight) in events.weighted() {
                    if is_in(bins, event.m_dpi) {
                        fitted += weight;
                    }
                    if counted_bins.iter().all(|bins| is_in(bins, event.m_dpi)) {
                        counted += weight;
                    }
                }
                Ok(())
            })?;
            Result::Ok((input, fitted, counted))
        };
        let (input, size, mut counted) = weights_of(&self.source)?;
        if let Some(other) = &self.scope.source {
            (_, _, counted) = weights_of(other)?;
        }
        let place = counted_bins.map_or("", |_| " within the mass bins");
        if counted <= 0.0 {
            let mut alarms = input.audit.alarms.iter();
            if let Some(alarm) = alarms.find(|alarm| alarm.check == Check::PlaceholderWeight) {
                return refuse(
                    alarm
                        .clone()
                        .within(&format!("in `{}`", self.name))
                        .as_failed(),
                );
            }
            return refuse(format!(
                "the weights of the {} sample add up to {counted}{place}",
                self.name
            ));
        }
        Ok(Self {
            scope: YieldScope::default(),
            size,
            input,
            ..self.scaled(if self.has_scale { size } else { size / counted })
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
