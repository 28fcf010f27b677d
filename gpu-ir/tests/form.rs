//! The text form and the verifier.

use gpu_ir::random::Sample;
use gpu_ir::{Form, parse, passes, verify};

#[test]
fn random_kernels_are_valid_and_read_back_as_they_print() {
    for seed in 0..12 {
        let mut kernel = Sample::new(seed).kernel;
        for form in [Form::Registers, Form::Ssa] {
            if form == Form::Ssa {
                passes::enter_ssa(&mut kernel);
            }
            let text = kernel.to_string();
            let parsed = parse(&text).unwrap();
            assert_eq!(verify(&parsed, form), Ok(()), "seed {seed}");
            assert_eq!(parsed.to_string(), text, "seed {seed}");
        }
    }
}

#[test]
fn what_random_kernels_lack_reads_back_too() {
    let text = r#"kernel "r#try" registers 40 max_threads 256 fast_math
buffer "p[0]" single @p: struct Point size 8 (x at 0: f32, "0" at 4: [u8; 4]) align 8 constant, %len: u64, %is_some: bool
dynamic @tile: f32 align 16
remote @tile @tile#2: f32
routine twice_f32 (%x: f32) {
  %0: f32 = add %x, %x
} gives %0

unassigned %junk: f32
%"a[1]": f32 = call twice_f32 0x7fc00001_f32
%0: u64 = misalignment @p
%1: u64 = unit.source.bulk.false @p[%0 * -8 + -4] allow_race 16
overflow.shift -1i8, 9u32
barrier.cluster
eprint %junk, %"a[1]" "\"{}\"\t\u{7f}{}\n"
"#;
    assert_eq!(parse(text).unwrap().to_string(), text);
}

#[test]
fn wrong_text_is_refused_with_its_line() {
    for (text, why) in [
        ("kernel k\n\n%a: u64 = frobnicate 1", "line 3: `frobnicate` is no statement"),
        ("kernel k\n%a: u64 = add 1", "line 2: `add` has the wrong number of operands or results"),
        ("kernel k\nif true {\nreturn", "line 3: expected `}`, found ``"),
    ] {
        assert_eq!(parse(text).unwrap_err(), why);
    }
}

#[test]
fn the_verifier_names_the_rule_that_is_broken() {
    use Form::{Registers, Ssa};
    for (form, body, rule) in [
        (Registers, "%a: u32 = add 1, 2", "wrong type"),
        (Registers, "%a: u64 = add.exact 1, 2", "wrong type"),
        (Registers, "%len: u64 = copy 1", "a parameter is assigned"),
        (Registers, "store @x[0] 1u32", "a read-only region is written"),
        (Registers, "%a: u32, %b: u32, %c: u32 = load @x[0]", "wrong type"),
        (Registers, "return\nreturn", "must end its body"),
        (Registers, "block 'a {\n}\nbreak 'a", "names nothing"),
        (Registers, "block 'a {\n}\nblock 'a {\n}", "declared twice"),
        (Registers, "%a: u64 = block 'a {\nbreak 'a 1\n}", "outside SSA form"),
        (Ssa, "%a: u64 = copy 1\n%a: u64 = copy 2", "assigned twice"),
        (Ssa, "if true {\n%a: u64 = copy 1\n}\nbounds %a, 2", "outside its scope"),
        (Ssa, "%a: u64 = block 'a {\nbreak 'a\n}", "wrong type"),
        (Ssa, "%a: u64 = block 'a {\n}", "without its results"),
        (Ssa, "loop 'a {\nbreak 'a\n}", "names nothing"),
        (Ssa, "loop 'a (%i: u64 = 0) {\n} next 0u32", "changes type"),
    ] {
        let kernel = parse(&format!("kernel k\nbuffer x @x: u32, %len: u64\n{body}")).unwrap();
        let why = verify(&kernel, form).expect_err(body);
        assert!(why.contains(rule) && why.contains("kernel.ir:"), "{body}: {why}");
    }
}
