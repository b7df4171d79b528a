//! An AMDIL kernel under the keys of HSA metadata.

use foldhash::{HashMap, HashSet};
use hsaco_note::{Printf, Value};
use hsaco_target::Processor;

use super::cal::{self, Encoding};
use super::facts::{self, register};
use super::lines::{named, records};
use crate::object::format::translate::{self, Described, present};

/// Arguments take whole slots of this many bytes in constant buffer 1.
const SLOT: u64 = 16;

pub(super) fn kernel(map: &Value, encoding: &Encoding, processor: Option<&Processor>) -> Described {
    let arguments = arguments(map);
    let size = arguments.iter().map(|argument| argument.end).max().unwrap_or(0);
    let images = |access: &str| {
        let images = named(map, "image").map(|fields| fields.split(':').collect::<Vec<_>>());
        images.filter(|fields| fields.get(2) == Some(&access)).map(|fields| fields[0]).collect()
    };
    // Each record starts with a count.
    let ids = |name| named(map, name).flat_map(|ids| ids.split(':').skip(1)).filter_map(number).collect();
    let id = |name| named(map, name).next().and_then(number).into();
    let rows = |note_type, width| {
        encoding.words(note_type).chunks_exact(width).map(|row| row.iter().copied().collect::<Value>()).collect()
    };
    let own = [
        (".name", map.get("name").cloned().unwrap_or_default()),
        (".args", arguments.into_iter().map(|argument| argument.keys).collect()),
        (".kernarg_segment_size", size.into()),
        (".device", named(map, "device").next().into()),
        (".version", named(map, "version").next().into()),
        (".unique_id", id("uniqueid")),
        (".scratch_size", register(cal::SCRATCH_WORDS).get(map).map(|words| words * 4).into()),
        (".float_mode", register(cal::FLOAT_MODE).get(map).into()),
        (".ieee_mode", register(cal::IEEE_MODE).get(map).into()),
        (".samplers", named(map, "sampler").map(sampler).collect()),
        (".read_only_images", images("RO")),
        (".write_only_images", images("WO")),
        (".input_resources", encoding.words(cal::INPUTS).into_iter().collect()),
        (".uavs", rows(cal::UAVS, 4)),
        (".constant_buffers", rows(cal::CONSTANT_BUFFERS, 2)),
        (".uav_id", id("uavid")),
        (".private_id", id("privateid")),
        (".constant_buffer_id", id("cbid")),
        (".printf_id", id("printfid")),
        (".functions", ids("function")),
        (".intrinsics", ids("intrinsic")),
        (".errors", named(map, "error").collect()),
        (".warnings", named(map, "warning").collect()),
    ];
    let keys = present(own.into_iter().chain(facts::facts(map, processor).iter().map(|fact| fact.entry(map))));
    let fields = translate::read_fields(map, &facts::fields(map, processor));
    Described { keys, fields, code_size: encoding.code_size, ..Described::default() }
}

fn number(text: &str) -> Option<u64> {
    text.parse().ok()
}

fn sampler(fields: &str) -> Value {
    let mut fields = fields.split(':');
    let name = fields.next().into();
    let [id, is_built_in, value] = [(); 3].map(|()| fields.next().and_then(number));
    let is_argument = is_built_in.map(|flag| flag == 0).into();
    present([(".name", name), (".id", id.into()), (".is_argument", is_argument), (".value", value.into())])
}

struct Argument {
    keys: Value,
    /// Of its last slot.
    end: u64,
}

fn arguments(map: &Value) -> Vec<Argument> {
    let pointer_size = if records(map).any(|record| record == "memory:64bitABI") { 8 } else { 4 };
    let by_index = |name| -> HashMap<_, _> {
        named(map, name)
            .filter_map(|it| it.split_once(':'))
            .filter_map(|(index, it)| Some((number(index)?, it)))
            .collect()
    };
    let (type_names, constants) = (by_index("reflection"), by_index("constarg"));
    // A sampler argument is a value with a `sampler` record of the same name.
    let samplers: HashSet<_> = named(map, "sampler").filter_map(|fields| fields.split(':').next()).collect();
    let mut arguments: Vec<_> = records(map).filter_map(|record| argument(record, pointer_size, &samplers)).collect();
    for (index, argument) in (0..).zip(&mut arguments) {
        if let Some(&name) = type_names.get(&index) {
            argument.keys.insert(".type_name", name);
        }
        if constants.contains_key(&index) {
            argument.keys.insert(".is_const", true);
        }
    }
    arguments
}

/// A value's size in memory, and in the constant buffer, where each element of a vector takes at least a word.
fn value_sizes(element: &str, count: u64) -> (u64, u64) {
    let width = match element {
        "struct" | "union" | "opaque" => return (count, count),
        "i8" | "u8" | "i1" => 1,
        "i16" | "u16" | "half" => 2,
        "i64" | "u64" | "double" => 8,
        _ => 4,
    };
    let count = match (count, width) {
        // The compiler gives every vector of three a single slot, even where that is too small.
        (3, 8) => 2,
        (3, _) => 4,
        _ => count,
    };
    (count.saturating_mul(width), count.saturating_mul(width.max(4)))
}

/// `None` if the record is no argument.
fn argument(record: &str, pointer_size: u64, samplers: &HashSet<&str>) -> Option<Argument> {
    let fields: Vec<_> = record.split(':').collect();
    let text = |index: usize| fields.get(index).copied();
    let at = |index| text(index).and_then(number);
    let flag = |index| (at(index) == Some(1)).then_some(true).into();
    let access = |index| match text(index) {
        Some("RO") => "read_only".into(),
        Some("WO") => "write_only".into(),
        Some("RW") => "read_write".into(),
        _ => Value::Nil,
    };
    let (kind, offset, (size, room), details) = match fields[0] {
        "value" => {
            let kind = if samplers.contains(text(1)?) { "sampler" } else { "by_value" };
            let sizes = value_sizes(text(2).unwrap_or_default(), at(3).unwrap_or(1));
            (kind, at(5), sizes, vec![(".element_type", text(2).into()), (".element_count", at(3).into())])
        }
        "pointer" => {
            let space = match text(6) {
                Some("hl" | "l") => "local",
                Some("hc" | "c") => "constant",
                Some("hr" | "r") => "region",
                Some("hp" | "up" | "p") => "private",
                Some("flat") => "generic",
                _ => "global",
            };
            let details = vec![
                (".address_space", space.into()),
                (".pointee_align", at(8).into()),
                (".actual_access", access(9)),
                (".is_volatile", flag(10)),
                (".is_restrict", flag(11)),
                (".element_type", text(2).into()),
                (".memory_kind", text(6).into()),
                (".resource_id", at(7).into()),
            ];
            let kind = if space == "local" { "dynamic_shared_pointer" } else { "global_buffer" };
            (kind, at(5), (pointer_size, SLOT), details)
        }
        "image" => {
            let details = vec![(".access", access(3)), (".image_type", text(2).into()), (".resource_id", at(4).into())];
            ("image", at(6), (2 * SLOT, 2 * SLOT), details)
        }
        "counter" => ("counter", at(5), (SLOT, SLOT), vec![(".bits", at(2).into()), (".resource_id", at(3).into())]),
        "sema" => ("semaphore", at(4), (SLOT, SLOT), vec![(".resource_id", at(2).into())]),
        _ => return None,
    };
    let common =
        [(".name", text(1).into()), (".offset", offset.into()), (".size", size.into()), (".value_kind", kind.into())];
    let end = offset.map_or(0, |offset| offset.saturating_add(room.div_ceil(SLOT).saturating_mul(SLOT)));
    Some(Argument { keys: present(common.into_iter().chain(details)), end })
}

/// Reads the fields of a `printf_fmt` record: `id:count:size:...:length:format;`.
pub(super) fn printf(fields: &str) -> Option<Printf> {
    let mut rest = fields;
    let mut next = || {
        let (digits, after) = rest.split_once(':')?;
        rest = after;
        digits.parse::<u32>().ok()
    };
    let (id, count) = (next()?, next()?);
    let sizes: Vec<_> = (0..count).map(|_| next()).collect::<Option<_>>()?;
    let length = next()? as usize;
    // The length is that before line ends were escaped, so it tells how many backslashes are escapes.
    let text = rest.strip_suffix(';').unwrap_or(rest);
    let mut escapes = text.len().saturating_sub(length);
    let mut pieces = text.split('\\');
    let mut format = pieces.next()?.to_owned();
    for piece in pieces {
        match piece.split_at_checked(1) {
            Some((letter @ ("n" | "r"), after)) if escapes > 0 => {
                escapes -= 1;
                format.extend([if letter == "n" { "\n" } else { "\r" }, after]);
            }
            _ => format.extend(["\\", piece]),
        }
    }
    Some(Printf::new(id, sizes, format))
}
