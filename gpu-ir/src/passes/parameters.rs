//! Leaves a parameter that is indexed at run time with no registers of its own, since a card gets it
//! whole.

use smallvec::smallvec;

use crate::analysis::Regs;
use crate::ir::{Access, Address, Inst, Kernel, ParamKind, Stmt, walk};

/// Those of its scalars that the kernel reads are loaded at the start. Run it after
/// [`compact`](super::compact), which drops the regions that are not accessed.
pub fn load_parameters(kernel: &mut Kernel) {
    let mut read = Regs::new();
    walk(&kernel.body, &mut |inst| inst.stmt.reads(|reg| _ = read.insert(reg)));
    let mut loads = Vec::new();
    for param in 0..kernel.params.len() {
        if let Some(region) = kernel.parameter_region(param)
            && let ParamKind::Value { scalars, .. } = &mut kernel.params[param].kind
        {
            for (offset, reg) in scalars.drain(..).filter(|(_, reg)| read.contains(reg)) {
                let address = Address { region, terms: smallvec![], offset: offset as u64 };
                let access = Access { address, allow_race: false };
                let stmt = Stmt::Load { dsts: smallvec![reg], access };
                loads.push(Inst { site: kernel.site, stmt });
            }
        }
    }
    kernel.body.splice(..0, loads);
}
