//! Makes a code object for gfx90a whose kernel does `*out = a + b`. Usage: `jit OUTPUT`

use hsaco::emit::{AddressSpace, Argument, EntryValue, Kernel, Module};

const VERSION: u8 = 5;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut kernel = Kernel::new("add");
    let out = Argument::buffer(AddressSpace::Global).named("out");
    kernel.arguments = vec![out, Argument::value(4, 4).named("a"), Argument::value(4, 4).named("b")];
    kernel.program.entry_values = vec![EntryValue::KernargSegmentPtr];

    let offsets = kernel.layout(VERSION)?.offsets;
    let instructions: [&[u32]; _] = [
        &[0xc006_0100, offsets[0]],  // s_load_dwordx2 s[4:5], s[0:1], out
        &[0xc002_0180, offsets[1]],  // s_load_dword s6, s[0:1], a
        &[0xc002_01c0, offsets[2]],  // s_load_dword s7, s[0:1], b
        &[0xbf8c_c07f],              // s_waitcnt lgkmcnt(0)
        &[0x8006_0706],              // s_add_u32 s6, s6, s7
        &[0x7e00_0280],              // v_mov_b32 v0, 0
        &[0x7e02_0206],              // v_mov_b32 v1, s6
        &[0xdc70_8000, 0x0004_0100], // global_store_dword v0, v1, s[4:5]
        &[0xbf81_0000],              // s_endpgm
    ];
    kernel.code = instructions.concat().into_iter().flat_map(u32::to_le_bytes).collect();
    kernel.program.vgprs = 2;
    kernel.program.sgprs = 8;

    let mut module = Module::new("gfx90a".parse()?, VERSION);
    module.kernels.push(kernel);
    // A JIT hands these bytes to hipModuleLoadData.
    let file = module.link()?;
    std::fs::write(std::env::args().nth(1).ok_or("OUTPUT")?, &file)?;
    println!("add is ready, in {} bytes", file.len());
    Ok(())
}
