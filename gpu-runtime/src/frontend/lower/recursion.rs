//! Recursion, as a loop with a stack in local memory.
//!
//! A function that calls itself is inlined once, at its outermost call. Each inner call leaves a
//! *marker*, which [`resume`](super::resume) turns into a jump to the start and a point to come back
//! to. An argument that every inner call passes on unchanged stays as it is, so the optimiser knows it.
//!
//! All calls share the function's registers and variables, and a call saves those that are in use.
//! But a variable that an argument may refer to has one copy for each depth.

use std::rc::Rc;
use std::sync::Arc;

use super::emit::Change;
use super::resume::Machine;
use super::state::{Flow, Lowerer, Place, Pointer, Stop, Val};
use crate::frontend::form::{Ty, TyFn};
use crate::ir::{Binary, Compare, FaultKind, Inst, Op, Operand, Reg, Scalar, Stmt, contains};

const DEFAULT_LIMIT: usize = 64;

pub(super) struct Recursion {
    /// How many calls of one function may be under way.
    pub limit: usize,
    /// The recursive functions around this point, the outermost first.
    running: Vec<Running>,
    /// Their variables that may be in use, and that all calls share.
    locals: Vec<Pointer>,
    /// Those of `let x;`, which are made in an inner scope.
    deferred: Vec<Pointer>,
    /// The depths of functions that run inside others. They count on when those call themselves.
    pub lasting: Vec<Reg>,
}

struct Running {
    function: usize,
    /// Its arguments, as the body has them.
    parameters: Vec<Val>,
    /// For each of their leaves that changes, the register that a call passes it in.
    passed: Vec<Option<Reg>>,
    /// What those may refer to.
    targets: Vec<Ty>,
    result: Val,
    machine: Machine,
    /// Where its own start among the locals and the deferred ones.
    first: (usize, usize),
    /// A call changes a leaf that was taken to stay.
    is_outdated: bool,
}

impl Recursion {
    pub fn new(limit: Option<usize>) -> Self {
        let (running, locals, deferred, lasting) = Default::default();
        Self { limit: limit.unwrap_or(DEFAULT_LIMIT).max(1), running, locals, deferred, lasting }
    }

    /// Leaves an empty state, for code that is lowered on its own.
    pub fn paused(&mut self) -> Self {
        std::mem::replace(self, Self::new(None))
    }

    pub fn defer(&mut self, variable: &Pointer) {
        if !self.running.is_empty() && variable.terms.is_empty() {
            self.deferred.extend(self.locals.pop());
        }
    }

    fn may_be_referred_to(&self, ty: &Ty) -> bool {
        let mut targets = self.running.iter().flat_map(|it| &it.targets);
        // A slice may be one of any array, after a cast.
        ty.holds(&Ty::is_long)
            || targets.any(|target| {
                ty.holds(&|part| {
                    matches!(part, Ty::Array(..)) || part == target || target.is_incomplete()
                })
            })
    }
}

/// Adds what the references in `ty` lead to.
fn add_targets(ty: &Ty, targets: &mut Vec<Ty>) {
    match ty {
        Ty::Ref(target, _) if !targets.contains(target) => {
            targets.push(Ty::clone(target));
            add_targets(target, targets);
        }
        Ty::Array(item, _) => add_targets(item, targets),
        Ty::Slice(item) => add_targets(&Ty::Ref(Arc::clone(item), false), targets),
        Ty::Adt(adt) => adt.fields().for_each(|field| add_targets(&field.ty, targets)),
        _ => {}
    }
}

impl Lowerer {
    pub(super) fn local(&mut self, name: &str, ty: Ty) -> Flow<Pointer> {
        self.check_size(&ty)?;
        let Some(innermost) = self.recursion.running.last() else {
            return Ok(Pointer::start(ty.clone(), self.local_region(name, &ty)));
        };
        if self.recursion.may_be_referred_to(&ty) {
            let level = innermost.machine.level;
            return Ok(self.stack(name, &ty)?.item(&ty, level.into()));
        }
        let local = Pointer::start(ty.clone(), self.local_region(name, &ty));
        self.recursion.locals.push(local.clone());
        Ok(local)
    }

    /// An array with an item for each depth.
    pub(super) fn stack(&mut self, name: &str, item: &Ty) -> Flow<Pointer> {
        let ty = Ty::Array(Arc::new(item.clone()), self.recursion.limit);
        self.check_size(&ty)?;
        Ok(Pointer::start(ty.clone(), self.local_region(name, &ty)))
    }

    /// Runs `inner`, whose variables and temporaries are of no use afterwards.
    pub(super) fn with_own_locals<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let count = self.recursion.locals.len();
        let result = inner(self);
        self.recursion.locals.truncate(count);
        result
    }

    pub(super) fn call_recursive(&mut self, index: usize, arguments: Vec<Val>) -> Flow<Val> {
        let function = Rc::clone(&self.functions.all[index]);
        let coerced = function.inputs.iter().zip(arguments).map(|(input, argument)| {
            self.coerce(argument, &input.ty.map_or(Ty::Opaque, |ty| ty()))
        });
        let arguments = coerced.collect::<Flow<Vec<_>>>()?;
        let result = match self.recursion.running.iter().position(|it| it.function == index) {
            Some(at) => self.inner_call(at, &arguments)?,
            None => self.outermost_call(index, arguments, self.expect(function.definition)?.2)?,
        };
        // A long array lies in the callee's variables, which the next call takes over.
        if !result.ty.holds(&Ty::is_long) {
            return Ok(result);
        }
        let kept = self.address(Place::Value(result), true)?;
        self.read(Place::Memory(kept))
    }

    fn outermost_call(&mut self, index: usize, arguments: Vec<Val>, result: TyFn) -> Flow<Val> {
        let name = self.functions.all[index].name;
        if result().is_incomplete() {
            return self.unsupported(
                &format!("`{name}` calls itself and returns a closure"),
                "return its result",
            );
        }
        let running = self.start_running(index, arguments, result())?;
        let (parameters, passed) = (running.parameters.clone(), running.passed.clone());
        let (depth, level, result) =
            (running.machine.depth, running.machine.level, running.result.clone());
        self.recursion.running.push(running);
        self.ir.changes.push(Change::Anything);
        let (body, _) = self.nested(|this| {
            this.ir.copy(level, depth.into());
            this.ir.push(Stmt::Assign {
                dst: depth,
                op: Op::Binary(Binary::Add, depth.into(), Operand::usize(1)),
            });
            for (own, passed) in parameters.iter().flat_map(|it| &it.parts).zip(&passed) {
                own.as_reg()
                    .zip(*passed)
                    .into_iter()
                    .for_each(|(own, passed)| this.ir.copy(own, passed.into()));
            }
            let value = this.inline(index, parameters, None)?;
            let value = this.coerce(value, &result.ty)?;
            for (dst, part) in result.parts.iter().zip(value.parts) {
                dst.as_reg().into_iter().for_each(|dst| this.ir.copy(dst, part));
            }
            Ok(())
        })?;
        let running = self.recursion.running.pop();
        let running = self.expect(running)?;
        self.recursion.deferred.truncate(running.first.1);
        if running.is_outdated {
            return Err(Stop::Restart);
        }
        if contains(&body, &|stmt| matches!(stmt, Stmt::Barrier { .. })) {
            return self.unsupported(
                &format!("`{name}` calls itself and has a barrier"),
                "write it as a loop, or put the barrier in its caller",
            );
        }
        self.emit_machine(running.machine, body)?;
        Ok(self.copy_of(&result))
    }

    fn start_running(
        &mut self,
        function: usize,
        mut parameters: Vec<Val>,
        result: Ty,
    ) -> Flow<Running> {
        let depth = self.ir.reg(Scalar::U64);
        if self.recursion.running.is_empty() {
            self.ir.copy(depth, Operand::usize(0));
        } else {
            self.recursion.lasting.push(depth);
            self.check_depth(function, depth)?;
        }
        let changing = self.discoveries.recursive[&function].clone();
        let (mut passed, mut targets) = (Vec::new(), Vec::new());
        for parameter in &mut parameters {
            if changing.range(passed.len()..passed.len() + parameter.parts.len()).next().is_some() {
                add_targets(&parameter.ty, &mut targets);
            }
            for part in &mut parameter.parts {
                let register =
                    changing.contains(&passed.len()).then(|| self.ir.reg(self.ir.ty(*part)));
                if let Some(register) = register {
                    self.ir.copy(register, *part);
                    *part = self.ir.reg(self.ir.ty(*part)).into();
                }
                passed.push(register);
            }
        }
        let result = self.zero(result)?;
        let result = self.copy_of(&result);
        let shared = passed
            .iter()
            .flatten()
            .copied()
            .chain(result.parts.iter().filter_map(|it| it.as_reg()));
        let machine = Machine {
            depth,
            level: self.ir.reg(Scalar::U64),
            shared: shared.collect(),
            markers: Vec::new(),
        };
        let first = (self.recursion.locals.len(), self.recursion.deferred.len());
        Ok(Running {
            function,
            parameters,
            passed,
            targets,
            result,
            machine,
            first,
            is_outdated: false,
        })
    }

    fn inner_call(&mut self, at: usize, arguments: &[Val]) -> Flow<Val> {
        let Recursion { running, locals, deferred, .. } = &mut self.recursion;
        let running = &mut running[at];
        let (function, result, depth) =
            (running.function, running.result.clone(), running.machine.depth);
        let in_use = [&locals[running.first.0..], &deferred[running.first.1..]].concat();

        let own = running.parameters.iter().flat_map(|it| &it.parts);
        let given = arguments.iter().flat_map(|it| &it.parts);
        let mut pass = Vec::new();
        for (leaf, (own, given)) in own.zip(given).enumerate() {
            match running.passed[leaf] {
                Some(dst) => pass.push(Inst {
                    site: self.ir.site,
                    stmt: Stmt::Assign { dst, op: Op::Copy(*given) },
                }),
                None if own == given => {}
                None => {
                    running.is_outdated = true;
                    self.discoveries.recursive.entry(function).or_default().insert(leaf);
                }
            }
        }

        self.check_depth(function, depth)?;
        let values = in_use.iter().map(|local| self.read(Place::Memory(local.clone())));
        let values = values.collect::<Flow<Vec<_>>>()?;
        let label = self.ir.label();
        self.step_recursion(function, Stmt::block(label, pass));
        self.ir.changes.push(Change::Anything);
        self.recursion.running[at].machine.markers.push(label);
        in_use.iter().zip(&values).try_for_each(|(local, value)| self.store(local, value))?;
        Ok(self.copy_of(&result))
    }

    fn check_depth(&mut self, function: usize, depth: Reg) -> Flow {
        let (name, limit) = (self.functions.all[function].name, self.recursion.limit);
        let is_full = self.ir.compare(Compare::Ge, depth.into(), Operand::usize(limit));
        self.when(is_full, |this| {
            let text = format!(
                "{limit} calls of `{name}` are under way already; for more, write `#[kernel(recursion_limit = N)]`"
            );
            let message = this.ir.message(text.clone(), move |_| text.clone());
            this.fault(FaultKind::StackOverflow, message, Vec::new())
        })
    }

    /// The value in registers of its own.
    fn copy_of(&mut self, value: &Val) -> Val {
        let copy = |part: &Operand| {
            let dst = self.ir.reg(self.ir.ty(*part));
            self.ir.copy(dst, *part);
            dst.into()
        };
        Val { ty: value.ty.clone(), parts: value.parts.iter().map(copy).collect() }
    }

    /// At the end of the kernel: gives the lasting depths their first value.
    pub(super) fn start_depths(&mut self) {
        let zero = |&dst: &Reg| Inst {
            site: self.ir.site,
            stmt: Stmt::Assign { dst, op: Op::Copy(Operand::usize(0)) },
        };
        let starts: Vec<_> = self.recursion.lasting.iter().map(zero).collect();
        self.ir.kernel.body.splice(..0, starts);
    }
}
