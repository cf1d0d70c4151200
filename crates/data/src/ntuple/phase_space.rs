//! The density of a sample from flat phase space.

use semilep_physics::Model;
use semilep_physics::kinematics::root_kallen;
use std::f64::consts::PI;

/// Four-body phase space in the five variables, up to a constant: dΦ₂(B) dΦ₂(Dπ) dΦ₂(ℓν) dM² dq².
pub(crate) fn phase_space(model: &Model, q2: f64, mass: f64) -> f64 {
    let (channel, threshold) = (model.channel(), model.q2_range(mass).0);
    let leptons = if threshold > 0.0 {
        (1.0 - threshold / q2).max(0.0)
    } else {
        1.0
    };
    root_kallen(channel.b_mass(), mass, q2) * channel.pair().momentum(mass) * leptons
}

pub(crate) fn phase_space_integral(model: &Model, (low, high): (f64, f64)) -> f64 {
    let over_q2 = |(mass, weight): (f64, f64)| -> f64 {
        model
            .q2_nodes(mass)
            .into_iter()
            .map(|(q2, step)| weight * step * phase_space(model, q2, mass))
            .sum()
    };
    8.0 * PI
        * model
            .mass_nodes(low, high)
            .into_iter()
            .map(over_q2)
            .sum::<f64>()
}
