//! Panels on a page.

use super::legend::Legend;
use super::panel::{LEFT_MARGIN, RIGHT_MARGIN};
use super::text::{self, Anchor};
use super::{Panel, Rect};

const FONTS: &str = "'Times New Roman', Times, 'Liberation Serif', 'STIX Two Text', serif";

const STRIP_HEIGHT: f64 = 135.0;
/// The room that a panel keeps for the label of its x axis.
const STRIP_OVERLAP: f64 = 36.0;

/// One panel, or several in rows.
#[derive(Clone, Debug)]
pub(crate) struct Figure {
    panels: Vec<Panel>,
    columns: usize,
    panel_size: (f64, f64),
    shared_legend: bool,
    /// Further room on the left, for long names on the first y axis.
    indent: f64,
    /// A low panel under each, or under none.
    strips: Vec<Panel>,
}

impl Figure {
    /// A figure for one column of a journal.
    pub(crate) fn single(panel: Panel) -> Self {
        Self {
            panel_size: (520.0, 390.0),
            ..Self::grid(1, [panel])
        }
    }

    /// Panels in rows of `columns`.
    pub(crate) fn grid(columns: usize, panels: impl IntoIterator<Item = Panel>) -> Self {
        let panels: Vec<_> = panels.into_iter().collect();
        let columns = columns.min(panels.len()).max(1);
        let panel_size = if columns > 2 {
            (320.0, 260.0)
        } else {
            (420.0, 300.0)
        };
        Self {
            panels,
            columns,
            panel_size,
            shared_legend: false,
            indent: 0.0,
            strips: Vec::new(),
        }
    }

    /// Narrow panels side by side, whose y axes have so many `rows`. The first may name them.
    pub(crate) fn of_rows(rows: usize, panels: impl IntoIterator<Item = Panel>) -> Self {
        let figure = Self::grid(usize::MAX, panels);
        let names = figure.panels.first().map_or(0.0, Panel::width_of_names);
        Self {
            panel_size: (250.0, 70.0 + 21.0 * rows as f64),
            indent: (1.15 * names + 20.0 - LEFT_MARGIN).max(0.0),
            ..figure
        }
    }

    /// One legend above all panels. A legend that finds no free place in its panel goes there anyway.
    pub(crate) fn shared_legend(self) -> Self {
        Self {
            shared_legend: true,
            ..self
        }
    }

    /// Puts a low panel, as for pulls, under each. Only those should have a label on their x axis.
    pub(crate) fn with_strips(self, strips: impl IntoIterator<Item = Panel>) -> Self {
        Self {
            strips: strips.into_iter().collect(),
            ..self
        }
    }

    /// What each panel shows, with its strip after it.
    pub(crate) fn numbers(&self) -> Vec<serde_json::Value> {
        let with_strip = |(at, panel)| std::iter::once(panel).chain(self.strips.get(at));
        self.panels
            .iter()
            .enumerate()
            .flat_map(with_strip)
            .map(Panel::numbers)
            .collect()
    }

    /// `label` is an experiment's, and stands above the right edge.
    pub(crate) fn to_svg(&self, label: Option<&str>) -> String {
        let (width, height) = self.panel_size;
        let row_height = height
            + if self.strips.is_empty() {
                0.0
            } else {
                STRIP_HEIGHT - STRIP_OVERLAP
            };
        let (mut panels, mut unexplained) = (String::new(), Vec::new());
        for (i, panel) in self.panels.iter().enumerate() {
            let (left, top) = (
                self.indent + width * (i % self.columns) as f64,
                row_height * (i / self.columns) as f64,
            );
            let drawn = panel.draw(
                &Rect {
                    left,
                    top,
                    width,
                    height,
                },
                !self.shared_legend,
            );
            panels += &drawn.svg;
            if let Some(strip) = self.strips.get(i) {
                panels += &strip
                    .draw(
                        &Rect {
                            left,
                            top: top + height - STRIP_OVERLAP,
                            width,
                            height: STRIP_HEIGHT,
                        },
                        false,
                    )
                    .svg;
            }
            if !drawn.has_legend {
                unexplained.extend(&panel.series);
            }
        }
        let page_width = self.indent + width * self.columns as f64;
        let (legend, above) =
            Legend::of(unexplained).across(LEFT_MARGIN, page_width - RIGHT_MARGIN);
        let (label, lowered) = label.map_or((String::new(), 0.0), |label| {
            (
                text::to_svg(
                    &text::literal(label),
                    (page_width - RIGHT_MARGIN, 18.0),
                    15.5,
                    Anchor::End,
                ),
                16.0,
            )
        });
        let (legend, above) = (
            format!("{label}<g transform=\"translate(0 {lowered})\">\n{legend}</g>\n"),
            above + lowered,
        );
        let page_height =
            above + row_height * self.panels.len().div_ceil(self.columns).max(1) as f64;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{page_width}\" height=\"{page_height}\" \
             viewBox=\"0 0 {page_width} {page_height}\" font-family=\"{FONTS}\" stroke-linejoin=\"round\">\n\
             <rect width=\"{page_width}\" height=\"{page_height}\" fill=\"#fff\"/>\n\
             {legend}<g transform=\"translate(0 {above})\">\n{panels}</g>\n</svg>\n"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Axis, Series};
    use super::*;

    #[test]
    fn no_data_puts_a_non_number_on_the_page() {
        let values = [
            f64::NAN,
            f64::INFINITY,
            f64::NEG_INFINITY,
            f64::MAX,
            f64::MIN_POSITIVE,
            0.0,
            -1.0,
            2.0,
        ];
        for (a, b) in values.iter().flat_map(|a| values.map(|b| (*a, b))) {
            for axis in [
                Axis::linear("x"),
                Axis::log("x"),
                Axis::linear("x").range(a, b),
                Axis::log("x").starting_at(b),
            ] {
                let panel = Panel::new(axis.clone(), axis).with_all([
                    Series::curve([]),
                    Series::contour([(a, b), (b, a)]).filled().label("c"),
                    Series::band([(a, b, a), (b, a, b)]),
                    Series::steps(&[a, b], [a]),
                    Series::measurements([(a, b, a)]),
                ]);
                let svg = Figure::single(panel).to_svg(None);
                assert!(
                    !svg.contains("NaN") && !svg.contains("inf") && svg.len() < 100_000,
                    "{a} {b}\n{svg}"
                );
            }
        }
    }

    #[test]
    fn a_legend_leaves_a_panel_that_is_full() {
        let moved = |top: f64| {
            let axis = Axis::linear("").range(0.0, 1.0);
            let band = Series::band([(0.0, 0.0, top), (1.0, 0.0, top)]).label("band");
            let svg = Figure::single(Panel::new(axis.clone(), axis).with(band)).to_svg(None);
            // The last group holds the panels.
            !svg.rsplit("translate(0 ").next().unwrap().starts_with("0)")
        };
        assert_eq!([moved(0.5), moved(1.0)], [false, true]);
    }
}
