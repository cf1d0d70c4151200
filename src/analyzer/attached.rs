//! The simulation and the background of one sample, as flags and Python's keywords give them.

use super::builder::Analyzer;
use crate::error::{Error, Result};
use crate::measurement::{Background, Simulation};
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

impl Analyzer {
    /// Gives the first sample its `accepted` events with their density, and its background with its yield
    /// and that yield's error.
    #[doc(hidden)]
    pub fn attach(
        mut self,
        accepted: (Option<EventSource>, Option<SampleDensity>),
        background: (Option<EventSource>, Option<f64>, Option<f64>),
    ) -> Result<Self> {
        self.first.simulation = match accepted {
            (Some(source), density) => Some(Simulation::new(
                &source,
                density.unwrap_or(SampleDensity::Stored),
            )?),
            (None, None) => None,
            (None, Some(_)) => return Err(Error::input("‹accepted_from› needs ‹accepted›")),
        };
        self.first.backgrounds = match background {
            (_, None, Some(_)) => {
                return Err(Error::input(
                    "‹background_yield_error› needs ‹background_yield›",
                ));
            }
            (Some(_), None, _) if self.settings.method() != Method::Folded => {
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
        Ok(self)
    }
}
