//! The manual against the command. With `UPDATE_DOCS=1`, a stale page is rewritten instead of failing its test.

mod desk;
mod fields;
mod help;
mod released;
mod sessions;
mod tables;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use hsaco_test_support::{read, repository};

/// The README and the pages in `docs/`, by their paths from the root.
fn pages() -> Vec<String> {
    let names = std::fs::read_dir(repository("docs")).unwrap().map(|entry| entry.unwrap().file_name());
    let pages = names.map(|name| format!("docs/{}", name.display())).filter(|page| page.ends_with(".md"));
    pages.chain(["README.md".into()]).collect()
}

fn text_of(page: &str) -> String {
    String::from_utf8(read(repository(page))).unwrap()
}

/// `revise` gives the page as it should be.
fn expect_fresh(page: &str, revise: impl FnOnce(&str) -> String) {
    // Two tests may rewrite the same page.
    static TURN: Mutex<()> = Mutex::new(());
    let turn = std::env::var_os("UPDATE_DOCS").map(|_| TURN.lock().unwrap_or_else(PoisonError::into_inner));
    let old = text_of(page);
    let new = revise(&old);
    if new == old {
        return;
    }
    if turn.is_some() {
        return std::fs::write(repository(page), new).unwrap();
    }
    let same = old.lines().zip(new.lines()).take_while(|(old, new)| old == new).count();
    let [old, new] = [&old, &new].map(|text| text.lines().skip(same).take(8).collect::<Vec<_>>().join("\n"));
    panic!("{page}:{} is stale, and UPDATE_DOCS=1 rewrites it. It has:\n{old}\n\nIt should have:\n{new}", same + 1);
}

/// Keeps what a person wrote at the top of a page, and expects the rest to be this.
fn expect_generated(page: &str, rest: &str) {
    const MARKER: &str = "<!-- The rest of this page is generated: see contributing.md. -->\n";
    expect_fresh(page, |text| format!("{}{MARKER}{rest}", text.split_once(MARKER).expect(MARKER).0));
}

#[test]
fn the_readme_lists_every_page() {
    let readme = text_of("README.md");
    for page in pages().iter().filter(|page| *page != "README.md") {
        assert!(readme.contains(&format!("]({page})")), "README.md has no link to {page}");
    }
}

#[test]
fn links_lead_somewhere() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    for page in pages() {
        let text = text_of(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.as_str().into() } else { Path::new(&page).with_file_name(file) };
            let target = target.to_str().unwrap();
            let has_heading = || text_of(target).lines().any(|line| line.starts_with('#') && anchor(line) == heading);
            assert!(repository(target).exists() && (heading.is_empty() || has_heading()), "{page} links to {link}");
        }
    }
}
