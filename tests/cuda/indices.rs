//! Another stream may write a `&[T]`, so neither the source nor the compiler may load an index twice.

use gpu_runtime::prelude::*;

use crate::support::checked;

#[kernel]
fn pick(at: &[u32], count: &[u32], which: &[bool], near: &[f32], far: &[f32], out: &mut [f32]) {
    let t = threadIdx.x;
    let values = if which[0] { near } else { far };
    out[t] = values[at[t] as usize + 1];
    for i in 0..count[0] as usize {
        if near[i] > 0.0 {
            out[t + 1] += far[i];
        }
    }
}

#[test]
fn what_decides_an_address_is_loaded_once_and_not_promised_to_stay_the_same() {
    let gpu = checked();
    let (words, flags, floats) =
        (gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap(), gpu.zeros(1).unwrap());
    let mut out = gpu.zeros(1).unwrap();
    let call = pick(&words, &words, &flags, &floats, &floats, &mut out);
    let source = call.cuda_source();
    let lines = source.lines().map(|line| line.split("//").next().unwrap());
    let code = lines.collect::<String>();
    for name in ["at", "count", "which"] {
        assert!(!code.contains(&format!("__restrict__ {name},")), "{source}");
        assert_eq!(code.matches(&format!("{name}[")).count(), 1, "{source}");
    }
    assert!(code.contains("__restrict__ near,") && code.contains("__restrict__ far,"), "{source}");
    if let Some(ptx) = crate::ptx(&call) {
        let unchanging = ptx.lines().filter(|line| line.contains("ld.global.nc"));
        assert_eq!(Vec::from_iter(unchanging.filter(|line| !line.contains(".f32"))), [""; 0]);
    }
}
