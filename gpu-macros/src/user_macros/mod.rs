//! The user's own `macro_rules!` in device code.
//!
//! A macro cannot see another's expansion, so it asks for it. In place of the item, it emits one
//! call of the user's macro, with the arguments of its calls and the whole item. `#[device]` has given
//! that macro rules which match those with the user's own matchers, and hand the expansions and the
//! item to `expanded!`. That puts them in and starts again, until no call is left. rustc does the
//! matching and the transcribing, so hygiene is Rust's.

mod calls;
mod local;
mod rules;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Item, ItemMacro, LitInt, Macro, parse_quote};

use self::calls::{Replacement, visit_calls};
use self::rules::Rules;
use crate::context::Context;
use crate::{closure, device, groups, kernel, names};

/// The macros of `std` that device code has, and those that it refuses by name.
const BUILT_IN: &str = "print println eprint eprintln panic unreachable todo unimplemented assert \
    assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne matches cfg line column file \
    stringify concat module_path env include_bytes include_str vec format format_args write writeln \
    dbg compile_error thread_local device_closure";

/// Stands where a call stood, with its number.
const PLACEHOLDER: &str = "__gpu_expansion";

/// The macro that goes on once the expansions are in.
#[derive(Clone, Copy)]
pub enum Entry {
    Kernel,
    Device,
    Closure,
}

/// `#[device]` on a `macro_rules!`.
pub fn definition(mut item: ItemMacro) -> syn::Result<TokenStream> {
    let (added, own) = (Rules::parse(&item)?.handing_back(&[]), &item.mac.tokens);
    item.mac.tokens = quote!(#added #own);
    Ok(item.into_token_stream())
}

fn is_built_in(call: &Macro) -> bool {
    let mut modules = call.path.segments.iter().rev().skip(1);
    modules.all(|module| module.ident == "std" || module.ident == "core")
        && BUILT_IN.split_whitespace().any(|name| name == names::last(&call.path))
}

/// What to emit in place of `item` if it still calls a macro of the user's.
pub fn prepare(
    cx: &Context,
    entry: Entry,
    options: &TokenStream,
    item: &mut Item,
) -> Option<TokenStream> {
    let mut asked: Option<(syn::Path, Option<local::Definition>)> = None;
    let mut arguments = Vec::new();
    visit_calls(cx, item, &mut |call, definition| {
        let (path, first) = asked.get_or_insert_with(|| (call.path.clone(), definition.cloned()));
        let is_same = path.to_token_stream().to_string() == call.path.to_token_stream().to_string()
            && first.as_ref().map(|it| it.number) == definition.map(|it| it.number);
        if is_same {
            let number = Literal::usize_unsuffixed(arguments.len());
            let (name, own) =
                (Ident::new(PLACEHOLDER, Span::call_site()), groups::visible(call.tokens.clone()));
            arguments.push(quote!(#number [#own]));
            (call.path, call.tokens) = (name.into(), quote!(#number));
        }
        None
    });
    let Some((mut path, definition)) = asked else {
        local::finish(cx, item);
        return None;
    };

    let (mut hoisted, mut captured) = (None, Vec::new());
    if let Some(definition) = definition {
        let (name, item) = definition.hoisted();
        (path, hoisted, captured) = (parse_quote!(#name), Some(item), definition.captured);
    }
    let (runtime, marker) = (cx.runtime(), rules::marker(syn::spanned::Spanned::span(&path)));
    let (entry, cfgs) = (entry as u8, calls::cfgs(item));
    Some(quote! {
        #hoisted
        #(#cfgs)*
        #path! {
            #marker [#path] [#runtime::expanded] { #entry (#options) #item } [#(#captured)*] []
            #(#arguments)*
        }
    })
}

/// `expanded!`: the item, and then each call's number and expansion.
pub fn resume(cx: &Context, input: TokenStream) -> syn::Result<TokenStream> {
    let parser = |input: ParseStream| {
        let (state, options);
        syn::braced!(state in input);
        let entry: u8 = state.parse::<LitInt>()?.base10_parse()?;
        syn::parenthesized!(options in state);
        let mut expansions = Vec::new();
        while !input.is_empty() {
            let expansion;
            input.parse::<syn::Lit>()?;
            syn::braced!(expansion in input);
            expansions.push(groups::open_fragments(expansion.parse()?));
        }
        Ok((entry, options.parse::<TokenStream>()?, state.parse::<TokenStream>()?, expansions))
    };
    let (entry, options, item, expansions) = parser.parse2(input)?;

    let mut item = groups::parse_item(item)?;
    visit_calls(cx, &mut item, &mut |call, _| {
        let number: LitInt = call.parse_body().ok().filter(|_| call.path.is_ident(PLACEHOLDER))?;
        expansions.get(number.base10_parse::<usize>().ok()?).cloned().map(Replacement)
    });
    match [Entry::Kernel, Entry::Device, Entry::Closure][usize::from(entry).min(2)] {
        Entry::Kernel => kernel::expand(cx, options, item.into_token_stream()),
        Entry::Device => device::expand(cx, options, item.into_token_stream()),
        Entry::Closure => closure::expand_item(cx, options, item),
    }
}
