//! Unpacks the baskets that `oxyroot` 0.1.25 cannot: those compressed with Zstandard, and those of
//! over 16 MiB, which are stored as several blocks. uproot makes one basket of each `extend`.

use oxyroot::Branch;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

/// The unpacked size of a block is a number of three bytes.
const MAX_BLOCK_BYTES: u64 = (1 << 24) - 1;
const BLOCK_HEADER_BYTES: usize = 9;
const LZ4_CHECKSUM_BYTES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Basket {
    offset: u64,
    pub(super) entries: u64,
}

/// The baskets of a flat branch. The library shows their places only in its debugging output,
/// which is why its version is pinned.
pub(super) fn list(branch: &Branch) -> Option<Vec<Basket>> {
    let description = format!("{branch:?}");
    let numbers = |field: &str| -> Option<Vec<u64>> {
        let (numbers, _) = description
            .split_once(&format!(" {field}: ["))?
            .1
            .split_once(']')?;
        numbers
            .split(", ")
            .map(|number| number.parse().ok())
            .collect()
    };
    let (offsets, mut starts) = (numbers("basket_seek")?, numbers("basket_entry")?);
    let offsets: Vec<u64> = offsets
        .into_iter()
        .take_while(|offset| *offset > 0)
        .collect();
    starts.resize(offsets.len() + 1, branch.entries().try_into().ok()?);
    let basket = |(offset, ends): (u64, &[u64])| {
        Some(Basket {
            offset,
            entries: ends[1].checked_sub(ends[0])?,
        })
    };
    offsets
        .into_iter()
        .zip(starts.windows(2))
        .map(basket)
        .collect()
}

impl Basket {
    pub(super) fn has_several_blocks(self, entry_bytes: usize) -> bool {
        self.entries.saturating_mul(entry_bytes as u64) > MAX_BLOCK_BYTES
    }

    /// The entries, as big-endian bytes.
    pub(super) fn read(self, path: &Path) -> io::Result<Vec<u8>> {
        let mut file = File::open(path)?;
        // A TKey begins with its stored size, version, unpacked size, date and header size.
        let mut key = [0; 16];
        file.seek(SeekFrom::Start(self.offset))?;
        file.read_exact(&mut key)?;
        let number = |bytes: &[u8]| {
            bytes
                .iter()
                .fold(0, |number, byte| number << 8 | u64::from(*byte))
        };
        let (total, unpacked, header) =
            (number(&key[..4]), number(&key[6..10]), number(&key[14..]));
        let mut stored = Vec::new();
        file.seek(SeekFrom::Start(self.offset + header))?;
        file.take(total.saturating_sub(header))
            .read_to_end(&mut stored)?;
        if stored.len() as u64 == unpacked {
            return Ok(stored);
        }
        let (mut rest, mut bytes) = (&stored[..], Vec::new());
        while (bytes.len() as u64) < unpacked {
            rest = unpack_block(rest, &mut bytes)?;
        }
        Ok(bytes)
    }
}

/// Appends the first block to `bytes`, and returns what follows it.
fn unpack_block<'a>(stored: &'a [u8], bytes: &mut Vec<u8>) -> io::Result<&'a [u8]> {
    let damaged = || io::Error::other("a basket is cut short");
    let (header, rest) = stored
        .split_at_checked(BLOCK_HEADER_BYTES)
        .ok_or_else(damaged)?;
    let size =
        |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], 0]) as usize;
    let (block, rest) = rest.split_at_checked(size(3)).ok_or_else(damaged)?;
    let start = bytes.len();
    bytes.resize(start + size(6), 0);
    let target = &mut bytes[start..];
    match &header[..2] {
        b"ZL" => flate2::bufread::ZlibDecoder::new(block).read_exact(target),
        b"XZ" => xz2::bufread::XzDecoder::new(block).read_exact(target),
        b"ZS" => zstd::Decoder::with_buffer(block)?.read_exact(target),
        b"L4" => match lz4_flex::block::decompress_into(
            block.get(LZ4_CHECKSUM_BYTES..).ok_or_else(damaged)?,
            target,
        ) {
            Ok(written) if written == size(6) => Ok(()),
            _ => Err(damaged()),
        },
        _ => Err(io::Error::other("a basket has an unknown compression")),
    }?;
    Ok(rest)
}
