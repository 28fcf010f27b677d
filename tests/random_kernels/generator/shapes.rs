//! Small functions over nested and empty types, with a jump in any position of any expression.
//!
//! These try the lowering, where the kernels beside them try the engines.

use std::fmt;

use fastrand::Rng;

#[derive(Clone, PartialEq)]
enum Ty {
    Number,
    Bool,
    Unit,
    Option(Box<Ty>),
    Array(Box<Ty>, usize),
    Tuple(Box<Ty>, Box<Ty>),
    Either(Box<Ty>, Box<Ty>),
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number => write!(f, "usize"),
            Self::Bool => write!(f, "bool"),
            Self::Unit => write!(f, "()"),
            Self::Option(item) => write!(f, "Option<{item}>"),
            Self::Array(item, len) => write!(f, "[{item}; {len}]"),
            Self::Tuple(a, b) => write!(f, "({a}, {b})"),
            Self::Either(a, b) => write!(f, "Either<{a}, {b}>"),
        }
    }
}

/// Expressions of any type `T`. `{T}` is such an expression and `[T]` the type itself; `U` is
/// another type, `N` a number and `B` a `bool`. `{T'}` may use the new variable `#: U`, and `{T"}`
/// stands in a closure, which neither jumps out nor borrows the log.
const ANY: &str = r#"if {B} { {T} } else { {T} }
    { let #: [U] = {U}; {T'} }
    { let mut #: [U] = {U}; # = {U'}; {T'} }
    { let #: [U]; if {B} { # = {U}; } else { # = {U}; } {T'} }
    { let Some(#) = same::<Option<[U]>>({?U}) else { return None }; {T'} }
    match same::<Option<[U]>>({?U}) { Some(#) if {B} => {T'}, None => {T}, _ => {T} }
    match Either::<[U], ()>::Left({U}) { Either::Left(#) => {T'}, Either::Right(()) => {T} }
    match {N} { 0 | 2 => {T}, 3..=5 if {B} => {T}, _ => {T} }
    same::<([T], [U])>(({T}, {U})).0
    same::<[[T]; 2]>([{T}, {T}])[{N} % 2]
    { let mut a: [[T]; 3] = [{T}; 3]; a[{N} % 3] = {T}; a.swap(0, t % 3); a[1] }
    { let (mut a, mut b): ([T], [T]) = ({T}, {T}); *(if {B} { &mut a } else { &mut b }) = {T}; a }
    { let (mut a, mut b): ([T], [T]) = ({T}, {T}); (a, b) = (b, a); std::mem::replace(&mut a, b) }
    { let mut a: Option<[T]> = {?T}; if let Some(it) = &mut a { *it = {T}; } a? }
    { let a: [T] = {T}; let b = if {B} { Some(&a) } else { None }; *b? }
    { let mut last: [T] = {T}; for # in same::<[[U]; 2]>([{U}; 2]) { last = {T'}; } last }
    { let mut last: [T] = {T}; for # in same::<[[U]; 0]>([]) { last = {T'}; } last }
    { let mut last: [T] = {T}; #![unroll] for i in 0..2 { if i == t { continue } last = {T}; } last }
    { let mut i = 0; loop { i += 1; if i > t % 3 { break same::<[T]>({T}) } } }
    '#: { if {B} { break '# same::<[T]>({T}) } {T} }
    (|#: [U]| -> [T] { {T"} })({U})
    same::<Option<[U]>>({?U}).map_or({T}, |#| -> [T] { {T"} })
    same::<Option<[T]>>({?T})?
    same::<[[T]; 2]>([{T}, {T}]).into_iter().skip({N} % 3).last()?
    { *log = log.wrapping_mul(31).wrapping_add(@); {T} }
    if {B} { same::<[T]>({!}) } else { {T} }
    if t == @ { {!} } else { {T} }"#;

const JUMPS: [&str; 4] =
    ["(return None)", "(return Some({N}))", "(loop { return None })", "same(None)?"];

struct Shapes {
    rng: Rng,
    variables: Vec<(String, Ty)>,
    in_closure: bool,
    names: usize,
}

impl Shapes {
    fn ty(&mut self, depth: u8) -> Ty {
        let choice = self.rng.u8(..if depth == 0 { 4 } else { 9 });
        let mut inner = || Box::new(self.ty(depth - 1));
        match choice {
            0 | 1 => Ty::Number,
            2 => Ty::Bool,
            3 => Ty::Unit,
            4 => Ty::Option(inner()),
            5 | 6 => Ty::Array(inner(), self.rng.usize(..3)),
            7 => Ty::Tuple(inner(), inner()),
            _ => Ty::Either(inner(), inner()),
        }
    }

    fn expression(&mut self, ty: &Ty, depth: u8) -> String {
        let known = self.variables.iter().filter(|(_, own)| own == ty).collect::<Vec<_>>();
        let variable = self.rng.choice(known).map(|(name, _)| name.clone());
        match (depth.checked_sub(1), self.rng.u8(..16)) {
            (_, 0..5) if variable.is_some() => variable.unwrap(),
            (Some(_), 5) if !self.in_closure && self.rng.u8(..4) == 0 => self.jump(ty),
            (Some(depth), 6..) => {
                let forms = ANY.lines().map(str::trim);
                let reaches_out =
                    |form: &str| ["?", "return", "{!}", "*log"].iter().any(|it| form.contains(it));
                let forms: Vec<_> =
                    forms.filter(|form| !(self.in_closure && reaches_out(form))).collect();
                let form = self.rng.choice(forms).unwrap();
                format!("({})", self.fill(form, ty, depth))
            }
            _ => self.construct(ty, depth.saturating_sub(1)),
        }
    }

    /// In a block with a type, since operators and methods need one.
    fn jump(&mut self, ty: &Ty) -> String {
        let jump = self.rng.choice(JUMPS).unwrap();
        format!("({{ let never: {ty} = {}; never }})", self.fill(jump, ty, 0))
    }

    fn construct(&mut self, ty: &Ty, depth: u8) -> String {
        let choice = self.rng.u8(..4);
        let mut part = |ty: &Ty| self.expression(ty, depth);
        match ty {
            Ty::Number if depth > 0 => format!("({} ^ {})", part(ty), part(ty)),
            Ty::Number => ["t", "(t / 2)", "1_usize", "usize::MAX"][choice as usize].into(),
            Ty::Bool if depth > 0 && choice < 2 => {
                format!("({} {} {})", part(ty), ["&&", "||"][choice as usize], part(ty))
            }
            Ty::Bool if depth > 0 => {
                let compared = self.ty(2);
                let [a, b] = [(); 2].map(|()| self.expression(&compared, depth));
                format!("(same::<{compared}>({a}) == same::<{compared}>({b}))")
            }
            Ty::Bool => ["true", "false", "(t % 2 == 0)", "(t > 4)"][choice as usize].into(),
            Ty::Unit => "()".into(),
            Ty::Option(item) if choice == 0 => format!("None::<{item}>"),
            Ty::Option(item) => format!("Some({})", part(item)),
            Ty::Array(item, len) if choice < 2 || *len == 0 => format!("[{}; {len}]", part(item)),
            Ty::Array(item, len) => {
                format!("[{}]", (0..*len).map(|_| part(item)).collect::<Vec<_>>().join(", "))
            }
            Ty::Tuple(a, b) => format!("({}, {})", part(a), part(b)),
            Ty::Either(a, b) if choice < 2 => format!("Either::<{a}, {b}>::Left({})", part(a)),
            Ty::Either(a, b) => format!("Either::<{a}, {b}>::Right({})", part(b)),
        }
    }

    fn fill(&mut self, form: &str, ty: &Ty, depth: u8) -> String {
        self.names += 1;
        let (name, other) = (format!("v{}", self.names), self.ty(2));
        let form = form.replace("[T]", &ty.to_string()).replace("[U]", &other.to_string());
        let form = form.replace('#', &name).replace(&format!("{name}!["), "#[");
        let (mut out, mut rest) =
            (String::new(), &*form.replace('@', &(self.names % 8).to_string()));
        let is_hole = |text: &str| text.starts_with(['T', 'U', 'N', 'B', '?', '!']);
        while let Some((at, _)) = rest.match_indices('{').find(|(at, _)| is_hole(&rest[at + 1..])) {
            let (hole, after) = rest[at + 1..].split_once('}').unwrap();
            out += &rest[..at];
            let mut wanted = match hole.trim_matches(['?', '\'', '"']) {
                "U" => other.clone(),
                "N" => Ty::Number,
                "B" => Ty::Bool,
                _ => ty.clone(),
            };
            if hole.starts_with('?') {
                wanted = Ty::Option(wanted.into());
            }
            let (outer, in_closure) = (self.variables.len(), self.in_closure);
            self.variables
                .extend(hole.ends_with(['\'', '"']).then(|| (name.clone(), other.clone())));
            self.in_closure |= hole.ends_with('"');
            out += &if hole == "!" {
                let jump = self.rng.choice(JUMPS).unwrap();
                self.fill(jump, ty, 0)
            } else {
                self.expression(&wanted, depth)
            };
            self.variables.truncate(outer);
            (self.in_closure, rest) = (in_closure, after);
        }
        out + rest
    }
}

pub fn module(seed: u64) -> String {
    let rng = Rng::with_seed(seed);
    let mut shapes = Shapes { rng, variables: Vec::new(), in_closure: false, names: 0 };
    let ty = shapes.ty(3);
    let [first, second] = [(); 2].map(|()| shapes.expression(&ty, 3));
    format!(
        "mod shapes_{seed} {{\nuse gpu_runtime::prelude::*;\nuse crate::shapes::*;\n\
         #[device]\nfn each(t: usize, log: &mut usize, out: &mut Option<{ty}>) -> Option<usize> {{\n\
         *out = Some({first});\n*out = Some({second});\nSome(t)\n}}\n\
         #[kernel]\nfn kernel(out: &mut [Outcome<{ty}>]) {{\n\
         let it = &mut out[threadIdx.x];\nit.0 = each(threadIdx.x, &mut it.1, &mut it.2);\n}}\n\
         #[test]\nfn means_the_same_as_rust() {{\ncompare(kernel, each);\n}}\n}}\n"
    )
}
