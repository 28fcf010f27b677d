//! What one expansion shares: the path to the runtime, and the errors found so far.

use std::cell::{Cell, RefCell};
use std::fmt::Display;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use crate::manifest;
use crate::source::Files;

pub struct Context {
    crate_name: String,
    /// From the option `crate = path`.
    crate_path: RefCell<Option<syn::Path>>,
    pub files: Files,
    errors: RefCell<Vec<syn::Error>>,
    /// Where the item uses an option that is only for the runtime.
    hidden_option: Cell<Option<Span>>,
}

impl Context {
    /// Gives what `expand` emits, after every error that it reported or returned.
    pub fn expand(
        input: TokenStream,
        expand: impl FnOnce(&Self, TokenStream) -> syn::Result<TokenStream>,
    ) -> TokenStream {
        let cx = Self {
            crate_name: manifest::runtime_name(),
            crate_path: RefCell::default(),
            files: Files::around(input.clone()),
            errors: RefCell::default(),
            hidden_option: Cell::new(None),
        };
        let items = expand(&cx, input).unwrap_or_else(syn::Error::into_compile_error);
        let errors = cx.errors.take().into_iter().map(syn::Error::into_compile_error);
        // A crate's name proves nothing, so rustc's rules of privacy decide.
        let privilege = cx.hidden_option.get().map(|span| {
            let runtime = cx.dependency_at(span);
            quote_spanned!(span=> const _: () = #runtime::OPTION_OF_THE_RUNTIME_ONLY;)
        });
        quote!(#(#errors)* #privilege #items)
    }

    /// Makes the expansion an error in any crate but the runtime.
    pub fn use_hidden_option(&self, span: Span) {
        self.hidden_option.set(Some(span));
    }

    /// The hidden module through which generated code reaches the runtime.
    pub fn runtime(&self) -> TokenStream {
        self.runtime_at(Span::call_site())
    }

    /// The same path, for an error about it to point at `span`.
    pub fn runtime_at(&self, span: Span) -> TokenStream {
        match &*self.crate_path.borrow() {
            Some(path) => quote_spanned!(span=> #path::__private),
            None => self.dependency_at(span),
        }
    }

    pub fn set_crate(&self, path: syn::Path) {
        self.crate_path.replace(Some(path));
    }

    /// The option that makes another macro take the same path, if one was given.
    pub fn crate_option(&self) -> Option<TokenStream> {
        self.crate_path.borrow().as_ref().map(|path| quote!(crate = #path))
    }

    fn dependency_at(&self, span: Span) -> TokenStream {
        let name = format_ident!("{}", self.crate_name, span = span);
        quote_spanned!(span=> ::#name::__private)
    }

    pub fn error(&self, at: impl ToTokens, message: impl Display, help: impl Display) {
        self.report(syn::Error::new_spanned(at, format!("{message}\nhelp: {help}")));
    }

    pub fn unsupported(&self, at: impl ToTokens, what: impl Display, help: impl Display) {
        self.error(at, format!("{what} cannot be used in device code"), help);
    }

    pub fn report(&self, error: syn::Error) {
        self.errors.borrow_mut().push(error);
    }

    /// Runs `trial`, and forgets the errors that it reports.
    pub fn quietly<T>(&self, trial: impl FnOnce() -> T) -> T {
        let count = self.error_count();
        let result = trial();
        self.errors.borrow_mut().truncate(count);
        result
    }

    /// A block that repeats the latest error, which rustc shows only once.
    pub fn last_error(&self) -> TokenStream {
        let error = self.errors.borrow().last().map(syn::Error::to_compile_error);
        quote!({ #error })
    }

    pub fn error_count(&self) -> usize {
        self.errors.borrow().len()
    }
}

/// Silences lints on code that repeats the user's tokens: the plain body reports them.
pub fn allow_lints() -> TokenStream {
    quote! {
        #[allow(
            warnings, unused, nonstandard_style, deprecated, overflowing_literals, missing_docs,
            private_bounds, private_interfaces, trivial_casts, trivial_numeric_casts,
            unreachable_pub, unused_qualifications, unused_results, single_use_lifetimes,
            unused_lifetimes, elided_lifetimes_in_paths, missing_debug_implementations,
            missing_copy_implementations, non_local_definitions,
            clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction
        )]
    }
}
