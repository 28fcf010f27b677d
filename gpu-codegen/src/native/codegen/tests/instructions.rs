//! Each operation of the low-level form, with each kind of operand that an assembler takes for it.

use std::fmt;

use super::super::Assembler;
use crate::ir::Scalar::{I8, I16, I32, U8, U16, U32, U64};
use crate::native::InstructionSet;
use crate::native::lir::Class::{self, Int as I, Mask as M, Vector as V};
use crate::native::lir::{
    At, Cond, Convert, Count, Float, Fused, Half, Int, Logic, Op, Read, Relation, Shift, Width,
    Word, Write,
};

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Register(Class),
    Immediate(i64),
    /// With an index if there is a `shift`.
    Memory {
        shift: Option<u8>,
        offset: i32,
    },
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub op: Op,
    pub result: Option<Class>,
    pub operands: Vec<Operand>,
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let op = format!("{:?}", self.op).replace(&format!("{AT:?}"), "_");
        f.write_str(&op)?;
        self.operands.iter().try_for_each(|operand| match *operand {
            Operand::Register(_) => f.write_str(" r"),
            Operand::Immediate(value) => write!(f, " {value}"),
            Operand::Memory { shift: None, offset } => write!(f, " [r + {offset}]"),
            Operand::Memory { shift: Some(by), offset } => {
                write!(f, " [r + (r << {by}) + {offset}]")
            }
        })
    }
}

/// Assemblers find the address among the operands.
const AT: At = At { shift: 0, offset: 0 };
const SHIFTS: [Shift; 3] = [Shift::Left, Shift::Right, Shift::Signed];
const WIDTHS: [Width; 2] = [Width::Single, Width::Double];
const CONDS: [Cond; 3] = [Cond::Equal, Cond::Less, Cond::Below];

/// An operation, its result, and its operands but for an address.
type Signature = (Op, Option<Class>, &'static [Class]);

fn signatures(set: InstructionSet) -> Vec<Signature> {
    use Convert::{
        DoublesToInt, DoublesToSingle, HalfToSingle, IntToSingle, SingleToHalf, SingleToInt,
    };
    let mut all = Vec::new();
    let mut add =
        |result, operands, ops: &[Op]| all.extend(ops.iter().map(|&op| (op, result, operands)));

    let ints = [Int::Add, Int::Sub, Int::Mul, Int::Div, Int::And, Int::Or, Int::Xor];
    add(Some(I), &[I, I][..], &ints.map(Op::Int));
    add(Some(I), &[I, I], &SHIFTS.map(Int::Shift).map(Op::Int));
    add(Some(I), &[I], &[Count::Ones, Count::LeadingZeros, Count::TrailingZeros].map(Op::Count));
    add(Some(I), &[I], &[U8, I8, U16, I16, U32, I32].map(Op::Extend));
    add(Some(I), &[I, I], &CONDS.map(Op::Test));
    add(Some(I), &[I, I, I, I], &CONDS.map(Op::Pick));

    let words = [Word::Add, Word::Sub, Word::Mul, Word::MulHigh, Word::And, Word::Or, Word::Xor];
    add(Some(V), &[V, V], &words.map(Op::Word));
    add(Some(V), &[V, V], &SHIFTS.map(Word::Shift).map(Op::Word));
    add(Some(V), &[V], &SHIFTS.map(|shift| Op::Shift(shift, 5)));
    add(Some(V), &[V, V], &[Word::Add, Word::Sub, Word::Mul, Word::MulHigh].map(Op::Short));
    add(Some(V), &[V], &SHIFTS.map(|shift| Op::ShortShift(shift, 5)));
    add(Some(V), &[], &[Op::Load(Read::Bytes, AT)]);
    add(None, &[V], &[Op::Store(Write::Bytes, AT)]);
    for signed in [false, true] {
        add(Some(V), &[V, V], &[Word::Min { signed }, Word::Max { signed }].map(Op::Short));
        add(Some(V), &[V, V], &[Word::Min { signed }, Word::Max { signed }].map(Op::Word));
    }
    add(Some(V), &[V], &[IntToSingle, SingleToInt, HalfToSingle, SingleToHalf].map(Op::Convert));
    add(Some(V), &[V, V], &[DoublesToInt, DoublesToSingle].map(Op::Convert));
    add(Some(V), &[V, V], &[Op::Permute, Op::Blend(0b0110)]);
    add(Some(M), &[V, V], &[Relation::Equal, Relation::Greater].map(Op::Compare));
    add(Some(M), &[M, M], &[Logic::And, Logic::Or, Logic::Xor].map(Op::Logic));
    add(Some(M), &[M, M], &[Op::JoinMasks]);
    add(Some(I), &[M], &[Op::MaskToBits]);
    add(Some(M), &[I], &[Op::BitsToMask]);
    for half in Half::BOTH {
        add(
            Some(V),
            &[V],
            &[Convert::IntToDouble(half), Convert::SingleToDouble(half)].map(Op::Convert),
        );
        add(Some(V), &[V, V], &[Op::Zip(half), Op::Unzip(half)]);
        add(Some(V), &[V, V], &WIDTHS.map(|width| Op::Unpack(width, half)));
        add(Some(M), &[M], &[Op::SplitMask(half)]);
    }
    for width in WIDTHS {
        let float = |op| Op::Float(op, width);
        let rounding = [Float::Sqrt, Float::Floor, Float::Ceil, Float::Trunc, Float::RoundEven];
        let relations = [Relation::FloatEqual, Relation::FloatLess, Relation::FloatAtMost];
        add(Some(V), &[V, V], &[Float::Add, Float::Sub, Float::Mul, Float::Div].map(float));
        add(Some(V), &[V], &rounding.map(float));
        add(
            Some(V),
            &[V, V, V],
            &[Fused::Add, Fused::Sub, Fused::SubFrom].map(|it| Op::Fused(it, width)),
        );
        add(Some(M), &[V, V], &relations.map(|relation| Op::Compare(relation(width))));
        add(Some(V), &[M, V, V], &[Op::Select(width)]);
        add(Some(V), &[I], &[Op::Splat(width)]);
        add(Some(I), &[V], &[Op::First(width)]);
        add(Some(I), &[I], &[Op::AtomicAdd(width, AT)]);
        add(Some(I), &[I, I], &[Op::AtomicSwapIf(width, AT)]);
    }

    add(Some(I), &[], &[U8, I8, U16, I16, U32, I32, U64].map(|ty| Op::Load(Read::Scalar(ty), AT)));
    add(Some(V), &[], &[1, 2, 4].map(|bytes| Op::Load(Read::Vector(bytes), AT)));
    add(Some(V), &[], &[1, 2, 4, 8, 16].map(|bytes| Op::Load(Read::Splat(bytes), AT)));
    add(None, &[I], &[1, 2, 4, 8].map(|bytes| Op::Store(Write::Scalar(bytes), AT)));
    add(None, &[V], &[1, 2, 4].map(|bytes| Op::Store(Write::Vector(bytes), AT)));
    add(None, &[], &[Op::Prefetch(AT), Op::Fence, Op::Acquire, Op::Refuel(1 << 21)]);
    if set != InstructionSet::Neon {
        add(None, &[V, M], &[Op::Store(Write::Masked, AT)]);
    }
    if set == InstructionSet::Avx512 {
        add(Some(V), &[V], &[Op::Load(Read::Gather, AT)]);
    }
    all
}

fn addresses(op: Op) -> Vec<Operand> {
    let memory = |(shift, offset)| Operand::Memory { shift, offset };
    let all = [(None, 64), (Some(2), 0), (None, 0), (Some(0), -4), (Some(3), 70_000), (None, -129)];
    let count = match op {
        Op::Load(Read::Gather, _) => 1,
        Op::Load(Read::Scalar(U32) | Read::Vector(4), _) => all.len(),
        _ => 2,
    };
    all.into_iter().take(count).map(memory).collect()
}

pub(super) fn instructions(set: InstructionSet, assembler: &dyn Assembler) -> Vec<Instruction> {
    let mut all = Vec::new();
    for (op, result, classes) in signatures(set) {
        let registers = Vec::from_iter(classes.iter().copied().map(Operand::Register));
        if op.address().is_some() {
            let at = |address| Instruction {
                op,
                result,
                operands: [&[address], &registers[..]].concat(),
            };
            all.extend(addresses(op).into_iter().map(at));
            continue;
        }
        all.push(Instruction { op, result, operands: registers.clone() });
        for at in 0..registers.len() {
            let values = if matches!(op, Op::Int(Int::Shift(_))) {
                &[5][..]
            } else {
                &[5, -70_000, 3 << 40]
            };
            let immediates = values.iter().filter(|_| assembler.takes_immediate(op, at));
            let memory = assembler.takes_memory(op, at).then_some(addresses(op)[0]);
            for other in immediates.copied().map(Operand::Immediate).chain(memory) {
                let mut operands = registers.clone();
                operands[at] = other;
                all.push(Instruction { op, result, operands });
            }
        }
    }
    all
}
