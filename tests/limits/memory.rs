//! Buffers that fit the simulated card, but not the host.

use gpu_runtime::ErrorKind::OutOfMemory;
use gpu_runtime::Properties;
use gpu_runtime::prelude::*;

use crate::support::{assert_error, in_own_process, simulator};

fn boundless() -> Device {
    let mut card = Properties::named("h100").unwrap();
    card.global_memory = usize::MAX;
    Device::builder().model(card).build().unwrap()
}

/// The buffers are never touched, so they cost nothing but the process's allowance.
#[test]
fn buffers_of_all_devices_together_take_no_more_than_the_host_has() {
    in_own_process(&[], || {
        const GIB: usize = 1 << 30;
        let (gpu, other) = (boundless(), boundless());
        // No host that runs this has 32 TiB, but an address space does.
        let held: Vec<_> = (0..32 << 10).map_while(|_| gpu.zeros::<u8>(GIB).ok()).collect();
        let parts = ["the host has no room"];
        assert_error(other.zeros::<u8>(GIB), OutOfMemory, &parts);
        assert_error(other.pinned::<u8>(GIB), OutOfMemory, &parts);
        assert_error(held[0].to_vec().map(drop), OutOfMemory, &parts);
        drop(held);
        assert_eq!(other.zeros::<u8>(GIB).unwrap().len(), GIB);
        assert_eq!(gpu.memory().unwrap().free, usize::MAX);
    });
}

#[test]
fn an_array_that_is_broadcast_to_a_huge_shape_is_refused() {
    let (gpu, one) = (boundless(), ndarray::arr0(1_u8));
    let huge = one.broadcast((1 << 30, 1 << 30)).unwrap();
    assert_error(gpu.upload_array(&huge), OutOfMemory, &["the host has no room"]);
    assert_error(gpu.upload_array2(&huge), OutOfMemory, &["the host has no room"]);
}

#[test]
fn too_much_pinned_memory_is_the_fault_of_the_host_and_not_of_the_card() {
    let result = simulator().build().unwrap().pinned::<u64>(usize::MAX / 2);
    assert_error(result, ErrorKind::OutOfMemory, &["the host has no room"]);
}
