//! Operators called as methods, such as `a.add(b)`.
//!
//! Their traits are not in the prelude, so `add` may just as well be a method of the user's that
//! takes a reference. The mirror's twin would come first, so it is on offer only if `std`'s is.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

use crate::names;

const TRAITS: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr", "Neg", "Not"];

pub(super) fn is_trait(name: &str) -> bool {
    TRAITS.contains(&name)
}

pub(super) fn trait_of(method: &str) -> Option<&'static str> {
    TRAITS.into_iter().find(|name| name.to_lowercase() == method)
}

/// The items that offer the twin of `method`, if it is an operator's.
pub(super) fn offer(method: &str) -> Option<TokenStream> {
    let name = trait_of(method)?;
    let [name, method] = [name, method].map(|name| Ident::new(name, Span::call_site()));
    let (twin, offer) = (names::twin(&method), format_ident!("__Operator{name}"));
    let binary = |tokens| (name != "Neg" && name != "Not").then_some(tokens);
    let [probe, declared, rhs, parameter, argument] = [
        quote!(__gpu::Probe),
        quote!(__Rhs: __gpu::Value,),
        quote!(__Rhs),
        quote!(__other: __Rhs),
        quote!(__other),
    ]
    .map(binary);
    let mirror = quote!(__gpu::mirror::#name<#rhs>);
    Some(quote! {
        trait #offer<#declared>: #mirror {
            fn #twin(self, #parameter) -> __gpu::Called<Self::Output, impl __gpu::Callee, Self> {
                <Self as #mirror>::#twin(self, #argument)
            }
        }
        impl<#declared __Self: #mirror> #offer<#rhs> for __Self
        where
            __Self: __gpu::Provided<{ __gpu::is_operator(&|| __gpu::Probe.#method(#probe)) }>,
        {}
    })
}
