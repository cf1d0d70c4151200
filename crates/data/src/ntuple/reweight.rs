//! Weights that take a sample to another model.

use super::annotate::Annotation;
use super::names::WEIGHT;
use super::phase_space::{phase_space, phase_space_integral};
use super::reweighted::{Reweighted, WeightSums};
use super::source::EventSource;
use super::summary::InputSummary;
use crate::generator_level::{Estimate, GeneratorLevel};
use crate::samples::generator_checks::{FEWEST_GENERATOR_EVENTS, LARGEST_GAP};
use rayon::prelude::*;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Event, Events};
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;
use semilep_io::provenance::format_attributes;
use semilep_physics::Model;
use semilep_physics::channel::Lepton;
use semilep_sampler::generator::Engine;
use std::path::Path;
use std::sync::Arc;

/// The distribution that a sample follows before it is reweighted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum SampleDensity {
    /// That of the model stored in the sample's files.
    Stored,
    /// That of this model.
    Model(Model),
    /// Flat four-body phase space.
    PhaseSpace,
    /// The probability density in (q², M, cosθ, cosθℓ, χ), in GeV⁻³, that this column gives each event.
    Column(String),
    /// That which is estimated from these decays of the same generator.
    GeneratorLevel(GeneratorLevel),
}

/// Weights from one distribution to a model.
///
/// A weight is the ratio of two probability densities, so its mean over the events in the model's
/// mass range is one. It is zero outside that range, and multiplies any weight that the event has.
/// Weights are computed in double precision on an engine's threads, whatever its backend.
#[derive(Clone, Debug)]
pub struct Reweighting {
    from: SampleDensity,
    to: Model,
    variations: bool,
    keep_luminosity: bool,
}

impl Reweighting {
    /// From a sample's distribution to the model `to`.
    pub fn new(from: SampleDensity, to: &Model) -> Self {
        Self {
            from,
            to: to.clone(),
            variations: false,
            keep_luminosity: false,
        }
    }

    /// Adds weights for one standard deviation up and down along each eigenvector of the form factors' covariance.
    pub fn form_factor_variations(mut self, yes: bool) -> Self {
        self.variations = yes;
        self
    }

    /// Uses the plain ratio of two models' rates, so that the yield follows the branching fraction.
    pub fn keep_luminosity(mut self, yes: bool) -> Self {
        self.keep_luminosity = yes;
        self
    }

    /// Copies the events, with all their columns and the new weights, to `output`, in flat memory.
    pub fn write(
        &self,
        source: &EventSource,
        output: &Path,
        overwrite: bool,
        engine: &Engine,
    ) -> Result<Reweighted> {
        let observer = engine.observer();
        let (source, mut scales) = self.prepare(source, observer)?;
        let mut attributes = format_attributes("semilep reweighted events");
        attributes.insert("model".to_owned(), self.to.to_toml().into());
        attributes.insert("reweighted_from".to_owned(), scales.origin().into());
        if let SampleDensity::Model(model) = &scales.from {
            attributes.insert("source_model".to_owned(), model.to_toml().into());
        }
        let annotation = Annotation {
            output,
            overwrite,
            names: scales.names(),
            attributes,
        };
        let input = annotation.write(&source, observer, |events| {
            engine.install(|| scales.weights(events))
        })?;
        let mut result = scales.outcome(input, observer);
        result.output = Some(output.display().to_string());
        Ok(result)
    }

    /// Keeps the weights in memory, for [`Reweighted::weights`].
    pub fn compute(&self, source: &EventSource, engine: &Engine) -> Result<Reweighted> {
        let observer = engine.observer();
        let (source, mut scales) = self.prepare(source, observer)?;
        let mut sets = vec![Vec::new(); scales.targets.len()];
        let input = source.for_each_chunk(observer, |events| {
            sets.iter_mut()
                .zip(engine.install(|| scales.weights(events))?)
                .for_each(|(set, more)| set.extend(more));
            Ok(())
        })?;
        let mut result = scales.outcome(input, observer);
        result.sets = sets;
        Ok(result)
    }

    fn prepare(
        &self,
        source: &EventSource,
        observer: &dyn Observer,
    ) -> Result<(EventSource, Scales)> {
        let from = match &self.from {
            SampleDensity::Stored => {
                SampleDensity::Model(source.model().cloned().ok_or_else(|| {
                    Error::input(format!(
                        "the input does not say how it was generated. \
                     Give {from_model} or {from_set}, {from_phase_space}, {from_generator_level}, or {from_density}",
 from_generator_level = setting("from_generator_level").to("FILE"),
                        from_model = setting("from_model"),
                        from_set = setting("from_set"),
                        from_phase_space = setting("from_phase_space"),
                        from_density = setting("from_density").to("COLUMN")
                    ))
                })?)
            }
            other => other.clone(),
        };
        if matches!(self.from, SampleDensity::Stored) && source.has_several_models() {
            return Err(Error::input(
                "the input files have different models; reweight them one by one",
            ));
        }
        source.check_decay(&self.to)?;
        let mut range = self.to.mass_range();
        let (mut source, mut rate_ratio, mut estimate) = (source.clone(), None, None);
        let from_integral = match &from {
            SampleDensity::Model(model) => {
                range = shared_range(model, &self.to, observer)?;
                rate_ratio = Some(integral(&self.to, range) / integral(model, range));
                integral(model, range)
            }
            _ if self.keep_luminosity => {
                return Err(Error::input(format!(
                    "{keep_luminosity} needs a sample from a model, since nothing else has a branching fraction",
                    keep_luminosity = setting("keep_luminosity")
                )));
            }
            SampleDensity::Column(name) => {
                source = source.with_options(|options| options.carry(name))?;
                1.0
            }
            SampleDensity::GeneratorLevel(sample) => estimate
                .insert(checked_estimate(sample, &self.to, observer)?)
                .share(range),
            _ => phase_space_integral(&self.to, range),
        };
        let mut models = vec![(WEIGHT.to_owned(), self.to.clone())];
        if self.variations {
            for (number, [up, down]) in (1..).zip(self.to.form_factor_variations()?) {
                models.push((format!("{WEIGHT}_ff{number}_up"), up));
                models.push((format!("{WEIGHT}_ff{number}_down"), down));
            }
        }
        let target = |(name, model): (String, Model)| {
            let scale = if self.keep_luminosity {
                1.0
            } else {
                from_integral / integral(&model, range)
            };
            Target { name, model, scale }
        };
        let targets = models.into_iter().map(target).collect();
        Ok((
            source.physical(),
            Scales {
                from,
                estimate,
                targets,
                range,
                rate_ratio,
                sums: WeightSums::default(),
            },
        ))
    }
}

/// Refuses a `sample` that cannot give the density over the mass range of the model `to`.
fn checked_estimate(
    sample: &GeneratorLevel,
    to: &Model,
    observer: &dyn Observer,
) -> Result<Arc<Estimate>> {
    let (estimate, masses) = (sample.estimate(to, observer)?, to.mass_range());
    let events = estimate.events(masses);
    if events < FEWEST_GENERATOR_EVENTS {
        return Err(Error::input(format!(
            "the generator-level sample has {events:.0} events in the model's mass range, and needs {FEWEST_GENERATOR_EVENTS}"
        )));
    }
    if let Some(alarm) = estimate.comparison(masses).bad_fit() {
        return Err(Error::input(alarm.to_string()));
    }
    let (mut total, mut missing) = (0.0, 0.0);
    for (event, volume) in estimate.points(masses, 1 << 16) {
        let (rate, local) = (volume * to.rate(&event), estimate.at(&event));
        (total, missing) = (
            total + rate,
            missing + rate * (1.0 - local.found / local.density),
        );
    }
    if missing > LARGEST_GAP * total {
        observer.warning(&format!(
            "{:.0}% of the new model's rate lies where the generator makes next to no events; the weights give the new model only where the sample has events",
            100.0 * missing / total
        ));
    }
    Ok(estimate)
}

fn integral(model: &Model, (low, high): (f64, f64)) -> f64 {
    model.branching_fractions(low, high).iter().sum()
}

/// The masses that both models cover. Weights cannot make events where the sample has none.
fn shared_range(from: &Model, to: &Model, observer: &dyn Observer) -> Result<(f64, f64)> {
    let (from_lepton, to_lepton) = (from.lepton(), to.lepton());
    let leptons = format!(
        "the sample has the lepton `{}` and the new model `{}`",
        from_lepton.name(),
        to_lepton.name()
    );
    if from.channel() != to.channel() {
        let (had, wanted) = (from.channel().name(), to.channel().name());
        return Err(Error::input(format!(
            "the sample has the channel `{had}` and the new model `{wanted}`; add {set}",
            set = setting("set").entry("channel", had)
        )));
    }
    if from_lepton != to_lepton {
        let advice = format!(
            "{} keeps the sample's",
            setting("set").entry("lepton", from_lepton.name())
        );
        if [from_lepton, to_lepton].contains(&Lepton::Tau) {
            return Err(Error::input(format!("{leptons}; {advice}")));
        }
        observer.warning(&format!("{leptons}. The weights change the five variables' distribution, not the lepton; {advice}"));
    }
    let ((from_low, from_high), (low, high)) = (from.mass_range(), to.mass_range());
    let ranges = format!(
        "the sample covers {from_low:.4} to {from_high:.4} GeV and the new model {low:.4} to {high:.4} GeV"
    );
    let shared = (low.max(from_low), high.min(from_high));
    if shared.0 >= shared.1 {
        return Err(Error::input(ranges));
    }
    if shared != (low, high) {
        observer.warning(&format!(
            "{ranges}; the weights give the new model only where the sample has events"
        ));
    }
    Ok(shared)
}

struct Target {
    name: String,
    model: Model,
    scale: f64,
}

/// The normalised densities on both sides, and the running sums of the main weight.
struct Scales {
    from: SampleDensity,
    estimate: Option<Arc<Estimate>>,
    targets: Vec<Target>,
    range: (f64, f64),
    rate_ratio: Option<f64>,
    sums: WeightSums,
}

impl Scales {
    fn outcome(&self, input: InputSummary, observer: &dyn Observer) -> Reweighted {
        Reweighted::new(
            input,
            self.origin(),
            self.names(),
            &self.sums,
            self.rate_ratio,
            observer,
        )
    }

    fn names(&self) -> Vec<String> {
        self.targets
            .iter()
            .map(|target| target.name.clone())
            .collect()
    }

    fn origin(&self) -> String {
        match &self.from {
            SampleDensity::Model(model) => match &model.differences(&self.targets[0].model)[..] {
                [] => "the same model".to_owned(),
                keys => format!("a model that differs in {}", keys.join(", ")),
            },
            SampleDensity::Column(name) => format!("the density in column `{name}`"),
            SampleDensity::GeneratorLevel(_) => {
                "the density of a generator-level sample".to_owned()
            }
            _ => "flat phase space".to_owned(),
        }
    }

    /// The event's weight over its density, or zero where the new model has no events.
    fn per_density(
        &self,
        (event, weight): (Event, f64),
        given: Option<f64>,
    ) -> std::result::Result<f64, f64> {
        let target = &self.targets[0].model;
        if !(self.range.0..=self.range.1).contains(&event.m_dpi) || weight == 0.0 {
            return Ok(0.0);
        }
        let density = match (&self.from, &self.estimate) {
            (_, Some(estimate)) => estimate.at(&event).density,
            (SampleDensity::Model(model), _) => model.rate(&event),
            (SampleDensity::Column(_), _) => given.unwrap_or(f64::NAN),
            _ => phase_space(target, event.q2, event.m_dpi),
        };
        let ratio = weight / density;
        // Rounding can put an event on an edge of phase space, where both densities vanish.
        match density > 0.0 && ratio.is_finite() {
            true => Ok(ratio),
            false if given.is_none() && target.rate(&event) == 0.0 => Ok(0.0),
            false => Err(density),
        }
    }

    fn weights(&mut self, events: &Events) -> Result<Vec<Vec<f64>>> {
        let given = match &self.from {
            SampleDensity::Column(name) => events.column(name),
            _ => None,
        };
        let weighted: Vec<(Event, f64)> = events.weighted().collect();
        let per_density = |(row, entry): (usize, &(Event, f64))| {
            self.per_density(*entry, given.map(|values| values[row]))
        };
        let outcomes: Vec<_> = weighted.par_iter().enumerate().map(per_density).collect();
        let checked = |(row, outcome): (usize, std::result::Result<f64, f64>)| {
            outcome.map_err(|density| {
                Error::input(format!(
                    "event {} (q2 = {}, m_dpi = {}) has the density {density}, so it cannot come from {}",
                    self.sums.events + row as u64 + 1,
                    weighted[row].0.q2,
                    weighted[row].0.m_dpi,
                    self.origin()
                ))
            })
        };
        let ratios = outcomes
            .into_iter()
            .enumerate()
            .map(checked)
            .collect::<Result<Vec<_>>>()?;
        let set = |target: &Target| {
            let weight = |(event, ratio): (&Event, &f64)| {
                if *ratio == 0.0 {
                    0.0
                } else {
                    target.scale * target.model.rate(event) * ratio
                }
            };
            events
                .as_slice()
                .par_iter()
                .zip(&ratios)
                .map(weight)
                .collect::<Vec<f64>>()
        };
        let sets: Vec<Vec<f64>> = self.targets.iter().map(set).collect();
        self.sums.add(&sets[0]);
        Ok(sets)
    }
}
