//! All that is written for people: text, figures and HTML pages.

mod canvas;
mod figures;
pub(crate) mod folder;
pub(crate) mod page;
#[cfg(feature = "pdf")]
mod pdf;
mod text;

pub(crate) use figures::devices::write_device_report;
