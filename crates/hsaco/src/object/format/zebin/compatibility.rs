//! Which device a zebin is for: the notes of `.note.intelgt.compat`.

use hsaco_elf::Elf;
use hsaco_note::Note;
use hsaco_target::TargetId;
use hsaco_target::intel::Version;

use crate::object::format::translate;

const SHT_ZEBIN_SPIRV: u32 = 0xff00_0009;
const NT_INTELGT_PRODUCT_FAMILY: u32 = 1;
const NT_INTELGT_GFXCORE_FAMILY: u32 = 2;
const NT_INTELGT_PRODUCT_CONFIG: u32 = 6;

/// What the driver looks at before it loads a zebin.
#[derive(Debug)]
pub(crate) struct Compatibility {
    pub(crate) family: Option<u32>,
    /// Where there is one, the driver goes by it alone.
    pub(crate) version: Option<Version>,
    core: Option<u32>,
    /// Whether the driver can compile the program anew for a device that the code does not fit.
    pub(crate) has_spirv: bool,
}

impl Compatibility {
    pub(crate) fn of(elf: &Elf) -> Self {
        let section = elf.section_by_name(".note.intelgt.compat");
        let notes = section.and_then(|section| elf.section_data(section).ok()).unwrap_or_default();
        let word = |note_type| {
            let note =
                Note::all(notes, 0).flatten().find(|it| it.owner() == b"IntelGT" && it.note_type() == note_type)?;
            translate::words(note.data()).first().copied().filter(|&word| word != 0)
        };
        Self {
            family: word(NT_INTELGT_PRODUCT_FAMILY),
            version: word(NT_INTELGT_PRODUCT_CONFIG).map(|config| (config >> 22, config >> 14 & 0xff, config & 0x3f)),
            core: word(NT_INTELGT_GFXCORE_FAMILY),
            has_spirv: elf.sections().iter().any(|section| section.kind == SHT_ZEBIN_SPIRV && section.size > 0),
        }
    }

    /// The version as Intel writes it: `12.55.8`.
    pub(crate) fn version_text(&self) -> Option<String> {
        self.version.map(|(architecture, release, revision)| format!("{architecture}.{release}.{revision}"))
    }

    /// The device, in the most readable form that the notes have.
    pub(crate) fn target(&self) -> Option<TargetId> {
        let label = || {
            let family = self.family.map(|family| format!("intel-product-{family}"));
            self.version_text().or(family).or(self.core.map(|core| format!("intel-core-{core}")))
        };
        self.family.and_then(TargetId::from_intel_product).or_else(|| Some(TargetId::other_device(&label()?)))
    }
}
