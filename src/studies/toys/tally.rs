//! What is kept of all toys of a study.

use super::record::{Field, Record};
use super::truth::Truth;
use semilep_fit::stats::distribution::Distribution;
use serde::{Deserialize, Serialize};

/// One fitted quantity, measured from its true value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Estimates {
    pub(super) deviations: Distribution,
    /// The deviation over the error on the side of the truth, where that error is finite.
    pub(super) pulls: Distribution,
    pub(super) covered: u64,
}

impl Estimates {
    fn add(&mut self, [value, lower, upper]: [f64; 3], truth: f64, failed: bool, has_pull: bool) {
        let error = if value > truth {
            value - lower
        } else {
            upper - value
        };
        self.deviations.add(value - truth);
        if has_pull && error > 0.0 && error.is_finite() {
            self.pulls.add((value - truth) / error);
        }
        self.covered += u64::from(!failed && lower <= truth && truth <= upper);
    }
}

/// What a toy may be counted as.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Any,
    Failed,
    PoleCovered,
    LimitHolds,
    NoPole,
    PoleOnRealAxis,
    InfiniteBareMass,
    NegativeLength,
    SignificanceIsBound,
}

/// What has a distribution but no interval.
#[derive(Clone, Copy)]
pub(super) enum Plain {
    Events,
    LowerLimit,
    DeltaChi2OfTruth,
    DeltaChi2OfReference,
    Significance,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Tally {
    marks: [u64; 9],
    plain: [Distribution; 5],
    /// The pole's mass and width, and 1/a.
    pub(super) fitted: [Estimates; 3],
    pub(super) phases: Vec<Estimates>,
}

impl Tally {
    pub(super) fn new(bins: usize) -> Self {
        Self {
            marks: [0; 9],
            plain: Default::default(),
            fitted: Default::default(),
            phases: vec![Estimates::default(); bins],
        }
    }

    /// A failed toy keeps whatever values it has, and covers nothing.
    pub(super) fn add(&mut self, record: &Record, truth: &Truth) {
        let failed = record.flag(Field::Failed);
        // A limit that passed through 1/a = 0 lies above every positive a.
        let limit = match record.get(Field::LowerLimit) {
            limit if limit < 0.0 => f64::INFINITY,
            limit => limit,
        };
        for (mark, applies) in [
            (Mark::Any, true),
            (Mark::Failed, failed),
            (Mark::PoleCovered, record.flag(Field::PoleCovered)),
            (
                Mark::LimitHolds,
                !failed && record.get(Field::LowerLimit).recip() >= truth.inverse_length,
            ),
            (Mark::NoPole, record.get(Field::Mass).is_nan()),
            (Mark::PoleOnRealAxis, record.get(Field::Width) == 0.0),
            (
                Mark::InfiniteBareMass,
                record.get(Field::BareMass).is_infinite(),
            ),
            (Mark::NegativeLength, record.get(Field::Inverse) < 0.0),
            (Mark::SignificanceIsBound, record.flag(Field::IsBound)),
        ] {
            self.marks[mark as usize] += u64::from(applies);
        }
        for (plain, value) in [
            (Plain::Events, record.get(Field::Events)),
            (Plain::LowerLimit, limit),
            (Plain::DeltaChi2OfTruth, record.get(Field::DeltaChi2OfTruth)),
            (
                Plain::DeltaChi2OfReference,
                record.get(Field::DeltaChi2OfReference),
            ),
            (Plain::Significance, record.get(Field::Significance)),
        ] {
            self.plain[plain as usize].add(value);
        }
        let fields = [Field::Mass, Field::Width, Field::Inverse]
            .into_iter()
            .zip(truth.fitted());
        for (estimates, (field, truth)) in self.fitted.iter_mut().zip(fields) {
            // On the real axis the pole's mass turns back at threshold, so its error there is no scale.
            let has_pull = matches!(field, Field::Inverse) || record.get(Field::Width) > 0.0;
            estimates.add(record.estimate(field), truth, failed, has_pull);
        }
        for (estimates, (phase, &truth)) in self
            .phases
            .iter_mut()
            .zip(record.phases().zip(&truth.phases_deg))
        {
            estimates.add(phase, truth, false, true);
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        for (count, other) in self.marks.iter_mut().zip(other.marks) {
            *count = count.saturating_add(other);
        }
        self.plain
            .iter_mut()
            .zip(&other.plain)
            .for_each(|(ours, other)| ours.absorb(other));
        let quantities = self.fitted.iter_mut().chain(&mut self.phases);
        for (quantity, other) in quantities.zip(other.fitted.iter().chain(&other.phases)) {
            quantity.deviations.absorb(&other.deviations);
            quantity.pulls.absorb(&other.pulls);
            quantity.covered = quantity.covered.saturating_add(other.covered);
        }
    }

    pub(super) fn count(&self, mark: Mark) -> u64 {
        self.marks[mark as usize]
    }

    pub(super) fn distribution(&self, plain: Plain) -> &Distribution {
        &self.plain[plain as usize]
    }
}
