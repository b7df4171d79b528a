//! What a caller can do about an error.

/// A way past an [`Error`](crate::Error). Each front end puts it in its own words, such as a flag or a keyword.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Advice {
    /// [`Patch::force`](crate::Patch::force) makes the change anyway.
    Force,
    /// [`Patch::create`](crate::Patch::create) allows the key.
    Create,
    /// [`Options::decompressed_limit`](crate::Options::decompressed_limit) raises the limit.
    RaiseLimit,
    /// [`Options::scan`](crate::Options::scan) searches files of any size.
    Scan,
    /// A narrower [`Selection`](crate::Selection) leaves one object.
    SelectOne,
    /// [`Files::locate`](crate::Files::locate) needs the address that the object was loaded at.
    GiveBase,
    /// A baseline is the rows of [`Files::kernels`](crate::Files::kernels) as JSON.
    SaveBaseline,
    /// The baseline needs the fields `code_hash`, `function_hash` and `variable_hash`.
    SaveCodeHashes,
    /// [`Field::all`](crate::rows::Field::all) has the names.
    ListFields,
    /// [`Files::with_profile`](crate::Files::with_profile) gives the fields of a profile.
    GiveProfile,
    /// [`Rule::all`](crate::check::Rule::all) has the names.
    ListRules,
    /// [`Object::descriptors_as_assembly`](crate::Object::descriptors_as_assembly) shows the directives.
    ListDirectives,
    /// Allowing the rule `not-judged`, in [`Checks`](crate::check::Checks) or [`Gates`](crate::diff::Gates), lets it pass.
    AllowNotJudged,
}
