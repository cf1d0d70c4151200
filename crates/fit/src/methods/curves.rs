//! One mass bin's −ln L as a function of its phase: minimised over the waves' sizes at a row of phases,
//! and interpolated between them.

use crate::response::binning::Phasor;
use crate::response::waves::Parameters;
use crate::response::waves::parameter::PHASE;
use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use nalgebra::{Vector3, Vector4};
use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_core::math::interpolation::polynomial;
use semilep_core::math::lanes::{Lanes, WIDTH, flat_mut, vectorised};
use std::collections::VecDeque;
use std::f64::consts::PI;

const WIDEST_STEP: f64 = PI / 12.0;
/// Beyond this increase of one bin's −ln L the steps are twice as wide.
const FAR: f64 = 10.0;
/// A node that lies this far below the best fit shows that the fit found a false minimum.
const CLEARLY_LOWER: f64 = 0.02;
/// Interpolation can be off by this much between the widest steps.
const SMALLEST_JUMP: f64 = 0.05;

/// The change of −ln L from the best fit, and three numbers with which a method couples the bins.
pub(super) type Change = Vector4<f64>;

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) x: Parameters,
    pub(super) change: Change,
    /// The derivative by the phase. A scan gives only that of −ln L.
    pub(super) slope: Change,
}

/// One bin's nodes, in order of their phase. They span more than π, and less than 2π.
#[derive(Clone)]
pub(super) struct Curve {
    nodes: Vec<Node>,
    /// The node of the best fit.
    best: usize,
    /// The phases of the inner nodes, padded with infinities.
    knots: Vec<Lanes>,
    pieces: Vec<Piece>,
    /// The phase of the first node modulo π, and how far the last lies beyond that one plus π.
    first_modulo_pi: f64,
    overlap: f64,
}

/// Hermite's cubic from one node to the next.
#[derive(Clone)]
struct Piece {
    start: f64,
    coefficients: [[f64; 4]; 4],
}

impl Piece {
    fn new(low: &Node, high: &Node) -> Self {
        let per_width = (high.x[PHASE] - low.x[PHASE]).recip();
        let secant = (high.change - low.change) * per_width;
        let square = (3.0 * secant - 2.0 * low.slope - high.slope) * per_width;
        let cube = (low.slope + high.slope - 2.0 * secant) * (per_width * per_width);
        Self {
            start: low.x[PHASE],
            coefficients: [low.change, low.slope, square, cube].map(Into::into),
        }
    }

    fn value(&self, phase: f64) -> f64 {
        polynomial(
            &self.coefficients.map(|change| change[0]),
            phase - self.start,
        )
    }
}

/// Whether a scan goes on downwards or upwards, unless it is complete.
///
/// It first covers π, always on the side where the likelihood is higher. The other sign of the S wave can
/// have a valley of its own, as with a D wave. So an end goes on while it lies below the curve π away,
/// unless it is too far above the best fit to matter.
fn next_side(nodes: &VecDeque<Node>, best: usize) -> Option<bool> {
    let last = nodes.len() - 1;
    let span = nodes[last].x[PHASE] - nodes[0].x[PHASE];
    if best == 0 || best == last || span <= PI + 0.5 * WIDEST_STEP {
        return Some(best == 0 || (best < last && nodes[0].change.x < nodes[last].change.x));
    }
    let is_lower = |&(end, turn): &(usize, f64)| {
        let image = nodes[end].x[PHASE] + turn;
        let above = nodes
            .partition_point(|node| node.x[PHASE] <= image)
            .clamp(1, last);
        let there = Piece::new(&nodes[above - 1], &nodes[above]).value(image);
        nodes[end].change.x < FAR.min(there - SMALLEST_JUMP)
    };
    let has_room = span < 2.0 * (PI - WIDEST_STEP);
    let open = [(0, PI), (last, -PI)].into_iter().find(is_lower);
    open.filter(|_| has_room).map(|(end, _)| end == 0)
}

impl Curve {
    /// Walks away from the best fit `x`, whose phase has about this `error`. `node_from` minimises over
    /// the sizes from a starting point.
    pub(super) fn scan(
        x: &Parameters,
        error: f64,
        mut node_from: impl FnMut(Parameters) -> Result<Node>,
    ) -> Result<Self> {
        let first_step = (1.3 * error).clamp(1e-5, WIDEST_STEP);
        let mut nodes = VecDeque::from([Node {
            x: *x,
            change: Change::zeros(),
            slope: Change::zeros(),
        }]);
        let mut best = 0;
        while let Some(downwards) = next_side(&nodes, best) {
            let last = nodes.len() - 1;
            let (end, inner, sense) = if downwards {
                (0, 1.min(last), -1.0)
            } else {
                (last, last - 1, 1.0)
            };
            let widest = WIDEST_STEP * if nodes[end].change.x > FAR { 2.0 } else { 1.0 };
            let (end, inner) = (nodes[end].x, nodes[inner].x);
            let step = sense * (end[PHASE] - x[PHASE]).abs().clamp(first_step, widest);
            let mut start = end;
            if inner[PHASE] != end[PHASE] {
                start += (end - inner) * (step / (end[PHASE] - inner[PHASE]));
            }
            start[PHASE] = end[PHASE] + step;
            let node = node_from(start)?;
            if downwards {
                nodes.push_front(node);
                best += 1;
            } else {
                nodes.push_back(node);
            }
        }
        Ok(Self::through(nodes.into(), best))
    }

    fn through(nodes: Vec<Node>, best: usize) -> Self {
        let (first, inner) = (nodes[0].x[PHASE], &nodes[1..nodes.len() - 1]);
        let mut knots = vec![Lanes([f64::INFINITY; WIDTH]); inner.len().div_ceil(WIDTH)];
        flat_mut(&mut knots)
            .iter_mut()
            .zip(inner)
            .for_each(|(knot, node)| *knot = node.x[PHASE]);
        Self {
            knots,
            pieces: nodes
                .windows(2)
                .map(|ends| Piece::new(&ends[0], &ends[1]))
                .collect(),
            first_modulo_pi: modulo_pi(first),
            overlap: nodes[nodes.len() - 1].x[PHASE] - first - PI,
            nodes,
            best,
        }
    }

    pub(super) fn best(&self) -> &Node {
        &self.nodes[self.best]
    }

    /// Each curve's lowest point, if one of them shows that the fit ended in a false minimum.
    pub(super) fn better_start(curves: &[Self]) -> Option<Vec<Parameters>> {
        let lowest = |curve: &Self| {
            curve.nodes.iter().fold(
                *curve.best(),
                |a, b| if b.change.x < a.change.x { *b } else { a },
            )
        };
        let is_false = curves
            .iter()
            .any(|curve| lowest(curve).change.x <= -CLEARLY_LOWER);
        is_false.then(|| curves.iter().map(|curve| lowest(curve).x).collect())
    }

    /// Multiplies −ln L by `scale`, and gives each node the `coupling` that follows from its scan.
    pub(super) fn finish(&mut self, scale: f64, coupling: impl Fn(&Node) -> Vector3<f64>) {
        for node in &mut self.nodes {
            node.change = coupling(node).insert_row(0, scale * node.change.x);
            node.slope *= scale;
        }
        for i in 0..self.nodes.len() {
            let (before, after) = (
                self.nodes[i.saturating_sub(1)],
                self.nodes[(i + 1).min(self.nodes.len() - 1)],
            );
            let secant = (after.change - before.change) / (after.x[PHASE] - before.x[PHASE]);
            self.nodes[i]
                .slope
                .fixed_rows_mut::<3>(1)
                .copy_from(&secant.fixed_rows::<3>(1));
        }
        *self = Self::through(std::mem::take(&mut self.nodes), self.best);
    }

    /// The value and its first two derivatives.
    #[inline(always)]
    fn interpolate<S: Simd>(&self, simd: S, phase: f64) -> [f64x4<S>; 3] {
        let mut index = 0;
        for knots in &self.knots {
            index += knots.load(simd).simd_le(phase).to_bitmask().count_ones() as usize;
        }
        let Piece {
            start,
            coefficients: [a, b, c, d],
        } = &self.pieces[index.min(self.pieces.len() - 1)];
        let (slope, square) = (
            f64x4::load_array_ref(simd, b),
            f64x4::load_array_ref(simd, c),
        );
        let (cube, t) = (f64x4::load_array_ref(simd, d), phase - start);
        [
            cube.mul_add(t, square)
                .mul_add(t, slope)
                .mul_add(t, f64x4::load_array_ref(simd, a)),
            cube.mul_add(3.0 * t, square + square).mul_add(t, slope),
            cube.mul_add(6.0 * t, square + square),
        ]
    }

    /// The sign of r is free, so the phase counts modulo π. Gives the lower branch and its angle.
    pub(super) fn at(&self, phase: Phasor) -> ([Change; 3], f64) {
        let angle = modulo_pi(phase.arg());
        let (found, angle) = vectorised!(simd => {
            let ([value, slope, second_derivative], angle) = self.at_angle(simd, angle);
            ([value.to_array(), slope.to_array(), second_derivative.to_array()], angle)
        });
        (found.map(Change::from), angle)
    }

    /// [`Self::at`] for a phase within ±π/2.
    #[inline(always)]
    pub(super) fn at_angle<S: Simd>(&self, simd: S, phase: f64) -> ([f64x4<S>; 3], f64) {
        let beyond_first = phase - self.first_modulo_pi;
        let beyond_first = beyond_first + PI * f64::from(beyond_first < 0.0);
        let angle = self.pieces[0].start + beyond_first;
        let found = self.interpolate(simd, angle);
        if beyond_first <= self.overlap {
            let other = self.interpolate(simd, angle + PI);
            if other[0][0] < found[0][0] {
                return (other, angle + PI);
            }
        }
        (found, angle)
    }

    /// The parameters between the nodes on either side of `angle`.
    pub(super) fn parameters(&self, angle: f64) -> Parameters {
        let [low, high] = self.around(angle).map(|node| node.x);
        low.lerp(&high, (angle - low[PHASE]) / (high[PHASE] - low[PHASE]))
    }

    fn around(&self, angle: f64) -> [&Node; 2] {
        let inner = &self.nodes[1..self.nodes.len() - 1];
        let index = inner.partition_point(|node| node.x[PHASE] <= angle);
        [&self.nodes[index], &self.nodes[index + 1]]
    }

    /// The second derivative of −ln L over about one standard deviation, where single events no longer show.
    pub(super) fn curvature(&self) -> f64 {
        let (below, above) = (&self.nodes[self.best - 1], &self.nodes[self.best + 1]);
        (below.change.x + above.change.x) / (0.5 * (above.x[PHASE] - below.x[PHASE])).powi(2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The likelihood is the sum of two von Mises peaks. Modulo π the lower one lies 0.6 from the higher.
    #[test]
    fn a_valley_of_the_other_sign_is_followed() {
        let peak = |phase: f64| (8.0 * (phase.cos() - 1.0)).exp();
        let exact = |phase: f64| -(peak(phase) + 0.7 * peak(phase - PI - 0.6)).ln();
        let node = |x: Parameters| {
            let slope = (exact(x[PHASE] + 1e-6) - exact(x[PHASE] - 1e-6)) / 2e-6;
            Ok(Node {
                x,
                change: Change::x() * exact(x[PHASE]),
                slope: Change::x() * slope,
            })
        };
        let curve = Curve::scan(&Parameters::zeros(), 0.35, node).unwrap();
        for phase in (0..200).map(|step| PI * f64::from(step) / 200.0) {
            let (found, lower) = (
                curve.at(Phasor::cis(phase)).0[0].x,
                exact(phase).min(exact(phase + PI)),
            );
            assert!(
                (found - lower).abs() < SMALLEST_JUMP,
                "{phase}: {found} for {lower}"
            );
        }
    }
}
