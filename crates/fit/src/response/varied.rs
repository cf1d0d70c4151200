//! What the nuisance parameters do to a sample: a factor on each cell of each part of its prediction.

use super::dataset::Dataset;
use super::jackknife::steady_variable;
use super::overlay::Prediction;
use super::shape::Shape;
use super::tally::{Part, Rate, Rows, Summing, Tally};
use semilep_core::error::{Error, Result};
use semilep_core::observer::{Observer, WithoutWarnings};
use semilep_data::checks::Alarm;
use semilep_data::ntuple::InputSummary;
use semilep_data::samples::SampleInput;
use std::collections::BTreeMap;

/// A nuisance parameter, with a sample as it is at +1 and at −1. One side is enough.
#[derive(Clone)]
pub struct VariedSample {
    pub parameter: String,
    pub sides: [Option<SampleInput>; 2],
}

/// The factors on the cells of each part that changes.
pub(crate) type SideFactors = BTreeMap<Part, Vec<f64>>;

#[derive(Default)]
pub(crate) struct CellFactors {
    pub(crate) names: Vec<String>,
    /// That of the S wave for which they were found.
    pub(crate) shape: Shape,
    /// For each parameter, those of the sides that it has.
    pub(crate) parameters: Vec<[Option<SideFactors>; 2]>,
    /// For each parameter, the factor of each side on the signal's efficiency. The cells' factors leave it out.
    pub(crate) efficiencies: Vec<[Option<f64>; 2]>,
    /// What the varied inputs have shown.
    pub(crate) alarms: Vec<Alarm>,
}

/// A sample under every nuisance parameter of its measurement, in their order.
pub struct SampleVariations {
    nominal: SampleInput,
    varied: Vec<VariedSample>,
}

/// A side of a parameter, as far as it changes one set of [`Rows`].
struct Change<'a> {
    parameter: usize,
    side: usize,
    /// Unless they are the nominal ones.
    rows: Option<Rows<'a>>,
    /// The factor on a background's stated yield or scale.
    stated: f64,
    tally: Tally,
}

impl SampleVariations {
    /// It makes the `nominal` sources carry all weights that are varied, so that one pass reads them.
    pub fn new(nominal: &mut SampleInput, varied: Vec<VariedSample>) -> Result<Self> {
        let variations = Self {
            nominal: nominal.clone(),
            varied,
        };
        for (at, rows) in Rows::of(&variations.nominal).into_iter().enumerate() {
            let mut weights = Vec::new();
            for weight in variations
                .inputs()
                .filter_map(|input| Rows::of(input)[at].other_weight(rows))
            {
                weights.extend((!weights.contains(&weight)).then_some(weight));
            }
            let sources = match rows {
                Rows::Background(index, _) => vec![&mut nominal.backgrounds[index].source],
                Rows::Simulated(_) => {
                    let parts = nominal
                        .simulation
                        .iter_mut()
                        .flat_map(|simulation| &mut simulation.parts);
                    parts.map(|(source, _)| source).collect()
                }
            };
            for source in sources {
                *source = source.with_other_weights(weights.clone())?;
            }
        }
        Ok(variations)
    }

    pub fn inputs(&self) -> impl Iterator<Item = &SampleInput> {
        self.varied
            .iter()
            .flat_map(|varied| varied.sides.iter().flatten())
    }

    /// The sides that change the rows with the index `at` among [`Rows::all`].
    fn changes(&self, at: usize, summing: &Summing<'_>) -> Result<Vec<Change<'_>>> {
        let (nominal, mut changes) = (Rows::of(&self.nominal)[at], Vec::new());
        for (parameter, varied) in self.varied.iter().enumerate() {
            for (side, input) in varied.sides.iter().enumerate() {
                let Some(input) = input else { continue };
                let (rows, mut stated, mut rate) = (Rows::of(input)[at], 1.0, None);
                if let Rows::Background(index, _) = rows {
                    let [after, before] =
                        [input, &self.nominal].map(|of| of.backgrounds[index].events);
                    stated = after
                        .zip(before)
                        .filter(|(_, before)| *before > 0.0)
                        .map_or(1.0, |(after, before)| after / before);
                } else if input.model != self.nominal.model {
                    rate = Some(summing.rate.varied(&input.model, summing.response)?);
                }
                let other_rows = (!rows.are_those_of(nominal)).then_some(rows);
                let sources = other_rows.and_then(Rows::source).zip(nominal.source());
                let tally = Tally {
                    weight: rows.other_weight(nominal),
                    rate,
                    variable: sources.map_or(0, |(ours, theirs)| {
                        steady_variable(ours.options(), theirs.options())
                    }),
                    ..Tally::default()
                };
                if other_rows.is_some()
                    || stated != 1.0
                    || tally.weight.is_some()
                    || tally.rate.is_some()
                {
                    changes.push(Change {
                        parameter,
                        side,
                        rows: other_rows,
                        stated,
                        tally,
                    });
                }
            }
        }
        Ok(changes)
    }

    /// Adds the factors of the `changes` to the sample's `rows`.
    fn add_factors(
        &self,
        rows: Rows<'_>,
        mut changes: Vec<Change<'_>>,
        summing: &Summing<'_>,
        found: &mut CellFactors,
    ) -> Result<()> {
        let of_variable = |change: &Change<'_>| {
            let variable = change.tally.variable;
            (
                variable,
                Tally {
                    variable,
                    ..Tally::default()
                },
            )
        };
        let mut nominal = BTreeMap::from_iter(changes.iter().map(of_variable));
        let of_same_rows = changes.iter_mut().filter(|change| change.rows.is_none());
        summing.pass(
            rows,
            &mut Vec::from_iter(
                of_same_rows
                    .map(|change| &mut change.tally)
                    .chain(nominal.values_mut()),
            ),
        )?;
        let groupings = summing.cells.groupings();
        for Change {
            parameter,
            side,
            rows,
            stated,
            mut tally,
        } in changes
        {
            let place = format!("systematic `{}`", self.varied[parameter].parameter);
            let read = rows
                .map(|rows| summing.pass(rows, &mut [&mut tally]))
                .transpose();
            let read = read.map_err(|error| match error {
                Error::Input(cause) => Error::input(format!("{place}: {cause}")),
                other => other,
            })?;
            let of_files = read
                .iter()
                .flatten()
                .flat_map(InputSummary::alarms)
                .cloned();
            found.alarms.extend(
                of_files
                    .chain(tally.check.alarm())
                    .map(|alarm| alarm.within(&place)),
            );
            let before = &nominal[&tally.variable].sums;
            let growth = |part| Some(tally.sums.get(&part)?.total() / before.get(&part)?.total());
            if let Some(growth) = growth(Part::Signal) {
                found.efficiencies[parameter][side] = Some(growth);
            }
            for (&part, sums) in before {
                let total = match part {
                    Part::Signal => growth(part).filter(|growth| *growth > 0.0).map(|_| 1.0),
                    // These follow the signal, whose size is free.
                    Part::Simulated(_) => {
                        Some(growth(part).unwrap_or(0.0) / growth(Part::Signal).unwrap_or(1.0))
                    }
                    Part::Background(index) if self.nominal.backgrounds[index].has_scale => {
                        Some(stated * growth(part).unwrap_or(0.0))
                    }
                    Part::Background(_) => {
                        growth(part).filter(|growth| *growth > 0.0).map(|_| stated)
                    }
                };
                let total = total.ok_or_else(|| {
                    let empty = || "it leaves no events within the mass bins".to_owned();
                    let cause = tally
                        .check
                        .alarm()
                        .map_or_else(empty, |alarm| alarm.as_failed());
                    Error::input(format!(
                        "{place}: in sample `{}` {cause}",
                        summing.sample.name
                    ))
                })?;
                let mut factors = sums.factors_to(
                    tally.sums.get(&part).unwrap_or(sums),
                    summing.cells,
                    &groupings,
                );
                factors.iter_mut().for_each(|factor| *factor *= total);
                if factors.iter().any(|factor| (factor - 1.0).abs() > 1e-12) {
                    found.parameters[parameter][side]
                        .get_or_insert_default()
                        .insert(part, factors);
                }
            }
        }
        Ok(())
    }

    /// The factors in the cells of a `dataset`, for the signal of this `fit`.
    pub(crate) fn factors(
        &self,
        dataset: &Dataset,
        fit: &Prediction,
        observer: &dyn Observer,
    ) -> Result<CellFactors> {
        let Dataset {
            sample, response, ..
        } = dataset;
        let Some(folding) = &response.folding else {
            return Ok(CellFactors::default());
        };
        let unchanged = |varied: &VariedSample| {
            varied
                .sides
                .each_ref()
                .map(|side| side.as_ref().map(|_| SideFactors::new()))
        };
        let mut found = CellFactors {
            names: self
                .varied
                .iter()
                .map(|varied| varied.parameter.clone())
                .collect(),
            shape: fit.shape.clone(),
            parameters: self.varied.iter().map(unchanged).collect(),
            efficiencies: self
                .varied
                .iter()
                .map(|varied| {
                    varied
                        .sides
                        .each_ref()
                        .map(|side| side.as_ref().map(|_| 1.0))
                })
                .collect(),
            alarms: Vec::new(),
        };
        let summing = Summing {
            sample,
            response,
            cells: &folding.cells,
            rate: Rate {
                amplitudes: response.amplitudes().clone(),
                waves: fit.waves.clone(),
                shape: fit.shape.clone(),
            },
            observer: WithoutWarnings(observer),
        };
        let backgrounds = sample
            .backgrounds
            .iter()
            .map(|background| &background.source);
        for (at, rows) in Rows::all(sample.simulation.as_ref(), backgrounds)
            .into_iter()
            .enumerate()
        {
            let changes = self.changes(at, &summing)?;
            if !changes.is_empty() {
                self.add_factors(rows, changes, &summing, &mut found)?;
            }
        }
        Ok(found)
    }
}
