//! Writing a file of which some container is only read.

use crate::container::{Item, Items};
use crate::edits::Action;
use crate::error::{Error, Result};
use crate::rewriter::Rewriter;

/// Shows the rewriter the items of such a container, which `what` names, and refuses if any of them would change.
pub(super) fn expect_unchanged(items: Items<'_>, what: &str, rewriter: &mut Rewriter) -> Result<()> {
    for item in items {
        let (source, is_changed) = match item? {
            Item::Batch(mut batch) => {
                let actions = rewriter.select(&mut batch);
                let loaded = batch.load_prefix(if actions.iter().any(Action::touches) { u64::MAX } else { 0 })?;
                let edits = rewriter.edit_selected(&batch, &actions, loaded.all())?;
                (batch.source.clone(), !edits.is_empty())
            }
            Item::Member(source) => {
                let is_changed = rewriter.member(source.bytes(), source.clone())?.is_some();
                (source, is_changed)
            }
            Item::Later(later) => {
                expect_unchanged((later.open)(later.source), what, rewriter)?;
                continue;
            }
            Item::Passed(..) => continue,
        };
        if is_changed {
            return Err(source.locate(refusal(what)));
        }
    }
    Ok(())
}

pub(super) fn refusal(what: &str) -> Error {
    Error::new(format!(
        "its code would change, but lies in {what}, which hsaco reads and does not write: edit the code before it is \
         packed, or select other objects"
    ))
}
