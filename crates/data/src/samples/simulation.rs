//! Simulated events that passed the selection, and the density with which they were generated.

use crate::ntuple::names::TRUE_VARIABLES;
use crate::ntuple::{EventSource, InputSummary, SampleDensity, phase_space};
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::observer::Observer;
use semilep_core::spelling::sample_setting;
use semilep_physics::Model;
use semilep_physics::model::tabulated::TabulatedRate;

/// In GeV². It allows for f32, and for a generator's own masses of the B and the lepton.
const Q2_ROUNDING: f64 = 0.02;

#[derive(Clone, Debug)]
pub struct Simulation {
    /// One part for each model that generated some of the events.
    pub parts: Vec<(EventSource, SampleDensity)>,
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
}

impl SampleDensity {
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
        Ok(Self { parts })
    }

    pub fn check(&self, model: &Model) -> Result<()> {
        for (source, density) in &self.parts {
            source.check_decay(model)?;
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
        for (source, generated) in &self.parts {
            let rate = match generated {
                SampleDensity::Model(generator) => Some(TabulatedRate::new(generator)),
                _ => None,
            };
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
                        return Ok(Some(Simulated {
                            event: *event,
                            weight,
                            truth: None,
                            row,
                        }));
                    }
                    // The data keep their events outside phase space too.
                    let (q2, m_dpi) = model.nearest_physical(given.q2, given.m_dpi);
                    let truth = Event { q2, m_dpi, ..given };
                    let density = match (&rate, column) {
                        (Some(rate), _) => rate.at(&truth),
                        (_, Some(column)) => column[row],
                        _ => phase_space(model, q2, m_dpi),
                    };
                    match density > 0.0 && (weight / density).is_finite() {
                        true => Ok(Some(Simulated {
                            event: if truths.is_some() { *event } else { truth },
                            weight,
                            truth: Some((truth, density)),
                            row,
                        })),
                        false if column.is_none() => Ok(None),
                        false => Err(Error::input(format!(
                            "accepted event {} has the density {density}",
                            rows + row + 1
                        ))),
                    }
                };
                let found: Vec<_> = events
                    .as_slice()
                    .par_iter()
                    .enumerate()
                    .map(of_row)
                    .collect();
                each(
                    &found
                        .into_iter()
                        .filter_map(Result::transpose)
                        .collect::<Result<Vec<_>>>()?,
                    events,
                )?;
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
