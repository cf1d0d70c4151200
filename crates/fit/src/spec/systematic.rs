//! The variations that a measurement file lists under `[[systematic]]`.

use super::description::{MeasurementSpec, SampleSpec, SystematicSpec};
use super::keys::{OneOrMany, check_count, check_name, merge, required};
use super::model::ModelSpec;
use super::origin::Place;
use super::resolve::Resolved;
use super::toml_file::read_at;
use super::variation::Variation;
use semilep_core::error::{Result, suggestion};
use semilep_core::spelling::Spelling;
use semilep_data::settings::Settings;
use semilep_physics::Model;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use toml::Table;

const MOST_SYSTEMATICS: usize = 200;

/// One side of a systematic.
#[derive(Deserialize)]
struct Change {
    model: Option<ModelSpec>,
    simulation: Option<Table>,
    /// By the backgrounds' names.
    #[serde(default, rename = "background")]
    backgrounds: BTreeMap<String, Table>,
    /// Those of the settings and of the samples.
    #[serde(flatten)]
    keys: Table,
}

/// `stated`, which is a table under the key `kind`, with these `keys` changed.
fn changed<T>(stated: &T, kind: &str, keys: &Table, place: &Place) -> Result<T>
where
    T: Serialize + serde::de::DeserializeOwned,
{
    let mut table = Table::try_from(stated).map_err(|cause| place.error(cause))?;
    merge(&mut table, keys);
    read_at(table, place, Some(kind))
}

impl Change {
    /// `keys` are those of its keys that are no settings.
    fn of_sample(&self, before: &SampleSpec, keys: &Table, place: &Place) -> Result<SampleSpec> {
        let mut sample = changed(before, "sample", keys, place)?;
        if keys.contains_key("events") && self.keys.contains_key("bins") {
            sample.events_bins = None;
        }
        if let Some((simulation, keys)) = sample.simulation.as_mut().zip(self.simulation.as_ref()) {
            let of_one = [
                "files",
                "friends",
                "generated",
                "generated_from",
                "generator_level",
            ]
            .into_iter()
            .find(|key| keys.contains_key(*key));
            if let Some(key) = of_one.filter(|_| simulation.parts.len() > 1) {
                return Err(place.error(format!("a systematic changes all components of a simulation alike, which `{key}` cannot")));
            }
            for part in &mut simulation.parts {
                part.reading.adopt_columns(&sample.reading);
                *part = changed(part, "simulation", keys, place)?;
            }
        }
        let keys_of = |name: &Option<String>| self.backgrounds.get(name.as_ref()?);
        for background in &mut sample.backgrounds {
            let Some(keys) = keys_of(&background.name) else {
                continue;
            };
            if (keys.contains_key("yield") || keys.contains_key("scale"))
                && background.events.or(background.scale).is_none()
            {
                return Err(place.error(format!(
                    "the yield of `{}` is free, so its error is in the statistical one already",
                    background.name.as_deref().unwrap_or_default()
                )));
            }
            background.reading.adopt_columns(&sample.reading);
            *background = changed(background, "background", keys, place)?;
        }
        sample.keep_yields_for(before);
        for background in &mut sample.backgrounds {
            let keys = keys_of(&background.name).filter(|keys| !keys.contains_key("yield_for"));
            if keys.is_some_and(|keys| keys.contains_key("yield")) {
                background.restate_yield(|key| self.keys.contains_key(key));
            }
        }
        Ok(sample)
    }

    /// Refuses a change to something that none of the `samples` has.
    fn check_targets(&self, samples: &[&SampleSpec], place: &Place) -> Result<()> {
        let backgrounds = samples.iter().flat_map(|sample| &sample.backgrounds);
        let is_absent = |name: &&String| {
            backgrounds
                .clone()
                .all(|other| other.name.as_ref() != Some(name))
        };
        if let Some(name) = self.backgrounds.keys().find(is_absent) {
            return Err(place.error(format!(
                "no sample that it varies has a background `{name}`"
            )));
        }
        if self.simulation.is_some() && samples.iter().all(|sample| sample.simulation.is_none()) {
            return Err(place.error("no sample that it varies has a simulation"));
        }
        Ok(())
    }

    /// The `nominal` description with this change in the `chosen` samples, but for that of the model.
    fn applied(
        &self,
        nominal: &Resolved,
        chosen: &[usize],
        place: &Place,
    ) -> Result<MeasurementSpec> {
        let mut spec = nominal.spec_to_vary();
        self.check_targets(
            &Vec::from_iter(chosen.iter().map(|at| &spec.samples[*at])),
            place,
        )?;
        let names = Settings::names();
        let keys = self.keys.clone().into_iter();
        let (settings, of_samples): (Table, Table) = keys.partition(|(key, _)| names.contains(key));
        let settings = serde_json::to_value(settings).unwrap_or_default();
        place.blame(Spelling::Keys.within(|| spec.change_settings(settings)))?;
        for &index in chosen {
            spec.samples[index] = self.of_sample(&spec.samples[index], &of_samples, place)?;
        }
        Ok(spec)
    }

    fn resolved(&self, nominal: &Resolved, chosen: &[usize], place: &Place) -> Result<Resolved> {
        let varied = self.applied(nominal, chosen, place)?.resolve_at(place)?;
        let Some(stated) = &self.model else {
            return Ok(varied);
        };
        let mut spec = varied.spec;
        for &index in chosen {
            let before = &varied.samples[index].model;
            let inputs = (&mut spec.opened, &spec.in_memory);
            let mut model = stated.resolve(|| before.clone(), inputs, place)?;
            if let ModelSpec::Named(_) = stated {
                model = place.blame(with_decay_of(before, &model))?;
            }
            spec.set_model(index, model);
        }
        spec.resolve_at(place)
    }
}

/// One model file serves all samples, so each keeps its channel and its lepton.
fn with_decay_of(sample: &Model, model: &Model) -> Result<Model> {
    model.with(&[
        ("channel", sample.channel().name()),
        ("lepton", sample.lepton().name()),
    ])
}

impl SystematicSpec {
    /// The indices of the samples that it changes.
    fn chosen(&self, nominal: &Resolved, place: &Place) -> Result<Vec<usize>> {
        let names = nominal.samples.iter().map(|sample| sample.name.as_str());
        let Some(OneOrMany(stated)) = &self.sample else {
            return Ok((0..names.len()).collect());
        };
        let index = |name: &String| {
            names
                .clone()
                .position(|other| other == name)
                .ok_or_else(|| {
                    place.key("sample").error(format!(
                        "there is no sample `{name}`{}",
                        suggestion(name, names.clone())
                    ))
                })
        };
        let chosen: BTreeSet<usize> = stated.iter().map(index).collect::<Result<_>>()?;
        if chosen.is_empty() {
            return Err(place.key("sample").error("the list of samples is empty"));
        }
        Ok(chosen.into_iter().collect())
    }

    fn variation(&self, nominal: &Resolved, place: &Place) -> Result<Variation> {
        let (name, chosen) = (
            required(&self.name, place, "name")?,
            self.chosen(nominal, place)?,
        );
        if self.up.is_none() && self.down.is_none() {
            return Err(place.error("a systematic needs `up`, `down` or both"));
        }
        let [up, down] = [("up", &self.up), ("down", &self.down)].map(|(side, keys)| {
            let place = place.key(side).for_all_within();
            let resolved = |keys| {
                read_at::<Change>(keys, &place, Some(side))?.resolved(nominal, &chosen, &place)
            };
            keys.clone().map(resolved).transpose()
        });
        let mut variation = Variation::of_sides(name, up?, down?);
        variation.is_stated = true;
        Ok(variation)
    }
}

impl Resolved {
    /// The variations that the description lists, as far as their names are `wanted`.
    pub(super) fn stated_variations(
        &self,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Variation>> {
        let (top, stated) = (self.spec.origin.top(), &self.spec.systematics);
        check_count(stated.len(), MOST_SYSTEMATICS, &top, "systematic")?;
        let mut members: Vec<(SystematicSpec, Place)> = Vec::new();
        for (index, systematic) in stated.iter().enumerate() {
            let place = top.key("systematic").key(index);
            for member in systematic.family(MOST_SYSTEMATICS, &place)? {
                let taken = members
                    .iter()
                    .filter_map(|(other, _)| other.name.as_deref());
                check_name(required(&member.name, &place, "name")?, taken, &place)?;
                members.push((member, place.clone()));
            }
            if members.len() > MOST_SYSTEMATICS {
                return Err(place.error(format!(
                    "there can be {MOST_SYSTEMATICS} systematics at most"
                )));
            }
        }
        let members = members
            .iter()
            .filter(|(member, _)| member.name.as_deref().is_some_and(wanted));
        members
            .map(|(member, place)| member.variation(self, place))
            .collect()
    }
}
