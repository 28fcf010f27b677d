//! The derives of `std` that a `#[device]` type has.
//!
//! Only a derived impl can be repeated for the device: one that the user or another crate's derive
//! wrote may mean anything.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{DeriveInput, Path, Token};

use crate::context::{Context, allow_lints};
use crate::names;

const MIRRORED: [&str; 6] = ["Clone", "Copy", "PartialEq", "Eq", "PartialOrd", "Ord"];

#[derive(Default)]
pub(super) struct Derives {
    built_in: Vec<Path>,
    pub has_device_copy: bool,
}

impl Derives {
    pub fn of(item: &DeriveInput) -> Self {
        let lists = item.attrs.iter().filter(|attr| names::last(attr.path()) == "derive");
        let paths: Vec<Path> = lists
            .flat_map(|list| list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated))
            .flatten()
            .collect();
        let has_device_copy = paths.iter().any(|path| names::last(path) == "DeviceCopy");
        let is_built_in = |path: &Path| {
            let is_from_std =
                path.segments.first().is_some_and(|it| it.ident == "std" || it.ident == "core");
            MIRRORED.contains(&names::last(path).as_str())
                && (is_from_std || path.get_ident().is_some())
        };
        Self { built_in: paths.into_iter().filter(is_built_in).collect(), has_device_copy }
    }

    pub fn has(&self, name: &str) -> bool {
        self.built_in.iter().any(|path| names::last(path) == name)
    }

    /// Fails to compile if a bare name is not that of `std`'s derive: it is then ambiguous.
    pub fn check(&self, cx: &Context) -> Option<TokenStream> {
        let bare = |name| self.built_in.iter().find(|path| path.is_ident(name));
        if !MIRRORED.iter().any(|name| bare(name).is_some()) {
            return None;
        }
        let (runtime, allow) = (cx.runtime(), allow_lints());
        let derives = MIRRORED.iter().map(|name| {
            let built_in = syn::Ident::new(name, proc_macro2::Span::call_site());
            bare(name).map_or_else(|| quote!(::core::prelude::v1::#built_in), |path| quote!(#path))
        });
        Some(quote! {
            #allow
            const _: () = {
                use #runtime::derived::built_in::*;
                #[derive(#(#derives),*)]
                struct OnlyTheDerivesOfStdGoByTheirBareNames;
            };
        })
    }
}
