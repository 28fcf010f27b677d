//! From a kernel to its text.

use std::fmt::{self, Display, Formatter};

use rustc_hash::FxHashMap;

use super::mnemonics::{dotted, mnemonic};
use crate::ir::{
    Access, Builtin, Const, Element, Fit, Inst, Kernel, Label, Op, Operand, Options, Param,
    ParamKind, Reg, RegInfo, Region, RegionId, RegionKind, Routine, Scalar, Space, Stmt, walk,
};

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::new(self, &self.regs);
        printer.heading();
        for routine in &self.routines {
            printer.text += &Printer::new(self, &routine.regs).routine(routine);
        }
        let params: Vec<_> = self.params.iter().flat_map(|param| param.kind.regs()).collect();
        printer.text.push('\n');
        printer.unassigned(&self.body, &params);
        printer.body(&self.body);
        f.write_str(&printer.text)
    }
}

/// Gives things names of their own, in the order in which they are first asked for.
#[derive(Default)]
struct Names {
    given: FxHashMap<u32, String>,
    counts: FxHashMap<String, usize>,
}

impl Names {
    fn get(&mut self, id: u32, name: &str) -> String {
        let given = self.given.entry(id).or_insert_with(|| {
            let count = self.counts.entry(name.to_owned()).or_default();
            *count += 1;
            match *count {
                count if name.is_empty() => (count - 1).to_string(),
                1 => quoted(name),
                count => format!("{}#{count}", quoted(name)),
            }
        });
        given.clone()
    }
}

/// A name as one token.
fn quoted(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|it| it.is_alphanumeric() || it == '_' || it == '.');
    if is_plain { name.to_owned() } else { format!("{name:?}") }
}

fn constant(value: Const) -> String {
    let is_finite = match value.ty {
        Scalar::F32 => f32::from_bits(value.bits as u32).is_finite(),
        Scalar::F64 => f64::from_bits(value.bits).is_finite(),
        _ => true,
    };
    match value.ty {
        Scalar::Bool | Scalar::U64 => value.to_string(),
        ty if is_finite => format!("{value}{ty}"),
        ty => format!("0x{:x}_{ty}", value.bits),
    }
}

fn element(ty: &Element) -> String {
    match ty {
        Element::Scalar(scalar) => scalar.to_string(),
        Element::Array(item, len) => format!("[{}; {len}]", element(item)),
        Element::Struct { name, size, fields } => {
            let field = |(name, at, ty): &(String, usize, Element)| {
                format!("{} at {at}: {}", quoted(name), element(ty))
            };
            let fields: Vec<_> = fields.iter().map(field).collect();
            format!("struct {} size {size} ({})", quoted(name), fields.join(", "))
        }
    }
}

struct Printer<'a> {
    kernel: &'a Kernel,
    regs: &'a [RegInfo],
    reg_names: Names,
    region_names: Names,
    labels: FxHashMap<Label, usize>,
    depth: usize,
    text: String,
}

impl<'a> Printer<'a> {
    fn new(kernel: &'a Kernel, regs: &'a [RegInfo]) -> Self {
        let (reg_names, region_names, labels, text) = Default::default();
        Self { kernel, regs, reg_names, region_names, labels, depth: 0, text }
    }

    /// Joins the parts that are not empty.
    fn line(&mut self, parts: &[&str]) {
        let parts: Vec<_> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
        self.text += &format!("{}{}\n", "  ".repeat(self.depth), parts.join(" "));
    }

    fn heading(&mut self) {
        let kernel = self.kernel;
        let Options { registers, max_threads, min_blocks, fast_math } = kernel.options;
        let counts =
            [("registers", registers), ("max_threads", max_threads), ("min_blocks", min_blocks)];
        let [a, b, c] =
            counts.map(|(name, count)| count.map_or(String::new(), |it| format!("{name} {it}")));
        self.line(&["kernel", &quoted(kernel.name), &a, &b, &c, flag(fast_math, "fast_math")]);
        kernel.params.iter().for_each(|param| self.param(param));
        for (at, region) in kernel.regions.iter().enumerate() {
            let space = match &region.space {
                Space::Global { .. } => continue,
                Space::Shared => "shared".to_owned(),
                Space::DynamicShared => "dynamic".to_owned(),
                Space::Local => "local".to_owned(),
                Space::Remote { of, .. } => format!("remote {}", self.region(*of)),
                Space::Parameter { param } => format!("parameter {param}"),
                Space::Table(bytes) => {
                    let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                    format!("table {:?}", digits.concat())
                }
            };
            let declaration = self.declare_region(RegionId(at as u32));
            self.line(&[&space, &declaration]);
        }
    }

    fn param(&mut self, param: &Param) {
        let name = quoted(&param.name);
        match param.kind {
            ParamKind::Value { size, align, ref scalars } => {
                let scalar = |&(at, reg): &(usize, Reg)| format!("{} at {at}", self.declare(reg));
                let scalars = scalars.iter().map(scalar).collect::<Vec<_>>().join(", ");
                self.line(&["value", &name, &format!("size {size} align {align}"), &scalars]);
            }
            ParamKind::Buffer { region, single, .. } => {
                let space = &self.kernel.region(region).space;
                let writable = matches!(space, Space::Global { writable: true, .. });
                let mut parts = vec![self.declare_region(region)];
                parts.extend(param.kind.regs().into_iter().map(|reg| self.declare(reg)));
                let (writable, single) = (flag(writable, "mut"), flag(single, "single"));
                self.line(&["buffer", &name, writable, single, &parts.join(", ")]);
            }
        }
    }

    fn declare_region(&mut self, id: RegionId) -> String {
        let Region { kind, element: ty, align, .. } = self.kernel.region(id);
        let mut text = format!("{}: {}", self.region(id), element(ty));
        if *align != ty.scalar_bytes() {
            text += &format!(" align {align}");
        }
        if *kind != RegionKind::Ordinary {
            text += &format!(" {}", dotted(kind));
        }
        text
    }

    fn routine(mut self, routine: &Routine) -> String {
        let params: Vec<_> = routine.params.iter().map(|&reg| self.declare(reg)).collect();
        self.line(&[&format!("routine {} ({}) {{", routine.name, params.join(", "))]);
        self.depth += 1;
        self.unassigned(&routine.body, &routine.params);
        self.body(&routine.body);
        self.depth -= 1;
        let result = self.operand(routine.result);
        self.line(&["} gives", &result]);
        self.text
    }

    /// Declares the registers that are read although nothing assigns them.
    fn unassigned(&mut self, body: &[Inst], params: &[Reg]) {
        let mut declared = vec![false; self.regs.len()];
        params.iter().for_each(|param| declared[param.index()] = true);
        walk(body, &mut |inst| inst.stmt.dsts().for_each(|dst| declared[dst.index()] = true));
        walk(body, &mut |inst| {
            inst.stmt.reads(|reg| {
                if !std::mem::replace(&mut declared[reg.index()], true) {
                    let declaration = self.declare(reg);
                    self.line(&["unassigned", &declaration]);
                }
            });
        });
    }

    fn region(&mut self, id: RegionId) -> String {
        match self.kernel.regions.get(id.index()) {
            Some(region) => format!("@{}", self.region_names.get(id.0, &region.name)),
            None => "unresolved".to_owned(),
        }
    }

    fn label(&mut self, label: Label) -> String {
        let count = self.labels.len();
        match *self.labels.entry(label).or_insert(count) {
            number @ ..26 => format!("'{}", char::from(b'a' + number as u8)),
            number => format!("'{number}"),
        }
    }

    fn operand(&mut self, operand: Operand) -> String {
        match operand {
            Operand::Const(value) => constant(value),
            Operand::Reg(reg) => {
                let name = self.regs[reg.index()].name.as_deref().unwrap_or("");
                format!("%{}", self.reg_names.get(reg.0, name))
            }
        }
    }

    fn operands(&mut self, operands: impl IntoIterator<Item = Operand>) -> String {
        operands.into_iter().map(|it| self.operand(it)).collect::<Vec<_>>().join(", ")
    }

    fn declare(&mut self, reg: Reg) -> String {
        let (ty, fit) = (self.regs[reg.index()].ty, self.regs[reg.index()].fit);
        let fit = if fit == Fit::Unknown { String::new() } else { format!(" {}", dotted(&fit)) };
        format!("{}: {ty}{fit}", self.operand(reg.into()))
    }

    fn nested(&mut self, body: &[Inst]) {
        self.depth += 1;
        self.body(body);
        self.depth -= 1;
    }

    fn body(&mut self, body: &[Inst]) {
        for Inst { stmt, .. } in body {
            match stmt {
                Stmt::If { cond, then, otherwise } => {
                    let cond = self.operand(*cond);
                    self.line(&["if", &cond, "{"]);
                    self.nested(then);
                    if !otherwise.is_empty() {
                        self.line(&["} else {"]);
                        self.nested(otherwise);
                    }
                    self.line(&["}"]);
                }
                Stmt::Block { label, body, .. } => {
                    let (results, label) = (self.results(stmt), self.label(*label));
                    self.line(&[&results, "block", &label, "{"]);
                    self.nested(body);
                    self.line(&["}"]);
                }
                Stmt::Loop { label, head, body } => {
                    let (label, carries) = (self.label(*label), !head.carried.is_empty());
                    let mut firsts = Vec::new();
                    for carried in &head.carried {
                        let reg = self.declare(carried.reg);
                        firsts.push(format!("{reg} = {}", self.operand(carried.first)));
                    }
                    let firsts = format!("({})", firsts.join(", "));
                    let unroll = flag(head.unroll, "unroll");
                    let counted = flag(head.is_counted, "counted");
                    let library = flag(head.is_library, "library");
                    self.line(&[
                        "loop",
                        &label,
                        unroll,
                        counted,
                        library,
                        flag(carries, &firsts),
                        "{",
                    ]);
                    self.nested(body);
                    let nexts = self.operands(head.carried.iter().map(|it| it.next));
                    self.line(&["}", flag(carries, "next"), &nexts]);
                }
                _ => self.simple(stmt),
            }
        }
    }

    fn results(&mut self, stmt: &Stmt) -> String {
        let dsts: Vec<_> = stmt.dsts().map(|&dst| self.declare(dst)).collect();
        if dsts.is_empty() { String::new() } else { format!("{} =", dsts.join(", ")) }
    }

    /// A statement that holds no others.
    fn simple(&mut self, stmt: &Stmt) {
        let results = self.results(stmt);
        let subject = match *stmt {
            Stmt::Break(label, _) => self.label(label),
            Stmt::Assign { op: Op::Builtin(Builtin::Misalignment(of)), .. } => self.region(of),
            Stmt::Assign { op: Op::Call(routine, _), .. } => {
                self.kernel.routines[routine.0 as usize].name.clone()
            }
            _ => stmt.access().map_or(String::new(), |access| self.access(access)),
        };
        let mut operands = Vec::new();
        stmt.operands(|&operand| operands.push(operand));
        let indices = stmt.access().map_or(0, |access| access.address.terms.len());
        let operands = self.operands(operands.into_iter().skip(indices));
        let template = stmt.message().map_or("", |&id| &self.kernel.message(id).template);
        let message = format!("{template:?}");
        let message = flag(!template.is_empty(), &message);
        self.line(&[&results, &mnemonic(stmt), &subject, &operands, message]);
    }

    fn access(&mut self, Access { address, allow_race }: &Access) -> String {
        let mut parts = Vec::new();
        for term in &address.terms {
            parts.push(format!("{} * {}", self.operand(term.index), term.stride as i64));
        }
        if address.offset != 0 || parts.is_empty() {
            parts.push((address.offset as i64).to_string());
        }
        let region = self.region(address.region);
        format!("{region}[{}]{}", parts.join(" + "), flag(*allow_race, " allow_race"))
    }
}

fn flag(is_set: bool, word: &str) -> &str {
    if is_set { word } else { "" }
}
