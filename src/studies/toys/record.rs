//! One toy's results as a row of numbers. `docs/output.md` lists the columns.
//!
//! NaN is a value that does not exist, and an infinity the end of an unbounded interval.

use semilep_core::input::column::{Column, Kind};
use semilep_fit::analysis::ToyFits;
use semilep_fit::stats::profile::Interval;
use semilep_io::writer::Schema;

macro_rules! fields {
    ($($variant:ident $name:literal $kind:ident,)*) => {
        #[derive(Clone, Copy)]
        pub(super) enum Field { $($variant,)* }
        const FIELDS: &[(&str, Kind)] = &[$(($name, Kind::$kind),)*];
    };
}

// An estimate is followed by the lower and upper end of its interval.
fields! {
    Events "events" U64,
    Failed "failed" Bool,
    Mass "pole_mass" F64,
    MassLower "pole_mass_lower" F64,
    MassUpper "pole_mass_upper" F64,
    Width "pole_width" F64,
    WidthLower "pole_width_lower" F64,
    WidthUpper "pole_width_upper" F64,
    BareMass "m_r" F64,
    Inverse "inverse_scattering_length" F64,
    InverseLower "inverse_scattering_length_lower" F64,
    InverseUpper "inverse_scattering_length_upper" F64,
    LowerLimit "lower_limit_90" F64,
    DeltaChi2OfTruth "true_pole_delta_chi2" F64,
    PoleCovered "pole_covered" Bool,
    DeltaChi2OfReference "reference_delta_chi2" F64,
    Significance "significance" F64,
    IsBound "significance_is_bound" Bool,
}

/// The fields, and then δ₀ and its error for each bin.
#[derive(Clone, Debug)]
pub(super) struct Record(pub(super) Vec<f64>);

impl Record {
    pub(super) fn new(events: u64, fits: &ToyFits, (significance, is_bound): (f64, bool)) -> Self {
        let mut record = Self(vec![f64::NAN; FIELDS.len()]);
        let (pole, length) = (&fits.pole, &fits.length);
        let failed = !(pole.fit.converged && length.fit.converged);
        let ends = |value: Option<f64>, interval: Interval| {
            value.map_or([f64::NAN; 2], |_| {
                [
                    interval.lower.unwrap_or(f64::NEG_INFINITY),
                    interval.upper.unwrap_or(f64::INFINITY),
                ]
            })
        };
        for (fields, value, interval) in [
            (
                [Field::Mass, Field::MassLower, Field::MassUpper],
                pole.mass,
                pole.mass_interval,
            ),
            (
                [Field::Width, Field::WidthLower, Field::WidthUpper],
                pole.width,
                pole.width_interval,
            ),
            (
                [Field::Inverse, Field::InverseLower, Field::InverseUpper],
                length.inverse.value,
                length.inverse.interval,
            ),
        ] {
            let [lower, upper] = ends(value, interval);
            for (field, number) in fields
                .into_iter()
                .zip([value.unwrap_or(f64::NAN), lower, upper])
            {
                record.0[field as usize] = number;
            }
        }
        for (field, number) in [
            (Field::Events, events as f64),
            (Field::Failed, failed.into()),
            (
                Field::BareMass,
                pole.m_r.unwrap_or(if pole.runs_away() {
                    f64::INFINITY
                } else {
                    f64::NAN
                }),
            ),
            (Field::LowerLimit, length.lower_limit_90.unwrap_or(0.0)),
            (Field::DeltaChi2OfTruth, fits.true_pole.0),
            (Field::PoleCovered, (fits.true_pole.1 && !failed).into()),
            (Field::DeltaChi2OfReference, fits.reference_delta_chi2),
            (Field::Significance, significance),
            (Field::IsBound, is_bound.into()),
        ] {
            record.0[field as usize] = number;
        }
        let phases = fits
            .phases
            .iter()
            .map(|phase| phase.map_or([f64::NAN; 2], Into::into));
        record.0.extend(phases.flatten());
        record
    }

    pub(super) fn get(&self, field: Field) -> f64 {
        self.0[field as usize]
    }

    pub(super) fn flag(&self, field: Field) -> bool {
        self.get(field) != 0.0
    }

    /// A value and the ends of its interval.
    pub(super) fn estimate(&self, field: Field) -> [f64; 3] {
        [0, 1, 2].map(|next| self.0[field as usize + next])
    }

    /// The same for each bin's δ₀.
    pub(super) fn phases(&self) -> impl Iterator<Item = [f64; 3]> {
        let pairs = self.0[FIELDS.len()..].as_chunks().0.iter();
        pairs.map(|&[value, error]| [value, value - error, value + error])
    }
}

/// The columns of a record.
pub(super) fn record_schema(bins: usize) -> Schema {
    let of_bin =
        |bin| ["delta0_deg", "delta0_error_deg"].map(|name| (format!("{name}_{bin}"), Kind::F64));
    let fields = FIELDS.iter().map(|&(name, kind)| (name.to_owned(), kind));
    fields.chain((0..bins).flat_map(of_bin)).collect()
}

/// The toy's index, and then the columns of its record.
pub(super) fn file_schema(bins: usize) -> Schema {
    std::iter::once(("toy".to_owned(), Kind::U64))
        .chain(record_schema(bins))
        .collect()
}

/// The columns of [`file_schema`] for consecutive toys from `first` on.
pub(super) fn file_columns(first: u64, records: &[Record]) -> Vec<Column<'static>> {
    let column = |at: usize| {
        let values = records.iter().map(|record| record.0[at]);
        match FIELDS.get(at).map(|field| field.1) {
            Some(Kind::U64) => values.map(|value| value as u64).collect::<Vec<_>>().into(),
            Some(Kind::Bool) => values.map(|value| value != 0.0).collect::<Vec<_>>().into(),
            _ => values.collect::<Vec<_>>().into(),
        }
    };
    let indices: Vec<u64> = (first..).take(records.len()).collect();
    let width = records.first().map_or(0, |record| record.0.len());
    std::iter::once(indices.into())
        .chain((0..width).map(column))
        .collect()
}
