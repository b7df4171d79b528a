//! Reading one catalogue. It stays in its file: the largest have millions of values, of which few matter here.

use std::borrow::Cow;

use hsaco_container::Blank;
use hsaco_note::{Document, Node};

use super::predicate;
use crate::support::error::{Result, bail, ensure, error};
use crate::support::limits::MAX_NESTING;

/// The kinds of library that only choose among the solutions of their own file.
const LEAVES: [&str; 7] =
    ["Single", "Matching", "GranularitySelection", "DecisionTree", "MLPClassification", "FreeSize", "Prediction"];
/// The `format_version` in which the solutions lie in one blob.
const INDEXED: u64 = 2;

/// A tree of libraries that chooses a solution for a problem, and those solutions.
pub(crate) struct Catalogue<'a> {
    pub(super) bytes: &'a [u8],
    library: Node<'a>,
    pub(super) solutions: Solutions<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Solutions<'a> {
    Listed(Node<'a>),
    /// The index has three numbers for each solution: its own, and its offset and size in the blob.
    Indexed {
        index: Node<'a>,
        blob: Node<'a>,
    },
}

/// The kernel of a solution.
pub(crate) struct Kernel {
    pub(crate) name: String,
    /// Whether it is compiled from HIP, and so lies in a `.hsaco`. Assembly lies in a `.co`.
    pub(crate) is_from_source: bool,
}

/// What a walk through the libraries meets.
pub(super) enum Stop<'a> {
    /// The test that leads to a row of a `Hardware` library.
    Test(Node<'a>),
    /// The name of another catalogue, without its suffix.
    Link(Node<'a>),
}

/// TensileLite's map from the number of a solution to the catalogue that has it.
pub(crate) struct Mapping<'a> {
    pub(super) bytes: &'a [u8],
}

impl<'a> Catalogue<'a> {
    /// What is cut short is `Malformed`, and any other form `Unsupported`.
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let entries: Vec<_> = root(bytes)?.entries().take(8).collect();
        let find = |key: &str| entries.iter().find(|(it, _)| it.as_text_bytes() == Some(key.as_bytes())).map(|it| it.1);
        let version = find("format_version").map(Node::as_u64);
        let (solutions, key_count) = match (version, find("solutions"), find("solutions_index"), find("solutions_blob"))
        {
            (None, Some(list), None, None) if list.is_array() => (Solutions::Listed(list), 1),
            (Some(Some(INDEXED)), None, Some(index), Some(blob)) if index.is_array() && blob.as_bytes().is_some() => {
                (Solutions::Indexed { index, blob }, 3)
            }
            _ => bail!(Unsupported, "its solutions are in no form that hsaco knows"),
        };
        let library = find("library").ok_or_else(|| error!(Unsupported, "it has no `library`"))?;
        let known = key_count + 1 + usize::from(find("version").is_some());
        ensure!(entries.len() == known, Unsupported, "it has a key that hsaco does not know");
        Ok(Self { bytes, library, solutions })
    }

    /// The catalogues that it may lead to on this GPU.
    pub(crate) fn links(&self, gpu: &str) -> Result<Vec<String>> {
        let mut links = Vec::new();
        self.walk(&mut |stop| match stop {
            Stop::Test(test) => predicate::may_hold(test, gpu),
            Stop::Link(name) => {
                links.push(file_name(name)?.to_owned());
                Ok(true)
            }
        })?;
        Ok(links)
    }

    pub(crate) fn kernels(&self) -> Result<Vec<Kernel>> {
        let kernel = |solution: Node| {
            // TensileLite gives the solution a name of its own.
            let name = get(solution, "kernelName").or_else(|| get(solution, "name")).and_then(Node::as_str);
            let name = name.ok_or_else(|| error!(Unsupported, "a solution names no kernel"))?.into_owned();
            let flag = get(solution, "sizeMapping").and_then(|sizes| get(sizes, "sourceKernel"));
            Ok(Kernel { name, is_from_source: flag.and_then(Node::as_bool) == Some(true) })
        };
        self.each_solution()?.into_iter().map(kernel).collect()
    }

    /// Whether its form shows a release of TensileLite whose host reads a mapping.
    ///
    /// No key says so. hipBLASLt 7.1.1 reads one, and this is among the newest keys that it requires of a solution.
    /// Tensile has no such key, and `kernelName` would also match releases from before the mapping.
    pub(super) fn implies_mapping(&self) -> bool {
        match self.solutions {
            Solutions::Indexed { .. } => true,
            Solutions::Listed(list) => {
                let sizes = list.items().next().and_then(|solution| get(solution, "sizeMapping"));
                sizes.is_some_and(|sizes| get(sizes, "synchronizerSizePerWG").is_some())
            }
        }
    }

    pub(super) fn each_solution(&self) -> Result<Vec<Node<'a>>> {
        let (index, blob) = match self.solutions {
            Solutions::Listed(list) => {
                let map = |item: Node<'a>| item.is_map().then_some(item);
                let maps: Option<_> = list.items().map(map).collect();
                return maps.ok_or_else(|| error!(Unsupported, "a solution is no map"));
            }
            Solutions::Indexed { index, blob } => (index, blob.as_bytes().unwrap_or_default()),
        };
        let mut numbers = index.items().map(|number| usize::try_from(number.as_u64()?).ok());
        let mut solutions = Vec::new();
        let mut end = 0;
        while numbers.next().is_some() {
            // They follow one another, so no byte is read twice.
            let offset = numbers.next().flatten().filter(|&offset| offset == end);
            let size = numbers.next().flatten();
            let bytes = offset.zip(size).and_then(|(offset, size)| blob.get(offset..)?.get(..size));
            let Some(bytes) = bytes.filter(|bytes| root(bytes).is_ok_and(|it| it.as_msgpack().len() == bytes.len()))
            else {
                bail!(Unsupported, "its index of solutions does not fit their blob");
            };
            end += bytes.len();
            solutions.push(Node::new(bytes));
        }
        ensure!(end == blob.len(), Unsupported, "its blob holds more than its solutions");
        Ok(solutions)
    }

    /// `visit` says of a test whether to go on into its row.
    pub(super) fn walk(&self, visit: &mut dyn FnMut(Stop<'a>) -> Result<bool>) -> Result<()> {
        walk(self.library, 0, visit)
    }
}

fn walk<'a>(library: Node<'a>, depth: usize, visit: &mut dyn FnMut(Stop<'a>) -> Result<bool>) -> Result<()> {
    ensure!(depth < MAX_NESTING, Unsupported, "its libraries lie more than {MAX_NESTING} deep");
    let part = |node, key| get(node, key).ok_or_else(|| error!(Unsupported, "a library or a row lacks `{key}`"));
    match &*kind(library) {
        kind @ ("Hardware" | "Problem") => {
            for row in part(library, "rows")?.items() {
                if kind == "Problem" || visit(Stop::Test(part(row, "predicate")?))? {
                    walk(part(row, "library")?, depth + 1, visit)?;
                }
            }
            Ok(())
        }
        "ProblemMap" => part(library, "map")?.entries().try_for_each(|(_, inner)| walk(inner, depth + 1, visit)),
        "Placeholder" => visit(Stop::Link(part(library, "value")?)).map(drop),
        leaf if LEAVES.contains(&leaf) => Ok(()),
        other => bail!(Unsupported, "it has a library of the unknown type `{other:.40}`"),
    }
}

impl<'a> Mapping<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self> {
        root(bytes)?.entries().try_for_each(|(_, name)| file_name(name).map(drop))?;
        Ok(Self { bytes })
    }

    /// The names of the catalogues, without their suffix.
    pub(super) fn catalogues(&self) -> impl Iterator<Item = &'a str> {
        Node::new(self.bytes).entries().filter_map(|(_, name)| file_name(name).ok())
    }
}

/// The map that the bytes start with, if it is whole.
pub(super) fn root(bytes: &[u8]) -> Result<Node<'_>> {
    let node = Node::new(bytes);
    if !node.is_map() {
        match Blank::of(bytes) {
            Some(blank) => bail!(Malformed, "{blank}"),
            None => bail!(Unsupported, "it is no MessagePack map"),
        }
    }
    Document::from_msgpack(bytes).to_msgpack()?;
    Ok(node)
}

pub(super) fn file_name(node: Node<'_>) -> Result<&str> {
    let name = node.as_text_bytes().and_then(|bytes| str::from_utf8(bytes).ok());
    let name = name.filter(|name| !name.contains(['/', '\\']));
    name.ok_or_else(|| error!(Unsupported, "it leads to something other than a file of its folder"))
}

pub(super) fn get<'a>(map: Node<'a>, key: &str) -> Option<Node<'a>> {
    map.entries().find(|(it, _)| it.as_text_bytes() == Some(key.as_bytes())).map(|(_, value)| value)
}

/// The `type` of a library or a predicate.
pub(super) fn kind(node: Node<'_>) -> Cow<'_, str> {
    get(node, "type").and_then(Node::as_str).unwrap_or_default()
}
