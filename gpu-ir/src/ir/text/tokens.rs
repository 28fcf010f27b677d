//! The tokens of one line of text.

use crate::ir::{Const, Scalar};

pub(super) type Parsed<T> = Result<T, String>;

/// What is left of a line.
pub(super) struct Tokens<'a>(pub &'a str);

impl<'a> Tokens<'a> {
    /// The next token: a word, a number, a text in quotes, or a sign. Empty at the end.
    pub fn peek(&mut self) -> &'a str {
        self.0 = self.0.trim_start();
        if self.0.starts_with("//") {
            self.0 = "";
        }
        let is_in_word = |it: char| it.is_alphanumeric() || "_.-".contains(it);
        let end = match self.0.chars().next() {
            None => 0,
            Some('"') => {
                let mut is_escaped = false;
                let closes = |it: char| {
                    let closes = it == '"' && !is_escaped;
                    is_escaped = it == '\\' && !is_escaped;
                    closes
                };
                self.0[1..].find(closes).map_or(self.0.len(), |at| at + 2)
            }
            Some(first) if is_in_word(first) => {
                self.0.find(|it| !is_in_word(it)).unwrap_or(self.0.len())
            }
            Some(sign) => sign.len_utf8(),
        };
        &self.0[..end]
    }

    pub fn next(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0[token.len()..];
        token
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        let is_next = self.peek() == token;
        if is_next {
            self.next();
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        match self.next() {
            found if found == token => Ok(()),
            found => Err(format!("expected `{token}`, found `{found}`")),
        }
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Parsed<T> {
        let token = self.next();
        token.parse().map_err(|_| format!("expected a number, found `{token}`"))
    }

    /// The number after a word, if that word is next.
    pub fn setting(&mut self, word: &str) -> Parsed<Option<usize>> {
        self.accept(word).then(|| self.number()).transpose()
    }

    /// A word, or what stands in quotes.
    pub fn text(&mut self) -> Parsed<String> {
        let token = self.next();
        let Some(inner) = token.strip_prefix('"') else { return Ok(token.to_owned()) };
        let mut chars = inner.strip_suffix('"').ok_or("a quote is not closed")?.chars();
        let mut text = String::new();
        while let Some(next) = chars.next() {
            text.push(match (next == '\\').then(|| chars.next()).flatten() {
                None => next,
                Some('n') => '\n',
                Some('r') => '\r',
                Some('t') => '\t',
                Some('0') => '\0',
                Some('u') => {
                    let digits: String =
                        chars.by_ref().skip(1).take_while(|&it| it != '}').collect();
                    let code = u32::from_str_radix(&digits, 16).ok().and_then(char::from_u32);
                    code.ok_or_else(|| format!("`{digits}` is no character"))?
                }
                Some(other) => other,
            });
        }
        Ok(text)
    }

    /// The name of a register or a region, and what tells it from all others.
    pub fn name(&mut self) -> Parsed<(Option<String>, String)> {
        let is_number = self.peek().starts_with(|first: char| first.is_ascii_digit());
        let name = self.text()?;
        let key = format!("{name}#{}", self.setting("#")?.unwrap_or(1));
        Ok(((!is_number).then_some(name), key))
    }

    pub fn scalar(&mut self) -> Parsed<Scalar> {
        let token = self.next();
        let found = Scalar::ALL.into_iter().find(|ty| ty.to_string() == token);
        found.ok_or_else(|| format!("expected a type, found `{token}`"))
    }

    pub fn constant(&mut self) -> Parsed<Const> {
        let token = self.next();
        let suffix = |ty: Scalar| Some((token.strip_suffix(&ty.to_string())?, ty));
        let (digits, ty) = Scalar::ALL.into_iter().find_map(suffix).unwrap_or((token, Scalar::U64));
        let bits = match (digits.parse::<bool>(), digits.strip_prefix("0x"), ty) {
            (Ok(truth), ..) => return Ok(Const::new(Scalar::Bool, truth.into())),
            (_, Some(bits), _) => u64::from_str_radix(bits.trim_end_matches('_'), 16).ok(),
            (.., Scalar::F32) => digits.parse().ok().map(|it: f32| it.to_bits().into()),
            (.., Scalar::F64) => digits.parse().ok().map(f64::to_bits),
            _ => digits.parse().ok().map(|it: i128| it as u64),
        };
        let bits = bits.ok_or_else(|| format!("expected an operand, found `{token}`"))?;
        Ok(Const::new(ty, bits))
    }
}
