//! Reading instructions. A stand-in for LLVM prints whatever the input says, so no program is started.

use std::fmt::Write;
use std::sync::Arc;

use hsaco::check::Checks;
use hsaco::fuzzing::{FakeLlvm, with_fake_llvm};
use hsaco::rows::Listing;
use hsaco::rows::Query;
use hsaco::{CodeObject, Files, Patch};
use hsaco_elf::Elf;
use hsaco_elf::abi::*;

use crate::choice;
use crate::reading::{open, strict};

/// The first word of the instruction in line 0. Each further line has the next number.
const FIRST_WORD: u32 = 0xa5a5_0000;

/// What comes before the first NUL, and what follows it.
pub fn split_at_nul(input: &[u8]) -> (&[u8], &[u8]) {
    input.iter().position(|&byte| byte == 0).map_or((input, &[]), |nul| (&input[..nul], &input[nul + 1..]))
}

/// An LLVM that knows only the instructions of a text.
#[derive(Debug)]
struct Pretender {
    text: String,
    /// Each line, and its encoding: its number, and then each of its hexadecimal operands.
    lines: Vec<(String, Vec<u8>)>,
    /// What the assembler makes of any file.
    object: Vec<u8>,
}

impl Pretender {
    /// Each paragraph of the text becomes the code of a function of the object, in turn.
    fn new(text: String, object: &[u8]) -> Self {
        let encode = |(number, line): (u32, &str)| {
            let mut bytes = number.to_le_bytes().to_vec();
            for digits in line.split([' ', ',']).filter_map(|word| word.strip_prefix("0x")).take(2) {
                let literal = u64::from_str_radix(digits, 16).unwrap_or(0).to_le_bytes();
                bytes.extend(&literal[..if digits.len() > 8 { 8 } else { 4 }]);
            }
            (line.to_owned(), bytes)
        };
        let lines: Vec<_> = (FIRST_WORD..).zip(text.lines()).map(encode).collect();
        let paragraphs = lines.split(|line| line.0.is_empty()).filter(|lines| !lines.is_empty());
        let mut new = object.to_vec();
        for (function, lines) in functions(object).into_iter().zip(paragraphs.cycle()) {
            // The last line fills what is left.
            let code = lines.iter().chain(lines.last().into_iter().cycle()).flat_map(|line| &line.1);
            new[function].iter_mut().zip(code).for_each(|(byte, new)| *byte = *new);
        }
        Self { text, lines, object: new }
    }

    /// The text and the size of the instruction at the start of these bytes.
    fn decode(&self, bytes: &[u8]) -> (&str, usize) {
        match bytes.first_chunk().map(|&word| u32::from_le_bytes(word)) {
            None => (".byte", 1),
            Some(0xbf80_0000) => ("s_nop 0", 4),
            Some(0xbf9f_0000) => ("s_code_end", 4),
            Some(word) => {
                let line = self.lines.get(word.wrapping_sub(FIRST_WORD) as usize);
                line.filter(|it| it.1.len() <= bytes.len()).map_or((".long", 4), |it| (&it.0, it.1.len()))
            }
        }
    }

    fn disassemble(&self, object: &[u8]) -> String {
        let (elf, mut out) = (Elf::parse(object).expect("LLVM is given a sound object"), String::new());
        for section in elf.sections().iter().filter(|it| it.kind == SHT_PROGBITS && it.size > 0) {
            out += "\nDisassembly of section .text:\n\n";
            let (bytes, mut offset) = (elf.section_data(section).unwrap(), 0);
            while offset < bytes.len() {
                let (text, size) = self.decode(&bytes[offset..]);
                _ = writeln!(out, "\t{text} // {offset:X}: {}", "00".repeat(size));
                offset += size;
            }
        }
        out
    }

    fn encode(&self, text: &str) -> String {
        let bytes = self.lines.iter().find(|line| line.0 == text).map_or(&[0][..], |line| &line.1);
        format!("; encoding: [{}]\n", bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(","))
    }
}

#[derive(Debug)]
struct Shared(Arc<Pretender>);

impl FakeLlvm for Shared {
    fn answer(&self, options: &[String], input: &[u8]) -> Vec<u8> {
        let (llvm, has) = (&self.0, |option| options.iter().any(|it| it == option));
        if has("--filetype=obj") {
            llvm.object.clone()
        } else if llvm.text.starts_with("Disassembly") {
            llvm.text.clone().into()
        } else if has("--show-encoding") {
            String::from_utf8_lossy(input).lines().map(|line| llvm.encode(line)).collect::<String>().into()
        } else {
            llvm.disassemble(input).into()
        }
    }
}

/// Where the functions of an object lie in it, in order.
fn functions(object: &[u8]) -> Vec<std::ops::Range<usize>> {
    const MOST: usize = 32;
    let Ok(elf) = Elf::parse(object) else { return Vec::new() };
    let table = elf.sections().iter().find(|it| matches!(it.kind, SHT_SYMTAB | SHT_DYNSYM));
    let Some(symbols) = table.and_then(|table| elf.symbols(table).ok()) else { return Vec::new() };
    let range = |symbol: hsaco_elf::Symbol| {
        let section = elf.section_of(&symbols, &symbol).ok()??;
        // The code of a v2 kernel follows its `amd_kernel_code_t`.
        let header = if symbol.kind == STT_AMDGPU_HSA_KERNEL { 256 } else { 0 };
        let (start, size) = (symbol.value.checked_sub(section.address)?, elf.section_data(section).ok()?.len() as u64);
        let end = if symbol.size == 0 { size } else { start.checked_add(symbol.size)?.min(size) };
        let start = start.checked_add(header).filter(|&start| start < end)?;
        Some((section.offset + start) as usize..(section.offset + end) as usize)
    };
    let is_code = |symbol: &hsaco_elf::Symbol| matches!(symbol.kind, STT_FUNC | STT_AMDGPU_HSA_KERNEL);
    let mut ranges: Vec<_> = symbols.iter().filter(is_code).filter_map(range).take(MOST).collect();
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// The input is a text, a NUL and an object. The text is the instructions of the object's functions, a paragraph for
/// each. If it starts with `Disassembly`, it is instead all that LLVM prints.
pub fn code(input: &[u8]) {
    let (text, object) = split_at_nul(input);
    let llvm = Arc::new(Pretender::new(String::from_utf8_lossy(text).into(), object));
    if CodeObject::parse(&llvm.object).is_err() {
        return;
    }
    let with_code = |files: &Files| with_fake_llvm(files, Shared(llvm.clone()));
    let plain = strict().open_bytes(llvm.object.clone());
    let (files, choice) = (with_code(&plain), choice(input));
    match choice % 8 {
        0..3 => listings(&files, &llvm.object, choice % 8 == 0),
        3 | 4 => {
            let Ok(with) = with_code(&open(&llvm.object).0).check(&Checks::new()) else { return };
            let (Ok(without), Ok(_)) = (plain.check(&Checks::new()), files.kernels(&Query::new())) else { return };
            assert!(without.iter().all(|it| with.contains(it)), "the code only adds findings: {without:?} {with:?}");
        }
        5 => _ = files.assembly(),
        6 => _ = files.patch(&Patch::retarget("gfx1031".parse().unwrap()).code(true).force(true)),
        _ => lower_vgprs(&files, with_code, choice / 8 % 64),
    }
}

fn listings(files: &Files, object: &[u8], with_source: bool) {
    let mut all = Vec::new();
    let take = |listing: Listing| {
        all.push(listing);
        Ok(())
    };
    let (Ok(()), Ok(kernels)) = (files.walk_listings(with_source, |it| it, take), files.kernels(&Query::new())) else {
        return;
    };
    let elf = Elf::parse(object).unwrap();
    for listing in &all {
        let Some(first) = listing.lines.first() else { continue };
        let follows = |pair: &[hsaco::rows::Line]| pair[0].address + pair[0].bytes.len() as u64 == pair[1].address;
        assert!(listing.lines.windows(2).all(follows), "each line follows the last");
        let bytes: Vec<_> = listing.lines.iter().flat_map(|line| &line.bytes).copied().collect();
        let holds_them = |section: &hsaco_elf::Section| {
            let start = if elf.header().kind == ET_REL { 0 } else { section.address };
            let rest = elf.section_data(section).ok()?.get(first.address.checked_sub(start)? as usize..)?;
            rest.starts_with(&bytes).then_some(())
        };
        assert!(elf.sections().iter().any(|it| holds_them(it).is_some()), "the lines have the bytes at their address");
    }
    let decoded = |listing: &Listing| listing.lines.iter().filter(|line| line.is_decoded).count() as u64;
    let total: u64 = all.iter().map(decoded).sum();
    for kernel in &kernels {
        let Some(count) = kernel["instruction_count"].as_u64() else { continue };
        assert!(count <= total && (kernels.len() > 1 || count == total), "what is counted is listed: {count}, {total}");
        let is_only = kernels.iter().filter(|other| other["name"] == kernel["name"]).count() == 1;
        let is_own = |it: &&Listing| it.is_kernel && kernel["name"].as_str() == Some(&it.name);
        let own: Vec<_> = all.iter().filter(is_own).collect();
        let ([own], true) = (&own[..], is_only) else { continue };
        let lines = own.lines.iter().take_while(|line| line.is_decoded).filter(|line| line.text.starts_with("v_"));
        let operands = lines.flat_map(|line| line.text.split([' ', ',']).skip(1));
        let highest = operands
            .filter_map(|word| word.strip_prefix('v').filter(|it| !it.starts_with('+'))?.parse::<u8>().ok())
            .max();
        assert!(highest.map(u64::from) < kernel["used_vgprs"].as_u64(), "every VGPR that is named is counted");
    }
}

fn lower_vgprs(files: &Files, with_code: impl Fn(&Files) -> Files, count: usize) {
    let faults = |files: &Files| {
        let found = with_code(files).check(&Checks::new()).ok()?;
        Some(
            found
                .iter()
                .filter(|it| it.finding.rule == "code-register")
                .map(|it| it.finding.severity)
                .any(|it| it == hsaco::check::Severity::Error),
        )
    };
    let Ok(edited) = files.patch(&Patch::set(".vgpr_count", count as u32).code(true)) else { return };
    assert!(faults(files) != Some(false) || faults(&edited) != Some(true), "an edit leaves the code its registers");
}

#[test]
fn agprs_that_only_the_code_shows_keep_their_room() {
    let text = "v_mfma_f32_4x4x1f32 a[0:3], v0, v1, a[0:3]\ns_endpgm";
    let llvm = Arc::new(Pretender::new(text.into(), include_bytes!("../../../testdata/v5-gfx90a.hsaco")));
    let files = with_fake_llvm(&strict().open_bytes(llvm.object.clone()), Shared(llvm));
    let refusal = files.patch(&Patch::set(".vgpr_count", 37u32).code(true)).expect_err("a[0:3] would lie beyond v39");
    assert!(format!("{refusal:?}").contains("accum_offset=4, and a .vgpr_count of at least 8"), "{refusal:?}");
}
