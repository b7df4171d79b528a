//! A run of bundles, plain or compressed, with zeros between: a `.hip_fatbin` section or a bundle file.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;

use super::bundle::{self, ALIGN, Ids, Table};
use super::ccob::{self, Header};
use crate::batch::Batch;
use crate::codec::Effort;
use crate::container::{Container, Items, batches};
use crate::edits::{Action, Edit, Edits};
use crate::error::{Error, Result, bail};
use crate::fields::skip_zeros;
use crate::forms::Forms;
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

/// How often the walk looks for another bundle after losing its way. Each try may read to the end of the run.
const MAX_SEARCHES: usize = 16;

pub(super) struct Fatbin;

impl Container for Fatbin {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        is_bundle(bytes) || bundle::has_most_of_magic(bytes)
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        Ok(batches(Walk::new(source)))
    }

    /// The file gets no new padding at its end, which readers of compressed bundles take for damage.
    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let bundles = rewrite(old, source, rewriter)?;
        if bundles.iter().all(|bundle| bundle.new.is_none()) {
            return Ok(None);
        }
        let stays = |bundle: &NewBundle<'_>| bundle.keeps_size() && !bundle.shrinks;
        let in_place = bundles.iter().all(stays).then(|| keep_places(old, &bundles)).flatten();
        Ok(Some(in_place.unwrap_or_else(|| pack(old, &bundles, alignment(&bundles)).0)))
    }
}

/// The alignment that the bundles of a file have. A stricter one could make a pruned file larger.
fn alignment(bundles: &[NewBundle<'_>]) -> u64 {
    let offsets = bundles.iter().fold(ALIGN, |bits, bundle| bits | bundle.range.start as u64);
    1 << offsets.trailing_zeros()
}

pub(crate) fn is_bundle(bytes: &[u8]) -> bool {
    bytes.starts_with(bundle::MAGIC) || bytes.starts_with(ccob::MAGIC)
}

/// Goes from bundle to bundle by their sizes, since the magic may also occur inside one.
pub(crate) struct Walk<'a> {
    source: Source<'a>,
    position: usize,
    searches: usize,
}

impl<'a> Walk<'a> {
    pub(crate) fn new(source: Source<'a>) -> Self {
        Self { source, position: 0, searches: 0 }
    }

    /// Reads the bundle at `start`, and moves past it as soon as its size is known.
    fn read(&mut self, start: usize) -> Result<Batch<'a>> {
        let bytes = &self.source.bytes()[start..];
        if !is_bundle(bytes) {
            bail!("the bytes here are neither a bundle nor padding");
        }
        if bytes.starts_with(bundle::MAGIC) {
            let table = Table::parse(bytes, bytes.len())?;
            self.position = start + table.extent();
            return Ok(table.batch(Batch::new(self.source.slice(start..self.position), None), None));
        }
        let header = Header::parse(bytes)?;
        self.position = start + header.extent(bytes, self.source.options.limits.decompressed_size)?;
        let mut batch = header.batch(self.source.slice(start..self.position))?;
        let is_padded = self.position < bytes.len() && skip_zeros(self.source.bytes(), self.position).is_none();
        if let Some(bundle) = batch.bundle.as_mut().filter(|_| start == 0 && !self.source.in_host && is_padded) {
            bundle.size_before_padding = Some(self.position as u64);
        }
        Ok(batch)
    }

    /// After a bundle of unknown size, goes on at the next place where a linker would have put one.
    fn search(&mut self, damaged: usize) {
        let bytes = self.source.bytes();
        self.searches += 1;
        let mut places = ((damaged + 1).next_multiple_of(ALIGN as usize)..bytes.len()).step_by(ALIGN as usize);
        let next = places.find(|&place| is_bundle(&bytes[place..])).filter(|_| self.searches <= MAX_SEARCHES);
        self.position = next.unwrap_or(bytes.len());
    }
}

impl<'a> Iterator for Walk<'a> {
    type Item = Result<Batch<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let start = skip_zeros(self.source.bytes(), self.position)?;
        let batch = self.read(start);
        if self.position <= start {
            self.search(start);
        }
        Some(batch.map_err(|error| error.at_offset("bundle", (self.source.range.start + start) as u64)))
    }
}

/// What becomes of one bundle of a run.
pub(crate) struct NewBundle<'a> {
    /// Where it was in the run.
    pub(crate) range: Range<usize>,
    /// `None` if it keeps its bytes.
    pub(crate) new: Option<Rope<'a>>,
    /// Whether the point of the change is a smaller file.
    pub(crate) shrinks: bool,
}

impl NewBundle<'_> {
    pub(crate) fn keeps_size(&self) -> bool {
        self.new.as_ref().is_none_or(|new| new.len() == self.range.len() as u64)
    }
}

/// Every bundle of a run, with the edits made. Only one is decompressed at a time.
pub(crate) fn rewrite<'a>(old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Vec<NewBundle<'a>>> {
    let (start, forms) = (source.range.start, rewriter.forms);
    Walk::new(source).map(|batch| rewrite_bundle(old, start, batch?, forms, rewriter)).collect()
}

/// One bundle of the run `old`, whose source starts at `start`.
pub(crate) fn rewrite_bundle<'a>(
    old: &'a [u8],
    start: usize,
    mut batch: Batch<'_>,
    forms: Forms,
    rewriter: &mut Rewriter,
) -> Result<NewBundle<'a>> {
    let range = batch.source.range.start - start..batch.source.range.end - start;
    let actions = rewriter.select(&mut batch);
    let renewed_version = actions.iter().filter_map(Action::renewal).map(|it| it.newest_version).min();
    let forms = Forms { newest_version: renewed_version.or(forms.newest_version), ..forms };
    let old_form = batch.bundle().and_then(|bundle| bundle.compression);
    let raw_size = batch.packing.map_or(range.len() as u64, |packing| packing.raw_size);
    let new_form = forms.of(old_form, raw_size);
    // Whether a bundle can be compressed also depends on its size, which the edits have yet to settle.
    let ids = if forms.of(old_form, 0).is_some() { Ids::Complete } else { Ids::Keep };
    // Asking for a form also repairs a bundle that has it already.
    let repairs_ids = new_form.is_some() && batch.has_incomplete_id && forms != Forms::default();
    let changes_form = (new_form != old_form || repairs_ids || renewed_version.is_some()) && !rewriter.removes_member;
    let shrinks =
        changes_form || actions.iter().any(|it| matches!(it, Action::Remove | Action::Compact | Action::Shrink));

    // `None` for a bundle that is to be plain.
    let compress = |plain: &Rope<'_>| -> Result<Option<Vec<u8>>> {
        let Some(form) = forms.of(old_form, plain.len()) else { return Ok(None) };
        let compressed = ccob::write(plain, form, Effort::Usual)?;
        // Its maker may have compressed it harder than we do.
        if shrinks && compressed.len() > range.len() {
            return ccob::write(plain, form, Effort::Most).map(Some);
        }
        Ok(Some(compressed))
    };
    let new = if old_form.is_some() {
        let is_needed = changes_form || actions.iter().any(Action::touches);
        let plain = batch.load_prefix(if is_needed { u64::MAX } else { 0 })?;
        let edits = rewriter.edit_selected(&batch, &actions, plain.all())?;
        (changes_form || !edits.is_empty()).then(|| match new_form {
            Some(form) if edits.is_empty() && !repairs_ids && !gets_new_table(&batch, &actions) => {
                Ok(ccob::convert(&old[range.clone()], plain.all(), form)?.into())
            }
            _ => {
                let edited = edit(&batch, &actions, plain.all(), edits, ids)?;
                Ok(compress(&edited)?.unwrap_or_else(|| edited.to_vec()).into())
            }
        })
    } else {
        let plain = &old[range.clone()];
        let edits = rewriter.edit_selected(&batch, &actions, plain)?;
        (changes_form || !edits.is_empty()).then(|| {
            let edited = edit(&batch, &actions, plain, edits, ids)?;
            Ok(compress(&edited)?.map_or(edited, Rope::from))
        })
    };
    let new = new.transpose().map_err(|error| batch.locate(error))?.map(|new| rewriter.set_aside(new));
    Ok(NewBundle { range, new, shrinks })
}

fn gets_new_table(batch: &Batch<'_>, actions: &[Action]) -> bool {
    let has_stray_offset = batch.bundle().is_some_and(|bundle| bundle.stray_offset.is_some());
    actions.iter().filter_map(Action::renewal).any(|renewal| renewal.has_standard_id || has_stray_offset)
}

/// The plain bundle with its edits and its renewals.
fn edit<'a>(batch: &Batch<'_>, actions: &[Action], plain: &'a [u8], edits: Edits<'a>, ids: Ids) -> Result<Rope<'a>> {
    if !gets_new_table(batch, actions) {
        return bundle::edit(plain, edits, ids);
    }
    let mut targets = BTreeMap::new();
    for (entry, action) in batch.entries.iter().zip(actions) {
        let target = match edits.get(&entry.slot) {
            _ if !action.renewal().is_some_and(|renewal| renewal.has_standard_id) => None,
            Some(Edit::Replace(_, Some(target))) => Some(target),
            _ => entry.target.as_ref(),
        };
        targets.extend(target.map(|target| (entry.slot, target.clone())));
    }
    Ok(bundle::edit(&bundle::renew(plain, &targets)?, edits, ids)?.to_vec().into())
}

/// A bundle as clang writes it for HIP: an empty host entry, `hipv4` ids, and payloads aligned to 4096 bytes.
pub fn bundle(objects: &[(TargetId, &[u8])], compress: bool) -> Result<Vec<u8>> {
    let plain = bundle::for_hip(objects)?;
    match Forms::from(compress).of(None, plain.len()) {
        Some(form) => ccob::write(&plain, form, Effort::Usual),
        None => Ok(plain.to_vec()),
    }
}

/// The run with every bundle at its old offset, if each fits before the next. What a bundle frees becomes zeros.
pub(crate) fn keep_places<'a>(old: &'a [u8], bundles: &[NewBundle<'a>]) -> Option<Rope<'a>> {
    let mut run = Rope::from(old);
    for (index, bundle) in bundles.iter().enumerate() {
        let Some(mut new) = bundle.new.clone() else { continue };
        let room = bundles.get(index + 1).map_or(old.len(), |next| next.range.start) - bundle.range.start;
        new.push_zeros((room as u64).checked_sub(new.len())?);
        run.overwrite(bundle.range.start as u64, new);
    }
    Some(run)
}

/// The bundles one after another, and where each starts.
pub(crate) fn pack<'a>(old: &'a [u8], bundles: &[NewBundle<'a>], align: u64) -> (Rope<'a>, Vec<u64>) {
    let mut run = Rope::new();
    let mut starts = Vec::new();
    for bundle in bundles {
        run.pad_to(align);
        starts.push(run.len());
        run.append(bundle.new.clone().unwrap_or_else(|| old[bundle.range.clone()].into()));
    }
    (run, starts)
}
