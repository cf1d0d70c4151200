//! One framed pair of axes.

use super::axis::{Axis, Scale, Tick};
use super::legend::Legend;
use super::style::path;
use super::text::{self, Anchor};
use super::{Rect, Series};

const LABEL_SIZE: f64 = 15.5;
const TICK_SIZE: f64 = 13.0;
/// The space left of the frame, for the labels of the y axis.
pub(super) const LEFT_MARGIN: f64 = 68.0;
pub(super) const RIGHT_MARGIN: f64 = 20.0;

/// Axes and the series drawn on them, later ones on top.
#[derive(Clone, Debug)]
pub(crate) struct Panel {
    x: Axis,
    y: Axis,
    title: String,
    pub(super) series: Vec<Series>,
}

/// A panel as SVG.
pub(super) struct Drawn {
    pub(super) svg: String,
    /// Otherwise the figure must show its entries.
    pub(super) has_legend: bool,
}

impl Panel {
    pub(crate) fn new(x: Axis, y: Axis) -> Self {
        Self {
            x,
            y,
            title: String::new(),
            series: Vec::new(),
        }
    }

    /// A few words above the frame, to tell panels apart.
    pub(crate) fn title(self, title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            ..self
        }
    }

    pub(crate) fn with(self, series: Series) -> Self {
        self.with_all([series])
    }

    pub(crate) fn with_all(mut self, series: impl IntoIterator<Item = Series>) -> Self {
        self.series.extend(series);
        self
    }

    pub(super) fn numbers(&self) -> serde_json::Value {
        serde_json::json!({
            "title": text::to_plain(&self.title),
            "x_axis": self.x.numbers(),
            "y_axis": self.y.numbers(),
            "series": Vec::from_iter(self.series.iter().filter_map(Series::numbers)),
        })
    }

    /// Of the longest name on the y axis.
    pub(super) fn width_of_names(&self) -> f64 {
        self.y
            .names
            .iter()
            .map(|(_, name)| text::width(name, TICK_SIZE))
            .fold(0.0, f64::max)
    }

    fn scales(&self, headroom: f64) -> (Scale, Scale) {
        let points = || self.series.iter().flat_map(Series::extent);
        let x = self.x.fit(points().map(|point| point.0), 0.0);
        let shown = points()
            .filter(|point| point.0.is_infinite() || (-0.01..=1.01).contains(&x.position(point.0)));
        (x, self.y.fit(shown.map(|point| point.1), headroom))
    }

    fn on_page(&self, frame: &Rect, (x, y): (Scale, Scale)) -> Vec<Series> {
        let place = |point: (f64, f64)| {
            (
                frame.left + frame.width * x.position(point.0),
                frame.bottom() - frame.height * y.position(point.1),
            )
        };
        self.series
            .iter()
            .map(|series| series.mapped(place))
            .collect()
    }

    pub(super) fn draw(&self, cell: &Rect, own_legend: bool) -> Drawn {
        let above = if self.title.is_empty() { 12.0 } else { 26.0 };
        let frame = Rect {
            left: cell.left + LEFT_MARGIN,
            top: cell.top + above,
            width: cell.width - LEFT_MARGIN - RIGHT_MARGIN,
            height: cell.height - above - 48.0,
        };
        let legend = Legend::of(&self.series);
        let with_legend = |headroom: f64| {
            let scales = self.scales(headroom);
            Some((
                scales,
                legend.inside(&frame, &self.on_page(&frame, scales))?,
            ))
        };
        let fitted = [0.0, 0.12, 0.25, 0.4]
            .into_iter()
            .filter(|_| own_legend)
            .find_map(with_legend);
        let has_legend = fitted.is_some();
        let (scales, legend) = fitted.unwrap_or_else(|| (self.scales(0.0), String::new()));

        // A nested <svg> clips without an id, which could clash among the figures of one page.
        let Rect {
            left,
            top,
            width,
            height,
        } = frame;
        let place = format!(r#"x="{left}" y="{top}" width="{width}" height="{height}""#);
        let data: String = self
            .on_page(&frame, scales)
            .iter()
            .map(Series::to_svg)
            .collect();
        let svg = [
            format!(
                "<svg {place} viewBox=\"{left} {top} {width} {height}\" overflow=\"hidden\">\n{data}</svg>\n"
            ),
            format!("<rect {place} fill=\"none\" stroke=\"#000\"/>\n"),
            self.x_axis(&frame, &self.x.ticks(&scales.0, (width / 48.0).min(8.0))),
            self.y_axis(&frame, &self.y.ticks(&scales.1, (height / 32.0).min(8.0))),
            text::to_svg(&self.title, (left, top - 8.0), 14.0, Anchor::Start),
            legend,
        ];
        Drawn {
            svg: svg.concat(),
            has_legend,
        }
    }

    fn x_axis(&self, frame: &Rect, ticks: &[Tick]) -> String {
        let (top, bottom) = (frame.top, frame.bottom());
        let (mut marks, mut labels) = (String::new(), String::new());
        for tick in ticks {
            let (x, length) = (frame.left + frame.width * tick.position, tick_length(tick));
            marks += &(path(&[(x, bottom), (x, bottom - length)])
                + &path(&[(x, top), (x, top + length)]));
            if let Some(label) = &tick.label {
                labels += &text::to_svg(label, (x, bottom + 17.0), TICK_SIZE, Anchor::Middle);
            }
        }
        let at = (frame.left + 0.5 * frame.width, bottom + 38.0);
        tick_marks(&marks) + &labels + &text::to_svg(&self.x.label, at, LABEL_SIZE, Anchor::Middle)
    }

    fn y_axis(&self, frame: &Rect, ticks: &[Tick]) -> String {
        let (left, right) = (frame.left, frame.right());
        let (mut marks, mut labels, mut widest) = (String::new(), String::new(), 0.0_f64);
        for tick in ticks {
            let (y, length) = (
                frame.bottom() - frame.height * tick.position,
                tick_length(tick),
            );
            marks += &(path(&[(left, y), (left + length, y)])
                + &path(&[(right, y), (right - length, y)]));
            if let Some(label) = &tick.label {
                labels += &text::to_svg(
                    label,
                    (left - 5.0, y + 0.33 * TICK_SIZE),
                    TICK_SIZE,
                    Anchor::End,
                );
                widest = widest.max(text::width(label, TICK_SIZE));
            }
        }
        let at = (
            left - (widest + 17.0).min(LEFT_MARGIN - LABEL_SIZE),
            frame.top + 0.5 * frame.height,
        );
        tick_marks(&marks) + &labels + &text::to_svg(&self.y.label, at, LABEL_SIZE, Anchor::Upright)
    }
}

fn tick_length(tick: &Tick) -> f64 {
    if tick.label.is_some() { 7.0 } else { 3.5 }
}

fn tick_marks(marks: &str) -> String {
    format!("<path d=\"{marks}\" fill=\"none\" stroke=\"#000\" stroke-width=\"0.8\"/>\n")
}
