//! Addresses as the places that the user wrote, such as `tile[ty][tx]` or `p[i].x`.
//!
//! Where the types differ, after a slice cast, the address is cast as CUDA programs commonly do:
//! NVIDIA's compiler draws no conclusions about aliasing from types.

use std::fmt::Write;

use super::text::{Level, Text};
use crate::cuda::writer::Declared;
use crate::cuda::writer::function::Function;
use crate::cuda::writer::tree::Expr;
use crate::cuda::writer::types::{scalar, stored};
use crate::ir::{Address, Binary, Element, Scalar};

const VECTOR: &str = "\
template <class T, int N>
struct alignas(sizeof(T) * N) Vector {
    T at[N];
};
";

/// For more values than one access moves.
const REGISTERS: &str = "\
template <class T, int N>
struct Registers {
    T at[N];
};
";

/// Indices, each with the number of units that one step of it moves.
type Terms<'e, 'a> = Vec<(&'e Expr<'a>, i64)>;

/// `Σ index × factor + constant`, in 64 bits.
fn sum<'a>(terms: &Terms<'_, 'a>, constant: i64) -> Expr<'a> {
    let number = |value: i64| Expr::constant(Scalar::U64, value as u64);
    let products = terms.iter().map(|&(index, factor)| match factor {
        1 => index.clone(),
        _ => Expr::binary(Binary::Mul, index.clone(), number(factor)),
    });
    match products.reduce(|a, b| Expr::binary(Binary::Add, a, b)) {
        None => number(constant),
        Some(total) if constant == 0 => total,
        Some(total) if constant > 0 => Expr::binary(Binary::Add, total, number(constant)),
        Some(total) => Expr::binary(Binary::Sub, total, number(constant.wrapping_neg())),
    }
}

/// An address, and what is declared there if it is the start of a scalar.
pub(super) enum Lvalue {
    Declared(Text, Scalar),
    Bytes(Text),
}

impl Lvalue {
    /// A pointer to `ty`, which is a C type.
    pub fn pointer(self, ty: &str) -> Text {
        match self {
            Self::Declared(place, declared) if scalar(declared) == ty => place.prefix("&"),
            Self::Declared(place, _) => place.prefix("&").cast(&format!("{ty}*")),
            Self::Bytes(address) => address.cast(&format!("{ty}*")),
        }
    }

    pub fn lvalue(self, ty: &str) -> Text {
        match self {
            Self::Declared(place, declared) if scalar(declared) == ty => place,
            _ => self.pointer(ty).prefix("*"),
        }
    }
}

impl Function<'_, '_> {
    pub(in crate::cuda::writer) fn vector(&mut self, ty: Scalar, lanes: usize) -> String {
        if lanes > 16 || !lanes.is_power_of_two() {
            return self.registers(ty, lanes);
        }
        let name = self.file.helpers.define("Vector", VECTOR.to_owned());
        format!("{name}<{}, {lanes}>", scalar(stored(ty)))
    }

    pub(super) fn registers(&mut self, ty: Scalar, count: usize) -> String {
        let name = self.file.helpers.define("Registers", REGISTERS.to_owned());
        format!("{name}<{}, {count}>", scalar(stored(ty)))
    }

    /// `args` starts with the indices of the address.
    pub(super) fn place(&mut self, address: &Address, args: &[Expr<'_>]) -> Lvalue {
        let strides = address.terms.iter().map(|term| term.stride as i64);
        let terms: Terms<'_, '_> = args.iter().zip(strides).collect();
        let space = &self.file.kernel.region(address.region).space;
        let own = self.file.kernel.behind(address.region);
        let Declared { name, element } = self.file.regions[own.index()].clone();
        let whole = if space.is_slice() { Element::Array(Box::new(element), 0) } else { element };

        let offset = address.offset as i64;
        if own == address.region
            && let Some((path, ty)) = self.path(&whole, terms.clone(), offset)
        {
            return Lvalue::Declared(Text::primary(name + &path), ty);
        }
        let (name, bytes) = (Text::primary(name), self.spell(&sum(&terms, offset)));
        let start = if let Element::Array(..) = whole { name } else { name.prefix("&") };
        Lvalue::Bytes(if own == address.region {
            Text::infix(start.cast("char*"), "+", bytes)
        } else {
            Text::call(self.file.helpers.in_cluster(), [start, bytes])
        })
    }

    /// The indices and fields that lead to a scalar, if the address falls on one.
    fn path(
        &mut self,
        mut element: &Element,
        mut terms: Terms<'_, '_>,
        mut offset: i64,
    ) -> Option<(String, Scalar)> {
        let mut path = String::new();
        loop {
            match element {
                Element::Scalar(ty) => {
                    return (terms.is_empty() && offset == 0).then_some((path, *ty));
                }
                Element::Array(inner, _) => {
                    let size = inner.size() as i64;
                    let here = terms.extract_if(.., |(_, stride)| *stride % size == 0);
                    let here = here.map(|(index, stride)| (index, stride / size)).collect();
                    let _ = write!(path, "[{}]", self.spell(&sum(&here, offset / size)));
                    (element, offset) = (inner, offset % size);
                }
                Element::Struct { fields, .. } => {
                    let index = fields.iter().rposition(|field| field.1 as i64 <= offset)?;
                    let _ = write!(path, ".{}", self.file.types.field(element, index)?);
                    (element, offset) = (&fields[index].2, offset - fields[index].1 as i64);
                    if offset >= element.size() as i64 {
                        return None;
                    }
                }
            }
        }
    }

    pub(super) fn load(&mut self, place: Lvalue, ty: Scalar, lanes: usize) -> Text {
        match lanes {
            1 => place.lvalue(scalar(stored(ty))).loaded_as(ty),
            _ => place.lvalue(&self.vector(ty, lanes)),
        }
    }

    /// As [`Self::load`], from a place that may be aligned to only one of its scalars.
    pub(super) fn load_each(&mut self, place: Lvalue, ty: Scalar, lanes: usize) -> Text {
        if lanes == 1 {
            return self.load(place, ty, lanes);
        }
        let first = place.pointer(scalar(stored(ty)));
        let each: Vec<_> = (0..lanes).map(|lane| format!("({first})[{lane}]")).collect();
        Text::primary(format!("{}{{{{{}}}}}", self.vector(ty, lanes), each.join(", ")))
    }

    pub(super) fn store(&mut self, place: Lvalue, values: &[Expr<'_>]) -> String {
        if let [value] = values {
            return self.spell(value).assigned_to(&place.lvalue(scalar(stored(value.ty))).text);
        }
        let place = place.lvalue(&self.vector(values[0].ty, values.len()));
        let values: Vec<_> = values.iter().map(|it| self.exact(it).within(Level::Choice)).collect();
        format!("{place} = {{{}}}", values.join(", "))
    }
}
