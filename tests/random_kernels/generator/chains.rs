//! Iterator chains whose closures have effects.

use fastrand::Rng;

use crate::pick;

/// What an iterator can do besides `next`.
#[derive(Clone, Copy)]
struct Abilities {
    back: bool,
    len: bool,
}

/// What an adaptor leaves of them.
#[derive(Clone, Copy)]
enum Keeps {
    Both,
    /// The length, and the back if there is a length.
    Counted,
    Back,
    Len,
    Neither,
}

/// In the tables, `#` is a small number, `@` notes `v` in a log of that closure's own, and `$` is
/// another chain. Items are `u32`. The flag of a source says that it knows its length.
const SOURCES: [(&str, bool); 7] = [
    ("(# as u32..x % 9)", true),
    ("(1..=y % 7)", false),
    ("input[#..# + 4].iter().copied()", true),
    ("input[..z as usize % 8].iter().cloned()", true),
    ("[x, y, z, 3].into_iter()", true),
    ("input[..x as usize % 9].chunks(# + 1).map(|part| part[0])", true),
    ("y.checked_sub(z).into_iter()", true),
];

const ADAPTORS: [(&str, Keeps); 19] = [
    ("map(|v| { @ v ^ y })", Keeps::Both),
    ("map(|v| { @ v / 2 })", Keeps::Both),
    ("inspect(|&v| { @ })", Keeps::Both),
    ("fuse()", Keeps::Both),
    ("rev()", Keeps::Both),
    ("skip(#)", Keeps::Counted),
    ("take(# + 1)", Keeps::Counted),
    ("step_by(# + 1)", Keeps::Counted),
    ("enumerate().map(|(at, v)| mix(at as u32, v))", Keeps::Counted),
    ("zip($).map(|(v, w)| mix(v, w))", Keeps::Counted),
    ("chain($)", Keeps::Back),
    ("filter(|&v| { @ v % 3 != 0 })", Keeps::Back),
    ("filter_map(|v| { @ (v % 5).checked_sub(1) })", Keeps::Back),
    ("flat_map(|v| { @ (0..v % 3).map(move |w| v ^ w) })", Keeps::Back),
    ("peekable()", Keeps::Len),
    ("take_while(|&v| { @ v % 7 != 3 })", Keeps::Neither),
    ("skip_while(|&v| { @ v % 2 != 0 })", Keeps::Neither),
    ("map_while(|v| { @ (v % 4 != 2).then_some(v) })", Keeps::Neither),
    (
        "scan(z, |state, v| { *state = mix(*state, v); (*state % 5 != 0).then_some(*state) })",
        Keeps::Neither,
    ),
];

/// Those with `back` or `rfold` in their names need a chain that has one.
const STEPS: [&str; 7] = [
    "next()",
    "nth(#)",
    "find(|&v| { @ v % 2 == 0 })",
    "position(|v| v % 3 == 0).map(|at| at as u32)",
    "by_ref().take(#).last()",
    "next_back()",
    "nth_back(#)",
];

const ENDS: [&str; 7] = [
    "sum = items.fold(sum, mix);",
    "for v in items { sum = mix(sum, v); }",
    "items.for_each(|v| sum = mix(sum, v));",
    "sum ^= items.count() as u32;",
    "sum ^= items.last().unwrap_or(1);",
    "sum ^= items.max_by_key(|&v| { @ v % 4 }).unwrap_or(1);",
    "sum = items.rfold(sum, mix);",
];

/// Statements and then a `u32`, from the variables `x`, `y` and `z`.
pub fn scene(rng: &mut Rng) -> String {
    let adaptors = rng.usize(1..5);
    let (chain, abilities) = chain(rng, adaptors);
    let usable = |rng: &mut Rng, choices: &[&'static str]| loop {
        let choice = pick(rng, choices);
        if abilities.back || !(choice.contains("back") || choice.contains("rfold")) {
            break choice;
        }
    };
    let mut template = format!("let mut items = {chain};\n");
    for _ in 0..rng.usize(..3) {
        template += &format!("sum = mix(sum, items.{}.unwrap_or(9));\n", usable(rng, &STEPS));
    }
    template += usable(rng, &ENDS);

    let (mut body, mut logs) = (String::new(), Vec::new());
    for symbol in template.chars() {
        match symbol {
            '#' => {
                body += pick(
                    rng,
                    &["0_usize", "1_usize", "2_usize", "(x as usize % 3)", "(z as usize % 4)"],
                )
            }
            '@' => {
                let log = format!("log{}", logs.len());
                body += &format!("{log} = mix({log}, v);");
                logs.push(log);
            }
            other => body.push(other),
        }
    }
    let declared: String = logs.iter().map(|log| format!("let mut {log} = 0; ")).collect();
    let digest = logs.iter().fold("sum".to_owned(), |digest, log| format!("mix({digest}, {log})"));
    format!("let mut sum = 0_u32; {declared}\n{body}\n{digest}")
}

fn chain(rng: &mut Rng, adaptors: usize) -> (String, Abilities) {
    let (source, len) = pick(rng, &SOURCES);
    let (mut text, mut can) = (source.to_owned(), Abilities { back: true, len });
    for _ in 0..adaptors {
        let (adaptor, keeps) = pick(rng, &ADAPTORS);
        if adaptor == "rev()" && !can.back {
            continue;
        }
        text += &format!(".{adaptor}");
        if adaptor.contains('$') {
            let (other, other_can) = chain(rng, adaptors / 2);
            text = text.replace('$', &other);
            can = Abilities { back: can.back && other_can.back, len: can.len && other_can.len };
        }
        can = match keeps {
            Keeps::Both => can,
            Keeps::Counted => Abilities { back: can.back && can.len, ..can },
            Keeps::Back => Abilities { len: false, ..can },
            Keeps::Len => Abilities { back: false, ..can },
            Keeps::Neither => Abilities { back: false, len: false },
        };
    }
    (text, can)
}
