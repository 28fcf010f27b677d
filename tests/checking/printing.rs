//! What a kernel prints.

use gpu_runtime::prelude::*;

use crate::support::{each_simulated, in_own_process};

/// The standard output and error of `child`; see [`in_own_process`].
fn printed(child: impl FnOnce()) -> Option<[String; 2]> {
    let output = in_own_process(&[], child)?;
    Some([output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap()))
}

#[test]
fn output_comes_in_block_and_thread_order_and_says_what_it_dropped() {
    #[kernel]
    fn chatter() {
        println!("<{} {} a>", blockIdx.x, threadIdx.x);
        syncthreads();
        println!("<{} {} b>", blockIdx.x, threadIdx.x);
    }
    let child = || each_simulated(|gpu| _ = gpu.launch(513, 64, chatter()).unwrap());
    let Some([out, err]) = printed(child) else { return };
    let expected: String = (0..1 << 16)
        .map(|n| format!("<{} {} {}>\n", n / 128, n / 2 % 64, ["a", "b"][n % 2]))
        .collect();
    let launches = err.matches("printed 65536 messages; 128 more were dropped").count();
    assert!(launches >= 2 && out.contains(&expected.repeat(launches)), "{err}");
}
