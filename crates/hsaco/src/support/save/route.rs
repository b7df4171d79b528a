//! Where a path really leads, and by which links and folders.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::support::error::{Result, ensure};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// The way that the system takes for a path. The path need not exist.
#[derive(Debug, Default)]
pub(crate) struct Route {
    /// Where it ends, spelt without any link.
    pub(crate) end: PathBuf,
    /// The symbolic links that it follows.
    pub(crate) links: Vec<PathBuf>,
    /// The folders that it has to search.
    pub(crate) folders: Vec<PathBuf>,
}

impl Route {
    pub(crate) fn of(path: &Path) -> Result<Self> {
        let mut route = Self::default();
        let is_whole = route.follow(&working_folder().join(path));
        ensure!(is_whole, Invalid, "the symbolic links of {} go round in a circle", path.display());
        Ok(route)
    }

    /// As far as it can be followed.
    pub(crate) fn so_far(path: &Path) -> Self {
        let mut route = Self::default();
        route.follow(&working_folder().join(path));
        route
    }

    fn follow(&mut self, path: &Path) -> bool {
        for component in path.components() {
            match component {
                Component::Prefix(_) | Component::RootDir => self.end.push(component),
                Component::CurDir => {}
                Component::ParentDir if self.end.file_name().is_some() => _ = self.end.pop(),
                Component::ParentDir if self.end.has_root() => {}
                Component::ParentDir => self.end.push(component),
                Component::Normal(name) => {
                    self.folders.push(self.end.clone());
                    self.end.push(name);
                    let Ok(target) = fs::read_link(&self.end) else { continue };
                    self.links.push(self.end.clone());
                    self.end.pop();
                    if self.links.len() > MOST_LINKS || !self.follow(&target) {
                        return false;
                    }
                }
            }
        }
        true
    }
}

/// The name that a path stands for in its folder. Unlike [`Route::end`], it may be that of a link.
pub(crate) fn entry(path: &Path) -> Result<PathBuf> {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) => Ok(Route::of(folder)?.end.join(name)),
        None => Ok(Route::of(path)?.end),
    }
}

/// The folder that a path lies in, in a form that the system takes.
pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// What relative paths start from. It is empty if we may not search our way to it, so that they stay relative.
pub(crate) fn working_folder() -> PathBuf {
    std::env::current_dir().ok().filter(|folder| folder.exists()).unwrap_or_default()
}

/// Whether two paths are one name of one file, and `output` takes no link to it that `input` does not.
///
/// So naming an input as the output asks for it to be replaced, and a link that happens to lead there does not.
pub(crate) fn names_again(output: &Path, input: &Path) -> Result<bool> {
    let taken = Route::of(input)?.links;
    Ok(entry(output)? == entry(input)? && Route::of(output)?.links.iter().all(|link| taken.contains(link)))
}
