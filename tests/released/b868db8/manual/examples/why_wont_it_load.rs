//! Why won't it load? Usage: `why_wont_it_load FILE GPU ROCM`

use hsaco::check::{self, Checks, Release};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, gpu, rocm] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("FILE GPU ROCM".into()) };
    let checks = Checks::new().gpus([check::gpu(gpu)?]).rocm(rocm.parse::<Release>()?);
    for found in hsaco::open(file)?.check(&checks)? {
        println!("{}: {} [{}]", found.title, found.finding.message, found.finding.rule);
    }
    Ok(())
}
