//! Colours, dashes and markers.

use super::Point;
use std::f64::consts::PI;

/// A colour of Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Colour(pub(super) &'static str);

impl Colour {
    pub(crate) const BLACK: Self = Self("#000000");
    pub(crate) const GREY: Self = Self("#808080");
    pub(crate) const BLUE: Self = Self("#0072b2");
    pub(crate) const RED: Self = Self("#d55e00");
    pub(crate) const GREEN: Self = Self("#009e73");
    pub(crate) const PURPLE: Self = Self("#cc79a7");
    pub(crate) const ORANGE: Self = Self("#e69f00");
    pub(crate) const SKY: Self = Self("#56b4e9");

    /// The colour of the series with this index.
    pub(crate) fn nth(index: usize) -> Self {
        [
            Self::BLUE,
            Self::RED,
            Self::GREEN,
            Self::PURPLE,
            Self::ORANGE,
            Self::SKY,
        ][index % 6]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Dash {
    Solid,
    Dashed,
    Dotted,
    Mixed,
}

impl Dash {
    /// The dashes of the series with this index, for print without colour.
    pub(crate) fn nth(index: usize) -> Self {
        [Self::Solid, Self::Dashed, Self::Mixed, Self::Dotted][index % 4]
    }

    pub(super) fn attribute(self) -> &'static str {
        match self {
            Self::Solid => "",
            Self::Dashed => r#" stroke-dasharray="7 3.5""#,
            Self::Dotted => r#" stroke-dasharray="1.6 2.8""#,
            Self::Mixed => r#" stroke-dasharray="8 3 1.6 3""#,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Marker {
    Circle,
    Square,
    Diamond,
    Triangle,
    Star,
}

impl Marker {
    /// The marker of the series with this index.
    pub(crate) fn nth(index: usize) -> Self {
        [
            Self::Circle,
            Self::Square,
            Self::Diamond,
            Self::Triangle,
            Self::Star,
        ][index % 5]
    }

    pub(super) fn to_svg(self, (x, y): Point, colour: Colour) -> String {
        let fill = colour.0;
        let (corners, first_angle, radii) = match self {
            Self::Circle => {
                return format!("<circle cx=\"{x:.2}\" cy=\"{y:.2}\" r=\"3\" fill=\"{fill}\"/>\n");
            }
            Self::Square => (4, PI / 4.0, [4.0, 4.0]),
            Self::Diamond => (4, 0.0, [4.2, 4.2]),
            Self::Triangle => (3, 0.0, [4.4, 4.4]),
            Self::Star => (10, 0.0, [6.5, 2.7]),
        };
        let corner = |i: usize| {
            let (sin, cos) = (first_angle + 2.0 * PI * i as f64 / corners as f64).sin_cos();
            (x + radii[i % 2] * sin, y - radii[i % 2] * cos)
        };
        format!(
            "<path d=\"{}Z\" fill=\"{fill}\"/>\n",
            path(&(0..corners).map(corner).collect::<Vec<_>>())
        )
    }
}

/// The `d` attribute of a line through `points`.
pub(super) fn path(points: &[Point]) -> String {
    let step =
        |(i, (x, y)): (usize, &Point)| format!("{}{x:.2} {y:.2}", if i == 0 { 'M' } else { 'L' });
    points.iter().enumerate().map(step).collect()
}
