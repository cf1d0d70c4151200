//! A measurement file that makes a result again, for the result's own folder.

use super::description::MeasurementSpec;
use super::inputs::Held;
use super::migration::FORMAT_VERSION;
use super::paths::within;
use super::reading::Reading;
use super::resolve::Resolved;
use semilep_data::samples::DataInput;
use semilep_data::settings::Settings;

pub const NAME: &str = "measurement.toml";
/// Tells such a file from one that a user wrote.
pub const FIRST_LINE: &str = "# `semilep measure` on this file makes the result beside it again.\n";

impl Resolved {
    /// The description, with all stated that a measurement file must state or would default differently.
    fn as_measurement(&self) -> MeasurementSpec {
        let mut spec = self.spec.clone();
        if spec.origin.is_measurement() {
            return spec;
        }
        spec.no_systematics = Some(true);
        for (index, resolved) in self.samples.iter().enumerate() {
            if resolved.is_published() {
                continue;
            }
            spec.set_model(index, resolved.model.clone());
            let sample = &mut spec.samples[index];
            sample.name = Some(resolved.name.clone());
            // Rust's caller has opened the files, which the description then does not name.
            let held = sample.data.iter().flat_map(|paths| &paths.0);
            let held = held.filter_map(|name| spec.in_memory.get(name)).next();
            if let Some(Held::Data(DataInput::Events(source))) = held
                && !source.files().is_empty()
            {
                let paths = source.files().iter().map(|file| file.to_string().into());
                sample.data = Some(Vec::from_iter(paths).into());
                sample.reading = Reading::of(source.options());
            }
            sample.reading.state("chi_convention", "semilep");
        }
        spec
    }

    /// The names and texts of the measurement file and of the models that were in memory, or nothing if
    /// events were. `settings` have all defaults filled in.
    ///
    /// Its paths are absolute. If the result is `blind` it says where the phrase is, and never what.
    pub(super) fn recipe(&self, settings: &Settings, blind: bool) -> Vec<(String, String)> {
        let mut spec = self.as_measurement();
        spec.format_version = Some(FORMAT_VERSION);
        // Checkpoints belong to a run, not to its result.
        spec.settings = Settings {
            calibration_checkpoints: None,
            calibration_shard: None,
            ..settings.clone()
        };
        let holder = spec
            .origin
            .file()
            .unwrap_or("a file with the key blind".as_ref());
        let holder = spec.blind.take().map(|_| holder.to_owned());
        spec.blind_from = holder.or(spec.blind_from).filter(|_| blind);

        let here = std::env::current_dir().unwrap_or_default();
        let (mut files, mut is_complete) = (Vec::new(), true);
        let table = spec.to_table(&mut |path| match spec.in_memory.get(path) {
            Some(Held::Model(model)) => {
                let name = format!("model-{}.toml", files.len() + 1);
                files.push((name.clone(), model.to_toml()));
                name
            }
            held => {
                is_complete &= held.is_none();
                within(&here, path)
            }
        });
        let Some(table) = table.filter(|_| is_complete) else {
            return Vec::new();
        };
        files.push((NAME.to_owned(), format!("{FIRST_LINE}{table}")));
        files
    }
}
