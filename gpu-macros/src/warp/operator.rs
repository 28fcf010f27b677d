//! Operators and assignments.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, ExprAssign, ExprBinary, ExprUnary, UnOp};

use super::slots::Maker;
use super::{Form, Lowering, unhinted};
use crate::groups::bare;

enum Class {
    Logical,
    Arithmetic,
    Comparison,
    Update,
}

/// The class of an operator, its variant in the runtime, and its method in `std`.
fn classify(op: BinOp) -> Option<(Class, &'static str, &'static str)> {
    use Class::{Arithmetic, Comparison, Logical, Update};
    Some(match op {
        BinOp::And(_) => (Logical, "And", ""),
        BinOp::Or(_) => (Logical, "Or", ""),
        BinOp::Add(_) => (Arithmetic, "Add", "add"),
        BinOp::Sub(_) => (Arithmetic, "Sub", "sub"),
        BinOp::Mul(_) => (Arithmetic, "Mul", "mul"),
        BinOp::Div(_) => (Arithmetic, "Div", "div"),
        BinOp::Rem(_) => (Arithmetic, "Rem", "rem"),
        BinOp::BitAnd(_) => (Arithmetic, "And", "bitand"),
        BinOp::BitOr(_) => (Arithmetic, "Or", "bitor"),
        BinOp::BitXor(_) => (Arithmetic, "Xor", "bitxor"),
        BinOp::Shl(_) => (Arithmetic, "Shl", "shl"),
        BinOp::Shr(_) => (Arithmetic, "Shr", "shr"),
        BinOp::Eq(_) => (Comparison, "Eq", "eq"),
        BinOp::Ne(_) => (Comparison, "Ne", "ne"),
        BinOp::Lt(_) => (Comparison, "Lt", "lt"),
        BinOp::Le(_) => (Comparison, "Le", "le"),
        BinOp::Gt(_) => (Comparison, "Gt", "gt"),
        BinOp::Ge(_) => (Comparison, "Ge", "ge"),
        BinOp::AddAssign(_) => (Update, "Add", "add_assign"),
        BinOp::SubAssign(_) => (Update, "Sub", "sub_assign"),
        BinOp::MulAssign(_) => (Update, "Mul", "mul_assign"),
        BinOp::DivAssign(_) => (Update, "Div", "div_assign"),
        BinOp::RemAssign(_) => (Update, "Rem", "rem_assign"),
        BinOp::BitAndAssign(_) => (Update, "And", "bitand_assign"),
        BinOp::BitOrAssign(_) => (Update, "Or", "bitor_assign"),
        BinOp::BitXorAssign(_) => (Update, "Xor", "bitxor_assign"),
        BinOp::ShlAssign(_) => (Update, "Shl", "shl_assign"),
        BinOp::ShrAssign(_) => (Update, "Shr", "shr_assign"),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn unary(&mut self, unary: &ExprUnary, mutable: bool) -> Form {
        let (op, span) = (unary.op, unary.op.span());
        let Form { typed, live } = self.place(&unary.expr, mutable && matches!(op, UnOp::Deref(_)));
        let (variant, method) = match op {
            UnOp::Neg(_) => (quote!(Neg), Ident::new("neg", span)),
            UnOp::Not(_) => (quote!(Not), Ident::new("not", span)),
            _ => {
                let gate = &self.gate;
                let typed = quote_spanned!(span=> (*#gate.deref(&#typed)));
                return Form { typed, live: self.node(unary, quote!(Deref(#live))) };
            }
        };
        let slot = self.slot_at(span);
        let callee = quote_spanned!(span=> __gpu::operator::#method(#slot));
        let operand = unhinted(quote!(#slot.note(#typed)));
        Form {
            typed: quote!((#op #operand)),
            live: self.node(unary, quote!(Unary(__gpu::Unary::#variant, #live, #callee))),
        }
    }

    pub(super) fn binary(&mut self, binary: &ExprBinary) -> Form {
        let (op, span) = (binary.op, binary.op.span());
        let Some((class, variant, method)) = classify(op) else {
            return self.unsupported(op, "this operator", "use a method");
        };
        let left = self.place(&binary.left, matches!(class, Class::Update));
        let Form { typed: b, live: right } = self.expr(&binary.right);
        let Form { typed: a, live: left } = left;
        let variant = Ident::new(variant, Span::call_site());
        if matches!(class, Class::Logical) {
            let live = self.node(binary, quote!(#variant(#left, #right)));
            return Form { typed: quote!((#a #op #b)), live };
        }
        let slot = self.new_slot(Maker::Pair, span);
        let (typed, node, table) = match class {
            Class::Comparison => {
                (quote!(*#slot.left(&#a) #op *#slot.right(&#b)), quote!(Compare), quote!(Compare))
            }
            Class::Update => {
                (quote!(*#slot.left(&#a) #op #slot.second(#b)), quote!(Update), quote!(Binary))
            }
            _ => (quote!(#slot.first(#a) #op #slot.second(#b)), quote!(Binary), quote!(Binary)),
        };
        let method = Ident::new(method, span);
        let callee = if matches!(class, Class::Comparison) && self.may_be_derived(binary) {
            self.comparison(&slot, &method)
        } else {
            quote_spanned!(span=> __gpu::operator::#method(#slot))
        };
        let are_named = matches!(class, Class::Update).then(|| {
            if self.request.options.library { quote!(true) } else { quote!(#slot.are_named()) }
        });
        let operands = quote!(#left, #right, #callee, #are_named);
        let live = self.node(binary, quote!(#node(__gpu::#table::#variant, #operands)));
        Form { typed: quote!((#typed)), live }
    }

    fn may_be_derived(&self, comparison: &ExprBinary) -> bool {
        let is_literal = |operand| matches!(bare(operand), Expr::Lit(_));
        !(self.request.options.library
            || is_literal(&comparison.left)
            || is_literal(&comparison.right))
    }

    /// Live code for the callee of a comparison, whose impl may be a derive that no macro has seen.
    fn comparison(&mut self, slot: &Ident, method: &Ident) -> TokenStream {
        let span = method.span();
        if method != "eq" && method != "ne" {
            return quote_spanned!(span=> (&&#slot).order().#method());
        }
        self.note_check();
        let cfgs = &self.cfgs;
        self.checks.push(quote_spanned! {span=>
            #(#cfgs)*
            match (&&#slot).equality().witness() {
                __gpu::derived::Witness::<()>::WITNESS => {}
                _ => {}
            };
        });
        quote_spanned!(span=> (&&#slot).equality().#method())
    }

    pub(super) fn assign(&mut self, assign: &ExprAssign) -> Form {
        if is_destructuring(&assign.left) {
            let (mut assignments, value) = (Vec::new(), &assign.right);
            let pattern = self.assignee(&assign.left, &mut assignments);
            let span = assign.eq_token.span;
            let block = quote_spanned!(span=> { let #pattern = #value; #(#assignments)* });
            return self.parsed(block);
        }
        let (place, value) = (self.place(&assign.left, true), self.argument(&assign.right));
        let (Form { typed: a, live: place }, Form { typed: b, live: value }) = (place, value);
        Form { typed: quote!((#a = #b)), live: self.node(assign, quote!(Assign(#place, #value))) }
    }

    /// The pattern for the left side of a destructuring assignment, with a new variable for each
    /// place in it, and the assignment of that variable.
    fn assignee(&mut self, expr: &Expr, assignments: &mut Vec<TokenStream>) -> TokenStream {
        let mut each = |exprs: &mut dyn Iterator<Item = &Expr>| -> Vec<_> {
            exprs.map(|expr| self.assignee(expr, assignments)).collect()
        };
        match bare(expr) {
            Expr::Infer(_) | Expr::Range(_) => quote!(#expr),
            Expr::Tuple(tuple) => {
                let items = each(&mut tuple.elems.iter());
                quote!((#(#items,)*))
            }
            Expr::Array(array) => {
                let items = each(&mut array.elems.iter());
                quote!([#(#items),*])
            }
            Expr::Call(call) => {
                let (items, path) = (each(&mut call.args.iter()), &call.func);
                quote!(#path(#(#items),*))
            }
            Expr::Struct(literal) => {
                let items = each(&mut literal.fields.iter().map(|field| &field.expr));
                let (path, rest) = (&literal.path, literal.dot2_token);
                let members = literal.fields.iter().map(|field| &field.member);
                quote!(#path { #(#members: #items,)* #rest })
            }
            place => {
                let mut name = self.name("assigned");
                name.set_span(name.span().located_at(place.span()));
                assignments.push(quote_spanned!(place.span()=> #place = #name;));
                quote!(#name)
            }
        }
    }

    /// Lowers an expression that this macro has written in place of the user's.
    pub(super) fn parsed(&mut self, tokens: TokenStream) -> Form {
        syn::parse2(tokens).map(|expr| self.expr(&expr)).unwrap_or_else(|error| {
            self.cx.report(error);
            Form::default()
        })
    }
}

fn is_destructuring(left: &Expr) -> bool {
    matches!(
        bare(left),
        Expr::Tuple(_) | Expr::Array(_) | Expr::Struct(_) | Expr::Call(_) | Expr::Infer(_)
    )
}
