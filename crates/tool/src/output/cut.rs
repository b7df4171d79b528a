//! Shortens text that is too wide, and keeps texts apart that would then look the same.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Kind;

/// The least room in which texts can be told apart.
pub(super) const LEAST_ROOM: usize = 10;

/// A label for each cell that is wider than `room`. Different cells get different labels.
///
/// Cells that would be cut alike show the place where they part instead. Labels that are still alike get a number.
pub(super) fn labels<'a>(cells: impl Iterator<Item = &'a str>, room: usize, kind: Kind) -> HashMap<&'a str, String> {
    let (whole, long): (Vec<_>, Vec<_>) = BTreeSet::from_iter(cells).into_iter().partition(|it| it.width() <= room);
    let mut taken: HashSet<_> = whole.into_iter().map(String::from).collect();
    let (mut labels, mut last_number) = (HashMap::new(), 1);
    let mut groups = grouped(long, |cell| cut(cell, room, kind));
    while let Some((mut label, cells)) = groups.pop() {
        if let [first, .., last] = cells[..] {
            // They are sorted, so what these two share, all do.
            let start = parting(first, last, room / 4);
            let parts = grouped(cells.clone(), |cell| excerpt(cell, start, room, kind));
            if parts.len() > 1 {
                groups.extend(parts);
                continue;
            }
        }
        for cell in cells {
            let plain = label.clone();
            while !taken.insert(label.clone()) {
                last_number += 1;
                let number = format!("#{last_number}");
                label = cut(&plain, room.saturating_sub(number.len()), Kind::Text) + &number;
            }
            labels.insert(cell, std::mem::replace(&mut label, plain));
        }
    }
    labels
}

/// The cells by their labels, the first label last.
fn grouped(cells: Vec<&str>, label: impl Fn(&str) -> String) -> Vec<(String, Vec<&str>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    cells.into_iter().for_each(|cell| groups.entry(label(cell)).or_default().push(cell));
    groups.into_iter().rev().collect()
}

/// Where two texts start to differ, or the start of that word if it is at most `lead` characters earlier.
fn parting(a: &str, b: &str, lead: usize) -> usize {
    let shared = a.floor_char_boundary(a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count());
    let word = a[..shared].char_indices().rev().take(lead).take_while(|(_, it)| it.is_alphanumeric() || *it == '=');
    word.last().map_or(shared, |(start, _)| start)
}

/// The part of a cell from `start` on. A kernel keeps the beginning of its own name before it.
fn excerpt(cell: &str, start: usize, room: usize, kind: Kind) -> String {
    let own = without_namespaces(&cell[..start]).unwrap_or(&cell[..start]).split(['<', '(']).next().unwrap_or_default();
    let mut label = match kind {
        _ if start == 0 => String::new(),
        Kind::Path => "…".into(),
        _ => cut(&format!("{own}…"), room / 2, Kind::Text),
    };
    let rest = room - label.width();
    push_cut(&mut label, &cell[start..], rest, Kind::Text);
    label
}

pub(crate) fn cut(cell: &str, room: usize, kind: Kind) -> String {
    let mut text = String::new();
    push_cut(&mut text, cell, room, kind);
    text
}

/// Appends as much of a cell as fits, and returns its width.
pub(super) fn push_cut(out: &mut String, cell: &str, room: usize, kind: Kind) -> usize {
    if cell.width() <= room {
        out.push_str(cell);
        return cell.width();
    }
    if let Some(own) = without_namespaces(cell).filter(|_| kind == Kind::Name) {
        out.push('…');
        return 1 + push_cut(out, own, room - 1, Kind::Text);
    }
    let mut used = 1;
    let fits = |character: &char| {
        let width = character.width().unwrap_or(0);
        (used + width <= room).then(|| used += width).is_some()
    };
    if kind == Kind::Path {
        let tail: Vec<_> = cell.chars().rev().take_while(fits).collect();
        out.extend(['…'].into_iter().chain(tail.into_iter().rev()));
    } else {
        out.extend(cell.chars().take_while(fits).chain(['…']));
    }
    used
}

/// What follows the namespaces and classes of a demangled name, if it has any.
fn without_namespaces(name: &str) -> Option<&str> {
    let mut rest = name;
    loop {
        let scope = rest.strip_prefix("(anonymous namespace)::").map(|rest| ("", rest)).or(rest.split_once("::"));
        match scope.filter(|(scope, _)| !scope.contains(['<', '('])) {
            Some((_, inner)) => rest = inner,
            None => return (rest.len() < name.len()).then_some(rest),
        }
    }
}
