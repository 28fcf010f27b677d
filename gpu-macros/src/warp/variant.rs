//! Which variant a constructor or a pattern names.

use proc_macro2::{Ident, TokenStream};
use quote::{quote, quote_spanned};
use syn::{Pat, PatIdent, Path};

use super::Lowering;
use crate::names;

impl Lowering<'_> {
    /// Live code for the variant, if its spelling says which it is.
    pub(super) fn spelled_variant(&self, path: &Path, is_qualified: bool) -> Option<TokenStream> {
        let name = names::last(path);
        if self.request.options.library || is_qualified || path.is_ident("Self") {
            return Some(quote!(__gpu::VariantRef::Named(#name)));
        }
        let is_of_option = (name == "Some" || name == "None") && !names::has_capital_owner(path);
        is_of_option.then(|| quote!(__gpu::VariantRef::OfOption(#name)))
    }
}

/// Live code that asks the host for the variant that `path` and its `fields` match. `slot` has the
/// type of the struct or the enum.
pub(super) fn resolved_variant(slot: &Ident, path: &Path, fields: &TokenStream) -> TokenStream {
    let (value, name) = (names::hidden("value"), names::last(path));
    let spelled =
        if names::has_capital_owner(path) { quote!(Named(#name)) } else { quote!(Unknown) };
    quote_spanned! {slot.span()=>
        #slot.variant(
            __gpu::VariantRef::#spelled,
            |#value| match *#value { #path #fields => true, _ => false },
        )
    }
}

/// A pattern for the same value as `pat`, which only binds `name` where `inner` stands in it.
pub(super) fn binding_at(pat: &Pat, inner: &Pat, name: &Ident) -> Option<TokenStream> {
    if std::ptr::eq(pat, inner) {
        return Some(quote!(#name));
    }
    let within = |pat| binding_at(pat, inner, name);
    match pat {
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Ident(PatIdent { subpat: Some((_, pat)), .. }) => within(pat),
        Pat::Or(alternatives) => alternatives.cases.iter().find_map(within),
        Pat::Reference(reference) => {
            let (mutable, inner) = (reference.mutability, within(&reference.pat)?);
            Some(quote!(&#mutable #inner))
        }
        Pat::Struct(fields) => fields.fields.iter().find_map(|field| {
            let (path, member, inner) = (&fields.path, &field.member, within(&field.pat)?);
            Some(quote!(#path { #member: #inner, .. }))
        }),
        Pat::Tuple(tuple) => among(&tuple.elems, inner, name).map(|items| quote!((#items))),
        Pat::Slice(slice) => among(&slice.elems, inner, name).map(|items| quote!([#items])),
        Pat::TupleStruct(syn::PatTupleStruct { path, elems, .. }) => {
            among(elems, inner, name).map(|items| quote!(#path(#items)))
        }
        _ => None,
    }
}

fn among<'p>(
    items: impl IntoIterator<Item = &'p Pat>,
    inner: &Pat,
    name: &Ident,
) -> Option<TokenStream> {
    let (mut tokens, mut is_found) = (TokenStream::new(), false);
    for item in items {
        let found = binding_at(item, inner, name);
        is_found |= found.is_some();
        let item = found.unwrap_or_else(|| if is_rest(item) { quote!(..) } else { quote!(_) });
        tokens.extend(quote!(#item,));
    }
    is_found.then_some(tokens)
}

fn is_rest(pat: &Pat) -> bool {
    match pat {
        Pat::Ident(PatIdent { subpat: Some((_, pat)), .. }) => is_rest(pat),
        other => matches!(other, Pat::Rest(_)),
    }
}
