//! The median significance against the listed D0*(2300), calibrated by toys, as luminosity grows.

use super::distribution::{Distribution, Histogram};
use super::settings::checked_events;
use crate::analysis::calibration::{Calibration, quantile};
use crate::analysis::estimator::Data;
use crate::analysis::fitter::Fitter;
use crate::analysis::levels::{nominal_significance, significance_of};
use crate::analysis::text::significance_text;
use crate::analysis::{EVENTS_PER_FB, Method, PAPER_LUMINOSITIES_FB};
use crate::analyzer::Analyzer;
use crate::error::{Error, Result};
use crate::generator::Engine;
use crate::physics::Model;
use crate::table::Table;
use serde::Serialize;
use std::fmt;

/// What Du et al. claim for the first three of their scenarios.
const PAPER_CLAIMS: [&str; 3] = ["2.2σ", "above 3σ", "5σ"];
const TARGETS: [f64; 2] = [3.0, 5.0];
/// A luminosity is found when toys at it come this close to the target.
const CLOSE_ENOUGH: f64 = 0.12;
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
}

/// Median calibrated significances, and the luminosities that give 3σ and 5σ.
///
/// It serialises to the JSON of `semilep significance`, and displays as its text.
#[derive(Clone, Debug, Serialize)]
pub struct Significances {
    pub(crate) method: Method,
    pub(crate) seed: u64,
    pub(crate) calibration_toys: u64,
    pub(crate) scenarios: Vec<MedianSignificance>,
    pub(crate) needed: Vec<NeededLuminosity>,
    /// The further points that the search for them took.
    pub(crate) search: Vec<MedianSignificance>,
    #[serde(skip)]
    pub(crate) model: Model,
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
    /// Of the median, in toys of the listed pole.
    pub(crate) p_value: f64,
    pub(crate) significance: f64,
    /// The Monte Carlo error of the tail and of the median.
    pub(crate) significance_error: Option<f64>,
    /// The toys ran out: the p-value is an upper bound and the significance a lower one.
    pub(crate) is_bound: bool,
    pub(crate) plain: Option<PlainCheck>,
    /// The test statistic under both hypotheses, in the same bins.
    pub(crate) under_model: Histogram,
    pub(crate) under_listed: Histogram,
    /// Values of the test statistic, each with the probability that the listed pole exceeds it.
    pub(crate) listed_survival: Vec<[f64; 2]>,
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
    /// calibrates; [`Analyzer::calibrate`] only sets the number of toys.
    pub fn new(analyzer: Analyzer) -> Self {
        Self {
            analyzer,
            luminosities_fb: PAPER_LUMINOSITIES_FB.to_vec(),
            events_per_fb: EVENTS_PER_FB,
            plain_toys: 0,
            search: true,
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

    /// Runs the toys, on the engine's CPU threads.
    pub fn run(&self, engine: &Engine) -> Result<Significances> {
        self.analyzer.refuse_extras("a scan of the significance")?;
        if !(1..=100).contains(&self.luminosities_fb.len()) {
            return Err(Error::input(format!(
                "a scan takes 1 to 100 luminosities, not {}",
                self.luminosities_fb.len()
            )));
        }
        for &luminosity in &self.luminosities_fb {
            checked_events(luminosity, self.events_per_fb)?;
        }
        let fitter = self.analyzer.fitter(&self.analyzer.own_model())?;
        fitter.require_two_bins()?;
        let at = |luminosity, plain_toys| {
            engine.install(|| self.at(&fitter, luminosity, plain_toys, engine))
        };
        let scenarios = self
            .luminosities_fb
            .iter()
            .map(|&luminosity| at(luminosity, self.plain_toys));
        let mut found = Significances {
            method: fitter.method,
            seed: self.analyzer.seed,
            calibration_toys: self.toys(),
            scenarios: scenarios.collect::<Result<_>>()?,
            needed: Vec::new(),
            search: Vec::new(),
            model: fitter.model.clone(),
        };
        let range = (
            SEARCHED_EVENTS.0 / self.events_per_fb,
            SEARCHED_EVENTS.1 / self.events_per_fb,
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

    fn toys(&self) -> u64 {
        self.analyzer
            .calibration_toys
            .unwrap_or(Analyzer::CALIBRATION_TOYS)
    }

    fn at(
        &self,
        fitter: &Fitter,
        luminosity_fb: f64,
        plain_toys: u64,
        engine: &Engine,
    ) -> Result<MedianSignificance> {
        let events = luminosity_fb * self.events_per_fb;
        let yields = fitter.expected_yields(events);
        let toys = Calibration {
            fitter,
            yields: &yields,
            weighting: None,
            toys: self.toys(),
            seed: self.analyzer.seed,
            observer: engine.observer(),
        };
        let under_model = toys.statistics_under_model(2 * toys.toys)?;
        let median = quantile(&under_model, 0.5);
        let tail = toys.listed_tail(median)?;
        // The median's own error is that of a binomial rank, and the significance goes as √Δχ².
        let shifted = quantile(&under_model, 0.5 + 0.5 / (under_model.len() as f64).sqrt());
        let median_error =
            0.5 * tail.significance() * (shifted - median) / median.max(f64::MIN_POSITIVE);
        let expected = fitter.listed_rise(&*fitter.estimator().objective(Data::Expected(events))?);
        let end = quantile(&under_model, 0.98).max(10.0).ceil();
        let histogram = |values: Vec<f64>| Distribution::from_iter(values).histogram(0.0, end, 60);
        let is_papers = self.events_per_fb == EVENTS_PER_FB;
        let scenario = PAPER_LUMINOSITIES_FB
            .iter()
            .position(|paper| is_papers && *paper == luminosity_fb);
        let check = |toys_run| {
            Ok(PlainCheck {
                toys: toys_run,
                beyond_median: toys.count_beyond(median, toys_run)?,
            })
        };
        Ok(MedianSignificance {
            luminosity_fb,
            events,
            paper: scenario.and_then(|index| PAPER_CLAIMS.get(index).copied()),
            expected_delta_chi2: expected,
            nominal_significance: nominal_significance(expected),
            median_delta_chi2: median,
            p_value: tail.p_value,
            significance: tail.significance(),
            significance_error: tail
                .significance_error()
                .map(|error| error.hypot(median_error)),
            is_bound: tail.is_bound,
            plain: (plain_toys > 0).then(|| check(plain_toys)).transpose()?,
            under_listed: histogram(toys.statistics_under_listed(2 * toys.toys)?),
            under_model: histogram(under_model),
            listed_survival: tail.survival,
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
        let Some(nearest) = points.min_by(|a, b| {
            (guide(a) - target)
                .abs()
                .total_cmp(&(guide(b) - target).abs())
        }) else {
            return (f64::NAN, None);
        };
        let factor = (target / guide(nearest)).powi(2).clamp(0.01, 10.0);
        let close = (nearest.significance - target).abs() <= CLOSE_ENOUGH;
        let error = nearest
            .significance_error
            .filter(|_| close)
            .map(|error| 2.0 * error / target);
        (nearest.luminosity_fb * factor, error)
    }

    pub(crate) fn table(&self) -> Table {
        let checked = self.scenarios.iter().any(|point| point.plain.is_some());
        let header = [
            "1/fb",
            "events",
            "paper",
            "expected Δχ²",
            "nominal",
            "median Δχ²",
            "p-value",
            "calibrated",
            "plain toys",
        ];
        let mut table = Table::new(&header[..header.len() - usize::from(!checked)]);
        for point in &self.scenarios {
            let plain = point.plain.map(
                |PlainCheck {
                     toys,
                     beyond_median,
                 }| {
                    // With none beyond, three is the upper limit at 95%.
                    let beyond = if beyond_median == 0 {
                        3.0
                    } else {
                        beyond_median as f64
                    };
                    format!(
                        "{beyond_median} of {toys}, {}",
                        significance_text(
                            significance_of(beyond / toys as f64),
                            beyond_median == 0
                        )
                    )
                },
            );
            table.row([
                point.luminosity_fb.to_string(),
                format!("{:.0}", point.events),
                point.paper.unwrap_or("").to_owned(),
                format!("{:.1}", point.expected_delta_chi2),
                significance_text(point.nominal_significance, false),
                format!("{:.1}", point.median_delta_chi2),
                format!(
                    "{}{:.1e}",
                    if point.is_bound { "< " } else { "" },
                    point.p_value
                ),
                point.significance_error.map_or_else(
                    || significance_text(point.significance, true),
                    |error| format!("{:.2} ± {error:.2}σ", point.significance),
                ),
                plain.unwrap_or_default(),
            ]);
        }
        table
    }
}

impl fmt::Display for Significances {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "Median significance against the listed D0*(2300), method {}\n\n{}",
            self.method,
            self.table()
        )?;
        for needed in &self.needed {
            match needed.luminosity_fb.zip(needed.error_fb) {
                Some((luminosity, error)) => writeln!(
                    out,
                    "{}σ needs {luminosity:.0} ± {error:.0}/fb",
                    needed.significance
                )?,
                None => writeln!(
                    out,
                    "{}σ: the search found no luminosity",
                    needed.significance
                )?,
            }
        }
        if self.method == crate::analysis::Method::Ratio {
            writeln!(
                out,
                "\nNote: {}.",
                crate::analyzer::warnings::CALIBRATED_RATIO
            )?;
        }
        Ok(())
    }
}
