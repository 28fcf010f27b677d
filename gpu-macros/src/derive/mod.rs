//! Structs and enums in device code: `#[derive(DeviceCopy)]`, and `#[device]` on a type.

mod argument;
mod comparisons;
mod conditional;
mod list;
mod memory;
mod value;
mod witness;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit::Visit;
use syn::{Data, DeriveInput, Fields, Generics, Member, Type, WherePredicate, parse_quote};

use self::list::Derives;
use crate::context::{Context, allow_lints};
use crate::options::{self, DeviceOptions};

pub fn device_copy(cx: &Context, item: TokenStream) -> syn::Result<TokenStream> {
    let item: DeriveInput = syn::parse2(item)?;
    options::parse_derive(cx, &item.attrs);
    let shape = Shape::new(&item)?;
    if let Some(lifetime) = item.generics.lifetimes().next() {
        let help = "put `#[device]` on the type instead: it can then be a local or a parameter, but not live in memory";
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

/// `#[device]` on a type. Unless it also derives `DeviceCopy` it cannot live in memory, and may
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
        let mut item = item.clone();
        if let Some(option) =
            cx.crate_option().filter(|_| options::find(&item.attrs, "device_copy").is_none())
        {
            item.attrs.push(parse_quote!(#[device_copy(#option)]));
        }
        return Ok(quote!(#item #check #comparisons));
    }
    let value = value::implement(cx, &shape, Some((options, &derives)));
    let argument = (!options.library).then(|| argument::implement(cx, &item));
    Ok(quote!(#item #check #value #comparisons #argument))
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

    /// Whether a field has the type parameter outside of a `PhantomData`.
    fn stores(&self, param: &Ident) -> bool {
        struct Search<'s>(&'s Ident, bool);
        impl Visit<'_> for Search<'_> {
            fn visit_path_segment(&mut self, segment: &syn::PathSegment) {
                self.1 |= segment.ident == *self.0;
                if segment.ident != "PhantomData" {
                    syn::visit::visit_path_segment(self, segment);
                }
            }

            fn visit_macro(&mut self, _: &syn::Macro) {
                self.1 = true;
            }
        }
        let mut search = Search(param, false);
        self.types().for_each(|ty| search.visit_type(ty));
        search.1
    }

    /// `unsafe impl Trait for Type`, with `bound` on the stored type parameters that `needs_bound`
    /// accepts, and with `more`.
    fn header(
        &self,
        bound: &TokenStream,
        needs_bound: impl Fn(&Ident) -> bool,
        more: impl IntoIterator<Item = WherePredicate>,
    ) -> TokenStream {
        let mut generics: Generics = self.item.generics.clone();
        let predicates = &mut generics.make_where_clause().predicates;
        for name in self.item.generics.type_params().map(|param| &param.ident) {
            if self.stores(name) && needs_bound(name) {
                predicates.push(parse_quote!(#name: #bound));
            }
        }
        predicates.extend(more);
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
