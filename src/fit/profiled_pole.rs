//! The fit of a form with more than two parameters. A hypothesis is the pole's mass and width, and the
//! further parameters are fitted anew for each.

use super::binned_form::{BinnedForm, FormCost, minimiser_within};
use super::pole::{Critical, Point, PoleFit, PoleFitter, best_fit};
use super::result::{Contour, CurvePoint, PoleResult};
use super::two_parameters::TwoParameters;
use crate::forms::form::PoleForm;
use crate::forms::polynomial::Polynomial;
use crate::methods::objective::Objective;
use crate::physics::kinematics::Pole;
use crate::physics::poles::PoleKind;
use crate::response::binning::{Binning, Phasor};
use crate::stats::cost::{Cost, FIRST_STEP, differences};
use crate::stats::minimiser::{Minimiser, Minimum};
use crate::stats::profile::{Interval, Rays};
use nalgebra::{Const, Matrix2, SMatrix, SVector};
use std::array::from_fn;

/// Of the mass and of the width, in GeV.
const RANGES: [(f64, f64); 2] = [(1.9, 3.0), (0.005, 1.2)];
const RAYS: u32 = 60;
const ROUGH_RAYS: u32 = 24;
/// A profile point that creeps along a limit gains nothing visible after this many steps.
const MOST_STEPS: usize = 30;
/// In the pole's parameters the limits are no simple bounds. Passing one by this much, in β or in
/// GeV, costs one unit of χ².
const SOFTNESS: f64 = 0.003;

pub(super) struct ProfiledPole<F: PoleForm<N>, const N: usize> {
    binned: BinnedForm<F, N>,
    /// Its best fit is where this one starts.
    simpler: TwoParameters<Polynomial<2>>,
    starts: Vec<[f64; N]>,
}

/// `further`, with `first` as its first two parameters.
fn joined<const N: usize>(first: [f64; 2], further: &[f64; N]) -> [f64; N] {
    from_fn(|j| first.get(j).copied().unwrap_or(further[j]))
}

impl<F: PoleForm<N>, const N: usize> ProfiledPole<F, N> {
    pub(super) fn new(form: F, two_terms: Polynomial<2>, binning: &Binning) -> Self {
        Self {
            starts: form.starts(),
            binned: BinnedForm::new(form, binning),
            simpler: TwoParameters::new(two_terms, binning),
        }
    }

    /// In the pole's mass and width within these ranges, and the further parameters.
    fn minimiser(&self, pole: [(f64, f64); 2]) -> Minimiser<Const<N>> {
        let mut limits = self.binned.form.limits();
        limits[..2].copy_from_slice(&pole);
        minimiser_within(limits)
    }

    fn restarted(
        &self,
        minimiser: &Minimiser<Const<N>>,
        cost: &dyn Cost,
        first: [f64; 2],
    ) -> Minimum<Const<N>> {
        let from = |start| minimiser.minimise(cost, &joined(first, start));
        self.starts[1..]
            .iter()
            .map(from)
            .fold(from(&self.starts[0]), Minimum::or_lower)
    }
}

impl<F: PoleForm<N>, const N: usize> PoleFitter for ProfiledPole<F, N> {
    fn fit<'a>(&'a self, objective: &'a dyn Objective) -> Box<dyn PoleFit + 'a> {
        let cost = self.binned.cost(objective);
        let best = self.restarted(
            &self.binned.minimiser,
            &cost,
            self.simpler.fit(objective).point(),
        );
        Box::new(Fit {
            fitter: self,
            by_pole: ByPole {
                form: &self.binned.form,
                cost,
            },
            best,
        })
    }

    fn point_of(&self, pole: Pole) -> Point {
        [pole.mass, pole.width]
    }
}

struct Fit<'a, F: PoleForm<N>, const N: usize> {
    fitter: &'a ProfiledPole<F, N>,
    by_pole: ByPole<'a, F, N>,
    best: Minimum<Const<N>>,
}

impl<F: PoleForm<N>, const N: usize> Fit<'_, F, N> {
    fn resonance(&self) -> Option<Point> {
        let root = self.by_pole.form.pole(&self.best.x.into());
        root.filter(|root| root.kind == PoleKind::Resonance)
            .map(|root| [root.pole.mass, root.pole.width])
    }

    fn holding(&self, pole: Point) -> Minimiser<Const<N>> {
        self.fitter.minimiser(pole.map(|value| (value, value)))
    }

    /// The edge of a region around `centre`.
    fn traced(&self, centre: Point, critical: Critical<'_>, rays: u32) -> Vec<Point> {
        let (cost, within): (&dyn Cost, _) = (&self.by_pole, self.fitter.minimiser(RANGES));
        let start = within.minimise(cost, &joined(centre, &self.best.x.into()));
        let ellipse = within
            .quick_covariance(&start)
            .and_then(|all| all.fixed_view::<2, 2>(0, 0).into_owned().cholesky());
        let axes = ellipse.map_or(Matrix2::from_diagonal_element(0.05), |factor| {
            factor.unpack()
        });
        // Each point starts from the one before and from the simpler form, so that the region holds that form's.
        let mut last = start.x;
        let share = |pole: Point| {
            let held = self
                .holding(pole)
                .with_tolerance(1e-3)
                .with_steps(MOST_STEPS);
            let [followed, fresh] =
                [last, SVector::zeros()].map(|start| held.minimise(cost, start.as_slice()));
            let found = followed.or_lower(fresh);
            last = found.x;
            (found.value - self.best.value) / critical(pole)
        };
        Rays {
            centre,
            axes: axes * critical(centre).sqrt(),
            limits: RANGES,
        }
        .contour(rays, share)
    }
}

impl<F: PoleForm<N>, const N: usize> PoleFit for Fit<'_, F, N> {
    fn best(&self, informative: usize) -> PoleResult {
        best_fit(
            self.by_pole.form,
            &self.best.x.into(),
            self.by_pole.cost.quality(&self.best, informative),
        )
    }

    fn chi2(&self) -> f64 {
        self.best.value
    }

    /// Without a resonance in the best fit, the one that fits best.
    fn point(&self) -> Point {
        self.resonance().unwrap_or_else(|| {
            let within = self.fitter.minimiser(RANGES).with_steps(MOST_STEPS);
            let found = self.fitter.restarted(&within, &self.by_pole, [2.1, 0.2]);
            [found.x[0], found.x[1]]
        })
    }

    fn held_at(&self, point: Point) -> (Vec<Phasor>, f64) {
        let found = self.fitter.restarted(
            &self.holding(point).with_steps(4 * MOST_STEPS),
            &self.by_pole,
            point,
        );
        let phases = self
            .fitter
            .binned
            .phases(&self.by_pole.parameters(found.x.as_slice()));
        (phases, (found.value - self.best.value).max(0.0))
    }

    fn edge(&self, critical: Critical<'_>) -> Vec<Point> {
        self.traced(self.point(), critical, ROUGH_RAYS)
    }

    fn extent(&self, critical: Critical<'_>, rough: bool) -> [Interval; 2] {
        let edge = |centre| self.traced(centre, critical, if rough { ROUGH_RAYS } else { RAYS });
        self.resonance()
            .map(edge)
            .map(|edge| [0, 1].map(|axis| extent(&edge, axis)))
            .unwrap_or_default()
    }

    fn contour(&self, critical: Critical<'_>, confidence: f64) -> Option<Contour> {
        let points = self.traced(self.resonance()?, critical, RAYS);
        let closed = points
            .iter()
            .all(|point| (0..2).all(|axis| is_inside(point[axis], axis)));
        Some(Contour {
            confidence,
            closed,
            points,
        })
    }

    fn delta0(&self, mass: f64) -> f64 {
        self.by_pole.form.delta0(mass, &self.best.x.into())
    }

    fn curve(&self, masses: &[f64]) -> Vec<CurvePoint> {
        self.by_pole.cost.curve(&self.best, masses)
    }
}

fn is_inside(value: f64, axis: usize) -> bool {
    let (low, high) = RANGES[axis];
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

/// The cost as a function of the pole's mass and width, and of the further parameters.
///
/// A further parameter can make a second pole. Without the demand that none is lighter, any pole could
/// be added to an amplitude that still has the true one.
struct ByPole<'a, F: PoleForm<N>, const N: usize> {
    form: &'a F,
    cost: FormCost<'a, F, N>,
}

impl<F: PoleForm<N>, const N: usize> ByPole<'_, F, N> {
    fn parameters(&self, x: &[f64]) -> [f64; N] {
        self.form.with_pole(
            Pole {
                mass: x[0],
                width: x[1],
            },
            &from_fn(|j| x[j]),
        )
    }

    /// Negative if β is below its limit.
    fn shortfall(&self, parameters: &[f64; N]) -> f64 {
        (parameters[1] - self.form.limits()[1].0).min(0.0)
    }

    /// By how much another pole is lighter.
    fn undercut(&self, x: &[f64]) -> f64 {
        const ROUNDING: f64 = 1e-6;
        let parameters = self.parameters(x);
        let rivals = self
            .form
            .roots(&parameters)
            .filter(|root| F::RULE.prefers(root));
        (x[0] - rivals.map(|root| root.pole.mass).fold(x[0], f64::min) - ROUNDING).max(0.0)
    }
}

impl<F: PoleForm<N>, const N: usize> Cost for ByPole<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        let parameters = self.parameters(x);
        self.cost.value(&parameters)
            + (self.shortfall(&parameters).hypot(self.undercut(x)) / SOFTNESS).powi(2)
    }

    /// The chain rule, with Gauss–Newton curvature.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let parameters = self.parameters(x);
        let mut jacobian = SMatrix::<f64, N, N>::zeros();
        differences(x, FIRST_STEP, jacobian.as_mut_slice(), |x, out| {
            out.copy_from_slice(&self.parameters(x))
        });
        let (mut slope, mut bend) = (SVector::<f64, N>::zeros(), SMatrix::<f64, N, N>::zeros());
        let mut value = self
            .cost
            .expand(&parameters, slope.as_mut_slice(), bend.as_mut_slice());
        (slope, bend) = (jacobian.tr_mul(&slope), jacobian.tr_mul(&bend) * jacobian);
        let mut penalise = |excess: f64, direction: SVector<f64, N>| {
            value += (excess / SOFTNESS).powi(2);
            slope += direction * (2.0 * excess / SOFTNESS.powi(2));
            bend += direction * direction.transpose() * (2.0 / SOFTNESS.powi(2));
        };
        if self.shortfall(&parameters) < 0.0 {
            penalise(self.shortfall(&parameters), jacobian.row(1).transpose());
        }
        if self.undercut(x) > 0.0 {
            let mut direction = SVector::<f64, N>::zeros();
            let excess = (|x: &[f64]| self.undercut(x)).gradient(x, direction.as_mut_slice());
            penalise(excess, direction);
        }
        gradient.copy_from_slice(slope.as_slice());
        curvature.copy_from_slice(bend.as_slice());
        value
    }
}
