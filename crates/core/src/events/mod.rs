//! Events, mass bins and sign cells.

mod bins;
mod cells;
mod columns;
pub mod four_vectors;
mod run;
pub mod species;

pub use bins::MassBins;
pub use cells::CellCounts;
pub use cells::{CELLS_PER_BIN, cell_group, sign_cell};
pub use columns::SampleBlock;
pub use columns::{Event, Events};
pub use run::Run;
