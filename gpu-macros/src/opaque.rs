//! Functions that return `impl Trait`.
//!
//! The device's type need not be the host's: an iterator of `std` has a model, and a closure of
//! typed code is not that of the plain body. So the warp form is a function that returns the slot of
//! its result, under the bounds that the user wrote, and the twin returns that type.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Lifetime, Type, TypeImplTrait, TypeParamBound, TypeReference, parse_quote};

use crate::context::Context;
use crate::function::Function;
use crate::{bounds, names};

pub fn is_in(ty: &Type) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_type_impl_trait(&mut self, _: &TypeImplTrait) {
            self.0 = true;
        }
    }
    let mut search = Search(false);
    search.visit_type(ty);
    search.0
}

/// `ty` with the bounds that device code needs, and without those that only the host's type meets.
pub fn for_device(cx: &Context, ty: &Type) -> Type {
    struct Widen<'a>(&'a Context);
    impl VisitMut for Widen<'_> {
        fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
            visit_mut::visit_type_impl_trait_mut(self, ty);
            let is_kept = |bound: &TypeParamBound| matches!(bound, TypeParamBound::Trait(it) if names::last(&it.path) != "Debug");
            let mut kept: bounds::Bounds =
                ty.bounds.iter().filter(|it| is_kept(it)).cloned().collect();
            if !bounds::is_callable(&kept) {
                let runtime = self.0.runtime();
                kept.extend(bounds::mirrors(self.0, &kept));
                kept.push(parse_quote!(#runtime::Value));
            }
            // This crate's edition makes the type capture every lifetime.
            *ty = TypeImplTrait { impl_token: Default::default(), bounds: kept };
        }
    }
    let mut ty = ty.clone();
    Widen(cx).visit_type_mut(&mut ty);
    ty
}

/// The signature of the model of `function`. Its second parameter carries the types of the
/// function's own, for their lifetimes and for the `impl Trait` among them.
pub fn signature(cx: &Context, function: &Function, name: &Ident) -> TokenStream {
    let (runtime, builder, name) = (cx.runtime(), names::hidden("builder"), names::model(name));
    let lifetime = Lifetime::new("'__elided", Span::call_site());
    let mut elided = NameElided { lifetime: &lifetime, is_found: false };
    let mut result = function.result.clone();
    elided.visit_type_mut(&mut result);
    // The device's result has lost a `+ '_`.
    elided.visit_return_type_mut(&mut function.sig.output.clone());

    let mut inputs: Vec<_> = function.parameters.iter().map(|it| it.ty.clone()).collect();
    let has_receiver = function.sig.receiver().is_some();
    match &mut inputs[..] {
        _ if !elided.is_found => {}
        [Type::Reference(receiver), ..] if has_receiver => {
            receiver.lifetime.get_or_insert_with(|| lifetime.clone());
        }
        all => all.iter_mut().for_each(|ty| elided.visit_type_mut(ty)),
    }

    let mut generics = function.generics.clone();
    generics.params.insert(0, parse_quote!(#lifetime));
    // With a bound it is early-bound in a trait and in its impl alike.
    generics.make_where_clause().predicates.push(parse_quote!(#lifetime: #lifetime));
    // The hidden type takes the shortest lifetime in sight, so there must be one.
    if !elided.is_found {
        let named = function.generics.lifetimes().map(|it| &it.lifetime);
        let predicates =
            named.map(|named| -> syn::WherePredicate { parse_quote!(#named: #lifetime) });
        generics.make_where_clause().predicates.extend(predicates);
    }
    let (generics, _, clause) = generics.split_for_impl();
    quote! {
        unsafe fn #name #generics(
            #builder: &#lifetime #runtime::Builder,
            _: ::core::marker::PhantomData<(#(#inputs,)*)>,
        ) -> #runtime::Slot<#result> #clause
    }
}

struct NameElided<'a> {
    lifetime: &'a Lifetime,
    is_found: bool,
}

impl VisitMut for NameElided<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if lifetime.ident == "_" {
            (*lifetime, self.is_found) = (self.lifetime.clone(), true);
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut TypeReference) {
        reference.lifetime.get_or_insert_with(|| Lifetime::new("'_", Span::call_site()));
        visit_mut::visit_type_reference_mut(self, reference);
    }

    // These bind their own.
    fn visit_parenthesized_generic_arguments_mut(
        &mut self,
        _: &mut syn::ParenthesizedGenericArguments,
    ) {
    }

    fn visit_type_bare_fn_mut(&mut self, _: &mut syn::TypeBareFn) {}
}
