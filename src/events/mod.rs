//! Events, mass bins and sign cells.

mod bins;
mod cells;
mod columns;
pub(crate) mod four_vectors;
pub(crate) mod species;

pub use bins::MassBins;
pub use cells::CellCounts;
pub(crate) use cells::{CELLS_PER_BIN, cell_group, sign_cell};
pub(crate) use columns::SampleBlock;
pub use columns::{Event, Events};
