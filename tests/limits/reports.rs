//! Too much output, and too many findings.

use gpu_runtime::ErrorKind::{Overflow, Panic, Unsupported};
use gpu_runtime::prelude::*;

use crate::support::{assert_error, checked, each_engine, in_own_process, simulator};

#[test]
fn output_past_the_limit_is_counted_and_dropped() {
    #[kernel]
    fn chatter() {
        println!("@{}", blockIdx.x * blockDim.x + threadIdx.x);
    }
    let run = || drop(simulator().checks(false).build().unwrap().launch(70, 1000, chatter()));
    let Some(output) = in_own_process(&[], run) else { return };
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let numbers = out.lines().filter_map(|line| line.split_once('@')?.1.parse::<u32>().ok());
    assert!(numbers.eq(0..65536));
    assert!(err.contains("printed 65536 messages; 4464 more were dropped"), "{err}");
}

#[test]
fn a_message_of_too_many_numbers_is_refused() {
    #[kernel]
    fn dump(all: &[u8; 257]) {
        println!("{all:?}");
    }
    let gpu = Device::new().unwrap();
    let launched = gpu.launch(1, 1, dump(&gpu.zeros(1).unwrap()));
    assert_error(launched, Unsupported, &["257 numbers", "256"]);
}

#[test]
fn a_width_that_rust_refuses_is_a_panic_of_the_thread() {
    #[kernel]
    fn pad(how: u8, count: usize) {
        let value = usize::MAX;
        match how {
            0 => panic!("[{value:0count$}]"),
            1 => panic!("[{:*>1$}]", value, &count),
            2 => panic!("[{} {:.*}]", value, count, 0.5),
            _ => panic!("[{value} {:.digits$}]", 0.5, digits = count),
        }
    }
    let (max, half) = (usize::MAX, format!("{:.21}", 0.5));
    let printed = [format!("[0{max}]"), format!("[*{max}]"), format!("[{max} {half}]")];
    each_engine(|gpu| {
        for how in 0..4 {
            assert_error(gpu.launch(1, 1, pad(how, 21)), Panic, &[&printed[how.min(2) as usize]]);
            assert_error(gpu.launch(1, 1, pad(how, 65536)), Panic, &["is 65536", "65535"]);
        }
    });
}

#[test]
fn findings_past_the_limit_are_counted() {
    #[kernel]
    fn overflows(x: u8) {
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
        let _ =
            [x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x, x + x];
    }
    let parts = ["reports 100 findings; 16 more at other places"];
    let error = assert_error(checked().launch(1, 2, overflows(200)), Overflow, &parts);
    assert_eq!(error.findings().len(), 100);
}
