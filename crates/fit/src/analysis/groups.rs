//! Compares the phases of groups of samples, such as electrons and muons. Only differences leave this file.

use super::bin_table::phase_covariance;
use crate::methods::CombinedFit;
use crate::methods::diagnostics::Goodness;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_core::observer::Observer;
use semilep_physics::Model;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grouping {
    Lepton,
    Channel,
}

impl Grouping {
    pub fn name(self) -> &'static str {
        match self {
            Self::Lepton => "lepton",
            Self::Channel => "channel",
        }
    }

    /// The names of the groups, and the index of the group of each of the `models`.
    pub(crate) fn groups<'a>(
        self,
        models: impl Iterator<Item = &'a Model>,
    ) -> (Vec<&'static str>, Vec<usize>) {
        let mut names = Vec::new();
        let index = |model: &Model| {
            let name = match self {
                Self::Lepton => model.lepton().name(),
                Self::Channel => model.channel().name(),
            };
            names
                .iter()
                .position(|known| *known == name)
                .unwrap_or_else(|| {
                    names.push(name);
                    names.len() - 1
                })
        };
        let indices = models.map(index).collect();
        (names, indices)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PhaseDifference {
    pub m_lo: f64,
    pub m_hi: f64,
    /// `None` unless both groups have a phase.
    pub difference_deg: Option<f64>,
    pub error_deg: Option<f64>,
}

/// The phases of one group less those of another.
#[derive(Clone, Debug, Serialize)]
pub struct GroupComparison {
    pub by: Grouping,
    pub groups: [&'static str; 2],
    pub bins: Vec<PhaseDifference>,
    /// The rise of −2 ln L if the two must have the same phases, with its nominal p-value.
    pub test: Option<Goodness>,
}

fn lowest(objective: &dyn Objective) -> f64 {
    let estimates = objective.estimates().into_iter();
    objective.value(&Vec::from_iter(
        estimates.map(|phase| Phasor::cis(phase.map_or(0.0, |phase| phase.value))),
    ))
}

/// Each further group against the first. The nuisance parameters stay common to all.
pub fn compare(
    experiment: &CombinedFit,
    by: Grouping,
    observer: &dyn Observer,
) -> Result<Vec<GroupComparison>> {
    let (names, groups) = by.groups(
        experiment
            .datasets
            .iter()
            .map(|dataset| &dataset.sample.model),
    );
    let apart = CombinedFit::in_groups(
        experiment.datasets.clone(),
        &groups,
        experiment.method,
        observer,
    )?;
    let (estimates, ranges) = (apart.observed.estimates(), &experiment.binning().ranges);
    let (covariance, free) = (
        phase_covariance(&*apart.observed, &estimates),
        lowest(&*apart.observed),
    );
    let against_first = |group: usize| {
        let of_bin = |(bin, &(m_lo, m_hi)): (usize, &(f64, f64))| {
            let other = group * ranges.len() + bin;
            let both = estimates[other].zip(estimates[bin]);
            let variance =
                covariance[other][other] + covariance[bin][bin] - 2.0 * covariance[other][bin];
            PhaseDifference {
                m_lo,
                m_hi,
                difference_deg: both
                    .map(|(one, first)| modulo_pi(one.value - first.value).to_degrees()),
                error_deg: both.map(|_| variance.sqrt()),
            }
        };
        let bins = Vec::from_iter(ranges.iter().enumerate().map(of_bin));
        let compared = bins
            .iter()
            .filter(|bin| bin.difference_deg.is_some())
            .count();
        GroupComparison {
            by,
            groups: [names[group], names[0]],
            test: Goodness::new(
                (lowest(&*apart.with_tied_group(group)) - free).max(0.0),
                compared,
            ),
            bins,
        }
    };
    Ok((1..names.len()).map(against_first).collect())
}
