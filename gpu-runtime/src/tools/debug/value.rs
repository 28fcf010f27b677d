//! A thread's values: their parts, and their text as `{:?}` would give it.

use super::debuggee::Store;
use super::view::View;
use crate::ir::{Const, Home, Record, Scalar, Spelling, Type, VariableId, Variant};

/// Where a value of some type lies.
#[derive(Clone, Debug)]
pub(super) struct Object {
    pub ty: Type,
    pub store: Store,
    pub offset: usize,
    /// Of a slice or a `str`.
    pub len: usize,
}

/// What an expression comes to.
#[derive(Clone, Debug)]
pub(super) enum Outcome {
    Object(Object),
    Scalar(Scalar, Spelling, u64),
    /// A built-in such as `threadIdx`.
    Position(crate::Dim3),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Radix {
    Decimal,
    Hexadecimal,
    Binary,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub radix: Radix,
    /// Arrays are cut short once this many items have been written.
    pub items: usize,
}

impl Style {
    pub const WHOLE: Self = Self { radix: Radix::Decimal, items: 300 };
    pub const BRIEF: Self = Self { items: 8, ..Self::WHOLE };
}

const UNSET: &str = "<no value yet>";

/// Reads objects through a function that loads a scalar.
pub(super) struct Reader<'r>(pub &'r dyn Fn(Store, usize, Scalar) -> Option<u64>);

impl Object {
    fn part(&self, ty: &Type, offset: usize) -> Self {
        Self { ty: ty.clone(), store: self.store, offset: self.offset + offset, len: 0 }
    }

    /// The type and the number of the items of an array or a slice.
    pub fn items(&self) -> Option<(&Type, usize)> {
        match &self.ty {
            Type::Array(item, len) => Some((item, *len)),
            Type::Slice(item) => Some((item, self.len)),
            _ => None,
        }
    }

    pub fn item(&self, item: &Type, index: usize) -> Self {
        self.part(item, index * item.size())
    }

    pub fn size(&self) -> usize {
        self.items().map_or(self.ty.size(), |(item, len)| item.size() * len)
    }

    pub fn fields<'o>(&'o self, variant: &'o Variant) -> impl Iterator<Item = (&'o str, Self)> {
        variant.fields.iter().map(|field| (&field.name[..], self.part(&field.ty, field.offset)))
    }
}

/// Whether a record is one number to the user.
pub(super) fn is_number(record: &Record) -> bool {
    matches!(record.name, "std::f16" | "std::bf16" | "std::u128" | "std::i128" | "std::NonZero")
}

impl Reader<'_> {
    fn load(&self, object: &Object, offset: usize, ty: Scalar) -> Option<u64> {
        (self.0)(object.store, object.offset.checked_add(offset)?, ty)
    }

    /// What the reference in `object` points at.
    fn follow(&self, object: &Object, target: &Type) -> Option<Object> {
        let store = Store(self.load(object, 0, Scalar::U32)?);
        let [offset, len] = [8, 16].map(|at| self.load(object, at, Scalar::U64));
        Some(Object { ty: target.clone(), store, offset: offset? as usize, len: len? as usize })
    }

    /// Follows all references.
    pub fn peel(&self, mut object: Object) -> Option<Object> {
        while let Type::Ref { target, .. } = &object.ty {
            object = self.follow(&object, target)?;
        }
        Some(object)
    }

    pub fn variant<'t>(&self, object: &Object, record: &'t Record) -> Option<&'t Variant> {
        let tag = record.tag.map_or(Some(0), |tag| self.load(object, 0, tag))?;
        // As on the host, a tag that names no variant stands for the last.
        record.variants.get(tag as usize).or(record.variants.last())
    }

    pub fn text(&self, object: &Object, mut style: Style) -> String {
        self.write(object, &mut style).unwrap_or_else(|| UNSET.to_owned())
    }

    fn write(&self, object: &Object, style: &mut Style) -> Option<String> {
        Some(match &object.ty {
            &Type::Scalar(ty, spelling) => {
                scalar_text(ty, spelling, self.load(object, 0, ty)?, style.radix)
            }
            Type::Array(..) | Type::Slice(_) => {
                let ((item, len), mut items) = (object.items()?, Vec::new());
                for index in 0..len {
                    if style.items == 0 {
                        items.push(format!("... {} more", len - index));
                        break;
                    }
                    items.push(self.write(&object.item(item, index), style)?);
                    style.items = style.items.saturating_sub(1);
                }
                format!("[{}]", items.join(", "))
            }
            Type::Ref { target, .. } => self.write(&self.follow(object, target)?, style)?,
            Type::Str(text) => format!("{:?}", text(object.len)),
            Type::Callable { .. } => object.store.number().map(|_| "<function>".to_owned())?,
            Type::Record(record) if is_number(record) => self.number(object, record, style)?,
            Type::Record(record) => self.record(object, record, style)?,
        })
    }

    fn number(&self, object: &Object, record: &Record, style: &mut Style) -> Option<String> {
        let half = || self.load(object, 0, Scalar::U16).map(|bits| bits as u16);
        let word = |at| self.load(object, at, Scalar::U64).map(u128::from);
        let wide = || Some(word(8)? << 64 | word(0)?);
        Some(match (record.title(), style.radix) {
            ("f16", _) => format!("{:?}", half::f16::from_bits(half()?)),
            ("bf16", _) => format!("{:?}", half::bf16::from_bits(half()?)),
            ("NonZero", _) => self.write(&object.fields(&record.variants[0]).next()?.1, style)?,
            (_, Radix::Hexadecimal) => format!("{:#x}", wide()?),
            (_, Radix::Binary) => format!("{:#b}", wide()?),
            ("i128", _) => wide()?.cast_signed().to_string(),
            _ => wide()?.to_string(),
        })
    }

    fn record(&self, object: &Object, record: &Record, style: &mut Style) -> Option<String> {
        let variant = self.variant(object, record)?;
        let is_tuple = variant.fields.first().is_none_or(|field| field.name == "0");
        let mut fields = Vec::new();
        for (name, field) in object.fields(variant) {
            let value = self.write(&field, style)?;
            let is_bare = is_tuple || record.name == "std::Range";
            fields.push(if is_bare { value } else { format!("{name}: {value}") });
        }
        let name = if record.tag.is_some() { variant.name } else { record.title() };
        Some(match (name, &fields[..]) {
            (_, [start, end]) if record.name == "std::Range" => format!("{start}..{end}"),
            ("", [only]) => format!("({only},)"),
            (_, []) if !name.is_empty() => name.to_owned(),
            _ if is_tuple => format!("{name}({})", fields.join(", ")),
            _ => format!("{name} {{ {} }}", fields.join(", ")),
        })
    }
}

pub(super) fn scalar_text(ty: Scalar, spelling: Spelling, bits: u64, radix: Radix) -> String {
    match (radix, spelling, char::from_u32(bits as u32)) {
        (Radix::Hexadecimal, ..) if ty != Scalar::Bool => format!("{bits:#x}"),
        (Radix::Binary, ..) if ty != Scalar::Bool => format!("{bits:#b}"),
        (_, Spelling::Char, Some(letter)) => format!("{letter:?}"),
        _ => Const::new(ty, bits).to_string(),
    }
}

impl Outcome {
    pub fn type_name(&self) -> String {
        match self {
            Self::Object(object) => object.ty.to_string(),
            &Self::Scalar(ty, spelling, _) => Type::Scalar(ty, spelling).to_string(),
            Self::Position(_) => "Dim3".to_owned(),
        }
    }
}

impl View<'_> {
    pub fn reading<T>(&self, thread: usize, read: impl FnOnce(&Reader<'_>) -> T) -> T {
        read(&Reader(&|store, offset, ty| self.load(thread, store, offset, ty)))
    }

    pub fn text(&self, thread: usize, outcome: &Outcome, style: Style) -> String {
        match *outcome {
            Outcome::Object(ref object) => self.reading(thread, |it| it.text(object, style)),
            Outcome::Scalar(ty, spelling, bits) => scalar_text(ty, spelling, bits, style.radix),
            Outcome::Position(position) => position.to_string(),
        }
    }

    /// A variable of a thread, as it was before the recursive `call` if there is one.
    pub fn variable(&self, thread: usize, id: VariableId, call: Option<usize>) -> Outcome {
        let kernel = self.debuggee.kernel;
        let ty = kernel.variable(id).ty.clone();
        let at = |ty, store: Store, offset| Object {
            ty,
            store: store.before_call(call),
            offset,
            len: 0,
        };
        match (kernel.variable(id).home, ty) {
            (Home::Constant(bits), Type::Scalar(ty, spelling)) => {
                Outcome::Scalar(ty, spelling, bits)
            }
            (Home::Copy(of), ty) => Outcome::Object(at(ty, Store::of_copy(kernel, of), 0)),
            (Home::Memory(region, offset), ty) => {
                Outcome::Object(at(ty, Store::of_region(region), offset))
            }
            (Home::Behind(of), ty) => {
                let reference = at(ty.clone(), Store::of_copy(kernel, of), 0);
                let target = self.reading(thread, |reader| reader.follow(&reference, &ty));
                Outcome::Object(target.unwrap_or(at(ty, Store(0), 0)))
            }
            (Home::Constant(_), ty) => Outcome::Object(at(ty, Store(0), 0)),
        }
    }
}
