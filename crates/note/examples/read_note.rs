//! Reads the metadata of a code object whose ELF file another crate parses. Usage: `read_note OBJECT`

use goblin::elf::Elf;
use goblin::elf::program_header::PT_NOTE;
use hsaco_note::Note;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = std::fs::read(std::env::args().nth(1).ok_or("OBJECT")?)?;
    let elf = Elf::parse(&bytes)?;
    for segment in elf.program_headers.iter().filter(|segment| segment.p_type == PT_NOTE) {
        let area = bytes.get(segment.file_range()).ok_or("PT_NOTE runs past the end of the file")?;
        for note in Note::all(area, segment.p_offset) {
            // Other records hold no metadata.
            let Some(document) = note?.document().transpose()? else { continue };
            for kernel in document.view()?.kernels() {
                let name = kernel.name().ok_or("a kernel has no .name")?;
                let vgprs = kernel.vgpr_count().ok_or("a kernel has no .vgpr_count")?;
                println!("{name}: {vgprs} VGPRs, {} arguments", kernel.args().count());
            }
        }
    }
    Ok(())
}
