//! Simulated events that passed the selection, and the density with which they were generated.

use crate::generator_level::{Estimate, GeneratorLevel, Local, whole_table};
use crate::ntuple::InputOptions;
use crate::ntuple::names::TRUE_VARIABLES;
use crate::ntuple::{EventSource, InputSummary, SampleDensity, phase_space, phase_space_integral};
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::observer::Observer;
use semilep_core::spelling::sample_setting;
use semilep_physics::Model;
use semilep_physics::model::tabulated::TabulatedRate;
use std::path::PathBuf;
use std::sync::Arc;

/// In GeV². It allows for f32, and for a generator's own masses of the B and the lepton.
const Q2_ROUNDING: f64 = 0.02;

#[derive(Clone, Debug)]
pub struct Simulation {
    /// One part for each model that generated some of the events.
    pub parts: Vec<(EventSource, SampleDensity)>,
    /// The decays that were generated for each part, unless they are unknown.
    pub generated: Vec<f64>,
}

enum PartDensity<'a> {
    Model(&'a Model, TabulatedRate<'a>),
    PhaseSpace,
    Column,
    Estimated(Arc<Estimate>),
}

/// The density of each part of a simulation, with the factor that makes it one of generated decays.
pub(super) struct Densities<'a> {
    model: &'a Model,
    parts: Vec<(PartDensity<'a>, f64)>,
    /// Whether the parts are components of one sample, so that each event has the sum of their densities
    /// (the balance heuristic of Veach and Guibas, SIGGRAPH 1995). Otherwise each part covers all phase space.
    is_mixture: bool,
}

impl Densities<'_> {
    /// Each with the index of its part.
    pub(super) fn estimates(&self) -> impl Iterator<Item = (usize, &Estimate)> {
        self.parts
            .iter()
            .enumerate()
            .filter_map(|(index, (part, _))| match part {
                PartDensity::Estimated(estimate) => Some((index, &**estimate)),
                _ => None,
            })
    }

    /// A model generates only within its mass range. Its `own` events may lie beyond that by rounding.
    fn of_part(&self, index: usize, event: &Event, own: Option<(usize, f64)>) -> Local {
        let (part, factor) = &self.parts[index];
        let exact = |density: f64| Local {
            density,
            found: density,
            shape: 1.0,
        };
        let local = match part {
            PartDensity::Estimated(estimate) => estimate.at(event),
            PartDensity::PhaseSpace => exact(phase_space(self.model, event.q2, event.m_dpi)),
            PartDensity::Column => exact(own.map_or(0.0, |(_, value)| value)),
            PartDensity::Model(generator, rate) => {
                let (low, high) = generator.mass_range();
                let reaches = (low..=high).contains(&event.m_dpi)
                    || own.is_some_and(|(part, _)| part == index);
                exact(if reaches { rate.at(event) } else { 0.0 })
            }
        };
        Local {
            density: factor * local.density,
            found: factor * local.found,
            ..local
        }
    }

    /// `own` is the part that made the event, with its value in a column of the density.
    pub(super) fn of_parts(
        &self,
        event: &Event,
        own: Option<(usize, f64)>,
    ) -> impl Iterator<Item = Local> {
        let counts =
            move |index: &usize| self.is_mixture || own.is_none_or(|(part, _)| part == *index);
        (0..self.parts.len())
            .filter(counts)
            .map(move |index| self.of_part(index, event, own))
    }
}

/// One simulated event.
#[derive(Clone, Copy, Debug)]
pub struct Simulated {
    /// As it was reconstructed.
    pub event: Event,
    pub weight: f64,
    /// The true point, and the density that generated it. A candidate that matches no true decay has none.
    pub truth: Option<(Event, f64)>,
    /// Its place in its chunk, which has its further columns.
    pub row: usize,
    pub part: usize,
}

impl SampleDensity {
    /// Of the generator-level `files` of a `sample` of decays like the `model`'s. They are read as the sample is
    /// if they are its own files, but without its selection.
    #[doc(hidden)]
    pub fn of_generator_level(
        files: &[PathBuf],
        (paths, sample): (&[PathBuf], &EventSource),
        model: &Model,
    ) -> Result<Self> {
        let mut options = InputOptions::default();
        if files == paths {
            options.clone_from(sample.options());
            (options.cut, options.only_charge) = (None, None);
        } else if files.iter().any(|file| semilep_io::is_hepmc(file)) {
            options.table = Some(whole_table(model));
        }
        Ok(Self::GeneratorLevel(GeneratorLevel::new(
            EventSource::open(files, &options)?,
        )))
    }

    /// Reads `phase-space` or `column:NAME`.
    #[doc(hidden)]
    pub fn of_keyword(text: &str) -> Option<Self> {
        match text.strip_prefix("column:") {
            Some(name) => Some(Self::Column(name.to_owned())),
            None => (text == "phase-space").then_some(Self::PhaseSpace),
        }
    }
}

/// Reads `phase-space`, `column:NAME`, or else the path of a model file.
impl std::str::FromStr for SampleDensity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::of_keyword(text).map_or_else(|| Model::from_file(text, &[]).map(Self::Model), Ok)
    }
}

impl Simulation {
    pub fn new(source: &EventSource, density: SampleDensity) -> Result<Self> {
        let own_model = |source: EventSource| {
            let model = source.model().cloned().ok_or_else(|| {
                Error::input(format!("the accepted events do not name the model that generated them; give {accepted_from}", accepted_from = sample_setting("accepted_from")))
            })?;
            Ok((source, SampleDensity::Model(model)))
        };
        let parts = match &density {
            SampleDensity::Stored if source.has_several_models() => source
                .of_each_file()?
                .into_iter()
                .map(own_model)
                .collect::<Result<_>>()?,
            SampleDensity::Stored => vec![own_model(source.clone())?],
            SampleDensity::Column(name) => {
                vec![(source.with_options(|options| options.carry(name))?, density)]
            }
            _ => vec![(source.clone(), density)],
        };
        Ok(Self {
            parts,
            generated: Vec::new(),
        })
    }

    /// With the number of decays that were `generated` for it, if that is known.
    pub fn of_decays(self, generated: Option<f64>) -> Result<Self> {
        if generated.is_some() && self.parts.len() > 1 {
            return Err(Error::input(
                "these files are of several models; give each its own [[sample.simulation]], with its own `generated`",
            ));
        }
        Ok(Self {
            generated: Vec::from_iter(generated),
            ..self
        })
    }

    /// If there are several, each must know its decays.
    pub fn of_components(components: Vec<Self>) -> Result<Self> {
        let whole = Self {
            generated: components
                .iter()
                .flat_map(|component| component.generated.clone())
                .collect(),
            parts: components
                .into_iter()
                .flat_map(|component| component.parts)
                .collect(),
        };
        let has_column = whole
            .parts
            .iter()
            .any(|(_, density)| matches!(density, SampleDensity::Column(_)));
        if whole.generated.len() > 1 && has_column {
            return Err(Error::input(
                "a column gives a component's density only at its own events, so it cannot stand in a list; use `generator_level`",
            ));
        }
        match whole.parts.is_empty() {
            true => Err(Error::input("the list of simulations is empty")),
            false => Ok(whole),
        }
    }

    pub(super) fn densities<'a>(
        &'a self,
        model: &'a Model,
        observer: &dyn Observer,
    ) -> Result<Densities<'a>> {
        let mut parts = Vec::new();
        for (index, (_, density)) in self.parts.iter().enumerate() {
            let density = match density {
                SampleDensity::Model(generator) => {
                    PartDensity::Model(generator, TabulatedRate::new(generator))
                }
                SampleDensity::GeneratorLevel(sample) => {
                    PartDensity::Estimated(sample.estimate(model, observer)?)
                }
                SampleDensity::Column(_) => PartDensity::Column,
                SampleDensity::PhaseSpace | SampleDensity::Stored => PartDensity::PhaseSpace,
            };
            let integral = || match &density {
                PartDensity::Model(generator, _) => generator.branching_fraction(),
                PartDensity::PhaseSpace => {
                    let channel = model.channel();
                    phase_space_integral(
                        model,
                        (
                            channel.pair().threshold(),
                            channel.b_mass() - model.lepton().mass(),
                        ),
                    )
                }
                _ => 1.0,
            };
            let factor = self
                .generated
                .get(index)
                .map_or(1.0, |decays| decays / integral());
            parts.push((density, factor));
        }
        Ok(Densities {
            model,
            parts,
            is_mixture: !self.generated.is_empty(),
        })
    }

    pub fn check(&self, model: &Model) -> Result<()> {
        for (source, density) in &self.parts {
            source.check_decay(model)?;
            if let SampleDensity::GeneratorLevel(sample) = density {
                sample.source().check_decay(model)?;
            }
            if let SampleDensity::Model(generator) = density
                && !generator.is_same_decay(model)
            {
                return Err(Error::input(format!(
                    "the accepted events differ from the data in their channel or lepton: {}",
                    Vec::from_iter(
                        generator.differences(model).into_iter().filter(|key| key
                            .starts_with("`channel`")
                            || key.starts_with("`lepton`"))
                    )
                    .join(", ")
                )));
            }
        }
        Ok(())
    }

    pub fn has_truth(&self) -> bool {
        self.parts
            .iter()
            .all(|(source, _)| source.options().truth.is_some())
    }

    /// Whether some density is computed from the events' variables, which must then be the true ones.
    pub fn takes_variables_as_true(&self) -> bool {
        !self.has_truth()
            && self
                .parts
                .iter()
                .any(|(_, density)| !matches!(density, SampleDensity::Column(_)))
    }

    /// Streams the events with the chunks that they come from, and returns what was read of each part.
    pub fn for_each(
        &self,
        model: &Model,
        observer: &dyn Observer,
        mut each: impl FnMut(&[Simulated], &Events) -> Result<()>,
    ) -> Result<Vec<InputSummary>> {
        let (mut rows, mut unphysical, mut inputs) = (0, 0, Vec::new());
        let densities = self.densities(model, observer)?;
        let (mut found, mut kept) = (Vec::new(), Vec::new());
        for (part, (source, generated)) in self.parts.iter().enumerate() {
            inputs.push(source.for_each_chunk(observer, |events| {
                let column = match generated {
                    SampleDensity::Column(name) => events.column(name),
                    _ => None,
                };
                let truths: Option<Vec<&[f64]>> = TRUE_VARIABLES
                    .iter()
                    .map(|name| events.column(name))
                    .collect();
                let of_row = |(row, event): (usize, &Event)| {
                    let weight = events.weights().map_or(1.0, |weights| weights[row]);
                    let given = truths.as_ref().map_or(*event, |all| Event {
                        q2: all[0][row],
                        m_dpi: all[1][row],
                        cos_theta: all[2][row],
                        cos_theta_l: all[3][row],
                        chi: all[4][row],
                    });
                    if given.q2.is_nan() {
                        return Ok(Simulated {
                            event: *event,
                            weight,
                            truth: None,
                            row,
                            part,
                        });
                    }
                    // The data keep their events outside phase space too.
                    let (q2, m_dpi) = model.nearest_physical(given.q2, given.m_dpi);
                    let truth = Event { q2, m_dpi, ..given };
                    let own = Some((part, column.map_or(0.0, |column| column[row])));
                    let density: f64 = densities
                        .of_parts(&truth, own)
                        .map(|local| local.density)
                        .sum();
                    match density > 0.0 && (weight / density).is_finite() {
                        true => Ok(Simulated {
                            event: if truths.is_some() { *event } else { truth },
                            weight,
                            truth: Some((truth, density)),
                            row,
                            part,
                        }),
                        false => Err(density),
                    }
                };
                let of_rows = events.as_slice().par_iter().enumerate().map(of_row);
                of_rows.collect_into_vec(&mut found);
                kept.clear();
                for (row, found) in found.iter().enumerate() {
                    match found {
                        Ok(simulated) => kept.push(*simulated),
                        Err(_) if column.is_none() => {}
                        Err(density) => {
                            return Err(Error::input(format!(
                                "accepted event {} has the density {density}",
                                rows + row + 1
                            )));
                        }
                    }
                }
                each(&kept, events)?;
                let is_outside = |event: &Event| {
                    (model.nearest_physical(event.q2, event.m_dpi).0 - event.q2).abs() > Q2_ROUNDING
                };
                if column.is_none() && truths.is_none() {
                    unphysical += events.iter().filter(is_outside).count();
                }
                rows += events.len();
                Ok(())
            })?);
        }
        if unphysical > 2 + rows / 1000 {
            let origin = self
                .parts
                .first()
                .and_then(|(source, _)| source.files().first())
                .map(|file| format!(" of {file}"))
                .unwrap_or_default();
            return Err(Error::input(format!(
                "{unphysical} of the {rows} accepted events{origin} have q² outside its physical range, so their variables are reconstructed ones. Taken as true, they would pull the fit towards the simulation's own model; name the true values with {accepted_truth}",
                accepted_truth = sample_setting("accepted_truth")
            )));
        }
        Ok(inputs)
    }
}
