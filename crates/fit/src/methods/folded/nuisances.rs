//! What a fit finds of its nuisance parameters, and how each moves the other parameters.

use super::fit::Fit;
use super::profile::Profile;
use super::slopes::{smooth_and_raw_slopes, weighted};
use super::template_model::{NuisanceRow, TemplateModel};
use crate::methods::nuisances::{NuisanceFit, Nuisances};
use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;

/// The `covariance` of all parameters if the nuisance parameters were known.
fn without_nuisances(model: &TemplateModel, covariance: &DMatrix<f64>) -> Option<DMatrix<f64>> {
    let rows = Vec::from_iter(model.nuisances.iter().map(|nuisance| nuisance.row));
    let with_all = covariance.select_columns(&rows);
    let among_them = with_all.select_rows(&rows).cholesky()?;
    Some(covariance - &with_all * among_them.solve(&with_all.transpose()))
}

/// Each nuisance parameter with the moves of the parameters in `rows`.
pub(super) fn effects(
    model: &TemplateModel,
    fit: &Fit,
    covariance: &DMatrix<f64>,
    rows: &[usize],
) -> Option<Vec<NuisanceFit<Vec<f64>>>> {
    let mut known = fit.clone();
    model
        .nuisances
        .iter()
        .for_each(|nuisance| known.held[nuisance.row] = true);
    let information = known.whole_information(model, &fit.x).cholesky()?;
    let [slopes, _] = smooth_and_raw_slopes(model, &fit.x, &fit.held);
    let weights = weighted(model, &fit.x, slopes.clone());
    let (best, best_means) = (
        DVector::from_column_slice(&fit.x),
        DVector::from(model.means(&fit.x)),
    );
    let inverse_variances = DVector::from(model.scales(&fit.x)).component_div(&best_means);
    let of_parameter = |NuisanceRow { row, name }: &NuisanceRow| {
        let (constraint, error) = (
            model.parameters[*row].constraint?,
            covariance[(*row, *row)].sqrt(),
        );
        let means_at = |widths: f64| {
            let mut x = fit.x.clone();
            x[*row] = model.parameters[*row].nearest(constraint.centre + widths * constraint.width);
            DVector::from(model.means(&x))
        };
        let of_rows = |all: &[f64], factor: f64| {
            Vec::from_iter(
                rows.iter()
                    .map(|&at| if fit.held[at] { 0.0 } else { factor * all[at] }),
            )
        };
        let nominal = means_at(0.0);
        let [(up, up_misfit), (down, down_misfit)] = [1.0, -1.0].map(|side| {
            let change = means_at(side) - &nominal;
            let mut push = weights.tr_mul(&change);
            model
                .nuisances
                .iter()
                .for_each(|nuisance| push[nuisance.row] = 0.0);
            let absorbed = information.solve(&push);
            let misfit =
                change.component_mul(&change).dot(&inverse_variances) - push.dot(&absorbed);
            (of_rows(absorbed.as_slice(), -1.0), misfit)
        });
        // The covariance gives the first order. The other parameters then absorb what that misses of the means.
        let moved = |side: f64| {
            let along = covariance.column(*row) / error;
            let step = &along * side;
            let missed = DVector::from(model.means((&best + &step).as_slice()))
                - &best_means
                - &slopes * &step;
            let push = weights.tr_mul(&missed);
            of_rows(
                (step - covariance * &push + &along * along.dot(&push)).as_slice(),
                1.0,
            )
        };
        Some(NuisanceFit {
            name: name.clone(),
            systematic: row.checked_sub(model.first_alpha),
            value: (fit.x[*row] - constraint.centre) / constraint.width,
            error: error / constraint.width,
            moved: [1.0, -1.0].map(moved),
            sides: [up, down],
            misfit: up_misfit.max(down_misfit),
        })
    };
    model.nuisances.par_iter().map(of_parameter).collect()
}

/// The nuisance parameters of the fit of a `profile`, with the moves of its phases.
pub(super) fn of_phases(
    model: &TemplateModel,
    profile: &Profile,
    covariance: &DMatrix<f64>,
) -> Option<Nuisances<Vec<f64>>> {
    model.nuisances.first()?;
    let phases = Vec::from_iter((0..model.bins()).map(|bin| model.phase_row(bin)));
    let statistical = profile
        .clone()
        .with_covariance(&without_nuisances(model, covariance)?);
    Some(Nuisances {
        statistical: std::sync::Arc::new(statistical),
        parameters: effects(model, &profile.fit, covariance, &phases)?,
    })
}
