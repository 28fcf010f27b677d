//! The search for host methods that hide device methods. The runtime's `form::hiding` explains it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicUsize, Ordering};

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{
    ConstParam, GenericParam, Generics, ItemTrait, Lifetime, LifetimeParam, Path, TraitItem, Type,
    TypeParam, Visibility, parse_quote,
};

use crate::context::{Context, allow_lints};
use crate::{bounds, names, twin};

/// The methods that every type, or every iterator, gets from a blanket impl of `std`.
const BLANKET_METHODS: &str = "clone into try_into into_iter";

/// The methods of the mirrored traits that have more than the one of their own name.
const MIRRORED_METHODS: [(&str, &str); 7] = [
    ("PartialEq", "eq ne"),
    ("PartialOrd", "partial_cmp lt le gt ge"),
    ("Ord", "cmp min max clamp"),
    ("IntoIterator", "into_iter"),
    ("ExactSizeIterator", "len"),
    ("DoubleEndedIterator", "next_back nth_back rfind rfold try_rfold"),
    (
        "Iterator",
        "next size_hint nth by_ref map filter filter_map take_while skip_while map_while scan \
         flat_map flatten inspect peekable fuse cycle enumerate zip chain rev step_by skip take \
         copied cloned fold reduce sum product count for_each any all find find_map position \
         rposition last min max min_by max_by min_by_key max_by_key is_sorted eq ne lt le \
         gt ge cmp partial_cmp try_fold try_for_each is_sorted_by is_sorted_by_key",
    ),
];

/// What a blanket impl is tried on: one type for each set of methods that `std` gives numbers.
const SCALARS: [&str; 5] = ["f32", "i32", "u32", "u8", "bool"];

/// The constant by which a trait's impl says whether a host method hides one of its methods.
pub fn declaration(cx: &Context) -> TokenStream {
    let (runtime, allow) = (cx.runtime(), allow_lints());
    quote! {
        #[doc(hidden)] #allow
        const HOST_METHODS: #runtime::hiding::Search
    }
}

/// A macro with the trait's name, which so goes wherever the trait is imported. It gives an impl
/// the names of the methods, also of those that the impl leaves to the trait.
pub fn export_methods(item: &ItemTrait) -> TokenStream {
    static EXPORTED: AtomicUsize = AtomicUsize::new(0);
    let methods = method_list(item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(member) if member.sig.receiver().is_some() => Some(member.sig.ident.clone()),
        _ => None,
    }));
    // An exported macro stands in the crate's root, beside those of other traits and crates.
    let mut hasher = DefaultHasher::new();
    (methods.to_string(), std::env::var("CARGO_CRATE_NAME").ok()).hash(&mut hasher);
    let (name, vis, number) = (&item.ident, &item.vis, EXPORTED.fetch_add(1, Ordering::Relaxed));
    let unique = format_ident!("__methods_{number}_{:x}", hasher.finish());
    let export = matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    let (allow, mut name) = (allow_lints(), name.clone());
    name.set_span(Span::call_site());
    quote! {
        #[doc(hidden)] #allow #export
        macro_rules! #unique {
            (@items $refusal:tt $($items:tt)*) => { $($items)* };
            ([$($search:tt)*] $($subject:tt)*) => { $($search)*! { #methods $($subject)* } };
        }
        #[doc(hidden)] #allow
        #vis use #unique as #name;
    }
}

/// That constant for an impl of the trait `path` for `ty`.
pub fn in_impl(cx: &Context, path: &Path, generics: &Generics, ty: &Type) -> TokenStream {
    let (runtime, subject) = (cx.runtime(), subject(cx, generics, ty));
    let found = if names::is_mirrored(path) {
        let name = names::last(path);
        let listed = MIRRORED_METHODS.iter().find(|(own, _)| *own == name);
        let methods = words(&listed.map_or_else(|| method_of(&name), |(_, all)| (*all).to_owned()));
        quote!(#runtime::host_methods! { #methods #subject })
    } else {
        let mut path = path.clone();
        path.segments.iter_mut().for_each(|segment| segment.arguments = syn::PathArguments::None);
        quote!(#path! { [#runtime::host_methods] #subject })
    };
    let declaration = declaration(cx);
    let module =
        if is_blanket(generics, ty) { quote!(None) } else { quote!(Some(::core::module_path!())) };
    quote!(#declaration = #runtime::hiding::Search { found: #found, module: #runtime::#module };)
}

/// The methods of `std`'s blanket impls, and whether `ty` hides each.
pub fn in_declaration(cx: &Context, generics: &Generics, ty: &Type) -> TokenStream {
    let (runtime, subject) = (cx.runtime(), subject(cx, generics, ty));
    let methods = words(BLANKET_METHODS);
    quote!(#runtime::host_methods! { #methods #subject })
}

/// `add_assign` for `AddAssign`, and `bitand` for `BitAnd`.
fn method_of(name: &str) -> String {
    name.replace("Assign", "_assign").replace("Mut", "_mut").replace("Try", "try_").to_lowercase()
}

fn words(methods: &str) -> TokenStream {
    method_list(methods.split(' ').map(|name| Ident::new(name, Span::call_site())))
}

fn method_list(methods: impl Iterator<Item = Ident>) -> TokenStream {
    let mut methods: Vec<_> = methods.collect();
    // Under `#[cfg]`, a trait may declare one twice.
    methods.sort();
    methods.dedup();
    methods.iter_mut().for_each(|method| method.set_span(Span::call_site()));
    let markers = methods.iter().map(names::marker);
    quote!([#(#methods #markers)*])
}

/// The arguments of `host_methods!` that say which type to search: `ty`, behind any references.
fn subject(cx: &Context, generics: &Generics, mut ty: &Type) -> TokenStream {
    let mut whole = ty.clone();
    Static(None).visit_type_mut(&mut whole);
    while let Type::Reference(reference) = ty {
        ty = &reference.elem;
    }
    let runtime = cx.runtime();
    let params = bounds::arguments(generics);
    let is_generic =
        crate::source::words(ty.to_token_stream()).iter().any(|word| params.contains(word));
    let mut ty = ty.clone();
    Static((!is_generic).then_some(generics)).visit_type_mut(&mut ty);
    if !is_generic {
        return quote! {
            key { pub(super) struct Key; }
            named { impl #runtime::hiding::Name for __probe::Key { type Type = #ty; } }
            each [Key]
        };
    }

    let declared = quote!(key { pub(super) struct Key<P>(::core::marker::PhantomData<P>); });
    let is_spelled = |param: &ConstParam| matches!(&param.ty, Type::Path(ty) if ty.path.get_ident().is_some_and(names::is_integer_or_bool));
    if !generics.const_params().all(is_spelled) {
        return quote!(#declared named {} each []);
    }
    let instance = |scalar| key(cx, generics, Arguments::All(scalar));
    let instances = if is_blanket(generics, &ty) {
        let keys = SCALARS.map(instance);
        quote!(each [#(#keys),*])
    } else {
        let (keys, open) =
            (["f32", "u32", "i32"].map(instance), key(cx, generics, Arguments::Open));
        quote!(instances [#(#keys),*] open #open)
    };
    // A key does not imply the bounds on lifetimes that the type does.
    let mut bounded = generics.clone();
    let predicates = &mut bounded.make_where_clause().predicates;
    for LifetimeParam { lifetime, .. } in generics.lifetimes() {
        predicates.push(parse_quote!(#lifetime: 'static));
    }
    for TypeParam { ident, .. } in generics.type_params() {
        predicates.push(parse_quote!(#ident: 'static));
    }
    let ((impl_generics, _, clause), own) =
        (bounded.split_for_impl(), key(cx, generics, Arguments::Own));
    let header = quote!(impl #impl_generics #runtime::hiding::Name for __probe::#own #clause);
    let header = twin::replace_self(header, &whole.to_token_stream());
    quote!(#declared named { #header { type Type = #ty; } } #instances)
}

/// What a key has for the generic parameters.
#[derive(Clone, Copy)]
enum Arguments {
    Own,
    /// This type for each type parameter.
    All(&'static str),
    /// They are left to inference.
    Open,
}

/// A type that holds an argument for each parameter, and needs none of their bounds.
fn key(cx: &Context, generics: &Generics, arguments: Arguments) -> TokenStream {
    let runtime = cx.runtime();
    let parts = generics.params.iter().map(|param| match param {
        GenericParam::Lifetime(LifetimeParam { lifetime, .. }) => match arguments {
            Arguments::Own => quote!(&#lifetime ()),
            Arguments::All(_) | Arguments::Open => quote!(&'static ()),
        },
        GenericParam::Type(TypeParam { ident, .. }) => {
            let ty = match arguments {
                Arguments::Own => quote!(#ident),
                Arguments::All(scalar) => Ident::new(scalar, Span::call_site()).into_token_stream(),
                Arguments::Open => quote!(_),
            };
            quote!(::core::marker::PhantomData<#ty>)
        }
        GenericParam::Const(ConstParam { ident, ty, .. }) => {
            let value = match arguments {
                Arguments::Own => quote!(#ident),
                Arguments::All(_) => quote!({ true as #ty }),
                Arguments::Open => quote!(_),
            };
            quote!(#runtime::hiding::constants::#ty<#value>)
        }
    });
    quote!(Key<(#(#parts,)*)>)
}

/// Whether an impl is for any type that meets some bounds.
fn is_blanket(generics: &Generics, ty: &Type) -> bool {
    match ty {
        Type::Reference(reference) => is_blanket(generics, &reference.elem),
        Type::Path(ty) => generics.type_params().any(|param| ty.path.is_ident(&param.ident)),
        _ => false,
    }
}

/// Writes `'static` for elided lifetimes, and for those that the generics declare.
struct Static<'a>(Option<&'a Generics>);

impl VisitMut for Static<'_> {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        let mut declared = self.0.into_iter().flat_map(Generics::lifetimes);
        if lifetime.ident == "_" || declared.any(|own| own.lifetime == *lifetime) {
            *lifetime = Lifetime::new("'static", lifetime.span());
        }
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime.get_or_insert_with(|| Lifetime::new("'static", Span::call_site()));
        syn::visit_mut::visit_type_reference_mut(self, reference);
    }
}
