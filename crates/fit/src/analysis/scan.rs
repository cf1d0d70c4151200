//! Follows the profile of one quantity outwards from the best fit, past the false minima that it has.

use super::binned_form::TOLERANCE;
use super::quantity::Quantity;
use crate::response::binning::Phasor;
use crate::stats::belt::Trail;
use crate::stats::grid::axis;
use crate::stats::minimiser::Minimum;
use crate::stats::profile::{Interval, first_crossing};
use nalgebra::{Const, SVector};
use std::iter::successors;

/// The Δχ² at which an interval ends, for each value of its quantity.
pub type Threshold<'a> = &'a dyn Fn(f64) -> f64;

/// The best fit at one value of a quantity.
pub struct ProfilePoint {
    /// In a profile of the pole the first two are its mass and its width.
    pub(super) parameters: Vec<f64>,
    /// What the bins show.
    pub(super) phases: Vec<Phasor>,
    pub(super) delta_chi2: f64,
}

/// Δχ² as a function of one quantity, with all other parameters at their best.
pub trait Profile {
    fn quantity(&self) -> Quantity;

    fn best_value(&self) -> f64;

    fn at(&self, value: f64) -> ProfilePoint;

    /// The profile on the way to `value`, at points like those where [`Self::end`] looks.
    fn trail_to(&self, value: f64) -> Trail;

    /// The first value in `direction` at which the profile reaches the `critical` Δχ².
    fn end(&self, direction: f64, critical: Threshold<'_>) -> Option<f64>;

    fn interval(&self, critical: Threshold<'_>) -> Interval {
        Interval::from_ends(|direction| self.end(direction, critical))
    }

    /// Where the profile reaches `delta_chi2` in `direction`, or else the end of the range.
    fn reach(&self, direction: f64, delta_chi2: f64) -> f64 {
        self.end(direction, &|_| delta_chi2)
            .unwrap_or(self.quantity().limit(direction))
    }

    /// Coordinates from one of `ends` to the other, closest together at the best fit.
    fn nodes(&self, ends: [f64; 2], per_side: u32) -> Vec<f64> {
        let [low, centre, high] =
            [ends[0], self.best_value(), ends[1]].map(|value| self.quantity().coordinate(value));
        axis(low, centre, high, per_side)
    }
}

/// The fits of N parameters that a scan needs.
pub(super) trait HeldFits<const N: usize> {
    /// The minimum downhill from `start`, with the quantity held at `value`.
    fn held_at(&self, value: f64, start: &[f64]) -> Minimum<Const<N>>;

    /// The same from starts all over the range.
    fn restarted_at(&self, value: f64) -> Option<Minimum<Const<N>>>;

    fn phases(&self, x: &[f64]) -> Vec<Phasor>;
}

pub(super) struct Scan<H, const N: usize> {
    pub(super) quantity: Quantity,
    pub(super) fits: H,
    pub(super) best: Minimum<Const<N>>,
    /// The parabolic error, which sets the first step.
    pub(super) error: f64,
}

impl<H: HeldFits<N>, const N: usize> Scan<H, N> {
    /// Values from the best fit outwards, first by `first_step`, and close enough together to notice a
    /// ridge in the profile.
    fn path(&self, first_step: f64) -> impl Iterator<Item = f64> {
        const LONGEST_STEP: f64 = 0.6;
        let (quantity, centre) = (self.quantity, self.best_value());
        let ((low, high), start) = (quantity.range(), quantity.coordinate(centre));
        let first = (quantity.coordinate(centre + first_step) - start)
            .abs()
            .clamp(1e-9, LONGEST_STEP);
        let distances = successors(Some(first), |distance| {
            Some(distance + distance.min(LONGEST_STEP))
        });
        distances
            .map(move |distance| quantity.value_at(start + distance.copysign(first_step)))
            .take_while(move |at| low < *at && *at < high)
            .chain([quantity.limit(first_step)])
    }

    /// The fit at `at` from `start`. It is restarted if it has risen by more than `suspicious`.
    fn followed(&self, at: f64, start: &[f64], suspicious: f64) -> Minimum<Const<N>> {
        let found = self.fits.held_at(at, start);
        if found.value - self.best.value <= suspicious {
            return found;
        }
        self.fits
            .restarted_at(at)
            .into_iter()
            .fold(found, Minimum::or_lower)
    }

    /// Where the profile crosses `critical` between two of its points.
    fn crossing(
        &self,
        inside: SVector<f64, N>,
        outside: SVector<f64, N>,
        critical: Threshold<'_>,
    ) -> f64 {
        const MOST_RESTARTS: usize = 4;
        let (centre, held) = (self.best_value(), self.quantity.parameter());
        let span = outside[held] - centre;
        let at = |share: f64| centre + share * span;
        let known_inside = (inside[held] - centre) / span;
        let first = 0.5 * (1.0 + known_inside).max(1.6);
        let (mut share, mut is_anchored) = (first, false);
        // The profile is the lowest of the branches, each followed from its last point.
        let (mut branches, mut restarts) = (vec![inside, outside], 0);
        loop {
            let reached = |share: f64| {
                let mut lowest = f64::INFINITY;
                branches.extend(is_anchored.then_some(inside));
                for branch in &mut branches {
                    let found = self.fits.held_at(at(share), branch.as_slice());
                    (*branch, lowest) = (found.x, lowest.min(found.value));
                }
                branches.dedup_by(|a, b| (*a - *b).norm() < 1e-2);
                (lowest - self.best.value) / critical(at(share))
            };
            share = first_crossing(share, 1.0, TOLERANCE.sqrt(), reached).unwrap_or(1.0);
            // In a narrow valley the branches can lose their way, and then never come back to the point inside.
            if share < known_inside + 1e-3 && !is_anchored {
                (share, is_anchored) = (first, true);
                continue;
            }
            let lower = self
                .fits
                .restarted_at(at(share))
                .filter(|other| other.value - self.best.value < 0.99 * critical(at(share)));
            match lower {
                Some(other) if share < 1.0 && restarts < MOST_RESTARTS => branches.push(other.x),
                _ => return at(share),
            }
            restarts += 1;
        }
    }
}

impl<H: HeldFits<N>, const N: usize> Profile for Scan<H, N> {
    fn quantity(&self) -> Quantity {
        self.quantity
    }

    fn best_value(&self) -> f64 {
        self.best.x[self.quantity.parameter()]
    }

    fn at(&self, value: f64) -> ProfilePoint {
        let found = self.followed(value, self.best.x.as_slice(), 0.0);
        ProfilePoint {
            parameters: found.x.as_slice().to_vec(),
            phases: self.fits.phases(found.x.as_slice()),
            delta_chi2: (found.value - self.best.value).max(0.0),
        }
    }

    fn trail_to(&self, value: f64) -> Trail {
        let (direction, mut start) = ((value - self.best_value()).signum(), self.best.x);
        let last = (self.followed(value, start.as_slice(), 0.0).value - self.best.value).max(0.0);
        let mut trail = vec![[self.quantity.coordinate(value), last]];
        for at in self
            .path(direction * self.error)
            .take_while(|at| direction * (value - at) > 0.0)
        {
            let found = self.followed(at, start.as_slice(), last.min(1.0));
            start = found.x;
            trail.push([self.quantity.coordinate(at), found.value - self.best.value]);
        }
        trail
    }

    fn end(&self, direction: f64, critical: Threshold<'_>) -> Option<f64> {
        let mut inside = self.best.x;
        for at in self.path(direction * self.error * critical(self.best_value()).sqrt()) {
            let found = self.followed(at, inside.as_slice(), critical(at));
            if found.value - self.best.value > critical(at) {
                return Some(self.crossing(inside, found.x, critical));
            }
            inside = found.x;
        }
        None
    }
}
