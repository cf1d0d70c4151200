//! The systematic variations that every measurement has.

use super::resolve::Resolved;
use super::variation::{Q0_FACTORS, Variation};
use semilep_core::error::Result;
use semilep_data::settings::Freedom;

/// The model's inputs, and the yields that a method subtracts without their errors.
pub(super) fn variations(nominal: &Resolved) -> Result<Vec<Variation>> {
    let [down, up] = Q0_FACTORS.map(|factor| nominal.with_scaled_q0(factor));
    let mut all = vec![
        Variation::of_form_factors("form factors", nominal, false)?,
        Variation::of_sides("q0", Some(up?), Some(down?)),
    ];
    all.extend(of_d_wave(nominal)?);
    if nominal
        .settings
        .method()
        .capabilities()
        .subtracts_backgrounds()
    {
        all.extend(of_subtracted_yields(nominal)?);
    }
    Ok(all)
}

fn of_d_wave(nominal: &Resolved) -> Result<Option<Variation>> {
    let varied = match nominal.settings.d_wave {
        // Its size is then in the statistical error, which leaves its form factors.
        Some(true) => nominal
            .with_models(|_, model| model.with(&[("d_wave.tau1", "0"), ("d_wave.tau2", "0")]))?,
        Some(false) => {
            nominal.varied(|spec| spec.change_settings(serde_json::json!({ "d_wave": true })))?
        }
        None => return Ok(None),
    };
    Ok(Some(Variation::of_sides("D wave", Some(varied), None)))
}

fn of_subtracted_yields(nominal: &Resolved) -> Result<Vec<Variation>> {
    // Each parameter's name, with the places of its backgrounds.
    let mut parameters: Vec<(String, Vec<(usize, usize)>)> = Vec::new();
    for (index, sample) in nominal.samples.iter().enumerate() {
        let backgrounds = sample.backgrounds.iter().enumerate();
        for (position, background) in backgrounds
            .filter(|(_, background)| matches!(background.freedom, Freedom::Constrained(_)))
        {
            let name = background.nuisance_name(&sample.name);
            match parameters.iter_mut().find(|(known, _)| *known == name) {
                Some((_, places)) => places.push((index, position)),
                None => parameters.push((name, vec![(index, position)])),
            }
        }
    }
    let variation = |(name, places): &(String, Vec<(usize, usize)>)| {
        let [up, down] = [1.0, -1.0].map(|errors| {
            nominal.varied(|spec| {
                places.iter().for_each(|&(sample, position)| {
                    spec.samples[sample].backgrounds[position].shift(errors)
                });
                Ok(())
            })
        });
        Ok(Variation::of_sides(name, Some(up?), Some(down?)))
    };
    parameters.iter().map(variation).collect()
}
