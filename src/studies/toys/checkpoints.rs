//! Per-toy results on their way to a file, through closed checkpoints beside it.
//!
//! A checkpoint is an ordinary shard of toys, so resuming is reading shards and finishing is merging.

use super::identity::Identity;
use super::record::{Record, file_columns, file_schema};
use semilep_core::error::{Error, Result};
use semilep_core::files::output::check_destination;
use semilep_core::observer::Observer;
use semilep_io::provenance::{Content, Run};
use semilep_io::shards::{Shards, difference, joined_runs};
use semilep_io::writer::{TableFormat, TableWriter};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const PREFIX: &str = "toys-from-";

#[derive(Clone, Debug)]
pub(super) struct Destination {
    pub(super) path: PathBuf,
    pub(super) overwrite: bool,
}

pub(super) struct Checkpoints<'a> {
    destination: &'a Destination,
    folder: PathBuf,
    identity: &'a Identity,
    interval: Duration,
    /// The toys of the open checkpoint.
    runs: Vec<Run>,
    open: Option<(TableWriter, Instant)>,
}

impl<'a> Checkpoints<'a> {
    /// Also returns the checkpoints that an earlier start of the same run has left.
    pub(super) fn resume(
        destination: &'a Destination,
        identity: &'a Identity,
        interval: Duration,
        toys: &Range<u64>,
    ) -> Result<(Self, Option<Shards>)> {
        TableFormat::of(&destination.path)?;
        check_destination(&destination.path, destination.overwrite)?;
        let mut folder = destination.path.clone().into_os_string();
        folder.push(".checkpoints");
        let checkpoints = Self {
            destination,
            folder: folder.into(),
            identity,
            interval,
            runs: Vec::new(),
            open: None,
        };
        let found = checkpoints.files(is_closed);
        if found.is_empty() {
            return Ok((checkpoints, None));
        }
        let refuse = |cause: String| {
            Error::in_file(
                &checkpoints.folder,
                format!(
                    "cannot be resumed: {cause}. Repeat the earlier command, or remove this folder"
                ),
            )
        };
        let shards = Shards::open(&found).map_err(|cause| refuse(cause.to_string()))?;
        let (wanted, done) = (identity.provenance(&[]), shards.provenance.range());
        if let Some(cause) = difference(&shards.provenance, &wanted) {
            return Err(refuse(format!("its toys and this run's {cause}")));
        }
        let Range { start, end } = *toys;
        if done.start != start || done.end > end {
            return Err(refuse(format!(
                "it holds toys {} to {}, and this run is of {start} to {}",
                done.start,
                done.end - 1,
                end - 1
            )));
        }
        Ok((checkpoints, Some(shards)))
    }

    fn files(&self, wanted: fn(&str) -> bool) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten();
        entries
            .filter(|entry| entry.file_name().to_str().is_some_and(wanted))
            .map(|entry| entry.path())
            .collect()
    }

    /// Adds the next toys.
    pub(super) fn append(&mut self, run: &Run, records: &[Record]) -> Result<()> {
        let (mut writer, opened) = match self.open.take() {
            Some(open) => open,
            None => (self.create(run.first)?, Instant::now()),
        };
        writer.append(&file_columns(run.first, records))?;
        self.runs = joined_runs(self.runs.iter().chain([run]));
        self.open = Some((writer, opened));
        if opened.elapsed() >= self.interval {
            self.close()
        } else {
            Ok(())
        }
    }

    fn create(&self, first: u64) -> Result<TableWriter> {
        std::fs::create_dir_all(&self.folder).map_err(|cause| Error::write(&self.folder, cause))?;
        let path = self.folder.join(format!("{PREFIX}{first}.h5"));
        TableWriter::create(
            &path,
            false,
            Content::Toys.name(),
            &file_schema(self.identity.bins()),
            None,
        )
    }

    /// Makes the toys so far safe from a kill.
    pub(super) fn close(&mut self) -> Result<()> {
        if let Some((writer, _)) = self.open.take() {
            writer.finish(
                &self
                    .identity
                    .provenance(&std::mem::take(&mut self.runs))
                    .to_attributes(),
            )?;
        }
        Ok(())
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// Joins the checkpoints into the destination, and only then removes them.
    pub(super) fn finish(mut self, observer: &dyn Observer) -> Result<()> {
        self.close()?;
        let mut shards = Shards::open(&self.files(is_closed))?;
        // HDF5 lists the columns alphabetically.
        shards.schema = file_schema(self.identity.bins());
        shards.join(&self.destination.path, self.destination.overwrite, observer)?;
        // The result is complete, so leftovers are no reason to fail. Others' files keep the folder.
        for path in self.files(|name| is_closed(name) || is_abandoned(name)) {
            let _ = std::fs::remove_file(path);
        }
        let _ = std::fs::remove_dir(&self.folder);
        Ok(())
    }
}

fn is_closed(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(".h5")
}

/// The temporary file of a checkpoint that was open at a kill.
fn is_abandoned(name: &str) -> bool {
    name.strip_prefix('.')
        .is_some_and(|name| name.starts_with(PREFIX))
        && name.ends_with(".partial")
}
