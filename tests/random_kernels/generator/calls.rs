//! Recursion, function pointers, `impl Trait`, macros and destructors.
//!
//! A scene is items, and then statements and a `u32` from the variables `x`, `y` and `z`.

use fastrand::Rng;

use crate::pick;

/// Up to three functions that call each other from several kinds of place.
pub fn recursion_scene(rng: &mut Rng) -> String {
    let count = rng.usize(1..4);
    let mut items = String::new();
    for own in 0..count {
        let mut body = String::new();
        for _ in 0..rng.u8(1..3) {
            let (callee, salt) = (rng.usize(..count), rng.u8(2..));
            let state = pick(rng, &["state", "&mut own[v as usize % 2]", "&mut own[1]"]);
            let call = format!("walk{callee}(depth - 1, mix(v, {salt}) >> 9, {state}, items)");
            body += &pick(
                rng,
                &[
                    format!("v = mix(v, {call}?) >> 3;"),
                    format!("if v % 3 > 0 {{ v ^= {call}.unwrap_or(7); }}"),
                    format!(
                        "for i in 0..v % 3 {{ let got = {call}; own[0] ^= got.unwrap_or(i); }}"
                    ),
                    format!("if v % 5 == 0 {{ return {call}; }}"),
                    format!("v = (0..2).filter_map(|_| {call}).fold(v, mix);"),
                    format!(
                        "let kept = &items[v as usize % 9..]; v = match {call} {{ Some(got) => got ^ kept[1], None => kept[0] }};"
                    ),
                    format!(
                        "while v % 4 == 1 {{ let Some(got) = {call} else {{ break }}; v = got & !1; }}"
                    ),
                ],
            );
            body += "\n*state = mix(*state, own[0] ^ own[1]);\n";
        }
        items += &format!(
            "#[device] fn walk{own}(depth: u32, mut v: u32, state: &mut u32, items: &[u32]) -> Option<u32> {{\n\
             if depth == 0 {{ return (v % 7 > 0).then_some(v); }}\n\
             let mut own = [v, depth];\n{body}Some(mix(v, own[1]))\n}}\n"
        );
    }
    format!(
        "{items}let mut state = z;\nlet got = walk0(x % 4, y, &mut state, input);\nmix(got.unwrap_or(3), state)"
    )
}

/// Functions that each thread chooses, and functions that return closures and iterators.
pub fn function_scene(rng: &mut Rng) -> String {
    let (a, b) = (rng.u8(1..), rng.u8(1..9));
    let mut scene = format!(
        "#[device] struct Tagged(u32);\n\
         #[device] fn first(v: u32) -> u32 {{ mix(v, {a}) }}\n\
         #[device] fn second(v: u32) -> u32 {{ v >> {b} }}\n\
         #[device] fn chosen(v: u32) -> fn(u32) -> u32 {{ match v % 3 {{ 0 => first, 1 => second, _ => |v| !v }} }}\n\
         #[device] fn salted(salt: u32) -> impl Fn(u32) -> u32 {{ move |v| mix(v, salt) }}\n\
         #[device] fn every(items: &[u32], step: u32) -> impl Iterator<Item = u32> + '_ {{\n\
         items.iter().step_by(step as usize % {b} + 1).copied().take(3) }}\n\
         let (mut sum, mut f) = (x, chosen(y));\n"
    );
    for _ in 0..rng.u8(2..6) {
        scene += pick(
            rng,
            &[
                "f = chosen(sum);\n",
                "if sum % 2 == 0 { f = |v| v.rotate_left(3); }\n",
                "for _ in 0..z % 3 { sum = f(sum); f = [first, second][sum as usize % 2]; }\n",
                "sum = twice(salted(y), sum);\n",
                "sum = every(input, sum).map(f).fold(sum, mix);\n",
                "sum = [sum, z].map(Tagged)[y as usize % 2].0;\n",
                "sum = (z % 2 == 0).then_some(f).map_or(sum, |f| f(sum));\n",
            ],
        );
    }
    scene + "f(sum)"
}

/// Macros whose variables have the names of their callers'.
pub fn macro_scene(rng: &mut Rng) -> String {
    let [a, b] = [(); 2].map(|()| pick(rng, &["x", "y", "z", "sum"]));
    let mut scene = format!(
        "let (mut sum, mask) = (z, !x);\n\
         macro_rules! all {{ ($only:expr) => {{ $only }}; \
         ($first:expr, $($rest:expr),+) => {{{{ let {a} = $first; mix({a}, all!($($rest),+)) }}}}; }}\n\
         macro_rules! stir {{ ($target:ident by $value:expr) => {{ let {b} = $value; $target = mix($target, {b} & mask); }}; }}\n\
         macro_rules! again {{ ($count:expr => $body:block) => {{ for {a} in 0..$count % 3 {{ $body; if {a} == 1 {{ break; }} }} }}; }}\n"
    );
    for _ in 0..rng.u8(2..5) {
        let [c, d] = [(); 2].map(|()| pick(rng, &["x", "y", "z", "sum"]));
        scene += &pick(
            rng,
            &[
                format!("sum = all!({c}, {d} | 1, sum);\n"),
                format!("stir!(sum by all!({c}, {d}));\n"),
                format!("again!({c} >> 1 => {{ stir!(sum by {d}); }});\n"),
                format!("let x = all!({c}, sum);\n"),
            ],
        );
    }
    scene + "all!(sum, x, y, z)"
}

/// Types with their own `Drop`, `Deref`, `Clone`, `Sum` and `From`, left by several ways.
pub fn impl_scene(rng: &mut Rng) -> String {
    let mut body = String::new();
    for _ in 0..rng.u8(2..6) {
        let (v, tag) = (pick(rng, &["x", "y", "(x ^ y)"]), rng.u8(..));
        body += &pick(
            rng,
            &[
                format!("let mut guard = guard.inner({tag});\n"),
                format!("guard.inner({tag}).note({v});\n"),
                format!(
                    "{{ let inner = guard.inner({tag}); if {v} % 2 == 0 {{ drop(inner); }} else if {v} % 3 == 0 {{ return Ok(1); }} }}\n"
                ),
                format!(
                    "for i in 0..{v} % 4 {{ let mut inner = guard.inner(i); if i == y % 3 {{ break; }} inner.note(i); }}\n"
                ),
                format!(
                    "{{ let mut inner = guard.inner({tag}); inner.note(u8::try_from({v} % 300).map_err(|_| {tag}_u8)? as u32); }}\n"
                ),
                format!(
                    "{{ let _held = if {v} % 2 == 0 {{ Some(guard.inner({tag})) }} else {{ None }}; }}\n"
                ),
                format!("guard.note(Counted({v}).clone().count_ones());\n"),
                format!("guard.note(*(0..{v} % 3).map(Counted).sum::<Counted>());\n"),
            ],
        );
    }
    format!(
        "#[device] fn guarded(x: u32, y: u32, log: &mut u32) -> Result<u32, Counted> {{\n\
         let mut guard = Guard(log, 1);\n{body}Ok(2)\n}}\n\
         let mut log = z;\nlet got = guarded(x, y, &mut log).unwrap_or_else(|error| *error);\nmix(got, log)"
    )
}

/// Integers of 128 bits, characters, and the wrappers of integers.
pub fn scalar_scene(rng: &mut Rng) -> String {
    let ty = pick(rng, &["u128", "i128"]);
    let mut scene = format!(
        "use std::num::{{NonZero, Saturating, Wrapping}};\n\
         let mut a = (x as {ty}) << (y % 128) ^ z as {ty};\n"
    );
    for _ in 0..rng.u8(2..6) {
        let constant = rng.u128(..) >> rng.u8(1..100);
        let b = pick(
            rng,
            &[
                format!("(y as i32 as {ty})"),
                format!("{constant}_{ty}"),
                "a.rotate_left(z)".to_owned(),
            ],
        );
        let method = pick(
            rng,
            &["wrapping_add", "wrapping_sub", "wrapping_mul", "saturating_add", "min", "max"],
        );
        let checked = pick(rng, &["checked_add", "checked_mul", "checked_div", "checked_rem"]);
        scene += &pick(
            rng,
            &[
                format!("a = a.{method}({b});\n"),
                format!("a = a.{checked}({b}).unwrap_or(!a);\n"),
                format!(
                    "a = if a < {b} {{ a >> (z % 128) }} else {{ a ^ a.leading_zeros() as {ty} }};\n"
                ),
                format!(
                    "a ^= char::from_u32(a as u32 % 130).map_or(0, |c| match c {{ 'a'..='z' => c.to_ascii_uppercase() as {ty}, _ => c.is_ascii_digit() as {ty} }});\n"
                ),
                format!("a ^= b\"kernel\"[a as usize % 6] as {ty};\n"),
                format!(
                    "a ^= ((Wrapping(a as u32) * Wrapping(y)).0 ^ (Saturating(a as u8) + Saturating(z as u8)).0 as u32) as {ty};\n"
                ),
                format!("a ^= NonZero::new(a as u8 % 4).map_or(9, |it| it.get() as {ty});\n"),
            ],
        );
    }
    scene + "[0, 32, 64, 96].iter().fold(0, |sum, by| mix(sum, (a >> by) as u32))"
}
