//! The options of `#[kernel(...)]` and `#[device(...)]`, and the attributes inside a body.

use proc_macro2::TokenStream;
use syn::meta::ParseNestedMeta;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Ident, Path};

use crate::context::Context;

#[derive(Default)]
pub struct KernelOptions {
    pub registers: Option<Expr>,
    pub max_threads: Option<Expr>,
    pub min_blocks: Option<Expr>,
    pub recursion_limit: Option<Expr>,
    pub fast_math: bool,
    pub runtime_barriers: bool,
}

impl KernelOptions {
    pub fn parse(cx: &Context, tokens: TokenStream) -> Self {
        let mut options = Self::default();
        parse_each(cx, tokens, |name, meta| {
            match name {
                "registers" => options.registers = Some(number(name, meta)?),
                "max_threads" => options.max_threads = Some(number(name, meta)?),
                "min_blocks" => options.min_blocks = Some(number(name, meta)?),
                "recursion_limit" => options.recursion_limit = Some(number(name, meta)?),
                "fast_math" => options.fast_math = true,
                "runtime_barriers" => options.runtime_barriers = true,
                _ => {
                    return Err(meta.error(format!(
                        "unknown kernel option `{name}`\nhelp: the options are `registers = N`, \
                         `max_threads = N`, `min_blocks = N`, `recursion_limit = N`, `fast_math`, \
                         `runtime_barriers` and `crate = path`"
                    )));
                }
            }
            Ok(())
        });
        if let (Some(blocks), None) = (&options.min_blocks, &options.max_threads) {
            cx.error(blocks, "`min_blocks` needs a block size", "add `max_threads = N`");
        }
        options
    }
}

/// All but `runtime_barriers` and `crate` are for the runtime's own library.
#[derive(Clone, Default)]
pub struct DeviceOptions {
    pub runtime_barriers: bool,
    /// Reports point at the caller, and `intrinsic!` and `fault!` are known.
    pub library: bool,
    /// A pure function of scalars that generated CUDA keeps as a function.
    pub routine: bool,
    /// The host never runs it, so it needs no plain body.
    pub model: bool,
    /// The device's side of something that `std` has: only twins and warp forms are emitted.
    pub mirror: bool,
    /// Mirrors the inherent methods of a type of another crate, in a trait of this name.
    pub extends: Option<Ident>,
    /// The function of `std` that this one is the model of.
    pub stands_for: Option<Path>,
}

impl DeviceOptions {
    pub fn parse(mut self, cx: &Context, tokens: TokenStream) -> Self {
        parse_each(cx, tokens, |name, meta| {
            match name {
                "runtime_barriers" => self.runtime_barriers = true,
                "__library" => {}
                "__routine" => self.routine = true,
                "__model" => self.model = true,
                "__mirror" => self.mirror = true,
                "__extends" => self.extends = Some(meta.value()?.parse()?),
                "__stands_for" => {
                    self.model = true;
                    self.stands_for = Some(meta.value()?.parse()?);
                }
                _ => {
                    return Err(meta.error(format!(
                        "unknown option `{name}`\nhelp: `#[device]` takes only `runtime_barriers` and \
                         `crate = path`"
                    )));
                }
            }
            if name.starts_with("__") {
                self.library = true;
                cx.use_hidden_option(meta.path.span());
            }
            Ok(())
        });
        self
    }
}

/// Takes the options of `#[device_copy(...)]`.
pub fn parse_derive(cx: &Context, attrs: &[Attribute]) {
    let attr = find(attrs, "device_copy").and_then(|attr| attr.meta.require_list().ok());
    parse_each(cx, attr.map(|list| list.tokens.clone()).unwrap_or_default(), |name, meta| {
        Err(meta.error(format!("unknown option `{name}`\nhelp: the only one is `crate = path`")))
    });
}

/// The path may be in quotes, as other crates want it.
fn crate_path(meta: &ParseNestedMeta) -> syn::Result<Path> {
    let value = meta.value()?;
    match value.parse::<Option<syn::LitStr>>()? {
        Some(quoted) => quoted.parse_with(Path::parse_mod_style),
        None => Path::parse_mod_style(value),
    }
}

fn number(name: &str, meta: &ParseNestedMeta) -> syn::Result<Expr> {
    let missing = |_| meta.error(format!("`{name}` needs a number\nhelp: write `{name} = N`"));
    meta.value().map_err(missing)?.parse()
}

fn parse_each(
    cx: &Context,
    tokens: TokenStream,
    mut option: impl FnMut(&str, &ParseNestedMeta) -> syn::Result<()>,
) {
    let mut seen = Vec::new();
    let parser = syn::meta::parser(|meta| {
        let name = crate::source::text(&meta.path);
        if seen.contains(&name) {
            return Err(meta.error(format!("`{name}` is given twice\nhelp: remove one")));
        }
        if name == "crate" {
            cx.set_crate(crate_path(&meta)?);
        } else {
            option(&name, &meta)?;
        }
        seen.push(name);
        Ok(())
    });
    parser.parse2(tokens).unwrap_or_else(|error| cx.report(error));
}

pub const SHARED: &str = "shared";
pub const UNROLL: &str = "unroll";
pub const CONSTANT: &str = "constant";
pub const ALLOW_RACE: &str = "allow_race";

pub fn find<'a>(attrs: &'a [Attribute], name: &str) -> Option<&'a Attribute> {
    attrs.iter().find(|attr| attr.path().is_ident(name))
}

/// Whether only this crate gives the attribute a meaning.
pub fn is_ours(attr: &Attribute) -> bool {
    [SHARED, UNROLL, CONSTANT, ALLOW_RACE].iter().any(|name| attr.path().is_ident(name))
}

pub fn cfgs(attrs: &[Attribute]) -> Vec<Attribute> {
    attrs.iter().filter(|attr| attr.path().is_ident("cfg")).cloned().collect()
}

/// Defines an accessor for the attributes written before an expression. syn keeps those of a
/// statement such as `a = b` on its leftmost operand.
macro_rules! leading_attributes {
    ($name:ident $(, $mut:tt)?) => {
        leading_attributes!(@ $name [$($mut)?] [
            Array Block Break Call Closure Const Continue Field ForLoop If Index Let Lit Loop Macro
            Match MethodCall Paren Path Reference Repeat Return Struct Try Tuple Unary Unsafe While
        ]);
    };
    (@ $name:ident $mut:tt [$($variant:ident)*]) => {
        pub fn $name(expr: leading_attributes!(& $mut Expr))
            -> Option<leading_attributes!(& $mut Vec<Attribute>)>
        {
            match expr {
                Expr::Assign(syn::ExprAssign { left, .. })
                | Expr::Binary(syn::ExprBinary { left, .. })
                | Expr::Cast(syn::ExprCast { expr: left, .. }) => $name(left),
                $(Expr::$variant(expr) => Some(leading_attributes!(& $mut expr.attrs)),)*
                _ => None,
            }
        }
    };
    (& [$($mut:tt)?] $($rest:tt)*) => { &$($mut)? $($rest)* };
}

leading_attributes!(attributes);
leading_attributes!(attributes_mut, mut);
