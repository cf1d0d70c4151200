//! Parametrisations of δ₀(M). A new one is a file here, and a name in `settings::FormName`.

pub(crate) mod couplings;
pub mod effective_range;
pub(crate) mod form;
pub(crate) mod polynomial;
