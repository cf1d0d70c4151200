//! The error of the bootstrap error: one run of replicas is cut into disjoint groups of 16, 32, 64, …,
//! and each group is a bootstrap of its own.

use super::spread::{Covariance, Deviations, Observables, Spread, Statistic};
use serde::Serialize;

pub(super) const SMALLEST_GROUP: u64 = 16;

/// The bootstraps of one size.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Rung {
    pub(crate) replicas: u64,
    /// The number of independent bootstraps.
    pub(crate) groups: u64,
    /// Their standard deviation; NaN for a single one.
    pub(crate) scatter: Deviations,
    /// Their distance from the multinomial formula.
    pub(crate) distance: Deviations,
}

#[derive(Clone)]
struct Level {
    /// The group being filled, by mass bin.
    open: Vec<Spread>,
    closed: u64,
    /// For each statistic, the number of groups that have it, and their sums of d and d².
    moments: Vec<(Statistic, [f64; 3])>,
}

/// Takes replicas one by one.
pub(super) struct Ladder<'a> {
    exact: &'a [Covariance],
    levels: Vec<Level>,
    all: Vec<Spread>,
    replicas: u64,
}

impl<'a> Ladder<'a> {
    pub(super) fn new(exact: &'a [Covariance]) -> Self {
        let empty = vec![Spread::default(); exact.len()];
        let statistics = exact.iter().flat_map(|bin| bin.differences(bin));
        let level = Level {
            open: empty.clone(),
            closed: 0,
            moments: statistics
                .map(|(statistic, _)| (statistic, [0.0; 3]))
                .collect(),
        };
        Self {
            exact,
            levels: vec![level; 40],
            all: empty,
            replicas: 0,
        }
    }

    /// Adds one replica's deviations from the central values, by mass bin.
    pub(super) fn add(&mut self, replica: impl Iterator<Item = Option<Observables>>) {
        for ((open, all), deviations) in self.levels[0]
            .open
            .iter_mut()
            .zip(&mut self.all)
            .zip(replica)
        {
            if let Some(deviations) = deviations {
                open.add(&deviations);
                all.add(&deviations);
            }
        }
        self.replicas += 1;
        for index in 0..self.levels.len() - 1 {
            if !self.replicas.is_multiple_of(SMALLEST_GROUP << index) {
                break;
            }
            let full = self.levels[index].close(self.exact);
            self.levels[index + 1]
                .open
                .iter_mut()
                .zip(&full)
                .for_each(|(open, full)| open.merge(full));
        }
    }

    /// Of all replicas together.
    pub(super) fn covariances(&self) -> Vec<Covariance> {
        self.all.iter().map(Spread::covariance).collect()
    }

    pub(super) fn rungs(&self) -> Vec<Rung> {
        let rung = |(index, level): (usize, &Level)| {
            let over_statistics = |square: fn([f64; 3]) -> f64| {
                Deviations::from_squares(
                    level
                        .moments
                        .iter()
                        .map(|(statistic, moments)| (*statistic, square(*moments))),
                )
            };
            Rung {
                replicas: SMALLEST_GROUP << index,
                groups: level.closed,
                scatter: over_statistics(|[n, sum, squares]| (squares - sum * sum / n) / (n - 1.0)),
                distance: over_statistics(|[n, _, squares]| squares / n),
            }
        };
        self.levels
            .iter()
            .take_while(|level| level.closed > 0)
            .enumerate()
            .map(rung)
            .collect()
    }
}

impl Level {
    fn close(&mut self, exact: &[Covariance]) -> Vec<Spread> {
        let full = std::mem::replace(&mut self.open, vec![Spread::default(); exact.len()]);
        let differences = full
            .iter()
            .zip(exact)
            .flat_map(|(group, exact)| group.covariance().differences(exact));
        for ((_, [n, sum, squares]), (_, difference)) in self.moments.iter_mut().zip(differences) {
            if difference.is_finite() {
                (*n, *sum, *squares) = (
                    *n + 1.0,
                    *sum + difference,
                    *squares + difference * difference,
                );
            }
        }
        self.closed += 1;
        full
    }
}

/// How the scatter of one kind of statistic falls with the number of replicas R.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct PowerLaw {
    /// The fitted power of R, which should be −1/2.
    pub(crate) exponent: f64,
    /// The c of c/√(R − 1), which is 1/√2 for the error of a Gaussian observable.
    pub(crate) coefficient: f64,
}

impl PowerLaw {
    /// A straight line through the logarithms, each weighted by its degrees of freedom.
    pub(super) fn fit(rungs: &[Rung], scatter: impl Fn(&Deviations) -> f64) -> Self {
        let usable = rungs
            .iter()
            .filter(|rung| rung.groups > 1 && scatter(&rung.scatter) > 0.0);
        let points: Vec<_> = usable
            .map(|rung| {
                (
                    rung.replicas as f64,
                    scatter(&rung.scatter),
                    rung.groups as f64 - 1.0,
                )
            })
            .collect();
        let mean = |of: &dyn Fn(f64, f64) -> f64| {
            points
                .iter()
                .map(|(r, scatter, weight)| weight * of(*r, *scatter))
                .sum::<f64>()
                / points.iter().map(|point| point.2).sum::<f64>()
        };
        let centre = mean(&|r, _| r.ln());
        Self {
            exponent: mean(&|r, scatter| (r.ln() - centre) * scatter.ln())
                / mean(&|r, _| (r.ln() - centre).powi(2)),
            coefficient: mean(&|r, scatter| scatter * (r - 1.0).sqrt()),
        }
    }

    pub(super) fn replicas_for(&self, precision: f64) -> Option<u64> {
        let replicas = (self.coefficient / precision).powi(2) + 1.0;
        replicas.is_finite().then_some(replicas.ceil() as u64)
    }
}
