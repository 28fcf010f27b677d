//! Accesses to all fields of an element at once, and the shuffles between an array of structs and
//! a vector for each field.

use super::Emitter;
use crate::ir::{Inst, Operand, Scalar, Stmt};
use crate::native::lir::{Half, Value, Width};

/// The most bytes of an element that is moved as a whole.
const ELEMENT_BYTES: u64 = 64;

impl Emitter<'_> {
    /// Builds the load or store that starts `body`, together with those after it if they cover one
    /// element between them. Gives how many statements that were.
    pub fn access(&mut self, body: &[Inst]) -> usize {
        let run = &body[..self.covering(body).unwrap_or(1)];
        let address = &run[0].stmt.access().expect("an access").address;
        let dsts: Vec<_> = run.iter().flat_map(|inst| inst.stmt.dsts()).copied().collect();
        if dsts.is_empty() {
            let values: Vec<_> = run.iter().flat_map(|inst| moved(&inst.stmt)).collect();
            self.store(address, &self.operands(&values));
        } else {
            let loaded =
                self.load(address, &dsts.iter().map(|&dst| self.ty(dst)).collect::<Vec<_>>());
            dsts.into_iter().zip(loaded).for_each(|(dst, val)| self.set(dst, val));
        }
        run.len()
    }

    fn covering(&self, body: &[Inst]) -> Option<usize> {
        let first = &body[0].stmt.access()?.address;
        let element = first.terms.iter().map(|term| term.stride).min()?;
        let mut covered = 0;
        for (at, Inst { stmt, .. }) in body.iter().enumerate() {
            let address = &stmt.access()?.address;
            let is_index = |&dst| first.terms.iter().any(|term| term.index == Operand::Reg(dst));
            let types: Vec<Scalar> =
                moved(stmt).into_iter().map(|it| self.plan.kernel.ty(it)).collect();
            let follows = std::mem::discriminant(stmt) == std::mem::discriminant(&body[0].stmt)
                && (address.region, &address.terms) == (first.region, &first.terms)
                && address.offset == first.offset.wrapping_add(covered)
                && types[0].bytes() >= 4
                && !stmt.dsts().any(is_index);
            covered += types.iter().map(|ty| ty.bytes() as u64).sum::<u64>();
            if !follows || covered > ELEMENT_BYTES {
                return None;
            } else if covered == element {
                return Some(at + 1);
            }
        }
        None
    }

    /// From the consecutive vectors that hold some lanes' elements, a vector for each word.
    pub fn deinterleave(&self, vectors: &[Value]) -> Vec<Value> {
        let (b, count) = (self.b, vectors.len());
        if count % 2 == 0 {
            let [even, odd] = Half::BOTH.map(|half| {
                let pairs = vectors.chunks(2).map(|pair| b.unzip(half, pair[0], pair[1]));
                self.deinterleave(&pairs.collect::<Vec<_>>())
            });
            return even.into_iter().zip(odd).flat_map(<[_; 2]>::from).collect();
        }
        // With an odd count, the lanes of one field lie at different positions in their vectors.
        let field = |field: usize| {
            let sources =
                (0..count).map(|vector| (vectors[vector], self.owned(count, vector, field)));
            b.permute(
                self.blend(sources),
                b.vector(|lane| ((lane * count + field) % b.words) as u32),
            )
        };
        (0..count).map(field).collect()
    }

    /// The reverse of [`Self::deinterleave`].
    pub fn interleave(&self, fields: &[Value]) -> Vec<Value> {
        let (b, count) = (self.b, fields.len());
        if count % 2 == 0 {
            let [even, odd] = [0, 1].map(|first| {
                self.interleave(&fields[first..].iter().step_by(2).copied().collect::<Vec<_>>())
            });
            let zipped = |(even, odd)| Half::BOTH.map(|half| b.zip(half, even, odd));
            return even.into_iter().zip(odd).flat_map(zipped).collect();
        }
        let placed = |field: usize| {
            let lane = |at| (0..b.words).find(|lane| (lane * count + field) % b.words == at);
            b.permute(fields[field], b.vector(|at| lane(at).unwrap_or(0) as u32))
        };
        let vector = |vector| {
            self.blend((0..count).map(|field| (placed(field), self.owned(count, vector, field))))
        };
        (0..count).map(vector).collect()
    }

    /// The positions in one of the consecutive vectors that hold a field.
    fn owned(&self, count: usize, vector: usize, field: usize) -> u32 {
        let words = self.b.words;
        (0..words).filter(|at| (vector * words + at) % count == field).map(|at| 1 << at).sum()
    }

    /// Takes each word from the source whose bits name it.
    fn blend(&self, sources: impl Iterator<Item = (Value, u32)>) -> Value {
        let b = self.b;
        let both =
            |(rest, _), (vector, bits)| (b.select(Width::Single, b.flags(bits), vector, rest), 0);
        sources.reduce(both).expect("there is a source").0
    }
}

/// What a load assigns, or a store writes.
fn moved(stmt: &Stmt) -> Vec<Operand> {
    match stmt {
        Stmt::Store { values, .. } => values.to_vec(),
        _ => stmt.dsts().map(|&dst| dst.into()).collect(),
    }
}
