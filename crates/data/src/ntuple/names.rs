//! The standard names of the columns of an event table.

pub const VARIABLES: [&str; 5] = ["q2", "m_dpi", "cos_theta", "cos_theta_l", "chi"];
/// The columns that simulated events get from their true values.
pub(crate) const TRUE_VARIABLES: [&str; 5] = [
    "true_q2",
    "true_m_dpi",
    "true_cos_theta",
    "true_cos_theta_l",
    "true_chi",
];
pub(crate) const WEIGHT: &str = "weight";
pub(crate) const CHARGE: &str = "lepton_charge";

/// The D, the pion, the charged lepton and the neutrino.
pub(crate) const PRODUCTS: [[&str; 4]; 4] = [
    ["D_E", "D_px", "D_py", "D_pz"],
    ["pi_E", "pi_px", "pi_py", "pi_pz"],
    ["l_E", "l_px", "l_py", "l_pz"],
    ["nu_E", "nu_px", "nu_py", "nu_pz"],
];
pub(crate) const PARENT: [&str; 4] = ["B_E", "B_px", "B_py", "B_pz"];

pub(super) fn four_vectors() -> impl Iterator<Item = &'static str> + Clone {
    PRODUCTS.into_iter().flatten().chain(PARENT)
}

pub(super) fn all() -> impl Iterator<Item = &'static str> + Clone {
    VARIABLES
        .into_iter()
        .chain([WEIGHT, CHARGE])
        .chain(four_vectors())
}
