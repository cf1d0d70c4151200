//! Profile (Minos) intervals of parameters and of derived quantities, and profiled contours.

use super::cost::Cost;
use super::minimiser::{Minimiser, Minimum};
use nalgebra::allocator::Allocator;
use nalgebra::{DefaultAllocator, Dim, Matrix2, OVector, Vector2};
use std::cell::RefCell;

/// An interval. An end is `None` if the cost stays below the level as far as it can be followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Interval {
    pub lower: Option<f64>,
    pub upper: Option<f64>,
}

impl Interval {
    /// From the end in the direction −1 and that in the direction +1.
    pub(crate) fn from_ends(mut end: impl FnMut(f64) -> Option<f64>) -> Self {
        Self {
            lower: end(-1.0),
            upper: end(1.0),
        }
    }

    pub fn contains(&self, value: f64) -> bool {
        self.lower.is_none_or(|end| end <= value) && self.upper.is_none_or(|end| value <= end)
    }
}

/// The first distance in (0, `limit`] at which `share`, a cost's Δχ² over its critical value, reaches one.
///
/// The search walks out from `guess`, at most doubling the distance, so that a profile can start each
/// fit from the one before. It works on √share, which is linear for a parabola, to within `precision`.
pub(crate) fn first_crossing(
    guess: f64,
    limit: f64,
    precision: f64,
    mut share: impl FnMut(f64) -> f64,
) -> Option<f64> {
    const MAX_POINTS: usize = 60;
    let mut excess = |distance: f64| match share(distance) {
        share if share.is_nan() => f64::INFINITY,
        share => share.max(0.0).sqrt() - 1.0,
    };
    let (mut inside, mut outside) = (0.0, f64::INFINITY);
    let (mut last, mut last_excess) = (0.0, -1.0);
    let mut at = guess.min(limit);
    for _ in 0..MAX_POINTS {
        let found = excess(at);
        let secant = at - found * (at - last) / (found - last_excess);
        if found < 0.0 {
            inside = at;
        } else {
            outside = at;
        }
        let bracketed = inside <= secant && secant <= outside;
        if found.abs() < precision && bracketed && (secant - at).abs() < 0.1 * at {
            return Some(secant.min(limit));
        }
        if inside >= limit {
            return None;
        }
        if outside - inside < precision * inside * 0.1 {
            break;
        }
        // A secant step that did not halve the excess is followed by a safer one.
        let trusted = bracketed && (last == 0.0 || found.abs() < 0.5 * last_excess.abs());
        (last, last_excess) = (at, found);
        at = match (outside.is_finite(), trusted) {
            (true, true) => secant,
            (true, false) => 0.5 * (inside + outside),
            (false, _) if bracketed => secant
                .max(if trusted { at } else { 1.2 * at })
                .min(2.0 * at)
                .min(limit),
            (false, _) => (2.0 * at).min(limit),
        };
    }
    outside.is_finite().then_some(0.5 * (inside + outside))
}

/// Rays from a minimum within a plane of two parameters, along which a contour is traced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rays {
    pub(crate) centre: [f64; 2],
    /// Maps the unit circle to the parabolic estimate of the contour.
    pub(crate) axes: Matrix2<f64>,
    pub(crate) limits: [(f64, f64); 2],
}

impl Rays {
    /// The distance and the point at which `share`, the profiled Δχ² of a cost over the contour's
    /// level, reaches one. A ray that meets a limit slides along it.
    pub(crate) fn edge(
        &self,
        angle: f64,
        guess: f64,
        mut share: impl FnMut([f64; 2]) -> f64,
    ) -> (f64, [f64; 2]) {
        const PRECISION: f64 = 1e-2;
        let (sin, cos) = angle.sin_cos();
        let ray = self.axes * Vector2::new(cos, sin);
        let at = |distance: f64| {
            [0, 1].map(|j| {
                (self.centre[j] + distance * ray[j]).clamp(self.limits[j].0, self.limits[j].1)
            })
        };
        let [width, height] = self.limits.map(|(low, high)| high - low);
        let farthest = 2.0 * width.max(height) / ray.norm();
        let distance = first_crossing(guess, farthest, PRECISION, |distance| share(at(distance)))
            .unwrap_or(farthest);
        (distance, at(distance))
    }
}

impl<D: Dim> Minimiser<D>
where
    DefaultAllocator: Allocator<D> + Allocator<D, D>,
{
    fn precision(&self) -> f64 {
        self.tolerance.sqrt().max(1e-4)
    }

    /// Where the cost, minimised over the other parameters, has risen by `delta_chi2`: 1 for 68.3%.
    ///
    /// An end is `None` if the parameter's bound, or infinity, comes first.
    pub fn minos(
        &self,
        cost: &(impl Cost + ?Sized),
        minimum: &Minimum<D>,
        parameter: usize,
        delta_chi2: f64,
    ) -> Interval {
        let best = minimum.x[parameter];
        let error = self.error_along(minimum, &self.vector(|i| f64::from(i == parameter)));
        Interval::from_ends(|direction| {
            let bound = if direction < 0.0 {
                &self.lower
            } else {
                &self.upper
            };
            let room = (bound[parameter] - best).abs().min(1e6 * error);
            let mut start = minimum.x.clone();
            let share = |distance: f64| {
                let held = self.clone().fixed(parameter, best + direction * distance);
                let found = held.minimise(cost, start.as_slice());
                if found.value.is_finite() {
                    start = found.x;
                }
                (found.value - minimum.value) / delta_chi2
            };
            first_crossing(error * delta_chi2.sqrt(), room, self.precision(), share)
                .map(|distance| best + direction * distance)
        })
    }

    /// The profile interval of a function of the parameters. The critical value may depend on them too.
    ///
    /// A spring pulls the quantity towards a target. Wherever it comes to rest, the cost is the lowest
    /// for that value of the quantity, so the spring need not be stiff and leaves no error.
    pub fn interval_of(
        &self,
        cost: &(impl Cost + ?Sized),
        minimum: &Minimum<D>,
        quantity: &(impl Cost + ?Sized),
        delta_chi2: impl Fn(&[f64]) -> f64,
    ) -> Interval {
        /// The spring's curvature over that of the profile at its minimum.
        const STIFFNESS: f64 = 10.0;
        const FARTHEST_IN_ERRORS: f64 = 200.0;
        let mut slope = self.vector(|_| 0.0);
        let best = quantity.gradient(minimum.x.as_slice(), slope.as_mut_slice());
        let error = self.error_along(minimum, &slope);
        let mut pulled = Pulled {
            cost,
            quantity,
            target: best,
            stiffness: STIFFNESS / (error * error),
            slope: RefCell::new(slope),
        };
        let guess = error * delta_chi2(minimum.x.as_slice()).sqrt() * (1.0 + 1.0 / STIFFNESS);
        Interval::from_ends(|direction| {
            let mut start = minimum.x.clone();
            let (mut reached, mut last_share) = (best, 1.0);
            let share = |distance: f64| {
                pulled.target = best + direction * distance;
                let found = self.minimise(&pulled, start.as_slice());
                if !found.value.is_finite() {
                    return f64::INFINITY;
                }
                start = found.x;
                reached = quantity.value(start.as_slice());
                let spring = pulled.stiffness * (reached - pulled.target).powi(2);
                last_share = (found.value - spring - minimum.value) / delta_chi2(start.as_slice());
                last_share
            };
            first_crossing(guess, FARTHEST_IN_ERRORS * error, self.precision(), share)?;
            // The last point is close to the level, unless the profile jumps across it.
            let close = (last_share - 1.0).abs() < 0.05;
            Some(best + (reached - best) / if close { last_share.sqrt() } else { 1.0 })
        })
    }

    /// The parabolic error of a quantity with this gradient, or a rough scale where there is none.
    fn error_along(&self, minimum: &Minimum<D>, slope: &OVector<f64, D>) -> f64 {
        self.quick_covariance(minimum)
            .map(|covariance| (covariance * slope).dot(slope).sqrt())
            .filter(|error| *error > 0.0)
            .unwrap_or_else(|| (0.1 * slope.norm()).max(1e-12))
    }
}

/// A cost plus a spring on a derived quantity.
struct Pulled<'a, C: ?Sized, Q: ?Sized, D: Dim>
where
    DefaultAllocator: Allocator<D>,
{
    cost: &'a C,
    quantity: &'a Q,
    target: f64,
    stiffness: f64,
    slope: RefCell<OVector<f64, D>>,
}

impl<C: Cost + ?Sized, Q: Cost + ?Sized, D: Dim> Cost for Pulled<'_, C, Q, D>
where
    DefaultAllocator: Allocator<D>,
{
    fn value(&self, x: &[f64]) -> f64 {
        self.cost.value(x) + self.stiffness * (self.quantity.value(x) - self.target).powi(2)
    }

    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let mut slope = self.slope.borrow_mut();
        let stretch = self.quantity.gradient(x, slope.as_mut_slice()) - self.target;
        let value = self.cost.expand(x, gradient, curvature);
        for (i, row) in curvature.chunks_exact_mut(x.len()).enumerate() {
            gradient[i] += 2.0 * self.stiffness * stretch * slope[i];
            for (entry, other) in row.iter_mut().zip(slope.iter()) {
                *entry += 2.0 * self.stiffness * slope[i] * other;
            }
        }
        value + self.stiffness * stretch * stretch
    }
}
