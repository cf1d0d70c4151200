//! Files of settings, and the safe way to write any file.

pub mod inputs;
pub mod output;
pub mod partial;
pub mod text;
pub mod toml_text;
