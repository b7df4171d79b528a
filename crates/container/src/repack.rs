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

/// Less unused space than this is no reason to move bundles: a file shrinks by whole pages, and linkers leave some.
const MIN_SLACK: u64 = 2 * ALIGN;

pub(crate) fn assemble<'a>(bytes: &'a [u8], parts: Vec<Part<'a>>, remarks: &mut Vec<String>) -> Result<Rope<'a>> {
    let is_changed = parts.iter().any(|part| part.new.is_some());
    let is_to_shrink = parts.iter().any(|part| part.shrinks);
    let (file, remark) = match edit(bytes, parts) {
        Ok((file, remark)) if file.len() < bytes.len() as u64 => (file, remark),
        Ok((file, remark)) if is_changed => {
            (file, remark.or_else(|| Some("too few bytes were freed for the file to shrink".into())))
        }
        Err(error) if is_changed => return Err(error),
        // Only space was to be given back. Where that fails, the file is as good as it was.
        Ok((_, remark)) => (bytes.into(), remark),
        Err(error) => (bytes.into(), Some(format!("unused space cannot be given back: {error}"))),
    };
    remarks.extend(remark.filter(|_| is_to_shrink));
    Ok(file)
}

fn edit<'a>(bytes: &'a [u8], mut parts: Vec<Part<'a>>) -> Result<(Rope<'a>, Option<String>)> {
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
            (Role::Bundles, changed) if changed.is_some() || is_worth_compacting(section, &parts) => {
                replace_bundles(&elf, &mut editor, section, &parts)
            }
            (_, None) => continue,
            (_, Some(only)) => replace_whole(&mut editor, section, parts.swap_remove(only)),
        };
        replaced.map_err(|error| error.at(format_args!("section {}", String::from_utf8_lossy(section.name))))?;
    }
    Ok(editor.finish_with_remark()?)
}

fn bundle_alignment(section: &Section<'_>) -> u64 {
    section.align.clamp(8, ALIGN)
}

/// Whether unchanged bundles are to be packed, since earlier edits have left space between them.
fn is_worth_compacting(section: &Section<'_>, bundles: &[Part<'_>]) -> bool {
    let end = |end: u64, bundle: &Part<'_>| end.next_multiple_of(bundle_alignment(section)) + bundle.range.len() as u64;
    bundles.iter().any(|bundle| bundle.shrinks) && bundles.iter().fold(0, end) + MIN_SLACK <= section.size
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
        let (mut contents, starts) = fatbin::pack(old, bundles, bundle_alignment(section));
        // A section that has outgrown its place, now or earlier, may end the library's last PT_LOAD. That must end
        // with a page to get through patchelf and strip: see `docs/layout.md`.
        if elf.header().kind == abi::ET_DYN && (contents.len() > section.size || section.size.is_multiple_of(ALIGN)) {
            contents.pad_to(ALIGN);
        }
        let size = contents.len();
        Moves { bundles, starts, address: editor.replace_section(section.index, contents)?, size }
    };
    pointers::repoint(elf, editor, section, &moves)
}
