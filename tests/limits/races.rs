//! Races give unspecified values, but stay inside their buffers. Run these under valgrind too.

use gpu_runtime::prelude::*;

use crate::support::{simulated_engines, unchecked};

const GUARD: u8 = 0xA5;

/// Each thread spoils indices that other blocks are just testing and using.
#[kernel]
fn scatter(indices: &mut [usize], cells: &mut [u8], tested: bool) {
    #[shared]
    let mut tile: [u8; 61];
    let t = threadIdx.x;
    for round in 0..40 {
        let own = (t * 7 + round + blockIdx.x) % indices.len();
        let at = indices[t % indices.len()];
        if !tested || at < cells.len() {
            tile[at] += 1;
            cells[at] = tile[own] ^ cells[cells.len() - 1 - at];
        }
        indices[own] = [own, cells.len(), cells.len() + own, usize::MAX - own][(t + round) % 4];
    }
}

#[test]
fn racing_blocks_and_streams_write_nothing_outside_a_view() {
    for gpu in simulated_engines().into_iter().map(unchecked) {
        let streams = [gpu.stream().unwrap(), gpu.stream().unwrap()];
        let mut whole = gpu.upload(&[GUARD; 3 * 61]).unwrap();
        for tested in [true, false] {
            let (mut indices, mut cells) =
                (gpu.zeros(61).unwrap(), whole.view_mut(61..122).unwrap());
            for stream in streams.iter().cycle().take(6) {
                stream.launch(16, 70, scatter(&mut indices, &mut cells, tested)).unwrap();
                stream.fill(&mut indices, 1).unwrap();
            }
            // The queued work must keep it alive.
            drop(indices);
            for stream in &streams {
                let fault = stream.synchronize().err().map(|error| error.kind());
                assert_eq!(fault, (!tested).then_some(ErrorKind::OutOfBounds));
            }
        }
        let bytes = whole.to_vec().unwrap();
        assert_eq!((&bytes[..61], &bytes[122..]), (&[GUARD; 61][..], &[GUARD; 61][..]));
        assert_ne!(bytes[61..122], [GUARD; 61]);
    }
}
