//! Where a kernel's map holds each fact: in its lines, its header and its PROGINFO.

use hsaco_descriptor::fields::rsrc2;
use hsaco_descriptor::{Field, Group};
use hsaco_note::{Step, Value};
use hsaco_target::Processor;

use super::lines::{self, Line};
use super::{HEADER, PROGINFO, cal};
use crate::object::format::translate::{Bits, Fact, Granules, Place, Triple, path};

/// What PROGINFO says of a kernel that requires no workgroup size.
const ANY_SIZE: [u64; 3] = [256, 0, 0];

/// What the driver allocates for a kernel that takes a pointer to LDS, as it cannot know how much a launch passes.
const ALL_LDS: u64 = 32 << 10;

/// The LDS of PROGINFO is a multiple of 256 bytes.
const LDS_SHIFT: usize = 8;

pub(super) fn register(key: u32) -> Bits {
    Bits(path([PROGINFO]).join(Step::Key(key.into())), 0..32)
}

fn header(key: &str) -> Bits {
    Bits(path([HEADER, key]), 0..32)
}

/// The fields of PGM_RSRC2, if the kernel has it.
pub(super) fn fields(kernel: &Value, processor: Option<&Processor>) -> Vec<(&'static Field, Bits)> {
    let (rsrc2, generation) = (register(cal::PGM_RSRC2), processor.map(Processor::generation));
    let is_held = |field: &&Field| field.group() == Group::Rsrc2 && field.is_on(generation) && rsrc2.exists(kernel);
    Field::all().iter().filter(is_held).map(|field| (field, Bits(rsrc2.0.clone(), field.bits()))).collect()
}

pub(super) fn facts(kernel: &Value, processor: Option<&Processor>) -> Vec<Fact> {
    // Some drivers leave these words at 0 whatever the text says, and then they are no copy.
    let word_for = |line: &Line, key| Some(header(key)).filter(|it| it.get(kernel) != Some(0) || is_zero(line, kernel));
    let in_both = |key, line: Line, word| {
        let word = word_for(&line, word);
        Fact::new(key, line).and(word)
    };
    let private =
        || Line(if Line("memory:hwprivate").exists(kernel) { "memory:hwprivate" } else { "memory:uavprivate" });
    // Later drivers repeat the private size in the word for emulated memory.
    let repeat = Some(header("emulated_private"))
        .filter(|word| word.read(kernel) == private().read(kernel) && !Line("memory:private").exists(kernel));
    let threads = Triple { parts: [0, 1, 2].map(|axis| register(cal::THREADS_X + axis)), unset: Some(ANY_SIZE) };
    let mut required = Fact::new(".reqd_workgroup_size", Line("cws")).optional();
    required = required.and(Some(threads).filter(|threads| threads.exists(kernel)));
    let mut facts = vec![
        required,
        Fact::new(".workgroup_size_hint", Line("wsh")),
        Fact::new(".vec_type_hint", Line("vth")),
        Fact::new(".max_flat_workgroup_size", Line("lws")),
        lds(kernel, processor),
        in_both(".private_segment_fixed_size", private(), "hardware_private").and(repeat),
        in_both(".region_size", Line("memory:hwregion"), "hardware_region"),
    ];
    let emulated = [
        (".emulated_private_size", "memory:private", "emulated_private"),
        (".emulated_local_size", "memory:local", "emulated_local"),
        (".emulated_region_size", "memory:region", "emulated_region"),
    ];
    let emulated = emulated.into_iter().filter(|(_, line, _)| Line(line).exists(kernel));
    facts.extend(emulated.map(|(key, line, word)| in_both(key, Line(line), word)));
    let counts = [(".vgpr_count", cal::VGPRS), (".sgpr_count", cal::SGPRS), (".wavefront_size", cal::WAVEFRONT_SIZE)];
    let counts = counts.into_iter().filter(|(_, number)| register(*number).exists(kernel));
    facts.extend(counts.map(|(key, number)| Fact::new(key, register(number))));
    facts
}

fn is_zero(line: &Line, kernel: &Value) -> bool {
    line.read(kernel).is_none_or(|size| size.as_u64() == Some(0))
}

fn lds(kernel: &Value, processor: Option<&Processor>) -> Fact {
    let fact = Fact::new(".group_segment_fixed_size", Line("memory:hwlocal")).and(Some(header("hardware_local")));
    let used = register(cal::LDS_USED);
    let takes_pointer = lines::named(kernel, "pointer").any(|fields| matches!(fields.split(':').nth(5), Some("hl")));
    if takes_pointer && used.get(kernel) >= Some(ALL_LDS) {
        return fact;
    }
    let field = fields(kernel, processor).into_iter().find(|(field, _)| field.id() == rsrc2::GRANULATED_LDS_SIZE);
    let granules = |((_, bits), processor): ((&Field, Bits), &Processor)| Granules {
        bits,
        size: processor.lds_granule().into(),
        least: 0,
    };
    fact.and(Some(Granules { bits: Bits(used.0, LDS_SHIFT..32), size: 1 << LDS_SHIFT, least: 0 }))
        .and(field.zip(processor).map(granules))
}
