//! An analysis as text.

use super::samples::Samples;
use super::waves;
use crate::analysis::Analysis;
use semilep_core::spelling::setting;
use semilep_core::table::Table;
use semilep_data::settings::FormName;
use semilep_fit::analysis::result::{
    BinResult, CalibrationNote, FormResult, FurtherTerm, LengthResult, PairPhase, SampleResult,
};
use semilep_fit::methods::diagnostics::FittedWaves;
use semilep_fit::stats::profile::Interval;
use semilep_physics::poles::PoleKind;
use std::fmt;

/// "[low, high]" in a unit that is `scale` times smaller, with unbounded ends as infinities.
pub(crate) fn interval_text(interval: Interval, scale: f64, decimals: usize) -> String {
    let lower = interval.lower.map_or("(−∞".to_owned(), |end| {
        format!("[{:.decimals$}", scale * end)
    });
    let upper = interval.upper.map_or("∞)".to_owned(), |end| {
        format!("{:.decimals$}]", scale * end)
    });
    format!("{lower}, {upper}")
}

/// In a unit that is `scale` times smaller.
pub(super) fn with_interval(
    value: Option<f64>,
    interval: Interval,
    scale: f64,
    decimals: usize,
) -> String {
    value.map_or("–".to_owned(), |value| {
        format!(
            "{:.decimals$} {}",
            scale * value,
            interval_text(interval, scale, decimals)
        )
    })
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

pub(super) fn with_error(value: Option<f64>, error: Option<f64>, decimals: usize) -> String {
    value.zip(error).map_or_else(
        || "–".to_owned(),
        |(value, error)| format!("{value:.decimals$} ± {error:.decimals$}"),
    )
}

/// Enough decimals to show two digits of the smallest error.
pub(super) fn decimals_for(errors: impl Iterator<Item = Option<f64>>, fewest: usize) -> usize {
    let smallest = errors
        .flatten()
        .filter(|error| *error > 0.0)
        .fold(1e3, f64::min);
    ((1.0 - smallest.log10().floor()) as usize).clamp(fewest, 7)
}

fn bin_label(bin: &BinResult) -> String {
    if bin.m_lo == bin.m_hi {
        return format!("{:.4}", bin.m_lo);
    }
    format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi)
}

impl Analysis {
    /// A table of phases has none.
    pub(crate) fn has_asymmetries(&self) -> bool {
        self.events.is_some()
            || self
                .bins
                .iter()
                .any(|bin| bin.asymmetries.sin_chi.is_some())
    }

    /// Whether the phases come from a fit of raw counts, beside which raw asymmetries would only mislead.
    pub(crate) fn is_folded(&self) -> bool {
        self.method.capabilities().has_templates()
    }

    /// The first sample of each fit of the waves.
    pub(crate) fn wave_fits(&self) -> impl Iterator<Item = (&SampleResult, &FittedWaves)> {
        let is_first = |(index, own): &(usize, &SampleResult)| {
            !self.is_folded()
                || self.samples[..*index]
                    .iter()
                    .all(|other| other.channel != own.channel)
        };
        self.samples
            .iter()
            .enumerate()
            .filter(is_first)
            .filter_map(|(_, own)| Some((own, own.likelihood.as_ref()?)))
    }

    pub(crate) fn asymmetry_table(&self) -> Table {
        let mut table = Table::new([
            "M (GeV)",
            "yield",
            "A(sinχ)",
            "A(cosθℓ cosχ)",
            "A(cosχ)",
            "A(cosθℓ sinχ)",
            "A(cosθ)",
        ]);
        let decimals = decimals_for(self.bins.iter().map(|bin| bin.asymmetry_errors.sin_chi), 2);
        for bin in &self.bins {
            let total = bin
                .cells
                .map(|cells| cells.iter().map(|count| count.0).sum::<f64>());
            let total = total.map_or("–".to_owned(), |total| {
                format!("{total:.*}", usize::from(total.fract() != 0.0))
            });
            let values = bin
                .asymmetries
                .all()
                .into_iter()
                .zip(bin.asymmetry_errors.all());
            table.row(
                [bin_label(bin), total]
                    .into_iter()
                    .chain(values.map(|(value, error)| with_error(value, error, decimals))),
            );
        }
        table
    }

    pub(crate) fn phase_table(&self) -> Table {
        let mut table = Table::new(["M (GeV)", "δ₀ (°)", "f pair", "g pair", "pull", "model"]);
        let decimals = decimals_for(self.bins.iter().map(|bin| bin.delta0_error_deg), 1);
        let pair = |pair: Option<PairPhase>| {
            with_error(
                pair.map(|own| own.delta0_deg),
                pair.map(|own| own.delta0_error_deg),
                decimals,
            )
        };
        for bin in &self.bins {
            let phase = match (bin.delta0_deg, bin.asymmetries.sin_chi) {
                (Some(_), _) => with_error(bin.delta0_deg, bin.delta0_error_deg, decimals),
                (None, Some(_)) => "no information".to_owned(),
                (None, None) => "empty".to_owned(),
            };
            let pull = bin
                .pair_pull
                .map_or("–".to_owned(), |pull| format!("{pull:.1}"));
            table.row([
                bin_label(bin),
                phase,
                pair(bin.f_pair),
                pair(bin.g_pair),
                pull,
                format!("{:.decimals$}", bin.model_delta0_deg),
            ]);
        }
        let raw = ["f pair", "g pair", "pull"]
            .into_iter()
            .filter(|_| self.is_folded());
        self.style.applied_to(raw.fold(table, Table::without))
    }
}

pub(crate) fn joint_note(sample: &SampleResult) -> String {
    format!(
        "Joint fit with {}, worth {:.0} events. δ₀ and all that follows use all samples; the asymmetries and pairs only the first.",
        sample.name, sample.effective_events
    )
}

pub(crate) fn form_table(forms: &[FormResult]) -> Table {
    let mut table = Table::new(["Form", "χ²", "Pole mass (MeV)", "Width (MeV)", "1/a (1/fm)"]);
    for form in forms {
        let pole = form.pole;
        table.row([
            format!(
                "{}{}",
                form.name,
                if form.converged {
                    ""
                } else {
                    " (NOT converged)"
                }
            ),
            format!("{:.1}", form.chi2),
            with_interval(pole.mass, pole.mass_interval, 1e3, 0),
            with_interval(pole.width, pole.width_interval, 1e3, 0),
            form.inverse_scattering_length
                .map_or("–".to_owned(), |inverse| format!("{inverse:.2}")),
        ]);
    }
    table
}

impl Analysis {
    /// The forms side by side, and what follows from them.
    pub(crate) fn comparison(&self) -> String {
        let notes: String = self
            .form_notes
            .iter()
            .cloned()
            .chain(self.further_term.map(further_term_text))
            .map(|note| format!("{note}\n"))
            .collect();
        format!(
            "{}These intervals are at Δχ² = 1, and this 1/a is the form's own.\n{notes}",
            form_table(&self.forms)
        )
    }

    pub(crate) fn pole_text(&self) -> impl fmt::Display {
        PoleText(self.form, &self.pole)
    }
}

struct PoleText<'a>(FormName, &'a semilep_fit::analysis::result::PoleResult);

impl fmt::Display for PoleText<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(form, pole) = *self;
        let form = match form {
            FormName::KMatrix(2) => "K matrix".to_owned(),
            FormName::KMatrix(terms) => format!("K matrix of {terms} terms"),
            FormName::BreitWigner => "Breit–Wigner".to_owned(),
        };
        writeln!(out, "Pole of the {form} ({})", pole.fit.in_words())?;
        if pole.fit.is_undetermined() {
            return Ok(());
        }
        match pole.kind {
            Some(PoleKind::Resonance) => {}
            Some(PoleKind::VirtualState) => writeln!(out, "  a virtual state below threshold")?,
            Some(PoleKind::BoundState) => writeln!(out, "  a bound state below threshold")?,
            None => writeln!(
                out,
                "  the fitted amplitude has no pole near the physical region"
            )?,
        }
        for (name, value, interval) in [
            ("mass ", pole.mass, pole.mass_interval),
            ("width", pole.width, pole.width_interval),
        ] {
            if let Some(value) = value {
                writeln!(
                    out,
                    "  {name}  {:.1} MeV, 68% {}",
                    1e3 * value,
                    interval_text(interval, 1e3, 1)
                )?;
            }
        }
        if !pole.form_parameters.contains_key("g0") {
            let named = |(name, value): (&&str, &Option<f64>)| {
                format!(
                    "{name} = {}",
                    value.map_or("–".to_owned(), |value| format!("{value:.5}"))
                )
            };
            return writeln!(
                out,
                "  in powers of GeV: {}",
                pole.form_parameters
                    .iter()
                    .map(named)
                    .collect::<Vec<_>>()
                    .join(", ")
            );
        }
        match (pole.m_r, pole.g0.zip(pole.g1)) {
            (Some(m_r), Some((g0, g1))) => writeln!(
                out,
                "  M_R = {m_r:.4} GeV, g₀ = {g0:.2}, g₁ = {g1:.2}, g₂ = {:.2}",
                pole.g2
            ),
            (None, Some(_)) => writeln!(out, "  M_R² is negative"),
            (_, None) => writeln!(out, "  M_R and g₀ run to infinity"),
        }
    }
}

pub(crate) struct LengthText<'a>(pub(crate) &'a LengthResult);

impl fmt::Display for LengthText<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(length) = self;
        writeln!(out, "({})", length.fit.in_words())?;
        let Some(inverse) = length.inverse.value else {
            return Ok(());
        };
        let interval = interval_text(
            Interval {
                lower: length.lower,
                upper: length.upper,
            },
            1.0,
            3,
        );
        write!(out, "  a      {:.3} fm, 68% {interval}", inverse.recip())?;
        if length.inverse.interval.contains(0.0) {
            let end = length.inverse.interval.lower.map_or(0.0, f64::recip);
            write!(
                out,
                ", unbounded; it continues through infinity to {end:.3}"
            )?;
        }
        writeln!(
            out,
            "\n  1/a    {inverse:.3} /fm, 68% {}",
            interval_text(length.inverse.interval, 1.0, 3)
        )?;
        match length.lower_limit_90 {
            Some(limit) if limit > 0.0 && inverse < 0.0 => {
                writeln!(out, "  a is negative or above {limit:.3} fm at 90%")
            }
            Some(limit) if limit > 0.0 => writeln!(out, "  a > {limit:.3} fm at 90%"),
            Some(limit) => writeln!(out, "  a is negative, and above {limit:.3} fm at 90%"),
            None => writeln!(out, "  no lower limit at 90%"),
        }
    }
}

/// "3.2σ", or "above 6.1σ" where the toys ran out.
pub(crate) fn significance_text(significance: f64, is_bound: bool) -> String {
    if significance.is_nan() {
        return "undefined".to_owned();
    }
    if is_bound {
        return format!("above {:.1}σ", (10.0 * significance).floor() / 10.0);
    }
    format!("{significance:.1}σ")
}

impl Analysis {
    fn write_folded(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "Method {}\n", self.method)?;
        // Published likelihoods bring no events.
        if self.events.is_some() {
            writeln!(out, "{}", Samples::of(self))?;
        }
        writeln!(out, "{}", self.phase_table())?;
        self.wave_fits().try_for_each(|(sample, fitted)| {
            writeln!(out, "{}: {}", sample.channel, waves::text(fitted))
        })
    }

    fn write_unfolded(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(input) = &self.input {
            writeln!(out, "{}\n", input.to_string().trim_end())?;
        }
        write!(out, "Channel {}, ", self.model.channel().name())?;
        // A table of phases needs no method.
        if self.has_asymmetries() {
            write!(out, "method {}, ", self.method)?;
        }
        if let Some(events) = self.events {
            write!(out, "{:.0} events in the mass bins, ", events.0)?;
        }
        if self.effective_events > 0.0
            && self
                .events
                .is_none_or(|events| (events.0 - self.effective_events).abs() > 0.5)
        {
            write!(
                out,
                "worth {:.0} unweighted events, ",
                self.effective_events
            )?;
        }
        writeln!(out, "{}\n", self.covariance)?;
        if self.has_asymmetries() {
            writeln!(out, "{}", self.asymmetry_table())?;
        }
        writeln!(out, "{}", self.phase_table())?;
        if let Some(report) = &self.likelihood {
            writeln!(out, "{}", waves::text(report))?;
        }
        for sample in &self.samples[1..] {
            writeln!(out, "{}", joint_note(sample))?;
            writeln!(
                out,
                "{}",
                sample
                    .likelihood
                    .as_ref()
                    .map(waves::text)
                    .unwrap_or_default()
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Analysis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_folded() {
            self.write_folded(out)?
        } else {
            self.write_unfolded(out)?
        }
        writeln!(out, "{}\n{}", self.pole_text(), self.comparison())?;
        writeln!(
            out,
            "Scattering length, modified expansion {}",
            LengthText(&self.scattering_length)
        )?;
        writeln!(
            out,
            "For comparison, plain expansion {}",
            LengthText(&self.plain_effective_range)
        )?;
        writeln!(out, "{}", self.exclusion_text())?;
        self.calibration
            .iter()
            .try_for_each(|note| write!(out, "\n{}", calibration_text(note)))
    }
}

impl Analysis {
    /// The test of the reference, in one line.
    pub(crate) fn exclusion_text(&self) -> String {
        let reference = &self.reference;
        let (name, delta_chi2) = (capitalised(&reference.name), reference.delta_chi2);
        let significance = significance_text(reference.significance, reference.is_bound);
        let least = reference
            .least
            .iter()
            .map(|least| format!(" ({:.1} with `{}`)", least.delta_chi2, least.systematic));
        let delta_chi2 = format!("{delta_chi2:.1}{}", String::from_iter(least));
        let Some(calibration) = &self.calibration else {
            return format!("{name}: Δχ² = {delta_chi2}, nominally {significance}");
        };
        let further = match reference.is_bound && !calibration.precise {
            true => format!(
                "; {calibrate} reaches further",
                calibrate = setting("calibrate")
            ),
            false => String::new(),
        };
        let p_value = p_value_text(reference.p_value, reference.is_bound);
        format!("{name}: Δχ² = {delta_chi2}, {p_value}, {significance} by toys{further}")
    }
}

fn p_value_text(p_value: f64, is_bound: bool) -> String {
    let relation = if is_bound { "<" } else { "=" };
    match p_value < 0.01 {
        true => format!("p {relation} {p_value:.1e}"),
        false => format!("p {relation} {p_value:.2}"),
    }
}

pub(crate) fn further_term_text(test: FurtherTerm) -> String {
    let p_value = p_value_text(test.p_value, test.is_bound);
    format!(
        "One more term in the form lowers its χ² by {:.1} ({p_value}).",
        test.delta_chi2
    )
}

fn calibration_text(note: &CalibrationNote) -> String {
    format!(
        "Calibrated with {} toys for each hypothesis. At the best fit 68% is Δχ² = {:.2} for the mass, {:.2} for the width,\n\
             {:.2} for 1/a and {:.2} for the pole's region. The errors of δ₀ and the comparisons are not calibrated.\n",
        note.toys_per_point,
        note.mass_delta_chi2_68,
        note.width_delta_chi2_68,
        note.scattering_length_delta_chi2_68,
        note.pole_delta_chi2_68,
    )
}
