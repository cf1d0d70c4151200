//! Generates a thousand events.
fn main() {}
