//! Arithmetic and logic on columns of numbers, in the syntax of ROOT's `TTree::Draw`.
//!
//! The module uses nothing else of the crate, so that the fuzzer can compile it alone.

mod operations;
mod parser;
mod program;
mod term;
mod tokens;

#[cfg(test)]
mod tests;

pub(crate) use parser::{Named, names_in, parse};
pub(crate) use program::Expression;
