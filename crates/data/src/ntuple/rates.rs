//! The five-fold rate at the points of a table.

use super::annotate::Annotation;
use super::names::WEIGHT;
use super::source::EventSource;
use super::summary::InputSummary;
use semilep_core::error::{Error, Result};
use semilep_core::events::Event;
use semilep_core::observer::Observer;
use semilep_core::spelling::setting;
use semilep_io::provenance::format_attributes;
use semilep_physics::Model;
use serde::Serialize;
use std::path::Path;

const MAX_POINTS_IN_MEMORY: usize = 5_000_000;

/// d⁵B/(dq² dM dcosθ dcosθℓ dχ) in GeV⁻³, for each row of a table.
#[derive(Clone, Debug, Serialize)]
pub struct Rates {
    #[serde(skip_serializing_if = "Option::is_none")]
    rate: Option<Vec<Option<f64>>>,
    #[serde(skip)]
    #[doc(hidden)]
    pub points: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub output: Option<String>,
    #[doc(hidden)]
    pub input: InputSummary,
}

/// Evaluates a model, and counts the points that only another channel or lepton can reach.
struct Evaluator<'a> {
    model: &'a Model,
    outside: u64,
}

impl Evaluator<'_> {
    fn rate(&mut self, event: &Event) -> f64 {
        let (low, high) = self.model.q2_range(event.m_dpi);
        let inside = event.m_dpi >= self.model.channel().pair().threshold()
            && (low..=high).contains(&event.q2);
        self.outside += u64::from(!inside);
        self.model.rate(event)
    }

    fn warn(&self, observer: &dyn Observer) {
        if self.outside > 0 {
            observer.warning(&format!(
                "the rate is zero at {} points outside the phase space of channel {} with lepton {}",
                self.outside,
                self.model.channel().name(),
                self.model.lepton().name()
            ));
        }
    }
}

impl Rates {
    /// The rate at up to five million points, whatever the model's mass range.
    pub fn evaluate(model: &Model, source: &EventSource, observer: &dyn Observer) -> Result<Self> {
        source.check_decay(model)?;
        let (mut evaluator, mut rate, mut points) =
            (Evaluator { model, outside: 0 }, Vec::new(), Vec::new());
        let input = source.as_points().scan(
            observer,
            |_| Ok(Vec::new()),
            |_, chunk| {
                let first = rate.len();
                if first + chunk.batch.len() > MAX_POINTS_IN_MEMORY {
                    return Err(Error::input(format!(
                        "there are more than {MAX_POINTS_IN_MEMORY} points; write their rates to a file with {output}", output = setting("output"))));
                }
                rate.resize(first + chunk.batch.len(), None);
                for (event, row) in chunk.events.iter().zip(&chunk.rows) {
                    rate[first + row] = Some(evaluator.rate(&event));
                    points.push(event);
                }
                Ok(())
            },
        )?;
        evaluator.warn(observer);
        Ok(Self {
            rate: Some(rate),
            points,
            output: None,
            input,
        })
    }

    /// Copies the table to `output` with a further column `rate`, in flat memory.
    pub fn write(
        model: &Model,
        source: &EventSource,
        output: &Path,
        overwrite: bool,
        observer: &dyn Observer,
    ) -> Result<Self> {
        source.check_decay(model)?;
        let mut attributes = format_attributes("semilep rates");
        attributes.insert("rate_model".to_owned(), model.to_toml().into());
        attributes.extend(
            source
                .model()
                .map(|own| ("model".to_owned(), own.to_toml().into())),
        );
        // A copy of the columns alone would lose a tree's weight.
        let weight = source.has_tree_weight().then_some(WEIGHT);
        let annotation = Annotation {
            output,
            overwrite,
            names: weight
                .into_iter()
                .chain(["rate"])
                .map(str::to_owned)
                .collect(),
            attributes,
        };
        let mut evaluator = Evaluator { model, outside: 0 };
        let input = annotation.write(&source.as_points(), observer, |events| {
            let rates = events.iter().map(|event| evaluator.rate(&event)).collect();
            let weights = weight.and(events.weights()).map(<[f64]>::to_vec);
            Ok(weights.into_iter().chain([rates]).collect())
        })?;
        evaluator.warn(observer);
        Ok(Self {
            rate: None,
            points: Vec::new(),
            output: Some(output.display().to_string()),
            input,
        })
    }

    /// One for each row, and `None` for a row that was skipped or cut. Empty after [`Self::write`].
    pub fn values(&self) -> &[Option<f64>] {
        self.rate.as_deref().unwrap_or_default()
    }
}
