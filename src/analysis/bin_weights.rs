//! The phase that a mass bin shows: Δ = arg ∫ dM w(M) e^{iδ₀(M)}, on a few nodes.

use super::estimator::Phasor;
use crate::events::MassBins;
use crate::physics::Model;
use nalgebra::Matrix4;
use num_complex::Complex64;
use std::array::from_fn;

pub(super) const LANES: usize = 4;
pub(super) type Lanes = [f64; LANES];

/// The widest piece of a bin that one group of nodes serves, in GeV.
const WIDEST_PIECE: f64 = 0.0501;
/// A piece is halved until it gives the model's own phase to this many radians.
const TOLERANCE: f64 = 1e-4;
const MOST_HALVINGS: u32 = 5;
/// This share of the piece at threshold gets its own nodes: for 1/a ≤ 0, δ₀ falls steeply there.
const NEAR_THRESHOLD: f64 = 0.25;

/// Gauss nodes for the weight |w| on a piece of a bin.
#[derive(Clone, Debug)]
pub(super) struct NodeGroup {
    pub(super) bin: usize,
    pub(super) masses: Lanes,
    pub(super) re: Lanes,
    pub(super) im: Lanes,
}

/// The complex weight w(M) of each mass bin.
#[derive(Clone, Debug)]
pub(crate) struct BinWeights {
    /// In order of their bin. A bin below threshold has none.
    pub(super) groups: Vec<NodeGroup>,
    model_phases: Vec<Phasor>,
    /// The mean mass and the mean δ₁ of each bin.
    means: Vec<(f64, f64)>,
}

impl BinWeights {
    /// The weight of the asymmetries: |A₀| A₁* ∫ dq² M p q² H₀ˢ (H₊ᴾ + H₋ᴾ).
    pub(crate) fn of_asymmetries(model: &Model, bins: &MassBins) -> Self {
        Self::new(model, bins, |mass| {
            let at_q2 = |(q2, step): (f64, f64)| {
                let [s, p, _] = model.helicities(q2, mass);
                step * model.rate_factors(q2, mass)[0] * s.zero * (p.plus + p.minus)
            };
            let over_q2: f64 = model.q2_nodes(mass).into_iter().map(at_q2).sum();
            // The bare line shape, so that a model without an S wave still has a weight.
            over_q2 * model.s_wave().line_shape(mass).norm() * model.line_shapes(mass)[1].conj()
        })
    }

    /// `weight` includes the factor e^{−iδ₁}. A bin that the model's mass range cuts is cut with it.
    pub(crate) fn new(model: &Model, bins: &MassBins, weight: impl Fn(f64) -> Complex64) -> Self {
        let threshold = model.channel().pair().threshold();
        let mut weights = Self {
            groups: Vec::new(),
            model_phases: Vec::new(),
            means: Vec::new(),
        };
        for (bin, (low, high)) in bins.ranges().enumerate() {
            let centre = 0.5 * (low + high);
            let (low, high) = covered(model, (low, high));
            let pieces = ((high - low) / WIDEST_PIECE).ceil().max(0.0);
            let edge = |i: usize| low + (high - low) * i as f64 / pieces;
            let mut edges: Vec<f64> = (0..=pieces as usize).map(edge).collect();
            if pieces > 0.0 && low - threshold < NEAR_THRESHOLD * (edges[1] - threshold) {
                edges.insert(1, low + NEAR_THRESHOLD * (edges[1] - low));
            }
            let start = weights.groups.len();
            let shown = edges
                .windows(2)
                .map(|piece| {
                    weights.add_piece(model, bin, (piece[0], piece[1]), &weight, MOST_HALVINGS)
                })
                .sum();
            weights.model_phases.push(unit(shown));
            weights.normalise_from(start, centre);
        }
        weights
    }

    /// Returns the piece's integral for the model's own phase.
    fn add_piece(
        &mut self,
        model: &Model,
        bin: usize,
        (low, high): (f64, f64),
        weight: &impl Fn(f64) -> Complex64,
        halvings: u32,
    ) -> Complex64 {
        let nodes = model.mass_nodes(low, high).into_iter();
        let dense: Vec<_> = nodes
            .map(|(mass, step)| (mass, step * weight(mass)))
            .collect();
        let turned = |mass, weight| weight * unit(model.s_wave().production_amplitude(mass));
        let exact: Complex64 = dense
            .iter()
            .map(|&(mass, weight)| turned(mass, weight))
            .sum();
        let Some(group) = gauss_group(model, bin, &dense) else {
            return Complex64::ZERO;
        };
        let on_nodes: Complex64 = (0..LANES)
            .map(|n| turned(group.masses[n], Complex64::new(group.re[n], group.im[n])))
            .sum();
        if halvings == 0 || (on_nodes - exact).norm() <= TOLERANCE * exact.norm() {
            self.groups.push(group);
            return exact;
        }
        let middle = 0.5 * (low + high);
        let halves = [(low, middle), (middle, high)].into_iter();
        halves
            .map(|half| self.add_piece(model, bin, half, weight, halvings - 1))
            .sum()
    }

    /// Scales the last bin's groups to a total weight of one, and notes its means.
    fn normalise_from(&mut self, start: usize, centre: f64) {
        let groups = &mut self.groups[start..];
        let (mut total, mut moment) = (Complex64::ZERO, Complex64::ZERO);
        for (group, n) in groups
            .iter()
            .flat_map(|group| (0..LANES).map(move |n| (group, n)))
        {
            let weight = Complex64::new(group.re[n], group.im[n]);
            total += weight;
            moment += weight * group.masses[n];
        }
        for group in groups.iter_mut() {
            let parts = group.re.iter_mut().chain(&mut group.im);
            parts.for_each(|part| *part /= total.norm());
        }
        let mean_mass = if groups.is_empty() {
            centre
        } else {
            (moment / total).re
        };
        self.means
            .push((mean_mass, (-total.arg()).rem_euclid(std::f64::consts::TAU)));
    }

    pub(crate) fn masses(&self) -> impl Iterator<Item = f64> {
        self.groups.iter().flat_map(|group| group.masses)
    }

    /// What the bins show for δ₀ at [`Self::masses`].
    pub(crate) fn phases_of(&self, delta0_deg: &[f64]) -> Vec<Phasor> {
        let mut sums = vec![Complex64::ZERO; self.bins()];
        for (group, phases) in self.groups.iter().zip(delta0_deg.chunks(LANES)) {
            for (n, phase) in phases.iter().enumerate() {
                sums[group.bin] +=
                    Complex64::new(group.re[n], group.im[n]) * Complex64::cis(phase.to_radians());
            }
        }
        sums.into_iter().map(unit).collect()
    }

    pub(crate) fn bins(&self) -> usize {
        self.means.len()
    }

    /// What the bins show for the model's own S wave.
    pub(crate) fn model_phases(&self) -> &[Phasor] {
        &self.model_phases
    }

    pub(crate) fn mean_mass(&self, bin: usize) -> f64 {
        self.means[bin].0
    }

    /// In radians.
    pub(crate) fn mean_delta1(&self, bin: usize) -> f64 {
        self.means[bin].1
    }
}

/// The part of a bin within the model's mass range, or above threshold if there is none.
pub(super) fn covered(model: &Model, (low, high): (f64, f64)) -> (f64, f64) {
    let (first, last) = model.mass_range();
    if low < last && first < high {
        (low.max(first), high.min(last))
    } else {
        (low.max(model.channel().pair().threshold()), high)
    }
}

/// The direction of `z`, or 1 if it has none.
pub(super) fn unit(z: Complex64) -> Phasor {
    let size = z.norm_sqr().sqrt();
    if size > 0.0 {
        z * size.recip()
    } else {
        Complex64::ONE
    }
}

/// Golub and Welsch's rule (Math. Comp. 23, 221) in the momentum, in which δ₀ is smooth at threshold.
fn gauss_group(model: &Model, bin: usize, dense: &[(f64, Complex64)]) -> Option<NodeGroup> {
    let pair = model.channel().pair();
    let momenta: Vec<f64> = dense.iter().map(|(mass, _)| pair.momentum(*mass)).collect();
    let inner = |term: &dyn Fn(usize) -> f64| -> f64 {
        (0..dense.len()).map(|i| dense[i].1.norm() * term(i)).sum()
    };
    // Stieltjes' recurrence for the orthogonal polynomials.
    let mut jacobi = Matrix4::zeros();
    let (mut before, mut current) = (vec![0.0; dense.len()], vec![1.0; dense.len()]);
    let mut norm_before = f64::INFINITY;
    for degree in 0..LANES {
        let norm = inner(&|i| current[i] * current[i]);
        let centre = inner(&|i| momenta[i] * current[i] * current[i]) / norm;
        let ratio = norm / norm_before;
        jacobi[(degree, degree)] = centre;
        if degree > 0 {
            jacobi[(degree, degree - 1)] = ratio.sqrt();
        }
        for i in 0..dense.len() {
            before[i] = (momenta[i] - centre) * current[i] - ratio * before[i];
        }
        std::mem::swap(&mut before, &mut current);
        norm_before = norm;
    }
    let finite = jacobi.iter().all(|entry| entry.is_finite());
    let nodes: Lanes = finite.then_some(jacobi)?.symmetric_eigenvalues().into();
    let weights: [Complex64; LANES] = from_fn(|n| {
        let terms = dense.iter().zip(&momenta);
        terms
            .map(|((_, weight), k)| weight * lagrange(&nodes, n, *k))
            .sum()
    });
    weights
        .iter()
        .all(|weight| weight.is_finite())
        .then(|| NodeGroup {
            bin,
            masses: nodes.map(|k| k.hypot(pair.heavy) + k.hypot(pair.light)),
            re: weights.map(|weight| weight.re),
            im: weights.map(|weight| weight.im),
        })
}

/// The polynomial that is one at `nodes[index]` and zero at the others.
pub(super) fn lagrange(nodes: &[f64], index: usize, at: f64) -> f64 {
    let others = nodes
        .iter()
        .enumerate()
        .filter(|(other, _)| *other != index);
    others
        .map(|(_, node)| (at - node) / (nodes[index] - node))
        .product()
}
