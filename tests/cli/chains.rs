//! Random chains of edits and prunes on host libraries, with patchelf and strip between them.
//!
//! After every step the library must load, and hand the runtime the objects that the same edits make of bare ones.
//! `HSACO_CHAINS=100..200` runs other seeds.
//!
//! The tools have faults of their own, so a control gets the tools without the edits, and a step that breaks the
//! control is taken back. One fault depends on luck, and may strike either file alone: see
//! [`has_empty_segment_among_patchelfs`]. That is the only excuse for the edited file, and it may not be needed more
//! often than the control needs it.

use std::ops::Range;
use std::path::Path;

use goblin::elf::program_header::PT_LOAD;
use goblin::elf::{Elf, ProgramHeader};
use hsaco_container::scan;
use hsaco_test_support::hip::Hip;
use hsaco_test_support::real;

use crate::harness::Shell;

const STEPS: usize = 10;
const LINKERS: [&str; 2] = ["bfd", "lld"];
const LINK_OPTIONS: [&str; 5] = [
    "-Wl,--build-id",
    "-Wl,--build-id=none,--hash-style=gnu",
    "-Wl,--build-id,--hash-style=both,-z,pack-relative-relocs,-z,now",
    "-Wl,--build-id,-z,noseparate-code,-soname,libours.so,-rpath,/ours",
    "-Wl,--build-id,-z,max-page-size=65536",
];
const STRIPS: [&str; 4] = ["strip", "strip", "strip --strip-debug", "llvm-strip-22"];

/// The target and the bytes of each object of each bundle.
type Bundles = Vec<Vec<(String, Vec<u8>)>>;

/// A linear congruential generator, whose numbers no update of a dependency can change.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

fn handed_over(hip: &Hip, library: &Path) -> Bundles {
    let objects = |bundle: &Vec<u8>| {
        let batch = scan(bundle, hsaco::container_options(1 << 30)).next().unwrap().unwrap();
        let loaded = batch.load(|_| true).unwrap();
        let object = |entry| (entry, loaded.bytes(entry).unwrap().to_vec());
        let objects = batch.entries().iter().map(object);
        objects.map(|(entry, bytes)| (entry.target.as_ref().unwrap().to_string(), bytes)).collect()
    };
    hip.load(library).bundles.iter().map(objects).collect()
}

/// Whether patchelf has emptied a PT_LOAD of its own that follows another of its own. GNU strip then misaligns it.
/// patchelf's are the writable ones above the linker's; ours are read-only.
fn has_empty_segment_among_patchelfs(file: &[u8]) -> bool {
    let elf = Elf::parse(file).unwrap();
    let wrappers = elf.section_headers.iter().find(|it| &elf.shdr_strtab[it.sh_name] == ".hipFatBinSegment").unwrap();
    let is_patchelfs = |load: &ProgramHeader| load.is_write() && load.p_vaddr > wrappers.sh_addr;
    let is_empty =
        |load: &ProgramHeader| !elf.section_headers.iter().any(|it| load.vm_range().contains(&(it.sh_addr as usize)));
    let loads: Vec<_> = elf.program_headers.iter().filter(|segment| segment.p_type == PT_LOAD).collect();
    loads.array_windows().any(|[a, b]| is_patchelfs(a) && !is_empty(a) && is_patchelfs(b) && is_empty(b))
}

/// Which of the two files a tool has broken.
#[derive(Clone, Copy, PartialEq)]
enum Broken {
    Neither,
    Control,
    Edited,
    Both,
}

/// `edited.so`, which takes every step, and `control.so`, which takes only those of the tools.
struct Chain<'a> {
    shell: &'a Shell,
    hip: &'a Hip,
    expected: Bundles,
    /// What has been done so far, to repeat a failure with.
    log: Vec<String>,
}

impl Drop for Chain<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The chain that failed:\n{}", self.log.join("\n"));
        }
    }
}

impl<'a> Chain<'a> {
    fn new(shell: &'a Shell, hip: &'a Hip, library: &Path, name: String) -> Self {
        shell.ok(&format!("cp '{0}' edited.so && cp '{0}' control.so", library.display()));
        Self { shell, hip, expected: handed_over(hip, library), log: vec![name] }
    }

    fn run(&mut self, line: &str) {
        self.log.push(format!("{line} edited.so"));
        self.shell.ok(&format!("{line} edited.so"));
        assert!(handed_over(self.hip, &self.shell.path("edited.so")) == self.expected, "it holds the wrong objects");
    }

    /// Runs a tool, unless a fault of its own would break one of the files.
    fn tool(&mut self, line: &str) -> Broken {
        let runtime = self.hip.scratch.path("").display().to_string();
        let load = format!("LD_LIBRARY_PATH='{runtime}' '{runtime}/load' ./next.so");
        let breaks = |file| !self.shell.sh(&format!("cp {file} next.so && {line} next.so && {load}")).status.success();
        let is_at_risk = line.starts_with("strip") && has_empty_segment_among_patchelfs(&self.shell.read("edited.so"));
        let breaks_edited = breaks("edited.so");
        match (breaks("control.so"), breaks_edited) {
            (true, true) => Broken::Both,
            (true, false) => Broken::Control,
            (false, true) if is_at_risk => Broken::Edited,
            (false, _) => {
                self.shell.ok("mv next.so control.so");
                self.run(line);
                Broken::Neither
            }
        }
    }

    /// What a command makes of an object on its own.
    fn alone(&self, command: &str, object: &[u8]) -> Vec<u8> {
        self.shell.write("object", object);
        self.shell.ok(&format!("hsaco {command} -i object"));
        self.shell.read("object")
    }

    fn prune(&mut self, gpus: &[&str], options: &str) {
        let is_kept = |target: &str| gpus.iter().any(|&gpu| target.split(':').next() == Some(gpu));
        self.expected.iter_mut().for_each(|objects| objects.retain(|(target, _)| is_kept(target)));
        self.run(&format!("hsaco prune --keep {} {options} -i", gpus.join(",")));
    }

    /// Removes the note that an earlier step has added to an object, or else adds one that does not compress.
    fn toggle_note(&mut self, bundle: usize, slot: usize, size: usize) {
        let old = &self.expected[bundle][slot].1;
        let command = if old.windows(6).any(|window| window == b"CHAIN\0") {
            "notes --remove CHAIN".into()
        } else {
            let mut dice = Dice(size as u64);
            self.shell.write(&format!("noise-{size}"), (0..size).map(|_| dice.below(256) as u8).collect::<Vec<_>>());
            format!("notes --add CHAIN:1=noise-{size}")
        };
        self.expected[bundle][slot].1 = self.alone(&command, old);
        self.run(&format!("hsaco {command} --object {} -i", self.number(bundle, slot)));
    }

    /// Adds a gfx1031 copy of the bundle's gfx1030 object, unless it has one.
    fn add_target(&mut self, bundle: usize) {
        let slot = |wanted| self.expected[bundle].iter().position(|(target, _)| target == wanted);
        let (Some(slot), None) = (slot("gfx1030"), slot("gfx1031")) else { return };
        let copy = self.alone("retarget --to gfx1031", &self.expected[bundle][slot].1);
        self.expected[bundle].push(("gfx1031".into(), copy));
        self.run(&format!("hsaco retarget --to gfx1031 --add --object {} -i", self.number(bundle, slot)));
    }

    fn number(&self, bundle: usize, slot: usize) -> usize {
        self.expected[..bundle].iter().map(Vec::len).sum::<usize>() + slot
    }

    /// Takes a random step. If that is a tool's, says what it would break.
    fn step(&mut self, dice: &mut Dice) -> Option<Broken> {
        let bundle = dice.below(self.expected.len());
        let name = "x".repeat(10 * self.log.len());
        match dice.below(12) {
            0..3 => {
                let slot = dice.below(self.expected[bundle].len());
                self.toggle_note(bundle, slot, dice.pick(&[100, 5000, 70_000, 300_000]));
            }
            3 => self.add_target(bundle),
            4 => self.prune(&["gfx1030", "gfx1031", "gfx906"], ""),
            5 | 6 => self.prune(&["gfx1030"], dice.pick(&["", "", "--compress --rocm 6.2"])),
            7 => return Some(self.tool(&format!("patchelf --set-soname lib{name}.so"))),
            8 => return Some(self.tool(&format!("patchelf --set-rpath /{name}"))),
            9 => return Some(self.tool("patchelf --add-needed libm.so.6")),
            _ => return Some(self.tool(dice.pick(&STRIPS))),
        }
        None
    }
}

fn run_chains(hip: &Hip, libraries: &[impl AsRef<Path>], seeds: Range<u64>) {
    let shell = Shell::new();
    let seeds = std::env::var("HSACO_CHAINS").map_or(seeds, |range| {
        let (start, end) = range.split_once("..").expect("a range such as 100..200");
        start.parse().unwrap()..end.parse().unwrap()
    });
    let mut tools = Vec::new();
    for seed in seeds {
        let library = libraries[seed as usize % libraries.len()].as_ref();
        let mut chain = Chain::new(&shell, hip, library, format!("# seed {seed}, {}", library.display()));
        let mut dice = Dice(seed);
        tools.extend((0..STEPS).filter_map(|_| chain.step(&mut dice)));
        tools.push(chain.tool("strip"));
    }
    let [neither, control, edited, both] = [Broken::Neither, Broken::Control, Broken::Edited, Broken::Both]
        .map(|outcome| tools.iter().filter(|&&other| other == outcome).count());
    println!("Tools broke neither file {neither} times, the control {control}, the edited one {edited}, both {both}");
    assert!(2 * neither > tools.len() && edited <= control);
}

fn libraries(hip: &Hip) -> Vec<std::path::PathBuf> {
    let objects = hip.objects();
    let link = |(number, options), linker| {
        hip.link(linker, &format!("-shared {options}"), &objects, &format!("{linker}-{number}.so"))
    };
    LINK_OPTIONS.iter().enumerate().flat_map(|options| LINKERS.map(|linker| link(options, linker))).collect()
}

#[test]
#[ignore = "needs LLVM"]
fn any_chain_of_edits_and_tools_loads() {
    let hip = Hip::default();
    run_chains(&hip, &libraries(&hip), 0..60);
}

#[test]
#[ignore = "needs LLVM and the real files"]
fn chains_on_a_shipped_library_load() {
    run_chains(&Hip::default(), &[real("librocrand.so")], 0..2);
}

/// As wheel builders do. No control is asked here: these must load in any case.
#[test]
#[ignore = "needs LLVM"]
fn a_pruned_or_grown_library_survives_patchelf_twice_and_strip() {
    let (shell, hip) = (Shell::new(), Hip::default());
    for library in libraries(&hip) {
        for grows in [false, true] {
            let mut chain = Chain::new(&shell, &hip, &library, format!("# {}", library.display()));
            if grows {
                chain.toggle_note(0, 0, 70_000)
            } else {
                chain.prune(&["gfx1030"], "")
            }
            for line in ["patchelf --set-soname libours-1234abcd.so", "patchelf --set-rpath /ours.libs", "strip"] {
                chain.run(line);
            }
        }
    }
}
