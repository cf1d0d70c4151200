//! The scattering length, from the modified or the plain effective-range expansion (Du et al.,
//! Eqs. 33 and 32).
//!
//! The parameters are 1/a in 1/fm and cotδ₀ at N − 1 masses. They are linear in the expansion's
//! coefficients, and far less correlated.

use super::belt::Trail;
use super::bin_weights::{BinWeights, lagrange};
use super::estimator::{PhaseObjective, Phasor};
use super::form::{Form, FormCost, LARGEST_COTANGENT, Shape, TOLERANCE};
use super::levels::Levels;
use super::restarts::{Restarts, cotangent_step, valleys};
use super::result::{InverseLength, LengthResult};
use crate::math::cost::Cost;
use crate::math::minimiser::{Minimiser, Minimum};
use crate::math::profile::{Interval, first_crossing};
use crate::physics::Model;
use crate::physics::constants::HBAR_C;
use crate::physics::kinematics::Pair;
use nalgebra::{Const, SMatrix, SVector};
use std::array::from_fn;
use std::iter::successors;

/// In 1/fm: the fits do not tell |a| < 0.001 fm from zero.
pub(super) const LARGEST_INVERSE_LENGTH: f64 = 1000.0;
const INVERSE_LENGTH_STARTS: [f64; 6] = [-20.0, -2.0, 0.3, 2.5, 8.0, 40.0];
const PHASE_STARTS: usize = 5;

/// With three parameters E_π k cotδ₀ is a parabola in E_π; with two, k cotδ₀ is a line in k².
pub(super) struct Expansion<const N: usize> {
    pair: Pair,
    /// The variable at threshold and at the masses whose phases are parameters.
    anchors: [f64; N],
    /// The polynomial there, for a parameter of one.
    units: [f64; N],
}

impl<const N: usize> Expansion<N> {
    fn new(pair: Pair, (low, high): (f64, f64)) -> Self {
        let shares = if N == 3 { [0.35, 0.85] } else { [0.6; 2] };
        let masses: [f64; N] = from_fn(|j| match j {
            0 => pair.threshold(),
            _ => low + (high - low) * shares[j - 1],
        });
        let momentum = |j: usize| {
            if j == 0 {
                HBAR_C
            } else {
                pair.momentum(masses[j])
            }
        };
        Self {
            pair,
            anchors: masses.map(|mass| Self::variable_and_factor(pair, mass).0),
            units: from_fn(|j| momentum(j) * Self::variable_and_factor(pair, masses[j]).1),
        }
    }

    fn variable_and_factor(pair: Pair, mass: f64) -> (f64, f64) {
        match N {
            3 => (pair.light_energy(mass), pair.light_energy(mass)),
            _ => (pair.momentum(mass).powi(2), 1.0),
        }
    }

    fn coefficients(&self, x: &[f64]) -> Vec<f64> {
        let powers = SMatrix::<f64, N, N>::from_fn(|j, power| self.anchors[j].powi(power as i32));
        let values = SVector::<f64, N>::from_fn(|j, _| x[j] * self.units[j]);
        powers
            .try_inverse()
            .map_or_else(Vec::new, |inverse| (inverse * values).as_slice().to_vec())
    }
}

impl<const N: usize> Shape<N> for Expansion<N> {
    type Node = [f64; N];

    fn node(&self, mass: f64) -> [f64; N] {
        let (variable, factor) = Self::variable_and_factor(self.pair, mass);
        from_fn(|j| {
            self.units[j] * lagrange(&self.anchors, j, variable)
                / (factor * self.pair.momentum(mass))
        })
    }

    #[inline(always)]
    fn cotangent(node: &[f64; N], x: &[f64; N]) -> (f64, [f64; N]) {
        (
            (1..N).fold(node[0] * x[0], |sum, j| sum + node[j] * x[j]),
            *node,
        )
    }
}

/// δ₀ in degrees for ALICE's a = 0.02 fm with c₀ = c₁ = 0, as in Fig. 5 of Du et al.
pub(crate) fn alice_phase_deg(model: &Model, mass: f64) -> f64 {
    const ALICE_LENGTH: f64 = 0.02;
    let pair = model.channel().pair();
    let k_cotangent = HBAR_C / ALICE_LENGTH * pair.light / pair.light_energy(mass);
    pair.momentum(mass).atan2(k_cotangent).to_degrees()
}

pub(super) struct LengthFitter<const N: usize> {
    form: Form<Expansion<N>, N>,
    restarts: Restarts<N>,
    minimiser: Minimiser<Const<N>>,
}

impl<const N: usize> LengthFitter<N> {
    /// `masses` is the range of the bins above threshold.
    pub(super) fn new(pair: Pair, masses: (f64, f64), weights: &BinWeights) -> Self {
        let form = Form::new(Expansion::new(pair, masses), weights);
        let sides = from_fn(|j| {
            if j == 0 {
                INVERSE_LENGTH_STARTS.len()
            } else {
                PHASE_STARTS
            }
        });
        let restarts = Restarts::new(&form, sides, |index| {
            from_fn(|j| match j {
                0 => INVERSE_LENGTH_STARTS[index[0]],
                _ => cotangent_step(index[j], PHASE_STARTS),
            })
        });
        let minimiser = (1..N)
            .fold(Minimiser::of_dimension(Const::<N>), |all, j| {
                all.bounded(j, -LARGEST_COTANGENT, LARGEST_COTANGENT)
            })
            .bounded(0, -LARGEST_INVERSE_LENGTH, LARGEST_INVERSE_LENGTH)
            .with_tolerance(TOLERANCE);
        Self {
            form,
            restarts,
            minimiser,
        }
    }

    pub(super) fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        self.form.phases(x)
    }

    pub(super) fn fit<'a>(&'a self, objective: &'a dyn PhaseObjective) -> LengthFit<'a, N> {
        let cost = self.form.cost(objective);
        LengthFit {
            best: self.restarts.minimise(&self.minimiser, &cost),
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
    pub(super) fn inverse_length(&self) -> f64 {
        self.best.x[0]
    }

    fn parabolic_error(&self) -> f64 {
        let covariance = self.fitter.minimiser.quick_covariance(&self.best);
        let scale = 1.0 + self.inverse_length().abs();
        covariance.map_or(scale, |covariance| {
            covariance[(0, 0)].sqrt().min(2.0 * scale)
        })
    }

    fn held_at(&self, inverse_length: f64, start: &[f64]) -> Minimum<Const<N>> {
        self.fitter
            .minimiser
            .clone()
            .fixed(0, inverse_length)
            .minimise(&self.cost, start)
    }

    /// The best fit at one 1/a from starts all over the range, since the profile has false minima.
    fn restarted_at(&self, inverse_length: f64) -> Option<Minimum<Const<N>>> {
        let cotangents: [f64; PHASE_STARTS] = from_fn(|i| cotangent_step(i, PHASE_STARTS));
        let start = |flat: usize| -> [f64; N] {
            from_fn(|j| match j {
                0 => inverse_length,
                _ => cotangents[flat / PHASE_STARTS.pow(j as u32 - 1) % PHASE_STARTS],
            })
        };
        let starts = 0..PHASE_STARTS.pow(N as u32 - 1);
        let values: Vec<f64> = starts.map(|flat| self.cost.value(&start(flat))).collect();
        let found = valleys(&values, &[PHASE_STARTS; N][1..], 2).into_iter();
        found
            .map(|flat| self.held_at(inverse_length, &start(flat)))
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

    /// The first 1/a in `direction` at which the profile has risen by `rise`(1/a).
    pub(super) fn end(&self, direction: f64, rise: &dyn Fn(f64) -> f64) -> Option<f64> {
        let mut inside = self.best.x;
        for at in self.path(direction * self.parabolic_error() * rise(inside[0]).sqrt()) {
            let found = self.followed(at, inside.as_slice(), rise(at));
            if found.value - self.best.value > rise(at) {
                return Some(self.crossing(inside, found.x, rise));
            }
            inside = found.x;
        }
        None
    }

    /// Where the profile crosses `rise` between two of its points.
    fn crossing(
        &self,
        inside: SVector<f64, N>,
        outside: SVector<f64, N>,
        rise: &dyn Fn(f64) -> f64,
    ) -> f64 {
        const MOST_RESTARTS: usize = 4;
        let (centre, span) = (self.inverse_length(), outside[0] - self.inverse_length());
        let at = |share: f64| centre + share * span;
        let mut share = 0.5 * (1.0 + (inside[0] - centre) / span).max(1.6);
        // The profile is the lowest of the branches, each followed from its last point.
        let (mut branches, mut restarts) = (vec![inside, outside], 0);
        loop {
            let risen = |share: f64| {
                let mut lowest = f64::INFINITY;
                for branch in &mut branches {
                    let found = self.held_at(at(share), branch.as_slice());
                    (*branch, lowest) = (found.x, lowest.min(found.value));
                }
                branches.dedup_by(|a, b| (*a - *b).norm() < 1e-2);
                (lowest - self.best.value) / rise(at(share))
            };
            share = first_crossing(share, 1.0, TOLERANCE.sqrt(), risen).unwrap_or(1.0);
            let lower = self
                .restarted_at(at(share))
                .filter(|other| other.value - self.best.value < 0.99 * rise(at(share)));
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
        levels: &Levels,
        informative_bins: usize,
        masses: &[f64],
    ) -> LengthResult {
        let fit = self
            .cost
            .quality(&self.fitter.minimiser, &self.best, informative_bins);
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
        let interval =
            Interval::from_ends(|direction| self.end(direction, &|at| levels.length(0, at)));
        let length = |inverse: f64| Some(inverse.recip()).filter(|length| length.is_finite());
        result.inverse = InverseLength {
            value: Some(self.inverse_length()),
            interval,
        };
        result.value = length(self.inverse_length());
        result.lower = interval.upper.and_then(length);
        // An interval that reaches 1/a = 0 has no upper end in a.
        let crosses_zero = interval.contains(0.0);
        result.upper = interval.lower.filter(|_| !crosses_zero).and_then(length);
        result.lower_limit_90 = self.end(1.0, &|at| levels.length(1, at)).and_then(length);
        result.coefficients = self.fitter.form.shape.coefficients(self.best.x.as_slice());
        result.curve = self.cost.curve(&self.fitter.minimiser, &self.best, masses);
        result
    }
}
