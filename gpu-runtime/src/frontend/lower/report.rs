//! What a thread tells the host: output and faults.

use super::state::{Flow, Lowerer, Place, Stop, Val};
use crate::frontend::form::{Format, Node, Reader, Report, Ty};
use crate::ir::{Const, FaultKind, MessageId, Operand, Scalar, Stmt};

/// A thread prints no more scalars than this at once.
const MOST_PRINTED: usize = 256;

impl Lowerer {
    pub(super) fn fault<T>(
        &mut self,
        kind: FaultKind,
        message: MessageId,
        values: Vec<Operand>,
    ) -> Flow<T> {
        self.ir.push(Stmt::Fault { kind, message, values });
        Err(Stop::Diverged)
    }

    pub(super) fn report(
        &mut self,
        report: Report,
        arguments: &[Node],
        format: &Format,
    ) -> Flow<Val> {
        let (mut values, mut count) = (Vec::new(), 0);
        for &argument in arguments {
            let place = self.place(argument, false)?;
            let value = match self.peel(place)? {
                Place::Memory(text) if text.ty == Ty::Str => Val::scalar(Scalar::U64, text.len),
                place => self.read(place)?,
            };
            // One with a long array is past the limit.
            count += value.ty.scalars().len();
            values.extend(value.parts);
        }
        if count > MOST_PRINTED {
            let what = format!("a message holds {count} numbers, and the limit is {MOST_PRINTED}");
            return self.unsupported(&what, "print the elements in a loop");
        }
        let render = format.render.clone();
        let message =
            self.ir.message(format.text, move |values| render(&mut Reader(values.iter())));
        if let Report::Fault(kind) = report {
            return self.fault(kind, message, values);
        }
        self.ir.push(Stmt::Print { message, values, to_stderr: matches!(report, Report::Stderr) });
        Ok(Val::unit())
    }
}

/// A value of one leaf.
pub(super) fn show(ty: &Ty, bits: u64) -> String {
    match ty.adt().map(|adt| adt.name) {
        Some("std::f16") => half::f16::from_bits(bits as u16).to_string(),
        Some("std::bf16") => half::bf16::from_bits(bits as u16).to_string(),
        _ => Const::new(ty.leaves()[0].1, bits).to_string(),
    }
}
