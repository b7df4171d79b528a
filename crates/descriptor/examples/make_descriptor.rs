//! Makes a kernel's descriptor, and reads it back from its 64 bytes. Usage: `make_descriptor TARGET_ID`

use hsaco_descriptor::target::TargetId;
use hsaco_descriptor::{Descriptor, EntryValue, Layout, ProgramInfo};

const CODE_OBJECT_VERSION: u8 = 5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let target: TargetId = std::env::args().nth(1).ok_or("TARGET_ID")?.parse()?;
    let mut program = ProgramInfo::default();
    program.vgprs = 21;
    program.entry_values = vec![EntryValue::KernargSegmentPtr, EntryValue::WorkgroupIdX];
    let mut made = program.descriptor(&target, CODE_OBJECT_VERSION)?;
    made.set_group_segment_size(4096);

    let descriptor = Descriptor::unpack(made.pack(), Layout::KernelDescriptor, target.processor())?;
    for register in descriptor.entry_registers([]) {
        println!("; {register}");
    }
    print!("{}", descriptor.to_assembly("scale", &target, CODE_OBJECT_VERSION));
    Ok(())
}
