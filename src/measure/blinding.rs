//! A result with hidden offsets, and without anything from which the phase can be read.
//!
//! [`Blinded`] lists what is shown. Its text, its report and its JSON are made from it alone, so a key
//! that is added to a result stays hidden until it is added here.

use super::result::Open;
use super::systematics::{Basis, Shift, Systematic, total};
use semilep_data::checks::Alarm;
use semilep_data::samples::Count;
use semilep_data::settings::{FormName, Method, Style};
use semilep_fit::analysis::error_parts::Nuisance;
use semilep_fit::analysis::groups::GroupComparison;
use semilep_fit::analysis::provenance::Provenance;
use semilep_fit::analysis::quantity::Quantities;
use semilep_fit::analysis::result::{
    BinResult, CalibrationNote, FitQuality, FormPole, FormResult, FurtherTerm, InverseLength,
    Reading, SampleResult,
};
use semilep_fit::methods::diagnostics::{Constraint, Correlations, Goodness, Yield};
use semilep_fit::response::overlay::Projection;
use semilep_fit::stats::profile::Interval;
use serde::Serialize;
use serde_json::Value;
use std::array::from_fn;
use std::ops::Range;

/// The ranges of the offsets, in GeV and 1/fm. Each spans the disputed values.
const MASS_OFFSETS: (f64, f64) = (-0.25, 0.25);
const WIDTH_OFFSETS: (f64, f64) = (-0.1, 0.4);
const INVERSE_LENGTH_OFFSETS: (f64, f64) = (-10.0, 10.0);

/// A value at a limit is known, so with its offset it would show that offset. These ranges, in GeV
/// and 1/fm, keep clear of the limits. A state on the real axis has no width and lies just below
/// threshold, the steepest phase that a form allows gives a width of 10 to 20 MeV, and the fits'
/// ranges end at a mass of 3 GeV, a width of 1.2 GeV and a 1/a of ±1000/fm.
const FREE_MASSES: Range<f64> = 2.02..2.99;
const FREE_WIDTHS: Range<f64> = 0.025..1.19;
const FREE_INVERSE_LENGTHS: Range<f64> = -990.0..990.0;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Blinded {
    blinded: bool,
    pub(crate) method: Method,
    pub(crate) form: FormName,
    events: Option<Count>,
    pub(crate) bins: Vec<BlindBin>,
    phase_covariance: Vec<Vec<f64>>,
    statistical_phase_covariance: Vec<Vec<f64>>,
    pub(crate) statistical_intervals: Quantities<Interval>,
    pub(crate) nuisances: Vec<Nuisance>,
    pub(crate) comparisons: Vec<GroupComparison>,
    pub(crate) pole: BlindFit<FormPole>,
    pub(crate) forms: Vec<FormResult>,
    pub(crate) further_term: Option<FurtherTerm>,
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
    delta0_statistical_error_deg: Option<f64>,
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
    pub(crate) signal_error: Option<f64>,
    pub(crate) generator_level: Vec<semilep_data::generator_level::GeneratorComparison>,
    pub(crate) backgrounds: Vec<Yield>,
    pub(crate) simulated_backgrounds: Vec<Yield>,
    pub(crate) read: Vec<Reading>,
    pub(crate) goodness_of_fit: Option<Goodness>,
    pub(crate) projections: Vec<BlindProjection>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum BlindProjection {
    /// It cannot show the phase, and is without the waves' parts.
    Whole(Box<Projection>),
    Pulls(Pulls),
}

impl BlindProjection {
    fn of(all: &Projection) -> Self {
        match all.shows_phase {
            true => Self::Pulls(Pulls::of(all)),
            false => Self::Whole(all.without_waves().into()),
        }
    }

    pub(crate) fn whole(&self) -> Option<&Projection> {
        match self {
            Self::Whole(all) => Some(all),
            Self::Pulls(_) => None,
        }
    }

    pub(crate) fn pulls(&self) -> Pulls {
        match self {
            Self::Whole(all) => Pulls::of(all),
            Self::Pulls(pulls) => pulls.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Pulls {
    pub(crate) variable: String,
    pub(crate) masses: (f64, f64),
    pub(crate) edges: Vec<f64>,
    pub(crate) pulls: Vec<f64>,
}

impl Pulls {
    fn of(all: &Projection) -> Self {
        Self {
            variable: all.variable.clone(),
            masses: all.masses,
            edges: all.edges.clone(),
            pulls: all.pulls.clone(),
        }
    }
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
            delta0_statistical_error_deg: bin.delta0_statistical_error_deg,
        }
    }

    fn pole(&self, pole: FormPole) -> FormPole {
        let mass = Offset(self.of("mass", MASS_OFFSETS), FREE_MASSES);
        let width = Offset(self.of("width", WIDTH_OFFSETS), FREE_WIDTHS);
        // Either number at a limit tells much of the other, so a pole is shown whole or not at all.
        let values = mass.value(pole.mass).zip(width.value(pole.width));
        let interval =
            |offset: &Offset, ends| values.map(|_| offset.interval(ends)).unwrap_or_default();
        FormPole {
            mass: values.map(|(mass, _)| mass),
            width: values.map(|(_, width)| width),
            mass_interval: interval(&mass, pole.mass_interval),
            width_interval: interval(&width, pole.width_interval),
        }
    }

    fn inverse_length(&self) -> Offset {
        let offset = self.of("inverse scattering length", INVERSE_LENGTH_OFFSETS);
        Offset(offset, FREE_INVERSE_LENGTHS)
    }
}

/// A quantity's offset, and the true values that may be shown with it.
struct Offset(f64, Range<f64>);

impl Offset {
    fn value(&self, value: Option<f64>) -> Option<f64> {
        let free = value.filter(|value| self.1.contains(value));
        free.map(|value| value + self.0)
    }

    fn interval(&self, Interval { lower, upper }: Interval) -> Interval {
        Interval {
            lower: self.value(lower),
            upper: self.value(upper),
        }
    }
}

/// A shift from a limit or to one is the true value, but for a known number. It is withheld as NaN,
/// and so is the total that it is part of. `values` are those of the nominal fit.
fn free_shifts(
    systematics: &[Systematic],
    values: [Option<f64>; 3],
) -> (Vec<Systematic>, Quantities<f64>) {
    let free_at = |values: [Option<f64>; 3]| {
        let ranges = [FREE_MASSES, FREE_WIDTHS, FREE_INVERSE_LENGTHS];
        let is_free = |at: usize| {
            values[at].is_some_and(|value| value.is_nan() || ranges[at].contains(&value))
        };
        let pole = is_free(0) && is_free(1);
        [pole, pole, is_free(2)]
    };
    let (nominal, mut complete) = (free_at(values), [true; 3]);
    let mut side = |shifts: [Option<f64>; 3]| -> [Option<f64>; 3] {
        let varied = free_at(from_fn(|at| {
            values[at]
                .zip(shifts[at])
                .map(|(value, shift)| value + shift)
        }));
        from_fn(|at| {
            let is_shown = nominal[at] && varied[at];
            complete[at] &= is_shown || shifts[at].is_none();
            shifts[at].map(|shift| if is_shown { shift } else { f64::NAN })
        })
    };
    let shown = |systematic: &Systematic| {
        let shifts = systematic.shifts.all();
        let (up, down) = (
            side(shifts.map(|shift| shift.up)),
            side(shifts.map(|shift| shift.down)),
        );
        Systematic {
            shifts: Quantities::from(from_fn(|at| Shift {
                up: up[at],
                down: down[at],
            })),
            ..systematic.clone()
        }
    };
    let shown: Vec<_> = systematics.iter().map(shown).collect();
    let totals = total(&shown).all();
    (
        shown,
        Quantities::from(from_fn(
            |at| if complete[at] { totals[at] } else { f64::NAN },
        )),
    )
}

/// An impact is withheld where a shift of that size to either side would be.
fn free_impacts(nuisance: &Nuisance, values: [Option<f64>; 3]) -> Nuisance {
    let impact = nuisance.impact.all();
    let both_sides = Systematic::new(
        "",
        [1.0, -1.0].map(|side| Some(impact.map(|size| side * size))),
        Basis::Expected,
    );
    let is_shown = free_shifts(&[both_sides], values)
        .1
        .all()
        .map(f64::is_finite);
    Nuisance {
        impact: from_fn(|at| if is_shown[at] { impact[at] } else { f64::NAN }).into(),
        shifts: Default::default(),
        ..nuisance.clone()
    }
}

/// A statistical end is shown only beside the `total` one, from which the systematic part follows.
fn beside(statistical: Interval, total: Interval) -> Interval {
    Interval {
        lower: total.lower.and(statistical.lower),
        upper: total.upper.and(statistical.upper),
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

fn sample(result: &SampleResult) -> BlindSample {
    BlindSample {
        name: result.name.clone(),
        channel: result.channel,
        lepton: result.lepton,
        events: result.events,
        signal: result.signal,
        signal_error: result.signal_error,
        generator_level: result.generator_level.clone(),
        backgrounds: result.backgrounds.clone(),
        simulated_backgrounds: result.simulated_backgrounds.clone(),
        read: result.read.clone(),
        goodness_of_fit: result.goodness_of_fit,
        projections: result.projections.iter().map(BlindProjection::of).collect(),
    }
}

impl Blinded {
    pub(super) fn new(phrase: &str, open: &Open) -> Self {
        let analysis = &open.analysis;
        let (offsets, pole, length) =
            (Offsets(phrase), &analysis.pole, &analysis.scattering_length);
        let inverse = InverseLength {
            value: offsets.inverse_length().value(length.inverse.value),
            interval: offsets.inverse_length().interval(length.inverse.interval),
        };
        let values = [pole.mass, pole.width, length.inverse.value];
        let (systematics, systematic_total) = free_shifts(&open.systematics, values);
        let [mass_interval, width_interval, inverse_interval] =
            analysis.statistical_intervals.all();
        let [total, statistical] = [
            pole.estimate(),
            FormPole {
                mass_interval,
                width_interval,
                ..pole.estimate()
            },
        ]
        .map(|pole| offsets.pole(pole));
        let statistical_intervals = [
            beside(statistical.mass_interval, total.mass_interval),
            beside(statistical.width_interval, total.width_interval),
            beside(
                offsets.inverse_length().interval(inverse_interval),
                inverse.interval,
            ),
        ];
        let form = |fitted: &FormResult| FormResult {
            name: fitted.name,
            chi2: fitted.chi2,
            ndf: fitted.ndf,
            converged: fitted.converged,
            pole: offsets.pole(fitted.pole),
            inverse_scattering_length: offsets
                .inverse_length()
                .value(fitted.inverse_scattering_length),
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
            statistical_phase_covariance: analysis.statistical_phase_covariance.clone(),
            statistical_intervals: statistical_intervals.into(),
            nuisances: analysis
                .nuisances
                .iter()
                .map(|nuisance| free_impacts(nuisance, values))
                .collect(),
            comparisons: open.comparisons.clone(),
            pole: with_quality(total, pole.fit),
            forms: analysis.forms.iter().map(form).collect(),
            further_term: analysis.further_term,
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
            systematics,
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

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(lower: f64, upper: f64) -> Interval {
        Interval {
            lower: Some(lower),
            upper: Some(upper),
        }
    }

    #[test]
    fn a_number_at_a_known_limit_is_withheld() {
        let offsets = Offsets("purple otter");
        let pole = |mass, width| {
            offsets.pole(FormPole {
                mass: Some(mass),
                width: Some(width),
                mass_interval: ends(2.009, 2.2),
                width_interval: ends(0.005, 1.2),
            })
        };
        let free = pole(2.1, 0.2);
        assert!(free.mass.is_some() && free.width.is_some() && free.mass_interval.upper.is_some());
        assert_eq!(
            [
                free.mass_interval.lower,
                free.width_interval.lower,
                free.width_interval.upper
            ],
            [None; 3]
        );
        for at_limit in [pole(1.99, 0.0), pole(2.1, 0.0093), pole(3.0, 0.2)] {
            assert_eq!(
                [at_limit.mass, at_limit.width, at_limit.mass_interval.upper],
                [None; 3]
            );
        }
        let inverse = offsets.inverse_length().interval(ends(2.0, 1000.0));
        assert!(inverse.lower.is_some() && inverse.upper.is_none());
    }

    #[test]
    fn a_shift_to_a_limit_or_from_one_is_withheld_with_its_total() {
        let shifts = [(-0.11, 0.01), (-0.2, 0.02), (0.3, -0.4)];
        let systematic = [Systematic {
            name: String::new(),
            shifts: Quantities::from(shifts.map(|(up, down)| Shift {
                up: Some(up),
                down: Some(down),
            })),
            basis: Basis::Data,
        }];
        let known = |values: [f64; 3]| {
            let (shown, total) = free_shifts(&systematic, values.map(Some));
            let sides = shown[0]
                .shifts
                .all()
                .map(|shift| [shift.up, shift.down].map(|side| side.is_some_and(f64::is_finite)));
            (sides, total.all().map(f64::is_finite))
        };
        assert_eq!(known([2.3, 0.4, 2.0]), ([[true; 2]; 3], [true; 3]));
        let to_zero_width = [[false, true], [false, true], [true; 2]];
        assert_eq!(
            known([2.3, 0.2, 2.0]),
            (to_zero_width, [false, false, true])
        );
        assert_eq!(known([2.0, 0.0, 1000.0]), ([[false; 2]; 3], [false; 3]));
    }
}
