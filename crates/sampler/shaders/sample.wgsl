// Samples one tile of events in each workgroup. src/plan/work.rs describes the output, and
// src/cpu/sample.rs is the twin. Needs trial.wgsl and seal.wgsl.
//
// A lane that accepts takes the next event from the workgroup's queue. So all lanes run the same
// trial code until the tile ends, and store to neighbouring addresses.

const EVENTS = 0u;
const TALLY = 1u;
const PROBE = 2u;
const STREAM = 3u;
override OUTPUT: u32;
// As few as the bins need, since workgroup memory limits how many workgroups a card runs at once.
override TALLY_SLOTS: u32;

// Lane occupancy is counted in groups of this many lanes, lavapipe's width.
const LANE_GROUP = 8u;
const HEADER_WORDS = 4u;
const PROBE_WORDS = 18u;
const MAX_ATTEMPTS = 2048u;

struct Tile {
    event: array<u32, 3>,
    count: u32,
    output: u32,
    owner: u32,
}

struct Job {
    key: vec4u,
    bins: u32,
}

@group(0) @binding(0) var<storage, read> tiles: array<Tile>;
@group(0) @binding(2) var<uniform> job: Job;
@group(0) @binding(7) var<storage, read> edge_keys: array<u32>;

var<workgroup> next_event: atomic<u32>;
// Accepted events, trials, trials above the envelope, and the folded stream.
var<workgroup> totals: array<atomic<u32>, 4>;
var<workgroup> longest_run: array<atomic<u32>, LANES / LANE_GROUP>;
var<workgroup> tally: array<atomic<u32>, TALLY_SLOTS>;

fn count_event(proposal: Candidate, decision: Decision) {
    let key = proposal.mass_key;
    if key < edge_keys[0] || key >= edge_keys[job.bins] {
        return;
    }
    // Bisection with the same number of steps in every lane.
    var bin = 0u;
    for (var stride = 1u << firstLeadingBit(job.bins); stride > 0u; stride >>= 1u) {
        bin += select(0u, stride, key >= edge_keys[min(bin + stride, job.bins)]);
    }
    let slot = 8u * bin + sign_cell(proposal.cos_l, decision.chi);
    atomicAdd(&tally[slot], select(1u, 0x10001u, decision.cos_theta >= 0.0));
}

fn store_event(at: u32, count: u32, proposal: Candidate, decision: Decision) {
    store(at, proposal.mass_key);
    store(at + count, bitcast<u32>(proposal.q2));
    store(at + 2u * count, bitcast<u32>(decision.cos_theta));
    store(at + 3u * count, bitcast<u32>(proposal.cos_l));
    store(at + 4u * count, bitcast<u32>(decision.chi));
}

fn store_four(at: u32, words: vec4u) {
    store(at, words.x);
    store(at + 1u, words.y);
    store(at + 2u, words.z);
    store(at + 3u, words.w);
}

fn store_probe(at: u32, first: vec4u, second: vec4u, proposal: Candidate) {
    store_four(at, first);
    store_four(at + 4u, second);
    store(at + 8u, proposal.cell);
    store(at + 9u, proposal.mass_key);
    let point = vec4f(proposal.q2, proposal.cos_theta, proposal.cos_l, proposal.half_turns * PI_BELOW);
    store_four(at + 10u, bitcast<vec4u>(point));
    store_four(at + 14u, bitcast<vec4u>(proposal.weights / proposal.height));
}

@compute @workgroup_size(LANES)
fn sample_tile(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let tile = tiles[group.x];
    let body = tile.output + HEADER_WORDS;
    for (var slot = lane; slot < 8u * job.bins; slot += LANES) {
        atomicStore(&tally[slot], 0u);
    }
    if lane < LANES / LANE_GROUP {
        atomicStore(&longest_run[lane], 0u);
        atomicStore(&totals[lane % 4u], 0u);
        atomicStore(&next_event, LANES);
    }
    workgroupBarrier();

    var event = lane;
    var attempt = 0u;
    var own = vec4u(0u);
    while event < tile.count && attempt < MAX_ATTEMPTS {
        let counter = vec3u(tile.event[0] + event, tile.event[1], tile.event[2]);
        let first = trial_words(counter, attempt, 0u, job.key);
        let second = trial_words(counter, attempt, 1u, job.key);
        var done = true;
        if OUTPUT == STREAM {
            let both = first ^ second;
            own.w ^= both.x ^ both.y ^ both.z ^ both.w;
        } else {
            let proposal = candidate(first, second);
            let decision = decide(proposal, second.w);
            own.z += u32(!decision.bounded);
            done = decision.accepted || OUTPUT == PROBE;
            if OUTPUT == PROBE {
                store_probe(body + PROBE_WORDS * event, first, second, proposal);
            } else if OUTPUT == TALLY && done {
                count_event(proposal, decision);
            } else if OUTPUT == EVENTS && done {
                store_event(body + event, tile.count, proposal, decision);
            }
        }
        own.y += 1u;
        attempt += 1u;
        if done {
            own.x += 1u;
            attempt = 0u;
            event = atomicAdd(&next_event, 1u);
        }
    }
    atomicAdd(&totals[0], own.x);
    atomicAdd(&totals[1], own.y);
    atomicAdd(&totals[2], own.z);
    atomicXor(&totals[3], own.w);
    atomicMax(&longest_run[lane / LANE_GROUP], own.y);
    workgroupBarrier();

    // If a driver cuts these last loops short, lane_slots ends up below the trials, which the host checks.
    for (var slot = lane; slot < 8u * job.bins; slot += LANES) {
        store(body + slot, atomicLoad(&tally[slot]));
    }
    if lane == 0u {
        var lane_slots = 0u;
        for (var i = 0u; i < LANES / LANE_GROUP; i++) {
            lane_slots += LANE_GROUP * atomicLoad(&longest_run[i]);
        }
        let sums = vec3u(atomicLoad(&totals[0]), atomicLoad(&totals[1]), atomicLoad(&totals[2]));
        store_four(tile.output, vec4u(sums, lane_slots));
        if OUTPUT == STREAM {
            store(body, atomicLoad(&totals[3]));
        }
    }
    seal(group.x, true);
}
