//! Critical values of Δχ² in one quantity, chosen so that intervals of one piece cover.
//!
//! An interval ends where the profile first crosses the critical value. So whether it holds the truth
//! depends on the critical values all the way there, and each hypothesis's own quantile undercovers by
//! up to 8%. Accepting every value below its own quantile gives sets in pieces, whose hull overcovers
//! by up to 17%. The values are therefore adjusted together.

use super::confidence::{CONFIDENCE_68, CONFIDENCE_90, quantile};
use super::grid::{Grid, SMALLEST_CRITICAL_VALUE};

/// A toy's profile from its best fit to the hypothesis, as pairs of a coordinate and Δχ².
pub type Trail = Vec<[f64; 2]>;

/// A point of a trail, by the nodes on either side and their weights there.
struct Placed {
    corners: [(usize, f64); 2],
    delta_chi2: f64,
}

const ROUNDS: usize = 30;
/// The share of the toys on either side of the quantile that say where their intervals end.
const NEAR: f64 = 0.04;

const CONFIDENCES: [f64; 2] = [CONFIDENCE_68, CONFIDENCE_90];

/// The critical values for 68% and 90% that one hypothesis needs, if they are the same everywhere.
pub(crate) fn quantiles(trails: &[Trail]) -> [f64; 2] {
    let highest = |trail: &Trail| trail.iter().map(|point| point[1]).fold(0.0, f64::max);
    let mut values: Vec<f64> = trails.iter().map(highest).collect();
    values.sort_by(f64::total_cmp);
    CONFIDENCES.map(|confidence| quantile(&values, confidence).max(SMALLEST_CRITICAL_VALUE))
}

/// The table for 68% and 90%, from the toys of each node.
pub fn critical_values(nodes: Vec<f64>, toys: &[Vec<Trail>]) -> Grid<1> {
    let mut table = Grid {
        axes: [nodes],
        values: toys.iter().map(|trails| quantiles(trails)).collect(),
    };
    let placed = |trail: &Trail| {
        trail
            .iter()
            .map(|&[at, delta_chi2]| {
                let mut corners = table.corners([at]);
                Placed {
                    corners: [(); 2].map(|()| corners.next().unwrap_or_default()),
                    delta_chi2,
                }
            })
            .collect()
    };
    let toys: Vec<Vec<Vec<Placed>>> = toys
        .iter()
        .map(|trails| trails.iter().map(placed).collect())
        .collect();
    for (level, confidence) in CONFIDENCES.into_iter().enumerate() {
        for _ in 0..ROUNDS {
            adjust(&mut table, level, confidence, &toys);
        }
    }
    table
}

/// Finds the factor on all critical values that each hypothesis would need, and applies it to the
/// nodes at which that hypothesis's marginal intervals end.
fn adjust(table: &mut Grid<1>, level: usize, confidence: f64, toys: &[Vec<Vec<Placed>>]) {
    let (mut wishes, mut weights) = (vec![0.0; toys.len()], vec![0.0; toys.len()]);
    for trails in toys {
        let share = |point: &Placed| {
            let [low, high] = point
                .corners
                .map(|(node, weight)| weight * table.values[node][level]);
            point.delta_chi2 / (low + high)
        };
        let tightest = trails.iter().filter_map(|trail| {
            trail
                .iter()
                .map(|point| (share(point), point))
                .max_by(by_share)
        });
        let mut needs: Vec<(f64, &Placed)> = tightest.collect();
        let count = needs.len();
        let [from, middle, to] =
            [-NEAR, 0.0, NEAR].map(|offset| ((confidence + offset) * count as f64) as usize);
        if to >= count {
            continue;
        }
        // Only the marginal toys need be in order.
        needs.select_nth_unstable_by(to, by_share);
        needs[..=to].select_nth_unstable_by(from, by_share);
        needs[from..=to].sort_by(by_share);
        let (factor, marginal) = (needs[middle].0, &needs[from..to]);
        let change = factor.clamp(0.5, 2.0).ln();
        for (_, point) in marginal {
            for (node, share) in point.corners {
                let weight = share / marginal.len() as f64;
                wishes[node] += weight * change;
                weights[node] += weight;
            }
        }
    }
    for ((values, wish), weight) in table.values.iter_mut().zip(wishes).zip(weights) {
        values[level] =
            (values[level] * (wish / weight.max(1.0)).exp()).max(SMALLEST_CRITICAL_VALUE);
    }
}

fn by_share(a: &(f64, &Placed), b: &(f64, &Placed)) -> std::cmp::Ordering {
    a.0.total_cmp(&b.0)
}
