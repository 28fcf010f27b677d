//! A kernel's own frame: its parameters, and the passes that finish its IR.

use std::rc::Rc;

use super::emit::Emitter;
use super::state::{Flow, Frame, Functions, Lowerer, Stop, reached};
use super::{Flavor, KernelDef, passes};
use crate::error::{Error, ErrorKind};
use crate::form::Ty;
use crate::ir::{
    AtomicOp, Kernel, Location, Region, RegionId, Site, SiteId, Space, Stmt, walk_mut,
};

/// CUDA's limit for one thread.
const MAX_LOCAL_BYTES: usize = 512 << 10;
/// Engines recurse over the IR.
const MAX_NESTING: usize = 256;

pub(super) fn lower(def: &KernelDef, flavor: Flavor) -> Result<Kernel, Error> {
    let mut functions = Functions::default();
    let index = functions.index(def.describe);
    let function = Rc::clone(&functions.all[index]);
    let location = function.definition.and_then(|(site, ..)| function.location(site));
    let location =
        location.unwrap_or(Location { file: "", line: 0, column: 0, width: 0, text: "" });
    let sites = vec![Site { location, function: def.name, caller: None }];
    let mut lowerer = Lowerer {
        flavor,
        ir: Emitter::new(def.name, def.options, sites, SiteId(0)),
        frame: Frame::new(index, function, None),
        callers: Vec::new(),
        functions,
        shared: Default::default(),
        routines: Vec::new(),
        allow_race: false,
        racy_regions: Vec::new(),
        cast_align: 1,
        evaluated: 0,
        redirections: 0,
    };
    match lowerer.kernel() {
        Err(Stop::Failed(error)) => Err(error),
        _ => Ok(lowerer.ir.kernel),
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
        passes::simplify(kernel, self.flavor.is_checked(), &[]);
        let mut writes_read_only = false;
        walk_mut(&mut kernel.body, &mut |inst| {
            writes_read_only |= writes_read_only_region(&inst.stmt, &kernel.regions);
            if let Some(access) = inst.stmt.access_mut() {
                access.allow_race |= self.racy_regions.contains(&access.address.region);
            }
        });
        passes::compact(kernel, &mut []);
        // Only a twin that was written by hand gets such code past rustc.
        if writes_read_only {
            return self.unsupported("the code writes through a `&`", "take `&mut`");
        }
        self.check_limits()
    }

    fn check_limits(&self) -> Flow {
        let local = self.ir.kernel.layout(&Space::Local).1;
        if local > MAX_LOCAL_BYTES {
            return self.too_much_local(local);
        }
        let depth = passes::depth(&self.ir.kernel.body);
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

fn writes_read_only_region(stmt: &Stmt, regions: &[Region]) -> bool {
    let access = match stmt {
        Stmt::Store { access, .. } => access,
        Stmt::Atomic { op, access, .. } if *op != AtomicOp::Load => access,
        _ => return false,
    };
    let space = regions.get(access.address.region.index()).map(|region| &region.space);
    matches!(space, Some(Space::Global { writable: false, .. } | Space::Table(_)))
}
