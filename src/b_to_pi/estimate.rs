//! Values with asymmetric errors, propagated linearly.

use semilep_fit::stats::profile::Interval;
use serde::{Deserialize, Serialize};
use std::fmt;

/// A positive value and its two errors. An error is infinite (`null` in JSON) where the interval is open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) up: f64,
    pub(crate) down: f64,
}

/// An input with a symmetric error, written `[value, error]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Measured(pub(super) f64, pub(super) f64);

impl From<Measured> for Estimate {
    fn from(Measured(value, error): Measured) -> Self {
        Self {
            value,
            up: error,
            down: error,
        }
    }
}

impl Estimate {
    pub(super) fn within(value: f64, interval: Interval) -> Self {
        let distance = |end: Option<f64>| end.map_or(f64::INFINITY, |end| (end - value).abs());
        Self {
            value,
            up: distance(interval.upper),
            down: distance(interval.lower),
        }
    }

    pub(crate) fn exact(value: f64) -> Self {
        Measured(value, 0.0).into()
    }

    pub(super) fn lower(self) -> f64 {
        self.value - self.down
    }

    pub(super) fn upper(self) -> f64 {
        self.value + self.up
    }

    /// The product with an independent estimate.
    pub(super) fn times(self, other: impl Into<Self>) -> Self {
        let other = other.into();
        Self {
            value: self.value * other.value,
            up: (self.up * other.value).hypot(other.up * self.value),
            down: (self.down * other.value).hypot(other.down * self.value),
        }
    }

    /// The ratio to an independent estimate, whose upper error pulls the ratio down.
    pub(super) fn over(self, other: impl Into<Self>) -> Self {
        let Self { value, up, down } = other.into();
        self.times(Self {
            value: 1.0 / value,
            up: down / (value * value),
            down: up / (value * value),
        })
    }

    pub(super) fn sqrt(self) -> Self {
        let value = self.value.sqrt();
        Self {
            value,
            up: 0.5 * self.up / value,
            down: 0.5 * self.down / value,
        }
    }

    pub(super) fn squared(self) -> Self {
        let slope = 2.0 * self.value;
        Self {
            value: self.value * self.value,
            up: slope * self.up,
            down: slope * self.down,
        }
    }
}

/// The precision is the number of decimals, three by default.
impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = f.precision().unwrap_or(3);
        let show = |number: f64| {
            format!("{number:.decimals$}")
                .replace("inf", "∞")
                .replace('-', "−")
        };
        let (value, up, down) = (show(self.value), show(self.up), show(self.down));
        if self.up == 0.0 && self.down == 0.0 {
            write!(f, "{value}")
        } else if up == down {
            write!(f, "{value} ± {up}")
        } else {
            write!(f, "{value} +{up} −{down}")
        }
    }
}
