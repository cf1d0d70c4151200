//! Unpacks ROOT's compressed blocks, and verifies the checksums that they carry.

use super::bytes::Bytes;
use super::fault::{Parsed, damaged, require, verify_checksum};
use libdeflater::Decompressor;
use xxhash_rust::xxh64::xxh64;

/// The largest record that a key can describe.
const MAX_UNPACKED_BYTES: u64 = i32::MAX as u64;
/// Twice the dictionary of LZMA's highest level.
const MAX_LZMA_MEMORY: u64 = 128 << 20;

/// The `size` bytes that `stored` holds: as they are, or in blocks of up to 16 MiB.
pub(super) fn unpack(stored: Vec<u8>, size: u64) -> Parsed<Vec<u8>> {
    if stored.len() as u64 == size {
        return Ok(stored);
    }
    require(size <= MAX_UNPACKED_BYTES, "a record is larger than 2 GiB")?;
    let (mut blocks, mut unpacked) = (Bytes::new(&stored), Vec::new());
    while (unpacked.len() as u64) < size {
        let codec = blocks.take(3)?;
        let (block_size, start) = (blocks.little_size(3)?, unpacked.len());
        let end = start + blocks.little_size(3)?;
        require(end as u64 <= size, "a block is larger than its record")?;
        let block = blocks.take(block_size)?;
        unpacked.resize(end, 0);
        unpack_block(codec, block, unpacked.split_at_mut(start).1)?;
    }
    Ok(unpacked)
}

fn unpack_block(codec: &[u8], block: &[u8], target: &mut [u8]) -> Parsed<()> {
    let written = match codec {
        [b'Z', b'L', _] => Decompressor::new().zlib_decompress(block, target).ok(),
        // ROOT's oldest codec is deflate without zlib's wrapping.
        [b'C', b'S', _] => Decompressor::new().deflate_decompress(block, target).ok(),
        [b'X', b'Z', _] => unpack_lzma(block, target),
        [b'Z', b'S', _] => zstd::bulk::decompress_to_buffer(block, target).ok(),
        [b'L', b'4', _] => {
            let mut block = Bytes::new(block);
            let checksum = block.big(8)?;
            verify_checksum(xxh64(block.rest(), 0), checksum, "an LZ4 block")?;
            lz4_flex::block::decompress_into(block.rest(), target).ok()
        }
        _ => return Err(damaged("a block has no known compression")),
    };
    require(written == Some(target.len()), "a block cannot be unpacked")
}

/// The stream ends with its checksum, so it must be read to its end.
fn unpack_lzma(block: &[u8], target: &mut [u8]) -> Option<usize> {
    use xz2::stream::{Action, Status, Stream};
    let mut stream = Stream::new_stream_decoder(MAX_LZMA_MEMORY, 0).ok()?;
    let status = stream.process(block, target, Action::Finish);
    (status.ok()? == Status::StreamEnd).then_some(stream.total_out() as usize)
}
