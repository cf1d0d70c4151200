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
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::Root;
use std::array::from_fn;

/// A profile point that creeps along a limit gains nothing visible after this many steps.
pub(super) const MOST_STEPS: usize = 30;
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

    /// The minimum downhill from `start` at which no other pole is lighter.
    pub(super) fn minimise(
        &self,
        minimiser: &Minimiser<Const<N>>,
        start: &[f64],
    ) -> Minimum<Const<N>> {
        let descend = |start: &[f64], watches_rivals| {
            let cost = Penalised {
                by_pole: self,
                watches_rivals,
            };
            minimiser.minimise(&cost as &dyn Cost, start)
        };
        let is_allowed = |x: &[f64]| self.rival(x[0], &self.parameters(x)).is_none();
        // The search for other poles is most of a step's cost, and there seldom is one.
        let unwatched = descend(start, false);
        if is_allowed(unwatched.x.as_slice()) {
            return unwatched;
        }
        let watched = descend(start, true);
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
            .map(|x| descend(x.as_slice(), true))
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

    /// The best of the third terms that, beside this `pole`, turn the phase at one of the `masses` in even steps.
    /// A phase that falls steeply in an outer bin has a narrow valley, which no fixed start would find.
    pub(super) fn scanned(&self, pole: [f64; 2], masses: [f64; 2]) -> Option<[f64; N]> {
        const STEPS: usize = 12;
        let form = &self.binned.form;
        let [s, function, _] = form.loop_function().at_pole(pole_of(&pole));
        let with_term =
            |term: f64| form.with_zero([s, function], &from_fn(|j| term * f64::from(j == 2)));
        let of_mass = |mass: f64| {
            let node = form.node(mass);
            let [none, one] = [0.0, 1.0].map(|term| F::cotangent(node, &with_term(term)).0);
            (0..STEPS).map(move |step| (cotangent_step(step, STEPS) - none) / (one - none))
        };
        let [_, (least_slope, _), (low, high), ..] = form.limits()[..] else {
            return None;
        };
        let terms = masses
            .into_iter()
            .flat_map(of_mass)
            .filter(|term| (low..high).contains(term));
        let points = Vec::from_iter(terms.map(with_term).filter(|x| x[1] >= least_slope));
        let mut values = vec![0.0; points.len()];
        self.cost.values::<true>(&points, &mut values);
        let best = points
            .into_iter()
            .zip(values)
            .min_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(x, _)| x)
    }

    /// The best fits from the lowest two valleys along these `poles`, with the further terms at their starts.
    fn restarted(
        &self,
        minimiser: &Minimiser<Const<N>>,
        poles: impl Iterator<Item = [f64; 2]>,
    ) -> Option<Minimum<Const<N>>> {
        let form = &self.binned.form;
        let further = form.starts();
        let mut values = vec![0.0; further.len()];
        let lowest_at = |pole: [f64; 2]| {
            let [s, function, _] = form.loop_function().at_pole(pole_of(&pole));
            let points = Vec::from_iter(further.iter().map(|x| form.with_zero([s, function], x)));
            self.cost.values::<true>(&points, &mut values);
            let best = (0..values.len()).min_by(|&a, &b| values[a].total_cmp(&values[b]))?;
            Some((values[best], joined(pole, &further[best])))
        };
        let row: Vec<_> = poles.filter_map(lowest_at).collect();
        let is_valley = |&at: &usize| {
            let neighbours = &row[at.saturating_sub(1)..row.len().min(at + 2)];
            neighbours.iter().all(|other| row[at].0 <= other.0)
        };
        let mut valleys: Vec<_> = (0..row.len()).filter(is_valley).collect();
        valleys.sort_by(|&a, &b| row[a].0.total_cmp(&row[b].0));
        let found = valleys.iter().take(2);
        found
            .map(|&at| self.minimise(minimiser, &row[at].1))
            .reduce(Minimum::or_lower)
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
}

impl<F: PoleForm<N>, const N: usize> Cost for Penalised<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        self.expand(x, &mut [0.0; N], [[0.0; N]; N].as_flattened_mut())
    }

    /// The chain rule, with Gauss–Newton curvature.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let (form, x) = (&self.by_pole.binned.form, from_fn::<_, N, _>(|j| x[j]));
        let [s, function, function_slope] = form.loop_function().at_pole(pole_of(&x));
        let parameters = form.with_zero([s, function], &x);
        let step = |j: usize| FIRST_STEP * x[j].abs().max(0.1);
        let moved = |j: usize, side: f64| {
            let mut x = x;
            x[j] += side * step(j);
            let near = pole_of(&x).s();
            form.with_zero([near, function + function_slope * (near - s)], &x)
        };
        let [above, below] = [1.0, -1.0].map(|side| from_fn::<_, N, _>(|j| moved(j, side)));
        let jacobian =
            SMatrix::<f64, N, N>::from_fn(|i, j| (above[j][i] - below[j][i]) / (2.0 * step(j)));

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
