//! The fit of a form's pole, as results, toys and calibration see it.

use super::critical_values::{CriticalValues, Level};
use super::quantity::Quantity;
use super::result::{Contour, CurvePoint, FitQuality, PoleResult};
use super::scan::Profile;
use crate::forms::form::PoleForm;
use crate::methods::objective::Objective;
use crate::response::binning::Phasor;
use crate::stats::profile::Interval;
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::PoleKind;

/// A hypothesis for the pole, in the two parameters that suit the fit: α and β of a form that has no
/// others, and else the pole's mass and width.
pub type Point = [f64; 2];
/// The Δχ² at which a region ends, for each hypothesis.
pub type Critical<'a> = &'a dyn Fn(Point) -> f64;

pub trait PoleFitter: Send + Sync {
    fn fit<'a>(&'a self, objective: &'a dyn Objective) -> Box<dyn PoleFit + 'a>;

    fn point_of(&self, pole: Pole) -> Point;

    /// Of a finite range, in which critical values are tabulated.
    fn coordinates(&self, point: Point) -> [f64; 2] {
        point
    }

    fn point_at(&self, coordinates: [f64; 2]) -> Point {
        coordinates
    }
}

pub trait PoleFit {
    /// The best fit without intervals, contours or curve. `informative` bins have a phase.
    fn best(&self, informative: usize) -> PoleResult;

    fn chi2(&self) -> f64;

    /// The best hypothesis.
    fn point(&self) -> Point;

    /// What the bins show for the best fit that has this pole, and its Δχ².
    fn held_at(&self, point: Point) -> (Vec<Phasor>, f64);

    /// The same for each of the lowest few minima.
    fn minima_at(&self, point: Point) -> Vec<(Vec<Phasor>, f64)> {
        vec![self.held_at(point)]
    }

    fn delta_chi2(&self, point: Point) -> f64 {
        self.held_at(point).1
    }

    /// Points around the edge of a region.
    fn edge(&self, critical: Critical<'_>) -> Vec<Point>;

    /// That of the mass or of the width, among resonances.
    fn profile(&self, quantity: Quantity) -> Box<dyn Profile + '_>;

    /// The 68% intervals of the mass and of the width.
    fn intervals(&self, critical: &CriticalValues) -> [Interval; 2];

    fn contour(&self, critical: Critical<'_>, confidence: f64) -> Option<Contour>;

    /// The fitted δ₀, in radians.
    fn delta0(&self, mass: f64) -> f64;

    /// The fitted δ₀ at `masses`, each with its profile interval.
    fn curve(&self, masses: &[f64]) -> Vec<CurvePoint>;
}

/// The intervals of the mass and of the width, each from its own profile.
pub(super) fn profile_intervals(fit: &dyn PoleFit, critical: &CriticalValues) -> [Interval; 2] {
    let [masses, mut widths] = Quantity::OF_POLE.map(|quantity| {
        fit.profile(quantity)
            .interval(&|at| critical.interval(quantity, Level::OneSigma, at))
    });
    // The width has an end at zero even where its profile is open.
    widths.lower = widths.lower.or(Some(0.0));
    [masses, widths]
}

/// The mass and the width of the form's pole, if that is a resonance.
pub(super) fn resonance<const N: usize>(form: &impl PoleForm<N>, x: &[f64; N]) -> Option<[f64; 2]> {
    form.pole(x)
        .filter(|root| root.kind == PoleKind::Resonance)
        .map(|root| [root.pole.mass, root.pole.width])
}

pub(super) fn best_fit<const N: usize>(
    form: &impl PoleForm<N>,
    x: &[f64; N],
    fit: FitQuality,
) -> PoleResult {
    let known = !fit.is_undetermined();
    let (root, parameters) = (known.then(|| form.pole(x)).flatten(), form.named(x));
    let named = |name| parameters.iter().find(|own| own.0 == name).map(|own| own.1);
    let finite = |value: Option<f64>| value.filter(|value| known && value.is_finite());
    let g0 = finite(named("g0"));
    PoleResult {
        mass: root.map(|root| root.pole.mass),
        width: root.map(|root| root.pole.width),
        kind: root.map(|root| root.kind),
        mass_interval: Interval::default(),
        width_interval: Interval::default(),
        m_r: finite(named("m_r")),
        g0,
        g1: finite(named("g1")).or(g0.map(|_| 0.0)),
        g2: named("g2").unwrap_or(0.0),
        form_parameters: parameters
            .iter()
            .map(|&(name, value)| (name, finite(Some(value))))
            .collect(),
        inverse_scattering_length: finite(Some(form.inverse_scattering_length(x))),
        fit,
        contours: Vec::new(),
        curve: Vec::new(),
    }
}
