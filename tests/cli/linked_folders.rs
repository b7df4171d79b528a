//! A folder that a link leads to is read once, and never written to.

use serde_json::json;

use crate::harness::Shell;

/// `install/lib` leads to `store/lib`, and so does `install/lib64`.
fn install() -> Shell {
    let shell = Shell::new();
    shell.ok("mkdir -p install/bin store/lib && echo notes > store/lib/notes && echo licence > store/licence");
    shell.ok("cp v5-gfx1030.hsaco install/bin/a.co && cp v5-gfx90a.hsaco store/lib/b.co");
    shell
        .ok("ln -s ../store/lib install/lib && ln -s ../store/lib install/lib64 && ln -s ../licence store/lib/licence");
    shell.ok("ln -s ../../store/lib/b.co install/bin/b.co");
    shell
}

#[test]
fn a_linked_folder_is_judged_once() {
    let shell = install();
    shell.ok("ln -s ../../install store/lib/back && ln -s . store/lib/again");
    assert_eq!(shell.column("hsaco ls install", "file"), json!(["install/bin/a.co", "install/lib/b.co"]));
    assert!(shell.exits(1, "hsaco check install --gpu gfx1030").0.contains("install/lib/b.co"));
    shell.ok("ln -s ../store install/whole");
    assert_eq!(shell.column("hsaco ls install", "file"), json!(["install/bin/a.co", "install/whole/lib/b.co"]));
}

#[test]
fn no_gate_passes_a_link_that_cannot_be_followed() {
    for (target, reason) in [("missing.so", "leads nowhere"), ("x.so", "cannot be followed"), ("..", "holds its own")] {
        let shell = install();
        shell.ok(&format!("ln -s {target} install/x.so"));
        assert!(shell.exits(0, "hsaco kernels install").1.contains("install/x.so is not read"));
        for gate in ["hsaco check install", "hsaco check install --summary", "hsaco diff install install"] {
            shell.fails(gate, &["not judged", "install/x.so", reason]);
            shell.ok(&format!("{gate} --allow not-judged"));
        }
    }
}

#[test]
fn an_edit_never_writes_to_a_linked_folder() {
    let shell = install();
    for edit in ["set install .vgpr_spill_count=1", "prune install --keep gfx1030 --delete --force"] {
        shell.fails(&format!("hsaco {edit} --in-place"), &["install/lib/b.co", "outside the folder"]);
        shell.ok("cmp v5-gfx90a.hsaco store/lib/b.co");
    }
}

#[test]
fn a_drop_in_copy_takes_a_linked_folder_in_only_if_it_changes() {
    let shell = install();
    shell.ok("hsaco set install -t gfx1030 .vgpr_spill_count=1 --copy-rest -o kept && test -L kept/lib");
    shell.ok("hsaco set install .vgpr_spill_count=1 --copy-rest -o out && cmp v5-gfx90a.hsaco store/lib/b.co");
    for file in ["out/lib/b.co", "out/lib64/b.co", "out/bin/b.co"] {
        assert_eq!(shell.column(&format!("hsaco kernels {file}"), "vgpr_spill_count"), json!([1, 1, 1]));
    }
    assert_eq!(shell.ok("cat out/lib/notes out/lib/licence"), "notes\nlicence\n");
}
