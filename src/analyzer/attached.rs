//! The simulation, the background and a second sample, as flags and Python's keywords give them.

use super::builder::Analyzer;
use crate::error::{Error, Result};
use crate::measurement::{Background, DataInput, SampleInput, Simulation};
use crate::ntuple::{ColumnMap, EventSource, InputOptions, SampleDensity};
use crate::settings::Method;

impl InputOptions {
    /// Reads a simulated event's true value of the standard column `name` from `source`, which is a column
    /// or an expression. Give all five variables, or the four-vectors; NaN marks an unmatched candidate.
    pub fn truth(mut self, name: &str, source: &str) -> Self {
        self.truth
            .get_or_insert_with(ColumnMap::default)
            .0
            .push((name.to_owned(), source.to_owned()));
        self
    }

    /// As for the data, but for the `weight`: an sWeight is no efficiency.
    #[doc(hidden)]
    pub fn for_simulation(mut self, weight: Option<&str>) -> Result<Self> {
        let mapped = self.columns.0.len();
        self.columns
            .0
            .retain(|(ours, _)| !ours.eq_ignore_ascii_case("weight"));
        match weight {
            Some(weight) => Ok(self.column("weight", weight)),
            None if self.columns.0.len() == mapped => Ok(self),
            None => Err(Error::input(
                "‹columns› names the data's weight; name that of the accepted events with ‹accepted_weight›, which is empty for none",
            )),
        }
    }
}

/// What stands beside one sample's data.
#[doc(hidden)]
pub struct Attached {
    pub accepted: Option<EventSource>,
    pub accepted_from: Option<SampleDensity>,
    pub background: Option<EventSource>,
    pub background_yield: Option<f64>,
    pub background_yield_error: Option<f64>,
}

impl Attached {
    fn fill(self, sample: &mut SampleInput, method: Method) -> Result<()> {
        let density = self.accepted_from.unwrap_or(SampleDensity::Stored);
        sample.simulation = self
            .accepted
            .map(|source| Simulation::new(&source, density))
            .transpose()?;
        sample.backgrounds = match (
            self.background,
            self.background_yield,
            self.background_yield_error,
        ) {
            (_, None, Some(_)) => {
                return Err(Error::input(
                    "‹background_yield_error› needs ‹background_yield›",
                ));
            }
            (Some(_), None, _) if method != Method::Folded => {
                return Err(Error::input(
                    "‹background› needs ‹background_yield›, unless ‹method=folded› fits it",
                ));
            }
            (Some(source), events, error) => {
                vec![Background::of_whole_sample(source, events, error)]
            }
            (None, None, _) => Vec::new(),
            (None, ..) => return Err(Error::input("‹background_yield› needs ‹background›")),
        };
        Ok(())
    }
}

impl Analyzer {
    /// Completes the `first` sample, and adds a `joint` one with its data.
    #[doc(hidden)]
    pub fn attach(
        mut self,
        first: Attached,
        joint: Option<(EventSource, Attached)>,
    ) -> Result<Self> {
        let (method, is_simulated) = (self.settings.method(), first.accepted.is_some());
        let joint_is_simulated = joint
            .as_ref()
            .is_some_and(|(_, own)| own.accepted.is_some());
        if first.accepted_from.is_some() && !is_simulated && !joint_is_simulated {
            return Err(Error::input("‹accepted_from› needs ‹accepted›"));
        }
        // A model that generated the first sample's simulation is of that channel and lepton alone.
        let of_both = first
            .accepted_from
            .clone()
            .filter(|density| !is_simulated || !matches!(density, SampleDensity::Model(_)));
        first.fill(&mut self.first, method)?;
        if let Some((data, mut attached)) = joint {
            let mut sample = SampleInput {
                data: Some(DataInput::Events(data)),
                ..SampleInput::default()
            };
            attached.accepted_from = attached.accepted_from.or(of_both);
            attached.fill(&mut sample, method)?;
            self.others.push(sample);
        }
        Ok(self)
    }
}
