//! Compiles loops over lanes for AVX2, which a build for any x86-64 CPU may not assume.
//!
//! # Why this is sound
//!
//! The only unsafe operation is to call a function that is compiled for further instructions, and
//! each such call follows a test that the CPU has all of them.

#![allow(unsafe_code)]

use bytemuck::{cast_mut, cast_ref};

use super::lanes::{Lanes, Value};

/// An operation on two values, for all 32 lanes.
pub(super) type EveryLane = Box<dyn Fn(&mut Lanes, Value<'_>, Value<'_>) + Send + Sync>;

/// A test of two values, in the lanes of a mask.
pub(super) type Test = Box<dyn Fn(Value<'_>, Value<'_>, u32) -> bool + Send + Sync>;

/// Runs `work` with the CPU's vector instructions. They reach only what is inlined into it, so the
/// closure and the loops that it calls should be `#[inline(always)]`.
#[inline(always)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if *avx2::IS_PRESENT {
        // SAFETY: the CPU has the instructions.
        return unsafe { avx2::run(work) };
    }
    run_plainly(work)
}

/// Keeps a second copy of the work out of the caller.
#[cfg_attr(target_arch = "x86_64", cold, inline(never))]
fn run_plainly<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// The loop of a scalar function over all lanes. There are hundreds of these, so to keep builds
/// short an x86-64 CPU without AVX2 gets none.
pub(super) fn every_lane(
    function: impl Fn(u64, u64) -> u64 + Send + Sync + 'static,
) -> Option<EveryLane> {
    of_rows(
        #[inline(always)]
        move |result, a, b| map_rows(result, a, b, &function),
    )
}

/// As [`every_lane`], for a function of `f32`s that gives +0 for two of those. It can run on the
/// empty upper halves of the lanes too, which is quicker than to skip them.
pub(super) fn every_float(
    function: impl Fn(f32, f32) -> f32 + Send + Sync + 'static,
) -> Option<EveryLane> {
    of_rows(
        #[inline(always)]
        move |result, a, b| {
            map_rows::<f32, 64>(cast_mut(result), cast_ref(a), cast_ref(b), &function)
        },
    )
}

fn of_rows(rows: impl Fn(&mut Lanes, &Lanes, &Lanes) + Send + Sync + 'static) -> Option<EveryLane> {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the CPU has the instructions.
    return avx2::IS_PRESENT.then(|| unsafe { avx2::of_rows(rows) });
    #[cfg(not(target_arch = "x86_64"))]
    Some(Box::new(move |result, a, b| rows(result, a.row(&mut None), b.row(&mut None))))
}

/// As [`vectorised`], for a test that is called later.
pub(super) fn test(
    test: impl Fn(Value<'_>, Value<'_>, u32) -> bool + Send + Sync + 'static,
) -> Test {
    #[cfg(target_arch = "x86_64")]
    if *avx2::IS_PRESENT {
        // SAFETY: the CPU has the instructions.
        return unsafe { avx2::test(test) };
    }
    Box::new(test)
}

#[inline(always)]
pub(super) fn map_lanes(
    result: &mut Lanes,
    a: Value<'_>,
    b: Value<'_>,
    function: &impl Fn(u64, u64) -> u64,
) {
    let (mut first, mut second) = (None, None);
    map_rows(result, a.row(&mut first), b.row(&mut second), function);
}

/// Its parameters tell the compiler that the result overlaps no operand.
#[inline(always)]
fn map_rows<T: Copy, const N: usize>(
    result: &mut [T; N],
    a: &[T; N],
    b: &[T; N],
    function: &impl Fn(T, T) -> T,
) {
    // Without optimisation, an iterator would cost several calls for each lane.
    let mut lane = 0;
    while lane < N {
        result[lane] = function(a[lane], b[lane]);
        lane += 1;
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::is_x86_feature_detected as has;
    use std::sync::LazyLock;

    use super::{EveryLane, Lanes, Test, Value};

    pub static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| {
        has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt")
    });

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub fn run<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    /// A closure is compiled for the instructions of the function that holds it.
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    pub fn of_rows(rows: impl Fn(&mut Lanes, &Lanes, &Lanes) + Send + Sync + 'static) -> EveryLane {
        Box::new(move |result, a, b| rows(result, a.row(&mut None), b.row(&mut None)))
    }

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
    #[expect(clippy::redundant_closure, reason = "the closure has the instructions")]
    pub fn test(test: impl Fn(Value<'_>, Value<'_>, u32) -> bool + Send + Sync + 'static) -> Test {
        Box::new(move |a, b, lanes| test(a, b, lanes))
    }
}
