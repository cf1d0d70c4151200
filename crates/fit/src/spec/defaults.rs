//! What holds where a description states nothing.
//!
//! A measurement file describes real data, and its defaults suit those. The arguments of `analyze` and of
//! the studies mostly describe generated events.

use super::description::{MeasurementSpec, SampleSpec};
use super::origin::Place;
use semilep_core::error::Result;
use semilep_core::spelling::setting;
use semilep_data::settings::{Method, Settings};
use semilep_physics::Model;

impl MeasurementSpec {
    /// The best method that every sample has the simulation for.
    fn default_method(&self, top: &Place) -> Result<Method> {
        let is_unsimulated =
            |sample: &SampleSpec| sample.data.is_some() && sample.simulation.is_none();
        if let Some(index) = self.samples.iter().position(is_unsimulated) {
            return Err(top.key("sample").key(index).error(
                format!("this sample has no [sample.simulation], so the fit cannot correct for the detector. Add one; or, to fit as if the detector were ideal, state the method above the first table, such as {asymmetry}", asymmetry = setting("method").to("asymmetry")),
            ));
        }
        let mut simulations = self
            .samples
            .iter()
            .flat_map(|sample| &sample.simulation)
            .flat_map(|all| &all.parts);
        Ok(
            if simulations.all(|simulation| simulation.truth.is_some()) {
                Method::Folded
            } else {
                Method::Likelihood
            },
        )
    }

    pub(super) fn settings_with_defaults(&self, top: &Place) -> Result<Settings> {
        let mut settings = self.settings.clone();
        if !self.origin.is_measurement() {
            return Ok(settings);
        }
        let method = settings
            .method
            .map_or_else(|| self.default_method(top), Ok)?;
        settings.method = Some(method);
        if method.capabilities().fits_waves() {
            settings.d_wave.get_or_insert(true);
        } else {
            // They are for the file's usual method, and a cross-check with another has no use for them.
            (
                settings.d_wave,
                settings.form_factors,
                settings.s_wave_slope,
            ) = Default::default();
        }
        Ok(settings)
    }

    /// The channel and the lepton; for arguments the channel alone, unless that name `is_taken`.
    pub(super) fn default_name(&self, model: &Model, is_taken: impl Fn(&str) -> bool) -> String {
        let channel = model.channel().name();
        if self.origin.is_measurement() || is_taken(channel) {
            format!("{channel}, {}", model.lepton().name())
        } else {
            channel.to_owned()
        }
    }

    /// Whether the model that events were generated with replaces the stated one. A measurement's model
    /// holds, so that a systematic can vary it.
    pub(super) fn prefers_stored_model(&self) -> bool {
        !self.origin.is_measurement()
    }
}
