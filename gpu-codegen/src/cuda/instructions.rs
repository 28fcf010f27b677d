//! The library's routines for which cards have instructions of their own.

/// How a card computes a routine.
#[derive(Clone, Debug)]
pub enum Instruction {
    /// A function that CUDA has for every card.
    Function(String),
    /// The same, once the letter of the rounding mode, which is the first argument, is appended.
    Rounded(&'static str),
    /// Arithmetic on floats of 16 bits, with its flops. The routine whose name ends in `x2` does two.
    Half(Vec<Ptx>, u32),
    Ptx(Ptx),
}

/// PTX whose operands are the result and then the arguments.
#[derive(Clone, Debug)]
pub struct Ptx {
    /// As `__CUDA_ARCH__`. Earlier cards run the routine's body.
    pub since: u32,
    pub text: String,
}

/// In the order of `intrinsics::Round`.
pub(super) const ROUNDING_MODES: [char; 4] = ['n', 'z', 'u', 'd'];

/// The routines that `fast_math` replaces.
const FAST: [(&str, &str); 10] = [
    ("exp_f32", "__expf"),
    ("exp2_f32", "exp2f"),
    ("ln_f32", "__logf"),
    ("log2_f32", "__log2f"),
    ("log10_f32", "__log10f"),
    ("sin_f32", "__sinf"),
    ("cos_f32", "__cosf"),
    ("tan_f32", "__tanf"),
    ("powf_f32", "__powf"),
    ("rsqrt_f32", "rsqrtf"),
];

/// The function of CUDA that `fast_math` puts in the place of a routine.
pub fn approximation(routine: &str) -> Option<&'static str> {
    FAST.iter().find(|row| row.0 == routine).map(|row| row.1)
}

impl Instruction {
    /// A generic routine's name ends with the type that it is for.
    pub fn of(routine: &str) -> Option<Self> {
        let ptx = |since, text: String| Some(Self::Ptx(Ptx { since, text }));
        let function = |name: &str| Some(Self::Function(name.to_owned()));
        let (stem, ty) = routine.rsplit_once('_')?;
        let signed = if ty == "i32" { "s32" } else { "u32" };
        match (stem, ty) {
            ("narrow", "bf16") => ptx(800, "cvt.rn.bf16.f32 %0, %1;".to_owned()),
            (_, "f16" | "f16x2" | "bf16" | "bf16x2") => half(stem, ty),
            (_, "u8" | "i8" | "u16" | "i16") => packed(stem, ty).map(Self::Function),
            ("dp4a", "mixed") => ptx(610, "dp4a.u32.s32 %0, %1, %2, %3;".to_owned()),
            ("dp4a" | "dp2a_lo" | "dp2a_hi", _) => {
                ptx(610, format!("{}.{signed}.{signed} %0, %1, %2, %3;", stem.replace('_', ".")))
            }
            ("byte", "perm") => function("__byte_perm"),
            ("funnel_shift", "left") => function("__funnelshift_l"),
            ("funnel_shift", "right") => function("__funnelshift_r"),
            ("max_or_zero", "i32") => function("__vimax_s32_relu"),
            ("min_or_zero", "i32") => function("__vimin_s32_relu"),
            _ => rounded(stem, ty).map(Self::Rounded),
        }
    }
}

fn half(operation: &str, ty: &str) -> Option<Instruction> {
    let ptx = |since, text| Ptx { since, text };
    let is_brain = ty.starts_with('b');
    // Capability 8 has only the fused form for `bf16`.
    let fused = |constant: u32, operands: &str| {
        let (bits, value) =
            if ty.ends_with("x2") { (32, constant * 0x1_0001) } else { (16, constant) };
        let set = format!(".reg .b{bits} k; mov.b{bits} k, {value:#x};");
        ptx(800, format!("{{ {set} fma.rn.{ty} %0, {operands}; }}"))
    };
    let plain = ptx(if is_brain { 900 } else { 530 }, format!("{operation}.rn.{ty} %0, %1, %2;"));
    let (forms, flops) = match operation {
        "add" if is_brain => (vec![plain, fused(0x3f80, "%1, k, %2")], 1),
        "sub" if is_brain => (vec![plain, fused(0xbf80, "%2, k, %1")], 1),
        "mul" if is_brain => (vec![plain, fused(0x8000, "%1, %2, k")], 1),
        "add" | "sub" | "mul" => (vec![plain], 1),
        "fma" => {
            (vec![ptx(if is_brain { 800 } else { 530 }, format!("fma.rn.{ty} %0, %1, %2, %3;"))], 2)
        }
        "min" | "max" => (vec![ptx(800, format!("{operation}.{ty} %0, %1, %2;"))], 0),
        _ => return None,
    };
    Some(Instruction::Half(forms, flops))
}

fn packed(operation: &str, lane: &str) -> Option<String> {
    let sign = if lane.starts_with('i') { 's' } else { 'u' };
    let stem = match operation {
        "wrapping_add" => "add".to_owned(),
        "wrapping_sub" => "sub".to_owned(),
        "saturating_add" => format!("add{sign}s"),
        "saturating_sub" => format!("sub{sign}s"),
        "abs_diff" => format!("absdiff{sign}"),
        "sum_abs_diff" => format!("sad{sign}"),
        "average" => format!("avg{sign}"),
        "halving_add" if sign == 'u' => "haddu".to_owned(),
        "min" | "max" => format!("{operation}{sign}"),
        "equal" => "cmpeq".to_owned(),
        "less" => format!("cmplt{sign}"),
        "max_or_zero" | "min_or_zero" if lane == "i16" => {
            return Some(format!("__vi{}_s16x2_relu", &operation[..3]));
        }
        _ => return None,
    };
    Some(format!("__v{stem}{}", if lane.ends_with('8') { 4 } else { 2 }))
}

fn rounded(operation: &str, ty: &str) -> Option<&'static str> {
    Some(match (operation, ty) {
        ("rounded_sum", "f32") => "__fadd_r",
        ("rounded_sum", "f64") => "__dadd_r",
        ("rounded_product", "f32") => "__fmul_r",
        ("rounded_product", "f64") => "__dmul_r",
        ("rounded_quotient", "f32") => "__fdiv_r",
        ("rounded_quotient", "f64") => "__ddiv_r",
        ("rounded_root", "f32") => "__fsqrt_r",
        ("rounded_root", "f64") => "__dsqrt_r",
        ("rounded_mul_add", "f32") => "__fmaf_r",
        ("rounded_mul_add", "f64") => "__fma_r",
        ("rounded_single", "f64") => "__double2float_r",
        ("rounded_single", "i32") => "__int2float_r",
        ("rounded_single", "u32") => "__uint2float_r",
        ("rounded_single", "i64") => "__ll2float_r",
        ("rounded_single", "u64") => "__ull2float_r",
        ("rounded_double", "i64") => "__ll2double_r",
        ("rounded_double", "u64") => "__ull2double_r",
        _ => return None,
    })
}
