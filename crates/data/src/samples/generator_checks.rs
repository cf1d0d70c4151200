//! Whether generator-level samples can stand for the density of a simulation.

use super::sample::Sample;
use super::simulation::{Densities, Simulated};
use crate::checks::{Alarm, Check};
use crate::generator_level::{Estimate, GeneratorComparison, Local};
use crate::ntuple::InputSummary;
use semilep_core::error::Result;
use semilep_core::events::Event;
use semilep_core::observer::Observer;
use std::collections::BTreeMap;

/// In each mass bin. The noise of a smaller sample would add over a third to the variance of its phase.
const EVENTS_PER_DATA_EVENT: f64 = 3.0;
pub(crate) const FEWEST_GENERATOR_EVENTS: f64 = 10_000.0;
/// The largest share of a bin's rate that may lie where no events are generated.
pub(crate) const LARGEST_GAP: f64 = 0.02;
const POINTS_PER_BIN: usize = 8192;
/// No region of phase space is taken to have a higher efficiency than this many times the mean.
const HIGHEST_EFFICIENCY: f64 = 5.0;
/// In GeV.
const MASS_STEP: f64 = 0.01;
/// The density in q² and the angles, over that of phase space, below which a point is rare.
const RARE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Region {
    Whole,
    Rare,
    /// With the index of its step.
    Masses(u32),
}

fn regions(event: &Event, local: Local) -> impl Iterator<Item = Region> {
    let rare = (local.shape < RARE).then_some(Region::Rare);
    [
        Region::Whole,
        Region::Masses((event.m_dpi / MASS_STEP) as u32),
    ]
    .into_iter()
    .chain(rare)
}

/// What the generator-level samples of a simulation have shown.
#[derive(Clone, Debug, Default)]
pub struct GeneratorFindings {
    /// For each part that has such a sample: what was read of it, and its estimate against it.
    pub samples: Vec<(InputSummary, GeneratorComparison)>,
    /// For each mass bin, the relative variance that their size gives to the signal's templates as a whole.
    pub variances: Vec<f64>,
    pub alarms: Vec<Alarm>,
}

pub struct GeneratorChecks<'a> {
    sample: &'a Sample,
    densities: Densities<'a>,
    /// For each part, its simulated events whose true mass lies within the bins.
    counts: Vec<BTreeMap<Region, f64>>,
}

impl<'a> GeneratorChecks<'a> {
    /// `None` unless the `sample`'s simulation has a generator-level sample.
    pub fn new(sample: &'a Sample, observer: &dyn Observer) -> Result<Option<Self>> {
        let Some(simulation) = &sample.simulation else {
            return Ok(None);
        };
        let densities = simulation.densities(&sample.model, observer)?;
        let has_estimate = densities.estimates().next().is_some();
        Ok(has_estimate.then(|| Self {
            sample,
            densities,
            counts: vec![BTreeMap::new(); simulation.parts.len()],
        }))
    }

    /// The part of a `range` that lies within the model's.
    fn covered(&self, (low, high): (f64, f64)) -> (f64, f64) {
        let (first, last) = self.sample.model.mass_range();
        (low.max(first), high.min(last).max(low.max(first)))
    }

    fn masses(&self) -> (f64, f64) {
        let edges = self.sample.bins.edges();
        self.covered((edges[0], edges[edges.len() - 1]))
    }

    /// The `events` are all of one part.
    pub fn add(&mut self, events: &[Simulated]) {
        let (low, high) = self.masses();
        let is_theirs =
            |(part, _): &(usize, _)| events.first().is_some_and(|first| first.part == *part);
        for (part, estimate) in self.densities.estimates().filter(is_theirs) {
            let truths = events.iter().filter_map(|event| Some(event.truth?.0));
            for truth in truths.filter(|truth| (low..high).contains(&truth.m_dpi)) {
                for region in regions(&truth, estimate.at(&truth)) {
                    *self.counts[part].entry(region).or_default() += 1.0;
                }
            }
        }
    }

    /// A region in which a `part` has more events than any efficiency could leave of the generated ones.
    fn mismatch(&self, part: usize, estimate: &Estimate) -> Option<Alarm> {
        let (counts, masses) = (&self.counts[part], self.masses());
        let (whole, generated) = (*counts.get(&Region::Whole)?, estimate.events(masses));
        let stated = self.sample.simulation.as_ref()?.generated.get(part);
        let decays = stated.map(|decays| decays * estimate.share(masses));
        if let Some(decays) = decays.filter(|decays| {
            whole > decays + 6.0 * (decays + decays.powi(2) / generated.max(1.0)).sqrt()
        }) {
            return Some(Check::GeneratorMismatch.alarm(format!(
                "the simulation has {whole} true decays within the mass bins, but by `generated` and the generator-level sample only {decays:.0} were generated there"
            )));
        }
        let rare_share = || {
            let points = estimate
                .points(masses, 8 * POINTS_PER_BIN)
                .map(|(event, volume)| (estimate.at(&event), volume));
            points
                .filter(|(local, _)| local.shape < RARE)
                .map(|(local, volume)| local.density * volume)
                .sum()
        };
        counts.iter().find_map(|(region, &count)| {
            let (share, place) = match *region {
                Region::Whole => return None,
                Region::Rare => (rare_share(), "at values of q² and of the angles".to_owned()),
                Region::Masses(step) => {
                    let [low, high] = [step, step + 1].map(|edge| f64::from(edge) * MASS_STEP);
                    (estimate.share((low, high)), format!("at masses from {low:.2} to {high:.2} GeV"))
                }
            };
            let there = share * estimate.events((0.0, f64::MAX));
            let most = HIGHEST_EFFICIENCY * whole * (there + 5.0 * there.sqrt() + 10.0) / generated.max(1.0);
            (count > most + 5.0 * most.sqrt() + 10.0).then(|| {
                Check::GeneratorMismatch.alarm(format!(
                    "{count} of the simulation's {whole} true decays lie {place} where the generator-level sample has next to none, so they cannot have come from it"
                ))
            })
        })
    }

    /// The share of the model's rate in a `bin` that lies where no part has events, and the bin's relative variance.
    fn support(&self, bin: (f64, f64)) -> (f64, f64) {
        let (mut total, mut reached, mut of_parts) = (0.0, 0.0, vec![0.0; self.counts.len()]);
        let any = self.densities.estimates().take(1).filter(|_| bin.0 < bin.1);
        for (event, volume) in any.flat_map(|(_, estimate)| estimate.points(bin, POINTS_PER_BIN)) {
            let rate = volume * self.sample.model.rate(&event);
            let parts = Vec::from_iter(self.densities.of_parts(&event, None));
            let density: f64 = parts.iter().map(|part| part.density).sum();
            total += rate;
            for (part, of_part) in parts.iter().zip(&mut of_parts).filter(|_| density > 0.0) {
                reached += rate * part.found / density;
                *of_part += rate * part.found / density;
            }
        }
        let variance = |(part, estimate): (usize, &Estimate)| {
            (of_parts[part] / total).powi(2) / estimate.events(bin).max(1.0)
        };
        match total > 0.0 {
            true => (
                1.0 - reached / total,
                self.densities.estimates().map(variance).sum(),
            ),
            false => (0.0, 0.0),
        }
    }

    fn events(&self, masses: (f64, f64)) -> f64 {
        let estimates = self.densities.estimates();
        estimates.map(|(_, estimate)| estimate.events(masses)).sum()
    }

    /// The bin that is furthest from the events that its data need. A cocktail has few near threshold.
    fn thinnest_bin(&self) -> Option<Alarm> {
        let Sample {
            counts,
            backgrounds,
            bins,
            ..
        } = self.sample;
        let data = Vec::from_iter(
            counts
                .cells
                .as_ref()?
                .iter()
                .map(|cells| cells.iter().sum::<f64>()),
        );
        let stated: f64 = backgrounds
            .iter()
            .filter_map(|background| background.events)
            .sum();
        let signal_share = (counts.events? - stated) / data.iter().sum::<f64>();
        let ((low, high), events, needed) = (bins.ranges().zip(data))
            .map(|(bin, data)| {
                (
                    self.covered(bin),
                    EVENTS_PER_DATA_EVENT * signal_share * data,
                )
            })
            .map(|(bin, needed)| (bin, self.events(bin), needed))
            .filter(|((low, high), events, needed)| low < high && events < needed)
            .min_by(|a, b| (a.1 / a.2).total_cmp(&(b.1 / b.2)))?;
        Some(Check::GeneratorSize.alarm(format!(
            "the generator-level sample has {events:.0} events in the mass bin {low:.3}–{high:.3} GeV, and its data need {needed:.0}"
        )))
    }

    pub fn finish(self) -> GeneratorFindings {
        let (mut found, masses) = (GeneratorFindings::default(), self.masses());
        for (part, estimate) in self.densities.estimates() {
            let comparison = estimate.comparison(masses);
            let alarms = estimate
                .alarms()
                .chain(comparison.bad_fit())
                .chain(self.mismatch(part, estimate));
            found
                .alarms
                .extend(alarms.map(|alarm| match self.counts.len() {
                    1 => alarm,
                    _ => alarm.within(&format!("part {} of the simulation", part + 1)),
                }));
            found.samples.push((estimate.read.clone(), comparison));
        }
        let events = self.events(masses);
        let is_large = events >= FEWEST_GENERATOR_EVENTS;
        found.alarms.extend(match is_large {
            true => self.thinnest_bin(),
            false => Some(Check::GeneratorSize.alarm(format!(
                "the generator-level sample has {events:.0} events within the mass bins, and needs {FEWEST_GENERATOR_EVENTS}"
            ))),
        });
        let (gaps, variances): (Vec<f64>, _) = self
            .sample
            .bins
            .ranges()
            .map(|bin| self.support(self.covered(bin)))
            .unzip();
        let widest = gaps
            .into_iter()
            .zip(self.sample.bins.ranges())
            .max_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((gap, (low, high))) = widest.filter(|(gap, _)| *gap > LARGEST_GAP && is_large) {
            found.alarms.push(Check::GeneratorGap.alarm(format!(
                "the simulation cannot support the mass bin {low:.3}–{high:.3} GeV: {:.0}% of the model's rate there lies where the generator makes next to no events",
                100.0 * gap
            )));
        }
        GeneratorFindings { variances, ..found }
    }
}
