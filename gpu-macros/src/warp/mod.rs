//! The warp form of a function.
//!
//! It has two halves that share *slots*, which are values of no size with an inferred type:
//!
//! - *Typed* code is the user's body with slots wrapped around literals, calls, casts and
//!   operators. It never runs and, being unreachable, is not borrow-checked. It is there so that
//!   rustc infers each slot's type exactly as it does in the plain body.
//! - *Live* code runs once, at the first launch, and describes the body to the runtime's builder.
//!   It takes types and callees from the slots. Its scopes and variables mirror the user's, so
//!   rustc resolves those too, hygiene included.

mod call;
mod control;
mod decoys;
mod expr;
mod format;
pub mod macros;
mod missing;
mod operator;
mod operator_methods;
mod pattern;
mod stmt;
mod variant;

use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Block, Generics, ReturnType, Type, parse_quote};

use crate::context::Context;
use crate::function::Function;
use crate::options::DeviceOptions;
use crate::source::Lines;
use crate::{barriers, bounds, names};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Kernel,
    Free,
    Inherent,
    Trait,
}

pub struct Request<'a> {
    pub function: &'a Function<'a>,
    pub block: &'a Block,
    pub options: &'a DeviceOptions,
    pub kind: Kind,
    /// A constant that fails to evaluate if the plain body has an error.
    pub gate: TokenStream,
    /// The type parameters in scope that stand for closures.
    pub callables: Vec<Ident>,
    /// Those of the impl or the trait.
    pub outer: &'a Generics,
}

/// Both halves of one expression. `live` evaluates to its node.
#[derive(Default)]
struct Form {
    typed: TokenStream,
    live: TokenStream,
}

/// A slot's name, the gate's method that makes it, and the `#[cfg]`s that its uses are under.
struct Slot(Ident, TokenStream, Vec<Attribute>);

struct Lowering<'a> {
    cx: &'a Context,
    request: &'a Request<'a>,
    builder: Ident,
    gate: Ident,
    lines: Lines,
    twins: missing::Twins,
    decoys: decoys::Decoys,
    /// Typed statements that need the types of the whole body.
    checks: Vec<TokenStream>,
    slots: Vec<Slot>,
    cfgs: Vec<Attribute>,
    /// The names of the variables in scope.
    variables: Vec<String>,
    /// The loops and labelled blocks around this point.
    targets: Vec<control::Target>,
    result: Outcome,
    /// The types of the static shared variables in scope.
    shared: Vec<Type>,
    /// The number of names made so far.
    serial: u32,
    depth: usize,
}

/// The body of the function that builds the warp form.
pub fn form(cx: &Context, request: Request) -> TokenStream {
    if !request.options.runtime_barriers {
        barriers::check(cx, request.block, request.kind == Kind::Kernel);
    }
    let lowering = Lowering {
        cx,
        request: &request,
        builder: names::hidden("builder"),
        gate: names::hidden("gate"),
        lines: Lines::default(),
        twins: missing::Twins::default(),
        decoys: decoys::Decoys::default(),
        checks: Vec::new(),
        slots: Vec::new(),
        cfgs: Vec::new(),
        variables: Vec::new(),
        targets: Vec::new(),
        result: Outcome { slot: names::hidden("result"), of_closure: false, is_tried: false },
        shared: Vec::new(),
        serial: 0,
        depth: 0,
    };
    lowering.function()
}

/// The result of the innermost function or closure.
struct Outcome {
    /// A closure's is declared only if it is needed.
    slot: Ident,
    of_closure: bool,
    /// A `?` was met.
    is_tried: bool,
}

impl Lowering<'_> {
    fn function(mut self) -> TokenStream {
        let Request { function, block, options, gate: checked, .. } = self.request;
        let (builder, gate, result) =
            (self.builder.clone(), self.gate.clone(), names::hidden("result"));
        let site = self.site(&function.sig.ident);
        let (mut outer, mut typed, mut live) = (Vec::new(), Vec::new(), Vec::new());
        for parameter in &function.parameters {
            let (slot, ty) = (
                format_ident!("__gpu_input{}", outer.len(), span = parameter.ty.span()),
                bounds::erased(self.cx, &parameter.ty),
            );
            outer.push(quote!(let #slot = #gate.typed::<#ty>();));
            let pattern = self.irrefutable(&parameter.pat);
            let (declare, pat, node) = (pattern.declare(&builder), &pattern.typed, &pattern.live);
            let (ty, allow_race) = (self.type_of(&slot, &ty), parameter.allow_race);
            let value = self.matched(quote!(#slot.get()), &pattern.ties);
            typed.push(quote!(let #pat = #value;));
            let constant = parameter.constant.is_some();
            let input = input(node, &optional(Some(ty)), allow_race, constant);
            live.push(quote!(#declare #builder.parameter(#input);));
        }
        let result_type = bounds::erased(self.cx, &function.result);
        let written = match &function.sig.output {
            ReturnType::Type(_, ty) => ty,
            ReturnType::Default => &result_type,
        };
        let described = self.type_of(&result, written);
        let (items, body) = self.function_body(block);
        let (body_typed, body_live) = (body.typed, body.live);

        let slots = self.declare_slots();
        let (runtime, lines, twins) = (self.cx.runtime(), &self.lines, &self.twins);
        let operators = twins.names().filter_map(operator_methods::offer);
        let name = function.sig.ident.unraw().to_string();
        let origin = match (options.routine, options.library) {
            (true, _) => quote!(Routine),
            (_, true) => quote!(Library),
            _ => quote!(User),
        };
        let (checks, decoys, moving) = (&self.checks, &self.decoys, self.moving_parameters());
        quote!({
            use #runtime as __gpu;
            use #runtime::methods::*;
            #twins
            let #gate = __gpu::Gate::<#checked>;
            let #result = #gate.typed::<#result_type>();
            #(#outer)*
            {
                #(#items)*
                #(#operators)*
                #slots
                if false {
                    __gpu::diverge();
                    #(#typed)*
                    #result.note(#body_typed);
                    #(#checks)*
                    #decoys
                }
                #builder.begin(
                    __gpu::Header {
                        name: #name,
                        origin: __gpu::Origin::#origin,
                        module: ::core::module_path!(),
                        moving: &[#(#moving),*],
                        lines: #lines,
                    },
                    &|| (),
                );
                #(#live)*
                #builder.finish(#site, #body_live, #described);
            }
        })
    }

    /// Live code for the description of each type parameter that is not `Copy` by its bounds.
    fn moving_parameters(&self) -> Vec<TokenStream> {
        let Request { function, outer, options, .. } = self.request;
        let declared = outer.type_params().chain(function.generics.type_params());
        let sized = declared.filter(|param| {
            !options.library && !bounds::may_be_unsized(param, [outer, &function.generics])
        });
        let gate = &self.gate;
        let describe = |param: &syn::TypeParam| {
            let name = &param.ident;
            quote!(if __gpu::IsCopy::<#name>::ANSWER { __gpu::None } else { #gate.typed::<#name>().ty_if_value() })
        };
        sized.map(describe).collect()
    }

    /// In tuples, because each `let` nests one more scope.
    fn declare_slots(&self) -> TokenStream {
        let gate = &self.gate;
        let runs = self.slots.chunk_by(|a, b| a.2.is_empty() && b.2.is_empty());
        let declarations = runs.flat_map(|run| run.chunks(32)).map(|slots| {
            let (names, makers) = (slots.iter().map(|s| &s.0), slots.iter().map(|s| &s.1));
            let cfgs = &slots[0].2;
            quote!(#(#cfgs)* let (#(#names,)*) = (#(#gate.#makers(),)*);)
        });
        declarations.collect()
    }

    fn name(&mut self, stem: &str) -> Ident {
        self.serial += 1;
        names::hidden(&format!("{stem}{}", self.serial))
    }

    /// The name by which typed code calls `method`.
    fn twin(&mut self, method: &Ident) -> Ident {
        if !self.request.options.library {
            self.twins.add(method);
        }
        names::twin(method)
    }

    /// An error about a slot's type points at `span`. A hygienic name would point at the macro.
    fn new_slot(&mut self, maker: TokenStream, span: Span) -> Ident {
        self.serial += 1;
        let name = Ident::new(&format!("__gpu_slot{}", self.serial), span);
        self.slots.push(Slot(name.clone(), maker, self.cfgs.clone()));
        name
    }

    fn slot(&mut self) -> Ident {
        self.slot_at(Span::mixed_site())
    }

    fn slot_at(&mut self, span: Span) -> Ident {
        self.new_slot(quote!(slot), span)
    }

    /// Typed code for `slot`, once it has been given the type that the user wrote.
    fn annotated(&self, slot: &Ident, ty: &Type) -> TokenStream {
        crate::function::check_type(self.cx, ty, "leave the type to inference");
        let (gate, ty) = (&self.gate, bounds::erased(self.cx, ty));
        quote!(#slot.same(#gate.typed::<#ty>()))
    }

    /// Live code for the description of `ty`, which is the type of `slot`.
    fn type_of(&self, slot: &Ident, ty: &Type) -> TokenStream {
        self.opaque(ty).map_or_else(|| described(slot), |ty| quote!(<#ty as __gpu::Value>::ty))
    }

    /// What stands for a closure, a reference to one, or `!`.
    fn opaque(&self, ty: &Type) -> Option<Type> {
        match ty {
            Type::Reference(reference) => {
                let (mutable, inner) = (reference.mutability, self.opaque(&reference.elem)?);
                Some(parse_quote!(&#mutable #inner))
            }
            Type::Path(path) if self.request.callables.iter().any(|f| path.path.is_ident(f)) => {
                Some(parse_quote!(__gpu::Opaque))
            }
            Type::Never(_) => Some(parse_quote!(__gpu::Opaque)),
            _ => None,
        }
    }

    fn site(&mut self, at: &dyn ToTokens) -> Literal {
        if self.request.options.library {
            return Literal::u64_unsuffixed(0);
        }
        self.lines.site(&self.cx.files, at)
    }

    /// Live code that adds a variant of the runtime's `Expr`.
    fn node(&mut self, at: &dyn ToTokens, variant: TokenStream) -> TokenStream {
        let (site, builder) = (self.site(at), &self.builder);
        quote!(#builder.add(#site, __gpu::Expr::#variant))
    }

    fn list(&self, items: impl IntoIterator<Item = impl ToTokens>) -> TokenStream {
        let (builder, items) = (&self.builder, items.into_iter());
        quote!(#builder.list(&[#(#items),*]))
    }

    fn unsupported(&self, at: impl ToTokens, what: &str, help: &str) -> Form {
        self.cx.unsupported(at, what, help);
        Form::default()
    }

    /// Runs `inner` in a scope of its own.
    fn scoped<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> T {
        let (variables, shared) = (self.variables.len(), self.shared.len());
        let result = inner(self);
        self.variables.truncate(variables);
        self.shared.truncate(shared);
        result
    }

    /// The variable that `path` names, as both halves spell it.
    fn variable(&self, path: &syn::ExprPath) -> Option<Ident> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none())?;
        self.variables.contains(&name.unraw().to_string()).then(|| renamed(name))
    }
}

/// The warp form is no method, so `self` is an ordinary variable there.
fn renamed(name: &Ident) -> Ident {
    if name == "self" { Ident::new("__self", name.span()) } else { name.clone() }
}

/// Keeps the type that the context expects from reaching a slot. In the plain body that type is
/// only a hint, and a coercion may follow; a slot would insist on it.
fn unhinted(typed: TokenStream) -> TokenStream {
    quote!((#typed,).0)
}

fn input(pattern: &TokenStream, ty: &TokenStream, allow_race: bool, constant: bool) -> TokenStream {
    quote!(__gpu::Input { pattern: #pattern, ty: #ty, allow_race: #allow_race, constant: #constant })
}

/// Live code for the description of a slot's type.
fn described(slot: &Ident) -> TokenStream {
    quote_spanned!(slot.span()=> #slot.ty())
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(|| quote!(__gpu::None), |value| quote!(__gpu::Some(#value)))
}

fn split(forms: Vec<Form>) -> (Vec<TokenStream>, Vec<TokenStream>) {
    forms.into_iter().map(|form| (form.typed, form.live)).unzip()
}
