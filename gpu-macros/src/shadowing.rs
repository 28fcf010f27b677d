//! Variables that have the name of a built-in one, as in `let threadIdx = …`.
//!
//! The built-in ones are constants, which no pattern can hide. It can hide a function, so the body
//! starts with one of that name, and then binds the constant's value to it.

use syn::visit::{self, Visit};
use syn::visit_mut::VisitMut;
use syn::{Block, Ident, Item, PatIdent, parse_quote};

use crate::context::{Context, allow_lints};
use crate::names;

pub fn allow(cx: &Context, item: &mut Item) {
    struct Bodies<'a>(&'a Context);
    impl VisitMut for Bodies<'_> {
        fn visit_block_mut(&mut self, body: &mut Block) {
            let mut hidden = Hidden(Vec::new());
            hidden.visit_block(body);
            let (runtime, allow) = (self.0.runtime(), allow_lints());
            for name in hidden.0 {
                body.stmts.insert(0, parse_quote!(#allow fn #name() {}));
                body.stmts.insert(1, parse_quote!(#allow let #name = #runtime::#name;));
            }
        }
    }
    Bodies(cx).visit_item_mut(item);
}

struct Hidden(Vec<Ident>);

impl Visit<'_> for Hidden {
    fn visit_item(&mut self, _: &Item) {}

    fn visit_pat_ident(&mut self, pat: &PatIdent) {
        let name = &pat.ident;
        if names::BUILT_IN_VARIABLES.iter().any(|it| name == it) && !self.0.contains(name) {
            self.0.push(name.clone());
        }
        visit::visit_pat_ident(self, pat);
    }
}
