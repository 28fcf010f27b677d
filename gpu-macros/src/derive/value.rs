//! The impl of `Value`: the type's description, and that of a constant.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Type;
use syn::ext::IdentExt;
use syn::spanned::Spanned;

use super::Shape;
use crate::context::Context;
use crate::options::DeviceOptions;
use crate::{bounds, names};

/// `options` are those of `#[device]`; a derive has none. In the runtime's library, a parameter
/// named `F` is a closure without a bound that says so.
pub(super) fn implement(
    cx: &Context,
    shape: &Shape,
    options: Option<&DeviceOptions>,
) -> TokenStream {
    let library = options.is_some_and(|options| options.library);
    let runtime = cx.runtime();
    let mut callables = bounds::callables(&shape.item.generics);
    if library {
        callables.push(syn::parse_quote!(F));
    }
    let is_opaque = |ty: &Type| callables.iter().any(|f| bounds::mentions(ty.to_token_stream(), f));
    // The functions that describe a field's type, and a constant of it.
    let functions = |ty: &Type| {
        let (span, mut params) = (ty.span(), shape.item.generics.type_params());
        let runtime = cx.runtime_at(span);
        if is_opaque(ty) {
            (
                quote!(<#runtime::Opaque as #runtime::Value>::ty),
                quote!((|_| #runtime::Constant::Unknown)),
            )
        } else if options.is_none()
            && !params.any(|p| bounds::mentions(ty.to_token_stream(), &p.ident))
        {
            let both = quote_spanned!(span=> <#ty as #runtime::DeviceCopy>::DESCRIBED);
            (quote!(#both.0), quote!((#both.1)))
        } else {
            let value = quote_spanned!(span=> <#ty as #runtime::Value>);
            (quote!(#value::ty), quote!(#value::constant))
        }
    };

    let variants = shape.variants.iter().map(|variant| {
        let (name, path) = (variant.name.unraw().to_string(), &variant.path);
        let discriminant = if shape.is_fieldless() { quote!(#path as i128) } else { quote!(0) };
        let names = variant.members.iter().map(names::member);
        let types = variant.types.iter().map(|ty| functions(ty).0);
        quote!((#name, #discriminant, &[#((#names, #types)),*]))
    });
    let constants = shape.variants.iter().enumerate().map(|(index, variant)| {
        let (pattern, names) = variant.pattern("field");
        let constants = variant.types.iter().map(|ty| functions(ty).1);
        quote!(#pattern => #runtime::Constant::fields(#index, [#(#constants(#names)),*]))
    });
    let header = shape.header(&quote!(#runtime::Value), |name| !callables.contains(name));
    let prefix = if library { "std::" } else { "" };
    let (name, tag, align) =
        (format!("{prefix}{}", shape.item.ident.unraw()), shape.tag_bytes(), shape.align);
    quote! {
        #header {
            fn ty() -> #runtime::Ty {
                #runtime::Ty::declared(#name, #tag, #align, &[#(#variants),*])
            }
            fn constant(&self) -> #runtime::Constant {
                match self { #(#constants,)* }
            }
        }
    }
}
