//! The passes change nothing that a thread computes or reports. Random programs, thick with
//! checks and with values at which types wrap, run on the interpreter before and after.

use std::sync::Arc;

use smallvec::smallvec;

use super::lighten_checks;
use crate::engine::interpreter::{self, Schedule};
use crate::engine::memory::Memory;
use crate::engine::{Argument, Launch, Limit, Output, Window};
use crate::ir::*;

const TYPES: [Scalar; 4] = [Scalar::U64, Scalar::U64, Scalar::U8, Scalar::I32];
const WORDS: usize = 16;
const SITE: SiteId = SiteId(0);

struct Generator {
    random: fastrand::Rng,
    regs: Vec<RegInfo>,
    labels: u32,
    /// The registers that have a value here, and those of them that may be assigned again.
    visible: Vec<Reg>,
    mutable: Vec<Reg>,
    /// Counts iterations, so that every loop ends.
    fuel: Reg,
}

fn inst(stmt: Stmt) -> Inst {
    Inst { site: SITE, stmt }
}

fn number(random: &mut fastrand::Rng) -> u64 {
    match random.u8(..12) {
        0 => (1_u64 << [7, 8, 31, 32, 63][random.usize(..5)]).wrapping_sub(random.u64(..4)),
        1 => random.u64(..4).wrapping_neg(),
        _ => random.u64(..7),
    }
}

impl Generator {
    fn reg(&mut self, ty: Scalar) -> Reg {
        self.regs.push(RegInfo { ty, name: None });
        Reg(self.regs.len() as u32 - 1)
    }

    fn assign(&mut self, body: &mut Body, ty: Scalar, op: Op) -> Reg {
        let dst = self.reg(ty);
        body.push(inst(Stmt::Assign { dst, op }));
        dst
    }

    /// Most often one of the latest registers.
    fn operand(&mut self, ty: Scalar) -> Operand {
        let candidates = self.visible.iter().rev().filter(|reg| self.regs[reg.index()].ty == ty);
        let skip = [0, 0, 1, 2, 4, 99, 99][self.random.usize(..7)];
        let constant = Operand::constant(ty, number(&mut self.random));
        candidates.copied().nth(skip).map_or(constant, Operand::Reg)
    }

    fn value(&mut self, body: &mut Body, ty: Scalar) -> Reg {
        use Binary::*;
        let op = [Add, Add, Add, Sub, Sub, Mul, Mul, Shl, Shr, And, Xor, Min, Rem];
        let op = match (op.get(self.random.usize(..17)), TYPES[self.random.usize(..4)]) {
            (Some(Rem), _) => Op::Binary(Rem, self.operand(ty), Operand::constant(ty, 9)),
            (Some(Mul), Scalar::U8) => {
                Op::Binary(Mul, self.operand(ty), Operand::constant(ty, 1 << (ty.bits() - 1)))
            }
            (Some(&op), _) => Op::Binary(op, self.operand(ty), self.operand(ty)),
            (None, from) => Op::Cast(self.operand(from)),
        };
        let reg = self.assign(body, ty, op);
        self.visible.push(reg);
        reg
    }

    fn compare(&mut self, body: &mut Body, a: Operand, b: Operand) -> Operand {
        use Compare::*;
        let op = [Lt, Lt, Lt, Le, Gt, Ge, Eq, Ne][self.random.usize(..8)];
        self.assign(body, Scalar::Bool, Op::Compare(op, a, b)).into()
    }

    fn access(&mut self, body: &mut Body) -> Access {
        let (index, last) = (self.operand(Scalar::U64), Operand::usize(WORDS / 2 - 1));
        let len = [Operand::usize(8), Operand::usize(256), Reg(0).into()][self.random.usize(..3)];
        body.push(inst(Stmt::Bounds { index, len, message: MessageId(0) }));
        let index = self.assign(body, Scalar::U64, Op::Binary(Binary::And, index, last)).into();
        let (region, terms) =
            (RegionId(self.random.u32(..2)), smallvec![Term { index, stride: 8 }]);
        Access { address: Address { region, terms, offset: 0 }, allow_race: false }
    }

    fn body(&mut self, depth: usize, exit: Option<Label>) -> Body {
        let (mut body, scope) = (Body::new(), (self.visible.len(), self.mutable.len()));
        for _ in 0..self.random.usize(2..7) {
            let ty = TYPES[self.random.usize(..4)];
            let stmt = match self.random.u8(..if depth == 0 { 8 } else { 12 }) {
                0..4 => {
                    self.value(&mut body, ty);
                    continue;
                }
                4 if !self.mutable.is_empty() => {
                    let dst = self.mutable[self.random.usize(..self.mutable.len())];
                    let value = self.value(&mut body, self.regs[dst.index()].ty);
                    Stmt::Assign { dst, op: Op::Copy(value.into()) }
                }
                4..7 => {
                    let values = smallvec![self.operand(Scalar::U64)];
                    Stmt::Store { values, access: self.access(&mut body) }
                }
                7 => {
                    let (access, dst) = (self.access(&mut body), self.reg(Scalar::U64));
                    self.visible.push(dst);
                    Stmt::Load { dsts: smallvec![dst], access }
                }
                8 | 9 => {
                    let (a, b) = (self.operand(ty), self.operand(ty));
                    let cond = self.compare(&mut body, a, b);
                    let mut then = self.body(depth - 1, exit);
                    then.extend(
                        exit.filter(|_| self.random.bool()).map(|it| inst(Stmt::leave(it))),
                    );
                    Stmt::If { cond, then, otherwise: self.body(0, exit) }
                }
                _ => self.repeat(&mut body, ty, depth - 1),
            };
            body.push(inst(stmt));
        }
        self.visible.truncate(scope.0);
        self.mutable.truncate(scope.1);
        body
    }

    fn repeat(&mut self, before: &mut Body, ty: Scalar, depth: usize) -> Stmt {
        let [first, bound, step] = [(); 3].map(|()| self.operand(ty));
        let (counter, label) = (self.assign(before, ty, Op::Copy(first)), Label(self.labels));
        self.labels += 1;
        self.visible.push(counter);
        self.mutable.extend((self.random.u8(..4) == 0).then_some(counter));
        let unless = |cond| {
            inst(Stmt::If { cond, then: Body::new(), otherwise: vec![inst(Stmt::leave(label))] })
        };
        let mut body = Body::new();
        let (a, b) =
            if self.random.bool() { (counter.into(), bound) } else { (bound, counter.into()) };
        let cond = self.compare(&mut body, a, b);
        body.push(unless(cond));
        let (dst, fuel) = (self.fuel, self.fuel.into());
        body.push(inst(Stmt::Assign { dst, op: Op::Binary(Binary::Add, fuel, Operand::usize(1)) }));
        let left = Op::Compare(Compare::Lt, fuel, Operand::usize(30));
        let left = self.assign(&mut body, Scalar::Bool, left);
        body.push(unless(left.into()));

        body.extend(self.body(depth, Some(label)));
        let op = [Binary::Add, Binary::Add, Binary::Sub, Binary::Shr][self.random.usize(..4)];
        let step = if self.random.bool() { step } else { Operand::constant(ty, 1) };
        body.push(inst(Stmt::Assign { dst: counter, op: Op::Binary(op, counter.into(), step) }));
        if self.random.bool() {
            body.extend(self.body(0, None));
        }
        Stmt::repeat(label, body)
    }
}

/// Its parameters are two buffers and four values, of which the first serves as a length.
fn kernel(seed: u64) -> Kernel {
    let random = fastrand::Rng::with_seed(seed);
    let (regs, labels, visible, mutable) = Default::default();
    let mut it = Generator { random, regs, labels, visible, mutable, fuel: Reg(0) };
    it.visible = TYPES.map(|ty| it.reg(ty)).into();
    let scalars = it.visible.iter().map(|&reg| (reg.index() * 8, reg)).collect();
    let buffer = |region, len| ParamKind::Buffer { region, len, present: None, single: false };
    let mut kinds = Vec::from([0, 1].map(|n| buffer(RegionId(n), it.reg(Scalar::U64))));
    kinds.push(ParamKind::Value { size: 32, align: 8, scalars });
    let region = |param| Region {
        name: "data".into(),
        space: Space::Global { param, writable: true },
        kind: RegionKind::Ordinary,
        element: Element::Scalar(Scalar::U64),
        align: 8,
        site: SITE,
    };

    let mut body = Body::new();
    it.fuel = it.assign(&mut body, Scalar::U64, Op::Copy(Operand::usize(0)));
    let ty = TYPES[seed as usize % 4];
    let repeat = it.repeat(&mut body, ty, seed as usize % 3);
    body.push(inst(repeat));
    body.extend(it.body(1, None));
    let location = Location { file: "", line: 1, column: 1, width: 0, text: "" };
    let render = Arc::new(|values: &[u64]| format!("{values:?}"));
    Kernel {
        name: "random",
        site: SITE,
        options: Options::default(),
        params: kinds.into_iter().map(|kind| Param { name: "p".into(), kind }).collect(),
        regs: it.regs,
        regions: vec![region(0), region(1)],
        routines: Vec::new(),
        sites: vec![Site { location, function: "random", caller: None }],
        messages: vec![Message { template: String::new(), render }],
        labels: it.labels,
        body,
    }
}

fn run(kernel: &Arc<Kernel>, values: [u64; 4]) -> Result<[u8; WORDS * 8], String> {
    let memory = Arc::new(Memory::new(WORDS * 8, true).unwrap());
    let half =
        |offset| Argument::Buffer(Some(Window { memory: memory.clone(), offset, len: WORDS / 2 }));
    let arguments =
        &[half(0), half(WORDS * 4), Argument::Value(bytemuck::bytes_of(&values).into())];
    let (one, output, limit) = (1.into(), &Output::default(), Limit::default());
    let launch = Launch {
        grid: one,
        block: one,
        cluster: one,
        dynamic_shared: 0,
        arguments,
        workers: 1,
        limit,
        delay: Default::default(),
        output,
    };
    let schedule = Schedule { seed: None, resident_blocks: 1, independent_threads: true };
    interpreter::run(kernel, &launch, schedule).map_err(|error| error.to_string())?;
    let mut bytes = [0; WORDS * 8];
    memory.read(0, &mut bytes);
    Ok(bytes)
}

#[test]
fn lighter_checks_give_the_same_results_and_the_same_faults() {
    let (mut hoisted, mut outcomes) = (0, [0; 2]);
    for seed in 0..2000 {
        let before = Arc::new(kernel(seed));
        let mut after = Kernel::clone(&before);
        lighten_checks(&mut after);
        hoisted += usize::from(after.labels > before.labels);
        let (after, mut random) = (Arc::new(after), fastrand::Rng::with_seed(seed));
        for _ in 0..6 {
            let mut values = [(); 4].map(|()| number(&mut random));
            values[0] = values[0].wrapping_mul(5);
            let expected = run(&before, values);
            assert_eq!(run(&after, values), expected, "{values:?}\n{before}\n{after}");
            outcomes[usize::from(expected.is_ok())] += 1;
        }
    }
    assert!(hoisted > 150 && outcomes.iter().all(|&count| count > 1000), "{hoisted} {outcomes:?}");
}
