//! A simple detector for toys: an efficiency, Gaussian resolution and a flat background.
//!
//! All of it is our choice. It shows how the methods react, and describes no real experiment.

/// An input that is not set has no effect, and is not written to model files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Detector {
    /// The momenta in the B frame at which half of the pions and of the leptons are found.
    pub(crate) half_efficiency: [Option<f64>; 2],
    /// Of q², the mass, cosθ, cosθℓ and χ.
    pub(crate) resolution: [Option<f64>; 5],
    pub(crate) background_fraction: Option<f64>,
}

impl Detector {
    pub(crate) fn is_ideal(&self) -> bool {
        let inputs = self.half_efficiency.iter().chain(&self.resolution);
        inputs
            .chain([&self.background_fraction])
            .flatten()
            .all(|input| *input == 0.0)
    }

    /// Background events for each signal event.
    pub(crate) fn background_ratio(&self) -> f64 {
        self.background_fraction
            .map_or(0.0, |fraction| fraction / (1.0 - fraction))
    }
}
