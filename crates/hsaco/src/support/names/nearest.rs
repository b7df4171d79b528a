//! What to offer after a name has matched nothing.

use std::cmp::Reverse;

use super::key::key;
use super::outline::own_name;
use super::query::{Closeness, Query};

const MOST_NAMES: usize = 3;
const LEAST_LIKENESS: f64 = 0.8;
/// Likeness takes time by the square of the length.
const LONGEST_COMPARED: usize = 200;

#[derive(Debug, Default)]
pub(crate) struct Offer {
    /// Demangled, the nearest first.
    pub(crate) names: Vec<String>,
    /// The text between stars, if that matches any kernel.
    pub(crate) glob: Option<String>,
}

/// `kernels` are distinct mangled names.
pub(crate) fn offer(query: &Query, kernels: &[String]) -> Offer {
    let wider = Query::new(&format!("*{}*", query.symbol.trim_matches('*')));
    let glob = kernels.iter().any(|name| wider.reaches(name, Closeness::Glob)).then(|| wider.text().to_owned());
    // A mangled name from another build is compared as what it stands for.
    let typed = key(&super::short(&query.symbol));
    let typed = typed.trim_matches(['*', '.', '…']);
    let comparable = |key: &str| own_name(key).chars().take(LONGEST_COMPARED).collect::<String>().to_lowercase();
    let typed_name = comparable(typed);
    let mut near = Vec::new();
    for kernel in kernels {
        // The key of a long name is slow to make, and our demangler's spelling has the same own name.
        let bare = super::bare(kernel);
        let name = if bare == *kernel { comparable(&key(kernel)) } else { comparable(&bare) };
        let mut likeness = strsim::jaro_winkler(&typed_name, &name);
        if typed_name.len() > 2 && name.contains(&typed_name) {
            likeness = likeness.max(LEAST_LIKENESS);
        }
        if likeness >= LEAST_LIKENESS && !typed_name.is_empty() {
            let key = key(&super::short(kernel));
            // Among the instances of a template, the nearest agree for longest.
            let [typed, own] = [typed, &key].map(super::outline::unscoped);
            let shared = typed.bytes().zip(own.bytes()).take_while(|(typed, own)| typed == own).count();
            near.push((Reverse((likeness * 1000.0) as u32), Reverse(shared), key.len(), kernel));
        }
    }
    near.sort_unstable();
    let names = near.iter().take(MOST_NAMES).map(|it| super::short(it.3).into_owned()).collect();
    Offer { names, glob }
}
