//! The accesses of a replayed warp: what they give, and what they ask of the memory system.

use super::Setting;
use super::values::Registers;
use crate::backend::interpreter::{Lanes, lanes_of};
use crate::ir::{Address, AtomicOp, Operand, Scalar, Space, Stmt, UnitCall, UnitOp};
use crate::launch::from_bytes;
use crate::tools::profile::hardware::LINE;
use crate::tools::profile::machine::Id;
use crate::tools::profile::observe::banks::Sharing;
use crate::tools::profile::observe::{
    Access, Coalescer, Effect, Log, Origin, Reader, Route, Touch, banks, window,
};
use crate::tools::profile::timing::{Request, Scheduler};

/// A replay that has gone astray can compute any offset. These bits keep it within its allocation.
const OFFSET_MASK: u64 = (1 << 40) - 1;

pub(super) struct Memory<'a> {
    setting: &'a Setting<'a>,
    log: Reader<'a>,
    /// The arrays of one lane after another, once they are written.
    local: Vec<u8>,
    local_bytes: usize,
    coalescer: Coalescer,
}

impl<'a> Memory<'a> {
    pub fn new(setting: &'a Setting<'a>, log: &'a Log) -> Self {
        let local_bytes = setting.machine.kernel.layout(&Space::Local).1;
        let (log, coalescer) = (Reader::new(log), Coalescer::default());
        Self { setting, log, local: Vec::new(), local_bytes, coalescer }
    }

    /// The threads that said yes at the next barrier with a vote, and all that voted.
    pub fn votes(&mut self) -> Option<(u64, u64)> {
        self.log.read(0, Origin::VOTES, 0).map(|both| (both & u64::from(u32::MAX), both >> 32))
    }

    /// Runs a statement that has an address. Gives `None` at the end of the log.
    pub fn access(
        &mut self,
        stmt: &Stmt,
        id: Id,
        lanes: u32,
        is_issued: bool,
        registers: &mut Registers<'_>,
        scheduler: &mut Scheduler<'_>,
    ) -> Option<()> {
        let (machine, address) = (self.setting.machine, &stmt.access()?.address);
        let steers = machine.steering.regions[machine.kernel.behind(address.region).index()];
        if !steers && scheduler.is_closed() {
            return Some(());
        }
        let offsets = &locate(address, registers);
        if steers && lanes != 0 {
            self.transfer(stmt, address, offsets, lanes, registers)?;
        }
        match (stmt, self.setting.accesses[id]) {
            _ if scheduler.is_closed() => {}
            (Stmt::Unit(call), _) if lanes != 0 && is_bulk(call.op) => {
                self.copy(call, id, offsets[lanes.trailing_zeros() as usize], registers, scheduler);
            }
            (Stmt::Unit(call), Some(access)) if lanes != 0 && !call.op.is_bulk() => {
                let request = self.request(access, offsets, lanes, call.width().unwrap_or(16));
                scheduler.access(id, stmt, request, &mut self.touches(access, 0));
            }
            (_, Some(access)) if is_issued && lanes != 0 && !matches!(stmt, Stmt::Unit(_)) => {
                let (ty, count) = values_of(stmt, &|it| machine.kernel.ty(it));
                let width = machine.code[id].widened.map_or(ty.bytes() * count, usize::from);
                let mut request = self.request(access, offsets, lanes, width);
                request.is_float = ty.is_float();
                // The compiler uses the instruction without an answer only if no thread can fault.
                request.is_answered =
                    machine.has_checks || stmt.dsts().any(|dst| self.setting.is_read[dst.index()]);
                // Shared memory updates only integers of 32 bits. The rest takes a compare-and-swap.
                if matches!(stmt, Stmt::Atomic { op: AtomicOp::Update(_), .. })
                    && access.route == Route::Shared
                    && (ty.is_float() || ty.bytes() == 8)
                {
                    request.rounds = request.passes;
                }
                scheduler.access(id, stmt, request, &mut self.touches(access, width));
            }
            _ if is_issued => scheduler.compute(id, stmt),
            _ => scheduler.skip(id, stmt),
        }
        Some(())
    }

    fn request(&mut self, access: Access, offsets: &Lanes, lanes: u32, width: usize) -> Request {
        let aligned = |offset: u64| offset.saturating_sub((access.base + offset) % width as u64);
        let offsets = &offsets.map(aligned);
        let cost = access.cost(&mut self.coalescer, offsets, lanes, width).0;
        if access.route == Route::Constant {
            self.coalescer.coalesce(access.base, offsets, lanes, width);
        }
        let (passes, mut updates) = (access.passes(&self.coalescer, cost, width), 0);
        if (access.route, access.effect) == (Route::Global, Effect::Atomic) {
            access.updates(&self.coalescer, offsets, lanes, &mut |_, count| updates += count as u8);
        }
        let passes = match (access.route, access.effect) {
            (Route::Global, Effect::Load) => self.passes_of_load(offsets, lanes, width),
            _ => passes,
        };
        let Access { route, effect, .. } = access;
        let words = width.div_ceil(4) as u8;
        Request {
            route,
            effect,
            passes,
            updates,
            words,
            rounds: 0,
            is_float: false,
            is_answered: false,
            merges: false,
        }
    }

    /// L1 looks up a line in each of its four banks of tags at once. It serves the data as shared
    /// memory does, but lanes never share a wide element.
    fn passes_of_load(&self, offsets: &Lanes, lanes: u32, width: usize) -> u8 {
        let mut tags = [0; 4];
        for Touch { line, .. } in self.coalescer.touches() {
            let parity = |mask: u64| (line & mask).count_ones() as usize % 2;
            tags[parity(u64::MAX / 3) + 2 * parity(!(u64::MAX / 3))] += 1;
        }
        let data = banks::wavefronts(offsets, lanes, width, Sharing::Merge).0 as u8;
        tags.into_iter().fold(data, u8::max)
    }

    /// The lines of the last request.
    fn touches(&self, access: Access, width: usize) -> impl Iterator<Item = Touch> {
        let words = match access.route {
            Route::Global | Route::Texture | Route::Constant => 1,
            Route::Local => width.div_ceil(4) as u64,
            Route::Shared | Route::Cluster => 0,
        };
        (0..words).flat_map(|word| {
            self.coalescer.touches().map(move |touch| Touch { line: touch.line + word, ..touch })
        })
    }

    /// The copy engine moves whole lines between L2 and shared memory.
    fn copy(
        &self,
        call: &UnitCall,
        id: Id,
        offset: u64,
        registers: &Registers<'_>,
        scheduler: &mut Scheduler<'_>,
    ) {
        let (region, bytes) = match (call.op, &call.access) {
            (UnitOp::Source { .. }, Some(access)) => {
                let bytes = registers.get(call.values[0]).into_iter().max().unwrap_or(0);
                (access.address.region.index(), bytes & u64::from(u32::MAX >> 8))
            }
            _ => {
                let map = call.values[0].as_reg().and_then(|reg| self.setting.maps[reg.index()]);
                map.unwrap_or_default()
            }
        };
        let line = (self.setting.bases.get(region).unwrap_or(&0) + offset) / LINE;
        let effect = if call.op == UnitOp::TensorStore { Effect::Store } else { Effect::Load };
        scheduler.bulk(id, effect, line, bytes.div_ceil(LINE) as u32);
    }

    /// Moves the values of an access to a region whose contents steer.
    fn transfer(
        &mut self,
        stmt: &Stmt,
        address: &Address,
        offsets: &Lanes,
        lanes: u32,
        registers: &mut Registers<'_>,
    ) -> Option<()> {
        let kernel = &self.setting.machine.kernel;
        let (region, base) = (address.region, self.setting.bases[address.region.index()] as usize);
        match stmt {
            Stmt::Store { values, .. } if kernel.region(region).space == Space::Local => {
                self.local.resize(32 * self.local_bytes, 0);
                for (part, &value) in values.iter().enumerate() {
                    let (bytes, value) = (kernel.ty(value).bytes(), registers.get(value));
                    for lane in lanes_of(lanes) {
                        let at =
                            lane * self.local_bytes + base + offsets[lane] as usize + part * bytes;
                        if let Some(place) = self.local.get_mut(at..at + bytes) {
                            place.copy_from_slice(&value[lane].to_le_bytes()[..bytes]);
                        }
                    }
                }
            }
            Stmt::Load { .. } | Stmt::Atomic { .. } => {
                for (part, &dst) in stmt.dsts().enumerate() {
                    if !self.setting.is_read[dst.index()] {
                        continue;
                    }
                    let (ty, mut values) = (kernel.ty(dst), [0; 32]);
                    for lane in lanes_of(lanes) {
                        let offset = offsets[lane] + (part * ty.bytes()) as u64;
                        values[lane] = match self.setting.origins[region.index()] {
                            Some(origin) => self.log.read(lane, origin, offset)?,
                            None => self.read(address, lane, offset as usize, ty).unwrap_or(0),
                        };
                    }
                    registers.set(dst, lanes, &values);
                }
            }
            _ => {}
        }
        Some(())
    }

    /// From memory that no other thread writes. `None` is out of its bounds.
    fn read(&self, address: &Address, lane: usize, offset: usize, ty: Scalar) -> Option<u64> {
        let (arguments, mut own) = (self.setting.launch.arguments, [0; 8]);
        let (bytes, at) = match &self.setting.machine.kernel.region(address.region).space {
            Space::Table(bytes) => (&bytes[..], offset),
            Space::Parameter { param } => (arguments[*param].bytes(), offset),
            Space::Global { param, .. } => {
                let window = window(&arguments[*param])?;
                if window.offset + offset + ty.bytes() > window.memory.len() {
                    return None;
                }
                window.memory.read(window.offset + offset, &mut own[..ty.bytes()]);
                (&own[..], 0)
            }
            _ => {
                let base = self.setting.bases[address.region.index()] as usize;
                (&self.local[..], lane * self.local_bytes + base + offset)
            }
        };
        Some(from_bytes(bytes.get(at..at + ty.bytes())?, ty))
    }
}

fn is_bulk(op: UnitOp) -> bool {
    matches!(op, UnitOp::Source { bulk: true } | UnitOp::TensorLoad { .. } | UnitOp::TensorStore)
}

/// The type and the number of the values that each lane moves.
fn values_of(stmt: &Stmt, ty: &dyn Fn(Operand) -> Scalar) -> (Scalar, usize) {
    match stmt {
        Stmt::Store { values, .. } => (ty(values[0]), values.len()),
        _ => (stmt.dsts().next().map_or(Scalar::U32, |&dst| ty(dst.into())), stmt.dsts().count()),
    }
}

fn locate(address: &Address, registers: &Registers<'_>) -> Lanes {
    let mut offsets = [address.offset; 32];
    for term in &address.terms {
        for (offset, index) in offsets.iter_mut().zip(registers.get(term.index)) {
            *offset = offset.wrapping_add(index.wrapping_mul(term.stride));
        }
    }
    offsets.map(|offset| offset & OFFSET_MASK)
}
