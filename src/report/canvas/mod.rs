//! Draws x–y figures as SVG, without fonts or any other part of the system.
//!
//! The SVG is written here because `plotters` rounds every coordinate to a pixel and cannot set
//! subscripts, superscripts or italics within a label.
//!
//! Labels use a little of TeX's notation: `$M_{Dπ}$ (GeV)`. Pass users' text through [`literal`].

mod axis;
mod figure;
mod legend;
mod panel;
mod series;
mod style;
mod text;

pub(crate) use axis::Axis;
pub(crate) use figure::Figure;
pub(crate) use panel::Panel;
pub(crate) use series::Series;
pub(crate) use style::{Colour, Dash, Marker};
pub(crate) use text::{escape, literal, to_html, to_plain};

/// A position in data or page coordinates.
type Point = (f64, f64);

/// A rectangle on the page, where y grows downwards.
#[derive(Clone, Copy, Debug)]
struct Rect {
    left: f64,
    top: f64,
    width: f64,
    height: f64,
}

impl Rect {
    fn right(&self) -> f64 {
        self.left + self.width
    }

    fn bottom(&self) -> f64 {
        self.top + self.height
    }

    fn is_near(&self, (x, y): Point, margin: f64) -> bool {
        (self.left - margin..=self.right() + margin).contains(&x)
            && (self.top - margin..=self.bottom() + margin).contains(&y)
    }
}

/// `count` evenly spaced values from `low` to `high`, at which to evaluate a curve.
pub(crate) fn grid(low: f64, high: f64, count: usize) -> impl Iterator<Item = f64> + Clone {
    (0..count).map(move |i| low + (high - low) * i as f64 / (count.max(2) - 1) as f64)
}
