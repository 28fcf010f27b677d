//! The sets of workloads, and which of them a command line asks for.

use crate::applications::{APPLICATIONS, HELD_OUT};
use crate::suite::{ADDED, OTHERS, TEN, Workload};

#[derive(Clone, Copy, PartialEq)]
pub enum Set {
    Ten,
    Added,
    Others,
    Applications,
    HeldOut,
}

const SETS: [(Set, &[Workload]); 5] = [
    (Set::Ten, TEN),
    (Set::Added, ADDED),
    (Set::Others, OTHERS),
    (Set::Applications, APPLICATIONS),
    (Set::HeldOut, HELD_OUT),
];

/// The workloads with these names, or all of them if there are no names.
pub fn chosen(names: &[String], held_out: bool) -> Result<Vec<(Set, &'static Workload)>, String> {
    let sets = SETS.into_iter().filter(|&(set, _)| held_out || set != Set::HeldOut);
    let mut all: Vec<_> =
        sets.flat_map(|(set, list)| list.iter().map(move |it| (set, it))).collect();
    let known: Vec<_> = all.iter().map(|(_, workload)| workload.name).collect();
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        let known = known.join(", ");
        return Err(format!("`{name}` is none of {known}; a held-out one needs `--held-out`"));
    }
    all.retain(|(_, workload)| names.is_empty() || names.iter().any(|name| name == workload.name));
    Ok(all)
}
