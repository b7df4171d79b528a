//! Which kernels of some files a profile means.
//!
//! A name can fit several kernels: one for each target, the instances of a template if the name is cut short, or the
//! variants that Triton has tuned. A launch belongs to those of them that it fits, and to all if it fits none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Cost, Profile, Shape};
use crate::files::{Selector, kernel_names, survey};
use crate::object::launch::{Given, Origin};
use crate::support::error::{Result, error};
use crate::support::message::counted;
use crate::support::names;
use crate::{Files, Kernel, Launch, Object, Selection};

/// What a profile says of one kernel.
#[derive(Debug)]
pub(crate) struct Timing {
    pub(crate) calls: u64,
    pub(crate) time_ns: Option<u64>,
    pub(crate) time_share: Option<f64>,
    /// Whether some of the calls may have been another kernel's.
    pub(crate) is_shared: bool,
    /// The different launches that were certainly its own, the hottest first.
    pub(crate) launches: Vec<Launch>,
}

/// The kernels that a profile names.
#[derive(Debug)]
pub(crate) struct Profiled {
    /// The profile's path, as it was given.
    pub(crate) name: String,
    by_kernel: HashMap<String, HashMap<Place, Arc<Timing>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Place {
    file: String,
    object: usize,
}

impl Profiled {
    pub(crate) fn timing(&self, file: &str, object: usize, name: &str) -> Option<&Arc<Timing>> {
        self.by_kernel.get(name)?.get(&Place { file: file.into(), object })
    }
}

/// A name of the profile.
struct Entry<'p> {
    name: &'p str,
    shapes: &'p BTreeMap<Shape, Cost>,
    cost: Cost,
}

/// Kernels that agree in all of this count as copies of one, as a template leaves them in several objects.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Identity {
    target: Option<String>,
    name: String,
    own_lds: Option<u64>,
    other_metrics: [Option<u64>; 5],
    tritons_lds: Option<u32>,
}

/// A kernel that some names fit.
struct Candidate {
    places: Vec<Place>,
    /// The launches that it can have had, each with the position of its entry.
    fitting: BTreeSet<(usize, Shape)>,
    cost: Cost,
    is_shared: bool,
    launches: Vec<(Launch, Cost)>,
}

/// The files with only the profile's kernels selected, of those that were.
pub(crate) fn apply(files: &Files, profile: &Profile) -> Result<Files> {
    let mut entries: Vec<_> = (profile.kernels.by_name.iter())
        .map(|(name, shapes)| Entry { name, shapes, cost: Cost::sum(shapes.values().copied()) })
        .collect();
    entries.sort_by_key(|entry| entry.cost.rank());
    let total = profile.kernels.total();

    // Whether a name means one kernel or several does not depend on which of them are to be shown.
    let everything = files.select(&Selection { kernels: Vec::new(), ..files.selection().clone() })?;
    let index = names::Index::new(kernel_names(&everything)?);
    let mut entries_by_kernel: HashMap<&str, Vec<usize>> = HashMap::default();
    for (position, entry) in entries.iter().enumerate() {
        index.find(entry.name).into_iter().for_each(|name| entries_by_kernel.entry(name).or_default().push(position));
    }
    let (identities, mut candidates): (Vec<_>, Vec<_>) =
        candidates(&everything, &entries, &entries_by_kernel)?.into_iter().unzip();
    if candidates.is_empty() {
        // A file that cannot be read, or a target that it lacks, is the better explanation.
        everything.walk_objects(|object| object.kernels().map(drop), Ok)?.expect_whole()?;
        let error = error!(Invalid, "none of its names matches a kernel of {}:", files.name());
        return Err(error.listing(entries.iter().map(|entry| entry.describe(total))).in_file(&profile.name));
    }

    let mut named = vec![Vec::new(); entries.len()];
    for (position, identity) in identities.iter().enumerate() {
        entries_by_kernel[&*identity.name].iter().for_each(|&entry| named[entry].push(position));
    }
    let mut unmatched = Vec::new();
    let mut ambiguous = Vec::new();
    for (position, (entry, named)) in entries.iter().zip(&named).enumerate() {
        match entry.attribute(position, named, &identities, &mut candidates) {
            0 => unmatched.push(entry),
            1 => {}
            _ => ambiguous.push(entry),
        }
    }
    list(files, "Names in the profile that match no kernel", &unmatched, total);
    list(files, "Names in the profile that match different kernels, which all get their time", &ambiguous, total);

    let mut profiled = Profiled { name: profile.name.clone(), by_kernel: HashMap::default() };
    let mut targets = BTreeSet::new();
    for (identity, candidate) in identities.into_iter().zip(candidates).filter(|(_, it)| it.has_run()) {
        let timing = Arc::new(candidate.timing(total));
        let places = profiled.by_kernel.entry(identity.name).or_default();
        places.extend(candidate.places.into_iter().map(|place| (place, timing.clone())));
        targets.insert(identity.target);
    }
    if targets.len() > 1 {
        let count = targets.len();
        files.observer().remark(&format!("The profile fits {count} targets, and each gets its times. Select yours."));
    }
    let mut selector = Selector::new(files.selection())?;
    selector.profiled = Some(profiled);
    let mut files = Files { selector: selector.into(), ..files.clone() };
    files.add_ingredients(profile.origin.as_slice());
    Ok(files)
}

fn candidates(
    files: &Files,
    entries: &[Entry],
    entries_by_kernel: &HashMap<&str, Vec<usize>>,
) -> Result<BTreeMap<Identity, Candidate>> {
    let of_object = |object: &Object| {
        let of_kernel = |kernel: &Kernel| {
            let named = entries_by_kernel.get(kernel.name())?;
            let identity = Identity::of(object, kernel);
            let shapes = named.iter().flat_map(|&entry| entries[entry].shapes.keys().map(move |&shape| (entry, shape)));
            let fitting: BTreeSet<_> = shapes.filter(|(_, shape)| shape.fits(kernel, &identity)).collect();
            Some((identity, fitting, Place { file: object.file().into(), object: object.number() }))
        };
        Ok(object.kernels()?.iter().filter_map(of_kernel).collect::<Vec<_>>())
    };
    let mut candidates = BTreeMap::new();
    survey(files, of_object, |found| {
        for (identity, fitting, place) in found {
            candidates.entry(identity).or_insert_with(|| Candidate::new(fitting)).places.push(place);
        }
        Ok(())
    })?;
    Ok(candidates)
}

impl Identity {
    fn of(object: &Object, kernel: &Kernel) -> Self {
        Self {
            target: object.target().map(ToString::to_string),
            name: kernel.name().into(),
            own_lds: kernel.group_segment_fixed_size(),
            other_metrics: [
                kernel.vgpr_count(),
                kernel.sgpr_count(),
                kernel.private_segment_fixed_size(),
                kernel.max_flat_workgroup_size(),
                kernel.code_size(),
            ],
            tritons_lds: object.tritons_launch(kernel).dynamic_lds.map(|given| given.amount),
        }
    }
}

impl Shape {
    fn launch(self, own_lds: Option<u64>) -> Launch {
        let given = |amount| Given { amount, by: Origin::Profile };
        Launch {
            dynamic_lds: self.lds.and_then(|lds| lds.added_to(own_lds)).map(given),
            workgroup_size: self.workgroup_size.map(given),
            has_lost_lds: false,
        }
    }

    fn fits(self, kernel: &Kernel, identity: &Identity) -> bool {
        let launch = self.launch(identity.own_lds);
        let allows_own_lds = self.lds.zip(identity.own_lds).is_none_or(|(lds, own)| lds.allows(own));
        // Triton launches a kernel in one way only.
        let is_as_triton_says = identity.tritons_lds.is_none_or(|bytes| {
            let size = self.workgroup_size.zip(kernel.max_flat_workgroup_size());
            size.is_none_or(|(seen, built)| u64::from(seen) == built)
                && self.lds.is_none_or(|lds| lds.agrees_with(identity.own_lds.unwrap_or(0), bytes))
        });
        allows_own_lds && is_as_triton_says && launch.obstacles(kernel).next().is_none()
    }
}

impl Entry<'_> {
    /// Hands its launches to the candidates that are `named`. Returns the most kernels of one target that share one.
    fn attribute(&self, position: usize, named: &[usize], identities: &[Identity], all: &mut [Candidate]) -> usize {
        let mut most = 0;
        for (&shape, &cost) in self.shapes {
            let fits = |&candidate: &usize| all[candidate].fitting.contains(&(position, shape));
            let fitting: Vec<_> = named.iter().copied().filter(fits).collect();
            let takers = if fitting.is_empty() { named } else { &fitting };
            // What a total leaves for the launch depends on which of them ran.
            let own_sizes: BTreeSet<_> = takers.iter().map(|&taker| identities[taker].own_lds).collect();
            let own_lds = own_sizes.first().copied().flatten().filter(|_| own_sizes.len() == 1);
            // The identities are in the order of their targets.
            for rivals in takers.chunk_by(|&a, &b| identities[a].target == identities[b].target) {
                most = most.max(rivals.len());
                let launch = (rivals.len() == 1).then(|| shape.launch(own_lds));
                rivals.iter().for_each(|&taker| all[taker].add(cost, launch));
            }
        }
        most
    }

    /// `12.5% name`, with a long name cut off as a selection takes it.
    fn describe(&self, total: Cost) -> String {
        const LONGEST: usize = 100;
        let end = self.name.char_indices().nth(LONGEST).map(|(end, _)| end);
        let name = end.map_or_else(|| self.name.into(), |end| format!("{}...", &self.name[..end]));
        match self.cost.share_of(total) {
            Some(share) => format!("{:.1}% {name}", 100.0 * share),
            None => name,
        }
    }
}

impl Candidate {
    fn new(fitting: BTreeSet<(usize, Shape)>) -> Self {
        Self { places: Vec::new(), fitting, cost: Cost::default(), is_shared: false, launches: Vec::new() }
    }

    /// Without a launch, the cost may be another kernel's.
    fn add(&mut self, cost: Cost, launch: Option<Launch>) {
        self.cost = self.cost.plus(cost);
        self.is_shared |= launch.is_none();
        self.launches.extend(launch.map(|launch| (launch, cost)));
    }

    fn has_run(&self) -> bool {
        self.is_shared || !self.launches.is_empty()
    }

    fn timing(&self, total: Cost) -> Timing {
        // A replay of a graph has no launch in the trace, and is most likely as the launches that it has.
        let mut costs: BTreeMap<Launch, Cost> = BTreeMap::new();
        for &(launch, cost) in self.launches.iter().filter(|(launch, _)| *launch != Launch::new()) {
            let sum = costs.entry(launch).or_default();
            *sum = sum.plus(cost);
        }
        let mut launches: Vec<_> = costs.keys().copied().collect();
        launches.sort_by_key(|launch| costs[launch].rank());
        Timing {
            calls: self.cost.calls,
            time_ns: self.cost.time_ns,
            time_share: self.cost.share_of(total),
            is_shared: self.is_shared,
            launches,
        }
    }
}

/// Remarks on the hottest of some names.
fn list(files: &Files, title: &str, entries: &[&Entry], total: Cost) {
    const MOST: usize = 20;
    if entries.is_empty() {
        return;
    }
    let share = Cost::sum(entries.iter().map(|entry| entry.cost)).share_of(total);
    let share = share.map_or(String::new(), |share| format!(", with {:.1}% of its time", 100.0 * share));
    files.observer().remark(&format!("{title}: {}{share}.", entries.len()));
    for entry in entries.iter().take(MOST) {
        files.observer().remark(&format!("  {}", entry.describe(total)));
    }
    if entries.len() > MOST {
        files.observer().remark(&format!("  and {}", counted(entries.len() - MOST, "more name")));
    }
}
