//! What stays the same while a launch is debugged: its code, and where its variables are kept.

use crate::Dim3;
use crate::backend::cpu::Launch;
use crate::backend::interpreter::{self, OwnPlace, Pc, Program, Schedule};
use crate::ir::{Event, Kernel, Location, Operand, RegionId, Scalar, SiteId, Stmt, VariableId};

pub(super) struct Debuggee<'a> {
    pub program: &'a Program,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch<'a>,
    pub schedule: Schedule,
    /// For each region.
    pub own_places: Vec<Option<OwnPlace>>,
    /// For each region and then for each variable's copy, by rising offset.
    cells: Vec<Vec<Cell>>,
    /// For each step, the row that each of its values goes to.
    pub targets: Vec<Vec<usize>>,
    pub rows: usize,
    /// The rows from this one on hold copies.
    pub first_copy: usize,
}

/// A scalar that steps hand over. The debugger keeps it in a row, for all lanes of a warp.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell {
    pub offset: usize,
    pub ty: Scalar,
    pub row: usize,
}

/// A region or a variable's copy. A reference holds one in the same form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Store(pub u64);

impl Store {
    pub fn of_region(region: RegionId) -> Self {
        Self(region.handle().as_bits().unwrap_or_default())
    }

    /// Copies are numbered on from the regions.
    pub fn of_copy(kernel: &Kernel, variable: VariableId) -> Self {
        Self::of_region(RegionId(kernel.regions.len() as u32 + variable.0))
    }

    /// As it was when a thread made the recursive call with this number.
    pub fn before_call(self, call: Option<usize>) -> Self {
        Self(self.0 | call.map_or(0, |call| (call as u64 + 1) << 32))
    }

    pub fn call(self) -> Option<usize> {
        ((self.0 >> 32) as usize).checked_sub(1)
    }

    /// `None` for a null reference.
    pub fn number(self) -> Option<usize> {
        RegionId::of_handle(Operand::constant(Scalar::U32, self.0)).map(RegionId::index)
    }
}

/// A thread of the launch, by its linear numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Actor {
    pub block: usize,
    pub thread: usize,
}

impl<'a> Debuggee<'a> {
    pub fn new(program: &'a Program, launch: &'a Launch<'a>, schedule: Schedule) -> Self {
        let kernel = &*program.kernel;
        let mut cells = vec![Vec::<Cell>::new(); kernel.regions.len()];
        let (mut targets, mut rows) = (vec![Vec::new(); program.steps.len()], 0);
        for (step, targets) in program.steps.iter().zip(&mut targets) {
            let Some(Stmt::Step { event: Event::Holds { region, offset }, values, .. }) =
                step.stmt()
            else {
                continue;
            };
            let cells = &mut cells[region.index()];
            for (at, &value) in values.iter().enumerate() {
                let ty = kernel.ty(value);
                let offset = offset + at * ty.bytes();
                let position = cells.partition_point(|cell| cell.offset < offset);
                if cells.get(position).is_none_or(|cell| cell.offset != offset) {
                    cells.insert(position, Cell { offset, ty, row: rows });
                    rows += 1;
                }
                targets.push(cells[position].row);
            }
        }
        let first_copy = rows;
        for variable in &kernel.variables {
            let numbered = variable.copy.iter().zip(rows..);
            cells.push(numbered.map(|(&(offset, ty), row)| Cell { offset, ty, row }).collect());
            rows += variable.copy.len();
        }
        for (step, targets) in program.steps.iter().zip(&mut targets) {
            if let Some(Stmt::Step { event: Event::Shows(variable, _), .. }) = step.stmt() {
                let copy = &cells[kernel.regions.len() + variable.0 as usize];
                targets.extend(copy.iter().map(|cell| cell.row));
            }
        }
        let own_places = interpreter::own_places(program, launch, schedule);
        Self { program, kernel, launch, schedule, own_places, cells, targets, rows, first_copy }
    }

    /// The cell that holds a byte.
    pub fn cell(&self, store: Store, offset: usize) -> Option<Cell> {
        let cells = self.cells.get(store.number()?)?;
        let cell = cells[..cells.partition_point(|cell| cell.offset <= offset)].last()?;
        (offset < cell.offset + cell.ty.bytes()).then_some(*cell)
    }

    pub fn event(&self, pc: Pc) -> Option<Event> {
        match self.program.steps[pc].stmt() {
            Some(Stmt::Step { event, .. }) => Some(*event),
            _ => None,
        }
    }

    pub fn is_line(&self, pc: Pc) -> bool {
        matches!(self.event(pc), Some(Event::Line { .. }))
    }

    pub fn lines(&self) -> impl Iterator<Item = Pc> {
        (0..self.program.steps.len()).filter(|&pc| self.is_line(pc))
    }

    /// The latest variable in scope at a `Step`.
    pub fn scope(&self, pc: Pc) -> Option<VariableId> {
        match self.program.steps[pc].stmt() {
            Some(Stmt::Step { scope, .. }) => *scope,
            _ => None,
        }
    }

    pub fn site(&self, pc: Pc) -> SiteId {
        self.program.steps[pc].site
    }

    pub fn location(&self, pc: Pc) -> Location {
        self.kernel.site(self.site(pc)).location
    }

    /// A site and the calls that it was inlined through, the innermost first.
    pub fn calls(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        std::iter::successors(Some(site), |&site| self.kernel.site(site).caller)
    }

    pub fn threads(&self) -> usize {
        self.launch.block.count()
    }

    /// The mask of the lanes that a warp has.
    pub fn lanes(&self, warp: usize) -> u32 {
        u32::MAX >> (32 - (self.threads() - 32 * warp).min(32))
    }

    pub fn thread_index(&self, thread: usize) -> Dim3 {
        self.launch.block.position(thread)
    }

    pub fn describe(&self, Actor { block, thread }: Actor) -> String {
        format!("block {}, thread {}", self.launch.grid.position(block), self.thread_index(thread))
    }
}
