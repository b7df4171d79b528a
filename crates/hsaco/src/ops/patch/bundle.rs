//! Putting objects for several targets into one bundle.

use hsaco_target::{Feature, TargetId};

use super::Patched;
use crate::support::error::{Result, bail, ensure};
use crate::{Files, Format, Object};

struct Member {
    title: String,
    target: TargetId,
    bytes: Vec<u8>,
}

impl Member {
    fn of(object: &Object) -> Result<Self> {
        let format = object.code()?.format();
        ensure!(
            format == Format::Hsa || !format.is_compiled(),
            Unsupported,
            "it is a {format} object, which HIP does not load"
        );
        let target = match (object.entry().target.clone().or_else(|| object.named_target()), object.target()) {
            (Some(target), _) => target,
            (None, Some(own)) => {
                bail!(Unsupported, "its processor is not known ({own}), and no amdhsa.target gives its target ID")
            }
            (None, None) => bail!(Unsupported, "it has no target ID"),
        };
        Ok(Self { title: object.title(), target, bytes: object.bytes().into() })
    }

    /// Whether this fits every device that a later one fits. HIP takes the first entry that does.
    fn hides(&self, later: &Self) -> bool {
        let (first, later) = (&self.target, &later.target);
        let covers = |first: Feature, later| !first.is_stated() || first == later;
        first.name() == later.name() && covers(first.xnack(), later.xnack()) && covers(first.sramecc(), later.sramecc())
    }
}

pub(crate) fn bundle(files: &Files, compress: bool) -> Result<Patched> {
    let mut members: Vec<Member> = Vec::new();
    let add = |member: Member| {
        if let Some(first) = members.iter().find(|first| first.hides(&member)) {
            let advice = if first.target == member.target { "leave one out" } else { "swap them" };
            let (title, target) = (&member.title, &member.target);
            bail!(Invalid, "{title}: HIP would never load it, since {} fits {target} first: {advice}", first.title);
        }
        members.push(member);
        Ok(())
    };
    files.walk_objects(Member::of, add)?.expect_whole()?;
    let labelled: Vec<_> = members.iter().map(|member| (member.target.clone(), &member.bytes[..])).collect();
    let objects: Vec<_> = labelled.iter().map(|object| object.1).collect();
    Ok(Patched::made_of(files, hsaco_container::bundle(&labelled, compress)?, &objects))
}
