//! Occupancy as launched, and the fields that say where a kernel's code is.

use hsaco_test_support::{amdil, archives, read, real};
use serde_json::{Value, json};

use crate::harness::Shell;

/// A folder `cache` as Triton would leave it, where `gather` is launched with so much LDS.
fn triton(shared: impl Into<Value>) -> Shell {
    let shell = Shell::new();
    shell.ok("mkdir cache && cp v5-gfx90a.hsaco cache/k.hsaco");
    shell.write(
        "cache/k.json",
        json!({"hash": "0", "num_warps": 4, "shared": shared.into(), "name": "gather"}).to_string(),
    );
    shell
}

fn launch_of(shell: &Shell, arguments: &str) -> Value {
    let row = &shell.json(&format!("hsaco kernels -k gather {arguments}"))[0];
    json!([row["dynamic_lds"], row["dynamic_lds_source"], row["occupancy"]])
}

#[test]
fn every_command_counts_what_the_launch_adds() {
    // Three workgroups of 20 KiB fit in 64, with four waves each, on four SIMDs.
    let (shell, launch) = (Shell::new(), "v5-gfx90a.hsaco -k gather --dynamic-lds 20K --workgroup-size 256");
    assert_eq!(launch_of(&shell, "v5-gfx90a.hsaco"), json!([null, null, 8]));
    assert_eq!(launch_of(&shell, launch), json!([20480, "option", 3]));
    assert_eq!(shell.column(&format!("hsaco show {launch}"), "occupancy"), json!([3]));
    for command in ["kernels", "show"] {
        let text = shell.ok(&format!("hsaco {command} {launch}"));
        assert!(text.contains("4096 fewer bytes of LDS give 4 waves"), "{text}");
    }
    shell.ok(&format!("hsaco check {launch} --deny 'occupancy<3'"));
    shell.exits(1, &format!("hsaco check {launch} --deny 'occupancy<4'"));
    shell.ok("hsaco kernels v5-gfx90a.hsaco --dynamic-lds 0 --format json > plain.json");
    shell.exits(1, &format!("hsaco diff plain.json {launch} --fail-on-decrease occupancy"));
    shell.ok(&format!("hsaco diff v5-gfx90a.hsaco {launch}"));
    assert_ne!(
        shell.ok(&format!("hsaco report {launch} -o -")),
        shell.ok("hsaco report v5-gfx90a.hsaco -k gather -o -")
    );
}

#[test]
fn a_launch_that_would_be_refused_is_an_error() {
    let shell = Shell::new();
    shell.ok("hsaco kernels v5-gfx90a.hsaco -k reverse --dynamic-lds 65280");
    let refused = [
        ("v5-gfx90a.hsaco -k reverse --dynamic-lds 65281", "launch-lds", "to the kernel's 256"),
        // Two compute units have 128 KiB together, but one workgroup gets only half.
        ("v5-gfx1030.hsaco -k gather --dynamic-lds 65K", "launch-lds", "can have 65536"),
        ("v5-gfx90a.hsaco -k reverse --workgroup-size 32", "launch-workgroup-size", "exactly 64"),
        ("v5-gfx90a.hsaco -k gather --workgroup-size 257", "launch-workgroup-size", "1 to 256"),
    ];
    for (launch, rule, phrase) in refused {
        for command in ["kernels", "show", "report -o page.html", "diff v5-gfx90a.hsaco"] {
            shell.fails(&format!("hsaco {command} {launch}"), &[phrase]);
        }
        let parsed = |status, line: String| shell.exits(status, &line).0.parse::<Value>().unwrap();
        assert_eq!(parsed(2, format!("hsaco kernels {launch} --format jsonl"))["occupancy"], 0);
        assert_eq!(parsed(1, format!("hsaco check {launch} --format jsonl"))["rule"], rule);
    }
    shell.ok("hsaco kernels v5-gfx90a.hsaco --workgroup-size 256 --where 'reqd_workgroup_size==null'");
    shell.fails("hsaco kernels v5-gfx90a.hsaco --dynamic-lds 4G", &["no GPU has so much"]);
    shell.fails("hsaco kernels v5-gfx90a.hsaco --workgroup-size 0", &["1..=1024"]);
}

#[test]
fn tritons_file_is_read_without_being_asked() {
    let shell = triton(20480);
    let members = [("a/k.hsaco", &shell.read("cache/k.hsaco")[..]), ("a/k.json", &shell.read("cache/k.json"))];
    shell.write("k.whl", archives::wheel(&members));
    for path in ["cache", "cache/k.hsaco", "k.whl"] {
        assert_eq!(launch_of(&shell, path), json!([20480, "triton", 3]), "{path}");
        assert_eq!(shell.column(&format!("hsaco kernels {path}"), "dynamic_lds"), json!([null, 20480, null]));
    }
    assert_eq!(launch_of(&shell, "cache --dynamic-lds 0"), json!([0, "option", 8]));
    let (table, remark) = shell.exits(0, "hsaco kernels cache");
    assert!(table.contains(" 0+20480 ") && remark.contains("Triton's JSON file"), "{table}{remark}");
    assert!(shell.ok("hsaco show cache").contains("20480 bytes, from Triton's JSON file"));

    shell.ok("hsaco kernels cache --format json > saved.json && sed -i s/20480/20484/ cache/k.json");
    shell.exits(1, "hsaco diff saved.json cache --fail-on-increase dynamic_lds");
}

#[test]
fn triton_may_keep_a_kernel_that_is_too_large() {
    let shell = triton(65540);
    assert_eq!(launch_of(&shell, "cache"), json!([65540, "triton", 0]));
    assert!(shell.exits(1, "hsaco check cache").0.contains("launch-lds"));
}

#[test]
fn another_json_file_is_passed_over_and_a_damaged_one_is_not() {
    let shell = triton(20480);
    let sound = String::from_utf8(shell.read("cache/k.json")).unwrap();
    for other in ["hsaco kernels v5-gfx90a.hsaco --format jsonl", "hsaco metadata v5-gfx90a.hsaco --format json", ":"] {
        shell.ok(&format!("{other} > cache/k.json"));
        assert_eq!(launch_of(&shell, "cache"), json!([null, null, 8]));
    }
    let damaged = [
        (sound[..30].to_owned(), "not valid JSON"),
        (sound.replace("20480", "-1"), "shared cannot be -1"),
        (sound.replace("gather", "scatter"), "the kernel scatter"),
    ];
    for (text, phrase) in damaged {
        shell.write("cache/k.json", text);
        shell.fails("hsaco check cache --deny 'occupancy<2'", &["cache/k.hsaco", "Triton's JSON file", phrase]);
        let row: Value = shell.exits(2, "hsaco kernels cache -k gather --format jsonl").0.parse().unwrap();
        assert_eq!(row["occupancy"], Value::Null);
        shell.ok("hsaco kernels cache --dynamic-lds 4 && hsaco set cache/k.hsaco -k gather .vgpr_spill_count=1 -n");
    }
}

#[test]
fn a_glob_exempts_kernels_from_a_gate() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _ZN4slow6gatherIiEEvPT_ --in-place");
    let gate = |exemption| format!("hsaco check v5-gfx90a.hsaco --deny 'private_segment_fixed_size>0 && {exemption}'");
    for exemption in [
        "name!~slow::*",
        "!(name~_ZN4slow*)",
        "name !~ \"*gather<int>\"",
        "target!~gfx9??",
        "file!~v[45]-*",
        "name!~gather",
    ] {
        shell.ok(&gate(exemption));
    }
    for exemption in ["name!~fast::*", "name!~gath", "name~*gather*", "target~*:xnack-"] {
        shell.exits(1, &gate(exemption));
    }
    let slips =
        [("vgpr_count~1*", "only text"), ("name~[a", "unclosed"), ("name~a<b>", "quotes"), ("name~", "missing")];
    slips.into_iter().for_each(|(slip, phrase)| shell.fails(&gate(slip), &[phrase]));
}

#[test]
fn findings_name_their_target_and_member() {
    let shell = Shell::new();
    shell.write("k.whl", archives::wheel(&[("lib/k.co", &shell.read("v5-gfx90a.hsaco"))]));
    let row: Value = shell.exits(1, "hsaco check k.whl --deny name==gather --format jsonl").0.parse().unwrap();
    assert_eq!([&row["target"], &row["member"]], ["gfx90a:xnack-", "lib/k.co"]);
}

#[test]
fn code_of_every_format_has_a_hash() {
    let shell = Shell::new();
    shell.write("old.clo", amdil::Binary::sample(false).build());
    for file in ["old.clo", "pal.o", "intel/tgllp.zebin", "v2-gfx803.hsaco", "v5-gfx90a.o", "stripped.hsaco"] {
        let hash = shell.column(&format!("hsaco kernels {file} --code-hash"), "code_hash")[0].clone();
        assert_eq!(hash.as_str().map(str::len), Some(64), "{file}");
    }
}

#[test]
#[ignore = "needs LLVM"]
fn address_hash_and_allocation_are_as_llvm_sees_them() {
    let shell = Shell::new();
    let hex = |text: &str| u64::from_str_radix(text.trim(), 16).unwrap();
    for file in ["v5-gfx90a.hsaco", "v5-gfx90a.o", "v6-gfx1100.hsaco", "v3-gfx900.hsaco", "pal.o"] {
        let text = hex(&shell.ok(&format!("llvm-objdump-22 -h {file} | awk '$2 == \".text\" {{ print $4 }}'")));
        shell.ok(&format!("llvm-objcopy-22 --dump-section .text=text.bin {file} copy"));
        for row in shell.json(&format!("hsaco kernels {file} --code-hash")).as_array().unwrap() {
            let name = row["name"].as_str().unwrap();
            let address = hex(&shell.ok(&format!("llvm-nm-22 {file} | awk '$3 == \"{name}\" {{ print $1 }}'")));
            let (start, size) = (address - text + 1, &row["code_size"]);
            let sum = shell.ok(&format!("tail -c +{start} text.bin | head -c {size} | sha256sum"));
            assert_eq!((&row["address"], &row["code_hash"]), (&json!(address), &json!(sum[..64])), "{file} {name}");
            if file.ends_with(".hsaco") {
                let block = shell.ok(&format!("llvm-objdump-22 -D --disassemble-symbols={name}.kd {file}"));
                assert!(block.contains(&format!(".amdhsa_next_free_vgpr {}\n", row["allocated_vgprs"])), "{block}");
            }
        }
    }
}

#[test]
#[ignore = "needs LLVM"]
fn dynamic_lds_costs_what_clang_counts_for_as_much_static_lds() {
    let shell = Shell::new();
    let launches =
        [64, 192, 256, 1024].map(|size| [4, 5000, 17408, 21848, 38912, 65024].map(|lds| (size, lds))).concat();
    let kernel = |index: usize, least: u32, most: u32, lds: u32| {
        format!(
            "@lds{index} = internal addrspace(3) global [{lds} x i8] poison
             define amdgpu_kernel void @k{index}() \"amdgpu-flat-work-group-size\"=\"{least},{most}\" {{
               call void asm sideeffect \"\", \"s,~{{v30}}\"(ptr addrspace(3) @lds{index})
               ret void
             }}\n"
        )
    };
    let whole = launches.iter().enumerate().map(|(index, &(size, lds))| kernel(index, size, size, 512 + lds));
    shell.write("static.ll", whole.collect::<String>());
    shell.write("dynamic.ll", kernel(0, 1, 1024, 512));
    for processor in ["gfx906", "gfx942", "gfx950", "gfx1030", "gfx1201"] {
        let clang = format!("clang-24 -target amdgcn-amd-amdhsa -nogpulib -w -mcpu={processor}");
        let counted =
            shell.ok(&format!("{clang} -c dynamic.ll && {clang} -S static.ll -o - | sed -n 's/^; Occupancy: //p'"));
        let ours = launches.iter().map(|(size, lds)| {
            let line = format!("hsaco kernels dynamic.o --dynamic-lds {lds} --workgroup-size {size}");
            shell.column(&line, "occupancy")[0].to_string()
        });
        assert_eq!(ours.collect::<Vec<_>>(), counted.lines().collect::<Vec<_>>(), "{processor}");
    }
}

#[test]
#[ignore = "needs the real files"]
fn aiters_triton_kernels_have_the_lds_of_their_json_files() {
    let shell = Shell::new();
    shell.link("aiter", real("aiter"));
    shell.link("aiter.whl", real("aiter.whl"));
    for (path, field, folder) in [("aiter/", "file", ""), ("aiter.whl", "member", "aiter/")] {
        let rows = shell.json(&format!("hsaco kernels {path} --where '{field}~*.hsaco' --columns {field},dynamic_lds"));
        assert_eq!(rows.as_array().unwrap().len(), 112);
        for row in rows.as_array().unwrap() {
            let object = shell.path(&format!("{folder}{}", row[field].as_str().unwrap()));
            let stated: Value = serde_json::from_slice(&read(object.with_extension("json"))).unwrap();
            assert_eq!(row["dynamic_lds"], stated["shared"], "{row}");
        }
    }
}
