//! The two spellings of each of the benchmark's computations give the same bits, on every engine.

#[path = "../../benches/spellings/pairs/mod.rs"]
mod pairs;
#[path = "../support/mod.rs"]
mod support;

use std::collections::HashMap;

use pairs::Data;

#[test]
fn both_spellings_give_the_same_bits_on_every_engine() {
    let mut first = HashMap::new();
    support::each_engine(|gpu| {
        for pair in pairs::all() {
            for spelling in [0, 1] {
                let mut data = Data::new(gpu, 8, 128).unwrap();
                let (grid, block, call) = data.launch(pair, spelling);
                gpu.launch(grid, block, call).unwrap();
                let bits = Vec::from_iter(data.out.to_vec().unwrap().into_iter().map(f32::to_bits));
                assert!(bits.iter().any(|&it| it != 0), "`{}` has nothing to do", pair.name);
                let expected = first.entry(pair.name).or_insert_with(|| bits.clone());
                assert!(bits == *expected, "spelling {spelling} of `{}` differs", pair.name);
            }
        }
    });
}
