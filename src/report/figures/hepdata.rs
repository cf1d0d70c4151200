//! A submission to HEPData. Its files are YAML in the form of JSON, which quotes any name safely.

use crate::analysis::Analysis;
use crate::measure::result::Open;
use crate::measure::systematics::{Basis, Shift};
use crate::report::page::Report;
use crate::report::text::errors::Estimate;
use semilep_fit::methods::diagnostics::Fitted;
use semilep_fit::methods::fractions::{Fractions, JointCovariance, WAVES};
use semilep_fit::stats::profile::Interval;
use serde_json::{Value, json};

pub(super) const LIKELIHOOD: &str = "likelihood.json";

/// A name and its unit.
type Header<'a> = (&'a str, &'a str);
const MASS: Header<'_> = ("$M_{D\\pi}$", "GeV");
const PHASE: Header<'_> = ("$\\delta_0$", "degrees");
const POLE_MASS: Header<'_> = ("Pole mass", "GeV");
const POLE_WIDTH: Header<'_> = ("Pole width", "GeV");
const INVERSE_LENGTH: Header<'_> = ("$1/a$", "fm$^{-1}$");
const DELTA_CHI2: Header<'_> = ("$\\Delta\\chi^2$", "");

struct DataTable {
    file: String,
    name: String,
    description: String,
    independent: Vec<Value>,
    dependent: Vec<Value>,
}

fn variable((name, units): Header<'_>, values: impl IntoIterator<Item = Value>) -> Value {
    json!({ "header": { "name": name, "units": units }, "values": Vec::from_iter(values) })
}

fn plain(header: Header<'_>, values: impl IntoIterator<Item = f64>) -> Value {
    variable(
        header,
        values.into_iter().map(|value| {
            if value.is_finite() {
                json!({ "value": value })
            } else {
                json!({ "value": "-" })
            }
        }),
    )
}

fn range(low: f64, high: f64) -> Value {
    if low < high {
        json!({ "low": low, "high": high })
    } else {
        json!({ "value": low })
    }
}

fn qualifier(name: &str, value: impl Into<Value>) -> Value {
    json!({ "name": name, "value": value.into() })
}

/// HEPData refuses an error of no size. An empty side means that a variation has only the other.
fn asymmetric(label: &str, plus: Option<f64>, minus: Option<f64>) -> Option<Value> {
    let side = |size: Option<f64>| size.map_or(json!(""), Value::from);
    let has_size = [plus, minus].into_iter().flatten().any(|size| size != 0.0);
    has_size.then(
        || json!({ "label": label, "asymerror": { "plus": side(plus), "minus": side(minus) } }),
    )
}

/// One quantity with its errors. HEPData's converter takes an error that is empty or no number for
/// zero, but leaves a value that is no number out of its graphs. So a value whose interval is open
/// is published as the limit that remains, and a shift whose fit failed as the other side's size.
fn estimate<'a>(
    header: Header<'_>,
    value: Option<f64>,
    interval: Interval,
    shifts: impl Iterator<Item = (&'a str, Shift)>,
) -> Value {
    let Some(value) = value else {
        return plain(header, [f64::NAN]);
    };
    let (mut errors, mut qualifiers) = (Vec::new(), Vec::new());
    let shown = match [interval.lower, interval.upper].map(|end| end.filter(|end| end.is_finite()))
    {
        [Some(lower), Some(upper)] => {
            errors.extend(asymmetric("stat", Some(upper - value), Some(lower - value)));
            json!(value)
        }
        [Some(lower), None] => json!(format!("> {lower:.4}")),
        [None, Some(upper)] => json!(format!("< {upper:.4}")),
        [None, None] => json!("unbounded"),
    };
    if shown.is_string() {
        qualifiers.push(qualifier("Best fit", value));
        qualifiers.push(qualifier("Statistical interval", "68%, with an open end"));
    }
    for (name, Shift { up, down }) in shifts {
        let (label, sides) = (format!("sys,{name}"), [up, down].into_iter().flatten());
        if sides.clone().all(f64::is_finite) {
            errors.extend(asymmetric(&label, up, down));
            continue;
        }
        let known = sides
            .map(f64::abs)
            .find(|size| size.is_finite() && *size > 0.0);
        errors.extend(known.map(|size| json!({ "label": label, "symerror": size })));
        let state = if known.is_some() {
            "known on one side only"
        } else {
            "unknown"
        };
        qualifiers.push(qualifier(&label, state));
    }
    let mut column = variable(header, [json!({ "value": shown, "errors": errors })]);
    if !qualifiers.is_empty() {
        column["qualifiers"] = qualifiers.into();
    }
    column
}

fn results(open: &Open) -> DataTable {
    let (analysis, estimates) = (&open.analysis, open.errors().estimates);
    let of_quantity = |(at, header): (usize, Header<'_>)| {
        // The parts add up in quadrature to the total: the fit's own, and the shifts that it cannot hold.
        let of_fit = Estimate {
            total: open.fitted_intervals[at],
            ..estimates[at]
        };
        let [up, down] = of_fit
            .systematic_sides()
            .map(|side| Some(side.unwrap_or(f64::NAN)));
        let fitted = (!analysis.nuisances.is_empty()).then_some((
            "nuisance parameters",
            Shift {
                up,
                down: down.map(|down| -down),
            },
        ));
        let added = open
            .systematics
            .iter()
            .filter(|systematic| systematic.basis != Basis::Expected);
        let added = added.map(|systematic| (systematic.name.as_str(), systematic.shifts.all()[at]));
        estimate(
            header,
            of_fit.value,
            of_fit.statistical,
            fitted.into_iter().chain(added),
        )
    };
    let intervals = if analysis.calibration.is_some() {
        "calibrated with toys"
    } else {
        "nominal"
    };
    DataTable {
        file: "results".to_owned(),
        name: "Pole and scattering length".to_owned(),
        description: format!(
            "The second-sheet pole of the S-wave $D\\pi$ amplitude, at $\\sqrt{{s}}$ = mass - i width/2, and the inverse scattering length from the modified effective-range expansion. The statistical intervals are {intervals}."
        ),
        independent: vec![variable(("Form", ""), [json!({ "value": analysis.form })])],
        dependent: [POLE_MASS, POLE_WIDTH, INVERSE_LENGTH]
            .into_iter()
            .enumerate()
            .map(of_quantity)
            .collect(),
    }
}

fn phases(analysis: &Analysis) -> [DataTable; 2] {
    let known = Vec::from_iter(
        analysis
            .bins
            .iter()
            .enumerate()
            .filter(|(_, bin)| bin.delta0_deg.is_some()),
    );
    let pairs = known
        .iter()
        .flat_map(|row| known.iter().map(move |column| [*row, *column]));
    let masses = |side: usize| {
        variable(
            MASS,
            pairs
                .clone()
                .map(|pair| range(pair[side].1.m_lo, pair[side].1.m_hi)),
        )
    };
    let measured = known.iter().map(|(_, bin)| {
        let (total, statistical) = (
            bin.delta0_error_deg.unwrap_or(0.0),
            bin.delta0_statistical_error_deg.unwrap_or(0.0),
        );
        let parts = [
            ("stat", statistical),
            ("sys", (total.powi(2) - statistical.powi(2)).sqrt()),
        ];
        let errors = parts
            .into_iter()
            .filter(|(_, size)| *size > 0.0)
            .map(|(label, size)| json!({ "label": label, "symerror": size }));
        json!({ "value": bin.delta0_deg, "errors": Vec::from_iter(errors) })
    });
    let covariances = [
        ("Covariance", &analysis.phase_covariance),
        (
            "Statistical covariance",
            &analysis.statistical_phase_covariance,
        ),
    ]
    .map(|(name, matrix)| {
        plain(
            (name, "degrees$^2$"),
            pairs.clone().map(|[row, column]| matrix[row.0][column.0]),
        )
    });
    [
        DataTable {
            file: "phases".to_owned(),
            name: "Phase shift".to_owned(),
            description: "The S-wave $D\\pi$ phase shift, known modulo 180 degrees. Each value is the phase of an integral over its bin, whose weighted mean mass is given beside it.".to_owned(),
            independent: vec![variable(MASS, known.iter().map(|(_, bin)| range(bin.m_lo, bin.m_hi)))],
            dependent: vec![variable(PHASE, measured), plain(("Mean mass", "GeV"), known.iter().map(|(_, bin)| bin.m_mean))],
        },
        DataTable {
            file: "phase_covariance".to_owned(),
            name: "Covariance of the phases".to_owned(),
            description: "The total covariance of the phases, and its statistical part, which includes the free yields and the simulation's size where they are fitted.".to_owned(),
            independent: vec![masses(0), masses(1)],
            dependent: covariances.into(),
        },
    ]
}

fn nuisances(analysis: &Analysis) -> Option<DataTable> {
    let all = || analysis.nuisances.iter();
    let pulls = all().map(
        |nuisance| json!({ "value": nuisance.value, "errors": [{ "symerror": nuisance.error }] }),
    );
    let impacts = [POLE_MASS, POLE_WIDTH, INVERSE_LENGTH]
        .into_iter()
        .enumerate();
    let impacts = impacts.map(|(at, (name, unit))| {
        plain(
            (&format!("Impact: {name}"), unit),
            all().map(|nuisance| nuisance.impact.all()[at]),
        )
    });
    (!analysis.nuisances.is_empty()).then(|| DataTable {
        file: "nuisances".to_owned(),
        name: "Nuisance parameters".to_owned(),
        description: "Each parameter's fitted value in widths of its constraint, and the move of the result if it is raised by its fitted error.".to_owned(),
        independent: vec![variable(("Parameter", ""), all().map(|nuisance| json!({ "value": nuisance.name })))],
        dependent: [variable(("Pull", ""), pulls)].into_iter().chain(impacts).collect(),
    })
}

/// For each channel and lepton its branching fractions and its spectra, and then the covariance of all with the phases.
fn fractions(fractions: &Fractions) -> Vec<DataTable> {
    let measured = |Fitted { value, error }: Fitted, width: f64| {
        let errors = error
            .filter(|error| *error > 0.0)
            .map(|error| json!({ "label": "total", "symerror": error / width }));
        json!({ "value": value / width, "errors": Vec::from_iter(errors) })
    };
    let mut tables = Vec::new();
    for (number, group) in (1..).zip(fractions.branching_fractions()) {
        let (decay, bins) = (format!("{}, {}", group.channel, group.lepton), || {
            group.bins.iter()
        });
        let ends = bins().next().zip(bins().next_back());
        let of_wave = |(wave, name): (usize, &str)| {
            variable(
                (&format!("{name} wave"), ""),
                [measured(group.waves.all()[wave], 1.0)],
            )
        };
        tables.push(DataTable {
            file: format!("branching_fractions_{number}"),
            name: format!("Branching fractions in {decay}"),
            description: "The branching fraction of each wave within the mass bins.".to_owned(),
            independent: vec![variable(
                MASS,
                ends.map(|(first, last)| range(first.m_lo, last.m_hi)),
            )],
            dependent: WAVES.into_iter().enumerate().map(of_wave).collect(),
        });
        let of_wave = |(wave, name): (usize, &str)| {
            variable(
                (&format!("$dB/dM$, {name} wave"), "GeV$^{-1}$"),
                bins().map(|bin| measured(bin.waves.all()[wave], bin.m_hi - bin.m_lo)),
            )
        };
        tables.push(DataTable {
            file: format!("spectrum_{number}"),
            name: format!("Spectrum in {decay}"),
            description: "The branching fraction of each wave in each bin of the true mass, over the bin's width. The efficiency and the resolution are unfolded.".to_owned(),
            independent: vec![variable(MASS, bins().map(|bin| range(bin.m_lo, bin.m_hi)))],
            dependent: WAVES.into_iter().enumerate().map(of_wave).collect(),
        });
    }
    tables.extend(fractions.joint_covariance().map(|JointCovariance { parameters, matrix }| {
        let pairs = parameters.iter().flat_map(|row| parameters.iter().map(move |column| [row, column]));
        let names = |side: usize| variable(("Parameter", ""), pairs.clone().map(|pair| json!({ "value": pair[side] })));
        DataTable {
            file: "joint_covariance".to_owned(),
            name: "Covariance of the phases and the branching fractions".to_owned(),
            description: "The total covariance of the phases, in degrees, and of the branching fractions in the bins, which are counted from zero.".to_owned(),
            independent: vec![names(0), names(1)],
            dependent: vec![plain(("Covariance", ""), matrix.concat())],
        }
    }));
    tables
}

/// The last column is the dependent one.
fn of_rows<const N: usize>(
    file: &'static str,
    name: &'static str,
    description: &str,
    headers: [Header<'_>; N],
    rows: &[[f64; N]],
) -> Option<DataTable> {
    let mut independent: Vec<Value> = headers
        .into_iter()
        .enumerate()
        .map(|(at, header)| plain(header, rows.iter().map(|row| row[at])))
        .collect();
    let dependent = independent.split_off(N - 1);
    (!rows.is_empty()).then(|| DataTable {
        file: file.to_owned(),
        name: name.to_owned(),
        description: description.to_owned(),
        independent,
        dependent,
    })
}

fn tables(open: &Open) -> Vec<DataTable> {
    let analysis = &open.analysis;
    let mut tables = vec![results(open)];
    tables.extend(
        phases(analysis)
            .into_iter()
            .filter(|_| analysis.bins.iter().any(|bin| bin.delta0_deg.is_some())),
    );
    tables.extend(nuisances(analysis));
    tables.extend(fractions(&analysis.fractions));
    let edges = analysis.pole.contours.iter().flat_map(|own| {
        own.points
            .iter()
            .map(|[mass, width]| [own.confidence, *mass, *width])
    });
    let headers = [("Confidence level", ""), POLE_MASS, POLE_WIDTH];
    tables.extend(of_rows(
        "pole_contours",
        "Regions of the pole",
        "Points around the confidence regions of the pole, which include the nuisance parameters.",
        headers,
        &Vec::from_iter(edges),
    ));
    if let Some(profiles) = &analysis.profiles {
        let rows = profiles.phases.iter().flat_map(|own| {
            own.delta0_deg
                .iter()
                .zip(&own.delta_chi2)
                .map(|(phase, value)| [own.m_lo, own.m_hi, *phase, *value])
        });
        let headers = [
            ("Lower edge of the bin", "GeV"),
            ("Upper edge of the bin", "GeV"),
            PHASE,
            DELTA_CHI2,
        ];
        let description = "The profile, minimised over all other parameters, the nuisance parameters among them. It holds no other systematic error.";
        tables.extend(of_rows(
            "profile_phases",
            "Profiles of the phases",
            description,
            headers,
            &Vec::from_iter(rows),
        ));
        tables.extend(of_rows(
            "profile_pole",
            "Profile of the pole",
            description,
            [POLE_MASS, POLE_WIDTH, DELTA_CHI2],
            &profiles.pole,
        ));
        tables.extend(of_rows(
            "profile_inverse_scattering_length",
            "Profile of the inverse scattering length",
            description,
            [INVERSE_LENGTH, DELTA_CHI2],
            &profiles.inverse_scattering_length,
        ));
    }
    tables
}

/// JSON, but for two points in which YAML 1.1 is stricter: the characters that may stand unescaped,
/// and that `1e-7` is text unless it is written `1.0e-7`.
fn yaml(document: &Value) -> String {
    let mut text = String::new();
    for line in format!("{document:#}").lines() {
        let last_word = line.rsplit(' ').next().unwrap_or(line);
        let number = last_word.trim_end_matches(',');
        let line = match number
            .split_once('e')
            .filter(|_| number.parse::<f64>().is_ok())
        {
            Some((digits, exponent)) => {
                let point = if digits.contains('.') { "" } else { ".0" };
                let sign = if exponent.starts_with(['+', '-']) {
                    ""
                } else {
                    "+"
                };
                let (before, after) = (
                    &line[..line.len() - last_word.len()],
                    &last_word[number.len()..],
                );
                format!("{before}{digits}{point}e{sign}{exponent}{after}")
            }
            None => line.to_owned(),
        };
        for letter in line.chars() {
            match letter {
                '\u{7f}'..='\u{9f}'
                | '\u{2028}'
                | '\u{2029}'
                | '\u{feff}'
                | '\u{fffe}'
                | '\u{ffff}' => {
                    text += &format!("\\u{:04x}", u32::from(letter));
                }
                _ => text.push(letter),
            }
        }
        text.push('\n');
    }
    text
}

pub(super) fn add_submission(report: &mut Report, open: &Open) {
    let comment = format!(
        "The $D\\pi$ S-wave phase shift, pole and scattering length from $B \\to D\\pi\\ell\\nu$, by the method {} of semilep {}.",
        open.analysis.method,
        env!("CARGO_PKG_VERSION")
    );
    let mut documents = vec![json!({ "comment": comment })];
    if let Some(file) = &open.analysis.likelihood_file {
        let description = "The likelihood in HS3, with the phases as its parameters of interest. ROOT reads it, and `semilep analyze` fits any form to it.";
        documents[0]["additional_resources"] =
            json!([{ "location": LIKELIHOOD, "description": description, "type": "HS3" }]);
        report.file(&format!("hepdata/{LIKELIHOOD}"), file.to_hs3().to_string());
    }
    for DataTable {
        file,
        name,
        description,
        independent,
        dependent,
    } in tables(open)
    {
        let keywords = json!([{ "name": "reactions", "values": ["B --> D PI LEPTON NU"] }]);
        documents.push(json!({ "name": name, "description": description, "keywords": keywords, "data_file": format!("{file}.yaml") }));
        report.file(
            &format!("hepdata/{file}.yaml"),
            yaml(
                &json!({ "independent_variables": independent, "dependent_variables": dependent }),
            ),
        );
    }
    report.file(
        "hepdata/submission.yaml",
        documents
            .iter()
            .map(|document| format!("---\n{}", yaml(document)))
            .collect(),
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_unknown_error_is_empty() {
        let open = Interval {
            lower: Some(2.05),
            upper: None,
        };
        let shift = |up, down| Shift {
            up: Some(up),
            down: Some(down),
        };
        let shifts = [
            ("a", shift(f64::NAN, -0.01)),
            ("b", shift(f64::NAN, f64::NAN)),
        ];
        let column = estimate(POLE_MASS, Some(2.1), open, shifts.into_iter());
        let errors = json!([{ "label": "sys,a", "symerror": 0.01 }]);
        assert_eq!(
            column["values"],
            json!([{ "value": "> 2.0500", "errors": errors }])
        );
        assert_eq!(column["qualifiers"][0], qualifier("Best fit", 2.1));
        assert_eq!(column["qualifiers"][3], qualifier("sys,b", "unknown"));
    }

    #[test]
    fn a_number_with_an_exponent_is_one_in_yaml() {
        let text = yaml(&json!([1e-7, -2.5e30, "a 1e-7"]));
        assert_eq!(text, "[\n  1.0e-7,\n  -2.5e+30,\n  \"a 1e-7\"\n]\n");
    }
}
