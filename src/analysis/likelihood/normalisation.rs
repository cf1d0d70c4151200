//! Where the likelihood's integrals come from: exact rules, the toy detector, or a user's events.

use super::LikelihoodOptions;
use super::sample::Norm;
use crate::analysis::points::{FOR_RATE, Orders, Point, Pool, integrate};
use crate::analysis::waves::{Template, Waves};
use crate::error::{Error, Result};
use crate::events::Event;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Acceptance {
    Ideal,
    /// The efficiency and the background of the model's detector.
    OfModel,
    /// A user's accepted events.
    Simulated,
}

pub(super) struct Normalisation {
    pub(super) template: Template,
    /// What a fit assumes, whatever the toys pass through.
    pub(super) acceptance: Acceptance,
    pool: OnceLock<Pool>,
    exact: OnceLock<Vec<Norm>>,
    of_pool: OnceLock<Vec<Norm>>,
}

impl Normalisation {
    pub(super) fn new(template: Template, options: &LikelihoodOptions) -> Result<Self> {
        let pool = OnceLock::new();
        let acceptance = match (&options.accepted, template.model.detector()) {
            (Some(_), Some(_)) => {
                return Err(Error::input(
                    "the acceptance is given twice, by accepted events and by the model's [detector]",
                ));
            }
            (_, None) if options.ignore_detector => {
                return Err(Error::input("the model has no [detector] to ignore"));
            }
            (Some(accepted), None) => {
                let volumes = accepted.volumes(&template.model)?;
                pool.get_or_init(|| Pool::of_accepted(&template, volumes.into_iter()));
                Acceptance::Simulated
            }
            (None, Some(_)) if !options.ignore_detector => Acceptance::OfModel,
            (None, _) => Acceptance::Ideal,
        };
        Ok(Self {
            template,
            acceptance,
            pool,
            exact: OnceLock::new(),
            of_pool: OnceLock::new(),
        })
    }

    /// The events of toys.
    pub(super) fn pool(&self) -> &Pool {
        self.pool.get_or_init(|| Pool::of_model(&self.template))
    }

    pub(super) fn amplitudes(&self) -> usize {
        1 + usize::from(self.template.is_massive())
    }

    pub(super) fn pool_with_waves(&self, bin: usize) -> impl Iterator<Item = (&Point, [Waves; 2])> {
        self.pool().bins[bin]
            .iter()
            .map(move |point| (point, self.template.waves(bin, &point.event)))
    }

    /// Visits the points of a bin's integral.
    pub(super) fn visit(
        &self,
        bin: usize,
        orders: Option<Orders>,
        mut each: impl FnMut(&Event, f64, &[Waves; 2]),
    ) {
        match orders {
            Some(orders) => integrate(&self.template, bin, orders, each),
            None => self
                .pool_with_waves(bin)
                .for_each(|(point, waves)| each(&point.event, point.volume, &waves)),
        }
    }

    /// The exact integrals, or those over the pool.
    pub(super) fn norms(&self, exact: bool) -> &[Norm] {
        let of_bin = |bin| {
            let mut norm = Norm::default();
            self.visit(bin, exact.then_some(FOR_RATE), |_, volume, waves| {
                norm.add(volume, &waves[..self.amplitudes()])
            });
            norm
        };
        let stored = if exact { &self.exact } else { &self.of_pool };
        stored.get_or_init(|| (0..self.template.bins.len()).map(of_bin).collect())
    }

    pub(super) fn describe(&self) -> String {
        match self.acceptance {
            Acceptance::Ideal => "exact integrals for an ideal detector".to_owned(),
            Acceptance::OfModel => {
                "the efficiency and background of the model's detector".to_owned()
            }
            Acceptance::Simulated => format!(
                "{} accepted events",
                self.pool().bins.iter().map(Vec::len).sum::<usize>()
            ),
        }
    }
}
