//! A parametrised δ₀(M), the phases that it gives the bins, and its fit to an objective.
//!
//! Every form gives cotδ₀, from which e^{iδ₀} follows with one square root.

use super::bin_weights::{BinWeights, LANES, Lanes, NodeGroup, unit};
use super::estimator::{PhaseObjective, Phasor};
use super::result::{CurvePoint, FitQuality};
use crate::math::cost::Cost;
use crate::math::minimiser::{Minimiser, Minimum, Status};
use nalgebra::Const;
use num_complex::Complex64;
use std::array::from_fn;
use std::cell::RefCell;

/// The fall in χ² below which a fit ends.
pub(super) const TOLERANCE: f64 = 1e-5;
/// The limit on cotδ₀ as a parameter: a phase within 0.3° of zero.
pub(super) const LARGEST_COTANGENT: f64 = 200.0;

/// cotδ₀ as a function of N parameters.
pub(super) trait Shape<const N: usize> {
    /// What the shape needs to know of a mass.
    type Node: Copy;

    fn node(&self, mass: f64) -> Self::Node;

    /// cotδ₀ and its derivatives.
    fn cotangent(node: &Self::Node, x: &[f64; N]) -> (f64, [f64; N]);
}

/// A shape on the nodes of the mass bins.
pub(super) struct Form<S: Shape<N>, const N: usize> {
    pub(super) shape: S,
    groups: Vec<(NodeGroup, [S::Node; LANES])>,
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

impl<S: Shape<N>, const N: usize> Form<S, N> {
    pub(super) fn new(shape: S, weights: &BinWeights) -> Self {
        let with_nodes =
            |group: &NodeGroup| (group.clone(), group.masses.map(|mass| shape.node(mass)));
        Self {
            groups: weights.groups.iter().map(with_nodes).collect(),
            shape,
            bins: weights.bins(),
        }
    }

    /// Fills each bin's ∫ w e^{iδ₀}, and passes on the terms.
    #[inline(always)]
    fn integrate(&self, x: &[f64], sums: &mut [Complex64], mut keep: impl FnMut(Terms<N>)) {
        let x = from_fn(|j| x[j]);
        sums.fill(Complex64::ZERO);
        for (group, nodes) in &self.groups {
            let at: [_; LANES] = from_fn(|n| S::cotangent(&nodes[n], &x));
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

    pub(super) fn cost<'a>(&'a self, objective: &'a dyn PhaseObjective) -> FormCost<'a, S, N> {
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
        };
        FormCost {
            form: self,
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
}

/// An objective as a function of a form's parameters.
pub(super) struct FormCost<'a, S: Shape<N>, const N: usize> {
    form: &'a Form<S, N>,
    pub(super) objective: &'a dyn PhaseObjective,
    scratch: RefCell<Scratch<N>>,
}

impl<S: Shape<N>, const N: usize> Cost for FormCost<'_, S, N> {
    fn value(&self, x: &[f64]) -> f64 {
        let phases = &mut self.scratch.borrow_mut().phases;
        self.form.fill_phases(x, phases);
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
        } = &mut *self.scratch.borrow_mut();
        terms.clear();
        self.form.integrate(x, sums, |group| terms.push(group));
        phases
            .iter_mut()
            .zip(&*sums)
            .for_each(|(phase, sum)| *phase = unit(*sum));
        let (first, second) = derivatives.split_at_mut(self.form.bins);
        let value = self.objective.expand(phases, first, second);

        let mut bend = [[[0.0; LANES]; N]; N];
        log_slopes.fill([Complex64::ZERO; N]);
        for ((group, _), terms) in self.form.groups.iter().zip(&*terms) {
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
        for j in 0..N {
            gradient[j] = log_slopes
                .iter()
                .zip(&*first)
                .map(|(own, slope)| slope * own[j].im)
                .sum();
            for k in 0..=j {
                let mut entry = total(bend[j][k]);
                for (bin, own) in log_slopes.iter().enumerate() {
                    let moved = if coupled {
                        let row = second[bin * first.len()..].iter().zip(&*log_slopes);
                        row.map(|(weight, other)| weight * other[k].im).sum()
                    } else {
                        second[bin] * own[k].im
                    };
                    entry += own[j].im * moved - first[bin] * (own[j] * own[k]).im;
                }
                (curvature[j * N + k], curvature[k * N + j]) = (entry, entry);
            }
        }
        value
    }
}

impl<S: Shape<N>, const N: usize> FormCost<'_, S, N> {
    /// `informative` is the number of bins that have a phase.
    pub(super) fn quality(
        &self,
        minimiser: &Minimiser<Const<N>>,
        best: &Minimum<Const<N>>,
        informative: usize,
    ) -> FitQuality {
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
    pub(super) fn curve(
        &self,
        minimiser: &Minimiser<Const<N>>,
        best: &Minimum<Const<N>>,
        masses: &[f64],
    ) -> Vec<CurvePoint> {
        let degrees = |cotangent: f64| 1_f64.atan2(cotangent).to_degrees();
        let point = |&mass: &f64| {
            let node = self.form.shape.node(mass);
            let cotangent = |x: &[f64]| S::cotangent(&node, &from_fn(|j| x[j])).0;
            let band = minimiser.interval_of(self, best, &cotangent, |_| 1.0);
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
