"""Random words for the rival sampler. Numba widens integers, so every result is narrowed again."""

import numpy as np
from rival_rate import inlined

u32 = np.uint32
u64 = np.uint64
Block = tuple[u32, u32, u32, u32]
State = tuple[u64, u64, u64, u64]


@inlined
def rotate(word: u32, bits: int) -> u32:
    return u32(u32(word << u32(bits)) | u32(word >> u32(32 - bits)))


@inlined
def mix(x: Block, first: int, second: int) -> Block:
    a, c = u32(x[0] + x[1]), u32(x[2] + x[3])
    return a, u32(rotate(x[3], second) ^ c), c, u32(rotate(x[1], first) ^ a)


@inlined
def inject(x: Block, key: Block, step: int) -> Block:
    last = u32(x[3] + u32(key[3] + u32(step)))
    return u32(x[0] + key[0]), u32(x[1] + key[1]), u32(x[2] + key[2]), last


@inlined
def even_rounds(x: Block) -> Block:
    return mix(mix(mix(mix(x, 10, 26), 11, 21), 13, 27), 23, 5)


@inlined
def odd_rounds(x: Block) -> Block:
    return mix(mix(mix(mix(x, 6, 20), 17, 11), 25, 10), 18, 20)


@inlined
def threefry(counter: Block, key: Block) -> Block:
    """Threefry4x32-20 (Salmon et al., doi:10.1145/2063384.2063405), which semilep uses too."""
    k0, k1, k2, k3 = key
    k4 = u32(u32(0x1BD11BDA) ^ k0 ^ k1 ^ k2 ^ k3)
    x = inject(counter, key, 0)
    x = inject(even_rounds(x), (k1, k2, k3, k4), 1)
    x = inject(odd_rounds(x), (k2, k3, k4, k0), 2)
    x = inject(even_rounds(x), (k3, k4, k0, k1), 3)
    x = inject(odd_rounds(x), (k4, k0, k1, k2), 4)
    return inject(even_rounds(x), key, 5)


@inlined
def xoshiro(state: State) -> tuple[State, u32, u32]:
    """A step of the sequential xoshiro256++ (Blackman and Vigna, arXiv:1805.01407)."""
    a, b, c, d = state
    output = ((a + d) << u64(23) | (a + d) >> u64(41)) + a
    c, d = c ^ a, d ^ b
    state = (a ^ d, b ^ c, c ^ b << u64(17), d << u64(45) | d >> u64(19))
    return state, u32(output), u32(output >> u64(32))
