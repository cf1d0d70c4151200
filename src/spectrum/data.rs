//! A measured mass spectrum.

use super::belle;
use semilep_core::error::{Error, Result};
use semilep_core::spelling::setting;
use semilep_physics::channel::Channel;
use semilep_physics::model::config::MASS_LIMIT;
use std::path::Path;

const MAX_BINS: usize = 10_000;
const LOW: [&str; 4] = ["lo", "m_lo", "low", "xlow"];
const HIGH: [&str; 4] = ["hi", "m_hi", "high", "xhigh"];
const ERROR: [&str; 2] = ["error", "err"];
const TWO_ERRORS: [&str; 2] = ["err_down", "err_up"];
/// Absent bins and rounding leave a spectrum of unit area within these bounds.
const UNIT_AREA: std::ops::Range<f64> = 0.8..1.2;

/// dB/dM in one bin, in GeV⁻¹.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bin {
    pub(super) low: f64,
    pub(super) high: f64,
    pub(super) value: f64,
    pub(super) error: f64,
}

/// A binned Dπ mass spectrum with uncorrelated errors, scaled to a branching fraction.
#[derive(Clone, Debug)]
pub struct Spectrum {
    pub(super) name: String,
    pub(super) total: f64,
    pub(super) bins: Vec<Bin>,
    /// Known only for a built-in spectrum.
    pub(super) channel: Option<Channel>,
}

impl Spectrum {
    /// Belle's spectrum of B⁺ → D⁻π⁺ℓ⁺ν (arXiv:2211.09833), scaled to `total` or to Belle's 3.78e-3.
    pub fn belle_2022(total: Option<f64>) -> Result<Self> {
        let edge = |at: usize| belle::START + belle::WIDTH * at as f64;
        let present = belle::BINS
            .into_iter()
            .enumerate()
            .filter(|(_, bin)| *bin != belle::ABSENT);
        let rows: Vec<_> = present
            .map(|(at, (value, error))| [edge(at), edge(at + 1), value, error])
            .collect();
        Ok(Self {
            name: "Belle, arXiv:2211.09833".to_owned(),
            channel: Some(Channel::DPlusPiMinus),
            ..Self::new(&rows, total.unwrap_or(belle::TOTAL), false)?
        })
    }

    /// From rows of lower edge, upper edge, value and error; `total` is the branching fraction of them all.
    ///
    /// Values are densities in GeV⁻¹ with unit area, or if `yields` is set, bin contents of any sum.
    pub fn new(rows: &[[f64; 4]], total: f64, yields: bool) -> Result<Self> {
        Self::checked(rows, total, yields, |row, cause| match row {
            Some(row) => Error::input(format!("bin {} of the spectrum: {cause}", row + 1)),
            None => Error::input(format!("the spectrum {cause}")),
        })
    }

    /// As [`Self::new`], from a table with the columns `lo`, `hi`, `value`, and `error` or else
    /// `err_down` and `err_up`, of which the larger counts.
    pub fn read(path: &Path, total: f64, yields: bool) -> Result<Self> {
        let table = semilep_io::read_small_table(
            path,
            &[&LOW[..], &HIGH, &["value"], &ERROR, &TWO_ERRORS].concat(),
        )?;
        let (low, high, value) = (
            table.any_of(&LOW)?,
            table.any_of(&HIGH)?,
            table.numbers("value")?,
        );
        let error = match TWO_ERRORS.map(|name| table.optional(name)) {
            [Ok(None), Ok(None)] => table.any_of(&ERROR)?,
            _ => {
                let [down, up] = TWO_ERRORS.map(|name| table.numbers(name));
                down?
                    .into_iter()
                    .zip(up?)
                    .map(|(down, up)| down.abs().max(up.abs()))
                    .collect()
            }
        };
        let rows: Vec<_> = (0..low.len())
            .map(|at| [low[at], high[at], value[at], error[at]])
            .collect();
        let spectrum = Self::checked(&rows, total, yields, |row, cause| match row {
            Some(row) => table.error_in_row(row, cause),
            None => table.error(cause),
        })?;
        Ok(Self {
            name: path.display().to_string(),
            ..spectrum
        })
    }

    fn checked(
        rows: &[[f64; 4]],
        total: f64,
        yields: bool,
        refusal: impl Fn(Option<usize>, String) -> Error,
    ) -> Result<Self> {
        if !(total > 0.0 && total < 0.2) {
            return Err(Error::input(format!(
                "the total is a branching fraction such as 3.78e-3, not {total}"
            )));
        }
        if !(3..=MAX_BINS).contains(&rows.len()) {
            return Err(refusal(
                None,
                format!("has {} bins, not 3 to {MAX_BINS}", rows.len()),
            ));
        }
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| rows[a][0].total_cmp(&rows[b][0]));
        let mut reached = 0.0;
        for &row in &order {
            let [low, high, value, error] = rows[row];
            let cause = if low > 1000.0 {
                format!("the edge {low} seems to be in MeV; masses are in GeV")
            } else if !(1.9 <= low && low < high && high <= MASS_LIMIT) {
                format!("{low} to {high} is not a bin between 1.9 and {MASS_LIMIT} GeV")
            } else if low < reached - 1e-9 {
                format!("the bin from {low} overlaps another, which ends at {reached}")
            } else if !(value.is_finite() && error.is_finite() && error > 0.0) {
                format!("{value} ± {error} needs a finite value and a positive error")
            } else {
                reached = high;
                continue;
            };
            return Err(refusal(Some(row), cause));
        }
        let content =
            |[low, high, value, _]: &[f64; 4]| if yields { *value } else { value * (high - low) };
        let sum: f64 = rows.iter().map(content).sum();
        if yields && !(sum > 0.0 && sum.is_finite()) {
            return Err(refusal(None, format!("has yields that sum to {sum}")));
        }
        if !yields && !UNIT_AREA.contains(&sum) {
            let cause = format!(
                "has the area {sum:.4}, not 1. Values are densities per GeV; for bin contents use {yields}",
                yields = setting("yields")
            );
            return Err(refusal(None, cause));
        }
        let bin = |&row: &usize| {
            let [low, high, value, error] = rows[row];
            let scale = if yields {
                total / (sum * (high - low))
            } else {
                total
            };
            Bin {
                low,
                high,
                value: scale * value,
                error: scale * error,
            }
        };
        Ok(Self {
            name: "the given spectrum".to_owned(),
            total,
            bins: order.iter().map(bin).collect(),
            channel: None,
        })
    }
}
