//! Simulated events that passed the selection, and the density with which they were generated.

use crate::error::{Error, Result};
use crate::events::Event;
use crate::ntuple::{EventSource, SampleDensity, phase_space};
use crate::observer::Observer;
use crate::physics::Model;

/// In GeV². It allows for f32, and for a generator's own masses of the B and the lepton.
const Q2_ROUNDING: f64 = 0.02;

#[derive(Clone, Debug)]
pub(crate) struct Simulation {
    /// One part for each model that generated some of the events.
    parts: Vec<(EventSource, SampleDensity)>,
}

/// Reads `phase-space`, `column:NAME`, or else the path of a model file.
impl std::str::FromStr for SampleDensity {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.strip_prefix("column:") {
            Some(name) => Ok(Self::Column(name.to_owned())),
            None if text == "phase-space" => Ok(Self::PhaseSpace),
            None => Model::from_file(text, &[]).map(Self::Model),
        }
    }
}

impl Simulation {
    pub(crate) fn new(source: &EventSource, density: SampleDensity) -> Result<Self> {
        let own_model = |source: EventSource| {
            let model = source.model().cloned().ok_or_else(|| {
                Error::input("the accepted events do not name the model that generated them; give ‹accepted_from›, or ‹joint_accepted_from› for a second sample")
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

    pub(super) fn check(&self, model: &Model) -> Result<()> {
        for (source, density) in &self.parts {
            source.check_decay(model)?;
            if let SampleDensity::Model(own) = density
                && !own.is_same_decay(model)
            {
                return Err(Error::input(format!(
                    "the accepted events differ from the data in their channel or lepton: {}",
                    own.differences(model).join(", ")
                )));
            }
        }
        Ok(())
    }

    /// Whether some density is computed from the events' variables, which must then be the true ones.
    pub(crate) fn takes_variables_as_true(&self) -> bool {
        self.parts
            .iter()
            .any(|(_, density)| !matches!(density, SampleDensity::Column(_)))
    }

    /// Streams each event with the phase space that it stands for: its weight over its density.
    /// Returns their number.
    pub(crate) fn for_each(
        &self,
        model: &Model,
        observer: &dyn Observer,
        mut each: impl FnMut(&Event, f64),
    ) -> Result<u64> {
        let (mut row, mut unphysical) = (0, 0);
        for (source, generated) in &self.parts {
            source.for_each_chunk(observer, |events| {
                let column = match generated {
                    SampleDensity::Column(name) => events.column(name),
                    _ => None,
                };
                for (index, (event, weight)) in events.weighted().enumerate() {
                    row += 1;
                    // The data keep their events outside phase space too.
                    let (q2, m_dpi) = model.nearest_physical(event.q2, event.m_dpi);
                    unphysical +=
                        u64::from(column.is_none() && (q2 - event.q2).abs() > Q2_ROUNDING);
                    let event = Event { q2, m_dpi, ..event };
                    let density = match (generated, column) {
                        (SampleDensity::Model(own), _) => own.rate(&event),
                        (_, Some(column)) => column[index],
                        _ => phase_space(model, event.q2, event.m_dpi),
                    };
                    if density > 0.0 && (weight / density).is_finite() {
                        each(&event, weight / density);
                    } else if column.is_some() {
                        return Err(Error::input(format!(
                            "accepted event {row} has the density {density}"
                        )));
                    }
                }
                Ok(())
            })?;
        }
        if unphysical > 2 + row / 1000 {
            return Err(Error::input(format!(
                "{unphysical} of the {row} accepted events have q² outside its physical range, so their variables are reconstructed ones. Taken as true, they would pull the fit towards the simulation's own model; give the density at the true values with ‹accepted_from=column:NAME›"
            )));
        }
        Ok(row)
    }
}
