//! Calls, functions as values, and closures.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, Pat, ReturnType};

use super::{
    Form, Kind, Lowering, Outcome, Slot, decoys, operator_methods, optional, split, unhinted,
};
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
            Expr::Path(path) if self.is_function(path) => self.function_value(path, None),
            Expr::Path(path)
                if ["Some", "Ok", "Err"].iter().any(|name| path.path.is_ident(name)) =>
            {
                let value = names::hidden("value");
                self.parsed(quote_spanned!(path.span()=> |#value| #path(#value)))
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

    fn is_function(&self, path: &ExprPath) -> bool {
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
        if path.is_some_and(|path| self.is_recursive(path)) {
            return self.recursion(call);
        }
        if call.args.len() > MAX_ARGUMENTS {
            let what = format!("a call with more than {MAX_ARGUMENTS} arguments");
            return self.unsupported(&call.func, &what, "group them in a struct or a tuple");
        }
        let (typed, live) = split(self.exprs(&call.args));
        let Form { typed, live: callee } = match (path, function) {
            (Some(path), _) => self.function_value(path, Some(&typed)),
            (None, Form { typed: value, live }) => {
                Form { typed: quote!((#value)(#(#typed),*)), live }
            }
        };
        let arguments = self.list(live);
        Form { typed, live: self.node(call, quote!(Call(#callee, #arguments))) }
    }

    fn constructor(&mut self, call: &ExprCall, path: &ExprPath) -> Form {
        let (typed, live) = split(self.exprs(&call.args));
        let fields = live.into_iter().enumerate().map(|(at, live)| (at.to_string(), live));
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
        let (slot, span) = (self.new_slot(quote!(pair), path.span()), path.span());
        let holes = arguments.map_or_else(
            || quote!(_),
            |arguments| {
                let holes = arguments.iter().map(|_| quote!(_));
                quote!((#(#holes,)*))
            },
        );
        let call = arguments.map(|arguments| quote!((#(#arguments),*)));
        let is_source =
            call.is_some() && !names::is_associated(path) && names::is_iterator_source(&path.path);
        let tie = |gate: &dyn ToTokens, function: &dyn ToTokens, twin: TokenStream| {
            if is_source {
                return quote_spanned! {span=>
                    #gate.model::<#holes, _, _, _, _, _>(#slot, #function, #twin) #call .result()
                };
            }
            quote_spanned! {span=>
                #gate.function::<#holes, _, _, _, _, _>(#slot, #function, #twin) #call
            }
        };
        let Some(last) = path.path.segments.last() else { return Form::default() };
        let generics = &last.arguments;
        let typed = if names::is_associated(path) {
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

    fn is_recursive(&self, path: &ExprPath) -> bool {
        let name = &self.request.function.sig.ident;
        let segments: Vec<_> = path.path.segments.iter().map(|segment| &segment.ident).collect();
        match self.request.kind {
            Kind::Kernel | Kind::Free => path.qself.is_none() && segments == [name],
            Kind::Inherent => segments.len() == 2 && segments[0] == "Self" && segments[1] == name,
            Kind::Trait => false,
        }
    }

    fn recursion(&self, call: impl ToTokens) -> Form {
        self.unsupported(call, "recursion", "use a loop, with a local array as the stack if needed")
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Form {
        let on_self =
            matches!(bare(&call.receiver), Expr::Path(path) if path.path.is_ident("self"));
        if on_self
            && self.request.kind == Kind::Inherent
            && call.method == self.request.function.sig.ident
        {
            return self.recursion(call);
        }
        let Form { typed: receiver_typed, live: receiver } = self.expr(&call.receiver);
        let (mut typed, live) = split(self.exprs(&call.args));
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
        Form { typed: unhinted(quote!(#slot.call(#called))), live: self.node(&at, variant) }
    }

    /// Gives the slot for the types of a receiver and of the twin's `self`, and checks that no
    /// host method is called instead. `arguments` is the typed code of the others.
    fn check_receiver(&mut self, call: &ExprMethodCall, arguments: &mut [TokenStream]) -> Ident {
        let (pair, method) = (self.new_slot(quote!(pair), call.method.span()), &call.method);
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

    pub(super) fn closure(&mut self, closure: &ExprClosure) -> Form {
        if let Some(token) = closure.asyncness {
            return self.unsupported(token, "`async`", "call the code directly");
        }
        // `break` and `return` do not leave a closure.
        let targets = std::mem::take(&mut self.targets);
        let own = Outcome { slot: self.name("result"), of_closure: true, is_tried: false };
        let result = std::mem::replace(&mut self.result, own);
        let form = self.scoped(|this| this.closure_inside(closure));
        (self.targets, self.result) = (targets, result);
        form
    }

    fn closure_inside(&mut self, closure: &ExprClosure) -> Form {
        let (builder, mark) = (self.builder.clone(), self.name("mark"));
        let (mut inputs, mut prologue, mut declarations, mut parameters) =
            (vec![], vec![], vec![], vec![]);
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
            let value = self.matched(quote!(#slot.note(#name)), &ties);
            prologue.push(quote!(let #pat = #value;));
            let described = ty.map_or_else(
                || quote!(#slot.ty_if_value()),
                |ty| optional(Some(self.type_of(&slot, ty))),
            );
            parameters.push(super::input(&live, &described, false, false));
        }
        let Form { typed: mut body, live } = self.expr(&closure.body);
        let mut result = None;
        if self.result.is_tried || matches!(closure.output, ReturnType::Type(..)) {
            let slot = self.result.slot.clone();
            self.slots.push(Slot(slot.clone(), quote!(slot), self.cfgs.clone()));
            let noted = match &closure.output {
                ReturnType::Type(_, ty) => self.annotated(&slot, ty),
                ReturnType::Default => slot.to_token_stream(),
            };
            (body, result) = (quote!(#noted.note(#body)), Some(quote!(#slot.ty())));
        }
        let (capture, output, moves) =
            (closure.capture, &closure.output, closure.capture.is_some());
        let (inputs_live, result) = (self.list(parameters), optional(result));
        let variant = quote! {
            Closure { mark: #mark, moves: #moves, inputs: #inputs_live, body: #live, result: #result }
        };
        let node = self.node(closure, variant);
        Form {
            typed: quote!((#capture |#(#inputs),*| #output { __gpu::diverge(); #(#prologue)* #body })),
            live: quote!({ let #mark = #builder.mark(); #(#declarations)* #node }),
        }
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
