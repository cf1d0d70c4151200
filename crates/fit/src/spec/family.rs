//! `each`, which writes a family of systematics in one entry.

use super::description::SystematicSpec;
use super::keys::OneOrMany;
use super::origin::Place;
use semilep_core::error::Result;
use toml::Value;

fn substitute(value: &mut Value, replace: &impl Fn(&str) -> String) {
    match value {
        Value::String(text) => *text = replace(text),
        Value::Array(items) => items.iter_mut().for_each(|item| substitute(item, replace)),
        Value::Table(table) => table
            .iter_mut()
            .for_each(|(_, item)| substitute(item, replace)),
        _ => {}
    }
}

impl SystematicSpec {
    /// With `value` in place of `{key}` in all its texts.
    fn with_value(&self, key: &str, value: &str) -> Self {
        let replace = |text: &str| text.replace(&format!("{{{key}}}"), value);
        let mut member = self.clone();
        let samples = member.sample.iter_mut().flat_map(|OneOrMany(names)| names);
        samples
            .chain(&mut member.name)
            .for_each(|text| *text = replace(text));
        let sides = member.up.iter_mut().chain(&mut member.down);
        sides
            .flat_map(|side| side.iter_mut())
            .for_each(|(_, value)| substitute(value, &replace));
        member
    }

    /// One systematic for each combination of the values in `each`, of which there may be `most`.
    pub(super) fn family(&self, most: usize, place: &Place) -> Result<Vec<Self>> {
        let (mut members, place) = (
            vec![Self {
                each: None,
                ..self.clone()
            }],
            place.key("each"),
        );
        for (key, values) in self.each.iter().flatten() {
            let as_text = |value: &Value| match value {
                Value::String(text) => Some(text.clone()),
                Value::Integer(_) | Value::Float(_) => Some(value.to_string()),
                _ => None,
            };
            let values: Option<Vec<String>> = values
                .as_array()
                .and_then(|values| values.iter().map(as_text).collect());
            let values = values.filter(|values| !values.is_empty());
            let values = values.ok_or_else(|| {
                place.error(format!(
                    "`{key}` must be a list of numbers or texts, and not empty"
                ))
            })?;
            if !self
                .name
                .iter()
                .all(|name| name.contains(&format!("{{{key}}}")))
            {
                return Err(place.error(format!(
                    "the `name` must hold `{{{key}}}`, so that each systematic has its own"
                )));
            }
            if members.len() * values.len() > most {
                return Err(place.error(format!("there can be {most} systematics at most")));
            }
            let with_values = |member: &Self| {
                Vec::from_iter(values.iter().map(|value| member.with_value(key, value)))
            };
            members = members.iter().flat_map(with_values).collect();
        }
        Ok(members)
    }
}
