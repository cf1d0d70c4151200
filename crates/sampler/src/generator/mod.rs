//! What joins a model to a backend: the engine, the generator and the bootstrap's resampling.

mod backend;
mod check;
mod choice;
mod devices;
mod engine;
mod events;
#[cfg(test)]
mod fault_tests;
mod host_work;
mod probe;
mod replica_tasks;
pub mod resample;
mod sampler;
mod single;
mod streamed_sums;
mod summary;
mod task;
#[cfg(all(feature = "gpu", any(test, feature = "testing")))]
pub mod testing;
#[cfg(test)]
mod tests;
mod text;

pub use backend::Backend;
pub(crate) use check::Check;
pub use devices::Devices;
pub use engine::Engine;
pub use events::{Destination, Generator};
pub use host_work::HostWork;
pub(crate) use single::SingleEvents;
pub use streamed_sums::StreamedSums;
pub use summary::Generated;
