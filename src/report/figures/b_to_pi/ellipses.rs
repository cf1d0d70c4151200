//! Error ellipses of the B → πℓν fit: Fig. 1 of Luo and Rosner.

use crate::b_to_pi::Fit;
use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, grid};
use nalgebra::{DMatrix, Matrix2, Vector2};

fn label(parameter: &str) -> String {
    match parameter {
        "|Vub|" => "$|V_{ub}|$ (10^{−3})".to_owned(),
        "alpha" => "$α$".to_owned(),
        _ => match parameter.strip_prefix('b') {
            Some(index) => format!("$b_{{{index}}}$"),
            None => format!("${parameter}$"),
        },
    }
}

/// The outline at one standard deviation of two linear functions of the parameters, the rows of `slopes`.
fn ellipse(centre: Vector2<f64>, slopes: &DMatrix<f64>, covariance: &DMatrix<f64>) -> Series {
    let projected = slopes * covariance * slopes.transpose();
    let axes = Matrix2::from_fn(|i, j| projected[(i, j)]).symmetric_eigen();
    let radii = axes.eigenvalues.map(|variance| variance.max(0.0).sqrt());
    Series::contour(grid(0.0, std::f64::consts::TAU, 120).map(|angle| {
        let point = centre
            + axes.eigenvectors * radii.component_mul(&Vector2::new(angle.cos(), angle.sin()));
        (point.x, point.y)
    }))
}

/// The covariance once all parameters but `free` are held at their best values.
fn sliced(covariance: &DMatrix<f64>, free: [usize; 2]) -> DMatrix<f64> {
    let held = (0..covariance.nrows()).filter(|k| !free.contains(k));
    held.fold(covariance.clone(), |left, k| match left[(k, k)] {
        variance if variance > 0.0 => &left - left.column(k) * left.row(k) / variance,
        _ => left,
    })
}

/// Pairs of the first three parameters on the left, and the tree amplitude on the right.
pub(super) fn figure(fit: &Fit) -> Option<Figure> {
    let (covariance, best) = (fit.covariance()?, fit.best());
    let n = best.len();
    let (tree, tree_slope) = fit.with_slope(|rate| rate.b_tree().sqrt());
    // The index n stands for |T|.
    let value = |i: usize| best.get(i).copied().unwrap_or(tree);
    let axis = |i: usize| {
        Axis::linear(
            fit.parameters
                .get(i)
                .map_or("$|T|$".to_owned(), |parameter| label(&parameter.name)),
        )
    };
    let panel = |shown: [usize; 2], varied: [usize; 2]| {
        let slopes = DMatrix::from_fn(2, n, |row, k| {
            if shown[row] == n {
                tree_slope[k]
            } else {
                f64::from(shown[row] == k)
            }
        });
        let centre = Vector2::from(shown.map(value));
        Panel::new(axis(shown[0]), axis(shown[1])).with_all([
            ellipse(centre, &slopes, &covariance)
                .filled()
                .colour(Colour::BLUE)
                .label("Δ$χ^{2}$ = 1, all parameters free"),
            ellipse(centre, &slopes, &sliced(&covariance, varied))
                .colour(Colour::RED)
                .dash(Dash::Dashed)
                .label("Only the two parameters of the left panel free"),
            Series::points([(centre.x, centre.y)]).label("Best fit"),
        ])
    };
    let pairs = [[0, 1], [1, 2], [2, 0]]
        .into_iter()
        .filter(|pair| pair.iter().all(|i| *i < n));
    Some(
        Figure::grid(
            2,
            pairs.flat_map(|pair| [panel(pair, pair), panel([pair[0], n], pair)]),
        )
        .shared_legend(),
    )
}
