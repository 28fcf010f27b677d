//! Rewrites what a card's threads do beside each other into what threads in lockstep can do.
//!
//! This comes before the optimiser, which then sees only loads, stores and barriers.

mod copies;
pub mod positions;
mod waits;

use crate::ir::{Body, Builder, Inst, Kernel, Reach, Stmt, contains};

/// The kernel as the native engine takes it, or `None` if it takes it as it is.
pub fn adapt(kernel: &Kernel) -> Option<Kernel> {
    let needs_it = |stmt: &Stmt| match stmt {
        Stmt::Unit(call) => !copies::is_native(call.op),
        Stmt::Barrier { reach, .. } => *reach != Reach::Block,
        _ => false,
    };
    contains(&kernel.body, &needs_it).then(|| {
        let mut kernel = kernel.clone();
        copies::make_synchronous(&mut kernel);
        waits::make_barriers(&mut kernel);
        positions::record(&mut kernel);
        kernel
    })
}

/// Gives `replace` each statement, after those that it holds, to append what stands for it.
fn rewrite(kernel: &mut Kernel, replace: &mut dyn FnMut(&mut Builder<'_>, &mut u32, Stmt)) {
    fn visit(body: &mut Body, replace: &mut dyn FnMut(&mut Body, Inst)) {
        for mut inst in std::mem::take(body) {
            inst.stmt.bodies_mut().for_each(|inner| visit(inner, replace));
            replace(body, inst);
        }
    }

    let Kernel { body, regs, labels, .. } = kernel;
    visit(body, &mut |body, Inst { site, stmt }| {
        replace(&mut Builder { regs, body, site }, labels, stmt);
    });
}

/// The statements that `build` appends.
fn nested(outer: &mut Builder<'_>, build: impl FnOnce(&mut Builder<'_>)) -> Body {
    let mut body = Body::new();
    build(&mut Builder { regs: outer.regs, body: &mut body, site: outer.site });
    body
}
