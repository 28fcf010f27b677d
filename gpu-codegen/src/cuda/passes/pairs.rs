//! Does two operations on floats of 16 bits with one instruction.
//!
//! Operations are paired if they are copies of one in the source, as for the elements of an array or the
//! halves of a `Half2`. Two results that a loop carries then live in one word, so that no iteration takes
//! it apart.

use std::mem;

use rustc_hash::FxHashMap;

use crate::cuda::Instruction;
use crate::ir::{
    Binary, Body, Builder, Inst, Kernel, Op, Operand, Reg, RegInfo, Routine, RoutineId, Scalar,
    Site, SiteId, Stmt, walk,
};

/// How many statements ahead a partner may be.
const REACH: usize = 64;
const HALF_BITS: Operand = Operand::constant(Scalar::U32, 16);

pub(in crate::cuda) fn pair_halves(kernel: &mut Kernel) {
    let is_half = |it: &Routine| matches!(Instruction::of(&it.name), Some(Instruction::Half(..)));
    let is_half: Vec<bool> = kernel.routines.iter().map(is_half).collect();
    if !is_half.contains(&true) {
        return;
    }
    let Kernel { regs, routines, body, site, sites, .. } = kernel;
    let mut writes = vec![0; regs.len()];
    walk(body, &mut |inst| inst.stmt.dsts().for_each(|dst| writes[dst.index()] += 1));
    let (results, homes) = Default::default();
    let mut pairing = Pairing { regs, routines, sites, is_half, results, homes };
    // A trial finds the pairs.
    pairing.pair_in(&mut body.clone());
    for parts in mem::take(&mut pairing.results) {
        if parts.iter().all(|part| writes[part.index()] > 1 && !pairing.homes.contains_key(part)) {
            let word = Reg(pairing.regs.len() as u32);
            pairing
                .regs
                .push(RegInfo { ty: Scalar::U32, ..pairing.regs[parts[0].index()].clone() });
            pairing.homes.extend(parts.map(|part| (part, (word, parts))));
            let op = Op::Copy(Operand::constant(Scalar::U32, 0));
            body.insert(0, Inst { site: *site, stmt: Stmt::Assign { dst: word, op } });
        }
    }
    pairing.pair_in(body);
}

struct Pairing<'a> {
    regs: &'a mut Vec<RegInfo>,
    routines: &'a mut Vec<Routine>,
    sites: &'a [Site],
    /// For each routine that the kernel came with.
    is_half: Vec<bool>,
    /// The two registers that each pair of calls has given its results to.
    results: Vec<[Reg; 2]>,
    homes: Homes,
}

/// For a register that lives in half of a word: that word, and the registers of both its halves.
type Homes = FxHashMap<Reg, (Reg, [Reg; 2])>;

/// The present value of an operand.
fn fetch(b: &mut Builder<'_>, homes: &Homes, operand: Operand) -> Operand {
    let Some((reg, &(word, parts))) =
        operand.as_reg().and_then(|reg| Some((reg, homes.get(&reg)?)))
    else {
        return operand;
    };
    let op = half(b, word.into(), usize::from(parts[1] == reg));
    b.op(Scalar::U16, op)
}

/// Puts a register that has just been written into its word, if it has one.
fn put_back(b: &mut Builder<'_>, homes: &Homes, reg: Reg) {
    if let Some(&(word, parts)) = homes.get(&reg) {
        let parts =
            parts.map(|part| if part == reg { reg.into() } else { fetch(b, homes, part.into()) });
        let packed = pack(b, parts);
        b.assign(word, Op::Copy(packed));
    }
}

/// Two registers that are the halves of a word.
struct Halves {
    parts: [Operand; 2],
    word: Operand,
}

fn call(inst: &Inst) -> Option<(Reg, RoutineId, &[Operand])> {
    match &inst.stmt {
        Stmt::Assign { dst, op: Op::Call(routine, arguments) } => Some((*dst, *routine, arguments)),
        _ => None,
    }
}

fn pack(b: &mut Builder<'_>, parts: [Operand; 2]) -> Operand {
    let [low, high] = parts.map(|part| b.cast(part, Scalar::U32));
    let high = b.binary(Binary::Shl, high, HALF_BITS);
    b.binary(Binary::Or, low, high)
}

fn half(b: &mut Builder<'_>, word: Operand, at: usize) -> Op {
    Op::Cast(if at == 0 { word } else { b.binary(Binary::Shr, word, HALF_BITS) })
}

impl Pairing<'_> {
    fn pair_in(&mut self, body: &mut Body) {
        let mut later: Vec<Option<Inst>> = mem::take(body).into_iter().map(Some).collect();
        let mut known: Vec<Halves> = Vec::new();
        for at in 0..later.len() {
            let Some(mut inst) = later[at].take() else { continue };
            let partner = self.partner(&inst, &later[at + 1..]);
            match partner.and_then(|ahead| later[at + 1 + ahead].take()) {
                Some(partner) => self.join(&inst, &partner, body, &mut known),
                None => {
                    walk(std::slice::from_ref(&inst), &mut |inst| {
                        inst.stmt.dsts().for_each(|&dst| forget(&mut known, dst))
                    });
                    inst.stmt.bodies_mut().for_each(|inner| self.pair_in(inner));
                    let b = &mut Builder { regs: self.regs, body, site: inst.site };
                    inst.stmt.operands_mut(|operand| *operand = fetch(b, &self.homes, *operand));
                    let written: Vec<Reg> = inst.stmt.dsts().copied().collect();
                    b.push(inst.stmt);
                    written.into_iter().for_each(|reg| put_back(b, &self.homes, reg));
                }
            }
            known.drain(..known.len().saturating_sub(REACH));
        }
    }

    /// The position of a later call of the same routine that can be made along with this one.
    fn partner(&self, inst: &Inst, later: &[Option<Inst>]) -> Option<usize> {
        let place = |inst: &Inst| self.sites[inst.site.0 as usize].location;
        let (own, routine, _) = call(inst).filter(|it| self.is_half[it.1.0 as usize])?;
        let (mut written, mut read) = (vec![own], Vec::new());
        for (ahead, other) in later.iter().enumerate().take(REACH) {
            let Some(other) = other else { continue };
            if let Some((dst, _, others)) = call(other).filter(|it| it.1 == routine) {
                let is_ready = |it: &Operand| it.as_reg().is_none_or(|reg| !written.contains(&reg));

                if others.iter().all(is_ready)
                    && !written.contains(&dst)
                    && !read.contains(&dst)
                    && place(other) == place(inst)
                {
                    return Some(ahead);
                }
            }
            if other.stmt.bodies().next().is_some() {
                return None;
            }
            written.extend(other.stmt.dsts());
            other.stmt.reads(|reg| read.push(reg));
        }
        None
    }

    fn join(&mut self, low: &Inst, high: &Inst, body: &mut Body, known: &mut Vec<Halves>) {
        let Some(((first, routine, lows), (second, _, highs))) = call(low).zip(call(high)) else {
            return;
        };
        let routine = self.doubled(routine, low.site);
        let b = &mut Builder { regs: self.regs, body, site: low.site };
        let home = |parts: [Operand; 2]| {
            let (word, own) = *self.homes.get(&parts[0].as_reg()?)?;
            (own.map(Operand::Reg) == parts).then_some(word)
        };
        let words = lows.iter().zip(highs).map(|(&low, &high)| {
            let computed = known.iter().find(|it| it.parts == [low, high]).map(|it| it.word);
            home([low, high]).map(Operand::Reg).or(computed).unwrap_or_else(|| {
                let parts = [low, high].map(|part| fetch(b, &self.homes, part));
                pack(b, parts)
            })
        });
        let (call, parts) = (Op::Call(routine, words.collect()), [first, second]);
        parts.into_iter().for_each(|dst| forget(known, dst));
        self.results.push(parts);
        if let Some(word) = home(parts.map(Operand::Reg)) {
            return b.assign(word, call);
        }
        let word = b.op(Scalar::U32, call);
        for (at, dst) in parts.into_iter().enumerate() {
            let op = half(b, word, at);
            b.assign(dst, op);
            put_back(b, &self.homes, dst);
        }
        known.push(Halves { parts: parts.map(Operand::Reg), word });
    }

    /// The routine that calls another for each half of its arguments.
    fn doubled(&mut self, single: RoutineId, site: SiteId) -> RoutineId {
        let Routine { name, params, .. } = &self.routines[single.0 as usize];
        let (name, count) = (format!("{name}x2"), params.len());
        if let Some(at) = self.routines.iter().position(|it| it.name == name) {
            return RoutineId(at as u32);
        }
        let (mut regs, mut body) = (Vec::new(), Body::new());
        let b = &mut Builder { regs: &mut regs, body: &mut body, site };
        let params: Vec<Reg> = (0..count).map(|_| b.reg(Scalar::U32)).collect();
        let results = [0, 1].map(|at| {
            let halves = params.iter().map(|&word| {
                let op = half(b, word.into(), at);
                b.op(Scalar::U16, op)
            });
            let call = Op::Call(single, halves.collect());
            b.op(Scalar::U16, call)
        });
        let result = pack(b, results);
        self.routines.push(Routine { name, regs, params, body, result });
        RoutineId(self.routines.len() as u32 - 1)
    }
}

fn forget(known: &mut Vec<Halves>, written: Reg) {
    known.retain(|it| !it.parts.contains(&written.into()));
}
