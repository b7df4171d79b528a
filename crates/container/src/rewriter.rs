//! What a container asks while it is written: what becomes of each entry, and of each member.

use hsaco_elf::{Rope, Shared};

use crate::batch::{Batch, Entry};
use crate::edits::{Action, Change, Edit, Edits};
use crate::error::{Error, Result};
use crate::forms::Forms;
use crate::printable::printable;
use crate::rank::{Count, Rank};
use crate::source::Source;

type WriteFile = for<'a> fn(&'a [u8], Source<'_>, &mut Rewriter) -> Result<Option<Rope<'a>>>;

/// An entry that was opened, with its payload.
pub type Payload<'a> = (&'a Entry, &'a [u8]);

/// Hands what becomes of each payload to its second argument, in their order.
type ChangeAll<'r> = dyn FnMut(&[Payload], &mut dyn FnMut(Change)) -> Result<()> + 'r;

pub(crate) struct Rewriter<'r> {
    pub(crate) select: &'r mut dyn FnMut(&Entry) -> Action,
    pub(crate) change: &'r mut ChangeAll<'r>,
    /// Recognises a file, and has its format write it.
    pub(crate) write_file: WriteFile,
    pub(crate) store: fn(&Rope) -> Option<Shared>,
    pub(crate) forms: Forms,
    /// The numbers with which a rank starts, which takes a scan of the earlier ranks.
    pub(crate) count_before: &'r dyn Fn(Rank) -> Count,
    /// The next numbers of each rank that has been met.
    pub(crate) counts: [Option<Count>; Rank::COUNT],
    pub(crate) remarks: Vec<String>,
    /// Whether the member that is being written is to go.
    pub(crate) removes_member: bool,
}

impl Rewriter<'_> {
    /// The changes to a batch that is not compressed, and whose bytes are `old`.
    pub(crate) fn edit<'a>(&mut self, batch: &mut Batch<'_>, old: &'a [u8]) -> Result<Edits<'a>> {
        let actions = self.select(batch);
        self.edit_selected(batch, &actions, old)
    }

    /// The first half of [`edit`](Self::edit): an action for each entry. Unless one of them
    /// [touches](Action::touches) its entry, the batch need not be decompressed.
    pub(crate) fn select(&mut self, batch: &mut Batch<'_>) -> Vec<Action> {
        let rank = batch.rank();
        batch.number(self.counts[rank as usize].get_or_insert_with(|| (self.count_before)(rank)));
        let actions: Vec<_> = batch.entries.iter().map(&mut self.select).collect();
        self.removes_member |= actions.contains(&Action::RemoveMember);
        actions
    }

    /// The second half, given the batch's decompressed bytes. A change that changes nothing is dropped.
    pub(crate) fn edit_selected<'a>(
        &mut self,
        batch: &Batch<'_>,
        actions: &[Action],
        plain: &'a [u8],
    ) -> Result<Edits<'a>> {
        let those = |is_meant: fn(&Action) -> bool| {
            batch.entries.iter().zip(actions).filter(move |(_, action)| is_meant(action)).map(|(entry, _)| entry)
        };
        let mut edits: Edits = those(|it| *it == Action::Remove).map(|entry| (entry.slot, Edit::Remove)).collect();
        let opened: Vec<_> = those(Action::opens).map(|entry| (entry, &plain[entry.range.clone()])).collect();
        let (mut waiting, mut fault) = (opened.iter(), None);
        let mut take = |change| {
            let Some(&(entry, old)) = waiting.next() else { return };
            match Self::edit_of(batch, entry, old, change) {
                Ok(edit) => edits.extend(edit.map(|edit| (entry.slot, edit))),
                Err(error) => _ = fault.get_or_insert(error),
            }
        };
        if !opened.is_empty() {
            (self.change)(&opened, &mut take)?;
        }
        fault.map_or(Ok(edits), Err)
    }

    fn edit_of<'a>(batch: &Batch<'_>, entry: &Entry, old: &'a [u8], change: Change) -> Result<Option<Edit<'a>>> {
        match change {
            Change::Keep => Ok(None),
            Change::Replace { bytes, .. } | Change::Add { bytes, .. } if bytes.is_empty() => {
                Err(batch.locate(Error::new(format!("object {} cannot be empty", entry.index))))
            }
            Change::Replace { bytes, target } => {
                let target = target.filter(|target| entry.target.as_ref() != Some(target));
                Ok((target.is_some() || bytes != old).then(|| Edit::Replace(Rope::delta(old, &bytes), target)))
            }
            Change::Add { bytes, target } => Ok(Some(Edit::Add(Rope::delta(old, &bytes), target))),
        }
    }

    /// The new bytes of a member of any format, which are empty if it is to go. `None` if it stays as it is.
    pub(crate) fn member<'a>(&mut self, old: &'a [u8], source: Source<'_>) -> Result<Option<Rope<'a>>> {
        match (self.write_file)(old, source.clone(), self) {
            Ok(_) if std::mem::take(&mut self.removes_member) => Ok(Some(Rope::new())),
            Ok(new) => Ok(new.filter(|new| *new != *old).map(|new| self.set_aside(new))),
            Err(error) if error.is_no_gpu_code() || error.is_split_by_kpack() => Ok(None),
            Err(error) => Err(source.locate(error)),
        }
    }

    /// Moves finished bytes out of the heap, so that a file of any size needs little memory.
    pub(crate) fn set_aside<'a>(&self, mut new: Rope<'a>) -> Rope<'a> {
        new.spill(self.store);
        new
    }

    /// Tells the user something about this file or member, in a clause.
    pub(crate) fn remark(&mut self, source: &Source<'_>, clause: &str) {
        let member = source.member.as_ref().map_or(String::new(), |member| format!("member {member}: "));
        self.remarks.push(printable(&(member + clause)).into());
    }
}
