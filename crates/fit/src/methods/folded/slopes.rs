//! The derivatives of every cell's mean by every parameter, as whole matrices.

use super::block_at::BlockAt;
use super::morphing::Factors;
use super::template_model::TemplateModel;
use nalgebra::{DMatrix, DVector};
use semilep_core::math::lanes::{Lanes, WIDTH, vectorised};

/// Adds the derivatives by the waves' parameters to the smooth and the raw `matrices`, and returns each
/// cell's smooth and raw signal.
fn of_signal(
    model: &TemplateModel,
    x: &[f64],
    factors: &Factors,
    matrices: &mut [DMatrix<f64>; 2],
) -> [Vec<f64>; 2] {
    let blocks = BlockAt::<Lanes>::all(model, x);
    let mut signals = [(); 2].map(|()| vec![0.0; model.cell_bins.len()]);
    for (index, packet) in model.packets.iter().enumerate() {
        // The raw templates add their excess to the smooth ones.
        let (mut slopes, mut mean) = (vec![Lanes::ZERO; x.len()], Lanes::ZERO);
        for ((matrix, signal), is_raw) in matrices.iter_mut().zip(&mut signals).zip([false, true]) {
            for part in &packet.parts {
                let products = if is_raw {
                    part.raw_excess.as_deref()
                } else {
                    Some(&part.products)
                };
                if let Some(products) = products {
                    let block = &blocks[part.block];
                    vectorised!(simd => mean.add(block.add_slopes(products.times(simd, &block.amplitude), &mut slopes)));
                }
            }
            let cells = (index * WIDTH..signal.len()).zip(factors.of(None, index * WIDTH));
            for (lane, (cell, factor)) in cells.take(WIDTH).enumerate() {
                signal[cell] = factor * mean.0[lane];
                for &row in packet
                    .rows
                    .iter()
                    .take_while(|row| **row < model.first_alpha)
                {
                    matrix[(cell, row)] = factor * slopes[row].0[lane];
                }
            }
        }
    }
    signals
}

/// The derivatives of the smooth means and of the raw means, with a row for each cell and a column for each
/// parameter. Those by a parameter that is `held` are zero.
pub(super) fn smooth_and_raw_slopes(
    model: &TemplateModel,
    x: &[f64],
    held: &[bool],
) -> [DMatrix<f64>; 2] {
    let (positions, cells) = (model.positions(x), model.cell_bins.len());
    let factors = model.morphing.factors(&positions);
    let mut matrices = [(); 2].map(|()| DMatrix::zeros(cells, x.len()));
    let signals = of_signal(model, x, &factors, &mut matrices);
    for ((matrix, signal), is_raw) in matrices.iter_mut().zip(signals).zip([false, true]) {
        let mut components = Vec::new();
        for (index, component) in model.components.iter().enumerate() {
            let shares = if is_raw {
                &component.raw_shares
            } else {
                &component.shape.weights
            };
            let shares = DVector::from(model.in_all_cells(
                index,
                shares,
                factors.of(Some(index), model.first_cell(index)),
            ));
            matrix.column_mut(component.row).axpy(1.0, &shares, 1.0);
            components.push(shares * x[component.row]);
        }
        for packet in 0..model.packets.len() {
            for morph in model.morphing.of_packet(packet) {
                let means = morph
                    .target
                    .map_or(&signal[..], |component| components[component].as_slice());
                for term in &morph.terms {
                    let slope = positions[term.parameter].slope;
                    for (lane, cell) in (packet * WIDTH..cells).take(WIDTH).enumerate() {
                        matrix[(cell, model.first_alpha + term.parameter)] +=
                            means[cell] * (term.odd.0[lane] + slope * term.even.0[lane]);
                    }
                }
            }
        }
        (0..x.len())
            .filter(|row| held[*row])
            .for_each(|row| matrix.fill_column(row, 0.0));
    }
    matrices
}

/// Turns the derivatives of the smooth means into the weights h = ∂μ/v with which a fit adds up the residuals.
pub(super) fn weighted(model: &TemplateModel, x: &[f64], mut slopes: DMatrix<f64>) -> DMatrix<f64> {
    let inverse_variances =
        DVector::from(model.scales(x)).component_div(&DVector::from(model.means(x)));
    for mut column in slopes.column_iter_mut() {
        column.component_mul_assign(&inverse_variances);
    }
    slopes
}
