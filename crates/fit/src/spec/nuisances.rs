//! Which variations a fit can hold as nuisance parameters: those that change the prediction and nothing else.

use super::description::SampleSpec;
use super::resolve::Resolved;
use super::variation::Variation;
use crate::response::varied::{SampleVariations, VariedSample};
use semilep_core::error::Result;
use semilep_data::samples::{Background, SampleInput};
use semilep_physics::Model;

/// The masses in GeV at which two S waves are compared.
const PROBES: [f64; 3] = [2.05, 2.15, 2.3];

/// The S wave's shape is what the fit measures, and the other things decide which events there are.
fn has_frame_of(model: &Model, nominal: &Model) -> bool {
    let frame = |of: &Model| {
        (
            of.mass_range(),
            of.detector().map(|detector| detector.to_owned()),
            PROBES.map(|mass| of.s_wave().line_shape(mass)),
        )
    };
    model.is_same_decay(nominal) && frame(model) == frame(nominal)
}

fn has_data_of(varied: (&SampleSpec, &SampleInput), nominal: (&SampleSpec, &SampleInput)) -> bool {
    let data = |(spec, input): (&SampleSpec, &SampleInput)| {
        let constraint = |background: &Background| {
            (
                background.freedom,
                background.has_scale,
                background.parameter.clone(),
            )
        };
        let selections = Vec::from_iter(
            spec.backgrounds
                .iter()
                .map(|background| background.yield_for.clone()),
        );
        (
            spec.data.clone(),
            spec.reading.options(),
            input.size,
            selections,
            Vec::from_iter(input.backgrounds.iter().map(constraint)),
        )
    };
    data(varied) == data(nominal) && has_frame_of(&varied.1.model, &nominal.1.model)
}

impl Resolved {
    fn with_specs(&self) -> impl Iterator<Item = (&SampleSpec, &SampleInput)> {
        self.spec.samples.iter().zip(&self.samples)
    }

    /// Whether its method can fit a parameter that leads to the `varied` measurement.
    pub(super) fn can_fit(&self, varied: &Self) -> bool {
        self.settings.method().capabilities().has_templates()
            && varied.spec.settings == self.spec.settings
            && varied
                .with_specs()
                .zip(self.with_specs())
                .all(|(varied, nominal)| has_data_of(varied, nominal))
    }
}

/// What the parameters among the `variations` make of a `sample`, whose sources then carry the varied weights.
pub(super) fn of_sample(
    sample: &mut SampleInput,
    index: usize,
    variations: &[Variation],
) -> Result<SampleVariations> {
    let fitted = variations.iter().filter(|variation| variation.is_fitted);
    let varied = fitted
        .flat_map(Variation::parameters)
        .map(|(parameter, sides)| VariedSample {
            parameter,
            sides: sides
                .each_ref()
                .map(|side| side.as_ref().map(|side| side.samples[index].clone())),
        });
    SampleVariations::new(sample, varied.collect())
}
