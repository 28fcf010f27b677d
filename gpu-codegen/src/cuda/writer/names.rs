//! The one place where the user's names become C identifiers.

use std::fmt::Write;
use std::sync::LazyLock;

use rustc_hash::FxHashSet;

const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor bool break case catch \
    char char8_t char16_t char32_t class compl concept const const_cast consteval constexpr \
    constinit continue co_await co_return co_yield decltype default delete do double dynamic_cast \
    else enum explicit export extern false float for friend goto if inline int long mutable \
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register \
    reinterpret_cast requires return short signed sizeof static static_assert static_cast struct \
    switch template this thread_local throw true try typedef typeid typename typeof union \
    unsigned using virtual void volatile wchar_t while xor xor_eq";

/// Built-in variables, and the macros that NVRTC or nvcc's headers define.
const PREDEFINED: &str = "threadIdx blockIdx blockDim gridDim warpSize NULL EOF INFINITY NAN \
    assert errno linux unix offsetof stdin stdout stderr va_arg va_copy va_end va_start \
    alloca NOMINMAX STD THROWBADALLOC";

/// What the generated code defines or calls.
const GENERATED: &str = "u8 u16 u32 u64 i8 i16 i32 i64 Status Vector status syncs exchanges spins \
    fail print FAIL CHECK_INDEX GIVE_UP_IF_FAILED giving_up block_number thread_number lane_id \
    dynamic_shared_bytes wrapping_add wrapping_sub wrapping_mul wrapping_neg wrapping_shl \
    min_number max_number to_u8 to_u16 to_u32 to_u64 to_i8 to_i16 to_i32 to_i64 from_half to_half \
    acquire acquire_block atomic_min atomic_max atomic_inc atomic_dec atomic_and atomic_or atomic_xor \
    match_all_sync min max wide_product opaque \
    low_16_bits meetings mma_f16 mma_bf16 mma_tf32 mma_f64 mma_i8 mma_u8 mma_e4m3 mma_e5m2 \
    mma_i4x2 mma_u4x2 mma_bitsand mma_bitsxor \
    MMA_SPARSE load_tile load_transposed copy_4_bytes copy_8_bytes copy_16_bytes copy_bulk \
    barrier_init barrier_arrive barrier_test cluster_sync in_cluster RANK_STRIDE Stay stay \
    stay_counts grid_sync grid_count Excuse excuse cluster_dim cluster_idx cluster_block_idx \
    Copies copies BulkCopies bulk_copies Stores stores Tallies tallies tally_words TensorMap \
    Registers SHARED_OWN barrier_expect barrier_release store_tile tensor_load tensor_multicast \
    tensor_store settle wgmma SUMS advanced named_arrive named_sync constant_bank clock64 \
    half_sum brain_sum atomic_add_half atomic_add_brain atomic_add_half_block atomic_add_brain_block";

/// Each also exists with an `f` at the end.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf exp \
    exp2 expm1 fabs floor fma fmod hypot log log10 log1p log2 pow rint rsqrt sin sinh sqrt tan \
    tanh trunc";

/// Functions that the generated code never calls, so that only a global name can clash.
/// Each also exists with an `f` at the end, or is treated as if it did.
const LIBRARY: &str = "abort abs clock clock64 cospi cyl_bessel_i0 cyl_bessel_i1 erfc \
    erfcinv erfcx erfinv exit exp10 fdim fdivide fmax fmin free frexp ilogb isfinite isinf isnan \
    j0 j1 jn labs ldexp lgamma llabs llmax llmin llrint llround logb lrint lround main malloc \
    memcpy memset modf nan nearbyint nextafter norm norm3d norm4d normcdf normcdfinv printf \
    rcbrt remainder remquo rhypot rnorm rnorm3d rnorm4d round saturate scalbln scalbn signbit \
    sincos sincospi sinpi std tgamma ullmax ullmin umax umin vprintf y0 y1 yn dim3 size_t \
    ptrdiff_t clock_t va_list function_name inlined_at WARP_SZ MAJOR_VERSION MINOR_VERSION \
    PATCH_LEVEL libraryPropertyType libraryPropertyType_t";

const VECTORS: &str = "char uchar short ushort int uint long ulong longlong ulonglong float double";

fn words(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split_ascii_whitespace()
}

fn with_float_forms(list: &'static str) -> impl Iterator<Item = String> {
    words(list).flat_map(|word| [word.to_owned(), format!("{word}f")])
}

pub(super) fn is_reserved(name: &str) -> bool {
    static RESERVED: LazyLock<FxHashSet<String>> = LazyLock::new(|| {
        let fixed = [KEYWORDS, PREDEFINED, GENERATED].into_iter().flat_map(words);
        fixed.map(String::from).chain(with_float_forms(MATH)).collect()
    });
    RESERVED.contains(name)
}

fn is_in_library(name: &str) -> bool {
    let stem = name.strip_prefix("make_").unwrap_or(name);
    let is_vector = |ty| stem.strip_prefix(ty).is_some_and(|n| n.starts_with(['1', '2', '3', '4']));
    words(VECTORS).any(is_vector) || with_float_forms(LIBRARY).any(|word| word == name)
}

/// Whether a name belongs to a family of CUDA's that is too large to list.
fn is_in_family(name: &str) -> bool {
    let then_capital = |prefix| {
        name.strip_prefix(prefix).is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit())
        })
    };
    ["_", "cuda", "atomic", "tex", "surf"].into_iter().any(then_capital)
        || ["__", "CU_", "CUDA", "CUuuid", "NV_", "wgmma_", "inline_ptx_"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// The nearest identifier: `p.x` gives `p_x`, `a[0]` gives `a_0`, and `α` gives `u03b1`.
fn identifier(name: &str) -> String {
    let mut text = String::new();
    for c in name.strip_prefix("r#").unwrap_or(name).chars() {
        if c.is_ascii_alphanumeric() || c == '_' {
            text.push(c);
        } else if !c.is_ascii() {
            let _ = write!(text, "u{:04x}", u32::from(c));
        } else if !text.is_empty() && !text.ends_with('_') {
            text.push('_');
        }
    }
    if !name.ends_with('_') {
        text.truncate(text.trim_end_matches('_').len());
    }
    if !text.starts_with(|c: char| !c.is_ascii_digit()) || text == "_" || is_in_family(&text) {
        text.insert(0, 'v');
    }
    text
}

/// Hands out names that differ from all that are in scope.
#[derive(Debug, Default)]
pub(super) struct Namer {
    taken: FxHashSet<String>,
    order: Vec<String>,
}

/// Where a scope began.
pub(super) struct Scope(usize);

impl Namer {
    /// A name in a function or a struct.
    pub fn local(&mut self, wanted: &str) -> String {
        self.take(wanted, is_reserved)
    }

    /// A name that has linkage, or names a type.
    pub fn global(&mut self, wanted: &str) -> String {
        self.take(wanted, |name| is_reserved(name) || is_in_library(name))
    }

    fn take(&mut self, wanted: &str, reserved: impl Fn(&str) -> bool) -> String {
        let stem = identifier(wanted);
        let mut name = if reserved(&stem) { format!("{stem}_") } else { stem.clone() };
        let mut count = 1;
        while !self.taken.insert(name.clone()) {
            count += 1;
            name = format!("{stem}_{count}");
        }
        self.order.push(name.clone());
        name
    }

    /// Lets later names hide this one.
    pub fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }

    pub fn enter(&self) -> Scope {
        Scope(self.order.len())
    }

    pub fn leave(&mut self, scope: Scope) {
        for name in self.order.drain(scope.0..) {
            self.taken.remove(&name);
        }
    }
}
