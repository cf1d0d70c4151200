//! The K-matrix fit with g₁ = g₂ = 0, and the region of its pole.

use super::bin_weights::BinWeights;
use super::estimator::{PhaseObjective, Phasor};
use super::form::{Form, FormCost, LARGEST_COTANGENT, TOLERANCE};
use super::k_shape::{KShape, Root};
use super::levels::{CONFIDENCE_68, CONFIDENCE_95};
use super::outline::Outline;
use super::restarts::{Restarts, cotangent_step};
use super::result::{FitQuality, PoleResult};
use crate::math::cost::Cost;
use crate::math::minimiser::{Minimiser, Minimum};
use crate::math::profile::Interval;
use crate::physics::constants::{LISTED_MASS, LISTED_WIDTH};
use crate::physics::kinematics::{Pair, Pole};
use nalgebra::Const;

/// α and β of [`KShape`].
pub(crate) type Point = [f64; 2];

pub(crate) const LISTED_POLE: Pole = Pole {
    mass: LISTED_MASS,
    width: LISTED_WIDTH,
};
/// The limit on β, a width of about 10 MeV. The bins do not resolve a narrower state.
pub(super) const STEEPEST: f64 = 50.0;
const PHASE_STARTS: usize = 18;
/// dδ₀/ds in the middle of the bins, in GeV⁻².
const SLOPE_STARTS: [f64; 6] = [0.0, 0.6, 1.5, 3.0, 7.0, 20.0];

pub(super) struct PoleFitter {
    form: Form<KShape, 2>,
    restarts: Restarts<2>,
    minimiser: Minimiser<Const<2>>,
}

impl PoleFitter {
    /// `masses` is the range of the bins above threshold.
    pub(super) fn new(pair: Pair, (low, high): (f64, f64), weights: &BinWeights) -> Self {
        let form = Form::new(KShape::new(pair, 0.5 * (low + high)), weights);
        let restarts = Restarts::new(
            &form,
            [PHASE_STARTS, SLOPE_STARTS.len()],
            |[phase, slope]| {
                let alpha = cotangent_step(phase, PHASE_STARTS);
                [
                    alpha,
                    (SLOPE_STARTS[slope] * (1.0 + alpha * alpha)).min(STEEPEST),
                ]
            },
        );
        let minimiser = Minimiser::of_dimension(Const::<2>)
            .bounded(0, -LARGEST_COTANGENT, LARGEST_COTANGENT)
            .bounded(1, 0.0, STEEPEST)
            .with_tolerance(TOLERANCE);
        Self {
            form,
            restarts,
            minimiser,
        }
    }

    pub(super) fn shape(&self) -> &KShape {
        &self.form.shape
    }

    pub(super) fn point_of(&self, pole: Pole) -> Point {
        self.shape().with_pole(pole, 0.0, 0.0)
    }

    pub(super) fn phases(&self, point: Point) -> Vec<Phasor> {
        self.form.phases(&point)
    }

    pub(super) fn fit<'a>(&'a self, objective: &'a dyn PhaseObjective) -> PoleFit<'a> {
        let cost = self.form.cost(objective);
        PoleFit {
            best: self.restarts.minimise(&self.minimiser, &cost),
            cost,
            fitter: self,
        }
    }
}

pub(super) struct PoleFit<'a> {
    fitter: &'a PoleFitter,
    cost: FormCost<'a, KShape, 2>,
    best: Minimum<Const<2>>,
}

impl PoleFit<'_> {
    pub(super) fn point(&self) -> Point {
        self.best.x.into()
    }

    /// Δχ² of a hypothesis.
    pub(super) fn rise_at(&self, point: Point) -> f64 {
        (self.cost.value(&point) - self.best.value).max(0.0)
    }

    /// The edge of the region within which Δχ² is below `rise`.
    pub(super) fn outline<'a>(&'a self, rise: &'a dyn Fn(Point) -> f64) -> Outline<'a> {
        let covariance = self.fitter.minimiser.quick_covariance(&self.best);
        let size = rise(self.point());
        let share = move |point| self.rise_at(point) / rise(point);
        Outline::new(
            self.fitter.shape(),
            self.point(),
            covariance.map(|covariance| covariance * size),
            Box::new(share),
        )
    }

    /// The pole, with the extent of the region of `rise` as its intervals.
    pub(super) fn result(
        &self,
        rise: &dyn Fn(Point) -> f64,
        informative_bins: usize,
    ) -> PoleResult {
        let fit = self
            .cost
            .quality(&self.fitter.minimiser, &self.best, informative_bins);
        let [alpha, beta] = self.point();
        let mut result = PoleResult::new(self.fitter.shape(), &[alpha, beta, 0.0, 0.0], fit);
        if let Some((mass, width)) = result.mass.zip(result.width) {
            // At threshold the pole's mass turns back, so its extreme need not lie on the edge.
            let reaching = |Interval { lower, upper }, value: f64| Interval {
                lower: lower.map(|end| end.min(value)),
                upper: upper.map(|end| end.max(value)),
            };
            let [masses, widths] = self.outline(rise).extent();
            (result.mass_interval, result.width_interval) =
                (reaching(masses, mass), reaching(widths, width));
        }
        result
    }

    /// Adds the contours of `rises`, for 68% and 95%, and the curve at `masses`.
    pub(super) fn draw(
        &self,
        result: &mut PoleResult,
        rises: [&dyn Fn(Point) -> f64; 2],
        masses: &[f64],
    ) {
        if result.fit.is_undetermined() {
            return;
        }
        let regions = [CONFIDENCE_68, CONFIDENCE_95].into_iter().zip(rises);
        result.contours = regions
            .map(|(confidence, rise)| self.outline(rise).contour(confidence))
            .collect();
        result.curve = self.cost.curve(&self.fitter.minimiser, &self.best, masses);
    }
}

impl PoleResult {
    /// Without intervals, contours or curve.
    pub(super) fn new(shape: &KShape, x: &[f64; 4], fit: FitQuality) -> Self {
        let known = !fit.is_undetermined();
        let root: Option<Root> = known.then(|| shape.pole(x)).flatten();
        let (couplings, g2) = shape.couplings(x);
        let [m_r, g0, g1] = couplings.map(|value| value.filter(|_| known));
        Self {
            mass: root.map(|root| root.pole.mass),
            width: root.map(|root| root.pole.width),
            kind: root.map(|root| root.kind),
            mass_interval: Interval::default(),
            width_interval: Interval::default(),
            m_r,
            g0,
            g1,
            g2,
            fit,
            contours: Vec::new(),
            curve: Vec::new(),
        }
    }
}
