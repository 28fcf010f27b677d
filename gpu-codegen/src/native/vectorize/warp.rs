//! Operations of a warp. In a kernel that has any, a gang is a warp.

use super::Emitter;
use super::value::Val;
use crate::ir::{Binary, Compare, Operand, Scalar, Shuffle, WarpOp};
use crate::native::lir::{Int, Read, Relation, Shift, Value, Width, Word};

impl Emitter<'_> {
    pub fn warp(&self, op: WarpOp, ty: Scalar, mask: Operand, value: Operand) -> Option<Val> {
        let b = self.b;
        let (mask, value) = (self.operand(mask), self.operand(value));
        // The lanes that a lane's mask names take part with it only if they have that mask too.
        let group = || self.by_groups(&mask, &|lanes, named| b.and(lanes, named));
        let among = |lanes: &Val, group: &Val| self.binary(Binary::And, lanes, group);
        let ayes = || Val::uniform(Scalar::U32, self.bits(&self.vectors(&value)));
        let peers = || self.peers(&value);
        let nobody = self.constant(Scalar::U32, 0);
        Some(match op {
            WarpOp::Sync => return None,
            WarpOp::ActiveMask => Val::uniform(ty, self.state.mask),
            WarpOp::Shuffle { kind, lane, width } => {
                let selection = self.operands(&[lane, width]);
                self.shuffle_by_scalar(kind, &selection, &value, &mask)
                    .unwrap_or_else(|| self.shuffle(&value, &self.sources(kind, &selection), &mask))
            }
            WarpOp::Reduce(op) => {
                let total = |lanes, named| {
                    let total = self.reduce(op, &value, b.and(lanes, named)).as_uniform();
                    b.extend(Scalar::U32, total.expect("a total is uniform"))
                };
                self.cast(&self.by_groups(&mask, &total), ty)
            }
            WarpOp::Ballot => among(&ayes(), &group()),
            WarpOp::Any => self.compare(Compare::Ne, &among(&ayes(), &group()), &nobody),
            WarpOp::All => {
                let group = group();
                self.compare(Compare::Eq, &among(&ayes(), &group), &group)
            }
            WarpOp::MatchAny => among(&peers(), &group()),
            WarpOp::MatchAll => {
                let group = group();
                let agree = self.compare(Compare::Eq, &among(&peers(), &group), &group);
                self.select(&agree, &group, &nobody)
            }
        })
    }

    /// For a whole warp whose lanes share an argument that is no constant: the lanes are read from the
    /// frame, at a place that a scalar gives.
    fn shuffle_by_scalar(
        &self,
        kind: Shuffle,
        selection: &[Val],
        value: &Val,
        mask: &Val,
    ) -> Option<Val> {
        let (b, whole) = (self.b, Some(u32::MAX.into()));
        let argument = selection[0].as_uniform().filter(|&it| b.as_constant(it).is_none())?;
        let is_whole = self.as_constant(mask) == whole && b.as_constant(self.state.mask) == whole;
        if !is_whole || self.as_constant(&selection[1]) != Some(32) {
            return None;
        }
        let (argument, sources) = (b.int_by(Int::And, argument, 31), self.sources(kind, selection));
        let plane = |plane: &Vec<Value>| {
            let place = self.stash(&Val::lanes(Scalar::U32, plane.clone()));
            let part = |part: usize| {
                let first = b.constant((part * b.words) as i64);
                let from = |lane| {
                    b.load(
                        Read::Vector(4),
                        self.element(place, b.int_by(Int::And, lane, 32 - b.words as i64)),
                    )
                };
                let within = b.word_by(Word::And, sources[part], b.words as u32 - 1);
                let moved = |op| {
                    // The sources lie in two neighbouring parts, unless they are the lanes themselves.
                    let lowest = b.int(op, first, argument);
                    let [low, high] = [lowest, b.offset(lowest, b.words as i64 - 1)]
                        .map(|it| b.permute(from(it), within));
                    let is_low = b.below(
                        b.splat(Width::Single, b.int_by(Int::And, lowest, b.words as i64 - 1)),
                        b.word_by(Word::Add, within, 1),
                    );
                    let stays = b.compare(
                        Relation::Equal,
                        sources[part],
                        self.per_lane(part, |lane| lane as u32),
                    );
                    b.select(
                        Width::Single,
                        stays,
                        plane[part],
                        b.select(Width::Single, is_low, low, high),
                    )
                };
                match kind {
                    Shuffle::Index => b.load(Read::Splat(4), self.element(place, argument)),
                    Shuffle::Xor => b.permute(from(b.int(Int::Xor, first, argument)), within),
                    Shuffle::Up => moved(Int::Sub),
                    Shuffle::Down => moved(Int::Add),
                }
            };
            self.parts().map(part).collect()
        };
        Some(self.of_planes(value.ty, &self.planes(value).iter().map(plane).collect::<Vec<_>>()))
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

    /// A part's words from the lanes that `sources` numbers. With constant sources, all but the
    /// permutations that are needed fold away.
    pub fn pick_lanes(&self, plane: &[Value], sources: Value) -> Value {
        let b = self.b;
        let within = b.word_by(Word::And, sources, b.words as u32 - 1);
        let home = b.shift(Shift::Right, sources, b.words.ilog2());
        plane.iter().zip(0..).fold(b.permute(plane[0], within), |word, (&from, part)| {
            let here = b.compare(Relation::Equal, home, b.all(part));
            b.select(Width::Single, here, b.permute(from, within), word)
        })
    }

    fn shuffle(&self, value: &Val, sources: &[Value], mask: &Val) -> Val {
        let (b, active) = (self.b, Val::uniform(mask.ty, self.state.mask));
        let present = self.binary(Binary::And, mask, &active);
        let is_constant = |&vector: &Value| b.as_vector(vector).is_some();
        if self.as_constant(&active).is_some() || !self.vectors(mask).iter().all(is_constant) {
            return self.shuffle_among(value, sources, mask, &present);
        }
        // Mostly a branch takes whole groups, and then it is known which sources take part.
        self.guarded(
            &self.vectors(&self.compare(Compare::Eq, &present, mask)),
            || self.shuffle_among(value, sources, mask, mask),
            || self.shuffle_among(value, sources, mask, &present),
        )
    }

    /// A lane reads 0 from one that is not `present`, or that has another mask.
    fn shuffle_among(&self, value: &Val, sources: &[Value], mask: &Val, present: &Val) -> Val {
        let (b, masks, named) = (self.b, self.vectors(mask), self.vectors(present));
        let read = |plane: &[Value], part: usize| {
            let source = sources[part];
            let bit =
                b.word_by(Word::And, b.word(Word::Shift(Shift::Right), named[part], source), 1);
            let word = b.select(
                Width::Single,
                b.below(b.all(0), bit),
                self.pick_lanes(plane, source),
                b.all(0),
            );
            if mask.as_uniform().is_some() {
                return word;
            }
            let shares_mask =
                b.compare(Relation::Equal, self.pick_lanes(&masks, source), masks[part]);
            b.select(Width::Single, shares_mask, word, b.all(0))
        };
        let plane = |plane: &Vec<Value>| self.parts().map(|part| read(plane, part)).collect();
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
