//! Writes a random kernel: its frame, and its pure operations.

use std::sync::Arc;

use crate::ir::{
    Axis, Binary, Body, Builtin, Compare, Element, Inst, Kernel, Label, Location, Message, Op,
    Operand, Options, Param, ParamKind, Reg, RegInfo, Region, RegionId, RegionKind, Scalar, Site,
    SiteId, Space, Stmt, Unary,
};

use Scalar::{Bool, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

pub const TYPES: [Scalar; 16] =
    [Bool, Bool, I8, I16, I32, I32, I64, U8, U16, U32, U32, U64, U64, U64, F32, F64];
pub const INPUT_BYTES: usize = 4096;
/// The input starts with this many words that are less than [`INDEX_LIMIT`].
pub const INDICES: usize = 64;
pub const INDEX_LIMIT: usize = 40;
/// The output has this many arrays, with 16 bytes for each thread, and then room for the input.
pub const SLOTS: usize = 96;
pub const INPUT: RegionId = RegionId(0);
pub const OUTPUT: RegionId = RegionId(1);
pub const SHARED: RegionId = RegionId(2);
pub const LOCAL: RegionId = RegionId(3);
pub const TABLE: RegionId = RegionId(4);
/// The second number among the parameters.
pub const LENGTH: Reg = Reg(3);
pub const SHARED_BYTES: usize = 2048;
pub const LOCAL_BYTES: usize = 32;

pub(super) struct Writer {
    pub random: fastrand::Rng,
    pub kernel: Kernel,
    pub body: Body,
    /// Registers that hold a value here, and those of them that may be assigned again.
    pub visible: Vec<Reg>,
    pub variables: Vec<Reg>,
    /// Indices from the input that have passed their check, where they are visible.
    pub checked: Vec<Reg>,
    pub labels: Vec<Label>,
    pub slots: usize,
    pub threads: usize,
    pub block_threads: usize,
    /// The thread's number in its block, and in the grid.
    pub thread: Operand,
    pub global: Operand,
    /// A variable that many values are mixed into.
    pub checksum: Operand,
    /// A kernel has only some of the features, since those hide each other's faults.
    pub barriers: bool,
    pub warps: bool,
    pub faults: bool,
}

fn frame() -> Kernel {
    let site = SiteId(0);
    let region = |space, bytes| {
        let element = Element::Array(Box::new(Element::Scalar(U8)), bytes);
        Region {
            name: "region".to_owned(),
            space,
            kind: RegionKind::Ordinary,
            element,
            align: 16,
            site,
        }
    };
    let buffer =
        |region, len| ParamKind::Buffer { region, len: Reg(len), present: None, single: false };
    let number = ParamKind::Value { size: 16, align: 8, scalars: vec![(0, Reg(2)), (8, LENGTH)] };
    let params = [buffer(INPUT, 0), buffer(OUTPUT, 1), number];
    let render = Arc::new(|values: &[u64]| format!("{values:?}"));
    Kernel {
        name: "random",
        site,
        options: Options::default(),
        params: params.map(|kind| Param { name: "p".to_owned(), kind }).into(),
        regs: vec![RegInfo::new(U64); 4],
        regions: vec![
            region(Space::Global { param: 0, writable: false }, 1),
            region(Space::Global { param: 1, writable: true }, 1),
            region(Space::Shared, SHARED_BYTES),
            region(Space::Local, LOCAL_BYTES),
            region(Space::Table((0..=255).collect()), 256),
        ],
        variables: Vec::new(),
        routines: Vec::new(),
        sites: Vec::new(),
        messages: vec![Message { template: String::new(), render }],
        labels: 0,
        body: Vec::new(),
    }
}

impl Writer {
    /// Also gives the size of the output.
    pub fn kernel(seed: u64, grid: [usize; 3], block: [usize; 3]) -> (Kernel, usize) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [blocks, block_threads] = [grid, block].map(|it| it.iter().product::<usize>());
        let (barriers, warps) = (random.bool(), random.u8(..4) == 0);
        let is_of_indices = seed % 2 == 1;
        let faults =
            if is_of_indices { seed % 8 != 1 } else { !barriers && !warps && random.bool() };
        let (threads, zero) = (blocks * block_threads, Operand::usize(0));
        let (body, variables, labels) = Default::default();
        let (kernel, visible) = (frame(), vec![Reg(2)]);
        let mut this = Self {
            random,
            kernel,
            body,
            visible,
            variables,
            checked: Vec::new(),
            labels,
            slots: 1,
            threads,
            block_threads,
            thread: zero,
            global: zero,
            checksum: zero,
            barriers,
            warps,
            faults,
        };
        this.thread = this.linear(zero, Builtin::ThreadIdx, Builtin::BlockDim);
        let block = this.linear(zero, Builtin::BlockIdx, Builtin::GridDim);
        this.global = this.linear(block, Builtin::ThreadIdx, Builtin::BlockDim);
        let lane = this.define(U64, Op::Builtin(Builtin::LaneId));
        this.visible
            .extend([this.thread, block, this.global, lane].iter().filter_map(|it| it.as_reg()));
        this.clear_memory();
        for _ in 0..8 {
            let ty = this.pick(&TYPES);
            let value = this.expression(ty, 2);
            let variable = this.define(ty, Op::Copy(value)).as_reg().unwrap();
            this.variables.push(variable);
            this.visible.push(variable);
        }
        if is_of_indices {
            this.checksum = this.define(U64, Op::Copy(zero));
            this.visible
                .extend([block, this.global, this.thread].iter().filter_map(|it| it.as_reg()));
            this.index_statements(20, 3, true);
            this.record(&[this.checksum]);
        } else {
            this.statements(16, 3, true);
        }
        this.checked.retain(|index| this.visible.contains(index));
        this.checked.clone().into_iter().for_each(|index| this.read_at(index));
        this.variables.clone().into_iter().for_each(|variable| this.record(&[variable.into()]));
        this.kernel.body = this.body;
        (this.kernel, SLOTS * 16 * threads + INPUT_BYTES)
    }

    fn linear(
        &mut self,
        outer: Operand,
        index: fn(Axis) -> Builtin,
        size: fn(Axis) -> Builtin,
    ) -> Operand {
        [Axis::Z, Axis::Y, Axis::X].into_iter().fold(outer, |outer, axis| {
            let [index, size] = [index, size].map(|of| self.define(U64, Op::Builtin(of(axis))));
            self.visible.extend(index.as_reg());
            let rows = self.binary(Binary::Mul, outer, size);
            self.binary(Binary::Add, rows, index)
        })
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Each statement has a line of its own, so that errors tell them apart.
    pub fn push(&mut self, stmt: Stmt) {
        let line = self.kernel.sites.len() as u32;
        let location =
            Location { file: "random.rs", line: line + 1, column: 1, width: 1, text: "" };
        self.kernel.sites.push(Site { location, function: "random", caller: None });
        self.body.push(Inst { site: SiteId(line), stmt });
    }

    pub fn reg(&mut self, ty: Scalar) -> Reg {
        self.kernel.new_reg(ty)
    }

    pub fn define(&mut self, ty: Scalar, op: Op) -> Operand {
        let dst = self.reg(ty);
        self.push(Stmt::Assign { dst, op });
        dst.into()
    }

    pub fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.define(self.kernel.ty(a), Op::Binary(op, a, b))
    }

    pub fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Operand {
        self.define(Bool, Op::Compare(op, a, b))
    }

    /// The bits of a NaN may differ between engines.
    pub fn without_nan(&mut self, value: Operand) -> Operand {
        let ty = self.kernel.ty(value);
        if !ty.is_float() {
            return value;
        }
        let is_number = self.compare(Compare::Eq, value, value);
        self.define(ty, Op::Select(is_number, value, Operand::constant(ty, 77)))
    }

    fn constant(&mut self, ty: Scalar) -> Operand {
        let (power, any) = (1_u64 << self.random.u32(..ty.bits()), self.random.u64(..));
        let small = self.random.u64(..40);
        let floats =
            [0.0, -0.0, 0.5, -2.5, small as f64, power as f64, -(power as f64), f64::NAN, 1e300];
        let bits = match ty {
            F32 => (self.pick(&floats) as f32).to_bits().into(),
            F64 => self.pick(&floats).to_bits(),
            _ => {
                self.pick(&[0, 1, small, small, small, small.wrapping_neg(), power, power - 1, any])
            }
        };
        Operand::constant(ty, bits)
    }

    fn leaf(&mut self, ty: Scalar) -> Operand {
        let own: Vec<_> =
            self.visible.iter().copied().filter(|&reg| self.kernel.ty(reg) == ty).collect();
        match self.random.u8(..10) {
            0..3 => self.constant(ty),
            3..8 if !own.is_empty() => self.pick(&own).into(),
            _ => {
                let any = self.pick(&self.visible.clone()).into();
                self.convert(any, ty)
            }
        }
    }

    pub fn convert(&mut self, value: Operand, ty: Scalar) -> Operand {
        match (self.kernel.ty(value), ty) {
            (from, Bool) => {
                let (op, other) = (self.pick(&[Compare::Lt, Compare::Ge]), self.constant(from));
                self.compare(op, value, other)
            }
            (Bool, F32 | F64) => {
                let number = self.define(U8, Op::Cast(value));
                self.define(ty, Op::Cast(number))
            }
            _ => self.define(ty, Op::Cast(value)),
        }
    }

    pub fn expression(&mut self, ty: Scalar, depth: u32) -> Operand {
        if depth == 0 {
            return self.leaf(ty);
        }
        let (other, shallower) = (self.pick(&TYPES), self.random.u32(..depth));
        let a = self.expression(ty, depth - 1);
        let b = self.expression(ty, shallower);
        let op = match self.random.u8(..12) {
            0..8 if ty == Bool => {
                use Compare::*;
                let op = self.pick(&[Eq, Ne, Lt, Le, Gt, Ge]);
                Op::Compare(op, self.expression(other, depth - 1), self.leaf(other))
            }
            0 => Op::Select(self.expression(Bool, 1), a, b),
            1 => {
                let value = self.expression(other, depth - 1);
                return self.convert(value, ty);
            }
            2 if ty.is_float() => Op::MulAdd(a, b, self.leaf(ty)),
            3 if ty.is_float() => Op::Bitcast(self.leaf(ty.unsigned())),
            3 if ty == U32 || ty == U64 => {
                let float = self.leaf(if ty == U32 { F32 } else { F64 });
                Op::Bitcast(self.without_nan(float))
            }
            4 if ty == F32 => Op::Unary(Unary::FromHalf, self.leaf(U16)),
            4 if ty == U16 => {
                let float = self.expression(F32, depth - 1);
                Op::Unary(Unary::ToHalf, self.without_nan(float))
            }
            5 | 8 => {
                use Unary::*;
                let ops = [Neg, Not, Abs, Sqrt, Floor, Ceil, Trunc, RoundEven, Cbrt];
                let ops =
                    ops.into_iter().chain([CountOnes, LeadingZeros, TrailingZeros, ReverseBits]);
                let ops: Vec<_> = ops.filter(|op| op.meaning(ty, (0, 0)).is_some()).collect();
                Op::Unary(self.pick(&ops), a)
            }
            _ => return self.arithmetic(a, b),
        };
        self.define(ty, op)
    }

    fn arithmetic(&mut self, a: Operand, mut b: Operand) -> Operand {
        use Binary::*;
        let ty = self.kernel.ty(a);
        let ops = [
            Add, Add, Sub, Mul, MulHigh, Div, Rem, And, Or, Xor, Shl, Shr, Min, Max, CopySign,
            Hypot,
        ];
        let ops: Vec<_> = ops.into_iter().filter(|op| op.meaning(ty, (0, 0)).is_some()).collect();
        let op = self.pick(&ops);
        if op == CopySign {
            b = self.without_nan(b);
        }
        if ty.is_integer() && matches!(op, Div | Rem) {
            // Neither 0 nor -1.
            let next = self.binary(Add, b, Operand::constant(ty, 1));
            let next = self.define(ty.unsigned(), Op::Cast(next));
            let sound = self.compare(Compare::Gt, next, Operand::constant(ty.unsigned(), 1));
            b = self.define(ty, Op::Select(sound, b, Operand::constant(ty, 7)));
        }
        self.binary(op, a, b)
    }
}
