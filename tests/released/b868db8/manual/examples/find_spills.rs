//! The ten kernels that spill most. Usage: `find_spills PATH`

use hsaco::rows::Query;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let files = hsaco::open(std::env::args().nth(1).ok_or("PATH")?)?;
    let query = Query::new().conditions(["vgpr_spill_count>0".parse()?]).sort(["vgpr_spill_count".parse()?]).top(10);
    for kernel in files.kernels(&query)? {
        println!("{} spills in {} for {}", kernel["vgpr_spill_count"], kernel["name"], kernel["target"]);
    }
    Ok(())
}
