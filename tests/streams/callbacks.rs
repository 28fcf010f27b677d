//! Nothing that a callback does makes a stream hang.

use std::panic::panic_any;
use std::sync::{Arc, Barrier, mpsc};

use gpu_runtime::ErrorKind::{InvalidConfiguration, Panic};
use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Stream};

use crate::support::{assert_error, each_engine, simulator};
use crate::{hold, increment, streams, zeros};

/// Dropping it panics with another one.
struct Hydra;

impl Drop for Hydra {
    fn drop(&mut self) {
        panic_any(Self);
    }
}

#[test]
fn a_payload_or_a_capture_that_panics_when_dropped_is_an_error_and_the_stream_goes_on() {
    each_engine(|gpu| {
        let ([stream], [mut buffer]) = (streams(gpu), zeros(gpu, 1));
        let captured = Hydra;
        stream.callback(|| panic_any(Hydra)).unwrap();
        stream.callback(move || _ = std::hint::black_box(&captured)).unwrap();
        stream.fill(&mut buffer, 3).unwrap();
        let error = assert_error(stream.synchronize(), Panic, &["payload panicked too"]);
        assert_eq!(error.findings().len(), 2);
        assert_eq!(buffer.to_vec(), Ok(vec![3]));
    });
}

/// What a callback needs to wait for the work that a stream has been given.
type Wait = Box<dyn FnOnce() -> Result<(), Error> + Send>;

fn filled_on(gpu: &Device, stream: &Stream) -> Buffer<u32> {
    let [mut buffer] = zeros(gpu, 1);
    stream.fill(&mut buffer, 1).unwrap();
    buffer
}

const WAITS: [fn(Device, Arc<Stream>) -> Wait; 7] = [
    |_, stream| Box::new(move || stream.synchronize()),
    |gpu, _| Box::new(move || gpu.synchronize()),
    |_, stream| {
        let event = stream.record().unwrap();
        Box::new(move || event.synchronize())
    },
    |gpu, stream| {
        let buffer = filled_on(&gpu, &stream);
        Box::new(move || buffer.to_vec().map(drop))
    },
    |gpu, stream| {
        let buffer = filled_on(&gpu, &stream);
        Box::new(move || gpu.launch(1, 1, increment(&buffer, &mut gpu.zeros(1)?)).map(drop))
    },
    |gpu, stream| {
        let mut unified = gpu.unified(&[0]).unwrap();
        stream.fill(&mut unified, 1).unwrap();
        Box::new(move || unified.as_slice().map(drop))
    },
    |_, stream| {
        let follower = simulator().build().unwrap().stream().unwrap();
        follower.wait(&stream.record().unwrap()).unwrap();
        Box::new(move || follower.synchronize())
    },
];

/// Starts a callback on each device, which waits for the next one's stream. Gives their results.
fn ring(
    devices: &[Device],
    wait: impl Fn(usize, Device, Arc<Stream>) -> Wait,
) -> Vec<Result<(), Error>> {
    let streams = Vec::from_iter(devices.iter().map(|gpu| Arc::new(gpu.stream().unwrap())));
    let ((sender, results), mut orders) = (mpsc::channel(), Vec::new());
    let all_started = Arc::new(Barrier::new(devices.len()));
    for stream in &streams {
        let (order, given) = mpsc::channel::<Wait>();
        let (sender, all_started) = (sender.clone(), all_started.clone());
        let callback = move || {
            let wait = given.recv().unwrap();
            all_started.wait();
            sender.send(wait()).unwrap();
        };
        stream.callback(callback).unwrap();
        orders.push(order);
    }
    for (at, order) in orders.iter().enumerate() {
        let next = (at + 1) % devices.len();
        order.send(wait(at, devices[next].clone(), streams[next].clone())).unwrap();
    }
    streams.iter().for_each(|stream| stream.synchronize().unwrap());
    results.try_iter().collect()
}

#[test]
fn of_callbacks_that_wait_for_each_other_one_gets_an_error_and_all_end() {
    each_engine(|gpu| {
        let others = [(); 4].map(|()| simulator().build().unwrap());
        let devices = Vec::from_iter([Device::clone(gpu)].into_iter().chain(others));
        for (len, first) in [2, 3, 5].into_iter().flat_map(|len| (0..7).map(move |it| (len, it))) {
            let results =
                ring(&devices[..len], |at, gpu, stream| WAITS[(first + at) % 7](gpu, stream));
            assert_eq!(results.len(), len);
            let refused = Vec::from_iter(results.into_iter().filter(Result::is_err));
            let [refusal] = refused.try_into().unwrap();
            assert_error(refusal, InvalidConfiguration, &["work that waits for it"]);
        }
    });
}

#[test]
fn callbacks_that_drop_streams_which_wait_for_each_other_all_end() {
    each_engine(|gpu| {
        let results = ring(&[Device::clone(gpu), Device::clone(gpu)], |_, gpu, stream| {
            let follower = gpu.stream().unwrap();
            follower.wait(&stream.record().unwrap()).unwrap();
            let buffer = filled_on(&gpu, &follower);
            Box::new(move || {
                drop((buffer, follower));
                Ok(())
            })
        });
        assert_eq!(results, [Ok(()), Ok(())]);
    });
}

#[test]
fn callbacks_may_wait_for_each_others_streams_where_no_cycle_arises() {
    each_engine(|gpu| {
        let ([first, second], (sender, results)) = (streams(gpu), mpsc::channel());
        let gate = hold(&first);
        for turn in 0..6 {
            let (own, other) = if turn % 2 == 0 { (&second, &first) } else { (&first, &second) };
            let (event, sender) = (other.record().unwrap(), sender.clone());
            own.callback(move || sender.send((turn, event.synchronize())).unwrap()).unwrap();
        }
        drop(gate);
        gpu.synchronize().unwrap();
        assert!(results.try_iter().eq((0..6).map(|turn| (turn, Ok(())))));
    });
}
