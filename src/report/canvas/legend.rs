//! Legends, and where they cover no data.

use super::text::{self, Anchor};
use super::{Rect, Series};

const FONT_SIZE: f64 = 13.0;
const ROW_HEIGHT: f64 = 17.5;
const SWATCH_WIDTH: f64 = 24.0;
const GAP: f64 = 7.0;
/// Clears the ticks.
const INSET: f64 = 11.0;

/// The labelled series, grouped by label.
pub(super) struct Legend<'a> {
    entries: Vec<Vec<&'a Series>>,
}

impl<'a> Legend<'a> {
    pub(super) fn of(series: impl IntoIterator<Item = &'a Series>) -> Self {
        let mut entries: Vec<Vec<&Series>> = Vec::new();
        for series in series.into_iter().filter(|series| !series.label.is_empty()) {
            match entries
                .iter_mut()
                .find(|entry| entry[0].label == series.label)
            {
                Some(entry) => entry.push(series),
                None => entries.push(vec![series]),
            }
        }
        Self { entries }
    }

    fn entry_width(entry: &[&Series]) -> f64 {
        SWATCH_WIDTH + GAP + text::width(&entry[0].label, FONT_SIZE)
    }

    fn entry_svg(entry: &[&Series], left: f64, top: f64) -> String {
        let middle = top + 0.5 * ROW_HEIGHT;
        let swatch = |series: &&Series| {
            series
                .swatch((left + 0.5 * SWATCH_WIDTH, middle), 0.5 * SWATCH_WIDTH)
                .to_svg()
        };
        let mut swatches: Vec<String> = Vec::new();
        // Panels that share a legend repeat their styles, and translucent ones would add up.
        for svg in entry.iter().map(swatch) {
            if !swatches.contains(&svg) {
                swatches.push(svg);
            }
        }
        let at = (left + SWATCH_WIDTH + GAP, middle + 0.33 * FONT_SIZE);
        swatches.concat() + &text::to_svg(&entry[0].label, at, FONT_SIZE, Anchor::Start)
    }

    /// The legend as a column inside `frame`, unless every place for it would cover part of `drawn`.
    pub(super) fn inside(&self, frame: &Rect, drawn: &[Series]) -> Option<String> {
        if self.entries.is_empty() {
            return Some(String::new());
        }
        let width = self
            .entries
            .iter()
            .map(|entry| Self::entry_width(entry))
            .fold(0.0, f64::max);
        let height = ROW_HEIGHT * self.entries.len() as f64;
        let (free_x, free_y) = (
            frame.width - width - 2.0 * INSET,
            frame.height - height - 2.0 * INSET,
        );
        let places = [
            (1.0, 0.0),
            (0.0, 0.0),
            (1.0, 1.0),
            (0.0, 1.0),
            (0.5, 0.0),
            (0.5, 1.0),
            (1.0, 0.5),
            (0.0, 0.5),
        ];
        let place = places
            .into_iter()
            .filter(|_| free_x >= 0.0 && free_y >= 0.0)
            .map(|(x, y)| Rect {
                left: frame.left + INSET + x * free_x,
                top: frame.top + INSET + y * free_y,
                width,
                height,
            })
            .find(|place| !drawn.iter().any(|series| series.touches(place)))?;
        let row = |(i, entry): (usize, &Vec<&Series>)| {
            Self::entry_svg(entry, place.left, place.top + ROW_HEIGHT * i as f64)
        };
        Some(self.entries.iter().enumerate().map(row).collect())
    }

    /// The legend in rows between `left` and `right` at the top of the page, and the height that it takes.
    pub(super) fn across(&self, left: f64, right: f64) -> (String, f64) {
        let (mut svg, mut x, mut top, mut height) = (String::new(), left, GAP, 0.0);
        for entry in &self.entries {
            let width = Self::entry_width(entry);
            if x > left && x + width > right {
                (x, top) = (left, top + ROW_HEIGHT);
            }
            svg += &Self::entry_svg(entry, x, top);
            (x, height) = (x + width + 2.5 * GAP, top + ROW_HEIGHT);
        }
        (svg, height)
    }
}
