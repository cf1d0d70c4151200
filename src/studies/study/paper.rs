//! The scenarios and results of Du et al. (arXiv:2509.12133), Section 4 and Table 1. No result enters a fit.

use serde::Serialize;

/// What the paper finds for one scenario, with scattering lengths in fm.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Published {
    #[serde(skip)]
    pub(crate) luminosity_fb: f64,
    #[serde(skip)]
    name: Option<&'static str>,
    pub(crate) scattering_length: f64,
    pub(crate) lower: f64,
    pub(crate) upper: Option<f64>,
    pub(crate) lower_limit_90: f64,
    /// Of the PDG's D0*(2300), as the text words it.
    pub(crate) exclusion: Option<&'static str>,
}

/// The paper gives no number for Belle II's sample; 365/fb is our choice.
#[rustfmt::skip]
pub(crate) const SCENARIOS: [Published; 5] = [
    Published { luminosity_fb: 365.0, name: Some("Belle II"), scattering_length: 0.45, lower: 0.06, upper: None, lower_limit_90: 0.03, exclusion: Some("2.2σ") },
    Published { luminosity_fb: 1137.0, name: Some("Belle + Belle II"), scattering_length: 0.44, lower: 0.10, upper: Some(16.46), lower_limit_90: 0.04, exclusion: Some("> 3σ") },
    Published { luminosity_fb: 2000.0, name: None, scattering_length: 0.45, lower: 0.14, upper: Some(3.41), lower_limit_90: 0.05, exclusion: Some("5σ") },
    Published { luminosity_fb: 5000.0, name: None, scattering_length: 0.45, lower: 0.21, upper: Some(1.37), lower_limit_90: 0.11, exclusion: None },
    Published { luminosity_fb: 10000.0, name: None, scattering_length: 0.45, lower: 0.25, upper: Some(0.96), lower_limit_90: 0.15, exclusion: None },
];

pub(crate) fn published(luminosity_fb: f64) -> Option<Published> {
    SCENARIOS
        .into_iter()
        .find(|scenario| scenario.luminosity_fb == luminosity_fb)
}

pub(crate) fn scenario_name(luminosity_fb: f64) -> String {
    match published(luminosity_fb).and_then(|scenario| scenario.name) {
        Some(name) => name.to_owned(),
        None if luminosity_fb >= 1000.0 => format!("{}/ab", luminosity_fb / 1000.0),
        None => format!("{luminosity_fb}/fb"),
    }
}
