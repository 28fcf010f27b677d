//! Operations of a warp. In a kernel that has any, a gang is a warp.

use super::Emitter;
use super::value::Val;
use crate::backend::native::lir::{Cond, Relation, Shift, Value, Width, Word};
use crate::backend::native::services::Task;
use crate::ir::{Binary, Operand, Scalar, Shuffle, WarpOp};

impl Emitter<'_> {
    pub fn warp(&self, op: WarpOp, ty: Scalar, mask: Operand, value: Operand) -> Option<Val> {
        let b = self.b;
        let (mask, value) = (self.operand(mask), self.operand(value));
        let named = match op {
            WarpOp::Sync => return None,
            WarpOp::ActiveMask => return Some(Val::uniform(ty, self.state.mask)),
            WarpOp::MatchAny | WarpOp::MatchAll => None,
            _ => mask.as_uniform(),
        };
        let selection = match op {
            WarpOp::Shuffle { lane, width, .. } => self.operands(&[lane, width]),
            _ => Vec::new(),
        };
        let Some(named) = named else {
            let operands: Vec<_> = [&mask, &value].into_iter().chain(&selection).collect();
            return self.serve(Task::Warp(op), &operands, Some(ty));
        };
        let group = b.and(named, self.state.mask);
        let ballot = || b.and(self.bits(&self.vectors(&value)), group);
        Some(match op {
            WarpOp::Shuffle { kind, .. } => {
                self.shuffle(&value, &self.sources(kind, &selection), group)
            }
            WarpOp::Reduce(op) => self.reduce(op, &value, group),
            WarpOp::Any => Val::uniform(ty, b.not(b.equals(ballot(), 0))),
            WarpOp::All => Val::uniform(ty, b.test(Cond::Equal, ballot(), group)),
            _ => Val::uniform(ty, ballot()),
        })
    }

    /// What [`Shuffle::source`] gives, from the lane argument and the width.
    fn sources(&self, kind: Shuffle, selection: &[Val]) -> Vec<Value> {
        let b = self.b;
        let (arguments, widths) = (self.vectors(&selection[0]), self.vectors(&selection[1]));
        let each = |part: usize| {
            let caller = self.per_lane(part, |lane| lane as u32);
            let argument = b.word_by(Word::And, arguments[part], 31);
            let within = b.word_by(Word::And, b.word_by(Word::Sub, widths[part], 1), 31);
            let (own, last) = (b.word(Word::And, caller, within), b.word(Word::Or, caller, within));
            let moved = |op| b.word(op, caller, argument);
            let (source, outside) = match kind {
                Shuffle::Index => {
                    let first = b.word(Word::Sub, caller, own);
                    return b.word(Word::Or, first, b.word(Word::And, argument, within));
                }
                Shuffle::Up => (moved(Word::Sub), b.below(own, argument)),
                Shuffle::Down => (moved(Word::Add), b.below(last, moved(Word::Add))),
                Shuffle::Xor => (moved(Word::Xor), b.below(last, moved(Word::Xor))),
            };
            b.select(Width::Single, outside, caller, source)
        };
        self.parts().map(each).collect()
    }

    /// With constant sources, all but the permutations that are needed fold away.
    fn shuffle(&self, value: &Val, sources: &[Value], group: Value) -> Val {
        let b = self.b;
        let group = b.splat(Width::Single, group);
        let read = |plane: &[Value], source: Value| {
            let within = b.word_by(Word::And, source, b.words as u32 - 1);
            let home = b.shift(Shift::Right, source, b.words.ilog2());
            let word =
                plane.iter().zip(0..).fold(b.permute(plane[0], within), |word, (&from, part)| {
                    let here = b.compare(Relation::Equal, home, b.all(part));
                    b.select(Width::Single, here, b.permute(from, within), word)
                });
            let present = b.word_by(Word::And, b.word(Word::Shift(Shift::Right), group, source), 1);
            b.select(Width::Single, b.below(b.all(0), present), word, b.all(0))
        };
        let plane =
            |plane: &Vec<Value>| sources.iter().map(|&source| read(plane, source)).collect();
        self.of_planes(value.ty, &self.planes(value).iter().map(plane).collect::<Vec<_>>())
    }

    /// Combines the `lanes` of a 32-bit integer into a uniform value.
    pub fn reduce(&self, op: Binary, value: &Val, lanes: Value) -> Val {
        let (b, ty) = (self.b, value.ty);
        let neutral = b.all(match op {
            Binary::And => u32::MAX,
            Binary::Min => ty.range().1 as u32,
            Binary::Max => ty.range().0 as u32,
            _ => 0,
        });
        let combine = |x, y| self.on_words(op, ty, x, y);
        let parts = self.vectors(value).into_iter().zip(self.masks(lanes));
        let parts = parts.map(|(part, on)| b.select(Width::Single, on, part, neutral));
        let total = (0..b.words.ilog2()).fold(parts.fold(neutral, combine), |total, step| {
            combine(total, b.permute(total, b.vector(|at| at as u32 ^ 1 << step)))
        });
        Val::uniform(ty, b.extend(ty, b.first(Width::Single, total)))
    }
}
