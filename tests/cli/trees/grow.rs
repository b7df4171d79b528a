//! A random tree: the input `in`, the link `via` to it, perhaps an `out`, and `far`, which is neither.

use std::fs;
use std::os::unix::fs::{PermissionsExt, chown, lchown, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use hsaco_test_support::{read, testdata};

/// The user, and the group, that writes if root does not.
pub(super) const WRITER: u32 = 4000;
/// Other users, each with its only group. The last two share that of a writer.
pub(super) const READERS: [(u32, u32); 4] = [(4001, 5001), (4002, 5002), (4003, 0), (4004, WRITER)];

/// Each object and each piece of other data holds a secret: one of these, and a number of four digits.
pub(super) const KEPT: &str = "KEPT#";
pub(super) const OTHER: &str = "GONE#";

/// Few, so that the three folders have many names in common.
const FOLDERS: [&str; 5] = ["", "a", "b", "a/a", "gfx1030"];
const FILES: [&str; 5] = ["k-gfx1030.co", "k-gfx906.co", "lib.co", "notes.txt", "model.bin"];

pub(super) struct Tree {
    pub(super) root: PathBuf,
    pub(super) is_written_by_root: bool,
}

struct Grower<'a> {
    tree: &'a Tree,
    rng: &'a mut Rng,
    files: Vec<PathBuf>,
    secrets: u32,
}

impl Tree {
    pub(super) fn grow(root: PathBuf, rng: &mut Rng) -> Self {
        let tree = Self { root, is_written_by_root: rng.bool() };
        fs::create_dir(&tree.root).unwrap();
        fs::set_permissions(&tree.root, fs::Permissions::from_mode(0o755)).unwrap();
        chown(&tree.root, (!tree.is_written_by_root).then_some(WRITER), None).unwrap();
        symlink("in", tree.root.join("via")).unwrap();
        let has_output = rng.u8(..3) > 0;
        let mut grower = Grower { tree: &tree, rng, files: Vec::new(), secrets: 0 };
        grower.fill("far", 5);
        if has_output {
            grower.fill("out", 5);
        }
        grower.fill("in", 9);
        tree
    }
}

impl Grower<'_> {
    fn fill(&mut self, top: &str, most: usize) {
        let top = self.tree.root.join(top);
        self.folder(&top);
        for _ in 0..self.rng.usize(..=most) {
            let folder = top.join(self.rng.choice(FOLDERS).unwrap());
            let name = self.rng.choice(FILES).unwrap();
            let path = folder.join(name);
            if !self.folder(&folder) || path.symlink_metadata().is_ok() {
                continue;
            }
            match self.rng.u8(..12) {
                0 | 1 => self.link(&path, name),
                2 => {
                    let link = folder.join(self.rng.choice(["a", "b", "gfx1031"]).unwrap());
                    self.link(&link, "");
                }
                3 if !self.files.is_empty() => fs::hard_link(self.rng.choice(&self.files).unwrap(), path).unwrap(),
                _ => {
                    fs::write(&path, self.contents(name)).unwrap();
                    self.protect(&path, &[0o644, 0o644, 0o644, 0o755, 0o640, 0o600, 0o604, 0o444]);
                    self.files.push(path);
                }
            }
        }
    }

    /// Whether there is now a folder of that name, and no link on the way to it.
    fn folder(&mut self, path: &Path) -> bool {
        if path == self.tree.root {
            return true;
        }
        if !self.folder(path.parent().unwrap()) {
            return false;
        }
        if fs::create_dir(path).is_ok() {
            self.protect(path, &[0o755, 0o755, 0o755, 0o755, 0o750, 0o700, 0o705, 0o2770, 0o555]);
        }
        !path.components().as_path().is_symlink()
    }

    /// To a file that is there, or to any place, which need not be.
    fn link(&mut self, link: &Path, name: &str) {
        let top = self.rng.choice(["in", "out", "far"]).unwrap();
        let any = self.tree.root.join(top).join(self.rng.choice(FOLDERS).unwrap()).join(name);
        let target = self.rng.choice(&self.files).filter(|_| !name.is_empty() && self.rng.bool()).unwrap_or(&any);
        let depth = link.strip_prefix(&self.tree.root).unwrap().components().count() - 1;
        let relative = Path::new(&"../".repeat(depth)).join(target.strip_prefix(&self.tree.root).unwrap());
        if symlink(if self.rng.bool() { target } else { &relative }.components().as_path(), link).is_ok() {
            lchown(link, (!self.tree.is_written_by_root).then_some(WRITER), None).unwrap();
        }
    }

    fn protect(&mut self, path: &Path, modes: &[u32]) {
        let owner = if self.tree.is_written_by_root { self.rng.choice([0, 0, 0, 4001]).unwrap() } else { WRITER };
        chown(path, Some(owner), self.rng.choice([0, WRITER, 5001, 5002])).unwrap();
        // A list that the folder has handed down.
        _ = xattr::remove(path, "system.posix_acl_access");
        let mode = *self.rng.choice(modes).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        if self.rng.u8(..5) == 0 {
            let kinds = if path.is_dir() { &["access", "default"][..] } else { &["access"] };
            let name = format!("system.posix_acl_{}", self.rng.choice(kinds).unwrap());
            xattr::set(path, name, &self.access_list(mode)).unwrap();
        }
    }

    /// In Linux's form. It lets one reader in, or shuts one out.
    fn access_list(&mut self, mode: u32) -> Vec<u8> {
        const NOBODY: u32 = u32::MAX;
        let reader = self.rng.choice(READERS).unwrap().0;
        let entries = [
            (0x01, mode >> 6 & 7, NOBODY),
            (0x02, self.rng.choice([0, 5]).unwrap(), reader),
            (0x04, mode >> 3 & 7, NOBODY),
            (0x10, 5, NOBODY),
            (0x20, mode & 7, NOBODY),
        ];
        let words = entries.into_iter().flat_map(|(tag, permissions, id)| [tag | permissions << 16, id]);
        [2].into_iter().chain(words).flat_map(u32::to_le_bytes).collect()
    }

    fn contents(&mut self, name: &str) -> Vec<u8> {
        match name {
            "k-gfx1030.co" => self.object("v5-gfx1030.hsaco", KEPT),
            "k-gfx906.co" => self.object("v4-gfx906.hsaco", OTHER),
            "model.bin" => [self.object("v4-gfx906.hsaco", OTHER), self.secret(KEPT)].concat(),
            "notes.txt" => self.secret(KEPT),
            _ => {
                let kept = self.object("v5-gfx1030.hsaco", KEPT);
                let other = self.object("v4-gfx906.hsaco", OTHER);
                let entries = [("gfx1030".parse().unwrap(), &kept[..]), ("gfx906".parse().unwrap(), &other[..])];
                hsaco_container::bundle(&entries, false).unwrap()
            }
        }
    }

    /// The secret stands in a note, which no edit touches.
    fn object(&mut self, name: &str, kind: &str) -> Vec<u8> {
        let object = read(testdata(name));
        let mut edit = hsaco::Edit::new(&object);
        edit.add_note("TEST", 1, &self.secret(kind));
        edit.finish().unwrap()
    }

    fn secret(&mut self, kind: &str) -> Vec<u8> {
        self.secrets += 1;
        format!("{kind}{:04}", self.secrets).into()
    }
}
