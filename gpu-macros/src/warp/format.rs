//! A format string and its arguments.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit, LitStr, parse_quote, parse_quote_spanned};

pub(super) struct Format {
    pub text: String,
    /// Of the user's literal, whose scope the names in it have.
    pub span: Span,
    /// They may be assignments to names.
    pub arguments: Vec<Expr>,
}

/// An argument that a format refers to.
struct Use {
    /// A name or a number.
    key: String,
    /// It is a width or a precision.
    is_count: bool,
}

impl Format {
    pub fn new(arguments: &[Expr], default: &str, at: Span) -> syn::Result<Self> {
        match arguments.split_first() {
            None => Ok(Self { text: default.to_owned(), span: at, arguments: Vec::new() }),
            Some((Expr::Lit(ExprLit { lit: Lit::Str(text), .. }), rest)) => {
                Ok(Self { text: text.value(), span: text.span(), arguments: rest.to_vec() })
            }
            Some((other, _)) => Err(syn::Error::new_spanned(
                other,
                "in device code the format must be a string literal\nhelp: write `\"{}\", value`",
            )),
        }
    }

    /// Puts `reason` in front of the text.
    pub fn explain(&mut self, reason: &str) {
        let colon = if self.text.is_empty() { "" } else { ": " };
        self.text = format!("{reason}{colon}{}", self.text);
    }

    /// Each argument with its name, those that only the text names included.
    pub fn all_arguments(&self) -> Vec<(Option<Ident>, Expr)> {
        let mut all: Vec<_> = self.arguments.iter().map(split_name).collect();
        for Use { key, is_count } in uses(&self.text) {
            let is_given =
                |(name, _): &(Option<Ident>, _)| name.as_ref().is_some_and(|n| n == &key);
            if !all.iter().any(is_given) && is_name(&key) {
                let name = Ident::new(&key, self.span);
                all.push((Some(name.clone()), parse_quote!(#name)));
            }
            let position = key.parse().ok().or_else(|| all.iter().position(is_given));
            if let Some((_, value)) = position.filter(|_| is_count).and_then(|at| all.get_mut(at)) {
                *value = checked_count(value);
            }
        }
        all
    }
}

impl ToTokens for Format {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (text, arguments) = (LitStr::new(&self.text, self.span), &self.arguments);
        tokens.extend(quote!(#text #(, #arguments)*));
    }
}

fn is_name(key: &str) -> bool {
    key == "self"
        || syn::parse_str::<Ident>(key).is_ok_and(|name| name == key && !key.contains('#'))
}

fn split_name(argument: &Expr) -> (Option<Ident>, Expr) {
    if let Expr::Assign(named) = argument
        && let Expr::Path(name) = &*named.left
    {
        return (name.path.get_ident().cloned(), (*named.right).clone());
    }
    (None, argument.clone())
}

/// `format!` panics at a count that does not fit 16 bits. The thread must, rather than the host.
fn checked_count(value: &Expr) -> Expr {
    let span = value.span();
    let count = Ident::new("__count", Span::mixed_site().located_at(span));
    parse_quote_spanned! {span=> {
        let #count: &::core::primitive::usize = &(#value);
        if *#count > 0xffff {
            panic!("a width or a precision is {}, and the limit is 65535", *#count)
        }
        *#count
    }}
}

/// What the holes of a format, such as `{value:width$.*}`, refer to.
fn uses(text: &str) -> Vec<Use> {
    let (mut uses, mut rest, mut positions) =
        (Vec::new(), text, (0_usize..).map(|n| n.to_string()));
    while let Some((_, after)) = rest.split_once('{') {
        if let Some(escaped) = after.strip_prefix('{') {
            rest = escaped;
            continue;
        }
        let (hole, after) = after.split_once('}').unwrap_or((after, ""));
        let (name, spec) = hole.split_once(':').unwrap_or((hole, ""));
        // A fill character can be anything.
        let spec = spec.split_once(['<', '^', '>']).map_or(spec, |(_, rest)| rest);
        let named = spec.split_inclusive('$').filter_map(|part| {
            let mut words =
                part.strip_suffix('$')?.rsplit(|c: char| !c.is_alphanumeric() && c != '_');
            let word = words.next()?;
            // The flag for zeros comes before a width.
            Some(word.strip_prefix('0').filter(|rest| !rest.is_empty()).unwrap_or(word).to_owned())
        });
        let counts = named.chain(spec.contains(".*").then(|| positions.next()).flatten());
        let counts: Vec<_> = counts.map(|key| Use { key, is_count: true }).collect();
        let key = if name.trim().is_empty() { positions.next() } else { Some(name.trim().into()) };
        uses.extend(key.map(|key| Use { key, is_count: false }).into_iter().chain(counts));
        rest = after;
    }
    uses
}
