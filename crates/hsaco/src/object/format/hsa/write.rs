//! Turns a draft into bytes: metadata, descriptors, symbols and labels together.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_descriptor::fields::rsrc3;
use hsaco_descriptor::{Descriptor, Layout};
use hsaco_elf::abi::SHT_PROGBITS;
use hsaco_elf::{Editor, Elf};
use hsaco_note::{Path, Scope, Type, Value};
use hsaco_target::{Feature, TargetId};

use super::spelling::Spelling;
use super::symbols::{Symbols, code_symbol};
use super::{Hsa, OTHER_SYSTEMS_VERSION, arguments, twins};
use crate::object::draft::{Draft, Named, Setting};
use crate::object::format::amdgpu::with_target;
use crate::support::error::{Result, error};
use crate::support::names;
use crate::{Error, Kernel};

pub(super) fn write(hsa: &Hsa, draft: Draft) -> Result<Vec<u8>> {
    let symbols = hsa.symbols();
    let (descriptors, renames) = Default::default();
    let (elf, spelling, xnack) = (&hsa.file.elf, hsa.spelling(), hsa.target.xnack());
    let mut writer = Writer { elf, draft, spelling, xnack, symbols, descriptors, renames };
    let target = writer.target(hsa)?;
    for (number, home) in writer.pair_kernels().into_iter().enumerate() {
        let kernel = &writer.draft.kernels[number];
        let name_it = |error: Error| if error.path.is_some() { error } else { error.at(names::short(kernel.name())) };
        writer.kernel(number, home.as_ref(), target.as_ref()).map_err(name_it)?;
    }

    writer.expect_descriptors_apart(hsa.layout())?;
    let mut editor = Editor::new(&hsa.file.elf);
    for (&offset, descriptor) in &writer.descriptors {
        editor.patch(offset, descriptor.pack().to_vec())?;
    }
    editor.rename_symbols(&writer.renames)?;
    let mut notes = hsa.file.encode_draft(writer.draft)?;
    if let Some(target) = &target {
        hsa.file.relabel(&mut editor, &mut notes, target, hsa.version.unwrap_or(OTHER_SYSTEMS_VERSION))?;
    }
    hsa.file.notes.write(&mut editor, &notes)?;
    Ok(editor.finish()?.to_vec())
}

struct Writer<'a> {
    elf: &'a Elf<'a>,
    draft: Draft<'a>,
    spelling: Spelling,
    xnack: Feature,
    symbols: &'a Symbols<'a>,
    /// The changed ones, by their offsets.
    descriptors: BTreeMap<u64, Descriptor>,
    renames: Vec<(Vec<u8>, Vec<u8>)>,
}

/// A kernel's map in the old document and in the new one.
struct Homes {
    old: Path,
    new: Path,
}

impl Writer<'_> {
    /// The new target, whether it was asked for or typed into `amdhsa.target`.
    fn target(&mut self, hsa: &Hsa) -> Result<Option<TargetId>> {
        let path = Path::default().join("amdhsa.target");
        let stated = self.draft.get(&path).and_then(Value::as_str).map(str::to_owned);
        let target = match (self.draft.target.clone(), stated) {
            (Some(target), Some(stated)) => {
                // `amdhsa.target` spells a target as v4 does, whatever its version.
                self.draft.put(&path, with_target(&stated, &target.to_string()).into())?;
                Some(target)
            }
            (None, Some(stated)) if self.draft.touches(&path) => {
                let target = stated.parse().map_err(|cause| Error::from(cause).at_path(&path))?;
                if stated.starts_with("gfx") {
                    // The key holds a triple before the target id.
                    let old = self.draft.old.at(&path).and_then(Value::as_str).unwrap_or_default();
                    self.draft.put(&path, with_target(old, &stated).into())?;
                }
                Some(target)
            }
            (target, _) => target,
        };
        Ok(target.filter(|target| *target != hsa.target))
    }

    /// A changed descriptor must not take with it a part of another one, or of a table or a note.
    fn expect_descriptors_apart(&self, layout: Layout) -> Result<()> {
        let changed_in = |start: u64, size: u64| {
            self.descriptors.range(start.saturating_sub(layout.size() as u64 - 1)..start + size).map(|it| *it.0)
        };
        let overlap = |offset, what| Err(error!(Malformed, "the descriptor at {offset:#x} overlaps {what}"));
        for table in self.elf.sections().iter().filter(|it| it.kind != SHT_PROGBITS) {
            let size = self.elf.section_data(table).map_or(0, <[u8]>::len) as u64;
            if let Some(offset) = (size > 0).then(|| changed_in(table.offset, size).next()).flatten() {
                return overlap(offset, format!("section {}", table.index));
            }
        }
        for other in self.draft.kernels.iter().filter_map(|kernel| kernel.descriptor) {
            if let Some(offset) = changed_in(other.offset, other.bytes.len() as u64).find(|&it| it != other.offset) {
                return overlap(offset, format!("the one at {:#x}", other.offset));
            }
        }
        Ok(())
    }

    /// Finds each kernel in the new document: by its symbol, or if that has changed, by its position.
    fn pair_kernels(&self) -> Vec<Option<Homes>> {
        let (old, new) = (self.spelling.homes(&self.draft.old), self.spelling.homes(&self.draft.document));
        let [old_symbols, new_symbols] =
            [(&self.draft.old, &old), (&self.draft.document, &new)].map(|(document, homes)| {
                let text = |home: &Path, key| self.spelling.get(document.at(home)?, key)?.as_str();
                // Early v2 metadata names no symbols.
                let symbol =
                    |home| text(home, ".symbol").or_else(|| text(home, ".name").filter(|_| self.spelling.is_v2()));
                homes.iter().map(symbol).collect::<Vec<_>>()
            });
        let new_places: HashMap<_, _> = new_symbols.iter().zip(0..new.len()).rev().collect();
        let old_places: HashMap<_, _> = old_symbols.iter().zip(0..old.len()).collect();
        let pair = |number: usize| {
            let (symbol, in_place) = (old_symbols.get(number)?, new_symbols.get(number));
            let was_renamed = old.len() == new.len() && in_place.is_some_and(|symbol| !old_places.contains_key(symbol));
            let place = if in_place == Some(symbol) { Some(number) } else { new_places.get(symbol).copied() };
            Some(Homes { old: old[number].clone(), new: new[place.or(was_renamed.then_some(number))?].clone() })
        };
        (0..self.draft.kernels.len()).map(pair).collect()
    }

    fn path(&self, home: &Path, key: &str) -> Option<Path> {
        self.spelling.path(home, Scope::Kernel, key)
    }

    fn old(&self, homes: &Homes, key: &str) -> Option<&Value> {
        self.spelling.get(self.draft.old.at(&homes.old)?, key)
    }

    /// The path and the value of a key that the edit names or changes.
    fn touched(&self, homes: &Homes, name: &str) -> Option<(Path, Value)> {
        let names = self.spelling.names(Scope::Kernel.key(name)?);
        let value = names.clone().try_fold(self.draft.get(&homes.new)?, Value::get)?;
        let old = self.draft.old.at(&homes.old).and_then(|map| names.clone().try_fold(map, Value::get));
        let is_named =
            self.draft.named.at(&homes.new).and_then(|map| names.clone().try_fold(map, Named::get)).is_some();
        (is_named || old != Some(value)).then(|| Some((self.path(&homes.new, name)?, value.clone())))?
    }

    /// Changes a key, if the kernel has it.
    fn update(&mut self, homes: &Homes, key: &str, value: impl FnOnce(&Value) -> Value) -> Result<()> {
        let Some(path) = self.path(&homes.new, key) else { return Ok(()) };
        self.draft.get(&path).map(value).map_or(Ok(()), |value| self.draft.put(&path, value))
    }

    fn kernel(&mut self, number: usize, homes: Option<&Homes>, target: Option<&TargetId>) -> Result<()> {
        let kernel = &self.draft.kernels[number];
        let fields = self.draft.fields.remove(&number).unwrap_or_default();
        let new_name = self.draft.names.remove(&number);
        let is_untouched = |homes: &Homes| {
            !self.draft.is_named(&homes.new) && self.draft.old.at(&homes.old) == self.draft.get(&homes.new)
        };
        if fields.is_empty() && new_name.is_none() && target.is_none() && homes.is_none_or(is_untouched) {
            return Ok(());
        }
        self.rename(kernel, homes, new_name)?;
        if let Some(homes) = homes.filter(|homes| self.has_new_arguments(homes)) {
            arguments::place(&mut self.draft, self.spelling, &homes.new)?;
        }

        let (Some(placed), Some(stored)) = (kernel.descriptor, kernel.descriptor()) else {
            return if fields.is_empty() { Ok(()) } else { Err(error!(Invalid, "the kernel has no descriptor")) };
        };
        let before = self.descriptors.remove(&placed.offset).unwrap_or_else(|| stored.clone());
        let mut descriptor = before.clone();
        let accum_offset = [Setting::Field(rsrc3::ACCUM_OFFSET), Setting::Directive(".amdhsa_accum_offset")];
        let names_accum_offset = fields.iter().any(|(setting, _)| accum_offset.contains(setting));
        let mut directives = Vec::new();
        for &(setting, value) in &fields {
            match setting {
                Setting::Field(field) => descriptor.set(&field, value)?,
                Setting::Key(key) => {
                    let value = u64::try_from(value).map_err(|_| error!(Invalid, "{setting} cannot be {value}"))?;
                    twins::write(key, &mut descriptor, None, value)?
                }
                Setting::Directive(name) => directives.push((name.into(), value)),
            }
        }
        if !directives.is_empty() {
            descriptor.set_register_directives(&directives, self.xnack)?;
        }
        if let Some(target) = target.filter(|_| placed.layout == Layout::AmdKernelCode) {
            descriptor.set_target(target)?;
        }
        if let Some(homes) = homes {
            self.count_agprs(homes, &descriptor)?;
            let change = twins::Change { old: before, new: descriptor.clone(), named: &fields };
            self.join_twins(homes, &change, &mut descriptor)?;
        }
        if !names_accum_offset {
            self.place_agprs(kernel, homes, &mut descriptor)?;
        }
        if descriptor != stored {
            self.descriptors.insert(placed.offset, descriptor);
        }
        Ok(())
    }

    /// Whether the list has grown, or an argument without a place has been assigned in another's stead.
    fn has_new_arguments(&self, homes: &Homes) -> bool {
        let Some((path, new)) = self.touched(homes, ".args") else { return false };
        let (old, new) = (self.old(homes, ".args").map_or(&[][..], Value::items), new.items());
        let unplaced = |list| arguments::unplaced(self.spelling, list);
        new.len() > old.len() || self.draft.is_named(&path) && unplaced(new) > unplaced(old)
    }

    /// `.vgpr_count` includes the AGPRs, so it follows them.
    fn count_agprs(&mut self, homes: &Homes, descriptor: &Descriptor) -> Result<()> {
        let agprs = self.touched(homes, ".agpr_count").and_then(|(_, value)| u32::try_from(value.as_u64()?).ok());
        let (Some(agprs), Some(processor)) = (agprs, descriptor.processor()) else { return Ok(()) };
        let old = |key| self.old(homes, key).and_then(Value::as_u64).map_or(0, |count| count as u32);
        if self.touched(homes, ".vgpr_count").is_some() || agprs == old(".agpr_count") {
            return Ok(());
        }
        let total = processor.total_vgprs(descriptor.accum_offset().unwrap_or(old(".vgpr_count")), agprs);
        let least = if agprs > old(".agpr_count") { old(".vgpr_count") } else { 0 };
        self.update(homes, ".vgpr_count", |_| total.max(least).into())
    }

    /// Where VGPRs and AGPRs share a file, `accum_offset` parts them, and so follows a new count of them all.
    ///
    /// It does not rise under code that may use AGPRs, since hand-written kernels also reach those as high VGPRs.
    fn place_agprs(&self, kernel: &Kernel, homes: Option<&Homes>, descriptor: &mut Descriptor) -> Result<()> {
        let stated = |key| self.spelling.get(self.draft.get(&homes?.new)?, key)?.as_u64();
        let count = if homes.is_some() { stated(".vgpr_count") } else { descriptor.vgprs().map(u64::from) };
        let (Some(offset), Some(old_count), Some(count)) = (descriptor.accum_offset(), kernel.vgpr_count(), count)
        else {
            return Ok(());
        };
        let goal = match stated(".agpr_count").unwrap_or(0) {
            0 => count.clamp(4, 256).next_multiple_of(4),
            agprs => count.saturating_sub(agprs).min(256) / 4 * 4,
        } as u32;
        let rises = count > old_count && goal > offset && !kernel.may_use_agprs();
        let falls = count < old_count && (4..offset).contains(&goal);
        if rises || falls {
            descriptor.set_accum_offset(goal)?;
        }
        Ok(())
    }

    /// Whichever copy of a fact the edit touches, the other follows. If it touches both, both stay as they were typed.
    fn join_twins(&mut self, homes: &Homes, change: &twins::Change, descriptor: &mut Descriptor) -> Result<()> {
        let leads = change.old != change.new || !change.named.is_empty();
        for key in Scope::Kernel.keys().iter().filter(|key| key.twin().is_some()) {
            let number = |value: &Value| self.spelling.decode(key, value);
            match (self.touched(homes, key.name()), leads.then(|| twins::follow(key, change)).flatten()) {
                (Some((path, value)), None) if !change.names_twin_of(key) => {
                    let (old, Some(new)) = (self.old(homes, key.name()).and_then(number), number(&value)) else {
                        continue;
                    };
                    twins::write(key, descriptor, old, new).map_err(|error| error.at_path(&path))?;
                }
                (None, Some(new)) => {
                    if descriptor.layout() == Layout::AmdKernelCode {
                        twins::write(key, descriptor, None, new)?;
                    }
                    if self.spelling.is_v2() && key.value_type() == Type::Boolean && new != 0 {
                        self.add_flag(homes, key.name())?;
                    }
                    let new = self.spelling.encode(key, new)?;
                    let is_boolean = |old: &Value| old.as_bool().is_some() || key.value_type() == Type::Boolean;
                    self.update(homes, key.name(), |old| if is_boolean(old) { (new != 0).into() } else { new.into() })?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// v2 leaves out a flag that is false, so one that becomes true needs its key.
    fn add_flag(&mut self, homes: &Homes, key: &str) -> Result<()> {
        let has_group = |path: &Path| path.split_last().is_some_and(|(group, _)| self.draft.get(&group).is_some());
        self.path(&homes.new, key).filter(has_group).map_or(Ok(()), |path| self.draft.put(&path, true.into()))
    }

    /// A new name goes to the code's symbol and to the descriptor's. A new `.symbol` goes only to the descriptor's.
    ///
    /// In v2 the two are one symbol, which the runtime finds by the kernel's name, whatever `.symbol` says.
    fn rename(&mut self, kernel: &Kernel, homes: Option<&Homes>, asked: Option<String>) -> Result<()> {
        let typed = |key| Some(self.touched(homes?, key)?.1.as_str()?.to_owned());
        let name = asked.or_else(|| typed(".name")).filter(|name| name != kernel.name());
        let mut symbol = typed(".symbol");
        let is_v2 = kernel.descriptor.map_or(self.spelling.is_v2(), |it| it.layout == Layout::AmdKernelCode);
        if let Some(name) = name {
            let stated = symbol.get_or_insert_with(|| format!("{name}{}", if is_v2 { "@kd" } else { ".kd" })).clone();
            if let Some(homes) = homes {
                self.update(homes, ".name", |_| name.as_str().into())?;
                self.update(homes, ".symbol", |_| stated.into())?;
            }
            if let Some(placed) = kernel.descriptor {
                let code = match is_v2 {
                    true => placed.symbol,
                    false => code_symbol(self.elf, kernel.name().as_bytes(), placed.symbol),
                };
                self.renames.push((code.into(), name.into()));
            }
        } else if symbol.as_ref().is_some_and(|symbol| self.symbols.get(symbol.as_bytes()).is_some()) {
            // It points to a descriptor that exists, so only the metadata was wrong.
            return Ok(());
        }
        if let Some((symbol, placed)) = symbol.zip(kernel.descriptor).filter(|_| !is_v2) {
            self.renames.push((placed.symbol.into(), symbol.into()));
        }
        Ok(())
    }
}
