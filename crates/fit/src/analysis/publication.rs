//! Completes the likelihood of a fit with what a reader needs to fit a form to it.

use super::result::FitResult;
use crate::methods::CombinedFit;
use crate::response::binning::Phasor;
use semilep_core::math::angles::modulo_pi;
use semilep_data::published::{FORMAT_VERSION, MassBin, Published};

impl FitResult {
    /// `None` unless the `experiment` is a fit of templates to data.
    pub(super) fn publication(&self, experiment: &CombinedFit) -> Option<Published> {
        let bins = Vec::from_iter(self.bins.iter().map(|bin| MassBin {
            m_lo: bin.m_lo,
            m_hi: bin.m_hi,
            m_mean: bin.m_mean,
            delta0_deg: bin.delta0_deg.unwrap_or(bin.model_delta0_deg),
            error_deg: bin.delta0_error_deg,
        }));
        let differences = bins
            .iter()
            .zip(&self.bins)
            .map(|(bin, result)| Phasor::cis((bin.delta0_deg - result.delta1_deg).to_radians()));
        let mut file = experiment.publication(&Vec::from_iter(differences))?;
        let layout = &mut file.layout;
        for (waves, bin) in layout
            .wave_sets
            .iter_mut()
            .flat_map(|set| set.bins.iter_mut().zip(&bins))
        {
            // Half a turn of the phase is a change of the size's sign.
            let offset = waves.offset - bin.delta0_deg.to_radians();
            waves.offset = modulo_pi(offset);
            layout.parameters[waves.s_size].value *= (offset - waves.offset).cos().signum();
        }
        (layout.format_version, layout.bins) = (FORMAT_VERSION, bins);
        (layout.label, layout.model) = (self.style.label.clone(), self.model.to_toml());
        Some(file)
    }
}
