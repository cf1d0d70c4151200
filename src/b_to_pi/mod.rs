//! B⁰ → π⁻ℓ⁺ν: a global fit for |V_ub| and the form factor, and from it the tree amplitude of B⁰ → π⁺π⁻.
//!
//! The method is that of Z. Luo and J. L. Rosner, *The factorizable amplitude in B⁰ → π⁺π⁻* (2003), whose
//! equation numbers the comments use. |V_ub| is in units of 10⁻³ and branching fractions in 10⁻⁶.
//!
//! ```
//! let fit = semilep::b_to_pi::Inputs::built_in("hflav-2021")?.fit()?;
//! assert!((fit.vub() - 3.67).abs() < 0.01);
//! # Ok::<(), semilep::Error>(())
//! ```

mod amplitudes;
mod constants;
mod estimate;
mod files;
mod fit;
mod form_factor;
mod inputs;
mod problem;
mod published;
mod rate;
mod result;
mod source;

pub(crate) use estimate::Estimate;
pub use form_factor::Shape;
pub use inputs::Inputs;
pub(crate) use rate::Rate;
pub use result::Fit;
pub(crate) use result::{Comparison, Fitted};
pub(crate) use source::{Measurement, Observable};
