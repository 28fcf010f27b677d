//! A kernel's own frame: its parameters, and the passes that finish its IR.

use std::rc::Rc;

use super::emit::Emitter;
use super::parameters::Parameters;
use super::recursion::Recursion;
use super::state::{Discoveries, Flow, Frame, Functions, Lowerer, Stop, reached};
use super::{Flavor, KernelDef};
use crate::error::{Error, ErrorKind};
use crate::frontend::form::{Ty, start_describing};
use crate::ir::passes::{self, Loads, TooLong};
use crate::ir::{
    Effects, Kernel, Location, Region, RegionId, SiteId, Space, Stmt, UnitOp, contains, depth,
    pipeline, walk_mut,
};

/// CUDA's limit for one thread.
const MAX_LOCAL_BYTES: usize = 512 << 10;
/// Engines recurse over the IR.
const MAX_NESTING: usize = 256;

pub(super) fn lower(def: &KernelDef, flavor: Flavor) -> Result<Kernel, Error> {
    let mut functions = Functions::default();
    start_describing();
    let index = functions.index(def.describe);
    let function = Rc::clone(&functions.all[index]);
    let location = function.definition.and_then(|(site, ..)| function.location(site));
    let location =
        location.unwrap_or(Location { file: "", line: 0, column: 0, width: 0, text: "" });
    let mut discoveries = Discoveries::default();

    loop {
        let mut lowerer = Lowerer {
            flavor,
            ir: Emitter::new(Kernel::new(def.name, def.options.code, location), SiteId(0)),
            frame: Frame::new(index, Rc::clone(&function), None),
            callers: Vec::new(),
            functions,
            shared: Default::default(),
            routines: Vec::new(),
            scope: Default::default(),
            declared: Default::default(),
            snapshots: Default::default(),
            array_parameters: Vec::new(),
            allow_race: false,
            racy_regions: Vec::new(),
            cast_align: 1,
            evaluated: 0,
            redirections: 0,
            discoveries,
            parameters: Parameters::new(def.shape),
            owners: Default::default(),
            recursion: Recursion::new(def.options.recursion_limit),
            has_called_pointer: false,
        };
        match lowerer.kernel() {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Restart) => {
                (functions, discoveries) = (lowerer.functions, lowerer.discoveries)
            }
            Ok(()) | Err(Stop::Diverged) => return Ok(lowerer.ir.kernel),
        }
    }
}

impl Lowerer {
    fn kernel(&mut self) -> Flow {
        let function = self.function();
        let parameters = function.inputs.iter().map(|input| self.parameter(input));
        let arguments = parameters.collect::<Flow<Vec<_>>>()?;
        self.bind_inputs(&function.inputs, arguments)?;
        let (_, body, _) = self.expect(function.definition)?;
        reached(self.eval(body))?;
        self.drop_unread_snapshots();
        self.start_depths();

        let kernel = &mut self.ir.kernel;
        kernel.routines = std::mem::take(&mut self.routines);
        for region in kernel.regions.iter_mut().filter(|r| !matches!(r.space, Space::Global { .. }))
        {
            region.align = region.align.max(self.cast_align);
        }
        // What is done through a remote region is done to the variable behind it.
        for at in 0..kernel.regions.len() {
            if let Region { space: Space::Remote { of, .. }, align, .. } = kernel.regions[at] {
                kernel.regions[of.index()].align = kernel.regions[of.index()].align.max(align);
                self.racy_regions
                    .extend(self.racy_regions.contains(&of).then_some(RegionId(at as u32)));
            }
        }
        // Only a twin that was written by hand gets such code past rustc.
        if contains(&kernel.body, &|stmt| writes_read_only_region(stmt, kernel)) {
            return self.unsupported("the code writes through a `&`", "take `&mut`");
        }
        self.prepare(if self.flavor.is_checked() { Loads::Keep } else { Loads::Drop })?;
        let kernel = &mut self.ir.kernel;
        walk_mut(&mut kernel.body, &mut |inst| {
            if let Some(access) = inst.stmt.access_mut() {
                access.allow_race |= self.racy_regions.contains(&access.address.region);
            }
        });
        passes::compact(kernel);
        self.check_limits()
    }

    pub(super) fn prepare(&mut self, loads: Loads) -> Flow {
        let (parameters, mut lost_write) = (&self.parameters, None);
        let watch = &mut |kernel: &Kernel| {
            lost_write = lost_write.or_else(|| parameters.lost_write(kernel))
        };
        if let Err(TooLong(site)) = pipeline::prepare_watched(&mut self.ir.kernel, loads, watch) {
            self.ir.site = site;
            return self.too_long(passes::MOST_STATEMENTS, "operations");
        }
        let Some(site) = lost_write else { return Ok(()) };
        self.ir.site = site;
        self.unsupported(
            "this changes a field of a parameter, which neither other threads nor the host would see",
            "keep the value in a buffer of one element, or take the parameter by value",
        )
    }

    fn check_limits(&mut self) -> Flow {
        if let Some(site) = self.ir.kernel.unit_site(|op| op == UnitOp::SetRegisters)
            && self.ir.kernel.options.starting_registers().is_none()
        {
            self.ir.site = site;
            return self.unsupported(
                "this moves registers, and nothing says how many a thread starts with",
                "give the kernel `max_threads`, and not `registers`",
            );
        }
        let local = self.ir.kernel.layout(&Space::Local).1;
        if local > MAX_LOCAL_BYTES {
            return self.too_much_local(local);
        }
        let depth = depth(&self.ir.kernel.body);
        if depth > MAX_NESTING {
            let what =
                format!("branches and loops nest {depth} deep, and the limit is {MAX_NESTING}");
            return self.unsupported(&what, "use `match` or a table for a long chain of `else if`");
        }
        Ok(())
    }

    /// Refuses a type that no thread could hold, before anything is built for each of its leaves.
    pub(super) fn check_size(&self, ty: &Ty) -> Flow {
        let size = ty.layout().size;
        if size > MAX_LOCAL_BYTES { self.too_much_local(size) } else { Ok(()) }
    }

    fn too_much_local(&self, bytes: usize) -> Flow {
        self.refuse(
            ErrorKind::OutOfResources,
            &format!(
                "a thread needs {bytes} bytes of local memory, and the limit is {MAX_LOCAL_BYTES}"
            ),
            "keep large arrays in a buffer, and pass references to them rather than copies",
        )
    }
}

fn writes_read_only_region(stmt: &Stmt, kernel: &Kernel) -> bool {
    let region = stmt.access().and_then(|it| kernel.regions.get(it.address.region.index()));
    region.is_some_and(|region| !region.space.is_writable())
        && stmt.effects(&kernel.regs).contains(Effects::WRITES)
}
