//! The two methods that count signs: `ratio` and `asymmetry`.

use super::asymmetry::AsymmetryChi2;
use super::interference::fitted_waves;
use super::objective::{Estimator, Objective};
use super::ratio::ratio_chi2;
use crate::response::Dataset;
use crate::response::binning::Phasor;
use crate::response::overlay::Prediction;
use crate::response::toy::{Toy, ToyGenerator};
use crate::response::waves::Parameters;
use semilep_core::error::Result;
use semilep_data::samples::observables::Observables;
use semilep_data::settings::Method;
use std::sync::{Arc, OnceLock};

pub(super) struct Signs {
    dataset: Dataset,
    chi2: fn(&Observables) -> Arc<dyn Objective>,
    expected: OnceLock<Observables>,
}

impl Signs {
    pub(super) fn new(dataset: &Dataset, method: Method) -> Self {
        Self {
            dataset: dataset.clone(),
            chi2: match method {
                Method::Ratio => |asymmetries| Arc::new(ratio_chi2(asymmetries)),
                _ => |asymmetries| Arc::new(AsymmetryChi2::new(asymmetries)),
            },
            expected: OnceLock::new(),
        }
    }

    fn waves(&self, phases: &[Phasor]) -> Vec<Parameters> {
        let dataset = &self.dataset;
        let expected = || {
            self.expected
                .get_or_init(|| dataset.response.expected().observables())
        };
        fitted_waves(
            dataset,
            &dataset.sample.counts.asymmetries,
            expected,
            phases,
        )
    }
}

impl Estimator for Signs {
    fn observed(&self) -> Arc<dyn Objective> {
        (self.chi2)(&self.dataset.sample.counts.asymmetries)
    }

    fn toy_generator(&self, phases: &[Phasor]) -> Result<ToyGenerator> {
        Ok(self.dataset.cell_toys(&self.waves(phases)))
    }

    fn predictions(&self, phases: &[Phasor]) -> Vec<Prediction> {
        vec![Prediction::of_waves(&self.dataset, self.waves(phases))]
    }

    fn of_toy(&self, toy: &Toy) -> Result<Arc<dyn Objective>> {
        Ok((self.chi2)(&self.dataset.asymmetries_of(toy)))
    }
}
