//! Keeps the finished parts of a calibration in a folder, and deals the parts out to shards.
//!
//! A part's file is named after all that it depends on, so runs can share a folder, and the folders of
//! shards can be copied together. Its content is scrambled with a key made from the same, and so from
//! the data, because the toys' hypotheses lie around the result and would unblind it.

use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::files::output::write_file;
use semilep_data::settings::{Settings, Shard};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::path::PathBuf;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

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

    /// `None` for a part that another shard has yet to store.
    fn part<T: Serialize + DeserializeOwned>(
        &self,
        job: &str,
        index: usize,
        compute: impl Fn(usize) -> Result<T>,
        reused: impl Fn(),
    ) -> Result<Option<T>> {
        let Some((folder, identity)) = &self.place else {
            return compute(index).map(Some);
        };
        let key = format!("{}\n{identity}\n{job}", env!("CARGO_PKG_VERSION"));
        let path = folder.join(format!(
            "calibration-{:016x}-{index}.part",
            xxh3_64(key.as_bytes())
        ));
        let key = xxh3_64(format!("{key}\n{index}").as_bytes());
        // A file that cannot be read costs only the time to make it again.
        let stored = std::fs::read(&path)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&scrambled(bytes, key)).ok());
        if stored.is_some()
            || self
                .shard
                .is_some_and(|shard| index % shard.count != shard.index)
        {
            reused();
            return Ok(stored);
        }
        let result = compute(index)?;
        let bytes = serde_json::to_vec(&result).unwrap_or_default();
        write_file(&path, &scrambled(bytes, key), true)?;
        Ok(Some(result))
    }

    /// The first parts of a `job` that are enough, and no more than the `most`. No shard knows how many
    /// that will be, so together they prepare all.
    pub(super) fn until<T: Serialize + DeserializeOwned + Send>(
        &self,
        job: &str,
        most: usize,
        compute: impl Fn(usize) -> Result<T> + Sync,
        are_enough: impl Fn(&[T]) -> bool,
    ) -> Result<Vec<T>> {
        if self.shard.is_some() {
            self.parts(job, most, &compute, || ())?;
        }
        let mut found = Vec::new();
        while found.is_empty() || (found.len() < most && !are_enough(&found)) {
            let part = self.part(job, found.len(), &compute, || ())?;
            found.push(part.ok_or(Error::ShardFinished)?);
        }
        Ok(found)
    }

    /// The results of `count` parts of a `job`. `reused` is told of each that need not be computed.
    pub(super) fn parts<T: Serialize + DeserializeOwned + Send>(
        &self,
        job: &str,
        count: usize,
        compute: impl Fn(usize) -> Result<T> + Sync,
        reused: impl Fn() + Sync,
    ) -> Result<Vec<T>> {
        let of_part = |index| self.part(job, index, &compute, &reused);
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

/// It undoes itself.
fn scrambled(mut bytes: Vec<u8>, key: u64) -> Vec<u8> {
    for (word, position) in bytes.chunks_mut(8).zip(0u64..) {
        let mask = xxh3_64_with_seed(&position.to_le_bytes(), key).to_le_bytes();
        word.iter_mut()
            .zip(mask)
            .for_each(|(byte, mask)| *byte ^= mask);
    }
    bytes
}

/// Stops at an error, but lets a shard do its part of every calibration.
pub fn all_shards<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let kept = results
        .into_iter()
        .map(unless_shard)
        .collect::<Result<Vec<_>>>()?;
    kept.into_iter()
        .collect::<Option<_>>()
        .ok_or(Error::ShardFinished)
}

pub fn unless_shard<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::ShardFinished) => Ok(None),
        other => other.map(Some),
    }
}
