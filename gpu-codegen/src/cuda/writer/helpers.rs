//! The functions that generated code brings along, since it includes no header.

use super::leaving::Leaving;
use super::names::is_reserved;
use crate::cuda::passes::Waiting;
use crate::cuda::status::{Layout, MEETINGS_SHIFT, MESSAGES};

/// The helpers that one file uses, each after those that it needs.
#[derive(Default)]
pub(super) struct Helpers(Vec<String>);

impl Helpers {
    /// Adds a definition unless it is there, and gives back the name that it defines.
    pub fn define<'a>(&mut self, name: &'a str, definition: String) -> &'a str {
        debug_assert!(is_reserved(name), "a user's variable could hide `{name}`");
        if !self.0.contains(&definition) {
            self.0.push(definition);
        }
        name
    }

    /// Adds a function, or an overload of one.
    pub fn function<'a>(
        &mut self,
        result: &str,
        name: &'a str,
        params: &str,
        body: &[&str],
    ) -> &'a str {
        let head = format!("__device__ inline {result} {name}({params})");
        let definition = match body {
            [only] if head.len() + only.len() < 96 => format!("{head} {{ {only} }}\n"),
            _ => format!("{head} {{\n    {}\n}}\n", body.join("\n    ")),
        };
        self.define(name, definition)
    }

    /// Adds a function that no overload could tell from others, and gives the name that it gets.
    pub fn numbered(&mut self, stem: &str, result: &str, params: &str, body: &[String]) -> String {
        let (head, body) = (format!("__device__ inline {result} {stem}"), body.join("\n    "));
        let rest = format!("({params}) {{\n    {body}\n}}\n");
        let found = self.0.iter().position(|it| it.starts_with(&head) && it.ends_with(&rest));
        let number = found.unwrap_or(self.0.len());
        self.0.extend(found.is_none().then(|| format!("{head}{number}{rest}")));
        format!("{stem}{number}")
    }

    pub fn definitions(&self) -> impl Iterator<Item = String> {
        self.0.iter().cloned()
    }
}

pub(super) const NUMBERS: &str = "\
__device__ inline u64 block_number() {
    return ((u64)blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
}

__device__ inline u32 thread_number() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}
";

const GIVING_UP: &str = "\
// A thread that has failed will never do what this one waits for.
__device__ inline bool giving_up(volatile Status* status) {
    if (status->lowest != 0 || (status->flags && status->flags[1])) status->closed = 1;
    return status->closed != 0;
}
";

/// `steps` are expressions to evaluate first.
fn give_up(steps: &[&str]) -> String {
    let steps =
        if steps.is_empty() { String::new() } else { format!(" (void)({})", steps.join(", ")) };
    let test = "++spins % 1024 == 0 && giving_up(status)";
    format!("{GIVING_UP}\n#define GIVE_UP_IF_FAILED() if ({test}) return{steps}\n")
}

/// The status record, and the functions and macros that use it.
pub(super) fn reporting(layout: &Layout, waiting: &Waiting, leaving: Leaving) -> Vec<String> {
    let steps = leaving.early_steps();
    // Around a call, the compiler cannot move registers, and waits for each of a warpgroup's products.
    let inlining = if leaving.has_warpgroups { "__forceinline__" } else { "__noinline__" };
    let mut sections = vec![layout.declaration()];
    if !layout.checks.is_empty() || !layout.prints.is_empty() {
        sections.push(NUMBERS.to_owned());
    }
    if !layout.checks.is_empty() {
        sections.push(fail(layout.fault_values(), waiting, &steps, inlining));
    }
    if !layout.prints.is_empty() {
        sections.push(print(layout.print_values(), inlining));
    }
    if layout.polls {
        sections.push(give_up(&steps));
    }
    sections
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// The lock is taken and released in one branch, which cannot deadlock even before Volta.
fn fail(values: usize, waiting: &Waiting, steps: &[&str], inlining: &str) -> String {
    let steps = each(steps.len(), |n| format!("{}, ", steps[n]));
    let params = each(values, |n| format!(", u64 v{n} = 0"));
    let stores = each(values, |n| format!("\n            record->values[{n}] = v{n};"));
    let syncs = if waiting.count_barriers { "syncs" } else { "0" };
    let exchanges = if waiting.count_warp_operations { "exchanges" } else { "0" };
    // A fault in one block can cause faults in those that it meets later.
    let (takes, gives, earlier) = if waiting.count_meetings {
        let earlier = format!("(u64)min(meetings, 0xffffu) << {MEETINGS_SHIFT} | ");
        (" u32 meetings,", " meetings,", earlier)
    } else {
        Default::default()
    };
    format!(
        "\
// Records a fault, after which the thread returns: a trap would destroy the context. The lowest
// block wins. Within it, a fault before a barrier or warp operation wins over one after it, which
// may be a mere consequence; then the lowest thread does.
__device__ {inlining} void fail(Status* status,{takes} u32 syncs, u32 exchanges, u32 check{params}) {{
    volatile Status* record = status;
    const u64 block = {earlier}block_number(), thread = thread_number();
    const u64 rank = (u64)syncs << 32 | thread / 32 << 27 | min(exchanges, 0x3fffffu) << 5 | thread % 32;
    if (record->closed) return;
    atomicMax(&status->lowest, ~block);
    for (bool done = false; !done && record->lowest == ~block;) {{
        if (atomicCAS(&status->lock, 0, 1) != 0) continue;
        __threadfence();
        if (!record->check || block < record->block || (block == record->block && rank < record->rank)) {{
            record->block = block;
            record->thread = thread;
            record->rank = rank;{stores}
            if (!record->check && record->flags) record->flags[0] = 1;
            record->check = check;
        }}
        __threadfence();
        atomicExch(&status->lock, 0);
        done = true;
    }}
}}

#define FAIL(...) return {steps}fail(status,{gives} {syncs}, {exchanges}, __VA_ARGS__)
#define CHECK_INDEX(check, index, len) if ((index) >= (len)) FAIL(check, index, len)
"
    )
}

fn print(values: usize, inlining: &str) -> String {
    let params = each(values, |n| format!(", u64 v{n} = 0"));
    let list = Vec::from_iter((0..values).map(|n| format!("v{n}"))).join(", ");
    format!(
        "\
// Records a message for the host to format.
__device__ {inlining} void print(Status* status, u32 number{params}) {{
    const u64 slot = atomicAdd(&status->printed, 1);
    if (slot == 0 && status->flags) status->flags[0] = 1;
    if (slot < {MESSAGES}) status->messages[slot] = {{number, block_number(), thread_number(), {{{list}}}}};
}}
"
    )
}
