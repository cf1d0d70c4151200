//! The systematic error from the form: its bias on the expected data of other plausible line shapes.
//!
//! A difference between two forms on the real data would be mostly noise. The shapes are the chiral
//! amplitude, and the K matrix of two terms and the Breit–Wigner that have the fitted pole.

use super::fitter::{Fitter, centre_of};
use super::result::FitResult;
use crate::forms::form::{Form, PoleForm};
use crate::forms::polynomial::Polynomial;
use crate::methods::CombinedFit;
use semilep_core::error::Result;
use semilep_physics::Model;
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::PoleKind;
use std::array::from_fn;

/// A true S wave: δ₀ at the masses of the binning, and its pole's mass and width and its 1/a.
struct LineShape {
    delta0: Vec<f64>,
    truth: [f64; 3],
}

fn chiral(fitter: &Fitter, channel: &str) -> Result<Option<LineShape>> {
    let model = Model::default().with(&[("channel", channel)])?;
    let s_wave = model.s_wave();
    let delta0 = |mass| s_wave.production_amplitude(mass).arg();
    let known = s_wave.pole().zip(s_wave.scattering_length());
    Ok(known.map(|(pole, length)| LineShape {
        delta0: fitter.binning.masses().map(delta0).collect(),
        truth: [pole.mass, pole.width, length.recip()],
    }))
}

/// `None` unless the `form` can have this pole as its only one, with a rising phase.
fn with_pole(fitter: &Fitter, form: Polynomial<2>, pole: Pole) -> Option<LineShape> {
    let x = form.with_pole(pole, &[0.0; 2]);
    let is_its_pole = (form.pole(&x)?.pole.mass - pole.mass).abs() < 1e-6;
    (is_its_pole && x[1] > 0.0).then(|| LineShape {
        delta0: Vec::from_iter(fitter.binning.masses().map(|mass| form.delta0(mass, &x))),
        truth: [pole.mass, pole.width, form.inverse_scattering_length(&x)],
    })
}

/// For the mass, the width and 1/a, the largest of the fitted less the true value; NaN if no fit gives one.
pub fn form_bias(
    analysis: &FitResult,
    experiment: &CombinedFit,
    fitter: &Fitter,
) -> Result<[f64; 3]> {
    let (binning, informative) = (&fitter.binning, analysis.pole.fit.informative_bins);
    let fitted = analysis
        .pole()
        .filter(|_| analysis.pole.kind == Some(PoleKind::Resonance));
    let matched = [Polynomial::k_matrix, Polynomial::breit_wigner].map(|form| {
        let (mass, width) = fitted?;
        with_pole(
            fitter,
            form(binning.pair, centre_of(binning)),
            Pole { mass, width },
        )
    });
    let bias = |shape: LineShape| {
        let phases = binning.phases_of(&shape.delta0);
        let expected = experiment.of_gaussian_phases(&phases, &analysis.phase_covariance)?;
        let found = Some(fitter.quantities(&*expected.observed, informative))
            .filter(|found| !found[0].is_nan())?;
        Some(from_fn::<_, 3, _>(|at| found[at] - shape.truth[at]))
    };
    let shapes = matched
        .into_iter()
        .chain([chiral(fitter, analysis.model.channel().name())?]);
    let biases: Vec<_> = shapes.flatten().filter_map(bias).collect();
    Ok(from_fn(|at| {
        let sizes = biases.iter().map(|bias| bias[at]);
        sizes
            .max_by(|a, b| a.abs().total_cmp(&b.abs()))
            .unwrap_or(f64::NAN)
    }))
}
