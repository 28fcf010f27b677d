//! A type whose own methods have the names of a trait's, and calls that Rust must choose for.

use fastrand::Rng;

use crate::pick;

const NAMES: [&str; 2] = ["weight", "len"];
const RECEIVERS: [&str; 3] = ["self", "&self", "&mut self"];

/// The items, and then statements and a `u32` from the variables `x`, `y` and `z`.
pub fn scene(rng: &mut Rng) -> String {
    let [mut own, mut declared, mut implemented, mut for_reference, mut calls] =
        [const { String::new() }; 5];
    let has_impl_for_reference = rng.bool();
    for name in NAMES {
        let (of_trait, of_type) = (pick(rng, &RECEIVERS), pick(rng, &RECEIVERS));
        let has_own = rng.u8(..4) > 0;
        declared += &format!(
            "fn {name}({of_trait}, v: u32) -> u32 where Self: Sized {{ mix(v, {}) }}\n",
            rng.u8(..)
        );
        if has_own {
            own += &method(rng, name, of_type, true);
        }
        if rng.u8(..3) > 0 {
            implemented += &method(rng, name, of_trait, true);
        }
        if rng.bool() {
            for_reference += &method(rng, name, of_trait, false);
        }

        let by_path = |receiver: &str| format!("({}, sum)", receiver.replace("self", "thing"));
        let mut choices = vec![
            format!("thing.{name}(sum)"),
            format!("(&mut thing).{name}(sum)"),
            format!("Measure::{name}{}", by_path(of_trait)),
            format!("<Thing as Measure>::{name}{}", by_path(of_trait)),
            format!("Thing::{name}{}", by_path(if has_own { of_type } else { of_trait })),
            format!("generic_{name}(thing, sum)"),
        ];
        if of_trait != "&mut self" && of_type != "&mut self" {
            choices.extend([format!("(&thing).{name}(sum)"), format!("(&&thing).{name}(sum)")]);
        }
        if has_impl_for_reference {
            choices.push(format!("generic_{name}(&thing, sum)"));
        }
        calls += &format!(
            "#[device] fn generic_{name}<T: Measure>(mut thing: T, v: u32) -> u32 {{ thing.{name}(v) }}\n"
        );
        for _ in 0..3 {
            calls += &format!("sum = {};\n", pick(rng, &choices));
        }
    }
    let for_reference = if has_impl_for_reference {
        format!("#[device] impl Measure for &Thing {{\n{for_reference}}}\n")
    } else {
        String::new()
    };
    format!(
        "#[device] #[derive(Clone, Copy)] struct Thing(u32);\n\
         #[device] impl Thing {{\n{own}}}\n\
         #[device] trait Measure {{\n{declared}}}\n\
         #[device] impl Measure for Thing {{\n{implemented}}}\n{for_reference}\
         let (mut thing, mut sum) = (Thing(x), y);\n{calls}mix(sum, thing.0)"
    )
}

/// One whose result tells it from all others.
fn method(rng: &mut Rng, name: &str, receiver: &str, may_change: bool) -> String {
    let change = if may_change && receiver == "&mut self" { "self.0 ^= v; " } else { "" };
    format!("fn {name}({receiver}, v: u32) -> u32 {{ {change}mix(v ^ self.0, {}) }}\n", rng.u32(..))
}
