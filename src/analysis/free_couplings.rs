//! The K-matrix fit with g₁, g₂ or both free.

use super::bin_weights::BinWeights;
use super::estimator::PhaseObjective;
use super::form::{Form, LARGEST_COTANGENT, TOLERANCE};
use super::k_shape::KShape;
use super::levels::{CONFIDENCE_68, CONFIDENCE_95, nominal_rise_of_two};
use super::pole::{LISTED_POLE, Point, STEEPEST};
use super::result::{Contour, PoleKind, PoleResult};
use crate::math::cost::{Cost, FIRST_STEP, differences};
use crate::math::minimiser::{Minimiser, Minimum};
use crate::math::profile::{Interval, Rays};
use crate::physics::kinematics::Pole;
use nalgebra::{Const, Matrix2, Matrix4, Vector4};

/// Of γ and g in [`KShape`].
const LIMITS: [f64; 2] = [5.0, 50.0];
const STARTS: [f64; 5] = [0.0, -0.5, 0.5, -1.5, 1.5];
/// In GeV.
const MASSES: (f64, f64) = (1.9, 3.0);
const WIDTHS: (f64, f64) = (0.005, 1.2);
const RAYS: u32 = 60;
/// A profile point that creeps along a limit gains nothing visible after this many steps.
const MOST_STEPS: usize = 30;
/// In the pole's parameters the limits are no simple bounds. Passing one by this much, in β or in
/// GeV, costs one unit of χ².
const SOFTNESS: f64 = 0.003;

pub(super) struct FreeCouplings {
    form: Form<KShape, 4>,
    free: [bool; 2],
}

impl FreeCouplings {
    pub(super) fn new(shape: KShape, weights: &BinWeights, free: [bool; 2]) -> Self {
        Self {
            form: Form::new(shape, weights),
            free,
        }
    }

    fn minimiser(&self, first: (f64, f64), second: (f64, f64)) -> Minimiser<Const<4>> {
        let [gamma, g] = [0, 1].map(|j| if self.free[j] { LIMITS[j] } else { 0.0 });
        Minimiser::of_dimension(Const::<4>)
            .bounded(0, first.0, first.1)
            .bounded(1, second.0, second.1)
            .bounded(2, -gamma, gamma)
            .bounded(3, -g, g)
            .with_tolerance(TOLERANCE)
    }

    fn restarted(
        &self,
        minimiser: &Minimiser<Const<4>>,
        cost: &impl Cost,
        [a, b]: [f64; 2],
    ) -> Minimum<Const<4>> {
        let [gammas, gs] = self
            .free
            .map(|free| &STARTS[..if free { STARTS.len() } else { 1 }]);
        let starts = gammas
            .iter()
            .flat_map(|&gamma| gs.iter().map(move |&g| [a, b, gamma, g]));
        let others = starts.skip(1).map(|start| minimiser.minimise(cost, &start));
        others.fold(
            minimiser.minimise(cost, &[a, b, 0.0, 0.0]),
            Minimum::or_lower,
        )
    }

    /// The result and the Δχ² of the listed pole. `start` is the best fit without the couplings.
    pub(super) fn fit(
        &self,
        objective: &dyn PhaseObjective,
        start: Point,
        informative_bins: usize,
        masses: &[f64],
    ) -> (PoleResult, f64) {
        let (shape, cost) = (&self.form.shape, self.form.cost(objective));
        let minimiser = self.minimiser((-LARGEST_COTANGENT, LARGEST_COTANGENT), (0.0, STEEPEST));
        let best = self.restarted(&minimiser, &cost, start);
        let mut result = PoleResult::new(
            shape,
            &best.x.into(),
            cost.quality(&minimiser, &best, informative_bins),
        );
        if result.fit.is_undetermined() {
            return (result, 0.0);
        }
        result.curve = cost.curve(&minimiser, &best, masses);

        let by_pole = ByPole { shape, cost: &cost };
        let held = |[mass, width]: [f64; 2]| self.minimiser((mass, mass), (width, width));
        let listed = [LISTED_POLE.mass, LISTED_POLE.width];
        let listed_rise = self.restarted(&held(listed), &by_pole, listed).value - best.value;
        if let (Some(PoleKind::Resonance), Some(mass), Some(width)) =
            (result.kind, result.mass, result.width)
        {
            let centre = self
                .minimiser(MASSES, WIDTHS)
                .minimise(&by_pole, &[mass, width, best.x[2], best.x[3]]);
            let covariance = self.minimiser(MASSES, WIDTHS).quick_covariance(&centre);
            let ellipse =
                covariance.and_then(|all| all.fixed_view::<2, 2>(0, 0).into_owned().cholesky());
            let axes = ellipse.map_or(Matrix2::from_diagonal_element(0.05), |factor| {
                factor.unpack()
            });
            // Each point starts from the one before and from no couplings, so that the region holds the simpler fit's.
            let mut last = centre.x;
            let mut rise_at = |pole: [f64; 2]| {
                let [followed, fresh] = [last, Vector4::zeros()].map(|start| {
                    held(pole)
                        .with_tolerance(1e-3)
                        .with_steps(MOST_STEPS)
                        .minimise(&by_pole, start.as_slice())
                });
                let found = followed.or_lower(fresh);
                last = found.x;
                found.value - best.value
            };
            let mut edge = |rise: f64| {
                Rays {
                    centre: [mass, width],
                    axes: axes * rise.sqrt(),
                    limits: [MASSES, WIDTHS],
                }
                .contour(RAYS, |pole| rise_at(pole) / rise)
            };
            let one_sigma = edge(1.0);
            [result.mass_interval, result.width_interval] =
                [0, 1].map(|axis| extent(&one_sigma, axis));
            let contour = |confidence: f64| {
                let points = edge(nominal_rise_of_two(confidence));
                let closed = points
                    .iter()
                    .all(|point| (0..2).all(|axis| is_inside(point[axis], axis)));
                Contour {
                    confidence,
                    closed,
                    points,
                }
            };
            result.contours = [CONFIDENCE_68, CONFIDENCE_95].map(contour).into();
        }
        (result, listed_rise.max(0.0))
    }
}

fn is_inside(value: f64, axis: usize) -> bool {
    let (low, high) = [MASSES, WIDTHS][axis];
    low < value && value < high
}

fn extent(points: &[[f64; 2]], axis: usize) -> Interval {
    let mut interval = Interval::from_ends(|direction| {
        let farthest = points
            .iter()
            .map(|point| direction * point[axis])
            .fold(f64::NEG_INFINITY, f64::max);
        Some(direction * farthest).filter(|end| is_inside(*end, axis))
    });
    interval.lower = interval.lower.or((axis == 1).then_some(0.0));
    interval
}

/// The cost as a function of the mass and width of the lightest pole, γ and g.
///
/// A free coupling can make a second pole. Without the demand that none is lighter, any pole could
/// be added to an amplitude that still has the true one.
struct ByPole<'a> {
    shape: &'a KShape,
    cost: &'a dyn Cost,
}

impl ByPole<'_> {
    fn parameters(&self, x: &[f64]) -> [f64; 4] {
        let [alpha, beta] = self.shape.with_pole(
            Pole {
                mass: x[0],
                width: x[1],
            },
            x[2],
            x[3],
        );
        [alpha, beta, x[2], x[3]]
    }

    /// By how much another pole is lighter.
    fn undercut(&self, x: &[f64]) -> f64 {
        const ROUNDING: f64 = 1e-6;
        let lightest = self
            .shape
            .poles(&self.parameters(x))
            .map(|root| root.pole.mass)
            .fold(x[0], f64::min);
        (x[0] - lightest - ROUNDING).max(0.0)
    }
}

impl Cost for ByPole<'_> {
    fn value(&self, x: &[f64]) -> f64 {
        let parameters = self.parameters(x);
        self.cost.value(&parameters)
            + (parameters[1].min(0.0).hypot(self.undercut(x)) / SOFTNESS).powi(2)
    }

    /// The chain rule, with Gauss–Newton curvature.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let parameters = self.parameters(x);
        let mut jacobian = Matrix4::zeros();
        differences(x, FIRST_STEP, jacobian.as_mut_slice(), |x, out| {
            out.copy_from_slice(&self.parameters(x))
        });
        let (mut slope, mut bend) = (Vector4::zeros(), Matrix4::zeros());
        let mut value = self
            .cost
            .expand(&parameters, slope.as_mut_slice(), bend.as_mut_slice());
        (slope, bend) = (jacobian.tr_mul(&slope), jacobian.tr_mul(&bend) * jacobian);
        let mut penalise = |excess: f64, direction: Vector4<f64>| {
            value += (excess / SOFTNESS).powi(2);
            slope += direction * (2.0 * excess / SOFTNESS.powi(2));
            bend += direction * direction.transpose() * (2.0 / SOFTNESS.powi(2));
        };
        if parameters[1] < 0.0 {
            penalise(parameters[1], jacobian.row(1).transpose());
        }
        if self.undercut(x) > 0.0 {
            let mut direction = Vector4::zeros();
            let excess = (|x: &[f64]| self.undercut(x)).gradient(x, direction.as_mut_slice());
            penalise(excess, direction);
        }
        gradient.copy_from_slice(slope.as_slice());
        curvature.copy_from_slice(bend.as_slice());
        value
    }
}
