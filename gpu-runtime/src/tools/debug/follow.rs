//! Prints each line that some threads run, with what they read, decide and assign there.

use std::ops::RangeInclusive;
use std::sync::Mutex;

use super::block::Block;
use super::debuggee::Debuggee;
use super::hunt::called;
use super::source;
use super::value::{Radix, Style, scalar_text};
use super::view::{Moment, View};
use crate::Dim3;
use crate::backend::interpreter::{
    Instruction, Observer, Transfer, Watcher, lanes_of, lanes_where,
};
use crate::ir::{Element, Event, Home, RegionId, Role, Scalar, SiteId, Space, Spelling, Stmt};
use crate::sync::lock;

/// The most lines that one launch prints, and the most values on one of them.
const MOST_LINES: usize = 10_000;
const MOST_VALUES: usize = 32;

/// The threads to follow, which are of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Followed {
    pub block: Dim3,
    /// A position that has only an `x` is a linear number.
    pub first: Dim3,
    pub last: Dim3,
}

fn linear(position: Dim3, extent: Dim3) -> Option<usize> {
    let is_number = (position.y, position.z) == (0, 0) && position.x < extent.count();
    let is_inside = position.x < extent.x && position.y < extent.y && position.z < extent.z;
    (is_number || is_inside).then(|| extent.linear(position))
}

pub(crate) struct Follower<'a> {
    debuggee: Debuggee<'a>,
    followed: Followed,
    /// Their linear numbers, if the launch has any of them.
    threads: Option<(usize, RangeInclusive<usize>)>,
    trace: Mutex<Trace>,
}

#[derive(Default)]
struct Trace {
    lines: Vec<Line>,
    dropped: u64,
}

/// What some lanes of a warp have done on one line.
struct Line {
    site: SiteId,
    warp: usize,
    lanes: u32,
    values: Vec<String>,
}

struct BlockFollower<'f, 'a> {
    follower: &'f Follower<'a>,
    block: Block,
    /// The latest value on the trace is that of a store, which says more than its assignment would.
    has_stored: bool,
}

impl<'a> Follower<'a> {
    pub(super) fn new(debuggee: Debuggee<'a>, followed: Followed) -> Self {
        let (grid, block) = (debuggee.launch.grid, debuggee.launch.block);
        let last = linear(followed.last, block).unwrap_or(block.count() - 1);
        let threads = linear(followed.first, block).map(|first| first..=last);
        let threads = linear(followed.block, grid).zip(threads);
        Self { debuggee, followed, threads, trace: Mutex::default() }
    }

    /// Prints through `eprint!` on the calling thread, so that a test captures it.
    pub fn finish(self) {
        let (kernel, launch) = (self.debuggee.kernel, self.debuggee.launch);
        let (name, Followed { block, first, .. }) = (kernel.name, self.followed);
        let Some((block, threads)) = self.threads else {
            return eprintln!("kernel `{name}` has no thread {first} in a block {block} to follow");
        };
        let (first, last) = threads.into_inner();
        let who = match first == last {
            true => format!("thread {}", launch.block.position(first)),
            false => format!("threads {first}-{last}"),
        };
        let Trace { lines, dropped } = &*lock(&self.trace);
        let margin = |line: &Line| {
            let position = source::position(kernel.site(line.site).location);
            if first == last {
                position
            } else {
                format!("{position} {}", runs(line.warp, line.lanes))
            }
        };
        let width = lines.iter().map(|line| margin(line).len()).max().unwrap_or(0);
        let block = launch.grid.position(block);
        let mut text = format!("following {who} of block {block} in kernel `{name}`\n");
        for line in lines {
            let (source, values) =
                (kernel.site(line.site).location.text.trim(), line.values.join(", "));
            let arrow = if values.is_empty() { "" } else { "  => " };
            text += &format!("{:width$} | {source}{arrow}{values}\n", margin(line));
        }
        if *dropped > 0 {
            text += &format!("... and {dropped} more lines\n");
        }
        eprint!("{text}");
    }
}

/// Some lanes as the numbers of their threads, such as `[0-3,8]`.
fn runs(warp: usize, lanes: u32) -> String {
    let threads = Vec::from_iter(lanes_of(lanes).map(|lane| warp * 32 + lane));
    let each = threads.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("[{}]", Vec::from_iter(each).join(","))
}

/// One text if all lanes agree, and else a list in braces. Integers in even steps are abridged.
fn merged(texts: &[String]) -> String {
    if texts.iter().all(|text| *text == texts[0]) {
        return texts[0].clone();
    }
    let integer = |text: &String| text.parse::<i64>().ok().map(i128::from);
    let step = |pair: &[String]| match pair[0] == pair[1] {
        true => Some(0),
        false => Some(integer(&pair[1])? - integer(&pair[0])?),
    };
    let (mut parts, mut rest) = (Vec::new(), texts);
    while let [first, ..] = rest {
        let own = rest.windows(2).next().and_then(step);
        let count =
            1 + rest.windows(2).take_while(|pair| own.is_some() && step(pair) == own).count();
        let (part, taken) = match own {
            Some(0) if count > 2 => (format!("{first} ({count} times)"), count),
            Some(_) if count > 4 => {
                (format!("{first}, {}, ..., {}", rest[1], rest[count - 1]), count)
            }
            _ => (first.clone(), 1),
        };
        parts.push(part);
        rest = &rest[taken..];
    }
    format!("{{{}}}", parts.join(", "))
}

/// The same for paths such as `tile[3][4].x`, index by index.
fn merged_paths(paths: &[String]) -> String {
    let split = Vec::from_iter(paths.iter().map(|path| Vec::from_iter(path.split(['[', ']']))));
    if split.iter().any(|parts| parts.len() != split[0].len()) {
        return merged(paths);
    }
    let column = |at: usize| {
        let text = merged(&Vec::from_iter(split.iter().map(|parts| parts[at].to_owned())));
        if at % 2 == 1 { format!("[{text}]") } else { text }
    };
    (0..split[0].len()).map(column).collect()
}

/// The name of the 16-bit float whose bits lie at an offset, if any do.
fn half_at(element: &Element, offset: usize) -> Option<&str> {
    match element {
        Element::Scalar(_) => None,
        Element::Array(item, _) => half_at(item, offset % item.size().max(1)),
        Element::Struct { name, .. } if name == "f16" || name == "bf16" => Some(name),
        Element::Struct { fields, .. } => {
            let (_, start, field) = fields.iter().rfind(|(_, start, _)| *start <= offset)?;
            half_at(field, offset - start)
        }
    }
}

impl Observer for Follower<'_> {
    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(BlockFollower { follower: self, block: Block::EMPTY, has_stored: false })
    }
}

impl BlockFollower<'_, '_> {
    /// The block as a step sees it, with only the lanes that are followed. `None` if there are none.
    fn view<'v>(&'v self, instruction: &'v Instruction<'_>) -> Option<View<'v>> {
        let Follower { debuggee, threads, .. } = self.follower;
        let (_, threads) = threads.as_ref()?;
        let mut view = View::of(debuggee, debuggee.launch.arguments, &self.block, instruction, 0);
        view.now.lanes =
            lanes_where(instruction.lanes, |it| threads.contains(&instruction.thread(it)));
        (view.now.lanes != 0).then_some(view)
    }

    /// Starts a line, or with `value` adds to the latest one if that is of the same source and lanes.
    fn note(&self, view: &View<'_>, value: Option<&dyn Fn() -> String>) {
        let (debuggee, Moment { pc, warp, lanes, .. }) = (view.debuggee, view.now);
        let Trace { lines, dropped } = &mut *lock(&self.follower.trace);
        let key = |site| {
            let site = debuggee.kernel.site(site);
            (site.location.file, site.location.line, site.caller)
        };
        let site = debuggee.site(pc);
        let is_same = |it: &Line| (key(it.site), it.warp, it.lanes) == (key(site), warp, lanes);
        if value.is_none() || !lines.last().is_some_and(is_same) || *dropped > 0 {
            if lines.len() == MOST_LINES {
                *dropped += u64::from(value.is_none() || *dropped == 0);
                return;
            }
            lines.push(Line { site, warp, lanes, values: Vec::new() });
        }
        let (Some(value), Some(Line { values, .. })) = (value, lines.last_mut()) else { return };
        match values.len() {
            ..MOST_VALUES => values.push(value()),
            MOST_VALUES => values.push("...".to_owned()),
            _ => {}
        }
    }

    /// Whether the accesses of a region mean anything to the user. Those of a local at a fixed place
    /// are plain to see in the source.
    fn name_of(&self, region: RegionId, is_indexed: bool) -> Option<&str> {
        let kernel = self.follower.debuggee.kernel;
        let mut variables = kernel.variables.iter();
        let own = variables.find(|it| it.home == Home::Memory(region, 0)).map(|it| &it.name[..]);
        match kernel.region(region).space {
            Space::Local => own.filter(|_| is_indexed),
            Space::Table(_) => own.or(Some("(a constant)")),
            _ => Some(&kernel.region(region).name),
        }
    }
}

impl Watcher for BlockFollower<'_, '_> {
    fn start(&mut self, block: usize) -> bool {
        let is_followed = self.follower.threads.as_ref().is_some_and(|(own, _)| *own == block);
        if is_followed {
            self.block.start(&self.follower.debuggee, block);
        }
        is_followed
    }

    fn execute(&mut self, instruction: &Instruction<'_>) {
        let debuggee = &self.follower.debuggee;
        let Some(event) = debuggee.event(instruction.pc) else { return };
        let warp = &mut self.block.warps[instruction.warp];
        warp.track(debuggee, instruction);
        warp.keep(debuggee, instruction);
        let has_stored = std::mem::take(&mut self.has_stored);
        let Some(view) = self.view(instruction) else { return };
        let (id, role) = match event {
            Event::Line { .. } => return self.note(&view, None),
            Event::Shows(id, role) => (id, role),
            _ => return,
        };
        let variable = debuggee.kernel.variable(id);
        let is_parameter = lanes_of(view.now.lanes)
            .any(|lane| view.block.position(view.first_of(1 << lane)).is_none());
        let label = match role {
            Role::Bound if !is_parameter => format!("{} = ", variable.name),
            Role::Assigned if !has_stored => format!("{} = ", variable.name),
            Role::Condition => format!("{} is ", variable.name.trim_end_matches([' ', '{'])),
            Role::Returned if variable.ty.size() > 0 => {
                format!("{} returns ", called(&variable.name))
            }
            _ => return,
        };
        let text = |lane: usize| {
            let thread = view.first_of(1 << lane);
            view.text(thread, &view.variable(thread, id, None), Style::BRIEF)
        };
        let value = || label.clone() + &merged(&Vec::from_iter(lanes_of(view.now.lanes).map(text)));
        self.note(&view, Some(&value));
    }

    fn access(&mut self, instruction: &Instruction<'_>, transfer: &Transfer<'_>) {
        let (Some(view), Some(stmt)) = (self.view(instruction), instruction.step.stmt()) else {
            return;
        };
        let is_indexed = stmt.access().is_some_and(|it| !it.address.terms.is_empty());
        let name = self.name_of(transfer.region, is_indexed);
        let Some(name) = name.filter(|_| !matches!(stmt, Stmt::Unit(_))) else { return };
        let (region, ty) = (view.debuggee.kernel.region(transfer.region), instruction.step.ty);
        let each =
            |text: &dyn Fn(usize) -> String| Vec::from_iter(lanes_of(view.now.lanes).map(text));
        for (part, skip) in (0..transfer.width).step_by(ty.bytes()).enumerate() {
            let offset = |lane: usize| transfer.offsets[lane] as usize + skip;
            let half = |lane| half_at(&region.element, offset(lane) % region.element.size().max(1));
            let path = |lane| {
                let path = view.debuggee.launch.path(region, offset(lane));
                let path =
                    if half(lane).is_some() { path.trim_end_matches(".bits") } else { &path };
                format!("{name}{}", &path[region.name.len()..])
            };
            let text = |lane, bits: u64| match half(lane).filter(|_| ty == Scalar::U16) {
                Some("f16") => format!("{:?}", half::f16::from_bits(bits as u16)),
                Some(_) => format!("{:?}", half::bf16::from_bits(bits as u16)),
                None => scalar_text(ty, Spelling::Plain, bits, Radix::Decimal),
            };
            let of =
                |operand| merged(&each(&|lane| text(lane, instruction.value(operand).at(lane))));
            let value = || {
                let path = merged_paths(&each(&path));
                match stmt {
                    Stmt::Load { dsts, .. } => format!("{path} is {}", of(dsts[part].into())),
                    Stmt::Store { values, .. } => format!("{path} = {}", of(values[part])),
                    &Stmt::Atomic { dst, .. } if transfer.stored == 0 => {
                        format!("{path} is {}", of(dst.into()))
                    }
                    &Stmt::Atomic { dst, .. } => format!("{path} was {}", of(dst.into())),
                    _ => path,
                }
            };
            self.note(&view, Some(&value));
        }
        self.has_stored = matches!(stmt, Stmt::Store { .. });
    }
}
