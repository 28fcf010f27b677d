//! The compile-time check for a barrier that only some threads of a block can reach.

use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprCall, ExprIf, ExprReturn, Item, Local, Pat, PatIdent};

use crate::context::Context;
use crate::groups::bare;
use crate::names;

pub fn check(cx: &Context, body: &Block, is_kernel: bool) {
    Check { cx, is_kernel, variables: Vec::new(), divergent: false }.visit_block(body);
}

struct Check<'a> {
    cx: &'a Context,
    is_kernel: bool,
    /// Those in scope, and whether each comes from `threadIdx` by arithmetic alone.
    variables: Vec<(String, bool)>,
    divergent: bool,
}

impl Check<'_> {
    fn is_per_thread(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Binary(e) => self.is_per_thread(&e.left) || self.is_per_thread(&e.right),
            Expr::Unary(e) => self.is_per_thread(&e.expr),
            Expr::Cast(e) => self.is_per_thread(&e.expr),
            Expr::Field(e) => {
                matches!(bare(&e.base), Expr::Path(p) if names::last(&p.path) == "threadIdx")
            }
            Expr::Path(e) => {
                let mut variables = self.variables.iter().rev();
                variables.find(|(name, _)| e.path.is_ident(name)).is_some_and(|found| found.1)
            }
            _ => false,
        }
    }
}

impl<'ast> Visit<'ast> for Check<'_> {
    fn visit_item(&mut self, _: &Item) {}

    fn visit_block(&mut self, block: &Block) {
        let outer = self.variables.len();
        visit::visit_block(self, block);
        self.variables.truncate(outer);
    }

    fn visit_pat_ident(&mut self, pat: &PatIdent) {
        self.variables.push((pat.ident.to_string(), false));
    }

    fn visit_local(&mut self, local: &Local) {
        local.init.iter().for_each(|init| self.visit_local_init(init));
        let pat = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
        if let (Pat::Ident(PatIdent { mutability: None, ident, .. }), Some(init)) =
            (pat, &local.init)
        {
            self.variables.push((ident.to_string(), self.is_per_thread(&init.expr)));
        } else {
            self.visit_pat(pat);
        }
    }

    fn visit_expr_if(&mut self, branch: &ExprIf) {
        self.visit_expr(&branch.cond);
        // Threads that return from the kernel are excused; only a run can tell whether all do.
        let mut returns = Returns(false);
        returns.visit_expr_if(branch);
        let outer = self.divergent;
        self.divergent |= self.is_per_thread(&branch.cond) && !(self.is_kernel && returns.0);
        self.visit_block(&branch.then_branch);
        branch.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
        self.divergent = outer;
    }

    fn visit_expr_call(&mut self, call: &ExprCall) {
        let barriers = [
            "syncthreads",
            "syncthreads_count",
            "syncthreads_and",
            "syncthreads_or",
            "cluster_sync",
            "grid_sync",
        ];
        if let Expr::Path(function) = bare(&call.func)
            && barriers.contains(&names::last(&function.path).as_str())
            && self.divergent
        {
            let attribute = if self.is_kernel { "kernel" } else { "device" };
            self.cx.error(
                call,
                "this barrier is under an `if` that depends on `threadIdx`, so some threads \
                 would never reach it",
                format!(
                    "move it out of the `if`; if the whole block does take the same branch, \
                     `#[{attribute}(runtime_barriers)]` leaves the check to run time"
                ),
            );
        }
        visit::visit_expr_call(self, call);
    }
}

struct Returns(bool);

impl Visit<'_> for Returns {
    fn visit_expr_return(&mut self, _: &ExprReturn) {
        self.0 = true;
    }
}
