//! A damped Newton (Levenberg–Marquardt) minimiser with bounds.
//!
//! With a dimension fixed at compile time, such as `Minimiser<Const<2>>`, nothing is allocated.

use super::cost::{Cost, second_derivatives};
use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Dyn, OMatrix, OVector, U1};

/// How a minimisation ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// At a minimum, which may lie on a bound.
    Converged,
    /// The slope vanishes but so does the curvature: some combination of parameters is undetermined.
    Flat,
    /// No step lowers the cost although it has a slope, or the cost is not finite at the start.
    Stalled,
    /// The cost was still falling at the last step.
    OutOfSteps,
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(match self {
            Self::Converged => "converged",
            Self::Flat => "NOT converged: the data leave a parameter undetermined",
            Self::Stalled => "NOT converged: no step lowers the cost",
            Self::OutOfSteps => "NOT converged: out of steps",
        })
    }
}

/// The lowest point found, with the diagnostics by which to judge it.
#[derive(Clone, Debug)]
pub struct Minimum<D: Dim = Dyn>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    pub x: OVector<f64, D>,
    pub value: f64,
    pub status: Status,
    /// The estimated fall that remains (Minuit's EDM); infinite without positive curvature.
    pub distance: f64,
    /// The cost's own curvature, which may be approximate. See [`Minimiser::hesse`].
    pub(crate) curvature: OMatrix<f64, D, D>,
}

impl<D: Dim> Minimum<D>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    pub fn converged(&self) -> bool {
        self.status == Status::Converged
    }

    /// The better of two ends of a restarted fit. Of two equally low ones it is the converged one.
    pub(crate) fn or_lower(self, other: Self) -> Self {
        const SAME: f64 = 1e-4;
        let rank = |end: &Self| end.value + if end.converged() { 0.0 } else { SAME };
        if rank(&other) < rank(&self) {
            other
        } else {
            self
        }
    }
}

/// The bounds and the tolerance of a fit.
#[derive(Clone, Debug)]
pub struct Minimiser<D: Dim = Dyn>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    pub(super) lower: OVector<f64, D>,
    pub(super) upper: OVector<f64, D>,
    pub(super) tolerance: f64,
    steps: usize,
}

const MAX_STEPS: usize = 500;
/// Damping, relative to the curvature's diagonal, that only lifts an exactly flat direction.
const LEAST_DAMPING: f64 = 1e-9;
const FIRST_DAMPING: f64 = 1e-3;
const MOST_DAMPING: f64 = 1e12;

impl Minimiser {
    /// For `parameters` unbounded parameters.
    pub fn new(parameters: usize) -> Self {
        Self::of_dimension(Dyn(parameters))
    }
}

impl<D: Dim> Minimiser<D>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    pub(crate) fn of_dimension(dimension: D) -> Self {
        Self {
            lower: OVector::repeat_generic(dimension, U1, f64::NEG_INFINITY),
            upper: OVector::repeat_generic(dimension, U1, f64::INFINITY),
            tolerance: 1e-8,
            steps: MAX_STEPS,
        }
    }

    pub fn bounded(mut self, parameter: usize, lower: f64, upper: f64) -> Self {
        (self.lower[parameter], self.upper[parameter]) = (lower, upper);
        self
    }

    pub(crate) fn fixed(self, parameter: usize, value: f64) -> Self {
        self.bounded(parameter, value, value)
    }

    /// The estimated fall of the cost below which the search ends. The default is 10⁻⁸.
    pub(crate) fn with_tolerance(mut self, tolerance: f64) -> Self {
        self.tolerance = tolerance;
        self
    }

    /// The most steps that a search takes. The default is 500.
    pub(crate) fn with_steps(mut self, steps: usize) -> Self {
        self.steps = steps;
        self
    }

    pub(crate) fn is_fixed(&self, parameter: usize) -> bool {
        self.lower[parameter] == self.upper[parameter]
    }

    /// Those of the first `COUNT` parameters, if all of them are fixed.
    pub(crate) fn fixed_values<const COUNT: usize>(&self) -> Option<[f64; COUNT]> {
        let are_fixed = (0..COUNT).all(|parameter| self.is_fixed(parameter));
        are_fixed.then(|| std::array::from_fn(|parameter| self.lower[parameter]))
    }

    pub fn is_at_bound(&self, x: &[f64], parameter: usize) -> bool {
        x[parameter] <= self.lower[parameter] || x[parameter] >= self.upper[parameter]
    }

    pub(super) fn dimension(&self) -> D {
        self.lower.shape_generic().0
    }

    #[inline(always)]
    pub(super) fn vector(&self, entry: impl Fn(usize) -> f64) -> OVector<f64, D> {
        let mut vector = OVector::zeros_generic(self.dimension(), U1);
        for (i, value) in vector.as_mut_slice().iter_mut().enumerate() {
            *value = entry(i);
        }
        vector
    }

    /// The local minimum downhill from `start`.
    pub fn minimise(&self, cost: &(impl Cost + ?Sized), start: &[f64]) -> Minimum<D> {
        let mut here = self.expansion(cost, |i| start[i]);
        let mut scale = self.vector(|_| 1e-12);

        let (mut damping, mut distance) = (0.0_f64, f64::INFINITY);
        let mut status = Status::OutOfSteps;
        for _ in 0..self.steps {
            if !here.value.is_finite() || damping > MOST_DAMPING {
                status = Status::Stalled;
                break;
            }
            let free = self.without_held(&here);
            // Moré's scaling, with a fading memory so that a flattening valley can be followed.
            scale = self.vector(|i| {
                at_least(
                    at_least(free.curvature[(i, i)].abs(), 0.25 * scale[i]),
                    1e-12,
                )
            });
            let newton = free.step(0.0, &scale);
            distance = newton
                .as_ref()
                .map_or(f64::INFINITY, |step| free.fall(step));
            if distance < self.tolerance {
                status = Status::Converged;
                break;
            }
            if newton.is_none() && free.is_flat(&scale, self.tolerance) {
                status = Status::Flat;
                break;
            }
            let step = match newton {
                Some(step) if damping == 0.0 => Some(step),
                _ => free.damped_step(&mut damping, &scale),
            };
            let trial = step.map(|step| self.expansion(cost, |i| here.x[i] + step[i]));
            match trial.filter(|trial| trial.value < here.value) {
                Some(trial) => {
                    here = trial;
                    damping = if damping > LEAST_DAMPING {
                        0.1 * damping
                    } else {
                        0.0
                    };
                }
                // Rounding hides a fall this small.
                None if distance < 1e-12 * here.value.abs().max(1e6) => {
                    status = Status::Converged;
                    break;
                }
                None => damping = (10.0 * damping).max(30.0 * FIRST_DAMPING),
            }
        }
        Minimum {
            x: here.x,
            value: here.value,
            status,
            distance,
            curvature: here.curvature,
        }
    }

    /// The covariance from exact second derivatives, or `None` unless they are positive definite.
    ///
    /// A parameter that is fixed or on a bound is held there, and has zero variance.
    pub fn hesse(
        &self,
        cost: &(impl Cost + ?Sized),
        minimum: &Minimum<D>,
    ) -> Option<OMatrix<f64, D, D>> {
        let mut curvature = minimum.curvature.clone();
        second_derivatives(cost, minimum.x.as_slice(), curvature.as_mut_slice());
        self.inverse(curvature, |i| self.is_at_bound(minimum.x.as_slice(), i))
    }

    /// The covariance from the cost's own curvature, holding only the fixed parameters.
    pub(crate) fn quick_covariance(&self, minimum: &Minimum<D>) -> Option<OMatrix<f64, D, D>> {
        self.inverse(minimum.curvature.clone(), |i| self.is_fixed(i))
    }

    fn inverse(
        &self,
        mut curvature: OMatrix<f64, D, D>,
        is_held: impl Fn(usize) -> bool,
    ) -> Option<OMatrix<f64, D, D>> {
        let held = || (0..self.lower.len()).filter(|&i| is_held(i));
        held().for_each(|i| isolate(&mut curvature, i));
        let mut covariance = curvature.cholesky()?.inverse() * 2.0;
        held().for_each(|i| covariance[(i, i)] = 0.0);
        covariance
            .iter()
            .all(|entry| entry.is_finite())
            .then_some(covariance)
    }

    #[inline(always)]
    fn expansion(&self, cost: &(impl Cost + ?Sized), at: impl Fn(usize) -> f64) -> Expansion<D> {
        let x = self.vector(|i| -at_least(-at_least(at(i), self.lower[i]), -self.upper[i]));
        let mut gradient = self.vector(|_| 0.0);
        let mut curvature = OMatrix::zeros_generic(self.dimension(), self.dimension());
        let value = cost.expand(
            x.as_slice(),
            gradient.as_mut_slice(),
            curvature.as_mut_slice(),
        );
        let entries = gradient.as_slice().iter().chain(curvature.as_slice());
        let finite = entries.fold(value, |sum, entry| sum + entry).is_finite();
        Expansion {
            x,
            value: if finite { value } else { f64::INFINITY },
            gradient,
            curvature,
        }
    }

    /// Takes out the parameters that are fixed, or that the slope presses against a bound.
    #[inline(always)]
    fn without_held(&self, full: &Expansion<D>) -> Expansion<D> {
        let mut free = full.clone();
        for i in 0..self.lower.len() {
            let (x, slope) = (full.x[i], full.gradient[i]);
            if (x <= self.lower[i] && slope >= 0.0) || (x >= self.upper[i] && slope <= 0.0) {
                free.gradient[i] = 0.0;
                isolate(&mut free.curvature, i);
            }
        }
        free
    }
}

/// `f64::max` in one instruction, for a `floor` that is a number.
#[inline(always)]
fn at_least(value: f64, floor: f64) -> f64 {
    if value > floor { value } else { floor }
}

#[inline(always)]
fn isolate<D: Dim>(curvature: &mut OMatrix<f64, D, D>, parameter: usize)
where
    DefaultAllocator: Allocator<D, D>,
{
    for other in 0..curvature.nrows() {
        let entry = f64::from(other == parameter);
        (curvature[(parameter, other)], curvature[(other, parameter)]) = (entry, entry);
    }
}

/// The cost to second order about a point.
#[derive(Clone)]
struct Expansion<D: Dim>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    x: OVector<f64, D>,
    value: f64,
    gradient: OVector<f64, D>,
    curvature: OMatrix<f64, D, D>,
}

impl<D: Dim> Expansion<D>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    /// `None` unless the damped curvature is positive definite.
    ///
    /// This is Gauss's elimination on the lower triangle. Unlike Cholesky's it waits for no square root.
    #[inline(always)]
    fn step(&self, damping: f64, scale: &OVector<f64, D>) -> Option<OVector<f64, D>> {
        let (mut matrix, mut step, n) =
            (self.curvature.clone(), self.gradient.clone(), scale.len());
        if damping > 0.0 {
            for i in 0..n {
                matrix[(i, i)] += damping * scale[i];
            }
        }
        for j in 0..n {
            let pivot = Some(matrix[(j, j)]).filter(|pivot| *pivot > 0.0)?;
            let inverse = pivot.recip();
            let (done, rest) = matrix.as_mut_slice().split_at_mut((j + 1) * n);
            let column = &done[j * n..];
            for k in j + 1..n {
                let (factor, own) = (column[k] * inverse, &mut rest[(k - j - 1) * n..][k..n]);
                own.iter_mut()
                    .zip(&column[k..])
                    .for_each(|(entry, above)| *entry -= above * factor);
                step[k] -= factor * step[j];
            }
            matrix[(j, j)] = inverse;
        }
        for j in (0..n).rev() {
            let known = (j + 1..n).fold(step[j], |sum, i| sum + matrix[(i, j)] * step[i]);
            step[j] = -known * matrix[(j, j)];
        }
        Some(step)
    }

    /// Raises the damping until the curvature is safely positive.
    fn damped_step(&self, damping: &mut f64, scale: &OVector<f64, D>) -> Option<OVector<f64, D>> {
        while self.step(0.5 * *damping, scale).is_none() && *damping <= MOST_DAMPING {
            *damping = (4.0 * *damping).max(FIRST_DAMPING);
        }
        self.step(*damping, scale)
    }

    #[inline(always)]
    fn fall(&self, step: &OVector<f64, D>) -> f64 {
        -0.5 * (0..step.len())
            .map(|i| self.gradient[i] * step[i])
            .sum::<f64>()
    }

    fn is_flat(&self, scale: &OVector<f64, D>, tolerance: f64) -> bool {
        let slopes = self.gradient.as_slice().iter().zip(scale.as_slice());
        let fall_along_axes: f64 = slopes.map(|(slope, scale)| slope * slope / scale).sum();
        fall_along_axes < 1e-3 * tolerance
    }
}
