//! Reads every sample of a measurement in the same way, with the same checks.

use super::binned::{Binned, Values};
use super::cell_sums::{CellSums, observables_of_yields};
use super::combinations;
use super::input::{DataInput, SampleInput};
use super::mass_range::{bins_for, clear_of_d_star, covering};
use super::mismatch::Mismatch;
use super::observables::{Observables, Projectors};
use super::replicas;
use super::sample::{Counts, Data, Sample};
use crate::ntuple::EventSource;
use crate::settings::Settings;
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_core::observer::WithoutWarnings;
use semilep_physics::Model;
use semilep_sampler::generator::Engine;

pub const MOST_SAMPLES: usize = 64;

/// Any number of samples that share δ₀(M). The first one's bins and model frame the results.
#[derive(Clone, Debug)]
pub struct Measurement {
    pub samples: Vec<Sample>,
    /// About its description. Each source of events keeps its own.
    pub warnings: Vec<String>,
}

impl Measurement {
    pub fn read(inputs: &[SampleInput], settings: &Settings, engine: &Engine) -> Result<Self> {
        combinations::check_together(settings, inputs)?;
        let mut samples: Vec<Sample> = Vec::new();
        for input in inputs {
            let (name, model) = (&input.name, input.model.coherent());
            let shared = samples.first().map(|first| &first.bins);
            let bins_of = |model: &Model| match shared {
                Some(bins) => bins_for(model, Some(&clear_of_d_star(model, bins)?)),
                None => bins_for(model, settings.bins.as_ref()),
            };
            let reader = Reader {
                input,
                settings,
                engine,
            };
            let sample = reader
                .sample(model, &bins_of)
                .map_err(|error| match error {
                    Error::Input(cause) if inputs.len() > 1 => {
                        Error::input(format!("sample `{name}`: {cause}"))
                    }
                    other => other,
                })?;
            samples.push(sample);
        }
        let incoherent = inputs.iter().any(|input| !input.model.is_coherent()).then(|| {
            "the model has `interference` = false, which is for simulation; fits and their toys let the waves interfere".to_owned()
        });
        Ok(Self {
            samples,
            warnings: Vec::from_iter(incoherent),
        })
    }
}

struct Reader<'a> {
    input: &'a SampleInput,
    settings: &'a Settings,
    engine: &'a Engine,
}

impl Reader<'_> {
    fn sample(&self, model: Model, bins_of: &dyn Fn(&Model) -> Result<MassBins>) -> Result<Sample> {
        let sample = |bins| self.without_data(model.clone(), bins);
        match &self.input.data {
            None => sample(bins_of(&model)?),
            Some(DataInput::Binned(binned)) => {
                let bins = match &binned.bins {
                    Some(stated) if binned.is_at_points() => stated.clone(),
                    Some(stated) => bins_for(&model, Some(stated))?,
                    None => bins_of(&model)?,
                };
                with_binned(sample(bins)?, binned)
            }
            Some(DataInput::Likelihoods(files)) => Ok(Sample {
                data: Data::Likelihoods(files.clone()),
                tables: files.iter().map(|file| file.path.clone()).collect(),
                ..sample(files[0].bins.clone())?
            }),
            Some(DataInput::Events(source)) => {
                let read = self.with_events(sample(bins_of(&model)?)?, source)?;
                // Events below the model's range can bring the D* peak into the first bin.
                match bins_of(&read.model)? {
                    bins if bins == read.bins => Ok(read),
                    bins => self.with_events(sample(bins)?, source),
                }
            }
        }
    }

    fn without_data(&self, model: Model, bins: MassBins) -> Result<Sample> {
        let SampleInput {
            simulation,
            backgrounds,
            ..
        } = self.input;
        let backgrounds = backgrounds.iter().map(|background| {
            background.read(&model, &bins, &WithoutWarnings(self.engine.observer()))
        });
        Ok(Sample {
            name: self.input.name.clone(),
            waves: self.settings.waves(),
            data: Data::Expected(0.0),
            counts: Counts::given(Observables::new(
                vec![None; bins.len()],
                Projectors::OF_SIGNS,
            )),
            simulation: simulation.clone(),
            backgrounds: backgrounds.collect::<Result<_>>()?,
            capabilities: self.settings.method().capabilities(),
            size: self.input.size,
            discriminant: self.input.discriminant.clone(),
            plots: self.input.plots.clone(),
            tables: Vec::new(),
            alarms: Vec::new(),
            model,
            bins,
        })
    }

    /// Checks the events and sums them in the sign cells. A method that needs more streams them again.
    fn with_events(&self, mut sample: Sample, source: &EventSource) -> Result<Sample> {
        let (observer, bins) = (self.engine.observer(), &sample.bins);
        let (mut sums, mut mismatch, mut total) =
            (CellSums::new(bins.len()), Mismatch::default(), 0.0);
        let summary = source.for_each_chunk(&WithoutWarnings(observer), |events| {
            sums.add(events, bins);
            mismatch.add(events);
            total += events
                .weights()
                .map_or(events.len() as f64, |weights| weights.iter().sum());
            Ok(())
        })?;
        let of_model = [
            mismatch.wrong_channel(&sample.model),
            mismatch.tau_lepton(&sample.model, source, &summary),
        ];
        sample.alarms.extend(of_model.into_iter().flatten());
        // A mistake that a check has found is the likelier cause of any of these.
        let refuse = |cause: String| {
            self.settings.allow.admit(&summary.audit.alarms)?;
            Err(Error::Input(cause))
        };
        let (events, edges) = (sums.events, bins.edges());
        if events == 0 {
            return refuse(format!(
                "no event lies within the mass bins, which run from {} to {} GeV",
                edges[0],
                edges[bins.len()]
            ));
        }
        let subtracted: f64 = sample
            .backgrounds
            .iter()
            .filter_map(|background| background.events)
            .sum();
        if !sample.backgrounds.is_empty() && !(0.0..total).contains(&subtracted) {
            return refuse(format!(
                "the background yield must be from 0 to less than the data's {total}, not {subtracted}"
            ));
        }
        // The sample has no data yet, so these are the backgrounds.
        sample.for_each_chunk(observer, |events| {
            sums.add(events, bins);
            Ok(())
        })?;
        if sums.totals.iter().all(|bin| bin.weights <= 0.0) {
            return refuse("the weights add up to zero or less in every mass bin".to_owned());
        }
        sample.model = covering(&sample.model, sums.masses, bins)?.unwrap_or(sample.model);
        sample.data = Data::Events(source.clone(), Box::new(summary));
        let mut counts = Counts::of(sums.clone(), events as f64, "exact covariance");
        if let Some(count) = self.settings.replicas {
            let covariances =
                replicas::covariance(&sample, &sums, count, self.settings.seed(), self.engine)?;
            counts.asymmetries.set_covariances(&covariances);
            counts.errors = format!("covariance from {count} bootstrap replicas");
        }
        sums.allow_for_heavy_weights(&mut counts.asymmetries);
        Ok(Sample { counts, ..sample })
    }
}

fn with_binned(sample: Sample, binned: &Binned) -> Result<Sample> {
    let bins = &sample.bins;
    let covariance = binned.checked_covariance(bins.len())?;
    let (data, counts) = match &binned.values {
        Values::Asymmetries(values) => {
            let means: Vec<_> = values.iter().copied().map(Some).collect();
            (
                Data::Asymmetries,
                Counts::given(Observables::correlated(&means, covariance)),
            )
        }
        Values::Yields(yields) => (
            Data::Asymmetries,
            Counts {
                events: Some(yields.as_flattened().iter().sum()),
                cells: Some(yields.clone()),
                ..Counts::given(observables_of_yields(yields, &covariance))
            },
        ),
        Values::Phases(phases) => {
            let threshold = sample.model.channel().pair().threshold();
            (
                Data::Phases(phases.checked(covariance, threshold)?),
                sample.counts.clone(),
            )
        }
    };
    if !counts.asymmetries.is_jointly_regular() {
        return Err(Error::input(
            "the covariance of the asymmetries is not positive definite across the mass bins",
        ));
    }
    let wider = covering(
        &sample.model,
        (f64::INFINITY, bins.edges()[bins.len()]),
        bins,
    )?;
    Ok(Sample {
        model: wider.unwrap_or(sample.model),
        data,
        counts,
        tables: binned.files.clone(),
        ..sample
    })
}
