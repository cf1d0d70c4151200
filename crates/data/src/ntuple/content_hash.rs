//! A hash of what a source of events holds and of how it is read, whatever its files are called.

use super::options::InputOptions;
use super::source::EventSource;
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_io::file_hash::file_hash;
use serde_json::json;
use xxhash_rust::xxh3::xxh3_128;

impl EventSource {
    /// They are of the stored bytes, since computed values differ between machines in their last digits.
    fn hashes(&self, observer: &dyn Observer) -> Result<&[(Option<String>, u128)]> {
        if let Some(known) = self.chain.hashes.get() {
            return Ok(known);
        }
        let mut hashes = Vec::new();
        for file in self.files().iter().chain(self.friends()) {
            hashes.push((file.table.clone(), file_hash(&file.path, observer)?));
        }
        for (name, values) in self.columns_in_memory() {
            hashes.push((Some(name.clone()), xxh3_128(bytemuck::cast_slice(values))));
        }
        Ok(self.chain.hashes.get_or_init(|| hashes))
    }

    pub(crate) fn content_hash(&self, observer: &dyn Observer) -> Result<String> {
        let contents = self.hashes(observer)?;
        let reading = InputOptions {
            friends: Vec::new(),
            ..self.options().clone()
        };
        let contents = contents
            .iter()
            .map(|(name, hash)| json!([name, hash.to_string()]));
        let all = json!([Vec::from_iter(contents), reading, reading.truth]);
        Ok(format!("{:032x}", xxh3_128(all.to_string().as_bytes())))
    }
}
