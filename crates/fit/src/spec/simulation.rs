//! The keys of a sample's simulation, and from them its parts with their densities.

use super::description::{MeasurementSpec, SampleSpec};
use super::inputs::Opened;
use super::keys::{Paths, check_count, check_size, remaining_keys, required};
use super::origin::Place;
use super::reading::Reading;
use super::sources::Files;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::sample_setting;
use semilep_data::generator_level::whole_table;
use semilep_data::ntuple::{ColumnMap, EventSource, SampleDensity};
use semilep_data::samples::Simulation;
use semilep_physics::Model;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MOST_PARTS: usize = 32;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, expecting = "a table")]
pub struct SimulationSpec {
    pub files: Option<Paths>,
    /// A model file, `phase-space` or `column:NAME`.
    pub generated_from: Option<String>,
    /// In place of that: decays of the same generator, before the detector and all cuts.
    #[serde(deserialize_with = "files_or_table")]
    pub generator_level: Option<GeneratorLevelSpec>,
    /// The decays that were simulated for the `files`.
    pub generated: Option<f64>,
    pub truth: Option<ColumnMap>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub reading: Reading,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GeneratorLevelSpec {
    pub files: Option<Paths>,
    #[serde(flatten, deserialize_with = "remaining_keys")]
    pub reading: Reading,
}

fn files_or_table<'de, D: Deserializer<'de>>(
    from: D,
) -> std::result::Result<Option<GeneratorLevelSpec>, D::Error> {
    let table = match toml::Value::deserialize(from)? {
        toml::Value::Table(table) => table,
        files => toml::Table::from_iter([("files".to_owned(), files)]),
    };
    remaining_keys(table)
        .map(Some)
        .map_err(|error| serde::de::Error::custom(error.message()))
}

/// One table, or a list of the components that were generated apart.
#[derive(Clone, Debug)]
pub struct Simulations {
    pub parts: Vec<SimulationSpec>,
    is_list: bool,
}

impl From<SimulationSpec> for Simulations {
    fn from(only: SimulationSpec) -> Self {
        Self {
            parts: vec![only],
            is_list: false,
        }
    }
}

impl Serialize for Simulations {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        match &self.parts[..] {
            [only] if !self.is_list => only.serialize(out),
            parts => parts.serialize(out),
        }
    }
}

/// An untagged enum would lose the path to a mistake.
impl<'de> Deserialize<'de> for Simulations {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        struct TableOrList;

        impl<'de> Visitor<'de> for TableOrList {
            type Value = Simulations;

            fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.write_str("a table, or a list of tables")
            }

            fn visit_map<A: MapAccess<'de>>(
                self,
                keys: A,
            ) -> std::result::Result<Simulations, A::Error> {
                SimulationSpec::deserialize(MapAccessDeserializer::new(keys)).map(Into::into)
            }

            fn visit_seq<A: SeqAccess<'de>>(
                self,
                tables: A,
            ) -> std::result::Result<Simulations, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(tables)).map(|parts| Simulations {
                    parts,
                    is_list: true,
                })
            }
        }

        from.deserialize_any(TableOrList)
    }
}

/// Opens the simulation of one sample.
pub(super) struct Opening<'a> {
    pub(super) spec: &'a MeasurementSpec,
    pub(super) opened: &'a mut Opened,
    pub(super) sample: (&'a SampleSpec, &'a Place),
    pub(super) model: &'a Model,
}

impl Opening<'_> {
    fn generator_level(
        &mut self,
        stated: &GeneratorLevelSpec,
        simulation: &Reading,
        place: &Place,
    ) -> Result<SampleDensity> {
        let (paths, mut reading) = (
            &required(&stated.files, place, "files")?.0,
            stated.reading.clone(),
        );
        // HepMC has its own units, and a cocktail is its resonant and its other decays together.
        match paths.iter().any(|path| semilep_io::is_hepmc(path)) {
            true => reading.state("table", whole_table(self.model)),
            false => {
                reading =
                    reading.with_conventions_of(&simulation.inheriting(&self.sample.0.reading))
            }
        }
        let files = Files {
            paths,
            key: "files",
            place,
            reading: &reading,
            truth: None,
            sample: None,
            plots: &[],
            spec: self.spec,
        };
        let source = files.events(&files.options(), (self.opened, &self.spec.in_memory))?;
        Ok(SampleDensity::GeneratorLevel(
            self.opened.generator_level(source),
        ))
    }

    fn density(
        &mut self,
        simulation: &SimulationSpec,
        source: &EventSource,
    ) -> Result<SampleDensity> {
        match simulation.generated_from.as_deref() {
            Some(text) => match SampleDensity::of_keyword(text) {
                Some(density) => Ok(density),
                None => self
                    .opened
                    .model(text, &self.spec.in_memory)
                    .map(SampleDensity::Model),
            },
            None if source.model().is_some() || source.has_several_models() => {
                Ok(SampleDensity::Stored)
            }
            None => Err(Error::input(format!(
                "the simulation does not name the model that generated it, so it needs {generator_level}, a sample of the generator alone; or {accepted_from}: a model file, \"phase-space\", or \"column:NAME\" for a column with its density",
                generator_level = semilep_core::spelling::setting("generator_level"),
                accepted_from = sample_setting("accepted_from")
            ))),
        }
    }

    fn part(&mut self, stated: &SimulationSpec, place: &Place) -> Result<Simulation> {
        check_size(stated.generated, |_| false, place, "generated")?;
        let files = Files {
            paths: &required(&stated.files, place, "files")?.0,
            key: "files",
            place,
            reading: &stated.reading,
            truth: stated.truth.as_ref(),
            sample: Some((&self.sample.0.reading, self.sample.1)),
            plots: &self.spec.plots,
            spec: self.spec,
        };
        let source = files.events(&files.options(), (self.opened, &self.spec.in_memory))?;
        let key = place.key(if stated.generator_level.is_some() {
            "generator_level"
        } else {
            "generated_from"
        });
        let density = match &stated.generator_level {
            Some(_) if stated.generated_from.is_some() => {
                return Err(
                    key.error("a simulation has either `generator_level` or `generated_from`")
                );
            }
            Some(sample) => self.generator_level(sample, &stated.reading, &key)?,
            None => key.blame(self.density(stated, &source))?,
        };
        let simulation = key.blame(Simulation::new(&source, density))?;
        key.blame(simulation.check(self.model))?;
        place
            .key("generated")
            .blame(simulation.of_decays(stated.generated))
    }

    pub(super) fn simulation(&mut self, stated: &Simulations) -> Result<Simulation> {
        let (count, place) = (stated.parts.len(), self.sample.1.key("simulation"));
        check_count(count, MOST_PARTS, self.sample.1, "simulation")?;
        let mut parts = Vec::new();
        for (index, part) in stated.parts.iter().enumerate() {
            let place = if stated.is_list {
                place.key(index)
            } else {
                place.clone()
            };
            if part.generated.is_none() && (count > 1 || self.sample.0.parents.is_some()) {
                let need = if count > 1 {
                    "components that were generated apart are weighted by it"
                } else {
                    "`parents` needs it for the efficiency"
                };
                return Err(place.error(format!(
                    "this table needs `generated`, the number of simulated decays: {need}"
                )));
            }
            parts.push(self.part(part, &place)?);
        }
        place.blame(Simulation::of_components(parts))
    }
}
