//! A form on the nodes of the mass bins: the phases that it gives them, and its cost for an objective.

use super::result::{CurvePoint, FitQuality};
use crate::forms::form::Form;
use crate::math::angles::unit;
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, LANES, Lanes, NodeGroup, Phasor};
use crate::stats::cost::Cost;
use crate::stats::minimiser::{Minimiser, Minimum, Status};
use nalgebra::Const;
use num_complex::Complex64;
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
    groups: Vec<(NodeGroup, [F::Node; LANES])>,
    bins: usize,
}

/// One group's terms w e^{iδ₀}, with what their derivatives need.
#[derive(Clone, Copy)]
struct Terms<const N: usize> {
    re: Lanes,
    im: Lanes,
    cotangent: Lanes,
    sine_squared: Lanes,
    slopes: [Lanes; N],
}

#[inline(always)]
fn total(lanes: Lanes) -> f64 {
    (lanes[0] + lanes[2]) + (lanes[1] + lanes[3])
}

impl<F: Form<N>, const N: usize> BinnedForm<F, N> {
    pub(super) fn new(form: F, binning: &Binning) -> Self {
        let with_nodes =
            |group: &NodeGroup| (group.clone(), group.masses.map(|mass| form.node(mass)));
        Self {
            groups: binning.groups.iter().map(with_nodes).collect(),
            minimiser: minimiser_within(form.limits()),
            form,
            bins: binning.bins(),
        }
    }

    /// Fills each bin's ∫ w e^{iδ₀}, and passes on the terms.
    #[inline(always)]
    fn integrate(&self, x: &[f64], sums: &mut [Complex64], mut keep: impl FnMut(Terms<N>)) {
        let x = from_fn(|j| x[j]);
        sums.fill(Complex64::ZERO);
        for (group, nodes) in &self.groups {
            let at: [_; LANES] = from_fn(|n| F::cotangent(&nodes[n], &x));
            let cotangent: Lanes = from_fn(|n| at[n].0);
            let sine: Lanes = from_fn(|n| 1.0 / (1.0 + cotangent[n] * cotangent[n]).sqrt());
            let terms = Terms {
                re: from_fn(|n| (group.re[n] * cotangent[n] - group.im[n]) * sine[n]),
                im: from_fn(|n| (group.im[n] * cotangent[n] + group.re[n]) * sine[n]),
                cotangent,
                sine_squared: from_fn(|n| sine[n] * sine[n]),
                slopes: from_fn(|j| from_fn(|n| at[n].1[j])),
            };
            sums[group.bin] += Complex64::new(total(terms.re), total(terms.im));
            keep(terms);
        }
    }

    fn fill_phases(&self, x: &[f64], phases: &mut [Phasor]) {
        self.integrate(x, phases, |_| ());
        phases.iter_mut().for_each(|sum| *sum = unit(*sum));
    }

    pub(super) fn phases(&self, x: &[f64]) -> Vec<Phasor> {
        let mut phases = vec![Phasor::ONE; self.bins];
        self.fill_phases(x, &mut phases);
        phases
    }

    pub(super) fn cost<'a>(&'a self, objective: &'a dyn Objective) -> FormCost<'a, F, N> {
        let curvatures = if objective.couples_bins() {
            self.bins * self.bins
        } else {
            self.bins
        };
        let scratch = Scratch {
            terms: Vec::with_capacity(self.groups.len()),
            sums: vec![Complex64::ZERO; self.bins],
            phases: vec![Phasor::ONE; self.bins],
            derivatives: vec![0.0; self.bins + curvatures],
            log_slopes: vec![[Complex64::ZERO; N]; self.bins],
            moved: Vec::with_capacity(self.bins),
        };
        FormCost {
            binned: self,
            objective,
            scratch: RefCell::new(scratch),
        }
    }
}

struct Scratch<const N: usize> {
    terms: Vec<Terms<N>>,
    sums: Vec<Complex64>,
    phases: Vec<Phasor>,
    derivatives: Vec<f64>,
    /// The derivatives of the logarithm of each bin's sum. Their imaginary parts are those of Δ.
    log_slopes: Vec<[Complex64; N]>,
    moved: Vec<[f64; N]>,
}

/// An objective as a function of a form's parameters.
pub(super) struct FormCost<'a, F: Form<N>, const N: usize> {
    binned: &'a BinnedForm<F, N>,
    pub(super) objective: &'a dyn Objective,
    scratch: RefCell<Scratch<N>>,
}

impl<F: Form<N>, const N: usize> Cost for FormCost<'_, F, N> {
    fn value(&self, x: &[f64]) -> f64 {
        let phases = &mut self.scratch.borrow_mut().phases;
        self.binned.fill_phases(x, phases);
        self.objective.value(phases)
    }

    /// The curvature is exact if cotδ₀ is linear in the parameters.
    fn expand(&self, x: &[f64], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        let Scratch {
            terms,
            sums,
            phases,
            derivatives,
            log_slopes,
            moved,
        } = &mut *self.scratch.borrow_mut();
        terms.clear();
        self.binned.integrate(x, sums, |group| terms.push(group));
        phases
            .iter_mut()
            .zip(&*sums)
            .for_each(|(phase, sum)| *phase = unit(*sum));
        let (first, second) = derivatives.split_at_mut(self.binned.bins);
        let value = self.objective.expand(phases, first, second);
        if !value.is_finite() {
            return value;
        }

        let mut bend = [[[0.0; LANES]; N]; N];
        log_slopes.fill([Complex64::ZERO; N]);
        for ((group, _), terms) in self.binned.groups.iter().zip(&*terms) {
            // With c = cotδ₀: dδ₀/dc = −sin²δ₀ and d²δ₀/dc² = 2c sin⁴δ₀.
            let (inverse, square) = (sums[group.bin].inv(), terms.sine_squared);
            let re: Lanes =
                from_fn(|n| (terms.re[n] * inverse.re - terms.im[n] * inverse.im) * square[n]);
            let im: Lanes =
                from_fn(|n| (terms.im[n] * inverse.re + terms.re[n] * inverse.im) * square[n]);
            let turn: Lanes = from_fn(|n| {
                first[group.bin] * square[n] * (2.0 * terms.cotangent[n] * re[n] - im[n])
            });
            for (j, slope) in terms.slopes.iter().enumerate() {
                let along = |part: Lanes| total(from_fn(|n| part[n] * slope[n]));
                log_slopes[group.bin][j] += Complex64::new(along(im), -along(re));
                for (sum, other) in bend[j].iter_mut().zip(&terms.slopes).take(j + 1) {
                    *sum = from_fn(|n| sum[n] + turn[n] * slope[n] * other[n]);
                }
            }
        }
        let coupled = second.len() > first.len();
        // The objective's curvature times the slopes of the phases.
        moved.clear();
        moved.extend(log_slopes.iter().enumerate().map(|(bin, own)| {
            if !coupled {
                return own.map(|slope| second[bin] * slope.im);
            }
            let row = second[bin * first.len()..].iter().zip(&*log_slopes);
            row.fold([0.0; N], |sum, (weight, other)| {
                from_fn(|k| sum[k] + weight * other[k].im)
            })
        }));
        for j in 0..N {
            gradient[j] = log_slopes
                .iter()
                .zip(&*first)
                .map(|(own, slope)| slope * own[j].im)
                .sum();
            for k in 0..=j {
                let mut entry = total(bend[j][k]);
                for (bin, own) in log_slopes.iter().enumerate() {
                    entry += own[j].im * moved[bin][k] - first[bin] * (own[j] * own[k]).im;
                }
                (curvature[j * N + k], curvature[k * N + j]) = (entry, entry);
            }
        }
        value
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
            let cotangent = |x: &[f64]| F::cotangent(&node, &from_fn(|j| x[j])).0;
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
