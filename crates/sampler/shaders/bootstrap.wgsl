// Event-level bootstrap replicas. The twin of src/plan/resampling.rs and src/cpu/resample.rs.
// Needs rng.wgsl and seal.wgsl. The tiles' sizes keep every loop far below lavapipe's limit of 65,535 iterations.

override TALLY_SLOTS: u32;

struct Job {
    key: vec4u,
    pool_size: u32,
    slots: u32,
}

struct Member {
    index: array<u32, 2>,
    value: f32,
}

struct SumTile {
    first_member: u32,
    members: u32,
    first_block: u32,
    blocks: u32,
    group: u32,
}

struct PickTile {
    replica: u32,
    first_block: array<u32, 2>,
    draws: u32,
}

@group(0) @binding(2) var<uniform> job: Job;

@group(0) @binding(0) var<storage, read> sum_tiles: array<SumTile>;
@group(0) @binding(3) var<storage, read> members: array<Member>;

// Poisson numbers of mean one, each from 16 random bits.
fn poisson_weight(bits: vec4u) -> vec4f {
    let low = vec4u(bits >= vec4u(24107u)) + vec4u(bits >= vec4u(48220u))
        + vec4u(bits >= vec4u(60275u)) + vec4u(bits >= vec4u(64292u));
    let high = vec4u(bits >= vec4u(65296u)) + vec4u(bits >= vec4u(65497u))
        + vec4u(bits >= vec4u(65530u)) + vec4u(bits >= vec4u(65535u));
    return vec4f(low + high);
}

fn store_pair(at: u32, even: f32, odd: f32) {
    store(at, bitcast<u32>(even));
    store(at + LANES, bitcast<u32>(odd));
}

// Each lane keeps eight replicas' sums in registers, and all lanes read the same event.
@compute @workgroup_size(LANES)
fn weighted_sums(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = sum_tiles[group.x];
    let wanted = select(0u, tile.members, lane < tile.blocks);
    var even = vec4f(0.0);
    var odd = vec4f(0.0);
    var added = 0u;
    for (; added < wanted; added++) {
        let member = members[tile.first_member + added];
        let words = threefry(vec4u(member.index[0], member.index[1], tile.first_block + lane, 0u), job.key);
        even += poisson_weight(words & vec4u(0xFFFFu)) * member.value;
        odd += poisson_weight(words >> vec4u(16u)) * member.value;
    }
    let at = 8u * group.x * LANES + lane;
    store_pair(at, even.x, odd.x);
    store_pair(at + 2u * LANES, even.y, odd.y);
    store_pair(at + 4u * LANES, even.z, odd.z);
    store_pair(at + 6u * LANES, even.w, odd.w);
    seal(group.x, added == wanted);
}

// The two kernels are never bound together, so they share binding numbers.
@group(0) @binding(0) var<storage, read> pick_tiles: array<PickTile>;
// Two 16-bit groups in each word.
@group(0) @binding(3) var<storage, read> pool: array<u32>;

var<workgroup> tally: array<atomic<u32>, TALLY_SLOTS>;

// The high word of word × size, from 16-bit halves.
fn pick(word: vec4u, size: u32) -> vec4u {
    let sixteen = vec4u(16u);
    let low = word & vec4u(0xFFFFu);
    let high = word >> sixteen;
    let carry = high * (size & 0xFFFFu) + ((low * (size & 0xFFFFu)) >> sixteen);
    let middle = low * (size >> 16u) + (carry & vec4u(0xFFFFu));
    return high * (size >> 16u) + (carry >> sixteen) + (middle >> sixteen);
}

fn count_pick(position: u32, wanted: bool) {
    atomicAdd(&tally[(pool[position >> 1u] >> ((position & 1u) << 4u)) & 0xFFFFu], u32(wanted));
}

@compute @workgroup_size(LANES)
fn pick_counts(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = pick_tiles[group.x];
    for (var slot = lane; slot < job.slots; slot += LANES) {
        atomicStore(&tally[slot], 0u);
    }
    workgroupBarrier();
    for (var block = lane; 4u * block < tile.draws; block += LANES) {
        let words = threefry(vec4u(tile.first_block[0] + block, tile.first_block[1], tile.replica, 0u), job.key);
        let positions = pick(words, job.pool_size);
        count_pick(positions.x, true);
        count_pick(positions.y, 4u * block + 1u < tile.draws);
        count_pick(positions.z, 4u * block + 2u < tile.draws);
        count_pick(positions.w, 4u * block + 3u < tile.draws);
    }
    workgroupBarrier();
    for (var slot = lane; slot < job.slots; slot += LANES) {
        store(group.x * job.slots + slot, atomicLoad(&tally[slot]));
    }
    seal(group.x, true);
}
