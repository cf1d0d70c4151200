//! The median significance against the reference, calibrated by toys, as luminosity grows.

use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::setting;
use semilep_data::settings::{FormName, Method, Style};
use semilep_fit::analysis::calibration::Calibration;
use semilep_fit::analysis::checkpoints::{all_shards, unless_shard};
use semilep_fit::spec::projection::{
    PAPER_LUMINOSITIES_FB, Projection, checked_events, default_events_per_fb,
};
use semilep_fit::stats::confidence::quantile;
use semilep_fit::stats::distribution::{Distribution, Histogram};
use semilep_physics::Model;
use semilep_sampler::generator::Engine;
use serde::Serialize;

/// What Du et al. claim for the first three of their scenarios.
const PAPER_CLAIMS: [&str; 3] = ["2.2σ", "above 3σ", "5σ"];
const TARGETS: [f64; 2] = [3.0, 5.0];
/// A luminosity is found when toys at it come this close to the target.
const CLOSE_ENOUGH: f64 = 0.12;
/// Enough to check 6σ.
const MOST_PLAIN_TOYS: u64 = 10_000_000_000;
const MOST_ATTEMPTS: usize = 6;
/// The search for a luminosity stays within these mean numbers of events.
const SEARCHED_EVENTS: (f64, f64) = (5.0, 1e6);

/// The settings of a scan of the median significance over luminosities.
#[derive(Clone, Debug)]
pub struct SignificanceScan {
    analyzer: Analyzer,
    luminosities_fb: Vec<f64>,
    events_per_fb: f64,
    plain_toys: u64,
    search: bool,
    in_rounds: bool,
}

/// Median calibrated significances, and the luminosities that give 3σ and 5σ.
///
/// It serialises to the JSON of `semilep significance`, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Significances {
    pub(crate) method: Method,
    pub(crate) form: FormName,
    pub(crate) reference: String,
    pub(crate) seed: u64,
    pub(crate) calibration_toys: u64,
    pub(crate) scenarios: Vec<MedianSignificance>,
    pub(crate) needed: Vec<NeededLuminosity>,
    /// The further points that the search for them took.
    pub(crate) search: Vec<MedianSignificance>,
    #[serde(skip)]
    pub(crate) model: Model,
    #[serde(skip)]
    pub(crate) style: Style,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct MedianSignificance {
    pub(crate) luminosity_fb: f64,
    pub(crate) events: f64,
    pub(crate) paper: Option<&'static str>,
    /// On the expected data, which is how the paper quotes it.
    pub(crate) expected_delta_chi2: f64,
    pub(crate) nominal_significance: f64,
    /// Over toys of the model.
    pub(crate) median_delta_chi2: f64,
    /// Of the median, in toys of the reference.
    pub(crate) p_value: f64,
    pub(crate) significance: f64,
    /// The Monte Carlo error of the tail and of the median.
    pub(crate) significance_error: Option<f64>,
    /// The toys ran out: the p-value is an upper bound and the significance a lower one.
    pub(crate) is_bound: bool,
    pub(crate) plain: Option<PlainCheck>,
    /// The test statistic under both hypotheses, in the same bins.
    pub(crate) under_model: Histogram,
    #[serde(rename = "under_listed")]
    pub(crate) under_reference: Histogram,
    /// Values of the test statistic, each with the probability that the reference exceeds it.
    #[serde(rename = "listed_survival")]
    pub(crate) reference_survival: Vec<[f64; 2]>,
}

/// The same p-value from plain toys.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct PlainCheck {
    pub(crate) toys: u64,
    pub(crate) beyond_median: u64,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct NeededLuminosity {
    pub(crate) significance: f64,
    /// `None` if the search did not reach the significance.
    pub(crate) luminosity_fb: Option<f64>,
    pub(crate) error_fb: Option<f64>,
}

impl SignificanceScan {
    /// The paper's five scenarios, with the analyzer's model as the truth. The scan always
    /// calibrates; the setting `calibration_toys` gives the number of toys.
    pub fn new(mut analyzer: Analyzer) -> Self {
        analyzer.spec.settings.calibrate = true;
        Self {
            events_per_fb: default_events_per_fb(&analyzer.spec),
            analyzer,
            luminosities_fb: PAPER_LUMINOSITIES_FB.to_vec(),
            plain_toys: 0,
            search: true,
            in_rounds: false,
        }
    }

    /// Other luminosities, in 1/fb.
    pub fn luminosities(mut self, luminosities_fb: &[f64]) -> Self {
        self.luminosities_fb = luminosities_fb.to_vec();
        self
    }

    /// The mean yield in the model's mass range. The default is the paper's 400 events for 772/fb.
    pub fn events_per_fb(mut self, events: f64) -> Self {
        self.events_per_fb = events;
        self
    }

    /// Checks each scenario's p-value with this many plain toys.
    pub fn plain_toys(mut self, toys: u64) -> Self {
        self.plain_toys = toys;
        self
    }

    /// Whether to search for the luminosities of 3σ and 5σ, as by default.
    pub fn search(mut self, search: bool) -> Self {
        self.search = search;
        self
    }

    /// Deals all toys out to the shards. Since each stage needs the one before, the shards must then run
    /// again and again, up to [`Self::MOST_ROUNDS`] times, until they reach the result.
    #[doc(hidden)]
    pub fn in_rounds(mut self, yes: bool) -> Self {
        self.in_rounds = yes;
        self
    }

    /// The median and then the tail, for the scenarios and for each point of the search.
    #[doc(hidden)]
    pub const MOST_ROUNDS: usize = 2 * (1 + TARGETS.len() * MOST_ATTEMPTS);

    /// Runs the toys, on the engine's CPU threads.
    pub fn run(&self, engine: &Engine) -> Result<Significances> {
        if self.plain_toys > MOST_PLAIN_TOYS {
            return Err(Error::input(format!(
                "{plain_toys} can be {MOST_PLAIN_TOYS:e} at most, not {}",
                self.plain_toys,
                plain_toys = setting("plain_toys")
            )));
        }
        if !(1..=100).contains(&self.luminosities_fb.len()) {
            return Err(Error::input(format!(
                "a scan takes 1 to 100 luminosities, not {}",
                self.luminosities_fb.len()
            )));
        }
        for &luminosity in &self.luminosities_fb {
            checked_events(luminosity, self.events_per_fb)?;
        }
        let projection =
            Projection::new(&self.analyzer.spec.resolve()?, self.events_per_fb, engine)?;
        projection.require_two_bins()?;
        let settings = &projection.settings;
        let at = |luminosity, plain_toys| {
            engine.install(|| self.at(&projection, luminosity, plain_toys, engine))
        };
        let scenarios = self
            .luminosities_fb
            .iter()
            .map(|&luminosity| at(luminosity, self.plain_toys));
        let mut found = Significances {
            method: settings.method(),
            form: settings.form(),
            reference: settings.reference().name(),
            seed: settings.seed(),
            calibration_toys: settings.toys().unwrap_or(0),
            scenarios: all_shards(scenarios)?,
            needed: Vec::new(),
            search: Vec::new(),
            model: projection.model().clone(),
            style: settings.style(),
        };
        let range = (
            SEARCHED_EVENTS.0 / projection.events_in_bins_per_fb(),
            SEARCHED_EVENTS.1 / projection.events_in_bins_per_fb(),
        );
        for target in TARGETS.into_iter().filter(|_| self.search) {
            for _ in 0..MOST_ATTEMPTS {
                match found.estimate(target) {
                    (luminosity, None) if (range.0..=range.1).contains(&luminosity) => {
                        found.search.push(at(luminosity, 0)?)
                    }
                    _ => break,
                }
            }
            let (luminosity, relative_error) = found.estimate(target);
            found.needed.push(NeededLuminosity {
                significance: target,
                luminosity_fb: relative_error.map(|_| luminosity),
                error_fb: relative_error.map(|error| error * luminosity),
            });
        }
        Ok(found)
    }

    fn at(
        &self,
        projection: &Projection,
        luminosity_fb: f64,
        plain_toys: u64,
        engine: &Engine,
    ) -> Result<MedianSignificance> {
        let (events, fitter) = (
            luminosity_fb * projection.events_in_bins_per_fb(),
            &projection.fitter,
        );
        let experiment = projection.at(luminosity_fb, engine.observer())?;
        let toys = Calibration::new(&experiment, fitter, &projection.settings, engine.observer())?;
        let mut toys =
            toys.ok_or_else(|| Error::input("a scan of the significance always calibrates"))?;
        toys.keeps_plain_toys = self.in_rounds;
        let under_model = toys.under_model()?;
        let median = quantile(&under_model, 0.5);
        let check = |toys_run| {
            Ok(PlainCheck {
                toys: toys_run,
                beyond_median: toys.count_beyond(median, toys_run)?,
            })
        };
        // A shard of a single round stops at the tail, since it cannot keep what follows.
        let tail = match toys.reference_tail(median) {
            Err(Error::ShardFinished) if self.in_rounds => Err(Error::ShardFinished),
            other => Ok(other?),
        };
        let plain = unless_shard((plain_toys > 0).then(|| check(plain_toys)).transpose())?;
        let (tail, plain) = (tail?, plain.ok_or(Error::ShardFinished)?);
        // The median's own error is that of a binomial rank, and the significance goes as √Δχ².
        let shifted = quantile(&under_model, 0.5 + 0.5 / (under_model.len() as f64).sqrt());
        let median_error =
            0.5 * tail.significance() * (shifted - median) / median.max(f64::MIN_POSITIVE);
        let expected = fitter.data_delta_chi2(&*experiment.observed);
        let end = quantile(&under_model, 0.98).max(10.0).ceil();
        let histogram = |values: Vec<f64>| Distribution::from_iter(values).histogram(0.0, end, 60);
        let scenario = PAPER_LUMINOSITIES_FB
            .iter()
            .position(|paper| projection.is_papers() && *paper == luminosity_fb);
        Ok(MedianSignificance {
            luminosity_fb,
            events,
            paper: scenario.and_then(|index| PAPER_CLAIMS.get(index).copied()),
            expected_delta_chi2: expected,
            nominal_significance: fitter.nominal_significance(expected),
            median_delta_chi2: median,
            p_value: tail.p_value,
            significance: tail.significance(),
            significance_error: tail
                .significance_error()
                .map(|error| error.hypot(median_error)),
            is_bound: tail.is_bound,
            plain,
            under_reference: histogram(tail.plain),
            under_model: histogram(under_model),
            reference_survival: tail.survival,
        })
    }
}

impl Significances {
    /// The luminosity of `target` from the nearest point, with its relative error if that is close.
    fn estimate(&self, target: f64) -> (f64, Option<f64>) {
        // A bound says only that the significance is larger; the nominal one is then the better guide.
        let guide = |point: &MedianSignificance| {
            if point.is_bound {
                point.significance.max(point.nominal_significance)
            } else {
                point.significance
            }
        };
        let points = self.scenarios.iter().chain(&self.search);
        let Some(nearest) = points.clone().min_by(|a, b| {
            (guide(a) - target)
                .abs()
                .total_cmp(&(guide(b) - target).abs())
        }) else {
            return (f64::NAN, None);
        };
        let mut factor = (target / guide(nearest)).powi(2).clamp(0.01, 10.0);
        let close = (nearest.significance - target).abs() <= CLOSE_ENOUGH;
        let error = nearest
            .significance_error
            .filter(|_| close)
            .map(|error| 2.0 * error / target);
        // A step that overshot would be proposed again, so it is halved.
        for point in points.filter(|_| error.is_none()) {
            if point.luminosity_fb == nearest.luminosity_fb * factor {
                factor = factor.sqrt();
            }
        }
        (nearest.luminosity_fb * factor, error)
    }
}
