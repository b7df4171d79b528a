//! Changing a file, in the ways that users have.

use hsaco::{Destination, Files, Options, Patch, Result, Selection};

/// One change to a file.
pub(crate) struct Request {
    pub(crate) selection: Selection,
    pub(crate) patch: Patch,
}

impl Request {
    /// Puts `object` in the place of the object with this number, whatever speaks against it.
    pub(crate) fn replace(number: usize, object: &[u8]) -> Result<Self> {
        let patch = Patch::replace(&Files::from_bytes(object.to_vec()))?.force(true);
        Ok(Self { selection: Selection::new().objects([number]), patch })
    }

    /// The changed file, made in memory.
    pub(crate) fn apply(&self, options: &Options, file: &[u8]) -> Result<Vec<u8>> {
        let files = options.open_bytes(file.to_vec()).select(&self.selection)?;
        Ok(files.patch(&self.patch)?.bytes()?.to_vec())
    }

    /// Makes the change on disk, as the command does. `expected` is what `apply` gave.
    pub(crate) fn expect_saved(&self, options: &Options, file: &[u8], expected: &[u8]) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("output");
        let files = options.open_bytes(file.to_vec()).select(&self.selection).unwrap();
        match files.patch_to(&self.patch, &Destination::Path(path.clone()), |_| ()) {
            Ok(()) => assert!(std::fs::read(path).unwrap() == expected, "a saved file equals the one in memory"),
            // Saving also reads the result back, and that may pass a limit.
            Err(error) => {
                let can_be_read = crate::reading::objects(&options.open_bytes(expected.to_vec())).is_ok();
                assert!(!can_be_read, "what can be patched can be saved: {error}");
                assert!(!path.exists(), "a failure leaves no file");
            }
        }
    }
}
