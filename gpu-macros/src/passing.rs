//! What the host passes for a kernel's parameter, or for a field of one.
//!
//! Syntax decides where it can, which keeps signatures readable and lets rustc infer a kernel's type
//! arguments. For a name, which may be an alias or a struct of slices, the runtime's traits do.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::Visit;
use syn::{
    GenericArgument, Generics, Lifetime, PathArguments, Type, TypeReference, WherePredicate,
    parse_quote,
};

use crate::context::Context;
use crate::{bounds, names};

/// How the host's value is borrowed when its buffers are lent to a launch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    Unique,
}

pub struct Passing<'a> {
    cx: &'a Context,
    generics: &'a Generics,
    callables: Vec<Ident>,
    /// What must hold for the types so far to exist and to be lent.
    pub predicates: Vec<WherePredicate>,
}

/// How long a call borrows its buffers.
pub fn lifetime() -> Lifetime {
    Lifetime::new("'buffers", Span::call_site())
}

impl<'a> Passing<'a> {
    pub fn new(cx: &'a Context, generics: &'a Generics) -> Self {
        Self { cx, generics, callables: bounds::callables(generics), predicates: Vec::new() }
    }

    /// The host's type for `ty`.
    pub fn host(&mut self, ty: &Type) -> Type {
        let (runtime, lifetime) = (self.cx.runtime_at(ty.span()), lifetime());
        if let Some(reference) = optional_reference(ty) {
            let host = self.host(&reference.clone().into());
            return parse_quote!(::core::option::Option<#host>);
        }
        match ty {
            Type::Paren(inner) => self.host(&inner.elem),
            Type::Reference(TypeReference { mutability, elem, .. }) => {
                let target = self.target(elem);
                parse_quote!(&#lifetime #mutability #target)
            }
            Type::Array(syn::TypeArray { elem, len, .. }) if self.has_parts(ty) => {
                let item = self.host(elem);
                parse_quote!([#item; #len])
            }
            Type::Tuple(tuple) if self.has_parts(ty) => {
                let items: Vec<_> = tuple.elems.iter().map(|item| self.host(item)).collect();
                parse_quote!((#(#items,)*))
            }
            _ if self.is_callable(ty) => parse_quote!(#runtime::DeviceClosure<#ty>),
            _ if self.is_name(ty) => {
                self.projected(ty, &quote_spanned!(ty.span()=> #runtime::Parameter<#lifetime>))
            }
            _ => self.whole(ty.clone()),
        }
    }

    /// The host's type for what a reference points at.
    fn target(&mut self, ty: &Type) -> Type {
        let runtime = self.cx.runtime_at(ty.span());
        match ty {
            Type::Slice(slice) if self.has_parts(&slice.elem) => {
                let item = self.host(&slice.elem);
                parse_quote!([#item])
            }
            Type::Slice(syn::TypeSlice { elem, .. }) => {
                self.whole(parse_quote!(#runtime::Buffer<#elem>))
            }
            _ if self.is_name(ty) => {
                self.projected(ty, &quote_spanned!(ty.span()=> #runtime::Pointee))
            }
            _ if self.has_parts(ty) => self.host(ty),
            _ => self.whole(parse_quote!(#runtime::Buffer<#ty>)),
        }
    }

    fn projected(&mut self, ty: &Type, bound: &TokenStream) -> Type {
        // The binder keeps rustc from rejecting a bound that is plainly false.
        self.predicates.push(parse_quote!(for<'__any> #ty: #bound));
        self.whole(syn::parse_quote_spanned!(ty.span()=> <#ty as #bound>::Host))
    }

    fn whole(&mut self, host: Type) -> Type {
        let runtime = self.cx.runtime();
        self.predicates.push(parse_quote!(for<'__any> #host: #runtime::Lend));
        host
    }

    /// Statements that add `place`, which the host has for a `ty`, to the arguments `to`.
    pub fn lend(&self, ty: &Type, place: &TokenStream, access: Access, to: &Ident) -> TokenStream {
        let through =
            |reference: &TypeReference| reference.mutability.map_or(Access::Shared, |_| access);
        let mutable = (access == Access::Unique).then(|| quote!(mut));
        if let Some(reference) = optional_reference(ty) {
            return match through(reference) {
                Access::Shared => quote!(#to.optional(#place.as_deref());),
                Access::Unique => quote!(#to.optional_mut(#place.as_deref_mut());),
            };
        }
        let each = |item: &Type| {
            let name = names::hidden("item");
            let inner = self.lend(item, &quote!((*#name)), access, to);
            quote!(for #name in &#mutable #place { #inner })
        };
        match ty {
            Type::Paren(inner) => self.lend(&inner.elem, place, access, to),
            Type::Reference(it) => self.lend(&it.elem, &quote!((*#place)), through(it), to),
            Type::Slice(slice) if self.has_parts(&slice.elem) => {
                let each = each(&slice.elem);
                quote!(#to.count(#place.len()); #each)
            }
            Type::Array(array) if self.has_parts(ty) => each(&array.elem),
            Type::Tuple(tuple) if self.has_parts(ty) => {
                let items = tuple.elems.iter().zip((0..).map(syn::Index::from));
                items.map(|(item, at)| self.lend(item, &quote!(#place.#at), access, to)).collect()
            }
            _ if access == Access::Unique => quote!(#to.add_mut(&mut #place);),
            _ => quote!(#to.add(&#place);),
        }
    }

    fn is_callable(&self, ty: &Type) -> bool {
        matches!(ty, Type::Path(ty) if self.callables.iter().any(|name| ty.path.is_ident(name)))
    }

    /// Whether it is a path that rustc can see through before it knows any type argument.
    fn is_name(&self, ty: &Type) -> bool {
        let Type::Path(syn::TypePath { qself: None, path }) = ty else { return false };
        let first = &path.segments[0].ident;
        let is_plain = ["Option", "Result", "PhantomData"].contains(&names::last(path).as_str());
        !is_plain
            && !names::is_primitive(first)
            && self.generics.type_params().all(|it| it.ident != *first)
    }

    /// Whether its spelling shows that it holds a buffer or a closure.
    pub fn has_parts(&self, ty: &Type) -> bool {
        struct Search<'s>(&'s [Ident], bool);
        impl Visit<'_> for Search<'_> {
            fn visit_lifetime(&mut self, lifetime: &Lifetime) {
                self.1 |= lifetime.ident != "static";
            }

            fn visit_type_reference(&mut self, _: &TypeReference) {
                self.1 = true;
            }

            fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
                self.1 |= segment.ident == "Unified" || self.0.contains(&segment.ident);
                if segment.ident != "PhantomData" {
                    syn::visit::visit_path_segment(self, segment);
                }
            }
        }
        let mut search = Search(&self.callables, false);
        search.visit_type(ty);
        search.1
    }

    /// The elements of a slice, and anything else as it is.
    pub fn stored(ty: &Type) -> &Type {
        match optional_reference(ty).map_or(ty, |reference| &reference.elem) {
            Type::Reference(TypeReference { elem, .. })
            | Type::Slice(syn::TypeSlice { elem, .. }) => Self::stored(elem),
            other => other,
        }
    }
}

/// The reference in an `Option<&T>`.
pub fn optional_reference(ty: &Type) -> Option<&TypeReference> {
    let Type::Path(path) = ty else { return None };
    let last = path.path.segments.last().filter(|last| last.ident == "Option")?;
    let PathArguments::AngleBracketed(list) = &last.arguments else { return None };
    let GenericArgument::Type(Type::Reference(reference)) = list.args.first()? else { return None };
    Some(reference)
}
