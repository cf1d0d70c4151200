//! The changes to a measurement whose effects are its systematic errors: a user's, and those built in.

use super::document::{Section, check_name};
use super::samples::{analyzer_of, model_of};
use crate::analyzer::Analyzer;
use crate::error::{Result, suggestion};
use crate::physics::Model;
use crate::settings::{Freedom, Method, Settings};
use crate::studies::study::uncertainty::Q0_FACTORS;
use toml::{Table, Value};

const MOST_SYSTEMATICS: usize = 200;

pub(super) struct Variation {
    pub(super) name: String,
    pub(super) changes: Changes,
}

pub(super) enum Changes {
    /// Up and down.
    Sides(Box<[Option<Analyzer>; 2]>),
    /// Independent ones of one standard deviation, whose shifts add in quadrature.
    Eigenvectors(Vec<Analyzer>),
}

fn merge(into: &mut Table, change: &Table) {
    for (key, value) in change {
        match (into.get_mut(key), value) {
            (Some(Value::Table(own)), Value::Table(inner)) => merge(own, inner),
            _ => into.extend([(key.clone(), value.clone())]),
        }
    }
}

/// A change to one column keeps the others, also if they are `inherited` from the sample.
fn merge_reading(into: &mut Table, change: &Table, inherited: Option<&Table>) {
    if let Some(mut columns) = inherited.cloned() {
        columns.retain(|ours, _| !ours.eq_ignore_ascii_case("weight"));
        into.entry("columns").or_insert(columns.into());
    }
    merge(into, change);
}

fn tables_in<'a>(table: &'a mut Table, key: &str) -> impl Iterator<Item = &'a mut Table> + use<'a> {
    table
        .get_mut(key)
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten()
        .filter_map(Value::as_table_mut)
}

/// The measurement with the change under `side` of a [[systematic]], in the `chosen` samples.
fn changed(
    own: &Section<'_>,
    side: &str,
    chosen: &[bool],
    overrides: &serde_json::Value,
) -> Result<Option<Analyzer>> {
    let Some(change) = own.section(side)? else {
        return Ok(None);
    };
    let (mut root, settings, mut overrides) = (
        own.document.root.clone(),
        Settings::names(),
        overrides.clone(),
    );
    let (simulation, backgrounds) = (change.section("simulation")?, change.section("background")?);
    let mut unused: Vec<&String> = backgrounds
        .iter()
        .flat_map(|all| all.table.keys())
        .collect();
    let mut has_simulation = false;
    for (sample, _) in tables_in(&mut root, "sample")
        .zip(chosen)
        .filter(|(_, chosen)| **chosen)
    {
        let is_plain = |key: &String| {
            !settings.contains(key)
                && !["simulation", "background", "model"].contains(&key.as_str())
        };
        merge(
            sample,
            &change
                .table
                .clone()
                .into_iter()
                .filter(|(key, _)| is_plain(key))
                .collect(),
        );
        let inherited = sample.get("columns").and_then(Value::as_table).cloned();
        if let Some((inner, change)) = sample
            .get_mut("simulation")
            .and_then(Value::as_table_mut)
            .zip(simulation.as_ref())
        {
            merge_reading(inner, change.table, inherited.as_ref());
            has_simulation = true;
        }
        for inner in tables_in(sample, "background") {
            let name = inner
                .get("name")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned();
            if let Some(change) = backgrounds
                .as_ref()
                .map(|all| all.section(&name))
                .transpose()?
                .flatten()
            {
                if change.table.contains_key("yield") && !inner.contains_key("yield") {
                    return Err(own.error(side, format!("the yield of `{name}` is free, so its error is in the statistical one already")));
                }
                merge_reading(inner, change.table, inherited.as_ref());
                unused.retain(|other| **other != name);
            }
        }
    }
    if let Some(name) = unused.first() {
        return Err(own.error(
            side,
            format!("no sample that it varies has a background `{name}`"),
        ));
    }
    if simulation.is_some() && !has_simulation {
        return Err(own.error(side, "no sample that it varies has a simulation"));
    }
    for (key, value) in change
        .table
        .iter()
        .filter(|(key, _)| settings.contains(key))
    {
        root.insert(key.clone(), value.clone());
        overrides.as_object_mut().map(|all| all.remove(key));
    }
    let mut analyzer = analyzer_of(&own.changed_to(side, &root), &overrides)?;
    for (sample, _) in analyzer
        .samples_mut()
        .zip(chosen)
        .filter(|(_, chosen)| **chosen)
    {
        sample.model = model_of(&change, sample.model.take())?;
    }
    Ok(Some(analyzer))
}

/// Those that the file lists.
pub(super) fn of_file(
    top: &Section<'_>,
    nominal: &Analyzer,
    overrides: &serde_json::Value,
) -> Result<Vec<Variation>> {
    let (mut all, names) = (
        Vec::<Variation>::new(),
        nominal
            .samples()
            .filter_map(|sample| sample.name.as_deref()),
    );
    for own in &top.sections("systematic", MOST_SYSTEMATICS)? {
        own.allow(&["name", "sample", "up", "down"], (&[], ""))?;
        let (name, sample): (String, Option<String>) = (own.require("name")?, own.get("sample")?);
        check_name(own, &name, all.iter().map(|other| other.name.as_str()))?;
        let chosen: Vec<bool> = names
            .clone()
            .map(|other| sample.as_ref().is_none_or(|name| name == other))
            .collect();
        if let Some(sample) = sample.filter(|_| !chosen.contains(&true)) {
            return Err(own.error(
                "sample",
                format!(
                    "there is no sample `{sample}`{}",
                    suggestion(&sample, names.clone())
                ),
            ));
        }
        let sides = [
            changed(own, "up", &chosen, overrides)?,
            changed(own, "down", &chosen, overrides)?,
        ];
        if sides.iter().all(Option::is_none) {
            return Err(own.error("", "a systematic needs `up`, `down` or both"));
        }
        all.push(Variation {
            name,
            changes: Changes::Sides(sides.into()),
        });
    }
    Ok(all)
}

fn with_models(
    nominal: &Analyzer,
    change: impl Fn(usize, &Model) -> Result<Model>,
) -> Result<Analyzer> {
    let mut analyzer = nominal.clone();
    for (index, sample) in analyzer.samples_mut().enumerate() {
        sample.model = sample
            .model
            .as_ref()
            .map(|model| change(index, model))
            .transpose()?;
    }
    Ok(analyzer)
}

/// The model's inputs, and the yields that a method subtracts without their errors.
pub(super) fn built_in(nominal: &Analyzer) -> Result<Vec<Variation>> {
    let sides = |name: &str, sides| Variation {
        name: name.to_owned(),
        changes: Changes::Sides(Box::new(sides)),
    };
    let models = nominal.samples().map(|sample| {
        sample
            .model
            .clone()
            .unwrap_or_default()
            .form_factor_variations()
    });
    let models: Vec<Vec<[Model; 2]>> = models.collect::<Result<_>>()?;
    let along = |vector: usize| {
        with_models(nominal, |sample, own| {
            Ok(models[sample].get(vector).map_or(own, |[up, _]| up).clone())
        })
    };
    let eigenvectors = (0..models.iter().map(Vec::len).max().unwrap_or(0))
        .map(along)
        .collect::<Result<_>>()?;
    let [down, up] = Q0_FACTORS.map(|factor| {
        with_models(nominal, |_, own| {
            own.with(&[(
                "q0",
                &(factor * own.config().q0).clamp(0.05, 1.5).to_string(),
            )])
        })
    });
    let mut all = vec![
        Variation {
            name: "form factors".to_owned(),
            changes: Changes::Eigenvectors(eigenvectors),
        },
        sides("q0", [Some(up?), Some(down?)]),
    ];
    match nominal.settings.d_wave {
        // Its size is then in the statistical error, which leaves its form factors.
        Some(true) => all.push(sides(
            "D wave",
            [
                Some(with_models(nominal, |_, own| {
                    own.with(&[("d_wave.tau1", "0"), ("d_wave.tau2", "0")])
                })?),
                None,
            ],
        )),
        Some(false) => all.push(sides(
            "D wave",
            [Some(nominal.clone().with(&[("d_wave", "true")])?), None],
        )),
        None => {}
    }
    for (index, sample) in nominal
        .samples()
        .enumerate()
        .filter(|_| nominal.settings.method() != Method::Folded)
    {
        for (place, background) in sample.backgrounds.iter().enumerate() {
            let (Some(events), Freedom::Constrained(error)) =
                (background.events, background.freedom)
            else {
                continue;
            };
            let moved = |side: f64| {
                let mut analyzer = nominal.clone();
                analyzer.samples_mut().nth(index)?.backgrounds[place].events =
                    Some((events + side * error).max(0.0));
                Some(analyzer)
            };
            all.push(sides(
                &format!(
                    "{}: yield of {}",
                    sample.name.as_deref().unwrap_or_default(),
                    background.name
                ),
                [moved(1.0), moved(-1.0)],
            ));
        }
    }
    Ok(all)
}
