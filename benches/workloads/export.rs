//! Writes a workload's launch to a folder, for `../peers/run.py`.

use std::fs;
use std::path::Path;

use gpu_runtime::prelude::*;
use serde_json::{Value, json};

use crate::Result;
use crate::suite::Workload;
use crate::suite::numbers::Numbers;

/// `NAME.json` has the shape, and a file and a NumPy type for each argument and expected output.
pub fn write(gpu: &Device, workload: &Workload, n: usize, folder: &Path) -> Result<()> {
    let (name, job) = (workload.name, workload.prepare(gpu, n)?);
    let Some(expected) = job.arguments.expected() else {
        // `run.py` makes the textbook launches itself, with references in NumPy.
        return Ok(());
    };
    fs::create_dir_all(folder)?;
    let files = |role: &str, list: &[Numbers]| -> Result<Vec<Value>> {
        let mut entries = Vec::new();
        for (at, numbers) in list.iter().enumerate() {
            let file = format!("{name}.{role}{at}");
            fs::write(folder.join(&file), numbers.bytes())?;
            entries.push(json!({ "file": file, "type": numpy_type(numbers) }));
        }
        Ok(entries)
    };
    let launch = json!({
        "grid": [job.grid.x, job.grid.y, job.grid.z],
        "block": [job.block.x, job.block.y, job.block.z],
        "scalars": files("scalar", &job.scalars)?,
        "inputs": files("input", &job.arguments.inputs()?)?,
        "outputs": files("output", &job.arguments.outputs()?)?,
        "expected": files("expected", &expected?)?,
    });
    Ok(fs::write(folder.join(format!("{name}.json")), launch.to_string())?)
}

fn numpy_type(numbers: &Numbers) -> &'static str {
    match numbers {
        Numbers::U8(_) => "uint8",
        Numbers::U16(_) => "uint16",
        Numbers::U32(_) => "uint32",
        Numbers::I32(_) => "int32",
        Numbers::F32(_) => "float32",
        Numbers::F64(_) => "float64",
    }
}
