//! The fit of a form that its pole determines. A hypothesis is then just the form's α and β.

use super::binned_form::BinnedForm;
use super::by_pole::ByPole;
use super::critical_values::{CriticalValues, Level};
use super::outline::Outline;
use super::pole::{Critical, Point, PoleFit, PoleFitter, best_fit, profile_intervals, resonance};
use super::quantity::Quantity;
use super::restarts::{Restarts, cotangent_step};
use super::result::{Contour, CurvePoint, PoleResult};
use super::scan::Profile;
use crate::forms::form::PoleForm;
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::cost::Cost;
use crate::stats::minimiser::Minimum;
use crate::stats::profile::Interval;
use nalgebra::Const;
use semilep_physics::kinematics::Pole;

const PHASE_STARTS: usize = 18;
/// dδ₀/ds in the middle of the bins, in GeV⁻².
const SLOPE_STARTS: [f64; 6] = [0.0, 0.6, 1.5, 3.0, 7.0, 20.0];

pub(super) struct TwoParameters<F: PoleForm<2>> {
    pub(super) binned: BinnedForm<F, 2>,
    restarts: Restarts<2>,
}

/// From cotδ₀ and dδ₀/ds in the middle of the bins.
fn point_with(form: &impl PoleForm<2>, alpha: f64, slope: f64) -> Point {
    [
        alpha,
        (slope * (1.0 + alpha * alpha)).min(form.limits()[1].1),
    ]
}

impl<F: PoleForm<2>> TwoParameters<F> {
    pub(super) fn new(form: F, binning: &Binning) -> Self {
        let binned = BinnedForm::new(form, binning);
        let start = |[phase, slope]: [usize; 2]| {
            point_with(
                &binned.form,
                cotangent_step(phase, PHASE_STARTS),
                SLOPE_STARTS[slope],
            )
        };
        Self {
            restarts: Restarts::new(&binned, [PHASE_STARTS, SLOPE_STARTS.len()], start),
            binned,
        }
    }
}

impl<F: PoleForm<2>> PoleFitter for TwoParameters<F> {
    fn fit<'a>(&'a self, objective: &'a dyn Objective) -> Box<dyn PoleFit + 'a> {
        let (binned, cost) = (&self.binned, self.binned.cost(objective));
        Box::new(Fit {
            best: self.restarts.minimise(&binned.minimiser, &cost),
            by_pole: ByPole { binned, cost },
        })
    }

    fn point_of(&self, pole: Pole) -> Point {
        self.binned.form.with_pole(pole, &[0.0; 2])
    }

    /// The phase in the middle of the bins, and the angle of its slope.
    fn coordinates(&self, [alpha, beta]: Point) -> [f64; 2] {
        [1_f64.atan2(alpha), (beta / (1.0 + alpha * alpha)).atan()]
    }

    fn point_at(&self, [phase, slope]: [f64; 2]) -> Point {
        point_with(&self.binned.form, phase.tan().recip(), slope.tan())
    }
}

struct Fit<'a, F: PoleForm<2>> {
    by_pole: ByPole<'a, F, 2>,
    best: Minimum<Const<2>>,
}

impl<F: PoleForm<2>> Fit<'_, F> {
    fn outline<'a>(&'a self, critical: Critical<'a>) -> Outline<'a, F> {
        let (covariance, size) = (
            self.by_pole.binned.minimiser.quick_covariance(&self.best),
            critical(self.point()),
        );
        let share = move |point| self.delta_chi2(point) / critical(point);
        Outline::new(
            &self.by_pole.binned.form,
            self.point(),
            covariance.map(|covariance| covariance * size),
            Box::new(share),
        )
    }
}

impl<F: PoleForm<2>> PoleFit for Fit<'_, F> {
    fn best(&self, informative: usize) -> PoleResult {
        best_fit(
            &self.by_pole.binned.form,
            &self.point(),
            self.by_pole.cost.quality(&self.best, informative),
        )
    }

    fn chi2(&self) -> f64 {
        self.best.value
    }

    fn point(&self) -> Point {
        self.best.x.into()
    }

    fn held_at(&self, point: Point) -> (Vec<Phasor>, f64) {
        let (phases, value) = self.by_pole.cost.with_phases(&point);
        (phases, (value - self.best.value).max(0.0))
    }

    fn delta_chi2(&self, point: Point) -> f64 {
        (self.by_pole.cost.value(&point) - self.best.value).max(0.0)
    }

    fn edge(&self, critical: Critical<'_>) -> Vec<Point> {
        self.outline(critical).points()
    }

    fn profile(&self, quantity: Quantity) -> Box<dyn Profile + '_> {
        let (by_pole, best) = (&self.by_pole, self.point());
        let start = by_pole.best_resonance(resonance(&by_pole.binned.form, &best), &best);
        by_pole.profile(quantity, start)
    }

    /// At one Δχ² they are the extent of the region, which unlike a profile goes on to the real axis.
    fn intervals(&self, critical: &CriticalValues) -> [Interval; 2] {
        if critical.intervals.is_none() {
            return self.outline(&|_| 1.0).extent();
        }
        let form = &self.by_pole.binned.form;
        if resonance(form, &self.point()).is_some() {
            return profile_intervals(self, critical);
        }
        // The lightest and narrowest hypotheses are the nearest to a state on the real axis.
        Quantity::OF_POLE.map(|quantity| {
            let delta_chi2 = critical.interval(quantity, Level::OneSigma, quantity.limit(-1.0));
            self.outline(&|_| delta_chi2).extent()[quantity.parameter()]
        })
    }

    fn contour(&self, critical: Critical<'_>, confidence: f64) -> Option<Contour> {
        Some(self.outline(critical).contour(confidence))
    }

    fn delta0(&self, mass: f64) -> f64 {
        self.by_pole.binned.form.delta0(mass, &self.point())
    }

    fn curve(&self, masses: &[f64]) -> Vec<CurvePoint> {
        self.by_pole.cost.curve(&self.best, masses)
    }
}
