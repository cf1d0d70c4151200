//! The K-matrix fit with g₁, g₂ or both free.

use super::bin_weights::BinWeights;
use super::estimator::PhaseObjective;
use super::form::{Form, LARGEST_COTANGENT, TOLERANCE};
use super::k_shape::KShape;
use super::levels::{CONFIDENCE_68, CONFIDENCE_95, nominal_rise_of_two};
use super::pole::{LISTED_POLE, Point, STEEPEST};
use super::result::{Contour, PoleKind, PoleResult};
use crate::math::cost::Cost;
use crate::math::minimiser::{Minimiser, Minimum};
use crate::physics::kinematics::Pole;
use nalgebra::Const;

/// Of γ and g in [`KShape`].
const LIMITS: [f64; 2] = [5.0, 50.0];
const STARTS: [f64; 5] = [0.0, -0.5, 0.5, -1.5, 1.5];
/// In GeV.
const MASSES: (f64, f64) = (1.9, 3.0);
const WIDTHS: (f64, f64) = (0.005, 1.2);
const CONTOUR_POINTS: usize = 72;
/// The β below zero that costs one unit of χ². In the pole's parameters β ≥ 0 is no simple bound.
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

        let by_pole = |x: &[f64]| {
            let [alpha, beta] = shape.with_pole(
                Pole {
                    mass: x[0],
                    width: x[1],
                },
                x[2],
                x[3],
            );
            cost.value(&[alpha, beta, x[2], x[3]]) + (beta.min(0.0) / SOFTNESS).powi(2)
        };
        let in_plane = self.minimiser(MASSES, WIDTHS);
        let Pole { mass, width } = LISTED_POLE;
        let listed = self.restarted(
            &in_plane.clone().fixed(0, mass).fixed(1, width),
            &by_pole,
            [mass, width],
        );
        if let (Some(PoleKind::Resonance), Some(mass), Some(width)) =
            (result.kind, result.mass, result.width)
        {
            let centre = in_plane.minimise(&by_pole, &[mass, width, best.x[2], best.x[3]]);
            [result.mass_interval, result.width_interval] =
                [0, 1].map(|j| in_plane.minos(&by_pole, &centre, j, 1.0));
            let contour = |confidence: f64| {
                let points = in_plane.contour(
                    &by_pole,
                    &centre,
                    [0, 1],
                    nominal_rise_of_two(confidence),
                    CONTOUR_POINTS,
                )?;
                let inside =
                    |value: f64, (low, high): (f64, f64)| low + 1e-9 < value && value < high - 1e-9;
                let closed = points
                    .iter()
                    .all(|&[mass, width]| inside(mass, MASSES) && inside(width, WIDTHS));
                Some(Contour {
                    confidence,
                    closed,
                    points,
                })
            };
            result.contours = [CONFIDENCE_68, CONFIDENCE_95]
                .into_iter()
                .filter_map(contour)
                .collect();
        }
        (result, (listed.value - best.value).max(0.0))
    }
}
