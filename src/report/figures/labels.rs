//! Labels that several figures share.

pub(super) const MASS: &str = "$M_{Dπ}$ (GeV)";
pub(super) const PDG: &str = "PDG $D_{0}^{*}$(2300)";

/// A scenario's name, with its unit set as in print.
pub(super) fn scenario(name: &str) -> String {
    name.replace("/ab", " ab^{−1}").replace("/fb", " fb^{−1}")
}
