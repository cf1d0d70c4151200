//! A form's cost as a function of its pole's mass and width, and the profiles of those two.
//!
//! The parameters are the mass, the width and the form's further terms.

use super::binned_form::{BinnedForm, FormCost, minimiser_within};
use super::quantity::Quantity;
use super::restarts::cotangent_step;
use super::scan::{HeldFits, Profile, Scan};
use crate::forms::form::PoleForm;
use crate::response::binning::Phasor;
use crate::stats::cost::{Cost, FIRST_STEP};
use crate::stats::minimiser::{Minimiser, Minimum};
use nalgebra::{Const, SMatrix, SVector};
use num_complex::Complex64;
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::Root;
use std::array::from_fn;
use std::sync::LazyLock;

/// A profile point that creeps along a limit gains nothing visible after this many steps.
const MOST_STEPS: usize = 30;
/// In the pole's parameters the limits are no simple bounds. Passing one by this much, in β or in
/// GeV, costs one unit of χ².
const SOFTNESS: f64 = 0.003;
/// The fall in χ² below which the fit of a point of a profile ends.
const PROFILE_TOLERANCE: f64 = 1e-4;
/// Where a restarted fit tries the mass and the width, in GeV.
const STARTS: [&[f64]; 2] = [
    &[1.95, 2.04, 2.1, 2.16, 2.22, 2.28, 2.35, 2.45, 2.7],
    &[0.025, 0.06, 0.12, 0.2, 0.33, 0.6, 1.1],
];

const TURNS_PER_BIN: usize = 12;
/// cotδ₀ in even steps of δ₀.
static TURNS: LazyLock<[f64; TURNS_PER_BIN]> =
    LazyLock::new(|| from_fn(|step| cotangent_step(step, TURNS_PER_BIN)));

/// `further`, with `first` as its first two parameters.
pub(super) fn joined<const N: usize>(first: [f64; 2], further: &[f64; N]) -> [f64; N] {
    from_fn(|j| first.get(j).copied().unwrap_or(further[j]))
}

fn pole_of(x: &[f64]) -> Pole {
    Pole {
        mass: x[0],
        width: x[1],
    }
}

/// The points of a `row` that no neighbour undercuts, in the order of their values.
fn lowest_valleys<const N: usize>(row: &[(f64, [f64; N])]) -> impl Iterator<Item = [f64; N]> {
    let is_valley = |&at: &usize| {
        let neighbours = &row[at.saturating_sub(1)..row.len().min(at + 2)];
        neighbours.iter().all(|other| row[at].0 <= other.0)
    };
    let mut valleys = Vec::from_iter((0..row.len()).filter(is_valley));
    valleys.sort_by(|&a, &b| row[a].0.total_cmp(&row[b].0));
    valleys.into_iter().map(|at| row[at].1)
}

/// A further term can make a second pole. Without the demand that none is lighter, any pole could be
/// added to an amplitude that still has the true one.
pub(super) struct ByPole<'a, F: PoleForm<N>, const N: usize> {
    pub(super) binned: &'a BinnedForm<F, N>,
    pub(super) cost: FormCost<'a, F, N>,
}

impl<F: PoleForm<N>, const N: usize> ByPole<'_, F, N> {
    /// Those of the form.
    fn parameters(&self, x: &[f64]) -> [f64; N] {
        self.binned.form.with_pole(pole_of(x), &from_fn(|j| x[j]))
    }

    pub(super) fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        self.binned.phases(&self.parameters(x))
    }

    /// With the mass and the width within their ranges.
    pub(super) fn minimiser(&self) -> Minimiser<Const<N>> {
        let mut limits = self.binned.form.limits();
        limits[..2].copy_from_slice(&Quantity::OF_POLE.map(Quantity::range));
        minimiser_within(limits).with_steps(MOST_STEPS)
    }

    /// The lowest of the minima downhill from the `starts` at which no other pole is lighter.
    pub(super) fn lowest(
        &self,
        minimiser: &Minimiser<Const<N>>,
        starts: impl IntoIterator<Item = [f64; N]>,
    ) -> Option<Minimum<Const<N>>> {
        let descent = |start: [f64; N]| (self.descend(minimiser, &start, false), start);
        let mut descents = Vec::from_iter(starts.into_iter().map(descent));
        descents.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        let mut descents = descents.into_iter();
        let (unwatched, start) = descents.next()?;
        let mut lowest = self.without_rival(minimiser, &start, unwatched);
        for (unwatched, start) in descents {
            // To avoid a rival can only raise a minimum.
            if unwatched.value < lowest.value {
                lowest = lowest.or_lower(self.without_rival(minimiser, &start, unwatched));
            }
        }
        Some(lowest)
    }

    /// The same for one start.
    pub(super) fn minimise(
        &self,
        minimiser: &Minimiser<Const<N>>,
        start: &[f64],
    ) -> Minimum<Const<N>> {
        self.without_rival(minimiser, start, self.descend(minimiser, start, false))
    }

    fn descend(
        &self,
        minimiser: &Minimiser<Const<N>>,
        start: &[f64],
        watches_rivals: bool,
    ) -> Minimum<Const<N>> {
        let is_held = from_fn(|j| minimiser.is_fixed(j));
        let at_pole = |pole| self.binned.form.loop_function().at_pole(pole);
        let cost = Penalised {
            by_pole: self,
            watches_rivals,
            is_held,
            at_held_pole: minimiser
                .fixed_values::<2>()
                .map(|pole| at_pole(pole_of(&pole))),
        };
        minimiser.minimise(&cost as &dyn Cost, start)
    }

    /// The search for other poles is most of a step's cost, and there seldom is one. So it joins the descent
    /// from `start` only if that has ended `unwatched` beside a lighter pole.
    fn without_rival(
        &self,
        minimiser: &Minimiser<Const<N>>,
        start: &[f64],
        unwatched: Minimum<Const<N>>,
    ) -> Minimum<Const<N>> {
        let descend = |start: &[f64]| self.descend(minimiser, start, true);
        let is_allowed = |x: &[f64]| self.rival(x[0], &self.parameters(x)).is_none();
        if is_allowed(unwatched.x.as_slice()) {
            return unwatched;
        }
        let watched = descend(start);
        let further = (2..N).find(|j| !minimiser.is_fixed(*j));
        let Some(further) = further.filter(|_| !is_allowed(watched.x.as_slice())) else {
            return watched;
        };
        // A rival can appear at once, as when two virtual states meet. No slope then leads away from it.
        let way_out = |side: f64| {
            let steps = (0..9).map(|doublings| side * 0.05 * 2_f64.powi(doublings));
            let along = SVector::<f64, N>::from_fn(|j, _| f64::from(j == further));
            let mut moved = steps.map(|step| unwatched.x + along * step);
            moved.find(|x| is_allowed(x.as_slice()))
        };
        let outside = [-1.0, 1.0].into_iter().filter_map(way_out);
        outside
            .map(|x| descend(x.as_slice()))
            .fold(watched, Minimum::or_lower)
    }

    /// The lightest pole, if it is lighter than `mass`.
    fn rival(&self, mass: f64, parameters: &[f64; N]) -> Option<Root> {
        const ROUNDING: f64 = 1e-6;
        let roots = self.binned.form.roots(parameters);
        roots
            .filter(|root| F::RULE.prefers(root) && root.pole.mass < mass - ROUNDING)
            .min_by(|a, b| a.pole.mass.total_cmp(&b.pole.mass))
    }

    /// Where a fit with this `pole` may start, each with its rough cost. The third term turns the phase of each of
    /// a few bins in even steps of `stride` [`TURNS`], since a phase that falls steeply within a bin has a narrow valley.
    fn starts_at(&self, pole: [f64; 2], stride: usize) -> Vec<(f64, [f64; N])> {
        let form = &self.binned.form;
        let [s, function, _] = form.loop_function().at_pole(pole_of(&pole));
        let with_pole = |x: &[f64; N]| form.with_zero([s, function], x);
        let third = |term: f64| from_fn(|j| term * f64::from(j == 2));
        let mut points = Vec::from_iter(form.starts().iter().map(with_pole));
        if let [_, (least_slope, _), (low, high), ..] = form.limits()[..] {
            let ends = [0.0, 1.0].map(|term| with_pole(&third(term)));
            for &node in &self.binned.sample_nodes {
                let [none, one] = ends.each_ref().map(|x| F::cotangent(node, x).0);
                let terms = TURNS
                    .iter()
                    .skip(stride / 2)
                    .step_by(stride)
                    .map(|cotangent| (cotangent - none) / (one - none));
                let within = terms.filter(|term| (low..high).contains(term));
                let scanned = within.map(|term| with_pole(&third(term)));
                points.extend(scanned.filter(|x| x[1] >= least_slope));
            }
        }
        let mut values = vec![0.0; points.len()];
        self.cost.rough_values(&points, &mut values);
        let starts = points.iter().map(|x| joined(pole, x));
        values.into_iter().zip(starts).collect()
    }

    /// The finest such starts. Those that differ only in the third term come first, in its order.
    fn row_at(&self, pole: [f64; 2]) -> Vec<(f64, [f64; N])> {
        let has_fourth = |x: &[f64; N]| x.iter().skip(3).any(|term| *term != 0.0);
        let third = |x: &[f64; N]| x.get(2).copied().unwrap_or(0.0);
        let mut row = self.starts_at(pole, 1);
        row.sort_by(|(_, a), (_, b)| {
            has_fourth(a)
                .cmp(&has_fourth(b))
                .then(third(a).total_cmp(&third(b)))
        });
        row
    }

    /// The best fit with this `pole`. One of its starts has the further terms of `best`.
    pub(super) fn held_at(&self, pole: [f64; 2], best: &[f64; N]) -> Minimum<Const<N>> {
        let held = self.holding(pole).with_steps(4 * MOST_STEPS);
        let row = self.row_at(pole);
        // Three terms are all on the row, but more have other ways down.
        let others = (N > 3).then(|| self.binned.form.starts());
        let further = others.into_iter().flatten().chain([*best]);
        let starts = lowest_valleys(&row)
            .take(2)
            .chain(further.map(|x| joined(pole, &x)));
        let found = self.lowest(&held, starts);
        found.unwrap_or_else(|| self.minimise(&held, &joined(pole, best)))
    }

    /// The fits with this `pole` from the third term's lowest few valleys.
    pub(super) fn minima_at(&self, pole: [f64; 2]) -> Vec<Minimum<Const<N>>> {
        let (held, row) = (
            self.holding(pole).with_steps(4 * MOST_STEPS),
            self.row_at(pole),
        );
        let starts = lowest_valleys(&row).take(4);
        starts.map(|start| self.minimise(&held, &start)).collect()
    }

    pub(super) fn holding(&self, [mass, width]: [f64; 2]) -> Minimiser<Const<N>> {
        self.minimiser().fixed(0, mass).fixed(1, width)
    }

    /// The best fits from the lowest two valleys along these `poles`.
    fn restarted(
        &self,
        minimiser: &Minimiser<Const<N>>,
        poles: impl Iterator<Item = [f64; 2]>,
    ) -> Option<Minimum<Const<N>>> {
        let lowest_at = |pole| {
            let starts = self.starts_at(pole, 3).into_iter();
            starts.min_by(|a, b| a.0.total_cmp(&b.0))
        };
        let row = Vec::from_iter(poles.filter_map(lowest_at));
        self.lowest(minimiser, lowest_valleys(&row).take(2))
    }

    /// The resonance that fits best within the ranges. `best` are the form's fitted parameters, and
    /// `resonance` their pole if it is one.
    pub(super) fn best_resonance(
        &self,
        resonance: Option<[f64; 2]>,
        best: &[f64; N],
    ) -> Minimum<Const<N>> {
        let within = self.minimiser();
        let found = self.minimise(&within, &joined(resonance.unwrap_or([2.1, 0.2]), best));
        let poles = STARTS[0].iter().map(|mass| [*mass, 0.15]);
        let others = resonance.is_none().then(|| self.restarted(&within, poles));
        others.flatten().into_iter().fold(found, Minimum::or_lower)
    }

    /// Of the mass or of the width, around the `best` resonance.
    pub(super) fn profile(
        &self,
        quantity: Quantity,
        best: Minimum<Const<N>>,
    ) -> Box<dyn Profile + '_> {
        const LARGEST_ERROR: f64 = 0.1;
        let (held, minimiser) = (quantity.parameter(), self.minimiser());
        let error = minimiser
            .quick_covariance(&best)
            .map_or(LARGEST_ERROR, |all| all[(held, held)].sqrt());
        Box::new(Scan {
            quantity,
            best,
            error: error.min(LARGEST_ERROR),
            fits: HeldPole {
                by_pole: self,
                minimiser: minimiser.with_tolerance(PROFILE_TOLERANCE),
                held,
            },
        })
    }
}

/// The fits with the mass or the width held.
struct HeldPole<'a, F: PoleForm<N>, const N: usize> {
    by_pole: &'a ByPole<'a, F, N>,
    minimiser: Minimiser<Const<N>>,
    held: usize,
}

impl<F: PoleForm<N>, const N: usize> HeldFits<N> for HeldPole<'_, F, N> {
    fn held_at(&self, value: f64, start: &[f64]) -> Minimum<Const<N>> {
        let minimiser = self.minimiser.clone().fixed(self.held, value);
        self.by_pole.minimise(&minimiser, start)
    }

    fn restarted_at(&self, value: f64) -> Option<Minimum<Const<N>>> {
        let poles = STARTS[1 - self.held]
            .iter()
            .map(|&other| from_fn(|j| if j == self.held { value } else { other }));
        let minimiser = self.minimiser.clone().fixed(self.held, value);
        self.by_pole.restarted(&minimiser, poles)
    }

    fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        self.by_pole.phases(x)
    }
}

/// The cost, with a penalty for a β below its limit and, if it `watches_rivals`, for a lighter pole.
struct Penalised<'a, F: PoleForm<N>, const N: usize> {
    by_pole: &'a ByPole<'a, F, N>,
    watches_rivals: bool,
    /// The derivatives by these parameters are left at zero.
    is_held: [bool; N],
    /// s, L and dL/ds, if the mass and the width are both held.
    at_held_pole: Option<[Complex64; 3]>,
}

impl<F: PoleForm<N>, const N: usize> Cost for Penalised<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        self.expand(x, &mut [0.0; N], [[0.0; N]; N].as_flattened_mut())
    }

    /// The chain rule, with Gauss–Newton curvature.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let (form, x) = (&self.by_pole.binned.form, from_fn::<_, N, _>(|j| x[j]));
        let [s, function, function_slope] = self
            .at_held_pole
            .unwrap_or_else(|| form.loop_function().at_pole(pole_of(&x)));
        let parameters = form.with_zero([s, function], &x);
        let step = |j: usize| FIRST_STEP * x[j].abs().max(0.1);
        let moved = |j: usize, side: f64| {
            let mut x = x;
            x[j] += side * step(j);
            let near = pole_of(&x).s();
            form.with_zero([near, function + function_slope * (near - s)], &x)
        };
        let (mut above, mut jacobian) = ([parameters; N], SMatrix::<f64, N, N>::zeros());
        for j in (0..N).filter(|j| !self.is_held[*j]) {
            above[j] = moved(j, 1.0);
            let change = SVector::from(above[j]) - SVector::from(moved(j, -1.0));
            jacobian.set_column(j, &(change * (0.5 / step(j))));
        }

        let (mut slope, mut bend) = (SVector::<f64, N>::zeros(), SMatrix::<f64, N, N>::zeros());
        let cost = &self.by_pole.cost;
        let mut value = cost.expand(&parameters, slope.as_mut_slice(), bend.as_mut_slice());
        (slope, bend) = (jacobian.tr_mul(&slope), jacobian.tr_mul(&bend) * jacobian);
        let mut penalise = |excess: f64, direction: SVector<f64, N>| {
            value += (excess / SOFTNESS).powi(2);
            slope += direction * (2.0 * excess / SOFTNESS.powi(2));
            bend += direction * direction.transpose() * (2.0 / SOFTNESS.powi(2));
        };
        let shortfall = parameters[1] - form.limits()[1].0;
        if shortfall < 0.0 {
            penalise(shortfall, jacobian.row(1).transpose());
        }
        let rival = self
            .watches_rivals
            .then(|| self.by_pole.rival(x[0], &parameters));
        if let Some(rival) = rival.flatten() {
            let fractions = above.each_ref().map(|moved| form.fraction(moved));
            let followed = form.loop_function().follow(&fractions, rival);
            let direction = SVector::from_fn(|j, _| {
                let there = followed[j].or_else(|| self.by_pole.rival(x[0], &above[j]));
                let shift = there.map_or(0.0, |root| root.pole.mass - rival.pole.mass);
                f64::from(j == 0) - shift / step(j)
            });
            penalise(x[0] - rival.pole.mass, direction);
        }
        gradient.copy_from_slice(slope.as_slice());
        curvature.copy_from_slice(bend.as_slice());
        value
    }
}
