//! The phase that a mass bin shows: Δ = arg ∫ dM w(M) e^{iδ₀(M)}, on a few nodes.
//!
//! w is the S–P interference without the S wave's phase. It carries e^{−iδ₁}, so Δ is a mean of δ₀ − δ₁.

use nalgebra::Matrix4;
use num_complex::Complex64;
use semilep_core::events::MassBins;
use semilep_core::math::angles::unit;
use semilep_core::math::interpolation::lagrange;
use semilep_physics::Model;
use semilep_physics::kinematics::Pair;
use std::array::from_fn;

/// e^{iΔ} of a mass bin, where Δ = δ₀ − δ₁.
pub type Phasor = Complex64;

pub(crate) const LANES: usize = 4;
pub type Lanes = [f64; LANES];

/// The widest piece of a bin that one group of nodes serves, in GeV.
const WIDEST_PIECE: f64 = 0.0501;
/// A piece is halved until it gives the model's own phase to this many radians.
const TOLERANCE: f64 = 1e-4;
const MOST_HALVINGS: u32 = 5;
/// This share of the piece at threshold gets its own nodes: for 1/a ≤ 0, δ₀ falls steeply there.
const NEAR_THRESHOLD: f64 = 0.25;

/// Gauss nodes for the weight |w| on a piece of a bin.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    pub(crate) bin: usize,
    pub masses: Lanes,
    pub(crate) re: Lanes,
    pub(crate) im: Lanes,
}

/// The complex weight w(M) with which each mass bin averages the phase.
#[derive(Clone, Debug)]
pub struct Binning {
    pub(crate) pair: Pair,
    /// The edges of each bin.
    pub(crate) ranges: Vec<(f64, f64)>,
    /// The groups are in order of their bin. A bin below threshold has none.
    pub groups: Vec<NodeGroup>,
    model_phases: Vec<Phasor>,
    /// The mean mass and the mean δ₁ of each bin.
    means: Vec<(f64, f64)>,
}

impl Binning {
    /// The binning of phases that are given at single masses.
    pub(crate) fn at_points(model: &Model, masses: &[f64]) -> Self {
        let alone = |(bin, &mass)| NodeGroup {
            bin,
            masses: [mass; LANES],
            re: from_fn(|n| f64::from(n == 0)),
            im: [0.0; LANES],
        };
        Self {
            pair: model.channel().pair(),
            ranges: masses.iter().map(|&mass| (mass, mass)).collect(),
            groups: masses.iter().enumerate().map(alone).collect(),
            model_phases: masses
                .iter()
                .map(|&mass| unit(model.s_wave().production_amplitude(mass)))
                .collect(),
            means: masses.iter().map(|&mass| (mass, 0.0)).collect(),
        }
    }

    /// Of these bins of other binnings, which are all of one channel. There is at least one.
    pub(super) fn of_bins(bins: &[(&Self, usize)]) -> Self {
        let groups = bins
            .iter()
            .enumerate()
            .flat_map(|(joined, (binning, bin))| {
                let of_bin = binning.groups.iter().filter(move |group| group.bin == *bin);
                of_bin.map(move |group| NodeGroup {
                    bin: joined,
                    ..group.clone()
                })
            });
        Self {
            pair: bins[0].0.pair,
            ranges: bins
                .iter()
                .map(|(binning, bin)| binning.ranges[*bin])
                .collect(),
            groups: groups.collect(),
            model_phases: bins
                .iter()
                .map(|(binning, bin)| binning.model_phases[*bin])
                .collect(),
            means: bins
                .iter()
                .map(|(binning, bin)| binning.means[*bin])
                .collect(),
        }
    }

    /// A bin that the model's mass range cuts is cut with it.
    pub fn new(model: &Model, bins: &MassBins) -> Self {
        Self::with_shape(model, bins, &|mass| {
            model.s_wave().production_amplitude(mass)
        })
    }

    /// The same with `shape` in place of the model's F_S.
    pub fn with_shape(model: &Model, bins: &MassBins, shape: &dyn Fn(f64) -> Complex64) -> Self {
        let (pair, threshold) = (model.channel().pair(), model.channel().pair().threshold());
        let mut binning = Self {
            pair,
            ranges: bins.ranges().collect(),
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
            let start = binning.groups.len();
            let shown = edges
                .windows(2)
                .map(|piece| {
                    binning.add_piece(model, bin, (piece[0], piece[1]), shape, MOST_HALVINGS)
                })
                .sum();
            binning.model_phases.push(unit(shown));
            binning.normalise_from(start, centre);
        }
        binning
    }

    /// Returns the piece's integral for the model's own phase.
    fn add_piece(
        &mut self,
        model: &Model,
        bin: usize,
        (low, high): (f64, f64),
        shape: &dyn Fn(f64) -> Complex64,
        halvings: u32,
    ) -> Complex64 {
        let nodes = model.mass_nodes(low, high).into_iter();
        let dense: Vec<_> = nodes
            .map(|(mass, step)| (mass, step * shape(mass).norm() * weight(model, mass)))
            .collect();
        let turned = |mass, weight| weight * unit(shape(mass));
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
            .map(|half| self.add_piece(model, bin, half, shape, halvings - 1))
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

    pub fn masses(&self) -> impl Iterator<Item = f64> {
        self.groups.iter().flat_map(|group| group.masses)
    }

    /// The range of the bins above threshold.
    pub(crate) fn span(&self) -> (f64, f64) {
        let ends =
            |(low, high): (f64, f64), range: &(f64, f64)| (low.min(range.0), high.max(range.1));
        let (low, high) = self.ranges.iter().fold((f64::INFINITY, 0.0), ends);
        (low.max(self.pair.threshold()), high.max(low + 1e-3))
    }

    /// What the bins show for δ₀ at [`Self::masses`], in radians.
    pub fn phases_of(&self, delta0: &[f64]) -> Vec<Phasor> {
        let mut sums = vec![Complex64::ZERO; self.bins()];
        for (group, phases) in self.groups.iter().zip(delta0.chunks(LANES)) {
            for (n, phase) in phases.iter().enumerate() {
                sums[group.bin] +=
                    Complex64::new(group.re[n], group.im[n]) * Complex64::cis(*phase);
            }
        }
        sums.into_iter().map(unit).collect()
    }

    pub fn bins(&self) -> usize {
        self.means.len()
    }

    /// What the bins show for the model's own S wave.
    pub fn model_phases(&self) -> &[Phasor] {
        &self.model_phases
    }

    pub(crate) fn mean_mass(&self, bin: usize) -> f64 {
        self.means[bin].0
    }

    /// A bin's mean P-wave phase, in radians.
    pub(crate) fn mean_delta1(&self, bin: usize) -> f64 {
        self.means[bin].1
    }
}

/// The weight of the asymmetries but for |F_S|: √ρ A₁* ∫ dq² M p q² H₀ˢ (H₊ᴾ + H₋ᴾ).
fn weight(model: &Model, mass: f64) -> Complex64 {
    let at_q2 = |(q2, step): (f64, f64)| {
        let [s, p, _] = model.helicities(q2, mass);
        step * model.rate_factors(q2, mass)[0] * s.zero * (p.plus + p.minus)
    };
    let over_q2: f64 = model.q2_nodes(mass).into_iter().map(at_q2).sum();
    over_q2 * model.channel().pair().phase_space(mass).sqrt() * model.line_shapes(mass)[1].conj()
}

/// The part of a bin within the model's mass range, or above threshold if there is none.
pub(crate) fn covered(model: &Model, (low, high): (f64, f64)) -> (f64, f64) {
    let (first, last) = model.mass_range();
    if low < last && first < high {
        (low.max(first), high.min(last))
    } else {
        (low.max(model.channel().pair().threshold()), high)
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
