//! From a description to settings and samples. Files are opened and checked, and no event is read.

use super::backgrounds::check_parameters;
use super::description::{BackgroundSpec, MeasurementSpec, SampleSpec};
use super::inputs::{Held, Opened};
use super::keys::{check_count, check_name, check_size, required};
use super::model::ModelSpec;
use super::origin::Place;
use super::simulation::Opening;
use super::sources::Files;
use semilep_core::error::Result;
use semilep_core::spelling::Spelling;
use semilep_data::ntuple::EventSource;
use semilep_data::samples::Parents;
use semilep_data::samples::mass_range::share_within;
use semilep_data::samples::{
    Background, CountedMasses, DataInput, MOST_SAMPLES, SampleInput, Size, YieldScope, combinations,
};
use semilep_data::settings::Method;
use semilep_data::settings::Settings;
use semilep_physics::Model;

const MOST_BACKGROUNDS: usize = 16;
const MOST_PLOTS: usize = 20;

/// A description with its defaults applied and its files open.
#[derive(Clone, Debug)]
pub struct Resolved {
    /// What a variation starts from.
    pub spec: MeasurementSpec,
    pub settings: Settings,
    /// One for each of the description's, of which there is at least one.
    pub samples: Vec<SampleInput>,
    /// About what was stated and is not used.
    pub(super) warnings: Vec<String>,
}

struct Resolver<'a> {
    spec: &'a MeasurementSpec,
    opened: Opened,
    /// The model that is stated above the samples.
    common_model: Option<Model>,
    samples: Vec<SampleInput>,
    warnings: Vec<String>,
}

impl Resolver<'_> {
    fn data(&mut self, sample: &SampleSpec, place: &Place) -> Result<Option<DataInput>> {
        let Some(paths) = &sample.data else {
            return Ok(None);
        };
        let files = Files {
            paths: &paths.0,
            key: "data",
            place,
            reading: &sample.reading,
            truth: None,
            sample: None,
            plots: &self.spec.plots,
            spec: self.spec,
        };
        let (covariance, bins) = (
            sample.covariance.as_deref(),
            self.spec.settings.bins.as_ref(),
        );
        let inputs = (&mut self.opened, &self.spec.in_memory);
        let open = |options: &_| DataInput::open(&paths.0, options, covariance, bins);
        files.open(&files.options(), inputs, open).map(Some)
    }

    /// The stated model, or else the one that the events bring, with the sample's changes to it.
    fn model(
        &mut self,
        sample: &SampleSpec,
        data: Option<&EventSource>,
        place: &Place,
    ) -> Result<Model> {
        let stored = data.and_then(EventSource::model);
        let in_memory = &self.spec.in_memory;
        let of_particles = data.map_or(Ok(None), EventSource::default_model)?;
        let base = || {
            let given = self.common_model.as_ref().or(stored).cloned();
            given.or(of_particles).unwrap_or_default()
        };
        let mut model = match &sample.model {
            Some(stated) => {
                stated.resolve(base, (&mut self.opened, in_memory), &place.key("model"))?
            }
            None => base(),
        };
        for (key, value) in [("channel", &sample.channel), ("lepton", &sample.lepton)] {
            if let Some(value) = value {
                model = place.key(key).blame(model.with(&[(key, value)]))?;
            }
        }
        if let Some(stored) = stored.filter(|stored| **stored != model) {
            let differences = stored.differences(&model).join(", ");
            if self.spec.prefers_stored_model() {
                self.warnings.push(format!(
                    "the files' own model is used, not the one given; they differ in {differences}"
                ));
                model = stored.clone();
            } else if !stored.is_same_decay(&model) {
                return Err(place.key("channel").error(format!(
                    "the data were generated with another channel or lepton: {differences}"
                )));
            }
        }
        let checked = data.map_or(Ok(()), |source| source.check_decay(&model));
        place.key("channel").blame(checked).map(|()| model)
    }

    fn background(
        &mut self,
        background: &BackgroundSpec,
        place: &Place,
        (sample, of_sample): (&SampleSpec, &Place),
    ) -> Result<Background> {
        let (size, error) = background.size_and_error(place)?;
        let files = Files {
            paths: &required(&background.files, place, "files")?.0,
            key: "files",
            place,
            reading: &background.reading,
            truth: None,
            sample: Some((&sample.reading, of_sample)),
            plots: &self.spec.plots,
            spec: self.spec,
        };
        let mut open =
            |options: &_| files.events(options, (&mut self.opened, &self.spec.in_memory));
        let (fitted, selection) = (
            files.options(),
            background.yield_for.clone().unwrap_or_default(),
        );
        let source = open(&fitted)?;
        let mut counted = fitted.clone();
        counted.cut = selection.cut.or(counted.cut);
        counted.only_charge = selection.only_charge.or(counted.only_charge);
        counted.only_charge.take_if(|charge| *charge == 0);
        let scope = YieldScope {
            source: (counted != fitted).then(|| open(&counted)).transpose()?,
            masses: match (selection.all_masses, selection.bins) {
                (Some(true), _) => CountedMasses::All,
                (_, Some(bins)) => CountedMasses::Within(bins),
                _ => CountedMasses::Fitted,
            },
        };
        let name = required(&background.name, place, "name")?;
        Ok(Background {
            scope,
            has_scale: background.scale.is_some(),
            parameter: background.parameter.clone(),
            ..Background::new(name, source, size, error)
        })
    }

    fn backgrounds(&mut self, sample: &SampleSpec, of_sample: &Place) -> Result<Vec<Background>> {
        check_count(
            sample.backgrounds.len(),
            MOST_BACKGROUNDS,
            of_sample,
            "background",
        )?;
        let mut all: Vec<Background> = Vec::new();
        for (index, stated) in sample.backgrounds.iter().enumerate() {
            let place = of_sample.key("background").key(index);
            let background = self.background(stated, &place, (sample, of_sample))?;
            let taken = all.iter().map(|other| other.name.as_str());
            check_name(&background.name, taken.chain(["signal"]), &place)?;
            all.push(background);
        }
        Ok(all)
    }

    fn add_sample(&mut self, sample: &SampleSpec, place: &Place) -> Result<()> {
        check_size(sample.events, |_| false, place, "events")?;
        check_size(sample.luminosity_fb, |_| false, place, "luminosity_fb")?;
        check_size(sample.parents, |_| false, place, "parents")?;
        check_size(
            sample.parents_error,
            |error| error == 0.0,
            place,
            "parents_error",
        )?;
        if sample.parents_error.is_some() && sample.parents.is_none() {
            return Err(place
                .key("parents_error")
                .error("`parents_error` needs `parents`"));
        }
        if sample
            .parents_error
            .is_some_and(|error| error > 0.0 && error < 1.0)
        {
            return Err(place.key("parents_error").error(
                "`parents_error` is a number of mesons, like `parents`, and not a share of them",
            ));
        }
        if sample.parents.is_some() && sample.simulation.is_none() {
            return Err(place
                .key("parents")
                .error("`parents` needs a simulation, which gives the efficiency"));
        }
        // The studies give a sample with neither the paper's yield.
        if self.spec.origin.is_measurement() && sample.data.is_some() == sample.events.is_some() {
            return Err(place
                .key("events")
                .error("a sample has either `data` or, for toys alone, a number of `events`"));
        }
        let data = self.data(sample, place)?;
        let model = match data.as_ref().and_then(DataInput::likelihoods) {
            Some(_)
                if self.common_model.is_some()
                    || sample.model.is_some()
                    || sample.channel.is_some() =>
            {
                return Err(place
                    .key("model")
                    .error("a published likelihood brings its own model"));
            }
            Some(files) => files[0].model.clone(),
            None => self.model(sample, data.as_ref().and_then(DataInput::events), place)?,
        };
        let names = || self.samples.iter().map(|other| other.name.as_str());
        let name = sample.name.clone().unwrap_or_else(|| {
            let is_taken = |name: &str| names().any(|other| other == name);
            self.spec.default_name(&model, is_taken)
        });
        check_name(&name, names(), place)?;
        let simulation = sample.simulation.as_ref();
        let bins = self.spec.settings.bins.clone().unwrap_or_default();
        let rescaling = match &sample.events_bins {
            Some(counted) => share_within(&model, &bins)? / share_within(&model, counted)?,
            None => 1.0,
        };
        if !(rescaling.is_finite() && rescaling > 0.0) {
            return Err(place
                .key("events")
                .error("the model has no events in the mass bins"));
        }
        let resolved = SampleInput {
            name,
            simulation: simulation
                .map(|stated| {
                    Opening {
                        spec: self.spec,
                        opened: &mut self.opened,
                        sample: (sample, place),
                        model: &model,
                    }
                    .simulation(stated)
                })
                .transpose()?,
            backgrounds: self.backgrounds(sample, place)?,
            model,
            data,
            discriminant: sample.reading.options().discriminant,
            plots: self.spec.plots.clone(),
            size: Size {
                events: sample.events.map(|events| rescaling * events),
                luminosity_fb: sample.luminosity_fb,
                parents: sample.parents.map(|count| Parents {
                    count,
                    error: sample.parents_error.unwrap_or(0.0),
                }),
            },
        };
        self.samples.push(resolved);
        Ok(())
    }
}

impl MeasurementSpec {
    fn resolver(&self, top: &Place) -> Result<Resolver<'_>> {
        let mut opened = self.opened.clone();
        let common_model = self.model.as_ref().map(|stated| {
            stated.resolve(
                Model::default,
                (&mut opened, &self.in_memory),
                &top.key("model"),
            )
        });
        Ok(Resolver {
            spec: self,
            common_model: common_model.transpose()?,
            opened,
            samples: Vec::new(),
            warnings: Vec::new(),
        })
    }

    pub fn resolve(&self) -> Result<Resolved> {
        self.resolve_at(&self.origin.top())
    }

    /// Mistakes are named with their places below `top`.
    pub(super) fn resolve_at(&self, top: &Place) -> Result<Resolved> {
        let of_caller = Spelling::current();
        match self.origin.is_measurement() {
            true => Spelling::Keys.within(|| self.resolve_for(of_caller, top)),
            false => self.resolve_for(of_caller, top),
        }
    }

    /// Refuses `settings` with the line of the key at fault, or as the caller spells them if they gave it.
    fn check_settings(&self, settings: &Settings, of_caller: Spelling, top: &Place) -> Result<()> {
        let check = || {
            settings
                .check()
                .and_then(|()| combinations::check_settings(settings))
        };
        let Err(error) = check() else {
            return Ok(());
        };
        let message = error.to_string();
        match self.origin.top_keys().find(|key| message.contains(key)) {
            Some(key) => top.key(key).blame(Err(error)),
            None if top.is_final() => top.blame(Err(error)),
            None => of_caller.within(check),
        }
    }

    fn resolve_for(&self, of_caller: Spelling, top: &Place) -> Result<Resolved> {
        if self.samples.is_empty() {
            return Err(top.error("a measurement needs at least one [[sample]]"));
        }
        check_count(self.samples.len(), MOST_SAMPLES, top, "sample")?;
        check_count(self.plots.len(), MOST_PLOTS, top, "plots")?;
        let (mut resolver, place_of) = (self.resolver(top)?, |index| top.key("sample").key(index));
        for (index, sample) in self.samples.iter().enumerate() {
            resolver.add_sample(sample, &place_of(index))?;
        }
        // A variation may move the scale of one background, and leave its error.
        if !self.is_variation {
            check_parameters(&resolver.samples, top)?;
        }
        let models = || resolver.samples.iter().map(|sample| &sample.model);
        if let Some(by) = self
            .compare
            .iter()
            .find(|by| by.groups(models()).0.len() < 2)
        {
            return Err(top.key("compare").error(format!(
                "all samples have the same {}, so there is nothing to compare",
                by.name()
            )));
        }
        let settings = match resolver.samples.iter().any(SampleInput::is_published) {
            true => Settings {
                method: self.settings.method.or(Some(Method::Folded)),
                ..self.settings.clone()
            },
            false => self.settings_with_defaults(top)?,
        };
        self.check_settings(&settings, of_caller, top)?;
        for (index, sample) in resolver.samples.iter().enumerate() {
            place_of(index).blame(combinations::check_sample(&settings, sample))?;
        }
        Ok(Resolved {
            spec: Self {
                opened: resolver.opened,
                ..self.clone()
            },
            settings,
            samples: resolver.samples,
            warnings: resolver.warnings,
        })
    }

    /// The model that the data of `sample` were generated with, or that their particle codes show.
    pub fn model_of_data(&self, sample: &SampleSpec) -> Result<Option<Model>> {
        let top = self.origin.top();
        let data = self.resolver(&top)?.data(sample, &top)?;
        let Some(source) = data.as_ref().and_then(DataInput::events) else {
            return Ok(None);
        };
        Ok(source.model().cloned().or(source.default_model()?))
    }

    /// Gives the sample at `index` this whole `model`, in place of all that it states about one.
    pub fn set_model(&mut self, index: usize, model: Model) {
        let (name, sample) = (
            self.in_memory.hold(Held::Model(model)),
            &mut self.samples[index],
        );
        (sample.model, sample.channel, sample.lepton) = (Some(ModelSpec::Named(name)), None, None);
    }

    /// The signal of all samples for 1/fb, if they state their sizes.
    pub fn events_per_fb(&self) -> Option<f64> {
        let per_fb = |sample: &SampleSpec| Some(sample.events? / sample.luminosity_fb?);
        self.samples.iter().map(per_fb).sum()
    }
}
