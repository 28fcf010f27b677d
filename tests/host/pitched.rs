//! Buffers of two and three dimensions.

use gpu_runtime::ErrorKind::{InvalidConfiguration, OutOfBounds, OutOfMemory};
use gpu_runtime::prelude::*;

use crate::support::{assert_error, each_engine};

#[kernel]
pub fn transpose(input: &Slice2D<i32>, output: &mut Slice2D<i32>) {
    let (x, y) = (threadIdx.x, threadIdx.y);
    if x < input.width() && y < input.height() {
        output[x][y] = input[y][x];
    }
}

#[kernel]
pub fn number(volume: &mut Slice3D<i32>) {
    let (x, y, z) = (threadIdx.x, threadIdx.y, threadIdx.z);
    volume[z][y][x] += (1000 * volume.depth() + 100 * z + 10 * y + x) as i32;
}

#[test]
fn kernels_index_rows_and_columns_and_the_host_sees_no_padding() {
    each_engine(|gpu| {
        let input = gpu.upload_pitched([3, 2], &[1, 2, 3, 4, 5, 6]).unwrap();
        let mut output = gpu.uninit_pitched([2, 3]).unwrap();
        gpu.launch(1, (4, 4), transpose(&input, &mut output)).unwrap();
        assert_eq!(output.to_vec().unwrap(), [1, 4, 2, 5, 3, 6]);
        assert_eq!(output.row(1).unwrap().to_vec().unwrap(), [2, 5]);
    });
}

/// `global_wraps_to_next_row` of `sanitizer.csv`, with rows that have no padding between them.
#[test]
fn a_column_that_wraps_into_the_next_row_is_out_of_bounds() {
    #[kernel]
    fn right_neighbour(input: &Slice2D<i32>, output: &mut Slice2D<i32>) {
        let (x, y) = (threadIdx.x, threadIdx.y);
        if y < 7 {
            output[y][x] = input[y][x + 1];
        }
    }
    each_engine(|gpu| {
        let [input, mut output] = [(); 2].map(|()| gpu.zeros_pitched([128, 8]).unwrap());
        assert_eq!(input.pitch(), input.width());
        let launched = gpu.launch(1, (128, 8), right_neighbour(&input, &mut output));
        assert_error(launched, OutOfBounds, &["input[y][x + 1]", "128"]);
    });
}

#[test]
fn each_of_three_dimensions_is_checked() {
    each_engine(|gpu| {
        let mut volume = gpu.zeros_pitched([2, 1, 3]).unwrap();
        gpu.launch(1, (2, 1, 3), number(&mut volume)).unwrap();
        assert_eq!(volume.to_vec().unwrap(), [3000, 3001, 3100, 3101, 3200, 3201]);
        for block in [(3, 1, 1), (1, 2, 1), (1, 1, 4)] {
            assert_error(gpu.launch(1, block, number(&mut volume)), OutOfBounds, &[]);
        }
    });
}

#[test]
fn rows_of_any_element_are_aligned_and_survive_copies() {
    let gpu = Device::new().unwrap();
    for extent @ [width, height, depth] in [[0, 3, 2], [5, 0, 1], [1, 1, 1], [513, 9, 5]] {
        let values: Vec<_> = (0..width * height * depth).map(|i| [i as u16; 3]).collect();
        let (source, mut copy) =
            (gpu.upload_pitched(extent, &values), gpu.zeros_pitched(extent).unwrap());
        copy.copy_from(&source.unwrap()).unwrap();
        assert!(copy.pitch() >= width && (copy.pitch() * 6).is_multiple_of(512));
        assert!(copy.to_vec().unwrap() == values);
    }
}

#[test]
fn a_stream_fills_and_copies_rows_with_their_padding() {
    let gpu = Device::new().unwrap();
    let [mut from, mut to] = [(); 2].map(|()| gpu.uninit_pitched::<u16, 2>([5, 3]).unwrap());
    let stream = gpu.stream().unwrap();
    stream.fill(&mut from.padded_mut(), 7).unwrap();
    stream.copy(&mut to.padded_mut(), from.padded()).unwrap();
    assert_eq!((to.to_vec().unwrap(), to.padded().len()), (vec![7; 15], 3 * to.pitch()));
}

#[test]
fn bad_extents_are_errors() {
    let (gpu, most) = (Device::new().unwrap(), usize::MAX);
    assert_error(gpu.upload_pitched([2, 2], &[1u8; 3]), InvalidConfiguration, &["3 elements"]);
    assert_error(gpu.zeros_pitched::<u8, 2>([most, most]), OutOfMemory, &[]);
    assert_error(gpu.zeros_pitched::<u8, 3>([0, most, most]), InvalidConfiguration, &["extent"]);
    let [mut wide, tall] =
        [[3, 2], [2, 3]].map(|extent| gpu.zeros_pitched::<u8, 2>(extent).unwrap());
    assert_error(wide.copy_from(&tall), InvalidConfiguration, &["[2, 3]", "[3, 2]"]);
    assert_error(wide.row(2), OutOfBounds, &["row 2"]);
}

#[test]
fn values_that_do_not_fill_an_extent_are_refused_with_it() {
    each_engine(|gpu| {
        let parts = ["the extent [3, 2] has 6 positions, and cannot take 5"];
        assert_error(gpu.upload_pitched([3, 2], &[0; 5]), InvalidConfiguration, &parts);
        assert_error(
            gpu.zeros_pitched([3, 2]).unwrap().write(&[0; 5]),
            InvalidConfiguration,
            &parts,
        );
        assert_error(
            gpu.texture([3, 2], &[0.0; 5], Default::default()),
            InvalidConfiguration,
            &parts,
        );
    });
}
