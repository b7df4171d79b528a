//! `diff`.

use serde_json::json;

use crate::harness::Shell;

/// With `old.hsaco`, and `new.hsaco` in which `gather` spills.
fn shell() -> Shell {
    let shell = Shell::new();
    shell.ok("cp v5-gfx90a.hsaco old.hsaco && hsaco set old.hsaco -k gather vgpr_spill_count=4 -o new.hsaco");
    shell
}

#[test]
fn rows() {
    let shell = shell();
    assert_eq!(shell.json("hsaco diff containers/plain.o containers/compressed-v2.co"), json!([]));
    let row = json!({
        "change": "changed", "target": "gfx90a:xnack-", "field": "vgpr_spill_count", "old": 0, "new": 4,
        "name": "gather", "file": "new.hsaco", "object": 0, "fails": true, "old_bound": null, "new_bound": null,
    });
    assert_eq!(
        shell.exits(1, "hsaco diff old.hsaco - --format jsonl < new.hsaco").0.replace("\"-\"", "\"new.hsaco\""),
        format!("{row}\n")
    );
    let (table, summary) = shell.exits(1, "hsaco diff containers/plain.o containers/mixed.so -t gfx906");
    assert_eq!(table.lines().filter(|line| line.starts_with("added")).count(), 3, "{table}");
    assert_eq!(summary, "Compared 1 kernel: 0 changed. 3 added, 0 removed.\n");
}

#[test]
fn gates() {
    let shell = shell();
    assert!(
        shell
            .exits(1, "hsaco diff old.hsaco new.hsaco --fail-on-increase vgpr_count,vgpr_spill_count")
            .0
            .contains("FAILS")
    );
    assert!(shell.ok("hsaco diff old.hsaco new.hsaco --fail-on-increase vgpr_count").contains("changed"));
    shell.ok("hsaco diff new.hsaco old.hsaco --fail-on-increase vgpr_spill_count");
    shell.exits(1, "hsaco diff new.hsaco old.hsaco --fail-on-decrease vgpr_spill_count");
    shell.ok("hsaco diff containers/plain.o containers/mixed.so --fail-on-increase vgpr_count");
    shell.ok("hsaco set old.hsaco --unset vgpr_spill_count -o absent.hsaco");
    shell.ok("hsaco diff absent.hsaco old.hsaco --fail-on-increase vgpr_spill_count");
    shell.exits(1, "hsaco diff absent.hsaco new.hsaco --fail-on-increase vgpr_spill_count");
    shell.fails("hsaco diff old.hsaco new.hsaco --fail-on-increase vgpr_cont", &["did you mean vgpr_count?"]);
    shell.fails("hsaco diff old.hsaco new.hsaco --fail-on-increase name", &["not a kernel's number"]);
}

#[test]
fn every_figure_of_a_saved_row_is_compared() {
    let shell = shell();
    let rows = shell.json("hsaco kernels old.hsaco -k reverse");
    let row = rows[0].as_object().unwrap();
    let labels = ["file", "object", "target", "name", "occupancy_step", "address", "uses_dynamic_lds"];
    // Without a launch these are null as it is.
    for field in row.keys().filter(|field| !labels.contains(&field.as_str()) && !field.starts_with("dynamic_lds")) {
        let mut saved = row.clone();
        saved.insert(field.clone(), json!(null));
        shell.write("saved.json", json!(saved).to_string());
        let found: serde_json::Value =
            shell.exits(1, "hsaco diff saved.json old.hsaco -k reverse --format jsonl").0.parse().unwrap();
        assert_eq!((&found["field"], &found["new"]), (&json!(field), &row[field]));
    }
}

#[test]
fn baselines_as_people_save_them() {
    let shell = shell();
    for format in ["json", "jsonl"] {
        let text = shell.ok(&format!("hsaco kernels old.hsaco --format {format}"));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
        for saved in [text.into_bytes(), windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            shell.write("saved", saved);
            assert_eq!(shell.ok("hsaco diff saved old.hsaco"), "");
            shell.exits(1, "hsaco diff saved new.hsaco --fail-on-increase vgpr_spill_count");
        }
    }
    shell.write("quoted", r#"{"name": "gather", "target": "gfx90a:xnack-", "vgpr_spill_count": "0"}"#);
    shell.ok("hsaco diff quoted old.hsaco --fail-on-increase vgpr_spill_count");
    shell.exits(1, "hsaco diff quoted new.hsaco --fail-on-increase vgpr_spill_count");
    shell.ok("hsaco diff containers/objects.a containers/objects.a");
    shell.ok("hsaco kernels containers/objects.a containers/plain.o --format json > saved && hsaco diff saved saved");
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    let shell = shell();
    shell.ok("hsaco kernels old.hsaco --columns target,name,vgpr_count --format json > few.json");
    shell.ok("hsaco diff few.json new.hsaco");
    shell.fails(
        "hsaco diff few.json new.hsaco --fail-on-increase vgpr_spill_count",
        &["vgpr_spill_count was not saved"],
    );
    shell.fails("hsaco ls old.hsaco --format json | hsaco diff - new.hsaco", &["row 1", "name and target"]);
    shell.fails("head -c 90 few.json | hsaco diff - new.hsaco", &["not valid JSON", "line 3"]);
    shell.write("text.json", r#"{"name": "k", "target": null, "vgpr_count": "8,5"}"#);
    shell.fails("hsaco diff text.json new.hsaco", &["text.json", "vgpr_count cannot be \"8,5\""]);
    for format in ["csv", "table"] {
        shell.fails(&format!("hsaco kernels old.hsaco --format {format} | hsaco diff - new.hsaco"), &["--format json"]);
    }
    shell.fails("hsaco diff old.hsaco new.hsaco --format json | hsaco diff - new.hsaco", &["comes from `hsaco diff`"]);
    shell.fails("hsaco diff old.hsaco new.hsaco -k nothing", &["nothing matches"]);
    assert_eq!(shell.exits(2, "hsaco diff old.hsaco missing.hsaco").0, "");
    assert!(shell.exits(1, "hsaco diff containers/mixed.so containers/plain.o -k third").0.contains("removed"));
}

#[test]
fn a_gate_that_compares_nothing_does_not_pass() {
    let shell = shell();
    let targets = "OLD has kernels for gfx90a:xnack-; NEW has kernels for gfx1030";
    shell.fails("hsaco diff old.hsaco v5-gfx1030.hsaco --fail-on-increase vgpr_count", &[targets]);
    shell.fails("echo [] | hsaco diff - new.hsaco --fail-on-increase vgpr_count", &["OLD has none"]);
    assert!(shell.exits(1, "hsaco diff old.hsaco v5-gfx1030.hsaco").1.contains(targets));
}
