//! The mass bins of a channel, and a model's range to go with them.

use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_physics::Model;

/// How far above the D* mass a bin must start if the peak lies above threshold, in GeV.
const D_STAR_CLEARANCE: f64 = 0.001;
/// Where the default bins then start.
const ABOVE_D_STAR: f64 = 2.02;

/// `chosen` if the model can be analysed in them, or else the paper's bins, clear of the D* peak.
pub fn bins_for(model: &Model, chosen: Option<&MassBins>) -> Result<MassBins> {
    let bins = chosen
        .cloned()
        .map_or_else(|| clear_of_d_star(model, &MassBins::default()), Ok)?;
    let (threshold, edges) = (model.channel().pair().threshold(), bins.edges());
    if edges[bins.len()] <= edges[0].max(threshold) + 1e-4 {
        return Err(Error::input(format!(
            "the mass bins end below the Dπ threshold of {threshold:.4} GeV"
        )));
    }
    if holds_d_star(model, edges[0]) {
        return Err(Error::input(format!(
            "in {} the first mass bin must start above the D* peak, at {:.5} GeV or more, not at {}",
            model.channel().name(),
            model.channel().d_star_mass() + D_STAR_CLEARANCE,
            edges[0]
        )));
    }
    Ok(bins)
}

/// `bins`, starting at 2.02 GeV if they would hold the D* peak.
pub(super) fn clear_of_d_star(model: &Model, bins: &MassBins) -> Result<MassBins> {
    let mut edges = bins.edges().to_vec();
    if holds_d_star(model, edges[0]) {
        edges[0] = ABOVE_D_STAR;
    }
    MassBins::new(&edges)
}

/// The share of the model's signal that lies within `bins`, once they are clear of the D* peak.
pub fn share_within(model: &Model, bins: &MassBins) -> Result<f64> {
    let (bins, (low, high)) = (clear_of_d_star(model, bins)?, model.mass_range());
    let (low, high) = (low.max(bins.edges()[0]), high.min(bins.edges()[bins.len()]));
    let waves = (low < high).then(|| model.branching_fractions(low, high));
    Ok(waves.iter().flatten().sum::<f64>() / model.branching_fraction())
}

/// The rate in the model's mass range over that in the paper's bins, which leave a D* peak out.
pub fn rate_over_papers_bins(model: &Model) -> f64 {
    let (channel, bins) = (model.channel(), MassBins::default());
    let threshold = channel.pair().threshold();
    let start = if channel.d_star_mass() > threshold {
        ABOVE_D_STAR
    } else {
        threshold
    };
    let rate = |(low, high)| model.branching_fractions(low, high).iter().sum::<f64>();
    rate(model.mass_range()) / rate((start, bins.edges()[bins.len()]))
}

fn holds_d_star(model: &Model, first_edge: f64) -> bool {
    let (channel, start) = (model.channel(), first_edge.max(model.mass_range().0));
    channel.d_star_mass() > channel.pair().threshold()
        && start < channel.d_star_mass() + D_STAR_CLEARANCE
}

/// The model with its mass range out to the bins' edges, on a side where data lie beyond it.
pub(super) fn covering(
    model: &Model,
    (lowest, highest): (f64, f64),
    bins: &MassBins,
) -> Result<Option<Model>> {
    let (low, high) = model.mass_range();
    let start = bins.edges()[0].max(model.channel().pair().threshold());
    let mut changes = Vec::new();
    if lowest < low && start < low {
        changes.push(("mass_min", start.to_string()));
    }
    if highest > high {
        changes.push(("mass_max", bins.edges()[bins.len()].to_string()));
    }
    let changes: Vec<_> = changes
        .iter()
        .map(|(key, value)| (*key, value.as_str()))
        .collect();
    (!changes.is_empty())
        .then(|| model.with(&changes))
        .transpose()
}
