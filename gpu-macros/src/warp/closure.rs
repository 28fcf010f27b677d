//! Closures.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit::Visit;
use syn::{Expr, ExprClosure, Pat, ReturnType, Token};

use super::slots::Maker;
use super::{Form, Lowering, Outcome, optional, split};
use crate::groups::bare;

/// Where typed code has a closure's body.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    Inside,
    /// After the call that takes the closure. A closure's type holds those of the slots in it, and
    /// some of those hold the types of inner closures, so types would double with each level.
    After,
    /// Beside the closure, which then uses no slot, so that it can be coerced to a function pointer.
    Beside,
}

impl Lowering<'_> {
    /// Both halves of each argument of a call, and typed code to follow the call.
    pub(super) fn arguments(
        &mut self,
        arguments: &Punctuated<Expr, Token![,]>,
        of_method: bool,
    ) -> (Vec<TokenStream>, Vec<TokenStream>, TokenStream) {
        let (mut forms, mut after) = (Vec::new(), TokenStream::new());
        let closures = arguments.iter().filter(|it| matches!(bare(it), Expr::Closure(_))).count();
        for (at, argument) in arguments.iter().enumerate() {
            match bare(argument) {
                Expr::Closure(closure)
                    if at + 1 == arguments.len()
                        && has_closure(&closure.body)
                        && !self.request.options.library =>
                {
                    forms.push(self.closure(closure, Body::After));
                    after = std::mem::take(&mut self.hoisted);
                }
                // rustc looks at closures after the other arguments, which inference may need.
                Expr::Closure(closure)
                    if (of_method || closures > 1 || at + 1 < arguments.len())
                        && !is_typed(closure) =>
                {
                    self.refuse_cfg(&closure.attrs);
                    forms.push(self.closure(closure, Body::Inside));
                }
                _ => forms.push(self.element(argument)),
            }
        }
        let (typed, live) = split(forms);
        (typed, live, after)
    }

    pub(super) fn closure(&mut self, closure: &ExprClosure, body: Body) -> Form {
        if let Some(token) = closure.asyncness {
            return self.unsupported(token, "`async`", "call the code directly");
        }
        let body = if self.request.options.library { Body::Inside } else { body };
        // `break` and `return` do not leave a closure.
        let targets = std::mem::take(&mut self.targets);
        let own = Outcome {
            slot: self.name("result"),
            of_closure: body == Body::Inside,
            is_tried: false,
        };
        let result = std::mem::replace(&mut self.result, own);
        let form = self.scoped(|this| this.closure_inside(closure, body));
        (self.targets, self.result) = (targets, result);
        form
    }

    fn closure_inside(&mut self, closure: &ExprClosure, place: Body) -> Form {
        let (builder, mark) = (self.builder.clone(), self.name("mark"));
        let (mut inputs, mut notes, mut prologue) = (vec![], vec![], vec![]);
        let (mut declarations, mut parameters, mut slots) = (vec![], vec![], vec![]);
        for input in &closure.inputs {
            let (pat, ty) = match input {
                Pat::Type(typed) => (&*typed.pat, Some(&*typed.ty)),
                untyped => (untyped, None),
            };
            let pattern = self.irrefutable(pat);
            declarations.push(pattern.declare(&builder));
            let (pat, live, ties) = (pattern.typed, pattern.live, pattern.ties);
            if ty.is_none() && self.request.options.library {
                inputs.push(pat);
                parameters.push(super::input(&live, &optional(None::<TokenStream>), false, false));
                continue;
            }
            // An argument may be coerced to this type, whether or not it is written.
            let (name, slot) = (self.name("input"), self.slot());
            inputs.push(ty.map_or_else(|| quote!(#name), |ty| quote!(#name: #ty)));
            notes.push(quote!(#slot.note(#name);));
            let value = self.matched(quote!(#slot.get()), &ties);
            prologue.push(quote!(let #pat = #value;));
            let described = ty.map_or_else(
                || quote!(#slot.ty_if_value()),
                |ty| optional(Some(self.type_of(&slot, ty))),
            );
            parameters.push(super::input(&live, &described, false, false));
            slots.push(slot);
        }

        let Form { typed: mut body, live } = self.argument(&closure.body);
        let is_described = self.result.is_tried || matches!(closure.output, ReturnType::Type(..));
        let slot = self.result.slot.clone();
        if is_described || place != Body::Inside {
            self.declare_slot(slot.clone(), Maker::Slot);
            let noted = match &closure.output {
                ReturnType::Type(_, ty) => self.annotated(&slot, ty),
                ReturnType::Default => slot.to_token_stream(),
            };
            body = quote!(#noted.note(#body));
        }
        let mut inside = quote!(#(#prologue)* #body);
        if place == Body::After {
            (self.hoisted, inside) = (quote!({ #inside; }), quote!(#slot.get()));
        }

        let (capture, output, moves) =
            (closure.capture, &closure.output, closure.capture.is_some());
        let (parameters, result) =
            (self.list(parameters), optional(is_described.then(|| quote!(#slot.ty()))));
        let variant = quote! {
            Closure { mark: #mark, moves: #moves, inputs: #parameters, body: #live, result: #result }
        };
        let node = self.node(closure, variant);
        let typed = if place == Body::Beside {
            let whole = self.slot();
            let label =
                syn::Lifetime { apostrophe: Span::call_site(), ident: self.name("closure") };
            quote!((#label: {
                if false { break #label |#(#inputs),*| #output { __gpu::any() }; }
                if false { break #label #whole.get(); }
                #whole.signature((#(#slots.get(),)*), #slot);
                { #inside; }
                __gpu::diverge()
            }))
        } else {
            quote!((#capture |#(#inputs),*| #output { __gpu::diverge(); #(#notes)* #inside }))
        };
        Form { typed, live: quote!({ let #mark = #builder.mark(); #(#declarations)* #node }) }
    }
}

fn has_closure(body: &Expr) -> bool {
    struct Search(bool);
    impl Visit<'_> for Search {
        fn visit_expr_closure(&mut self, _: &ExprClosure) {
            self.0 = true;
        }
    }
    let mut search = Search(false);
    search.visit_expr(body);
    search.0
}

fn is_typed(closure: &ExprClosure) -> bool {
    !closure.inputs.is_empty() && closure.inputs.iter().all(|input| matches!(input, Pat::Type(_)))
}
