//! Closures that capture parts of variables, with assignments between their making and their calls.
//!
//! The generator tracks what each closure borrows, and stops calling one whose loan has ended.

use fastrand::Rng;

use crate::pick;

/// `own` is a value, `unique` a `&mut` and `shared` a `&`. Both references may be pointed elsewhere.
/// A closure may consume `token`, which then gets a new value.
const PROLOGUE: &str = "let (mut own, mut first, mut second) = (Record::new(x, y), Record::new(y, z), Record::new(z, x));
let (left, right, mut token, mut sum) = (Record::new(x, z), Record::new(z, y), Record::new(y, x), 0_u32);\n";

/// The part of a record `#` that is captured, a way to read it and a way to set it to `v`.
const PARTS: [(&str, &str, &str); 9] = [
    (".count", "#.count", "#.count = v"),
    (".count", "*(&#.count)", "std::mem::replace(&mut #.count, v)"),
    (".pair.0", "#.pair.0", "#.pair.0 ^= v"),
    (".pair.0", "{ let (part, _) = #.pair; part }", "(#.pair.0, _) = (v, 0)"),
    (".pair.1", "#.pair.1.rotate_left(3)", "{ let (_, ref mut part) = #.pair; *part = v }"),
    (".pair", "{ let both = #.pair; both.0 ^ both.1 }", "#.pair = (v, !v)"),
    (".items", "#.items[v as usize % 2]", "#.items[v as usize % 2] = v"),
    (
        ".maybe",
        "match #.maybe { Some(part) => part, None => 7 }",
        "if let Some(part) = &mut #.maybe { *part = v }",
    ),
    (".maybe", "#.maybe.is_some() as u32", "#.maybe = v.checked_sub(1 << 31)"),
];

#[derive(Clone)]
struct Access {
    path: String,
    writes: bool,
    /// A statement that uses or changes `v`.
    text: String,
}

impl Access {
    fn conflicts_with(&self, other: &Self) -> bool {
        let overlap = self.path.starts_with(&other.path) || other.path.starts_with(&self.path);
        overlap && (self.writes || other.writes)
    }
}

struct Closure {
    name: String,
    loans: Vec<Access>,
    bound: Bound,
}

#[derive(Clone, Copy, PartialEq)]
enum Bound {
    Copy,
    FnMut,
    FnOnce,
}

struct Scene<'a> {
    rng: &'a mut Rng,
    /// The closures that may still be called.
    live: Vec<Closure>,
    /// The variables that have not been moved.
    roots: Vec<&'static str>,
    is_repointed: bool,
    text: String,
}

/// Statements and then a `u32`, from the variables `x`, `y` and `z`.
pub fn scene(rng: &mut Rng) -> String {
    let roots = vec!["own", "own", "plain", "unique", "shared"];
    let mut scene =
        Scene { rng, live: Vec::new(), roots, is_repointed: false, text: String::new() };
    for turn in 0..scene.rng.usize(3..7) {
        match scene.rng.u8(..8) {
            _ if turn == 0 => scene.define(turn),
            0 | 1 => scene.define(turn),
            2 if !scene.live.is_empty() => {
                let at = scene.rng.usize(..scene.live.len());
                scene.call(at);
            }
            3 | 4 => scene.repoint(),
            _ => scene.assign(),
        }
    }
    for at in (0..scene.live.len()).rev() {
        scene.call(at);
    }
    let body = scene.text
        + "mix(mix(sum ^ token.count, plain), mix(own.digest(), mix(first.digest(), second.digest())))";
    // The references are variables, or fields of one.
    if rng.bool() {
        return format!(
            "{PROLOGUE}let (mut unique, mut shared, mut plain) = (&mut first, &left, y);\n{body}"
        );
    }
    let body =
        body.replace("unique", "links.0").replace("shared", "links.1").replace("plain", "links.2");
    format!("{PROLOGUE}let mut links = (&mut first, &left, y);\n{body}")
}

impl Scene<'_> {
    fn access(&mut self, writes: bool) -> Access {
        let root = pick(self.rng, &self.roots);
        let (part, read, write) = match root {
            "plain" => ("", "#", "# = v"),
            _ if !writes && self.rng.u8(..10) == 0 => ("", "#.digest()", ""),
            _ => pick(self.rng, &PARTS),
        };
        let writes = writes && root != "shared";
        let text = if writes { format!("{write};") } else { format!("v = mix(v, {read});") };
        Access { path: format!("{root}{part}"), writes, text: text.replace('#', root) }
    }

    /// Makes an access here, which ends the loans that it conflicts with.
    fn perform(&mut self, access: &Access) {
        self.live.retain(|closure| !closure.loans.iter().any(|loan| loan.conflicts_with(access)));
    }

    /// Prefers a part that no closure has borrowed, so that they outlive the assignment.
    fn assign(&mut self) {
        let mut access = self.access(true);
        for _ in 0..3 {
            if self.live.iter().flat_map(|it| &it.loans).any(|loan| loan.conflicts_with(&access)) {
                access = self.access(true);
            }
        }
        self.perform(&access);
        self.text += &format!("{{ let mut v = mix(sum, z); {} sum = v; }}\n", access.text);
    }

    /// A closure that borrowed through a reference keeps the old target.
    fn repoint(&mut self) {
        if self.rng.bool() && self.roots.contains(&"unique") && !self.is_repointed {
            self.is_repointed = true;
            self.text += "unique = &mut second;\n";
        } else {
            self.text += "if z % 3 != 0 { shared = &right; }\n";
        }
    }

    fn define(&mut self, turn: usize) {
        let (moves, mut loans) = (self.rng.u8(..5) < 2, Vec::new());
        for _ in 0..self.rng.usize(1..4) {
            let writes = self.rng.u8(..5) < 2;
            loans.push(self.access(writes));
        }
        let mut body: String = loans.iter().map(|access| access.text.as_str()).collect();
        let mut is_copy = loans.iter().all(|access| !access.writes);
        if moves {
            // It would take the whole of `own`, of which the end needs a digest.
            if loans.iter().any(|access| access.path == "own") {
                return self.define(turn);
            }
            is_copy = !loans.iter().any(|access| access.path.starts_with("unique"));
            if !is_copy {
                self.roots.retain(|root| *root != "unique");
                self.perform(&Access { path: "unique".into(), writes: true, text: String::new() });
            }
            for copied in loans.drain(..) {
                self.perform(&Access { writes: false, ..copied });
            }
        }
        // A whole that is read is borrowed mutably if a part of it is written.
        let accesses = loans.clone();
        for loan in &mut loans {
            loan.writes |=
                accesses.iter().any(|part| part.writes && part.path.starts_with(&loan.path));
            self.perform(loan);
        }
        if self.rng.u8(..5) == 0 {
            body = format!("v = twice(|mut v| {{ {body} v }}, v);");
        }
        let consumes = self.rng.u8(..4) == 0;
        if consumes {
            body += pick(self.rng, &["", "token.count ^= v; "]);
            body += pick(
                self.rng,
                &["let taken = token; v ^= taken.digest();", "v ^= token.into_digest();"],
            );
        }
        let (name, keyword) = (format!("closure{turn}"), if moves { "move " } else { "" });
        self.text += &format!("let mut {name} = {keyword}|mut v: u32| {{ {body} v }};\n");
        if consumes {
            self.text += "token = Record::new(sum, x);\n";
        }
        let bound = match (consumes, is_copy) {
            (true, _) => Bound::FnOnce,
            (false, true) => Bound::Copy,
            (false, false) => Bound::FnMut,
        };
        self.live.push(Closure { name, loans, bound });
    }

    fn call(&mut self, at: usize) {
        if self.live[at].bound == Bound::FnOnce {
            self.text += &format!("sum = {}(sum);\n", self.live.remove(at).name);
            return;
        }
        let Closure { name, bound, .. } = &self.live[at];
        self.text += &match self.rng.u8(..5) {
            0 => format!("sum = twice(&mut {name}, sum);\n"),
            1 if *bound == Bound::Copy => format!("sum = twice({name}, sum); sum = {name}(sum);\n"),
            2 => format!("for _ in 0..x % 3 {{ sum = {name}(sum); }}\n"),
            _ => format!("sum = {name}(sum);\n"),
        };
    }
}
