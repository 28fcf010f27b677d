//! From nested statements to steps.

use std::sync::OnceLock;

use super::{Action, Loop, Pc, Step};
use crate::ir::{Binary, Inst, Kernel, Label, Op, Scalar, SiteId, Stmt, Unary, UnitCall, UnitOp};

pub(super) struct Flat {
    pub steps: Vec<Step>,
    pub loops: Vec<Loop>,
    /// For each step, the end of the innermost body that holds it. A thread cannot get to a step
    /// between the two without having run this one.
    pub body_ends: Vec<Pc>,
}

pub(super) fn flatten(kernel: &Kernel) -> Flat {
    let flat = Flat { steps: Vec::new(), loops: Vec::new(), body_ends: Vec::new() };
    let breaks = vec![Vec::new(); kernel.labels as usize];
    let mut flattener = Flattener { kernel, flat, inside: None, breaks };
    flattener.body(&kernel.body);
    flattener.push(kernel.site, Action::End);
    flattener.flat
}

struct Flattener<'a> {
    kernel: &'a Kernel,
    flat: Flat,
    inside: Option<usize>,
    /// For each label, the jumps that still lack their target.
    breaks: Vec<Vec<Pc>>,
}

impl Flattener<'_> {
    fn here(&self) -> Pc {
        self.flat.steps.len()
    }

    fn push(&mut self, site: SiteId, action: Action) -> Pc {
        let (ty, cost) = match &action {
            Action::Do(stmt) => (self.type_of(stmt), cost(stmt)),
            _ => (Scalar::Bool, 1),
        };
        self.flat.steps.push(Step {
            ends_stretch: None,
            site,
            action,
            ty,
            cost,
            inside: self.inside,
            exclusive: false,
            stands_in: false,
        });
        self.flat.body_ends.push(self.here());
        self.here() - 1
    }

    fn type_of(&self, stmt: &Stmt) -> Scalar {
        let mut operand = None;
        match *stmt {
            Stmt::Load { ref dsts, .. } => operand = dsts.first().map(|&dst| dst.into()),
            Stmt::Store { ref values, .. } => operand = values.first().copied(),
            Stmt::Atomic { dst, .. } => operand = Some(dst.into()),
            Stmt::Warp { value, .. } | Stmt::Assign { op: Op::Select(_, value, _), .. } => {
                operand = Some(value);
            }
            _ => stmt.operands(|&next| operand = operand.or(Some(next))),
        }
        operand.map_or(Scalar::U64, |operand| self.kernel.ty(operand))
    }

    fn body(&mut self, body: &[Inst]) {
        let mut own = Vec::new();
        for &Inst { site, ref stmt } in body {
            match *stmt {
                Stmt::If { cond, ref then, ref otherwise } => {
                    let branch = self.push(site, Action::End);
                    self.body(then);
                    let ends = matches!(
                        then.last(),
                        Some(Inst { stmt: Stmt::Break(..) | Stmt::Return, .. })
                    );
                    let skip =
                        (!otherwise.is_empty() && !ends).then(|| self.push(site, Action::End));
                    let second = self.here();
                    self.body(otherwise);
                    let join = self.here();
                    self.flat.steps[branch].action =
                        Action::Branch { cond, otherwise: second, join };
                    self.land(skip, branch);
                }
                Stmt::Loop { label, ref body, .. } => self.repeat(site, label, body),
                Stmt::Block { label, ref body, .. } => {
                    let start = self.here();
                    self.body(body);
                    self.leave(label, start);
                }
                Stmt::Break(label, _) => {
                    let jump = self.push(site, Action::End);
                    self.breaks[label.0 as usize].push(jump);
                }
                Stmt::Return => _ = self.push(site, Action::Return),
                _ => own.push(self.push(site, Action::Do(stmt.clone()))),
            }
        }
        for pc in own {
            self.flat.body_ends[pc] = self.here();
        }
    }

    fn repeat(&mut self, site: SiteId, label: Label, body: &[Inst]) {
        let (index, parent) = (self.flat.loops.len(), self.inside);
        let start = self.push(site, Action::Enter(index)) + 1;
        self.flat.loops.push(Loop {
            site,
            label,
            steps: start..start,
            parent,
            depth: parent.map_or(0, |parent| self.flat.loops[parent].depth + 1),
            counted: false,
            state: OnceLock::new(),
        });
        self.inside = Some(index);
        self.body(body);
        self.push(site, Action::Repeat(index));
        self.inside = parent;
        self.flat.loops[index].steps.end = self.here();
        self.flat.loops[index].counted = self.flat.steps[start..]
            .iter()
            .any(|step| step.is_barrier() || step.needs_whole_warp());
        self.leave(label, start);
    }

    fn leave(&mut self, label: Label, start: Pc) {
        let jumps = std::mem::take(&mut self.breaks[label.0 as usize]);
        self.land(jumps, start);
    }

    /// Makes jumps out of the construct at `from` arrive here.
    fn land(&mut self, jumps: impl IntoIterator<Item = Pc>, from: Pc) {
        for jump in jumps {
            self.flat.steps[jump].action = Action::Jump { from, to: self.here() };
        }
    }
}

/// Roughly the time that a statement takes under the checker, in additions.
fn cost(stmt: &Stmt) -> u8 {
    match stmt {
        Stmt::Unit(UnitCall { op: UnitOp::Multiply { .. }, .. }) => u8::MAX,
        Stmt::Atomic { .. } | Stmt::Print { .. } | Stmt::Unit(_) => 32,
        Stmt::Load { .. } | Stmt::Store { .. } | Stmt::Warp { .. } | Stmt::Fence(_) => 8,
        Stmt::Barrier { .. } | Stmt::Assign { op: Op::Unary(Unary::Sqrt, _), .. } => 4,
        Stmt::Assign { op: Op::Binary(Binary::Div | Binary::Rem, ..), .. } => 8,
        Stmt::Assign { op, .. } if is_transcendental(op) => 100,
        // So a kernel pauses at the same places under a debugger.
        Stmt::Step { .. } => 0,
        _ => 1,
    }
}

/// Whether each lane calls the system's library for it.
fn is_transcendental(op: &Op) -> bool {
    use Unary::{
        Acos, Acosh, Asin, Asinh, Atan, Atanh, Cbrt, Cos, Cosh, Erf, Exp, Exp2, ExpM1, Ln, Ln1p,
        Log2, Log10, Sin, Sinh, Tan, Tanh,
    };
    matches!(
        op,
        Op::Binary(Binary::Pow | Binary::Atan2 | Binary::Hypot, ..)
            | Op::Unary(Exp | Exp2 | ExpM1 | Ln | Ln1p | Log2 | Log10 | Cbrt | Erf, _)
            | Op::Unary(Sin | Cos | Tan | Asin | Acos | Atan, _)
            | Op::Unary(Sinh | Cosh | Tanh | Asinh | Acosh | Atanh, _)
    )
}
