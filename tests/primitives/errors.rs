//! What the primitives refuse, and what they say.

use gpu_runtime::Properties;
use gpu_runtime::prelude::*;
use gpu_runtime::primitives::{
    ByValue, Operator, Sum, compact, exclusive_scan, histogram, inclusive_scan, reduce,
    reduce_into, sort, sort_by_key,
};

use crate::inputs::Below;
use crate::support::{assert_error, each_engine, simulator};

const INVALID: ErrorKind = ErrorKind::InvalidConfiguration;

#[test]
fn lengths_must_fit() {
    each_engine(|gpu| {
        let gpu = &**gpu;
        let (mut three, mut two) = (gpu.upload(&[3, 2, 1]).unwrap(), gpu.zeros(2).unwrap());
        let says = ["`inclusive_scan` got 3 elements in `input` but 2 in `output`"];
        assert_error(inclusive_scan(gpu, &three, &mut two, Sum), INVALID, &says);
        assert_error(reduce_into(gpu, &three, &mut two, Sum), INVALID, &["2 elements in `total`"]);

        let mut keys = gpu.zeros::<i16>(2).unwrap();
        let says = ["2 elements in `keys` but 3 in `values`"];
        assert_error(sort_by_key(gpu, &mut keys, &mut three), INVALID, &says);
        let says = ["keeps 3 elements, but `output` has 2"];
        assert_error(compact(gpu, &three, &mut two, Below(9)), INVALID, &says);
        assert_eq!(two.to_vec().unwrap(), [0_u32; 2]);
    });
}

#[test]
fn each_buffer_must_be_on_the_device_even_if_it_is_empty() {
    let other = simulator().name("t4").build().unwrap();
    each_engine(|gpu| {
        let (gpu, stream) = (&**gpu, gpu.stream().unwrap());
        let (own, foreign) = (&mut gpu.zeros::<u32>(0).unwrap(), &mut other.zeros(0).unwrap());
        let results = [
            ("`input` of `reduce`", reduce(gpu, foreign, Sum).map(drop)),
            ("`total` of `reduce_into`", reduce_into(&stream, own, foreign, Sum)),
            ("`input` of `inclusive_scan`", inclusive_scan(gpu, foreign, own, Sum)),
            ("`output` of `exclusive_scan`", exclusive_scan(&stream, own, foreign, Sum)),
            ("`keys` of `sort`", sort(gpu, foreign)),
            ("`values` of `sort_by_key`", sort_by_key(gpu, own, foreign)),
            ("`output` of `compact`", compact(gpu, own, foreign, Below(1)).map(drop)),
            ("`bins` of `histogram`", histogram(gpu, own, foreign, ByValue)),
        ];
        for (buffer, result) in results {
            assert_error(result, INVALID, &[buffer, "wrong device", "T4"]);
        }
    });
}

#[test]
fn a_sort_without_room_for_scratch_leaves_the_keys() {
    let mut card = Properties::named("t4").unwrap();
    card.global_memory = 6000;
    let gpu = simulator().model(card).build().unwrap();
    let values: Vec<u32> = (0..1000).rev().collect();
    let mut keys = gpu.upload(&values).unwrap();
    assert_error(sort(&gpu, &mut keys), ErrorKind::OutOfMemory, &["4000 bytes", "scratch"]);
    assert_eq!(keys.to_vec().unwrap(), values);
}

#[test]
fn bins_must_be_able_to_count_every_element() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct First;

    #[device]
    impl gpu_runtime::primitives::Binning<()> for First {
        fn bin(self, (): (), _: usize) -> Option<usize> {
            Some(0)
        }
    }
    each_engine(|gpu| {
        let (input, mut bins) = (gpu.zeros(1 << 32).unwrap(), gpu.zeros::<u32>(1).unwrap());
        assert_error(histogram(&**gpu, &input, &mut bins, First), INVALID, &["4294967296", "u64"]);
        histogram(&**gpu, &input.view(..3000).unwrap(), &mut bins, First).unwrap();
        assert_eq!(bins.to_vec().unwrap(), [3000]);
    });
}

#[test]
fn a_panic_in_an_operator_comes_back_with_its_line() {
    #[derive(Clone, Copy, DeviceCopy)]
    struct CheckedSum;

    #[device]
    impl Operator<u8> for CheckedSum {
        fn identity(self) -> u8 {
            0
        }

        fn combine(self, a: u8, b: u8) -> u8 {
            a.checked_add(b).expect("the sum is too large")
        }
    }
    each_engine(|gpu| {
        let input = gpu.upload(&[1; 300]).unwrap();
        let says = ["the sum is too large", "errors.rs"];
        assert_error(reduce(&**gpu, &input, CheckedSum), ErrorKind::Panic, &says);
        assert_error(reduce(&gpu.stream().unwrap(), &input, CheckedSum), ErrorKind::Panic, &says);
        assert_eq!(reduce(&**gpu, &input.view(..255).unwrap(), CheckedSum).unwrap(), 255);
    });
}
