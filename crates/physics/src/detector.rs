//! A simple detector for toys: an efficiency, Gaussian resolution, a flat background and D*π feed-down.
//!
//! All of it is our choice. It shows how the methods react, and describes no real experiment.

/// An input that is not set has no effect, and is not written to model files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Detector {
    /// The momenta in the B frame at which half of the pions and of the leptons are found.
    pub half_efficiency: [Option<f64>; 2],
    /// Of q², the mass, cosθ, cosθℓ and χ.
    pub resolution: [Option<f64>; 5],
    /// The shares of the flat background and of the feed-down in the events within the mass bins.
    pub background_fractions: [Option<f64>; 2],
}

impl Detector {
    pub fn is_ideal(&self) -> bool {
        let inputs = self.half_efficiency.iter().chain(&self.resolution);
        inputs
            .chain(&self.background_fractions)
            .flatten()
            .all(|input| *input == 0.0)
    }

    pub(crate) fn signal_fraction(&self) -> f64 {
        1.0 - self.background_fractions.iter().flatten().sum::<f64>()
    }

    /// Flat and feed-down events for each signal event.
    pub fn background_ratios(&self) -> [f64; 2] {
        self.background_fractions
            .map(|fraction| fraction.unwrap_or(0.0) / self.signal_fraction())
    }
}
