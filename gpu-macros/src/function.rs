//! One function with a warp form: the rules for its signature, and what is derived from it.

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::visit::Visit;
use syn::{
    Attribute, FnArg, Generics, Pat, ReturnType, Signature, Type, TypeImplTrait, TypeParam,
    parse_quote,
};

use crate::context::Context;
use crate::{bounds, opaque, options};

pub struct Parameter {
    pub pat: Pat,
    /// With a named type parameter in place of `impl Trait`.
    pub ty: Type,
    pub allow_race: bool,
    pub constant: Option<Attribute>,
    /// That type parameter, and the number of references in front of it.
    pub anonymous: Option<(Ident, usize)>,
}

pub struct Function<'a> {
    pub sig: &'a Signature,
    /// The receiver is the first, under the name `self`.
    pub parameters: Vec<Parameter>,
    /// An `impl Trait` in it has the bounds that the warp form needs.
    pub result: Type,
    /// With the bounds that the warp form needs, and names for the `impl Trait` parameters.
    pub generics: Generics,
}

impl<'a> Function<'a> {
    pub fn new(cx: &Context, sig: &'a Signature) -> Self {
        check_qualifiers(cx, sig);
        let mut generics = sig.generics.clone();
        let parameters: Vec<_> =
            sig.inputs.iter().map(|input| parameter(cx, input, &mut generics)).collect();
        let result = match &sig.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) if returns_impl(sig) => opaque::for_device(cx, ty),
            ReturnType::Type(_, ty) => {
                check_type(cx, ty, "name the type");
                bounds::nameable(cx, ty)
            }
        };
        let mut function = Self { sig, parameters, result, generics };
        function.generics = bounds::for_device(cx, &function.generics, &function.types());
        function
    }

    /// The types of the parameters and the result.
    pub fn types(&self) -> TokenStream {
        let (types, result) = (self.parameters.iter().map(|p| &p.ty), &self.result);
        quote!(#(#types,)* #result)
    }
}

pub fn returns_impl(sig: &Signature) -> bool {
    matches!(&sig.output, ReturnType::Type(_, ty) if opaque::is_in(ty))
}

fn check_qualifiers(cx: &Context, sig: &Signature) {
    if let Some(token) = sig.asyncness {
        cx.unsupported(token, "`async`", "launch on a stream to run kernels asynchronously");
    }
    if let Some(token) = sig.unsafety {
        cx.unsupported(token, "`unsafe`", "remove it; every access is checked");
    }
    if let Some(abi) = &sig.abi {
        cx.unsupported(abi, "`extern`", "remove it; `cuda_source()` gives an `extern \"C\"` entry");
    }
    if let Some(dots) = &sig.variadic {
        cx.unsupported(dots, "a variadic parameter", "pass an array or a slice");
    }
}

fn parameter(cx: &Context, input: &FnArg, generics: &mut Generics) -> Parameter {
    let input = match input {
        FnArg::Typed(input) => input,
        FnArg::Receiver(receiver) => {
            let name = receiver.self_token;
            let mutable = receiver.mutability.filter(|_| receiver.reference.is_none());
            let (pat, ty) = (parse_quote!(#mutable #name), (*receiver.ty).clone());
            return Parameter { pat, ty, allow_race: false, constant: None, anonymous: None };
        }
    };
    if let Some(cfg) = options::find(&input.attrs, "cfg") {
        cx.unsupported(cfg, "`#[cfg]` on a parameter", "put it on the whole function");
    }
    let mut ty = (*input.ty).clone();
    let anonymous = name_impl_trait(&mut ty, generics);
    check_type(cx, &ty, "declare a type parameter for it");
    let allow_race = options::find(&input.attrs, options::ALLOW_RACE).is_some();
    let constant = options::find(&input.attrs, options::CONSTANT).cloned();
    Parameter { pat: (*input.pat).clone(), ty, allow_race, constant, anonymous }
}

fn name_impl_trait(ty: &mut Type, generics: &mut Generics) -> Option<(Ident, usize)> {
    match ty {
        Type::Reference(reference) => {
            let (name, depth) = name_impl_trait(&mut reference.elem, generics)?;
            Some((name, depth + 1))
        }
        Type::Paren(inner) => name_impl_trait(&mut inner.elem, generics),
        Type::ImplTrait(TypeImplTrait { bounds, .. }) => {
            let name = format_ident!("__Impl{}", generics.type_params().count());
            let param = TypeParam { bounds: bounds.clone(), ..name.clone().into() };
            generics.params.push(param.into());
            *ty = parse_quote!(#name);
            Some((name, 0))
        }
        _ => None,
    }
}

/// Reports the kinds of type that device code cannot have.
pub fn check_type(cx: &Context, ty: &Type, instead_of_impl: &str) {
    struct Check<'a>(&'a Context, &'a str);
    impl Visit<'_> for Check<'_> {
        fn visit_type(&mut self, ty: &Type) {
            let generic = "take a type parameter with a bound, such as `impl Fn(f32) -> f32`";
            let (what, help) = match ty {
                Type::ImplTrait(_) => ("`impl Trait` in this position", self.1),
                Type::TraitObject(_) => ("`dyn Trait`", generic),

                Type::Ptr(_) => ("a raw pointer", "use a slice or a reference"),
                _ => return syn::visit::visit_type(self, ty),
            };
            self.0.unsupported(ty, what, help);
        }

        fn visit_expr(&mut self, _: &syn::Expr) {}
    }
    Check(cx, instead_of_impl).visit_type(ty);
}
