//! The fit of the scattering length, and its profile in 1/a.

use super::binned_form::{BinnedForm, FirstFixed, FormCost, TOLERANCE};
use super::critical_values::{CriticalValues, Level};
use super::restarts::{Restarts, cotangent_step};
use super::result::{InverseLength, LengthResult};
use crate::forms::effective_range::{Expansion, LARGEST_INVERSE_LENGTH};
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::belt::Trail;
use crate::stats::minimiser::Minimum;
use crate::stats::profile::{Interval, first_crossing};
use crate::stats::valleys::Valleys;
use nalgebra::{Const, SVector};
use std::array::from_fn;
use std::iter::successors;

const INVERSE_LENGTH_STARTS: [f64; 6] = [-20.0, -2.0, 0.3, 2.5, 8.0, 40.0];
const PHASE_STARTS: usize = 5;

pub(super) struct LengthFitter<const N: usize> {
    binned: BinnedForm<Expansion<N>, N>,
    restarts: Restarts<N>,
    /// The grid of the phases alone, for a fixed 1/a.
    phase_starts: Vec<[f64; N]>,
    phase_valleys: Valleys,
}

impl<const N: usize> LengthFitter<N> {
    pub(super) fn new(binning: &Binning) -> Self {
        let binned = BinnedForm::new(Expansion::new(binning.pair, binning.span()), binning);
        let sides = from_fn(|j| {
            if j == 0 {
                INVERSE_LENGTH_STARTS.len()
            } else {
                PHASE_STARTS
            }
        });
        let restarts = Restarts::new(&binned, sides, |index| {
            from_fn(|j| match j {
                0 => INVERSE_LENGTH_STARTS[index[0]],
                _ => cotangent_step(index[j], PHASE_STARTS),
            })
        });
        let start = |flat: usize| {
            from_fn(|j| match j {
                0 => 0.0,
                _ => cotangent_step(
                    flat / PHASE_STARTS.pow(j as u32 - 1) % PHASE_STARTS,
                    PHASE_STARTS,
                ),
            })
        };
        Self {
            binned,
            restarts,
            phase_starts: (0..PHASE_STARTS.pow(N as u32 - 1)).map(start).collect(),
            phase_valleys: Valleys::new(&sides[1..]),
        }
    }

    pub(super) fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        self.binned.phases(x)
    }

    pub(super) fn fit<'a>(&'a self, objective: &'a dyn Objective) -> LengthFit<'a, N> {
        let cost = self.binned.cost(objective);
        LengthFit {
            best: self.restarts.minimise(&self.binned.minimiser, &cost),
            cost,
            fitter: self,
        }
    }
}

pub(super) struct LengthFit<'a, const N: usize> {
    fitter: &'a LengthFitter<N>,

    cost: FormCost<'a, Expansion<N>, N>,
    best: Minimum<Const<N>>,
}

impl<const N: usize> LengthFit<'_, N> {
    pub(crate) fn inverse_length(&self) -> f64 {
        self.best.x[0]
    }

    fn parabolic_error(&self) -> f64 {
        let covariance = self.fitter.binned.minimiser.quick_covariance(&self.best);
        let scale = 1.0 + self.inverse_length().abs();
        covariance.map_or(scale, |covariance| {
            covariance[(0, 0)].sqrt().min(2.0 * scale)
        })
    }

    fn held_at(&self, inverse_length: f64, start: &[f64]) -> Minimum<Const<N>> {
        self.fitter
            .binned
            .minimiser
            .clone()
            .fixed(0, inverse_length)
            .minimise(&FirstFixed(&self.cost), start)
    }

    /// The best fit at one 1/a from starts all over the range, since the profile has false minima.
    fn restarted_at(&self, inverse_length: f64) -> Option<Minimum<Const<N>>> {
        let mut starts = self.fitter.phase_starts.clone();
        starts.iter_mut().for_each(|x| x[0] = inverse_length);
        let found = self
            .fitter
            .phase_valleys
            .lowest::<2>(|values| self.cost.values::<true>(&starts, values));
        found
            .map(|flat| self.held_at(inverse_length, &starts[flat]))
            .reduce(Minimum::or_lower)
    }

    /// The best fit at one 1/a, and how far its χ² lies above the minimum.
    pub(super) fn profile(&self, inverse_length: f64) -> ([f64; N], f64) {
        let found = self.followed(inverse_length, self.best.x.as_slice(), 0.0);
        (found.x.into(), (found.value - self.best.value).max(0.0))
    }

    /// Values of 1/a from the best fit outwards, first by `first_step`, and close enough together to
    /// notice a ridge in the profile.
    fn path(&self, first_step: f64) -> impl Iterator<Item = f64> {
        const LONGEST_STEP: f64 = 0.6;
        let (centre, end) = (
            self.inverse_length(),
            LARGEST_INVERSE_LENGTH.copysign(first_step),
        );
        let start = centre.asinh();
        let first = ((centre + first_step).asinh() - start)
            .abs()
            .clamp(1e-9, LONGEST_STEP);
        let distances = successors(Some(first), |distance| {
            Some(distance + distance.min(LONGEST_STEP))
        });
        let points = distances.map(move |distance| (start + distance.copysign(first_step)).sinh());
        points
            .take_while(|at| at.abs() < LARGEST_INVERSE_LENGTH)
            .chain([end])
    }

    /// The fit at `at` from `start`. It is restarted if it has risen by more than `suspicious`.
    fn followed(&self, at: f64, start: &[f64], suspicious: f64) -> Minimum<Const<N>> {
        let found = self.held_at(at, start);
        if found.value - self.best.value <= suspicious {
            return found;
        }
        self.restarted_at(at)
            .into_iter()
            .fold(found, Minimum::or_lower)
    }

    /// The profile on the way to `inverse_length`, at points like those where [`Self::end`] looks.
    pub(super) fn trail_to(&self, inverse_length: f64) -> Trail {
        let direction = (inverse_length - self.inverse_length()).signum();
        let (mut start, last) = (self.best.x, self.profile(inverse_length).1);
        let mut trail = vec![[inverse_length.asinh(), last]];
        for at in self
            .path(direction * self.parabolic_error())
            .take_while(|at| direction * (inverse_length - at) > 0.0)
        {
            let found = self.followed(at, start.as_slice(), last.min(1.0));
            start = found.x;
            trail.push([at.asinh(), found.value - self.best.value]);
        }
        trail
    }

    /// The first 1/a in `direction` at which the profile reaches `critical`(1/a).
    pub(super) fn end(&self, direction: f64, critical: &dyn Fn(f64) -> f64) -> Option<f64> {
        let mut inside = self.best.x;
        for at in self.path(direction * self.parabolic_error() * critical(inside[0]).sqrt()) {
            let found = self.followed(at, inside.as_slice(), critical(at));
            if found.value - self.best.value > critical(at) {
                return Some(self.crossing(inside, found.x, critical));
            }
            inside = found.x;
        }
        None
    }

    /// Where the profile crosses `critical` between two of its points.
    fn crossing(
        &self,
        inside: SVector<f64, N>,
        outside: SVector<f64, N>,
        critical: &dyn Fn(f64) -> f64,
    ) -> f64 {
        const MOST_RESTARTS: usize = 4;
        let (centre, span) = (self.inverse_length(), outside[0] - self.inverse_length());
        let at = |share: f64| centre + share * span;
        let mut share = 0.5 * (1.0 + (inside[0] - centre) / span).max(1.6);
        // The profile is the lowest of the branches, each followed from its last point.
        let (mut branches, mut restarts) = (vec![inside, outside], 0);
        loop {
            let reached = |share: f64| {
                let mut lowest = f64::INFINITY;
                for branch in &mut branches {
                    let found = self.held_at(at(share), branch.as_slice());
                    (*branch, lowest) = (found.x, lowest.min(found.value));
                }
                branches.dedup_by(|a, b| (*a - *b).norm() < 1e-2);
                (lowest - self.best.value) / critical(at(share))
            };
            share = first_crossing(share, 1.0, TOLERANCE.sqrt(), reached).unwrap_or(1.0);
            let lower = self
                .restarted_at(at(share))
                .filter(|other| other.value - self.best.value < 0.99 * critical(at(share)));
            match lower {
                Some(other) if share < 1.0 && restarts < MOST_RESTARTS => branches.push(other.x),
                _ => return at(share),
            }
            restarts += 1;
        }
    }

    /// The curve is drawn at `masses`.
    pub(super) fn result(
        &self,
        critical: &CriticalValues,
        informative_bins: usize,
        masses: &[f64],
    ) -> LengthResult {
        let fit = self.cost.quality(&self.best, informative_bins);
        let mut result = LengthResult {
            value: None,
            lower: None,
            upper: None,
            lower_limit_90: None,
            inverse: InverseLength {
                value: None,
                interval: Interval::default(),
            },
            coefficients: Vec::new(),
            fit,
            curve: Vec::new(),
        };
        if fit.is_undetermined() {
            return result;
        }
        let interval = Interval::from_ends(|direction| {
            self.end(direction, &|at| critical.length(Level::OneSigma, at))
        });
        let length = |inverse: f64| Some(inverse.recip()).filter(|length| length.is_finite());
        result.inverse = InverseLength {
            value: Some(self.inverse_length()),
            interval,
        };
        result.value = length(self.inverse_length());
        // Where the interval of 1/a is open, that of a ends at zero.
        result.lower = interval.upper.map_or(Some(0.0), length);
        // An interval that reaches 1/a = 0 has no upper end in a.
        let crosses_zero = interval.contains(0.0);
        result.upper = interval
            .lower
            .map_or(Some(0.0), length)
            .filter(|_| !crosses_zero);
        result.lower_limit_90 = self
            .end(1.0, &|at| critical.length(Level::Wider, at))
            .and_then(length);
        result.coefficients = self.fitter.binned.form.coefficients(self.best.x.as_slice());
        result.curve = self.cost.curve(&self.best, masses);
        result
    }
}
