//! The systematic variations that every measurement has.

use semilep_core::error::Result;
use semilep_data::settings::Freedom;
use semilep_fit::spec::Resolved;
use semilep_fit::spec::variation::{Q0_FACTORS, Variation};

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
    let mut all = Vec::new();
    for (index, sample) in nominal.samples.iter().enumerate() {
        for (position, background) in sample.backgrounds.iter().enumerate() {
            let (Some(events), Freedom::Constrained(error)) =
                (background.events, background.freedom)
            else {
                continue;
            };
            let [up, down] = [error, -error].map(|change| {
                nominal.varied(|spec| {
                    spec.samples[index].backgrounds[position].events =
                        Some((events + change).max(0.0));
                    Ok(())
                })
            });
            let name = format!("{}: yield of {}", sample.name, background.name);
            all.push(Variation::of_sides(&name, Some(up?), Some(down?)));
        }
    }
    Ok(all)
}
