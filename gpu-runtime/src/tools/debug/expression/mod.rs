//! Expressions in Rust's syntax. One is parsed, bound to the variables of a frame, and then
//! evaluated for a warp at a time, so that a condition costs little more than the line that it is on.

mod bind;
mod evaluate;
mod methods;
mod operators;
mod parse;

pub(super) use bind::{Names, Reach};
pub(super) use evaluate::Term;
use parse::Syntax;

use super::Answer;
use super::value::Outcome;
use super::view::View;

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub text: String,
    syntax: Syntax,
}

impl Expression {
    pub fn parse(text: &str) -> Answer<Self> {
        Ok(Self { text: text.trim().to_owned(), syntax: parse::parse(text)? })
    }

    pub fn condition(&self, names: &Names<'_>) -> Answer<Term> {
        names.truth(&self.syntax)
    }

    /// Whether it makes sense with these names.
    pub fn check(&self, names: &Names<'_>) -> Answer {
        names.bind(&self.syntax).map(drop)
    }

    pub fn evaluate(&self, names: &Names<'_>, view: &View<'_>, thread: usize) -> Answer<Outcome> {
        names.bind(&self.syntax)?.outcome(view, thread)
    }
}
