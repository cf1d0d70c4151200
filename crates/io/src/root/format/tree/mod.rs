//! `TTree`, `TNtuple` and `TNtupleD`.

mod arrays;
mod baskets;
mod branches;
mod entries;
mod leaves;
mod objects;
mod scalars;
mod streamers;

pub(super) use branches::open;
pub(super) use streamers::Streamers;
