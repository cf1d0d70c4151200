//! What joins a model to a backend: the engine, the generator and the bootstrap's resampling.

mod backend;
mod check;
mod choice;
mod devices;
mod engine;
mod events;
#[cfg(test)]
pub(crate) mod fault_tests;
mod probe;
mod replica_tasks;
pub(crate) mod resample;
mod sampler;
mod single;
mod streamed_sums;
mod summary;
mod task;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub(crate) use check::Check;
pub use devices::Devices;
pub use engine::Engine;
pub use events::Generator;
pub(crate) use single::SingleEvents;
pub(crate) use streamed_sums::StreamedSums;
pub use summary::Generated;
