//! The unbinned fit of a sample's data, and of its toys.

use super::collect::{Collected, Collector, Origin};
use super::covariance::Covariance;
use super::diagnostics::examine;
use super::events::Curvature;
use super::floor::Floors;
use super::profile::{Profile, Scanned};
use crate::methods::diagnostics::FitDiagnostics;
use crate::methods::objective::{Estimator, Objective};
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::overlay::Prediction;
use crate::response::toy::{Toy, ToyGenerator};
use crate::response::waves::Parameters;
use semilep_core::error::{Error, Result};
use semilep_core::observer::{Observer, Silent};
use semilep_data::samples::Data;
use std::sync::Arc;

/// About 2.6 GB, or 4.2 GB with a massive lepton.
const MOST_EVENTS: u64 = 20_000_000;

pub(in crate::methods) struct Likelihood {
    dataset: Dataset,
    observed: Arc<Profile>,
    diagnostics: FitDiagnostics,
    floors: Floors,
}

fn profile(
    dataset: &Dataset,
    collected: Collected<'_>,
    scanned: Scanned,
    covariance: Option<Covariance>,
) -> Arc<Profile> {
    let scales = covariance.map_or_else(|| vec![1.0; collected.bins.len()], |all| all.scales);
    Arc::new(scanned.into_profile(
        collected.problem,
        &collected.bins,
        dataset.sample.bins.len(),
        &scales,
    ))
}

impl Likelihood {
    pub(in crate::methods) fn new(dataset: &Dataset, observer: &dyn Observer) -> Result<Self> {
        let sample = &dataset.sample;
        if sample
            .counts
            .sums
            .as_ref()
            .is_some_and(|sums| sums.events > MOST_EVENTS)
        {
            return Err(Error::input(format!(
                "the likelihood holds its events in memory, and takes {MOST_EVENTS} at most; the other methods take any number"
            )));
        }
        let mut collector = Collector::new(
            dataset,
            if sample.has_data() {
                Origin::Real
            } else {
                Origin::Expected
            },
        );
        if let Data::Expected(events) = sample.data {
            let pool = dataset.response.pool();
            for (bin, points) in pool.with(&pool.model_shares).enumerate() {
                points.for_each(|(event, share)| collector.push(bin, event, events * share));
            }
        } else {
            sample.for_each_chunk(observer, |events| {
                collector.add(events);
                Ok(())
            })?;
        }
        let collected = collector.finish(observer)?;
        let scanned = Scanned::new(&collected.problem)?;
        let examined = sample
            .has_data()
            .then(|| examine(dataset, &collected, &scanned.fit));
        let (covariance, diagnostics) = examined.transpose()?.unwrap_or_default();
        Ok(Self {
            observed: profile(dataset, collected, scanned, covariance),
            dataset: dataset.clone(),
            diagnostics,
            floors: Floors::default(),
        })
    }

    fn waves(&self, phases: &[Phasor]) -> Vec<Parameters> {
        let mut waves = self.dataset.model_waves(phases);
        if self.dataset.sample.has_data() {
            self.observed.fit_waves(phases, &mut waves);
        }
        waves
    }
}

impl Estimator for Likelihood {
    fn observed(&self) -> Arc<dyn Objective> {
        self.observed.clone()
    }

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        self.dataset.event_toys(&self.waves(phases))
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::of_waves(&self.dataset, self.waves(phases))]
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        let mut collector = Collector::of_toy(&self.dataset, &self.floors);
        collector.add(&toy.events);
        let collected = collector.finish(&Silent)?;
        let (problem, scanned) = (&collected.problem, Scanned::new(&collected.problem)?);
        let weighted = problem.bins.iter().any(|bin| !bin.unit_weights);
        let covariance =
            weighted.then(|| Covariance::new(problem, &scanned.fit, |_| Curvature::zeros()));
        Ok(profile(
            &self.dataset,
            collected,
            scanned,
            covariance.flatten(),
        ))
    }

    fn diagnostics(&self) -> Vec<FitDiagnostics> {
        vec![self.diagnostics.clone()]
    }
}
