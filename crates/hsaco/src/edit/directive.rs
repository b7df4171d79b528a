//! Keys as the assembler spells them, such as `.amdhsa_next_free_vgpr`.

use hsaco_descriptor::{Field, Layout, REGISTER_DIRECTIVES};

use crate::Kernel;
use crate::error::{Result, bail, ensure};
use crate::message::nearest;

pub(super) const PREFIX: &str = "amdhsa_";

/// What `.amdhsa_enable_private_segment` is called before gfx942.
const WAVEFRONT_OFFSET: &str = ".amdhsa_system_sgpr_private_segment_wavefront_offset";

/// The key and the value that a directive stands for in [`Draft::fields`](crate::draft::Draft::fields).
pub(super) fn translate(directive: &str, value: i128, kernel: &Kernel) -> Result<(String, i128)> {
    let fields = || Field::all().iter().filter_map(|it| Some((it.directive(Layout::KernelDescriptor)?, it.key())));
    let (key, value) = match (directive, value) {
        (".amdhsa_accum_offset", _) if value % 4 != 0 => {
            bail!(Invalid, "{directive} takes a multiple of 4, not {value}")
        }
        // These count registers, where the descriptor has granules. The writer converts them.
        _ if REGISTER_DIRECTIVES.contains(&directive) => (directive, value),
        // Through the metadata's key, the kernel keeps its VGPRs although their granule changes.
        (".amdhsa_wavefront_size32", 0) => (".wavefront_size", 64),
        (".amdhsa_wavefront_size32", 1) => (".wavefront_size", 32),
        (WAVEFRONT_OFFSET, _) => ("rsrc2.enable_private_segment", value),
        _ => match fields().find(|field| field.0 == directive) {
            Some((_, key)) => (key, value),
            None => {
                let names = fields().map(|field| -> &str { field.0 }).chain(REGISTER_DIRECTIVES);
                let hint = nearest(directive, names, "`hsaco show --format asm` prints those that there are");
                bail!(Invalid, "there is no directive {directive}{hint}")
            }
        },
    };
    let has_block = kernel.descriptor.is_some() && !kernel.is_v2();
    ensure!(has_block, Unsupported, "{directive} needs a kernel descriptor, as code objects have from v3 on");
    Ok((key.into(), value))
}
