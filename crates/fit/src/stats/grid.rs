//! Critical values of Δχ² on a grid of hypotheses.

/// Keeps a region from shrinking to a point when toys are nearly empty.
pub(crate) const SMALLEST_CRITICAL_VALUE: f64 = 0.05;

/// Quantiles of Δχ² at the nodes of a grid, for two confidence levels.
#[derive(Clone, Debug)]
pub struct Grid<const D: usize> {
    /// Rising coordinates along each axis.
    pub(crate) axes: [Vec<f64>; D],
    /// The first axis runs fastest.
    pub values: Vec<[f64; 2]>,
}

impl<const D: usize> Grid<D> {
    /// Linear between the nodes, and constant beyond them.
    pub fn at(&self, coordinates: [f64; D], level: usize) -> f64 {
        let corners = self.corners(coordinates);
        corners
            .map(|(node, weight)| weight * self.values[node][level])
            .sum()
    }

    /// The nodes around a point, each with its weight there.
    pub(crate) fn corners(&self, coordinates: [f64; D]) -> impl Iterator<Item = (usize, f64)> {
        let cells: [(usize, f64); D] = std::array::from_fn(|d| {
            let axis = &self.axes[d];
            let low = axis
                .partition_point(|node| *node <= coordinates[d])
                .saturating_sub(1);
            let share = axis.get(low + 1).map_or(0.0, |high| {
                (coordinates[d] - axis[low]) / (high - axis[low])
            });
            (low, share.max(0.0))
        });
        let corner = move |corner: usize| {
            let (mut index, mut stride, mut weight) = (0, 1, 1.0);
            for (d, &(low, share)) in cells.iter().enumerate() {
                let step = corner >> d & 1;
                index += stride * (low + step).min(self.axes[d].len() - 1);
                weight *= if step == 1 { share } else { 1.0 - share };
                stride *= self.axes[d].len();
            }
            (index, weight)
        };
        (0..1 << D).map(corner)
    }
}

/// Nodes from `low` to `high` with one at `centre`, closer together near it.
pub(crate) fn axis(low: f64, centre: f64, high: f64, per_side: u32) -> Vec<f64> {
    let shares = (1..=per_side).map(|i| (f64::from(i) / f64::from(per_side)).powf(1.5));
    let sides = shares.flat_map(|share| [low, high].map(|end| centre + share * (end - centre)));
    let mut nodes: Vec<f64> = sides.chain([centre]).collect();
    nodes.sort_by(f64::total_cmp);
    nodes.dedup_by(|a, b| *a - *b < 1e-3 * (high - low) + 1e-12);
    nodes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_reproduces_a_plane_and_is_constant_outside() {
        let axes = [vec![0.0, 1.0, 3.0], vec![0.0, 2.0]];
        let values = axes[1]
            .iter()
            .flat_map(|y| axes[0].iter().map(move |x| [x + 10.0 * y, 0.0]))
            .collect();
        let table = Grid { axes, values };
        assert_eq!(
            [[2.0, 0.5], [-1.0, 1.0], [9.0, 9.0]].map(|at| table.at(at, 0)),
            [7.0, 10.0, 23.0]
        );
    }
}
