//! Refuses code that nests so deep that the stack of this macro or of rustc would overflow.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};

use crate::names;

/// Of expressions and blocks, counted as the warp form is made.
pub const MAX_DEPTH: usize = 200;

/// The parser recurses before that, so [`check`] goes by the tokens. Its limits are wider, and
/// leave all but the extremes to the exact count.
const MAX_BRACKETS: usize = MAX_DEPTH + 20;
const MAX_OPERATORS: usize = 1000;

pub fn too_deep(at: Span) -> syn::Error {
    let help = "name parts of it with `let`, or move them to `#[device]` functions";
    syn::Error::new(at, format!("device code nests at most {MAX_DEPTH} levels\nhelp: {help}"))
}

/// `depth` is the number of brackets around `tokens`.
pub fn check(tokens: TokenStream, depth: usize) -> syn::Result<()> {
    // Since the last separator: the operators, and the lists of generic arguments left open.
    let (mut operators, mut lists) = (0, 0_usize);
    let mut previous = None;
    for token in tokens {
        match (&previous, &token) {
            (_, TokenTree::Punct(p)) if ",;#".contains(p.as_char()) => (operators, lists) = (0, 0),
            (Some(TokenTree::Ident(name)), TokenTree::Punct(p))
                if p.as_char() == '<' && p.spacing() == Spacing::Alone =>
            {
                lists += usize::from(names::is_capitalised(name));
            }
            (Some(TokenTree::Punct(a)), TokenTree::Punct(b))
                if (a.as_char(), b.as_char()) == ('=', '>') =>
            {
                (operators, lists) = (0, 0);
            }
            (_, TokenTree::Punct(p)) if p.as_char() == '>' => lists = lists.saturating_sub(1),
            (_, TokenTree::Punct(p)) => operators += usize::from(p.as_char() != ':'),
            (_, TokenTree::Ident(word)) if word == "else" || word == "as" => operators += 1,
            (Some(TokenTree::Group(block)), TokenTree::Ident(_))
                if block.delimiter() == Delimiter::Brace =>
            {
                (operators, lists) = (0, 0);
            }
            _ => {}
        }
        // The parser needs twice the stack for a type.
        let depth = depth + 2 * lists;
        if depth > MAX_BRACKETS || operators > MAX_OPERATORS {
            return Err(too_deep(token.span()));
        }
        if let TokenTree::Group(group) = &token {
            check(group.stream(), depth + 1)?;
        }
        previous = Some(token);
    }
    Ok(())
}
