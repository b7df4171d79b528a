//! Symbols of every binding, visibility and home.

use hsaco_elf::Result;
use hsaco_elf::abi::*;
use hsaco_elf::link::{DATA, Form, Image, Place, RODATA, Symbol, TEXT, Value};

use super::contents::{add_pointer, add_variable, local};
use super::object::Placed;
use crate::traits::{Trait, Traits};

pub(super) fn add(image: &mut Image, kernels: &[Placed], traits: &mut Traits) -> Result<()> {
    vary(image, kernels, traits);
    if let Some(mut rng) = traits.take(Trait::LocalSymbols) {
        image.define(local(homeless("sample.hip", STT_FILE, Value::Absolute(0))));
        image.define(section_symbol(TEXT));
        let constant = add_variable(image, &mut rng, "__const.main.limits", RODATA, 12)?;
        image.symbols[constant] = local(image.symbols[constant].clone());
        for kernel in kernels.iter().filter(|kernel| kernel.code_size > 4) {
            if let Some(entry) = kernel.entry(image) {
                image.define(local(Symbol::new(format!("label_{:04X}", kernel.place), STT_NOTYPE, entry.plus(4), 0)));
            }
        }
    }
    if let Some(mut rng) = traits.take(Trait::HiddenSymbols) {
        // A linker makes hidden symbols local.
        let binding = if image.form == Form::Linked { STB_LOCAL } else { STB_GLOBAL };
        let hide = |symbol| Symbol { binding, visibility: STV_HIDDEN, ..symbol };
        let variable = add_variable(image, &mut rng, "__oclc_ABI_version", RODATA, 4)?;
        image.symbols[variable] = hide(image.symbols[variable].clone());
        if image.form == Form::Linked {
            image.define(hide(Symbol::new("_DYNAMIC", STT_NOTYPE, start_of(".dynamic"), 0)));
        }
    }
    if let Some(mut rng) = traits.take(Trait::AbsoluteSymbols) {
        image.define(local(homeless("amdgpu.max_num_vgpr", STT_NOTYPE, Value::Absolute(rng.up_to(256)))));
        image.define(homeless("TILE_MASK", STT_NOTYPE, Value::Absolute(rng.pick([0, 64, 1 << 40, u64::MAX]))));
        for kernel in kernels.iter().take(2) {
            let name = [&image.symbols[kernel.function].name[..], b".has_recursion"].concat();
            image.define(local(homeless(name, STT_NOTYPE, Value::Absolute(0))));
        }
    }
    if traits.take(Trait::UndefinedSymbols).is_some() {
        let symbol = image.define(homeless("_ZZ6kernelE6shared", STT_NOTYPE, Value::Undefined));
        // A linked object that used it would not load.
        if image.form == Form::Relocatable {
            add_pointer(image, DATA, symbol, 0)?;
        }
    }
    Ok(())
}

/// Changes the symbols that are there.
fn vary(image: &mut Image, kernels: &[Placed], traits: &mut Traits) {
    for kernel in kernels.iter().filter(|kernel| kernel.function != kernel.descriptor) {
        if traits.take_at(Trait::WeakSymbols, kernel.place, 2).is_some() {
            image.symbols[kernel.function].binding = STB_WEAK;
            image.symbols[kernel.descriptor].binding = STB_WEAK;
        }
        if traits.take_at(Trait::UnsizedKernels, kernel.place, 2).is_some() {
            image.symbols[kernel.function].size = 0;
        }
    }
    for symbol in image.symbols.iter_mut().filter(|it| it.kind == STT_OBJECT && it.binding != STB_LOCAL) {
        if traits.take(Trait::DefaultVisibility).is_some() && symbol.name != b"g_near" {
            symbol.visibility = STV_DEFAULT;
        }
        if symbol.name.starts_with(b"_ZN2ns") && traits.take(Trait::WeakSymbols).is_some() {
            symbol.binding = STB_WEAK;
        }
    }
}

fn start_of(section: &str) -> Place {
    Place { section: section.into(), offset: 0 }
}

pub(super) fn section_symbol(section: &str) -> Symbol {
    local(Symbol::new("", STT_SECTION, start_of(section), 0))
}

fn homeless(name: impl Into<Vec<u8>>, kind: u8, value: Value) -> Symbol {
    Symbol { name: name.into(), kind, binding: STB_GLOBAL, visibility: STV_DEFAULT, value, size: 0 }
}
