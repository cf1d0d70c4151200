//! Axes: their ranges and ticks.

use super::text::to_plain;

/// Values beyond this are treated as infinite, so that no difference overflows.
const LARGEST: f64 = 1e100;

/// An axis as a figure asks for it. An end that is not fixed follows the data.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub(super) label: String,
    log: bool,
    low: Option<f64>,
    high: Option<f64>,
    /// If there are any, they are the only ticks.
    pub(super) names: Vec<(f64, String)>,
}

impl Axis {
    pub(crate) fn linear(label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            log: false,
            low: None,
            high: None,
            names: Vec::new(),
        }
    }

    pub(crate) fn log(label: impl Into<String>) -> Self {
        Self {
            log: true,
            ..Self::linear(label)
        }
    }

    /// An axis with one named place for each of the values 0, 1, 2, …
    pub(crate) fn named(names: Vec<String>) -> Self {
        let axis = Self::linear("").range(-0.6, names.len() as f64 - 0.4);
        Self {
            names: (0..).map(f64::from).zip(names).collect(),
            ..axis
        }
    }

    pub(crate) fn with_ticks(self, values: &[f64]) -> Self {
        Self {
            names: values
                .iter()
                .map(|value| (*value, decimal(*value, 0)))
                .collect(),
            ..self
        }
    }

    pub(super) fn numbers(&self) -> serde_json::Value {
        let names = Vec::from_iter(self.names.iter().map(|(_, name)| to_plain(name)));
        serde_json::json!({ "label": to_plain(&self.label), "log": self.log, "names": names })
    }

    pub(super) fn ticks(&self, scale: &Scale, room: f64) -> Vec<Tick> {
        if self.names.is_empty() {
            return scale.ticks(room);
        }
        let tick = |(value, name): &(f64, String)| Tick {
            position: scale.position(*value),
            label: Some(name.clone()),
        };
        self.names.iter().map(tick).collect()
    }

    pub(crate) fn range(self, low: f64, high: f64) -> Self {
        Self {
            high: Some(high),
            ..self.starting_at(low)
        }
    }

    pub(crate) fn starting_at(self, low: f64) -> Self {
        Self {
            low: Some(low),
            ..self
        }
    }

    /// The scale that shows `values`, with the share `headroom` of their span added at a free upper end.
    pub(super) fn fit(&self, values: impl Iterator<Item = f64>, headroom: f64) -> Scale {
        let usable =
            |value: f64| Some(linearised(value, self.log)).filter(|value| value.abs() < LARGEST);
        let (fixed_low, fixed_high) = (self.low.and_then(usable), self.high.and_then(usable));
        let (least, most) = values.filter_map(usable).fold(
            (f64::INFINITY, f64::NEG_INFINITY),
            |(least, most), value| (least.min(value), most.max(value)),
        );
        let span = fixed_high.unwrap_or(most) - fixed_low.unwrap_or(least);
        let mut low = fixed_low.unwrap_or(least - 0.05 * span);
        let mut high = fixed_high.unwrap_or(most + (0.05 + headroom) * span);
        if !span.is_finite() || span <= 1e-9 * low.abs().max(1.0 / LARGEST) {
            let centre = if least.is_finite() { least } else { 0.0 };
            let half = if self.log || centre.abs() < 1.0 / LARGEST {
                0.5
            } else {
                0.1 * centre.abs()
            };
            low = fixed_low.unwrap_or(centre - half);
            high = low + 2.0 * half.max(0.05 * low.abs());
        }
        Scale {
            low,
            high,
            log: self.log,
        }
    }
}

fn linearised(value: f64, log: bool) -> f64 {
    match log {
        true if value <= 0.0 => f64::NEG_INFINITY,
        true => value.log10(),
        false => value,
    }
}

/// An axis with both ends known. On a log axis they are exponents of ten.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scale {
    low: f64,
    high: f64,
    log: bool,
}

pub(super) struct Tick {
    /// From 0 to 1 along the axis.
    pub(super) position: f64,
    /// Minor ticks have none.
    pub(super) label: Option<String>,
}

impl Scale {
    /// From 0 to 1 within the axis. Infinite values lie well outside it; NaN stays NaN.
    pub(super) fn position(&self, value: f64) -> f64 {
        ((linearised(value, self.log) - self.low) / (self.high - self.low)).clamp(-20.0, 21.0)
    }

    /// The ticks of an axis that has room for about `room` labels.
    fn ticks(&self, room: f64) -> Vec<Tick> {
        let values = match self.log {
            false => linear_ticks(self.low, self.high, room),
            true if self.high - self.low < 0.8 => {
                linear_ticks(10_f64.powf(self.low), 10_f64.powf(self.high), room)
            }
            true => log_ticks(self.low, self.high, room),
        };
        let ticks = values.into_iter().map(|(value, label)| Tick {
            position: self.position(value),
            label,
        });
        ticks
            .filter(|tick| (-1e-6..=1.0 + 1e-6).contains(&tick.position))
            .collect()
    }
}

fn linear_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, Option<String>)> {
    let least_step = (high - low) / room;
    if !least_step.is_normal() {
        return Vec::new();
    }
    let exponent = least_step.log10().floor() as i32;
    let (digit, exponent, minors) = match least_step / 10_f64.powi(exponent) {
        leading if leading <= 1.001 => (1.0, exponent, 5),
        leading if leading <= 2.001 => (2.0, exponent, 4),
        leading if leading <= 5.001 => (5.0, exponent, 5),
        _ => (1.0, exponent + 1, 5),
    };
    let minor_step = digit * 10_f64.powi(exponent) / minors as f64;
    let magnitude = low.abs().max(high.abs()).log10().floor() as i32;
    let label = |value: f64| match magnitude {
        -3..=4 => decimal(value, -exponent),
        _ if value == 0.0 => "0".to_owned(),
        _ => format!(
            "{}×{}",
            decimal(value / 10_f64.powi(magnitude), magnitude - exponent),
            power(magnitude)
        ),
    };
    ((low / minor_step).floor() as i64..=(high / minor_step).ceil() as i64)
        .map(|i| {
            (
                i as f64 * minor_step,
                (i % minors == 0).then(|| label(i as f64 * minor_step)),
            )
        })
        .collect()
}

fn log_ticks(low: f64, high: f64, room: f64) -> Vec<(f64, Option<String>)> {
    let decades_per_label = ((high - low) / room).ceil() as i32;
    let plain = low > -3.0 && high < 4.5;
    let dense = plain && high - low < 2.0;
    let last_digit = if high - low < 9.0 { 9 } else { 1 };
    let tick = |exponent: i32, digit: i32| {
        let value = f64::from(digit) * 10_f64.powi(exponent);
        let labelled =
            (digit == 1 && exponent % decades_per_label == 0) || (dense && [2, 5].contains(&digit));
        let label = || {
            if plain {
                decimal(value, -exponent)
            } else {
                power(exponent)
            }
        };
        (value, labelled.then(label))
    };
    (low.floor() as i32..=high.ceil() as i32)
        .flat_map(|exponent| (1..=last_digit).map(move |digit| tick(exponent, digit)))
        .collect()
}

fn decimal(value: f64, decimals: i32) -> String {
    format!("{value:.*}", decimals.max(0) as usize).replace('-', "−")
}

fn power(exponent: i32) -> String {
    format!("10^{{{exponent}}}").replace('-', "−")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        let ticks = axis.fit(std::iter::empty(), 0.0).ticks(6.0);
        ticks.into_iter().filter_map(|tick| tick.label).collect()
    }

    #[test]
    fn ticks_are_round_and_include_the_ends() {
        assert_eq!(
            labels(Axis::linear("").range(2.0, 2.3)),
            ["2.00", "2.05", "2.10", "2.15", "2.20", "2.25", "2.30"]
        );
        assert_eq!(
            labels(Axis::linear("").range(-1.0, 1.0)),
            ["−1.0", "−0.5", "0.0", "0.5", "1.0"]
        );
        assert_eq!(
            labels(Axis::log("").range(1e-4, 0.02)),
            ["10^{−4}", "10^{−3}", "10^{−2}"]
        );
        assert_eq!(
            labels(Axis::log("").range(300.0, 6000.0)),
            ["500", "1000", "2000", "5000"]
        );
    }
}
