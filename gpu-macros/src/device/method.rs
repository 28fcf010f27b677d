//! What every device function becomes: its plain self, its twin and its warp form.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Block, Generics, Meta, Signature, parse_quote};

use crate::context::{Context, allow_lints};
use crate::function::{Function, returns_impl};
use crate::options::{self, DeviceOptions};
use crate::twin::{self, Owner};
use crate::warp::{self, Kind};
use crate::{bounds, names, opaque, plain};

/// One function on its way through the macro.
pub(super) struct Method<'a> {
    cx: &'a Context,
    pub function: Function<'a>,
    options: DeviceOptions,
    /// What the twin and the warp form are named after.
    pub name: Ident,
    /// For each generated item.
    attrs: TokenStream,
    errors_before: usize,
}

impl<'a> Method<'a> {
    /// Takes any `#[device]` off `attrs`: inside an impl or a trait, it only adds options.
    pub fn new(
        cx: &'a Context,
        options: &DeviceOptions,
        attrs: &mut Vec<Attribute>,
        sig: &'a Signature,
    ) -> Self {
        let errors_before = cx.error_count();
        let mut options = options.clone();
        for attr in attrs.extract_if(.., |attr| names::last(attr.path()) == "device") {
            if let Meta::List(list) = attr.meta {
                options = options.parse(cx, list.tokens);
            }
        }
        if names::is_capitalised(&sig.ident) {
            let message = "a device function's name cannot start with a capital letter";
            cx.error(
                &sig.ident,
                message,
                "use snake case; in kernels, such a name is a constructor",
            );
        }
        // The library denies no lints by name, and the whole list on each of its items takes a while.
        let allow =
            if options.library { quote!(#[allow(warnings, clippy::all)]) } else { allow_lints() };
        let cfgs = options::cfgs(attrs);
        let attrs = quote!(#(#cfgs)* #[doc(hidden)] #allow);
        let (function, name) = (Function::new(cx, sig), sig.ident.clone());
        for attr in function.parameters.iter().flat_map(|parameter| &parameter.constant) {
            cx.error(attr, "`#[constant]` goes on a kernel's parameter", "remove it here");
        }
        Self { cx, function, options, name, attrs, errors_before }
    }

    pub fn failed(&self) -> bool {
        self.cx.error_count() > self.errors_before
    }

    pub fn twin(&self, vis: &impl ToTokens, owner: &Owner) -> TokenStream {
        let (attrs, signature) =
            (&self.attrs, twin::signature(self.cx, &self.function, &self.name));
        let body = twin::body(self.cx, &self.function, &self.name, owner, self.options.library);
        let lazily = self.compiled_lazily();
        quote!(#attrs #lazily #vis #signature #body)
    }

    /// A program uses few of the library's functions, and so compiles those itself.
    fn compiled_lazily(&self) -> Option<TokenStream> {
        self.options.library.then(|| quote!(#[inline]))
    }

    /// Tells the search for host methods that this inherent one is none.
    pub fn marker(&self, vis: &impl ToTokens) -> TokenStream {
        let (attrs, name, runtime) = (&self.attrs, names::marker(&self.name), self.cx.runtime());
        quote!(#attrs #vis const #name: #runtime::hiding::OnDevice = #runtime::hiding::OnDevice;)
    }

    /// What a trait declares for a method without a body.
    pub fn declarations(&self) -> TokenStream {
        let signatures =
            [Some(self.describe_signature()), self.model_signature()].into_iter().flatten();
        quote!(#(#signatures;)*)
    }

    /// What a rival has for this method: a warp form, and a twin unless the trait provides that.
    pub fn stubs(&self, with_twin: bool) -> TokenStream {
        let (attrs, runtime, describe) =
            (&self.attrs, self.cx.runtime(), self.describe_signature());
        let twin = with_twin.then(|| {
            let signature = twin::signature(self.cx, &self.function, &self.name);
            quote!(#attrs #signature { #runtime::Called::of_rival() })
        });
        quote!(#twin #describe {})
    }

    fn model_signature(&self) -> Option<TokenStream> {
        let (attrs, signature) =
            (&self.attrs, opaque::signature(self.cx, &self.function, &self.name));
        returns_impl(self.function.sig).then(|| quote!(#attrs #signature))
    }

    fn describe_signature(&self) -> TokenStream {
        let (runtime, builder) = (self.cx.runtime(), names::hidden("builder"));
        let (attrs, name) = (&self.attrs, names::describe(&self.name));
        let (generics, _, where_clause) = self.function.generics.split_for_impl();
        quote!(#attrs unsafe fn #name #generics(#builder: &#runtime::Builder) #where_clause)
    }

    pub fn describe(
        &self,
        block: &Block,
        kind: Kind,
        outer: &Generics,
        gate: TokenStream,
    ) -> TokenStream {
        let callables = [outer, &self.function.generics].map(bounds::callables).concat();
        let (function, options) = (&self.function, &self.options);
        let form = warp::form(
            self.cx,
            warp::Request { function, block, options, kind, gate, callables, outer },
        );
        let (lazily, signature) = (self.compiled_lazily(), self.describe_signature());
        let Some(model_signature) = self.model_signature() else {
            let form = if self.failed() { quote!({}) } else { form };
            return quote!(#lazily #signature #form);
        };
        // A type with an error in it keeps rustc silent about the bounds.
        let form = if self.failed() { self.cx.last_error() } else { form };
        let (model, builder) = (names::model(&self.name), names::hidden("builder"));
        let arguments = bounds::arguments(&function.generics);
        quote! {
            #model_signature #form
            #signature {
                unsafe { Self::#model::<#(#arguments),*>(#builder, ::core::marker::PhantomData) };
            }
        }
    }

    /// Turns the function into its plain self. Call it last, when its errors are known.
    pub fn make_plain(&self, attrs: &mut Vec<Attribute>, sig: &mut Signature, block: &mut Block) {
        let runtime = self.cx.runtime();
        let (body, lints) = if (self.failed() && !returns_impl(sig)) || self.options.model {
            (parse_quote!({ #runtime::device_only() }), allow_lints())
        } else {
            plain::body(self.cx, sig, block, self.options.library)
        };
        attrs.push(parse_quote!(#lints));
        if self.options.library {
            attrs.push(parse_quote!(#[allow(unused_variables)]));
        }
        (*sig, *block) = (plain::signature(sig), body);
    }
}
