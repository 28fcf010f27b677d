//! Arm may reorder accesses, which neither x86 nor an emulator shows. So this reads the code.

use gpu_codegen::native::{InstructionSet, Target, compile};

use crate::frontend::lower::Flavor;
use crate::prelude::*;

/// A letter for each instruction that bears on the order: `f` for `dmb ish`, `a` for `dmb ishld`,
/// `x` for an exclusive load, and `b` for a load of a byte, which only the data is.
fn order_on_arm(call: crate::Call<'_>) -> String {
    let target = Target { set: InstructionSet::Neon, block: [1; 3], large: false };
    let code = compile(&call.ir(Flavor::Plain), target).unwrap().entry;
    let letter = |word: &[u8; 4]| match u32::from_le_bytes(*word) {
        0xD503_3BBF => Some('f'),
        0xD503_39BF => Some('a'),
        word if word & 0xBFFF_FC00 == 0x885F_7C00 => Some('x'),
        word if word & 0xFEC0_0000 == 0x3840_0000 => Some('b'),
        _ => None,
    };
    code.as_chunks().0.iter().filter_map(letter).collect()
}

#[kernel]
fn read_if_raised<const HOW: u8>(flag: &mut u32, wide: &mut u64, data: &mut [u8; 2]) {
    let is_raised = match HOW {
        0 => atomic_load(flag) == 1,
        1 => atomic_load(wide) == 1,
        2 => atomic_add(flag, 1) == 1,
        3 => atomic_cas(wide, 1, 2) == 1,
        4 => atomic_exch(flag, 0) == 1,
        5 => atomic_inc(flag, 9) == 1,
        _ => {
            threadfence();
            atomic_add(flag, 1);
            true
        }
    };
    if is_raised {
        data[1] = data[0];
    }
}

#[test]
fn on_arm_an_atomic_acquires_if_its_result_is_used_and_a_fence_orders() {
    let gpu = Device::builder().name("h100").build().unwrap();
    let (mut flag, mut wide, mut data) =
        (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
    macro_rules! orders {
        ($($how:literal)*) => {
            [$(order_on_arm(read_if_raised::<$how>(&mut flag, &mut wide, &mut data))),*]
        };
    }
    assert_eq!(orders!(0 1 2 3 4 5 6), ["ab", "ab", "xab", "xab", "xab", "xab", "fxb"]);
}
