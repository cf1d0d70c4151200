//! The histograms in which a sample's data are compared with a fit, all in one row.

use super::amplitudes::Amplitudes;
use super::cells::{Histogram, SECTORS, sector};
use super::coverage;
use semilep_core::error::Result;
use semilep_core::events::{CELLS_PER_BIN, Event, Events, MassBins, sign_cell};
use semilep_core::observer::Observer;
use semilep_data::ntuple::Discriminant;
use semilep_data::ntuple::names::VARIABLES;
use semilep_data::samples::cell_sums::asymmetries;
use semilep_data::samples::{Data, Sample};
use std::f64::consts::TAU;
use std::ops::Range;

const STEPS: usize = 12;
const STEPS_OF_PLOT: usize = 20;
/// A plot ends this many standard deviations from the data's mean, unless the data end before.
const REACH_OF_PLOT: f64 = 3.0;
/// The sign cells, for either sign of cosθ.
const SIGNS: usize = 2 * CELLS_PER_BIN;

/// Events beyond the edges count in the outer steps.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(super) name: String,
    /// The further column of the events that it shows, unless it shows one of the five variables.
    pub(super) column: Option<String>,
    pub(super) edges: Vec<f64>,
}

fn even(low: f64, high: f64, steps: usize) -> Vec<f64> {
    Vec::from_iter((0..=steps).map(|step| low + (high - low) * step as f64 / steps as f64))
}

impl Axis {
    /// For a `column` that the events of all `samples` carry.
    pub(crate) fn of_plot<'a>(
        column: &str,
        samples: impl Iterator<Item = &'a Sample>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (mut low, mut high, mut powers) = (f64::INFINITY, f64::NEG_INFINITY, [0.0; 3]);
        for sample in samples {
            let Data::Events(source, _) = &sample.data else {
                continue;
            };
            source.for_each_chunk(observer, |events| {
                let values = events.iter().zip(events.column(column).unwrap_or_default());
                for (_, &value) in values.filter(|(event, value)| {
                    value.is_finite() && sample.bins.index(event.m_dpi).is_some()
                }) {
                    (low, high) = (low.min(value), high.max(value));
                    powers = [
                        powers[0] + 1.0,
                        powers[1] + value,
                        powers[2] + value * value,
                    ];
                }
                Ok(())
            })?;
        }
        let mean = powers[1] / powers[0];
        let reach = REACH_OF_PLOT * (powers[2] / powers[0] - mean * mean).max(0.0).sqrt();
        let (low, high) = match (low.max(mean - reach), high.min(mean + reach)) {
            (low, high) if low < high => (low, high),
            (only, _) if only.is_finite() => (only - 1.0, only + 1.0),
            _ => (0.0, 1.0),
        };
        // Steps of two digits, which a label can state.
        let unit = 10_f64.powf(((high - low) / STEPS_OF_PLOT as f64).log10().floor() - 1.0);
        let low = (low / unit).floor() * unit;
        let step = ((high - low) / STEPS_OF_PLOT as f64 / unit).ceil() * unit;
        Ok(Self {
            name: column.to_owned(),
            column: Some(column.to_owned()),
            edges: even(low, low + step * STEPS_OF_PLOT as f64, STEPS_OF_PLOT),
        })
    }
}

/// The axes, then each mass bin's sectors and signs, and last the histograms of the [`coverage`].
pub(super) struct Axes<'a> {
    pub(super) amplitudes: &'a Amplitudes,
    /// The five variables, the discriminant and the plots.
    pub(super) axes: Vec<Axis>,
    /// Where each begins, and last where they end.
    starts: Vec<usize>,
}

impl<'a> Axes<'a> {
    /// The steps in the mass halve the bins of `frame`.
    pub(super) fn new(
        amplitudes: &'a Amplitudes,
        frame: &MassBins,
        discriminant: Option<&Discriminant>,
        plots: &[Axis],
    ) -> Self {
        let halved = frame
            .ranges()
            .flat_map(|(low, high)| [low, 0.5 * (low + high)]);
        let edges = [
            even(0.0, 10.8, STEPS),
            halved.chain([frame.edges()[frame.len()]]).collect(),
            even(-1.0, 1.0, STEPS),
            even(-1.0, 1.0, STEPS),
            even(0.0, TAU, STEPS),
        ];
        let variables = VARIABLES.into_iter().zip(edges).map(|(name, edges)| Axis {
            name: name.to_owned(),
            column: None,
            edges,
        });
        let sliced = discriminant.map(|stated| Axis {
            name: stated.column.clone(),
            column: Some(Discriminant::COLUMN.to_owned()),
            edges: stated.edges.0.clone(),
        });
        let axes = Vec::from_iter(variables.chain(sliced).chain(plots.iter().cloned()));
        let mut starts = vec![0];
        axes.iter()
            .for_each(|axis| starts.push(starts[starts.len() - 1] + axis.edges.len() - 1));
        Self {
            amplitudes,
            axes,
            starts,
        }
    }

    pub(super) fn steps(&self, axis: usize) -> Range<usize> {
        self.starts[axis]..self.starts[axis + 1]
    }

    pub(super) fn sectors(&self, bin: usize) -> Range<usize> {
        let start = self.starts[self.axes.len()] + bin * (SECTORS + SIGNS);
        start..start + SECTORS
    }

    fn start_of_coverage(&self) -> usize {
        self.sectors(self.amplitudes.bins.len()).start
    }

    pub(super) fn empty(&self) -> Histogram {
        Histogram::new(self.start_of_coverage() + coverage::LENGTH)
    }

    /// Lists the `places` where an `event` counts, whose further columns are in this `row` of the `chunk`.
    pub(super) fn locate(
        &self,
        event: &Event,
        chunk: &Events,
        row: usize,
        places: &mut Vec<usize>,
    ) {
        places.clear();
        let Some(bin) = self.amplitudes.bins.index(event.m_dpi) else {
            return;
        };
        let variables = [
            event.q2,
            event.m_dpi,
            event.cos_theta,
            event.cos_theta_l,
            event.chi,
        ];
        for (at, Axis { column, edges, .. }) in self.axes.iter().enumerate() {
            let value = match column {
                Some(name) => chunk.column(name).map_or(f64::NAN, |values| values[row]),
                None => variables[at],
            };
            if !value.is_nan() {
                let passed = edges[1..edges.len() - 1]
                    .iter()
                    .filter(|edge| **edge <= value);
                places.push(self.starts[at] + passed.count());
            }
        }
        let signs = CELLS_PER_BIN * usize::from(event.cos_theta >= 0.0)
            + sign_cell(event.cos_theta_l, event.chi);
        let sectors = self.sectors(bin);
        let of_coverage = coverage::places(&self.amplitudes.model, &self.amplitudes.bins, event);
        places.extend([
            sectors.start + sector(self.amplitudes, bin, event),
            sectors.end + signs,
        ]);
        places.extend(of_coverage.map(|place| self.start_of_coverage() + place));
    }

    pub(super) fn events_in(&self, histogram: &Histogram) -> f64 {
        histogram.weights[self.steps(0)].iter().sum()
    }

    /// Σw²/Σw.
    pub(super) fn mean_weight(&self, histogram: &Histogram) -> f64 {
        histogram.squares[self.steps(0)].iter().sum::<f64>() / self.events_in(histogram)
    }

    /// The factor that scales a `histogram` to so many `events`.
    pub(super) fn scale(&self, histogram: &Histogram, events: f64) -> f64 {
        Some(events / self.events_in(histogram))
            .filter(|scale| scale.is_finite())
            .unwrap_or(0.0)
    }

    pub(super) fn asymmetries(&self, fit: &Histogram, bin: usize) -> [f64; 5] {
        let (backward, forward) =
            fit.weights[self.sectors(bin).end..][..SIGNS].split_at(CELLS_PER_BIN);
        let [a, b, c, d] = asymmetries(&std::array::from_fn(|cell| backward[cell] + forward[cell]))
            .unwrap_or([f64::NAN; 4]);
        let [backward, forward] = [backward, forward].map(|cells| cells.iter().sum::<f64>());
        [a, b, c, d, (forward - backward) / (forward + backward)]
    }
}
