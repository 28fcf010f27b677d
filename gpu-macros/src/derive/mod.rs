//! Structs and enums in device code: `#[derive(DeviceCopy)]`, and `#[device]` on a type.

mod comparisons;
mod conditional;
mod list;
mod memory;
mod value;
mod witness;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Data, DeriveInput, Fields, Generics, Member, Type, parse_quote};

use self::list::Derives;
use crate::context::{Context, allow_lints};
use crate::options::DeviceOptions;
use crate::{bounds, names};

pub fn device_copy(cx: &Context, item: TokenStream) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    let shape = Shape::new(&item)?;
    if let Some(lifetime) = item.generics.lifetimes().next() {
        let help =
            "put `#[device]` on the type instead: it can then be a local, but not live in memory";
        cx.error(lifetime, "a type with references cannot be `DeviceCopy`", help);
        return Ok(value::implement(
            cx,
            &shape,
            Some((&DeviceOptions::default(), &Derives::default())),
        ));
    }
    let (value, memory) = (value::implement(cx, &shape, None), memory::implement(cx, &shape));
    let witness = witness::implement(cx, &shape);
    Ok(quote!(#value #memory #witness))
}

/// `#[device]` on a type. Unless it also derives `DeviceCopy` it is for locals only, and may
/// therefore hold references and closures.
pub fn local_type(
    cx: &Context,
    options: &DeviceOptions,
    tokens: TokenStream,
) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(tokens)?;
    if let Some(either) = conditional::decide_first(cx, &item) {
        return Ok(either);
    }
    let shape = Shape::new(&item)?;
    let derives = Derives::of(&item);
    let (check, comparisons) = (derives.check(cx), comparisons::implement(cx, &shape, &derives));
    if derives.has_device_copy {
        return Ok(quote!(#item #check #comparisons));
    }
    let value = value::implement(cx, &shape, Some((options, &derives)));
    let clone = (!options.library && derives.has("Clone")).then(|| derived_clone(cx, &shape));
    // Device code runs no destructors. The two impls conflict if the type has one.
    let (name, (generics, arguments, clause)) = (&item.ident, item.generics.split_for_impl());
    let refusal = Ident::new("DeviceCodeCannotRunDrop", name.span());
    let own = quote_spanned!(name.span()=> impl #generics #refusal for #name #arguments #clause {});
    let allow = allow_lints();
    Ok(quote! {
        #item #check #value #comparisons #clone
        #allow
        const _: () = {
            trait #refusal {}
            #[allow(drop_bounds)]
            impl<T: ::core::ops::Drop> #refusal for T {}
            #own
        };
    })
}

/// A derived `Clone` is a copy, unless a field may have a `Clone` of the user's.
fn derived_clone(cx: &Context, shape: &Shape) -> TokenStream {
    let runtime = cx.runtime();
    let mut generics = shape.item.generics.clone();
    let (callables, mut copies) = (bounds::callables(&generics), Vec::new());
    let duplicable = quote!(#runtime::mirror::Duplicable);
    for ty in shape.types().filter(|ty| !matches!(ty, Type::Reference(_))) {
        let is_range = matches!(ty, Type::Path(ty)
            if ["Range", "RangeInclusive", "RangeFrom"].contains(&names::last(&ty.path).as_str()));
        let bound = if is_range { duplicable.clone() } else { quote!(::core::marker::Copy) };
        if !is_range && !callables.iter().any(|name| bounds::mentions(ty.to_token_stream(), name)) {
            generics
                .make_where_clause()
                .predicates
                .push(parse_quote!(for<'__any> #ty: #runtime::Value));
            copies.push(ty);
        }
        // The binder keeps rustc from rejecting a bound that is plainly false.
        generics.make_where_clause().predicates.push(parse_quote!(for<'__any> #ty: #bound));
    }
    let (allow, name) = (allow_lints(), &shape.item.ident);
    let (generics, arguments, clause) = generics.split_for_impl();
    quote! {
        #allow
        impl #generics #duplicable for #name #arguments #clause {
            fn clones_as_copy() -> bool {
                true #(&& #runtime::clones_as_copy::<#copies>())*
            }
        }
    }
}

/// A struct, as one variant, or an enum.
struct Shape<'a> {
    item: &'a DeriveInput,
    variants: Vec<Variant<'a>>,
    is_enum: bool,
    /// From `#[repr(align(N))]`.
    align: usize,
}

struct Variant<'a> {
    name: &'a Ident,
    /// `Self` or `Self::Name`.
    path: TokenStream,
    members: Vec<Member>,
    types: Vec<&'a Type>,
}

impl<'a> Variant<'a> {
    fn new(name: &'a Ident, path: TokenStream, fields: &'a Fields) -> Self {
        let types = fields.iter().map(|field| &field.ty).collect();
        Self { name, path, members: fields.members().collect(), types }
    }

    /// A pattern that binds every field, and the variables, whose names start with `stem`.
    fn pattern(&self, stem: &str) -> (TokenStream, Vec<Ident>) {
        let (path, members) = (&self.path, &self.members);
        let names: Vec<_> = (0..members.len()).map(|at| format_ident!("__{stem}{at}")).collect();
        (quote!(#path { #(#members: #names),* }), names)
    }
}

impl<'a> Shape<'a> {
    fn new(item: &'a DeriveInput) -> syn::Result<Self> {
        let refuse = |message| Err(syn::Error::new_spanned(&item.ident, message));
        let variants = match &item.data {
            Data::Struct(data) => vec![Variant::new(&item.ident, quote!(Self), &data.fields)],
            Data::Enum(data) if data.variants.is_empty() => {
                return refuse("an enum without variants has no values\nhelp: use a unit struct");
            }
            Data::Enum(data) => {
                let variant = |v: &'a syn::Variant| {
                    let name = &v.ident;
                    Variant::new(name, quote!(Self::#name), &v.fields)
                };
                data.variants.iter().map(variant).collect()
            }
            Data::Union(_) => {
                return refuse(
                    "a union cannot be used in device code\nhelp: use an enum, or `to_bits`",
                );
            }
        };
        let is_enum = matches!(item.data, Data::Enum(_));
        Ok(Self { item, variants, is_enum, align: alignment(item)? })
    }

    fn types(&self) -> impl Iterator<Item = &'a Type> {
        self.variants.iter().flat_map(|variant| variant.types.iter().copied())
    }

    fn is_fieldless(&self) -> bool {
        self.is_enum && self.types().next().is_none()
    }

    /// The size of an enum's tag. One without fields is as large as on the host, so that a
    /// `#[repr(C)]` struct that holds it is too.
    fn tag_bytes(&self) -> TokenStream {
        match self.variants.len() {
            _ if !self.is_enum => quote!(0),
            _ if self.is_fieldless() && self.align == 1 => quote!({
                let size = ::core::mem::size_of::<Self>();
                if size == 0 {
                    1
                } else if size > 8 {
                    8
                } else {
                    size
                }
            }),
            ..=256 => quote!(1),
            _ => quote!(4),
        }
    }

    /// `unsafe impl Trait for Type`, with `bound` on the type parameters that `needs_bound` accepts.
    fn header(&self, bound: &TokenStream, needs_bound: impl Fn(&Ident) -> bool) -> TokenStream {
        let mut generics: Generics = self.item.generics.clone();
        for name in self.item.generics.type_params().map(|p| &p.ident).filter(|n| needs_bound(n)) {
            generics.make_where_clause().predicates.push(parse_quote!(#name: #bound));
        }
        let (allow, name) = (allow_lints(), self.item.ident.to_token_stream());
        let (impl_generics, arguments, where_clause) = generics.split_for_impl();
        quote!(#[automatically_derived] #allow unsafe impl #impl_generics #bound for #name #arguments #where_clause)
    }
}

fn alignment(item: &DeriveInput) -> syn::Result<usize> {
    let mut align = 1;
    for attr in item.attrs.iter().filter(|attr| attr.path().is_ident("repr")) {
        attr.parse_nested_meta(|meta| {
            if meta.path.is_ident("packed") {
                return Err(meta.error(
                    "a packed type cannot be used in device code, where every access is aligned\n\
                     help: remove `packed`, and order the fields by size",
                ));
            }
            if meta.path.is_ident("align") {
                let number;
                syn::parenthesized!(number in meta.input);
                align = number.parse::<syn::LitInt>()?.base10_parse()?;
            }
            Ok(())
        })?;
    }
    Ok(align)
}
