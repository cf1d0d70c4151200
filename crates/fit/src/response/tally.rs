//! Sums any number of a sample's predictions, under other weights and models, in one pass over its events.

use super::amplitudes::Amplitudes;
use super::candidates::{self, Candidate, Cause, SimulatedBackground};
use super::cells::Cells;
use super::detector::Response;
use super::integrals::{FOR_RATE, integrate};
use super::jackknife::part_by;
use super::part_sums::PartSums;
use super::shape::Shape;
use super::waves::parameter::{D_SIZE, P_SIZE, PHASE, S_SIZE, SIZES};
use super::waves::{Parameters, alone, rates_at};
use semilep_core::error::Result;
use semilep_core::events::{Event, Events};
use semilep_core::observer::WithoutWarnings;
use semilep_data::ntuple::{EventSource, InputSummary, OtherWeight, WeightCheck};
use semilep_data::samples::{Sample, SampleInput, Simulated, Simulation};
use semilep_physics::Model;
use std::array::from_fn;
use std::collections::BTreeMap;

/// So many points of a pool are summed at a time.
const POINTS_AT_ONCE: usize = 4096;

/// A part of a sample's prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Signal,
    Simulated(SimulatedBackground),
    /// With its index among the sample's.
    Background(usize),
}

/// An event in the cells.
struct Entry {
    part: Part,
    cell: usize,
    event: Event,
    row: usize,
    /// What the rate, if the event is signal, and its weight multiply.
    size: f64,
    truth: Option<Event>,
}

/// The signal's rate for one model, with the fitted waves.
pub(super) struct Rate {
    pub(super) amplitudes: Amplitudes,
    pub(super) waves: Vec<Parameters>,
    pub(super) shape: Shape,
}

/// The events of each wave alone in each bin, for a size of one and an ideal detector.
fn wave_integrals(amplitudes: &Amplitudes, waves: &[Parameters]) -> Vec<[f64; SIZES]> {
    let of_bin = |(bin, x): (usize, &Parameters)| {
        let mut x = *x;
        x.fixed_rows_mut::<SIZES>(0).fill(1.0);
        let (rates, mut sums) = (
            from_fn::<_, SIZES, _>(|wave| rates_at(&alone(&x, wave))),
            [0.0; SIZES],
        );
        integrate(amplitudes, bin, FOR_RATE, |_, volume, waves| {
            sums.iter_mut()
                .zip(&rates)
                .for_each(|(sum, rate)| *sum += volume * rate(waves)[0]);
        });
        sums
    };
    waves.iter().enumerate().map(of_bin).collect()
}

impl Rate {
    /// For another `model`: the same δ₀(M), and as many events of each wave. The fit is free to change those
    /// sizes, so the factors need not, and stay small.
    pub(super) fn varied(&self, model: &Model, nominal: &Response) -> Result<Self> {
        let waves = &self.waves;
        let (low, high) = nominal.model.mass_range();
        let model = match model.mass_range() == (low, high) {
            true => model.coherent(),
            false => model.coherent().with(&[
                ("mass_min", &low.to_string()),
                ("mass_max", &high.to_string()),
            ])?,
        };
        let mut response = Response::of_model(&model, &nominal.bins);
        response.d_wave = nominal.d_wave;
        let norms = nominal.exact_norms().iter().zip(waves);
        let integrals = [
            norms.map(|(norm, x)| norm.of_waves(x)).collect(),
            wave_integrals(response.amplitudes(), waves),
        ];
        let scale = |[before, after]: [f64; 2]| {
            Some((before / after).sqrt()).filter(|scale| scale.is_finite())
        };
        let of_d_wave = scale(
            integrals
                .each_ref()
                .map(|bins| bins.iter().map(|bin| bin[D_SIZE]).sum()),
        );
        let of_bin = |(bin, x): (usize, &Parameters)| {
            let mut x = *x;
            for wave in [P_SIZE, S_SIZE] {
                x[wave] *= scale(integrals.each_ref().map(|bins| bins[bin][wave])).unwrap_or(1.0);
            }
            x[D_SIZE] *= of_d_wave.unwrap_or(1.0);
            let [before, after] = [nominal, &response].map(|of| of.binning.model_phases()[bin]);
            x[PHASE] += (after * before.conj()).arg();
            x
        };
        Ok(Self {
            waves: waves.iter().enumerate().map(of_bin).collect(),
            amplitudes: response.amplitudes().clone(),
            shape: self.shape.clone(),
        })
    }

    fn values(&self, entries: &[Entry]) -> Vec<f64> {
        let rates = Vec::from_iter(self.waves.iter().map(rates_at));
        let at = |truth: Event| {
            let bin = self.amplitudes.nearest_bin(truth.m_dpi);
            rates[bin](&self.amplitudes.shaped_waves(bin, &truth, &self.shape))[0]
        };
        Vec::from_iter(
            entries
                .iter()
                .map(|entry| entry.size * entry.truth.map_or(1.0, at)),
        )
    }
}

/// The sums of one prediction, as they are filled in a pass over a source.
#[derive(Default)]
pub(super) struct Tally {
    /// Without these it has the source's own weight, and the nominal rate.
    pub(super) weight: Option<OtherWeight>,
    pub(super) rate: Option<Rate>,
    /// The variable that sorts the events into parts.
    pub(super) variable: usize,
    pub(super) sums: BTreeMap<Part, PartSums>,
    pub(super) check: WeightCheck,
}

impl Tally {
    /// `values` are those of the nominal rate.
    fn add(
        &mut self,
        entries: &[Entry],
        values: &[f64],
        chunk: &Events,
        cells: &Cells,
    ) -> Result<()> {
        let other = self
            .weight
            .as_ref()
            .map(|weight| weight.values(chunk))
            .transpose()?;
        self.check.add(other.unwrap_or_default());
        let (weights, varied) = (
            other.or(chunk.weights()),
            self.rate.as_ref().map(|rate| rate.values(entries)),
        );
        for (entry, value) in entries.iter().zip(varied.as_deref().unwrap_or(values)) {
            let sums = self
                .sums
                .entry(entry.part)
                .or_insert_with(|| PartSums::new(cells.finest_len()));
            sums.0[entry.cell][part_by(self.variable, &entry.event)] +=
                value * weights.map_or(1.0, |all| all[entry.row]);
        }
        Ok(())
    }
}

/// The events that some parts of a prediction are summed from.
#[derive(Clone, Copy)]
pub(super) enum Rows<'a> {
    /// Without a simulation, the points of the response's pool.
    Simulated(Option<&'a Simulation>),
    Background(usize, &'a EventSource),
}

impl<'a> Rows<'a> {
    /// The simulation, and then each background.
    pub(super) fn all(
        simulation: Option<&'a Simulation>,
        backgrounds: impl Iterator<Item = &'a EventSource>,
    ) -> Vec<Self> {
        let backgrounds = backgrounds
            .enumerate()
            .map(|(index, source)| Self::Background(index, source));
        [Self::Simulated(simulation)]
            .into_iter()
            .chain(backgrounds)
            .collect()
    }

    pub(super) fn of(input: &'a SampleInput) -> Vec<Self> {
        Self::all(
            input.simulation.as_ref(),
            input
                .backgrounds
                .iter()
                .map(|background| &background.source),
        )
    }

    fn sources(self) -> impl Iterator<Item = &'a EventSource> {
        let (simulation, background) = match self {
            Self::Simulated(simulation) => (simulation, None),
            Self::Background(_, source) => (None, Some(source)),
        };
        simulation
            .into_iter()
            .flat_map(|all| &all.parts)
            .map(|part| &part.0)
            .chain(background)
    }

    pub(super) fn source(self) -> Option<&'a EventSource> {
        self.sources().next()
    }

    /// Whether they differ from the `nominal` ones in their weights at most.
    pub(super) fn are_those_of(self, nominal: Self) -> bool {
        match (self, nominal) {
            (Self::Simulated(Some(ours)), Self::Simulated(Some(theirs))) => {
                let mut pairs = ours.parts.iter().zip(&theirs.parts);
                ours.parts.len() == theirs.parts.len()
                    && ours.generated == theirs.generated
                    && pairs.all(|(a, b)| a.0.has_rows_of(&b.0) && a.1 == b.1)
            }
            (Self::Background(_, ours), Self::Background(_, theirs)) => ours.has_rows_of(theirs),
            _ => true,
        }
    }

    pub(super) fn other_weight(self, nominal: Self) -> Option<OtherWeight> {
        let mut pairs = self.sources().zip(nominal.sources());
        pairs
            .find_map(|(ours, theirs)| ours.weight_beside(theirs))
            .filter(|_| self.are_those_of(nominal))
    }
}

/// Sums the predictions of one sample.
pub(super) struct Summing<'a> {
    pub(super) sample: &'a Sample,
    pub(super) response: &'a Response,
    pub(super) cells: &'a Cells,
    pub(super) rate: Rate,
    pub(super) observer: WithoutWarnings<'a>,
}

impl Summing<'_> {
    fn entries(&self, candidates: impl Iterator<Item = Candidate>, chunk: &Events) -> Vec<Entry> {
        let slice_of = self.cells.slices_of(chunk);
        let entry = |Candidate {
                         event,
                         weight,
                         cause,
                         row,
                     }| {
            let (part, size, truth) = match cause {
                Cause::Signal(truth, volume) => (Part::Signal, volume, Some(truth)),
                Cause::SimulatedBackground(kind) => (Part::Simulated(kind), weight, None),
            };
            let cell = self.cells.finest_index(&event, slice_of(row))?;
            Some(Entry {
                part,
                cell,
                event,
                row,
                size,
                truth,
            })
        };
        candidates.filter_map(entry).collect()
    }

    /// Fills all `tallies` in one pass over the `rows`, and returns what was read.
    pub(super) fn pass(
        &self,
        rows: Rows<'_>,
        tallies: &mut [&mut Tally],
    ) -> Result<Vec<InputSummary>> {
        let mut add = |entries: Vec<Entry>, chunk: &Events| {
            let values = self.rate.values(&entries);
            tallies
                .iter_mut()
                .try_for_each(|tally| tally.add(&entries, &values, chunk, self.cells))
        };
        match rows {
            Rows::Simulated(Some(simulation)) => {
                simulation.for_each(&self.sample.model, &self.observer, |events, chunk| {
                    // An event of no weight can have one in a variation.
                    let unweighted = Vec::from_iter(events.iter().map(|event| Simulated {
                        weight: 1.0,
                        ..*event
                    }));
                    add(
                        self.entries(
                            candidates::of_simulation(&unweighted, &self.rate.amplitudes),
                            chunk,
                        ),
                        chunk,
                    )
                })
            }
            Rows::Simulated(None) => {
                let (mut points, none) = (
                    candidates::of_pool(self.response.pool_of(self.sample)).peekable(),
                    Events::default(),
                );
                while points.peek().is_some() {
                    add(
                        self.entries(points.by_ref().take(POINTS_AT_ONCE), &none),
                        &none,
                    )?;
                }
                Ok(Vec::new())
            }
            Rows::Background(index, source) => {
                let read = source.for_each_chunk(&self.observer, |chunk| {
                    let slice_of = self.cells.slices_of(chunk);
                    let entry = |(row, event)| {
                        let (part, cell) = (
                            Part::Background(index),
                            self.cells.finest_index(&event, slice_of(row))?,
                        );
                        Some(Entry {
                            part,
                            cell,
                            event,
                            row,
                            size: 1.0,
                            truth: None,
                        })
                    };
                    add(chunk.iter().enumerate().filter_map(entry).collect(), chunk)
                })?;
                Ok(vec![read])
            }
        }
    }
}
