use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use hsaco::target::{Feature, TargetId};
use hsaco::{Error, File, Format};
use hsaco_elf::Rope;

use super::Status;
use crate::input::{Inputs, Object, Settings};
use crate::output::messages;
use crate::writing::write_file;

/// Put code objects for several targets into one bundle, as clang does for HIP
///
/// The objects may come out of other bundles or libraries. Each is labelled with its own target.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco bundle gfx90a.hsaco gfx1030.hsaco --compress -o kernels.co")]
pub(crate) struct Args {
    /// Write the bundle here, or to standard output for `-`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Compress it with zstd, in the form that ROCm 6.3 reads
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    inputs: Inputs,
}

struct Member {
    title: String,
    target: TargetId,
    bytes: Vec<u8>,
}

impl Member {
    fn of(object: &Object) -> Result<Self> {
        let code = object.code()?;
        let format = code.format();
        ensure!(format == Format::Hsa || !format.is_compiled(), "it is a {format} object, which HIP does not load");
        let target = object.entry.target.as_ref().or(code.target()).context("it has no target to be labelled with")?;
        Ok(Self { title: object.title(), target: target.clone(), bytes: object.bytes.into() })
    }

    /// Whether this fits every device that a later one fits. HIP takes the first entry that does.
    fn hides(&self, later: &Self) -> bool {
        let (first, later) = (&self.target, &later.target);
        let covers = |first: Feature, later| !first.is_stated() || first == later;
        first.name() == later.name() && covers(first.xnack(), later.xnack()) && covers(first.sramecc(), later.sramecc())
    }
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let mut members: Vec<Member> = Vec::new();
        self.inputs.open(settings)?.each_object(Member::of, |member| {
            if let Some(first) = members.iter().find(|first| first.hides(&member)) {
                let advice = if first.target == member.target { "leave one out" } else { "swap them" };
                let (title, target) = (&member.title, &member.target);
                bail!("{title}: HIP would never load it, since {} fits {target} first: {advice}", first.title);
            }
            members.push(member);
            Ok(())
        })?;
        ensure!(!messages::has_failed(), messages::Reported);

        let objects: Vec<_> = members.iter().map(|member| (member.target.clone(), &member.bytes[..])).collect();
        let bundle = hsaco_container::bundle(&objects, self.compress)?;
        write_file(&self.output, &Rope::from(bundle), None, |written| {
            let mut same = 0;
            File::new(written).decompressed_limit(u64::MAX).for_each(|entry| {
                same += usize::from(members.get(entry.number).is_some_and(|member| member.bytes == entry.bytes));
                Ok::<_, Error>(())
            })?;
            ensure!(same == members.len(), "it holds {same} of the {} objects", members.len());
            Ok(())
        })?;
        Ok(Status::Fine)
    }
}
