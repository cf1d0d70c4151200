//! A form on the nodes of the mass bins: the phases that it gives them, and its cost for an objective.

use super::bin_integrals::{BinIntegrals, Slopes};
use super::result::{CurvePoint, FitQuality};
use crate::forms::form::{Form, Node};
use crate::methods::directions::{Derivatives, Directions, blocks, phasors_of};
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::cost::Cost;
use crate::stats::minimiser::{Minimiser, Minimum, Status};
use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use nalgebra::Const;
use semilep_core::math::lanes::{Complexes, Lanes, WIDTH, vectorised};
use std::array::from_fn;
use std::cell::RefCell;

/// The fall in χ² below which a fit ends.
pub(super) const TOLERANCE: f64 = 1e-5;

pub(super) fn minimiser_within<const N: usize>(limits: [(f64, f64); N]) -> Minimiser<Const<N>> {
    let bounded = |all: Minimiser<_>, (j, (low, high))| all.bounded(j, low, high);
    limits
        .into_iter()
        .enumerate()
        .fold(Minimiser::of_dimension(Const::<N>), bounded)
        .with_tolerance(TOLERANCE)
}

pub(super) struct BinnedForm<F: Form<N>, const N: usize> {
    pub(super) form: F,
    pub(super) minimiser: Minimiser<Const<N>>,
    /// In the middle of the first and the last bin, and of a few between.
    pub(super) sample_nodes: Vec<Node>,
    integrals: BinIntegrals,
    bins: usize,
}

impl<F: Form<N>, const N: usize> BinnedForm<F, N> {
    pub(super) fn new(form: F, binning: &Binning) -> Self {
        const MOST_SAMPLED: usize = 8;
        let (last, gaps) = (binning.bins() - 1, binning.bins().min(MOST_SAMPLED) - 1);
        let sampled = (0..=gaps).map(|index| index * last / gaps.max(1));
        Self {
            integrals: BinIntegrals::new(&form, binning),
            minimiser: minimiser_within(form.limits()),
            sample_nodes: sampled
                .map(|bin| form.node(binning.mean_mass(bin)))
                .collect(),
            form,
            bins: binning.bins(),
        }
    }

    /// Fills `rows` with a row of blocks for each point. If `ROUGH`, in the precision of f32.
    pub(super) fn directions<const ROUGH: bool>(
        &self,
        points: &[[f64; N]],
        rows: &mut Vec<Directions>,
    ) {
        let (row, needed) = (blocks(self.bins), self.integrals.blocks());
        // The further groups of one point spill into the row of the next.
        let length = row * points.len() + needed - row;
        if rows.len() < length {
            rows.resize(length, Directions::default());
        }
        vectorised!(simd => for (index, x) in points.iter().enumerate() {
            let sums = &mut rows[index * row..][..needed];
            self.integrals.sum::<_, F, N, ROUGH>(simd, x, sums);
        });
    }

    pub(super) fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        let mut row = Vec::new();
        self.directions::<false>(&[from_fn(|j| x[j])], &mut row);
        phasors_of(self.bins, &row).collect()
    }

    pub(super) fn cost<'a>(&'a self, objective: &'a dyn Objective) -> FormCost<'a, F, N> {
        let scratch = Scratch {
            sums: vec![Directions::default(); self.integrals.blocks()],
            slopes: vec![Slopes::new(); self.integrals.blocks()],
            derivatives: vec![Lanes::ZERO; Derivatives::size(self.bins, objective.couples_bins())],
        };
        FormCost {
            binned: self,
            objective,
            scratch: RefCell::new(scratch),
        }
    }
}

struct Scratch<const N: usize> {
    sums: Vec<Directions>,
    slopes: Vec<Slopes<N>>,
    derivatives: Vec<Lanes>,
}

/// An objective as a function of a form's parameters.
pub(super) struct FormCost<'a, F: Form<N>, const N: usize> {
    binned: &'a BinnedForm<F, N>,
    objective: &'a dyn Objective,
    scratch: RefCell<Scratch<N>>,
}

impl<F: Form<N>, const N: usize> Cost for FormCost<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        let (rows, bins) = (&mut self.scratch.borrow_mut().sums, self.binned.bins);
        self.binned.directions::<false>(&[from_fn(|j| x[j])], rows);
        let mut value = [0.0];
        self.objective
            .values_in_lanes(bins, &rows[..blocks(bins)], &mut value);
        value[0]
    }

    /// The curvature is exact if cotδ₀ is linear in the parameters.
    #[inline(always)]
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        self.expand_from::<0>(x, gradient, curvature)
    }
}

/// A cost whose first parameter is fixed, so that its derivatives by that are left at zero.
pub(super) struct FirstFixed<'a, F: Form<N>, const N: usize>(pub(super) &'a FormCost<'a, F, N>);

impl<F: Form<N>, const N: usize> Cost for FirstFixed<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        self.0.value(x)
    }

    #[inline(always)]
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        self.0.expand_from::<1>(x, gradient, curvature)
    }
}

impl<F: Form<N>, const N: usize> FormCost<'_, F, N> {
    /// They are good enough to choose a start.
    pub(super) fn rough_values(&self, points: &[[f64; N]], values: &mut [f64]) {
        let rows = &mut self.scratch.borrow_mut().sums;
        self.binned.directions::<true>(points, rows);
        self.rough_values_of(rows, values);
    }

    /// The value, with the phases that give it.
    pub(super) fn with_phases(&self, x: &[f64; N]) -> (Vec<Phasor>, f64) {
        let value = self.value(x);
        (
            phasors_of(self.binned.bins, &self.scratch.borrow().sums).collect(),
            value,
        )
    }

    /// Whether a resonance far narrower than a bin cancels that bin's integral. Its phase is then anything,
    /// which gives a minimum of no width that means nothing.
    fn is_singular(&self, minimum: &Minimum<Const<N>>) -> bool {
        // Without cancellation an integral has the size one, and with a width of 10 MeV about 0.4.
        const SMALLEST_INTEGRAL: f64 = 0.05;
        let sums = &mut self.scratch.borrow_mut().sums;
        self.binned.directions::<true>(&[minimum.x.into()], sums);
        let size = |bin: usize| sums[bin / WIDTH].get(bin % WIDTH).norm_sqr();
        (0..self.binned.bins).any(|bin| size(bin) < SMALLEST_INTEGRAL.powi(2))
    }

    /// The lowest of the minima downhill from the `starts` that are not singular.
    ///
    /// Each descent first gets the steps of the `brief` minimiser, and all that it needs only if those have
    /// brought it near the lowest.
    pub(super) fn lowest(
        &self,
        brief: &Minimiser<Const<N>>,
        starts: impl Iterator<Item = [f64; N]>,
    ) -> Option<Minimum<Const<N>>> {
        const NEAR: f64 = 10.0;
        let mut ends = Vec::from_iter(starts.map(|start| (brief.minimise(self, &start), start)));
        ends.sort_by(|a, b| a.0.value.total_cmp(&b.0.value));
        let mut lowest: Option<Minimum<Const<N>>> = None;
        for (mut end, start) in ends {
            if lowest
                .as_ref()
                .is_some_and(|lowest| end.value > lowest.value + NEAR)
            {
                break;
            }
            if end.status == Status::OutOfSteps {
                end = self.binned.minimiser.minimise(self, &start);
            }
            if !self.is_singular(&end) {
                lowest = lowest.into_iter().chain([end]).reduce(Minimum::or_lower);
            }
        }
        lowest
    }

    /// [`Self::rough_values`] for `rows` from [`BinnedForm::directions`].
    pub(super) fn rough_values_of(&self, rows: &[Directions], values: &mut [f64]) {
        let bins = self.binned.bins;
        self.objective
            .rough_values(bins, &rows[..values.len() * blocks(bins)], values);
    }

    #[inline(always)]
    fn expand_from<const FIRST: usize>(
        &self,
        x: &[f64],
        gradient: &mut [f64],
        curvature: &mut [f64],
    ) -> f64 {
        let (mut first, mut second) = ([0.0; N], [[0.0; N]; N]);
        let value = self.expansion::<FIRST>(&from_fn(|j| x[j]), &mut first, &mut second);
        for j in 0..N {
            gradient[j] = first[j];
            for k in 0..N {
                curvature[j * N + k] = second[j.max(k)][j.min(k)];
            }
        }
        value
    }

    fn expansion<const FIRST: usize>(
        &self,
        x: &[f64; N],
        gradient: &mut [f64; N],
        curvature: &mut [[f64; N]; N],
    ) -> f64 {
        let (scratch, bins) = (&mut *self.scratch.borrow_mut(), self.binned.bins);
        vectorised!(simd => {
            let integrals = &self.binned.integrals;
            integrals.expand::<_, F, N, FIRST>(simd, x, &mut scratch.sums, &mut scratch.slopes);
            let derivatives = Derivatives::within(&mut scratch.derivatives, bins);
            let value = self.objective.expand_in_lanes(bins, &scratch.sums[..blocks(bins)], derivatives);
            scratch.chain_rule::<_, FIRST>(simd, bins, gradient, curvature);
            value
        })
    }
}

impl<const N: usize> Scratch<N> {
    /// Fills the gradient and the lower triangle of the curvature. A bin's Δ is Im ln(its sum).
    #[inline(always)]
    #[allow(
        clippy::needless_range_loop,
        reason = "the indices are those of a matrix"
    )]
    fn chain_rule<S: Simd, const FIRST: usize>(
        &mut self,
        simd: S,
        bins: usize,
        gradient: &mut [f64; N],
        curvature: &mut [[f64; N]; N],
    ) {
        let (count, zero) = (blocks(bins), f64x8::splat(simd, 0.0));
        let by_phases = Derivatives::within(&mut self.derivatives, bins);
        let coupled = by_phases.curvature.len() > count;
        let (mut first, mut second) = ([zero; N], [[zero; N]; N]);
        for (block, slopes) in self.slopes[..count].iter_mut().enumerate() {
            let (inverse, pull) = (
                self.sums[block].load(simd).inv(),
                by_phases.gradient[block].load(simd),
            );
            let bend = if coupled {
                zero
            } else {
                by_phases.curvature[block].load(simd)
            };
            let mut logarithmic = [Complexes::zero(simd); N];
            for j in FIRST..N {
                logarithmic[j] = slopes.first[j].load(simd) * inverse;
                slopes.first[j].im.store(logarithmic[j].im);
                first[j] = pull.mul_add(logarithmic[j].im, first[j]);
                for k in FIRST..j + 1 {
                    let turn =
                        slopes.second[j][k].load(simd) * inverse - logarithmic[j] * logarithmic[k];
                    let own = (bend * logarithmic[j].im).mul_add(logarithmic[k].im, second[j][k]);
                    second[j][k] = pull.mul_add(turn.im, own);
                }
            }
        }
        // The loop above has left the derivatives of the phases in the imaginary parts of the slopes.
        for block in 0..if coupled { count } else { 0 } {
            let mut moved = [zero; N];
            for bin in 0..bins {
                let row = by_phases.curvature[bin * count + block].load(simd);
                for k in FIRST..N {
                    moved[k] = row.mul_add(
                        self.slopes[bin / WIDTH].first[k].im.0[bin % WIDTH],
                        moved[k],
                    );
                }
            }
            for j in FIRST..N {
                for k in FIRST..j + 1 {
                    second[j][k] += self.slopes[block].first[j].im.load(simd) * moved[k];
                }
            }
        }
        for j in FIRST..N {
            gradient[j] = first[j].reduce_sum();
            for k in FIRST..j + 1 {
                curvature[j][k] = second[j][k].reduce_sum();
            }
        }
    }
}

impl<F: Form<N>, const N: usize> FormCost<'_, F, N> {
    /// `informative` is the number of bins that have a phase.
    pub(super) fn quality(&self, best: &Minimum<Const<N>>, informative: usize) -> FitQuality {
        let minimiser = &self.binned.minimiser;
        let free = || (0..N).filter(|&j| !minimiser.is_fixed(j));
        let status = if informative < free().count() {
            Status::Flat
        } else {
            best.status
        };
        FitQuality {
            converged: status == Status::Converged,
            status,
            edm: best.distance,
            at_limit: free().any(|j| minimiser.is_at_bound(best.x.as_slice(), j)),
            chi2: best.value,
            ndf: self
                .objective
                .degrees_of_freedom()
                .map(|all| all.saturating_sub(free().count())),
            parameters: free().count(),
            informative_bins: informative,
        }
    }

    /// The fitted δ₀ at `masses`, each with its profile interval.
    pub(super) fn curve(&self, best: &Minimum<Const<N>>, masses: &[f64]) -> Vec<CurvePoint> {
        let degrees = |cotangent: f64| 1_f64.atan2(cotangent).to_degrees();
        let point = |&mass: &f64| {
            let node = self.binned.form.node(mass);
            let cotangent = |x: &[f64]| F::cotangent(node, &from_fn(|j| x[j])).0;
            let band = self
                .binned
                .minimiser
                .interval_of(self, best, &cotangent, |_| 1.0);
            CurvePoint {
                mass,
                delta0_deg: degrees(cotangent(best.x.as_slice())),
                lower_deg: band.upper.map_or(0.0, degrees),
                upper_deg: band.lower.map_or(180.0, degrees),
            }
        };
        masses.iter().map(point).collect()
    }
}
