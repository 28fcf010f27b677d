//! What only a launch can refuse.

use std::ops::{Index, IndexMut};

use gpu_runtime::prelude::*;

use crate::harness::outputs;
use crate::support::{assert_error, each_engine};

#[test]
fn a_huge_local_array_is_refused() {
    #[kernel]
    fn hoard(out: &mut [u8]) {
        let mut all = [0; 1 << 30];
        all[threadIdx.x] = 1;
        out[0] = all[out.len()];
    }
    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, hoard),
            ErrorKind::OutOfResources,
            &["1073741824 bytes", "524288"],
        );
    });
}

#[test]
fn a_host_function_is_never_replaced_by_the_intrinsic_that_it_hides() {
    fn lane_id() -> usize {
        7
    }
    #[kernel]
    fn lanes(out: &mut [usize]) {
        out[0] = lane_id();
    }
    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, lanes),
            ErrorKind::Unsupported,
            &["hides the device function `lane_id`"],
        );
    });
}

#[test]
fn index_never_stands_in_for_index_mut() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct Tracked {
        pair: [u8; 2],
        dirty: bool,
    }
    #[device]
    impl Index<()> for Tracked {
        type Output = [u8; 2];
        fn index(&self, (): ()) -> &[u8; 2] {
            &self.pair
        }
    }
    #[device]
    impl IndexMut<()> for Tracked {
        fn index_mut(&mut self, (): ()) -> &mut [u8; 2] {
            self.dirty = true;
            &mut self.pair
        }
    }
    #[kernel]
    fn reverse<const BORROWED: bool>(out: &mut [Tracked]) {
        if BORROWED { (&mut out[0][()]).reverse() } else { out[0][()].reverse() }
    }
    #[kernel]
    #[allow(clippy::toplevel_ref_arg)]
    fn bound(out: &mut [Tracked]) {
        let ref mut pair = out[0][()];
        pair[0] = 1;
    }
    each_engine(|gpu| {
        assert_error(outputs(gpu, 1, bound).map(drop), ErrorKind::Unsupported, &["`ref mut`"]);
        assert!(outputs(gpu, 1, reverse::<true>).unwrap()[0].dirty);
        let refused = outputs(gpu, 1, reverse::<false>).map(drop);
        assert_error(refused, ErrorKind::Unsupported, &["(&mut out[0][..]).method()"]);
    });
}

#[test]
fn a_renamed_function_of_std_is_never_replaced_by_its_namesake() {
    use std::cmp::max as min;
    #[kernel]
    fn greater(out: &mut [usize]) {
        out[0] = min(1, 2);
    }
    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, greater),
            ErrorKind::Unsupported,
            &["hides the device function `min`"],
        );
    });
}

#[test]
#[allow(non_upper_case_globals)]
fn a_constant_with_the_name_of_a_variant_never_matches_everything() {
    #[derive(Clone, Copy, PartialEq, DeviceCopy)]
    struct Color(usize);
    impl Color {
        const Red: Self = Self(1);
    }
    #[kernel]
    fn is_red(out: &mut [bool]) {
        out[0] = matches!(Color(threadIdx.x), Color::Red);
    }
    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, is_red),
            ErrorKind::Unsupported,
            &["not a variant", "in capitals"],
        );
    });
}

#[test]
fn a_host_function_of_a_type_is_never_replaced_by_that_of_a_trait() {
    #[derive(Clone, Copy, Debug, Default, DeviceCopy)]
    struct Gain(u8);
    impl Gain {
        fn default() -> Self {
            Self(1)
        }
    }
    #[kernel]
    fn reset(out: &mut [Gain]) {
        out[0] = Gain::default();
    }
    each_engine(|gpu| {
        assert_error(
            outputs(gpu, 1, reset),
            ErrorKind::Unsupported,
            &["hides the device function `default`"],
        );
    });
}
