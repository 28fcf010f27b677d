//! Kernels that are too long, too deep or too large.

use gpu_runtime::ErrorKind::{OutOfResources, Unsupported};
use gpu_runtime::prelude::*;

use crate::support::{assert_error, each_engine, simulator};

#[test]
fn a_kernel_that_unrolls_to_too_many_operations_is_refused() {
    #[kernel]
    fn copies(rows: &mut [[u32; 256]]) {
        #[unroll]
        for i in 0..1024 {
            rows[i] = rows[i + 1];
            rows[i + 2] = rows[i + 3];
            rows[i + 4] = rows[i + 5];
        }
    }
    let gpu = Device::new().unwrap();
    let launched = gpu.launch(1, 1, copies(&mut gpu.zeros(0).unwrap()));
    assert_error(launched, OutOfResources, &["more than 1000000 operations"]);
}

#[test]
fn a_billion_unrolled_iterations_that_do_nothing_take_no_time() {
    #[kernel]
    fn idle() {
        #[unroll]
        for _ in 0..1000 {
            #[unroll]
            for _ in 0..1000 {
                #[unroll]
                for _ in 0..1000 {}
            }
        }
    }
    Device::new().unwrap().launch(1, 1, idle()).unwrap();
}

#[test]
fn a_billion_calls_that_do_nothing_are_refused() {
    macro_rules! tenfold {
        ($last:ident) => {
            #[device]
            fn $last() {}
        };
        ($name:ident $f:ident $($rest:ident)*) => {
            #[device]
            fn $name() {
                let _ = ($f(), $f(), $f(), $f(), $f(), $f(), $f(), $f(), $f(), $f());
            }
            tenfold!($f $($rest)*);
        };
    }
    tenfold!(billion t8 t7 t6 t5 t4 t3 t2 t1 one);
    #[kernel]
    fn idle() {
        billion();
    }
    let launched = Device::new().unwrap().launch(1, 1, idle());
    assert_error(launched, OutOfResources, &["more than 2000000 expressions"]);
}

/// Defines functions that each call the next inside eight branches.
macro_rules! nested {
    ($last:ident) => {
        #[device]
        fn $last(_: &mut u32, _: u32) {}
    };
    ($name:ident $next:ident $($rest:ident)*) => {
        #[device]
        #[rustfmt::skip]
        fn $name(n: &mut u32, most: u32) {
            if *n < most { *n += 1; if *n < most { *n += 1; if *n < most { *n += 1;
            if *n < most { *n += 1; if *n < most { *n += 1; if *n < most { *n += 1;
            if *n < most { *n += 1; if *n < most { *n += 1; $next(n, most) } } } } } } } }
        }
        nested!($next $($rest)*);
    };
}

nested!(too_deep b deepest d e f g h i j k l m o p q r s t u v w x y z a2 b2 c2 d2 e2 f2 g2 h2 end);

#[test]
fn branches_nest_248_deep_on_a_small_stack_but_not_264() {
    #[kernel]
    fn count<const TOO_DEEP: bool>(out: &mut [u32]) {
        let (n, most) = (&mut out[threadIdx.x], threadIdx.x as u32 * 10);
        if TOO_DEEP { too_deep(n, most) } else { deepest(n, most) }
    }
    let run = || {
        each_engine(|gpu| {
            let mut out = gpu.zeros(32).unwrap();
            gpu.launch(1, 32, count::<false>(&mut out)).unwrap();
            assert!(out.to_vec().unwrap().into_iter().eq((0..32).map(|t| (t * 10).min(248))));
        });
        let gpu = simulator().profile(true).build().unwrap();
        let mut out = gpu.zeros(32).unwrap();
        assert!(gpu.launch(1, 32, count::<false>(&mut out)).unwrap().profile().is_some());
        // An unoptimised build takes several times the stack of this one.
        let source = || count::<false>(&mut out).cuda_source();
        let source = std::thread::scope(|scope| {
            let builder = std::thread::Builder::new().stack_size(128 << 10);
            builder.spawn_scoped(scope, source).unwrap().join().unwrap()
        });
        assert!(source.contains("__global__"));
        let parts = ["nest 264 deep", "256"];
        assert_error(gpu.launch(1, 32, count::<true>(&mut out)), Unsupported, &parts);
    };
    // As much as Windows gives the main thread.
    std::thread::Builder::new().stack_size(1 << 20).spawn(run).unwrap().join().unwrap();
}

#[test]
fn local_arrays_may_take_512_kib_together() {
    #[kernel]
    fn hoard<const N: usize>(out: &mut [usize]) {
        let (mut first, mut second) = ([1_usize; 32768], [2_usize; N]);
        (first[out[0]], second[out[0]]) = (10, 20);
        out[0] = first[out[1]] + second[out[0]];
    }
    each_engine(|gpu| {
        let mut out = gpu.upload(&[32767, 0]).unwrap();
        gpu.launch(1, 1, hoard::<32768>(&mut out)).unwrap();
        assert_eq!(out.to_vec().unwrap()[0], 21);
        let launched = gpu.launch(1, 1, hoard::<32769>(&mut out));
        assert_error(launched, OutOfResources, &["524296 bytes", "524288"]);
        let launched = gpu.launch(1, 1, hoard::<{ 1 << 40 }>(&mut out));
        assert_error(launched, OutOfResources, &["524288"]);
    });
}

#[test]
fn a_variant_that_is_never_made_counts_too() {
    #[derive(Clone, Copy, DeviceCopy)]
    #[expect(clippy::large_enum_variant)]
    enum Either {
        Small(u8),
        Huge([u8; 1 << 36]),
    }
    #[kernel]
    fn small(out: &mut u8) {
        if let Either::Small(value) = Either::Small(1) {
            *out = value;
        }
    }
    let gpu = Device::new().unwrap();
    let launched = gpu.launch(1, 1, small(&mut gpu.zeros(1).unwrap()));
    assert_error(launched, OutOfResources, &["68719476736 bytes"]);
}
