//! One hash of all that a measurement's numbers depend on: its settings, its models, and the content of
//! every input. Toy shards, resumed runs and the checkpoints of a calibration are told apart by it.
//!
//! It leaves out the names of files and samples, so that jobs may run in different folders.

use super::input::SampleInput;
use super::sample::{Data, Sample};
use super::simulation::Simulation;
use crate::ntuple::SampleDensity;
use crate::settings::{Freedom, Settings};
use semilep_core::error::Result;
use semilep_core::observer::Observer;
use semilep_io::shards::model_keys;
use semilep_physics::Model;
use serde_json::{Value, json};

/// A fitted yield differs between machines in its last digits.
fn rounded(number: f64) -> String {
    format!("{number:.6e}")
}

fn of_model(model: &Model) -> Value {
    json!(model_keys(&model.to_toml()))
}

/// Those that change a number. One at its default is left out, so that a new setting changes no fingerprint.
fn of_settings(settings: &Settings) -> Value {
    let chosen = Settings {
        method: Some(settings.method()),
        form: Some(settings.form()),
        reference: Some(settings.reference()),
        seed: Some(settings.seed()),
        calibration_toys: settings.toys().or(settings.calibration_toys),
        // Each sample has its bins.
        bins: None,
        allow: Default::default(),
        calibration_checkpoints: None,
        calibration_shard: None,
        label: None,
        hide: Vec::new(),
        ..settings.clone()
    };
    let (mut keys, defaults) = (json!(chosen), json!(Settings::default()));
    if let Some(keys) = keys.as_object_mut() {
        keys.retain(|name, value| *value != defaults[name]);
        keys.sort_keys();
    }
    keys
}

fn of_simulation(simulation: Option<&Simulation>, observer: &dyn Observer) -> Result<Value> {
    let mut parts = Vec::new();
    for (source, density) in simulation.iter().flat_map(|all| &all.parts) {
        let density = match density {
            SampleDensity::Model(model) => of_model(model),
            SampleDensity::Column(name) => json!({ "column": name }),
            SampleDensity::PhaseSpace => json!("phase-space"),
            SampleDensity::Stored => json!("stored"),
            SampleDensity::GeneratorLevel(sample) => {
                json!({ "generator_level": sample.source().content_hash(observer)? })
            }
        };
        parts.push(json!([source.content_hash(observer)?, density]));
    }
    parts.extend(
        simulation
            .iter()
            .flat_map(|all| &all.generated)
            .map(|decays| json!(decays)),
    );
    Ok(parts.into())
}

fn of_sample(sample: &Sample, observer: &dyn Observer) -> Result<Value> {
    let data = match &sample.data {
        Data::Events(source, _) => source.content_hash(observer)?,
        Data::Expected(events) => rounded(*events),
        Data::Asymmetries | Data::Phases(_) | Data::Likelihoods(_) => "binned".to_owned(),
    };
    let simulation = of_simulation(sample.simulation.as_ref(), observer)?;
    let mut backgrounds = Vec::new();
    for background in &sample.backgrounds {
        let freedom = match background.freedom {
            Freedom::Constrained(error) => rounded(error),
            other => other.to_string(),
        };
        let content = background.source.content_hash(observer)?;
        backgrounds.push(json!([content, background.events.map(rounded), freedom]));
        backgrounds.extend(background.has_scale.then(|| json!("scale")));
        backgrounds.extend(background.parameter.as_ref().map(|name| json!(name)));
    }
    let size = [sample.size.events, sample.size.luminosity_fb].map(|size| size.map(rounded));
    let model = of_model(&sample.model);
    Ok(json!([
        model,
        sample.bins,
        data,
        simulation,
        backgrounds,
        size
    ]))
}

/// What a side of a nuisance parameter makes of a sample.
fn of_varied(varied: &SampleInput, observer: &dyn Observer) -> Result<Value> {
    let mut all = vec![
        of_model(&varied.model),
        of_simulation(varied.simulation.as_ref(), observer)?,
    ];
    for background in &varied.backgrounds {
        all.push(json!([
            background.source.content_hash(observer)?,
            background.events.map(rounded)
        ]));
    }
    Ok(all.into())
}

/// Data that are given as binned values count only as such. A caller that depends on their values adds those.
pub fn fingerprint<'a>(
    settings: &Settings,
    samples: impl IntoIterator<Item = &'a Sample>,
    varied: impl IntoIterator<Item = &'a SampleInput>,
    observer: &dyn Observer,
) -> Result<String> {
    let samples = samples
        .into_iter()
        .map(|sample| of_sample(sample, observer));
    let inputs = samples.chain(varied.into_iter().map(|side| of_varied(side, observer)));
    let all = json!([of_settings(settings), inputs.collect::<Result<Vec<_>>>()?]);
    let hash = xxhash_rust::xxh3::xxh3_128(all.to_string().as_bytes());
    Ok(format!("{hash:032x}"))
}
