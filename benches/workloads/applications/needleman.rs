//! Rodinia's Needleman-Wunsch alignment. A block fills the table of one pair of sequences in shared
//! memory, as a wavefront along its anti-diagonals.

use super::prelude::*;

const LENGTH: usize = 32;
const SYMBOLS: usize = 24;

kernels!(
    pub fn needleman(gap: i32, first: &[u8], second: &[u8], similarity: &[i32], out: &mut [i32]) {
        #[shared]
        let mut table: [[i32; LENGTH + 2]; LENGTH + 1];
        let t = threadIdx.x;
        let start = blockIdx.x * LENGTH;
        if t == 0 {
            table[0][0] = 0;
        }
        table[0][t + 1] = -gap * (t as i32 + 1);
        table[t + 1][0] = -gap * (t as i32 + 1);
        syncthreads();

        let symbol = first[start + t] as usize;
        for diagonal in 0..2 * LENGTH - 1 {
            if let Some(col) = diagonal.checked_sub(t)
                && col < LENGTH
            {
                let score = similarity[symbol * SYMBOLS + second[start + col] as usize];
                let with_gap = table[t][col + 1].max(table[t + 1][col]) - gap;
                table[t + 1][col + 1] = with_gap.max(table[t][col] + score);
            }
            syncthreads();
        }
        for row in 0..LENGTH {
            out[(start + row) * LENGTH + t] = table[row + 1][t + 1];
        }
    }
);

pub const WORKLOAD: Workload = Workload {
    name: "needleman",
    sizes: Sizes { test: 3, cpu: 2048, gpu: Some(1 << 16) },
    prepare,
};

fn prepare(gpu: &Device, pairs: usize) -> Result<Job, Error> {
    let sequences = |stream| generated(pairs * LENGTH, stream, |h| (h % SYMBOLS as u32) as u8);
    job!(gpu, needleman[pairs, LENGTH](
        3;
        first = sequences(1), second = sequences(2),
        similarity = generated(SYMBOLS * SYMBOLS, 3, |h| (h % 13) as i32 - 5);
        out = zeros(pairs * LENGTH * LENGTH)
    ), reference = reference)
}

fn reference(gap: i32, first: &[u8], second: &[u8], similarity: &[i32], out: &mut [i32]) {
    let mut rows = out.chunks_mut(LENGTH);
    for (first, second) in first.chunks(LENGTH).zip(second.chunks(LENGTH)) {
        let mut above: Vec<_> = (0..=LENGTH as i32).map(|col| -gap * col).collect();
        for &a in first {
            let mut row = vec![above[0] - gap];
            for (col, &b) in second.iter().enumerate() {
                let paired = above[col] + similarity[a as usize * SYMBOLS + b as usize];
                row.push(paired.max(above[col + 1] - gap).max(row[col] - gap));
            }
            rows.next().unwrap().copy_from_slice(&row[1..]);
            above = row;
        }
    }
}
