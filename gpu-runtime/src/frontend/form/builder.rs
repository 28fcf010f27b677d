//! What the live half of a warp form calls.

use std::any::TypeId;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::Arc;

use super::slot::Slot;
use super::syntax::{Listed, Mark};
use super::{
    Constant, Describe, DeviceCopy, Expr, Format, Function, Header, Input, List, Node, Pat,
    Pattern, TyFn, Value, Var, VariantRef,
};

/// Collects one function. Its methods are not inlined, so that users' crates compile quickly.
/// For the same reason the most common expressions have a method each, and arguments go by value:
/// rustc takes twice as long over a call that borrows a temporary.
#[derive(Debug, Default)]
pub struct Builder {
    function: RefCell<Function>,
    /// The statements of each open block, and its value so far.
    blocks: RefCell<Vec<(Vec<Node>, Option<Node>)>>,
}

impl Builder {
    pub(crate) fn run(describe: Describe) -> Function {
        let builder = Self::default();
        // SAFETY: this is the one use of a description that its contract allows.
        unsafe { describe(&builder) };
        builder.function.into_inner()
    }

    /// The type of the closure `instance` is the function's identity.
    pub fn begin<F>(&self, header: Header<'_>, _instance: &F) {
        self.begin_with_id(header, typeid::of::<F>());
    }

    #[inline(never)]
    fn begin_with_id(&self, header: Header<'_>, id: TypeId) {
        let mut function = self.function.borrow_mut();
        let Header { name, origin, module, moving, instance, lines } = header;
        (function.name, function.origin, function.lines) = (name, origin, lines);
        (function.module, function.instance) = (module, instance);
        function.moving = moving.iter().flatten().copied().collect();
        function.id = Some(id);
    }

    #[inline(never)]
    pub fn parameter(&self, input: Input) {
        self.function.borrow_mut().inputs.push(input);
    }

    #[inline(never)]
    pub fn finish(&self, site: u64, body: Node, result: TyFn) {
        self.function.borrow_mut().definition = Some((site, body, result));
    }

    #[inline(never)]
    pub fn add(&self, site: u64, expr: Expr) -> Node {
        let nodes = &mut self.function.borrow_mut().nodes;
        nodes.push((site, expr));
        Node(nodes.len() - 1)
    }

    #[inline(never)]
    pub fn pattern(&self, site: u64, pattern: Pattern) -> Pat {
        let patterns = &mut self.function.borrow_mut().patterns;
        patterns.push((site, pattern));
        Pat(patterns.len() - 1)
    }

    #[inline(never)]
    pub fn declare(&self, name: &'static str, mutable: bool) -> Var {
        let vars = &mut self.function.borrow_mut().vars;
        vars.push((name, mutable));
        Var(vars.len() - 1)
    }

    #[inline(never)]
    pub fn variable(&self, site: u64, var: Var) -> Node {
        self.add(site, Expr::Var(var))
    }

    /// `start..end`, whose type the slot has.
    #[inline(never)]
    pub fn range<R: Value>(&self, site: u64, _: Slot<R>, start: Node, end: Node) -> Node {
        self.add_range(site, R::ty, [start, end])
    }

    fn add_range(&self, site: u64, ty: TyFn, bounds: [Node; 2]) -> Node {
        let (variant, names, values) = (VariantRef::Index(0), &["start", "end"], self.list(bounds));
        self.add(site, Expr::Construct { ty, variant, names, values, rest: None })
    }

    #[inline(never)]
    pub fn list<T: Listed, const N: usize>(&self, items: [T; N]) -> List<T> {
        self.add_list(&items)
    }

    #[inline(never)]
    fn add_list<T: Listed>(&self, items: &[T]) -> List<T> {
        let mut function = self.function.borrow_mut();
        let table = T::table_mut(&mut function);
        table.extend_from_slice(items);
        List { start: table.len() - items.len(), end: table.len(), item: PhantomData }
    }

    /// The slot gives it its type.
    #[inline(never)]
    pub fn literal<T: Value>(&self, site: u64, _: Slot<T>, value: T) -> Node {
        self.known(site, &value)
    }

    /// The same for a value that may not be moved.
    #[inline(never)]
    pub fn constant<T: Value>(&self, site: u64, _: Slot<T>, value: &T) -> Node {
        self.known(site, value)
    }

    #[inline(never)]
    pub fn known<T: Value>(&self, site: u64, value: &T) -> Node {
        self.add_constant(site, T::ty, value.constant())
    }

    fn add_constant(&self, site: u64, ty: TyFn, value: Constant) -> Node {
        let index = self.function.borrow().constants.len();
        self.function.borrow_mut().constants.push((ty, value));
        self.add(site, Expr::Constant(index))
    }

    pub fn format(
        &self,
        text: &'static str,
        render: impl Fn(&mut Reader<'_>) -> String + Send + Sync + 'static,
    ) -> usize {
        let formats = &mut self.function.borrow_mut().formats;
        formats.push(Format { text, render: Arc::new(render) });
        formats.len() - 1
    }

    #[inline(never)]
    pub fn mark(&self) -> Mark {
        let function = self.function.borrow();
        Mark { nodes: function.nodes.len(), vars: function.vars.len() }
    }

    /// A block of one expression.
    #[inline(never)]
    pub fn block(&self, site: u64, only: Node, has_semicolon: bool) -> Node {
        let (statements, value) =
            if has_semicolon { (&[only][..], None) } else { (&[][..], Some(only)) };
        self.add(site, Expr::Block(self.add_list(statements), value))
    }

    #[inline(never)]
    pub fn open(&self) {
        self.blocks.borrow_mut().push(Default::default());
    }

    #[inline(never)]
    pub fn push(&self, statement: Node) {
        if let Some((statements, value)) = self.blocks.borrow_mut().last_mut() {
            statements.extend(value.take());
            statements.push(statement);
        }
    }

    /// Adds an expression that is the block's value unless a statement follows it.
    #[inline(never)]
    pub fn push_value(&self, expression: Node) {
        if let Some((statements, value)) = self.blocks.borrow_mut().last_mut() {
            statements.extend(value.replace(expression));
        }
    }

    #[inline(never)]
    pub fn close(&self, site: u64) -> Node {
        let (statements, value) = self.blocks.borrow_mut().pop().unwrap_or_default();
        self.add(site, Expr::Block(self.add_list(&statements), value))
    }
}

/// Turns the scalars that a thread printed back into values.
#[derive(Debug)]
pub struct Reader<'a>(pub(crate) std::slice::Iter<'a, u64>);

impl Reader<'_> {
    pub(super) fn read<T: DeviceCopy>(&mut self) -> T {
        let mut bytes = vec![0; T::SIZE];
        for ((offset, scalar), bits) in T::ty().leaves().into_iter().zip(&mut self.0) {
            let size = scalar.bytes();
            bytes[offset..offset + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        }
        T::decode(&bytes)
    }
}
