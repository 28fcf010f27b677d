//! Atomic operations, also on the types for which CUDA has none.

use super::memory::Lvalue;
use super::text::Text;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::cuda::writer::types::scalar;
use crate::ir::{AtomicOp, Binary, Scalar, Scope, Space, Unary};

pub(super) fn fence(scope: Scope) -> &'static str {
    match scope {
        Scope::Block => "__threadfence_block();",
        Scope::Device => "__threadfence();",
    }
}

/// Whether CUDA has no such atomic, or none that works.
fn needs_retries(op: AtomicOp, ty: Scalar, space: &Space) -> bool {
    match op {
        AtomicOp::Update(Binary::Add | Binary::Sub) => false,
        // On another block's memory, NVRTC 13.0 makes these a plain load and a store for 64 bits.
        AtomicOp::Update(_) => {
            ty.is_float() || (ty.bytes() == 8 && matches!(space, Space::Remote { .. }))
        }
        AtomicOp::Increment | AtomicOp::Decrement => ty != Scalar::U32,
        _ => false,
    }
}

impl Function<'_, '_> {
    /// Gives the old value, except for a `Store`.
    pub(super) fn atomic(
        &mut self,
        (op, scope): (AtomicOp, Scope),
        (space, place): (&Space, Lvalue),
        ty: Scalar,
        [value, expected]: [&Expr<'_>; 2],
    ) -> Text {
        if let AtomicOp::Update(sum @ (Binary::AddF16 | Binary::AddBf16)) = op {
            let name = self.atomic_half_sum(sum, ty, scope);
            return Text::call(name, [place.pointer(scalar(ty)), self.exact(value)]);
        }
        if needs_retries(op, ty, space) {
            let name = self.retrying(op, ty);
            return Text::call(name, [place.pointer(scalar(ty)), self.exact(value)]);
        }
        let bits = ty.unsigned();
        let volatile = format!("volatile {}", scalar(ty));
        // The function, and the type on which it gives the right bits.
        let (name, on) = match op {
            AtomicOp::Load => return place.lvalue(&volatile),
            AtomicOp::Store => {
                return Text::primary(format!(
                    "{} = {}",
                    place.lvalue(&volatile),
                    self.spell(value)
                ));
            }
            AtomicOp::Exchange => ("Exch", if ty.bytes() == 4 { ty } else { bits }),
            AtomicOp::CompareExchange => ("CAS", if ty == Scalar::I32 { ty } else { bits }),
            AtomicOp::Update(Binary::Sub) if matches!(ty, Scalar::I32 | Scalar::U32) => ("Sub", ty),
            AtomicOp::Update(Binary::Add | Binary::Sub) => {
                ("Add", if ty == Scalar::I64 { bits } else { ty })
            }
            AtomicOp::Update(Binary::And) => ("And", ty),
            AtomicOp::Update(Binary::Or) => ("Or", ty),
            AtomicOp::Update(Binary::Xor) => ("Xor", ty),
            AtomicOp::Update(op) => (if op == Binary::Min { "Min" } else { "Max" }, ty),
            AtomicOp::Increment => ("Inc", ty),
            AtomicOp::Decrement => ("Dec", ty),
        };
        let mut args = vec![place.pointer(scalar(on))];
        if op == AtomicOp::CompareExchange {
            args.push(self.spell(expected).bitcast(ty, on));
        }
        let negate = op == AtomicOp::Update(Binary::Sub) && name == "Add";
        let value = if negate { self.unary(Unary::Neg, value) } else { self.spell(value) };
        args.push(value.bitcast(ty, on));
        let suffix = if scope == Scope::Block && !space.is_shared() { "_block" } else { "" };
        Text::call(&format!("atomic{name}{suffix}"), args).bitcast(on, ty)
    }

    /// Defines an atomic as a loop of compare-and-swap.
    fn retrying(&mut self, op: AtomicOp, ty: Scalar) -> &'static str {
        let (name, new) = match op {
            AtomicOp::Update(Binary::And) => ("atomic_and", "old & value".to_owned()),
            AtomicOp::Update(Binary::Or) => ("atomic_or", "old | value".to_owned()),
            AtomicOp::Update(Binary::Xor) => ("atomic_xor", "old ^ value".to_owned()),
            AtomicOp::Update(op) => {
                let (name, own) =
                    if op == Binary::Min { ("atomic_min", "min") } else { ("atomic_max", "max") };
                let function = if ty.is_float() { self.float_extreme(op, ty) } else { own };
                (name, format!("{function}(old, value)"))
            }
            AtomicOp::Increment => ("atomic_inc", "old >= value ? 0 : old + 1".to_owned()),
            _ => ("atomic_dec", "old == 0 || old > value ? value : old - 1".to_owned()),
        };
        let old = Text::primary("seen").bitcast(ty.unsigned(), ty);
        let new = Text::primary(format!("({new})")).bitcast(ty, ty.unsigned());
        let (ty, bits) = (scalar(ty), scalar(ty.unsigned()));
        let body = [
            &format!("for ({bits} seen = *(volatile {bits}*)cell;;) {{"),
            &format!("    const {ty} old = {old};"),
            &format!("    const {bits} found = atomicCAS(({bits}*)cell, seen, {new});"),
            "    if (found == seen) return old;",
            "    seen = found;",
            "}",
        ];
        self.file.helpers.function(ty, name, &format!("{ty}* cell, {ty} value"), &body)
    }

    /// Orders later accesses after the atomic that read `value`.
    pub(super) fn acquire(&mut self, value: Text, ty: Scalar, scope: Scope) -> Text {
        let name = if scope == Scope::Block { "acquire_block" } else { "acquire" };
        let (ty, body) = (scalar(ty), [fence(scope), "return value;"]);
        Text::call(self.file.helpers.function(ty, name, &format!("{ty} value"), &body), [value])
    }
}
