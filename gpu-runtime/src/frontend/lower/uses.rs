//! How a closure uses the parts of an outer variable.

use rustc_hash::FxHashMap;

use super::pattern::field_positions;
use super::state::Lowerer;
use crate::frontend::form::{
    Copying, Expr, Function, Mark, Mode, Node, Pat, Pattern, Step, Ty, Var,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Usage {
    Read,
    Write,
    /// The value is copied or moved out.
    Value(Copying),
    /// The path ends behind a `&mut`, which is either borrowed anew or moved.
    Passed,
}

#[derive(Clone, Debug)]
pub(super) struct Use {
    pub path: Vec<Step>,
    pub usage: Usage,
}

/// A place in the variable.
#[derive(Clone)]
struct Part {
    /// It ends at an array, a slice or an enum that holds the place: Rust captures those whole.
    path: Vec<Step>,
    ty: Ty,
    inside: Inside,
}

/// Where a part is, if its path does not lead all the way to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Inside {
    No,
    Storage,
    Reference,
}

impl Part {
    /// What a `move` closure takes of a variable of type `ty`, to use what `path` leads to.
    fn moved(ty: &Ty, path: &[Step]) -> Self {
        let whole = Self { path: Vec::new(), ty: ty.clone(), inside: Inside::No };
        let fields = path.iter().take_while(|step| **step != Step::Deref);
        fields.fold(whole, |part, &step| part.clone().step(step).unwrap_or(part))
    }

    fn step(mut self, step: Step) -> Option<Self> {
        self.ty = self.ty.after(step)?.clone();
        match (self.inside, step) {
            (Inside::No, _) => self.path.push(step),
            (_, Step::Deref) => self.inside = Inside::Reference,
            _ => {}
        }
        Some(self)
    }

    fn peeled(self) -> Self {
        self.clone().step(Step::Deref).map_or(self, Self::peeled)
    }

    fn within(self, ty: &Ty) -> Self {
        let inside = if self.inside == Inside::No { Inside::Storage } else { self.inside };
        Self { ty: ty.clone(), inside, ..self }
    }
}

/// The uses found so far, and the places whose use is still to come.
struct Search {
    uses: Vec<Use>,
    open: FxHashMap<Node, Part>,
    /// The types that the function's moving type parameters stand for.
    moving: Vec<Ty>,
}

impl Search {
    fn note(&mut self, part: Part, usage: Usage) {
        let usage = if part.inside == Inside::Reference { Usage::Read } else { usage };
        self.uses.push(Use { path: part.path, usage });
    }

    fn borrow(&mut self, node: Node, mutable: bool) {
        if let Some(part) = self.open.remove(&node) {
            self.note(part, if mutable { Usage::Write } else { Usage::Read });
        }
    }

    /// A reference is borrowed anew wherever its type is expected, which is nearly everywhere.
    fn pass(&mut self, part: Part) {
        match part.clone().step(Step::Deref) {
            Some(target) if matches!(part.ty, Ty::Ref(_, true)) => self.note(target, Usage::Passed),
            Some(target) => self.note(target, Usage::Read),
            None => self.take(part),
        }
    }

    fn take(&mut self, part: Part) {
        let copying = self.copying(&part.ty);
        self.note(part, Usage::Value(copying));
    }

    /// A call changes an `FnMut` and consumes an `FnOnce`, and nothing says which the callee is.
    fn call(&mut self, callee: Part) {
        let copying = self.copying(&callee.ty).min(Copying::Unknown);
        self.note(callee.clone(), Usage::Write);
        self.note(callee, Usage::Value(copying));
    }

    fn copying(&self, ty: &Ty) -> Copying {
        let is_moving = ty.holds(&|ty| self.moving.contains(ty));
        if is_moving { ty.copying().max(Copying::Unknown) } else { ty.copying() }
    }
}

impl Lowerer {
    /// The uses of `var`, whose type is `ty`, in the closure from `mark` to `closure`.
    pub(super) fn uses(&mut self, var: Var, ty: &Ty, mark: Mark, closure: Node) -> Vec<Use> {
        let function = self.function();
        let moving = function.moving.iter().map(|ty| ty()).collect();
        let mut search = Search { uses: Vec::new(), open: FxHashMap::default(), moving };
        // An expression comes after those that it holds.
        for node in Function::inside(mark, closure) {
            match function.expr(node).1 {
                Expr::Var(own) if own == var => {
                    search.open.insert(node, Part::moved(ty, &[]));
                }
                Expr::Closure { mark, moves: true, .. } => {
                    for Use { path, .. } in self.uses(var, ty, mark, node) {
                        search.take(Part::moved(ty, &path));
                    }
                }
                expr => self.use_operands(&mut search, node, expr),
            }
        }
        for part in std::mem::take(&mut search.open).into_values() {
            search.pass(part);
        }
        search.uses
    }

    fn use_operands(&mut self, search: &mut Search, node: Node, expr: Expr) {
        let function = self.function();
        match expr {
            Expr::Deref(base) | Expr::Field(base, _) => {
                let Some(part) = search.open.remove(&base) else { return };
                let inner = match expr {
                    Expr::Field(_, name) => {
                        let part = part.clone().peeled();
                        let position = part.ty.adt().and_then(|adt| self.field_position(adt, name));
                        position.and_then(|position| part.step(Step::Field(position)))
                    }
                    _ => part.clone().step(Step::Deref),
                };
                match inner {
                    Some(inner) => drop(search.open.insert(node, inner)),
                    None => search.note(part, Usage::Read),
                }
            }
            Expr::Index(indexing) => {
                let Some(part) = search.open.remove(&indexing.base).map(Part::peeled) else {
                    return;
                };
                let usage = if indexing.written { Usage::Write } else { Usage::Read };
                search.note(part.clone(), usage);
                if let Some(item) = part.ty.item().cloned() {
                    search.open.insert(node, part.within(&item));
                }
            }
            Expr::Borrow(place, mutable) => search.borrow(place, mutable),
            Expr::Assign(place, _) | Expr::Update(_, place, ..) => search.borrow(place, true),
            Expr::Compare(_, left, right, _) => {
                search.borrow(left, false);
                search.borrow(right, false);
            }
            Expr::Report(_, values, _) => {
                function[values].iter().for_each(|&value| search.borrow(value, false));
            }
            Expr::Call(callee, _) => {
                if let Some(part) = search.open.remove(&callee) {
                    search.call(part.peeled());
                }
            }
            Expr::For(repeat) => {
                if let Some(part) = search.open.remove(&repeat.source) {
                    search.take(part);
                }
            }
            Expr::Method { receiver, callee, .. } => {
                if let Some(part) = search.open.remove(&receiver) {
                    use_receiver(search, part, self.input_type(callee.describe, 0));
                }
            }
            Expr::Construct { names, rest: Some(rest), .. } => {
                let Some(part) = search.open.remove(&rest) else { return };
                let fields = part.ty.adt().into_iter().flat_map(|adt| adt.fields().enumerate());
                for (position, _) in fields.filter(|(_, field)| !names.contains(&&*field.name)) {
                    part.clone()
                        .step(Step::Field(position))
                        .into_iter()
                        .for_each(|it| search.take(it));
                }
            }
            // With a type, `let` borrows a reference anew.
            Expr::Let { ty: Some(_), init: Some(place), .. }
                if search.open.get(&place).is_some_and(|part| matches!(part.ty, Ty::Ref(..))) => {}
            Expr::Let { pattern, init: Some(place), .. } | Expr::Is(place, pattern) => {
                if let Some(part) = search.open.remove(&place) {
                    use_pattern(search, &function, pattern, part, Mode::Move);
                }
            }
            Expr::Match(place, arms) => {
                let Some(part) = search.open.remove(&place) else { return };
                for arm in &function[arms] {
                    use_pattern(search, &function, arm.pattern, part.clone(), Mode::Move);
                }
            }
            _ => {}
        }
    }
}

fn use_receiver(search: &mut Search, mut part: Part, wanted: Option<Ty>) {
    let Some(wanted) = wanted else { return search.note(part, Usage::Write) };
    while part.ty.peeled().0 > wanted.peeled().0
        && let Some(target) = part.clone().step(Step::Deref)
    {
        part = target;
    }
    match wanted {
        _ if part.ty.peeled().0 == wanted.peeled().0 => search.pass(part),
        Ty::Ref(_, true) => search.note(part, Usage::Write),
        _ => search.note(part, Usage::Read),
    }
}

fn use_pattern(search: &mut Search, function: &Function, pat: Pat, mut part: Part, mut mode: Mode) {
    let (_, pattern) = function.pattern(pat);
    match pattern {
        Pattern::Wild | Pattern::Rest => {}
        Pattern::Equal(_) | Pattern::Range { .. } => search.note(part.peeled(), Usage::Read),
        Pattern::Bind { mode: own, inner, .. } => {
            if let Some(inner) = inner {
                use_pattern(search, function, inner, part.clone(), mode);
            }
            match if own == Mode::Inherited { mode } else { own } {
                Mode::Ref => search.note(part, Usage::Read),
                Mode::RefMut => search.note(part, Usage::Write),
                Mode::Move | Mode::Inherited => search.take(part),
            }
        }
        Pattern::Deref(inner) => {
            if let Some(target) = part.step(Step::Deref) {
                use_pattern(search, function, inner, target, Mode::Move);
            }
        }
        Pattern::Or(cases) => {
            for &case in &function[cases] {
                use_pattern(search, function, case, part.clone(), mode);
            }
        }
        Pattern::Tuple(..) | Pattern::Struct { .. } | Pattern::Slice(_) => {
            while let Some(target) = part.clone().step(Step::Deref) {
                (part, mode) = (target, Mode::Ref);
            }
            if let (Pattern::Slice(items), Some(item)) = (pattern, part.ty.item()) {
                search.note(part.clone(), Usage::Read);
                for &inner in &function[items] {
                    use_pattern(search, function, inner, part.clone().within(item), mode);
                }
                return;
            }
            let Some(adt) = part.ty.adt().cloned() else { return };
            if adt.tag.is_some() {
                search.note(part.clone(), Usage::Read);
                part = part.clone().within(&part.ty);
            }
            for (inner, position) in field_positions(function, pattern, &adt).unwrap_or_default() {
                if let Some(field) = part.clone().step(Step::Field(position)) {
                    use_pattern(search, function, inner, field, mode);
                }
            }
        }
    }
}
