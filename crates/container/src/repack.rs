//! Putting changed parts back into the sections of a host ELF file.

use hsaco_elf::{Editor, Elf, Rope, Section, abi};

use crate::bundle::ALIGN;
use crate::edits::{Part, take_last};
use crate::error::{Result, bail};
use crate::fatbin;
use crate::host::Role;
use crate::pointers::{self, Moves};

/// Compilers write at most one for each target. Resizing a section takes a pass over all others.
const MAX_SECTIONS: usize = 256;

pub(crate) fn assemble<'a>(bytes: &'a [u8], mut parts: Vec<Part<'a>>) -> Result<Rope<'a>> {
    let elf = Elf::parse(bytes)?;
    let mut editor = Editor::new(&elf);
    let holds_code = |role: &Role| matches!(role, Role::Bundles | Role::Offload | Role::Target);
    let with_contents = elf.sections().iter().filter(|section| section.kind != abi::SHT_NOBITS && section.size > 0);
    let mut sections: Vec<_> =
        with_contents.filter_map(|section| Some((section, Role::of(section.name).filter(holds_code)?))).collect();
    if sections.len() > MAX_SECTIONS {
        bail!("a file with more than {MAX_SECTIONS} sections of GPU code cannot be edited");
    }
    sections.sort_by_key(|(section, _)| section.offset);
    for (section, role) in sections.into_iter().rev() {
        let mut parts = take_last(&mut parts, section.offset as usize);
        let replaced = match (role, parts.iter().position(|part| part.new.is_some())) {
            (_, None) => continue,
            (Role::Bundles, _) => replace_bundles(&elf, &mut editor, section, &parts),
            (_, Some(only)) => replace_whole(&mut editor, section, parts.swap_remove(only)),
        };
        replaced.map_err(|error| error.at(format_args!("section {}", String::from_utf8_lossy(section.name))))?;
    }
    Ok(editor.finish()?)
}

fn replace_whole<'a>(editor: &mut Editor<'a>, section: &Section<'_>, part: Part<'a>) -> Result<()> {
    if part.keeps_size() {
        editor.patch(section.offset, part.new.unwrap_or_default())?;
    } else if section.flags & abi::SHF_ALLOC != 0 {
        bail!("host code knows where each image in it starts and ends, so they must keep their sizes");
    } else {
        editor.replace_section(section.index, part.new.unwrap_or_default())?;
    }
    Ok(())
}

fn replace_bundles<'a>(
    elf: &Elf<'a>,
    editor: &mut Editor<'a>,
    section: &Section<'_>,
    bundles: &[Part<'a>],
) -> Result<()> {
    let old = elf.section_data(section)?;
    let in_place = fatbin::keep_places(old, bundles).filter(|_| !bundles.iter().any(|bundle| bundle.shrinks));
    let moves = if let Some(contents) = in_place {
        editor.patch(section.offset, contents)?;
        if bundles.iter().all(Part::keeps_size) {
            return Ok(());
        }
        let starts = bundles.iter().map(|bundle| bundle.range.start as u64).collect();
        Moves { bundles, starts, address: section.address, size: section.size }
    } else {
        let (contents, starts) = fatbin::pack(old, bundles, section.align.clamp(8, ALIGN));
        let size = contents.len();
        Moves { bundles, starts, address: editor.replace_section(section.index, contents)?, size }
    };
    pointers::repoint(elf, editor, section, &moves)
}
