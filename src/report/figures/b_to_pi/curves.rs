//! The fitted B → πℓν spectrum and form factor with their data: Figs. 2 and 3 of Luo and Rosner.

use crate::b_to_pi::{Fit, Measurement, Observable, Rate};
use crate::report::canvas::{Axis, Colour, Figure, Marker, Panel, Series, grid, literal};

const Q2_LABEL: &str = "$q^{2}$ (GeV^{2})";

fn fitted_curve(fit: &Fit, (low, high): (f64, f64), at: impl Fn(&Rate, f64) -> f64) -> [Series; 2] {
    let rows: Vec<_> = grid(low, high, 200)
        .map(|q2| (q2, fit.with_error(|rate| at(rate, q2))))
        .collect();
    [
        Series::band(
            rows.iter()
                .map(|(q2, (value, error))| (*q2, value - error, value + error)),
        ),
        Series::curve(rows.iter().map(|(q2, (value, _))| (*q2, *value))),
    ]
    .map(|series| series.colour(Colour::BLUE).label("Fit"))
}

fn styled((index, series): (usize, Series)) -> Series {
    series.marker(Marker::nth(index)).colour(if index == 0 {
        Colour::BLACK
    } else {
        Colour::nth(index)
    })
}

pub(super) fn spectrum(fit: &Fit) -> Figure {
    let best = fit.best();
    let rate = fit.inputs.rate(&best);
    let spectra = fit
        .measurements
        .iter()
        .filter_map(|measurement| match &measurement.observable {
            Observable::Spectrum(bins) => Some((measurement, bins)),
            _ => None,
        });
    let data = spectra.clone().map(|(measurement, bins)| {
        let point = |(i, [low, high]): (usize, &[f64; 2])| {
            (
                0.5 * (low + high),
                measurement.values[i] / (high - low),
                measurement.covariance[(i, i)].sqrt() / (high - low),
            )
        };
        Series::measurements(bins.iter().enumerate().map(point))
            .x_bars(bins.iter().map(|[low, high]| (*low, *high)))
            .label(literal(&measurement.name))
    });
    let bin_mean = |&[low, high]: &[f64; 2]| {
        let mean = rate.integral(low, high) / (high - low);
        [(low, mean), (high, mean), (f64::NAN, f64::NAN)]
    };
    let means = spectra
        .take(1)
        .flat_map(|(_, bins)| bins.iter().flat_map(bin_mean));
    let y = Axis::linear("d$B$/d$q^{2}$ (10^{−6}/GeV^{2})").starting_at(0.0);
    Figure::single(
        Panel::new(Axis::linear(Q2_LABEL).range(0.0, rate.q2_max()), y)
            .with_all(fitted_curve(fit, (0.0, rate.q2_max()), |rate, q2| {
                rate.density(q2)
            }))
            .with(
                Series::curve(means)
                    .colour(Colour::BLUE)
                    .thin()
                    .label("Fit, mean over each bin"),
            )
            .with_all(data.enumerate().map(styled)),
    )
}

/// q², F₊ and its error. A source of coefficients is shown by its series at a few points.
fn form_factor_points(measurement: &Measurement) -> Option<Vec<(f64, f64, f64)>> {
    let (q2, values, covariance) = match &measurement.observable {
        Observable::FormFactor(q2) => (
            q2,
            measurement.values.clone(),
            measurement.covariance.clone(),
        ),
        Observable::Series { q2, basis } => (
            q2,
            basis * &measurement.values,
            basis * &measurement.covariance * basis.transpose(),
        ),
        Observable::Spectrum(_) | Observable::Vub => return None,
    };
    Some(
        (0..q2.len())
            .map(|i| (q2[i], values[i], covariance[(i, i)].sqrt()))
            .collect(),
    )
}

pub(super) fn form_factor(fit: &Fit) -> Figure {
    let sources: Vec<_> = fit
        .measurements
        .iter()
        .filter_map(|measurement| Some((&measurement.name, form_factor_points(measurement)?)))
        .collect();
    let physical = (0.0, fit.inputs.rate(&[]).q2_max());
    let range = sources
        .iter()
        .flat_map(|(_, points)| points)
        .fold(physical, |(low, high), point| {
            (point.0.min(low), point.0.max(high))
        });
    let data = sources
        .into_iter()
        .map(|(name, points)| Series::measurements(points).label(literal(name)));
    Figure::single(
        Panel::new(Axis::linear(Q2_LABEL), Axis::log("$F_{+}(q^{2})$"))
            .with_all(fitted_curve(fit, range, |rate, q2| rate.form_factor(q2)))
            .with_all(data.enumerate().map(styled)),
    )
}
