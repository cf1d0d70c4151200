//! The rule for a stated yield when the selection of the data changes.
//!
//! A yield counts the events of the selection beside which it is stated: the mass bins, the cut and the
//! lepton charge. A change of these records the old ones in `yield_for`. When the background is read, its
//! yield then scales as its sum of weights does between the two selections. A sample's `events` scale
//! with the model's share in the bins.

use super::description::{BackgroundSpec, MeasurementSpec, SampleSpec};
use semilep_core::error::Result;
use semilep_core::events::MassBins;
use semilep_data::ntuple::InputOptions;

/// The cut and the charge, as `yield_for` states them.
fn row_selection(options: InputOptions) -> (String, i8) {
    (
        options.cut.unwrap_or_default(),
        options.only_charge.unwrap_or(0),
    )
}

impl MeasurementSpec {
    /// Replaces the settings in the JSON object `changes`. Null changes nothing.
    pub fn change_settings(&mut self, changes: serde_json::Value) -> Result<()> {
        let before = self.settings.bins.clone().unwrap_or_default();
        let stated = changes.as_object().into_iter().flatten();
        for (key, _) in stated.filter(|(_, value)| !value.is_null()) {
            self.origin.forget(key);
        }
        self.settings = self.settings.changed(changes)?;
        if self.settings.bins.clone().unwrap_or_default() != before {
            self.samples
                .iter_mut()
                .for_each(|sample| sample.keep_yields_in(&before));
        }
        Ok(())
    }
}

impl SampleSpec {
    fn keep_yields_in(&mut self, bins: &MassBins) {
        if self.events.is_some() {
            self.events_bins.get_or_insert_with(|| bins.clone());
        }
        let backgrounds = self.backgrounds.iter_mut();
        for background in backgrounds.filter(|background| background.events.is_some()) {
            let selection = background.yield_for.get_or_insert_default();
            selection.bins.get_or_insert_with(|| bins.clone());
        }
    }

    /// Keeps the yields for the cut and the charge that the sample had `before`.
    ///
    /// A change to a background's selection alone, such as other sidebands, leaves the data and the yield.
    pub(super) fn keep_yields_for(&mut self, before: &Self) {
        if row_selection(self.reading.options()) == row_selection(before.reading.options()) {
            return;
        }
        let pairs = self.backgrounds.iter_mut().zip(&before.backgrounds);
        for (background, old) in pairs.filter(|(_, old)| old.events.is_some()) {
            let (cut, charge) = row_selection(old.reading.inheriting(&before.reading).options());
            let selection = background.yield_for.get_or_insert_default();
            selection.cut.get_or_insert(cut);
            selection.only_charge.get_or_insert(charge);
        }
    }
}

impl BackgroundSpec {
    /// Makes the yield that of the present selection, as far as one of the `changed` keys has set that.
    pub(super) fn restate_yield(&mut self, changed: impl Fn(&str) -> bool) {
        let Some(selection) = &mut self.yield_for else {
            return;
        };
        if changed("bins") {
            (selection.bins, selection.all_masses) = (None, None);
        }
        if changed("cut") || changed("only_charge") {
            (selection.cut, selection.only_charge) = (None, None);
        }
    }
}
