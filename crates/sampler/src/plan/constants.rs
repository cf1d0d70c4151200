//! The part of a plan that is the same for every trial.

use semilep_core::error::{Error, Result};
use semilep_core::math::interpolation::{PolynomialFit, polynomial};
use semilep_physics::Model;
use semilep_physics::channel::Lepton;
use semilep_physics::model::config::FormFactorKind;

pub(crate) const FORM_FACTOR_TERMS: usize = 6;
/// The polynomials' variable is q² × this − 1, which covers 0 ≤ q² ≤ 10.8 GeV².
pub(crate) const Q2_SCALE: f64 = 1.0 / 5.4;
/// Relative to a form factor's largest value.
const FORM_FACTOR_TOLERANCE: f64 = 1e-5;

/// Laid out as `Constants` in `shaders/trial.wgsl`.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Constants {
    /// For each power: g, f, F₁, F₂, the S wave's P and P₀, and padding.
    pub form_factors: [[f32; 8]; FORM_FACTOR_TERMS],
    pub isgur_wise: [f32; 4],
    pub(crate) b_mass: f32,
    pub(crate) lepton_mass_squared: f32,
    pub(crate) inverse_splitting: f32,
    pub(crate) interval_bits: u32,
    /// The flags choose which variant of a kernel runs.
    pub(crate) massive: u32,
    pub d_wave: u32,
    pub(crate) interference: u32,
    padding: u32,
}

impl Constants {
    pub(super) fn new(model: &Model) -> Result<Self> {
        let massive = model.lepton() != Lepton::Massless;
        Ok(Self {
            form_factors: form_factor_polynomials(model)?,
            isgur_wise: model.config().d_wave.isgur_wise.map(|value| value as f32),
            b_mass: model.channel().b_mass() as f32,
            // Rounded up, so that no event lies below the physical limit.
            lepton_mass_squared: if massive {
                (model.lepton().mass().powi(2) as f32).next_up()
            } else {
                0.0
            },
            inverse_splitting: model.channel().inverse_d_star_splitting() as f32,
            interval_bits: 0,
            massive: massive.into(),
            d_wave: model.has_d_wave().into(),
            interference: model.is_coherent().into(),
            padding: 0,
        })
    }
}

/// Calls a function that is generic over `MASSIVE`, `D_WAVE` and `COHERENT` in the variant that
/// `constants` need. The rare incoherent models all take the D wave, which spares two variants.
macro_rules! with_variant {
    ($constants:expr, $function:ident($($argument:expr),*)) => {
        match ($constants.massive != 0, $constants.d_wave != 0, $constants.interference != 0) {
            (false, false, true) => $function::<false, false, true>($($argument),*),
            (false, true, true) => $function::<false, true, true>($($argument),*),
            (true, false, true) => $function::<true, false, true>($($argument),*),
            (true, true, true) => $function::<true, true, true>($($argument),*),
            (false, _, false) => $function::<false, true, false>($($argument),*),
            (true, _, false) => $function::<true, true, false>($($argument),*),
        }
    };
}
pub(crate) use with_variant;

fn form_factor_polynomials(model: &Model) -> Result<[[f32; 8]; FORM_FACTOR_TERMS]> {
    let exact = |x: f64| {
        let q2 = (x + 1.0) / Q2_SCALE;
        let p_wave = model.bgl().at(q2);
        let [vector, scalar] = model.s_wave_form_factors(q2);
        [p_wave.g, p_wave.f, p_wave.f1, p_wave.f2, vector, scalar]
    };
    let [vector, scalar] = match model.config().s_wave.form_factor {
        FormFactorKind::Pole => ["s_wave.p2"; 2],
        FormFactorKind::ZExpansion => ["s_wave.a", "s_wave.b"],
    };
    let fit = PolynomialFit::<FORM_FACTOR_TERMS>::on(-1.0, 1.0);
    let mut table = [[0.0; 8]; FORM_FACTOR_TERMS];
    for (column, key) in [
        "p_wave.a", "p_wave.b", "p_wave.c", "p_wave.d", vector, scalar,
    ]
    .into_iter()
    .enumerate()
    {
        let coefficients = fit.through(fit.nodes.map(|x| exact(x)[column]));
        let points = (-20..=20).map(|i| f64::from(i) / 20.0);
        let size = points
            .clone()
            .map(|x| exact(x)[column].abs())
            .fold(0.0, f64::max);
        let error = points
            .map(|x| (exact(x)[column] - polynomial(&coefficients, x)).abs())
            .fold(0.0, f64::max);
        if error > FORM_FACTOR_TOLERANCE * size {
            return Err(Error::input(format!(
                "the form factor of `{key}` varies too fast for the samplers: their polynomial is off by {:.1e}, and the limit is {FORM_FACTOR_TOLERANCE:e}",
                error / size
            )));
        }
        table
            .iter_mut()
            .zip(coefficients)
            .for_each(|(row, coefficient)| row[column] = coefficient as f32);
    }
    Ok(table)
}
