//! Small integers, which the native engine may keep in lanes of 16 bits, on their edge values.

use gpu_runtime::prelude::*;

use crate::support::each_unchecked;

/// Each row is an expression of `a`, `b` and the parameter `k`, which all have the first type.
macro_rules! rows {
    ($($name:ident: $from:ty => $to:ty, |$a:ident, $b:ident, $k:ident| [$($row:expr;)*])*) => {$(
        #[test]
        fn $name() {$({
            #[kernel]
            #[allow(unused_variables)]
            fn row($k: $from, x: &[$from], y: &[$from], out: &mut [$to]) {
                let i = blockIdx.x * blockDim.x + threadIdx.x;
                if i < out.len() {
                    let ($a, $b) = (x[i], y[i]);
                    out[i] = $row;
                }
            }

            #[allow(unused_variables)]
            let on_host = |$a: $from, $b: $from, $k: $from| -> $to { $row };
            let values = Vec::from_iter(EDGES.map(|it| it as $from));
            let x = Vec::from_iter(values.iter().flat_map(|&it| [it; EDGES.len()]));
            let y = values.repeat(EDGES.len());
            each_unchecked(|gpu| {
                let [left, right] = [&x, &y].map(|it| gpu.upload(it).unwrap());
                let mut out = gpu.zeros(x.len()).unwrap();
                for k in [3, <$from>::MAX] {
                    gpu.launch(x.len().div_ceil(64), 64, row(k, &left, &right, &mut out)).unwrap();
                    let expected = x.iter().zip(&y).map(|(&a, &b)| on_host(a, b, k));
                    assert_eq!(out.to_vec().unwrap(), Vec::from_iter(expected), "{}", stringify!($row));
                }
            });
        })*}
    )*};
}

const EDGES: [i32; 19] =
    [0, 1, 2, 8, 9, 100, 127, 128, 129, 254, 255, 256, 1000, 32767, 32768, 40000, -129, -2, -1];

rows! {
    bytes: u8 => u8, |a, b, k| [
        a.saturating_add(k);
        a.abs_diff(b).wrapping_mul(k) ^ (a >> 3);
        ((u32::from(a) * 77 + u32::from(b) * 150 + 128) >> 8) as u8;
        ((u32::from(a) * u32::from(k) + u32::from(b) * (255 - u32::from(k))) / 255) as u8;
        ((u32::from(a) * 5 + u32::from(b) * 4) / 9) as u8;
        ((u32::from(a) * u32::from(b) * 3) >> 9) as u8;
        (i32::from(a) * 5 - i32::from(b) * 4).clamp(0, 255) as u8;
        if a == b || a > k { 255 } else { b / 7 };
    ]
    signed_bytes: i8 => i16, |a, b, k| [
        (i16::from(a) * i16::from(b)) >> 2;
        i16::from(a.saturating_sub(b).min(k));
        i16::from(a.wrapping_abs()) / 3;
    ]
    shorts: u16 => u16, |a, b, k| [
        a.saturating_sub(b).max(k >> 1);
        a.wrapping_mul(b) / 7;
        a.midpoint(b);
        if a < b { a << 3 } else { k };
    ]
    signed_shorts: i16 => i8, |a, b, k| [
        (a.max(b) >> 8) as i8;
        a.saturating_add(b).clamp(-128, 127) as i8;
        if a > k { 1 } else { (b >> 15) as i8 };
    ]
}
