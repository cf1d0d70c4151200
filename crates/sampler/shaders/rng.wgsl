// Threefry4x32-20 (Salmon et al., SC11). The twin of src/rng.rs.
// It has no loop, since lavapipe limits the iterations of all loops together.

fn rotate(word: u32, bits: u32) -> u32 {
    return (word << bits) | (word >> (32u - bits));
}

// One round, including the exchange of words 1 and 3.
fn mix_round(x: vec4u, first: u32, second: u32) -> vec4u {
    let a = x.x + x.y;
    let c = x.z + x.w;
    return vec4u(a, rotate(x.w, second) ^ c, c, rotate(x.y, first) ^ a);
}

fn even_rounds(x: vec4u) -> vec4u {
    return mix_round(mix_round(mix_round(mix_round(x, 10u, 26u), 11u, 21u), 13u, 27u), 23u, 5u);
}

fn odd_rounds(x: vec4u) -> vec4u {
    return mix_round(mix_round(mix_round(mix_round(x, 6u, 20u), 17u, 11u), 25u, 10u), 18u, 20u);
}

fn threefry(counter: vec4u, key: vec4u) -> vec4u {
    let parity = 0x1BD11BDAu ^ key.x ^ key.y ^ key.z ^ key.w;
    var x = counter + key;
    x = even_rounds(x) + vec4u(key.y, key.z, key.w, parity + 1u);
    x = odd_rounds(x) + vec4u(key.z, key.w, parity, key.x + 2u);
    x = even_rounds(x) + vec4u(key.w, parity, key.x, key.y + 3u);
    x = odd_rounds(x) + vec4u(parity, key.x, key.y, key.z + 4u);
    return even_rounds(x) + vec4u(key.x, key.y, key.z, key.w + 5u);
}
