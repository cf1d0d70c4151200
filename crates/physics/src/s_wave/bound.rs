//! The unitarity bound on the S wave's form factors, and its outer functions.
//!
//! The method is that of Gustafson et al., arXiv:2311.00864. `docs/physics.md` has the formulas.

use crate::bgl::{self, AXIAL, Current, PSEUDOSCALAR};
use semilep_core::math::quadrature::Rule;
use std::f64::consts::PI;

/// Below this ln x the masses come too close to threshold for f64, and R is a power of x.
const POWER_LAW_BELOW: f64 = -6.0;

/// The constants of one form factor's dispersion relation.
struct Relation {
    current: Current,
    k: f64,
    p: i32,
    m: i32,
    /// The power of M_B² − M² in the weight ω.
    splitting_power: i32,
}

/// Those of P and P₀.
const RELATIONS: [Relation; 2] = [
    Relation {
        current: AXIAL,
        k: 48.0,
        p: 3,
        m: 5,
        splitting_power: 0,
    },
    Relation {
        current: PSEUDOSCALAR,
        k: 16.0,
        p: 1,
        m: 4,
        splitting_power: 2,
    },
];

/// The conformal map of q² whose cut starts at t₊ = (M_B + M₀)², with M₀ the Dπ threshold.
#[derive(Clone, Copy, Debug)]
pub(super) struct Map {
    t_plus: f64,
    y0: f64,
}

impl Map {
    fn y(self, q2: f64) -> f64 {
        (self.t_plus - q2).sqrt()
    }

    pub(super) fn z(self, q2: f64) -> f64 {
        let y = self.y(q2);
        (y - self.y0) / (y + self.y0)
    }

    pub(super) fn q2(self, z: f64) -> f64 {
        self.t_plus - (self.y0 * (1.0 + z) / (1.0 - z)).powi(2)
    }
}

/// A point t = t₊ + x² of the cut, in an integral over u = ln x.
struct Node {
    u: f64,
    step: f64,
    /// ln R of P and P₀.
    log_weights: [f64; 2],
}

pub(crate) struct Bound {
    pub(super) map: Map,
    nodes: Vec<Node>,
}

impl Bound {
    /// `spectrum` gives masses and their weights in ∫ dM |A₀|², from threshold to its argument.
    /// The bound counts the masses in `masses`.
    pub(crate) fn new(
        b_mass: f64,
        (threshold, highest): (f64, f64),
        spectrum: impl Fn(f64) -> Vec<(f64, f64)>,
    ) -> Self {
        let root_t_plus = b_mass + threshold;
        let map = Map {
            t_plus: root_t_plus.powi(2),
            y0: (4.0 * b_mass * threshold).sqrt(),
        };
        let whole = spectrum(highest);
        let log_weights = |u: f64| {
            let x2 = (2.0 * u).exp();
            let reach = threshold + x2 / ((map.t_plus + x2).sqrt() + root_t_plus);
            let part = (reach < highest).then(|| spectrum(reach));
            let mut sums = [0.0; 2];
            for &(mass, weight) in part.as_ref().unwrap_or(&whole) {
                // The two factors of λ(t, M_B², M²), each over its value at threshold.
                let excess = mass - threshold;
                let upper = 1.0 - excess * (2.0 * b_mass + mass + threshold) / x2;
                let lower =
                    1.0 + excess * (2.0 * b_mass - mass - threshold) / (x2 + map.y0.powi(2));
                let (ratio, splitting) = (
                    (upper * lower).max(0.0).sqrt(),
                    b_mass * b_mass - mass * mass,
                );
                for (sum, relation) in sums.iter_mut().zip(&RELATIONS) {
                    *sum += 2.0
                        * mass
                        * weight
                        * splitting.powi(relation.splitting_power)
                        * ratio.powi(relation.p);
                }
            }
            sums.map(f64::ln)
        };
        let [edge, inside] = [POWER_LAW_BELOW, POWER_LAW_BELOW + 0.5].map(&log_weights);
        let node = |(u, step): (f64, f64)| Node {
            u,
            step,
            log_weights: if u < POWER_LAW_BELOW {
                [0, 1].map(|i| edge[i] + 2.0 * (inside[i] - edge[i]) * (u - POWER_LAW_BELOW))
            } else {
                log_weights(u)
            },
        };
        // R has a kink where the highest mass is reached.
        let kink = 0.5 * ((b_mass + highest).powi(2) - map.t_plus).ln();
        let cuts = [
            -25.0,
            -12.0,
            POWER_LAW_BELOW,
            -3.0,
            -1.0,
            kink,
            2.0,
            3.5,
            6.0,
            12.0,
            25.0,
        ];
        let rule = Rule::new(24);
        let pieces = cuts.windows(2);
        let nodes = pieces.flat_map(|piece| rule.on_with_root_ends(piece[0], piece[1]));
        Self {
            map,
            nodes: nodes.map(node).collect(),
        }
    }

    /// B φ of P and P₀.
    pub(super) fn denominators(&self, q2: f64) -> [f64; 2] {
        let (map, y) = (self.map, self.map.y(q2));
        std::array::from_fn(|i| {
            let Relation {
                current, k, p, m, ..
            } = &RELATIONS[i];
            let term = |node: &Node| node.step * node.log_weights[i] / (node.u - y.ln()).cosh();
            let exponent = self.nodes.iter().map(term).sum::<f64>() / (2.0 * PI);
            let outer = (3.0 * y / (k * PI * current.susceptibility * map.y0)).sqrt()
                * (y + map.y0)
                * (y * (y + map.y0)).sqrt().powi(*p)
                / (y + map.t_plus.sqrt()).powi(*m)
                * exponent.exp();
            let poles = current.poles.iter().map(|mass| map.z(mass * mass));
            bgl::blaschke(poles, map.z(q2)) * outer
        })
    }

    /// The shares of the two bounds that form factors use, given their squared moduli on the cut.
    pub(super) fn shares(&self, squares: impl Fn(f64) -> [f64; 2]) -> [f64; 2] {
        let Map { t_plus, y0 } = self.map;
        let mut sums = [0.0; 2];
        for node in &self.nodes {
            let x2 = (2.0 * node.u).exp();
            let (t, root_kallen) = (t_plus + x2, (x2 * (x2 + y0 * y0)).sqrt());
            for (i, square) in squares(t).into_iter().enumerate() {
                let Relation {
                    current, k, p, m, ..
                } = &RELATIONS[i];
                sums[i] += node.step * x2 * root_kallen.powi(*p) / t.powi(*m)
                    * node.log_weights[i].exp()
                    * square
                    * 6.0
                    / (k * PI * PI * current.susceptibility);
            }
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use crate::Model;
    use semilep_core::reference::{assert_close, table};

    #[test]
    fn the_outer_functions_match_the_reference() {
        let model = Model::default();
        let bound = model.s_wave_bound();
        for row in table("s_wave_outer.csv") {
            let [vector, scalar] = bound.denominators(row["q2"]);
            assert_close(bound.map.z(row["q2"]), row["z"], 1e-8);
            assert_close(vector, row["blaschke"] * row["phi"], 1e-4);
            assert_close(scalar, row["blaschke0"] * row["phi0"], 1e-4);
        }
    }
}
