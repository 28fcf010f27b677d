//! Types as the lowering sees them, and their layout in device memory.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Copying, Facts, Impls, Node, TyFn, Var, VariantRef};
use crate::ir::{Element, Scalar, Spelling};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: usize,
    pub align: usize,
}

impl Layout {
    /// C's layout for a tag of `tag` bytes (0 for none) and then `fields`.
    #[must_use]
    pub const fn of(tag: usize, align: usize, fields: &[Self]) -> Self {
        let mut whole = Self { size: tag, align: if tag > align { tag } else { align } };
        let mut index = 0;
        while index < fields.len() {
            whole.append(fields[index]);
            index += 1;
        }
        Self { size: whole.size.next_multiple_of(whole.align), align: whole.align }
    }

    /// Adds a field at the end, and gives its offset.
    pub(crate) const fn append(&mut self, field: Self) -> usize {
        let offset = self.size.next_multiple_of(field.align);
        self.size = offset + field.size;
        if field.align > self.align {
            self.align = field.align;
        }
        offset
    }
}

/// An array of more leaves than this is *long*. No thread has that many registers.
const MOST_LEAVES: usize = 256;

/// A value of any type is a flat list of scalars, its *leaves*. A long array has only two: the
/// handle of the region that holds it, and its byte offset there.
#[derive(Clone, Debug, PartialEq)]
pub enum Ty {
    Scalar(Scalar, Spelling),
    Array(Arc<Ty>, usize),
    Slice(Arc<Ty>),
    /// Three leaves: a region's handle, a byte offset in it, and a length. The flag is `mut`.
    Ref(Arc<Ty>, bool),
    /// The length of a reference to it is the number of the text.
    Str,
    Adt(Arc<Adt>),
    /// A closure or a function, whose real type only its value knows.
    Opaque,
}

/// A tuple, a struct, an enum or a closure. An enum's leaves are its tag, which numbers the
/// variants, and then the fields of every variant.
#[derive(Clone, Debug, PartialEq)]
pub struct Adt {
    /// Types of `std` and their models start with `std::`; tuples have no name.
    pub(crate) name: &'static str,
    pub(crate) kind: Kind,
    pub(crate) tag: Option<Scalar>,
    pub(crate) variants: Vec<Variant>,
    pub(crate) facts: Facts,
    layout: Layout,
    leaf_count: usize,
    /// It or a part of it has a destructor.
    needs_drop: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Data,
    /// An index into the lowering's functions.
    Function(usize),
    /// Its fields are what it captured.
    Closure(Closure),
    /// A closure of the host's. Its fields are the first arguments of that function.
    HostClosure(usize),
    /// It builds this variant of this type.
    Constructor(Arc<Adt>, usize),
    /// A function pointer. Its field numbers the callables that have been made pointers.
    Pointer(Witness),
}

/// What tells the result of a call through a pointer. It plays no part in comparing types.
#[derive(Clone, Debug)]
pub(crate) enum Witness {
    Result(Arc<Ty>),
    /// Where no type is written: one of the callables that it may point at.
    Like(Arc<Ty>),
}

impl PartialEq for Witness {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The last field of each variant of a type with a destructor. It says that a value is still
/// there to drop, and no code can name it.
const ALIVE: &str = "is alive";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Closure {
    pub function: usize,
    pub node: Node,
    pub captures: Vec<Capture>,
}

/// A variable that a closure captures, or the part of it that `path` leads to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Capture {
    pub var: Var,
    pub var_ty: Ty,
    /// `None` if it needs nothing of the variable.
    pub path: Option<Vec<Step>>,
    pub by_reference: bool,
    pub is_shared: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    /// The field of a struct or a tuple that has this position.
    Field(usize),
    Deref,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    pub name: &'static str,
    /// What `as` gives.
    pub discriminant: i128,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field {
    pub name: Cow<'static, str>,
    pub ty: Ty,
    /// In bytes.
    pub offset: usize,
    /// The index of its first leaf.
    pub leaf: usize,
}

impl Adt {
    /// Fills in where each field lies. Call it again after changing a field's type.
    pub(crate) fn laid_out(mut self) -> Ty {
        let tag = self.tag.map_or(0, Scalar::bytes);
        let mut whole = Layout { size: tag, align: self.layout.align.max(tag) };
        self.leaf_count = usize::from(self.tag.is_some());
        for field in self.variants.iter_mut().flat_map(|variant| &mut variant.fields) {
            (field.offset, field.leaf) = (whole.append(field.ty.layout()), self.leaf_count);
            self.leaf_count += field.ty.leaf_count();
        }
        self.layout = Layout::of(0, 1, &[whole]);
        let needs_drop = self.fields().any(|field| field.is_drop_flag() || field.ty.needs_drop());
        self.needs_drop = needs_drop;
        Ty::Adt(Arc::new(self))
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field> {
        self.variants.iter().flat_map(|variant| &variant.fields)
    }

    /// The index of a variant. A struct is its only variant, by any name.
    pub(crate) fn variant(&self, variant: VariantRef) -> Option<usize> {
        let named = |name| self.variants.iter().position(|variant| variant.name == name);
        match variant {
            _ if self.tag.is_none() => Some(0),
            VariantRef::Named(name) => named(name),
            VariantRef::OfOption(name) => named(name).filter(|_| self.name == "std::Option"),
            VariantRef::Index(index) => Some(index),
            VariantRef::Unknown => None,
        }
    }

    /// Where each variant stands in the order of the discriminants.
    pub(crate) fn ranks(&self) -> Vec<usize> {
        let mut order: Vec<_> = (0..self.variants.len()).collect();
        tiny_sort::stable::sort_by_key(&mut order, |&index| self.variants[index].discriminant);
        let mut ranks = vec![0; order.len()];
        for (rank, index) in order.into_iter().enumerate() {
            ranks[index] = rank;
        }
        ranks
    }
}

/// A variant's name, its discriminant, and its fields.
type Declared<'a> = (&'static str, i128, &'a [(&'static str, TyFn)]);

impl Ty {
    pub(crate) const fn plain(scalar: Scalar) -> Self {
        Self::Scalar(scalar, Spelling::Plain)
    }

    /// A struct, or with a tag of `tag` bytes an enum.
    #[must_use]
    pub fn declared(
        name: &'static str,
        tag: usize,
        align: usize,
        variants: &[Declared<'_>],
    ) -> Self {
        let tag = match tag {
            0 => None,
            1 if variants.len() == 2 => Some(Scalar::Bool),
            1 => Some(Scalar::U8),
            2 => Some(Scalar::U16),
            4 => Some(Scalar::U32),
            _ => Some(Scalar::U64),
        };
        let variants = variants.iter().map(|&(name, discriminant, fields)| {
            let fields = fields.iter().map(|&(name, ty)| Field::new(name.into(), ty()));
            Variant { name, discriminant, fields: fields.collect() }
        });
        let (variants, layout) = (variants.collect(), Layout { size: 0, align });
        let facts = Facts::default();
        Adt {
            name,
            kind: Kind::Data,
            tag,
            variants,
            facts,
            layout,
            leaf_count: 0,
            needs_drop: false,
        }
        .laid_out()
    }

    /// Adds to a [`declared`](Self::declared) type.
    #[must_use]
    pub fn with(self, facts: Facts) -> Self {
        let Self::Adt(adt) = self else { return self };
        let mut adt = Adt { facts, ..Arc::unwrap_or_clone(adt) };
        for variant in adt.variants.iter_mut().filter(|_| facts.impls.drop.is_some()) {
            variant.fields.push(Field::new(ALIVE.into(), Self::plain(Scalar::Bool)));
        }
        adt.laid_out()
    }

    /// A pointer to a function with this result.
    pub(crate) fn pointer(result: Self) -> Self {
        Self::pointer_like(Witness::Result(Arc::new(result)))
    }

    pub(crate) fn pointer_like(witness: Witness) -> Self {
        let pointer = Self::anonymous(
            Kind::Pointer(witness),
            [("function".into(), Self::plain(Scalar::U32))],
        );
        pointer.with(Facts { copying: Copying::Always, ..Facts::default() })
    }

    pub(crate) fn kind(&self) -> Option<&Kind> {
        self.adt().map(|adt| &adt.kind)
    }

    pub(crate) fn impls(&self) -> Impls {
        self.adt().map(|adt| adt.facts.impls).unwrap_or_default()
    }

    pub(crate) fn needs_drop(&self) -> bool {
        match self {
            Self::Array(item, 1..) => item.needs_drop(),
            Self::Adt(adt) => adt.needs_drop,
            _ => false,
        }
    }

    /// Of a 128-bit integer, whether it is signed.
    pub(crate) fn wide_sign(&self) -> Option<bool> {
        match self.adt()?.name {
            "std::u128" => Some(false),
            "std::i128" => Some(true),
            _ => None,
        }
    }

    pub(crate) fn tuple(types: impl IntoIterator<Item = Self>) -> Self {
        let fields = types.into_iter().enumerate().map(|(at, ty)| (at.to_string().into(), ty));
        Self::anonymous(Kind::Data, fields)
    }

    pub(crate) fn anonymous(
        kind: Kind,
        fields: impl IntoIterator<Item = (Cow<'static, str>, Self)>,
    ) -> Self {
        let fields = fields.into_iter().map(|(name, ty)| Field::new(name, ty)).collect();
        let variants = vec![Variant { name: "", discriminant: 0, fields }];
        let layout = Layout { size: 0, align: 1 };
        let copying = if kind == Kind::Data { Copying::IfFieldsAre } else { Copying::Unknown };
        let facts = Facts { copying, ..Facts::default() };
        Adt { name: "", kind, tag: None, variants, facts, layout, leaf_count: 0, needs_drop: false }
            .laid_out()
    }

    pub(crate) fn layout(&self) -> Layout {
        match self {
            Self::Scalar(scalar, _) => Layout { size: scalar.bytes(), align: scalar.bytes() },
            Self::Array(element, len) => {
                let Layout { size, align } = element.layout();
                Layout { size: size.saturating_mul(*len), align }
            }
            Self::Slice(element) => Layout { size: 0, align: element.layout().align },
            Self::Ref(..) => Layout { size: 24, align: 8 },
            Self::Adt(adt) => adt.layout,
            Self::Str | Self::Opaque => Layout { size: 0, align: 1 },
        }
    }

    pub(crate) fn is_long(&self) -> bool {
        let Self::Array(item, len @ 1..) = self else { return false };
        (item.holds(&Self::is_long) || item.leaf_count().saturating_mul(*len) > MOST_LEAVES)
            && !item.has_reference()
    }

    pub(crate) fn leaf_count(&self) -> usize {
        match self {
            _ if self.is_long() => 2,
            Self::Scalar(..) => 1,
            Self::Array(element, len) => element.leaf_count().saturating_mul(*len),
            Self::Ref(..) => 3,
            Self::Adt(adt) => adt.leaf_count,
            Self::Slice(_) | Self::Str | Self::Opaque => 0,
        }
    }

    /// The byte offset and the type of each leaf.
    pub(crate) fn leaves(&self) -> Vec<(usize, Scalar)> {
        let mut leaves = Vec::with_capacity(self.leaf_count());
        self.push_leaves(0, &mut leaves);
        leaves
    }

    fn push_leaves(&self, at: usize, leaves: &mut Vec<(usize, Scalar)>) {
        match self {
            _ if self.is_long() => leaves.extend([(at, Scalar::U32), (at, Scalar::U64)]),
            Self::Scalar(scalar, _) => leaves.push((at, *scalar)),
            Self::Array(element, len) if element.leaf_count() > 0 => {
                let size = element.layout().size;
                (0..*len).for_each(|index| element.push_leaves(at + index * size, leaves));
            }
            Self::Ref(..) => {
                leaves.extend([(at, Scalar::U32), (at + 8, Scalar::U64), (at + 16, Scalar::U64)]);
            }
            Self::Adt(adt) => {
                leaves.extend(adt.tag.map(|tag| (at, tag)));
                adt.fields().for_each(|field| field.ty.push_leaves(at + field.offset, leaves));
            }
            _ => {}
        }
    }

    /// The byte offset and the type of an enum's tag and of each field, or of each item of an array.
    pub(crate) fn members(&self) -> Vec<(usize, Self)> {
        match self {
            Self::Array(item, len) => {
                (0..*len).map(|at| (at * item.layout().size, Self::clone(item))).collect()
            }
            Self::Adt(adt) => {
                let tag = adt.tag.map(|tag| (0, Self::plain(tag)));
                tag.into_iter().chain(adt.fields().map(|it| (it.offset, it.ty.clone()))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The leaves, but with every scalar of a long array.
    pub(crate) fn scalars(&self) -> Vec<(usize, Scalar)> {
        if !self.holds(&Self::is_long) {
            return self.leaves();
        }
        let each = |(start, ty): (usize, Self)| {
            ty.scalars().into_iter().map(move |(offset, scalar)| (start + offset, scalar))
        };
        self.members().into_iter().flat_map(each).collect()
    }

    /// Whether `test` holds for this type or one that it holds, not looking behind references.
    pub(crate) fn holds(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(element, _) | Self::Slice(element) => element.holds(test),
                Self::Adt(adt) => adt.fields().any(|field| field.ty.holds(test)),
                _ => false,
            }
    }

    /// `Always`, `Never` or `Unknown`.
    pub(crate) fn copying(&self) -> Copying {
        match self {
            Self::Scalar(..) | Self::Ref(_, false) => Copying::Always,
            Self::Ref(_, true) | Self::Slice(_) | Self::Str => Copying::Never,
            Self::Array(item, _) => item.copying(),
            Self::Adt(adt) if adt.facts.copying == Copying::IfFieldsAre => {
                adt.fields().map(|field| field.ty.copying()).max().unwrap_or(Copying::Always)
            }
            Self::Adt(adt) => adt.facts.copying,
            Self::Opaque => Copying::Unknown,
        }
    }

    /// The type of the part that one step leads to.
    pub(crate) fn after(&self, step: Step) -> Option<&Self> {
        match (self, step) {
            (Self::Ref(target, _), Step::Deref) => Some(target),
            (Self::Adt(adt), Step::Field(at)) => adt.fields().nth(at).map(|field| &field.ty),
            _ => None,
        }
    }

    pub(crate) fn has_reference(&self) -> bool {
        self.holds(&|ty| matches!(ty, Self::Ref(..)))
    }

    /// Whether a closure's type is missing from it, also behind a reference.
    pub(crate) fn is_incomplete(&self) -> bool {
        self.holds(&|ty| match ty {
            Self::Ref(target, _) => target.is_incomplete(),
            other => *other == Self::Opaque,
        })
    }

    /// The number of references in front of the type, and what they lead to.
    pub(crate) fn peeled(&self) -> (usize, &Self) {
        let Self::Ref(target, _) = self else { return (0, self) };
        let (depth, inner) = target.peeled();
        (depth + 1, inner)
    }

    pub(crate) fn scalar(&self) -> Option<Scalar> {
        if let Self::Scalar(scalar, _) = self { Some(*scalar) } else { None }
    }

    pub(crate) fn adt(&self) -> Option<&Arc<Adt>> {
        if let Self::Adt(adt) = self { Some(adt) } else { None }
    }

    /// The element type of an array or a slice.
    pub(crate) fn item(&self) -> Option<&Self> {
        if let Self::Array(item, _) | Self::Slice(item) = self { Some(item) } else { None }
    }

    /// The description that reports use to name a byte.
    pub(crate) fn element(&self) -> Element {
        let (name, fields) = match self {
            Self::Scalar(scalar, _) => return Element::Scalar(*scalar),
            Self::Array(item, len) => return Element::Array(Box::new(item.element()), *len),
            Self::Ref(..) => {
                let fields = ["region", "offset", "len"].into_iter().zip(self.leaves());
                let fields =
                    fields.map(|(name, (at, ty))| (name.to_owned(), at, Element::Scalar(ty)));
                ("Reference", fields.collect())
            }
            Self::Adt(adt) => {
                let tag = adt.tag.map(|tag| ("tag".to_owned(), 0, Element::Scalar(tag)));
                let fields = adt.variants.iter().flat_map(|variant| {
                    let prefix = adt.tag.map_or_else(String::new, |_| format!("{}_", variant.name));
                    let fields = variant.fields.iter();
                    fields.map(move |f| (format!("{prefix}{}", f.name), f.offset, f.ty.element()))
                });
                let name = if adt.name.is_empty() { "Tuple" } else { adt.name };
                (name.trim_start_matches("std::"), tag.into_iter().chain(fields).collect())
            }
            Self::Slice(_) | Self::Str | Self::Opaque => ("Unsized", Vec::new()),
        };
        Element::Struct { name: name.to_owned(), size: self.layout().size, fields }
    }
}

impl Field {
    pub(crate) fn is_drop_flag(&self) -> bool {
        self.name == ALIVE
    }

    fn new(name: Cow<'static, str>, ty: Ty) -> Self {
        Self { name, ty, offset: 0, leaf: 0 }
    }
}
