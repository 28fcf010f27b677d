//! Source positions, and the lines that reports show.

use std::cell::RefCell;
use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proc_macro2::{Literal, Span, TokenStream};
use quote::{ToTokens, quote};

/// The source files that this expansion has read.
#[derive(Default)]
pub struct Files {
    read: RefCell<HashMap<PathBuf, Rc<[String]>>>,
    /// What the macro was given.
    input: TokenStream,
}

impl Files {
    pub fn around(input: TokenStream) -> Self {
        Self { read: RefCell::default(), input }
    }

    /// Whether the file of `name` has a line that starts `keyword name`. It chooses between two
    /// spellings of generated code, of which the wrong one does not compile.
    pub fn declares(&self, keyword: &str, name: &proc_macro2::Ident) -> bool {
        let lines =
            compiler_span(name.span()).map(|span| self.stored_lines(span)).unwrap_or_default();
        let is_doctest = compiler_span(name.span()).and_then(doctest_offset).is_some();
        let declaration = format!("{keyword} {name}");
        lines.iter().filter_map(|line| line.split_once(&declaration)).any(|(before, after)| {
            // A doctest stands in a comment.
            let before = before.trim();
            let comment = before.strip_prefix("///").or_else(|| before.strip_prefix("//!"));
            let before = comment.filter(|_| is_doctest).unwrap_or(before).trim();
            after.starts_with([' ', '<', ':', ';', '('])
                && (before.is_empty() || before.starts_with("pub") || before.starts_with('#'))
        })
    }

    /// The lines of the file that holds `span`, as rustc numbers them.
    fn lines(&self, span: proc_macro::Span) -> Rc<[String]> {
        match (doctest_offset(span), span.local_file()) {
            (Some(_), Some(path)) => self.lines_of_input(&path).into(),
            _ => self.stored_lines(span),
        }
    }

    /// The lines of the file that holds `span`; none if it cannot be read.
    fn stored_lines(&self, span: proc_macro::Span) -> Rc<[String]> {
        let Some(path) = span.local_file() else { return Rc::default() };
        let mut files = self.read.borrow_mut();
        let lines = files.entry(path).or_insert_with_key(|path| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()
        });
        Rc::clone(lines)
    }

    /// The lines of `path` as far as the macro's input covers them.
    fn lines_of_input(&self, path: &Path) -> Vec<String> {
        let spans = self.input.clone().into_iter().filter_map(|token| compiler_span(token.span()));
        let mut lines = Vec::<String>::new();
        for span in spans.filter(|span| span.local_file().as_deref() == Some(path)) {
            let text = span.source_text().unwrap_or_default();
            let mut column = span.column().saturating_sub(1);
            for (part, index) in text.lines().zip(span.line().saturating_sub(1)..) {
                lines.resize(lines.len().max(index + 1), String::new());
                // The tokens of a doc comment share one span.
                if let Some(gap) = column.checked_sub(lines[index].chars().count()) {
                    lines[index] += &(" ".repeat(gap) + part);
                }
                column = 0;
            }
        }
        lines
    }
}

/// rustdoc compiles some doctests, all those before edition 2024, from a text of its own under the
/// name of the documented file. For a span in one, this is what rustc's messages add to its line.
fn doctest_offset(span: proc_macro::Span) -> Option<isize> {
    let path = env::var("UNSTABLE_RUSTDOC_TEST_PATH").ok()?;
    let offset = env::var("UNSTABLE_RUSTDOC_TEST_LINE").ok()?.parse().ok()?;
    (span.file() == path).then_some(offset)
}

/// The compiler's span, which exists only while a macro runs.
pub fn compiler_span(span: Span) -> Option<proc_macro::Span> {
    proc_macro::is_available().then(|| span.unwrap())
}

/// The lines that one function's sites lie on.
#[derive(Default)]
pub struct Lines {
    lines: Vec<(String, u32, String)>,
    numbers: HashMap<(String, usize), usize>,
}

impl Lines {
    /// Where `tokens` stand, as one literal: an index into these lines, the column and the width.
    pub fn site(&mut self, files: &Files, tokens: &dyn ToTokens) -> Literal {
        let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
        let first = spans.next().unwrap_or_else(Span::call_site);
        let last = spans.last().unwrap_or(first);
        let (Some(first), Some(last)) = (compiler_span(first), compiler_span(last)) else {
            return Literal::u64_unsuffixed(0);
        };
        let (file, line, column) = (first.file(), first.line(), first.column());
        let end = last.end();
        let one_line = end.line() == line && end.column() > column && last.file() == file;
        let index = *self.numbers.entry((file.clone(), line)).or_insert_with(|| {
            let text = files.lines(first).get(line.wrapping_sub(1)).cloned().unwrap_or_default();
            let number = line.saturating_add_signed(doctest_offset(first).unwrap_or(0));
            self.lines.push((file, number as u32, text));
            self.lines.len() - 1
        });
        let end = if one_line { end.column() } else { self.lines[index].2.chars().count() + 1 };
        let width = end.saturating_sub(column).max(1);
        let [column, width] = [column, width].map(|n| n.min(0xffff) as u64);
        Literal::u64_unsuffixed((index as u64) << 32 | column << 16 | width)
    }
}

impl ToTokens for Lines {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let lines = self.lines.iter().map(|(file, line, text)| quote!((#file, #line, #text)));
        tokens.extend(quote!(&[#(#lines),*]));
    }
}

/// An expression as the user would write it, for messages.
pub fn text(tokens: &dyn ToTokens) -> String {
    let mut text = tokens.to_token_stream().to_string().replace('\n', " ");
    for (spaced, tight) in [(" [", "["), (" . ", "."), (" (", "("), (" :: ", "::"), ("(* ", "(*")] {
        text = text.replace(spaced, tight);
    }
    text
}

/// All identifiers in `tokens`.
pub fn words(tokens: TokenStream) -> Vec<proc_macro2::Ident> {
    let each = |token| match token {
        proc_macro2::TokenTree::Ident(word) => vec![word],
        proc_macro2::TokenTree::Group(group) => words(group.stream()),
        _ => Vec::new(),
    };
    tokens.into_iter().flat_map(each).collect()
}
