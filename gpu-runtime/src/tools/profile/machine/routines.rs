//! The library's routines that a card has instructions for.
//!
//! The counts are those of NVRTC 13's code for capability 9.0.

use super::cost::{Class, Cost};
use crate::backend::cuda::{Instruction, approximation};
use crate::ir::{Kernel, Operand, RoutineId, Scalar};

fn name(kernel: &Kernel, routine: RoutineId) -> &str {
    &kernel.routines[routine.0 as usize].name
}

/// Whether `fast_math` gives the routine to the special unit.
pub fn is_approximated(kernel: &Kernel, routine: RoutineId) -> bool {
    kernel.options.fast_math && approximation(name(kernel, routine)).is_some()
}

fn instruction(kernel: &Kernel, routine: RoutineId, arguments: &[Operand]) -> Option<Instruction> {
    // Without a known rounding mode, a card runs the routine too.
    Instruction::of(name(kernel, routine))
        .filter(|it| !matches!(it, Instruction::Rounded(_)) || arguments[0].as_bits().is_some())
}

pub(super) fn is_instruction(kernel: &Kernel, routine: RoutineId, arguments: &[Operand]) -> bool {
    is_approximated(kernel, routine) || instruction(kernel, routine, arguments).is_some()
}

/// Whether two calls from one place in the source share an instruction.
pub(super) fn is_paired(kernel: &Kernel, routine: RoutineId) -> bool {
    matches!(Instruction::of(name(kernel, routine)), Some(Instruction::Half(..)))
}

/// The floating-point operations of a call that is an instruction, and `None` for any other.
pub fn flops_of_routine(kernel: &Kernel, routine: RoutineId, arguments: &[Operand]) -> Option<u32> {
    if is_approximated(kernel, routine) {
        return Some(1);
    }
    Some(match instruction(kernel, routine, arguments)? {
        Instruction::Half(_, flops) => flops,
        Instruction::Rounded(_) => arguments.len().saturating_sub(2).max(1) as u32,
        Instruction::Function(_) | Instruction::Ptx(_) => 0,
    })
}

/// For a call that [`is_instruction`]. `result` is its type.
pub(super) fn cost(kernel: &Kernel, routine: RoutineId, result: Scalar) -> Cost {
    let (name, special) = (name(kernel, routine), Cost::of(Class::Special, 1));
    match Instruction::of(name) {
        None => match name {
            "sin_f32" | "cos_f32" => special.and(Class::Float32, 1),
            "tan_f32" => Cost::of(Class::Special, 3).and(Class::Float32, 4),
            "powf_f32" => Cost::of(Class::Special, 2).and(Class::Float32, 5).and(Class::Logic, 2),
            // They scale denormals.
            _ => special.and(Class::Float32, 3).and(Class::Logic, 1),
        },
        Some(Instruction::Half(..)) => Cost::of(Class::Half, 1),
        Some(Instruction::Rounded(_)) if name.contains("quotient") || name.contains("root") => {
            Cost::refined(result)
        }
        Some(Instruction::Rounded(_)) if name.contains("single") || name.contains("double") => {
            special
        }
        Some(Instruction::Rounded(_)) => Cost::of(Class::of_float(result), 1),
        Some(Instruction::Ptx(_)) if name.starts_with("dp") => Cost::of(Class::Multiply, 1),
        Some(Instruction::Ptx(_)) => Cost::of(Class::Logic, 1),
        Some(Instruction::Function(function)) => {
            let (logic, additions) = packed(function.trim_start_matches("__v"));
            Cost::of(Class::Logic, logic).and(Class::Add, additions)
        }
    }
}

/// The instructions of logic, and the additions, for one of CUDA's functions of packed integers.
/// Few of those are still one instruction.
fn packed(function: &str) -> (u16, u16) {
    match function {
        "avgs2" | "avgs4" => (10, 2),
        "addss4" | "subss4" | "sadu2" => (9, 1),
        "absdiffu2" | "sads2" | "sads4" => (7, 1),
        "addus4" | "subus4" => (6, 1),
        "addss2" | "subss2" | "minu4" | "mins4" | "maxu4" | "maxs4" => (5, 1),
        "add4" | "sub4" | "absdiffs2" => (4, 1),
        _ if function.starts_with("cmp") => (4, 1),
        "addus2" | "subus2" | "avgu2" | "avgu4" => (3, 1),
        "absdiffs4" | "haddu2" | "haddu4" => (3, 0),
        "add2" | "sub2" => (0, 1),
        _ => (1, 0),
    }
}
