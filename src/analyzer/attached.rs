//! The simulation and the background of one sample, as flags and Python's keywords give them.

use super::builder::Analyzer;
use crate::error::{Error, Result};
use crate::measurement::{Background, Simulation};
use crate::ntuple::{EventSource, InputOptions, SampleDensity};

impl InputOptions {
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
    /// Gives the first sample its `accepted` events with their density, and its background with its yield.
    #[doc(hidden)]
    pub fn attach(
        mut self,
        accepted: (Option<EventSource>, Option<SampleDensity>),
        background: (Option<EventSource>, Option<f64>),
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
            (Some(source), Some(events)) => vec![Background::new(source, events)],
            (None, None) => Vec::new(),
            _ => {
                return Err(Error::input(
                    "‹background› and ‹background_yield› need each other",
                ));
            }
        };
        Ok(self)
    }
}
