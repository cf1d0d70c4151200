//! What a published likelihood consists of, without its histograms. A `usize` is an index into a list of the layout.

use super::Content;
use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u64 = 1;

/// The pairs among a bin's eight real amplitudes whose products make the rate. The others vanish.
pub fn products() -> impl Iterator<Item = (usize, usize)> + Clone {
    const IN_QUADRATURE: [(usize, usize); 4] = [(4, 3), (6, 5), (6, 3), (5, 4)];
    (0..8)
        .flat_map(|i| (0..=i).map(move |j| (i, j)))
        .filter(|pair| !IN_QUADRATURE.contains(pair))
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    pub format_version: u64,
    /// The experiment's. Files with one label share the parameters that have a `shared_as`.
    pub label: Option<String>,
    /// The model that weights the masses within a bin, as the text of a model file.
    pub model: String,
    pub bins: Vec<MassBin>,
    pub parameters: Vec<Parameter>,
    pub wave_sets: Vec<WaveSet>,
    pub regions: Vec<Region>,
    /// What the templates' noise adds to the covariance of all wave sets' phases, in square radians, beyond
    /// what the likelihood's curvature shows.
    pub covariance_correction: Vec<Vec<f64>>,
    pub shifts: Vec<Shift>,
}

/// A mass bin in GeV, whose δ₀ is a parameter of interest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MassBin {
    pub m_lo: f64,
    pub m_hi: f64,
    pub m_mean: f64,
    pub delta0_deg: f64,
    /// `None` if the bin has no phase.
    pub error_deg: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    /// In words. Its name in the formulas is made from this and its index.
    pub title: String,
    pub value: f64,
    /// `None` if it is fixed.
    pub error: Option<f64>,
    pub is_positive: bool,
    pub constraint: Option<Constraint>,
    /// Whether it morphs templates.
    pub is_systematic: bool,
    /// Whether its error counts as systematic.
    pub is_nuisance: bool,
    /// Whether a parameter of this title in another file of the experiment is the same one.
    pub is_shared: bool,
    /// Whether that holds for any experiment, as for the form factors.
    pub is_theory: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constraint {
    pub centre: f64,
    pub width: f64,
    /// Otherwise it is far wider than the parameter's error, and does not fluctuate in toys.
    pub is_measured: bool,
}

/// The waves that the samples of one channel share.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaveSet {
    pub channel: String,
    pub bins: Vec<WaveBin>,
    pub d_size: usize,
    pub g_ratio: usize,
    pub longitudinal_ratio: usize,
    pub s_wave_slope: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaveBin {
    pub p_size: usize,
    pub s_size: usize,
    /// The S wave's phase against the P wave's, less the bin's δ₀, in radians.
    pub offset: f64,
}

/// The cells of one sample in one bin of reconstructed mass.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    pub sample: String,
    pub wave_set: usize,
    pub bin: usize,
    pub cells: usize,
    /// The bins of true mass whose signal reaches it.
    pub true_bins: Vec<usize>,
    pub signal: Template,
    pub backgrounds: Vec<Template>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub name: String,
    /// The parameter that multiplies it.
    pub size: usize,
    /// The parameters that morph it.
    pub systematics: Vec<usize>,
}

/// A systematic that is no parameter, with its shift of each bin's δ₀.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shift {
    pub name: String,
    pub delta0_deg: Vec<f64>,
}

impl Region {
    /// The signal and the backgrounds, each with its index if it is one of those.
    pub fn templates(&self) -> impl Iterator<Item = (Option<usize>, &Template)> {
        let backgrounds = self
            .backgrounds
            .iter()
            .enumerate()
            .map(|(index, template)| (Some(index), template));
        [(None, &self.signal)].into_iter().chain(backgrounds)
    }

    pub(super) fn signal_contents(&self) -> impl Iterator<Item = (usize, (usize, usize))> + Clone {
        self.true_bins
            .iter()
            .flat_map(|bin| products().map(move |pair| (*bin, pair)))
    }

    /// All its histograms but the counts.
    pub(super) fn contents(&self) -> impl Iterator<Item = Content> {
        let morphs = self.templates().flat_map(|(target, template)| {
            template
                .systematics
                .iter()
                .flat_map(move |at| [Content::Odd(target, *at), Content::Even(target, *at)])
        });
        let signal = self
            .signal_contents()
            .map(|(bin, pair)| Content::Signal(bin, pair));
        signal
            .chain((0..self.backgrounds.len()).map(Content::Background))
            .chain(morphs)
    }
}
