//! Each repair of `fix`, before and after, under HIP.

use std::collections::BTreeSet;

use hsaco::check::Rule;
use hsaco_container::{Compression, Method, compress, plain_bundle};
use hsaco_test_support::real;
use hsaco_test_support::runtime::{ALL_RIGHT, MODULE_RIGHT, Runtime};

use super::Bench;
use crate::fixing::{note_header, replaced};
use crate::harness::Shell;

const HOST_ID: &str = "host-x86_64-unknown-linux-gnu-";
const ID: &str = "hipv4-amdgcn-amd-amdhsa--gfx1030";

/// `scale` as the host expects it. It needs its LDS, 41 VGPRs, and a mask for each half of its lanes.
const SOURCE: &str = r#"
kernel void scale(uint factor, global uint *data) {
  volatile local uint copy[256];
  uint lane = __builtin_amdgcn_workitem_id_x(), i = __builtin_amdgcn_workgroup_id_x() * 256 + lane, value;
  copy[lane] = data[i];
  __asm("v_mov_b32 v40, %1\n v_mov_b32 %0, v40" : "=v"(value) : "v"(copy[lane]) : "v40", "s40");
  data[i] = value * factor;
#ifdef MORE_USER_SGPRS
  __asm volatile("" : : "s"(__builtin_amdgcn_dispatch_ptr()), "s"(__builtin_amdgcn_queue_ptr()));
#endif
#ifdef MASKED
  __asm volatile("s_and_b32 exec_lo, exec_lo, %2\n global_store_dword %0, %1, off"
                 : : "v"(data + i), "v"(0), "s"(0) : "memory");
#endif
}"#;

/// Which runtimes refuse the damaged file, or compute wrongly with it.
#[derive(Clone, Copy)]
enum Minded {
    ByBoth,
    ByRocm6,
    ByRocm7,
    /// The rule's text names who does.
    ByNeither,
}

impl Minded {
    fn by(self, runtime: &Runtime) -> bool {
        let is_rocm_6 = runtime.release().starts_with('6');
        match self {
            Self::ByBoth => true,
            Self::ByRocm6 => is_rocm_6,
            Self::ByRocm7 => !is_rocm_6,
            Self::ByNeither => false,
        }
    }
}

struct Row {
    rule: &'static str,
    gpu: &'static str,
    minded: Minded,
    file: String,
}

struct Rows<'a> {
    shell: &'a Shell,
    rows: Vec<Row>,
}

impl Rows<'_> {
    fn add(&mut self, rule: &'static str, gpu: &'static str, minded: Minded, bytes: Vec<u8>) {
        let file = format!("{}-{rule}.co", self.rows.len());
        self.shell.write(&file, bytes);
        self.rows.push(Row { rule, gpu, minded, file });
    }

    /// What a line writes to `out`.
    fn made(&self, line: &str) -> Vec<u8> {
        self.shell.ok(&format!("rm -f out; {line}"));
        self.shell.read("out")
    }

    fn compiled(&self, clang: u32, gpu: &str, options: &str) -> Vec<u8> {
        self.made(&format!(
            "clang-{clang} -target amdgcn-amd-amdhsa -mcpu={gpu} -nogpulib -O2 {options} scale.cl -o out"
        ))
    }

    fn forced(&self, object: &[u8], edits: &str) -> Vec<u8> {
        self.shell.write("in", object);
        self.made(&format!("hsaco set in {edits} --force -o out"))
    }

    fn of_objects(&mut self) {
        use Minded::*;
        let sound = self.compiled(22, "gfx1030", "");
        let v3 = self.compiled(14, "gfx1030", "-mcode-object-version=3 -fuse-ld=lld-14");
        self.add("rocm-version", "gfx1030", ByRocm7, v3);
        self.shell.write("sound", &sound);
        self.add("stripped", "gfx1030", ByBoth, self.made("llvm-strip-22 sound -o out"));
        self.add("stripped", "gfx1030", ByBoth, replaced(&sound, b".strtab\0", b".strxxx\0"));
        self.add("no-target-key", "gfx1030", ByNeither, self.forced(&sound, "--unset amdhsa.target"));

        let mut owner = sound.clone();
        owner[note_header(&sound)] = 8;
        self.add("note-owner", "gfx1030", ByBoth, owner);
        for align in [2, 8] {
            self.add("note-alignment", "gfx1030", ByBoth, crate::fixing::with_note_alignment(&sound, align));
        }

        // The first note, of another kernel, says 1.0.
        self.shell.write("other.cl", "kernel void other() {}");
        let two_notes = self.made(
            "clang='clang-22 -target amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib -O2'; $clang -c scale.cl && \
             $clang -S other.cl -o - | sed '/^amdhsa.version:/{n;n;s/2/0/}' | $clang -x assembler -c - -o other.o && \
             ld.lld-22 -shared other.o scale.o -o out",
        );
        self.add("note-dropped", "gfx1030", ByBoth, two_notes);
    }

    fn of_kernels(&mut self) {
        use Minded::*;
        let rdna = self.compiled(22, "gfx1030", "");
        let gcn = self.compiled(22, "gfx900", "");
        let preloading = self.compiled(22, "gfx942", "-DMORE_USER_SGPRS -mllvm -amdgpu-kernarg-preload-count=2");
        let masked = self.compiled(22, "gfx1030", "-DMASKED");
        let stack = "rsrc2.enable_private_segment=1 .uses_dynamic_stack";
        let few_sgprs = ".sgpr_count=48 rsrc1.granulated_wavefront_sgpr_count=1";
        let rows = [
            ("segment-size-mismatch", &rdna, ByBoth, ".group_segment_fixed_size=512 kd.group_segment_fixed_size=1024"),
            ("argument-outside-segment", &rdna, ByBoth, ".kernarg_segment_size=4 kd.kernarg_size=16"),
            ("vgpr-count", &rdna, ByBoth, ".vgpr_count=41 rsrc1.granulated_workitem_vgpr_count=1"),
            ("sgpr-count", &gcn, ByNeither, few_sgprs),
            ("dynamic-stack", &rdna, ByNeither, &format!("{stack}=true kd.uses_dynamic_stack=0")),
            ("mode-mismatch", &rdna, ByNeither, &format!("{stack}=false kd.uses_dynamic_stack=1")),
            ("code-register", &rdna, ByBoth, ".vgpr_count=16"),
            ("code-count", &rdna, ByNeither, ".vgpr_count=16 rsrc1.granulated_workitem_vgpr_count=7"),
            ("code-wave-size", &masked, ByBoth, ".wavefront_size=64"),
        ];
        for (rule, object, minded, edits) in rows {
            let gpu = if *object == gcn { "gfx900" } else { "gfx1030" };
            self.add(rule, gpu, minded, self.forced(object, edits));
        }
        let starved = self.forced(&preloading, "rsrc1.granulated_wavefront_sgpr_count=0");
        self.add("entry-sgprs", "gfx942", ByNeither, starved);
    }

    fn of_bundles(&mut self) {
        use Minded::*;
        let object = self.compiled(22, "gfx1030", "");
        let bundle = |host_id, id| plain_bundle(&[(host_id, &[]), (id, &object)], 4096);
        let packed = |version, plain: &[u8]| compress(plain, Compression { version, method: Method::Zstd }).unwrap();
        let plain = bundle(HOST_ID, ID);
        self.add("rocm-version", "gfx1030", ByRocm6, packed(3, &plain));
        self.add("bundle-version", "gfx1030", ByBoth, packed(1, &plain));
        self.add("bundle-id", "gfx1030", ByBoth, bundle(HOST_ID, "hip-amdgcn-amd-amdhsa-gfx1030"));
        self.add("bundle-id", "gfx1030", ByBoth, bundle(HOST_ID, "hipv4-amdgcn-amd-amdhsa-unknown-gfx1030"));
        self.add("bundle-id", "gfx1030", ByRocm7, packed(2, &bundle("host-x86_64-unknown-linux", ID)));

        const FIRST_OFFSET: usize = 32;
        const HASH: usize = 16;
        let mut stray = plain.clone();
        stray[FIRST_OFFSET..][..8].fill(0);
        self.add("bundle-offset", "gfx1030", ByBoth, packed(2, &stray));
        let mut stale = packed(2, &plain);
        self.add("bundle-padding", "gfx1030", ByNeither, [&stale[..], &[0; 100]].concat());
        stale[HASH] ^= 1;
        self.add("bundle-hash", "gfx1030", ByNeither, stale);
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn each_repair_makes_its_file_run() {
    let bench = Bench::new("", &[]);
    let shell = &bench.shell;
    shell.write("scale.cl", SOURCE);
    let mut rows = Rows { shell, rows: Vec::new() };
    rows.of_objects();
    rows.of_kernels();
    rows.of_bundles();

    // HIP loads none of the formats that `copies-disagree` is about.
    let tried = BTreeSet::from_iter(rows.rows.iter().map(|row| row.rule).chain(["copies-disagree"]));
    assert_eq!(tried, Rule::all().filter(|rule| rule.repair().is_some()).map(Rule::name).collect());

    bench.runtimes.sweep(&rows.rows, |runtime, Row { rule, gpu, minded, file }| {
        let is_right = |file: &str| runtime.run_module(gpu, &shell.read(file), "scale").results == MODULE_RIGHT;
        if is_right(file) == minded.by(runtime) {
            return Err(format!("{file} is {} before", if minded.by(runtime) { "right" } else { "not right" }));
        }
        let options = format!("--rocm {} --code", runtime.release());
        let fixed = format!("fixed-{}-{file}", runtime.release());
        shell.ok(&format!("hsaco fix {file} {options} -o {fixed}"));
        let fixable = |file: &str| {
            let rows = shell.sh(&format!("hsaco check {file} {options} --format jsonl")).stdout;
            let is_meant = |row: &&str| row.contains(&format!("\"{rule}\"")) && row.contains("\"fixable\":true");
            String::from_utf8_lossy(&rows).lines().filter(is_meant).count()
        };
        if minded.by(runtime) || matches!(minded, Minded::ByNeither) {
            assert!(fixable(file) > 0 && fixable(&fixed) == 0, "{file}");
        }
        assert!(shell.exits(0, &format!("hsaco fix {fixed} {options} -n")).1.contains("Nothing changes"), "{file}");
        if is_right(&fixed) { Ok(()) } else { Err(format!("{file} is not right after")) }
    });
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn a_program_whose_objects_were_stripped_runs_again() {
    let bench = Bench::new("gfx1030", &super::PROGRAMS);
    let strip = "hsaco extract $FILE -o $FILE.d && llvm-strip-22 $FILE.d/* && hsaco replace $FILE -i --force $FILE.d/*";
    for program in super::PROGRAMS {
        let stripped = bench.edit(program, &[strip]);
        assert!(bench.runtimes.all().iter().all(|it| bench.run_under(it, "gfx1030", &stripped).results != ALL_RIGHT));
        bench.expect_right("gfx1030", &bench.edit(&stripped, &["hsaco fix $FILE -i"]));
    }
}

#[test]
#[ignore = "needs HIP and LLVM"]
fn v6_becomes_what_clang_makes_for_v5() {
    let bench = Bench::new("", &[]);
    for gpu in ["gfx90a", "gfx1030"] {
        for version in [5, 6] {
            // The id of the translation unit is otherwise a hash of the options.
            let options = format!("-DVARIABLES -cuid=same --no-gpu-bundle-output -mcode-object-version={version}");
            bench.build(gpu, &options, &format!("v{version}.co"));
        }
        assert!(bench.shell.read("v6.co") != bench.shell.read("v5.co"));
        bench.shell.ok("hsaco fix v6.co --rocm 6.1 -o fixed.co && cmp fixed.co v5.co");
    }
}

#[test]
#[ignore = "needs HIP and scripts/fetch-real-files"]
fn cupy_for_rocm_4_loads_under_rocm_7() {
    let bench = Bench::new("", &[]);
    let shell = &bench.shell;
    shell.link("cupy.whl", real("cupy.whl"));
    shell.ok("hsaco fix cupy.whl --rocm 7.2 -o fixed.whl && python3 -m zipfile -t fixed.whl");
    let load = |wheel: &str, gpu: &str| {
        let folder = format!("{wheel}-{gpu}");
        shell.ok(&format!("hsaco extract {wheel} -t {gpu} -o {folder}"));
        let objects: Vec<_> = std::fs::read_dir(shell.path(&folder)).unwrap().map(|it| it.unwrap().path()).collect();
        bench.runtimes.rocm_7.load_modules(gpu, &objects).results
    };
    for gpu in ["gfx900", "gfx906", "gfx1010"] {
        assert!(load("cupy.whl", gpu).starts_with("refused"), "{gpu}");
        assert_eq!(load("fixed.whl", gpu), "loaded\nloaded\n", "{gpu}");
    }
}
