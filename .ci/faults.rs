//! A program for `install`: a kernel's faults are errors, also where a panic would abort.

use gpu_runtime::prelude::*;

#[kernel]
fn fail(out: &mut [usize], how: usize) {
    let t = threadIdx.x;
    match how {
        0 => out[t + 1] = 1,
        1 => out[t] = 1 / t,
        2 => panic!("thread {t}"),
        3 => out[t] = t.checked_sub(1).unwrap(),
        4 => println!("{t:width$}", width = usize::MAX - t),
        _ => out[t] = t,
    }
}

fn main() -> Result<(), gpu_runtime::Error> {
    use ErrorKind::{DivideByZero, OutOfBounds, Panic};
    let gpu = Device::new()?;
    let (stream, mut out) = (gpu.stream()?, gpu.zeros(64)?);
    for (how, kind) in [OutOfBounds, DivideByZero, Panic, Panic, Panic].into_iter().enumerate() {
        assert_eq!(gpu.launch(8, 64, fail(&mut out, how)).unwrap_err().kind(), kind);
        stream.launch(8, 64, fail(&mut out, how))?;
        assert_eq!(stream.synchronize().unwrap_err().kind(), kind);
    }
    gpu.launch(1, 64, fail(&mut out, 5))?;
    assert!(out.to_vec()?.into_iter().eq(0..64));
    Ok(())
}
