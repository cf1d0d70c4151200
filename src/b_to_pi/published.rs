//! Published results beside ours. Nothing here enters a fit.

use super::amplitudes::Amplitudes;
use super::estimate::{Estimate, Measured};
use super::form_factor::Shape;
use super::inputs::{Inputs, Publication};
use super::problem::Problem;
use super::result::{Comparison, Fit, Row};
use semilep_core::error::Result;
use semilep_core::spelling::setting;

const CRITERION: &str = "A row is reproduced if the value and both errors are within a fifth of the published error, or within 10% where there is none.";

fn row(quantity: &str, published: impl Into<Estimate>, decimals: usize, ours: Estimate) -> Row {
    let published: Estimate = published.into();
    let error = published.up.max(published.down);
    let tolerance = if error > 0.0 {
        0.2 * error
    } else {
        0.1 * published.value.abs()
    };
    let differences = [
        ours.value - published.value,
        ours.up - published.up,
        ours.down - published.down,
    ];
    Row {
        quantity: quantity.to_owned(),
        published: format!("{published:.decimals$}"),
        ours,
        reproduced: differences
            .iter()
            .all(|difference| difference.abs() <= tolerance),
    }
}

fn asymmetric(value: f64, up: f64, down: f64) -> Estimate {
    Estimate { value, up, down }
}

/// The weighted mean of independent measurements.
fn average(measurements: &[Measured]) -> Estimate {
    let weight: f64 = measurements
        .iter()
        .map(|Measured(_, error)| error.powi(-2))
        .sum();
    let sum: f64 = measurements
        .iter()
        .map(|Measured(value, error)| value / error.powi(2))
        .sum();
    Measured(sum / weight, weight.sqrt().recip()).into()
}

impl Publication {
    pub(super) fn beside(self, fit: &Fit) -> Result<Comparison> {
        match self {
            Self::LuoRosner => luo_rosner(fit),
            Self::Hflav => Ok(hflav(fit)),
        }
    }
}

fn hflav(fit: &Fit) -> Comparison {
    let published = [
        (Measured(3.67, 0.15), 2),
        (Measured(0.418, 0.012), 3),
        (Measured(-0.399, 0.033), 3),
        (Measured(-0.578, 0.130), 3),
    ];
    let comparable = if fit.shape == Shape::bcl(3) {
        published.len()
    } else {
        1
    };
    let rows = fit.parameters.iter().zip(published).take(comparable);
    Comparison {
        publication: "HFLAV 2021 (arXiv:2206.07501)",
        rows: rows
            .map(|(ours, (published, decimals))| row(&ours.name, published, decimals, ours.profile))
            .collect(),
        notes: vec![CRITERION.to_owned()],
    }
}

fn luo_rosner(fit: &Fit) -> Result<Comparison> {
    let paper = Inputs::built_in("luo-rosner-2003")?;
    let spectrum_alone = Problem::new(&paper)?;
    let at_its_minimum = paper.rate(&[3.62, 0.23, 1.14]);
    let with_equation_5 = paper.clone().with_shape("becirevic-kaidalov".parse()?);
    let equation_5_chi2 = Problem::new(&with_equation_5)?.minimum().value;

    let mut rows = averaged_inputs();
    rows.extend([
        row(
            "χ² of the CLEO bins at the printed fit",
            Estimate::exact(2.42),
            2,
            Estimate::exact(spectrum_alone.measurements[0].chi2(&at_its_minimum)),
        ),
        row(
            "χ² of inclusive |Vub| there",
            Estimate::exact(0.65),
            2,
            Estimate::exact(spectrum_alone.measurements[1].chi2(&at_its_minimum)),
        ),
        row(
            "B_tree there",
            Estimate::exact(5.25),
            2,
            Estimate::exact(at_its_minimum.b_tree()),
        ),
        Row {
            quantity: "χ² of Eq. 5 fitted to CLEO alone".to_owned(),
            published: "above 3".to_owned(),
            ours: Estimate::exact(equation_5_chi2),
            reproduced: equation_5_chi2 > 3.0,
        },
    ]);
    rows.extend(consequences(&paper));
    if fit.shape == paper.set.shape {
        rows.push(row(
            "This fit: a",
            asymmetric(1.14, 0.72, 0.42),
            2,
            fit.parameters[2].profile,
        ));
    }
    rows.extend([
        row(
            "This fit: F(0)",
            Measured(0.23, 0.04),
            2,
            fit.form_factor_at_zero.profile,
        ),
        row(
            "This fit: |Vub|",
            Measured(3.62, 0.34),
            2,
            fit.parameters[0].profile,
        ),
        row(
            "This fit: B_tree",
            Measured(5.25, 1.67),
            2,
            fit.fitted_b_tree.profile,
        ),
        Row {
            quantity: "This fit: χ²".to_owned(),
            published: "8.7 for 27 dof".to_owned(),
            ours: Estimate::exact(fit.chi2()),
            reproduced: fit.ndf == 27 && (fit.chi2() - 8.7).abs() <= 0.87,
        },
    ]);
    let notes = [
        CRITERION,
        "Rows other than \"This fit\" are recomputed from the paper's rounded inputs and fit results.",
        &format!(
            "The paper prints only CLEO's statistical errors. We infer that it fitted with all four, as here, since the least χ² of the CLEO bins is then {:.2}.",
            spectrum_alone.minimum().value
        ),
        &format!(
            "The paper does not list its 26 lattice points, so its global fit cannot be repeated without them ({lattice}). B_tree hardly depends on them.",
            lattice = setting("lattice")
        ),
    ];
    Ok(Comparison {
        publication: "Luo and Rosner (2003)",
        rows,
        notes: notes.map(str::to_owned).to_vec(),
    })
}

/// Table I, for BaBar, Belle and CLEO, with asymmetric errors averaged; and the inclusive |V_ub| of Section III.
fn averaged_inputs() -> Vec<Row> {
    let of_experiments =
        |rows: [(f64, f64, f64); 3]| {
            average(&rows.map(|(value, statistical, systematic)| {
                Measured(value, statistical.hypot(systematic))
            }))
        };
    // LEP and CLEO share their last two errors.
    let vub = average(&[Measured(4.09, 0.37), Measured(4.12, 0.34)]);
    let vub = Measured(vub.value, vub.up.hypot(0.44).hypot(0.5 * (0.34 + 0.33)));
    vec![
        row(
            "B(π⁺π⁻) average",
            Measured(4.55, 0.44),
            2,
            of_experiments([(4.7, 0.6, 0.2), (4.4, 0.6, 0.3), (4.5, 1.3, 0.45)]),
        ),
        row(
            "B(π⁺π⁰) average",
            Measured(5.27, 0.79),
            2,
            of_experiments([(5.5, 1.0, 0.6), (5.3, 1.3, 0.5), (4.6, 1.7, 0.65)]),
        ),
        row("Inclusive |Vub|", Measured(4.11, 0.61), 2, vub.into()),
    ]
}

/// Each step starts from the paper's rounded result of the step before.
fn consequences(paper: &Inputs) -> [Row; 11] {
    let from_printed_fit = |bound| {
        Amplitudes::new(
            Measured(5.25, 1.67).into(),
            bound,
            &paper.set.constants,
            &paper.set.two_body,
        )
    };
    let (ours, ratios) = (from_printed_fit(None), from_printed_fit(Some(4.75)));
    [
        row("|T + C|", Measured(3.13, 0.24), 2, ours.t_plus_c),
        row(
            "|T| from π⁺π⁰",
            Measured(2.55, 0.37),
            2,
            ours.t_from_pi_plus_pi_zero,
        ),
        row(
            "Lower bound on B_tree",
            Estimate::exact(4.75),
            2,
            Estimate::exact(ours.b_tree_bound),
        ),
        row(
            "B_tree, truncated",
            asymmetric(5.25, 1.67, 0.50),
            2,
            ours.b_tree,
        ),
        row("|T|, truncated", asymmetric(2.29, 0.36, 0.11), 2, ours.t),
        row("R_ππ", asymmetric(0.87, 0.11, 0.28), 2, ratios.r_pipi),
        row("|P′|", Measured(4.28, 0.16), 2, ours.p_prime),
        row("|P|", Measured(0.80, 0.03), 2, ours.p),
        row("|P/T|", asymmetric(0.35, 0.02, 0.06), 2, ratios.p_over_t),
        row("r", asymmetric(0.151, 0.024, 0.009), 3, ratios.r),
        row(
            "Lower bound on Re C/T",
            Estimate::exact(0.1),
            1,
            Estimate::exact(ours.c_over_t_bound),
        ),
    ]
}
