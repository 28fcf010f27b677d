//! Fields and variants under `#[cfg]`, which an attribute macro gets before rustc has decided.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, DataEnum, DeriveInput, FieldsNamed, FieldsUnnamed, Meta, Token};

use crate::context::Context;

/// The type once for each answer to its first condition, for `#[device]` to go on with one.
pub(super) fn decide_first(cx: &Context, item: &DeriveInput) -> Option<TokenStream> {
    let [(condition, with), (_, without)] = [true, false].map(|holds| {
        let (mut decision, mut item) = (Decision { condition: None, holds }, item.clone());
        decision.visit_data_mut(&mut item.data);
        (decision.condition, item)
    });
    let (condition, runtime, option) = (condition?, cx.runtime(), cx.crate_option());
    Some(quote! {
        #[cfg(all(#condition))] #[#runtime::device(#option)] #with
        #[cfg(not(all(#condition)))] #[#runtime::device(#option)] #without
    })
}

struct Decision {
    condition: Option<TokenStream>,
    holds: bool,
}

impl Decision {
    fn apply<T>(
        &mut self,
        members: &mut Punctuated<T, Token![,]>,
        attrs: fn(&mut T) -> &mut Vec<Attribute>,
    ) {
        for mut member in std::mem::take(members) {
            let decided = attrs(&mut member).extract_if(.., |attr| self.decides(attr)).count();
            if decided == 0 || self.holds {
                members.push(member);
            }
        }
    }

    fn decides(&mut self, attr: &Attribute) -> bool {
        let Meta::List(list) = &attr.meta else { return false };
        list.path.is_ident("cfg")
            && self.condition.get_or_insert_with(|| list.tokens.clone()).to_string()
                == list.tokens.to_string()
    }
}

impl VisitMut for Decision {
    fn visit_data_enum_mut(&mut self, data: &mut DataEnum) {
        self.apply(&mut data.variants, |variant| &mut variant.attrs);
        visit_mut::visit_data_enum_mut(self, data);
    }

    fn visit_fields_named_mut(&mut self, fields: &mut FieldsNamed) {
        self.apply(&mut fields.named, |field| &mut field.attrs);
    }

    fn visit_fields_unnamed_mut(&mut self, fields: &mut FieldsUnnamed) {
        self.apply(&mut fields.unnamed, |field| &mut field.attrs);
    }
}
