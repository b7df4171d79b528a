//! Host libraries and programs, which must still run.

use hsaco_elf::Rope;
use hsaco_test_support::real;

use crate::*;

/// `report` prints the length and checksum of the string that `wrapper` points to, and values from each kind of
/// section. `backtrace` needs the unwind tables, which follow the payload.
const LIBRARY: &str = r#"
#include <execinfo.h>
#include <stdio.h>
__attribute__((section(".payload"), aligned(4096))) static const char payload[300000] = "original";
__attribute__((section(".wrapper"))) const char *volatile wrapper = payload;
int counter = 40, zeroed[3000];
__thread int local = 2;
int report(void) {
    unsigned length = 0, sum = 0;
    void *frames[3];
    for (const unsigned char *p = (const void *)wrapper; *p; p++, length++) sum = sum * 31 + *p;
    return printf("%u %u %d %d", length, sum, counter + local + zeroed[2999], backtrace(frames, 3)) < 0;
}
"#;
const PROGRAM: &str = "int report(void); int main(void) { return report(); }";
const OPENER: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW);
    if (!library) return fputs(dlerror(), stderr), 1;
    return ((int (*)(void))dlsym(library, arguments[2]))();
}
"#;

const KINDS: [&str; 3] = ["-shared -fPIC", "-pie -fPIE main.c", "-no-pie -fno-PIE main.c"];

struct Host {
    scratch: Scratch,
    is_library: bool,
    /// Commands that turn `in` into `out`.
    tools: &'static [&'static str],
}

impl Host {
    fn build(compiler: &str, kind: &str, tools: &'static [&'static str]) -> (Self, Vec<u8>) {
        let (scratch, is_library) = (Scratch::default(), kind.contains("-shared"));
        for (name, source) in [("lib.c", LIBRARY), ("main.c", PROGRAM), ("open.c", OPENER)] {
            scratch.write(name, source);
        }
        scratch.run(&format!("{compiler} {kind} -g -Wl,--hash-style=both lib.c -o in"));
        if is_library {
            scratch.run("cc open.c -o open -ldl");
        }
        let file = read(scratch.path("in"));
        (Self { scratch, is_library, tools }, file)
    }

    /// Runs the file as it is, and after each tool.
    #[track_caller]
    fn assert_reports(&self, file: &[u8], function: &str, text: &[u8]) {
        let sum = text.iter().fold(0u32, |sum, &byte| sum.wrapping_mul(31).wrapping_add(byte.into()));
        self.scratch.write("in", file);
        if !self.tools.is_empty() {
            readelf(&self.scratch, "in");
        }
        for tool in ["cp in out"].iter().chain(self.tools) {
            assert_eq!(self.shell(&format!("rm -f out && {tool} 2>&1 && chmod +x out")), "", "{tool}");
            let size = self.scratch.path("out").metadata().unwrap().len();
            assert!(size < file.len() as u64 + 30_000, "{tool} makes {size} bytes of {}", file.len());
            let command = if self.is_library { format!("./open ./out {function}") } else { "./out".into() };
            assert_eq!(self.shell(&format!("{command} 2>&1 || true")), format!("{} {sum} 42 3", text.len()), "{tool}");
        }
    }

    fn shell(&self, line: &str) -> String {
        hsaco_test_support::run(std::process::Command::new("sh").args(["-c", line]).current_dir(self.scratch.path("")))
    }

    /// Takes the payload through a series of sizes, each edit working on the last one's result.
    fn resize(&self, original: &[u8], sizes: &[usize]) {
        let mut file = original.to_vec();
        for &size in sizes {
            file = with_payload(&file, &[filler(size), vec![0]].concat());
            self.assert_reports(&file, "report", &filler(size));
            assert!(file.len() + 300_000 < original.len() + size + 16_000, "{size}: {} bytes", file.len());
            assert!(load_count(&file) <= load_count(original) + 2);
        }
    }

    fn exercise(&self, file: &[u8]) {
        self.resize(file, &[5000, 400_000, 500_000, 100]);
        self.resize(file, &[350_000]);
        let added = edit(file, |editor, _| editor.add_note_section(".note.new", note(100)).map(drop));
        assert_sound(&added);
        assert_kept(file, &added, &[".shstrtab"]);
        self.assert_reports(&added, "report", b"original");
        if self.is_library {
            let long = "report".repeat(30);
            let renamed = rename::rename(file, &[("report", &long), ("counter", "count"), ("zeroed", "cleared")]);
            self.assert_reports(&renamed, &long, b"original");
        }
    }
}

/// Replaces the payload and repoints the wrapper, in its slot and in its relocation if it has one.
fn with_payload(file: &[u8], bytes: &[u8]) -> Vec<u8> {
    let new = edit(file, |editor, elf| {
        let address = editor.replace_section(index(elf, ".payload"), bytes)?.to_le_bytes();
        let slot = elf.section_by_name(".wrapper").unwrap();
        for table in elf.sections().iter().filter(|table| table.kind == hsaco_elf::abi::SHT_RELA) {
            if let Some(relocation) = elf.relocations(table)?.find(|relocation| relocation.offset == slot.address) {
                editor.patch(relocation.entry_offset + 16, address.to_vec())?;
            }
        }
        editor.patch(slot.offset, address.to_vec())
    });
    assert_sound(&new);
    assert_kept(file, &new, &[".payload", ".wrapper", ".rela.dyn"]);
    assert!(contents(&new, ".payload") == bytes);
    new
}

#[test]
fn edited_files_run() {
    for kind in KINDS {
        let (host, file) = Host::build("cc", kind, &[]);
        host.exercise(&file);
    }
}

#[test]
fn notes_under_one_segment_move_together() {
    let (host, file) = Host::build("cc -Wl,--build-id", KINDS[1], &[]);
    for size in [20, 900] {
        let new = replace(&file, ".note.gnu.build-id", &note(size));
        let run = [&note(size), contents(&file, ".note.ABI-tag")].concat();
        let segments = Goblin::parse(&new).unwrap().program_headers;
        assert!(
            segments
                .iter()
                .any(|segment| segment.p_type == hsaco_elf::abi::PT_NOTE && new[segment.file_range()] == run)
        );
        host.assert_reports(&new, "report", b"original");
    }
}

#[test]
fn code_and_writable_data_never_move() {
    let (_, file) = Host::build("cc", KINDS[0], &[]);
    for name in [".text", ".data"] {
        let error = try_edit(&file, |editor, elf| editor.replace_section(index(elf, name), filler(9000)).map(drop));
        assert!(error.unwrap_err().to_string().contains("writable or executable"));
    }
}

const TOOLS: &[&str] = &[
    "strip in -o out",
    "llvm-strip-22 in -o out",
    "llvm-strip-22 --strip-debug in -o out",
    "eu-strip in -o out",
    "patchelf --set-rpath /a/long/path/that/needs/more/room in --output out",
];

fn exercise_with_tools(compiler: &str) {
    for kind in KINDS {
        let (host, file) = Host::build(compiler, kind, TOOLS);
        host.assert_reports(&file, "report", b"original");
        host.exercise(&file);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn gnu_ld_output_survives_the_tools() {
    exercise_with_tools("cc");
}

#[test]
#[ignore = "needs LLVM"]
fn gnu_ld_output_with_relr_survives_the_tools() {
    exercise_with_tools("cc -Wl,-z,pack-relative-relocs -Wl,-z,noseparate-code");
}

#[test]
#[ignore = "needs LLVM"]
fn lld_output_survives_the_tools() {
    exercise_with_tools("clang-22 -fuse-ld=lld");
}

#[test]
#[ignore = "needs LLVM"]
fn lld_output_with_relr_survives_the_tools() {
    exercise_with_tools("clang-22 -fuse-ld=lld -Wl,-z,pack-relative-relocs");
}

#[test]
#[ignore = "needs the real files"]
fn a_shipped_library_shrinks_by_what_its_section_loses() {
    let file = read(real("librocrand.so"));
    let old = contents(&file, ".hip_fatbin");
    let elf = Elf::parse(&file).unwrap();
    let mut editor = Editor::new(&elf);
    editor.replace_section(index(&elf, ".hip_fatbin"), Rope::from(&old[..1 << 20])).unwrap();
    let mut new = Vec::new();
    editor.finish().unwrap().write_to(&mut new).unwrap();
    assert_sound(&new);
    assert_kept(&file, &new, &[".hip_fatbin"]);
    assert!(new.len() < file.len() - old.len() + (1 << 20) + 50_000, "{} bytes", new.len());
    let scratch = Scratch::default();
    scratch.write("in", new);
    readelf(&scratch, "in");
}
