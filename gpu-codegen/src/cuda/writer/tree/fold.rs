//! Folds temporaries back into the expressions that use them.

use std::mem;

use super::{Expr, Kind, Node, Nodes, Syntax, Var};
use crate::ir::{Binary, Kernel, Reg, RegionId, Scalar, Stmt};

/// How many statements a value may move down.
const REACH: usize = 48;
/// A larger expression keeps its temporary, for the reader's sake.
const MAX_SIZE: usize = 40;
/// The largest expression that is written again in a check, or moves into a branch.
const MAX_REPEATED: usize = 9;

pub(super) fn fold(kernel: &Kernel, vars: &mut [Var], body: &mut Nodes<'_>) {
    let mut done = Nodes::new();
    for mut node in mem::take(body) {
        node.bodies_mut().for_each(|inner| fold(kernel, vars, inner));
        merge_branches(vars, &mut node, &mut done);
        done.push(node);
    }
    let mut later = done.into_iter();
    while let Some(node) = later.next() {
        let Syntax::Set { var, value, .. } = &node.shape else {
            body.push(node);
            continue;
        };
        let copies = vars[var.index()].reads;
        if copies == 0 && value.count(has_effect) > 0 {
            body.push(Node { site: node.site, shape: Syntax::Do(value.clone()) });
        } else if copies == 0 {
            value.vars(&mut |var| vars[var.index()].reads -= 1);
        } else if let Some(count) = users(kernel, vars, *var, value, later.as_slice()) {
            value.vars(&mut |var| vars[var.index()].reads += copies - 1);
            for user in &mut later.as_mut_slice()[..count] {
                user.visit_mut(&mut |node| {
                    node.expr_mut().into_iter().for_each(|expr| replace(expr, *var, value));
                });
            }
        } else {
            body.push(node);
        }
    }
}

/// Turns branches that only choose a value into `?:`, `&&` or `||`.
fn merge_branches<'a>(vars: &mut [Var], node: &mut Node<'a>, earlier: &mut Nodes<'a>) {
    let Syntax::If { cond, then, otherwise } = &node.shape else { return };
    let only = |arm: &Nodes<'a>| match &arm[..] {
        [Node { shape: Syntax::Set { var, value, .. }, .. }] => Some((*var, value.clone())),
        _ => None,
    };
    let (var, value) = match (only(then), only(otherwise)) {
        (Some((var, a)), Some((other, b))) if var == other => (var, choice(cond.clone(), a, b)),
        // `v = a; if v { v = b }` is `v = a && b`.
        (Some((var, b)), None) | (None, Some((var, b))) if then.len() + otherwise.len() == 1 => {
            let Some(Syntax::Set { var: first, value: a, .. }) = earlier.last().map(|it| &it.shape)
            else {
                return;
            };
            if *first != var || cond.kind != Kind::Var(var) || b.reads(var) > 0 {
                return;
            }
            let op = if otherwise.is_empty() { Binary::And } else { Binary::Or };
            let value = Expr::binary(op, a.clone(), b);
            earlier.pop();
            vars[var.index()].reads -= 1;
            (var, value)
        }
        _ => return,
    };
    vars[var.index()].writes -= 1;
    node.shape = Syntax::Set { var, value, declares: false };
}

fn choice<'a>(cond: Expr<'a>, a: Expr<'a>, b: Expr<'a>) -> Expr<'a> {
    match (a.ty, a.kind, b.kind) {
        (Scalar::Bool, Kind::Const(1), Kind::Const(0)) => cond,
        (Scalar::Bool, Kind::Const(0), Kind::Const(1)) => cond.negated(),
        (Scalar::Bool, _, Kind::Const(0)) => Expr::binary(Binary::And, cond, a),
        (Scalar::Bool, Kind::Const(0), _) => Expr::binary(Binary::And, cond.negated(), b),
        (Scalar::Bool, Kind::Const(1), _) => Expr::binary(Binary::Or, cond, b),
        (Scalar::Bool, _, Kind::Const(1)) => Expr::binary(Binary::Or, cond.negated(), a),
        (ty, ..) => Expr::new(Kind::Select, ty, [cond, a, b]),
    }
}

fn replace<'a>(expr: &mut Expr<'a>, var: Reg, value: &Expr<'a>) {
    if expr.kind == Kind::Var(var) {
        *expr = value.clone();
    } else {
        expr.args.iter_mut().for_each(|arg| replace(arg, var, value));
    }
}

fn is_stmt(kind: Kind<'_>) -> bool {
    matches!(kind, Kind::Stmt(_))
}

fn has_effect(kind: Kind<'_>) -> bool {
    matches!(kind, Kind::Stmt(stmt) if !matches!(stmt, Stmt::Load { .. }))
}

/// If `value` can take the place of every use of `var`: how many of the `later` nodes hold them.
fn users(
    kernel: &Kernel,
    vars: &[Var],
    var: Reg,
    value: &Expr<'_>,
    later: &[Node<'_>],
) -> Option<usize> {
    let Var { name: None, writes: 1, reads, .. } = vars[var.index()] else { return None };
    let size = value.count(|_| true);
    if size > MAX_SIZE || value.reads(var) > 0 {
        return None;
    }
    if value.count(has_effect) > 0 {
        let next = later.first().filter(|next| !matches!(next.shape, Syntax::Loop(_)))?;
        return (reads == 1 && can_host_effect(next.expr()?, var)).then_some(1);
    }
    let moved = Moved::new(kernel, value);
    let trivial = value.args.is_empty() && moved.regions.is_empty();
    let repeatable = size <= MAX_REPEATED && moved.regions.is_empty();
    let (mut left, mut computed) = (reads, 0);
    for (position, node) in later.iter().take(REACH).enumerate() {
        let is_loop = matches!(node.shape, Syntax::Loop(_));
        let own = node.expr().filter(|_| !is_loop).map_or(0, |expr| expr.reads(var));
        let mut all = 0;
        node.visit(&mut |node| {
            let uses = node.expr().map_or(0, |expr| expr.reads(var));
            all += uses;
            computed += if is_check(node) { 0 } else { uses };
        });
        let allowed = if all > own {
            (trivial || (repeatable && !node.any(&|it| matches!(it.shape, Syntax::Loop(_)))))
                && !moved.is_spoilt_by(node)
        } else if own > 0 && !moved.regions.is_empty() {
            // A check repeats its arguments, and C++ does not order those of one expression.
            !is_check(node) && node.expr()?.args.iter().all(|arg| arg.count(has_effect) == 0)
        } else {
            true
        };
        // An index is written at the load and the store of `a[i + 1] += x`, which become one.
        let most = if is_update(node) { 2 } else { 1 };
        if !allowed || (!trivial && (computed > most || (reads > 1 && !repeatable))) {
            return None;
        }
        left -= all;
        if left == 0 {
            return Some(position + 1);
        }
        if moved.is_spoilt_by(node) {
            return None;
        }
    }
    None
}

fn is_check(node: &Node<'_>) -> bool {
    matches!(
        node.shape,
        Syntax::Do(Expr { kind: Kind::Stmt(Stmt::Bounds { .. } | Stmt::Fault { .. }), .. })
    )
}

fn is_update(node: &Node<'_>) -> bool {
    matches!(node.shape, Syntax::Do(Expr { kind: Kind::Stmt(Stmt::Store { .. }), .. }))
}

/// Whether `expr` reads `var` exactly once whatever happens, with nothing else to order it against.
fn can_host_effect(expr: &Expr<'_>, var: Reg) -> bool {
    fn always_reads(expr: &Expr<'_>, var: Reg) -> bool {
        let evaluated = match expr.kind {
            Kind::Select => &expr.args[..1],
            Kind::Binary(_) if expr.ty == Scalar::Bool => &expr.args[..1],
            Kind::Stmt(Stmt::Store { .. } | Stmt::Atomic { .. } | Stmt::Warp { .. }) => {
                &expr.args[..]
            }
            Kind::Stmt(_) => &[],
            _ => &expr.args[..],
        };
        expr.kind == Kind::Var(var) || evaluated.iter().any(|arg| always_reads(arg, var))
    }
    always_reads(expr, var) && expr.args.iter().all(|arg| arg.count(is_stmt) == 0)
}

/// What a value without effects depends on.
struct Moved<'k> {
    kernel: &'k Kernel,
    vars: Vec<Reg>,
    regions: Vec<RegionId>,
}

impl<'k> Moved<'k> {
    fn new(kernel: &'k Kernel, value: &Expr<'_>) -> Self {
        let (mut vars, mut regions) = (Vec::new(), Vec::new());
        value.visit(&mut |expr| match expr.kind {
            Kind::Var(var) => vars.push(var),
            Kind::Stmt(stmt) => {
                regions.extend(stmt.access().map(|it| kernel.behind(it.address.region)))
            }
            _ => {}
        });
        Self { kernel, vars, regions }
    }

    /// Whether the value could be different after this node.
    fn is_spoilt_by(&self, node: &Node<'_>) -> bool {
        let spoils_memory = |kind| match kind {
            Kind::Stmt(Stmt::Store { access, .. }) => {
                self.regions.contains(&self.kernel.behind(access.address.region))
            }
            Kind::Stmt(Stmt::Bounds { .. } | Stmt::Fault { .. } | Stmt::Print { .. }) => false,
            _ => !self.regions.is_empty() && has_effect(kind),
        };
        node.any(&|node| {
            node.target().is_some_and(|var| self.vars.contains(&var))
                || node.expr().is_some_and(|expr| expr.count(spoils_memory) > 0)
        })
    }
}
