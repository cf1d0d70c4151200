//! From a measurement file's keys to settings and samples. Files are opened, and no event is read.

use super::document::{Section, check_name};
use crate::analyzer::Analyzer;
use crate::analyzer::recipe::FORMAT_VERSION;
use crate::error::{Error, Result};
use crate::measurement::{
    Background, DataInput, MOST_SAMPLES, SampleInput, Simulation, Size, combinations,
};
use crate::ntuple::{EventSource, InputOptions, SampleDensity};
use crate::physics::Model;
use crate::settings::{Method, Settings};
use std::path::PathBuf;
use toml::{Table, Value};

const MOST_BACKGROUNDS: usize = 16;
const OF_FILE: [&str; 6] = [
    "format_version",
    "blind",
    "blind_from",
    "model",
    "sample",
    "systematic",
];
/// Those that a sample's simulation and backgrounds inherit.
const INHERITED: [&str; 10] = [
    "table",
    "cut",
    "columns",
    "from_four_vectors",
    "lepton_charge",
    "only_charge",
    "chi_convention",
    "mev",
    "degrees",
    "skip_bad_rows",
];
const OF_ANY_FILES: [&str; 2] = ["weight", "friends"];
const OF_SAMPLE: [&str; 10] = [
    "name",
    "channel",
    "lepton",
    "model",
    "data",
    "covariance",
    "events",
    "luminosity_fb",
    "simulation",
    "background",
];

fn allow_with_reading(section: &Section<'_>, own: &[&str]) -> Result<()> {
    let names = Settings::names();
    let above: Vec<&str> = names.iter().map(String::as_str).chain(["blind"]).collect();
    section.allow(
        &[own, &INHERITED, &OF_ANY_FILES].concat(),
        (&above, "it belongs above the first [table]"),
    )
}

fn settings_of(top: &Section<'_>) -> Result<Settings> {
    let names = Settings::names();
    let known: Vec<&str> = names.iter().map(String::as_str).chain(OF_FILE).collect();
    top.allow(
        &known,
        (
            &[&INHERITED[..], &OF_ANY_FILES, &OF_SAMPLE].concat(),
            "it belongs in a [[sample]]",
        ),
    )?;
    if let Some(version) = top
        .get::<i64>("format_version")?
        .filter(|version| *version != FORMAT_VERSION)
    {
        return Err(top.error("format_version", format!("`format_version` = {version} is unknown; this release reads version {FORMAT_VERSION}")));
    }
    let mut settings = Settings::default();
    for (key, value) in top.table.iter().filter(|(key, _)| names.contains(key)) {
        // A count may be written as 1e4, and one beyond TOML's integers as text.
        let count = match value {
            Value::Float(number) if number.fract() == 0.0 && (0.0..9e15).contains(number) => {
                Some(*number as u64)
            }
            Value::String(text) if key == "seed" => text.parse().ok(),
            _ => None,
        };
        let value = count.map_or_else(
            || serde_json::to_value(value).unwrap_or_default(),
            Into::into,
        );
        settings = top.at(key, settings.changed(serde_json::json!({ key: value })))?;
    }
    Ok(settings)
}

/// `base` with the keys of the section's `model`, or the model of the file that it names.
pub(super) fn model_of(section: &Section<'_>, base: Option<Model>) -> Result<Option<Model>> {
    fn flatten(prefix: &str, table: &Table, keys: &mut Vec<(String, String)>) {
        for (key, value) in table {
            match value.as_table() {
                Some(inner) => flatten(&format!("{prefix}{key}."), inner, keys),
                None => keys.push((format!("{prefix}{key}"), value.to_string())),
            }
        }
    }
    if let Some(Value::String(path)) = section.table.get("model") {
        let given = section.document.in_memory.models.get(path).cloned();
        return section
            .at(
                "model",
                given.map_or_else(|| Model::from_file(path, &[]), Ok),
            )
            .map(Some);
    }
    let Some(own) = section.section("model")? else {
        return Ok(base);
    };
    let mut keys = Vec::new();
    flatten("", own.table, &mut keys);
    let changed = base.unwrap_or_default().with(&Vec::from_iter(
        keys.iter()
            .map(|(key, value)| (key.as_str(), value.as_str())),
    ));
    let named = |error: &Error| {
        keys.iter()
            .map(|(key, _)| key)
            .find(|key| error.to_string().contains(&format!("`{key}`")))
    };
    own.at(
        changed
            .as_ref()
            .err()
            .and_then(named)
            .map_or("", String::as_str),
        changed,
    )
    .map(Some)
}

/// A table that names files, with the sample that it inherits from.
struct Files<'a> {
    own: &'a Section<'a>,
    sample: Option<&'a Section<'a>>,
}

impl Files<'_> {
    /// The table in which `key` stands.
    fn holder(&self, key: &str) -> Option<&Section<'_>> {
        [
            Some(self.own),
            self.sample.filter(|_| INHERITED.contains(&key)),
        ]
        .into_iter()
        .flatten()
        .find(|section| section.table.contains_key(key))
    }

    /// With all keys but those that are `left_out`.
    fn options(&self, left_out: &[&str]) -> Result<InputOptions> {
        let mut keys = Table::new();
        for (key, holder) in INHERITED
            .into_iter()
            .filter(|key| !left_out.contains(key))
            .filter_map(|key| Some((key, self.holder(key)?)))
        {
            keys.insert(key.to_owned(), holder.table[key].clone());
            keys.clone()
                .try_into::<InputOptions>()
                .map_err(|cause| holder.error(key, format!("`{key}`: {}", cause.message())))?;
        }
        let mut options: InputOptions = keys.try_into().unwrap_or_default();
        let weight: Option<String> = self.own.get("weight")?;
        if weight.is_some() || !self.own.table.contains_key("columns") {
            options
                .columns
                .0
                .retain(|(ours, _)| !ours.eq_ignore_ascii_case("weight"));
        }
        options.columns.0.extend(
            weight
                .filter(|_| !left_out.contains(&"weight"))
                .map(|source| ("weight".to_owned(), source)),
        );
        options.friends = self.own.paths("friends")?.unwrap_or_default();
        options.truth = self
            .own
            .get("truth")?
            .filter(|_| !left_out.contains(&"truth"));
        Ok(options)
    }

    /// Opens the files under `key`. A failure gets the line of the key without which they would open.
    fn open<T>(
        &self,
        key: &str,
        open: impl Fn(&[PathBuf], &InputOptions) -> Result<T>,
    ) -> Result<T> {
        let paths = self.own.paths(key)?.ok_or_else(|| {
            self.own
                .error(key, format!("this table needs the key `{key}`"))
        })?;
        let error = match open(&paths, &self.options(&[])?) {
            Ok(opened) => return Ok(opened),
            Err(error) => error,
        };
        let is_cause = |suspect: &&str| match self
            .options(&[*suspect])
            .and_then(|options| open(&paths, &options))
        {
            Ok(_) => true,
            Err(other) => other.to_string() != error.to_string(),
        };
        let cause = ["cut", "weight", "truth", "columns", "table"]
            .into_iter()
            .filter(|key| self.holder(key).is_some())
            .find(is_cause);
        cause
            .and_then(|key| self.holder(key))
            .unwrap_or(self.own)
            .at(cause.unwrap_or(key), Err(error))
    }

    fn frame(&self, paths: &[PathBuf], options: &InputOptions) -> Option<Result<EventSource>> {
        let (columns, model) = self
            .own
            .document
            .in_memory
            .frames
            .get(paths.first()?.to_str()?)?;
        Some(EventSource::from_shared(
            columns.clone(),
            model.clone(),
            options,
        ))
    }

    fn events(&self) -> Result<EventSource> {
        self.open("files", |paths, options| {
            self.frame(paths, options)
                .unwrap_or_else(|| EventSource::open(paths, options))
        })
    }
}

fn simulation_of(own: &Section<'_>, sample: &Section<'_>, model: &Model) -> Result<Simulation> {
    allow_with_reading(own, &["files", "generated_from", "truth"])?;
    let source = Files {
        own,
        sample: Some(sample),
    }
    .events()?;

    let density = match own.get::<String>("generated_from")? {
        Some(text) => match own.document.in_memory.models.get(&text) {
            Some(model) => Ok(SampleDensity::Model(model.clone())),
            None => text.parse(),
        },
        None if source.model().is_some() || source.has_several_models() => {
            Ok(SampleDensity::Stored)
        }
        None => Err(Error::input(
            "the simulation needs `generated_from`: the model file that generated it, \"phase-space\", or \"column:NAME\" for a column with its density",
        )),
    };
    let simulation = density.and_then(|density| Simulation::new(&source, density));
    own.at(
        "generated_from",
        simulation.and_then(|simulation| simulation.check(model).map(|()| simulation)),
    )
}

fn backgrounds_of(sample: &Section<'_>) -> Result<Vec<Background>> {
    let mut all: Vec<Background> = Vec::new();
    for own in &sample.sections("background", MOST_BACKGROUNDS)? {
        allow_with_reading(own, &["name", "files", "yield", "yield_error"])?;
        let (name, events, error): (String, _, _) = (
            own.require("name")?,
            own.size("yield", true)?,
            own.size("yield_error", true)?,
        );
        check_name(
            own,
            &name,
            all.iter()
                .map(|other| other.name.as_str())
                .chain(["signal"]),
        )?;
        if error.is_some() && events.is_none() {
            return Err(own.error("yield_error", "`yield_error` needs a `yield`"));
        }
        all.push(Background::new(
            &name,
            Files {
                own,
                sample: Some(sample),
            }
            .events()?,
            events,
            error,
        ));
    }
    Ok(all)
}

fn sample_of(own: &Section<'_>, model: Option<Model>, settings: &Settings) -> Result<SampleInput> {
    allow_with_reading(own, &OF_SAMPLE)?;
    let size = Size {
        events: own.size("events", false)?,
        luminosity_fb: own.size("luminosity_fb", false)?,
    };
    if own.table.contains_key("data") == size.events.is_some() {
        return Err(own.error(
            "events",
            "a sample has either `data` or, for toys alone, a number of `events`",
        ));
    }
    let (files, covariance) = (
        Files { own, sample: None },
        own.get::<PathBuf>("covariance")?,
    );
    let open = |paths: &[PathBuf], options: &InputOptions| match files.frame(paths, options) {
        Some(source) => source.map(DataInput::Events),
        None => DataInput::open(
            paths,
            options,
            covariance.as_deref(),
            settings.bins.as_ref(),
        ),
    };
    let data = size
        .events
        .is_none()
        .then(|| files.open("data", open))
        .transpose()?;
    let source = data.as_ref().and_then(|data| match data {
        DataInput::Events(source) => Some(source),
        _ => None,
    });
    let stored = source.and_then(EventSource::model).cloned();
    let of_particles = source.map_or(Ok(None), EventSource::default_model)?;
    let mut model = model_of(own, model.or(stored).or(of_particles))?.unwrap_or_default();
    for key in ["channel", "lepton"] {
        if let Some(text) = own.get::<String>(key)? {
            model = own.at(key, model.with(&[(key, &text)]))?;
        }
    }
    if let Some(source) = source {
        own.at("channel", source.check_decay(&model))?;
    }
    Ok(SampleInput {
        name: Some(
            own.get("name")?.unwrap_or_else(|| {
                format!("{}, {}", model.channel().name(), model.lepton().name())
            }),
        ),
        simulation: own
            .section("simulation")?
            .map(|inner| simulation_of(&inner, own, &model))
            .transpose()?,
        backgrounds: backgrounds_of(own)?,
        model: Some(model),
        data,
        waves: None,
        size,
    })
}

/// The defaults that suit real data.
fn fill_defaults(settings: &mut Settings, samples: &[SampleInput]) {
    let all_have = |test: fn(&Simulation) -> bool| {
        samples
            .iter()
            .all(|own| own.simulation.as_ref().map_or(own.data.is_none(), test))
    };
    let method = *settings.method.get_or_insert(match () {
        () if all_have(Simulation::has_truth) => Method::Folded,
        () if all_have(|_| true) => Method::Likelihood,
        () => Method::default(),
    });
    if method.fits_waves() {
        settings.d_wave.get_or_insert(true);
    } else {
        // They are the file's for its own method, and a cross-check with another has no use for them.
        (
            settings.d_wave,
            settings.form_factors,
            settings.s_wave_slope,
        ) = Default::default();
    }
}

/// `overrides` are the settings that replace the file's, as a JSON object.
pub(super) fn analyzer_of(top: &Section<'_>, overrides: &serde_json::Value) -> Result<Analyzer> {
    let (mut settings, model) = (
        settings_of(top)?.changed(overrides.clone())?,
        model_of(top, None)?,
    );
    let (sections, mut samples) = (
        top.sections("sample", MOST_SAMPLES)?,
        Vec::<SampleInput>::new(),
    );
    for own in &sections {
        let sample = sample_of(own, model.clone(), &settings)?;
        check_name(
            own,
            sample.name.as_deref().unwrap_or_default(),
            samples.iter().filter_map(|other| other.name.as_deref()),
        )?;
        samples.push(sample);
    }
    fill_defaults(&mut settings, &samples);
    if let Err(error) = settings
        .check()
        .and_then(|()| combinations::check(&settings, &[], &[]))
    {
        let named = top.table.keys().find(|key| {
            error.to_string().contains(key.as_str())
                && overrides.get(key).is_none_or(serde_json::Value::is_null)
        });
        return if let Some(key) = named {
            top.at(key, Err(error))
        } else {
            Err(error)
        };
    }
    for (own, sample) in sections.iter().zip(&samples) {
        let model = sample.model.clone().unwrap_or_default();
        own.at(
            "",
            combinations::check(&settings, std::slice::from_ref(sample), &[model]),
        )?;
    }
    let mut samples = samples.into_iter();
    let first = samples
        .next()
        .ok_or_else(|| top.error("", "a measurement needs at least one [[sample]]"))?;
    Ok(Analyzer {
        settings,
        first,
        others: samples.collect(),
        command: Vec::new(),
    })
}
