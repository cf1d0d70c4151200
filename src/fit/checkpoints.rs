//! Keeps the finished parts of a calibration in a folder, and deals the parts out to shards.
//!
//! A part's file is named after all that it depends on, so runs can share a folder, and the folders of
//! shards can be copied together.

use crate::error::{Error, Result};
use crate::io::output::write_folder;
use crate::settings::{Settings, Shard};
use rayon::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

pub(super) struct Checkpoints {
    /// The folder, and what tells this calibration from others.
    place: Option<(PathBuf, String)>,
    shard: Option<Shard>,
}

impl Checkpoints {
    pub(super) fn new(
        settings: &Settings,
        identity: impl FnOnce() -> Result<String>,
    ) -> Result<Self> {
        let place = settings.calibration_checkpoints.clone().map(|folder| {
            std::fs::create_dir_all(&folder).map_err(|cause| Error::write(&folder, cause))?;
            Ok((folder, identity()?))
        });
        Ok(Self {
            place: place.transpose()?,
            shard: settings.calibration_shard,
        })
    }

    /// The results of `count` parts of a `job`. `reused` is told of each that need not be computed.
    pub(super) fn parts<T: Serialize + DeserializeOwned + Send>(
        &self,
        job: &str,
        count: usize,
        compute: impl Fn(usize) -> Result<T> + Sync,
        reused: impl Fn() + Sync,
    ) -> Result<Vec<T>> {
        let of_part = |index: usize| {
            let Some((folder, identity)) = &self.place else {
                return compute(index).map(Some);
            };
            let mut hasher = DefaultHasher::new();
            (env!("CARGO_PKG_VERSION"), identity, job).hash(&mut hasher);
            let name = format!("calibration-{:016x}-{index}.json", hasher.finish());
            // A file that cannot be read costs only the time to make it again.
            let stored = std::fs::read(folder.join(&name))
                .ok()
                .and_then(|bytes| serde_json::from_slice(&bytes).ok());
            if stored.is_some()
                || self
                    .shard
                    .is_some_and(|shard| index % shard.count != shard.index)
            {
                reused();
                return Ok(stored);
            }
            let result = compute(index)?;
            write_folder(
                folder,
                &[(name, serde_json::to_string(&result).unwrap_or_default())],
                true,
            )?;
            Ok(Some(result))
        };
        let found = (0..count)
            .into_par_iter()
            .map(of_part)
            .collect::<Result<Vec<_>>>()?;
        found
            .into_iter()
            .collect::<Option<_>>()
            .ok_or(Error::ShardFinished)
    }
}

/// Stops at an error, but lets a shard do its part of every calibration.
pub(crate) fn all_shards<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let kept = results
        .into_iter()
        .map(unless_shard)
        .collect::<Result<Vec<_>>>()?;
    kept.into_iter()
        .collect::<Option<_>>()
        .ok_or(Error::ShardFinished)
}

pub(crate) fn unless_shard<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::ShardFinished) => Ok(None),
        other => other.map(Some),
    }
}
