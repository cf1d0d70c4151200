//! The generator: events and toys by their indices.

use super::engine::Engine;
use super::sampler::{Sampler, Totals};
use super::summary::Generated;
use crate::plan::work::{Output, Tile, event_tiles, toy_tiles};
use semilep_core::error::{Error, Result};
use semilep_core::events::{CELLS_PER_BIN, CellCounts, Events, MassBins, SampleBlock};
use semilep_core::rng::{Purpose, key};
use semilep_physics::Model;
use std::ops::Range;

/// The most events that one call returns in memory, where they take 40 bytes each.
const MAX_EVENTS_IN_MEMORY: u64 = 1_000_000_000;

/// Samples unweighted events from a model's five-fold rate.
///
/// On one backend, event *i* depends only on the model, the seed and *i*. So a sample is the same, bit for bit, for
/// any number of threads and any split into ranges.
///
/// ```
/// # mod semilep { pub use {semilep_core::error::Error, semilep_physics::Model, semilep_sampler::generator::*}; }
/// use semilep::{Backend, Engine, Generator, Model};
///
/// let generator = Generator::new(&Model::default(), 1, &Engine::new(Backend::Cpu)?)?;
/// let events = generator.events(0..1000)?;
/// assert_eq!(events.iter().last(), generator.events(999..1000)?.iter().last());
/// # Ok::<(), semilep::Error>(())
/// ```
pub struct Generator {
    pub(super) sampler: Sampler,
    pub(super) seed: u64,
}

/// Where [`Generator::export`] writes. The sampler itself knows no file format.
pub trait Destination {
    fn write(&self, generator: &Generator, range: Range<u64>) -> Result<Generated>;
}

/// Adds each tile's tally to the `counts` of its owner.
pub(super) fn add_tallies(batch: &super::sampler::Finished<'_>, counts: &mut [CellCounts]) {
    for tile in batch.tiles {
        let CellCounts { cells, forward } = &mut counts[tile.owner as usize];
        for ((cells, forward), words) in cells
            .iter_mut()
            .zip(forward)
            .zip(batch.body(tile).chunks(CELLS_PER_BIN))
        {
            cells
                .iter_mut()
                .zip(words)
                .for_each(|(cell, word)| *cell += u64::from(word & 0xFFFF));
            *forward += words.iter().map(|word| u64::from(word >> 16)).sum::<u64>();
        }
    }
}

impl Generator {
    /// Tabulates the model and fixes its envelope. Its detector is left out, with a warning.
    pub fn new(model: &Model, seed: u64, engine: &Engine) -> Result<Self> {
        if model.detector().is_some() {
            engine
                .observer()
                .warning("the model's [detector] is not applied to generated events");
        }
        Ok(Self {
            sampler: Sampler::new(&model.without_detector(), engine)?,
            seed,
        })
    }

    /// The events with indices in `range`, in memory. There can be 10⁹ at most.
    pub fn events(&self, range: Range<u64>) -> Result<Events> {
        let count = range.end.saturating_sub(range.start);
        let mut events = Vec::new();
        if count > MAX_EVENTS_IN_MEMORY || events.try_reserve_exact(count as usize).is_err() {
            return Err(Error::input(format!(
                "{count} events are too many to hold in memory; take them in ranges, count them or write them to a file"
            )));
        }
        self.stream(range, |block| {
            events.extend(block.iter());
            Ok(())
        })?;
        Ok(events.into_iter().collect())
    }

    /// Counts the events with indices in `range` by mass bin and sign cell, without keeping them.
    pub fn count(&self, range: Range<u64>, bins: &MassBins) -> Result<Generated> {
        self.expect_events(range.end.saturating_sub(range.start) as f64, false);
        let mut counts = [CellCounts::zero(bins.len())];
        let totals = self.tally(
            Purpose::Events,
            event_tiles(range.clone()),
            bins,
            &mut counts,
            self.reporter(&range),
        )?;
        let [counts] = counts;
        Ok(Generated::new(self.seed, self.engine(), range, totals).with_counts(bins, counts))
    }

    /// Writes the events with indices in `range` to the file of an `Export`, in flat memory.
    ///
    /// The file appears only when it is complete. `docs/output.md` describes the formats.
    pub fn export(&self, range: Range<u64>, export: &impl Destination) -> Result<Generated> {
        export.write(self, range)
    }

    #[doc(hidden)]
    pub fn model(&self) -> &Model {
        &self.sampler.plan.model
    }

    #[doc(hidden)]
    pub fn seed(&self) -> u64 {
        self.seed
    }

    #[doc(hidden)]
    pub fn engine(&self) -> &Engine {
        &self.sampler.engine
    }

    /// Lets `auto` choose its backend for a job of this many events, which may come in many calls. They are
    /// counted, unless it `reads_back` the events themselves.
    #[doc(hidden)]
    pub fn expect_events(&self, events: f64, reads_back: bool) {
        self.sampler.expect(events, &self.output(reads_back));
    }

    /// The events, or their tally in the usual bins.
    pub(super) fn output(&self, reads_back: bool) -> Output {
        match reads_back {
            true => Output::Events,
            false => Output::Tally(self.sampler.plan.edge_keys(&MassBins::default())),
        }
    }

    /// Hands the events with indices in `range` to `consume`, in order and in blocks of bounded size.
    ///
    /// `consume` may swap the block for another, whose memory is then reused.
    #[doc(hidden)]
    pub fn stream(
        &self,
        range: Range<u64>,
        mut consume: impl FnMut(&mut SampleBlock) -> Result<()>,
    ) -> Result<Generated> {
        self.expect_events(range.end.saturating_sub(range.start) as f64, true);
        let (mut block, report) = (SampleBlock::default(), self.reporter(&range));
        let totals = self.sampler.run(
            key(self.seed, Purpose::Events),
            &Output::Events,
            event_tiles(range.clone()),
            |batch| {
                self.sampler.unpack(&batch, &mut block);
                consume(&mut block)?;
                report(batch.events_so_far)
            },
        )?;
        Ok(Generated::new(self.seed, self.engine(), range, totals))
    }

    /// The cell counts of consecutive toys with the given numbers of events. Many share a dispatch.
    #[doc(hidden)]
    pub fn toy_cells(
        &self,
        first_toy: u64,
        sizes: &[u32],
        bins: &MassBins,
    ) -> Result<Vec<CellCounts>> {
        self.on_one_backend(sizes, false, || {
            let mut counts = vec![CellCounts::zero(bins.len()); sizes.len()];
            let (tiles, go_on) = (toy_tiles(first_toy, sizes), |_| self.engine().check_stop());
            let totals = self.tally(Purpose::ToyEvents, tiles, bins, &mut counts, go_on)?;
            Ok((counts, totals))
        })
    }

    /// The events that [`Self::toy_cells`] counts, one toy after the other.
    #[doc(hidden)]
    pub fn toy_events(&self, first_toy: u64, sizes: &[u32]) -> Result<Vec<Events>> {
        self.on_one_backend(sizes, true, || {
            let mut toys: Vec<Vec<_>> = sizes
                .iter()
                .map(|size| Vec::with_capacity(*size as usize))
                .collect();
            let mut block = SampleBlock::default();
            let totals = self.sampler.run(
                key(self.seed, Purpose::ToyEvents),
                &Output::Events,
                toy_tiles(first_toy, sizes),
                |batch| {
                    self.sampler.unpack(&batch, &mut block);
                    let mut first = 0;
                    for tile in batch.tiles {
                        let end = first + tile.count as usize;
                        toys[tile.owner as usize].extend(block.rows(first..end));
                        first = end;
                    }
                    self.engine().check_stop()
                },
            )?;
            Ok((toys.into_iter().map(Events::from_iter).collect(), totals))
        })
    }

    /// Draws toys again if a card failed midway, so that [`Engine::run_of`] holds for all of them.
    fn on_one_backend<T>(
        &self,
        sizes: &[u32],
        reads_back: bool,
        draw: impl Fn() -> Result<(T, Totals)>,
    ) -> Result<T> {
        self.expect_events(sizes.iter().map(|size| f64::from(*size)).sum(), reads_back);
        let (toys, totals) = draw()?;
        match totals.from_card {
            Some((_, events)) if events < totals.events => draw().map(|(toys, _)| toys),
            _ => Ok(toys),
        }
    }

    /// Draws the random words of `trials` trials and nothing else: the limit of the sampler's speed.
    #[doc(hidden)]
    pub fn draw_stream(&self, trials: u64) -> Result<()> {
        let (key, tiles) = (key(self.seed, Purpose::Events), event_tiles(0..trials));
        self.sampler
            .run(key, &Output::Stream, tiles, |_| self.engine().check_stop())
            .map(drop)
    }

    fn tally(
        &self,
        purpose: Purpose,
        tiles: impl Iterator<Item = Tile>,
        bins: &MassBins,
        counts: &mut [CellCounts],
        report: impl Fn(u64) -> Result<()>,
    ) -> Result<Totals> {
        let output = Output::Tally(self.sampler.plan.edge_keys(bins));
        self.sampler
            .run(key(self.seed, purpose), &output, tiles, |batch| {
                add_tallies(&batch, counts);
                report(batch.events_so_far)
            })
    }

    fn reporter(&self, range: &Range<u64>) -> impl Fn(u64) -> Result<()> + use<'_> {
        let total = range.end.saturating_sub(range.start);
        move |done| self.engine().observer().step("events", done, total)
    }
}
