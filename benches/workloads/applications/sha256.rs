//! The key search of SHOC's MD5Hash, with SHA-256 (FIPS 180-4), which keeps more values live.
//! A thread spells its number as a key, and hashes it after a salt.

use super::prelude::*;

const BLOCK: usize = 256;

const INITIAL: [u32; 8] = [
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19,
];

const ROUND_CONSTANTS: [u32; 64] = [
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
];

/// The padded message: the salt, and the number in eight letters of an alphabet of `letters`.
#[device]
fn message(salt: &[u32], mut number: usize, letters: usize) -> [u32; 16] {
    let mut words = [0; 16];
    words[..8].copy_from_slice(salt);
    for place in 0..8 {
        let letter = u32::from(b'a') + (number % letters) as u32;
        words[8 + place / 4] |= letter << (24 - 8 * (place % 4));
        number /= letters;
    }
    words[10] = 1 << 31;
    words[15] = 10 * 32;
    words
}

/// A word of the schedule, from those 16, 15, 7 and 2 places before it.
#[device]
fn scheduled(w16: u32, w15: u32, w7: u32, w2: u32) -> u32 {
    let s0 = w15.rotate_right(7) ^ w15.rotate_right(18) ^ (w15 >> 3);
    let s1 = w2.rotate_right(17) ^ w2.rotate_right(19) ^ (w2 >> 10);
    w16.wrapping_add(s0).wrapping_add(w7).wrapping_add(s1)
}

#[device]
fn round([a, b, c, d, e, f, g, h]: [u32; 8], word: u32) -> [u32; 8] {
    let s1 = e.rotate_right(6) ^ e.rotate_right(11) ^ e.rotate_right(25);
    let t1 = h.wrapping_add(s1).wrapping_add((e & f) ^ (!e & g)).wrapping_add(word);
    let s0 = a.rotate_right(2) ^ a.rotate_right(13) ^ a.rotate_right(22);
    let t2 = s0.wrapping_add((a & b) ^ (a & c) ^ (b & c));
    [t1.wrapping_add(t2), a, b, c, d.wrapping_add(t1), e, f, g]
}

kernels!(
    pub fn sha256(letters: usize, salt: &[u32], digests: &mut [[u32; 8]]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        if i >= digests.len() {
            return;
        }
        let mut w = message(salt, i, letters);
        let mut state = INITIAL;
        #[unroll]
        for r in 0..64 {
            if r >= 16 {
                w[r % 16] =
                    scheduled(w[r % 16], w[(r + 1) % 16], w[(r + 9) % 16], w[(r + 14) % 16]);
            }
            state = round(state, w[r % 16].wrapping_add(ROUND_CONSTANTS[r]));
        }
        for j in 0..8 {
            digests[i][j] = INITIAL[j].wrapping_add(state[j]);
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "sha256",
    sizes: Sizes { test: 300, cpu: 100_000, gpu: Some(4_000_000) },
    prepare,
};

fn prepare(gpu: &Device, n: usize) -> Result<Job, Error> {
    job!(gpu, sha256[n.div_ceil(BLOCK), BLOCK](
        26_usize; salt = generated(8, 1, |h| h); digests = zeros(n)
    ), lengths = [n], reference = reference)
}

fn reference(letters: usize, salt: &[u32], digests: &mut [[u32; 8]]) {
    for (number, digest) in digests.iter_mut().enumerate() {
        let mut w = message(salt, number, letters).to_vec();
        for r in 16..64 {
            w.push(scheduled(w[r - 16], w[r - 15], w[r - 7], w[r - 2]));
        }
        let words = w.iter().zip(ROUND_CONSTANTS).map(|(word, k)| word.wrapping_add(k));
        let state = words.fold(INITIAL, round);
        *digest = std::array::from_fn(|j| INITIAL[j].wrapping_add(state[j]));
    }
}
