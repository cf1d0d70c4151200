//! The rate of many events, with the line shapes read from a table. They are three quarters of its cost.

use super::assembly::Model;
use crate::amplitude::LineShapes;
use num_complex::Complex64;
use semilep_core::events::Event;
use semilep_core::math::interpolation::{PolynomialFit, polynomial};
use std::array::from_fn;

const PIECES: usize = 512;
const NODES: usize = 6;
/// Relative to each wave's size.
const TOLERANCE: f64 = 1e-10;

/// The coefficients of Re A₀, Im A₀, |A₁|, Re A₂ and Im A₂.
struct Piece([[f64; NODES]; 5]);

impl Piece {
    /// From 0 at its start to 1 at its end.
    #[inline]
    fn at(&self, position: f64) -> LineShapes {
        let [s_re, s_im, p, d_re, d_im] = from_fn(|part| polynomial(&self.0[part], position));
        LineShapes {
            s: Complex64::new(s_re, s_im),
            p,
            d: Complex64::new(d_re, d_im),
        }
    }
}

/// [`Model::rate`], to about 10⁻¹⁰ of the rate without interference.
pub struct TabulatedRate<'a> {
    model: &'a Model,
    /// Evenly spaced in √(M − threshold). There is none at a cusp or a narrow peak.
    pieces: Vec<Option<Piece>>,
    step: f64,
}

impl<'a> TabulatedRate<'a> {
    pub fn new(model: &'a Model) -> Self {
        let threshold = model.channel().pair().threshold();
        let step = (model.mass_range().1 - threshold).sqrt() / PIECES as f64;
        let fit = PolynomialFit::<NODES>::on(0.0, 1.0);
        let piece = |index: usize| {
            let exact = |position: f64| {
                model.relative_line_shapes(threshold + (step * (index as f64 + position)).powi(2))
            };
            let rows =
                (fit.nodes.map(exact)).map(|LineShapes { s, p, d }| [s.re, s.im, p, d.re, d.im]);
            let piece = Piece(from_fn(|part| fit.through(rows.map(|row| row[part]))));
            let is_close = |position: f64| {
                let [exact, found] =
                    [exact(position), piece.at(position)].map(|own| [own.s, own.p.into(), own.d]);
                (0..3).all(|wave| {
                    (found[wave] - exact[wave]).norm() <= TOLERANCE * exact[wave].norm()
                })
            };
            [0.04, 0.5, 0.96].into_iter().all(is_close).then_some(piece)
        };
        Self {
            model,
            pieces: (0..PIECES).map(piece).collect(),
            step,
        }
    }

    pub fn at(&self, event: &Event) -> f64 {
        self.model.rate_with(event, |mass| {
            let position = (mass - self.model.channel().pair().threshold()).sqrt() / self.step;
            let index = position as usize;
            match self.pieces.get(index) {
                Some(Some(piece)) => piece.at(position - index as f64),
                _ => self.model.relative_line_shapes(mass),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_core::math::quadrature::halton;

    /// The models have cusps, the D* peak and a narrow resonance. A tenth of the points lies beyond the table.
    #[test]
    fn the_table_gives_the_exact_rate() {
        let models: [&[_]; 3] = [
            &[("mass_max", "2.6"), ("d_wave.branching_fraction", "0.002")],
            &[("channel", "D0pi+"), ("lepton", "mu")],
            &[
                ("s_wave.shape", "k-matrix"),
                ("s_wave.m_r", "2.12"),
                ("s_wave.g0", "0.05"),
            ],
        ];
        for keys in models {
            let model = Model::default().with(keys).unwrap();
            let apart = model.with(&[("interference", "false")]).unwrap();
            let (table, threshold) = (
                TabulatedRate::new(&model),
                model.channel().pair().threshold(),
            );
            assert!(
                table.pieces.iter().flatten().count() > PIECES / 2,
                "{keys:?}"
            );
            for index in 0..20_000 {
                let [mass, q2, cos_theta, cos_theta_l, chi] = halton(index, [2, 3, 5, 7, 11]);
                let event = Event {
                    q2: 0.1 + 6.0 * q2,
                    m_dpi: threshold + 1.2 * (model.mass_range().1 - threshold) * mass * mass,
                    cos_theta: 2.0 * cos_theta - 1.0,
                    cos_theta_l: 2.0 * cos_theta_l - 1.0,
                    chi: 6.0 * chi,
                };
                let error = (table.at(&event) - model.rate(&event)).abs();
                assert!(error <= 2e-9 * apart.rate(&event), "{keys:?} {event:?}");
            }
        }
    }
}
