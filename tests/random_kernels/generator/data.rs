//! Random structs and enums with data, which are compared or taken apart.

use fastrand::Rng;

use crate::pick;

/// A field's type, a value of it from the `u32` `#`, and a `u32` from a reference `#` to it.
type Field = (&'static str, &'static str, &'static str);

const PLAIN: [Field; 6] = [
    ("u8", "(# % 3) as u8", "*# as u32"),
    ("i64", "(# % 3) as i64 - 1", "*# as u32"),
    ("bool", "# % 2 == 0", "*# as u32"),
    ("()", "()", "0"),
    ("Option<u16>", "(# as u16 % 3).checked_sub(1)", "#.unwrap_or(5) as u32"),
    ("[i8; 2]", "[(# % 2) as i8, -((# / 2 % 2) as i8)]", "(#[0] * 2 + #[1]) as u32"),
];

/// These hold a type whose comparisons are written by hand.
const WITH_OWN: [Field; 5] = [
    ("Own", "Own(# % 6)", "#.0"),
    ("Option<Own>", "(# % 7).checked_sub(1).map(|v| Own(v))", "0"),
    ("(Own, Own)", "(Own(# % 4), Own(# / 4 % 6))", "0"),
    ("[Own; 2]", "[Own(# % 4), Own(# / 4 % 6)]", "0"),
    ("Result<Own, u8>", "if # % 5 > 0 { Ok(Own(# / 5 % 6)) } else { Err(1) }", "0"),
];

/// A struct, or a variant of an enum.
struct Variant {
    path: String,
    fields: Vec<Field>,
    has_names: bool,
}

impl Variant {
    fn new(rng: &mut Rng, path: String, least: usize, types: &[Field]) -> Self {
        let fields = (0..rng.usize(least..4)).map(|_| pick(rng, types)).collect();
        Self { path, fields, has_names: rng.bool() }
    }

    /// The fields in their brackets, as a declaration, a value or a pattern.
    fn fields(&self, mut each: impl FnMut(usize, Field) -> String) -> String {
        let named = |(at, field): (usize, &Field)| {
            let name = if self.has_names { format!("f{at}: ") } else { String::new() };
            format!("{name}{}, ", each(at, *field))
        };
        let list: String = self.fields.iter().enumerate().map(named).collect();
        match (self.fields.is_empty(), self.has_names) {
            (true, _) => String::new(),
            (false, true) => format!(" {{ {list}}}"),
            (false, false) => format!("({list})"),
        }
    }

    fn value(&self) -> String {
        let field =
            |at: usize, (_, value, _): Field| value.replace('#', &format!("(v >> {})", 3 + at * 2));
        self.path.clone() + &self.fields(field)
    }
}

/// Declares the type `Data`, and `make`, which gives one for each `u32`.
fn declare(rng: &mut Rng, is_enum: bool, types: &[Field], derives: &str) -> (String, Vec<Variant>) {
    let header = format!("#[device] #[derive(Clone, Copy, {derives})]");
    let declared = |variant: &Variant| variant.fields(|_, (ty, ..)| ty.to_owned());
    let maker = |body: String| format!("#[device] fn make(v: u32) -> Data {{ {body} }}\n");
    if !is_enum {
        let only = Variant::new(rng, "Data".into(), 1, types);
        let end = if only.has_names { "" } else { ";" };
        return (
            format!("{header} struct Data{}{end}\n{}", declared(&only), maker(only.value())),
            vec![only],
        );
    }
    let count = rng.usize(1..5);
    let variants: Vec<_> =
        (0..count).map(|at| Variant::new(rng, format!("Data::V{at}"), 0, types)).collect();
    let (mut list, mut arms) = (String::new(), String::new());
    for (at, variant) in variants.iter().enumerate() {
        list += &format!("V{at}{}, ", declared(variant));
        let pattern = if at + 1 == count { "_".to_owned() } else { at.to_string() };
        arms += &format!("{pattern} => {}, ", variant.value());
    }
    let maker = maker(format!("match v % {count} {{ {arms}}}"));
    (format!("{header} enum Data {{ {list}}}\n{maker}"), variants)
}

/// Its methods disagree with each other, so that a call of the wrong one shows.
fn own_comparisons(rng: &mut Rng) -> String {
    let mut operator = |name: &str, sign: &str| {
        let (left, right) = (rng.u8(2..5), rng.u8(2..5));
        let method = format!(
            "fn {name}(&self, other: &Self) -> bool {{ self.0 % {left} {sign} other.0 % {right} }}\n"
        );
        if name == "eq" || rng.bool() { method } else { String::new() }
    };
    let equality = operator("eq", "==") + &operator("ne", "!=");
    let order = [("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">=")]
        .map(|(name, sign)| operator(name, sign))
        .concat();
    format!(
        "#[device] #[derive(Clone, Copy)] struct Own(u32);\n\
         #[device] impl PartialEq for Own {{\n{equality}}}\nimpl Eq for Own {{}}\n\
         #[device] impl PartialOrd for Own {{\n{order}\
         fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {{ \
         (self.0 != 5).then(|| (self.0 / 2).cmp(&(other.0 / 2))) }} }}\n\
         #[device] impl Ord for Own {{ \
         fn cmp(&self, other: &Self) -> std::cmp::Ordering {{ (other.0 % 3).cmp(&(self.0 % 3)) }} }}\n"
    )
}

/// The items, and then statements and a `u32` from the variables `x`, `y` and `z`.
pub fn comparison_scene(rng: &mut Rng) -> String {
    let (is_enum, types) = (rng.bool(), [&PLAIN[..], &WITH_OWN[..]].concat());
    let (items, _) = declare(rng, is_enum, &types, "PartialEq, Eq, PartialOrd, Ord");
    // Values that differ in one bit often tie in their first fields.
    let mut text = own_comparisons(rng)
        + &items
        + "let (a, b, mut sum) = (make(x), make(x ^ 1 << y % 10), z);\n";
    for _ in 0..3 {
        let wrapper =
            pick(rng, &["#", "#", "&#", "Some(#)", "(#, Own(z % 6))", "(z % 2, #)", "[a, #]"]);
        let [a, b] = ["a", "b"].map(|name| format!("({})", wrapper.replace('#', name)));
        let verdict = match rng.u8(..7) {
            0 => format!("{a}.cmp(&{b}) as u32"),
            1 => format!("{a}.partial_cmp(&{b}).map_or(2, |order| order as u32)"),
            2 => format!("({a}.{}({b}).cmp(&{a})) as u32", pick(rng, &["min", "max"])),
            3 => format!("([{a}, {b}].iter().max() == Some(&{b})) as u32"),
            _ => format!("({a} {} {b}) as u32", pick(rng, &["==", "!=", "<", "<=", ">", ">="])),
        };
        text += &format!("sum = mix(sum, {verdict});\n");
    }
    text + "sum"
}

/// The same for an enum that is matched, changed through a pattern and replaced.
pub fn enum_scene(rng: &mut Rng) -> String {
    let (mut text, variants) = declare(rng, true, &PLAIN, "PartialEq");
    text += "let (mut all, mut sum) = ([make(x), make(y)], 0_u32);\n";
    for _ in 0..2 {
        let place = pick(rng, &["all[0]", "all[1]", "all[z as usize % 2]"]);
        let variant = &variants[rng.usize(..variants.len())];
        let pattern =
            |mode: &str| variant.path.clone() + &variant.fields(|at, _| format!("{mode}p{at}"));
        let changes = variant.fields.iter().enumerate().filter(|_| rng.bool());
        let changes: String = changes
            .map(|(at, field)| format!("*p{at} = {}; ", field.1.replace('#', "z")))
            .collect();
        text += &match rng.u8(..4) {
            0 => format!("if let {} = &mut {place} {{ {changes}}}\n", pattern("")),
            1 => format!(
                "match {place} {{ {} if y % 3 > 0 => {{ {changes}}} _ => sum += 1 }}\n",
                pattern("ref mut ")
            ),
            2 => format!("if matches!({place}, {} {{ .. }}) {{ all.swap(0, 1); }}\n", variant.path),
            _ => format!("sum += (std::mem::replace(&mut {place}, make(z)) == make(x)) as u32;\n"),
        };
    }
    text += "for data in &all { sum = match data {\n";
    for (number, variant) in variants.iter().enumerate() {
        let mut digest = format!("mix(sum, {number})");
        let pattern = variant.fields(|at, (.., read)| {
            digest = format!("mix({digest}, {})", read.replace('#', &format!("p{at}")));
            format!("p{at}")
        });
        text += &format!("{}{pattern} => {digest},\n", variant.path);
    }
    text + "}; }\nsum"
}
