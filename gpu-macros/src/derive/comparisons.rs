//! The device's side of a derived `PartialEq`, `PartialOrd` and `Ord`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Data, ItemImpl, Type, parse_quote};

use super::{Derives, Shape};
use crate::context::Context;
use crate::device;
use crate::options::DeviceOptions;

pub(super) fn implement(cx: &Context, shape: &Shape, derives: &Derives) -> TokenStream {
    let runtime = cx.runtime();
    let ordering = quote!(::core::cmp::Ordering);
    let mut impls = Vec::new();
    if derives.has("PartialEq") {
        let body = equality(cx, shape);
        impls.push((quote!(PartialEq), None, quote!(fn eq(&self, other: &Self) -> bool { #body })));
    }
    if derives.has("PartialOrd") && has_known_order(shape) {
        let equal = quote!(::core::option::Option::Some(#ordering::Equal));
        let body = order(cx, shape, &quote!(::core::cmp::PartialOrd::partial_cmp), &equal);
        let method = quote! {
            fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#ordering> { #body }
        };
        impls.push((quote!(PartialOrd), Some(quote!(#runtime::mirror::PartialEq)), method));
    }
    if derives.has("Ord") && has_known_order(shape) {
        let body = order(cx, shape, &quote!(::core::cmp::Ord::cmp), &quote!(#ordering::Equal));
        let method = quote!(fn cmp(&self, other: &Self) -> #ordering { #body });
        let above = quote!(#runtime::mirror::PartialOrd + ::core::cmp::Eq);
        impls.push((quote!(Ord), Some(above), method));
    }
    let options = DeviceOptions { library: true, mirror: true, ..DeviceOptions::default() };
    let expanded = impls.into_iter().map(|(name, supertraits, method)| {
        let mut generics = shape.item.generics.clone();
        let (ty, arguments) = (&shape.item.ident, shape.item.generics.split_for_impl().1);
        let clause = generics.make_where_clause();
        for param in shape.item.generics.type_params().map(|param| &param.ident) {
            clause.predicates.push(parse_quote!(#param: ::core::cmp::#name));
        }
        // If a field has no such impl, only a comparison in a kernel is an error. The binder
        // keeps rustc from rejecting a bound that is plainly false.
        for ty in shape.types().filter(|ty| !matches!(ty, Type::Reference(_))) {
            clause.predicates.push(parse_quote!(for<'__any> #ty: #runtime::mirror::#name));
        }
        if let Some(supertraits) = supertraits {
            clause.predicates.push(parse_quote!(for<'__any> #ty #arguments: #supertraits));
        }
        let (impl_generics, _, clause) = generics.split_for_impl();
        let item: ItemImpl =
            parse_quote!(impl #impl_generics #name for #ty #arguments #clause { #method });
        device::implementation(cx, &options, item, true)
    });
    expanded.collect()
}

/// Not that of an enum whose description lacks its discriminants: they are explicit beside fields,
/// or may not fit an `i128`.
fn has_known_order(shape: &Shape) -> bool {
    let Data::Enum(data) = &shape.item.data else { return true };
    let mut reprs = shape.item.attrs.iter().filter(|attr| attr.path().is_ident("repr"));
    data.variants.iter().all(|variant| variant.discriminant.is_none())
        || (shape.is_fieldless()
            && !reprs.any(|it| it.to_token_stream().to_string().contains("u128")))
}

fn equality(cx: &Context, shape: &Shape) -> TokenStream {
    let runtime = cx.runtime();
    if shape.is_fieldless() {
        return quote!(#runtime::derived::rank(self) == #runtime::derived::rank(other));
    }
    let arms = shape.variants.iter().map(|variant| {
        let ((left, a), (right, b)) = (variant.pattern("left"), variant.pattern("right"));
        let mut order = Vec::from_iter(0..variant.types.len());
        order.sort_by_key(|&at| !is_compared_first(variant.types[at]));
        let (a, b) = (order.iter().map(|&at| &a[at]), order.iter().map(|&at| &b[at]));
        quote!((#left, #right) => true #(&& *#a == *#b)*,)
    });
    quote!(match (self, other) { #(#arms)* _ => false })
}

/// rustc's derive starts with the fields whose types are spelt like these.
fn is_compared_first(ty: &Type) -> bool {
    let scalars = "i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f16 f32 f64 f128 char bool";
    match ty {
        Type::Reference(reference) => is_compared_first(&reference.elem),
        Type::Group(group) => is_compared_first(&group.elem),
        Type::Tuple(tuple) => tuple.elems.is_empty(),
        Type::Path(ty) => ty.qself.is_none() && scalars.split(' ').any(|it| ty.path.is_ident(it)),
        _ => false,
    }
}

/// Two values of one variant are ordered by their first fields that are not `equal`.
fn order(cx: &Context, shape: &Shape, compare: &TokenStream, equal: &TokenStream) -> TokenStream {
    let runtime = cx.runtime();
    let alike =
        shape.variants.iter().filter(|it| !shape.is_enum || !it.types.is_empty()).map(|variant| {
            let ((left, a), (right, b)) = (variant.pattern("left"), variant.pattern("right"));
            quote!((#left, #right) => {
                #(match #compare(#a, #b) {
                    #equal => {}
                    decided => return decided,
                })*
                #equal
            })
        });
    let unlike = shape.is_enum.then(
        || quote!(_ => #compare(&#runtime::derived::rank(self), &#runtime::derived::rank(other)),),
    );
    quote!(match (self, other) { #(#alike)* #unlike })
}
