//! The statements of one function.

use rustc_hash::FxHashSet;

use super::lines::{self, Lines};
use super::tree::{Expr, Kind, Loop, Node, Nodes, Syntax, Tree, Var};
use super::{File, types};
use crate::ir::{Binary, Compare, Label, Location, Reg, Stmt, UnitOp};

#[derive(Clone, Copy)]
pub(super) enum Role<'a> {
    /// The kernel, with the declarations of its variables in memory.
    Entry(&'a [String]),
    /// A mathematical function, with its result.
    Routine(&'a Expr<'a>),
}

pub(super) struct Function<'f, 'k> {
    pub file: &'f mut File<'k>,
    pub is_routine: bool,
    vars: &'f [Var],
    /// Those of the variables that have been declared.
    pub names: Vec<String>,
    lines: Lines,
    /// The label of each open loop, and the one that means `continue` in it.
    loops: Vec<(Label, Option<Label>)>,
    /// The labels that a `goto` names.
    targets: FxHashSet<Label>,
    temporaries: usize,
}

impl<'f, 'k> Function<'f, 'k> {
    pub fn write(
        file: &'f mut File<'k>,
        tree: &'f Tree<'_>,
        params: Vec<(Reg, String)>,
        role: Role<'_>,
    ) -> String {
        let mut names = vec![String::new(); tree.vars.len()];
        for (reg, name) in params {
            names[reg.index()] = name;
        }
        let (lines, loops, targets, temporaries) = Default::default();
        let (vars, is_routine) = (&tree.vars[..], matches!(role, Role::Routine(_)));
        let mut this = Self { file, is_routine, vars, names, lines, loops, targets, temporaries };
        this.lines.depth = 1;
        if let Role::Entry(variables) = role {
            variables.iter().for_each(|variable| this.lines.plain(variable));
            this.counters();
        }
        tree.body.iter().for_each(|node| this.node(node));
        if let Role::Routine(result) = role {
            let result = this.spell(result);
            this.lines.plain(&format!("return {result};"));
        }
        this.lines.finish()
    }

    fn counters(&mut self) {
        let waiting = &self.file.waiting;
        for (needed, line) in [
            (waiting.count_meetings, "u32 meetings = 0;"),
            (waiting.count_barriers, "u32 syncs = 0;"),
            (waiting.count_warp_operations, "u32 exchanges = 0;"),
            (!waiting.polling.is_empty(), "u32 spins = 0;"),
        ] {
            if needed {
                self.lines.plain(line);
            }
        }
    }

    fn location(&self, node: &Node<'_>) -> Option<&'k Location> {
        (!self.is_routine).then(|| &self.file.kernel.site(node.site).location)
    }

    fn code(&mut self, node: &Node<'_>, code: &str) {
        self.lines.code(self.location(node), code);
    }

    fn scoped(&mut self, nodes: &Nodes<'_>) {
        let scope = self.file.names.enter();
        self.lines.depth += 1;
        nodes.iter().for_each(|node| self.node(node));
        self.lines.depth -= 1;
        self.file.names.leave(scope);
    }

    fn node(&mut self, node: &Node<'_>) {
        match &node.shape {
            Syntax::Declare(var) => {
                let declaration = self.declare(*var);
                self.lines.plain(&format!("{declaration};"));
            }
            Syntax::Set { .. } => {
                let assignment = self.assignment(node);
                self.lines.statement(self.location(node), &format!("{assignment};"));
            }

            Syntax::If { .. } => self.branch(node, ""),
            Syntax::Loop(it) => self.repeat(node, it),
            Syntax::Block { label, body } => {
                self.lines.plain("{");
                self.scoped(body);
                self.close(*label);
            }
            Syntax::Do(_) | Syntax::Break(_) | Syntax::Return => {
                let statement = self.simple(node).unwrap_or_default();
                self.lines.statement(self.location(node), &statement);
            }
        }
    }

    /// A statement that fits on the line of an `if`.
    fn simple(&mut self, node: &Node<'_>) -> Option<String> {
        Some(match &node.shape {
            Syntax::Do(Expr { kind: Kind::Stmt(stmt), ty, args }) => {
                self.effect(node.site, stmt, *ty, args)
            }
            Syntax::Do(expr) => format!("{};", self.spell(expr)),
            Syntax::Return => "return;".to_owned(),
            &Syntax::Break(label) => match self.loops.last() {
                Some(&(own, _)) if own == label => "break;".to_owned(),
                Some(&(_, next)) if next == Some(label) => "continue;".to_owned(),
                _ => {
                    self.targets.insert(label);
                    format!("goto after_{};", label.0)
                }
            },
            _ => return None,
        })
    }

    fn close(&mut self, label: Label) {
        if self.targets.contains(&label) {
            self.lines.plain(&format!("}} after_{}:;", label.0));
        } else {
            self.lines.plain("}");
        }
    }

    /// Names a variable, and gives its type and name.
    fn declare(&mut self, var: Reg) -> String {
        let Var { name, ty, lanes, .. } = &self.vars[var.index()];
        let wanted = name.clone().unwrap_or_else(|| {
            self.temporaries += 1;
            format!("tmp{}", self.temporaries)
        });
        self.names[var.index()] = self.file.names.local(&wanted);
        let ty = if *lanes > 1 { self.vector(*ty, *lanes) } else { types::scalar(*ty).to_owned() };
        format!("{ty} {}", self.names[var.index()])
    }

    fn assignment(&mut self, node: &Node<'_>) -> String {
        let Syntax::Set { var, value, declares } = &node.shape else { return String::new() };
        let value = self.spell(value);
        if !declares {
            return value.assigned_to(&self.names[var.index()]);
        }
        let constant = if self.vars[var.index()].writes == 1 { "const " } else { "" };
        format!("{constant}{} = {value}", self.declare(*var))
    }

    fn branch(&mut self, node: &Node<'_>, before: &str) {
        let Syntax::If { cond, then, otherwise } = &node.shape else { return };
        if matches!(cond.kind, Kind::Stmt(Stmt::Unit(call)) if call.op == UnitOp::Contain) {
            self.lines.plain("[&] {");
            self.scoped(then);
            return self.lines.plain("}();");
        }
        let head = format!("{before}if ({})", self.spell(cond));
        if let ([only], [], "") = (&then[..], &otherwise[..], before)
            && leaves(only)
            && let Some(statement) = self.simple(only)
        {
            return self.code(node, &format!("{head} {statement}"));
        }
        self.code(node, &format!("{head} {{"));
        self.scoped(then);
        match &otherwise[..] {
            [] => {}
            [next @ Node { shape: Syntax::If { .. }, .. }] => return self.branch(next, "} else "),
            _ => {
                self.lines.plain("} else {");
                self.scoped(otherwise);
            }
        }
        self.lines.plain("}");
    }

    fn repeat(&mut self, node: &Node<'_>, it: &Loop<'_>) {
        let scope = self.file.names.enter();
        let init = it.init.first().map_or(String::new(), |init| self.assignment(init));
        let cond = it.cond.as_ref().map_or("true".to_owned(), |cond| self.spell(cond).to_string());
        let head = match (it.step.first(), counts_up(it)) {
            (_, Some(var)) => format!("for ({init}; {cond}; {}++) {{", self.names[var.index()]),
            (Some(step), _) => format!("for ({init}; {cond}; {}) {{", self.assignment(step)),
            (None, _) if init.is_empty() => format!("while ({cond}) {{"),
            (None, _) => format!("for ({init}; {cond};) {{"),
        };
        self.code(node, &head);
        if !self.is_routine && self.file.waiting.polling.contains(&it.label) {
            self.lines.plain("    GIVE_UP_IF_FAILED();");
        }
        self.loops.push((it.label, it.next));
        self.scoped(&it.body);
        self.loops.pop();
        self.file.names.leave(scope);
        self.close(it.label);
    }

    /// A statement that reports to the host, with the text of its message for the reader.
    pub fn report(&mut self, head: String, values: &[Expr<'_>], template: &str) -> String {
        let values = values.iter().map(|value| format!(", {}", self.bits(value)));
        format!("{head}{});  // {}", values.collect::<String>(), lines::comment(template))
    }
}

fn leaves(node: &Node<'_>) -> bool {
    match node.shape {
        Syntax::Do(Expr { kind: Kind::Stmt(stmt), .. }) => matches!(stmt, Stmt::Fault { .. }),
        _ => matches!(node.shape, Syntax::Break(_) | Syntax::Return),
    }
}

/// The counter of a loop whose step is `i + 1` right after `i < n` has held, and so cannot wrap.
fn counts_up(it: &Loop<'_>) -> Option<Reg> {
    let (cond, Syntax::Set { var, value, .. }) = (it.cond.as_ref()?, &it.step.first()?.shape)
    else {
        return None;
    };
    let kinds = |expr: &'_ Expr<'_>, second: bool| {
        expr.args[0].kind == Kind::Var(*var) && (!second || expr.args[1].kind == Kind::Const(1))
    };
    let adds_one = matches!(value.kind, Kind::Binary(Binary::Add) | Kind::Exact(Binary::Add))
        && kinds(value, true);
    let below = cond.kind == Kind::Compare(Compare::Lt) && kinds(cond, false);
    let disturbed = it.body.iter().any(|node| node.any(&|node| node.target() == Some(*var)));
    (adds_one && below && !disturbed && value.ty.is_integer()).then_some(*var)
}
