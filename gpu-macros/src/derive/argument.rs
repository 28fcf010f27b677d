//! What lets a kernel take a `#[device]` struct that is not `DeviceCopy`, field by field.
//!
//! One with a lifetime gets a twin for the host, which has buffers in place of its slices. Any other
//! is passed as it is.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::visit_mut::VisitMut;
use syn::{
    Data, DeriveInput, Fields, GenericParam, Generics, Lifetime, Type, WherePredicate, parse_quote,
};

use crate::context::{Context, allow_lints};
use crate::passing::{self, Access, Passing};
use crate::{names, twin};

pub(super) fn implement(cx: &Context, item: &DeriveInput) -> Option<TokenStream> {
    let Data::Struct(data) = &item.data else { return None };
    let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
    let whole = quote!(#name #arguments);
    let mut fields = data.fields.clone();
    for field in &mut fields {
        field.attrs.clear();
        field.ty = syn::parse2(twin::replace_self(field.ty.to_token_stream(), &whole)).ok()?;
    }
    let impls = match item.generics.lifetimes().next() {
        Some(_) if may_refer_to_itself(&fields) => return None,
        Some(_) => borrowing(cx, item, fields),
        None => owning(cx, item, &fields)?,
    };
    let allow = allow_lints();
    Some(quote!(#allow const _: () = { #impls };))
}

/// Whether a field refers to a named type that borrows too. The host's types might then have no end.
fn may_refer_to_itself(fields: &Fields) -> bool {
    #[derive(Default)]
    struct Search {
        is_behind_reference: bool,
        is_found: bool,
    }
    impl Visit<'_> for Search {
        fn visit_type_reference(&mut self, reference: &syn::TypeReference) {
            let outer = std::mem::replace(&mut self.is_behind_reference, true);
            self.visit_type(&reference.elem);
            self.is_behind_reference = outer;
        }

        fn visit_lifetime(&mut self, _: &Lifetime) {
            self.is_found |= self.is_behind_reference;
        }
    }
    let mut search = Search::default();
    search.visit_fields(fields);
    search.is_found
}

fn owning(cx: &Context, item: &DeriveInput, fields: &Fields) -> Option<TokenStream> {
    let (runtime, lifetime, name) = (cx.runtime(), passing::lifetime(), &item.ident);
    let passing = Passing::new(cx, &item.generics);
    let mut generics = item.generics.clone();
    for mut ty in fields.iter().map(|field| &field.ty) {
        while let Type::Array(array) = ty
            && passing.has_parts(ty)
        {
            ty = &array.elem;
        }
        if passing.has_parts(ty)
            && !matches!(ty, Type::Path(it) if names::last(&it.path) != "Option")
        {
            return None;
        }
        generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #ty: #runtime::Lend));
    }
    let lend = lend(cx, &passing, fields);
    let mut with_lifetime = generics.clone();
    with_lifetime.params.insert(0, parse_quote!(#lifetime));
    let ((generics, arguments, clause), with_lifetime) =
        (generics.split_for_impl(), with_lifetime.split_for_impl().0);
    Some(quote! {
        impl #generics #runtime::Lend for #name #arguments #clause { #lend }
        impl #generics #runtime::Pointee for #name #arguments #clause { type Host = Self; }
        impl #with_lifetime #runtime::Parameter<#lifetime> for #name #arguments #clause { type Host = Self; }
    })
}

fn borrowing(cx: &Context, item: &DeriveInput, mut fields: Fields) -> TokenStream {
    let (runtime, lifetime, name) = (cx.runtime(), passing::lifetime(), &item.ident);
    let mut merge = OneLifetime(&item.generics);
    let mut generics = item.generics.clone();
    let others = generics.params.iter().filter(|param| !matches!(param, GenericParam::Lifetime(_)));
    generics.params = std::iter::once(parse_quote!(#lifetime)).chain(others.cloned()).collect();
    merge.visit_generics_mut(&mut generics);
    merge.visit_fields_mut(&mut fields);

    let declared = generics.clone();
    let mut passing = Passing::new(cx, &declared);
    let lend = lend(cx, &passing, &fields);
    fields.iter_mut().for_each(|field| field.ty = passing.host(&field.ty));
    let outlives = declared
        .type_params()
        .map(|it| &it.ident)
        .map(|it| -> WherePredicate { parse_quote!(#it: #lifetime) });
    generics.make_where_clause().predicates.extend(passing.predicates.into_iter().chain(outlives));

    let host = Ident::new(&format!("{}OnHost", syn::ext::IdentExt::unraw(name)), name.span());
    let (impl_generics, arguments, clause) = generics.split_for_impl();
    let declaration = match &fields {
        Fields::Named(_) => quote!(#clause #fields),
        _ => quote!(#fields #clause;),
    };

    // A value takes the call's lifetime whatever its own are, unless bounds speak of those.
    let (vis, others) = (&item.vis, crate::bounds::arguments(&item.generics));
    let same = item.generics.lifetimes().map(|_| &lifetime);
    let same = quote!(#name<#(#same,)* #(#others),*>);
    let by_value = if is_free_of_lifetimes(&item.generics) {
        let mut with_own = generics.clone();
        with_own.params = item
            .generics
            .lifetimes()
            .cloned()
            .map(GenericParam::from)
            .chain(with_own.params)
            .collect();
        let (with_own, own) = (with_own.split_for_impl().0, item.generics.split_for_impl().1);
        quote!(impl #with_own #runtime::Parameter<#lifetime> for #name #own #clause)
    } else {
        quote!(impl #impl_generics #runtime::Parameter<#lifetime> for #same #clause)
    };
    quote! {
        #vis struct #host #generics #declaration
        impl #impl_generics #runtime::Lend for #host #arguments #clause { #lend }
        #by_value { type Host = #host #arguments; }
        impl #impl_generics #runtime::Pointee for #same #clause { type Host = #host #arguments; }
    }
}

/// Whether no bound speaks of a lifetime of the type's.
fn is_free_of_lifetimes(generics: &Generics) -> bool {
    let mut merged = generics.clone();
    merged.lifetimes_mut().for_each(|it| it.lifetime = passing::lifetime());
    let spelled =
        |it: &Generics| format!("{} {}", it.to_token_stream(), it.where_clause.to_token_stream());
    let before = spelled(&merged);
    OneLifetime(generics).visit_generics_mut(&mut merged);
    before == spelled(&merged)
}

/// The methods of `Lend`.
fn lend(cx: &Context, passing: &Passing, fields: &Fields) -> TokenStream {
    let (runtime, to) = (cx.runtime(), names::hidden("arguments"));
    let [shared, unique] = [Access::Shared, Access::Unique].map(|access| {
        let each = fields.iter().zip(fields.members());
        each.map(|(field, member)| passing.lend(&field.ty, &quote!(self.#member), access, &to))
            .collect::<TokenStream>()
    });
    quote! {
        fn lend(&self, #to: &mut #runtime::Arguments) { #shared }
        fn lend_mut(&mut self, #to: &mut #runtime::Arguments) { #unique }
    }
}

/// Writes the call's lifetime for each that these generics declare.
struct OneLifetime<'a>(&'a Generics);

impl VisitMut for OneLifetime<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        if self.0.lifetimes().any(|own| own.lifetime == *lifetime) {
            *lifetime = passing::lifetime();
        }
    }
}
