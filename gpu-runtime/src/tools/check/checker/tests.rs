//! The shortcuts change no finding: random kernels, clean and faulty, are checked with and without.
//!
//! `GPU_TEST_SEEDS=0..5000` runs more seeds than the quick default.

use std::collections::HashSet;

use fastrand::Rng;

use super::*;
use crate::ErrorKind;
use crate::backend::cpu::Argument;
use crate::backend::cpu::memory::Memory;
use crate::backend::cpu::sample::{seeds, whole};
use crate::backend::interpreter::{self, Schedule};
use crate::ir::parse;
use crate::launch::{Limit, Output};
use crate::tools::check::budget::PROCESS;

const KERNELS_FOR_EACH_SEED: u64 = 15;
const BYTES: usize = 1 << 14;

const PROLOGUE: &str = "kernel random
buffer data mut @data: u32, %len: u64
shared @first: [u32; 4096] align 16
shared @second: [u32; 4096] align 16
%t: u64 = threadidx.x
%block: u64 = blockidx.x
%size: u64 = blockdim.x
%start: u64 = mul %block, %size
%g: u64 = add %start, %t
%sum: u32 = cast %g
%round: u64 = copy 0
";

/// Writes a kernel as text, so that each statement has a line of its own.
struct Writer {
    random: Rng,
    text: String,
    /// An access leaves the cells of its own thread once in this many times.
    odds: u32,
    /// The bytes from one thread's cells to the next's.
    stride: usize,
    /// How many ways of synchronising it uses beside the block's barrier.
    level: u32,
    names: usize,
}

impl Writer {
    fn kernel(seed: u64) -> String {
        let mut random = Rng::with_seed(seed);
        let (odds, stride) = ([2, 5, 12, 1000][random.usize(..4)], 4 << random.u32(..3));
        let level = random.u32(..6).saturating_sub(2);
        let mut writer = Self { random, text: PROLOGUE.to_owned(), odds, stride, level, names: 0 };
        if writer.random.u32(..4) > 0 {
            let zeros = vec!["0u32"; stride / 4].join(", ");
            for region in ["first", "second"] {
                writer.line(&format!("store @{region}[%t * {stride}] {zeros}"));
            }
            writer.line("barrier.block");
        }
        writer.body(2);
        writer.text
    }

    fn line(&mut self, line: &str) {
        self.text += line;
        self.text.push('\n');
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn value(&mut self, ty: &str, operation: &str) -> String {
        let name = format!("%{}", self.name());
        self.line(&format!("{name}: {ty} = {operation}"));
        name
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn body(&mut self, depth: u32) {
        for _ in 0..self.random.u32(2..9) {
            match self.random.u32(..16) {
                0..3 => self.line("barrier.block"),
                3 if self.level > 0 => _ = self.value("u32", "warp.sync 4294967295u32, 0u32"),
                4 if self.level == 2 => self.line("barrier.grid"),
                4 if self.level == 3 => self.hand_over(),
                5 | 6 if depth > 0 => self.repeat(depth),
                7 if depth > 0 => self.under(&["lt %block, 1", "eq %round, 1"], depth - 1),
                8..11 => self.for_some_threads(),
                11 => self.arithmetic(),
                _ => self.access(),
            }
        }
    }

    fn repeat(&mut self, depth: u32) {
        let (label, count) = (self.name(), self.value("u64", "copy 0"));
        self.line(&format!("loop '{label} {{\n%round: u64 = copy {count}"));
        let is_done = self.value("bool", &format!("ge {count}, 2"));
        self.line(&format!("if {is_done} {{\nbreak '{label}\n}}"));
        self.body(depth - 1);
        self.line(&format!("{count}: u64 = add {count}, 1\n}}"));
    }

    /// A body under a condition that the whole block shares.
    fn under(&mut self, conditions: &[&str], depth: u32) {
        let condition = self.pick(conditions);
        let condition = self.value("bool", condition);
        self.line(&format!("if {condition} {{"));
        self.body(depth);
        self.line("}");
    }

    fn for_some_threads(&mut self) {
        let modulus = self.pick(&[2, 3, 32, 1000]);
        let (place, limit) =
            (self.value("u64", &format!("rem %t, {modulus}")), self.pick(&[1, 20]));
        let condition = self.value("bool", &format!("lt {place}, {limit}"));
        self.line(&format!("if {condition} {{"));
        self.access();
        self.arithmetic();
        self.line("}");
    }

    fn hand_over(&mut self) {
        self.line("fence.device");
        let flag = format!("atomic.update.add.device @data[{}] 1u32, 0u32", BYTES - 4);
        let ticket = self.value("u32", &flag);
        self.line(&format!("%sum: u32 = xor %sum, {ticket}"));
    }

    fn arithmetic(&mut self) {
        let (op, ty) = (self.pick(&["add", "sub", "mul"]), self.pick(&["i8", "u8", "i32", "u64"]));
        let source = self.pick(&["%t", "%sum"]);
        let number = self.value(ty, &format!("cast {source}"));
        if self.random.u32(..self.odds) == 0 {
            let other = self.pick(&[1, 2, 40]);
            let other = self.value(ty, &format!("cast {other}"));
            self.line(&format!("overflow.{op} {number}, {other}"));
        }
        let number = self.value("u32", &format!("cast {number}"));
        self.line(&format!("%sum: u32 = {op} %sum, {number}"));
    }

    fn index(&mut self, own: &str) -> String {
        if self.random.u32(..self.odds) > 0 {
            return own.to_owned();
        }
        let changes =
            ["add 1", "add 32", "add %round", "xor 1", "xor 63", "div 2", "div 40", "mul 3"];
        let (op, by) = self.pick(&changes).split_once(' ').unwrap();
        let (start, modulus) = (self.pick(&[own, own, "%t"]), self.pick(&[5, 64, 1000, 1000]));
        let index = self.value("u64", &format!("{op} {start}, {by}"));
        self.value("u64", &format!("rem {index}, {modulus}"))
    }

    fn access(&mut self) {
        let (region, own) = self.pick(&[("data", "%g"), ("first", "%t"), ("second", "%t")]);
        let (index, stride) = (self.index(own), self.stride);
        let words = self.pick(&[1, 1, stride / 4]);
        let offset = 4 * words * self.random.usize(..stride / 4 / words);
        let at = format!("@{region}[{index} * {stride} + {offset}]");
        let allowed = if self.random.u32(..30) == 0 { " allow_race" } else { "" };
        match self.random.u32(..20) {
            0..8 => {
                let names: Vec<_> = (0..words).map(|_| self.name()).collect();
                let results: Vec<_> = names.iter().map(|name| format!("%{name}: u32")).collect();
                self.line(&format!("{} = load {at}{allowed}", results.join(", ")));
                self.line(&format!("%sum: u32 = xor %sum, %{}", names[0]));
            }
            8..15 => self.line(&format!("store {at}{allowed} {}", vec!["%sum"; words].join(", "))),
            15 => self.line(&format!("store {at} 7u8")),
            16 => _ = self.value("u32", &format!("atomic.load.device {at} 0u32, 0u32")),
            17 => _ = self.value("u32", &format!("atomic.update.add.block {at} 1u32, 0u32")),
            _ => _ = self.value("u32", &format!("atomic.update.add.device {at} %sum, 0u32")),
        }
    }
}

/// Its presence makes the interpreter show every step to all watchers.
struct EveryStep;

impl Observer for EveryStep {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(Self)
    }
}

impl Watcher for EveryStep {
    fn start(&mut self, _block: usize) -> bool {
        true
    }
}

/// The launch's result, and the bytes that it leaves.
fn check(program: &Program, seed: u64, takes_shortcuts: bool) -> (Result<(), Error>, Vec<u8>) {
    let memory = Arc::new(Memory::new(BYTES, !seed.is_multiple_of(7)).unwrap());
    let mut window = whole(&memory);
    window.len /= 4;
    let launch = &Launch {
        grid: [1, 3, 2][seed as usize % 3].into(),
        block: [32, 96, 45, 64, 160][seed as usize % 5].into(),
        cluster: 1.into(),
        dynamic_shared: 0,
        arguments: &[Argument::Buffer(Some(window))],
        workers: 1,
        limit: Limit::default(),
        delay: Default::default(),
        output: &Output::default(),
    };
    let seed = seed.is_multiple_of(4).then_some(seed);
    let schedule = Schedule { seed, resident_blocks: 4, independent_threads: true };
    let mut checker = Checker::new(program, launch, &Account::open(&PROCESS, None, 0));
    checker.races.takes_shortcuts = takes_shortcuts;
    let observers: &[&dyn Observer] =
        if takes_shortcuts { &[&checker] } else { &[&checker, &EveryStep] };
    let result = interpreter::observe(program, launch, schedule, observers);
    let mut bytes = vec![0; BYTES];
    memory.read(0, &mut bytes);
    (checker.finish(result), bytes)
}

#[test]
fn the_shortcuts_change_no_finding_and_no_result() {
    let mut verdicts = HashSet::new();
    for seed in seeds().start * KERNELS_FOR_EACH_SEED..seeds().end * KERNELS_FOR_EACH_SEED {
        let text = Writer::kernel(seed);
        let program = Program::of(&Arc::new(parse(&text).unwrap()));
        let [(quick, bytes), (full, expected)] = [true, false].map(|it| check(&program, seed, it));
        assert_eq!(quick, full, "kernel {seed}:\n{text}");
        assert!(bytes == expected, "kernel {seed}:\n{text}");
        verdicts.insert(full.err().map(|error| error.kind()));
    }
    let kinds = [ErrorKind::DataRace, ErrorKind::UninitializedRead, ErrorKind::Overflow];
    for verdict in kinds.map(Some).into_iter().chain([None]) {
        assert!(verdicts.contains(&verdict), "no kernel came to {verdict:?}");
    }
}
