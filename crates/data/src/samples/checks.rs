//! The checks that need no fit: those of each source of events in its role, and those between sources.

use super::background::Background;
use super::sample::Sample;
use crate::checks::{Alarm, Allowed, Check, CheckLog};
use crate::ntuple::InputSummary;
use crate::ntuple::audit::Audited;
use crate::ntuple::audit::angles::{
    self, FLIP_IN_ALL_DATA, REVERSAL_IN_ALL_DATA, REVERSAL_IN_ONE_SOURCE,
};
use semilep_core::error::Result;
use semilep_physics::channel::Lepton;

/// A background sample that several samples share does harm once its noise has this share of their variance.
const HARMFUL_NOISE: f64 = 0.25;

#[derive(Clone, Copy)]
enum Role<'a> {
    Data,
    Simulation,
    Background(&'a Background),
}

/// One source of events of a sample, as it was read.
struct Source<'a> {
    sample: &'a Sample,
    role: Role<'a>,
    audit: &'a Audited,
    /// What a message calls it.
    name: String,
}

impl Source<'_> {
    fn is_data(&self) -> bool {
        matches!(self.role, Role::Data)
    }

    /// Whether it is a background whose own fluctuations are large beside those of its sample's data.
    fn is_noisy_background(&self) -> bool {
        let (Role::Background(background), Some(data)) = (self.role, self.sample.counts.events)
        else {
            return false;
        };
        let noise = background.events.unwrap_or(0.0).powi(2) / background.input.events() as f64;
        noise > HARMFUL_NOISE * data
    }
}

fn sources_of<'a>(
    sample: &'a Sample,
    simulation: &'a [InputSummary],
    is_alone: bool,
) -> impl Iterator<Item = Source<'a>> {
    let data = sample.input().map(|read| (Role::Data, read));
    let simulation = simulation.iter().map(|read| (Role::Simulation, read));
    let backgrounds = sample
        .backgrounds
        .iter()
        .map(|background| (Role::Background(background), &background.input));
    data.into_iter()
        .chain(simulation)
        .chain(backgrounds)
        .map(move |(role, read)| {
            let part = match role {
                Role::Data => "the data".to_owned(),
                Role::Simulation => "the simulation".to_owned(),
                Role::Background(background) if background.name == "background" => {
                    "the background".to_owned()
                }
                Role::Background(background) => format!("the background `{}`", background.name),
            };
            Source {
                sample,
                role,
                audit: &read.audit,
                name: if is_alone {
                    part
                } else {
                    format!("{part} of sample `{}`", sample.name)
                },
            }
        })
}

/// What a search has found so far.
struct Found {
    alarms: Vec<Alarm>,
    warnings: Vec<String>,
}

impl Found {
    fn has(&self, check: Check) -> bool {
        self.alarms.iter().any(|alarm| alarm.check == check)
    }

    fn add_source(&mut self, source: &Source<'_>) {
        let (audit, place) = (source.audit, format!("in {}", source.name));
        let (mut alarms, mut warnings) = (audit.alarms.clone(), audit.warnings.clone());
        if source.is_data() {
            alarms.extend(
                audit
                    .alarms_of_data
                    .iter()
                    .chain(&source.sample.alarms)
                    .cloned(),
            );
        } else {
            warnings.extend(audit.alarms_of_data.iter().map(|alarm| alarm.cause.clone()));
        }
        self.alarms
            .extend(alarms.into_iter().map(|alarm| alarm.within(&place)));
        self.warnings
            .extend(warnings.iter().map(|warning| format!("{place}: {warning}")));
    }

    /// A check that has found copies says so once, however many pairs there are.
    fn add_pair(&mut self, one: &Source<'_>, other: &Source<'_>) {
        let by_number = || {
            let are_data = one.is_data() && other.is_data();
            one.audit
                .event_numbers
                .shared_with(&other.audit.event_numbers)
                .filter(|_| are_data)
        };
        let Some(count) = one
            .audit
            .events
            .shared_with(&other.audit.events)
            .or_else(by_number)
        else {
            return;
        };
        let cause = format!(
            "{count} events are in both {} and {}, but the fit takes them to be independent, which makes errors too small",
            one.name, other.name
        );
        let check = match (one.role, other.role) {
            (Role::Data, _) | (_, Role::Data) => Check::SharedEvents,
            (Role::Simulation, Role::Simulation) if std::ptr::eq(one.sample, other.sample) => {
                Check::DuplicateEvents
            }
            (Role::Simulation, Role::Simulation) => Check::SharedSimulation,
            _ if one.is_noisy_background() && other.is_noisy_background() => {
                Check::SharedSimulation
            }
            _ => {
                let is_first = !self
                    .warnings
                    .iter()
                    .any(|known| known.contains(" events are in both "));
                return self.warnings.extend(is_first.then_some(cause));
            }
        };
        if !self.has(check) {
            self.alarms.push(check.alarm(cause));
        }
    }

    /// Small samples show together what none of them shows alone.
    fn add_flips(&mut self, data: &[&Source<'_>]) {
        let sums = Vec::from_iter(data.iter().map(|source| &source.audit.angles));
        let mirrored = || {
            let (one, other) =
                pairs(data).find(|(one, other)| one.audit.angles.mirrors(&other.audit.angles))?;
            Some(Check::ChiFlip.alarm(format!(
                "the sinχ terms of {} and {} have opposite signs, so χ runs the other way in one of them",
                one.name, other.name
            )))
        };
        let pooled =
            angles::missed_flip(&sums, FLIP_IN_ALL_DATA).map(|alarm| alarm.within("in the data"));
        self.alarms.extend(pooled.or_else(mirrored));
    }

    fn add_reversals(&mut self, sources: &[Source<'_>], data: &[&Source<'_>]) {
        let of_signal = sources
            .iter()
            .filter(|source| !matches!(source.role, Role::Background(_)));
        self.alarms.extend(of_signal.filter_map(|source| {
            let alarm =
                angles::reversed_angle(&[&source.audit.angles], REVERSAL_IN_ONE_SOURCE, false)?;
            Some(alarm.within(&format!("in {}", source.name)))
        }));
        if !self.has(Check::ReversedAngle) {
            let sums = Vec::from_iter(data.iter().map(|source| &source.audit.angles));
            let are_light = data
                .iter()
                .all(|source| source.sample.model.lepton() != Lepton::Tau);
            let pooled = angles::reversed_angle(&sums, REVERSAL_IN_ALL_DATA, are_light);
            self.alarms
                .extend(pooled.map(|alarm| alarm.within("in the data")));
        }
    }
}

fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    let with_later = move |(index, one)| items[index + 1..].iter().map(move |other| (one, other));
    items.iter().enumerate().flat_map(with_later)
}

/// Checks the `samples`, each with what was read of its simulation. The log begins with the `warnings`.
pub fn before_fit(
    samples: &[(&Sample, &[InputSummary])],
    warnings: Vec<String>,
    allowed: &Allowed,
) -> Result<CheckLog> {
    let of_sample = |&(sample, simulation)| sources_of(sample, simulation, samples.len() == 1);
    let sources: Vec<Source<'_>> = samples.iter().flat_map(of_sample).collect();
    let data: Vec<&Source<'_>> = sources.iter().filter(|source| source.is_data()).collect();
    let mut found = Found {
        alarms: Vec::new(),
        warnings,
    };
    sources.iter().for_each(|source| found.add_source(source));
    pairs(&sources).for_each(|(one, other)| found.add_pair(one, other));
    // After these mistakes, what the angles show is a consequence.
    if ![
        Check::MissingNeutrino,
        Check::ChiRange,
        Check::PlaceholderWeight,
    ]
    .into_iter()
    .any(|check| found.has(check))
    {
        if !found.has(Check::ChiFlip) {
            found.add_flips(&data);
        }
        found.add_reversals(&sources, &data);
    }
    let mut log = CheckLog {
        allowed: Vec::new(),
        warnings: found.warnings,
    };
    log.admit(found.alarms, allowed)?;
    Ok(log)
}
