//! Random statements. None can race, diverge at a barrier or run for ever.

use crate::expression::is_float;
use crate::{Generator, SCENES, Variable};

/// Mixes a value into the thread's result. NaN payloads may differ, so all NaNs count as one.
pub fn record(value: &str, ty: &str) -> String {
    let bits = if is_float(ty) {
        format!("{{ let x = {value}; if x.is_nan() {{ 1 }} else {{ x.to_bits() as u64 }} }}")
    } else {
        format!("{value} as u64")
    };
    format!("out[g] = out[g].wrapping_mul(31).wrapping_add({bits});\n")
}

/// Makes a call of each comment of [`Generator::probe`].
pub fn with_probes(code: &str) -> String {
    let mut parts = code.split("/*@ ");
    let mut probed = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (comment, rest) = part.split_once(" */").unwrap();
        let (number, names) = comment.split_once(' ').unwrap();
        probed +=
            &format!("crate::debugged::probe({number}, &[&{}]);{rest}", names.replace(' ', ", &"));
    }
    probed
}

impl Generator {
    /// `uniform` says that every thread that has not returned gets here.
    pub fn statements(&mut self, count: usize, depth: u32, uniform: bool) -> String {
        (0..count).map(|_| self.probe() + &self.statement(depth, uniform)).collect()
    }

    /// A comment that names the variables in scope, for the debugger's test.
    pub fn probe(&mut self) -> String {
        self.probes += 1;
        let own = self.variables.iter().map(|it| it.name.trim_matches(['(', '*', ')']));
        let names = Vec::from_iter(["t", "n"].into_iter().chain(own));
        format!("/*@ {} {} */ ", self.probes, names.join(" "))
    }

    fn block(&mut self, depth: u32, uniform: bool) -> String {
        let (outer, count) = (self.variables.len(), self.rng.usize(1..4));
        let body = self.statements(count, depth - 1, uniform);
        self.variables.truncate(outer);
        format!("{{\n{body}}}\n")
    }

    pub fn definition(&mut self, mutable: bool) -> String {
        let (name, ty) = (self.name("v"), self.ty());
        let len = (self.rng.u8(..5) == 0).then(|| self.rng.usize(1..6));
        let value = self.expression(ty, 2);
        let value = len.map_or(value.clone(), |len| format!("[{value}; {len}]"));
        self.variables.push(Variable { name: name.clone(), ty, mutable, len });
        format!("let {}{name} = {value};\n", if mutable { "mut " } else { "" })
    }

    fn statement(&mut self, depth: u32, uniform: bool) -> String {
        let in_kernel = self.result.is_none();
        match self.rng.u8(..20) {
            0 | 1 => {
                let mutable = self.rng.bool();
                self.definition(mutable)
            }
            2..5 if depth > 0 => {
                let cond = self.expression("bool", 1);
                let otherwise = if self.rng.bool() {
                    format!("else {}", self.block(depth, false))
                } else {
                    String::new()
                };
                format!("if {cond} {}{otherwise}", self.block(depth, false))
            }
            5..8 if depth > 0 => self.divergent_loop(depth),
            8 if depth > 0 => {
                let [a, b, c] = [(); 3].map(|()| self.block(depth, false));
                format!("match {} % 5 {{\n0 => {a}1 | 3 => {b}_ => {c}}}\n", self.index())
            }
            9 | 10 if uniform && depth > 0 => self.uniform_construct(depth),
            11..=13 if uniform => self.exchange(),
            9..=12 if !self.loops.is_empty() => {
                let (cond, label) = (self.expression("bool", 1), self.pick(&self.loops.clone()));
                format!("if {cond} {{ {} {label}; }}\n", self.pick(&["break", "continue"]))
            }
            14 => self.early_return(),
            15 if in_kernel => {
                let ty = self.ty();
                record(&self.expression(ty, 2), ty)
            }
            16 if in_kernel => format!(
                "{{ let x = {}; atomic_add(&mut counters[{} % 8], x); }}\n",
                self.expression("u32", 1),
                self.index()
            ),
            17 if self.rng.bool() => {
                let scene = self.pick(&SCENES);
                self.scene(scene)
            }
            _ => self.assignment(),
        }
    }

    fn assignment(&mut self) -> String {
        let targets: Vec<_> = self.variables.iter().filter(|v| v.mutable).cloned().collect();
        let Variable { name, ty, len, .. } = self.pick(&targets);
        let (place, value) = (self.access(&name, len), self.expression(ty, 2));
        let twins: Vec<_> = targets.into_iter().filter(|v| v.ty == ty && v.name != name).collect();
        match self.rng.u8(..6) {
            0 if !twins.is_empty() => {
                let (other, cond) = (self.pick(&twins), self.expression("bool", 0));
                let other = self.access(&other.name, other.len);
                format!(
                    "{{ let x = {value}; let r = if {cond} {{ &mut {place} }} else {{ &mut {other} }}; *r = x; }}\n"
                )
            }
            1 | 2 => format!("{place} {} {value};\n", if is_float(ty) { "+=" } else { "^=" }),
            3 if ty != "bool" && !is_float(ty) => {
                format!("{place} = {place}.wrapping_add({});\n", self.expression(ty, 0))
            }
            _ => format!("{place} = {value};\n"),
        }
    }

    fn early_return(&mut self) -> String {
        let cond = format!("{} && {} % 3 == 0", self.expression("bool", 1), self.index());
        match self.result {
            Some(ty) => format!("if {cond} {{ return {}; }}\n", self.expression(ty, 1)),
            None if self.shuffles => self.assignment(),
            None => format!("if {cond} {{ return; }}\n"),
        }
    }

    fn divergent_loop(&mut self, depth: u32) -> String {
        let (label, counter, index) = (self.name("'l"), self.name("i"), self.index());
        let range = match self.rng.u8(..6) {
            0 => format!("0..{}_usize", self.rng.u8(..5)),
            1 => format!("(0..={index} % 4).rev()"),
            2 => format!("({index} % 64..n + 30).step_by({})", self.pick(&[16, 25, 64])),
            3 => format!("0..n % {}", self.rng.u8(2..6)),
            _ => format!("0..{index} % 5"),
        };
        let cond = self.expression("bool", 1);
        let outer = self.variables.len();
        self.declare(&counter, "usize", false);
        self.loops.push(label.clone());
        let body = self.block(depth, false);
        self.loops.pop();
        self.variables.truncate(outer);
        match self.rng.u8(..4) {
            0 => format!(
                "{{ let mut {counter} = 0_usize; {label}: while {counter} < 4 && {cond} {{ {counter} += 1; {body}}} }}\n"
            ),
            _ => format!("{label}: for {counter} in {range} {body}"),
        }
    }

    /// A branch or a loop that the whole block takes alike, and so may hold barriers.
    fn uniform_construct(&mut self, depth: u32) -> String {
        let number = self.pick(&["n", "blockIdx.x", "(input[blockIdx.x] as usize)", "2_usize"]);
        if self.rng.bool() {
            return format!(
                "if {number} % 2 == 0 {} else {}",
                self.block(depth, true),
                self.block(depth, true)
            );
        }
        let (counter, outer) = (self.name("i"), self.variables.len());
        self.declare(&counter, "usize", false);
        let (exchange, body) = (self.exchange(), self.block(depth, true));
        self.variables.truncate(outer);
        format!("for {counter} in 0..{number} % 3 + 1 {{\n{exchange}{body}}}\n")
    }

    /// Threads trade values, through shared memory or within their warps.
    fn exchange(&mut self) -> String {
        let (name, value, index) = (self.name("v"), self.expression("u32", 1), self.index());
        let cond = self.expression("bool", 1);
        self.declare(&name, "u32", true);
        match self.rng.u8(..4) {
            0 if self.shuffles => format!("let mut {name} = ballot_sync(FULL_MASK, {cond});\n"),
            1 if self.shuffles => {
                format!(
                    "let mut {name} = shfl_sync(FULL_MASK, {value}, {index} % (threads - t / 32 * 32).min(32));\n"
                )
            }
            _ => format!(
                "if {cond} {{ slots[t] = {value}; }}\nsyncthreads();\n\
                 let mut {name} = slots[{index} % threads];\nsyncthreads();\n"
            ),
        }
    }
}
