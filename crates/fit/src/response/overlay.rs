//! A sample's data against a fit, in each variable, with the fit folded as the data are.

use super::amplitudes::Amplitudes;
use super::candidates::{Cause, SimulatedBackground};
use super::cells::{Histogram, SECTORS, sector};
use super::coverage::{self, Comparison};
use super::dataset::Dataset;
use super::folding::AsimovData;
use super::shape::Shape;
use super::waves::{Parameters, rates_at};
use semilep_core::error::Result;
use semilep_core::events::{CELLS_PER_BIN, Event, MassBins, sign_cell};
use semilep_core::observer::Observer;
use semilep_data::ntuple::EventSource;
use semilep_data::ntuple::names::VARIABLES;
use semilep_data::samples::Data;
use semilep_data::samples::cell_sums::asymmetries;
use semilep_data::settings::Freedom;
use serde::Serialize;
use std::collections::BTreeMap;
use std::f64::consts::TAU;

/// The name of a projection on arg(a_P/a_S) in degrees, of which each mass bin has one.
pub const PHASE_VIEW: &str = "interference_angle";
const STEPS: usize = 12;
/// The sign cells, for either sign of cosθ.
const SIGNS: usize = 2 * CELLS_PER_BIN;

/// What a fit says a sample holds.
#[derive(Clone, Debug, Default)]
pub struct Prediction {
    pub waves: Vec<Parameters>,
    pub shape: Shape,
    /// The signal that is reconstructed in each mass bin.
    pub signal: Vec<f64>,
    /// The yield of each of the sample's backgrounds.
    pub backgrounds: Vec<f64>,
    /// Without them `signal` includes the response's simulated_backgrounds, in their simulated proportions.
    pub simulated_backgrounds: Option<BTreeMap<SimulatedBackground, f64>>,
    pub counts: Option<AsimovData>,
}

impl Prediction {
    /// The prediction of a method that subtracts the backgrounds and takes each bin's yield from the data.
    pub fn of_waves(dataset: &Dataset, waves: Vec<Parameters>) -> Self {
        let sample = &dataset.sample;
        Self {
            waves,
            signal: sample
                .counts
                .cells
                .iter()
                .flatten()
                .map(|cells| cells.iter().sum())
                .collect(),
            backgrounds: sample
                .backgrounds
                .iter()
                .map(|background| background.events.unwrap_or(0.0))
                .collect(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Component {
    pub name: String,
    pub events: Vec<f64>,
}

/// Events beyond the edges count in the outer steps.
#[derive(Clone, Debug, Serialize)]
pub struct Projection {
    pub variable: &'static str,
    /// The range of the Dπ mass that it holds.
    pub masses: (f64, f64),
    pub edges: Vec<f64>,
    pub data: Vec<f64>,
    pub data_errors: Vec<f64>,
    /// The backgrounds, and last the signal.
    pub components: Vec<Component>,
    /// The variance of the data less the fit: that expected of the data, and that of the simulation.
    #[serde(skip)]
    pub(crate) variances: Vec<f64>,
    pub pulls: Vec<f64>,
}

impl Projection {
    pub fn fit(&self) -> Vec<f64> {
        (0..self.data.len())
            .map(|step| {
                self.components
                    .iter()
                    .map(|component| component.events[step])
                    .sum()
            })
            .collect()
    }

    fn with_pulls(self) -> Self {
        let pull = |((data, fit), variance): ((&f64, f64), &f64)| (data - fit) / variance.sqrt();
        Self {
            pulls: self
                .data
                .iter()
                .zip(self.fit())
                .zip(&self.variances)
                .map(pull)
                .collect(),
            ..self
        }
    }

    /// Adds another sample's projection. Components of one name are joined.
    pub fn joined(mut self, other: &Self) -> Self {
        let add = |sums: &mut [f64], more: &[f64]| {
            sums.iter_mut()
                .zip(more)
                .for_each(|(sum, more)| *sum += more)
        };
        add(&mut self.data, &other.data);
        add(&mut self.variances, &other.variances);
        self.data_errors
            .iter_mut()
            .zip(&other.data_errors)
            .for_each(|(error, more)| *error = error.hypot(*more));
        for more in &other.components {
            match self
                .components
                .iter_mut()
                .find(|component| component.name == more.name)
            {
                Some(component) => add(&mut component.events, &more.events),
                None => self.components.insert(0, more.clone()),
            }
        }
        self.with_pulls()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Overlay {
    pub(crate) projections: Vec<Projection>,
    /// The fit's five asymmetries in each mass bin, with the backgrounds unless the data are without.
    pub(crate) asymmetries: Vec<[f64; 5]>,
    /// Where the data and a user's simulation do not cover the same events, in words.
    pub(crate) mismatch: Option<String>,
}

/// All histograms of a sample in one row: the five variables, each mass bin's sectors and signs, and
/// last those of the [`coverage`].
struct Axes<'a> {
    amplitudes: &'a Amplitudes,
    edges: [Vec<f64>; 5],
}

impl<'a> Axes<'a> {
    fn new(amplitudes: &'a Amplitudes, frame: &MassBins) -> Self {
        let even = |low: f64, high: f64| {
            (0..=STEPS)
                .map(|step| low + (high - low) * step as f64 / STEPS as f64)
                .collect()
        };
        let halved = frame
            .ranges()
            .flat_map(|(low, high)| [low, 0.5 * (low + high)])
            .chain([frame.edges()[frame.len()]]);
        Self {
            amplitudes,
            edges: [
                even(0.0, 10.8),
                halved.collect(),
                even(-1.0, 1.0),
                even(-1.0, 1.0),
                even(0.0, TAU),
            ],
        }
    }

    fn start(&self, variable: usize) -> usize {
        self.edges[..variable]
            .iter()
            .map(|edges| edges.len() - 1)
            .sum()
    }

    fn start_of_bin(&self, bin: usize) -> usize {
        self.start(self.edges.len()) + bin * (SECTORS + SIGNS)
    }

    fn empty(&self) -> Histogram {
        Histogram::new(self.start_of_bin(self.amplitudes.bins.len()) + coverage::LENGTH)
    }

    fn fill(&self, histogram: &mut Histogram, event: &Event, weight: f64) {
        let Some(bin) = self.amplitudes.bins.index(event.m_dpi) else {
            return;
        };
        for (variable, value) in [
            event.q2,
            event.m_dpi,
            event.cos_theta,
            event.cos_theta_l,
            event.chi,
        ]
        .into_iter()
        .enumerate()
        {
            let edges = &self.edges[variable];
            histogram.add(
                self.start(variable)
                    + edges[1..edges.len() - 1].partition_point(|edge| *edge <= value),
                weight,
            );
        }
        let signs = CELLS_PER_BIN * usize::from(event.cos_theta >= 0.0)
            + sign_cell(event.cos_theta_l, event.chi);
        histogram.add(
            self.start_of_bin(bin) + sector(self.amplitudes, bin, event),
            weight,
        );
        histogram.add(self.start_of_bin(bin) + SECTORS + signs, weight);
        let start = histogram.weights.len() - coverage::LENGTH;
        for place in coverage::places(&self.amplitudes.model, &self.amplitudes.bins, event) {
            histogram.add(start + place, weight);
        }
    }

    fn of_source(&self, source: &EventSource, observer: &dyn Observer) -> Result<Histogram> {
        let mut histogram = self.empty();
        source.for_each_chunk(observer, |events| {
            events
                .weighted()
                .for_each(|(event, weight)| self.fill(&mut histogram, &event, weight));
            Ok(())
        })?;
        Ok(histogram)
    }

    fn events_in(&self, histogram: &Histogram) -> f64 {
        histogram.weights[..STEPS].iter().sum()
    }

    /// Adds `part` to `whole`, scaled to so many `events`.
    fn add_scaled(&self, whole: &mut Histogram, part: &Histogram, events: f64) {
        if self.events_in(part) != 0.0 {
            whole.absorb(part, events / self.events_in(part));
        }
    }

    /// The response's simulated_backgrounds, and last the signal.
    fn simulated(
        &self,
        dataset: &Dataset,
        fit: &Prediction,
        observer: &dyn Observer,
    ) -> Result<Vec<(String, Histogram)>> {
        let (amplitudes, threshold) = (self.amplitudes, dataset.response.binning.pair.threshold());
        let rates: Vec<_> = fit.waves.iter().map(rates_at).collect();
        let (mut bins, mut simulated_backgrounds, mut simulated) =
            (vec![self.empty(); rates.len()], BTreeMap::new(), 0.0);
        dataset.response.for_each_candidate(
            &dataset.sample,
            observer,
            |candidate| match candidate.cause {
                _ if fit.simulated_backgrounds.is_none()
                    && !amplitudes.covers(candidate.event.m_dpi) => {}
                Cause::SimulatedBackground(kind) => self.fill(
                    simulated_backgrounds
                        .entry(kind)
                        .or_insert_with(|| self.empty()),
                    &candidate.event,
                    candidate.weight,
                ),
                Cause::Signal(truth, volume) => {
                    let bin = amplitudes.nearest_bin(truth.m_dpi);
                    let mut waves = amplitudes.waves(bin, &truth);
                    waves
                        .iter_mut()
                        .for_each(|part| part.s *= fit.shape.factor(bin, truth.m_dpi - threshold));
                    self.fill(
                        &mut bins[amplitudes.nearest_bin(candidate.event.m_dpi)],
                        &candidate.event,
                        volume * rates[bin](&waves)[0],
                    );
                    simulated += candidate.weight;
                }
            },
        )?;
        simulated_backgrounds.retain(|kind, _| {
            fit.simulated_backgrounds.is_some() || *kind != SimulatedBackground::Peak
        });
        let all = simulated
            + simulated_backgrounds
                .values()
                .map(|part| self.events_in(part))
                .sum::<f64>();
        let mut components = Vec::new();
        for (kind, part) in &simulated_backgrounds {
            let in_proportion = fit.signal.iter().sum::<f64>() * self.events_in(part) / all;
            let mut scaled = self.empty();
            self.add_scaled(
                &mut scaled,
                part,
                fit.simulated_backgrounds
                    .as_ref()
                    .and_then(|fitted| fitted.get(kind).copied())
                    .unwrap_or(in_proportion),
            );
            components.push((kind.name().to_owned(), scaled));
        }
        let (mut signal, share) = (
            self.empty(),
            if fit.simulated_backgrounds.is_some() {
                1.0
            } else {
                simulated / all
            },
        );
        bins.iter()
            .zip(&fit.signal)
            .for_each(|(part, events)| self.add_scaled(&mut signal, part, share * events));
        components.push(("signal".to_owned(), signal));
        Ok(components)
    }

    fn asymmetries(&self, fit: &Histogram, bin: usize) -> [f64; 5] {
        let (backward, forward) =
            fit.weights[self.start_of_bin(bin) + SECTORS..][..SIGNS].split_at(CELLS_PER_BIN);
        let [a, b, c, d] = asymmetries(&std::array::from_fn(|cell| backward[cell] + forward[cell]))
            .unwrap_or([f64::NAN; 4]);
        let [backward, forward] = [backward, forward].map(|cells| cells.iter().sum::<f64>());
        [a, b, c, d, (forward - backward) / (forward + backward)]
    }
}

impl Overlay {
    /// Empty unless the sample has events. The steps in the mass halve the bins of `frame`.
    pub(crate) fn new(
        dataset: &Dataset,
        fit: &Prediction,
        frame: &MassBins,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let sample = &dataset.sample;
        let Data::Events(source, _) = &sample.data else {
            return Ok(Self::default());
        };
        let axes = Axes::new(dataset.response.amplitudes(), frame);
        let (data, mut components) = (axes.of_source(source, observer)?, Vec::new());
        let mut fitted_backgrounds = Vec::new();
        for (background, events) in sample.backgrounds.iter().zip(&fit.backgrounds) {
            let (mut scaled, shape) = (axes.empty(), axes.of_source(&background.source, observer)?);
            axes.add_scaled(&mut scaled, &shape, *events);
            fitted_backgrounds.extend((background.freedom != Freedom::Fixed).then_some(shape));
            components.push((background.name.clone(), scaled));
        }
        components.extend(axes.simulated(dataset, fit, observer)?);
        let sum_from = |first: usize| {
            let mut sum = axes.empty();
            components[first..]
                .iter()
                .for_each(|(_, part)| sum.absorb(part, 1.0));
            sum
        };
        let (total, counted) = (
            sum_from(0),
            sum_from(if sample.capabilities.subtracts_backgrounds() {
                sample.backgrounds.len()
            } else {
                0
            }),
        );
        let mean_weight = data.squares[..STEPS].iter().sum::<f64>() / axes.events_in(&data);
        let projection = |variable, masses, edges: Vec<f64>, start: usize| {
            let steps = start..start + edges.len() - 1;
            let component = |(name, part): &(String, Histogram)| Component {
                name: name.clone(),
                events: part.weights[steps.clone()].to_vec(),
            };
            let projection = Projection {
                variable,
                masses,
                edges,
                data: data.weights[steps.clone()].to_vec(),
                data_errors: data.squares[steps.clone()]
                    .iter()
                    .map(|square| square.sqrt())
                    .collect(),
                components: components.iter().map(component).collect(),
                variances: steps
                    .clone()
                    .map(|step| mean_weight * total.weights[step] + total.squares[step])
                    .collect(),
                pulls: Vec::new(),
            };
            projection.with_pulls()
        };
        let all_masses = (frame.edges()[0], frame.edges()[frame.len()]);
        let of_variable = |(at, name)| {
            projection(
                name,
                all_masses,
                Vec::clone(&axes.edges[at]),
                axes.start(at),
            )
        };
        let of_bin = |(bin, masses)| {
            let degrees = (0..=SECTORS).map(|step| (360 * step / SECTORS) as f64);
            projection(
                PHASE_VIEW,
                masses,
                degrees.collect(),
                axes.start_of_bin(bin),
            )
        };
        let comparison = Comparison {
            data: &data,
            components: components.iter().map(|(_, part)| part).collect(),
            fitted_backgrounds: &fitted_backgrounds,
        };
        Ok(Self {
            mismatch: sample
                .simulation
                .as_ref()
                .and_then(|_| comparison.mismatch(&sample.bins)),
            projections: VARIABLES
                .into_iter()
                .enumerate()
                .map(of_variable)
                .chain(frame.ranges().enumerate().map(of_bin))
                .collect(),
            asymmetries: (0..frame.len())
                .map(|bin| axes.asymmetries(&counted, bin))
                .collect(),
        })
    }
}
