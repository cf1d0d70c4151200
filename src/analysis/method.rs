//! The ways from events to phases.

use super::estimator::Estimator;
use super::likelihood::{LikelihoodEstimator, LikelihoodOptions};
use super::moments::MomentEstimator;
use super::signs::{Combination, SignEstimator};
use crate::error::{Error, Result, suggestion};
use crate::events::MassBins;
use crate::physics::Model;

/// How the phases are taken from the events. `docs/analysis.md` compares the methods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// That of Du et al.: a phase from each ratio of two asymmetries, and a χ² in the phases.
    Ratio,
    /// A χ² of the four asymmetries themselves, with their sizes free in each bin.
    #[default]
    Asymmetry,
    /// The same χ² of the angular functions' means, which weigh each event better than signs do.
    Moments,
    /// An unbinned fit in q² and the three angles. It needs coherent waves and a known acceptance.
    Likelihood,
}

impl Method {
    pub(crate) const ALL: [Self; 4] = [
        Self::Ratio,
        Self::Asymmetry,
        Self::Moments,
        Self::Likelihood,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ratio => "ratio",
            Self::Asymmetry => "asymmetry",
            Self::Moments => "moments",
            Self::Likelihood => "likelihood",
        }
    }

    /// Whether the counts in the sign cells are all that the method uses.
    pub(crate) fn needs_only_cells(self) -> bool {
        matches!(self, Self::Ratio | Self::Asymmetry)
    }

    pub(crate) fn estimator(
        self,
        model: &Model,
        bins: &MassBins,
        options: &LikelihoodOptions,
    ) -> Result<Box<dyn Estimator>> {
        if self != Self::Likelihood && *options != LikelihoodOptions::default() {
            return Err(Error::input(format!(
                "accepted events and the other settings of the unbinned fit need --method likelihood, not {self}"
            )));
        }
        Ok(match self {
            Self::Ratio => Box::new(SignEstimator::new(model, bins, Combination::Ratios)?),
            Self::Asymmetry => Box::new(SignEstimator::new(model, bins, Combination::Asymmetries)?),
            Self::Moments => Box::new(MomentEstimator::new(model, bins)?),
            Self::Likelihood => Box::new(LikelihoodEstimator::new(model, bins, options)?),
        })
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.pad(self.name())
    }
}

impl std::str::FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let names = Self::ALL.map(Self::name);
        let found = Self::ALL.into_iter().find(|method| method.name() == text);
        found.ok_or_else(|| {
            Error::input(format!(
                "there is no method `{text}`, only {}{}",
                names.join(", "),
                suggestion(text, names)
            ))
        })
    }
}
