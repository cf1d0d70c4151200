//! Gauss–Legendre rules.

use gauss_quad::GaussLegendre;
use std::num::NonZeroUsize;

/// A Gauss–Legendre rule on [0, 1].
#[derive(Clone, Debug)]
pub struct Rule {
    nodes: Vec<(f64, f64)>,
}

impl Rule {
    pub fn new(points: usize) -> Self {
        let rule = GaussLegendre::new(NonZeroUsize::new(points).unwrap_or(NonZeroUsize::MIN));
        let mut nodes: Vec<_> = rule
            .as_node_weight_pairs()
            .iter()
            .map(|(x, weight)| (0.5 * (x + 1.0), 0.5 * weight))
            .collect();
        nodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self { nodes }
    }

    /// Positions and weights for an integral from `low` to `high`.
    pub fn on(&self, low: f64, high: f64) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        let width = high - low;
        self.nodes
            .iter()
            .map(move |(x, weight)| (low + width * x, width * weight))
    }

    /// As [`Self::on`], crowded at both ends, which makes square-root behaviour there smooth.
    pub fn on_with_root_ends(
        &self,
        low: f64,
        high: f64,
    ) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        let width = high - low;
        self.nodes.iter().map(move |(x, weight)| {
            (
                low + width * x * x * (3.0 - 2.0 * x),
                width * weight * 6.0 * x * (1.0 - x),
            )
        })
    }
}

/// A composite rule whose pieces are fitted to one integrand, for use on any part of its range.
#[derive(Clone, Debug)]
pub struct PiecewiseRule {
    rule: Rule,
    breaks: Vec<f64>,
}

impl PiecewiseRule {
    /// Halves pieces until each component of the positive `integrand` has converged on each.
    ///
    /// `landmarks` are its cusps and peaks, which bisection alone might miss.
    pub fn adapted_to<const N: usize>(
        integrand: impl Fn(f64) -> [f64; N],
        low: f64,
        high: f64,
        landmarks: &[f64],
    ) -> Self {
        const TOLERANCE: f64 = 1e-9;
        const NARROWEST: f64 = 1e-6;
        const MAX_PIECES: usize = 10_000;
        let (rule, finer) = (Rule::new(16), Rule::new(23));
        let integral = |rule: &Rule, low, high| {
            let add = |sums: [f64; N], (x, weight): (f64, f64)| {
                let values = integrand(x);
                std::array::from_fn(|i| sums[i] + weight * values[i])
            };
            rule.on_with_root_ends(low, high).fold([0.0; N], add)
        };
        let mut pending = cut_points(low, high, landmarks);
        pending.reverse();
        let mut breaks: Vec<f64> = pending.pop().into_iter().collect();
        while let (Some(&start), Some(&end)) = (breaks.last(), pending.last()) {
            let middle = 0.5 * (start + end);
            let [whole, left, right] = [(start, end), (start, middle), (middle, end)]
                .map(|(low, high)| integral(&rule, low, high));
            // Two comparisons, since one can agree by accident.
            let other = integral(&finer, start, end);
            let error = |i: usize| {
                (left[i] + right[i] - whole[i])
                    .abs()
                    .max((other[i] - whole[i]).abs())
            };
            let inexact = (0..N).any(|i| error(i) > TOLERANCE * whole[i]);
            if inexact && end - start > NARROWEST && breaks.len() < MAX_PIECES {
                pending.push(middle);
            } else {
                breaks.extend(pending.pop());
            }
        }
        Self { rule, breaks }
    }

    /// Positions and weights for an integral from `low` to `high`. There are none if `low` ≥ `high`.
    pub fn on(&self, low: f64, high: f64) -> Vec<(f64, f64)> {
        let pieces = cut_points(low, high, &self.breaks);
        pieces
            .windows(2)
            .flat_map(|piece| self.rule.on_with_root_ends(piece[0], piece[1]))
            .collect()
    }
}

/// `low`, the `landmarks` between it and `high` in rising order, and `high`. Empty if `low` ≥ `high`.
pub fn cut_points(low: f64, high: f64, landmarks: &[f64]) -> Vec<f64> {
    if low >= high {
        return Vec::new();
    }
    let inside = landmarks.iter().copied().filter(|x| low < *x && *x < high);
    let mut points: Vec<f64> = inside.chain([low, high]).collect();
    points.sort_by(f64::total_cmp);
    points.dedup();
    points
}

/// Point `index` of Halton's sequence in the open unit cube.
pub fn halton<const N: usize>(index: usize, bases: [usize; N]) -> [f64; N] {
    bases.map(|base| {
        let (mut rest, mut scale, mut sum) = (index + 1, 1.0, 0.0);
        while rest > 0 {
            scale /= base as f64;
            sum += scale * (rest % base) as f64;
            rest /= base;
        }
        sum
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_lorentzian_integrates_to_its_arc_tangent() {
        let peak = |x: f64| 4e-5 / ((x - 2.01).powi(2) + 16e-10);
        let rule = PiecewiseRule::adapted_to(|x| [peak(x)], 2.0, 3.0, &[2.01]);
        let area: f64 = rule
            .on(2.005, 2.3)
            .iter()
            .map(|(x, weight)| weight * peak(*x))
            .sum();
        let exact = (0.29_f64 / 4e-5).atan() + (0.005_f64 / 4e-5).atan();
        assert!((area / exact - 1.0).abs() < 1e-8, "{area}");
    }

    #[test]
    fn the_area_of_a_half_disc_is_exact_with_root_ends() {
        let area: f64 = Rule::new(16)
            .on_with_root_ends(-1.0, 1.0)
            .map(|(x, weight)| weight * (1.0 - x * x).sqrt())
            .sum();
        assert!((area - std::f64::consts::FRAC_PI_2).abs() < 1e-12, "{area}");
    }
}
