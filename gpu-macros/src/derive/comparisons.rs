//! The device's side of a derived `PartialEq`, `PartialOrd` and `Ord`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Data, ItemImpl, parse_quote};

use super::{Shape, Variant};
use crate::context::Context;
use crate::options::DeviceOptions;
use crate::{device, source};

pub(super) fn implement(cx: &Context, shape: &Shape) -> TokenStream {
    let is_derived = derived(cx, shape);
    let mut impls = Vec::new();
    if is_derived("PartialEq") {
        impls.push((quote!(PartialEq), equality(shape)));
        if is_derived("PartialOrd")
            && let Some(order) = order(shape)
        {
            impls.push((quote!(PartialOrd), order));
            impls.extend(is_derived("Ord").then(|| (quote!(Ord), TokenStream::new())));
        }
    }
    let runtime = cx.runtime();
    let options = DeviceOptions { library: true, mirror: true, ..DeviceOptions::default() };
    let expanded = impls.into_iter().map(|(name, method)| {
        let mut generics = shape.item.generics.clone();
        let clause = generics.make_where_clause();
        for param in shape.item.generics.type_params().map(|param| &param.ident) {
            clause.predicates.push(parse_quote!(#param: ::core::cmp::#name));
        }
        // If a field has no such impl, only a comparison in a kernel is an error. The binder
        // keeps rustc from rejecting a bound that is plainly false.
        for ty in shape.types().filter(|ty| !matches!(ty, syn::Type::Reference(_))) {
            clause.predicates.push(parse_quote!(for<'__any> #ty: #runtime::mirror::#name));
        }
        let (ty, (impl_generics, arguments, clause)) =
            (&shape.item.ident, generics.split_for_impl());
        let item: ItemImpl =
            parse_quote!(impl #impl_generics #name for #ty #arguments #clause { #method });
        device::implementation(cx, &options, item)
    });
    expanded.collect()
}

/// Says whether the item derives a trait.
pub(super) fn derived(cx: &Context, shape: &Shape) -> impl Fn(&str) -> bool {
    let text = derived_traits(cx, shape);
    move |name| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

/// The text of the item's `#[derive]` lists.
///
/// An impl that the user wrote may mean anything, so only a derived one can be repeated for the
/// device. A derive macro is not shown the list that names it nor those before, so they are read
/// from the file. If that fails, a comparison in a kernel is a compile error.
fn derived_traits(cx: &Context, shape: &Shape) -> String {
    let later = shape.item.attrs.iter().filter(|attr| attr.path().is_ident("derive"));
    let mut text: String = later.map(|attr| attr.meta.to_token_stream().to_string()).collect();
    let Some(span) = source::compiler_span(Span::call_site()) else { return text };
    let lines = cx.files.lines(span);
    let Some((line, before)) = lines.get(..span.line()).and_then(<[_]>::split_last) else {
        return text;
    };
    let column = line.char_indices().nth(span.column() - 1).map_or(line.len(), |(at, _)| at);
    let before = before.join("\n") + "\n" + &line[..column];
    let after = line[column..].to_owned() + "\n" + &lines[span.line()..].join("\n");

    // The rest of the macro's own list, then each list that stands right before it.
    let is_list = |list: &str| {
        list.chars().all(|c| c.is_alphanumeric() || c.is_whitespace() || "_:,".contains(c))
    };
    let is_comment =
        |earlier: &str| earlier.rsplit('\n').next().is_some_and(|it| it.contains("//"));
    let mut before = before + after.split_once(')').map_or("", |(rest, _)| rest);
    while let Some((earlier, list)) = before
        .rsplit_once("#[derive(")
        .filter(|(earlier, list)| is_list(list) && !is_comment(earlier))
    {
        text = text + " " + list;
        let Some(earlier) = earlier.trim_end().strip_suffix(")]") else { break };
        before = earlier.to_owned();
    }
    text
}

fn equality(shape: &Shape) -> TokenStream {
    let body = if shape.is_fieldless() {
        quote!((*self as i64) == (*other as i64))
    } else {
        let arms = shape.variants.iter().map(|variant| {
            let ((left, a), (right, b)) = (variant.pattern("left"), variant.pattern("right"));
            quote!((#left, #right) => true #(&& *#a == *#b)*,)
        });
        quote!(match (self, other) { #(#arms)* _ => false })
    };
    quote!(fn eq(&self, other: &Self) -> bool { #body })
}

/// There is none for an enum with fields whose variants may be numbered out of order.
fn order(shape: &Shape) -> Option<TokenStream> {
    let body = if shape.is_fieldless() {
        quote!((*self as i64).partial_cmp(&(*other as i64)))
    } else if let Data::Enum(data) = &shape.item.data
        && data.variants.iter().any(|variant| variant.discriminant.is_some())
    {
        return None;
    } else {
        let equal = quote!(::core::option::Option::Some(::core::cmp::Ordering::Equal));
        let alike = shape.variants.iter().map(|variant| {
            let ((left, a), (right, b)) = (variant.pattern("left"), variant.pattern("right"));
            quote!((#left, #right) => {
                #(match ::core::cmp::PartialOrd::partial_cmp(#a, #b) {
                    #equal => {}
                    decided => return decided,
                })*
                #equal
            })
        });
        // Of two variants, the one that is met first is the lesser.
        let unlike = shape.variants.iter().filter(|_| shape.is_enum).map(|Variant { path, .. }| {
            quote! {
                (#path { .. }, _) => ::core::option::Option::Some(::core::cmp::Ordering::Less),
                (_, #path { .. }) => ::core::option::Option::Some(::core::cmp::Ordering::Greater),
            }
        });
        quote!(match (self, other) { #(#alike)* #(#unlike)* })
    };
    Some(quote! {
        fn partial_cmp(&self, other: &Self) -> ::core::option::Option<::core::cmp::Ordering> { #body }
    })
}
