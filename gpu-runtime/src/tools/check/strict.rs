//! What a strict device checks: the kernel without its `#[allow_race]`.

use std::sync::Arc;

use crate::ir::{Kernel, Stmt, contains, walk_mut};
use crate::launch::cache;

pub(crate) fn without_allowed_races(kernel: &Arc<Kernel>) -> Arc<Kernel> {
    #[derive(PartialEq)]
    struct Strict;

    cache::get(kernel, Strict, || {
        let allows_race = |stmt: &Stmt| stmt.access().is_some_and(|access| access.allow_race);
        if !contains(&kernel.body, &allows_race) {
            return Arc::clone(kernel);
        }
        let mut kernel = Kernel::clone(kernel);
        walk_mut(&mut kernel.body, &mut |inst| {
            if let Some(access) = inst.stmt.access_mut() {
                access.allow_race = false;
            }
        });
        Arc::new(kernel)
    })
}
