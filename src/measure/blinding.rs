//! A result with hidden offsets, and without anything from which the phase can be read.
//!
//! [`Blinded`] lists what is shown. Its text, its report and its JSON are made from it alone, so a key
//! that is added to a result stays hidden until it is added here.

use super::systematics::{Quantities, Systematic};
use crate::checks::Alarm;
use crate::fit::Analysis;
use crate::fit::provenance::Provenance;
use crate::fit::result::{
    BinResult, CalibrationNote, FitQuality, FormPole, FormResult, InverseLength, Reading,
    SampleResult,
};
use crate::measurement::Count;
use crate::methods::findings::{Constraint, Correlations, Goodness, Yield};
use crate::settings::{FormName, Method, Style};
use crate::stats::profile::Interval;
use serde::Serialize;
use serde_json::Value;

/// The ranges of the offsets, in GeV and 1/fm. Each spans the disputed values.
const MASS_OFFSETS: (f64, f64) = (-0.25, 0.25);
const WIDTH_OFFSETS: (f64, f64) = (-0.1, 0.4);
const INVERSE_LENGTH_OFFSETS: (f64, f64) = (-10.0, 10.0);

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Blinded {
    blinded: bool,
    pub(crate) method: Method,
    pub(crate) form: FormName,
    events: Option<Count>,
    pub(crate) bins: Vec<BlindBin>,
    phase_covariance: Vec<Vec<f64>>,
    pub(crate) pole: BlindFit<FormPole>,
    pub(crate) forms: Vec<FormResult>,
    pub(crate) scattering_length: BlindFit<BlindLength>,
    pub(crate) calibration: Option<CalibrationNote>,
    pub(crate) samples: Vec<BlindSample>,
    pub(crate) goodness_of_fit: Option<Goodness>,
    pub(crate) correlations: Vec<Correlations>,
    pub(crate) constraints: Vec<Constraint>,
    pub(crate) provenance: Option<Provenance>,
    pub(crate) allowed_checks: Vec<Alarm>,
    pub(crate) warnings: Vec<String>,
    pub(crate) systematics: Vec<Systematic>,
    pub(crate) systematic_total: Quantities<f64>,
    #[serde(skip)]
    pub(crate) recipe: Vec<(String, String)>,
    #[serde(skip)]
    pub(crate) style: Style,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct BlindBin {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) delta0_deg: Option<f64>,
    pub(crate) delta0_error_deg: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct BlindFit<T> {
    #[serde(flatten)]
    pub(crate) values: T,
    pub(crate) converged: bool,
    pub(crate) chi2: f64,
    pub(crate) ndf: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct BlindLength {
    /// One over the blinded 1/a.
    value: Option<f64>,
    pub(crate) inverse: InverseLength,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct BlindSample {
    pub(crate) name: String,
    channel: &'static str,
    lepton: &'static str,
    pub(crate) events: Option<Count>,
    pub(crate) signal: Option<f64>,
    pub(crate) backgrounds: Vec<Yield>,
    pub(crate) simulated_backgrounds: Vec<Yield>,
    pub(crate) read: Vec<Reading>,
    pub(crate) projections: Vec<Pulls>,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Pulls {
    pub(crate) variable: &'static str,
    pub(crate) masses: (f64, f64),
    pub(crate) edges: Vec<f64>,
    pub(crate) pulls: Vec<f64>,
}

struct Offsets<'a>(&'a str);

impl Offsets<'_> {
    /// Evenly within a range. The rule is fixed, so that a phrase blinds alike in every release.
    fn of(&self, quantity: &str, (low, high): (f64, f64)) -> f64 {
        let bits = xxhash_rust::xxh3::xxh3_64(format!("{quantity}\n{}", self.0).as_bytes());
        low + (high - low) * (bits >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// Each bin has an offset of its own, since the slope would tell the pole.
    fn bin(&self, bin: &BinResult) -> BlindBin {
        let offset = self.of(
            &format!("phase {:.4} {:.4}", bin.m_lo, bin.m_hi),
            (0.0, 180.0),
        );
        let delta0_deg = bin
            .delta0_deg
            .map(|phase| (phase + offset).rem_euclid(180.0) - 45.0);
        BlindBin {
            m_lo: bin.m_lo,
            m_hi: bin.m_hi,
            delta0_deg,
            delta0_error_deg: bin.delta0_error_deg,
        }
    }

    fn pole(&self, pole: FormPole) -> FormPole {
        let (mass, width) = (
            self.of("mass", MASS_OFFSETS),
            self.of("width", WIDTH_OFFSETS),
        );
        // An end at zero width would show the offset itself.
        let widths = Interval {
            lower: pole.width_interval.lower.filter(|end| *end > 0.0),
            ..pole.width_interval
        };
        FormPole {
            mass: pole.mass.map(|value| value + mass),
            width: pole.width.map(|value| value + width),
            mass_interval: moved(pole.mass_interval, mass),
            width_interval: moved(widths, width),
        }
    }

    fn inverse_length(&self) -> f64 {
        self.of("inverse scattering length", INVERSE_LENGTH_OFFSETS)
    }
}

fn moved(Interval { lower, upper }: Interval, offset: f64) -> Interval {
    Interval {
        lower: lower.map(|end| end + offset),
        upper: upper.map(|end| end + offset),
    }
}

fn with_quality<T>(values: T, fit: FitQuality) -> BlindFit<T> {
    BlindFit {
        values,
        converged: fit.converged,
        chi2: fit.chi2,
        ndf: fit.ndf,
    }
}

fn sample(own: &SampleResult) -> BlindSample {
    let pulls = own.projections.iter().map(|all| Pulls {
        variable: all.variable,
        masses: all.masses,
        edges: all.edges.clone(),
        pulls: all.pulls.clone(),
    });
    BlindSample {
        name: own.name.clone(),
        channel: own.channel,
        lepton: own.lepton,
        events: own.events,
        signal: own.signal,
        backgrounds: own.backgrounds.clone(),
        simulated_backgrounds: own.simulated_backgrounds.clone(),
        read: own.read.clone(),
        projections: pulls.collect(),
    }
}

impl Blinded {
    pub(super) fn new(
        phrase: &str,
        analysis: &Analysis,
        systematics: &[Systematic],
        systematic_total: Quantities<f64>,
    ) -> Self {
        let (offsets, pole, length) =
            (Offsets(phrase), &analysis.pole, &analysis.scattering_length);
        let inverse = InverseLength {
            value: length
                .inverse
                .value
                .map(|value| value + offsets.inverse_length()),
            interval: moved(length.inverse.interval, offsets.inverse_length()),
        };
        let form = |own: &FormResult| FormResult {
            name: own.name,
            chi2: own.chi2,
            ndf: own.ndf,
            converged: own.converged,
            pole: offsets.pole(own.pole),
            inverse_scattering_length: own
                .inverse_scattering_length
                .map(|value| value + offsets.inverse_length()),
        };

        let failed = (!analysis.converged())
            .then(|| "the fit of the pole or of the scattering length did NOT converge".to_owned());
        Self {
            blinded: true,
            method: analysis.method,
            form: analysis.form,
            events: analysis.events,
            bins: analysis.bins.iter().map(|bin| offsets.bin(bin)).collect(),
            phase_covariance: analysis.phase_covariance.clone(),
            pole: with_quality(offsets.pole(pole.estimate()), pole.fit),
            forms: analysis.forms.iter().map(form).collect(),
            scattering_length: with_quality(
                BlindLength {
                    value: inverse.value.map(f64::recip),
                    inverse,
                },
                length.fit,
            ),
            calibration: analysis.calibration.clone(),
            samples: analysis.samples.iter().map(sample).collect(),
            goodness_of_fit: analysis.goodness_of_fit,
            correlations: analysis.correlations.clone(),
            constraints: analysis.constraints.clone(),
            provenance: analysis.provenance.clone(),
            allowed_checks: analysis.allowed_checks.clone(),
            warnings: analysis
                .blind_warnings
                .iter()
                .cloned()
                .chain(failed)
                .collect(),
            systematics: systematics.to_vec(),
            systematic_total,
            recipe: analysis.recipe.clone(),
            style: analysis.style.clone(),
        }
    }
}

/// What is `shown`, with null under every other key of the `whole` result, so that scripts run on both.
pub(super) fn with_nulls(whole: &Value, shown: Option<&Value>) -> Value {
    match (whole, shown) {
        (Value::Object(keys), None | Some(Value::Object(_))) => {
            let inner = |(key, value): (&String, &Value)| {
                (
                    key.clone(),
                    with_nulls(value, shown.and_then(|shown| shown.get(key))),
                )
            };
            Value::Object(keys.iter().map(inner).collect())
        }
        (Value::Array(items), Some(Value::Array(kept))) if items.len() == kept.len() => items
            .iter()
            .zip(kept)
            .map(|(item, kept)| with_nulls(item, Some(kept)))
            .collect(),
        (_, shown) => shown.cloned().unwrap_or_default(),
    }
}
