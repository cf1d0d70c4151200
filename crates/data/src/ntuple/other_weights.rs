//! The same rows under other weights, all of which one pass over the files can read.

use super::audit::weights::WeightRange;
use super::names::WEIGHT;
use super::options::InputOptions;
use super::source::EventSource;
use crate::checks::Alarm;
use semilep_core::error::{Error, Result};
use semilep_core::events::Events;
use semilep_core::input::table::{excerpt, same_name};

/// A weight that travels with the events beside their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OtherWeight {
    pub(super) expression: String,
    pub(super) column: String,
}

impl OtherWeight {
    /// Its values in a chunk of a source that [carries it](EventSource::with_other_weights).
    pub fn values<'a>(&self, events: &'a Events) -> Result<&'a [f64]> {
        let values = events.column(&self.column).unwrap_or_default();
        match values.iter().find(|value| !value.is_finite()) {
            Some(value) => Err(Error::input(format!(
                "the weight `{}` is {value} in a selected row",
                excerpt(&self.expression)
            ))),
            None => Ok(values),
        }
    }
}

/// Looks for placeholders among the values of an [`OtherWeight`].
#[derive(Default)]
pub struct WeightCheck(WeightRange);

impl WeightCheck {
    pub fn add(&mut self, weights: &[f64]) {
        self.0.add(weights);
    }

    pub fn alarm(&self) -> Option<Alarm> {
        self.0.alarm()
    }
}

impl InputOptions {
    /// Whether they select and convert rows alike, whatever their weights.
    #[doc(hidden)]
    pub fn reads_rows_as(&self, other: &Self) -> bool {
        let unweighted = |options: &Self| {
            let mut rest = options.clone();
            rest.columns.0.retain(|(ours, _)| !same_name(ours, WEIGHT));
            rest.other_weights.clear();
            rest
        };
        unweighted(self) == unweighted(other)
    }
}

impl EventSource {
    /// Its weight, unless that is the weight of the `nominal` source too.
    #[doc(hidden)]
    pub fn weight_beside(&self, nominal: &Self) -> Option<OtherWeight> {
        let [ours, theirs] = [self, nominal].map(|source| source.options().columns.get(WEIGHT));
        let expression = match ours.filter(|_| ours != theirs)? {
            "" => "1",
            stated => stated,
        };
        Some(OtherWeight {
            expression: expression.to_owned(),
            column: format!("<weight {expression}>"),
        })
    }

    #[doc(hidden)]
    pub fn with_other_weights(&self, weights: Vec<OtherWeight>) -> Result<Self> {
        if weights.is_empty() {
            return Ok(self.clone());
        }
        self.with_options(|options| InputOptions {
            other_weights: weights,
            ..options
        })
    }
}
