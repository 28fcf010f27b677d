//! The rules that make a `macro_rules!` hand its expansions back.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::ItemMacro;

/// Starts a request. A macro without the rules refuses it, and rustc then shows this text: the
/// second if the macro takes an expression first.
pub(super) fn marker(at: Span) -> TokenStream {
    let text = syn::LitStr::new("put #[device] on the definition of this macro", at);
    quote_spanned!(at=> #text #text)
}

/// Each rule's matcher and transcriber, without their brackets.
#[derive(Clone)]
pub(super) struct Rules(pub Vec<(TokenStream, TokenStream)>);

impl Rules {
    pub fn parse(item: &ItemMacro) -> syn::Result<Self> {
        let groups = item.mac.tokens.clone().into_iter().filter_map(|token| match token {
            TokenTree::Group(group) => Some(group.stream()),
            _ => None,
        });
        let groups: Vec<_> = groups.collect();
        let (rules, []) = groups.as_chunks() else {
            return Err(syn::Error::new_spanned(&item.ident, "a rule of this macro is incomplete"));
        };
        Ok(Self(rules.iter().cloned().map(|[matcher, body]| (matcher, body)).collect()))
    }

    /// The rules that take a request. It passes the variables that the macro has `captured`.
    ///
    /// Each call takes one step, which counts against rustc's recursion limit. So calls that all
    /// match the first rule take one together, unless they could then see each other's variables.
    pub fn handing_back(&self, captured: &[Ident]) -> TokenStream {
        let marker = marker(Span::call_site());
        let variables: Vec<_> = captured.iter().map(metavariable).collect();
        let head = quote! {
            #marker [$($__name:tt)*] [$($__next:tt)*] $__state:tt [#($#variables:ident)*] [$($__done:tt)*]
        };
        let together =
            self.0.first().filter(|(_, body)| !may_declare(body)).map(|(matcher, body)| {
                (quote!($($__at:literal [#matcher])*), quote!($($__at { #body })*))
            });
        let (matchers, bodies) = together.unzip();
        let singly = self.0.iter().map(|(matcher, body)| {
            quote! {
                (#head $__at:literal [#matcher] $($__rest:tt)*) => {
                    $($__name)*! {
                        #marker [$($__name)*] [$($__next)*] $__state [#($#variables)*]
                        [$($__done)* $__at { #body }] $($__rest)*
                    }
                };
            }
        });
        quote! {
            (#head #matchers) => { $($__next)*! { $__state $($__done)* #bodies } };
            #(#singly)*
            // No rule matches, and rustc says so.
            (#head $__at:literal [$($__arguments:tt)*] $($__rest:tt)*) => {
                $($__name)*! { $($__arguments)* }
            };
        }
    }
}

pub(super) fn metavariable(captured: &Ident) -> Ident {
    format_ident!("__captured_{}", captured, span = Span::call_site())
}

/// Whether an expansion may leave a variable in the scope of its call.
fn may_declare(body: &TokenStream) -> bool {
    let mut is_repetition = false;
    body.clone().into_iter().any(|token| {
        let after_dollar = std::mem::replace(&mut is_repetition, is_punct(&token, '$'));
        match &token {
            TokenTree::Ident(word) => word == "let",
            TokenTree::Group(group) if after_dollar || group.delimiter() == Delimiter::None => {
                may_declare(&group.stream())
            }
            other => is_punct(other, '!'),
        }
    })
}

pub(super) fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

pub(super) fn regrouped(group: &Group, inside: TokenStream) -> TokenTree {
    let mut copy = Group::new(group.delimiter(), inside);
    copy.set_span(group.span());
    copy.into()
}
