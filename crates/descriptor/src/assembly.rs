//! A descriptor as assembler directives.

use std::fmt::Write;

use hsaco_target::{Feature, Processor, TargetId};

use crate::accessors::ENTRY_OFFSET;
use crate::error::within;
use crate::fields::{kd, rsrc1, rsrc2, rsrc3};
use crate::program_info::special_sgprs;
use crate::{Descriptor, Error, Field, Layout};

const NEXT_FREE_VGPR: &str = ".amdhsa_next_free_vgpr";
const ACCUM_OFFSET: &str = ".amdhsa_accum_offset";
const NEXT_FREE_SGPR: &str = ".amdhsa_next_free_sgpr";
const RESERVE_VCC: &str = ".amdhsa_reserve_vcc";
const RESERVE_FLAT_SCRATCH: &str = ".amdhsa_reserve_flat_scratch";

/// The directives whose values do not stand in a field as they are.
#[doc(hidden)]
pub const REGISTER_DIRECTIVES: [&str; 5] =
    [NEXT_FREE_VGPR, ACCUM_OFFSET, NEXT_FREE_SGPR, RESERVE_VCC, RESERVE_FLAT_SCRATCH];

impl Descriptor {
    /// An `.amdhsa_kernel` or `.amd_kernel_code_t` block that llvm-mc assembles to these bytes.
    ///
    /// The assembler cannot produce every descriptor. The block then gives the nearest one that it accepts, and
    /// comments give what differs. An `.amdhsa_kernel` block gets its entry offset from the symbol `kernel_name`.
    /// Quotes, backslashes and control characters in the name are escaped; llvm-mc keeps such escapes as written.
    pub fn to_assembly(&self, kernel_name: &str, target: &TargetId, code_object_version: u8) -> String {
        let name = symbol(kernel_name);
        let nearest = self.nearest_assemblable(target.xnack());
        let (mut text, lines, end) = match self.layout() {
            Layout::KernelDescriptor => (
                format!(".amdhsa_kernel {name}\n"),
                nearest.directives(target.xnack(), code_object_version),
                ".end_amdhsa_kernel",
            ),
            Layout::AmdKernelCode => (
                format!(".amdgpu_hsa_kernel {name}\n{name}:\n.amd_kernel_code_t\n"),
                nearest.code_assignments(),
                ".end_amd_kernel_code_t",
            ),
        };
        let unknown = self.processor().is_none().then(|| format!("; {target} is not known: this block is incomplete"));
        let lost = self.fields().filter(|&(field, value)| nearest.read(field) != value);
        let lost = lost.map(|(field, value)| format!("; not expressible: {} = {value}", field.key));
        let reserved = self.reserved_bits().map(|bits| format!("; not expressible: reserved bits {bits}"));
        for line in lines.into_iter().chain(unknown).chain(lost).chain(reserved) {
            text.extend(["  ", &line, "\n"]);
        }
        text + end + "\n"
    }

    /// Takes some of the [`REGISTER_DIRECTIVES`] as the assembler does. The others keep the values that
    /// [`to_assembly`](Self::to_assembly) gives them.
    #[doc(hidden)]
    pub fn set_register_directives(&mut self, directives: &[(String, i128)], xnack: Feature) -> Result<(), Error> {
        let processor = self.known_processor()?;
        let given = |name: &'static str, least: u32, most: u32| {
            let last = directives.iter().rfind(|directive| directive.0 == name);
            last.map(|&(_, value)| within(name, value, least.into()..=most.into()).map(|()| value as u32)).transpose()
        };
        if let Some(count) = given(NEXT_FREE_VGPR, 0, processor.max_total_vgprs())? {
            self.set_vgprs(count)?;
        }
        if let Some(offset) = given(ACCUM_OFFSET, 4, 256)? {
            self.set_accum_offset(offset)?;
        }
        let (numbered, vcc, flat_scratch) = self.sgpr_shares(processor, xnack);
        let asked = (
            given(NEXT_FREE_SGPR, 0, processor.max_sgprs())?.unwrap_or(numbered),
            given(RESERVE_VCC, 0, 1)?.map_or(vcc, |flag| flag == 1),
            given(RESERVE_FLAT_SCRATCH, 0, 1)?.map_or(flat_scratch, |flag| flag == 1),
        );
        if asked == (numbered, vcc, flat_scratch) {
            return Ok(());
        }
        self.set_sgprs(asked.0.max(self.least_numbered_sgprs()) + special_sgprs(processor, asked.1, asked.2, xnack))
    }

    /// Whether the assembler takes the field's directive on this processor.
    fn has_directive(&self, field: &Field) -> bool {
        let no_wgp = field.id() == rsrc1::WGP_MODE && !self.processor().is_some_and(Processor::supports_wgp_mode);
        field.directive(self.layout()).is_some() && !self.is_obsolete(field) && !no_wgp
    }

    /// Drops what has no directive, and changes what the assembler would refuse.
    fn nearest_assemblable(&self, xnack: Feature) -> Self {
        let mut nearest = Self::new(self.layout(), self.processor());
        for (field, value) in self.fields().filter(|&(field, _)| self.has_directive(field) || field == ENTRY_OFFSET) {
            nearest.write(field, value);
        }
        if let Some(processor) = self.processor() {
            nearest.obey_assembler(processor, xnack).expect("each value is within the processor's limits");
        }
        nearest
    }

    fn obey_assembler(&mut self, processor: &Processor, xnack: Feature) -> Result<(), crate::Error> {
        if self.layout() == Layout::AmdKernelCode {
            let wave32_refused = self.get(&kd::WAVEFRONT_SIZE) == Some(5) && !processor.supports_wave32();
            return if wave32_refused { self.set_wavefront_size(64) } else { Ok(()) };
        }
        if !processor.supports_wave64() {
            self.set_wavefront_size(32)?;
        }
        if let Some((offset, vgprs)) = self.accum_offset().zip(self.vgprs()) {
            self.set_accum_offset(offset.min(vgprs))?;
        }
        let shared = self.get(&rsrc3::SHARED_VGPR_COUNT).unwrap_or(0) as u32 * 8;
        if self.wavefront_size() == 32 || self.vgprs().unwrap_or(0) + shared > processor.max_vgprs() {
            self.set_if_any(&rsrc3::SHARED_VGPR_COUNT, 0)?;
        }
        let preload = self.kernarg_preload();
        let past_the_end = !preload.is_empty() && (1..u64::from(preload.end) * 4).contains(&self.kernarg_size());
        if past_the_end || self.enabled_user_sgprs() > processor.max_user_sgprs() {
            self.set_kernarg_preload(0..0)?;
        }
        self.set_user_sgpr_count(
            self.user_sgpr_count().min(processor.max_user_sgprs()).max(self.enabled_user_sgprs()),
        )?;
        let least = self.least_numbered_sgprs() + special_sgprs(processor, false, false, xnack);
        self.sgprs().map_or(Ok(()), |sgprs| self.set_sgprs(sgprs.clamp(least, processor.max_total_sgprs())))
    }

    /// The lines of `.amdhsa_kernel`.
    fn directives(&self, xnack: Feature, code_object_version: u8) -> Vec<String> {
        let architected = self.processor().is_none_or(Processor::has_architected_flat_scratch);
        let mut lines = Vec::new();
        for (field, value) in self.fields().filter(|(field, _)| self.has_directive(field)) {
            let directive = field.directive.unwrap_or_default();
            let registers = |count: Option<u32>| count.map(|count| format!("{directive} {count}"));
            lines.extend(match field.id() {
                rsrc1::GRANULATED_WORKITEM_VGPR_COUNT => registers(self.vgprs()),
                rsrc1::GRANULATED_WAVEFRONT_SGPR_COUNT => None,
                rsrc3::ACCUM_OFFSET => registers(self.accum_offset()),
                rsrc2::ENABLE_PRIVATE_SEGMENT if !architected => {
                    Some(format!(".amdhsa_system_sgpr_private_segment_wavefront_offset {value}"))
                }
                // The assemblers that can write the older versions do not know these directives.
                kd::USES_DYNAMIC_STACK | kd::KERNARG_PRELOAD_SPEC_LENGTH | kd::KERNARG_PRELOAD_SPEC_OFFSET
                    if value == 0 && code_object_version < 5 =>
                {
                    None
                }
                _ => Some(format!("{directive} {value}")),
            });
        }
        lines.extend(self.processor().into_iter().flat_map(|processor| self.sgpr_directives(processor, xnack)));
        lines
    }

    /// The numbered SGPRs, and whether VCC and flat scratch follow them. The descriptor does not say which special
    /// SGPRs are in use, so reserve as many as the allocation has room for.
    fn sgpr_shares(&self, processor: &Processor, xnack: Feature) -> (u32, bool, bool) {
        let special = |(vcc, flat_scratch)| special_sgprs(processor, vcc, flat_scratch, xnack);
        let room = self.sgprs().unwrap_or(u32::MAX);
        let fits = |&choice: &_| self.least_numbered_sgprs() + special(choice) <= room;
        let (vcc, flat_scratch) = [(true, true), (true, false)].into_iter().find(fits).unwrap_or_default();
        (room.saturating_sub(special((vcc, flat_scratch))).min(processor.max_sgprs()), vcc, flat_scratch)
    }

    fn sgpr_directives(&self, processor: &Processor, xnack: Feature) -> Vec<String> {
        let (numbered, vcc, flat_scratch) = self.sgpr_shares(processor, xnack);
        let mut lines = vec![format!("{NEXT_FREE_SGPR} {numbered}"), format!("{RESERVE_VCC} {}", u8::from(vcc))];
        if processor.facts().flat_scratch && !processor.has_architected_flat_scratch() {
            lines.push(format!("{RESERVE_FLAT_SCRATCH} {}", u8::from(flat_scratch)));
        }
        lines
    }

    /// The lines of `.amd_kernel_code_t`.
    fn code_assignments(&self) -> Vec<String> {
        let name = |field: &Field| field.directive(Layout::AmdKernelCode).unwrap_or_default();
        let fields: Vec<_> = self.fields().filter(|(field, _)| self.has_directive(field)).collect();
        let assignments = fields.chunk_by(|left, right| name(left.0) == name(right.0)).map(|parts| {
            let first = parts[0].0;
            let value: i128 = parts.iter().map(|(field, value)| value << (field.low - first.low)).sum();
            format!("{} = {value}", name(first))
        });
        assignments.collect()
    }
}

/// Quotes a name that is not an identifier, and escapes what could end the string or act on a terminal.
fn symbol(name: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(plain) {
        return name.into();
    }
    let mut quoted = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => quoted.extend(['\\', c]),
            _ if c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric() => quoted.push(c),
            _ => c.to_string().bytes().for_each(|byte| _ = write!(quoted, "\\{byte:03o}")),
        }
    }
    quoted + "\""
}
