//! A free function, whose twin and warp form live on a struct of its name.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Generics, ItemFn, Meta, parse_quote};

use super::method::Method;
use crate::context::{Context, allow_lints};
use crate::function::returns_impl;
use crate::names;
use crate::options::{self, DeviceOptions};
use crate::twin::Owner;
use crate::warp::Kind;

pub(super) fn expand(cx: &Context, options: &DeviceOptions, mut item: ItemFn) -> TokenStream {
    let sig = item.sig.clone();
    let mut method = Method::new(cx, options, &mut item.attrs, &sig);
    method.name = names::free_function();
    let (name, generics) = (&sig.ident, Generics::default());
    let gated = method.function.generics.params.is_empty()
        && sig.constness.is_none()
        && !returns_impl(&sig)
        && !options.library;
    let gate = if gated { quote!({ #name::CHECKED }) } else { quote!(0) };
    let describe = method.describe(&item.block, Kind::Free, &generics, gate);
    let ty = parse_quote!(#name);
    let host = options.stands_for.clone().unwrap_or_else(|| name.clone().into());
    let twin = method.twin(&quote!(pub), &Owner::Function { ty: &ty, host: &host });
    method.make_plain(&mut item.attrs, &mut item.sig, &mut item.block);
    let body = (gated && !method.failed()).then(|| move_body_to_constant(&mut item));
    let (runtime, allow, vis) = (cx.runtime(), allow_lints(), &item.vis);
    let cfgs = options::cfgs(&item.attrs);
    quote! {
        #item
        #(#cfgs)* #[doc(hidden)] #allow
        #vis struct #name {}
        #(#cfgs)*
        impl #name { #body #twin #describe }
        #(#cfgs)* #allow
        #[diagnostic::do_not_recommend]
        impl<const OUTER: usize> #runtime::DeviceFunction<OUTER> for #name {}
    }
}

/// Makes the plain body a closure in a constant that the warp form depends on. If it has an
/// error, rustc then drops those of the warp form.
fn move_body_to_constant(item: &mut ItemFn) -> TokenStream {
    let levels = ["allow", "expect", "warn", "deny", "forbid"];
    let is_level = |attr: &&Attribute| levels.iter().any(|level| attr.path().is_ident(level));
    // Either place may be the one that a lint is expected in.
    for attr in item.attrs.iter_mut().filter(|attr| attr.path().is_ident("expect")) {
        if let Meta::List(list) = &mut attr.meta {
            list.path = parse_quote!(allow);
        }
    }
    let lints: Vec<_> = item.attrs.iter().filter(is_level).cloned().collect();
    let (parameters, output) = (item.sig.inputs.clone(), &item.sig.output);
    let (mut types, mut arguments) = (Vec::new(), Vec::new());
    for (index, input) in item.sig.inputs.iter_mut().enumerate() {
        let syn::FnArg::Typed(input) = input else { continue };
        let name = match &*input.pat {
            syn::Pat::Ident(pat) => pat.ident.clone(),
            _ => names::hidden(&format!("argument{index}")),
        };
        *input.pat = parse_quote!(#name);
        types.push(input.ty.clone());
        arguments.push(name);
    }
    let result = match output {
        syn::ReturnType::Default => quote!(-> ()),
        written => written.to_token_stream(),
    };
    let name = &item.sig.ident;
    let block =
        std::mem::replace(&mut *item.block, parse_quote!({ (#name::BODY)(#(#arguments),*) }));
    item.attrs.push(parse_quote!(#[allow(clippy::used_underscore_binding, non_snake_case)]));
    quote! {
        #(#lints)*
        #[allow(clippy::type_complexity)]
        const BODY: fn(#(#types),*) #output = |#parameters| #result #block;
        #[allow(dead_code)]
        const CHECKED: usize = { let _ = Self::BODY; 0 };
    }
}
