//! What a panel shows: curves, bands, histograms, contours and points.

use super::style::{Colour, Dash, Marker, path};
use super::text::to_plain;
use super::{Point, Rect};

/// One thing drawn in a panel. NaN breaks a line or drops a point; infinities run off the panel.
#[derive(Clone, Debug)]
pub(crate) struct Series {
    lines: Vec<Vec<Point>>,
    areas: Vec<Vec<Point>>,
    error_bars: Vec<Vec<Point>>,
    markers: Vec<Point>,
    pub(super) label: String,
    colour: Colour,
    dash: Dash,
    marker: Marker,
    line_width: f64,
    opacity: f64,
    sets_range: bool,
    /// As they were given, for a user to redraw. A series without a kind is not shown.
    kind: Option<&'static str>,
    columns: Vec<(&'static str, Vec<f64>)>,
}

fn is_number((x, y): &Point) -> bool {
    !x.is_nan() && !y.is_nan()
}

impl Series {
    fn empty() -> Self {
        Self {
            lines: Vec::new(),
            areas: Vec::new(),
            error_bars: Vec::new(),
            markers: Vec::new(),
            label: String::new(),
            colour: Colour::BLACK,
            dash: Dash::Solid,
            marker: Marker::Circle,
            line_width: 1.6,
            opacity: 0.25,
            sets_range: true,
            kind: None,
            columns: Vec::new(),
        }
    }

    /// Starts the record of its numbers.
    fn of_kind(self, kind: &'static str) -> Self {
        Self {
            kind: Some(kind),
            columns: Vec::new(),
            ..self
        }
    }

    fn noting<const N: usize>(
        mut self,
        names: [&'static str; N],
        rows: impl Iterator<Item = impl Into<[f64; N]>>,
    ) -> Self {
        let rows: Vec<[f64; N]> = rows.map(Into::into).collect();
        let column = |(at, name): (usize, &'static str)| {
            (name, rows.iter().map(|row: &[f64; N]| row[at]).collect())
        };
        self.columns
            .extend(names.into_iter().enumerate().map(column));
        self
    }

    pub(super) fn numbers(&self) -> Option<serde_json::Value> {
        let mut all = serde_json::json!({ "kind": self.kind?, "label": to_plain(&self.label) });
        for (name, values) in &self.columns {
            all[*name] = values.as_slice().into();
        }
        Some(all)
    }

    /// A line through the points; also an open contour.
    pub(crate) fn curve(points: impl IntoIterator<Item = Point>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let lines = points
            .split(|point| !is_number(point))
            .map(<[_]>::to_vec)
            .collect();
        Self {
            lines,
            ..Self::empty()
        }
        .of_kind("curve")
        .noting(["x", "y"], points.into_iter())
    }

    /// A closed contour.
    pub(crate) fn contour(points: impl IntoIterator<Item = Point>) -> Self {
        let points: Vec<_> = points.into_iter().filter(is_number).collect();
        Self::curve(points.iter().chain(points.first()).copied())
    }

    /// A shaded region between two curves, given as (x, lower, upper).
    pub(crate) fn band(rows: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        let outline = |piece: &[(f64, f64, f64)]| {
            let lower = piece.iter().map(|row| (row.0, row.1));
            lower
                .chain(piece.iter().rev().map(|row| (row.0, row.2)))
                .collect()
        };
        let pieces = rows.split(|row| row.0.is_nan() || row.1.is_nan() || row.2.is_nan());
        Self {
            areas: pieces.map(outline).collect(),
            ..Self::empty()
        }
        .of_kind("band")
        .noting(["x", "y_low", "y_high"], rows.iter().copied())
    }

    /// A step histogram, with one more edge than heights.
    pub(crate) fn steps(edges: &[f64], heights: impl IntoIterator<Item = f64>) -> Self {
        let bins: Vec<_> = edges
            .windows(2)
            .zip(heights)
            .map(|(bin, height)| (bin[0], bin[1], height))
            .collect();
        let tops = bins
            .iter()
            .flat_map(|&(low, high, height)| [(low, height), (high, height)]);
        let foot = |edge: Option<&f64>| edge.map(|edge| (*edge, 0.0));
        Self::curve(
            foot(edges.first())
                .into_iter()
                .chain(tops)
                .chain(foot(edges.last())),
        )
        .of_kind("histogram")
        .noting(["x_low", "x_high", "y"], bins.iter().copied())
    }

    /// Markers.
    pub(crate) fn points(points: impl IntoIterator<Item = Point>) -> Self {
        let markers: Vec<_> = points.into_iter().collect();
        Self {
            markers: markers.clone(),
            ..Self::empty()
        }
        .of_kind("points")
        .noting(["x", "y"], markers.into_iter())
    }

    /// Markers with symmetric vertical error bars, given as (x, y, error).
    pub(crate) fn measurements(rows: impl IntoIterator<Item = (f64, f64, f64)>) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        Self::points(rows.iter().map(|row| (row.0, row.1)))
            .y_bars(rows.iter().map(|row| (row.1 - row.2, row.1 + row.2)))
    }

    /// Draws nothing, but makes the axes show these points.
    pub(crate) fn invisible(points: impl IntoIterator<Item = Point>) -> Self {
        Self {
            lines: points.into_iter().map(|point| vec![point]).collect(),
            ..Self::empty()
        }
    }

    /// A thin grey line across the panel.
    pub(crate) fn horizontal(y: f64) -> Self {
        Self::curve([(f64::NEG_INFINITY, y), (f64::INFINITY, y)])
            .of_kind("horizontal")
            .noting(["y"], [[y]].into_iter())
            .colour(Colour::GREY)
            .thin()
    }

    /// A thin grey line up the panel.
    pub(crate) fn vertical(x: f64) -> Self {
        Self::curve([(x, f64::NEG_INFINITY), (x, f64::INFINITY)])
            .of_kind("vertical")
            .noting(["x"], [[x]].into_iter())
            .colour(Colour::GREY)
            .thin()
    }

    /// Gives each marker a vertical bar between two values.
    pub(crate) fn y_bars(mut self, ends: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let ends: Vec<_> = ends.into_iter().take(self.markers.len()).collect();
        let bars = self
            .markers
            .iter()
            .zip(&ends)
            .map(|(&(x, _), &(low, high))| vec![(x, low), (x, high)]);
        self.error_bars
            .extend(bars.filter(|bar| bar.iter().all(is_number)));
        self.noting(["y_low", "y_high"], ends.into_iter())
    }

    /// Gives each marker a horizontal bar between two values.
    pub(crate) fn x_bars(mut self, ends: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let ends: Vec<_> = ends.into_iter().take(self.markers.len()).collect();
        let bars = self
            .markers
            .iter()
            .zip(&ends)
            .map(|(&(_, y), &(low, high))| vec![(low, y), (high, y)]);
        self.error_bars
            .extend(bars.filter(|bar| bar.iter().all(is_number)));
        self.noting(["x_low", "x_high"], ends.into_iter())
    }

    /// Shades the inside of a contour or histogram lightly.
    pub(crate) fn filled(self) -> Self {
        Self {
            areas: self.lines.clone(),
            opacity: 0.08,
            ..self
        }
    }

    /// Joins the markers with a line.
    pub(crate) fn joined(self) -> Self {
        Self {
            lines: Self::curve(self.markers.iter().copied()).lines,
            ..self
        }
    }

    /// The legend's entry. Series with the same label share one.
    pub(crate) fn label(self, label: impl Into<String>) -> Self {
        Self {
            label: label.into(),
            ..self
        }
    }

    pub(crate) fn colour(self, colour: Colour) -> Self {
        Self { colour, ..self }
    }

    pub(crate) fn dash(self, dash: Dash) -> Self {
        Self { dash, ..self }
    }

    pub(crate) fn marker(self, marker: Marker) -> Self {
        Self { marker, ..self }
    }

    pub(crate) fn thin(self) -> Self {
        Self {
            line_width: 0.9,
            ..self
        }
    }

    /// Lets the series leave the panel instead of widening the axes.
    pub(crate) fn clipped(self) -> Self {
        Self {
            sets_range: false,
            ..self
        }
    }

    /// The points that the axes must show.
    pub(super) fn extent(&self) -> impl Iterator<Item = Point> + '_ {
        let outlines = self
            .lines
            .iter()
            .chain(&self.areas)
            .chain(&self.error_bars)
            .flatten();
        outlines
            .chain(&self.markers)
            .copied()
            .filter(|point| self.sets_range && is_number(point))
    }

    /// The same series in other coordinates.
    pub(super) fn mapped(&self, map: impl Fn(Point) -> Point) -> Self {
        let line =
            |points: &Vec<Point>| points.iter().copied().filter(is_number).map(&map).collect();
        let all = |lines: &[Vec<Point>]| {
            lines
                .iter()
                .filter(|points| points.len() > 1)
                .map(line)
                .collect()
        };
        Self {
            lines: all(&self.lines),
            areas: all(&self.areas),
            error_bars: all(&self.error_bars),
            markers: line(&self.markers),
            label: self.label.clone(),
            columns: Vec::new(),
            ..*self
        }
    }

    /// A small sample in the same style, centred on `(x, y)`.
    pub(super) fn swatch(&self, (x, y): Point, half_width: f64) -> Self {
        let (left, right, top, bottom) = (x - half_width, x + half_width, y - 5.0, y + 5.0);
        let like = |own: &[Vec<Point>], sample: &[Point]| {
            if own.is_empty() {
                Vec::new()
            } else {
                vec![sample.to_vec()]
            }
        };
        Self {
            lines: like(&self.lines, &[(left, y), (right, y)]),
            areas: like(
                &self.areas,
                &[(left, top), (right, top), (right, bottom), (left, bottom)],
            ),
            error_bars: like(&self.error_bars, &[(x, top - 2.0), (x, bottom + 2.0)]),
            markers: self.markers.first().map(|_| (x, y)).into_iter().collect(),
            label: String::new(),
            columns: Vec::new(),
            ..*self
        }
    }

    /// Whether any ink of a series in page coordinates falls within `rect`.
    pub(super) fn touches(&self, rect: &Rect) -> bool {
        const MARGIN: f64 = 4.0;
        let crosses = |pair: &[Point]| {
            let (dx, dy) = (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
            let steps = (dx.hypot(dy) / MARGIN).ceil().max(1.0) as usize;
            super::grid(0.0, 1.0, steps + 1)
                .any(|t| rect.is_near((pair[0].0 + t * dx, pair[0].1 + t * dy), MARGIN))
        };
        let mut outlines = self.lines.iter().chain(&self.areas).chain(&self.error_bars);
        outlines.any(|outline| outline.windows(2).any(crosses))
            || self
                .markers
                .iter()
                .any(|marker| rect.is_near(*marker, 6.0 * MARGIN))
            || self
                .areas
                .iter()
                .any(|area| encloses(area, (rect.left, rect.top)))
    }

    /// Draws a series in page coordinates.
    pub(super) fn to_svg(&self) -> String {
        let (colour, opacity) = (self.colour.0, self.opacity);
        let stroke = |points: &[Point], width: f64, dash: Dash| {
            format!(
                "<path d=\"{}\" fill=\"none\" stroke=\"{colour}\" stroke-width=\"{width}\"{}/>\n",
                path(points),
                dash.attribute()
            )
        };
        let areas = self.areas.iter().map(|area| {
            format!(
                "<path d=\"{}Z\" fill=\"{colour}\" fill-opacity=\"{opacity}\"/>\n",
                path(area)
            )
        });
        let lines = self
            .lines
            .iter()
            .map(|line| stroke(line, self.line_width, self.dash));
        let bars = self
            .error_bars
            .iter()
            .map(|bar| stroke(bar, 1.1, Dash::Solid));
        let markers = self
            .markers
            .iter()
            .map(|at| self.marker.to_svg(*at, self.colour));
        areas.chain(lines).chain(bars).chain(markers).collect()
    }
}

/// The even–odd rule.
fn encloses(polygon: &[Point], (x, y): Point) -> bool {
    let sides = polygon.iter().zip(polygon.iter().cycle().skip(1));
    let crossings = sides
        .filter(|(a, b)| (a.1 > y) != (b.1 > y) && x < a.0 + (y - a.1) / (b.1 - a.1) * (b.0 - a.0));
    crossings.count() % 2 == 1
}
