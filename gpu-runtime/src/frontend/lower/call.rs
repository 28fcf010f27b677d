//! Calls of functions, methods and closures. All are inlined, except routines for CUDA.

use std::rc::Rc;

use super::deref::derefs_to;
use super::emit::Emitter;
use super::state::{Flow, Frame, Lowerer, Place, Stop, Val};
use crate::frontend::form::hiding::is_among;
use crate::frontend::form::{
    Closure, Describe, Expr, FunctionRef, Input, Kind, MethodRef, Node, Origin, Ty,
};
use crate::ir::passes::{self, Loads};
use crate::ir::{Event, Kernel, Label, Op, Operand, Param, ParamKind, Routine, RoutineId, Stmt};

/// Only a closure that calls itself through a pointer gets that far.
const MOST_NESTED_CALLS: usize = 2000;

impl Lowerer {
    pub(super) fn constructor_value(&mut self, made: &Ty, variant: Option<usize>) -> Flow<Val> {
        let Some((adt, variant)) = made.adt().zip(variant) else {
            return self.unsupported(
                "this function exists only on the host",
                "pass a `#[device]` function or a closure",
            );
        };
        Ok(Val::zero(Ty::anonymous(Kind::Constructor(adt.clone(), variant), [])))
    }

    pub(super) fn function_value(&mut self, function: FunctionRef) -> Flow<Val> {
        let index = self.functions.index(function.describe);
        // The library calls the models of `std`'s functions by their own names.
        if function.is_hidden && self.in_user_code() {
            let name = self.functions.all[index].name;
            let what = format!("this is a host function that hides the device function `{name}`");
            return self.unsupported(&what, "put `#[device]` on it, or rename it");
        }
        Ok(Val::zero(Ty::anonymous(Kind::Function(index), [])))
    }

    pub(super) fn call(
        &mut self,
        callee: Describe,
        arguments: Vec<Val>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let index = self.functions.index(callee);
        self.call_function(index, arguments, none)
    }

    pub(super) fn input_type(&mut self, callee: Describe, at: usize) -> Option<Ty> {
        let index = self.functions.index(callee);
        self.functions.all[index].inputs.get(at)?.ty.map(|ty| ty())
    }

    pub(super) fn returns_option(&mut self, callee: Describe) -> bool {
        let index = self.functions.index(callee);
        let result = self.functions.all[index].definition.map(|(_, _, result)| result());
        result.is_some_and(|ty| ty.adt().is_some_and(|adt| adt.name == "std::Option"))
    }

    /// What a call of `place` calls. Its arguments cannot change that.
    pub(super) fn callee(&mut self, place: Place) -> Flow<Place> {
        let place = self.deref_while(place, false, |_, _| true)?;
        let place = self.peel(place)?;
        match place.ty().adt().map(|adt| &adt.kind) {
            Some(Kind::Pointer(_)) => self.read(place).map(Place::Value),
            _ => Ok(place),
        }
    }

    pub(super) fn call_value(
        &mut self,
        callee: Place,
        arguments: Vec<Val>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let callee = self.callee(callee)?;
        match self.expect(callee.ty().adt())?.kind.clone() {
            Kind::Function(index) => self.call_function(index, arguments, none),
            Kind::Closure(closure) => self.call_closure(&closure, callee, arguments, none),
            Kind::HostClosure(index) => {
                let captured = self.read(callee)?.members().into_iter().map(|(_, value)| value);
                self.call_function(index, captured.chain(arguments).collect(), none)
            }
            Kind::Constructor(adt, variant) => {
                let names = (0..).map(|at: usize| at.to_string());
                self.build(&adt, variant, names.zip(arguments).collect(), None)
            }
            Kind::Pointer(witness) => {
                let pointer = self.read(callee)?;
                self.call_pointer(pointer, &witness, &arguments)
            }
            Kind::Data => self.mismatch(),
        }
    }

    /// rustc has chosen the method. Its `self` says how many references the receiver needs.
    pub(super) fn method(
        &mut self,
        receiver: Node,
        method: MethodRef,
        arguments: &[Node],
        none: Option<Label>,
    ) -> Flow<Val> {
        let callee = method.describe;
        let wanted = self.input_type(callee, 0);
        let wanted = self.expect(wanted)?;
        let mutable = matches!(wanted, Ty::Ref(_, true));
        let mut place = self.place_or_value(receiver, mutable)?;
        let is_behind_deref = derefs_to(place.ty(), &wanted);
        if !self.is_place(receiver) && (is_behind_deref || matches!(wanted, Ty::Ref(..))) {
            place = self.own(place)?;
        }
        if is_behind_deref {
            place = self.peel(place)?;
            place = self.dereference(place, mutable)?;
            // The check for host methods that hide this one looks only at the outermost type.
            if derefs_to(place.ty(), &wanted) {
                return self.unsupported(
                    "this method is found through two `Deref` impls",
                    "write one of them out, as in `(*x).method()`",
                );
            }
        }
        self.refuse_hidden_method(method, place.ty())?;
        while place.ty().peeled().0 > wanted.peeled().0 {
            place = self.follow(place)?;
        }
        let by_reference = place.ty().peeled().0 < wanted.peeled().0;
        let (site, _) = self.frame.function.expr(receiver);
        let receiver = self.at(site, |this| {
            if by_reference { this.borrow(place, mutable) } else { this.take(place) }
        })?;
        let arguments = self.eval_after(vec![receiver], arguments)?;
        self.call(callee, arguments, none)
    }

    fn refuse_hidden_method(&mut self, method: MethodRef, receiver: &Ty) -> Flow {
        if !method.may_be_hidden {
            return Ok(());
        }
        let index = self.functions.index(method.describe);
        let name = self.functions.all[index].name;
        let facts = receiver.peeled().1.adt().map(|adt| adt.facts).unwrap_or_default();
        if is_among(facts.hidden, name) {
            return self.unsupported(
                &format!("`{name}` is a host method of this type that hides the method of a trait"),
                &format!(
                    "put `#[device]` on its `impl`, or call the trait's as `Trait::{name}(..)`"
                ),
            );
        }
        if facts.shares_privacy_with(self.frame.function.module)
            && method.searched_from.is_some_and(|module| !facts.shares_privacy_with(module))
        {
            return self.unsupported(
                &format!(
                    "a method that is private to `{}` may hide the trait's `{name}`",
                    facts.module
                ),
                &format!("move the trait's `impl` into that module, or write `Trait::{name}(..)`"),
            );
        }
        Ok(())
    }

    fn call_function(
        &mut self,
        index: usize,
        arguments: Vec<Val>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let function = Rc::clone(&self.functions.all[index]);
        if self.discoveries.recursive.contains_key(&index) {
            let result = self.call_recursive(index, arguments)?;
            self.step_returned(index, false, &result);
            return self.divert(result, none);
        }
        // Every cycle of calls has a function of the user's in it.
        let is_running = |frame: &Frame| frame.index == index && !frame.is_closure;
        if function.origin == Origin::User
            && self.callers.iter().chain([&self.frame]).any(is_running)
        {
            self.discoveries.recursive.insert(index, Default::default());
            return Err(Stop::Restart);
        }
        if function.origin == Origin::Routine && self.flavor.is_for_card() {
            return self.call_routine(index, arguments);
        }
        self.inline(index, arguments, none).inspect(|it| self.step_returned(index, false, it))
    }

    pub(super) fn inline(
        &mut self,
        index: usize,
        arguments: Vec<Val>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let function = Rc::clone(&self.functions.all[index]);
        let Some((_, body, result)) = function.definition else {
            return self
                .unsupported("this operation has no device version", "use an operator or `[..]`");
        };
        let mut frame = Frame::new(index, Rc::clone(&function), Some(self.ir.site));
        frame.result = Some(result());
        frame.is_in_finite_next = self.frame.is_in_finite_next && function.origin != Origin::User;
        self.enter(frame, None, &function.inputs, arguments, body, none)
    }

    fn call_closure(
        &mut self,
        closure: &Closure,
        mut place: Place,
        arguments: Vec<Val>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let function = Rc::clone(&self.functions.all[closure.function]);
        let (_, Expr::Closure { inputs, body, result, .. }) = function.expr(closure.node) else {
            return self.mismatch();
        };
        // An `FnOnce` may change what it owns although no variable that holds it is `mut`.
        if closure
            .captures
            .iter()
            .any(|capture| !capture.by_reference && function.vars[capture.var.0].1)
        {
            place = Place::Memory(self.address(place, true)?);
        }
        let mut frame = Frame::new(closure.function, Rc::clone(&function), Some(self.ir.site));
        (frame.is_closure, frame.result) = (true, result.map(|result| result()));
        self.bind_captures(closure, &place, &mut frame)?;
        self.enter(frame, Some(closure), &function[inputs], arguments, body, none)
            .inspect(|result| self.step_returned(closure.function, true, result))
    }

    fn enter(
        &mut self,
        frame: Frame,
        closure: Option<&Closure>,
        inputs: &[Input],
        arguments: Vec<Val>,
        body: Node,
        none: Option<Label>,
    ) -> Flow<Val> {
        if self.callers.len() == MOST_NESTED_CALLS {
            let what = format!("calls nest more than {MOST_NESTED_CALLS} deep");
            return self.unsupported(&what, "only a `#[device]` function can call itself");
        }
        self.callers.push(std::mem::replace(&mut self.frame, frame));
        let (allow_race, flagged) = (self.allow_race, inputs.iter().any(|input| input.allow_race));
        // A helper's parameter may be any part of any region, so the flag covers the call.
        self.allow_race |= flagged;
        let result = self.with_own_locals(|this| {
            this.with_target(None, none, |this| {
                this.scoped(|this| {
                    this.dropping(|this| {
                        closure.map_or(Ok(()), |closure| this.record_captures(closure))?;
                        this.bind_inputs(inputs, arguments)?;
                        this.scope.line = None;
                        this.step_before(body);
                        this.eval_or(body, none)
                    })
                })
            })
        });
        self.allow_race = allow_race;
        self.callers.pop().into_iter().for_each(|caller| self.frame = caller);
        result.and_then(|value| self.check_careful(&value).map(|()| value))
    }

    pub(super) fn bind_inputs(&mut self, inputs: &[Input], arguments: Vec<Val>) -> Flow {
        for (input, mut argument) in inputs.iter().zip(arguments) {
            if let Some(ty) = input.ty {
                argument = self.coerce(argument, &ty())?;
            }
            self.check_careful(&argument)?;
            self.frame.arguments.push(argument.clone());
            let argument = self.own(Place::Value(argument))?;
            self.bind(input.pattern, argument)?;
        }
        Ok(())
    }

    /// That of a generic one ends with the type that it is for.
    fn routine_name(&self, index: usize) -> String {
        let function = &self.functions.all[index];
        match function.instance.and_then(|ty| ty().scalar()) {
            Some(ty) => format!("{}_{ty}", function.name),
            None => function.name.to_owned(),
        }
    }

    fn call_routine(&mut self, index: usize, arguments: Vec<Val>) -> Flow<Val> {
        let name = self.routine_name(index);
        let operands =
            arguments.into_iter().map(|value| self.scalar(value)).collect::<Flow<Vec<_>>>()?;
        let id = match self.routines.iter().position(|routine| routine.name == name) {
            Some(id) => id,
            None => self.outline(index, &operands)?,
        };
        let ty = self.routines[id].result.ty(&self.routines[id].regs);
        Ok(Val::scalar(ty, self.ir.op(ty, Op::Call(RoutineId(id as u32), operands))))
    }

    /// Lowers a routine as a small kernel of its own.
    fn outline(&mut self, index: usize, operands: &[Operand]) -> Flow<usize> {
        let (outer, name) = (&self.ir.kernel, self.routine_name(index));
        let mut kernel = Kernel::new(outer.name, outer.options, outer.site(outer.site).location);
        kernel.sites.clone_from(&outer.sites);
        let scalars: Vec<_> =
            operands.iter().map(|&it| (0, kernel.new_reg(outer.ty(it)))).collect();
        let arguments = scalars.iter().map(|&(_, reg)| Val::scalar(kernel.ty(reg), reg)).collect();
        let kind = ParamKind::Value { size: 0, align: 1, scalars };
        kernel.params.push(Param { name: String::new(), kind });

        let inner = Emitter::new(kernel, self.ir.site);
        let outer = std::mem::replace(&mut self.ir, inner);
        let (recursion, parameters) =
            (self.recursion.paused(), std::mem::take(&mut self.parameters.copies));
        let lowered = self.inline(index, arguments, None).and_then(|result| {
            // The passes keep what a statement with an effect reads.
            self.step(Event::Statement, result.parts);
            // The verifier checks its calls of other routines.
            self.ir.kernel.routines.clone_from(&self.routines);
            self.prepare(Loads::Drop)
        });
        (self.recursion, self.parameters.copies) = (recursion, parameters);
        let mut kernel = std::mem::replace(&mut self.ir, outer).kernel;
        lowered?;
        passes::compact(&mut kernel);
        let result = match kernel.body.pop().map(|last| last.stmt) {
            Some(Stmt::Step { values, .. }) if kernel.regions.is_empty() => values[0],
            _ => return self.mismatch(),
        };
        let params = kernel.params[0].kind.regs();
        self.routines.push(Routine { name, regs: kernel.regs, params, body: kernel.body, result });
        Ok(self.routines.len() - 1)
    }
}
