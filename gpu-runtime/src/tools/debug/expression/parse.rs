//! The part of Rust's expressions that the debugger reads.

use crate::tools::debug::Answer;

/// It also bounds how deep the parser and all after it recurse.
const MOST_TOKENS: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Syntax {
    /// With its suffix, which may be empty.
    Integer(i128, String),
    Float(f64, String),
    Char(char),
    /// A name or a path. `x#1` is the `x` that the visible one shadows.
    Name(String),
    Call(String, Vec<Syntax>),
    Tuple(Vec<Syntax>),
    Field(Box<Syntax>, String),
    Method(Box<Syntax>, String, Vec<Syntax>),
    Index(Box<Syntax>, Box<Syntax>),
    Range {
        start: Option<Box<Syntax>>,
        end: Option<Box<Syntax>>,
        is_inclusive: bool,
    },
    Unary(&'static str, Box<Syntax>),
    Binary(&'static str, Box<Syntax>, Box<Syntax>),
    /// To a type, or to a variant as in `(shape as Circle).radius`.
    Cast(Box<Syntax>, String),
}

/// The loosest first.
const OPERATORS: [&[&str]; 9] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<=", ">=", "<", ">"],
    &["|"],
    &["^"],
    &["&"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

const LONG_SIGNS: [&str; 10] = ["..=", "..", "||", "&&", "==", "!=", "<=", ">=", "<<", ">>"];

pub(super) fn parse(text: &str) -> Answer<Syntax> {
    let tokens = tokens(text)?;
    let mut parser = Parser { rest: &tokens };
    let syntax = parser.expression()?;
    match parser.next() {
        "" => Ok(syntax),
        "=" => Err("`=` would assign, which the debugger cannot do; `==` compares".to_owned()),
        "and" | "or" => Err("in Rust, `and` is `&&`, and `or` is `||`".to_owned()),
        "@" => Err("several items are a range, as in `a[3..7]`".to_owned()),
        other => Err(format!("an operator is missing before `{other}`")),
    }
}

fn tokens(text: &str) -> Answer<Vec<&str>> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim().trim_end_matches(';').trim_end());
    while let Some(first) = rest.chars().next() {
        let len = match first {
            '0'..='9' if tokens.last() == Some(&".") => word_len(rest),
            '0'..='9' => number_len(rest),
            '\'' => rest[1..].find('\'').ok_or("a `'` is not closed")? + 2,
            _ if first.is_alphabetic() || first == '_' => path_len(rest),
            _ => LONG_SIGNS
                .iter()
                .find(|it| rest.starts_with(**it))
                .map_or(first.len_utf8(), |it| it.len()),
        };
        tokens.push(&rest[..len]);
        rest = rest[len..].trim_start();
        if tokens.len() > MOST_TOKENS {
            return Err(format!("an expression may have {MOST_TOKENS} names, numbers and signs"));
        }
    }
    Ok(tokens)
}

fn word_len(text: &str) -> usize {
    text.find(|it: char| !it.is_alphanumeric() && !"_#".contains(it)).unwrap_or(text.len())
}

fn path_len(text: &str) -> usize {
    let mut len = word_len(text);
    while text[len..].starts_with("::") {
        len += 2 + word_len(&text[len + 2..]);
    }
    len
}

fn number_len(text: &str) -> usize {
    let mut len = word_len(text);
    let ends_number = |it: char| it == '.' || it.is_alphabetic();
    if text[len..].strip_prefix('.').is_some_and(|rest| !rest.starts_with(ends_number)) {
        len += 1 + word_len(&text[len + 1..]);
    }
    let has_exponent = text[..len].ends_with(['e', 'E']) && !text.starts_with("0x");
    if has_exponent && !text[..len].ends_with("size") && text[len..].starts_with(['+', '-']) {
        len += 1 + word_len(&text[len + 1..]);
    }
    len
}

fn number(token: &str) -> Answer<Syntax> {
    let text = token.replace('_', "");
    let (radix, text) = match text.get(..2) {
        Some("0x") => (16, &text[2..]),
        Some("0o") => (8, &text[2..]),
        Some("0b") => (2, &text[2..]),
        _ => (10, &text[..]),
    };
    let starts_suffix = |it| it == 'i' || it == 'u' || (it == 'f' && radix == 10);
    let (digits, suffix) = text.split_at(text.find(starts_suffix).unwrap_or(text.len()));
    match (i128::from_str_radix(digits, radix), digits.parse()) {
        (Ok(integer), _) => Ok(Syntax::Integer(integer, suffix.to_owned())),
        (_, Ok(float)) if radix == 10 => Ok(Syntax::Float(float, suffix.to_owned())),
        _ => Err(format!("`{token}` is not a number")),
    }
}

fn letter(token: &str) -> Answer<Syntax> {
    let letter = match &token[1..token.len() - 1] {
        "\\n" => Ok('\n'),
        "\\t" => Ok('\t'),
        "\\0" => Ok('\0'),
        "\\\\" => Ok('\\'),
        plain => plain.parse(),
    };
    letter.map(Syntax::Char).map_err(|_| format!("{token} is not one character"))
}

fn is_word(token: &str) -> bool {
    token.starts_with(|it: char| it.is_alphanumeric() || it == '_')
}

struct Parser<'t> {
    rest: &'t [&'t str],
}

impl<'t> Parser<'t> {
    /// Empty at the end.
    fn peek(&self) -> &'t str {
        self.rest.first().copied().unwrap_or_default()
    }

    fn next(&mut self) -> &'t str {
        self.rest.split_off_first().copied().unwrap_or_default()
    }

    fn accept(&mut self, signs: &[&'static str]) -> Option<&'static str> {
        let sign = signs.iter().find(|&&sign| sign == self.peek())?;
        self.next();
        Some(sign)
    }

    fn missing<T>(&self, what: &str) -> Answer<T> {
        Err(match self.peek() {
            "" => format!("{what} is missing at the end"),
            "=" => "`=` would assign, which the debugger cannot do; `==` compares".to_owned(),
            token => format!("{what} is missing before `{token}`"),
        })
    }

    fn close(&mut self, sign: &'static str) -> Answer {
        self.accept(&[sign]).map_or_else(|| self.missing(&format!("a `{sign}`")), |_| Ok(()))
    }

    fn word(&mut self, what: &str) -> Answer<String> {
        if is_word(self.peek()) { Ok(self.next().to_owned()) } else { self.missing(what) }
    }

    fn expression(&mut self) -> Answer<Syntax> {
        let start = if self.peek().starts_with("..") { None } else { Some(self.binary(0)?) };
        match (self.accept(&["..", "..="]), start) {
            (Some(sign), start) => {
                let is_open = matches!(self.peek(), "" | "]" | ")");
                let end = if is_open { None } else { Some(Box::new(self.binary(0)?)) };
                Ok(Syntax::Range { start: start.map(Box::new), end, is_inclusive: sign == "..=" })
            }
            (None, start) => start.map_or_else(|| self.missing("a value"), Ok),
        }
    }

    /// An expression whose operators are of this level or bind tighter.
    fn binary(&mut self, lowest: usize) -> Answer<Syntax> {
        let mut left = self.unary()?;
        while self.accept(&["as"]).is_some() {
            left = Syntax::Cast(Box::new(left), self.word("a type")?);
        }
        loop {
            let mut levels = lowest..OPERATORS.len();
            let found = levels.find_map(|level| Some((level, self.accept(OPERATORS[level])?)));
            let Some((level, sign)) = found else { return Ok(left) };
            left = Syntax::Binary(sign, Box::new(left), Box::new(self.binary(level + 1)?));
        }
    }

    fn unary(&mut self) -> Answer<Syntax> {
        if let Some(sign) = self.accept(&["-", "!", "*", "&"]) {
            return Ok(Syntax::Unary(sign, Box::new(self.unary()?)));
        }
        let mut value = self.primary()?;
        while let Some(sign) = self.accept(&[".", "["]) {
            let base = Box::new(value);
            value = if sign == "[" {
                let index = self.expression()?;
                self.close("]")?;
                Syntax::Index(base, Box::new(index))
            } else {
                let name = self.word("the name of a field")?;
                match self.accept(&["("]) {
                    Some(_) => Syntax::Method(base, name, self.list()?),
                    None => Syntax::Field(base, name),
                }
            };
        }
        Ok(value)
    }

    /// After a `(`.
    fn list(&mut self) -> Answer<Vec<Syntax>> {
        let mut items = Vec::new();
        while self.peek() != ")" {
            items.push(self.expression()?);
            if self.accept(&[","]).is_none() {
                break;
            }
        }
        self.close(")").map(|()| items)
    }

    fn primary(&mut self) -> Answer<Syntax> {
        if self.accept(&["("]).is_some() {
            let mut items = self.list()?;
            return Ok(if items.len() == 1 { items.remove(0) } else { Syntax::Tuple(items) });
        }
        if self.peek().starts_with('\'') {
            return letter(self.next());
        }
        let word = self.word("a value")?;
        if word.starts_with(|it: char| it.is_ascii_digit()) {
            return number(&word);
        }
        match self.accept(&["("]) {
            Some(_) => Ok(Syntax::Call(word, self.list()?)),
            None => Ok(Syntax::Name(word)),
        }
    }
}
