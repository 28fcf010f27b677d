//! The IR as text, for maintainers.

use std::fmt::{self, Display, Formatter, Write};

use super::{Inst, Kernel, Op, Operand, Reg, Stmt};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "kernel {}", self.name)?;
        for param in &self.params {
            writeln!(f, "  param {}: {:?}", param.name, param.kind)?;
        }
        self.print_body(f, &self.body, 1)
    }
}

impl Kernel {
    fn reg_name(&self, reg: Reg) -> String {
        let name = self.regs[reg.index()].name.as_deref();
        format!("{}%{}", name.unwrap_or(""), reg.0)
    }

    fn operand_text(&self, operand: Operand) -> String {
        match operand {
            Operand::Reg(reg) => self.reg_name(reg),
            Operand::Const(value) => value.to_string(),
        }
    }

    fn print_body(&self, f: &mut Formatter<'_>, body: &[Inst], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for Inst { stmt, .. } in body {
            let mut line = String::new();
            for &dst in stmt.dsts() {
                write!(line, "{}: {} = ", self.reg_name(dst), self.ty(dst))?;
            }
            line += &mnemonic(stmt);
            let mut operands = Vec::new();
            stmt.operands(|&operand| operands.push(self.operand_text(operand)));
            let mut operands = operands.into_iter();
            if let Some(access) = stmt.access() {
                let address = &access.address;
                write!(line, " {}[", self.region(address.region).name)?;
                for (term, index) in address.terms.iter().zip(&mut operands) {
                    write!(line, "{index} * {} + ", term.stride)?;
                }
                write!(line, "{}]", address.offset)?;
            }
            operands.try_for_each(|operand| write!(line, " {operand}"))?;
            writeln!(f, "{indent}{line}")?;
            for (arm, inner) in stmt.bodies().enumerate() {
                if arm > 0 && !inner.is_empty() {
                    writeln!(f, "{indent}else")?;
                }
                self.print_body(f, inner, depth + 1)?;
            }
        }
        Ok(())
    }
}

fn mnemonic(stmt: &Stmt) -> String {
    match stmt {
        Stmt::Assign { op, .. } => match op {
            Op::Builtin(builtin) => format!("{builtin:?}"),
            Op::Unary(op, _) => format!("{op:?}"),
            Op::Binary(op, ..) => format!("{op:?}"),
            Op::Compare(op, ..) => format!("{op:?}"),
            other => variant(other),
        },
        Stmt::Atomic { op, scope, .. } => format!("Atomic {op:?} {scope:?}"),
        Stmt::Fault { kind, .. } => format!("Fault {kind:?}"),
        Stmt::Warp { op, .. } => format!("Warp {}", variant(op)),
        Stmt::Barrier { reach, .. } => format!("Barrier {reach:?}"),
        Stmt::Unit(call) => format!("{:?}", call.op),
        Stmt::If { .. } => "If".to_owned(),
        Stmt::Loop { label, .. } => format!("Loop '{}", label.0),
        Stmt::Block { label, .. } => format!("Block '{}", label.0),
        Stmt::Break(label, _) => format!("Break '{}", label.0),
        other => variant(other),
    }
}

fn variant(value: &impl fmt::Debug) -> String {
    format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect()
}
