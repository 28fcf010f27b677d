//! Random loops over bytes, whose few states show for certain whether they end.

use fastrand::Rng;
use rustc_hash::FxHashSet;

use gpu_ir::analysis::finite_loops;
use gpu_ir::{Binary, Body, Compare, Inst, Kernel, Label, Op, Operand, Reg, RegInfo, Scalar, Stmt};

/// The first registers are variables, which start with any value.
const VARIABLES: u32 = 3;
const CONDITION: Reg = Reg(VARIABLES);

type Values = [u64; VARIABLES as usize + 1];

struct Writer {
    random: Rng,
    kernel: Kernel,
    ty: Scalar,
}

impl Writer {
    fn variable(&mut self) -> Reg {
        Reg(self.random.u32(..VARIABLES))
    }

    fn operand(&mut self) -> Operand {
        let constant = self.random.choice([0, 1, 1, 1, 2, 3, 7, 100, 127, 128, 254, 255]).unwrap();
        if self.random.bool() {
            self.variable().into()
        } else {
            Operand::constant(self.ty, constant)
        }
    }

    fn inst(&self, stmt: Stmt) -> Inst {
        Inst { site: self.kernel.site, stmt }
    }

    fn branch(&mut self, then: Body, otherwise: Body) -> Body {
        use Compare::*;
        let op = self.random.choice([Eq, Ne, Lt, Le, Gt, Ge]).unwrap();
        let op = Op::Compare(op, self.variable().into(), self.operand());
        let branch = Stmt::If { cond: CONDITION.into(), then, otherwise };
        vec![self.inst(Stmt::Assign { dst: CONDITION, op }), self.inst(branch)]
    }

    fn statement(&mut self, depth: u32, exit: Option<Label>) -> Body {
        use Binary::*;
        match (self.random.u8(..8), exit) {
            (0, _) if depth > 0 => self.repeat(depth - 1),
            (1, _) if depth > 0 => {
                let [then, otherwise] = [(); 2].map(|()| self.statement(depth - 1, exit));
                self.branch(then, otherwise)
            }
            (2, Some(label)) => self.branch(vec![self.inst(Stmt::leave(label))], Vec::new()),
            _ => {
                let ops = [Add, Add, Add, Sub, Sub, Mul, Div, Rem, And, Shl, Shr, Min, Max];
                let (dst, op) = (self.variable(), self.random.choice(ops).unwrap());
                let from = if self.random.u8(..5) == 0 { self.operand() } else { dst.into() };
                let op = Op::Binary(op, from, self.operand());
                vec![self.inst(Stmt::Assign { dst, op })]
            }
        }
    }

    fn repeat(&mut self, depth: u32) -> Body {
        let label = Label(self.kernel.labels);
        self.kernel.labels += 1;
        let mut body = self.branch(vec![self.inst(Stmt::leave(label))], Vec::new());
        for _ in 0..self.random.u8(1..4) {
            body.extend(self.statement(depth, Some(label)));
        }
        vec![self.inst(Stmt::repeat(label, body))]
    }
}

enum Exit {
    /// From the innermost loop.
    Break,
    Endless(Label),
    TooLong,
}

fn run(body: &[Inst], ty: Scalar, values: &mut Values, fuel: &mut usize) -> Result<(), Exit> {
    for Inst { stmt, .. } in body {
        let of = |it: Operand| it.as_bits().unwrap_or_else(|| values[it.as_reg().unwrap().index()]);
        match *stmt {
            Stmt::Assign { dst, op: Op::Binary(op, a, b) } => {
                values[dst.index()] = op.meaning(ty, (of(a), of(b))).unwrap();
            }
            Stmt::Assign { dst, op: Op::Compare(op, a, b) } => {
                values[dst.index()] = op.meaning(ty, (of(a), of(b))).unwrap();
            }
            Stmt::If { cond, ref then, ref otherwise } => {
                run(if of(cond) == 1 { then } else { otherwise }, ty, values, fuel)?;
            }
            Stmt::Break(..) => return Err(Exit::Break),
            Stmt::Loop { label, ref body, .. } => {
                let mut seen = FxHashSet::default();
                loop {
                    *fuel = fuel.checked_sub(1).ok_or(Exit::TooLong)?;
                    if !seen.insert(*values) {
                        return Err(Exit::Endless(label));
                    }
                    match run(body, ty, values, fuel) {
                        Err(Exit::Break) => break,
                        other => other?,
                    }
                }
            }
            _ => unreachable!("the writer has no other statement"),
        }
    }
    Ok(())
}

#[test]
fn no_random_loop_that_is_proved_to_end_comes_back_to_the_same_state() {
    let seeds = std::env::var("GPU_TEST_LOOPS").map_or(200, |count| count.parse().unwrap());
    let (frame, mut proved, mut endless) = (gpu_ir::parse("kernel empty").unwrap(), 0, 0);
    for seed in 0..seeds {
        let ty = [Scalar::U8, Scalar::I8][seed as usize % 2];
        let regs = [ty, ty, ty, Scalar::Bool].map(RegInfo::new).into();
        let kernel = Kernel { regs, labels: 0, ..Kernel::clone(&frame) };
        let mut writer = Writer { random: Rng::with_seed(seed), kernel, ty };
        let mut body = Body::new();
        for dst in (0..VARIABLES).map(Reg) {
            let op = Op::Binary(Binary::Max, dst.into(), writer.operand());
            body.push(writer.inst(Stmt::Assign { dst, op }));
        }
        body.extend(writer.statement(1, None));
        body.extend(writer.repeat(2));
        let Writer { mut random, kernel, .. } = writer;
        let kernel = Kernel { body, ..kernel };
        let finite = finite_loops(&kernel, None);
        proved += finite.len();
        for _ in 0..60 {
            let mut byte =
                || [random.u64(..256), 0, 1, 127, 128, 255][random.usize(..9).saturating_sub(3)];
            let mut values = [byte(), byte(), byte(), 0];
            if let Err(Exit::Endless(label)) = run(&kernel.body, ty, &mut values, &mut 2000) {
                assert!(!finite.contains(&label), "seed {seed}, {label:?} of {kernel}");
                endless += 1;
            }
        }
    }
    assert!(proved as u64 > seeds / 5 && endless > seeds, "{proved} proved, {endless} endless");
}
