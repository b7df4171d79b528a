//! Fails if a kernel spills more or runs fewer waves than before. Usage: `gate_ci BASELINE BUILD`

use hsaco::diff::Gates;
use hsaco::rows::Cell;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, old, new] = &std::env::args().collect::<Vec<_>>()[..] else { return Err("BASELINE BUILD".into()) };
    let gates = Gates::new().increase(["vgpr_spill_count".parse()?]).decrease(["occupancy".parse()?]);
    let comparison = hsaco::open(old)?.diff(&hsaco::open(new)?, &gates)?;
    for row in comparison.rows().filter(|row| row["fails"] == Cell::Bool(true)) {
        println!("{}: {} went from {} to {}", row["name"], row["field"], row["old"], row["new"]);
    }
    if comparison.passes()? { Ok(()) } else { Err("the build is worse than its baseline".into()) }
}
