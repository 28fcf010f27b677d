//! C types with the layout of Rust's.

use std::fmt::Write;

use super::lines::WIDTH;
use super::names::Namer;
use super::spell::plain_literal;
use crate::ir::{Const, Element, Scalar};

const INTEGERS: [(Scalar, &str, &str); 8] = [
    (Scalar::I8, "i8", "signed char"),
    (Scalar::I16, "i16", "short"),
    (Scalar::I32, "i32", "int"),
    (Scalar::I64, "i64", "long long"),
    (Scalar::U8, "u8", "unsigned char"),
    (Scalar::U16, "u16", "unsigned short"),
    (Scalar::U32, "u32", "unsigned int"),
    (Scalar::U64, "u64", "unsigned long long"),
];

pub(super) fn scalar(ty: Scalar) -> &'static str {
    match ty {
        Scalar::F32 => "float",
        Scalar::F64 => "double",
        _ => INTEGERS.iter().find(|row| row.0 == ty).map_or("bool", |row| row.1),
    }
}

/// The type that memory holds in place of this one: any byte but 0 is a true `Bool`, which is not
/// so for C's `bool`.
pub(super) fn stored(ty: Scalar) -> Scalar {
    if ty == Scalar::Bool { Scalar::U8 } else { ty }
}

/// The definitions of the integer types that `code` mentions.
pub(super) fn aliases(code: &str) -> String {
    let words = || code.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let used = INTEGERS.iter().filter(|row| words().any(|word| word == row.1));
    let lines: Vec<_> = used.map(|(_, name, c)| format!("using {name} = {c};\n")).collect();
    if lines.is_empty() { String::new() } else { lines.concat() + "\n" }
}

fn bytes(len: usize) -> Element {
    Element::Array(Box::new(Element::Scalar(Scalar::U8)), len.max(1))
}

fn alignment(element: &Element) -> usize {
    match element {
        Element::Scalar(ty) => ty.bytes(),
        Element::Array(inner, _) => alignment(inner),
        Element::Struct { fields, .. } => {
            fields.iter().map(|it| alignment(&it.2)).fold(1, usize::max)
        }
    }
}

/// The nearest type that C can declare. Fields that it cannot place become padding, and are then
/// reached by their offsets.
pub(super) fn storable(element: &Element) -> Element {
    match element {
        _ if element.size() == 0 => bytes(1),
        Element::Scalar(ty) => Element::Scalar(stored(*ty)),
        Element::Array(inner, len) => Element::Array(Box::new(storable(inner)), *len),
        Element::Struct { name, size, fields } => {
            let mut fields: Vec<_> = (fields.iter().filter(|field| field.2.size() > 0))
                .map(|(name, at, element)| (name.clone(), *at, storable(element)))
                .collect();
            tiny_sort::stable::sort_by_key(&mut fields, |field| field.1);
            let mut end = 0;
            fields.retain(|(_, at, element)| {
                let fits = *at >= end && (at | size) % alignment(element) == 0;
                end = if fits { at + element.size() } else { end };
                fits
            });
            Element::Struct { name: name.clone(), size: *size, fields }
        }
    }
}

/// The type and initialiser of a constant: its bytes, unless it is made of plain numbers.
pub(super) fn table(element: Element, data: &[u8]) -> (Element, String) {
    fn values(element: &Element, data: &[u8], indent: usize) -> Option<String> {
        match element {
            Element::Scalar(ty) => {
                let bits = data.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                plain_literal(Const::new(*ty, bits))
            }
            Element::Array(inner, _) => {
                let items = data.chunks(inner.size()).map(|data| values(inner, data, indent + 4));
                Some(list(&items.collect::<Option<Vec<_>>>()?, indent))
            }
            Element::Struct { .. } => None,
        }
    }
    match values(&element, data, 0) {
        Some(text) => (element, text),
        None => (bytes(data.len()), list(&Vec::from_iter(data.iter().map(u8::to_string)), 0)),
    }
}

fn list(items: &[String], indent: usize) -> String {
    if items.iter().map(|item| item.len() + 2).sum::<usize>() < WIDTH / 2 {
        return format!("{{{}}}", items.join(", "));
    }
    let (mut text, mut column) = (String::from('{'), WIDTH);
    for item in items {
        if column + item.len() + 2 > WIDTH {
            column = indent + 3;
            let _ = write!(text, "\n{:column$}", "");
        }
        let _ = write!(text, " {item},");
        column += item.len() + 2;
    }
    format!("{text}\n{:indent$}}}", "")
}

/// The structs of one file. Every element that it is given must be [`storable`].
#[derive(Default)]
pub(super) struct Types(Vec<Struct>);

struct Struct {
    element: Element,
    name: String,
    fields: Vec<String>,
    definition: String,
}

impl Types {
    pub fn define(&mut self, element: &Element, names: &mut Namer) {
        let (name, size, fields) = match element {
            Element::Array(inner, _) => return self.define(inner, names),
            Element::Struct { name, size, fields } if self.find(element).is_none() => {
                (name, *size, fields)
            }
            _ => return,
        };
        fields.iter().for_each(|field| self.define(&field.2, names));
        let name = names.global(name);
        let scope = names.enter();
        let members: Vec<_> = fields.iter().map(|field| names.local(&field.0)).collect();
        let (mut definition, mut end) = (format!("struct {name} {{\n"), 0);
        let placed = fields.iter().zip(&members).map(|((_, at, ty), name)| (*at, Some((ty, name))));
        for (at, member) in placed.chain([(size, None)]) {
            if at > end {
                let _ = writeln!(definition, "    u8 {}[{}];", names.local("padding"), at - end);
            }
            if let Some((element, name)) = member {
                let _ = writeln!(definition, "    {};", self.declarator(element, name));
                end = at + element.size();
            }
        }
        names.leave(scope);
        definition += "};\n";
        self.0.push(Struct { element: element.clone(), name, fields: members, definition });
    }

    fn find(&self, element: &Element) -> Option<&Struct> {
        self.0.iter().find(|it| it.element == *element)
    }

    pub fn field(&self, element: &Element, index: usize) -> Option<&str> {
        Some(&self.find(element)?.fields[index])
    }

    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|it| it.definition.clone())
    }

    /// Such as `float tile[16][17]`.
    pub fn declarator(&self, element: &Element, name: &str) -> String {
        match element {
            Element::Scalar(ty) => format!("{} {name}", scalar(*ty)),
            Element::Array(inner, len) => self.declarator(inner, &format!("{name}[{len}]")),
            Element::Struct { .. } => {
                format!("{} {name}", self.find(element).map_or("void", |it| &it.name))
            }
        }
    }

    pub fn variable(&self, element: &Element, align: usize, name: &str) -> String {
        let declarator = self.declarator(element, name);
        if align > alignment(element) {
            format!("__align__({align}) {declarator}")
        } else {
            declarator
        }
    }

    pub fn pointer(&self, element: &Element, writable: bool, indexing: bool, name: &str) -> String {
        let constant = if writable { "" } else { "const " };
        // Other threads write a writable slice too, and an index must be loaded only once.
        let restrict = if writable || indexing { "" } else { "__restrict__ " };
        let declarator = match element {
            Element::Array(..) => self.declarator(element, &format!("(*{restrict}{name})")),
            _ => format!("{}* {restrict}{name}", self.declarator(element, "").trim_end()),
        };
        format!("{constant}{declarator}")
    }
}
