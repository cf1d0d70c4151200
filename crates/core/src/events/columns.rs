//! One event, and columns of them.

use crate::error::{Error, Result};

/// The five variables of one decay, in the conventions of `docs/conventions.md`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Event {
    /// The squared mass of the lepton pair, in GeV².
    pub q2: f64,
    /// The Dπ mass, in GeV.
    pub m_dpi: f64,
    /// The D in the Dπ frame, from the direction of flight of the Dπ system.
    pub cos_theta: f64,
    /// The charged lepton in the ℓν frame, from the direction of flight of the ℓν system.
    pub cos_theta_l: f64,
    /// The angle between the decay planes in [0, 2π), already flipped for ℓ⁺.
    pub chi: f64,
}

/// Events in memory, with or without weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    events: Vec<Event>,
    weights: Option<Vec<f64>>,
    columns: Vec<(String, Vec<f64>)>,
}

impl Events {
    /// Gives each event a weight, which may be negative.
    pub fn with_weights(mut self, weights: Vec<f64>) -> Result<Self> {
        if weights.len() != self.len() {
            return Err(Error::input(format!(
                "{} weights for {} events",
                weights.len(),
                self.len()
            )));
        }
        if let Some(row) = weights.iter().position(|weight| !weight.is_finite()) {
            return Err(Error::input(format!(
                "the weight of event {row} is {}",
                weights[row]
            )));
        }
        self.weights = Some(weights);
        Ok(self)
    }

    /// For weights that are known to be finite.
    #[doc(hidden)]
    pub fn from_weighted(pairs: impl IntoIterator<Item = (Event, f64)>) -> Self {
        let (events, weights) = pairs.into_iter().unzip();
        Self {
            events,
            weights: Some(weights),
            columns: Vec::new(),
        }
    }

    /// Attaches a further number to each event, such as `lepton_charge` or a label.
    pub fn with_column(mut self, name: &str, values: Vec<f64>) -> Result<Self> {
        if values.len() != self.len() {
            return Err(Error::input(format!(
                "{} values of `{name}` for {} events",
                values.len(),
                self.len()
            )));
        }
        self.columns.retain(|(other, _)| other != name);
        self.columns.push((name.to_owned(), values));
        Ok(self)
    }

    /// A further column, if the events have one of that name.
    pub fn column(&self, name: &str) -> Option<&[f64]> {
        let found = self.columns.iter().find(|(other, _)| other == name);
        found.map(|(_, values)| values.as_slice())
    }

    #[doc(hidden)]
    pub fn columns(&self) -> &[(String, Vec<f64>)] {
        &self.columns
    }

    /// Adds `more`. Further columns that it lacks are dropped.
    #[doc(hidden)]
    pub fn append(&mut self, more: &Self) {
        if self.weights.is_some() || more.weights.is_some() {
            let weights = self
                .weights
                .get_or_insert_with(|| vec![1.0; self.events.len()]);
            weights.extend(more.weighted().map(|(_, weight)| weight));
        }
        self.events.extend_from_slice(&more.events);
        self.columns.retain_mut(|(name, values)| {
            more.column(name)
                .map(|more| values.extend_from_slice(more))
                .is_some()
        });
    }

    /// The number of events.
    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// Whether there are no events.
    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    /// The events, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Event> + Clone + '_ {
        self.events.iter().copied()
    }

    /// The weights, if there are any.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    #[doc(hidden)]
    pub fn into_vec(self) -> Vec<Event> {
        self.events
    }

    #[doc(hidden)]
    pub fn as_slice(&self) -> &[Event] {
        &self.events
    }

    /// Each event with its weight, which is one if there are none.
    #[doc(hidden)]
    pub fn weighted(&self) -> impl Iterator<Item = (Event, f64)> + Clone + '_ {
        let weights = self.weights.iter().flatten().copied();
        self.iter().zip(weights.chain(std::iter::repeat(1.0)))
    }
}

impl FromIterator<Event> for Events {
    fn from_iter<I: IntoIterator<Item = Event>>(events: I) -> Self {
        Self {
            events: events.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// Consecutive generated events, as columns in the precision that the samplers have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SampleBlock {
    pub q2: Vec<f32>,
    pub m_dpi: Vec<f64>,
    pub cos_theta: Vec<f32>,
    pub cos_theta_l: Vec<f32>,
    pub chi: Vec<f32>,
}

impl SampleBlock {
    pub fn len(&self) -> usize {
        self.q2.len()
    }

    pub fn resize(&mut self, events: usize) {
        self.m_dpi.resize(events, 0.0);
        for column in [
            &mut self.q2,
            &mut self.cos_theta,
            &mut self.cos_theta_l,
            &mut self.chi,
        ] {
            column.resize(events, 0.0);
        }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Event> + '_ {
        self.rows(0..self.len())
    }

    pub fn rows(&self, rows: std::ops::Range<usize>) -> impl ExactSizeIterator<Item = Event> + '_ {
        let [q2, cos_theta, cos_theta_l, chi] =
            [&self.q2, &self.cos_theta, &self.cos_theta_l, &self.chi]
                .map(|column| &column[rows.clone()]);
        let angles = cos_theta.iter().zip(cos_theta_l).zip(chi);
        self.m_dpi[rows].iter().zip(q2).zip(angles).map(
            |((&m_dpi, &q2), ((&cos_theta, &cos_theta_l), &chi))| Event {
                q2: q2.into(),
                m_dpi,
                cos_theta: cos_theta.into(),
                cos_theta_l: cos_theta_l.into(),
                chi: chi.into(),
            },
        )
    }
}
