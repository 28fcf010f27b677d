//! Follows marks through assignments, and finds the operations that make them.
//!
//! An observer sees a step before it runs, so this computes each float itself.

use std::sync::Arc;

use smallvec::SmallVec;

use super::BlockTracer;
use super::format::{Class, Format};
use super::marks::{Arguments, Maker, Mark, Origin, Source, Sources, WarpMarks};
use crate::backend::interpreter::{Instruction, Value, lanes_of};
use crate::ir::{self, Kernel, Op, Operand, Reg, Scalar, SiteId, Unary};
use crate::launch::is_in_this_crate;

/// The least `f32`, as bits, that the library's integer arithmetic rounds to an infinite `bf16`.
const BF16_OVERFLOW: u64 = 0x7f7f_8000;

/// What a thread has read since it came to a site.
///
/// All steps of a library function have the site of its call. The function may answer an infinity
/// with a constant one, or with an overflow, and has then only passed it on.
#[derive(Clone, Debug, Default)]
pub(super) struct Visit {
    site: Option<SiteId>,
    /// Counts the thread's visits.
    number: u64,
    /// Those of the first step that computed with floats.
    arguments: Arguments,
    /// The NaNs and infinities that it has not made itself.
    sources: Sources,
}

impl Visit {
    #[inline]
    fn enter(&mut self, site: SiteId) {
        if self.site != Some(site) {
            *self = Self { site: Some(site), number: self.number + 1, ..Self::default() };
        }
    }

    pub fn end(&mut self) {
        self.site = None;
    }

    fn constant(&self, kernel: &Kernel, class: Class, maker: Maker) -> Source {
        if !self.arguments.is_empty() || self.sources.get(class).is_some() {
            return self.sources.explain(class, maker, &self.arguments);
        }
        // A primitive means the identity that it starts from or pads with.
        if is_in_this_crate(kernel, maker.site) {
            return Source::Input;
        }
        let arguments = Arguments::new();
        Source::Made(Arc::new(Origin { maker, is_constant: true, arguments, infinity: None }))
    }
}

/// An operand of the step that is about to run.
#[derive(Clone, Copy)]
pub(super) struct Given<'a> {
    pub ty: Scalar,
    pub value: Value<'a>,
    is_constant: bool,
    marks: Option<&'a [Mark; 32]>,
}

impl<'a> Given<'a> {
    pub fn new(
        kernel: &Kernel,
        at: &'a Instruction<'_>,
        warp: &'a WarpMarks,
        operand: Operand,
    ) -> Self {
        let (ty, value) = (kernel.ty(operand), at.value(operand));
        Self { ty, value, is_constant: operand.as_reg().is_none(), marks: warp.get(operand) }
    }

    /// Whether any lane can have something to blame.
    pub fn may_be_marked(&self) -> bool {
        self.is_constant || self.marks.is_some()
    }

    fn own_mark(&self, lane: usize) -> &Mark {
        static NONE: Mark = Mark::NONE;
        self.marks.map_or(&NONE, |marks| &marks[lane])
    }
}

/// One thread at the step that is about to run.
pub(super) struct Lane<'a> {
    kernel: &'a Kernel,
    pub maker: Maker,
    index: usize,
    visit: &'a mut Visit,
}

impl<'a> Lane<'a> {
    #[inline]
    pub fn new(
        kernel: &'a Kernel,
        visits: &'a mut [Visit],
        block: usize,
        at: &Instruction<'_>,
        index: usize,
    ) -> Self {
        let (site, thread) = (at.step.site, at.thread(index));
        let visit = &mut visits[thread];
        visit.enter(site);
        let maker = Maker { site, block, thread, visit: visit.number };
        Self { kernel, maker, index, visit }
    }

    /// For an operand that is known to hold a float of this class.
    pub fn source(&self, operand: &Given<'_>, class: Class) -> Source {
        if operand.is_constant {
            return self.visit.constant(self.kernel, class, self.maker);
        }
        match operand.own_mark(self.index).source(class) {
            own if self.has_made(&own) => self.visit.sources.get(class).unwrap_or(own),
            source => source,
        }
    }

    fn has_made(&self, source: &Source) -> bool {
        matches!(source, Source::Made(origin) if origin.maker == self.maker)
    }

    /// The mark that a copy of an operand gets.
    pub fn mark(&self, operand: &Given<'_>) -> Mark {
        if !operand.is_constant && !operand.ty.is_float() {
            return operand.own_mark(self.index).clone();
        }
        let mut mark = Mark::NONE;
        for format in Format::of(operand.ty).iter().chain(Format::held_in(operand.ty)) {
            if let Some(class) = format.class(operand.value.at(self.index)) {
                mark.merge(&Mark::of(class, self.source(operand, class)));
            }
        }
        mark
    }

    /// Notes the registers that a step reads, and gives the floats among them.
    fn read(&mut self, operands: &[Given<'_>]) -> Arguments {
        let mut arguments = Arguments::new();
        for operand in operands.iter().filter(|operand| !operand.is_constant) {
            let (bits, format) = (operand.value.at(self.index), Format::of(operand.ty));
            arguments.extend(format.map(|format| (format, bits)));
            // The library widens a float of 8 bits by choosing among constants.
            let format = format.or((operand.ty == Scalar::U8).then_some(Format::E5m2));
            if let Some(class) = format.and_then(|format| format.class(bits)) {
                let source = self.source(operand, class);
                if !self.has_made(&source) {
                    self.visit.sources.add(class, source);
                }
            }
        }
        arguments
    }

    /// The mark of what an operation gives. `is_inner` says that its operands are from its own site.
    fn apply(&mut self, op: &Op, operands: &[Given<'_>], ty: Scalar, is_inner: bool) -> Mark {
        let bits = |at: usize| operands[at].value.at(self.index);
        match op {
            Op::Copy(_) => return self.mark(&operands[0]),
            Op::Select(..) => return self.mark(&operands[if bits(0) != 0 { 1 } else { 2 }]),
            _ => {}
        }
        let arguments = self.read(operands);
        if self.visit.arguments.is_empty() {
            self.visit.arguments.clone_from(&arguments);
        }
        let is_half = matches!(op, Op::Unary(Unary::ToHalf, _));
        let Some(format) = Format::of(ty).or(is_half.then_some(Format::F16)) else {
            return self.bits_of(op, operands);
        };
        let result = evaluate(op, operands, ty, self.index);
        let Some(class) = result.and_then(|bits| format.class(bits)) else { return Mark::NONE };
        if matches!(op, Op::Bitcast(_) | Op::Unary(Unary::FromHalf, _)) {
            return Mark::of(class, self.source(&operands[0], class));
        }
        let mut sources = Sources::default();
        for operand in operands {
            let bits = operand.value.at(self.index);
            if let Some(class) = Format::of(operand.ty).and_then(|format| format.class(bits)) {
                sources.add(class, self.operand_source(operand, class, is_inner));
            }
        }
        if is_inner && sources.get(class).is_none() {
            sources.merge(&self.visit.sources);
        }
        let arguments = if is_inner { &self.visit.arguments } else { &arguments };
        Mark::of(class, sources.explain(class, self.maker, arguments))
    }

    /// As [`Self::source`]. A constant beside the user's own values is the user's.
    fn operand_source(&self, operand: &Given<'_>, class: Class, is_inner: bool) -> Source {
        if operand.is_constant && !is_inner {
            return Visit::default().constant(self.kernel, class, self.maker);
        }
        self.source(operand, class)
    }

    /// The mark of an integer.
    fn bits_of(&self, op: &Op, operands: &[Given<'_>]) -> Mark {
        let mut mark = Mark::NONE;
        for operand in operands {
            match (op, Format::of(operand.ty)) {
                (Op::Compare(..), _) | (Op::Cast(_), Some(_)) => {}
                (_, Some(Format::F32)) if rounds_to_infinity(operand.value.at(self.index)) => {
                    let (class, arguments) = (Class::Infinity, &self.visit.arguments);
                    let source = Sources::default().explain(class, self.maker, arguments);
                    mark = Mark::of(class, source);
                }
                _ => mark.merge(operand.own_mark(self.index)),
            }
        }
        mark
    }
}

fn rounds_to_infinity(bits: u64) -> bool {
    bits & 0x7fff_ffff >= BF16_OVERFLOW && Format::F32.class(bits).is_none()
}

fn evaluate(op: &Op, operands: &[Given<'_>], ty: Scalar, lane: usize) -> Option<u64> {
    let (from, bits) = (operands.first()?.ty, |at: usize| operands[at].value.at(lane));
    match *op {
        Op::Unary(op, _) => op.meaning(from, (bits(0), 0)),
        Op::Binary(op, ..) => op.meaning(from, (bits(0), bits(1))),
        Op::MulAdd(..) => Some(ir::mul_add(from, bits(0), bits(1), bits(2))),
        Op::Cast(_) => ir::cast(from, ty, (bits(0), 0)),
        Op::Bitcast(_) => Some(bits(0)),
        _ => None,
    }
}

impl BlockTracer<'_, '_> {
    pub(super) fn assign(&mut self, at: &Instruction<'_>, dst: Reg, op: &Op) {
        let (kernel, warp) = (&*self.tracer.program.kernel, &self.warps[at.warp]);
        let (mut operands, mut is_inner) = (SmallVec::<[Given<'_>; 3]>::new(), true);
        op.operands(|&operand| {
            operands.push(Given::new(kernel, at, warp, operand));
            is_inner &= operand
                .as_reg()
                .is_none_or(|reg| self.tracer.assigned_at[reg.index()] == Some(at.step.site));
        });
        let ty = kernel.ty(dst);
        let may_be_float = |ty: Scalar| ty.is_float() || !Format::held_in(ty).is_empty();
        let matters = may_be_float(ty)
            || operands.iter().any(|operand| may_be_float(operand.ty) || operand.marks.is_some());
        let mut marks = Vec::new();
        for index in lanes_of(if matters { at.lanes } else { 0 }) {
            let mut lane = Lane::new(kernel, &mut self.visits, self.block, at, index);
            let mark = lane.apply(op, &operands, ty, is_inner);
            if !mark.is_none() {
                marks.push((index, mark));
            }
        }
        drop(operands);
        self.warps[at.warp].set(dst, at.lanes, marks);
    }
}
