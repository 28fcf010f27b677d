//! Histograms, against a loop that counts.

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{Binning, ByValue, Evenly, histogram};

use crate::inputs::{Affine, assert_same, lengths, random};
use crate::support::each_engine;

/// Some values are below the bins and some above, and the bins do not start at zero.
pub fn check(gpu: &Device, len: usize, bins: usize) {
    let values = random(len + 1, |rng| rng.i32(-3..bins as i32 + 3));
    let (input, mut counts) = (gpu.upload(&values).unwrap(), gpu.upload(&vec![9; bins]).unwrap());
    histogram(gpu, &input.view(1..).unwrap(), &mut counts, ByValue).unwrap();
    let mut expected = vec![0_u32; bins];
    for &value in values[1..].iter().filter(|&&value| (0..bins as i32).contains(&value)) {
        expected[value as usize] += 1;
    }
    assert_same(&counts.to_vec().unwrap(), &expected);
}

#[test]
fn any_number_of_elements_goes_into_any_number_of_bins() {
    each_engine(|gpu| {
        for len in lengths(gpu, &[0, 1, 2048, 5000]) {
            [0, 1, 300, 8192, 8193].into_iter().for_each(|bins| check(gpu, len, bins));
        }
    });
}

#[test]
fn even_bins_include_their_lower_edge() {
    let below_one = 1.0_f32.next_down();
    let floats = [-1.0, -0.5, -0.0, 0.49, 0.5, below_one, 1.0, -1.1, f32::NAN, f32::INFINITY];
    let whole: Vec<u8> = (0..=255).collect();
    each_engine(|gpu| {
        let (input, mut bins) = (gpu.upload(&floats).unwrap(), gpu.uninit::<u64>(4).unwrap());
        let ranges =
            [(-1.0..1.0, [1, 1, 2, 2]), (f32::MIN..f32::MAX, [0, 0, 8, 0]), (1.0..1.0, [0; 4])];
        for (range, expected) in ranges {
            histogram(&**gpu, &input, &mut bins, Evenly::over(range)).unwrap();
            assert_eq!(bins.to_vec().unwrap(), expected);
        }
        let (input, mut bins) = (gpu.upload(&whole).unwrap(), gpu.uninit::<usize>(49).unwrap());
        histogram(&**gpu, &input, &mut bins, Evenly::over(10.0..157.0)).unwrap();
        assert_eq!(bins.to_vec().unwrap(), [3; 49]);
    });
}

#[test]
fn a_user_chooses_the_bins() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct ShiftOfLarge(u16);

    #[device]
    impl Binning<Affine> for ShiftOfLarge {
        fn bin(self, map: Affine, bins: usize) -> Option<usize> {
            (map.scale > self.0).then_some(map.shift as usize % bins)
        }
    }
    let (maps, mut expected) = (random(3000, Affine::random), [0_u32; 7]);
    maps.iter().filter(|map| map.scale > 999).for_each(|map| expected[map.shift as usize % 7] += 1);
    each_engine(|gpu| {
        let (input, mut bins) = (gpu.upload(&maps).unwrap(), gpu.uninit::<u32>(7).unwrap());
        histogram(&**gpu, &input, &mut bins, ShiftOfLarge(999)).unwrap();
        assert_eq!(bins.to_vec().unwrap(), expected);
    });
}
