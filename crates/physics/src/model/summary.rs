//! What a model predicts, which is also its JSON.

use super::assembly::Model;
use crate::kinematics::Pole;
use serde::Serialize;
use std::f64::consts::PI;

#[derive(Serialize)]
pub(crate) struct Summary {
    pub(crate) inputs: toml::Table,
    pub(crate) threshold: f64,
    pub(crate) mass_min: f64,
    pub(crate) mass_max: f64,
    /// Within the mass range.
    pub(crate) branching_fractions: BranchingFractions,
    pub(crate) pole: Option<Pole>,
    pub(crate) scattering_length: Option<f64>,
    pub(crate) d_star_width: f64,
    pub(crate) unitarity: Unitarity,
    /// Of the z expansion, in the scale of the bounds.
    pub(crate) s_wave_coefficients: Option<Series>,
    pub(crate) phases: Vec<Phase>,
}

/// Above the Dη threshold a decay measures arg F_S, which then differs from the scattering phase.
#[derive(Serialize)]
pub(crate) struct Phase {
    pub(crate) m_dpi: f64,
    pub(crate) delta0_deg: f64,
    pub(crate) arg_fs_deg: f64,
    pub(crate) inelasticity: f64,
}

impl Phase {
    fn at(model: &Model, m_dpi: f64) -> Self {
        let wave = model.s_wave();
        let delta0 = wave.scattering_phase(m_dpi);
        let relative = wave.production_amplitude(m_dpi).arg() - delta0;
        Self {
            m_dpi,
            delta0_deg: delta0.to_degrees(),
            // Both are known modulo π, so they are shown on one branch.
            arg_fs_deg: (delta0 + relative - PI * (relative / PI).round()).to_degrees(),
            inelasticity: wave.s_matrix(m_dpi).norm(),
        }
    }
}

#[derive(Serialize)]
pub(crate) struct BranchingFractions {
    pub(crate) s_wave: f64,
    pub(crate) p_wave: f64,
    pub(crate) d_wave: f64,
    pub(crate) total: f64,
}

/// How much of each bound is used.
#[derive(Serialize)]
pub(crate) struct Unitarity {
    #[serde(flatten)]
    pub(crate) p_wave: Sums,
    pub(crate) s_wave: Sums,
    pub(crate) total: Sums,
}

#[derive(Serialize)]
pub(crate) struct Sums {
    pub(crate) vector: f64,
    pub(crate) axial: f64,
    pub(crate) pseudoscalar: f64,
}

impl Unitarity {
    fn of(model: &Model) -> Self {
        let [p, s] = model.unitarity_sums();
        let [p_wave, s_wave, total] =
            [p, s, [0, 1, 2].map(|i| p[i] + s[i])].map(|[vector, axial, pseudoscalar]| Sums {
                vector,
                axial,
                pseudoscalar,
            });
        Self {
            p_wave,
            s_wave,
            total,
        }
    }
}

/// Both from the constant term on.
#[derive(Serialize)]
pub struct Series {
    pub a: Vec<f64>,
    pub b: Vec<f64>,
}

impl Summary {
    pub(crate) fn of(model: &Model) -> Self {
        let (mass_min, mass_max) = model.mass_range();
        let [s_wave, p_wave, d_wave] = model.branching_fractions(mass_min, mass_max);
        Self {
            phases: (41..=64)
                .map(|step| f64::from(step) / 20.0)
                .filter(|mass| (mass_min..=mass_max).contains(mass))
                .map(|mass| Phase::at(model, mass))
                .collect(),
            inputs: model.to_toml().parse().unwrap_or_default(),
            threshold: model.channel().pair().threshold(),
            mass_min,
            mass_max,
            branching_fractions: BranchingFractions {
                s_wave,
                p_wave,
                d_wave,
                total: s_wave + p_wave + d_wave,
            },
            pole: model.s_wave().pole(),
            scattering_length: model.s_wave().scattering_length(),
            d_star_width: model.p_wave().width(),
            unitarity: Unitarity::of(model),
            s_wave_coefficients: model.s_wave_coefficients().map(|[a, b]| Series { a, b }),
        }
    }
}

impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Summary::of(self).serialize(serializer)
    }
}
