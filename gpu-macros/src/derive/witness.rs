//! What lets kernels use the operators of a derived comparison that the macros were not shown. The
//! runtime's `lang::derived` explains it.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{WherePredicate, parse_quote};

use super::{Shape, Variant};
use crate::context::{Context, allow_lints};

pub(super) fn implement(cx: &Context, shape: &Shape) -> Option<TokenStream> {
    let (runtime, allow, name) = (cx.runtime(), allow_lints(), &shape.item.ident);
    let derived = quote!(#runtime::derived);
    // Any variant will do if the bounds hold. They most likely do for that with the user's types.
    let own_types = |variant: &&Variant| {
        variant.types.iter().filter(|ty| spelling(ty).contains(char::is_uppercase)).count()
    };
    let Variant { path, members, types, .. } = shape.variants.iter().max_by_key(own_types)?;
    let others =
        shape.types().filter(|other| types.iter().all(|ty| spelling(ty) != spelling(other)));
    let mut generics = shape.item.generics.clone();
    // The binders keep rustc from rejecting a bound that is plainly false.
    let predicates = &mut generics.make_where_clause().predicates;
    predicates.push(parse_quote!(for<'__any> Self: ::core::marker::Copy));
    predicates.extend(
        types.iter().map(|ty| -> WherePredicate {
            parse_quote!(for<'__any> #ty: #derived::Witness<__Lazy>)
        }),
    );
    predicates.extend(
        others.map(|ty| -> WherePredicate { parse_quote!(for<'__any> #ty: #derived::BuiltIn) }),
    );
    generics.params.push(parse_quote!(__Lazy));
    let (generics, _, clause) = generics.split_for_impl();
    let (own_generics, arguments, own_clause) = shape.item.generics.split_for_impl();
    let variants = shape.variants.iter().map(|variant| &variant.path);
    let fieldless = shape.is_fieldless().then(|| {
        quote! {
            #allow
            impl #own_generics #derived::Fieldless for #name #arguments #own_clause {
                const VARIANTS: &'static [Self] = &[#(#variants {}),*];
            }
        }
    });
    Some(quote! {
        #allow
        impl #generics #derived::Witness<__Lazy> for #name #arguments #clause {
            const WITNESS: Self = #path { #(#members: <#types as #derived::Witness<__Lazy>>::WITNESS),* };
        }
        #fieldless
    })
}

fn spelling(ty: &impl ToTokens) -> String {
    ty.to_token_stream().to_string()
}
