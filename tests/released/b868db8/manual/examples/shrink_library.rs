//! Keeps the code for one GPU, and compresses it. Usage: `shrink_library FILE GPU OUT`

use hsaco::Patch;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, gpu, out] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("FILE GPU OUT".into()) };
    let small = hsaco::open(file)?.patch(&Patch::prune([gpu.parse()?]).compress(true))?;
    for target in small.targets()? {
        println!("{} keeps {} kernels", target["target"], target["kernel_count"]);
    }
    Ok(small.save(out)?)
}
