//! A function as a tree with C's shapes: nested expressions, `for` loops and declarations.

mod build;
mod control;
mod fold;
mod scopes;

use crate::ir::analysis::Liveness;
use crate::ir::{
    Binary, Builtin, Compare, Inst, Kernel, Label, Operand, Reg, RegInfo, RoutineId, Scalar,
    SiteId, Stmt, Unary,
};

#[derive(Clone, Debug)]
pub(super) struct Expr<'a> {
    pub kind: Kind<'a>,
    pub ty: Scalar,
    pub args: Vec<Expr<'a>>,
}

/// As the IR's operations, except that `Select`, and `And` and `Or` of `Bool`s, evaluate only the
/// arguments that they need.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind<'a> {
    Var(Reg),
    Const(u64),
    Builtin(Builtin),
    Unary(Unary),
    Binary(Binary),
    Exact(Binary),
    Compare(Compare),
    MulAdd,
    Select,
    Cast,
    Bitcast,
    Call(RoutineId),
    /// Its argument, an integer of 32 or 64 bits, of which the compiler is to know nothing.
    Opaque,
    /// One scalar of a vector.
    Lane(usize),
    /// A statement without bodies. The arguments stand for its operands, in their order.
    Stmt(&'a Stmt),
}

#[derive(Clone, Debug)]
pub(super) struct Node<'a> {
    pub site: SiteId,
    pub shape: Syntax<'a>,
}

pub(super) type Nodes<'a> = Vec<Node<'a>>;

#[derive(Clone, Debug)]
pub(super) enum Syntax<'a> {
    Declare(Reg),
    Set { var: Reg, value: Expr<'a>, declares: bool },
    Do(Expr<'a>),
    If { cond: Expr<'a>, then: Nodes<'a>, otherwise: Nodes<'a> },
    Loop(Loop<'a>),
    Block { label: Label, body: Nodes<'a> },
    Break(Label),
    Return,
}

#[derive(Clone, Debug)]
pub(super) struct Loop<'a> {
    pub label: Label,
    /// Breaking out of this is `continue`.
    pub next: Option<Label>,
    /// Empty, or one `Set`; so is `step`.
    pub init: Nodes<'a>,
    pub cond: Option<Expr<'a>>,
    pub step: Nodes<'a>,
    pub body: Nodes<'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Var {
    pub name: Option<String>,
    pub ty: Scalar,
    /// More than 1 for the result of a wide load.
    pub lanes: usize,
    pub writes: usize,
    pub reads: usize,
}

#[derive(Debug)]
pub(super) struct Tree<'a> {
    pub vars: Vec<Var>,
    pub body: Nodes<'a>,
}

impl<'a> Tree<'a> {
    /// `params` are declared by the caller, which also reads `result` after the body.
    pub fn new(
        kernel: &Kernel,
        regs: &[RegInfo],
        params: &[Reg],
        body: &'a [Inst],
        result: Option<Operand>,
    ) -> Self {
        let mut tree = build::tree(regs, body);
        let result = result.and_then(Operand::as_reg);
        params.iter().for_each(|param| tree.vars[param.index()].writes += 1);
        result.iter().for_each(|result| tree.vars[result.index()].reads += 1);

        // Each step opens chances for the others. Loops come before blocks, so that a block that
        // stands for `continue` is written as that.
        fold::fold(kernel, &mut tree.vars, &mut tree.body);
        control::recover_loops(&mut tree.body);
        control::dissolve_blocks(&mut tree.body);
        fold::fold(kernel, &mut tree.vars, &mut tree.body);
        control::recover_loops(&mut tree.body);
        control::tidy_branches(&mut tree.body);
        let liveness = Liveness::of(body, &|_| true, &mut |_, _| false);
        scopes::declare(&mut tree.body, &liveness, params, result);
        tree
    }

    pub fn operand(&self, operand: Operand) -> Expr<'a> {
        match operand {
            Operand::Reg(reg) => Expr::new(Kind::Var(reg), self.vars[reg.index()].ty, []),
            Operand::Const(value) => Expr::constant(value.ty, value.bits),
        }
    }
}

impl<'a> Expr<'a> {
    pub fn new(kind: Kind<'a>, ty: Scalar, args: impl Into<Vec<Self>>) -> Self {
        Self { kind, ty, args: args.into() }
    }

    pub fn constant(ty: Scalar, bits: u64) -> Self {
        Self::new(Kind::Const(bits), ty, [])
    }

    pub fn binary(op: Binary, a: Self, b: Self) -> Self {
        Self::new(Kind::Binary(op), a.ty, [a, b])
    }

    pub fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.args.iter().for_each(|arg| arg.visit(visit));
    }

    pub fn vars(&self, visit: &mut impl FnMut(Reg)) {
        self.visit(&mut |expr| {
            if let Kind::Var(var) = expr.kind {
                visit(var);
            }
        });
    }

    pub fn count(&self, test: impl Fn(Kind<'a>) -> bool) -> usize {
        let mut count = 0;
        self.visit(&mut |expr| count += usize::from(test(expr.kind)));
        count
    }

    pub fn reads(&self, var: Reg) -> usize {
        self.count(|kind| kind == Kind::Var(var))
    }

    pub fn negated(mut self) -> Self {
        use Compare::{Eq, Ne};
        match self.kind {
            Kind::Unary(Unary::Not) => self.args.swap_remove(0),
            Kind::Const(bits) => Self { kind: Kind::Const(bits ^ 1), ..self },
            // With a NaN, neither `<` nor `>=` holds.
            Kind::Compare(op) if matches!(op, Eq | Ne) || !self.args[0].ty.is_float() => {
                Self { kind: Kind::Compare(op.opposite()), ..self }
            }
            _ => Self::new(Kind::Unary(Unary::Not), Scalar::Bool, [self]),
        }
    }
}

/// Defines the accessors once for shared and once for mutable references.
macro_rules! parts {
    ($expr:ident, $bodies:ident $(, $mut:tt)?) => {
        /// What the node itself evaluates.
        pub fn $expr(&$($mut)? self) -> Option<&$($mut)? Expr<'a>> {
            match &$($mut)? self.shape {
                Syntax::Set { value: expr, .. } | Syntax::Do(expr) | Syntax::If { cond: expr, .. } => {
                    Some(expr)
                }
                Syntax::Loop(Loop { cond, .. }) => cond.into(),
                _ => None,
            }
        }

        pub fn $bodies(&$($mut)? self) -> impl Iterator<Item = &$($mut)? Nodes<'a>> {
            let bodies = match &$($mut)? self.shape {
                Syntax::If { then, otherwise, .. } => [Some(then), Some(otherwise), None],
                Syntax::Loop(Loop { init, body, step, .. }) => [Some(init), Some(body), Some(step)],
                Syntax::Block { body, .. } => [Some(body), None, None],
                _ => [None, None, None],
            };
            bodies.into_iter().flatten()
        }
    };
}

impl<'a> Node<'a> {
    parts!(expr, bodies);
    parts!(expr_mut, bodies_mut, mut);

    /// Visits this node and all inside it.
    pub fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.bodies().flatten().for_each(|node| node.visit(visit));
    }

    pub fn visit_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        self.bodies_mut().flatten().for_each(|node| node.visit_mut(visit));
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.bodies().flatten().any(|node| node.any(test))
    }

    /// The variable that the node itself assigns.
    pub fn target(&self) -> Option<Reg> {
        if let Syntax::Set { var, .. } = self.shape { Some(var) } else { None }
    }

    pub fn is_break(&self, label: Label) -> bool {
        matches!(self.shape, Syntax::Break(target) if target == label)
    }

    pub fn holds_break(&self, label: Label) -> bool {
        self.any(&|node| node.is_break(label))
    }
}
