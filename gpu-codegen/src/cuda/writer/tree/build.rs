//! The IR as a tree, statement for statement.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Expr, Kind, Loop, Node, Nodes, Syntax, Tree, Var};
use crate::cuda::passes::chained_divisions;
use crate::ir::{
    Binary, Builtin, Compare, Inst, InstId, Op, Operand, Reg, RegInfo, Scalar, Stmt, UnitCall,
    WarpOp, walk,
};

pub(super) fn tree<'a>(regs: &[RegInfo], body: &'a [Inst]) -> Tree<'a> {
    let var =
        |reg: &RegInfo| Var { name: reg.name.clone(), ty: reg.ty, lanes: 1, writes: 0, reads: 0 };
    let (vars, hidden) = (regs.iter().map(var).collect(), chained_divisions(regs, body));
    let mut builder = Builder { vars, builtins: FxHashMap::default(), hidden };
    walk(body, &mut |inst| {
        inst.stmt.dsts().for_each(|dst| builder.vars[dst.index()].writes += 1);
        inst.stmt.operands(|operand| {
            operand.as_reg().into_iter().for_each(|reg| builder.vars[reg.index()].reads += 1);
        });
    });
    let body = builder.nodes(body);
    Tree { vars: builder.vars, body }
}

struct Builder {
    vars: Vec<Var>,
    /// Temporaries that only hold a built-in variable, which is written in their place.
    builtins: FxHashMap<Reg, Builtin>,
    /// The divisions whose results are opaque.
    hidden: FxHashSet<InstId>,
}

impl Builder {
    fn operand<'a>(&self, operand: Operand) -> Expr<'a> {
        match operand {
            Operand::Reg(reg) => {
                let kind = self.builtins.get(&reg).map_or(Kind::Var(reg), |&it| Kind::Builtin(it));
                Expr::new(kind, self.vars[reg.index()].ty, [])
            }
            Operand::Const(value) => Expr::constant(value.ty, value.bits),
        }
    }

    fn nodes<'a>(&mut self, body: &'a [Inst]) -> Nodes<'a> {
        let mut nodes = Nodes::new();
        for inst in body {
            self.statement(inst, &mut |shape| nodes.push(Node { site: inst.site, shape }));
        }
        nodes
    }

    fn statement<'a>(&mut self, inst: &'a Inst, push: &mut dyn FnMut(Syntax<'a>)) {
        let (stmt, mut args) = (&inst.stmt, Vec::new());
        stmt.operands(|&operand| args.push(self.operand(operand)));
        let set = |var, value| Syntax::Set { var, value, declares: false };
        match stmt {
            Stmt::Assign { dst, op } => match (op, &self.vars[dst.index()]) {
                (&Op::Builtin(builtin), Var { name: None, writes: 1, .. }) => {
                    self.builtins.insert(*dst, builtin);
                }
                (_, var) if self.hidden.contains(&inst.id()) => {
                    push(set(*dst, opaque(operation(op, var.ty, args))));
                }
                (_, var) => push(set(*dst, operation(op, var.ty, args))),
            },
            Stmt::Load { dsts, .. } | Stmt::Unit(UnitCall { dsts, .. }) if dsts.len() > 1 => {
                let (vector, lanes) = (Reg(self.vars.len() as u32), dsts.len());
                let types: Vec<_> = dsts.iter().map(|dst| self.vars[dst.index()].ty).collect();
                // The outputs of inline PTX may differ in type, and then travel as bits.
                let is_uniform = types.iter().all(|&ty| ty == types[0]);
                let ty = if is_uniform { types[0] } else { Scalar::U64 };
                let name = Some("vector".to_owned());
                self.vars.push(Var { name, ty, lanes, writes: 1, reads: lanes });
                push(set(vector, Expr::new(Kind::Stmt(stmt), ty, args)));
                for (lane, &dst) in dsts.iter().enumerate() {
                    let value = Expr::new(Kind::Lane(lane), ty, [self.operand(vector.into())]);
                    push(set(dst, from_lane(value, types[lane])));
                }
            }
            Stmt::If { then, otherwise, .. } => {
                let (then, otherwise) = (self.nodes(then), self.nodes(otherwise));
                push(Syntax::If { cond: args.swap_remove(0), then, otherwise });
            }
            Stmt::Loop { label, body, .. } => {
                let (init, step, body) = (Nodes::new(), Nodes::new(), self.nodes(body));
                push(Syntax::Loop(Loop {
                    label: *label,
                    next: None,
                    init,
                    cond: None,
                    step,
                    body,
                }));
            }
            Stmt::Block { label, body, .. } => {
                push(Syntax::Block { label: *label, body: self.nodes(body) })
            }
            Stmt::Break(label, _) => push(Syntax::Break(*label)),
            Stmt::Return => push(Syntax::Return),
            // These are only in the IR that the checker runs.
            Stmt::CheckOverflow { .. } | Stmt::Step { .. } => {}
            _ => {
                let dst = stmt.dsts().next().copied();
                let ty = dst.map_or(Scalar::Bool, |dst| self.vars[dst.index()].ty);
                let expr = Expr::new(Kind::Stmt(stmt), ty, args);
                push(match dst.filter(|_| has_result(stmt)) {
                    Some(dst) => set(dst, expr),
                    None => Syntax::Do(expr),
                });
            }
        }
    }
}

/// A lane of a vector holds a value of another type as its bits.
fn from_lane(lane: Expr<'_>, ty: Scalar) -> Expr<'_> {
    match ty {
        _ if ty == lane.ty => lane,
        Scalar::Bool => {
            Expr::new(Kind::Compare(Compare::Ne), ty, [lane, Expr::constant(Scalar::U64, 0)])
        }
        Scalar::F32 => Expr::new(Kind::Bitcast, ty, [Expr::new(Kind::Cast, Scalar::U32, [lane])]),
        Scalar::F64 => Expr::new(Kind::Bitcast, ty, [lane]),
        _ => Expr::new(Kind::Cast, ty, [lane]),
    }
}

/// A remainder that fits 32 bits is hidden as such, so that products of it stay narrow.
fn opaque(division: Expr<'_>) -> Expr<'_> {
    let ty = division.ty;
    let is_small = division.kind == Kind::Binary(Binary::Rem)
        && matches!(division.args[1].kind, Kind::Const(bits) if bits >> 31 == 0);
    let narrow = if ty.is_signed() { Scalar::I32 } else { Scalar::U32 };
    let held = if ty.bytes() == 8 && !is_small { ty } else { narrow };
    cast(Expr::new(Kind::Opaque, held, [cast(division, held)]), ty)
}

fn cast(value: Expr<'_>, ty: Scalar) -> Expr<'_> {
    if value.ty == ty { value } else { Expr::new(Kind::Cast, ty, [value]) }
}

fn has_result(stmt: &Stmt) -> bool {
    use crate::ir::AtomicOp::Store;
    !matches!(stmt, Stmt::Atomic { op: Store, .. } | Stmt::Warp { op: WarpOp::Sync, .. })
}

fn operation<'a>(op: &Op, ty: Scalar, mut args: Vec<Expr<'a>>) -> Expr<'a> {
    let kind = match *op {
        Op::Copy(_) => return args.swap_remove(0),
        Op::Cast(_) => return cast(args.swap_remove(0), ty),
        Op::Builtin(builtin) => Kind::Builtin(builtin),
        Op::Unary(op, _) => Kind::Unary(op),
        Op::Binary(op, ..) => Kind::Binary(op),
        Op::Exact(op, ..) => Kind::Exact(op),
        Op::Compare(op, ..) => Kind::Compare(op),
        Op::MulAdd(..) => Kind::MulAdd,
        Op::Select(..) => Kind::Select,
        Op::Bitcast(_) => Kind::Bitcast,
        Op::Call(routine, _) => Kind::Call(routine),
    };
    Expr::new(kind, ty, args)
}
