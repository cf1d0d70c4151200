//! A submission to HEPData. Its files are YAML in the form of JSON, which quotes any name safely.

use crate::fit::Analysis;
use crate::measure::result::Open;
use crate::report::page::Report;
use serde_json::{Value, json};

/// A name and its unit.
type Header<'a> = (&'a str, &'a str);
const MASS: Header<'_> = ("$M_{D\\pi}$", "GeV");
const PHASE: Header<'_> = ("$\\delta_0$", "degrees");
const POLE_MASS: Header<'_> = ("Pole mass", "GeV");
const POLE_WIDTH: Header<'_> = ("Pole width", "GeV");
const INVERSE_LENGTH: Header<'_> = ("$1/a$", "fm$^{-1}$");
const DELTA_CHI2: Header<'_> = ("$\\Delta\\chi^2$", "");

struct DataTable {
    file: &'static str,
    name: &'static str,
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

/// An error is left out if it has no size, which HEPData refuses; a side that is unbounded is empty.
fn asymmetric(label: &str, plus: Option<f64>, minus: Option<f64>) -> Option<Value> {
    let [plus, minus] = [plus, minus].map(|side| side.filter(|size| size.is_finite()));
    let side = |size: Option<f64>| size.map_or(json!(""), Value::from);
    [plus, minus]
        .into_iter()
        .flatten()
        .any(|size| size != 0.0)
        .then(
            || json!({ "label": label, "asymerror": { "plus": side(plus), "minus": side(minus) } }),
        )
}

fn results(open: &Open) -> DataTable {
    let (analysis, inverse) = (&open.analysis, open.analysis.scattering_length.inverse);
    let estimates = [
        (POLE_MASS, analysis.pole.mass, analysis.pole.mass_interval),
        (
            POLE_WIDTH,
            analysis.pole.width,
            analysis.pole.width_interval,
        ),
        (INVERSE_LENGTH, inverse.value, inverse.interval),
    ];
    let of_quantity = |(at, (header, value, interval)): (
        usize,
        (_, Option<f64>, crate::stats::profile::Interval),
    )| {
        let Some(value) = value else {
            return plain(header, [f64::NAN]);
        };
        let statistical = asymmetric(
            "stat",
            interval.upper.map(|end| end - value),
            interval.lower.map(|end| end - value),
        );
        let systematic = open.systematics.iter().filter_map(|own| {
            asymmetric(
                &format!("sys,{}", own.name),
                own.shifts.all()[at].up,
                own.shifts.all()[at].down,
            )
        });
        variable(
            header,
            [
                json!({ "value": value, "errors": Vec::from_iter(statistical.into_iter().chain(systematic)) }),
            ],
        )
    };
    let intervals = if analysis.calibration.is_some() {
        "calibrated with toys, and those of the pole span its 68% region"
    } else {
        "nominal"
    };
    DataTable {
        file: "results",
        name: "Pole and scattering length",
        description: format!(
            "The second-sheet pole of the S-wave $D\\pi$ amplitude, at $\\sqrt{{s}}$ = mass - i width/2, and the inverse scattering length from the modified effective-range expansion. The statistical intervals are {intervals}."
        ),
        independent: vec![variable(("Form", ""), [json!({ "value": analysis.form })])],
        dependent: estimates.into_iter().enumerate().map(of_quantity).collect(),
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
    let measured = known.iter().map(|(_, bin)| json!({ "value": bin.delta0_deg, "errors": [{ "label": "stat", "symerror": bin.delta0_error_deg }] }));
    [
        DataTable {
            file: "phases",
            name: "Phase shift",
            description: "The S-wave $D\\pi$ phase shift, known modulo 180 degrees. Each value is the phase of an integral over its bin, whose weighted mean mass is given beside it.".to_owned(),
            independent: vec![variable(MASS, known.iter().map(|(_, bin)| range(bin.m_lo, bin.m_hi)))],
            dependent: vec![variable(PHASE, measured), plain(("Mean mass", "GeV"), known.iter().map(|(_, bin)| bin.m_mean))],
        },
        DataTable {
            file: "phase_covariance",
            name: "Covariance of the phases",
            description: "The statistical covariance of the phases, which includes the backgrounds' yields and the simulation's size where they are fitted.".to_owned(),
            independent: vec![masses(0), masses(1)],
            dependent: vec![plain(("Covariance", "degrees$^2$"), pairs.clone().map(|[row, column]| analysis.phase_covariance[row.0][column.0]))],
        },
    ]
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
        file,
        name,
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
    let edges = analysis.pole.contours.iter().flat_map(|own| {
        own.points
            .iter()
            .map(|[mass, width]| [own.confidence, *mass, *width])
    });
    let headers = [("Confidence level", ""), POLE_MASS, POLE_WIDTH];
    tables.extend(of_rows(
        "pole_contours",
        "Regions of the pole",
        "Points around the statistical confidence regions of the pole.",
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
        let description =
            "The profile, minimised over all other parameters. It holds no systematic variation.";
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

pub(super) fn add_submission(report: &mut Report, open: &Open) {
    let comment = format!(
        "The $D\\pi$ S-wave phase shift, pole and scattering length from $B \\to D\\pi\\ell\\nu$, by the method {} of semilep {}.",
        open.analysis.method,
        env!("CARGO_PKG_VERSION")
    );
    let mut documents = vec![json!({ "comment": comment })];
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
            format!(
                "{:#}\n",
                json!({ "independent_variables": independent, "dependent_variables": dependent })
            ),
        );
    }
    report.file(
        "hepdata/submission.yaml",
        documents
            .iter()
            .map(|document| format!("---\n{document:#}\n"))
            .collect(),
    );
}
