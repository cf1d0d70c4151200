//! A measurement file that makes a result again, for the result's own folder.

use crate::measurement::{Background, Data, Sample, Simulation};
use crate::ntuple::{EventSource, SampleDensity};
use crate::physics::Model;
use crate::response::Dataset;
use crate::settings::{Freedom, Settings};
use std::path::Path;
use toml::{Table, Value};

pub(crate) const NAME: &str = "measurement.toml";
/// Tells such a file from one that a user wrote.
pub(crate) const FIRST_LINE: &str =
    "# `semilep measure` on this file makes the result beside it again.\n";
pub(crate) const FORMAT_VERSION: i64 = 1;

/// Named texts.
type Files = Vec<(String, String)>;

/// The text of `document` with these `settings`. Checkpoints belong to a run, not to its result.
pub(crate) fn text(mut document: Table, settings: &Settings) -> String {
    let kept = Settings {
        calibration_checkpoints: None,
        calibration_shard: None,
        ..settings.clone()
    };
    let mut whole = Table::from_iter([("format_version".to_owned(), FORMAT_VERSION.into())]);
    for (key, value) in serde_json::to_value(kept)
        .unwrap_or_default()
        .as_object()
        .into_iter()
        .flatten()
    {
        document.remove(key);
        // TOML's integers end before a seed's do.
        let written = Value::try_from(value).unwrap_or_else(|_| value.to_string().into());
        whole.extend((!value.is_null()).then(|| (key.clone(), written)));
    }
    whole.extend(document);
    format!("{FIRST_LINE}{whole}")
}

pub(crate) fn absolute(path: &Path) -> String {
    std::path::absolute(path)
        .unwrap_or_else(|_| path.to_owned())
        .display()
        .to_string()
}

/// How a source is read, with its files under `key`. `None` for events in memory.
fn reading(source: &EventSource, key: &str, inherited: &Table) -> Option<Table> {
    let located = |own: &crate::io::location::Location| {
        crate::io::location::Location {
            path: absolute(&own.path).into(),
            ..own.clone()
        }
        .to_string()
    };
    let files: Vec<String> = source.files().iter().map(located).collect();
    let mut options = source.options().clone();
    options.friends = options
        .friends
        .iter()
        .map(|path| absolute(path).into())
        .collect();
    let mut table = Table::try_from(options)
        .ok()
        .filter(|_| !files.is_empty())?;
    for (name, value) in inherited {
        let default: Value = match (name.as_str(), value) {
            ("cut", _) => "".into(),
            ("chi_convention", _) => "semilep".into(),
            ("columns", _) => Table::new().into(),
            (_, Value::Boolean(_)) => false.into(),
            _ => continue,
        };
        table.entry(name).or_insert(default);
    }
    table.insert(key.to_owned(), files.into());
    Some(table)
}

fn model_file(files: &mut Files, model: &Model) -> Value {
    let name = format!("model-{}.toml", files.len() + 1);
    files.push((name.clone(), model.to_toml()));
    name.into()
}

fn of_simulation(simulation: &Simulation, inherited: &Table, files: &mut Files) -> Option<Table> {
    let parts: Vec<Table> = simulation
        .parts
        .iter()
        .map(|(source, _)| reading(source, "files", inherited))
        .collect::<Option<_>>()?;
    let (mut table, (source, density)) = (parts.first()?.clone(), simulation.parts.first()?);
    let all = parts
        .iter()
        .flat_map(|part| part["files"].as_array().cloned().unwrap_or_default());
    table.insert("files".to_owned(), Vec::from_iter(all).into());
    table.extend(
        source
            .options()
            .truth
            .clone()
            .and_then(|map| Some(("truth".to_owned(), Value::try_from(map).ok()?))),
    );
    let origin = match density {
        SampleDensity::Model(model) if parts.len() == 1 => Some(model_file(files, model)),
        SampleDensity::PhaseSpace => Some("phase-space".into()),
        SampleDensity::Column(name) => Some(format!("column:{name}").into()),
        _ => None,
    };
    table.extend(origin.map(|origin| ("generated_from".to_owned(), origin)));
    Some(table)
}

fn of_background(background: &Background, inherited: &Table) -> Option<Table> {
    let mut table = reading(&background.source, "files", inherited)?;
    table.insert("name".to_owned(), background.name.clone().into());
    table.extend(
        background
            .events
            .map(|events| ("yield".to_owned(), events.into())),
    );
    if let Freedom::Constrained(error) = background.freedom {
        table.insert("yield_error".to_owned(), error.into());
    }
    Some(table)
}

fn of_sample(sample: &Sample, files: &mut Files) -> Option<Table> {
    let mut table = match &sample.data {
        Data::Events(source, _) => reading(source, "data", &Table::new())?,
        _ => ["data", "covariance"]
            .iter()
            .zip(&sample.tables)
            .map(|(key, path)| ((*key).to_owned(), absolute(path).into()))
            .collect(),
    };
    let inherited = Some(table.clone()).filter(|table| !table.is_empty())?;
    table.insert(
        "name".to_owned(),
        format!(
            "{}, {}",
            sample.model.channel().name(),
            sample.model.lepton().name()
        )
        .into(),
    );
    table.insert("model".to_owned(), model_file(files, &sample.model));
    if let Some(simulation) = &sample.simulation {
        table.insert(
            "simulation".to_owned(),
            of_simulation(simulation, &inherited, files)?.into(),
        );
    }
    let backgrounds: Vec<Table> = sample
        .backgrounds
        .iter()
        .map(|own| of_background(own, &inherited))
        .collect::<Option<_>>()?;
    table.extend((!backgrounds.is_empty()).then(|| ("background".to_owned(), backgrounds.into())));
    Some(table)
}

/// For samples that flags or a builder gave. `None` if some events were in memory.
pub(super) fn of_samples(datasets: &[Dataset], settings: &Settings) -> Option<Files> {
    let mut files = Vec::new();
    let samples: Vec<Table> = datasets
        .iter()
        .map(|own| of_sample(&own.sample, &mut files))
        .collect::<Option<_>>()?;
    files.push((
        NAME.to_owned(),
        text(
            Table::from_iter([("sample".to_owned(), samples.into())]),
            settings,
        ),
    ));
    Some(files)
}
