//! The dispatch over expressions, and statements.

use super::state::{Binding, Flow, Lowerer, Place, Pointer, Stop, Val};
use crate::error::ErrorKind;
use crate::frontend::form::{Expr, Kind, Node, Pat, Ty, TyFn, Var};
use crate::ir::passes::MOST_STATEMENTS;
use crate::ir::{
    Binary, Builtin, Label, Op, Operand, Region, RegionId, RegionKind, Role, Scalar, Space, Stmt,
};

/// Bounds the time that inlining can take for code that folds away, and so leaves no statements.
const MAX_EXPRESSIONS: usize = 2_000_000;

impl Lowerer {
    pub(super) fn eval(&mut self, node: Node) -> Flow<Val> {
        self.eval_or(node, None)
    }

    /// With a label, the value is an `Option`: a `None` jumps there, and a `Some` is returned.
    pub(super) fn eval_or(&mut self, node: Node, none: Option<Label>) -> Flow<Val> {
        let (site, expr) = self.frame.function.expr(node);
        self.at(site, |this| {
            this.count_expression()?;
            let value = match expr {
                Expr::Let { .. } | Expr::Shared { .. } | Expr::Is(..) | Expr::AllowRace(_) => {
                    this.dispatch(node, expr, none)?
                }
                _ => this.scoped(|this| this.dispatch(node, expr, none))?,
            };
            this.divert(value, none)
        })
    }

    fn count_expression(&mut self) -> Flow {
        self.evaluated += 1;
        if self.ir.emitted > MOST_STATEMENTS {
            return self.too_long(MOST_STATEMENTS, "operations");
        }
        if self.evaluated > MAX_EXPRESSIONS {
            return self.too_long(MAX_EXPRESSIONS, "expressions");
        }
        Ok(())
    }

    pub(super) fn too_long(&self, limit: usize, unit: &str) -> Flow {
        let what = format!("the code has more than {limit} {unit} once calls are inlined");
        let help = "use loops without `#[unroll]`, and pass large arrays by reference";
        self.refuse(ErrorKind::OutOfResources, &what, help)
    }

    pub(super) fn eval_all(&mut self, nodes: &[Node]) -> Flow<Vec<Val>> {
        self.eval_after(Vec::new(), nodes)
    }

    /// Adds to operands that are evaluated already.
    pub(super) fn eval_after(&mut self, mut values: Vec<Val>, nodes: &[Node]) -> Flow<Vec<Val>> {
        let mut held: Vec<_> = values.iter().filter(|it| it.ty.needs_drop()).cloned().collect();
        for &node in nodes {
            let value = self.holding(&held, |this| this.eval(node))?;
            held.extend(value.ty.needs_drop().then(|| value.clone()));
            values.push(value);
        }
        Ok(values)
    }

    /// The value of an expression of a scalar type.
    pub(super) fn operand(&mut self, node: Node) -> Flow<Operand> {
        let value = self.eval(node)?;
        self.scalar(value)
    }

    fn dispatch(&mut self, node: Node, expr: Expr, none: Option<Label>) -> Flow<Val> {
        let function = self.function();
        let truth = |operand| Val::scalar(Scalar::Bool, operand);
        match expr {
            Expr::Constant(index) => {
                let (ty, constant) = &function.constants[index];
                self.constant(ty(), constant).inspect(|value| self.record_constant(value))
            }
            Expr::Var(_) | Expr::Deref(_) | Expr::Field(..) | Expr::Index(_) => {
                let place = self.place(node, false)?;
                self.take(place)
            }
            Expr::Borrow(inner, mutable) => {
                let place = self.place(inner, mutable)?;
                self.borrow(place, mutable)
            }
            Expr::Unary(op, operand, callee) => self.unary(op, operand, callee),
            Expr::Binary(op, left, right, callee) => self.binary(op, left, right, callee),
            Expr::Compare(op, left, right, callee) => self.compare(op, left, right, callee),
            Expr::Update(op, place, value, callee, are_named) => {
                self.update(op, place, value, callee, are_named)
            }
            Expr::And(left, right) | Expr::Or(left, right) => {
                let op = if matches!(expr, Expr::And(..)) { Binary::And } else { Binary::Or };
                let left = self.dropping(|this| this.operand(left))?;
                self.short_circuit(op, left, |this| this.operand(right)).map(truth)
            }
            Expr::Assign(place, value) => self.assign(place, value),
            Expr::Cast(value, ty) => {
                let (value, ty) = (self.cast(value, &ty())?, ty());
                if ty.scalar().is_some() { self.coerce(value, &ty) } else { Ok(value) }
            }
            Expr::Tuple(items) => self.eval_all(&function[items]).map(Val::tuple),
            Expr::Array(items) => {
                let items = self.eval_all(&function[items])?;
                self.array(items)
            }
            Expr::Repeat(item, count) => self.repeat(item, count),
            Expr::Construct { ty, variant, names, values, rest } => {
                self.construct(&ty(), variant, names, &function[values], rest)
            }
            Expr::Function(reference) => self.function_value(reference),
            Expr::Constructor(made, variant) => self.constructor_value(&made(), variant),
            Expr::Closure { mark, moves, .. } => self.closure(node, mark, moves),
            Expr::Call(callee, arguments) => {
                // A function that the user has passed in may loop over anything.
                let is_own = matches!(function.expr(callee).1, Expr::Function(_));
                let callee = self.place(callee, false)?;
                let (callee, arguments) =
                    (self.callee(callee)?, self.eval_all(&function[arguments])?);
                let stays = is_own && self.frame.is_in_finite_next;
                self.in_finite_next(stays, |this| this.call_value(callee, arguments, none))
            }
            Expr::Method { receiver, callee, arguments } => {
                self.method(receiver, callee, &function[arguments], none)
            }
            Expr::Intrinsic(intrinsic) => self.intrinsic(intrinsic),
            Expr::Report(kind, values, format) => {
                self.report(kind, &function[values], &function.formats[format])
            }
            Expr::Block(statements, value) => {
                self.dropping(|this| this.block(node, &function[statements], value, none))
            }
            Expr::Let { pattern, ty, init, otherwise } => {
                self.declare(pattern, ty, init, otherwise)
            }
            Expr::Shared { var, ty, allow_race } => {
                self.declare_shared(node, var, ty(), allow_race)
            }
            Expr::AllowRace(inner) => {
                let outer = std::mem::replace(&mut self.allow_race, true);
                let value = self.eval_or(inner, none);
                self.allow_race = outer;
                value
            }
            Expr::If { cond, then, otherwise } => self.if_else(cond, then, otherwise, none),
            Expr::Is(..) => {
                let (cond, mut pending) = self.condition(node)?;
                let start = self.owned();
                self.when(cond, |this| this.bind_pending(pending.take()))?;
                if self.owned() > start {
                    return self.refuse_destructor("a variable of a chain of conditions");
                }
                Ok(truth(cond))
            }
            Expr::Match(scrutinee, arms) => self.choose(scrutinee, &function[arms], none),
            Expr::Labelled(number, body) => {
                self.with_target(Some(number), none, |this| this.eval_or(body, none))
            }
            Expr::Loop(number, body) => self.endless(number, body, none),
            Expr::While { target, cond, body } => self.while_loop(target, cond, body),
            Expr::For(repeat) => self.for_loop(repeat),
            Expr::Break(number, value) => self.leave(Some(number), value),
            Expr::Continue(number) => self.next_iteration(number),
            Expr::Return(value) => self.leave(None, value),
            Expr::Try(tried, conversion) => self.question_mark(tried, conversion),
        }
    }

    fn block(
        &mut self,
        block: Node,
        statements: &[Node],
        value: Option<Node>,
        none: Option<Label>,
    ) -> Flow<Val> {
        let start = self.owned();
        statements.iter().try_for_each(|&statement| self.statement(statement))?;
        let Some(value) = value else { return Ok(Val::unit()) };
        self.step_before(value);
        let variables = self.owned();
        let value = self.eval_or(value, none)?;
        // Editions differ on whether temporaries at the end outlive the block's variables, and the block.
        let is_body = self.frame.function.definition.is_some_and(|(_, body, _)| body == block);
        if !is_body || variables > start {
            self.refuse_temporaries(variables)?;
        }
        Ok(value)
    }

    fn statement(&mut self, node: Node) -> Flow {
        self.step_before(node);
        let mut inner = self.frame.function.expr(node).1;
        if let Expr::AllowRace(marked) = inner {
            inner = self.frame.function.expr(marked).1;
        }
        if matches!(inner, Expr::Let { .. } | Expr::Shared { .. }) {
            return self.eval(node).map(drop);
        }
        self.with_own_locals(|this| {
            this.dropping(|this| {
                let value = this.eval(node)?;
                this.drop_if_users(Place::Value(value))
            })
        })
    }

    fn declare(
        &mut self,
        pattern: Pat,
        ty: Option<TyFn>,
        init: Option<Node>,
        otherwise: Option<Node>,
    ) -> Flow<Val> {
        let ty = ty.map(|ty| ty());
        let Some(init) = init else {
            self.bind_later(pattern, ty);
            return Ok(Val::unit());
        };
        let start = self.owned();
        let mut place = match otherwise {
            Some(_) => self.conditional_scrutinee(init, pattern)?,
            None => self.scrutinee(init, &[pattern])?,
        };
        // A temporary that a variable may refer to lives as long as that, or not, by how it is written.
        let (temporaries, is_owned) =
            (self.owned(), !self.is_place(init) && place.ty().needs_drop());
        if self.binds_by_reference(pattern) {
            self.refuse_temporaries(start)?;
        } else if place.ty().has_reference() && temporaries > start + usize::from(is_owned) {
            return self.refuse_destructor("a temporary here");
        }
        // Only references and functions are coerced, and `let ref` needs the place itself.
        if let Some(ty) = ty.filter(|ty| {
            ty != place.ty()
                && !ty.needs_drop()
                && (is_coerced_to(ty) || place.ty().has_reference())
        }) {
            let value = self.read(place)?;
            place = Place::Value(self.coerce(value, &ty)?);
        }
        if let Some(otherwise) = otherwise {
            let matches = self.test(pattern, &place)?;
            self.unless(matches, |this| this.eval(otherwise).map(drop))?;
        }
        self.bind(pattern, place)?;
        self.drop_between(start, temporaries)?;
        Ok(Val::unit())
    }

    fn assign(&mut self, target: Node, value: Node) -> Flow<Val> {
        let value = self.eval(value)?;
        if let (_, Expr::Var(var)) = self.frame.function.expr(target)
            && let Binding::Pending(ty) = self.binding(var)
        {
            let ty =
                ty.clone().filter(|ty| !ty.is_incomplete()).unwrap_or_else(|| value.ty.clone());
            if ty.needs_drop() {
                return self.refuse_destructor("a variable that is assigned after its `let`");
            }
            let pointer = self.local(self.frame.function.vars[var.0].0, ty)?;
            self.recursion.defer(&pointer);
            *self.binding(var) = Binding::Place(Place::Memory(pointer));
        }
        let place = self.holding(std::slice::from_ref(&value), |this| this.place(target, true))?;
        let (site, _) = self.frame.function.expr(target);
        self.at(site, |this| {
            this.drop_if_users(place.clone())?;
            this.write(place.clone(), value.clone())?;
            if let (_, Expr::Var(var)) = this.frame.function.expr(target) {
                this.record_initialised(var, place)?;
            }
            this.step_assigned(&value);
            Ok(Val::unit())
        })
    }

    fn declare_shared(&mut self, node: Node, var: Var, ty: Ty, allow_race: bool) -> Flow<Val> {
        let slice = if let Ty::Ref(slice, _) = &ty { slice.item() } else { None };
        let (space, stored) =
            slice.map_or((Space::Shared, &ty), |item| (Space::DynamicShared, item));
        let layout = stored.layout();
        // The pattern of a swizzled tile, which needs the most, repeats after this many bytes.
        let align = layout.align.min(1024);
        let key = (self.frame.function.id, node);
        let regions = &self.ir.kernel.regions;
        let dynamic = regions.iter().position(|r| slice.is_some() && r.space == space);
        let known = dynamic.map(|at| RegionId(at as u32)).or(self.shared.get(&key).copied());
        let region = known.unwrap_or_else(|| {
            self.ir.region(Region {
                name: self.frame.function.vars[var.0].0.to_owned(),
                align: if slice.is_some() { align.max(16) } else { align },
                space,
                kind: RegionKind::Ordinary,
                element: stored.element(),
                site: self.ir.site,
            })
        });
        self.shared.insert(key, region);
        if allow_race {
            self.racy_regions.push(region);
        }
        let known = &mut self.ir.kernel.regions[region.index()].align;
        *known = align.max(*known);
        if slice.is_none() {
            let place = Place::Memory(Pointer::start(ty, region));
            self.record_variable(var, &place, Role::Known)?;
            *self.binding(var) = Binding::Shared(place);
            return Ok(Val::unit());
        }
        let bytes = self.ir.op(Scalar::U64, Op::Builtin(Builtin::DynamicSharedBytes));
        let len = self.ir.binary(Binary::Div, bytes, Operand::usize(layout.size.max(1)));
        self.define(var, Val { ty, parts: vec![region.handle(), Operand::usize(0), len] })?;
        Ok(Val::unit())
    }

    /// Ends the thread.
    pub(super) fn exit<T>(&mut self) -> Flow<T> {
        self.drop_for_jump(None)?;
        self.ir.push(Stmt::Return);
        Err(Stop::Diverged)
    }
}

fn is_coerced_to(ty: &Ty) -> bool {
    ty.holds(&|ty| matches!(ty, Ty::Ref(..)) || matches!(ty.kind(), Some(Kind::Pointer(_))))
}
