//! Undefined values are followed bit by bit: what is masked away is clean, and the rest is not.

use gpu_runtime::intrinsics::byte_perm;
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, ErrorKind};

use crate::{clean, found};

/// The ways of [`take_byte`], and of the journeys before it.
const WAYS: u32 = 12;
const JOURNEYS: u32 = 6;

#[device]
fn take_byte(way: u32, word: u32, at: u32) -> u32 {
    let shift = 8 * at;
    match way {
        0 => word & (0xff << shift),
        1 => word | !(0xff << shift),
        2 => word << (24 - shift) >> 24,
        3 => (word >> shift) as u8 as u32,
        4 => ((word << (24 - shift)) as i32 >> 24) as u32,
        5 => word.to_le_bytes()[at as usize].into(),
        6 => word.to_be_bytes()[3 - at as usize].into(),
        7 => byte_perm(word, 0, 0x4440 | at),
        8 => word.rotate_right(shift) % 256,
        9 => word / (1 << shift) % 256,
        10 => ((u128::from(word) << 56 >> (56 + shift)) as u8).into(),
        _ => u32::from((f32::from_bits(word).to_bits() >> shift) as u8 > 7),
    }
}

/// Byte `written` of each word is the only one that is defined.
#[kernel]
fn one_byte(journey: u32, way: u32, written: usize, taken: u32, out: &mut [u32]) {
    #[shared]
    let mut words: [u32; 32];
    #[shared]
    let mut staged: [u32; 32];
    let t = threadIdx.x;
    words.cast_mut::<u8>()[4 * t + written] = t as u8;
    let mut word = words[t];
    let mut local = [0; 4];
    match journey {
        1 => word = shfl_xor_sync(FULL_MASK, word, 1),
        2 => {
            local[t % 4] = word;
            word = local[(t + 4) % 4];
        }
        3 => {
            staged[t] = word;
            syncthreads();
            word = staged[31 - t];
        }
        4 => word = u32::from_be_bytes(word.swap_bytes().to_le_bytes()),
        5 => word = (word >> 16) * 65536 + (word & 0xffff),
        _ => {}
    }
    out[t] = take_byte(way, word, taken);
}

#[test]
fn a_defined_byte_is_clean_and_an_undefined_one_is_reported_however_it_is_taken() {
    let gpu = crate::support::checked();
    for (journey, way) in (0..JOURNEYS).flat_map(|it| (0..WAYS).map(move |way| (it, way))) {
        for (written, taken) in (0..4).flat_map(|it| (0..4).map(move |taken| (it, taken))) {
            let mut out = gpu.zeros(32).unwrap();
            let result = gpu.launch(1, 32, one_byte(journey, way, written, taken, &mut out));
            assert_eq!(
                result.as_ref().err().map(Error::kind),
                (written != taken as usize).then_some(ErrorKind::UninitializedRead),
                "journey {journey}, way {way}, byte {taken} of {written}: {result:?}"
            );
        }
    }
}

#[test]
fn the_report_names_the_load_of_the_byte_that_is_used() {
    #[kernel]
    fn pack(shift: u32, low: &[u8], high: &[u8], out: &mut u8) {
        #[shared]
        let mut pair: u16;
        pair = u16::from_le_bytes([low[0], high[0]]);
        syncthreads();
        *out = (pair >> shift) as u8;
    }
    for (shift, element) in [(0, "`low[0]`"), (8, "`high[0]`")] {
        found(ErrorKind::UninitializedRead, &[element], |gpu| {
            gpu.launch(1, 1, pack(shift, &gpu.uninit(1)?, &gpu.uninit(1)?, &mut gpu.zeros(1)?))
        });
    }
}

#[test]
fn a_carry_and_a_sign_spread_an_undefined_byte() {
    #[kernel]
    fn spread(how: u32, byte: &[u8], out: &mut u32) {
        let word = u32::from(byte[0]);
        *out = match how {
            0 => (word + 0x100) >> 8,
            1 => (word + 1) >> 8,
            2 => 0x100_u32.wrapping_sub(word) >> 8,
            3 => (word * 3) >> 8,
            4 => (byte[0] as i8 as u32) >> 8,
            5 => (1 << (word % 32)) >> 8,
            _ => (word as f32).to_bits() & 0xff,
        };
    }
    let launch = |how| {
        move |gpu: &Device| gpu.launch(1, 1, spread(how, &gpu.uninit(1)?, &mut gpu.zeros(1)?))
    };
    clean(launch(0));
    for how in 1..7 {
        found(ErrorKind::UninitializedRead, &["`byte[0]`"], launch(how));
    }
}

#[test]
fn atomics_and_votes_define_the_bits_that_they_settle() {
    #[kernel]
    fn flags(cleared: usize, voters: u32, out: &mut [u32]) {
        #[shared]
        let mut flags: u32;
        #[shared]
        let mut values: [u32; 32];
        let t = threadIdx.x;
        if t < cleared {
            atomic_and(&mut flags, !(1 << t));
            values[t] = 1;
        }
        syncthreads();
        let votes = ballot_sync(FULL_MASK, values[t] > 0);
        out[t] = flags & 0xfff | votes & voters;
    }
    let launch = |cleared, voters| {
        move |gpu: &Device| gpu.launch(1, 32, flags(cleared, voters, &mut gpu.zeros(32)?))
    };
    clean(launch(12, 0xfff));
    found(ErrorKind::UninitializedRead, &["`flags`"], launch(11, 0x7ff));
    found(ErrorKind::UninitializedRead, &["`values[12]`"], launch(12, 0x1fff));
}
