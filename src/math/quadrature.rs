//! Gauss–Legendre rules.

use gauss_quad::GaussLegendre;
use std::num::NonZeroUsize;

/// A Gauss–Legendre rule on [0, 1].
#[derive(Clone, Debug)]
pub(crate) struct Rule {
    nodes: Vec<(f64, f64)>,
}

impl Rule {
    pub(crate) fn new(points: usize) -> Self {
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
    pub(crate) fn on(&self, low: f64, high: f64) -> impl Iterator<Item = (f64, f64)> + Clone + '_ {
        let width = high - low;
        self.nodes
            .iter()
            .map(move |(x, weight)| (low + width * x, width * weight))
    }

    /// As [`Self::on`], crowded at both ends, which makes square-root behaviour there smooth.
    pub(crate) fn on_with_root_ends(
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_area_of_a_half_disc_is_exact_with_root_ends() {
        let area: f64 = Rule::new(16)
            .on_with_root_ends(-1.0, 1.0)
            .map(|(x, weight)| weight * (1.0 - x * x).sqrt())
            .sum();
        assert!((area - std::f64::consts::FRAC_PI_2).abs() < 1e-12, "{area}");
    }
}
