//! Writes one module for each seed: a random kernel, and the same text as plain Rust.
//!
//! `RANDOM_KERNELS=100..300` chooses the seeds, and `RANDOM_STATEMENTS=3` the number of top-level
//! statements in a kernel. `RANDOM_SHAPES` chooses the seeds of `shapes`.

mod calls;
mod chains;
mod closures;
mod data;
mod expression;
mod methods;
mod shapes;
mod statement;

use std::ops::Range;
use std::{env, fs};

use fastrand::Rng;

const QUICK_SET: Range<u64> = 0..24;
const STATEMENTS: usize = 8;

const TYPES: [&str; 12] =
    ["u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "usize", "f32", "f64", "bool"];

const BLOCKS: [(usize, usize, usize); 12] = [
    (1, 1, 1),
    (7, 1, 1),
    (32, 1, 1),
    (33, 1, 1),
    (64, 1, 1),
    (100, 1, 1),
    (8, 8, 1),
    (10, 10, 1),
    (16, 4, 1),
    (5, 3, 3),
    (32, 3, 1),
    (2, 17, 2),
];

/// Each writes the body of a function that tries one part of the language.
const SCENES: [fn(&mut Rng) -> String; 12] = [
    closures::scene,
    chains::scene,
    methods::scene,
    data::comparison_scene,
    data::enum_scene,
    closures::scene,
    chains::scene,
    calls::recursion_scene,
    calls::function_scene,
    calls::macro_scene,
    calls::impl_scene,
    calls::scalar_scene,
];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: &'static str,
    mutable: bool,
    /// Of an array.
    len: Option<usize>,
}

struct Generator {
    rng: Rng,
    /// The few types that this kernel mostly uses, so that values flow between its variables.
    types: Vec<&'static str>,
    variables: Vec<Variable>,
    /// The name, the parameter types and the result type of each helper so far.
    helpers: Vec<(String, [&'static str; 2], &'static str)>,
    /// The functions that hold scenes.
    scenes: String,
    /// The labels of the loops that a jump from here may leave.
    loops: Vec<String>,
    /// The result type, inside a helper.
    result: Option<&'static str>,
    /// Shuffles need every lane, so a kernel has either them or early returns.
    shuffles: bool,
    names: usize,
    probes: usize,
}

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        pick(&mut self.rng, choices)
    }

    fn ty(&mut self) -> &'static str {
        if self.rng.u8(..8) == 0 { self.pick(&TYPES) } else { self.pick(&self.types.clone()) }
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn declare(&mut self, name: &str, ty: &'static str, mutable: bool) {
        self.variables.push(Variable { name: name.to_owned(), ty, mutable, len: None });
    }

    fn helper(&mut self, statements: usize) -> String {
        let (name, [a, b], result) = (self.name("helper"), [self.ty(), self.ty()], self.ty());
        self.result = Some(result);
        self.declare("a", a, true);
        self.declare("(*b)", b, true);
        let (body, value) = (self.statements(statements, 2, false), self.expression(result, 2));
        self.variables.clear();
        self.helpers.push((name.clone(), [a, b], result));
        format!(
            "#[device]\nfn {name}(mut a: {a}, b: &mut {b}, t: usize, n: usize, input: &[u32]) -> {result} {{\n\
             {body}{value}\n}}\n"
        )
    }

    /// Puts a scene in a function of its own, and defines a variable by a call of that.
    fn scene(&mut self, write: fn(&mut Rng) -> String) -> String {
        let (function, name, body) = (self.name("scene"), self.name("v"), write(&mut self.rng));
        self.scenes += &format!(
            "#[device]\nfn {function}(x: u32, y: u32, z: u32, input: &[u32]) -> u32 {{\n{body}\n}}\n"
        );
        // The thread's number keeps the arguments apart where the expressions are constants.
        let [x, y, z] = [1, 2, 3]
            .map(|salt| format!("mix({}, t as u32 * {salt}) >> 8", self.expression("u32", 0)));
        self.declare(&name, "u32", true);
        let recorded =
            if self.result.is_none() { statement::record(&name, "u32") } else { String::new() };
        format!("let mut {name} = {function}({x}, {y}, {z}, input);\n{recorded}")
    }

    /// Every variable that is in scope at the end goes into the thread's result.
    fn kernel_body(&mut self, statements: usize, seed: usize) -> String {
        self.result = None;
        let mut body = String::new();
        for _ in 0..3 {
            body += &self.definition(true);
        }
        body += &self.scene(SCENES[seed % SCENES.len()]);
        body += &self.statements(statements, 3, true);
        body += &self.probe();
        for variable in self.variables.clone() {
            let items = variable.len.map_or(vec![variable.name.clone()], |len| {
                (0..len).map(|at| format!("{}[{at}]", variable.name)).collect()
            });
            items.iter().for_each(|item| body += &statement::record(item, variable.ty));
        }
        body
    }
}

fn module(seed: u64, statements: usize) -> String {
    let mut rng = Rng::with_seed(seed);
    let types = ["usize", "u32", "bool"]
        .into_iter()
        .chain((0..2).map(|_| TYPES[rng.usize(..11)]))
        .collect();
    let (shuffles, block, blocks) =
        (rng.bool(), BLOCKS[rng.usize(..BLOCKS.len())], rng.usize(1..4));
    let (variables, helpers, scenes, loops) = (Vec::new(), Vec::new(), String::new(), Vec::new());
    let mut generator = Generator {
        rng,
        types,
        variables,
        helpers,
        scenes,
        loops,
        result: None,
        shuffles,
        names: 0,
        probes: 0,
    };
    let helpers: String = (0..seed % 3).map(|_| generator.helper(statements.div_ceil(3))).collect();
    let body = format!(
        "let threads = blockDim.x * blockDim.y * blockDim.z;\n\
         let t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;\n\
         let g = blockIdx.x * threads + t;\n\
         #[shared] let mut slots: [u32; 128];\n\
         slots[t] = input[t];\n\
         syncthreads();\n{}",
        generator.kernel_body(statements, seed as usize)
    );
    // Plain Rust has no shared memory: there each thread has a copy, and barriers merge them.
    let plain = statement::with_probes(&body)
        .replace("#[shared] let mut slots: [u32; 128];", "let mut slots = [0; 128];")
        .replace("syncthreads()", "thread.syncthreads(&mut slots)")
        .replace("return;", "return thread.leave(&slots);")
        .replace("ballot_sync(", "thread.ballot_sync(")
        .replace("shfl_sync(", "thread.shfl_sync(")
        .replace("Idx", "_idx")
        .replace("Dim", "_dim")
        .replace("atomic_add(", "crate::reference::atomic_add(");
    let plain_helpers = statement::with_probes(&helpers).replace("#[device]", "");
    let scenes = generator.scenes;
    let parameters = "n: usize, input: &[u32], out: &mut [u64], counters: &mut [u32]";
    format!(
        "mod seed_{seed} {{\nuse gpu_runtime::prelude::*;\nuse crate::fixtures::*;\n{scenes}{helpers}\
         #[kernel]\nfn kernel({parameters}) {{\n{body}}}\n\
         fn plain(thread: &mut crate::reference::Thread, {parameters}) {{\n\
         {plain_helpers}let [thread_idx, block_idx, block_dim] = thread.position;\n{plain}}}\n\
         #[test]\nfn means_the_same_as_rust() {{\n\
         crate::compare({blocks}, {block:?}.into(), kernel, plain);\n}}\n\
         #[test]\nfn has_the_variables_of_rust() {{\n\
         crate::debugged::compare({blocks}, {block:?}.into(), kernel, plain);\n}}\n}}\n"
    )
}

fn seeds(variable: &str) -> Range<u64> {
    println!("cargo::rerun-if-env-changed={variable}");
    env::var(variable).map_or(QUICK_SET, |range| {
        let bounds =
            range.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
        bounds.unwrap_or_else(|| panic!("{variable} is a range of seeds, such as 100..300"))
    })
}

fn main() {
    println!("cargo::rerun-if-env-changed=RANDOM_STATEMENTS");
    println!("cargo::rerun-if-changed=generator");
    let statements = env::var("RANDOM_STATEMENTS")
        .map_or(STATEMENTS, |count| count.parse().expect("RANDOM_STATEMENTS is a number"));
    let kernels = seeds("RANDOM_KERNELS").map(|seed| module(seed, statements));
    let source: String = kernels.chain(seeds("RANDOM_SHAPES").map(shapes::module)).collect();
    fs::write(env::var("OUT_DIR").unwrap() + "/kernels.rs", source).unwrap();
}
