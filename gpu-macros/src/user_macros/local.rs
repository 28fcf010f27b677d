//! Macros that are defined inside a function.
//!
//! A request stands outside the function, so it gets a copy of the definition. That cannot see the
//! function's variables, so the request passes those that the macro names.

use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Item, ItemMacro, PatIdent, Signature, Stmt, parse_quote};

use super::rules::{Rules, is_punct, metavariable, regrouped};
use crate::context::{Context, allow_lints};
use crate::names;

#[derive(Clone)]
pub(super) struct Definition {
    pub name: Ident,
    /// Tells it from others of its name.
    pub number: usize,
    /// The variables of the function that it names.
    pub captured: Vec<Ident>,
    rules: Rules,
}

impl Definition {
    /// `bound` has the names of the variables before it.
    pub fn of(item: &ItemMacro, number: usize, bound: &[String]) -> Option<Self> {
        let (name, mut rules) = (item.ident.clone()?, Rules::parse(item).ok()?);
        let mut captured = Vec::new();
        for (_, body) in &mut rules.0 {
            let mut own = Vec::new();
            declared(body.clone(), &mut own);
            let outer: Vec<_> = bound.iter().filter(|name| !own.contains(name)).collect();
            *body = capture(body.clone(), &outer, &mut captured);
        }
        Some(Self { name, number, captured, rules })
    }

    /// The copy, and its name.
    pub fn hoisted(&self) -> (Ident, TokenStream) {
        static COPIES: AtomicUsize = AtomicUsize::new(0);
        let name = format_ident!("{}_{}", self.name, COPIES.fetch_add(1, Ordering::Relaxed));
        let (allow, rules) = (allow_lints(), self.rules.handing_back(&self.captured));

        let own = self.rules.0.iter().map(|(matcher, _)| quote!((#matcher) => {};));
        let copy = quote!(#allow macro_rules! #name { #rules #(#own)* });
        (name, copy)
    }
}

/// The names after `let`, `let mut` and `for`.
fn declared(tokens: TokenStream, names: &mut Vec<String>) {
    let mut is_next = false;
    for token in tokens {
        match token {
            TokenTree::Ident(word) if word == "let" || word == "for" => is_next = true,
            TokenTree::Ident(word) if word == "mut" => {}
            TokenTree::Ident(name) if std::mem::take(&mut is_next) => names.push(name.to_string()),
            TokenTree::Group(group) => {
                is_next = false;
                declared(group.stream(), names);
            }
            _ => is_next = false,
        }
    }
}

/// Puts a metavariable in place of each use of an `outer` variable.
fn capture(tokens: TokenStream, outer: &[&String], captured: &mut Vec<Ident>) -> TokenStream {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let has = |at: Option<usize>, wanted| {
        at.and_then(|at| tokens.get(at)).is_some_and(|it| is_punct(it, wanted))
    };
    let replace = |(at, token): (usize, &TokenTree)| {
        let [before, earlier] = [1, 2].map(|back| at.checked_sub(back));
        let is_other_name = (has(before, '.') && !has(earlier, '.'))
            || (has(before, ':') && has(earlier, ':'))
            || has(before, '$')
            || has(before, '\'')
            || has(Some(at + 1), ':')
            || (has(Some(at + 1), '!') && !has(Some(at + 2), '='));
        let is_fragment = has(before, ':') && at >= 3 && has(Some(at - 3), '$');
        match token {
            TokenTree::Ident(name)
                if !is_other_name && !is_fragment && outer.iter().any(|it| name == it) =>
            {
                if !captured.contains(name) {
                    captured.push(name.clone());
                }
                let variable = metavariable(name);
                quote!($#variable)
            }
            TokenTree::Group(group) => {
                regrouped(group, capture(group.stream(), outer, captured)).into()
            }
            other => other.clone().into(),
        }
    };
    tokens.iter().enumerate().map(replace).collect()
}

pub(super) fn parameters(sig: &Signature) -> Vec<String> {
    let mut found = Bindings::default();
    found.visit_signature(sig);
    let names = found.0.iter().map(Ident::to_string);
    names.chain(sig.receiver().map(|_| "self".to_owned())).collect()
}

#[derive(Default)]
struct Bindings(Vec<Ident>);

impl Visit<'_> for Bindings {
    fn visit_pat_ident(&mut self, pat: &PatIdent) {
        self.0.push(pat.ident.clone());
        visit::visit_pat_ident(self, pat);
    }
}

/// Once all calls are expanded: refuses a variable that would take the place of one that a macro
/// names, and keeps the definitions from being reported as unused.
pub(super) fn finish(cx: &Context, item: &mut Item) {
    struct Finish<'a>(&'a Context, Vec<String>);
    impl VisitMut for Finish<'_> {
        fn visit_signature_mut(&mut self, sig: &mut Signature) {
            self.1 = parameters(sig);
        }

        fn visit_pat_ident_mut(&mut self, pat: &mut PatIdent) {
            self.1.push(pat.ident.to_string());
        }

        fn visit_block_mut(&mut self, block: &mut Block) {
            for at in 0..block.stmts.len() {
                let (stmt, later) = block.stmts[at..].split_first_mut().expect("it is not empty");
                let Stmt::Item(Item::Macro(item)) = stmt else {
                    visit_mut::visit_stmt_mut(self, stmt);
                    continue;
                };
                let Some(definition) = Definition::of(item, 0, &self.1) else { continue };
                item.attrs.retain(|attr| names::last(attr.path()) != "device");
                item.attrs.push(parse_quote!(#[allow(unused_macros)]));
                let mut found = Bindings::default();
                later.iter().for_each(|stmt| found.visit_stmt(stmt));
                if let Some(name) = found.0.iter().find(|it| definition.captured.contains(it)) {
                    let message =
                        format!("this hides the `{name}` that `{}!` uses", definition.name);
                    self.0.error(name, message, "rename it, or pass that variable to the macro");
                }
            }
        }
    }
    Finish(cx, Vec::new()).visit_item_mut(item);
}
