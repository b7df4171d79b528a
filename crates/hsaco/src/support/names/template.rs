//! The template that a kernel is an instance of.
//!
//! A mangled name starts with its scopes and its own name, each as a length and the text, and the arguments come after
//! them: `_ZN3lib4gemmIfEEvv` is `lib::gemm<float>()`. Reading only that start is fast, and works also where the
//! arguments are beyond the demangler.

use std::borrow::Cow;

/// The qualified name without template arguments and parameters. A name that is no C++ name is given as it stands.
pub(crate) fn template(name: &str) -> Cow<'_, str> {
    qualified_name(name).map_or(name.into(), Cow::from)
}

fn qualified_name(mangled: &str) -> Option<String> {
    // SYCL names a kernel after a type.
    let rest = mangled.strip_prefix("_ZTS").or(mangled.strip_prefix("_Z"))?;
    let (is_nested, rest) = rest.strip_prefix('N').map_or((false, rest), |rest| (true, rest));
    let (mut parts, mut rest) = rest.strip_prefix("St").map_or((Vec::new(), rest), |rest| (vec!["std"], rest));
    // `L` marks a static function.
    while let Some((part, after)) = identifier(rest.strip_prefix('L').unwrap_or(rest)) {
        parts.push(if part.starts_with("_GLOBAL__N") { "(anonymous namespace)" } else { part });
        rest = after;
        // Without scopes, the next identifier is the type of a parameter.
        if !is_nested {
            break;
        }
    }
    (!parts.is_empty()).then(|| parts.join("::"))
}

fn identifier(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = text.split_at(text.find(|character: char| !character.is_ascii_digit())?);
    rest.split_at_checked(length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::template;

    #[test]
    fn arguments_and_parameters_go() {
        // The comments are c++filt's.
        let names = [
            ("_ZN3lib4gemmIfLi4EEEvPT_", "lib::gemm"), // void lib::gemm<float, 4>(float*)
            ("_Z4fill5Range", "fill"),                 // fill(Range)
            ("_ZL4scanIiEvv", "scan"),                 // void scan<int>()
            ("_ZN3libL4sortIiEEvv", "lib::sort"),      // void lib::sort<int>()
            ("_ZN12_GLOBAL__N_14copyEv", "(anonymous namespace)::copy"),
            ("_ZSt4swapIiEvv", "std::swap"),
            ("_ZTSN3lib4fillIfEE", "lib::fill"),
            ("_Z99short", "_Z99short"),
            ("Cijk_Ailk_Bljk", "Cijk_Ailk_Bljk"),
        ];
        names.into_iter().for_each(|(name, expected)| assert_eq!(template(name), expected));
    }
}
