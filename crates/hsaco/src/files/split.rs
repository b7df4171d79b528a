//! Following a library that kpack has split to the archives that hold its GPU code, as HIP does.

use std::path::{Component, Path, PathBuf};

use hsaco_container::KpackReference;
use hsaco_target::TargetId;

use super::source::Source;

const PLACEHOLDER: &str = "@GFXARCH@";

/// A host binary whose GPU code lies in kpack archives.
#[derive(Clone)]
pub(crate) struct SplitLibrary {
    pub(crate) source: Source,
    /// Its path in a wheel or an archive.
    pub(crate) member: Option<String>,
    pub(crate) reference: KpackReference,
}

/// The target that a search path has in the place of [`PLACEHOLDER`]. `None` for a path that serves every GPU.
pub(crate) type NamedFor = Option<TargetId>;

impl SplitLibrary {
    /// Whether it has a place, from which its search paths start. Bytes from a pipe have none.
    pub(crate) fn can_be_followed(&self) -> bool {
        self.member.is_some() || self.source.is_on_disk
    }

    /// The files that its search paths lead to, for any GPU. A member of a wheel has none: see
    /// [`finds_member`](Self::finds_member).
    pub(crate) fn archives_on_disk(&self) -> Vec<(PathBuf, NamedFor)> {
        let source = &self.source;
        // A library is loaded through its links, but the search starts where it really lies.
        let real = Some(source.location()).filter(|path| path.is_symlink()).and_then(|link| link.canonicalize().ok());
        let path = real.as_ref().unwrap_or(&source.path);
        let Some(folder) = path.parent().filter(|_| source.is_on_disk && self.member.is_none()) else {
            return Vec::new();
        };
        let mut archives: Vec<_> =
            self.reference.search_paths.iter().flat_map(|it| expand(source, folder, it)).collect();
        archives.retain(|(path, _)| source.locate(path).is_file());
        archives.sort();
        archives.dedup();
        archives
    }

    /// For a member of a wheel: whether a search path leads to this other member, once both are installed.
    pub(crate) fn finds_member(&self, archive: &str) -> Option<NamedFor> {
        let folder = Path::new(self.member.as_ref()?).parent()?;
        self.reference.search_paths.iter().find_map(|path| named_for(&within_wheel(&folder.join(path))?, archive))
    }
}

/// The key of the library that a name in a kpack archive belongs to.
pub(crate) fn key_of(name: &str) -> &str {
    name.rsplit_once('#').map_or(name, |(key, _)| key)
}

/// Whether the text is the pattern with some target in it.
fn named_for(pattern: &str, text: &str) -> Option<NamedFor> {
    match pattern.split_once(PLACEHOLDER) {
        Some((before, after)) => text.strip_prefix(before)?.strip_suffix(after)?.parse().ok().map(Some),
        None => (pattern == text).then_some(None),
    }
}

/// The paths that a pattern may stand for, by what the folder with the placeholder has in it.
fn expand(library: &Source, folder: &Path, pattern: &str) -> Vec<(PathBuf, NamedFor)> {
    let Some(placeholder) = pattern.find(PLACEHOLDER) else { return vec![(folder.join(pattern), None)] };
    let (parent, rest) = pattern.split_at(pattern[..placeholder].rfind('/').map_or(0, |slash| slash + 1));
    let name = rest.split('/').next().unwrap_or(rest);
    let found = |entry: std::fs::DirEntry| {
        let own = entry.file_name().into_string().ok()?;
        Some((folder.join(format!("{parent}{own}{}", &rest[name.len()..])), named_for(name, &own)?))
    };
    let entries = library.locate(&Path::new(".").join(folder).join(parent)).read_dir();
    entries.into_iter().flatten().flatten().filter_map(found).collect()
}

/// The path without `.` and `..`, unless it leaves the wheel.
fn within_wheel(path: &Path) -> Option<String> {
    let mut names = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => names.push(name.to_str()?),
            Component::ParentDir => drop(names.pop()?),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(names.join("/"))
}
