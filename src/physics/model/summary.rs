//! What a model predicts, as text and as JSON.

use super::Model;
use crate::physics::kinematics::Pole;
use serde::Serialize;
use std::f64::consts::PI;
use std::fmt;

#[derive(Serialize)]
struct Summary {
    inputs: toml::Table,
    threshold: f64,
    mass_min: f64,
    mass_max: f64,
    /// Within the mass range.
    branching_fractions: BranchingFractions,
    pole: Option<Pole>,
    scattering_length: Option<f64>,
    d_star_width: f64,
    unitarity: Unitarity,
    phases: Vec<Phase>,
}

/// Above the Dη threshold a decay measures arg F_S, which then differs from the scattering phase.
#[derive(Serialize)]
struct Phase {
    m_dpi: f64,
    delta0_deg: f64,
    arg_fs_deg: f64,
    inelasticity: f64,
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
struct BranchingFractions {
    s_wave: f64,
    p_wave: f64,
    d_wave: f64,
    total: f64,
}

#[derive(Serialize)]
struct Unitarity {
    vector: f64,
    axial: f64,
    pseudoscalar: f64,
}

impl Summary {
    fn of(model: &Model) -> Self {
        let (mass_min, mass_max) = model.mass_range();
        let [s_wave, p_wave, d_wave] = model.branching_fractions(mass_min, mass_max);
        let [vector, axial, pseudoscalar] = model.config().p_wave.coefficients.unitarity_sums();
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
            unitarity: Unitarity {
                vector,
                axial,
                pseudoscalar,
            },
        }
    }
}

impl Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Summary::of(self).serialize(serializer)
    }
}

impl fmt::Display for Model {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let summary = Summary::of(self);
        writeln!(out, "Inputs")?;
        for (name, _, value) in self.entries() {
            match value
                .as_array()
                .filter(|rows| rows.iter().any(toml::Value::is_array))
            {
                Some(rows) => writeln!(out, "  {name:<28}{} rows", rows.len())?,
                None => writeln!(out, "  {name:<28}{}", value.to_string().trim_matches('"'))?,
            }
        }
        writeln!(
            out,
            "\nBranching fractions from {:.5} to {:.5} GeV",
            summary.mass_min, summary.mass_max
        )?;
        let BranchingFractions {
            s_wave,
            p_wave,
            d_wave,
            total,
        } = summary.branching_fractions;
        for (name, fraction) in [
            ("S wave", s_wave),
            ("P wave", p_wave),
            ("D wave", d_wave),
            ("total", total),
        ] {
            writeln!(
                out,
                "  {name:<10}{fraction:>10.4e}{:>8.1}%",
                100.0 * fraction / total
            )?;
        }
        writeln!(out, "\nS wave  M (GeV)  δ₀ (°)  arg F_S (°)  inelasticity")?;
        for Phase {
            m_dpi,
            delta0_deg,
            arg_fs_deg,
            inelasticity,
        } in &summary.phases
        {
            writeln!(
                out,
                "{m_dpi:>15.2}{delta0_deg:>8.1}{arg_fs_deg:>13.1}{inelasticity:>14.3}"
            )?;
        }
        match summary.pole {
            Some(pole) => writeln!(
                out,
                "\nS-wave pole        mass {:.5} GeV, width {:.5} GeV",
                pole.mass, pole.width
            )?,
            None => writeln!(out, "\nS-wave pole        none found")?,
        }
        match summary.scattering_length {
            Some(length) => writeln!(out, "Scattering length  {length:.4} fm")?,
            None => writeln!(out, "Scattering length  not determined by a table")?,
        }
        writeln!(
            out,
            "D* width           {:.1} keV",
            1e6 * summary.d_star_width
        )?;
        let Unitarity {
            vector,
            axial,
            pseudoscalar,
        } = summary.unitarity;
        writeln!(
            out,
            "Unitarity sums     Σa² = {vector:.4}, Σ(b² + c²) = {axial:.4}, Σd² = {pseudoscalar:.4}; the bound on each is 1"
        )
    }
}
