//! Iterators beside the loops that they stand for. Sums start from -0, as those of `std` do.

use gpu_runtime::prelude::*;

use super::pair::{Pair, Share, pairs};

pairs! { |n, x, keys, i, t, row|
    skip_step_by Row {
        x[row * n..][..n].iter().skip(t).step_by(32).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c];
            c += 32;
        }
        sum
    }

    enumerate Row {
        let items = x[row * n..][..n].iter().enumerate().skip(t).step_by(32);
        items.map(|(c, v)| v * c as f32).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c] * c as f32;
            c += 32;
        }
        sum
    }

    zip Row {
        x[row * n..][..n].iter().zip(x).skip(t).step_by(32).map(|(a, b)| a * b).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c] * x[c];
            c += 32;
        }
        sum
    }

    zip_of_steps Row {
        let (a, b) = (x[row * n..][..n].iter().skip(t), keys.iter().skip(t));
        a.step_by(32).zip(b.step_by(32)).fold(0.0, |sum, (a, &b)| sum + a * b as f32)
    } {
        let (mut sum, mut c) = (0.0, t);
        while c < n {
            sum += x[row * n + c] * keys[c] as f32;
            c += 32;
        }
        sum
    }

    step_by_enumerate Row {
        let mut sum = 0.0;
        for (step, v) in x[row * n + t..(row + 1) * n].iter().step_by(32).enumerate() {
            sum += v * step as f32;
        }
        sum
    } {
        let (mut sum, mut step, mut c) = (0.0, 0_usize, t);
        while c < n {
            sum += x[row * n + c] * step as f32;
            (step, c) = (step + 1, c + 32);
        }
        sum
    }

    map Row {
        (t..n).step_by(32).map(|c| x[row * n + c] * x[c]).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c] * x[c];
            c += 32;
        }
        sum
    }

    map_then_step Row {
        x[row * n..][..n].iter().map(|v| v * v).skip(t).step_by(32).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c] * x[row * n + c];
            c += 32;
        }
        sum
    }

    filter Row {
        let mut sum = 0.0;
        for c in (t..n).step_by(32).filter(|&c| keys[row * n + c] < 500) {
            sum += x[row * n + c];
        }
        sum
    } {
        let (mut sum, mut c) = (0.0, t);
        while c < n {
            if keys[row * n + c] < 500 {
                sum += x[row * n + c];
            }
            c += 32;
        }
        sum
    }

    filter_count Grid {
        grid_stride(x.len()).map(|at| x[at]).filter(|&v| v > 0.5).count() as f32
    } {
        let (mut count, mut at) = (0_usize, i);
        while at < x.len() {
            if x[at] > 0.5 {
                count += 1;
            }
            at += gridDim.x * blockDim.x;
        }
        count as f32
    }

    chunks Row {
        x[row * n..][..n].chunks_exact(32).map(|chunk| chunk[t]).fold(0.0, f32::max)
    } {
        let mut most = 0.0_f32;
        for step in 0..n / 32 {
            most = most.max(x[row * n + step * 32 + t]);
        }
        most
    }

    windows Row {
        let triples = x[row * n..][..n].windows(3).skip(t).step_by(32);
        triples.map(|w| w[0] - 2.0 * w[1] + w[2]).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c + 2 < n {
            let at = row * n + c;
            sum += x[at] - 2.0 * x[at + 1] + x[at + 2];
            c += 32;
        }
        sum
    }

    rev Row {
        (t..n).step_by(32).rev().fold(0.0, |horner, c| horner * 0.5 + x[row * n + c])
    } {
        let (mut horner, mut step) = (0.0, n / 32);
        while step > 0 {
            step -= 1;
            horner = horner * 0.5 + x[row * n + step * 32 + t];
        }
        horner
    }

    inclusive Row {
        (t..=n - 1).step_by(32).map(|c| x[row * n + c]).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c];
            c += 32;
        }
        sum
    }

    take Row {
        x[row * n + t..].iter().step_by(32).take(n / 32).sum()
    } {
        let mut sum = -0.0;
        for step in 0..n / 32 {
            sum += x[row * n + step * 32 + t];
        }
        sum
    }

    position Row {
        let mut own = keys[row * n..][..n].iter().skip(t).step_by(32);
        own.position(|&key| key < 10).map_or(-1.0, |step| step as f32)
    } {
        let (mut found, mut step) = (-1.0, 0);
        while step < n / 32 {
            if keys[row * n + step * 32 + t] < 10 {
                found = step as f32;
                break;
            }
            step += 1;
        }
        found
    }

    max_by_key Row {
        (t..n).step_by(32).max_by_key(|&c| keys[row * n + c]).unwrap_or(0) as f32
    } {
        let (mut best, mut most, mut c) = (0, 0, t);
        while c < n {
            let key = keys[row * n + c];
            if key >= most {
                (best, most) = (c, key);
            }
            c += 32;
        }
        best as f32
    }

    chain Row {
        let (first, second) = x[row * n..][..n].split_at(n / 64 * 32);
        first.iter().skip(t).step_by(32).chain(second.iter().skip(t).step_by(32)).sum()
    } {
        let (mut sum, mut c) = (-0.0, t);
        while c < n {
            sum += x[row * n + c];
            c += 32;
        }
        sum
    }

    flat_map Element {
        let around = (0..3).flat_map(|dy| (0..3).map(move |dx| i + dy * n + dx));
        around.filter_map(|at| x.get(at)).sum()
    } {
        let mut sum = -0.0;
        for dy in 0..3 {
            for dx in 0..3 {
                if i + dy * n + dx < x.len() {
                    sum += x[i + dy * n + dx];
                }
            }
        }
        sum
    }
}
