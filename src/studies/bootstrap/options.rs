//! The settings of a study, and its two sources of events.

use super::ladder;
use super::result::Convergence;
use super::run::{Consumer, Run, check_size};
use crate::analyzer::Analyzer;
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_core::spelling::setting;
use semilep_data::ntuple::EventSource;
use semilep_data::settings::Method;
use semilep_fit::response::Response;
use semilep_physics::Model;
use semilep_sampler::generator::{Engine, Generator};
use std::sync::Arc;

/// Two sizes of group, with at least two groups each, are needed for a slope.
const REPLICAS: std::ops::RangeInclusive<u64> = 4 * ladder::SMALLEST_GROUP..=100_000_000;

/// Each batch of replicas generates the events again.
const MOST_EVENTS: u64 = 100_000_000_000;

/// The settings of a study of the bootstrap's convergence.
#[derive(Clone, Debug)]
pub struct BootstrapOptions {
    model: Model,
    bins: Option<MassBins>,
    replicas: u64,
    precision: f64,
    seed: u64,
}

impl Default for BootstrapOptions {
    fn default() -> Self {
        Self {
            model: Model::default(),
            bins: None,
            replicas: 10_000,
            precision: 0.01,
            seed: 1,
        }
    }
}

impl BootstrapOptions {
    /// The model of generated events. Files that carry their own keep it.
    pub fn model(self, model: Model) -> Self {
        Self { model, ..self }
    }

    /// The mass bins; by default those of an analysis.
    pub fn bins(self, bins: MassBins) -> Self {
        Self {
            bins: Some(bins),
            ..self
        }
    }

    /// The number of replicas, and of toys; 10⁴ by default.
    pub fn replicas(self, replicas: u64) -> Self {
        Self { replicas, ..self }
    }

    /// The relative precision of an error for which to say how many replicas it needs; 0.01 by default.
    pub fn precision(self, precision: f64) -> Self {
        Self { precision, ..self }
    }

    /// The seed of the events, the replicas and the toys.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Resamples this many generated events: 10¹¹ at most, and 10¹⁵ over the number of replicas.
    pub fn generated(&self, events: u64, engine: &Engine) -> Result<Convergence> {
        let response = self.checked(&self.model, engine)?;
        if events > MOST_EVENTS {
            return Err(Error::input(format!(
                "{events_setting} can be {MOST_EVENTS:e} at most, not {events}",
                events_setting = setting("events")
            )));
        }
        check_size(events, self.replicas)?;
        // Every pass must get its events from the same backend.
        engine.expect_weights(events, self.replicas);
        let generator = Generator::new(&self.model, self.seed, engine)?;
        let stream = |consume: Consumer| {
            generator
                .stream(0..events, |block| consume(&block.iter().collect()))
                .map(drop)
        };
        Run {
            replicas: self.replicas,
            precision: self.precision,
            seed: self.seed,
            response: &response,
            engine,
            stream: &stream,
            weighted: false,
            follows_model: true,
        }
        .finish()
    }

    /// Resamples a user's events, with or without weights.
    pub fn events(&self, source: &EventSource, engine: &Engine) -> Result<Convergence> {
        let response = self.checked(source.model().unwrap_or(&self.model), engine)?;
        let input = std::cell::OnceCell::new();
        let stream = |consume: Consumer| {
            // The files' warnings are worth giving once.
            let observer = if input.get().is_none() {
                engine.observer()
            } else {
                &semilep_core::observer::Silent
            };
            let summary = source.for_each_chunk(observer, consume)?;
            input.get_or_init(|| summary);
            Ok(())
        };
        let weighted = source.is_weighted();
        let follows_model = source.model().is_some() && !weighted;
        let result = Run {
            replicas: self.replicas,
            precision: self.precision,
            seed: self.seed,
            response: &response,
            engine,
            stream: &stream,
            weighted,
            follows_model,
        }
        .finish()?;
        Ok(Convergence {
            input: input.into_inner(),
            ..result
        })
    }

    fn checked(&self, model: &Model, engine: &Engine) -> Result<Arc<Response>> {
        if !REPLICAS.contains(&self.replicas) {
            return Err(Error::input(format!(
                "a study of convergence needs {} to {} replicas, not {}",
                REPLICAS.start(),
                REPLICAS.end(),
                self.replicas
            )));
        }
        if !(1e-6..1.0).contains(&self.precision) {
            return Err(Error::input(format!(
                "the precision is a share between 1e-6 and 1, such as 0.01, not {}",
                self.precision
            )));
        }
        let mut analyzer = Analyzer::new().method(Method::Ratio).model(model.clone());
        analyzer.spec.settings.bins = self.bins.clone();
        Ok(analyzer
            .spec
            .resolve()?
            .datasets(&[], engine)?
            .remove(0)
            .response)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_sampler::generator::Backend;
    use semilep_sampler::generator::testing::counting_runs;

    #[test]
    fn a_card_does_not_wait_for_each_chunk_of_rows() {
        let cpu = Engine::new(Backend::Cpu).unwrap();
        let events = Generator::new(&Model::default(), 1, &cpu)
            .unwrap()
            .events(0..400_000);
        let (engine, runs) = counting_runs();
        let options = BootstrapOptions::default().replicas(64);
        options.events(&events.unwrap().into(), &engine).unwrap();
        // One for each of the eight sample sizes, and one more within the last; the rows come in 49 chunks.
        assert_eq!(runs(), 9);
    }
}
