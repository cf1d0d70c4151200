//! What joins a model to a backend: the engine, the generator and the bootstrap's resampling.

mod check;
mod devices;
mod engine;
mod events;
pub(crate) mod resample;
mod sampler;
mod summary;
#[cfg(test)]
mod tests;

pub(crate) use check::Check;
pub use devices::Devices;
pub use engine::{Backend, Engine};
pub use events::Generator;
pub use summary::Generated;
