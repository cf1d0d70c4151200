//! The fit of a form with more than two parameters. A hypothesis is the pole's mass and width, and the
//! further parameters are fitted anew for each.

use super::binned_form::BinnedForm;
use super::by_pole::{ByPole, joined};
use super::critical_values::CriticalValues;
use super::pole::{Critical, Point, PoleFit, PoleFitter, best_fit, profile_intervals, resonance};
use super::quantity::Quantity;
use super::restarts::{Restarts, cotangent_step};
use super::result::{Contour, CurvePoint, PoleResult};
use super::scan::Profile;
use super::two_parameters::TwoParameters;
use crate::forms::form::PoleForm;
use crate::forms::polynomial::Polynomial;
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::minimiser::Minimum;
use crate::stats::profile::{Interval, first_crossing};
use nalgebra::{Const, SVector};
use semilep_physics::kinematics::Pole;
use std::array::from_fn;
use std::f64::consts::FRAC_PI_2;

const SLICES: u32 = 32;
const ROUGH_SLICES: u32 = 8;
/// Most descents that take longer creep towards a limit, far above the best fit.
const FIRST_STEPS: usize = 20;
const PHASE_STARTS: usize = 9;

pub(super) struct ProfiledPole<F: PoleForm<N>, const N: usize> {
    binned: BinnedForm<F, N>,
    /// Its best fit is where this one starts.
    simpler: TwoParameters<Polynomial<2>>,
    starts: Vec<[f64; N]>,
    /// Small samples have minima far from that one, which a grid of the phase at three masses finds.
    grid: Option<Restarts<N>>,
}

impl<F: PoleForm<N>, const N: usize> ProfiledPole<F, N> {
    pub(super) fn new(form: F, two_terms: Polynomial<2>, binning: &Binning) -> Self {
        let (binned, (low, high)) = (BinnedForm::new(form, binning), binning.span());
        let masses = [0.17, 0.5, 0.83].map(|share| low + share * (high - low));
        let point = |steps: [usize; N]| {
            let cotangents = from_fn(|at| cotangent_step(steps[at], PHASE_STARTS));
            binned.form.through(masses, cotangents)
        };
        let sides = from_fn(|at| if at < masses.len() { PHASE_STARTS } else { 1 });
        Self {
            starts: binned.form.starts(),
            grid: point([0; N])
                .map(|first| Restarts::new(&binned, sides, |steps| point(steps).unwrap_or(first))),
            binned,
            simpler: TwoParameters::new(two_terms, binning),
        }
    }
}

impl<F: PoleForm<N>, const N: usize> PoleFitter for ProfiledPole<F, N> {
    fn fit<'a>(&'a self, objective: &'a dyn Objective) -> Box<dyn PoleFit + 'a> {
        let (binned, cost) = (&self.binned, self.binned.cost(objective));
        let first = self.simpler.fit(objective).point();
        let starts = self.starts.iter().map(|start| joined(first, start));
        let brief = binned.minimiser.clone().with_steps(FIRST_STEPS);
        let best = match &self.grid {
            Some(grid) => grid.lowest(&brief, &cost, starts.filter(|start| start[2] == 0.0)),
            None => cost.lowest(&brief, starts),
        };
        let best = best.unwrap_or_else(|| {
            // Every descent has ended in a singular minimum, so the simpler form's fit stands.
            let minimiser = binned.minimiser.clone();
            let simpler = (2..N).fold(minimiser, |all, further| all.fixed(further, 0.0));
            simpler.minimise(&cost, &joined(first, &[0.0; N]))
        });
        Box::new(Fit {
            fitter: self,
            by_pole: ByPole { binned, cost },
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
        resonance(&self.fitter.binned.form, &self.best.x.into())
    }

    fn best_resonance(&self) -> Minimum<Const<N>> {
        self.by_pole
            .best_resonance(self.resonance(), &self.best.x.into())
    }

    /// What the bins show for a fit with the pole held, and its Δχ².
    fn shown(&self, found: Minimum<Const<N>>) -> (Vec<Phasor>, f64) {
        let phases = self.by_pole.phases(found.x.as_slice());
        (phases, (found.value - self.best.value).max(0.0))
    }

    /// The widths at which a slice of the region ends, below and above its best fit `centre`.
    fn slice(&self, centre: &[f64], critical: Critical<'_>) -> [Point; 2] {
        const PRECISION: f64 = 1e-2;
        const FIRST_STEP: f64 = 0.15;
        let (width, middle) = (Quantity::Width, Quantity::Width.coordinate(centre[1]));
        [-1.0, 1.0].map(|side| {
            let point = |distance: f64| [centre[0], width.value_at(middle + side * distance)];
            // Each point starts from the one before and from the simpler form, so that the region holds that form's,
            // and from wherever a toy's fit does, so that the toys' critical values apply.
            let mut last = SVector::<f64, N>::from_column_slice(centre);
            let mut share = |distance: f64| {
                let held = self.by_pole.holding(point(distance)).with_tolerance(1e-3);
                let fresh = self.by_pole.minimise(&held, &[0.0; N]);
                let found = self
                    .by_pole
                    .held_at(point(distance), &last.into())
                    .or_lower(fresh);
                last = found.x;
                (found.value - self.best.value) / critical(point(distance))
            };
            let (lowest, room) = (
                share(0.0),
                (width.coordinate(width.limit(side)) - middle).abs(),
            );
            if lowest > 1.0 - PRECISION {
                return point(0.0);
            }
            let rise = |distance| (share(distance) - lowest) / (1.0 - lowest);
            first_crossing(FIRST_STEP, room, PRECISION, rise)
                .map_or([centre[0], width.limit(side)], point)
        })
    }

    /// The edge of a region, in slices of the mass. Rays from the best fit would cut off its bent arms.
    fn traced(&self, critical: Critical<'_>, slices: u32) -> Vec<Point> {
        let profile = self.profile(Quantity::Mass);
        let best_at = |mass: f64| profile.at(mass).parameters;
        let [low, high] = [-1.0, 1.0].map(|side| {
            let end = profile.end(side, &|mass| critical([mass, best_at(mass)[1]]));
            end.unwrap_or(Quantity::Mass.limit(side))
        });
        // They crowd at the ends, where the edge turns.
        let mass = |slice: u32| match slice {
            last if last == slices => high,
            _ => {
                low + (high - low)
                    * (FRAC_PI_2 * f64::from(slice) / f64::from(slices))
                        .sin()
                        .powi(2)
            }
        };
        let (mut edge, upper): (Vec<_>, Vec<_>) = (0..=slices)
            .map(|slice| self.slice(&best_at(mass(slice)), critical).into())
            .unzip();
        edge.extend(upper.into_iter().rev());
        edge.dedup();
        edge
    }
}

impl<F: PoleForm<N>, const N: usize> PoleFit for Fit<'_, F, N> {
    fn best(&self, informative: usize) -> PoleResult {
        best_fit(
            &self.fitter.binned.form,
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
            let found = self.best_resonance();
            [found.x[0], found.x[1]]
        })
    }

    fn held_at(&self, point: Point) -> (Vec<Phasor>, f64) {
        self.shown(self.by_pole.held_at(point, &self.best.x.into()))
    }

    fn minima_at(&self, point: Point) -> Vec<(Vec<Phasor>, f64)> {
        let all = self.by_pole.minima_at(point).into_iter();
        all.map(|found| self.shown(found)).collect()
    }

    fn edge(&self, critical: Critical<'_>) -> Vec<Point> {
        self.traced(critical, ROUGH_SLICES)
    }

    fn profile(&self, quantity: Quantity) -> Box<dyn Profile + '_> {
        self.by_pole.profile(quantity, self.best_resonance())
    }

    fn intervals(&self, critical: &CriticalValues) -> [Interval; 2] {
        self.resonance()
            .map(|_| profile_intervals(self, critical))
            .unwrap_or_default()
    }

    fn contour(&self, critical: Critical<'_>, confidence: f64) -> Option<Contour> {
        let points = self.resonance().map(|_| self.traced(critical, SLICES))?;
        let is_inside = |point: &Point| {
            let mut ranges = Quantity::OF_POLE
                .map(Quantity::range)
                .into_iter()
                .zip(point);
            ranges.all(|((low, high), value)| low < *value && *value < high)
        };
        Some(Contour {
            confidence,
            closed: points.iter().all(is_inside),
            points,
        })
    }

    fn delta0(&self, mass: f64) -> f64 {
        self.fitter.binned.form.delta0(mass, &self.best.x.into())
    }

    fn curve(&self, masses: &[f64]) -> Vec<CurvePoint> {
        self.by_pole.cost.curve(&self.best, masses)
    }
}
