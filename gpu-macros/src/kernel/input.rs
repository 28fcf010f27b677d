//! What the host passes for each parameter of a kernel.

use proc_macro2::{Ident, Span};
use quote::{ToTokens, format_ident, quote};
use syn::spanned::Spanned;
use syn::{GenericArgument, Pat, PathArguments, Type, TypeReference, parse_quote};

use super::call_lifetime;
use crate::context::Context;
use crate::function::Parameter;
use crate::{bounds, names};

/// One parameter as the host passes it.
pub(super) struct Input {
    pub name: Ident,
    pub host: Type,
    /// What lives in device memory: the value, or a buffer's element.
    pub stored: Type,
    /// The gate's method that makes an argument of it.
    pub method: Ident,
}

impl Input {
    pub fn new(cx: &Context, index: usize, parameter: &Parameter) -> Self {
        let name = match &parameter.pat {
            Pat::Ident(pat) => pat.ident.clone(),
            _ => format_ident!("argument{index}", span = Span::mixed_site()),
        };
        let ty = &parameter.ty;
        let optional = option_of_reference(ty);
        let is_read_only =
            matches!(optional.unwrap_or(ty), Type::Reference(r) if r.mutability.is_none());
        if let Some(attr) = parameter.constant.as_ref().filter(|_| !is_read_only) {
            cx.error(
                attr,
                "constant memory is a buffer that kernels only read",
                "take `&[T]` or `&T`",
            );
        }
        let Type::Reference(reference) = optional.unwrap_or(ty) else {
            check_stored(cx, ty, parameter);
            return Self {
                name,
                host: ty.clone(),
                stored: ty.clone(),
                method: format_ident!("value"),
            };
        };
        if let Some(described) = Self::described(cx, &name, reference) {
            if optional.is_some() || parameter.constant.is_some() {
                cx.error(
                    ty,
                    "a pitched view or a texture is passed as a plain reference",
                    "take `&` or `&mut` of it",
                );
            }
            return described;
        }
        let stored = match &*reference.elem {
            Type::Slice(slice) => (*slice.elem).clone(),
            single => single.clone(),
        };
        let (lifetime, mutable) = (call_lifetime(), reference.mutability);
        let runtime = cx.runtime_at(ty.span());
        let mut host = parse_quote!(&#lifetime #mutable #runtime::Buffer<#stored>);
        if optional.is_some() {
            host = parse_quote!(::core::option::Option<#host>);
        }
        if !check_stored(cx, &stored, parameter) {
            host = bounds::erased(cx, ty);
        }
        let method = match (mutable, &parameter.constant) {
            (Some(_), _) => format_ident!("buffer_mut"),
            (None, Some(_)) => format_ident!("constant"),
            (None, None) => format_ident!("buffer"),
        };
        Self { name, host, stored, method }
    }

    /// A pitched view or a texture, which the host passes as its own type with that shape.
    fn described(cx: &Context, name: &Ident, reference: &TypeReference) -> Option<Self> {
        let (kind, stored) = generic_argument(&reference.elem)?;
        let mutable = reference.mutability;
        let (host, dimensions, method): (_, usize, _) = match kind.as_str() {
            "Slice2D" | "Slice3D" => {
                let method = if mutable.is_some() { "pitched_mut" } else { "pitched" };
                (quote!(Pitched), if kind == "Slice2D" { 2 } else { 3 }, method)
            }
            "Texture1D" => (quote!(Texture), 1, "texture"),
            "Texture2D" => (quote!(Texture), 2, "texture"),
            "Texture3D" => (quote!(Texture), 3, "texture"),
            _ => return None,
        };
        if method == "texture" && mutable.is_some() {
            cx.error(reference, "kernels only read a texture", "take `&` of it");
        }
        let (runtime, lifetime) = (cx.runtime(), call_lifetime());
        let host = parse_quote!(&#lifetime #mutable #runtime::#host<#stored, #dimensions>);
        Some(Self {
            name: name.clone(),
            host,
            stored: stored.clone(),
            method: format_ident!("{method}"),
        })
    }
}

/// The name and the first type argument of a type such as `Option<T>`.
fn generic_argument(ty: &Type) -> Option<(String, &Type)> {
    let Type::Path(path) = ty else { return None };
    let PathArguments::AngleBracketed(list) = &path.path.segments.last()?.arguments else {
        return None;
    };
    let GenericArgument::Type(argument) = list.args.first()? else { return None };
    Some((names::last(&path.path), argument))
}

fn option_of_reference(ty: &Type) -> Option<&Type> {
    let (name, inner) = generic_argument(ty)?;
    (name == "Option" && matches!(inner, Type::Reference(_))).then_some(inner)
}

/// Names the usual mistakes; rustc finds the others, through `DeviceCopy`.
fn check_stored(cx: &Context, ty: &Type, parameter: &Parameter) -> bool {
    let help = match ty {
        _ if parameter.anonymous.is_some() => {
            "declare a type parameter; to choose an operation, give it a `#[device]` trait"
        }
        Type::Reference(_) => "flatten the data into one slice, and pass offsets into it",
        Type::Path(path) => match names::last(&path.path).as_str() {
            "Vec" | "VecDeque" | "Box" | "Buffer" => {
                "take `&[T]` or `&mut [T]`; the host passes a buffer from `gpu.upload(..)`"
            }
            "String" | "str" => "take its bytes as `&[u8]`",
            _ => return true,
        },
        _ => return true,
    };
    let at: &dyn ToTokens =
        if parameter.anonymous.is_some() { &parameter.pat } else { &parameter.ty };
    cx.error(at, "a kernel parameter of this type cannot live on the device", help);
    false
}
