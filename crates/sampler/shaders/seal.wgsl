// Ties a tile's results to their dispatch. src/gpu/queue.rs checks the seals.
//
// The host starts each seal at a number that no other dispatch has. Each lane adds the words that it
// wrote, and one for having finished. So old, missing and half-copied results break the seal.

const LANES = 64u;

@group(0) @binding(1) var<storage, read_write> output: array<u32>;
@group(0) @binding(8) var<storage, read_write> seals: array<atomic<u32>>;

var<private> written: u32;

// No word may be stored twice.
fn store(at: u32, word: u32) {
    output[at] = word;
    written += word;
}

fn seal(tile: u32, finished: bool) {
    atomicAdd(&seals[tile], written + u32(finished));
}
