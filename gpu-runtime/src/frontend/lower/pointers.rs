//! Function pointers. One is the number of a function, and a call branches on those that it may be.

use std::sync::Arc;

use super::data::fits_loosely;
use super::state::{Flow, Lowerer, Place, Stop, Val};
use crate::frontend::form::{Expr, Kind, Ty, TyFn, Witness};
use crate::ir::{FaultKind, Operand, Scalar};

/// Whether Rust can make a pointer of it.
pub(super) fn is_addressable(ty: &Ty) -> bool {
    ty.leaf_count() == 0
        && matches!(ty.kind(), Some(Kind::Function(_) | Kind::Closure(_) | Kind::Constructor(..)))
}

/// The pointer that two different functions become where they meet.
pub(super) fn pointer_like(callable: &Ty) -> Ty {
    Ty::pointer_like(Witness::Like(Arc::new(callable.clone())))
}

impl Lowerer {
    /// The number of a callable. 0 is that of none.
    pub(super) fn address_of(&mut self, callable: &Ty) -> Flow<Operand> {
        let addressed = &mut self.discoveries.addressed;
        let known = addressed.iter().position(|it| it == callable);
        if known.is_none() {
            addressed.push(callable.clone());
            if self.has_called_pointer {
                return Err(Stop::Restart);
            }
        }
        Ok(Operand::constant(Scalar::U32, known.map_or(addressed.len(), |at| at + 1) as u64))
    }

    /// The value of one branch, given the type of the others so far. Branches that have ended
    /// cannot be made to give a pointer any more.
    pub(super) fn unite_callables(&mut self, value: Val, others: Option<&Ty>) -> Flow<Val> {
        if let Some(other) = others.filter(|it| is_addressable(it) && **it != value.ty) {
            self.address_of(other)?;
            return Err(Stop::Restart);
        }
        if !is_addressable(&value.ty) || !self.discoveries.addressed.contains(&value.ty) {
            return Ok(value);
        }
        Ok(Val { parts: vec![self.address_of(&value.ty)?], ty: pointer_like(&value.ty) })
    }

    pub(super) fn call_pointer(
        &mut self,
        pointer: Val,
        witness: &Witness,
        arguments: &[Val],
    ) -> Flow<Val> {
        self.has_called_pointer = true;
        let numbered = self.discoveries.addressed.iter().cloned().zip(1..);
        let mut candidates: Vec<_> = numbered.filter(|(ty, _)| self.takes(ty, arguments)).collect();
        let mut result = match witness {
            Witness::Result(result) => Some(Ty::clone(result)),
            Witness::Like(first) => {
                tiny_sort::stable::sort_by_key(&mut candidates, |(ty, _)| ty != &**first);
                None
            }
        };
        let end = self.label();
        self.merged(None, |this, merge| {
            this.labelled(end, |this| {
                for (callable, number) in candidates {
                    let is_it = this.ir.is(pointer.parts[0], number);
                    this.when(is_it, |this| {
                        let callee = Place::Value(Val::zero(callable.clone()));
                        let value = this.call_value(callee, arguments.to_vec(), None)?;
                        // One with another result is of another type, and never gets here.
                        if fits_loosely(&value.ty, result.get_or_insert_with(|| value.ty.clone())) {
                            this.deliver(merge, value)?;
                            return this.jump(end);
                        }
                        Ok(())
                    })?;
                }
                let message =
                    this.ir.message("", |_| "this function pointer is not valid".to_owned());
                this.fault(FaultKind::Panic, message, Vec::new())
            })
        })
    }

    /// Whether a callable could take the arguments.
    fn takes(&self, callable: &Ty, arguments: &[Val]) -> bool {
        let described = |ty: Option<TyFn>| ty.map_or(Ty::Opaque, |ty| ty());
        let inputs: Vec<_> = match callable.kind() {
            Some(&Kind::Function(index)) => {
                self.functions.all[index].inputs.iter().map(|it| described(it.ty)).collect()
            }
            Some(Kind::Closure(closure)) => {
                let function = &self.functions.all[closure.function];
                let Expr::Closure { inputs, .. } = function.expr(closure.node).1 else {
                    return false;
                };
                function[inputs].iter().map(|it| described(it.ty)).collect()
            }
            Some(Kind::Constructor(adt, variant)) => {
                let fields = adt.variants[*variant].fields.iter();
                fields.filter(|it| !it.is_drop_flag()).map(|it| it.ty.clone()).collect()
            }
            _ => return false,
        };
        let takes = |(input, argument): (&Ty, &Val)| {
            let (wanted, given) = (input.peeled(), argument.ty.peeled());
            let may_coerce = wanted.0 > 0 && given.0 >= wanted.0 && given.1.impls().deref.is_some();
            may_coerce || fits_loosely(&argument.ty, input)
        };
        inputs.len() == arguments.len() && inputs.iter().zip(arguments).all(takes)
    }
}
