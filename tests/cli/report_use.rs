//! The report as a reader uses it: pasting, the keyboard, links and Back.

use hsaco_test_support::real;
use serde_json::json;

use crate::browser::{Browser, Page};
use crate::harness::Shell;
use crate::names::{KERNELS, SPELLINGS, demangled_by, demanglings, names_in};
use crate::report::{NAMES, READY, cells, numbers, open, search};
use crate::report_page::{OPEN_KERNEL, is_in_view, titles, travel, write_kernels};

const LABELS: &str = "#rows td:first-child .label";

/// Whether the element that has the focus is the topmost at both its ends.
fn is_focus_seen(browser: &mut Browser) -> bool {
    let script = "((it, box = it.getBoundingClientRect()) => [box.left + 2, box.right - 2].every(
        x => it.contains(document.elementFromPoint(x, box.top + 4))))(document.activeElement)";
    browser.get(script) == true
}

#[test]
#[ignore = "needs Chromium, LLVM and binutils"]
fn search_reads_a_name_as_the_command_does() {
    let shell = Shell::new();
    write_kernels(&shell, "names.o", &KERNELS);
    let browser = &mut open(&shell, "names.o");
    let all = titles(browser, LABELS);
    let first_line = |at: usize| (shell.ok(&format!("hsaco show names.o -k {} | head -1", KERNELS[at])), at);
    // A single word also finds the names that it is part of.
    let whole = demanglings(&shell).into_iter().chain((0..KERNELS.len()).map(first_line));
    let whole = whole.filter(|(text, _)| text.trim() != "gemm").map(|(text, at)| (text, vec![at]));
    for (text, expected) in whole.chain(SPELLINGS.map(|(text, expected)| (text.into(), expected.into()))) {
        search(browser, text.trim());
        assert_eq!(titles(browser, LABELS), Vec::from_iter(expected.iter().map(|&at| all[at].as_str())), "{text}");
    }
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium, LLVM, binutils and the real files"]
fn real_names_from_both_demanglers_are_found() {
    let shell = Shell::new();
    let mut rng = fastrand::Rng::with_seed(2);
    let mut slice = Vec::new();
    for (file, target) in [("librocsparse.so", "gfx90a"), ("jax10-pjrt.whl", "gfx942")] {
        shell.link(file, real(file));
        let all = names_in(&shell, &format!("{file} -t {target}"));
        slice.extend_from_slice(&all[rng.usize(..all.len() - 20)..][..20]);
    }
    write_kernels(&shell, "slice.o", &slice);
    let browser = &mut open(&shell, "slice.o");
    for demangler in ["c++filt", "llvm-cxxfilt-22"] {
        for (name, text) in slice.iter().zip(demangled_by(&shell, demangler, &slice)) {
            search(browser, &text);
            assert_eq!(titles(browser, LABELS), [hsaco::names::short(name)], "{text}");
        }
    }
}

#[test]
#[ignore = "needs Chromium"]
fn a_template_keeps_its_name_in_a_narrow_window_and_a_key_shows_it_whole() {
    let shell = Shell::new();
    let scope = "11onnxruntime7contrib4rocm43a_namespace_that_leaves_no_room_for_a_name_";
    shell.ok(&format!(
        "hsaco rename v5-gfx90a.hsaco gather _ZN{scope}7softmaxIfEEvv -o long
         hsaco rename long reverse _ZN{scope}5other7softmaxIfEEvv -i"
    ));
    let browser = &mut open(&shell, "long");
    browser.click("[data-by=template]");
    let whole = titles(browser, "#sizes .label");
    for width in [960, 700, 380] {
        browser.resize(width, 900);
        let labels = browser.texts("#sizes .label > :first-child");
        assert_eq!(labels.iter().filter(|label| label.ends_with("softmax")).count(), 2, "{width}: {labels:?}");
        let is_cut = "[...document.querySelectorAll('#sizes .label > *')].some(it => it.scrollWidth > it.clientWidth)";
        assert_eq!(browser.get(is_cut), false, "{width}");
    }
    browser.get("sizes.focus()");
    for name in &whole {
        browser.press("ArrowDown");
        let shown =
            "[...document.querySelectorAll('.whole')].filter(it => it.checkVisibility()).map(it => it.textContent)";
        assert_eq!(browser.get(shown), json!([name]));
        if name.contains("other") {
            browser.photograph("template-narrow", "light");
        }
    }
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium"]
fn after_a_look_at_a_kernel_a_sort_shows_its_first_rows() {
    let shell = Shell::new();
    let kernels: Vec<_> = (0..200).map(|size| (format!("k{size}"), size)).collect();
    let kernels: Vec<_> = kernels.iter().map(|(name, size)| (name.as_str(), *size, json!([]))).collect();
    crate::bindings::write_object(&shell, "many.o", &kernels);
    let browser = &mut open(&shell, "many.o");
    browser.get("location.hash = 'columns=kernarg_segment_size'");
    browser.click("#rows tr:nth-child(3)");
    assert_eq!(browser.texts(OPEN_KERNEL), ["k2"]);
    browser.press("Escape");
    browser.click("[data-field=kernarg_segment_size]");
    assert_eq!(numbers(browser, "kernarg_segment_size")[..2], [199, 198]);
    assert!(is_in_view(browser, "#row-0"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_link_survives_a_new_version_in_the_name_of_the_file() {
    let shell = Shell::new();
    let build = |names: [&str; 2]| {
        for name in names {
            shell.ok(&format!("cp containers/mixed.so {name}"));
        }
        shell.ok(&format!("hsaco report {} -k first -o page.html", names.join(" ")));
    };
    build(["liba-1.9.so", "libb-1.9.so"]);
    let browser = &mut Browser::open(&shell, "page.html", READY);
    browser.click("#rows tr:last-child");
    let place = |browser: &mut Browser| browser.texts("dialog[open] :is(#field-file, #field-target) dd");
    let target = place(browser)[1].clone();
    let link = browser.get("location.href").as_str().unwrap().to_owned();
    build(["liba-1.10.2.so", "libb-1.10.2.so"]);
    browser.load(&link, READY);
    assert_eq!(place(browser), ["libb-1.10.2.so", &target]);
    // Nothing tells which of these is meant.
    build(["libc.so", "libd.so"]);
    browser.load(&link, READY);
    assert_eq!(browser.texts("#warning"), ["The link leads to a kernel that this page does not have."]);
    shell.ok("hsaco report libc.so -o page.html");
    browser.load(&link, READY);
    assert_eq!(place(browser), ["libc.so", &target]);
}

#[test]
#[ignore = "needs Chromium"]
fn escape_closes_columns_and_nothing_hides_the_focus() {
    let shell = Shell::new();
    let browser = &mut open(&shell, "v5-gfx90a.hsaco v5-gfx1030.hsaco");
    browser.resize(900, 900);
    let is_open = |browser: &mut Browser| browser.get("document.getElementById('column-choice').open") == true;
    browser.click("#column-choice summary");
    browser.press("Tab");
    assert!(is_open(browser));
    browser.press("Escape");
    assert!(!is_open(browser));
    assert_eq!(browser.get("document.activeElement.textContent"), "Columns");

    browser.press("Enter");
    browser.get("document.querySelector('#column-list label:last-child input').focus()");
    assert!(is_open(browser));
    browser.press("Tab");
    assert!(!is_open(browser));

    let headings = browser.texts("#headings button").len();
    for _ in 0..headings {
        browser.press("Tab");
        assert!(is_focus_seen(browser));
    }
    assert!(browser.get("scroller.scrollLeft").as_f64().unwrap() > 100.0);
    for _ in 1..headings {
        for kind in ["keyDown", "keyUp"] {
            let shift_tab = json!({"type": kind, "key": "Tab", "windowsVirtualKeyCode": 9, "modifiers": 8});
            browser.call("Input.dispatchKeyEvent", shift_tab);
        }
        assert!(is_focus_seen(browser), "{}", browser.get("document.activeElement.textContent"));
    }
    assert_eq!(browser.get("document.activeElement.textContent"), "KERNEL");
}

#[test]
#[ignore = "needs Chromium"]
fn back_returns_to_each_search() {
    let shell = Shell::new();
    let browser = &mut open(&shell, "v5-gfx90a.hsaco");
    search(browser, "gat");
    browser.type_text("her");
    search(browser, "names");
    browser.get("search.select()");
    browser.type_text("rev");
    for _ in 0.."rev".len() {
        browser.call("Input.dispatchKeyEvent", json!({"type": "keyDown", "commands": ["deleteBackward"]}));
    }
    browser.type_text("ga");
    assert_eq!(browser.texts(NAMES), ["gather"]);
    for earlier in ["rev", "names", "gather", ""] {
        travel(browser, -1);
        assert_eq!(browser.get("search.value"), earlier);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn bounds_are_marked_as_in_the_table_of_the_command() {
    let shell = Shell::new();
    shell.ok("hsaco set v5-gfx90a.hsaco -k gather .uses_dynamic_stack=true -o bounds --force");
    shell.ok("hsaco set bounds -k names '.args[0].value_kind=dynamic_shared_pointer' -i --force");
    let browser = &mut open(&shell, "bounds");
    for field in ["private_segment_fixed_size", "group_segment_fixed_size", "occupancy"] {
        let table = shell.ok(&format!("hsaco kernels bounds --columns {field}"));
        let expected: Vec<_> = table.lines().skip(1).map(str::trim).collect();
        assert!(expected.iter().any(|cell| cell.parse::<u64>().is_err()), "{table}");
        assert_eq!(cells(browser, field), expected);
    }
    let bounded = shell.ok("hsaco kernels bounds --columns occupancy").matches("<=").count();
    assert_eq!(browser.texts("#occupancy-absent"), [format!("Only a bound for {bounded} kernels.")]);
    browser.get("scroller.scrollIntoView()");
    browser.photograph("bounds", "light");
    let in_table = cells(browser, "private_segment_fixed_size");
    browser.click("#rows tr:nth-child(2)");
    assert_eq!(browser.texts("#field-private_segment_fixed_size dd"), in_table[1..2]);
}

#[test]
#[ignore = "needs Chromium"]
fn a_profile_shows_its_times_and_opens_with_the_hottest() {
    let shell = Shell::new();
    shell.write("stats.csv", "Name,Calls,TotalDurationNs\nreverse.kd,30,1000\nnames,2,3000\n");
    let browser = &mut open(&shell, "v5-gfx90a.hsaco --profile stats.csv");
    assert_eq!(browser.texts(NAMES), ["names", "reverse"]);
    assert_eq!(browser.texts("#headings th")[..4], ["KERNEL", "TIME", "TIME_NS", "CALLS"]);
    assert_eq!(browser.texts("#selection code"), ["--profile stats.csv"]);
    assert_eq!(numbers(browser, "calls"), [2, 30]);
    assert_eq!(numbers(browser, "time_ns"), [3000, 1000]);
    assert_eq!(cells(browser, "time_share"), ["75.0%", "25.0%"]);
    browser.get("scroller.scrollIntoView()");
    browser.photograph("profile", "dark");
    browser.click("[data-field=calls]");
    assert_eq!(browser.texts(NAMES), ["reverse", "names"]);
}
