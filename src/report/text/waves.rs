//! The waves that a likelihood has fitted, as text.

use semilep_core::table::Table;
use semilep_fit::methods::diagnostics::{Fitted, FittedWaves};

const MOMENTS_TEST: &str = "χ² of 15 moments";

pub(crate) fn summary(waves: &FittedWaves) -> String {
    let goodness = match waves.goodness_of_fit {
        _ if waves.is_binned => String::new(),
        test => format!(
            "\n  Goodness of fit: {}.",
            test.map_or("too few events".to_owned(), |test| test.in_words())
        ),
    };
    format!(
        "{} {}.\n  Factors on the model's g/f {} and F₁/f {}; further S-wave slope {}.{goodness}",
        if waves.is_binned {
            "Fit of the waves, folded with"
        } else {
            "Unbinned fit, normalised with"
        },
        waves.normalisation,
        with_error(&waves.g_ratio),
        with_error(&waves.longitudinal_ratio),
        with_error(&waves.s_wave_slope)
    )
}

pub(crate) fn table(waves: &FittedWaves) -> Table {
    let mut table = Table::new(["M (GeV)", "S share", "P share", "D share", MOMENTS_TEST]);
    let or_dash = |text: Option<String>| text.unwrap_or_else(|| "–".to_owned());
    for bin in &waves.bins {
        table.row([
            format!("{:.3}–{:.3}", bin.m_lo, bin.m_hi),
            with_error(&bin.s_share),
            with_error(&bin.p_share),
            or_dash(bin.d_share.as_ref().map(with_error)),
            or_dash(bin.chi2.map(|chi2| format!("{chi2:.1}"))),
        ]);
    }
    if waves.is_binned {
        table.without(MOMENTS_TEST)
    } else {
        table
    }
}

fn with_error(fitted: &Fitted) -> String {
    let error = fitted.error.map(|error| format!(" ± {error:.3}"));
    format!("{:.3}{}", fitted.value, error.unwrap_or_default())
}

pub(crate) fn text(waves: &FittedWaves) -> String {
    format!("{}\n\n{}", summary(waves), table(waves))
}
