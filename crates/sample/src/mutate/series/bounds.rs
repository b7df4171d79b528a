//! Where the values of a field stop being right. A check that is off by one shows only there.

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use super::numbers::Bounds;
use crate::mutate::fields::{Spot, Survey};

pub(super) fn of(survey: &Survey, spot: &Spot) -> Bounds {
    let size = survey.file.len() as u64;
    let after = (spot.offset + spot.width) as u64;
    let neighbour = |offset: usize| survey.number(offset, spot.width).unwrap_or(0);
    let of_container = match spot.name {
        "the offset" | "the image's offset" => in_file(size, neighbour(spot.offset + spot.width)),
        "the size" | "the image's size" => in_file(size, neighbour(spot.offset.saturating_sub(spot.width))),
        _ => Bounds { limit: size - after + 1, addend: after, special: size },
    };
    Elf::parse(survey.file).ok().and_then(|elf| in_elf(&elf, survey, spot)).unwrap_or(of_container)
}

/// For an offset with its size, or a size with its offset.
fn in_file(size: u64, addend: u64) -> Bounds {
    Bounds { limit: size.saturating_sub(addend) + 1, addend, special: size }
}

/// By the names of the specification.
fn in_elf(elf: &Elf, survey: &Survey, spot: &Spot) -> Option<Bounds> {
    let size = elf.bytes().len() as u64;
    let record = spot.record as u64;
    let section = elf.sections().iter().find(|section| section.header_offset == record);
    let segment = elf.segments().iter().find(|segment| segment.header_offset == record);
    let holds_it =
        |it: &&Section| it.kind != SHT_NOBITS && record.checked_sub(it.offset).is_some_and(|at| at < it.size);
    let home = elf.sections().iter().find(holds_it);
    let linked = home.and_then(|home| elf.linked_section(home).ok());
    let loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    let image_end = loads.map(|load| load.address.saturating_add(load.memory_size)).max().unwrap_or(size);
    let index = |limit: u64, special: u64| Bounds { limit, addend: 0, special };
    let symbol_count = || Some(linked?.size / if elf.header().is_64 { 24 } else { 16 });

    Some(match spot.name {
        "e_shstrndx" | "st_shndx" => index(elf.sections().len() as u64, SHN_ABS.into()),
        "sh_link" | "sh_info" => index(elf.sections().len() as u64, section?.index as u64),
        "sh_name" => index(elf.section(elf.names_index()).ok()?.size, size),
        "st_name" => index(linked?.size, size),
        "r_sym" | "symoffset" | "nchain" => index(symbol_count()?, size),
        "e_shoff" => in_file(size, 64 * elf.sections().len() as u64),
        "e_phoff" => in_file(size, 56 * elf.segments().len() as u64),
        "sh_offset" => in_file(size, section?.size),
        "sh_size" => in_file(size, section?.offset),
        "p_offset" => in_file(size, segment?.file_size),
        "p_filesz" => Bounds { special: segment?.memory_size.wrapping_add(1), ..in_file(size, segment?.offset) },
        "p_memsz" => Bounds { limit: segment?.file_size, addend: segment?.address, special: image_end },
        "p_vaddr" => Bounds { limit: image_end, addend: segment?.memory_size, special: size },
        "st_size" => in_file(image_end.min(u64::MAX - 1), survey.number(spot.offset - spot.width, spot.width)?),
        "sh_addr" | "st_value" | "r_offset" | "r_addend" | "d_val" | "the pointer" => index(image_end, size),
        _ if spot.record > home?.offset as usize && matches!(home?.kind, SHT_HASH | SHT_GNU_HASH) => {
            let buckets = survey.number(home?.offset as usize, 4)?;
            index(symbol_count()?, ((record - home?.offset) / 4).wrapping_sub(2 + buckets))
        }
        _ => {
            let after = (spot.offset + spot.width) as u64;
            let rest = home?.offset.saturating_add(home?.size).min(size).saturating_sub(after);
            Bounds { limit: rest + 1, addend: after, special: size - after + 1 }
        }
    })
}
