//! Threads that walk data of their own, and rows that end in the middle of a warp.

use gpu_runtime::prelude::*;

use crate::support::{assert_error, each_engine, each_simulated};

#[kernel]
fn list_sums(starts: &[u32], links: &[u32], values: &[f32], out: &mut [f32]) {
    let row = blockIdx.x * blockDim.x + threadIdx.x;
    if row < out.len() {
        let (mut sum, mut most) = (0.0, 0.0);
        for at in starts[row] as usize..starts[row + 1] as usize {
            let value = values[links[at] as usize];
            sum += value;
            most = if value > most { value } else { most };
        }
        out[row] = sum - most;
    }
}

/// Row `r` has `r % 7` links.
fn starts(rows: u32) -> Vec<u32> {
    (0..=rows).map(|row| (0..row).map(|earlier| earlier % 7).sum()).collect()
}

#[test]
fn lists_of_different_lengths_are_walked_to_their_ends() {
    let starts = starts(75);
    let links = Vec::from_iter((0..starts[75]).map(|at| at * 13 % 50));
    let values = Vec::from_iter((0..50).map(|it| it as f32));
    let expected = Vec::from_iter(starts.windows(2).map(|ends| {
        let own = &links[ends[0] as usize..ends[1] as usize];
        (own.iter().sum::<u32>() - own.iter().max().unwrap_or(&0)) as f32
    }));
    each_engine(|gpu| {
        let [starts, links] = [&starts, &links].map(|it| gpu.upload(it).unwrap());
        let (values, mut out) = (gpu.upload(&values).unwrap(), gpu.zeros(75).unwrap());
        gpu.launch(2, 40, list_sums(&starts, &links, &values, &mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap(), expected);
    });
}

#[test]
fn of_the_threads_that_fail_in_their_lists_the_one_with_the_fewest_steps_is_reported() {
    let starts = starts(32);
    let mut links = vec![0; starts[32] as usize];
    (links[starts[5] as usize + 3], links[starts[27] as usize + 1]) = (60, 70);
    each_simulated(|gpu| {
        let [starts, links] = [&starts, &links].map(|it| gpu.upload(it).unwrap());
        let (values, mut out) = (gpu.zeros(50).unwrap(), gpu.zeros(32).unwrap());
        let failed = gpu.launch(1, 32, list_sums(&starts, &links, &values, &mut out));
        assert_error(failed, ErrorKind::OutOfBounds, &["thread (27, 0, 0)", "index 70"]);
    });
}

#[test]
fn a_window_of_an_image_is_read_whatever_its_width() {
    #[kernel]
    fn crop(width: usize, pitch: usize, image: &[u16], rows: &[u32], out: &mut [u32]) {
        let i = blockIdx.x * blockDim.x + threadIdx.x;
        if i < out.len() && !i.is_multiple_of(11) {
            out[i] = u32::from(image[i / width * pitch + i % width]) + rows[i / width];
        }
    }

    each_engine(|gpu| {
        for (width, pitch) in [(3, 5), (13, 13), (18, 40), (33, 1000), (47, 2)] {
            let image = Vec::from_iter(0..(4 * pitch + width) as u16);
            let rows = [0, 1, 2, 3, 4].map(|row| row << 20);
            let mut out = gpu.zeros(5 * width).unwrap();
            let (image, rows) = (gpu.upload(&image).unwrap(), gpu.upload(&rows).unwrap());
            gpu.launch(4, 64, crop(width, pitch, &image, &rows, &mut out)).unwrap();
            let pixel = |i: usize| (i / width * pitch + i % width + ((i / width) << 20)) as u32;
            let expected = (0..5 * width).map(|i| if i % 11 == 0 { 0 } else { pixel(i) });
            assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected), "{width} of {pitch}");
        }
    });
}
