//! What a toy study should recover.

use semilep_core::error::Result;
use semilep_core::observer::Silent;
use semilep_fit::analysis::bin_table::model_phases_deg;
use semilep_fit::analysis::pole::Point;
use semilep_fit::spec::projection::Projection;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Truth {
    pub(crate) point: Point,
    /// The mass and the width.
    pub(crate) pole: Option<[f64; 2]>,
    pub(crate) inverse_length: f64,
    /// δ₀ as each bin shows it.
    pub(crate) phases_deg: Vec<f64>,
}

impl Truth {
    /// The model's own values, or where it has none, the best fits to its data expected at `luminosity_fb`.
    pub(crate) fn of(projection: &Projection, luminosity_fb: f64) -> Result<Self> {
        let (fitter, s_wave) = (&projection.fitter, projection.model().s_wave());
        let expected = || Ok(projection.at(luminosity_fb, &Silent)?.observed);
        let (point, pole) = match s_wave.pole_by(fitter.pole_rule) {
            Some(pole) if pole.width > 0.0 => {
                (fitter.pole.point_of(pole), Some([pole.mass, pole.width]))
            }
            on_real_axis => {
                let expected = expected()?;
                let fit = fitter.pole.fit(&*expected);
                let (of_model, best) = (
                    on_real_axis.map(|pole| [pole.mass, pole.width]),
                    fit.best(fitter.binning.bins()),
                );
                (
                    fit.point(),
                    of_model.or(best.mass.zip(best.width).map(Into::into)),
                )
            }
        };
        let inverse_length = match s_wave.scattering_length() {
            Some(length) => length.recip(),
            None => fitter.inverse_length(&*expected()?),
        };
        Ok(Self {
            point,
            pole,
            inverse_length,
            phases_deg: model_phases_deg(&fitter.binning),
        })
    }

    /// The pole's mass and width, which are NaN without a pole, and 1/a.
    pub(super) fn fitted(&self) -> [f64; 3] {
        let [mass, width] = self.pole.unwrap_or([f64::NAN; 2]);
        [mass, width, self.inverse_length]
    }
}
