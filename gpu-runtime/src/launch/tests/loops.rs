//! Loops as users write them, with and without overflow checks.

use crate::frontend::lower::Flavor;
use crate::ir::analysis::{LaunchValues, counted_loops, finite_loops};
use crate::ir::{Kernel, ParamKind, Stmt, walk};
use crate::prelude::*;

/// The least that it takes to see that all loops of a kernel end.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Takes {
    Glance,
    Proof,
    LaunchValues,
    Nothing,
}

/// A launch in which `n` and each length are 1000, and `k` is 3.
fn launch(kernel: &Kernel) -> LaunchValues {
    let params = kernel.params.iter().map(|param| match &param.kind {
        ParamKind::Value { scalars, .. } => {
            (scalars[0].1, if param.name == "k" { 3 } else { 1000 })
        }
        ParamKind::Buffer { len, .. } => (*len, 1000),
    });
    LaunchValues { grid: [7, 1, 1], block: [64, 1, 1], params: params.collect() }
}

fn takes(kernel: &Kernel) -> Takes {
    let mut loops = 0;
    walk(&kernel.body, &mut |inst| loops += usize::from(matches!(inst.stmt, Stmt::Loop { .. })));
    assert!(loops > 0, "{kernel}");
    if counted_loops(kernel).len() == loops {
        Takes::Glance
    } else if finite_loops(kernel, None).len() == loops {
        Takes::Proof
    } else if finite_loops(kernel, Some(&launch(kernel))).len() == loops {
        Takes::LaunchValues
    } else {
        Takes::Nothing
    }
}

/// Makes a kernel of each body, and asserts that it `fits` what the analysis takes.
macro_rules! assert_loops {
    ($fits:expr, |$n:ident, $k:ident, $a:ident, $x:ident| $($body:block)*) => {
        let gpu = Device::builder().name("h100").build().unwrap();
        let (a, mut out) = (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
        let mut wrong = Vec::new();
        $({
            #[kernel]
            #[allow(unused, clippy::all)]
            fn case($n: usize, $k: usize, $a: &[usize], $x: &mut usize) $body
            for flavor in [Flavor::Plain, Flavor::Checked] {
                let takes = takes(&case(0, 0, &a, &mut out).ir(flavor));
                if !$fits(takes) {
                    wrong.push(format!("{flavor:?} takes {takes:?}: {}", stringify!($body)));
                }
            }
        })*
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    };
}

#[test]
fn loops_that_count_are_plain_to_see() {
    assert_loops! { |takes| takes == Takes::Glance, |n, k, a, x|
        { for i in 0..n { *x ^= i } }
        { for i in k..=n { *x ^= i } }
        { for i in (k..n).rev() { *x ^= i } }
        { for i in (k as i8..=n as i8).rev().step_by(k) { *x ^= i as usize } }
        { for i in (threadIdx.x..n).step_by(k) { *x ^= i } }
        { for i in grid_stride(n) { if a[i] == 0 { continue } *x ^= i } }
        { for v in a { for i in 0..*v { if i == k { break } *x ^= i } } }
        { for (i, (v, w)) in a.iter().zip(a.iter().rev()).enumerate() { *x ^= i ^ *v ^ *w } }
        { let mut i = 0; while i < n { *x ^= i; i += 1 } }
        { let mut i = n; while i != 0 { i -= 1; *x ^= i } }
        { let mut i = threadIdx.x; while i < a.len() { *x ^= i; i += blockDim.x * gridDim.x } }
        { let mut s = n; while s > 0 { *x ^= s; s >>= 1 } }
        { let mut s = n as i32; while s > 0 { *x += 1; s /= 2 } }
        { for i in (0..n).rev().step_by(k) { #[unroll] for j in 0..600 { *x ^= a[a[i ^ j]] } } }
        { let mut i = 0; while a[i] != 0 { i += 1 } *x = i }
    }
}

#[test]
fn iterators_and_classic_algorithms_end_in_any_launch() {
    assert_loops! { |takes| takes <= Takes::Proof, |n, k, a, x|
        { for i in (threadIdx.x as i32..n as i32).step_by(k) { *x ^= i as usize } }
        { *x = (k..=n).map(|i| i ^ 5).sum() }
        { *x = (k..=n).rev().step_by(k).map(|i| i ^ 5).sum() }
        { *x = (k..n).step_by(k).rev().map(|i| i ^ 5).sum() }
        { *x = (0..n).filter(|i| i % 3 == 0).count() }
        { *x = (0..=n).filter(|i| i % 3 == 0).count() }
        { *x = a.iter().filter(|v| **v > 2).filter(|v| **v != k).count() }
        { *x = a.iter().rev().filter_map(|v| v.checked_sub(k)).sum() }
        { *x = a.iter().skip(n).step_by(k).sum() }
        { *x = a.iter().rev().step_by(k).sum() }
        { *x = a.iter().map(|v| *v ^ 1).step_by(k).sum() }
        { *x = a.iter().copied().chain(0..n).sum() }
        { *x = a.iter().skip_while(|v| **v < k).take_while(|v| **v < n).sum() }
        { *x = a.iter().cycle().take(n).sum() }
        { *x = (k..).take(n).sum() }
        { *x = a.chunks(k).map(|chunk| chunk.iter().sum::<usize>()).max().unwrap_or(0) }
        { *x = a.windows(2).position(|pair| pair[0] > pair[1]).unwrap_or(0) }
        { *x = (0..n).flat_map(|i| 0..i).sum() }
        { *x = [n, k, 1, 2].into_iter().scan(0, |s, v| { *s += v; Some(*s) }).sum() }
        { *x = grid_stride(n).map(|i| i ^ 5).sum() }
        { let mut it = a.iter().peekable(); while let Some(v) = it.next() { *x += *v + it.peek().map_or(0, |w| **w) } }
        { let mut i = 0; while i != n { *x ^= i; i += 1 } }
        { let mut s = 1; while s < blockDim.x { *x ^= s; s *= 2 } }
        { let mut s = 1; while s < a.len() { let mut i = 0; while i < a.len() { *x ^= i; i += s } s <<= 1 } }
        { let (mut p, mut q) = (n, k); while q != 0 { (p, q) = (q, p % q) } *x = p }
        { let mut bits = n; while bits != 0 { bits &= bits - 1; *x += 1 } }
        { let (mut i, mut j) = (0, 0); while i < n && j < k { if a[i] < a[j] { i += 1 } else { j += 1 } } *x = i }
        { let (mut low, mut high) = (k, n); while low < high { let mid = low + (high - low) / 2; if a[mid] < 9 { low = mid + 1 } else { high = mid } } *x = low }
        { let (mut low, mut high) = (0, a.len()); while low < high { let mid = (low + high) / 2; if a[mid] < 9 { low = mid + 1 } else { high = mid } } *x = low }
    }
}

#[test]
fn a_loop_that_could_wrap_or_stand_still_needs_the_values_of_its_launch() {
    assert_loops! { |takes| takes == Takes::LaunchValues, |n, k, a, x|
        { let mut i = 0; while i < n { *x ^= i; i += k } }
        { let mut i = 0; while i < n { *x ^= i; i += 4 } }
        { let mut i = 0; while i <= n { *x ^= i; i += 1 } }
        { let mut i = n as i32; while i >= 0 { *x += 1; i -= k as i32 } }
        { let mut i = blockIdx.x * blockDim.x + threadIdx.x; while i < n { *x ^= i; i += blockDim.x * gridDim.x } }
        { let mut i = threadIdx.x as u32; while i < n as u32 { *x += 1; i += blockDim.x as u32 } }
        { let mut s = 1; while s < n { *x ^= s; s *= 2 } }
        { let mut s = n; while s > 0 { *x ^= s; s /= k } }
    }
}

#[test]
fn a_loop_that_may_be_endless_is_never_taken_for_finite() {
    assert_loops! { |takes| takes == Takes::Nothing, |n, k, a, x|
        { let mut i = 0u8; while (i as usize) < n { *x += 1; i = i.wrapping_add(1) } }
        { let mut i = 1; while i != n { *x ^= i; i = i.wrapping_add(2) } }
        { let mut i = 0; while i < n { *x ^= i; i += a[0] } }
        { let mut i = 0; while i < n { if a[i] == 0 { continue } i += 1 } }
        { let mut i = 0; while i <= a[0] { *x ^= i; i = i.saturating_add(1) } }
        { let mut s = threadIdx.x; while s < n { *x ^= s; s *= 2 } }
        { let mut s = 1; while s < a[0] { *x ^= s; s <<= 1 } }
        { let mut s = -(n as i32); while s != 0 { *x += 1; s >>= 1 } }
        { let (mut low, mut high) = (0, n); while low < high { let mid = (low + high) / 2; if a[mid] < 9 { low = mid } else { high = mid } } *x = low }
        { let mut i = 0; while i < n { i += 1; for _ in 0..a[0].min(1) { i -= 1 } } *x = i }
        { let (mut i, mut j) = (0, n); while i < j { i = i.wrapping_add(1); j = j.wrapping_add(1); if j == 0 { (i, j) = (0, n) } } *x = i }
        { let mut v = 0.0f32; while v < 1e9 { v += 1.0 } *x = v as usize }
        { *x = a.iter().cycle().sum() }
        { let mut at = [0, 0]; while at[0] < n { at[0] += 1; at[a[0] % 2] = 0 } *x = at[1] }
    }
}
