//! What a terminal of 80 columns shows.

use crate::harness::Shell;

fn screen(shell: &Shell, line: &str) -> String {
    let output = shell.sh(&format!("NO_COLOR=1 script -qc 'stty cols 80 rows 24; {line}' /dev/null < /dev/null"));
    // Whatever a progress bar drew is erased again.
    let visible = |line: &str| format!("{}\n", line.rsplit("\x1b[2K").next().unwrap());
    let screen: String = String::from_utf8(output.stdout).unwrap().lines().map(visible).collect();
    assert!(screen.lines().all(|line| line.chars().count() <= 80), "{line}\n{screen}");
    screen
}

#[test]
#[ignore = "needs script, of util-linux"]
fn findings_and_messages_are_wrapped_and_lose_no_word() {
    let shell = Shell::new();
    let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    for line in ["hsaco check --explain note-dropped", "hsaco ls containers/mixed.debug"] {
        let piped = shell.sh(&format!("{line} 2>&1")).stdout;
        assert_eq!(words(&screen(&shell, line)), words(&String::from_utf8(piped).unwrap()));
    }
    let findings = screen(&shell, "hsaco check containers/mixed.so --gpu gfx1031");
    assert_eq!(findings.matches("containers/mixed.so").count(), 1, "{findings}");
    assert_eq!(findings.matches("`hsaco retarget -t gfx1030 --to gfx1031`").count(), 4, "{findings}");
}

#[test]
#[ignore = "needs script, of util-linux"]
fn a_long_name_gives_up_its_namespaces_first() {
    let shell = Shell::new();
    let name = "_ZN31a_namespace_with_very_long_name12_GLOBAL__N_16detail4scanINS_5tupleEEEvPT_";
    shell.ok(&format!("hsaco rename v5-gfx90a.hsaco gather {name} --in-place"));
    for line in ["hsaco kernels v5-gfx90a.hsaco", "hsaco check v5-gfx90a.hsaco --deny vgpr_count"] {
        let screen = screen(&shell, line);
        assert!(screen.contains(" …scan<a_namespace_") && screen.contains(" reverse\n"), "{screen}");
    }
}
