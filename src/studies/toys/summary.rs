//! The result of a toy study, as JSON. `docs/output.md` explains the keys.

use super::study::ToyStudy;
use super::tally::{Estimates, Mark, Plain};
use semilep_core::events::Run;
use semilep_core::spelling::setting;
use semilep_fit::stats::confidence::CONFIDENCE_68;
use semilep_fit::stats::distribution::{Distribution, Histogram};
use serde::Serialize;

/// The quantile levels of a median and of the ends of its 68% band.
pub(crate) const BAND: [f64; 3] = [0.5, 0.5 - 0.5 * CONFIDENCE_68, 0.5 + 0.5 * CONFIDENCE_68];

#[derive(Clone, Debug, Serialize)]
pub(crate) struct ToySummary {
    pub(crate) toys: u64,
    pub(crate) first_toy: u64,
    pub(crate) failed: u64,
    pub(crate) method: String,
    pub(crate) form: String,
    pub(crate) reference: String,
    pub(crate) luminosity_fb: f64,
    /// Of the signal in the model's mass range.
    pub(crate) expected_events: f64,
    pub(crate) expected_events_in_bins: f64,
    /// `events` or `cells`.
    pub(crate) level: &'static str,
    pub(crate) seed: u64,
    pub(crate) calibrated: bool,
    pub(crate) coverage: Coverage,
    pub(crate) shares: Shares,
    pub(crate) events: Band,
    pub(crate) pole_mass: Recovery,
    pub(crate) pole_width: Recovery,
    pub(crate) inverse_scattering_length: Recovery,
    /// From the band of 1/a. A value beyond 1/a = 0 is `None`.
    pub(crate) scattering_length: Band,
    pub(crate) lower_limit_90: Band,
    pub(crate) delta0_deg: Vec<Recovery>,
    /// Δχ² of the true pole, nominally a χ² with two degrees of freedom.
    pub(crate) true_pole_delta_chi2: Statistic,
    /// Against the reference.
    pub(crate) reference_delta_chi2: Statistic,
    pub(crate) significance: Band,
    pub(crate) runs: Vec<Run>,
    pub(crate) warnings: Vec<String>,
}

/// Shares of all toys, failed ones included.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Coverage {
    pub(crate) pole_68: f64,
    pub(crate) scattering_length_68: f64,
    /// The end of a two-sided 90% interval: 95% for Gaussian errors.
    pub(crate) lower_limit_90: f64,
    /// The binomial error of a coverage of 68%.
    pub(crate) error: f64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Shares {
    pub(crate) failed: f64,
    pub(crate) no_pole: f64,
    pub(crate) pole_on_real_axis: f64,
    pub(crate) infinite_m_r: f64,
    pub(crate) negative_scattering_length: f64,
    /// The calibration's toys ran out, and the significance is a lower bound.
    pub(crate) significance_is_bound: f64,
}

/// A median and the central 68% of the toys.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Band {
    pub(crate) median: Option<f64>,
    pub(crate) lower: Option<f64>,
    pub(crate) upper: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Statistic {
    #[serde(flatten)]
    pub(crate) band: Band,
    pub(crate) histogram: Histogram,
}

/// How well the toys recover one quantity.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Recovery {
    pub(crate) truth: f64,
    /// The toys that have a value.
    pub(crate) toys: u64,
    #[serde(flatten)]
    pub(crate) band: Band,
    /// The mean minus the truth.
    pub(crate) bias: Option<f64>,
    /// The standard deviation.
    pub(crate) spread: Option<f64>,
    pub(crate) coverage_68: f64,
    pub(crate) pull_mean: Option<f64>,
    pub(crate) pull_width: Option<f64>,
    /// Unlike the mean and the width, it is not swayed by a few toys with tiny errors.
    pub(crate) pull_band: Band,
    pub(crate) pulls: Histogram,
}

impl Band {
    fn of(distribution: &Distribution, origin: f64) -> Self {
        let [median, lower, upper] =
            BAND.map(|level| distribution.quantile(level).map(|value| origin + value));
        Self {
            median,
            lower,
            upper,
        }
    }
}

impl Statistic {
    fn of(distribution: &Distribution) -> Self {
        let end = distribution.quantile(0.99).unwrap_or(0.0).max(10.0).ceil();
        Self {
            band: Band::of(distribution, 0.0),
            histogram: distribution.histogram(0.0, end, 50),
        }
    }
}

impl Recovery {
    fn of(estimates: &Estimates, truth: f64, toys: f64) -> Self {
        let (bias, spread) = estimates.deviations.moments().unzip();
        let (pull_mean, pull_width) = estimates.pulls.moments().unzip();
        Self {
            truth,
            toys: estimates.deviations.count(),
            band: Band::of(&estimates.deviations, truth),
            bias,
            spread,
            coverage_68: estimates.covered as f64 / toys,
            pull_mean,
            pull_width,
            pull_band: Band::of(&estimates.pulls, 0.0),
            pulls: estimates.pulls.histogram(-5.0, 5.0, 40),
        }
    }
}

impl ToyStudy {
    /// The shares of all toys whose 68% regions hold the true pole, and the true scattering length.
    pub fn coverage(&self) -> (f64, f64) {
        let coverage = self.summary().coverage;
        (coverage.pole_68, coverage.scattering_length_68)
    }

    /// What a user should know of these toys as a whole. [`Toys::run`](crate::Toys::run) announces it.
    pub fn warnings(&self) -> Vec<String> {
        self.summary().warnings
    }

    pub(crate) fn model_toml(&self) -> String {
        self.identity.model.clone()
    }

    pub(crate) fn summary(&self) -> ToySummary {
        let (tally, identity) = (&self.tally, &self.identity);
        let toys = tally.count(Mark::Any) as f64;
        let share = |mark: Mark| tally.count(mark) as f64 / toys;
        let band = |plain: Plain| Band::of(tally.distribution(plain), 0.0);
        let [pole_mass, pole_width, inverse] = [0, 1, 2]
            .map(|i| Recovery::of(&tally.fitted[i], self.description.truth.fitted()[i], toys));
        let length =
            |inverse: Option<f64>| inverse.filter(|inverse| *inverse > 0.0).map(f64::recip);
        let phases = tally.phases.iter().zip(&self.description.truth.phases_deg);
        let mut summary = ToySummary {
            toys: tally.count(Mark::Any),
            first_toy: self.range().start,
            failed: tally.count(Mark::Failed),
            method: identity.method.clone(),
            luminosity_fb: identity.luminosity_fb,
            expected_events: identity.expected_events(),
            expected_events_in_bins: identity.expected_events() * self.description.share_in_bins,
            form: self.description.form.clone(),
            reference: self.description.reference.clone(),
            level: identity.level(),
            seed: identity.seed,
            calibrated: identity.calibration_toys > 0,
            coverage: Coverage {
                pole_68: share(Mark::PoleCovered),
                scattering_length_68: inverse.coverage_68,
                lower_limit_90: share(Mark::LimitHolds),
                error: (CONFIDENCE_68 * (1.0 - CONFIDENCE_68) / toys).sqrt(),
            },
            shares: Shares {
                failed: share(Mark::Failed),
                no_pole: share(Mark::NoPole),
                pole_on_real_axis: share(Mark::PoleOnRealAxis),
                infinite_m_r: share(Mark::InfiniteBareMass),
                negative_scattering_length: share(Mark::NegativeLength),
                significance_is_bound: share(Mark::SignificanceIsBound),
            },
            events: band(Plain::Events),
            pole_mass,
            pole_width,
            scattering_length: Band {
                median: length(inverse.band.median),
                lower: length(inverse.band.upper),
                upper: length(inverse.band.lower),
            },
            inverse_scattering_length: inverse,
            lower_limit_90: band(Plain::LowerLimit),
            delta0_deg: phases
                .map(|(estimates, &truth)| Recovery::of(estimates, truth, toys))
                .collect(),
            true_pole_delta_chi2: Statistic::of(tally.distribution(Plain::DeltaChi2OfTruth)),
            reference_delta_chi2: Statistic::of(tally.distribution(Plain::DeltaChi2OfReference)),
            significance: band(Plain::Significance),
            runs: self.runs.clone(),
            warnings: Vec::new(),
        };
        summary.warnings = summary.concerns();
        summary
    }
}

impl ToySummary {
    fn concerns(&self) -> Vec<String> {
        const MANY_FAILED: f64 = 0.05;
        let lowest = self
            .coverage
            .pole_68
            .min(self.coverage.scattering_length_68);
        let undercovers = lowest < CONFIDENCE_68 - (3.0 * self.coverage.error).max(0.03);
        let mut warnings = Vec::new();
        if self.shares.failed > MANY_FAILED {
            warnings.push(format!(
                "a fit failed in {:.1}% of the toys; the scattering length needs three mass bins with enough events",
                100.0 * self.shares.failed
            ));
        } else if undercovers && !self.calibrated {
            warnings.push(format!("the nominal intervals undercover, and the nominal significance is too high; use {calibrate}", calibrate = setting("calibrate")));
        }
        if self.runs.len() > 1 {
            warnings.push("some toys come from another backend, device or release, so no single run gives the same bits".to_owned());
        }
        warnings
    }
}

impl Serialize for ToyStudy {
    fn serialize<S: serde::Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        self.summary().serialize(out)
    }
}
