//! From text to a kernel.

use std::mem;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;

use super::mnemonics::{blanks, dotted, mnemonic};
use super::tokens::{Parsed, Tokens};
use crate::ir::{
    Access, Address, Body, Builtin, Carried, Element, Fit, Head, Inst, Kernel, Label, Location,
    Message, MessageId, Op, Operand, Options, Param, ParamKind, Reg, Region, RegionId, RegionKind,
    Routine, RoutineId, Scalar, Site, SiteId, Space, Stmt, Term, UnitCall,
};

/// Reads what `Display` writes. Its messages show their templates and then their values.
///
/// # Errors
///
/// The number of the first line that is wrong, and why.
pub fn parse(text: &str) -> Result<Kernel, String> {
    let (regs, regions, labels) = Default::default();
    let kernel = Kernel::new("", Options::default(), location(1));
    let (lines, tokens) = (text.lines(), Tokens(""));
    let mut parser = Parser { kernel, lines, line: 0, tokens, regs, regions, labels };
    match parser.kernel() {
        Ok(()) => Ok(parser.kernel),
        Err(why) => Err(format!("line {}: {why}", parser.line)),
    }
}

fn location(line: u32) -> Location {
    Location { file: "kernel.ir", line, column: 1, width: 1, text: "" }
}

struct Parser<'a> {
    kernel: Kernel,
    lines: std::str::Lines<'a>,
    line: u32,
    tokens: Tokens<'a>,
    regs: FxHashMap<String, Reg>,
    regions: FxHashMap<String, RegionId>,
    labels: FxHashMap<&'a str, Label>,
}

impl Parser<'_> {
    /// Goes to the next line that has tokens, or else to the end of the text.
    fn next_line(&mut self) -> Parsed<()> {
        self.tokens.expect("")?;
        for line in self.lines.by_ref() {
            self.line += 1;
            self.tokens = Tokens(line);
            if !self.tokens.peek().is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Items with commas between them, up to a token that cannot start one.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        if !matches!(self.tokens.peek(), "" | ")") {
            items.push(item(self)?);
            while self.tokens.accept(",") {
                items.push(item(self)?);
            }
        }
        Ok(items)
    }

    fn kernel(&mut self) -> Parsed<()> {
        self.next_line()?;
        self.tokens.expect("kernel")?;
        self.kernel.name = self.tokens.text()?.leak();
        self.kernel.options = Options {
            registers: self.tokens.setting("registers")?,
            max_threads: self.tokens.setting("max_threads")?,
            min_blocks: self.tokens.setting("min_blocks")?,
            fast_math: self.tokens.accept("fast_math"),
        };
        loop {
            self.next_line()?;
            match self.tokens.peek() {
                "value" | "buffer" => self.param()?,
                "shared" | "dynamic" | "local" | "remote" | "table" | "parameter" => {
                    self.memory()?
                }
                "routine" => self.routine()?,
                _ => break,
            }
        }
        self.kernel.body = self.body()?;
        self.tokens.expect("")
    }

    fn param(&mut self) -> Parsed<()> {
        let (is_value, name) = (self.tokens.next() == "value", self.tokens.text()?);
        let kind = if is_value {
            let size = self.tokens.setting("size")?.ok_or("a value needs a size")?;
            let align = self.tokens.setting("align")?.ok_or("a value needs an alignment")?;
            let scalars = self.list(|this| {
                let reg = this.declare()?;
                Ok((this.tokens.setting("at")?.ok_or("a scalar needs an offset")?, reg))
            })?;
            ParamKind::Value { size, align, scalars }
        } else {
            let (writable, single) = (self.tokens.accept("mut"), self.tokens.accept("single"));
            let param = self.kernel.params.len();
            let region = self.declare_region(Space::Global { param, writable })?;
            self.tokens.expect(",")?;
            let len = self.declare()?;
            let present = self.tokens.accept(",").then(|| self.declare()).transpose()?;
            ParamKind::Buffer { region, len, present, single }
        };
        self.kernel.params.push(Param { name, kind });
        Ok(())
    }

    fn memory(&mut self) -> Parsed<()> {
        let space = match self.tokens.next() {
            "shared" => Space::Shared,
            "dynamic" => Space::DynamicShared,
            "local" => Space::Local,
            "parameter" => {
                let number = self.tokens.next().parse();
                Space::Parameter { param: number.map_err(|_| "a parameter needs its number")? }
            }
            "remote" => {
                let of = self.region()?;
                Space::Remote { of, is_slice: self.kernel.region(of).space.is_slice() }
            }
            _ => {
                let digits = self.tokens.text()?;
                let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
                let bytes: Option<Vec<_>> = (0..digits.len()).step_by(2).map(byte).collect();
                Space::Table(bytes.ok_or("a table has two hexadecimal digits a byte")?.into())
            }
        };
        self.declare_region(space).map(drop)
    }

    fn declare_region(&mut self, space: Space) -> Parsed<RegionId> {
        use RegionKind::{Constant, Ordinary, Pitched, Texture};
        self.tokens.expect("@")?;
        let (name, key) = self.tokens.name()?;
        self.tokens.expect(":")?;
        let element = self.element()?;
        let align = self.tokens.setting("align")?.unwrap_or(element.scalar_bytes());
        let kinds =
            [Constant, Texture, Pitched { has_planes: false }, Pitched { has_planes: true }];
        let kind = kinds.into_iter().find(|it| self.tokens.accept(&dotted(it))).unwrap_or(Ordinary);
        let (name, site) = (name.unwrap_or_default(), self.site());
        let id = RegionId(self.kernel.regions.len() as u32);
        self.kernel.regions.push(Region { name, space, kind, element, align, site });
        self.regions.insert(key, id);
        Ok(id)
    }

    fn element(&mut self) -> Parsed<Element> {
        if self.tokens.accept("[") {
            let item = self.element()?;
            self.tokens.expect(";")?;
            let len = self.tokens.number()?;
            self.tokens.expect("]")?;
            return Ok(Element::Array(Box::new(item), len));
        }
        if !self.tokens.accept("struct") {
            return self.tokens.scalar().map(Element::Scalar);
        }
        let name = self.tokens.text()?;
        let size = self.tokens.setting("size")?.ok_or("a struct needs a size")?;
        self.tokens.expect("(")?;
        let fields = self.list(|this| {
            let name = this.tokens.text()?;
            let at = this.tokens.setting("at")?.ok_or("a field needs an offset")?;
            this.tokens.expect(":")?;
            Ok((name, at, this.element()?))
        })?;
        self.tokens.expect(")")?;
        Ok(Element::Struct { name, size, fields })
    }

    fn routine(&mut self) -> Parsed<()> {
        self.tokens.next();
        let name = self.tokens.text()?;
        let outer = (mem::take(&mut self.kernel.regs), mem::take(&mut self.regs));
        self.tokens.expect("(")?;
        let params = self.list(Self::declare)?;
        self.tokens.expect(")")?;
        let body = self.nested()?;
        self.tokens.expect("gives")?;
        let result = self.operand()?;
        let regs = mem::replace(&mut self.kernel.regs, outer.0);
        self.regs = outer.1;
        self.labels.clear();
        self.kernel.routines.push(Routine { name, regs, params, body, result });
        Ok(())
    }

    fn site(&mut self) -> SiteId {
        let (location, function) = (location(self.line), self.kernel.name);
        self.kernel.sites.push(Site { location, function, caller: None });
        SiteId(self.kernel.sites.len() as u32 - 1)
    }

    fn region(&mut self) -> Parsed<RegionId> {
        if self.tokens.accept("unresolved") {
            return Ok(RegionId::UNRESOLVED);
        }
        self.tokens.expect("@")?;
        let (_, key) = self.tokens.name()?;
        self.regions.get(&key).copied().ok_or_else(|| format!("there is no region `{key}`"))
    }

    fn label(&mut self) -> Parsed<Label> {
        self.tokens.expect("'")?;
        Ok(*self.labels.entry(self.tokens.next()).or_insert_with(|| self.kernel.new_label()))
    }

    /// A register may be read above the line that gives its type.
    fn reg(&mut self) -> Parsed<Reg> {
        self.tokens.expect("%")?;
        let (name, key) = self.tokens.name()?;
        let reg = *self.regs.entry(key).or_insert_with(|| self.kernel.new_reg(Scalar::U64));
        self.kernel.regs[reg.index()].name = name;
        Ok(reg)
    }

    fn declare(&mut self) -> Parsed<Reg> {
        let reg = self.reg()?;
        self.tokens.expect(":")?;
        self.kernel.regs[reg.index()].ty = self.tokens.scalar()?;
        let fit =
            [Fit::Signed, Fit::Natural].into_iter().find(|it| self.tokens.accept(&dotted(it)));
        self.kernel.regs[reg.index()].fit = fit.unwrap_or(Fit::Unknown);
        Ok(reg)
    }

    fn operand(&mut self) -> Parsed<Operand> {
        match self.tokens.peek() {
            "%" => self.reg().map(Operand::Reg),
            _ => self.tokens.constant().map(Operand::Const),
        }
    }

    /// A body between braces.
    fn nested(&mut self) -> Parsed<Body> {
        self.tokens.expect("{")?;
        self.next_line()?;
        let body = self.body()?;
        self.tokens.expect("}")?;
        Ok(body)
    }

    fn body(&mut self) -> Parsed<Body> {
        let mut body = Body::new();
        while !matches!(self.tokens.peek(), "" | "}") {
            if self.tokens.accept("unassigned") {
                self.declare()?;
            } else {
                body.push(Inst { site: self.site(), stmt: self.statement()? });
            }
            self.next_line()?;
        }
        Ok(body)
    }

    fn statement(&mut self) -> Parsed<Stmt> {
        let mut results = Vec::new();
        if self.tokens.peek() == "%" {
            results = self.list(Self::declare)?;
            self.tokens.expect("=")?;
        }
        Ok(match self.tokens.next() {
            "if" => {
                let (cond, then) = (self.operand()?, self.nested()?);
                let otherwise = if self.tokens.accept("else") { self.nested()? } else { vec![] };
                Stmt::If { cond, then, otherwise }
            }
            "block" => Stmt::Block { label: self.label()?, results, body: self.nested()? },
            "loop" => self.repeat()?,
            "break" => Stmt::Break(self.label()?, self.list(Self::operand)?),
            word => self.simple(word, &results)?,
        })
    }

    fn repeat(&mut self) -> Parsed<Stmt> {
        let label = self.label()?;
        let (unroll, is_counted) = (self.tokens.accept("unroll"), self.tokens.accept("counted"));
        let is_library = self.tokens.accept("library");
        let mut head = Head { unroll, is_library, is_counted, ..Head::default() };
        if self.tokens.accept("(") {
            head.carried = self.list(|this| {
                let reg = this.declare()?;
                this.tokens.expect("=")?;
                Ok(Carried { reg, first: this.operand()?, next: reg.into() })
            })?;
            self.tokens.expect(")")?;
        }
        let body = self.nested()?;
        let nexts = if self.tokens.accept("next") { self.list(Self::operand)? } else { vec![] };
        if nexts.len() != head.carried.len() {
            return Err("a loop needs a next value for each that it carries".to_owned());
        }
        head.carried.iter_mut().zip(nexts).for_each(|(carried, next)| carried.next = next);
        Ok(Stmt::Loop { label, head, body })
    }

    /// A statement that holds no others.
    fn simple(&mut self, word: &str, results: &[Reg]) -> Parsed<Stmt> {
        static BLANKS: LazyLock<FxHashMap<String, Stmt>> =
            LazyLock::new(|| blanks().into_iter().map(|it| (mnemonic(&it), it)).collect());
        let mut stmt = BLANKS.get(word).ok_or_else(|| format!("`{word}` is no statement"))?.clone();
        let mut operands = Vec::new();
        if let Some(access) = stmt.access_mut() {
            *access = self.access()?;
            operands.extend(access.address.terms.iter().map(|term| term.index));
        }
        match &mut stmt {
            Stmt::Assign { op: Op::Builtin(Builtin::Misalignment(of)), .. } => {
                *of = self.region()?
            }
            Stmt::Assign { op: Op::Call(routine, _), .. } => {
                let name = self.tokens.next();
                let found = self.kernel.routines.iter().position(|routine| routine.name == name);
                *routine =
                    RoutineId(found.ok_or_else(|| format!("`{name}` is no routine"))? as u32);
            }
            _ => {}
        }
        let has_values = !self.tokens.peek().starts_with('"');
        let given = if has_values { self.list(Self::operand)? } else { Vec::new() };
        operands.extend(&given);
        match &mut stmt {
            Stmt::Load { dsts, .. } => dsts.extend_from_slice(results),
            Stmt::Store { values, .. } => values.extend(given),
            Stmt::Unit(UnitCall { dsts, values, .. }) => {
                dsts.extend_from_slice(results);
                values.extend(given);
            }
            Stmt::Assign { op: Op::Call(_, values), .. }
            | Stmt::Fault { values, .. }
            | Stmt::Print { values, .. }
            | Stmt::Step { values, .. } => *values = given,
            _ => {}
        }
        let mut count = 0;
        stmt.operands_mut(|operand| {
            *operand = operands.get(count).copied().unwrap_or(*operand);
            count += 1;
        });
        if count != operands.len() || stmt.dsts().count() != results.len() {
            return Err(format!("`{word}` has the wrong number of operands or results"));
        }
        stmt.dsts_mut().zip(results).for_each(|(dst, &result)| *dst = result);
        if let Some(message) = stmt.message_mut() {
            *message = self.message()?;
        }
        Ok(stmt)
    }

    fn message(&mut self) -> Parsed<MessageId> {
        let template = self.tokens.text()?;
        let text = template.clone();
        let render = Arc::new(move |values: &[u64]| format!("{text} {values:?}"));
        self.kernel.messages.push(Message { template, render });
        Ok(MessageId(self.kernel.messages.len() as u32 - 1))
    }

    fn access(&mut self) -> Parsed<Access> {
        let mut address = Address { region: self.region()?, terms: Default::default(), offset: 0 };
        self.tokens.expect("[")?;
        loop {
            let index = self.operand()?;
            if self.tokens.accept("*") {
                address.terms.push(Term { index, stride: self.tokens.number::<i64>()? as u64 });
            } else {
                address.offset = index.as_bits().ok_or("an index needs a stride")?;
            }
            if !self.tokens.accept("+") {
                break;
            }
        }
        self.tokens.expect("]")?;
        Ok(Access { address, allow_race: self.tokens.accept("allow_race") })
    }
}
