//! A sample's data against a fit, in each variable, with the fit folded as the data are.

use super::candidates::{Cause, SimulatedBackground};
use super::cells::{Histogram, SECTORS};
use super::coverage::Comparison;
use super::dataset::Dataset;
use super::overlay_axes::{Axes, Axis};
use super::shape::Shape;
use super::tally::Part;
use super::waves::parameter::{D_SIZE, P_SIZE, S_SIZE, SIZES};
use super::waves::{Parameters, amplitudes_at};
use num_complex::Complex64;
use semilep_core::error::Result;
use semilep_core::events::{Event, Events, MassBins};
use semilep_core::observer::Observer;
use semilep_data::ntuple::EventSource;
use semilep_data::samples::Data;
use semilep_data::settings::Freedom;
use serde::Serialize;
use std::array::from_fn;
use std::collections::BTreeMap;
use std::ops::Range;

/// The name of a projection on arg(a_P/a_S) in degrees, of which each mass bin has one.
pub const PHASE_VIEW: &str = "interference_angle";
const WAVES: [(usize, &str); SIZES] = [(S_SIZE, "S wave"), (P_SIZE, "P wave"), (D_SIZE, "D wave")];
/// A column is safe to show while blind if these changes of all phases, and a mass spectrum that is tilted
/// by this much at either end, each change its distribution by less than this χ².
const OTHER_PHASES: [Complex64; 2] = [Complex64::I, Complex64::new(-1.0, 0.0)];
const TILT: f64 = 0.5;
const VISIBLE_CHI2: f64 = 4.0;
/// The histograms of a mass bin's signal.
const SHOWN: usize = 1 + WAVES.len() + OTHER_PHASES.len();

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
    /// What the fitted nuisance parameters make of the cells of the parts that they change.
    pub(crate) cell_factors: BTreeMap<Part, Vec<f64>>,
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
    pub variable: String,
    /// Whether it is the discriminant or one of the plots.
    #[serde(skip)]
    pub is_column: bool,
    /// Whether the phases or the mass spectrum could be read from it.
    #[serde(skip)]
    pub shows_phase: bool,
    /// The range of the Dπ mass that it holds.
    pub masses: (f64, f64),
    pub edges: Vec<f64>,
    pub data: Vec<f64>,
    pub data_errors: Vec<f64>,
    /// The backgrounds, and last the signal.
    pub components: Vec<Component>,
    /// What each wave alone gives to the signal. The rest of it is their interference.
    pub waves: Vec<Component>,
    /// From the size of the simulation and of the backgrounds' samples.
    pub fit_errors: Vec<f64>,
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

    pub fn without_waves(&self) -> Self {
        Self {
            waves: Vec::new(),
            ..self.clone()
        }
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
        let errors = self.data_errors.iter_mut().chain(&mut self.fit_errors);
        errors
            .zip(other.data_errors.iter().chain(&other.fit_errors))
            .for_each(|(error, more)| *error = error.hypot(*more));
        for (wave, more) in self.waves.iter_mut().zip(&other.waves) {
            add(&mut wave.events, &more.events);
        }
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

/// The histograms of the signal.
struct Signal {
    fitted: Histogram,
    /// Of each of the [`WAVES`] alone.
    waves: Vec<Histogram>,
    /// With other phases, and with a tilted mass spectrum.
    others: Vec<Histogram>,
}

/// The weights of a simulated event with this `volume` in the fit, in the [`WAVES`] and with the
/// [`OTHER_PHASES`], and last the square of the first. It has `amplitudes` for each helicity of the lepton.
fn shown_weights(volume: f64, amplitudes: [[Complex64; SIZES]; 2]) -> [f64; SHOWN + 1] {
    let mut weights = [0.0; SHOWN + 1];
    for waves @ [p, s, d] in amplitudes {
        let alone = WAVES.map(|(wave, _)| waves[wave]);
        let turned = OTHER_PHASES.map(|turn| p + turn * s + d);
        let shown = [p + s + d].into_iter().chain(alone).chain(turned);
        for (weight, amplitude) in weights.iter_mut().zip(shown) {
            *weight += volume * amplitude.norm_sqr();
        }
    }
    weights[SHOWN] = weights[0] * weights[0];
    weights
}

/// From the `sums` of [`shown_weights`] in each place. Only the fit's own histogram has errors.
fn histograms(sums: &[[f64; SHOWN + 1]]) -> [Histogram; SHOWN] {
    from_fn(|shown| Histogram {
        weights: sums.iter().map(|sums| sums[shown]).collect(),
        squares: sums
            .iter()
            .map(|sums| sums[SHOWN] * f64::from(shown == 0))
            .collect(),
    })
}

/// Fills the histograms of one sample.
struct Filling<'a> {
    axes: Axes<'a>,
    dataset: &'a Dataset,
    fit: &'a Prediction,
    observer: &'a dyn Observer,
}

impl Filling<'_> {
    fn cell_factor(&self, part: Option<Part>, event: &Event, chunk: &Events, row: usize) -> f64 {
        let factor = || {
            let factors = self.fit.cell_factors.get(&part?)?;
            let cells = &self.dataset.response.folding.as_ref()?.cells;
            Some(factors[cells.index(event, cells.slices_of(chunk)(row))?])
        };
        factor().unwrap_or(1.0)
    }

    /// The data are no `part`.
    fn of_source(&self, source: &EventSource, part: Option<Part>) -> Result<Histogram> {
        let (mut histogram, mut places) = (self.axes.empty(), Vec::new());
        source.for_each_chunk(self.observer, |chunk| {
            for (row, (event, weight)) in chunk.weighted().enumerate() {
                let weight = weight * self.cell_factor(part, &event, chunk, row);
                self.axes.locate(&event, chunk, row, &mut places);
                places
                    .iter()
                    .for_each(|place| histogram.add(*place, weight));
            }
            Ok(())
        })?;
        Ok(histogram)
    }

    fn scaled(&self, histogram: &Histogram, events: f64) -> Histogram {
        histogram.scaled(self.axes.scale(histogram, events))
    }

    /// `bins` has for each mass bin the histograms of the fit, of the [`WAVES`] and of the [`OTHER_PHASES`].
    /// The signal is a `share` of the fit's.
    fn signal(&self, bins: &[[Histogram; SHOWN]], share: f64) -> Signal {
        let sum = |shown: usize, scaled_as: usize, tilt: f64| {
            let mut sum = self.axes.empty();
            for (bin, (all, events)) in bins.iter().zip(&self.fit.signal).enumerate() {
                let position = (2 * bin + 1) as f64 / bins.len() as f64 - 1.0;
                sum.absorb(
                    &all[shown],
                    self.axes
                        .scale(&all[scaled_as], share * events * (1.0 + tilt * position)),
                );
            }
            sum
        };
        let (fitted, turned) = (sum(0, 0, 0.0), (1 + SIZES..).take(OTHER_PHASES.len()));
        let tilted = self.scaled(&sum(0, 0, TILT), self.axes.events_in(&fitted));
        Signal {
            waves: (1..=SIZES).map(|wave| sum(wave, 0, 0.0)).collect(),
            others: turned
                .map(|other| sum(other, other, 0.0))
                .chain([tilted])
                .collect(),
            fitted,
        }
    }

    /// The backgrounds that the response holds, and the signal.
    fn simulated(&self) -> Result<(Vec<(String, Histogram)>, Signal)> {
        let Self {
            axes,
            dataset,
            fit,
            observer,
        } = self;
        let amplitudes = axes.amplitudes;
        let of_bins = Vec::from_iter(fit.waves.iter().map(amplitudes_at));
        let mut sums = vec![vec![[0.0; SHOWN + 1]; axes.empty().weights.len()]; of_bins.len()];
        let mut places = Vec::new();
        let (mut backgrounds, mut simulated) = (BTreeMap::new(), 0.0);
        dataset
            .response
            .for_each_candidate(&dataset.sample, *observer, |candidate, chunk| {
                let (event, row) = (&candidate.event, candidate.row);
                if fit.simulated_backgrounds.is_none() && !amplitudes.covers(event.m_dpi) {
                    return;
                }
                axes.locate(event, chunk, row, &mut places);
                match candidate.cause {
                    Cause::SimulatedBackground(kind) => {
                        let weight = candidate.weight
                            * self.cell_factor(Some(Part::Simulated(kind)), event, chunk, row);
                        let histogram = backgrounds.entry(kind).or_insert_with(|| axes.empty());
                        places
                            .iter()
                            .for_each(|place| histogram.add(*place, weight));
                    }
                    Cause::Signal(truth, volume) => {
                        let bin = amplitudes.nearest_bin(truth.m_dpi);
                        let waves = amplitudes.shaped_waves(bin, &truth, &fit.shape);
                        let volume =
                            volume * self.cell_factor(Some(Part::Signal), event, chunk, row);
                        let weights = shown_weights(volume, waves.each_ref().map(&of_bins[bin]));
                        let sums = &mut sums[amplitudes.nearest_bin(event.m_dpi)];
                        for &place in &places {
                            sums[place] = from_fn(|shown| sums[place][shown] + weights[shown]);
                        }
                        simulated += candidate.weight;
                    }
                }
            })?;
        let fitted = fit.simulated_backgrounds.as_ref();
        backgrounds.retain(|kind, _| fitted.is_some() || *kind != SimulatedBackground::Peak);
        let all = simulated
            + backgrounds
                .values()
                .map(|part| axes.events_in(part))
                .sum::<f64>();
        let component = |(kind, part): (&SimulatedBackground, &Histogram)| {
            let in_proportion = fit.signal.iter().sum::<f64>() * axes.events_in(part) / all;
            let events = fitted.and_then(|fitted| fitted.get(kind).copied());
            (
                kind.name().to_owned(),
                self.scaled(part, events.unwrap_or(in_proportion)),
            )
        };
        let share = if fitted.is_some() {
            1.0
        } else {
            simulated / all
        };
        Ok((
            backgrounds.iter().map(component).collect(),
            self.signal(
                &Vec::from_iter(sums.iter().map(|sums| histograms(sums))),
                share,
            ),
        ))
    }
}

impl Overlay {
    /// Empty unless the sample has events. The steps in the mass halve the bins of `frame`.
    pub(crate) fn new(
        dataset: &Dataset,
        fit: &Prediction,
        frame: &MassBins,
        plots: &[Axis],
        observer: &dyn Observer,
    ) -> Result<Self> {
        let sample = &dataset.sample;
        let Data::Events(source, _) = &sample.data else {
            return Ok(Self::default());
        };
        let discriminant = sample
            .discriminant
            .as_ref()
            .filter(|_| sample.simulation.is_some());
        let axes = Axes::new(dataset.response.amplitudes(), frame, discriminant, plots);
        let filling = Filling {
            axes,
            dataset,
            fit,
            observer,
        };
        let (axes, data) = (&filling.axes, filling.of_source(source, None)?);
        let (mut components, mut fitted_backgrounds) = (Vec::new(), Vec::new());
        for (index, (background, events)) in
            sample.backgrounds.iter().zip(&fit.backgrounds).enumerate()
        {
            let shape = filling.of_source(&background.source, Some(Part::Background(index)))?;
            components.push((background.name.clone(), filling.scaled(&shape, *events)));
            fitted_backgrounds.extend((background.freedom != Freedom::Fixed).then_some(shape));
        }
        let (of_response, signal) = filling.simulated()?;
        components.extend(of_response);
        components.push(("signal".to_owned(), signal.fitted.clone()));
        let sum_from = |first: usize| {
            let mut sum = axes.empty();
            components[first..]
                .iter()
                .for_each(|(_, part)| sum.absorb(part, 1.0));
            sum
        };
        let subtracted =
            usize::from(sample.capabilities.subtracts_backgrounds()) * sample.backgrounds.len();
        let (total, counted, mean_weight) =
            (sum_from(0), sum_from(subtracted), axes.mean_weight(&data));
        let projection =
            |variable: &str, is_column: bool, masses, edges: Vec<f64>, steps: Range<usize>| {
                let component = |name: &str, part: &Histogram| Component {
                    name: name.to_owned(),
                    events: part.weights[steps.clone()].to_vec(),
                };
                let errors = |of: &Histogram| {
                    Vec::from_iter(of.squares[steps.clone()].iter().map(|square| square.sqrt()))
                };
                let variance =
                    |step: usize| mean_weight * total.weights[step] + total.squares[step];
                let is_visible = |other: &Histogram| {
                    let chi2 = |step: usize| {
                        (other.weights[step] - signal.fitted.weights[step]).powi(2) / variance(step)
                    };
                    steps
                        .clone()
                        .map(chi2)
                        .filter(|chi2| chi2.is_finite())
                        .sum::<f64>()
                        > VISIBLE_CHI2
                };
                let projection = Projection {
                    variable: variable.to_owned(),
                    is_column,
                    shows_phase: !is_column || signal.others.iter().any(is_visible),
                    masses,
                    edges,
                    data: data.weights[steps.clone()].to_vec(),
                    data_errors: errors(&data),
                    components: components
                        .iter()
                        .map(|(name, part)| component(name, part))
                        .collect(),
                    waves: WAVES
                        .iter()
                        .zip(&signal.waves)
                        .map(|((_, name), part)| component(name, part))
                        .collect(),
                    fit_errors: errors(&total),
                    variances: steps.clone().map(variance).collect(),
                    pulls: Vec::new(),
                };
                projection.with_pulls()
            };
        let all_masses = (frame.edges()[0], frame.edges()[frame.len()]);
        let of_axis = |(at, axis): (usize, &Axis)| {
            projection(
                &axis.name,
                axis.column.is_some(),
                all_masses,
                axis.edges.clone(),
                axes.steps(at),
            )
        };
        let of_bin = |(bin, masses)| {
            let degrees = (0..=SECTORS).map(|step| (360 * step / SECTORS) as f64);
            projection(
                PHASE_VIEW,
                false,
                masses,
                degrees.collect(),
                axes.sectors(bin),
            )
        };
        let comparison = Comparison {
            data: &data,
            components: components.iter().map(|(_, part)| part).collect(),
            fitted_backgrounds: &fitted_backgrounds,
        };
        let of_axes = axes.axes.iter().enumerate().map(of_axis);
        Ok(Self {
            mismatch: sample
                .simulation
                .as_ref()
                .and_then(|_| comparison.mismatch(&sample.bins)),
            projections: of_axes
                .chain(frame.ranges().enumerate().map(of_bin))
                .collect(),
            asymmetries: (0..frame.len())
                .map(|bin| axes.asymmetries(&counted, bin))
                .collect(),
        })
    }
}
