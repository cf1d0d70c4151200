//! The quantities that a result quotes with an interval.

use crate::forms::effective_range::LARGEST_INVERSE_LENGTH;
use serde::Serialize;

/// Something of each [`Quantity`].
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Quantities<T> {
    pub mass: T,
    pub width: T,
    pub inverse_scattering_length: T,
}

impl<T> From<[T; 3]> for Quantities<T> {
    fn from([mass, width, inverse_scattering_length]: [T; 3]) -> Self {
        Self {
            mass,
            width,
            inverse_scattering_length,
        }
    }
}

impl<T: Copy> Quantities<T> {
    pub fn all(&self) -> [T; 3] {
        [self.mass, self.width, self.inverse_scattering_length]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// Of the pole, in GeV.
    Mass,
    /// Of the pole, in GeV.
    Width,
    /// 1/a, in 1/fm.
    InverseLength,
}

/// In GeV. A unit of the mass's coordinate, and the width below which its coordinate is linear.
const MASS_SCALE: f64 = 0.08;
const WIDTH_SCALE: f64 = 0.05;

impl Quantity {
    pub const ALL: [Self; 3] = [Self::Mass, Self::Width, Self::InverseLength];
    pub(super) const OF_POLE: [Self; 2] = [Self::Mass, Self::Width];

    pub(super) fn name(self) -> &'static str {
        ["mass", "width", "inverse scattering length"][self as usize]
    }

    /// Its place among the parameters of its fit.
    pub(super) fn parameter(self) -> usize {
        usize::from(self == Self::Width)
    }

    /// How far its profile is followed. An interval that reaches an end of this range is open there.
    pub(super) fn range(self) -> (f64, f64) {
        match self {
            Self::Mass => (1.9, 3.0),
            Self::Width => (0.005, 1.2),
            Self::InverseLength => (-LARGEST_INVERSE_LENGTH, LARGEST_INVERSE_LENGTH),
        }
    }

    /// The end of the range in `direction`, which is ±1.
    pub(super) fn limit(self, direction: f64) -> f64 {
        let (low, high) = self.range();
        if direction < 0.0 { low } else { high }
    }

    /// A scale on which a step of one changes the phases about equally everywhere.
    pub(super) fn coordinate(self, value: f64) -> f64 {
        match self {
            Self::Mass => value / MASS_SCALE,
            Self::Width => (value / WIDTH_SCALE).asinh(),
            Self::InverseLength => value.asinh(),
        }
    }

    pub(super) fn value_at(self, coordinate: f64) -> f64 {
        match self {
            Self::Mass => coordinate * MASS_SCALE,
            Self::Width => coordinate.sinh() * WIDTH_SCALE,
            Self::InverseLength => coordinate.sinh(),
        }
    }
}
