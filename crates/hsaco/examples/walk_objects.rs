//! Counts the kernels of each object, and goes on after a damaged file. Usage: `walk_objects PATH...`

use hsaco::{Error, Object, Observer, Options};

struct KeepGoing;

impl Observer for KeepGoing {
    fn fault(&self, error: Error) -> hsaco::Result<()> {
        eprintln!("skipped: {error}");
        Ok(())
    }
}

fn main() -> hsaco::Result<()> {
    let files = Options::new().observer(KeepGoing).open(std::env::args().skip(1))?;
    let describe = |object: &Object| {
        let kernels = object.kernels()?.len();
        Ok(format!("{}, object {}: {kernels} kernels", object.file(), object.number()))
    };
    files.walk(describe, |line| {
        println!("{line}");
        Ok(())
    })
}
