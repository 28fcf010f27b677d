//! The `Step` statements by which a debugger follows a thread through the source.

use super::Flavor;
use super::state::{Frame, Lowerer, Val};
use crate::frontend::form::{Expr, Function, Node, Origin};
use crate::ir::{Event, Operand, Role, Scalar, Stmt, VariableId};

/// A file and a line.
pub(super) type Line = (&'static str, u32);

/// What holds from a point of the source to the end of the expression around it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scope {
    /// The latest of the user's variables.
    pub variable: Option<VariableId>,
    /// The line that a thread is known to be on.
    pub line: Option<Line>,
}

impl Lowerer {
    /// Whether the code at hand gets steps.
    pub(super) fn is_followed(&self) -> bool {
        self.flavor.has_steps() && is_users(&self.frame.function)
    }

    pub(super) fn step(&mut self, event: Event, values: Vec<Operand>) {
        self.ir.push(Stmt::Step { event, values, scope: self.scope.variable });
    }

    /// The source at the current site.
    pub(super) fn source_text(&self) -> String {
        let at = self.ir.kernel.site(self.ir.site).location;
        at.text.chars().skip(at.column.saturating_sub(1) as usize).take(at.width as usize).collect()
    }

    fn line(&self) -> Line {
        let at = self.ir.kernel.site(self.ir.site).location;
        (at.file, at.line)
    }

    fn step_line(&mut self) {
        let line = Some(self.line());
        if std::mem::replace(&mut self.scope.line, line) == line {
            return self.step(Event::Statement, Vec::new());
        }
        let function = &self.frame.function;
        let named = function.definition.and_then(|(site, ..)| function.location(site));
        let function_line = named.map_or(0, |at| at.line);
        let enters = std::mem::replace(&mut self.frame.latest_line, line).is_none();
        self.step(Event::Line { function_line, enters }, Vec::new());
    }

    /// Before a statement, or an expression that stands like one.
    pub(super) fn step_before(&mut self, node: Node) {
        match self.frame.function.expr(node) {
            _ if !self.is_followed() => {}
            (_, Expr::AllowRace(inner)) => self.step_before(inner),
            (_, Expr::Shared { .. } | Expr::Block(..) | Expr::Labelled(..)) => {}
            (site, _) => self.at(site, Self::step_line),
        }
    }

    /// At the end of an iteration, the thread is back on the loop's own line. At the start of the
    /// next one, the step would keep the optimiser from making a counter of the iterator.
    pub(super) fn step_around(&mut self) {
        if self.is_followed() {
            self.scope.line = self.frame.latest_line;
            self.step_line();
        }
    }

    pub(super) fn step_condition(&mut self, cond: Node, holds: Operand) {
        if self.is_followed() && self.flavor == Flavor::Followed {
            let (site, _) = self.frame.function.expr(cond);
            let outcome = Val::scalar(Scalar::Bool, holds);
            self.at(site, |this| this.show(&this.source_text(), &outcome, Role::Condition));
        }
    }

    /// The current site is the place that was assigned.
    pub(super) fn step_assigned(&mut self, value: &Val) {
        if self.is_followed() && self.flavor == Flavor::Followed {
            self.show(&self.source_text(), value, Role::Assigned);
        }
    }

    /// In the caller of a function or a closure.
    pub(super) fn step_returned(&mut self, function: usize, is_closure: bool, result: &Val) {
        let callee = &self.functions.all[function];
        if self.flavor.has_steps() && is_users(callee) {
            self.show(if is_closure { "{closure}" } else { callee.name }, result, Role::Returned);
        }
    }

    /// Emits the inner call of a recursive function.
    pub(super) fn step_recursion(&mut self, function: usize, call: Stmt) {
        let is_callee = |frame: &&Frame| frame.index == function && !frame.is_closure;
        let first_call =
            self.callers.iter().chain([&self.frame]).find(is_callee).and_then(|it| it.caller);
        let Some(first_call) = first_call.filter(|_| self.flavor.has_steps()) else {
            return self.ir.push(call);
        };
        self.step(Event::Recurses { first_call }, Vec::new());
        self.ir.push(call);
        self.step(Event::Resumes, Vec::new());
    }
}

/// The primitives are ours too, although they have sites as the user's code has.
fn is_users(function: &Function) -> bool {
    function.origin == Origin::User
        && !function.module.starts_with(concat!(env!("CARGO_CRATE_NAME"), "::"))
}
