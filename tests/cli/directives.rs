//! `set` with the assembler's names.

use serde_json::{Value, json};

use crate::harness::Shell;

/// The number after a directive in a kernel's block.
fn printed(shell: &Shell, kernel: &str, directive: &str) -> Value {
    let block = shell.ok(&format!("hsaco show {kernel} --format asm"));
    block.lines().find_map(|line| line.trim().strip_prefix(&format!("{directive} "))).unwrap().parse().unwrap()
}

#[test]
fn every_line_that_we_print_is_taken_back_and_changes_nothing() {
    let shell = Shell::new();
    for file in ["v3-gfx900", "v4-gfx906", "v5-gfx90a", "v5-gfx1030", "v6-gfx1100", "v6-gfx12-generic", "handwritten"] {
        let kernel = format!("{file}.hsaco -k {}", if file == "handwritten" { "copy" } else { "gather" });
        let block = shell.ok(&format!("hsaco show {kernel} --format asm"));
        let lines: Vec<_> = block.lines().filter(|line| line.starts_with("  .amdhsa_")).collect();
        assert!(lines.len() > 20);
        shell.ok(&format!("hsaco set {kernel} '{}' -o out && cmp out {file}.hsaco", lines.join("' '")));
    }
}

#[test]
fn the_metadata_follows_a_directive() {
    let shell = Shell::new();
    shell.ok("hsaco set v4-gfx906.hsaco -k names .amdhsa_next_free_vgpr=41 amdhsa_group_segment_fixed_size=64 -o out");
    let row = &shell.json("hsaco kernels out -k names")[0];
    assert_eq!(
        json!([row["vgpr_count"], row["allocated_vgprs"], row["group_segment_fixed_size"]]),
        json!([44, 44, 64])
    );
    let slips = [
        ("v4-gfx906.hsaco .amdhsa_next_free_vgrp=8", "did you mean .amdhsa_next_free_vgpr?"),
        ("v4-gfx906.hsaco .amdhsa_next_free_vgpr=257", "257"),
        ("v4-gfx906.hsaco .amdhsa_next_free_sgpr=-1", "-1"),
        ("v4-gfx906.hsaco .amdhsa_accum_offset=8", "gfx906"),
        ("handwritten.hsaco .amdhsa_next_free_vgpr=8", ".vgpr_count must not fall from 136 to 8"),
        ("v5-gfx90a.hsaco .amdhsa_accum_offset=6", "multiple of 4"),
        ("v5-gfx1030.hsaco .amdhsa_wavefront_size32=0", ".wavefront_size must not change from 32 to 64"),
        ("v2-gfx803.hsaco .amdhsa_ieee_mode=0", "from v3 on"),
        ("pal.o .amdhsa_next_free_vgpr=64", "from v3 on"),
    ];
    slips.into_iter().for_each(|(slip, phrase)| shell.fails(&format!("hsaco set {slip} -n"), &[phrase]));
}

#[test]
fn accum_offset_follows_the_count_or_the_refusal_says_what_to_set() {
    let shell = Shell::new();
    let offset_after = |edit: &str| {
        shell.ok(&format!("hsaco set {edit} -o out"));
        printed(&shell, "out -k '{names,copy}'", ".amdhsa_accum_offset")
    };
    assert_eq!(offset_after("v5-gfx90a.hsaco .vgpr_count=41"), 44);
    assert_eq!(offset_after("out .vgpr_count=9 --force"), 12);
    shell.ok("hsaco check out");
    assert_eq!(offset_after("v5-gfx90a.hsaco .amdhsa_next_free_vgpr=512"), 256);
    assert_eq!(offset_after("v5-gfx90a.hsaco .amdhsa_next_free_vgpr=64 .amdhsa_accum_offset=32"), 32);
    assert_eq!(offset_after("v5-gfx90a.hsaco .vgpr_count=128 .agpr_count=32"), 96);
    // Its AGPRs stay where they are.
    assert_eq!(offset_after("out .vgpr_count=160"), 96);
    shell
        .fails("hsaco set out .vgpr_count=96 -n", &["keep .amdhsa_accum_offset=96, and a .vgpr_count of at least 128"]);
    assert_eq!(offset_after("out .vgpr_count=96 --force"), 64);
    shell.fails("hsaco set v5-gfx90a.hsaco .amdhsa_accum_offset=64 -n", &["set .amdhsa_accum_offset=8 or less"]);
}

#[test]
fn changes_and_refusals_show_demangled_names() {
    let shell = Shell::new();
    shell.ok("hsaco rename v5-gfx90a.hsaco gather _ZN2ns6gatherIiEEvPT_ -i");
    let set = "hsaco set v5-gfx90a.hsaco -k 'ns::*' -n";
    assert!(
        shell.ok(&format!("{set} .vgpr_spill_count=1")).contains("  ns::gather<int>(int*): .vgpr_spill_count: 0 → 1")
    );
    for refused in [".vgpr_count=1", ".amdhsa_accum_offset=64", ".amdhsa_next_free_vgpr=999", "rsrc1.nothing=1"] {
        shell.fails(&format!("{set} {refused}"), &["ns::gather<int>(int*): "]);
    }
}

#[test]
#[ignore = "needs LLVM"]
fn a_directive_gives_the_descriptor_that_the_assembler_makes_of_it() {
    let shell = Shell::new();
    let edits = [
        "next_free_vgpr=41",
        "next_free_sgpr=43",
        "next_free_sgpr=60 reserve_vcc=0",
        "next_free_sgpr=63 reserve_vcc=0 reserve_flat_scratch=0",
        "next_free_vgpr=200 accum_offset=132",
        "float_denorm_mode_32=1 fp16_overflow=1 system_vgpr_workitem_id=2",
    ];
    for (file, target) in [("v5-gfx90a", "gfx90a:xnack-"), ("v4-gfx906", "gfx906"), ("v5-gfx1030", "gfx1030")] {
        let block = shell.ok(&format!("hsaco show {file}.hsaco -k names --format asm"));
        let is_printed =
            |edit: &&str| edit.split(['=', ' ']).step_by(2).all(|name| block.contains(&format!("_{name} ")));
        for edit in edits.into_iter().filter(is_printed) {
            // The offset is named, so that it does not follow.
            let kept = if block.contains("accum_offset") && !edit.contains("accum") { " accum_offset=4" } else { "" };
            let edit: Vec<_> = format!("{edit}{kept}").split(' ').map(|it| format!(".amdhsa_{it}")).collect();
            let line = |line: &str| {
                let new = edit.iter().find(|it| it.split('=').next() == line.split_whitespace().next());
                new.map_or(line.into(), |it| it.replace('=', " ")) + "\n"
            };
            shell.write(
                "k.s",
                format!("names: s_endpgm\n.rodata\n.p2align 6\n{}", block.lines().map(line).collect::<String>()),
            );
            let version = &file[1..2];
            shell.ok(&format!(
                "clang-22 -target amdgcn-amd-amdhsa -mcpu={target} -mcode-object-version={version} -c k.s"
            ));
            shell.ok(&format!("hsaco set {file}.hsaco -k names {} --force -o out", edit.join(" ")));
            let [theirs, ours] = ["k.o", "out"].map(|it| shell.ok(&format!("hsaco show {it} -k names --format asm")));
            assert_eq!(ours, theirs, "{file} {edit:?}");
        }
    }
}
