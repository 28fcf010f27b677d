//! `device_closure!`: a closure of the host's that a kernel can call.
//!
//! Its warp form is that of a function whose first parameters are the variables that it captures.
//! It stands in a closure beside the plain one, so that rustc infers the types of both together.

use proc_macro2::TokenStream;
use quote::quote;
use syn::parse::{ParseStream, Parser};
use syn::{
    Expr, ExprClosure, FnArg, Ident, Item, ItemFn, Pat, ReturnType, Stmt, Token, parse_quote,
};

use crate::context::{Context, allow_lints};
use crate::function::Function;
use crate::options::DeviceOptions;
use crate::user_macros::{self, Entry};
use crate::{groups, names, plain, warp};

/// Takes the options of `#[device]`, each with a comma after it, and then the closure.
pub fn expand(cx: &Context, input: TokenStream) -> syn::Result<TokenStream> {
    let parser = |input: ParseStream| {
        let mut options = TokenStream::new();
        while !(input.is_empty()
            || input.peek(Token![move])
            || input.peek(Token![|])
            || input.peek(syn::token::Group))
        {
            options.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        let closure: ExprClosure = match groups::bare(&input.parse()?) {
            Expr::Closure(closure) => closure.clone(),
            other => {
                return Err(syn::Error::new_spanned(
                    other,
                    "this is not a closure\nhelp: write `|x| f(x)`",
                ));
            }
        };
        input.parse::<Option<Token![,]>>()?;
        Ok((options, closure))
    };
    let (options, closure) = parser.parse2(input)?;
    expand_item(cx, options, groups::parse_item(quote!(fn closure() { #closure }))?)
}

/// `item` is a function whose body is the closure.
pub fn expand_item(cx: &Context, options: TokenStream, item: Item) -> syn::Result<TokenStream> {
    let mut item = groups::parse_item(quote!(#item))?;
    let parsed = DeviceOptions::default().parse(cx, options.clone());
    if let Some(request) = user_macros::prepare(cx, Entry::Closure, &options, &mut item) {
        return Ok(request);
    }
    let Item::Fn(ItemFn { sig, block, .. }) = &item else { return Ok(TokenStream::new()) };
    let [Stmt::Expr(Expr::Closure(closure), None)] = &block.stmts[..] else {
        return Ok(TokenStream::new());
    };

    let captured = cx
        .quietly(|| with_request(cx, closure, &[], &parsed, |request| warp::unbound(cx, request)));
    let form = with_request(cx, closure, &captured, &parsed, |request| warp::form(cx, request));
    let (runtime, allow) = (cx.runtime(), allow_lints());
    if cx.error_count() > 0 {
        return Ok(quote!(#runtime::device_only()));
    }

    let (mut plain, _) = plain::body(cx, sig, block, false);
    if let Some(Stmt::Expr(Expr::Closure(plain), _)) = plain.stmts.last_mut() {
        plain.capture = Some(Default::default());
    }
    let (plain, holes) = (plain.stmts.last(), closure.inputs.iter().map(|_| quote!(_)));
    let (builder, signature) = (names::hidden("builder"), names::hidden("signature"));
    Ok(quote! {
        unsafe {
            #runtime::device_closure_of::<(#(#holes,)*), _, _, _, _>(
                #plain,
                (#(#captured,)*),
                #allow |#builder, #signature| #form,
            )
        }
    })
}

fn with_request<T>(
    cx: &Context,
    closure: &ExprClosure,
    captured: &[Ident],
    options: &DeviceOptions,
    build: impl FnOnce(warp::Request) -> T,
) -> T {
    let inputs = closure.inputs.iter().map(|input| -> FnArg {
        match input {
            Pat::Type(typed) => FnArg::Typed(typed.clone()),
            untyped => parse_quote!(#untyped: _),
        }
    });
    let result = match &closure.output {
        ReturnType::Default => parse_quote!(-> _),
        written => written.clone(),
    };
    let name = Ident::new("closure", closure.or1_token.span);
    let (sig, body) =
        (parse_quote!(fn #name(#(#captured: _,)* #(#inputs),*) #result), &closure.body);
    build(warp::Request {
        function: &Function::new(cx, &sig),
        block: &parse_quote!({ #body }),
        options,
        kind: warp::Kind::Closure { captured: captured.len() },
        gate: quote!(0),
        callables: Vec::new(),
        outer: &syn::Generics::default(),
    })
}
