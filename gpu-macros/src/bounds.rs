//! The bounds that a warp form needs beyond those of the plain function.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::VisitMut;
use syn::{
    GenericArgument, Generics, Lifetime, Path, PathArguments, Token, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

use crate::context::Context;
use crate::names;

pub type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// Every bounded type of `generics`, with its bounds.
fn predicates(generics: &Generics) -> Vec<(TokenStream, &Bounds)> {
    let declared = generics.type_params().map(|p| (p.ident.to_token_stream(), &p.bounds));
    let clauses = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let clauses = clauses.filter_map(|predicate| match predicate {
        WherePredicate::Type(predicate) => {
            let (binder, ty) = (&predicate.lifetimes, &predicate.bounded_ty);
            Some((quote!(#binder #ty), &predicate.bounds))
        }
        _ => None,
    });
    declared.chain(clauses).collect()
}

pub fn is_callable(bounds: &Bounds) -> bool {
    bounds.iter().any(|b| matches!(b, TypeParamBound::Trait(b) if names::is_fn_trait(&b.path)))
}

/// Whether any of `generics` says that `param` is `?Sized`.
pub fn may_be_unsized(param: &syn::TypeParam, generics: [&Generics; 2]) -> bool {
    let is_maybe = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(bound) if !matches!(bound.modifier, syn::TraitBoundModifier::None));
    let mut all = generics.into_iter().flat_map(predicates);
    all.any(|(ty, bounds)| param.ident == ty.to_string() && bounds.iter().any(is_maybe))
}

/// The type parameters that stand for closures or functions. The runtime has no description of
/// those types; it learns their shape from their values.
pub fn callables(generics: &Generics) -> Vec<Ident> {
    let bounded = predicates(generics).into_iter().filter(|(_, bounds)| is_callable(bounds));
    bounded.filter_map(|(ty, _)| syn::parse2(ty).ok()).collect()
}

/// Whether `tokens` use the type `name` itself, not only something of it such as `name::Item`.
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let qualifies = matches!(tokens.peek(), Some(TokenTree::Punct(p))
            if p.as_char() == ':' && p.spacing() == proc_macro2::Spacing::Joint);
        match token {
            TokenTree::Ident(ident) if ident == *name && !qualifies => return true,
            TokenTree::Group(group) if mentions(group.stream(), name) => return true,
            _ => {}
        }
    }
    false
}

/// The mirror of a trait of `std`, with the same type arguments.
pub fn mirror(cx: &Context, path: &Path) -> Option<Path> {
    let mut name = path.segments.last().filter(|_| names::is_mirrored(path))?.clone();
    keep_type_arguments(&mut name)?;
    let runtime = cx.runtime_at(name.ident.span());
    Some(parse_quote!(#runtime::mirror::#name))
}

/// Drops what a bound says of associated types. `None` for one such as `Fn(T)`.
pub fn keep_type_arguments(name: &mut syn::PathSegment) -> Option<()> {
    match &mut name.arguments {
        PathArguments::AngleBracketed(list) => {
            let arguments = std::mem::take(&mut list.args).into_iter();
            list.args = arguments.filter(|a| matches!(a, GenericArgument::Type(_))).collect();
        }
        PathArguments::Parenthesized(_) => return None,
        PathArguments::None => {}
    }
    Some(())
}

pub fn mirrors(cx: &Context, bounds: &Bounds) -> Bounds {
    let mirrors = bounds.iter().filter_map(|bound| -> Option<TypeParamBound> {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let (binder, mirror) = (&bound.lifetimes, mirror(cx, &bound.path)?);
        Some(parse_quote!(#binder #mirror))
    });
    mirrors.collect()
}

/// Adds the mirror of each bound that has one, and `Value` for each type parameter that has
/// values: one that the types in `used`, or the bounds, mention.
pub fn for_device(cx: &Context, generics: &Generics, used: &TokenStream) -> Generics {
    let runtime = cx.runtime();
    let mut added: Vec<WherePredicate> = Vec::new();
    let mut used = used.clone();
    for (ty, bounds) in predicates(generics) {
        bounds.to_tokens(&mut used);
        let mirrors = mirrors(cx, bounds);
        if !mirrors.is_empty() {
            added.push(parse_quote!(#ty: #mirrors));
        }
    }
    let callables = callables(generics);
    for name in generics.type_params().map(|param| &param.ident) {
        if !callables.contains(name) && mentions(used.clone(), name) {
            added.push(parse_quote!(#name: #runtime::Value));
        }
    }
    let mut generics = generics.clone();
    generics.make_where_clause().predicates.extend(added);
    generics
}

/// The type and const parameters as arguments. Lifetimes are left to inference.
pub fn arguments(generics: &Generics) -> Vec<Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        syn::GenericParam::Type(param) => Some(param.ident.clone()),
        syn::GenericParam::Const(param) => Some(param.ident.clone()),
        syn::GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// `ty` with its lifetimes left to inference, and `!` under a name that stable Rust accepts.
pub fn erased(cx: &Context, ty: &Type) -> Type {
    struct Erase;
    impl VisitMut for Erase {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = Lifetime::new("'_", lifetime.span());
        }
    }
    let mut ty = nameable(cx, ty);
    Erase.visit_type_mut(&mut ty);
    ty
}

pub fn nameable(cx: &Context, ty: &Type) -> Type {
    let runtime = cx.runtime();
    if matches!(ty, Type::Never(_)) { parse_quote!(#runtime::Never) } else { ty.clone() }
}
