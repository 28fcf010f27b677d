//! Buffers without elements, and elements without bytes.

use gpu_runtime::ErrorKind::{InvalidConfiguration, OutOfBounds, OutOfMemory};
use gpu_runtime::Sampler;
use gpu_runtime::prelude::*;

use crate::increment;
use crate::support::{assert_error, each_engine, simulator};

#[test]
fn every_kind_of_empty_buffer_takes_every_operation() {
    let run = |gpu: &Device| {
        let (stream, other) = (gpu.stream().unwrap(), gpu.zeros(0).unwrap());
        let mut whole = gpu.upload(&[7]).unwrap();
        let mut owned = [gpu.upload(&[]), gpu.uninit(0), gpu.pinned(0)].map(Result::unwrap);
        let (mut end, mut unified) = (whole.view_mut(1..).unwrap(), gpu.unified(&[]).unwrap());
        for empty in owned.iter_mut().chain([&mut *end, &mut *unified]) {
            empty.write(&[]).and(empty.read(&mut [])).and(empty.fill(1)).unwrap();
            empty.copy_from(&other).and(gpu.launch(2, 33, increment(empty))).unwrap();
            stream.write(empty, &[]).and(stream.fill(empty, 1)).unwrap();
            stream.copy(empty, &other).and(stream.launch(2, 33, increment(empty))).unwrap();
            assert_eq!((empty.to_vec().unwrap(), empty.chunks(1).unwrap().len()), (vec![], 0));
            assert!(empty.split_at_mut(0).is_ok_and(|(a, b)| a.is_empty() && b.is_empty()));
        }
        assert_eq!((whole.to_vec().unwrap(), unified.to_vec().unwrap()), (vec![7], vec![]));
    };
    each_engine(|gpu| run(gpu));
    let profiled = simulator().profile(true).build().unwrap();
    run(&profiled);
    assert!(profiled.timeline().is_some());
}

#[test]
fn no_element_of_an_empty_buffer_can_be_reached() {
    #[kernel]
    fn touch(slice: &mut [u32], rows: &Slice2D<u32>, how: u8) {
        match how {
            0 => slice[threadIdx.x] = 1,
            1 => _ = atomic_add(&mut slice[0], 1),
            _ => assert_eq!(rows[0][0], 1),
        }
    }
    #[kernel]
    fn single(_: &u32) {}
    each_engine(|gpu| {
        let mut empty = gpu.zeros(0).unwrap();
        for (how, extent) in [(0, [0, 0]), (1, [0, 0]), (2, [0, 3]), (2, [3, 0])] {
            let mut rows = gpu.upload_pitched(extent, &[]).unwrap();
            assert_eq!(rows.fill(1).and(rows.to_vec()).unwrap(), []);
            assert_error(gpu.launch(1, 32, touch(&mut empty, &rows, how)), OutOfBounds, &[]);
        }
        assert_error(gpu.launch(1, 1, single(&empty)), InvalidConfiguration, &[]);
        assert_eq!(gpu_runtime::tensor::compress::<i8>(&[]).unwrap(), (vec![], vec![]));
        let texture = gpu.texture::<f32, 1>([0], &[], Sampler::default());
        assert_error(texture, InvalidConfiguration, &["[0]"]);
    });
}

#[test]
fn any_allowed_number_of_elements_without_bytes_takes_no_time() {
    #[kernel]
    fn last(units: &mut [()], len: &mut usize) {
        units[units.len() - 1] = ();
        *len = units.len();
    }
    const MOST: usize = (1 << 48) - 1;
    each_engine(|gpu| {
        let (mut units, mut len) = (gpu.zeros::<()>(MOST).unwrap(), gpu.zeros(1).unwrap());
        gpu.launch(1, 1, last(&mut units, &mut len)).unwrap();
        let mut values = units.to_vec().unwrap();
        assert_eq!((values.len(), len.to_vec().unwrap()[0]), (MOST, MOST));
        units.write(&values).and(units.read(&mut values)).and(units.fill(())).unwrap();
        gpu.stream().unwrap().write(&mut units, &values).unwrap();
        let rows = gpu.upload_pitched([1 << 20, 1 << 20], &values[..1 << 40]).unwrap();
        assert_eq!(rows.to_vec().unwrap().len(), 1 << 40);
        assert_error(gpu.zeros::<()>(MOST + 1), OutOfMemory, &["2^48"]);
    });
}
