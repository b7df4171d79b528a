//! ELF hosts: libraries, programs and object files with sections of GPU code.

mod pointers;
pub(crate) mod wrappers;

use hsaco_elf::{Editor, Elf, Rope, Section, abi};

use self::pointers::Moves;
use super::appended::Appended;
use super::bundle::ALIGN;
use super::fatbin::{self, NewBundle};
use super::host::{self, Host, NewContents, Role, SectionChange};
use crate::container::{Container, Items};
use crate::error::{Error, Result, bail};
use crate::extent::extent;
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// Compilers write at most one for each target. Resizing a section takes a pass over all others.
const MAX_SECTIONS: usize = 256;

/// Less unused space than this is no reason to move bundles: a file shrinks by whole pages, and linkers leave some.
const MIN_SLACK: u64 = 2 * ALIGN;

pub(super) struct ElfHost;

impl Container for ElfHost {
    fn recognises(&self, bytes: &[u8], options: &Options) -> bool {
        bytes.starts_with(abi::MAGIC) && !(options.is_payload)(bytes)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        Ok(host(&parse(source.bytes())?, &source)?.read())
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let elf = parse(old)?;
        let changes = host(&elf, &source)?.rewrite(old, rewriter)?;
        if changes.is_empty() {
            return Ok(None);
        }
        let is_changed = changes.iter().any(SectionChange::is_changed);
        let is_to_shrink = changes.iter().any(SectionChange::shrinks);
        let appended = extent(old).and_then(|end| Appended::after(end, old, &source));
        let (file, remark) = match smallest_edit(&elf, &changes, appended.as_ref()) {
            Ok(Edited { file, remark }) if file.len() < old.len() as u64 => (Some(file), remark),
            Ok(Edited { file, remark }) if is_changed => {
                (Some(file), remark.or_else(|| Some("too few bytes were freed for the file to shrink".into())))
            }
            Err(error) if is_changed => return Err(error),
            // Only space was to be given back. Where that fails, the file is as good as it was.
            Ok(Edited { remark, .. }) => (None, remark),
            Err(error) => (None, Some(format!("unused space cannot be given back: {error}"))),
        };
        if let Some(remark) = remark.filter(|_| is_to_shrink) {
            rewriter.remark(&source, &remark);
        }
        Ok(file)
    }
}

fn parse(bytes: &[u8]) -> Result<Elf<'_>> {
    const BIG_ENDIAN: u8 = 2;
    if bytes.get(5) == Some(&BIG_ENDIAN) {
        return Err(Error::no_gpu_code("a big-endian ELF file, and HIP hosts are little-endian"));
    }
    Ok(Elf::parse(bytes)?)
}

fn host<'a>(elf: &Elf<'_>, source: &Source<'a>) -> Result<Host<'a>> {
    if elf.header().kind == abi::ET_CORE {
        return Err(Error::no_gpu_code("a core dump"));
    }
    let mut sections = Vec::new();
    for section in elf.sections() {
        let Some(role) = Role::of(section.name) else { continue };
        let size = elf.section_data(section)?.len();
        let start = if size == 0 { 0 } else { section.offset as usize };
        let range = (section.kind != abi::SHT_NOBITS).then_some(start..start + size);
        sections.push(host::Section { index: section.index, name: section.name, role, range });
    }
    let machine = elf.header().machine_name();
    let lack = if elf.sections().is_empty() { "no section headers" } else { "no GPU section" };
    Host::new(source, sections, format_args!("an ELF file for {machine} with {lack}"))
}

struct Edited<'a> {
    file: Rope<'a>,
    /// Why it is larger than it might be.
    remark: Option<String>,
}

/// What becomes of the pages that an edit empties.
#[derive(PartialEq, Eq)]
enum FreedPages {
    Cut,
    Keep,
}

/// Cuts the freed pages, unless that would make the file larger or move data that must stay.
fn smallest_edit<'a>(
    elf: &Elf<'a>,
    changes: &[SectionChange<'a>],
    appended: Option<&Appended<'a>>,
) -> Result<Edited<'a>> {
    let keep_appended = |edited: Edited<'a>| match appended {
        Some(appended) => Ok(Edited { file: appended.behind_host(edited.file)?, ..edited }),
        None => Ok(edited),
    };
    let cut = keep_appended(edit(elf, changes, FreedPages::Cut)?);
    let size_if_cut = cut.as_ref().map_or(u64::MAX, |cut| cut.file.len());
    if size_if_cut <= elf.bytes().len() as u64 || !changes.iter().any(SectionChange::shrinks) {
        return cut;
    }
    let reason = match appended {
        Some(appended) if cut.is_err() => format!("{} must not move", appended.describe()),
        // The tables behind the program headers move to the end of the file, and their old place stays.
        _ => "making room for another program header would add more bytes than that saves".into(),
    };
    match edit(elf, changes, FreedPages::Keep).and_then(keep_appended) {
        Ok(Edited { file, .. }) if file.len() < size_if_cut => {
            Ok(Edited { file, remark: Some(format!("the freed bytes stay in the file as zeros, because {reason}")) })
        }
        _ => cut,
    }
}

fn edit<'a>(elf: &Elf<'a>, changes: &[SectionChange<'a>], freed: FreedPages) -> Result<Edited<'a>> {
    let holds_code = |section: &&Section<'_>| {
        let has_contents = section.kind != abi::SHT_NOBITS && section.size > 0;
        has_contents && matches!(Role::of(section.name), Some(Role::Bundles | Role::Offload | Role::Target))
    };
    if elf.sections().iter().filter(holds_code).count() > MAX_SECTIONS {
        bail!("a file with more than {MAX_SECTIONS} sections of GPU code cannot be edited");
    }
    let mut editor = Editor::new(elf);
    if freed == FreedPages::Keep {
        editor.keep_freed_pages();
    }
    for change in changes.iter().rev() {
        let is_changed = change.is_changed();
        let (index, replaced) = match change.contents {
            NewContents::Bundles(index, ref bundles)
                if is_changed || is_worth_compacting(elf.section(index)?, bundles) =>
            {
                (index, replace_bundles(elf, &mut editor, elf.section(index)?, bundles))
            }
            NewContents::Bundles(..) => continue,
            NewContents::Whole(index, ref new) => (index, replace_whole(&mut editor, elf.section(index)?, new.clone())),
            NewContents::Data(ref new) => {
                editor.patch(change.range.start as u64, new.clone())?;
                continue;
            }
        };
        let name = String::from_utf8_lossy(elf.section(index)?.name);
        replaced.map_err(|error| error.at(format_args!("section {name}")))?;
    }
    let (file, remark) = editor.finish_with_remark()?;
    Ok(Edited { file, remark })
}

fn bundle_alignment(section: &Section<'_>) -> u64 {
    section.align.clamp(8, ALIGN)
}

/// Whether unchanged bundles are to be packed, since earlier edits have left space between them.
fn is_worth_compacting(section: &Section<'_>, bundles: &[NewBundle<'_>]) -> bool {
    let end =
        |end: u64, bundle: &NewBundle<'_>| end.next_multiple_of(bundle_alignment(section)) + bundle.range.len() as u64;
    bundles.iter().any(|bundle| bundle.shrinks) && bundles.iter().fold(0, end) + MIN_SLACK <= section.size
}

fn replace_whole<'a>(editor: &mut Editor<'a>, section: &Section<'_>, new: Rope<'a>) -> Result<()> {
    if new.len() == section.size {
        editor.patch(section.offset, new)?;
    } else if section.flags & abi::SHF_ALLOC != 0 {
        bail!("host code knows where each image in it starts and ends, so they must keep their sizes");
    } else {
        editor.replace_section(section.index, new)?;
    }
    Ok(())
}

fn replace_bundles<'a>(
    elf: &Elf<'a>,
    editor: &mut Editor<'a>,
    section: &Section<'_>,
    bundles: &[NewBundle<'a>],
) -> Result<()> {
    let old = elf.section_data(section)?;
    let in_place = fatbin::keep_places(old, bundles).filter(|_| !bundles.iter().any(|bundle| bundle.shrinks));
    let moves = if let Some(contents) = in_place {
        editor.patch(section.offset, contents)?;
        if bundles.iter().all(NewBundle::keeps_size) {
            return Ok(());
        }
        let starts = bundles.iter().map(|bundle| bundle.range.start as u64).collect();
        Moves { bundles, starts, address: section.address, size: section.size }
    } else {
        let (mut contents, starts) = fatbin::pack(old, bundles, bundle_alignment(section));
        // A section that has outgrown its place, now or earlier, may end the library's last PT_LOAD. That must end
        // with a page to get through patchelf and strip: see `layout/patchelf.rs` in `hsaco-elf`.
        if elf.header().kind == abi::ET_DYN && (contents.len() > section.size || section.size.is_multiple_of(ALIGN)) {
            contents.pad_to(ALIGN);
        }
        let size = contents.len();
        // ROCm 3 made the section writable, though HIP only reads it.
        editor.treat_as_read_only(section.index)?;
        Moves { bundles, starts, address: editor.replace_section(section.index, contents)?, size }
    };
    pointers::repoint(elf, editor, section, &moves)
}
