//! An open file: its header, and the way from a table's name to its columns.

use super::bytes::Bytes;
use super::dataset::Dataset;
use super::directory::{Class, Contents, Entry, contents};
use super::fault::{Fault, Parsed, require};
use super::storage::{Medium, Storage};
use super::tree::Streamers;
use super::{rntuple, tree};
use std::sync::{Arc, OnceLock};

const HEADER_BYTES: u64 = 64;
/// Added to ROOT's version in a file whose offsets take eight bytes.
const LARGE_FILE: u64 = 1_000_000;

pub struct RootFile {
    storage: Arc<Storage>,
    contents: Contents,
    /// The offset and size of the record that describes the file's classes.
    streamer_record: (u64, u64),
    streamers: OnceLock<Parsed<Streamers>>,
}

impl RootFile {
    pub fn open(medium: impl Medium) -> Parsed<Self> {
        let storage = Storage::new(medium)?;
        let header = storage.read(0, HEADER_BYTES)?;
        let mut header = Bytes::new(&header);
        require(header.take(4)? == b"root", "it does not begin with `root`")?;
        let width = if header.big(4)? >= LARGE_FILE { 8 } else { 4 };
        let first_record = header.big(4)?;
        let _end_and_free_list = header.take(2 * width + 8)?;
        let top_directory = first_record + header.big(4)?;
        let _units_and_compression = header.take(5)?;
        Ok(Self {
            streamer_record: (header.big(width)?, header.big(4)?),
            streamers: OnceLock::new(),
            contents: contents(&storage, top_directory)?,
            storage: Arc::new(storage),
        })
    }

    pub fn tables(&self) -> &[Entry] {
        &self.contents.tables
    }

    /// Why [`Self::tables`] may be incomplete.
    pub(crate) fn gap(&self) -> Option<&Fault> {
        self.contents.gap.as_ref()
    }

    pub fn dataset(&self, entry: &Entry) -> Parsed<Dataset> {
        let record = || self.storage.record(entry.key.offset, entry.key.size);
        match entry.class {
            Class::Tree => tree::open(
                &self.storage,
                &record()?,
                &entry.key.class,
                self.streamers()?,
            ),
            Class::RNTuple => rntuple::open(&self.storage, &record()?.content),
            Class::DraftRNTuple => Err(Fault::Unsupported(
                "it is an RNTuple in the draft format of ROOT 6.32 or earlier, which later ROOTs \
                 do not read either. Save it as a TTree with the ROOT that wrote it"
                    .into(),
            )),
        }
    }

    fn streamers(&self) -> Parsed<&Streamers> {
        let (offset, size) = self.streamer_record;
        let read = || Streamers::read(&self.storage.record(offset, size)?);
        let streamers = self.streamers.get_or_init(read);
        streamers.as_ref().map_err(Fault::clone)
    }
}
