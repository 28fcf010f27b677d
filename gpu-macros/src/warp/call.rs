//! Calls, and functions as values.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath};

use super::slots::Maker;
use super::{Form, Lowering, decoys, operator_methods, split, unhinted};
use crate::context::Context;
use crate::groups::bare;
use crate::{bounds, names};

/// The runtime's `Signature` has an impl for each number of parameters up to this.
const MAX_ARGUMENTS: usize = 24;

impl Lowering<'_> {
    /// A value that is passed on, and so may be a function.
    pub(super) fn argument(&mut self, expr: &Expr) -> Form {
        let is_function = |expr| matches!(bare(expr), Expr::Path(path) if self.is_function(path));
        match bare(expr) {
            Expr::Path(path) if self.is_function(path) => {
                self.note_unbound(path);
                let Form { typed, live } = self.function_value(path, None);
                Form { typed: unhinted(typed), live }
            }
            Expr::Path(path)
                if ["Some", "Ok", "Err"].iter().any(|name| path.path.is_ident(name)) =>
            {
                let value = names::hidden("value");
                self.parsed(quote_spanned!(path.span()=> |#value| #path(#value)))
            }
            Expr::Path(path) if self.may_be_constructor(path) => {
                let (span, name) = (path.span(), names::last(&path.path));
                let (slot, site, builder) = (self.slot_at(span), self.site(path), &self.builder);
                Form {
                    typed: unhinted(quote!(#slot.note(#path))),
                    live: quote_spanned!(span=> (&&&#slot).path_node(#builder, #site, #name, &(#path))),
                }
            }
            Expr::Reference(reference) if is_function(&reference.expr) => {
                let (Form { typed, live }, token) =
                    (self.argument(&reference.expr), reference.mutability);
                Form {
                    typed: quote!((&#token #typed)),
                    live: self.node(expr, quote!(Borrow(#live, false))),
                }
            }
            _ => self.expr(expr),
        }
    }

    /// Whether it is spelt like a type or a variant, and so may be either a constant or a function.
    fn may_be_constructor(&self, path: &ExprPath) -> bool {
        let name = names::last(&path.path);
        !self.request.options.library
            && self.variable(path).is_none()
            && is_constructor(path)
            && name != "None"
            && (name.len() <= 2 || name.contains(char::is_lowercase))
    }

    pub(super) fn is_function(&self, path: &ExprPath) -> bool {
        self.variable(path).is_none()
            && !is_constructor(path)
            && !names::BUILT_IN_VARIABLES.contains(&names::last(&path.path).as_str())
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Form {
        let (function, path) = match bare(&call.func) {
            Expr::Path(path) if self.is_function(path) => (Form::default(), Some(path)),
            Expr::Path(path) if self.variable(path).is_none() => {
                return self.constructor(call, path);
            }
            other => (self.expr(other), None),
        };

        if call.args.len() > MAX_ARGUMENTS {
            let what = format!("a call with more than {MAX_ARGUMENTS} arguments");
            return self.unsupported(&call.func, &what, "group them in a struct or a tuple");
        }
        let (typed, live, hoisted) = self.arguments(&call.args, false);
        let Form { typed, live: callee } = match (path, function) {
            (Some(path), _) => self.function_value(path, Some(&typed)),
            (None, Form { typed: value, live }) => {
                Form { typed: quote!((#value)(#(#typed),*)), live }
            }
        };
        let arguments = self.list(live);
        let typed = if hoisted.is_empty() { typed } else { quote!((#typed, #hoisted).0) };
        Form { typed, live: self.node(call, quote!(Call(#callee, #arguments))) }
    }

    fn constructor(&mut self, call: &ExprCall, path: &ExprPath) -> Form {
        let (typed, live) = split(self.exprs(&call.args));
        let fields = live
            .into_iter()
            .enumerate()
            .map(|(at, live)| (at.to_string().into_token_stream(), live));
        // The pattern fails to compile if this is a function with a capital name.
        let made = self.slot();
        let typed = quote!({
            if let #path(..) = #made.get() {}
            #made.note(#path(#(#typed),*))
        });
        self.construct(call, typed, Some(path), fields.collect(), None)
    }

    /// The function itself in typed code, tied to its twin, and called if there are `arguments`.
    /// The call cannot stand outside: through a block, closures get no signature from the bounds.
    fn function_value(&mut self, path: &ExprPath, arguments: Option<&[TokenStream]>) -> Form {
        let (slot, span) = (self.new_slot(Maker::Pair, path.span()), path.span());
        let holes = arguments.map_or_else(
            || quote!(_),
            |arguments| {
                let holes = arguments.iter().map(|_| quote!(_));
                quote!((#(#holes,)*))
            },
        );
        let call = arguments.map(|arguments| quote!((#(#arguments),*)));
        let is_source = call.is_some()
            && !names::is_associated(self.cx, path)
            && names::is_iterator_source(&path.path);
        let tie = |gate: &dyn ToTokens, function: &dyn ToTokens, twin: TokenStream| {
            if is_source {
                return quote_spanned! {span=>
                    #gate.model::<#holes, _, _, _, _, _>(#slot, #function, #twin) #call .result()
                };
            }
            quote_spanned! {span=>
                #gate.function::<#holes, _, _, _, _, _, _, _>(#slot, #function, #twin) #call
            }
        };
        let Some(last) = path.path.segments.last() else { return Form::default() };
        let generics = &last.arguments;
        let typed = if names::is_associated(self.cx, path) {
            let (twin, owner) = (self.twin(&last.ident), owner(self.cx, path));
            if owner.to_string().starts_with(&quote!(<_).to_string()) {
                self.twins.leave_unexplained(&last.ident);
            }
            tie(&self.gate, path, quote!(#owner #twin #generics))
        } else {
            let (twin, outer) = (names::twin(&names::free_function()), &self.request.gate);
            let typed = names::with_callee(self.cx, &path.path, outer, |callee, gate| {
                tie(&gate, &quote!(#callee #generics), quote!(#callee::#twin #generics))
            });
            quote!((#typed))
        };
        Form { typed, live: self.node(path, quote!(Function(#slot.function()))) }
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Form {
        let Form { typed: receiver_typed, live: receiver } = self.expr(&call.receiver);
        let (mut typed, live, hoisted) = self.arguments(&call.args, true);
        let (slot, arguments) = (self.slot_at(call.method.span()), self.list(live));
        let (twin, generics) = (self.twin(&call.method), &call.turbofish);
        let (called, is_named) = if self.request.options.library {
            (
                quote!((#receiver_typed).#twin #generics(#(#typed),*)),
                quote!(__gpu::hiding::Receiver::<false>),
            )
        } else {
            let pair = self.check_receiver(call, &mut typed);
            let called = quote_spanned! {call.method.span()=>
                #pair.taken((*#pair.left(&(#receiver_typed))).#twin #generics(#(#typed),*))
            };
            (called, quote!(#pair.receiver()))
        };
        let callee = quote_spanned!(call.method.span()=> #slot.method(#is_named));
        let variant =
            quote!(Method { receiver: #receiver, callee: #callee, arguments: #arguments });
        // In a chain that spans lines, the line of the method is the one to show.
        let (method, parentheses) = (&call.method, call.paren_token.span.close());
        let at = quote!(#method)
            .into_iter()
            .chain(quote_spanned!(parentheses=> ,))
            .collect::<TokenStream>();
        Form { typed: quote!((#slot.call(#called), #hoisted).0), live: self.node(&at, variant) }
    }

    /// Gives the slot for the types of a receiver and of the twin's `self`, and checks that no
    /// host method is called instead. `arguments` is the typed code of the others.
    fn check_receiver(&mut self, call: &ExprMethodCall, arguments: &mut [TokenStream]) -> Ident {
        let (pair, method) = (self.new_slot(Maker::Pair, call.method.span()), &call.method);
        self.note_check();
        self.decoys.add(method, &pair, &self.cfgs);
        let has_closure = call.args.iter().any(|it| matches!(bare(it), Expr::Closure(_)));
        if let Some(other) = decoys::trait_out_of_scope(method).filter(|_| !has_closure) {
            let slots: Vec<_> = arguments.iter().map(|_| self.slot()).collect();
            for (argument, slot) in arguments.iter_mut().zip(&slots) {
                *argument = unhinted(quote!(#slot.note(#argument)));
            }
            let (cfgs, generics) = (&self.cfgs, &call.turbofish);
            self.checks.push(quote!(#(#cfgs)* {
                use #other as _;
                (*#pair.left(__gpu::any())).#method #generics(#(#slots.get()),*);
            };));
        }
        pair
    }
}

fn is_constructor(path: &ExprPath) -> bool {
    path.path.segments.last().is_some_and(|last| names::is_capitalised(&last.ident))
}

/// All of an associated function's path but its name. A trait of `std` has no twins, so there
/// the type stands alone and the mirror is found among the traits in scope.
fn owner(cx: &Context, path: &ExprPath) -> TokenStream {
    let mut owner = path.clone();
    owner.path.segments.pop();
    let mut trait_path = owner.path.clone();
    trait_path.segments.pop_punct();
    // These have methods of the same names, such as `max` and `eq`.
    let (name, namesakes) =
        (names::last(&trait_path), ["PartialEq", "PartialOrd", "Ord", "Iterator"]);
    if let Some(mirror) = bounds::mirror(cx, &trait_path)
        && (operator_methods::is_trait(&name) || namesakes.contains(&name.as_str()))
    {
        return match &path.qself {
            Some(syn::QSelf { ty, .. }) => quote!(<#ty as #mirror>::),
            None => quote!(#mirror::),
        };
    }
    if names::is_mirrored(&trait_path) || names::is_unmirrored(&trait_path) {
        let ty = path.qself.as_ref().map_or_else(|| quote!(_), |qself| qself.ty.to_token_stream());
        return quote!(<#ty>::);
    }
    match &path.qself {
        Some(syn::QSelf { ty, position: 0, .. }) if trait_path.segments.is_empty() => {
            quote!(<#ty>::)
        }
        _ => owner.into_token_stream(),
    }
}
