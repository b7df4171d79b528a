//! Keys as the assembler spells them, such as `.amdhsa_next_free_vgpr`.

use hsaco_descriptor::fields::rsrc2;
use hsaco_descriptor::{Field, Layout, REGISTER_DIRECTIVES};
use hsaco_note::Scope;

use crate::Kernel;
use crate::object::draft::Setting;
use crate::support::error::{Result, bail, ensure};
use crate::support::message::suggestion;

pub(super) const PREFIX: &str = "amdhsa_";

/// What `.amdhsa_enable_private_segment` is called before gfx942.
const WAVEFRONT_OFFSET: &str = ".amdhsa_system_sgpr_private_segment_wavefront_offset";

/// The setting and the value that a directive stands for in [`Draft::fields`](crate::draft::Draft::fields).
pub(super) fn translate(directive: &str, value: i128, kernel: &Kernel) -> Result<(Setting, i128)> {
    let fields = || Field::all().iter().filter_map(|it| Some((it.directive(Layout::KernelDescriptor)?, it.id())));
    let lanes = || Setting::Key(Scope::Kernel.key(".wavefront_size").expect("the table has this key"));
    let translated = match (directive, value) {
        (".amdhsa_accum_offset", _) if value % 4 != 0 => {
            bail!(Invalid, "{directive} takes a multiple of 4, not {value}")
        }
        // These count registers, where the descriptor has granules. The writer converts them.
        _ if let Some(name) = REGISTER_DIRECTIVES.into_iter().find(|&name| name == directive) => {
            (Setting::Directive(name), value)
        }
        // Through the metadata's key, the kernel keeps its VGPRs although their granule changes.
        (".amdhsa_wavefront_size32", 0) => (lanes(), 64),
        (".amdhsa_wavefront_size32", 1) => (lanes(), 32),
        (WAVEFRONT_OFFSET, _) => (Setting::Field(rsrc2::ENABLE_PRIVATE_SEGMENT), value),
        _ => match fields().find(|field| field.0 == directive) {
            Some((_, id)) => (Setting::Field(id), value),
            None => {
                let names = fields().map(|field| -> &str { field.0 }).chain(REGISTER_DIRECTIVES);
                bail!(Invalid + ListDirectives, "there is no directive {directive}{}", suggestion(directive, names))
            }
        },
    };
    let has_block = kernel.descriptor.is_some() && !kernel.is_v2();
    ensure!(has_block, Unsupported, "{directive} needs a kernel descriptor, as code objects have from v3 on");
    Ok(translated)
}
