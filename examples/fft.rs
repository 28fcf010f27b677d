//! A fast Fourier transform of several signals. Each block transforms one in shared memory, and
//! then finds its strongest frequency with a block reduction.

use std::f64::consts::TAU;

use gpu_runtime::prelude::*;
use gpu_runtime::primitives::block_reduce;

const STAGES: u32 = 9;
const N: usize = 1 << STAGES;
const THREADS: usize = N / 2;

/// The real and the imaginary part.
type Complex = [f32; 2];

#[kernel]
fn fft(signals: &[[f32; N]], spectra: &mut [[Complex; N]], peaks: &mut [usize]) {
    #[shared]
    let mut x: [Complex; N];
    let (signal, t) = (blockIdx.x, threadIdx.x);
    for i in [t, t + THREADS] {
        x[i.reverse_bits() >> (usize::BITS - STAGES)] = [signals[signal][i], 0.0];
    }
    syncthreads();

    // A stage joins pairs of transforms of `half` points, with one butterfly for each thread.
    for stage in 0..STAGES {
        let half = 1 << stage;
        let (k, i) = (t % half, t / half * 2 * half + t % half);
        let (sin, cos) = (-std::f32::consts::PI * k as f32 / half as f32).sin_cos();
        let (even, [re, im]) = (x[i], x[i + half]);
        let odd = [re * cos - im * sin, re * sin + im * cos];
        x[i] = [even[0] + odd[0], even[1] + odd[1]];
        x[i + half] = [even[0] - odd[0], even[1] - odd[1]];
        syncthreads();
    }
    for i in [t, t + THREADS] {
        spectra[signal][i] = x[i];
    }

    // The upper half of a real signal's spectrum mirrors the lower.
    let [re, im] = x[t];
    let (_, peak) = block_reduce((re * re + im * im, t), |a, b| if b.0 > a.0 { b } else { a });
    if t == 0 {
        peaks[signal] = peak;
    }
}

/// One frequency of the transform, from its definition.
fn by_definition(signal: &[f32; N], k: usize) -> (f64, f64) {
    signal.iter().enumerate().fold((0.0, 0.0), |(re, im), (n, &x)| {
        let (sin, cos) = (-TAU * (k * n) as f64 / N as f64).sin_cos();
        (re + f64::from(x) * cos, im + f64::from(x) * sin)
    })
}

fn main() -> Result<(), gpu_runtime::Error> {
    // Each signal is a tone under noise that is louder than it.
    let (tones, mut rng) = ([5, 44, 100, 231], fastrand::Rng::with_seed(1));
    let signals: [[f32; N]; 4] = tones.map(|tone| {
        let wave = |n| (TAU * (tone * n) as f64 / N as f64).sin() as f32;
        std::array::from_fn(|n| wave(n) + 4.0 * rng.f32() - 2.0)
    });

    let gpu = Device::new()?;
    let input = gpu.upload(&signals)?;
    let (mut spectra, mut peaks) = (gpu.uninit(signals.len())?, gpu.uninit(signals.len())?);
    gpu.launch(signals.len(), THREADS, fft(&input, &mut spectra, &mut peaks))?;

    for (signal, spectrum) in signals.iter().zip(spectra.to_vec()?) {
        for (k, [re, im]) in spectrum.into_iter().enumerate() {
            let exact = by_definition(signal, k);
            assert!((f64::from(re) - exact.0).hypot(f64::from(im) - exact.1) < 1e-3);
        }
    }
    assert_eq!(peaks.to_vec()?, tones);
    println!("the spectra are right, and the tones are at {:?}", peaks.to_vec()?);
    Ok(())
}
