//! Runs the examples, each of which checks its own result.
//!
//! `cargo test` builds them. To run only this file, `cargo build --examples` first.

use std::env;
use std::path::Path;
use std::process::{Command, Output};

use image::{DynamicImage, GenericImageView, ImageBuffer, Luma, LumaA, Rgb, Rgba};

fn output(folder: &Path, example: &str, arguments: &[&str], variables: &[(&str, &str)]) -> Output {
    let tests = env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples").join(example);
    let mut command = Command::new(program);
    command.args(arguments).envs(variables.iter().copied()).current_dir(folder);
    command.output().expect("build the examples with `cargo build --examples`")
}

/// Runs an example with checks and without, or on the real GPU, and gives what it printed.
fn run(folder: &Path, example: &str, arguments: &[&str]) -> String {
    let real = !gpu_runtime::Device::new().unwrap().is_simulated();
    let mut printed = String::new();
    for checks in if real { &["0"][..] } else { &["1", "0"] } {
        let output = output(folder, example, arguments, &[("GPU_CHECK", checks)]);
        assert!(output.status.success(), "{example}: {}", String::from_utf8_lossy(&output.stderr));
        printed = String::from_utf8(output.stdout).unwrap();
    }
    printed
}

macro_rules! examples {
    ($($name:ident $arguments:tt prints $text:literal;)*) => {
        mod is_right_and_clean {$(
            #[test]
            fn $name() {
                let folder = tempfile::tempdir().unwrap();
                let printed = super::run(folder.path(), stringify!($name), &$arguments);
                assert!(printed.contains($text), "{printed}");
            }
        )*}
    };
}

examples! {
    vector_add [] prints "50000 sums are right";
    cube [] prints "250047";
    convolve [] prints "20000 averages";
    reduce [] prints "49950000";
    matmul [] prints "product is right";
    tensor_matmul [] prints "products are right";
    hopper_matmul [] prints "248 is right";
    inline_ptx [] prints "128 warps have kept";
    attention [] prints "128 tokens is right";
    transformer [] prints "the next 5 are right";
    sort [] prints "10000 points are in order";
    fft [] prints "tones are at [5, 44, 100, 231]";
    histogram [] prints "o: 4000";
    cluster_histogram [] prints "10924 of the 65536";
    device_query [] prints "GeForce 8800 GTX";
    occupancy [] prints "16 × 16: 6 blocks";
    streams [] prints "chunk 7 is back";
    graph [] prints "found y = 2.00 -3.00 x";
    monitor ["2"] prints "launches/s";
    cublas [] prints "the activation is right";
    multi_gpu ["12"] prints "agree with the host";
    mandelbrot ["set.png", "70"] prints "set.png, 70 × 53";
    path_tracer ["scene.png", "48", "2"] prints "scene.png, 48 × 27";
    nbody ["100", "3"] prints "to_device: 1, to_host: 1";
    find_bugs [] prints "is clean";
    wrong_index [] prints "and should be 17";
    transpose [] prints "padded: ";
    reduction_ladder [] prints "coarsened";
    blur [] prints "blurred.png, 96 × 64";
    groups [] prints "long rows are [0, 23, 46, 69, 92]";
    monte_carlo [] prints "exact price of 5.940";
    kmeans [] prints "4 centres after 3 steps";
    breadth_first [] prints "2000 vertices are right";
}

#[test]
fn transformer_is_right_in_half_precision() {
    let folder = tempfile::tempdir().unwrap();
    assert!(run(folder.path(), "transformer", &["f16"]).contains("the next 5 are right"));
}

#[test]
fn blur_keeps_the_channels_and_the_depth_of_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let dot = |x, y| u8::from((x, y) == (2, 1)) * 240;
    let images: [DynamicImage; 4] = [
        ImageBuffer::from_fn(5, 3, |x, y| Luma([dot(x, y)])).into(),
        ImageBuffer::from_fn(5, 3, |x, y| LumaA([dot(x, y), 255])).into(),
        ImageBuffer::from_fn(5, 3, |x, y| Rgba([dot(x, y), 0, 0, 128])).into(),
        ImageBuffer::from_fn(5, 3, |x, y| Rgb([u16::from(dot(x, y)) * 257, 1, 2])).into(),
    ];
    for image in images {
        image.save(folder.path().join("in.png")).unwrap();
        run(folder.path(), "blur", &["in.png", "out.png"]);
        let blurred = image::open(folder.path().join("out.png")).unwrap();
        assert_eq!(blurred.color(), image.color());
        assert_eq!([0, 1, 2].map(|x| blurred.get_pixel(x, 1)[0]), [0, 30, 60]);
    }
}

#[test]
fn blur_takes_a_palette() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.png"), include_bytes!("../data/palette.png")).unwrap();
    run(folder.path(), "blur", &["in.png"]);
    let blurred = image::open(folder.path().join("blurred.png")).unwrap();
    assert_eq!(blurred.get_pixel(0, 0), Rgba([150, 0, 50, 255]));
}

#[test]
fn bad_input_to_an_example_is_an_error_that_names_it() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("text.png"), "not an image").unwrap();
    let cases = [
        ("blur", &["missing.png"][..], "missing.png"),
        ("blur", &["text.png"], "text.png"),
        ("mandelbrot", &["nowhere/set.png", "8"], "nowhere/set.png"),
        ("nbody", &["0"], "BODIES"),
        ("transformer", &["f17"], "f17"),
    ];
    for (example, arguments, named) in cases {
        let output = output(folder.path(), example, arguments, &[]);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(named));
    }
}
