//! The fit of the scattering length, and its profile in 1/a.

use super::binned_form::{BinnedForm, FirstFixed, FormCost};
use super::critical_values::{CriticalValues, Level};
use super::quantity::Quantity;
use super::restarts::{Restarts, cotangent_step};
use super::result::{InverseLength, LengthResult};
use super::scan::{HeldFits, Profile, Scan};
use crate::forms::effective_range::Expansion;
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::minimiser::Minimum;
use crate::stats::profile::Interval;
use crate::stats::valleys::Valleys;
use nalgebra::Const;
use std::array::from_fn;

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

impl<const N: usize> HeldFits<N> for &LengthFit<'_, N> {
    fn held_at(&self, inverse_length: f64, start: &[f64]) -> Minimum<Const<N>> {
        let minimiser = self.fitter.binned.minimiser.clone();
        minimiser
            .fixed(0, inverse_length)
            .minimise(&FirstFixed(&self.cost), start)
    }

    fn restarted_at(&self, inverse_length: f64) -> Option<Minimum<Const<N>>> {
        let mut starts = self.fitter.phase_starts.clone();
        starts.iter_mut().for_each(|x| x[0] = inverse_length);
        let found = self
            .fitter
            .phase_valleys
            .lowest::<2>(|values| self.cost.rough_values(&starts, values));
        found
            .map(|flat| self.held_at(inverse_length, &starts[flat]))
            .reduce(Minimum::or_lower)
    }

    fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        self.fitter.binned.phases(x)
    }
}

impl<const N: usize> LengthFit<'_, N> {
    pub(crate) fn inverse_length(&self) -> f64 {
        self.best.x[0]
    }

    pub(super) fn profile(&self) -> impl Profile {
        let covariance = self.fitter.binned.minimiser.quick_covariance(&self.best);
        let scale = 1.0 + self.inverse_length().abs();
        Scan {
            quantity: Quantity::InverseLength,
            fits: self,
            best: self.best.clone(),
            error: covariance.map_or(scale, |all| all[(0, 0)].sqrt().min(2.0 * scale)),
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
        let profile = self.profile();
        let critical = |level, at| critical.interval(Quantity::InverseLength, level, at);
        let interval = profile.interval(&|at| critical(Level::OneSigma, at));
        result.inverse.value = Some(self.inverse_length());
        result.value = length(self.inverse_length());
        result.set_ends(interval, profile.end(1.0, &|at| critical(Level::Wider, at)));
        result.coefficients = self.fitter.binned.form.coefficients(self.best.x.as_slice());
        result.curve = self.cost.curve(&self.best, masses);
        result
    }
}

fn length(inverse: f64) -> Option<f64> {
    Some(inverse.recip()).filter(|length| length.is_finite())
}

impl LengthResult {
    /// From the 68% `interval` of 1/a, and the upper end of its 90% interval.
    pub(super) fn set_ends(&mut self, interval: Interval, upper_90: Option<f64>) {
        self.inverse.interval = interval;
        // Where the interval of 1/a is open, that of a ends at zero.
        self.lower = interval.upper.map_or(Some(0.0), length);
        // An interval that reaches 1/a = 0 has no upper end in a.
        let crosses_zero = interval.contains(0.0);
        self.upper = interval
            .lower
            .map_or(Some(0.0), length)
            .filter(|_| !crosses_zero);
        self.lower_limit_90 = upper_90.and_then(length);
    }
}
