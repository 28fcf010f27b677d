//! Twins: how a call in typed code finds the warp form of its callee.
//!
//! A twin has its function's signature, but returns `Called<Result, impl Callee>`. It never
//! runs. rustc resolves and infers a call of it as it does the real one, and the opaque type then
//! names the very instance: its `Callee` impl forwards to the warp form.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::visit_mut::VisitMut;
use syn::{FnArg, GenericParam, Generics, Path, Type, TypeImplTrait, WherePredicate, parse_quote};

use crate::context::Context;
use crate::function::{Function, returns_impl};
use crate::{bounds, names};

/// Where a function is declared. Generics here have the bounds that warp forms need.
pub enum Owner<'a> {
    /// An inherent impl; for a type of another crate, the impl of the trait `extension`.
    Type { generics: &'a Generics, ty: &'a Type, extension: Option<&'a TokenStream> },
    Trait {
        generics: &'a Generics,
        name: &'a Ident,
        /// For a mirror, the trait of `std`.
        mirrored: Option<&'a Path>,
    },
    /// A free function, and the function that it is on the host.
    Function { ty: &'a Type, host: &'a Path },
}

/// The methods of mirrors that have the signature and the bounds of `std`'s, so that generated code
/// can name those.
const NAMEABLE: &str = "eq ne partial_cmp lt le gt ge cmp min max clamp from into try_from try_into \
    clone next next_back len size_hint nth nth_back into_iter add sub mul div rem neg not";

/// The signature of the twin of `function`, under the name `name`.
pub fn signature(cx: &Context, function: &Function, name: &Ident) -> TokenStream {
    let runtime = cx.runtime();
    let inputs = function.sig.inputs.iter().enumerate().map(|(index, input)| match input {
        FnArg::Receiver(receiver) => {
            let (name, ty) = (receiver.self_token, &receiver.ty);
            quote!(#name: #ty)
        }
        FnArg::Typed(input) => {
            let (name, mut ty) = (argument(index), (*input.ty).clone());
            WidenImplTrait(cx).visit_type_mut(&mut ty);
            quote!(#name: #ty)
        }
    });
    // `impl Trait` stays anonymous, or an explicit list of generic arguments would not fit.
    let anonymous: Vec<_> = function.parameters.iter().flat_map(|p| &p.anonymous).collect();
    let is_named = |tokens: TokenStream| {
        !anonymous.iter().any(|(name, _)| bounds::mentions(tokens.clone(), name))
    };
    let params = &function.sig.generics.params;
    let predicates = function.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let predicates = predicates.filter(|predicate| match predicate {
        WherePredicate::Type(predicate) => is_named(predicate.bounded_ty.to_token_stream()),
        _ => true,
    });
    let (name, result) = (names::twin(name), &function.result);
    let receiver = function.sig.receiver().map(|receiver| &receiver.ty);
    let receiver = receiver.map_or_else(|| quote!(()), ToTokens::to_token_stream);
    let tie = returns_impl(function.sig).then(|| quote!(#runtime::Modelled));
    quote! {
        fn #name<#params>(#(#inputs),*) -> #runtime::Called<#result, impl #runtime::Callee, #receiver, #tie>
        where #(#predicates),*
    }
}

pub fn body(
    cx: &Context,
    function: &Function,
    name: &Ident,
    owner: &Owner,
    library: bool,
) -> TokenStream {
    let runtime = cx.runtime();
    let this = Ident::new("__Self", Span::call_site());
    // An item inside a function sees none of its generics, so the token declares them again.
    let (mut all, self_ty, path, mut token) = match *owner {
        Owner::Type { generics, ty, extension } => {
            let path = extension.map_or_else(|| quote!(<#ty>), |name| quote!(<#ty as #name>));
            (generics.clone(), ty.to_token_stream(), path, Generics::default())
        }
        Owner::Function { ty, .. } => {
            (Generics::default(), ty.to_token_stream(), quote!(<#ty>), Generics::default())
        }
        Owner::Trait { generics, name, .. } => {
            let (_, arguments, _) = generics.split_for_impl();
            let mut all = generics.clone();
            all.params.push(parse_quote!(#this: ?Sized + #name #arguments));
            (all, this.to_token_stream(), quote!(<#this as #name #arguments>), generics.clone())
        }
    };
    all.params.extend(function.generics.params.iter().cloned());
    let own_clause = function.generics.where_clause.iter();
    all.make_where_clause().predicates.extend(own_clause.flat_map(|c| c.predicates.clone()));
    token.params.extend(function.generics.params.iter().cloned());

    let declared = token.params.iter().filter_map(|param| match param {
        GenericParam::Type(syn::TypeParam { ident, .. }) => Some(quote!(#ident: ?Sized)),
        GenericParam::Const(syn::ConstParam { ident, ty, .. }) => Some(quote!(const #ident: #ty)),
        GenericParam::Lifetime(_) => None,
    });
    let types: Vec<_> = token.type_params().map(|param| &param.ident).collect();
    let arguments = bounds::arguments(&token);
    let own_arguments = bounds::arguments(&function.generics);
    let (impl_generics, _, where_clause) = all.split_for_impl();
    let describe = names::describe(name);
    let is_inherent = matches!(owner, Owner::Type { extension: None, .. });
    let identity =
        host_function(function, owner, &path, library).map(|host| identity(cx, function, &host));
    let text = name.unraw().to_string();
    let search = matches!(owner, Owner::Trait { .. }).then(|| {
        quote! {
            const IS_HIDDEN: bool = #runtime::hiding::is_among(#path::HOST_METHODS.found, #text);
            const SEARCHED_FROM: ::core::option::Option<&'static str> = #path::HOST_METHODS.module;
        }
    });
    let callee = quote! {
        unsafe impl #impl_generics #runtime::Callee for __Token<#self_ty, #(#arguments),*> #where_clause {
            #identity
            #search
            const IS_INHERENT: bool = #is_inherent;
            const DESCRIBE: #runtime::Describe = #path::#describe::<#(#own_arguments),*>;
        }
    };
    let callee = replace_self(callee, &self_ty);

    // The type of an `impl Trait` parameter has no name here, so it is taken from the argument.
    let argument_of = |name: &Ident| {
        function.parameters.iter().enumerate().find_map(|(index, parameter)| {
            let (_, depth) = parameter.anonymous.as_ref().filter(|(own, _)| own == name)?;
            let (argument, stars) = (argument(index), vec![quote!(*); *depth]);
            Some(quote!(#runtime::type_of(&#(#stars)* #argument)))
        })
    };
    let phantom = quote!(::core::marker::PhantomData);
    let fields = types.iter().map(|name| argument_of(name).unwrap_or_else(|| phantom.clone()));
    let inferred = arguments.iter().map(|name| match argument_of(name) {
        Some(_) => quote!(_),
        None => name.to_token_stream(),
    });
    let called = if returns_impl(function.sig) {
        let (model, skipped) = (names::model(name), arguments.len() - own_arguments.len());
        let inferred = inferred.clone().skip(skipped);
        let inputs = function.sig.inputs.iter().enumerate().map(|(index, input)| match input {
            FnArg::Receiver(receiver) => receiver.self_token.to_token_stream(),
            FnArg::Typed(_) => argument(index).into_token_stream(),
        });
        let builder = quote!(#runtime::any::<&'static #runtime::Builder>());
        let inputs = quote!(#runtime::type_of(&(#(#inputs,)*)));
        quote!(modelled(Self::#model::<#(#inferred),*>(#builder, #inputs), __token))
    } else {
        quote!(new(__token))
    };
    quote!({
        struct __Token<#this: ?Sized, #(#declared),*>(#phantom<#this>, #(#phantom<#types>),*);
        #callee
        let __token = __Token::<Self, #(#inferred),*>(#phantom, #(#fields),*);
        unsafe { #runtime::Called::#called }
    })
}

/// The function that a path must name for this twin to stand for it. A path that finds an inherent
/// twin finds its function too, and the library's own traits stand for methods of `std`.
fn host_function(
    function: &Function,
    owner: &Owner,
    path: &TokenStream,
    library: bool,
) -> Option<TokenStream> {
    let name = &function.sig.ident;
    match *owner {
        Owner::Function { host, .. } => Some(host.to_token_stream()),
        Owner::Trait { mirrored: Some(host), .. } => {
            let is_nameable = NAMEABLE.split(' ').any(|nameable| name == nameable);
            let is_iterators = names::last(host) == "Iterator" && (name == "min" || name == "max");
            (is_nameable && !is_iterators).then(|| quote!(<__Self as #host>::#name))
        }
        Owner::Trait { .. } if !library => Some(quote!(#path::#name)),
        Owner::Trait { .. } | Owner::Type { .. } => None,
    }
}

fn identity(cx: &Context, function: &Function, host: &TokenStream) -> TokenStream {
    let (runtime, value) = (cx.runtime(), names::hidden("function"));
    let arguments = bounds::arguments(&function.sig.generics);
    // Only a call can say what an `impl Trait` parameter stands for.
    let call =
        function.parameters.iter().any(|parameter| parameter.anonymous.is_some()).then(|| {
            let types =
                function.parameters.iter().map(|parameter| bounds::erased(cx, &parameter.ty));
            quote!(if false { #value(#(#runtime::any::<#types>()),*); })
        });
    quote! {
        fn identity() -> ::core::option::Option<::core::any::TypeId> {
            let #value = #host::<#(#arguments),*>;
            #call
            #runtime::identity(&#value)
        }
    }
}

fn argument(index: usize) -> Ident {
    format_ident!("__argument{index}")
}

pub fn replace_self(tokens: TokenStream, with: &TokenStream) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => with.clone(),
        TokenTree::Group(group) => {
            Group::new(group.delimiter(), replace_self(group.stream(), with)).into_token_stream()
        }
        other => other.into(),
    };
    tokens.into_iter().map(replace).collect()
}

/// Gives `impl Trait` the bounds that [`bounds::for_device`] gives a named parameter.
struct WidenImplTrait<'a>(&'a Context);

impl VisitMut for WidenImplTrait<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let Type::ImplTrait(TypeImplTrait { bounds, .. }) = ty else {
            return syn::visit_mut::visit_type_mut(self, ty);
        };
        if !bounds::is_callable(bounds) {
            let (runtime, mirrors) = (self.0.runtime(), bounds::mirrors(self.0, bounds));
            *ty = parse_quote!((impl #bounds + #runtime::Value + #mirrors));
        }
    }
}
