//! The flags of commands that can write a report.

use super::terminal;
use crate::Result;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct ReportOptions {
    /// Write an HTML report, its figures as SVG and PDF, and the numbers as JSON and CSV into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Overwrite existing output
    #[arg(long)]
    pub force: bool,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

impl ReportOptions {
    /// Checks the folder, computes a result, prints it and writes its report.
    pub fn deliver<T: std::fmt::Display + serde::Serialize>(
        &self,
        compute: impl FnOnce() -> Result<T>,
        write_report: impl FnOnce(&T, &Path, bool) -> Result<()>,
    ) -> Result<()> {
        if let Some(folder) = &self.out {
            crate::check_report_folder(folder, self.force)?;
        }
        let result = compute()?;
        // Printed first, so that a full disk does not cost the result.
        terminal::print(&result, self.json)?;
        if let Some(folder) = &self.out {
            write_report(&result, folder, self.force)?;
            terminal::note(&format!("wrote {}", folder.join("report.html").display()));
        }
        Ok(())
    }
}
