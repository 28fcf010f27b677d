//! Other schedules start from the buffers as they were, and leave no trace in them.

use gpu_runtime::prelude::*;

use crate::support::simulator;

#[test]
fn every_run_starts_afresh_and_only_the_first_counts() {
    #[kernel]
    fn draw(next: &mut usize, slots: &mut [usize]) {
        let slot = atomic_add(next, 1) * 700;
        assert_eq!(slots[slot], slot + 3);
        slots[slot] = blockIdx.x;
    }
    let gpu = simulator().checks(true).build().unwrap();
    let mut expected = Vec::from_iter(0..30_000);
    let (mut next, mut slots) = (gpu.upload(&[2]).unwrap(), gpu.upload(&expected).unwrap());
    let report = gpu.launch(40, 1, draw(&mut next, &mut slots.view_mut(3..).unwrap())).unwrap();
    assert!(report.coverage().unwrap().schedules() > 10);
    for block in 0..40 {
        expected[3 + (2 + block) * 700] = block;
    }
    assert_eq!((next.to_vec().unwrap(), slots.to_vec().unwrap()), (vec![42], expected));
}

#[test]
fn what_the_first_run_wrote_is_unwritten_again_in_the_others() {
    #[kernel]
    fn fill_if_first(next: &mut u32, cells: &mut [u32], out: &mut u32) {
        let ticket = atomic_add(next, 1);
        if blockIdx.x == 0 && ticket == 0 {
            cells[0] = 1;
        }
        if blockIdx.x == 0 {
            *out = cells[0];
        }
    }
    let gpu = simulator().checks(true).build().unwrap();
    let [mut next, mut out] = [(); 2].map(|()| gpu.zeros(1).unwrap());
    let error = gpu.launch(2, 1, fill_if_first(&mut next, &mut gpu.uninit(1).unwrap(), &mut out));
    assert_eq!(error.unwrap_err().kind(), gpu_runtime::ErrorKind::UninitializedRead);
    assert_eq!(out.to_vec().unwrap(), [1]);
}

#[test]
fn a_launch_on_a_stream_explores_too() {
    use crate::locks::{LOAD_THEN_STORE, spin_lock};
    let gpu = simulator().checks(true).build().unwrap();
    let [mut sync, mut data] = [(); 2].map(|()| gpu.zeros(1).unwrap());
    let stream = gpu.stream().unwrap();
    stream.launch(2, 1, spin_lock(crate::CORRECT, &mut sync, &mut data)).unwrap();
    stream.synchronize().unwrap();
    stream.launch(2, 1, spin_lock(LOAD_THEN_STORE, &mut sync, &mut data)).unwrap();
    assert!(stream.synchronize().unwrap_err().findings()[0].seed().is_some());
}
