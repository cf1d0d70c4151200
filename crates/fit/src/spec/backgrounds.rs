//! The keys that give a background its yield.

use super::description::BackgroundSpec;
use super::keys::check_size;
use super::origin::Place;
use semilep_core::error::Result;
use semilep_data::samples::{Background, SampleInput};
use semilep_data::settings::Freedom;

/// Widths that differ by less than this share are the same, but for rounding.
const ROUNDING: f64 = 1e-3;

impl BackgroundSpec {
    /// The yield or the scale, and its error. A shared parameter without an error is free.
    pub(super) fn size_and_error(&self, place: &Place) -> Result<(Option<f64>, Option<f64>)> {
        let refuse = |key: &str, cause: &str| Err(place.key(key).error(cause));
        for (key, size, error) in [
            ("yield", self.events, self.yield_error),
            ("scale", self.scale, self.scale_error),
        ] {
            let error_key = &format!("{key}_error");
            check_size(size, |value| value == 0.0, place, key)?;
            check_size(error, |value| value >= 0.0, place, error_key)?;
            if error.is_some() && size.is_none() {
                return refuse(error_key, &format!("`{error_key}` needs a `{key}`"));
            }
        }
        if self.scale.is_some() && (self.events.is_some() || self.yield_for.is_some()) {
            return refuse(
                "scale",
                "a background has either a `yield` or a `scale`, which follows any selection by itself",
            );
        }
        let (size, error) = (
            self.events.or(self.scale),
            self.yield_error.or(self.scale_error),
        );
        match &self.parameter {
            Some(name) if name.trim().is_empty() => refuse("parameter", "a name cannot be empty"),
            Some(_) if size.is_none_or(|size| size == 0.0) => refuse(
                "parameter",
                "a `parameter` is a factor on the `scale` or the `yield`, so it needs one above zero",
            ),
            Some(_) => Ok((size, error.or(Some(f64::INFINITY)))),
            None => Ok((size, error)),
        }
    }

    /// Changes the yield or the scale by so many of its errors.
    pub(super) fn shift(&mut self, errors: f64) {
        let error = self.yield_error.or(self.scale_error).unwrap_or(0.0);
        self.events
            .iter_mut()
            .chain(&mut self.scale)
            .for_each(|size| *size = (*size + errors * error).max(f64::MIN_POSITIVE));
    }
}

fn in_words(freedom: Freedom) -> String {
    match freedom {
        Freedom::Constrained(width) => format!("{:.1}%", 100.0 * width),
        other => other.to_string(),
    }
}

/// Refuses a parameter that two backgrounds constrain differently.
pub(super) fn check_parameters(samples: &[SampleInput], top: &Place) -> Result<()> {
    let mut first: Vec<(&SampleInput, &Background)> = Vec::new();
    for (index, sample) in samples.iter().enumerate() {
        for (position, background) in sample.backgrounds.iter().enumerate() {
            let Some(name) = &background.parameter else {
                continue;
            };
            let Some((other_sample, other)) = first
                .iter()
                .find(|(_, other)| other.parameter == background.parameter)
            else {
                first.push((sample, background));
                continue;
            };
            let agree = match (background.relative_freedom(), other.relative_freedom()) {
                (Freedom::Constrained(ours), Freedom::Constrained(theirs)) => {
                    (ours / theirs - 1.0).abs() < ROUNDING
                }
                (ours, theirs) => ours == theirs,
            };
            if !agree {
                let place = top
                    .key("sample")
                    .key(index)
                    .key("background")
                    .key(position)
                    .key("parameter");
                return Err(place.error(format!(
                    "the parameter `{name}` has two different widths: {} here, and {} in `{}` of sample `{}`. It is one factor on both, so their relative errors must be the same",
                    in_words(background.relative_freedom()), in_words(other.relative_freedom()), other.name, other_sample.name
                )));
            }
        }
    }
    Ok(())
}
