//! What is in a tree, and who can read it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

use rustix::process::{Gid, Uid};
use walkdir::WalkDir;

use super::grow::{KEPT, OTHER, READERS};

#[derive(PartialEq)]
pub(super) enum Node {
    Folder { permissions: String },
    File { permissions: String, inode: u64, bytes: Vec<u8> },
    Link(PathBuf),
}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder { permissions } => write!(f, "folder {permissions}"),
            Self::File { permissions, inode, bytes } => {
                write!(f, "inode {inode} {permissions} {}", Vec::from_iter(secrets(bytes)).join(" "))
            }
            Self::Link(text) => write!(f, "→ {}", text.display()),
        }
    }
}

pub(super) type Snapshot = BTreeMap<PathBuf, Node>;

pub(super) fn snapshot(root: &Path) -> Snapshot {
    let node = |path: &Path| {
        let metadata = path.symlink_metadata().unwrap();
        let list = xattr::get(path, "system.posix_acl_access").ok().flatten().unwrap_or_default();
        let list = String::from_iter(list.iter().map(|byte| format!("{byte:x}")));
        let permissions = format!("{:o} {}:{} {list}", metadata.mode() & 0o7777, metadata.uid(), metadata.gid());
        match fs::read_link(path) {
            Ok(text) => Node::Link(text),
            Err(_) if metadata.is_dir() => Node::Folder { permissions },
            Err(_) => Node::File { permissions, inode: metadata.ino(), bytes: fs::read(path).unwrap() },
        }
    };
    WalkDir::new(root)
        .into_iter()
        .map(|entry| entry.unwrap().into_path())
        .map(|path| (path.clone(), node(&path)))
        .collect()
}

/// Every path from a folder to a file, through any links, with the real path and the bytes of that file.
pub(super) fn reached_files(folder: &Path) -> BTreeMap<PathBuf, (PathBuf, Vec<u8>)> {
    let entries = WalkDir::new(folder).follow_links(true).into_iter().flatten();
    let paths = entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path());
    paths.map(|path| (path.clone(), (path.canonicalize().unwrap(), fs::read(path).unwrap()))).collect()
}

/// The bytes of the files below a folder, counting hard links once.
pub(super) fn size(snapshot: &Snapshot, folder: &Path) -> i64 {
    let file = |(path, node): (&PathBuf, &Node)| match node {
        Node::File { inode, bytes, .. } if path.starts_with(folder) => Some((*inode, bytes.len() as i64)),
        _ => None,
    };
    snapshot.iter().filter_map(file).collect::<HashMap<_, _>>().values().sum()
}

pub(super) fn secrets(bytes: &[u8]) -> impl Iterator<Item = String> {
    let is_secret =
        |text: &&[u8]| text[4] == b'#' && [KEPT, OTHER].iter().any(|kind| text.starts_with(kind.as_bytes()));
    bytes.windows(KEPT.len() + 4).filter(is_secret).map(|text| String::from_utf8_lossy(text).into_owned())
}

/// For each reader, the secrets in the files that it can open. A thread of its own becomes that user to try.
pub(super) fn readable_secrets(snapshot: &Snapshot) -> [BTreeSet<String>; READERS.len()] {
    let files = snapshot.iter().filter_map(|(path, node)| match node {
        Node::File { bytes, .. } => Some((path, Vec::from_iter(secrets(bytes)))),
        _ => None,
    });
    let files = &Vec::from_iter(files);
    READERS.map(|(user, group)| {
        let read = move || {
            rustix::thread::set_thread_groups(&[]).unwrap();
            rustix::thread::set_thread_gid(Gid::from_raw(group)).unwrap();
            rustix::thread::set_thread_uid(Uid::from_raw(user)).unwrap();
            files.iter().filter(|(path, _)| fs::File::open(path).is_ok()).flat_map(|file| file.1.clone()).collect()
        };
        std::thread::scope(|scope| scope.spawn(read).join().unwrap())
    })
}
