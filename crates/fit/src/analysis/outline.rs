//! The edge of a region of a form's two parameters, and its image in the pole's mass and width.
//!
//! The region is traced along rays in α and β, where it is far closer to an ellipse than in the
//! pole's plane, and where neither M_R = ∞ nor a pole on the real axis is special.

use super::pole::Point;
use super::result::Contour;
use crate::forms::form::PoleForm;
use crate::stats::profile::{Interval, Rays};
use nalgebra::{Matrix2, Vector2};
use semilep_core::math::lanes::WIDTH;
use semilep_physics::poles::Root;
use std::f64::consts::TAU;

const RAYS: usize = 12;

pub(super) struct Outline<'a, F> {
    form: &'a F,
    rays: Rays,
    /// Δχ² over its value at the edge.
    share: Box<dyn Fn(Point) -> f64 + 'a>,
}

#[derive(Clone, Copy)]
struct EdgePoint {
    angle: f64,
    distance: f64,
    point: Point,
    root: Option<Root>,
    /// There is no pole, or a limit that is only technical has been reached.
    is_open: bool,
}

impl EdgePoint {
    fn pole(&self) -> Option<[f64; 2]> {
        self.root.map(|root| [root.pole.mass, root.pole.width])
    }
}

impl<'a, F: PoleForm<2>> Outline<'a, F> {
    pub(super) fn new(
        form: &'a F,
        centre: Point,
        ellipse: Option<Matrix2<f64>>,
        share: Box<dyn Fn(Point) -> f64 + 'a>,
    ) -> Self {
        let rough =
            || Matrix2::from_diagonal(&Vector2::from(centre.map(|x| 0.3 * (1.0 + x.abs()))));
        let axes = ellipse
            .and_then(Matrix2::cholesky)
            .map_or_else(rough, |factor| factor.unpack());
        let limits = form.limits();
        Self {
            form,
            rays: Rays {
                centre,
                axes,
                limits,
            },
            share,
        }
    }

    fn edge(&self, angle: f64, near: Option<&EdgePoint>) -> EdgePoint {
        let (distance, point) = self.crossing(angle, near.map(|near| near.distance));
        let root = self.form.pole_near(&point, near.and_then(|near| near.root));
        self.with_root(angle, distance, point, root)
    }

    /// The distance and the point at which a ray meets the edge. `near` is the distance on a neighbouring ray.
    fn crossing(&self, angle: f64, near: Option<f64>) -> (f64, Point) {
        let guess = near.map_or(1.0, |distance| distance.clamp(0.2, 1.5));
        self.rays.edge(angle, guess, &self.share)
    }

    fn with_root(&self, angle: f64, distance: f64, point: Point, root: Option<Root>) -> EdgePoint {
        EdgePoint {
            angle,
            distance,
            point,
            root,
            is_open: root.is_none()
                || point[0].abs() >= self.rays.limits[0].1
                || point[1] >= self.rays.limits[1].1,
        }
    }

    fn coarse(&self, rays: usize) -> Vec<EdgePoint> {
        let mut points: Vec<EdgePoint> = Vec::with_capacity(rays + 1);
        for ray in 0..rays {
            let angle = TAU * ray as f64 / rays as f64;
            let (distance, point) = self.crossing(angle, points.last().map(|last| last.distance));
            points.push(self.with_root(angle, distance, point, None));
        }
        self.add_roots(&mut points);
        points
    }

    /// Follows the pole around the edge, for eight points at once.
    fn add_roots(&self, points: &mut [EdgePoint]) {
        let mut last: Option<Root> = None;
        let (first, rest) = points.split_at_mut(1);
        for group in std::iter::once(first).chain(rest.chunks_mut(WIDTH)) {
            let fractions: Vec<_> = group
                .iter()
                .map(|edge| self.form.fraction(&edge.point))
                .collect();
            let guesses = last.map(|near| self.form.loop_function().follow(&fractions, near));
            for (edge, guess) in group.iter_mut().zip(guesses.unwrap_or_default()) {
                let close = guess.filter(|guess| last.is_some_and(|near| guess.is_close_to(&near)));
                last = close.or_else(|| self.form.pole_near(&edge.point, last));
                *edge = self.with_root(edge.angle, edge.distance, edge.point, last);
            }
        }
    }

    /// Points around the edge.
    pub(super) fn points(&self) -> Vec<Point> {
        self.coarse(4 * RAYS)
            .into_iter()
            .map(|edge| edge.point)
            .collect()
    }

    /// The ranges of the mass and of the width.
    pub(super) fn extent(&self) -> [Interval; 2] {
        let coarse = self.coarse(RAYS);
        [0, 1].map(|axis| {
            let mut interval =
                Interval::from_ends(|direction| self.extreme(&coarse, axis, direction));
            // The width has an end at zero even where the region is open.
            interval.lower = interval.lower.or((axis == 1).then_some(0.0));
            interval
        })
    }

    /// Successive parabolic interpolation in the angle. `None` if the region is open there.
    fn extreme(&self, coarse: &[EdgePoint], axis: usize, direction: f64) -> Option<f64> {
        const REFINEMENTS: usize = 8;
        const NEGLIGIBLE: f64 = 1e-3;
        let height = |edge: &EdgePoint| {
            edge.pole()
                .map_or(f64::NEG_INFINITY, |pole| direction * pole[axis])
        };
        let top = (0..RAYS).max_by(|&a, &b| height(&coarse[a]).total_cmp(&height(&coarse[b])))?;
        let lowest = coarse
            .iter()
            .map(height)
            .filter(|height| height.is_finite())
            .fold(f64::INFINITY, f64::min);
        let mut three = [RAYS - 1, 0, 1].map(|step| coarse[(top + step) % RAYS]);
        (three[0].angle, three[2].angle) = (
            three[1].angle - TAU / RAYS as f64,
            three[1].angle + TAU / RAYS as f64,
        );
        for _ in 0..REFINEMENTS {
            let [left, right] = [0, 2].map(|side| three[side].angle - three[1].angle);
            let [left_drop, right_drop] =
                [0, 2].map(|side| height(&three[1]) - height(&three[side]));
            let negligible = NEGLIGIBLE * (height(&three[1]) - lowest);
            let bend = (right_drop / right - left_drop / left) / (right - left);
            let vertex = 0.5 * (right - right_drop / (right * bend));
            if left_drop.max(right_drop) <= negligible
                || (bend * vertex * vertex < negligible && right - left < 0.6)
            {
                break;
            }
            let wider = if -left > right { left } else { right };
            let useful = vertex.is_finite() && vertex.abs() > 0.1 * wider.abs();
            let step = if useful { vertex } else { 0.3 * wider };
            let next = self.edge(three[1].angle + step, Some(&three[1]));
            let side = if step < 0.0 { 0 } else { 2 };
            if height(&next) > height(&three[1]) {
                (three[2 - side], three[1]) = (three[1], next);
            } else {
                three[side] = next;
            }
        }
        let open = three[1].is_open || three.iter().any(|edge| edge.root.is_none());
        (!open).then(|| direction * height(&three[1]))
    }

    pub(super) fn contour(&self, confidence: f64) -> Contour {
        const PIECES_PER_SIDE: f64 = 30.0;
        let mut coarse = self.coarse(2 * RAYS);
        let steps = [0, 1].map(|axis| {
            let values = || {
                coarse
                    .iter()
                    .filter_map(EdgePoint::pole)
                    .map(|pole| pole[axis])
            };
            let span = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
            span.clamp(1e-9, 0.5) / PIECES_PER_SIDE
        });
        coarse.push(EdgePoint {
            angle: TAU,
            ..coarse[0]
        });
        let mut edges = Vec::new();
        for pair in coarse.windows(2) {
            self.fill(&pair[0], &pair[1], steps, 0, &mut edges);
        }
        let mut points: Vec<_> = edges.iter().filter_map(EdgePoint::pole).collect();
        points.dedup();
        Contour {
            confidence,
            closed: !edges.iter().any(|edge| edge.is_open),
            points,
        }
    }

    /// Adds `from` and the points after it, up to `to`.
    fn fill(
        &self,
        from: &EdgePoint,
        to: &EdgePoint,
        steps: [f64; 2],
        depth: u32,
        edges: &mut Vec<EdgePoint>,
    ) {
        const DEEPEST_RAY: u32 = 7;
        const DEEPEST: u32 = 13;
        let close = match (from.pole(), to.pole()) {
            (Some(a), Some(b)) => (0..2).all(|axis| (a[axis] - b[axis]).abs() <= steps[axis]),
            (a, b) => a == b || depth >= DEEPEST_RAY,
        };
        if close || depth >= DEEPEST {
            return edges.push(*from);
        }
        let angle = 0.5 * (from.angle + to.angle);
        // Where the edge jumps between neighbouring rays, as along a limit, it is straight in α and β.
        let middle = if depth < DEEPEST_RAY {
            self.edge(angle, Some(from))
        } else {
            let point = [0, 1].map(|j| 0.5 * (from.point[j] + to.point[j]));
            self.with_root(
                angle,
                from.distance,
                point,
                self.form.pole_near(&point, from.root),
            )
        };
        self.fill(from, &middle, steps, depth + 1, edges);
        self.fill(&middle, to, steps, depth + 1, edges);
    }
}
