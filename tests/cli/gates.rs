//! A gate passes only on what it has judged.

use serde_json::json;

use crate::harness::Shell;
use crate::safety::future_object;

const GATE: &str = "--fail-on-increase vgpr_count";

/// Writes objects whose kernel `names` has these numbers of registers, as Triton's all have one name.
fn configurations(shell: &Shell, files: &[(&str, u32)]) {
    for (file, vgprs) in files {
        shell.ok(&format!(
            "mkdir -p $(dirname {file}); hsaco set v5-gfx90a.hsaco -k names .vgpr_count={vgprs} -o {file}"
        ));
    }
}

#[test]
fn namesakes_are_paired_by_their_paths() {
    let shell = Shell::new();
    configurations(&shell, &[("old/a.co", 90), ("old/b.co", 3), ("new/a.co", 3), ("new/b.co", 90)]);
    shell.ok("hsaco kernels $PWD/old --format json > saved; ar qc old.a old/*; ar qc new.a new/b.co new/a.co");
    for builds in ["old new", "saved new", "old.a new.a", "old new.a"] {
        let (rows, _) = shell.exits(1, &format!("hsaco diff {builds} {GATE} --format jsonl"));
        let failing: Vec<_> = rows.lines().filter(|row| row.contains(r#""fails":true"#)).collect();
        assert!(matches!(failing[..], [row] if row.contains(r#""old":3,"new":90"#)), "{builds}\n{rows}");
    }
    assert!(shell.exits(1, &format!("hsaco diff old new {GATE}")).0.contains("FAILS    new/b.co"));
    assert_eq!(shell.exits(0, &format!("hsaco diff saved old {GATE}")).1.lines().count(), 1);
}

#[test]
fn no_gate_passes_on_a_guess() {
    let shell = Shell::new();
    configurations(&shell, &[("old/1/k.co", 90), ("old/2/k.co", 3), ("new/3/k.co", 3), ("new/4/k.co", 90)]);
    shell.fails(
        &format!("hsaco diff old new {GATE}"),
        &["Paired by a guess: names", "old/2/k.co", "new/4/k.co", "paired otherwise"],
    );
    // However these are paired, none has risen.
    configurations(&shell, &[("small/5/k.co", 3), ("small/6/k.co", 2)]);
    assert!(shell.exits(0, &format!("hsaco diff old small {GATE}")).1.contains("Paired by a guess"));
    shell.exits(1, &format!("hsaco diff small old {GATE}"));
}

#[test]
fn bitcode_is_not_judged() {
    let shell = Shell::new();
    shell.ok(
        "cp containers/rdc-sections.o a.o; cp containers/rdc-offload.o b.o; mkdir mixed; cp a.o v4-gfx906.hsaco mixed",
    );
    for line in ["check a.o", "check a.o --deny 'vgpr_count>=0'", "check b.o --gpu gfx906", "diff a.o b.o"] {
        shell.fails(&format!("hsaco {line}"), &["nothing c", "machine code"]);
    }
    for line in ["check mixed --deny 'vgpr_count>200'", &format!("diff mixed v4-gfx906.hsaco {GATE}")] {
        assert!(shell.exits(0, &format!("hsaco {line}")).1.contains("2 objects without"), "{line}");
    }
    assert!(shell.exits(0, "hsaco set mixed .vgpr_spill_count=1 -n").1.contains("is bitcode"));
}

#[test]
fn an_absent_figure_passes_no_gate() {
    let shell = Shell::new();
    shell.write("future", future_object(&shell));
    shell.ok("hsaco set v5-gfx90a.hsaco --unset .vgpr_spill_count -o none; hsaco set v5-gfx90a.hsaco -k names --unset .vgpr_spill_count -o one");
    let (deny, gate) = ("--deny 'vgpr_spill_count>0'", "--fail-on-increase vgpr_spill_count");
    for line in [&format!("check none {deny}"), &format!("diff none none {gate}"), "check future --deny 'occupancy<4'"]
    {
        shell.fails(&format!("hsaco {line}"), &["not judged"]);
    }
    shell.fails("hsaco diff future future --fail-on-decrease occupancy", &["occupancy is missing"]);
    for line in [format!("check one {deny}"), format!("diff one one {gate}")] {
        shell.fails(&format!("hsaco {line}"), &["names", "vgpr_spill_count is missing"]);
        assert!(shell.exits(0, &format!("hsaco {line} --allow not-judged")).1.contains("Not judged: 1 kernel"));
    }
    shell.exits(1, &format!("hsaco diff v5-gfx90a.hsaco one {gate}"));
    // These are settled whatever is absent, or the absence is the answer.
    for condition in [
        "vgpr_count>200 && vgpr_spill_count>0",
        "vgpr_spill_count!=null && vgpr_spill_count>0",
        "reqd_workgroup_size==[3,3,3]",
    ] {
        assert_eq!(shell.exits(0, &format!("hsaco check none --deny '{condition}'")).1.lines().count(), 1);
    }
    shell.ok("hsaco check v5-gfx1030.hsaco --deny 'agpr_count>0'; hsaco diff v5-gfx1030.hsaco v5-gfx1030.hsaco --fail-on-increase agpr_count");
}

#[test]
fn a_gate_needs_a_kernel() {
    let shell = Shell::new();
    shell.ok("hsaco sample --kernels 0 --count 1 --linked -o empty; hsaco check empty");
    shell.fails("hsaco check empty --deny 'vgpr_count>0'", &["no kernel"]);
    shell.fails("hsaco diff empty empty", &["neither build has a kernel"]);
    shell.fails("hsaco check containers/mixed.so --gpu gfx906 -t gfx942", &["nothing matches"]);
}

#[test]
fn a_condition_that_cannot_hold_is_refused() {
    let shell = Shell::new();
    for (condition, cause) in [
        ("target==gfx90b", "did you mean gfx90"),
        ("target==gfx1030:xnack+", "no xnack setting"),
        ("vgpr_count<0", "below 0"),
        ("wavefront_size==46", "32, 64"),
        ("wavefront_size!=46", "32, 64"),
        ("wavefront_size>64", "32, 64"),
        ("occupancy>=50", "always one of"),
        ("uses_dynamic_stack>true", "always one of"),
        ("vgpr_count>=null", "== or !="),
        ("vgpr_count>vgpr_count", "itself"),
    ] {
        shell.fails(&format!("hsaco check v5-gfx90a.hsaco --deny '{condition}'"), &[cause]);
    }
    shell.ok(r#"hsaco check v5-gfx90a.hsaco --deny 'target=="gfx1999" || wavefront_size<46'"#);
    shell.fails("hsaco check v5-gfx90a.hsaco --rocm 62", &["such as 6.2"]);
}

#[test]
fn an_item_of_a_selection_that_matches_nothing_is_named() {
    let shell = Shell::new();
    let lines = [
        ("check containers/mixed.so -t gfx1030,gfx9999", "--target gfx9999"),
        ("kernels containers/mixed.so -k first -k 'fi*' -k frist", "--kernel frist"),
        ("set containers/mixed.so --object 1,80 .vgpr_spill_count=1 -o out", "--object 80"),
        ("diff containers/mixed.so containers/plain.o -k first -k fifth -t gfx906", "--kernel fifth"),
    ];
    for (line, unused) in lines {
        let (_, remarks) = shell.exits(0, &format!("hsaco {line}"));
        let remarks: Vec<_> = remarks.lines().filter(|remark| remark.starts_with("Nothing matches")).collect();
        assert_eq!(remarks, [format!("Nothing matches {}.", unused.replace("--", "the "))]);
    }
}

#[test]
fn the_gravest_findings_come_first_and_notes_on_request() {
    let shell = Shell::new();
    let severities = |options: &str| {
        let (table, total) =
            shell.exits(1, &format!("hsaco check v5-gfx90a.o handwritten.hsaco stripped.hsaco {options}"));
        let mut words: Vec<_> = table
            .lines()
            .filter_map(|line| line.split(' ').next())
            .filter(|it| !it.is_empty())
            .map(String::from)
            .collect();
        words.dedup();
        (words.join(" "), total.contains("--notes"))
    };
    assert_eq!(severities(""), ("error warning".into(), true));
    assert_eq!(severities("--notes"), ("error warning note".into(), false));
    assert_eq!(shell.column("hsaco check v5-gfx90a.o", "severity"), json!(["note"]));
}

#[test]
#[ignore = "needs the real files"]
fn aiter_has_one_warning_and_a_total() {
    let shell = Shell::new();
    shell.link("aiter", hsaco_test_support::real("aiter"));
    let (table, total) = shell.exits(0, "hsaco check aiter");
    assert!(table.starts_with("warning sgpr-count\n") && table.lines().count() == 2, "{table}");
    assert!(total.starts_with("Checked 2,613 objects: 0 errors, 1 warning"), "{total}");
    assert_eq!(total.lines().skip(1).collect::<Vec<_>>(), ["Files: 2613 with GPU code, 6498 without, 0 not searched."]);
}
