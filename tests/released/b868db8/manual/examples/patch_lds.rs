//! Gives some kernels 32 KiB of LDS. Usage: `patch_lds FILE KERNELS OUT`

use hsaco::{Patch, Selection};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, file, kernels, out] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("FILE KERNELS OUT".into());
    };
    let chosen = hsaco::open(file)?.select(&Selection::new().kernels([kernels]))?;
    let patched = chosen.patch(&Patch::set(".group_segment_fixed_size", 32768))?;
    patched.changes().iter().flat_map(|object| &object.changes).for_each(|change| println!("{change}"));
    Ok(patched.save(out)?)
}
