//! The generated code grows with what the user wrote, and not with the sizes of types.

use gpu_runtime::prelude::*;

#[test]
fn copying_and_filling_an_array_are_loops() {
    #[device]
    struct Stack<const N: usize> {
        len: usize,
        items: [u32; N],
    }
    #[kernel]
    fn copy<const N: usize>(rows: &mut [[u32; N]]) {
        let mut stack = Stack { len: 0, items: [0; N] };
        let mut row = rows[threadIdx.x];
        stack.items[row[0] as usize] = 1;
        row[threadIdx.x] += stack.items[stack.len + 1];
        rows[threadIdx.x] = row;
    }
    let gpu = Device::new().unwrap();
    let short = copy::<1000>(&mut gpu.zeros(1).unwrap()).cuda_source();
    let long = copy::<10_000>(&mut gpu.zeros(1).unwrap()).cuda_source();
    assert_eq!(short.lines().count(), long.lines().count());
    let mut rows = gpu.zeros(1).unwrap();
    let locals = gpu.resources(&copy::<1000>(&mut rows)).unwrap().local;
    assert_eq!(locals, 8008, "only the two variables take memory");
}

#[test]
fn an_array_parameter_is_not_copied() {
    #[kernel]
    fn look_up(table: [f32; 1000], few: [f32; 4], out: &mut [f32]) {
        out[threadIdx.x] = table[threadIdx.x * 9] + few[threadIdx.x % 4];
    }
    let gpu = Device::new().unwrap();
    let mut out = gpu.zeros(1).unwrap();
    let call = look_up([0.0; 1000], [0.0; 4], &mut out);
    assert_eq!(gpu.resources(&call).unwrap().local, 0);
    assert_eq!(call.cuda_source().matches("const __grid_constant__").count(), 2);
}

#[test]
fn code_grows_linearly_with_a_chain_of_adaptors() {
    macro_rules! lines {
        ($($skip:literal)*) => {{
            #[kernel]
            fn chain(data: &mut [u32]) {
                data[0] = (0..data[1])$(.step_by(2).skip($skip).filter(|v| *v != 9))*.sum();
            }
            chain(&mut Device::new().unwrap().zeros(2).unwrap()).cuda_source().lines().count()
        }};
    }
    let (two, four, eight) = (lines!(1 1), lines!(1 1 1 1), lines!(1 1 1 1 1 1 1 1));
    assert!(eight - four <= (four - two) * 5 / 2, "{two}, {four} and {eight} lines");
}
