//! What a model predicts, as text.

use crate::Model;
use crate::model::summary::{BranchingFractions, Phase, Series, Summary, Sums, Unitarity};
use std::fmt;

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
            None if summary.scattering_length.is_none() => {
                writeln!(out, "\nS-wave pole        not determined by a table")?
            }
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
            p_wave,
            s_wave,
            total,
        } = &summary.unitarity;
        let Sums {
            vector,
            axial,
            pseudoscalar,
        } = p_wave;
        writeln!(
            out,
            "Unitarity sums     Σa² = {vector:.4}, Σ(b² + c²) = {axial:.4}, Σd² = {pseudoscalar:.4}; the bound on each is 1"
        )?;
        if let Some(Series { a, b }) = &summary.s_wave_coefficients {
            for (name, series) in [("a", a), ("b", b)] {
                let terms: Vec<_> = series.iter().map(|term| format!("{term:.4e}")).collect();
                writeln!(out, "S-wave series {name}    {}", terms.join(", "))?;
            }
        }
        writeln!(
            out,
            "\nShare of each bound     vector      axial  pseudoscalar"
        )?;
        for (name, sums) in [("P wave", p_wave), ("S wave", s_wave), ("together", total)] {
            writeln!(
                out,
                "  {name:<18}{:>10.3e}{:>11.3e}{:>14.3e}",
                sums.vector, sums.axial, sums.pseudoscalar
            )?;
        }
        Ok(())
    }
}
