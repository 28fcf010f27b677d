//! No fault goes unseen, and each is seen once.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};

use gpu_runtime::ErrorKind::{InvalidConfiguration, OutOfBounds, Panic};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Stream};

use crate::support::{assert_error, each_engine, in_own_process, simulator};
use crate::{hold, increment, streams, zeros};

/// Queues a launch that leaves its buffers, and gives the one that it writes.
fn fail(gpu: &Device, stream: &Stream) -> Buffer<u32> {
    let [input, mut output] = zeros(gpu, 1);
    stream.launch(1, 2, increment(&input, &mut output)).unwrap();
    output
}

#[test]
fn a_bad_configuration_fails_at_the_call_and_leaves_nothing_behind() {
    each_engine(|gpu| {
        let ([stream], [a, mut b]) = (streams(gpu), zeros(gpu, 1));
        let [x, mut y] = zeros(&simulator().build().unwrap(), 1);
        assert_error(stream.launch(1, 2000, increment(&a, &mut b)), InvalidConfiguration, &[]);
        assert_error(stream.write(&mut b, &[1, 2]), InvalidConfiguration, &["2 elements"]);
        assert_error(stream.fill(&mut y, 1), InvalidConfiguration, &["wrong device"]);
        assert_error(stream.copy(&mut y, &x), InvalidConfiguration, &["wrong device"]);
        assert_eq!(stream.synchronize(), Ok(()));
    });
}

#[test]
fn the_error_of_a_launch_names_its_line_and_main_says_error_once() {
    each_engine(|gpu| {
        let ([stream], [a, mut b]) = (streams(gpu), zeros(gpu, 32));
        let results = [
            (gpu.launch(1, 2048, increment(&a, &mut b)).map(drop), line!()),
            (gpu.launch(2, 32, increment(&a, &mut b)).map(drop), line!()),
            (stream.launch(0, 32, increment(&a, &mut b)), line!()),
        ];
        for (result, line) in results {
            let error = result.unwrap_err();
            assert!(
                error.to_string().contains(&format!("launched at {}:{line}:", file!())),
                "{error}"
            );
            assert_eq!(format!("error: {error:?}"), error.to_string());
        }
    });
}

#[test]
fn every_kind_of_wait_returns_a_fault_once_and_names_its_launch() {
    type Wait = fn(&Device, &Stream, &mut Buffer<u32>) -> Result<(), Error>;
    let waits: [Wait; 7] = [
        |_, stream, _| stream.synchronize(),
        |gpu, _, _| gpu.synchronize(),
        |_, stream, _| stream.record()?.synchronize(),
        |_, _, buffer| buffer.to_vec().map(drop),
        |_, _, buffer| buffer.fill(0),
        |gpu, _, buffer| gpu.launch(1, 1, increment(buffer, &mut gpu.zeros(1)?)).map(drop),
        |gpu, stream, _| {
            let follower = gpu.stream()?;
            follower.wait(&stream.record()?)?;
            follower.synchronize()
        },
    ];
    each_engine(|gpu| {
        for wait in waits {
            let ([stream], [mut earlier]) = (streams(gpu), zeros(gpu, 1));
            stream.fill(&mut earlier, 1).unwrap();
            let mut buffer = fail(gpu, &stream);
            assert_eq!(earlier.to_vec(), Ok(vec![1]));
            let parts = ["kernel `increment` on stream", "operation 2", "faults.rs:"];
            assert_error(wait(gpu, &stream, &mut buffer), OutOfBounds, &parts);
            assert_eq!(wait(gpu, &stream, &mut buffer), Ok(()));
        }
    });
}

#[test]
fn work_goes_on_after_faults_and_all_of_them_are_counted() {
    each_engine(|gpu| {
        let ([stream], [mut last]) = (streams(gpu), zeros(gpu, 1));
        stream.callback(|| panic!("number {}", 7)).unwrap();
        (0..10).for_each(|_| drop(fail(gpu, &stream)));
        stream.fill(&mut last, 9).unwrap();
        let parts = ["callback: number 7", "out of bounds", "in 10 launches"];
        assert_eq!(assert_error(stream.synchronize(), Panic, &parts).findings().len(), 2);
        assert_eq!(last.to_vec(), Ok(vec![9]));

        (0..131).for_each(|number| stream.callback(move || panic!("number {number}")).unwrap());
        let error = assert_error(stream.synchronize(), Panic, &["3 later faults"]);
        assert_eq!(error.findings().len(), 128);
    });
}

#[test]
fn a_bug_of_many_launches_is_one_finding_of_a_stream_or_a_graph() {
    #[kernel]
    fn racy(out: &mut [u32]) {
        out[0] = threadIdx.x as u32;
    }
    let gpu = simulator().checks(true).build().unwrap();
    let ([stream, branch], [mut a, mut b]) = (streams(&gpu), zeros(&gpu, 1));
    let counts = |result: Result<(), Error>| {
        Vec::from_iter(result.unwrap_err().findings().iter().map(|it| (it.launches(), it.count())))
    };
    (0..40).for_each(|_| stream.launch(1, 3, racy(&mut a)).unwrap());
    assert_eq!(counts(stream.synchronize()), [(40, 80)]);

    let graph = stream.capture(|| {
        branch.wait(&stream.record()?)?;
        stream.launch(1, 3, racy(&mut a))?;
        stream.launch(1, 3, racy(&mut a))?;
        branch.launch(1, 3, racy(&mut b))?;
        stream.wait(&branch.record()?)
    });
    assert_eq!(counts(gpu.replay(&mut graph.unwrap())), [(3, 6)]);
}

#[test]
fn a_wait_for_an_early_launch_leaves_later_ones_the_same_fault() {
    each_engine(|gpu| {
        let [stream] = streams(gpu);
        let spoilt = Vec::from_iter((0..30).map(|_| fail(gpu, &stream)));
        for (at, launches) in [(0, 1), (1, 1), (20, 19), (29, 9)] {
            let error = assert_error(spoilt[at].to_vec(), OutOfBounds, &[]);
            assert_eq!(error.findings()[0].launches(), launches);
        }
        assert_eq!(stream.synchronize(), Ok(()));
    });
}

#[test]
fn dropping_a_stream_panics_with_a_fault_that_nobody_collected() {
    each_engine(|gpu| {
        let [stream] = streams(gpu);
        fail(gpu, &stream);
        let payload = catch_unwind(AssertUnwindSafe(|| drop(stream))).unwrap_err();
        assert!(payload.downcast_ref::<String>().unwrap().contains("out of bounds"));
    });
}

#[test]
fn a_stream_that_is_dropped_by_a_panic_prints_its_fault() {
    let output = in_own_process(&[], || {
        let outcome = catch_unwind(|| {
            let gpu = Device::new().unwrap();
            let [stream] = streams(&gpu);
            fail(&gpu, &stream);
            panic!("the first cause");
        });
        assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"the first cause"));
    });
    let Some(output) = output else { return };
    assert!(String::from_utf8_lossy(&output.stderr).contains("out of bounds"));
}

#[test]
fn a_callback_that_waits_for_itself_gets_an_error_and_may_drop_its_stream() {
    let gpu = Device::new().unwrap();
    let (stream, (sender, results)) = (Arc::new(gpu.stream().unwrap()), mpsc::channel());
    let (gate, own) = (hold(&stream), stream.clone());
    let callback = move || {
        let results = [own.synchronize(), gpu.synchronize()];
        drop(own);
        sender.send(results).unwrap();
    };
    stream.callback(callback).unwrap();
    drop((stream, gate));
    for result in results.recv().unwrap() {
        assert_error(result, InvalidConfiguration, &["callback cannot wait"]);
    }
}

#[test]
fn a_read_still_gets_the_fault_after_a_stream_that_followed_it_was_dropped() {
    each_engine(|gpu| {
        let [stream, follower] = streams(gpu);
        let (spoilt, [mut copy]) = (fail(gpu, &stream), zeros(gpu, 1));
        follower.wait(&stream.record().unwrap()).unwrap();
        drop(follower);
        assert_error(copy.copy_from(&spoilt), OutOfBounds, &[]);
        assert_eq!(stream.synchronize(), Ok(()));
    });
}
