//! Inline PTX: its instructions on a card, and its Rust body everywhere else.

use super::Flavor;
use super::report::show;
use super::state::{Flow, Lowerer, Place, Val};
use crate::frontend::form::Ty;
use crate::ir::{
    Assembly, Binary, Compare, FaultKind, Inst, MessageId, Operand, Scalar, Space, Stmt, UnitOp,
    walk,
};

fn is_mutable(operand: &Val) -> bool {
    matches!(operand.ty, Ty::Ref(_, true))
}

fn is_reference(operand: &Val) -> bool {
    matches!(operand.ty, Ty::Ref(..))
}

/// One of the operands, with its name.
type Named = (&'static str, Val);

impl Lowerer {
    /// The arguments are the Rust body, and then the operands that it is given.
    pub(super) fn inline_ptx(
        &mut self,
        assembly: &'static Assembly,
        arguments: &[Val],
        result: Ty,
    ) -> Flow<Val> {
        let (body, operands) = self.expect(arguments.split_first())?;
        let names = &assembly.operands[assembly.operands.len() - operands.len()..];
        let named: Vec<Named> = names.iter().copied().zip(operands.iter().cloned()).collect();
        for (name, operand) in named.iter().filter(|it| is_reference(&it.1)) {
            self.check_reference(assembly, name, operand)?;
        }
        let run_body = |this: &mut Self, operands: &[Val]| {
            let value = this.call_value(Place::Value(body.clone()), operands.to_vec(), None)?;
            this.coerce(value, &result)
        };
        if !self.flavor.is_for_card() {
            return run_body(self, operands);
        }
        // Each launch lowers its kernel for a card, so this is refused on every device.
        let (statements, _) = self.nested(|this| run_body(this, operands))?;
        self.check_effects(assembly, operands, &statements)?;
        if self.flavor != Flavor::Compared || assembly.declared.volatile {
            return self.assemble(assembly, operands, result);
        }

        let copies =
            operands.iter().map(|it| self.copy_if_written(it)).collect::<Flow<Vec<_>>>()?;
        let expected = run_body(self, &copies)?;
        let found = self.assemble(assembly, operands, result)?;
        let shown: Vec<Named> = named.iter().filter(|it| !is_reference(&it.1)).cloned().collect();
        let outputs = |value: &Val| match assembly.operands.len() - operands.len() {
            1 => vec![value.clone()],
            _ => value.members().into_iter().map(|(_, member)| member).collect(),
        };
        for (name, pair) in
            assembly.operands.iter().zip(outputs(&found).into_iter().zip(outputs(&expected)))
        {
            self.require_equal(name, pair.into(), &shown)?;
        }
        for ((name, operand), copy) in named.iter().zip(copies).filter(|it| is_mutable(&it.1)) {
            let pair = [self.referent(operand.clone())?, self.referent(copy)?];
            self.require_equal(name, pair, &shown)?;
        }
        Ok(found)
    }

    fn check_reference(
        &mut self,
        assembly: &Assembly,
        name: &'static str,
        reference: &Val,
    ) -> Flow {
        let declared = assembly.declared;
        if !(declared.writes || declared.reads && !is_mutable(reference)) {
            let effect = if is_mutable(reference) { "writes" } else { "reads" };
            return self.unsupported(
                &format!(
                    "this inline PTX takes the reference `{name}`, and does not declare `{effect}`"
                ),
                &format!("add `{effect}` to its `effects`"),
            );
        }
        let is_in_memory = self.points_into(reference.parts[0], |space| {
            space.is_shared() || matches!(space, Space::Global { .. })
        });
        let text =
            format!("the operand `{name}` of inline PTX must point into global or shared memory");
        if is_in_memory == Operand::bool(false) {
            return self.unsupported(&text, "pass the value, and take its new one as an output");
        }
        let message = self.ir.message("", move |_| text.clone());
        self.fault_unless(is_in_memory, message, &[])
    }

    /// The body must not do more than the instructions are said to.
    fn check_effects(&self, assembly: &Assembly, operands: &[Val], body: &[Inst]) -> Flow {
        let is_own_shared = |stmt: &Stmt| {
            let Some(id) = stmt.access().map(|access| access.address.region) else { return false };
            self.ir.kernel.regions.get(id.index()).is_some_and(|region| region.space.is_shared())
                && operands.iter().all(|operand| operand.parts.first() != Some(&id.handle()))
        };
        let (declared, mut refusal) = (assembly.declared, None);
        walk(body, &mut |inst| {
            refusal = refusal.or(match &inst.stmt {
                stmt if is_own_shared(stmt) => Some((
                    "has a shared variable of its own",
                    "pass a reference to it as an operand",
                )),
                Stmt::Warp { .. } if !declared.warp => {
                    Some(("has a warp operation", "add `warp` to its `effects`"))
                }
                Stmt::Atomic { .. } | Stmt::Fence(_) if !declared.volatile => {
                    Some(("has an atomic or a fence", "add `volatile` to its `effects`"))
                }
                Stmt::Unit(call) => match call.op {
                    UnitOp::Clock if !declared.volatile => {
                        Some(("reads the clock", "add `volatile` to its `effects`"))
                    }
                    UnitOp::Clock | UnitOp::Assembly(_) | UnitOp::Address { .. } => None,
                    _ => Some((
                        "uses a tensor core, a texture or a copy",
                        "call that function instead",
                    )),
                },
                Stmt::Barrier { .. } => {
                    Some(("has a barrier", "call it outside the `unsafe` block"))
                }
                _ => None,
            });
        });
        refusal.map_or(Ok(()), |(what, help)| {
            self.unsupported(&format!("the Rust body of this inline PTX {what}"), help)
        })
    }

    fn assemble(&mut self, assembly: &'static Assembly, operands: &[Val], result: Ty) -> Flow<Val> {
        let mut values = Vec::new();
        for operand in operands {
            values.push(if is_reference(operand) {
                let address = UnitOp::Address { writes: is_mutable(operand) };
                self.unit(address, std::slice::from_ref(operand), Ty::plain(Scalar::U64))?
            } else {
                operand.clone()
            });
        }
        self.unit(UnitOp::Assembly(assembly), &values, result)
    }

    fn referent(&mut self, reference: Val) -> Flow<Val> {
        let place = self.deref(reference)?;
        self.read(place)
    }

    fn copy_if_written(&mut self, operand: &Val) -> Flow<Val> {
        if !is_mutable(operand) {
            return Ok(operand.clone());
        }
        let value = self.referent(operand.clone())?;
        let copy = self.local("", value.ty.clone())?;
        self.store(&copy, &value)?;
        self.borrow(Place::Memory(copy), true)
    }

    /// Faults unless the card's value and the body's have the same bits, or are both NaN.
    fn require_equal(
        &mut self,
        name: &'static str,
        [found, expected]: [Val; 2],
        inputs: &[Named],
    ) -> Flow {
        let whole = (found.ty.leaf_count() == 1).then(|| found.ty.clone());
        let pairs = self.scalars(&found)?.into_iter().zip(self.scalars(&expected)?);
        for (found, expected) in pairs {
            let ty = self.ir.ty(found);
            let [a, b] = [found, expected].map(|value| self.bits(value, Scalar::U64));
            let mut agree = self.ir.compare(Compare::Eq, a, b);
            let shown = whole.clone().unwrap_or(Ty::plain(ty));
            let [a, b] = [found, expected].map(|value| self.is_nan(value, &shown));
            let both = self.ir.binary(Binary::And, a, b);
            agree = self.ir.binary(Binary::Or, agree, both);

            let types: Vec<_> =
                inputs.iter().map(|(name, value)| (*name, value.ty.clone())).collect();
            let message = self.ir.message("", move |bits| {
                let given = (types.iter().zip(&bits[2..]))
                    .map(|((name, ty), &bits)| format!(", {name} = {}", show(ty, bits)));
                let given = given.collect::<String>().replacen(',', ", for", 1);
                let [found, expected] = [0, 1].map(|at| show(&shown, bits[at]));
                format!("inline PTX gives {found} in `{name}`, and its Rust body {expected}{given}")
            });
            let given = inputs.iter().map(|(_, value)| value.parts[0]);
            let values: Vec<_> = [found, expected].into_iter().chain(given).collect();
            self.fault_unless(agree, message, &values)?;
        }
        Ok(())
    }

    fn is_nan(&mut self, value: Operand, ty: &Ty) -> Operand {
        let infinity = match ty.adt().map(|adt| adt.name) {
            Some("std::f16") => half::f16::INFINITY.to_bits(),
            Some("std::bf16") => half::bf16::INFINITY.to_bits(),
            _ => return self.ir.compare(Compare::Ne, value, value),
        };
        let magnitude = self.ir.binary(Binary::And, value, Operand::constant(Scalar::U16, 0x7fff));
        self.ir.compare(Compare::Gt, magnitude, Operand::constant(Scalar::U16, infinity.into()))
    }

    fn fault_unless(&mut self, holds: Operand, message: MessageId, values: &[Operand]) -> Flow {
        self.fork(holds, |this, holds| {
            if holds { Ok(()) } else { this.fault(FaultKind::Panic, message, values.to_vec()) }
        })
    }
}
