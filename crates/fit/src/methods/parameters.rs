//! The named parameters of a likelihood. Each of its terms registers those that it uses, and terms that
//! register one name share that parameter. The fit itself sees only their rows in a flat list.

use std::ops::Deref;

/// A Gaussian constraint.
#[derive(Clone, Copy, Debug)]
pub struct Constraint {
    pub(super) centre: f64,
    pub(super) width: f64,
    /// One that is not measured only keeps a free parameter finite, and does not fluctuate in toys.
    pub(super) is_measured: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) start: f64,
    pub(super) lower: f64,
    pub(super) upper: f64,
    pub(super) constraint: Option<Constraint>,
}

impl Parameter {
    pub(super) fn new(name: impl Into<String>, start: f64) -> Self {
        Self {
            name: name.into(),
            start,
            lower: f64::NEG_INFINITY,
            upper: f64::INFINITY,
            constraint: None,
        }
    }

    pub(super) fn not_negative(self) -> Self {
        Self { lower: 0.0, ..self }
    }

    pub(super) fn fixed_at(self, value: f64) -> Self {
        Self {
            lower: value,
            upper: value,
            ..self
        }
    }

    /// Centres a constraint on the start.
    pub(super) fn constrained(self, width: f64, is_measured: bool) -> Self {
        let constraint = Some(Constraint {
            centre: self.start,
            width,
            is_measured,
        });
        Self { constraint, ..self }
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.lower == self.upper
    }

    /// The allowed value that is nearest to `value`.
    pub(super) fn nearest(&self, value: f64) -> f64 {
        value.max(self.lower).min(self.upper)
    }
}

/// Parameters in the order in which they were first registered.
#[derive(Clone, Debug, Default)]
pub(super) struct ParameterList(Vec<Parameter>);

impl ParameterList {
    /// Returns the parameter's row. If its name is known, the earlier declaration holds.
    pub(super) fn register(&mut self, parameter: Parameter) -> usize {
        self.row_of(&parameter.name).unwrap_or_else(|| {
            self.0.push(parameter);
            self.0.len() - 1
        })
    }

    pub(super) fn row_of(&self, name: &str) -> Option<usize> {
        self.iter().position(|parameter| parameter.name == name)
    }

    /// Each constraint, with the row of its parameter.
    pub(super) fn constraints(&self) -> impl Iterator<Item = (usize, Constraint)> {
        let rows = self.iter().enumerate();
        rows.filter_map(|(row, parameter)| Some((row, parameter.constraint?)))
    }
}

impl Deref for ParameterList {
    type Target = [Parameter];

    fn deref(&self) -> &[Parameter] {
        &self.0
    }
}
