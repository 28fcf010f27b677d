//! Random items, some with tokens dropped, doubled or swapped, never make a macro panic.
//!
//! `FUZZ_SEEDS=100000 cargo test --release --package gpu-macros` runs more of them.

use std::panic::catch_unwind;

use fastrand::Rng;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::context::Context;
use crate::{derive, device, kernel};

const QUICK_SEEDS: u64 = 1500;

/// Each rule's alternatives, with `¦` between them. The first one does not lead back to the rule.
/// In them, `@` and a rule's letter stand for that rule. `⟦…⟧` is a `macro_rules!` fragment.
const GRAMMAR: [(char, &str); 14] = [
    (
        'I',
        r"@F¦@F¦@F¦@F¦@A impl @G @T { @F @F type IntoIter = @T; }¦impl @G @B for @T { @F }
        ¦@A trait A @G: @B { type X: @B; fn @N(@R); @F }¦@A struct A @G { @A @N: @T, r#b: @T }
        ¦@A struct A @G(@T, @T);¦@A enum A @G { B, C = 3, }¦enum A @G { B(@T), C { @N: @T } }
        ¦enum A {}¦struct A;¦union A { a: @T }¦const A: @T = @E;",
    ),
    (
        'F',
        r"fn f(@R) { @S @S @E }¦@A pub fn @N @G(@R, @A @P: @T) -> @T { @S @E }
        ¦fn f @G(@R) where @T: @B, for<'a> @T: @B ⟦{ @S }⟧¦const fn f() { @S }
        ¦async unsafe extern fn f(@R, ...) {}¦fn f(x: &mut [u8]) { @S @S @S @S }",
    ),
    ('R', r"x: &[f32]¦@A x: @T¦@P: @T¦self¦&'a mut self¦mut self: @T¦x: @T, y: @T"),
    ('G', r"¦¦<T>¦<'a, T: @B + @B, const N: usize>¦<T: @B = @T, const N: u8 = 1>¦<'a: 'b, F: @B>"),
    (
        'B',
        r"Copy¦Add<@T, Output = @T>¦Fn(@T) -> @T¦?Sized¦'a¦for<'a> std::ops::Index<'a, 1>
        ¦IntoIterator¦(From<@T>)¦Add(@T)¦use<'a>¦Default¦m::Own<{ @E }>",
    ),
    (
        'T',
        r"u32¦f32¦T¦Self¦u128¦!¦_¦()¦(@T)¦(@T, @T)¦[@T]¦[@T; @E]¦&@T¦&'a mut @T¦&mut [@T]¦*const @T
        ¦Option<@T>¦Vec<@T>¦Slice2D<@T>¦&Texture1D<@T>¦Option<>¦impl @B¦dyn @B + @B¦fn(@T) -> @T
        ¦<@T as A>::B¦m!()¦⟦@T⟧¦F",
    ),
    ('N', r"x¦x¦y¦r#type¦A¦_a¦é¦f¦min¦to_vec¦syncthreads¦atomic_add¦threadIdx¦None"),
    (
        'Q',
        r"@N¦@N¦self¦Self¦Self::@N¦::m::@N¦<@T>::@N¦<@T as From<@T>>::@N¦@N::<@T, 1>¦u8::@N
        ¦Default::default¦⟦@T⟧::@N¦super::super::@N¦crate",
    ),
    (
        'L',
        r#"1¦0¦1.5¦1f32¦2e9f64¦1u128¦340282366920938463463374607431768211456¦true¦'c'¦b'c'¦"é"¦b"s"
        ¦c"s"¦1suffix¦-1¦⟦-1⟧"#,
    ),
    (
        'P',
        r"x¦@N¦_¦mut @N¦ref mut @N¦@N @ @P¦&@P¦&mut @P¦(@P)¦(@P, ..)¦[@P, x @ .., @P]¦(@P | @P)
        ¦@L¦@L..=@L¦..=@Q¦(@L..)¦@Q¦@Q(@P)¦A { x, 0: @P, .. }¦m!()¦const { @E }¦⟦@P⟧¦A { #[cfg(a)] x }",
    ),
    (
        'E',
        r"x¦@L¦@Q¦(@E)¦⟦@E⟧¦-@E¦!@E¦*@E¦&@E¦&mut @E¦&raw const x¦(@E + @E)¦(@E < @E)¦(@E && @E)
        ¦(@E <<= @E)¦(@E = @E)¦((@E, _, ..) = @E)¦(A { x, .. } = @E)¦(@E as @T)¦({ @S @L } as u8)
        ¦x.@N¦(@E).0¦threadIdx.x¦@E[@E]¦@E?¦@E.await¦@Q(@E)¦@Q()¦(@E)(@E)¦(@E).@N(@E)¦x.@N::<@T>()
        ¦()¦(@E, @A @E)¦[]¦[@E, @E]¦[@E; @E]¦(A { x, 0: @E, ..@E })¦(@E..@E)¦(..=@E)¦(..)¦_
        ¦(|@P, @P: @T| @E)¦(move || -> @T { @E })¦(return)¦(return @E)¦(break 'a @E)¦(continue)
        ¦const { @E }¦unsafe { @E }¦async { @E }¦(let @P = @E)¦@M¦(@C)¦(@C)¦(@C)",
    ),
    (
        'C',
        r"{}¦{ @S @E }¦'a: { @S }¦if @E { @S } else if @E { @E } else { @E }¦loop { @S }
        ¦if let @P = @E && @E { @S }¦'a: while let @P = @E { @S }¦for @P in @E { @S }
        ¦match @E { @A @P | @P if @E => @E, @P => { @S } }¦match @E {}",
    ),
    (
        'S',
        r"@E;¦;¦@A @E;¦@A @C¦@A @M;¦@A let @P;¦@A let @P: @T = @E;¦let @P = @E else { @S };
        ¦#[shared] let mut @N: @T;¦let x = @E;¦f(x);¦@Q(&mut *x);¦⟦@E⟧;¦⟦{ @S }⟧¦{ @I }¦@I",
    ),
    (
        'A',
        r"¦¦¦#[shared]¦#[unroll]¦#[allow_race]¦#[constant]¦#[cfg(a)]¦#[expect(a)]¦#[device(@E)]
        ¦#[repr(C, align(@L))]¦#[repr(packed)]¦#[derive(PartialEq, PartialOrd)]¦#[repr]",
    ),
];

const MACROS: &str = "println eprint panic todo assert debug_assert_eq assert_ne matches cfg vec \
    fault intrinsic";
const HOLES: &str = "{ } {{ }} {} {x} {0 {é: {_ {self {r#x {fn {x/**/} {1x} : $ .* 0$ x$ 01$ >";
const OPTIONS: [&str; 7] =
    ["", "", "", "max_threads = @E, fast_math", "__library", "__mirror", "__extends = A, @N"];

fn pick<'a>(rng: &mut Rng, choices: impl Iterator<Item = &'a str>) -> &'a str {
    rng.choice(choices.collect::<Vec<_>>()).unwrap()
}

fn produce(rng: &mut Rng, text: &str, depth: usize) -> String {
    let mut parts = text.split('@');
    let mut out = parts.next().unwrap().to_owned();
    for part in parts {
        let rule = GRAMMAR.iter().find(|(letter, _)| part.starts_with(*letter));
        out += &if let Some((_, rule)) = rule {
            let chosen = pick(rng, rule.split('¦').take(if depth == 0 { 1 } else { usize::MAX }));
            produce(rng, chosen, depth.saturating_sub(1)) + " "
        } else if part.starts_with('M') {
            let format: String = (0..rng.u8(..5)).map(|_| pick(rng, HOLES.split(' '))).collect();
            let lists = ["", "@E", "@E, @P if @E", "%", "%, @E, x = @E", "@E, %", "@E, @E, %, @E"];
            let list = pick(rng, lists.into_iter()).replace('%', &format!("{format:?}"));
            let name = pick(rng, MACROS.split_whitespace());
            format!("{name}!({})", produce(rng, &list, depth.saturating_sub(1)))
        } else {
            "@ ".to_owned()
        };
        out += &part[1..];
    }
    out
}

/// Makes the fragments' invisible groups, and changes about one token in `odds`.
fn mutate(rng: &mut Rng, tokens: TokenStream, odds: u32) -> TokenStream {
    let mut out: Vec<TokenTree> = Vec::new();
    for mut token in tokens {
        if let TokenTree::Group(group) = &token {
            let mark = out.pop_if(|last| matches!(last, TokenTree::Ident(it) if it == "FRAGMENT"));
            let delimiter = mark.map_or(group.delimiter(), |_| Delimiter::None);
            token = Group::new(delimiter, mutate(rng, group.stream(), odds)).into();
        }
        match rng.u32(..odds.saturating_mul(3)) {
            0 => {}
            1 => out.extend([token.clone(), token]),
            2 => out.insert(rng.usize(..=out.len()), token),
            _ => out.push(token),
        }
    }
    out.into_iter().collect()
}

fn tokens(rng: &mut Rng, text: &str) -> TokenStream {
    let (depth, odds) = (rng.usize(3..9), if rng.u8(..4) == 0 { 100 } else { u32::MAX });
    let text = produce(rng, text, depth).replace('⟦', " FRAGMENT(").replace('⟧', ")");
    mutate(rng, text.parse().unwrap(), odds)
}

#[test]
fn no_item_makes_a_macro_panic() {
    let seeds = std::env::var("FUZZ_SEEDS").map_or(QUICK_SEEDS, |count| count.parse().unwrap());
    let (mut accepted, mut panics) = (0, Vec::new());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let options = pick(rng, OPTIONS.into_iter());
        let (options, item) = (tokens(rng, options), tokens(rng, "@I"));
        let expand = || {
            [
                Context::expand(item.clone(), |cx, item| kernel::expand(cx, options.clone(), item)),
                Context::expand(item.clone(), |cx, item| device::expand(cx, options.clone(), item)),
                Context::expand(item.clone(), derive::device_copy),
            ]
        };
        let is_accepted = |output: &TokenStream| !output.to_string().contains("compile_error");
        match catch_unwind(std::panic::AssertUnwindSafe(expand)) {
            Ok(outputs) => accepted += u64::from(outputs.iter().any(is_accepted)),
            Err(_) => panics.push(format!("seed {seed}: #[device({options})] {item}")),
        }
    }
    panics.sort_by_key(String::len);
    assert!(
        panics.is_empty(),
        "{} panics:\n{}",
        panics.len(),
        panics[..panics.len().min(20)].join("\n")
    );
    assert!(accepted > seeds / 10, "only {accepted} items reach the end of a macro");
}
