// One accept–reject trial. The twin of src/plan/trial.rs. Needs rng.wgsl and rate.wgsl.

const PI = 3.141592653589793;
const PI_BELOW = 3.1415925;
const PER_WORD = 1.0 / 2147483648.0;
const Q2_SCALE = 1.0 / 5.4;
const CELL_BITS = 10u;
const POSITION_BITS = 20u;

struct Constants {
    // For each power, (g, f, F₁, F₂) and then the S wave's P and P₀.
    form_factors: array<vec4f, 12>,
    isgur_wise: vec4f,
    b_mass: f32,
    lepton_mass_squared: f32,
    inverse_splitting: f32,
    interval_bits: u32,
    massive: u32,
    d_wave: u32,
    interference: u32,
}

struct Cell {
    choice: u32,
    height: f32,
}

@group(0) @binding(3) var<uniform> constants: Constants;
@group(0) @binding(4) var<storage, read> interval_choices: array<u32>;
@group(0) @binding(5) var<storage, read> cells: array<Cell>;
// For each interval, four powers of (Re A₀, Im A₀, A₁, M_B − M) and then four of (Re A₂, Im A₂, 0, 0).
@group(0) @binding(6) var<storage, read> mass_rows: array<vec4f>;

struct Candidate {
    cell: u32,
    mass_key: u32,
    height: f32,
    q2: f32,
    cos_theta: f32,
    cos_l: f32,
    half_turns: f32,
    weights: vec4f,
}

struct Decision {
    accepted: bool,
    bounded: bool,
    cos_theta: f32,
    chi: f32,
}

fn trial_words(event: vec3u, attempt: u32, block: u32, key: vec4u) -> vec4u {
    return threefry(vec4u(event.x, event.y, (attempt << 1u) | block, event.z), key);
}

fn alias_pick(entry: u32, word: u32, mask: u32) -> u32 {
    return select(entry, word, word < (entry & ~mask)) & mask;
}

fn interpolate_row(first: u32, t: f32) -> vec4f {
    return mass_rows[first]
        + t * (mass_rows[first + 1u] + t * (mass_rows[first + 2u] + t * mass_rows[first + 3u]));
}

fn form_factors(first: u32, x: f32) -> vec4f {
    let high = (constants.form_factors[first + 10u] * x + constants.form_factors[first + 8u]) * x
        + constants.form_factors[first + 6u];
    return ((high * x + constants.form_factors[first + 4u]) * x + constants.form_factors[first + 2u]) * x
        + constants.form_factors[first];
}

// A device's own sine and cosine may be off by 5e-4.
fn cos_sin_pi(v: f32) -> vec2f {
    let a = (0.5 - v) * PI;
    let b = a * a;
    let odd = 1.0 + b * (-1.0 / 6.0 + b * (1.0 / 120.0 + b * (-1.0 / 5040.0
        + b * (1.0 / 362880.0 + b * (-1.0 / 39916800.0)))));
    let even = 1.0 + b * (-0.5 + b * (1.0 / 24.0 + b * (-1.0 / 720.0
        + b * (1.0 / 40320.0 + b * (-1.0 / 3628800.0)))));
    return vec2f(a * odd, even);
}

fn candidate(first: vec4u, second: vec4u) -> Candidate {
    let interval_mask = (1u << constants.interval_bits) - 1u;
    let interval = alias_pick(interval_choices[first.x & interval_mask], first.x, interval_mask);
    let cell_mask = (1u << CELL_BITS) - 1u;
    let table = interval << CELL_BITS;
    let cell = alias_pick(cells[table | (first.y & cell_mask)].choice, first.y, cell_mask);
    let steps = first.z >> (32u - POSITION_BITS);
    let t = (f32(steps) + 0.5) * (1.0 / f32(1u << POSITION_BITS));
    let low = interpolate_row(8u * interval, t);
    let high = interpolate_row(8u * interval + 4u, t);

    let u = f32(((cell >> 6u) << 27u) | (first.w >> 5u)) * PER_WORD;
    let cos_theta = f32((((cell >> 4u) & 3u) << 29u) | (second.x >> 3u) | 1u) * PER_WORD;
    let cos_l = f32(bitcast<i32>(((cell ^ 8u) << 28u) | (second.y >> 4u) | 1u)) * PER_WORD;
    let half_turns = f32((second.z >> 9u) | 1u) * (256.0 * PER_WORD);

    let available = low.w;
    let mass = constants.b_mass - available;
    let range = available * available - constants.lepton_mass_squared;
    let rest = 1.0 - u;
    let q2 = constants.lepton_mass_squared + range * (u * (2.0 - u));
    let root_kallen = rest * sqrt(range * (4.0 * constants.b_mass * mass + range * rest * rest));
    let recoil = Recoil(constants.b_mass, mass, q2, root_kallen);
    let x = q2 * Q2_SCALE - 1.0;
    let helicities = Waves(
        s_wave_helicities(recoil, form_factors(1u, x).xy),
        p_wave_helicities(recoil, form_factors(0u, x), constants.inverse_splitting),
        d_wave_helicities(recoil, constants.isgur_wise),
    );
    let azimuth = cos_sin_pi(half_turns);
    let angles = Angles(cos_theta, sine(cos_theta), cos_l, sine(cos_l), azimuth.x, azimuth.y);
    let lepton = lepton_weights(constants.lepton_mass_squared / q2);
    let weights = root_kallen * rest * intensities(LineShapes(low.xy, low.z, high.xy), helicities, angles, lepton);
    return Candidate(
        table | cell, (interval << POSITION_BITS) | steps, cells[table | cell].height,
        q2, cos_theta, cos_l, half_turns, weights);
}

fn decide(proposal: Candidate, word: u32) -> Decision {
    let level = f32(word >> 1u) * PER_WORD * proposal.height;
    let first = proposal.weights.x;
    let second = first + proposal.weights.y;
    let third = second + proposal.weights.z;
    let total = third + proposal.weights.w;
    let turned = level >= second;
    let mirrored = level >= select(first, third, turned);
    // Compared as bits, where a NaN is large: a compiler may assume that floats never are NaN.
    let bounded = bitcast<u32>(total) <= bitcast<u32>(proposal.height);
    return Decision(
        level < total,
        bounded,
        select(proposal.cos_theta, -proposal.cos_theta, mirrored),
        (proposal.half_turns + select(0.0, 1.0, turned)) * PI_BELOW,
    );
}

fn sign_cell(cos_l: f32, chi: f32) -> u32 {
    let cos_chi_positive = (chi < f32(0.5 * PI)) | (chi >= f32(1.5 * PI));
    return 4u * u32(cos_l >= 0.0) + 2u * u32(cos_chi_positive) + u32(chi < f32(PI));
}
