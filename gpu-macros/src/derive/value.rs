//! The impl of `Value`: the type's description, and that of a constant.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, Type, Visibility, parse_quote};

use super::{Derives, Shape};
use crate::context::{Context, allow_lints};
use crate::options::DeviceOptions;
use crate::{bounds, hiding, names};

/// `attribute` is what `#[device]` was given; a derive has none. In the runtime's library, a parameter
/// named `F` is a closure without a bound that says so.
pub(super) fn implement(
    cx: &Context,
    shape: &Shape,
    attribute: Option<(&DeviceOptions, &Derives)>,
) -> TokenStream {
    let library = attribute.is_some_and(|(options, _)| options.library);
    let runtime = cx.runtime();
    let mut callables = bounds::callables(&shape.item.generics);
    if library {
        callables.push(syn::parse_quote!(F));
    }
    let is_opaque = |ty: &Type| callables.iter().any(|f| bounds::mentions(ty.to_token_stream(), f));
    // The functions that describe a field's type and a constant of it, and that make one up.
    let functions = |ty: &Type| {
        let (span, mut params) = (ty.span(), shape.item.generics.type_params());
        let runtime = cx.runtime_at(span);
        if is_opaque(ty) {
            (
                quote!(<#runtime::Opaque as #runtime::Value>::ty),
                quote!((|_| #runtime::Constant::Unknown)),
                quote!((|_| #runtime::None::<#runtime::Box<#ty>>)),
            )
        } else if attribute.is_none()
            && !params.any(|p| bounds::mentions(ty.to_token_stream(), &p.ident))
        {
            let both = quote_spanned!(span=> <#ty as #runtime::DeviceCopy>::DESCRIBED);
            (quote!(#both.0), quote!((#both.1)), quote!((#both.2)))
        } else {
            let value = quote_spanned!(span=> <#ty as #runtime::Value>);
            (quote!(#value::ty), quote!(#value::constant), quote!(#value::sample))
        }
    };

    let variants = shape.variants.iter().map(|variant| {
        let (name, path) = (variant.name.unraw().to_string(), &variant.path);
        let discriminant = if shape.is_fieldless() { quote!(#path {} as i128) } else { quote!(0) };
        let names = variant.members.iter().map(names::member);
        let types = variant.types.iter().map(|ty| functions(ty).0);
        quote!((#name, #discriminant, &[#((#names, #types)),*]))
    });
    let constants = shape.variants.iter().enumerate().map(|(index, variant)| {
        let (_, names) = variant.pattern("field");
        let (path, members) = (&variant.path, &variant.members);
        let pattern = quote!(#path { #(#members: ref #names),* });
        let constants = variant.types.iter().map(|ty| functions(ty).1);
        quote!(#pattern => #runtime::Constant::fields(#index, [#(#constants(#names)),*]))
    });
    let samples = shape.variants.iter().enumerate().map(|(index, variant)| {
        let (path, members) = (&variant.path, &variant.members);
        let samples = variant.types.iter().map(|ty| functions(ty).2);
        quote!(#index => #path { #(#members: *#samples(__sampler)?),* })
    });
    let (count, is_enum) = (shape.variants.len(), shape.is_enum);
    let variant =
        if is_enum && count > 0 { quote!(__sampler.variant(#count)) } else { quote!(0_usize) };
    let sample = (!library).then(|| {
        quote! {
            #[inline]
            fn sample(__sampler: &mut #runtime::Sampler) -> ::core::option::Option<#runtime::Box<Self>> {
                #runtime::Some(#runtime::Box::new(match #variant { #(#samples,)* _ => return #runtime::None }))
            }
        }
    });
    let facts = facts(cx, shape, attribute);
    let (allow, ident) = (allow_lints(), &shape.item.ident);
    let (generics, arguments, clause) = shape.item.generics.split_for_impl();
    let header = shape.header(&quote!(#runtime::Value), |name| !callables.contains(name), None);
    let prefix = if library { "std::" } else { "" };
    let (name, tag, align) =
        (format!("{prefix}{}", shape.item.ident.unraw()), shape.tag_bytes(), shape.align);
    quote! {
        #allow
        impl #generics #runtime::Named for #ident #arguments #clause {}
        #header {
            const IS_ENUM: bool = #is_enum;
            #sample
            fn ty() -> #runtime::Ty {
                #runtime::Ty::declared(#name, #tag, #align, &[#(#variants),*]).with(#facts)
            }
            fn constant(&self) -> #runtime::Constant {
                match *self { #(#constants,)* }
            }
        }
    }
}

fn facts(
    cx: &Context,
    shape: &Shape,
    attribute: Option<(&DeviceOptions, &Derives)>,
) -> TokenStream {
    let (runtime, item) = (cx.runtime(), shape.item);
    let library = attribute.is_some_and(|(options, _)| options.library);
    let fields = match &item.data {
        Data::Struct(data) if !library => data.fields.iter().zip(data.fields.members()).collect(),
        _ => Vec::new(),
    };
    let restricted = fields.into_iter().filter_map(|(field, member)| {
        let scope = match &field.vis {
            Visibility::Public(_) => return None,
            Visibility::Inherited => "self".to_owned(),
            Visibility::Restricted(scope) => {
                scope.path.to_token_stream().to_string().replace(' ', "")
            }
        };
        let name = names::member(&member);
        Some(quote!((#name, #scope)))
    });
    // Whether a generic type is `Copy` may depend on arguments that no bound here speaks of.
    let unless_copy = match attribute {
        Some((_, derives)) if !derives.has("Copy") => {
            let is_generic = item.generics.type_params().next().is_some();
            if is_generic && !library { quote!(Unknown) } else { quote!(Never) }
        }
        _ => quote!(IfFieldsAre),
    };
    let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
    let hidden = if library {
        quote!(&[])
    } else {
        hiding::in_declaration(cx, &item.generics, &parse_quote!(#name #arguments))
    };
    let impls = impls(cx, shape, attribute);
    let by_field = attribute.is_some() && !library && !shape.is_enum;
    quote!(#runtime::Facts {
        impls: #impls,
        is_passed_by_field: #by_field,
        module: ::core::module_path!(),
        restricted: &[#(#restricted),*],
        copying: {
            use #runtime::NotCopy as _;
            if #runtime::IsCopy::<Self>::ANSWER { #runtime::Copying::Always } else { #runtime::Copying::#unless_copy }
        },
        hidden: #hidden,
    })
}

/// The impls that the lowering finds from a value's type.
fn impls(
    cx: &Context,
    shape: &Shape,
    attribute: Option<(&DeviceOptions, &Derives)>,
) -> TokenStream {
    let runtime = cx.runtime();
    let cloning = match attribute {
        Some((options, _)) if options.library => return quote!(#runtime::Impls::NONE),
        // rustc's derive copies such a type, whatever its fields do.
        Some((_, derives))
            if derives.has("Clone")
                && derives.has("Copy")
                && shape.item.generics.type_params().next().is_none() =>
        {
            quote!(#runtime::Cloning::Copies)
        }
        Some((_, derives)) if derives.has("Clone") => quote!(#runtime::Cloning::Fields),
        _ => {
            quote!(#runtime::Cloning::choose(#runtime::Own::<Self>::CLONE, #runtime::Own::<Self>::SAMPLED))
        }
    };
    let runs_destructor = quote_spanned! {shape.item.ident.span()=>
        ::core::assert!(
            #runtime::Own::<Self>::DROP.is_some() || !#runtime::Own::<Self>::HAS_DROP,
            "kernels cannot run this type's destructor\nhelp: put `#[device]` on its `impl Drop`"
        )
    };
    quote!({
        use #runtime::NoOwn as _;
        const { #runs_destructor };
        #runtime::Impls {
            id: #runtime::identity_of::<Self>(),
            cloning: #cloning,
            deref: #runtime::Own::<Self>::DEREF,
            deref_mut: #runtime::Own::<Self>::DEREF_MUT,
            drop: #runtime::Own::<Self>::DROP,
        }
    })
}
