//! The measurements and calculations that enter the fit: as an input file gives them, and checked.

use super::constants::Constants;
use super::form_factor::Shape;
use super::rate::Rate;
use nalgebra::{DMatrix, DVector};
use semilep_fit::stats::cost::Whitener;
use serde::{Deserialize, Serialize};

/// Far above any published spectrum or set of lattice points.
const MAX_VALUES: usize = 500;
/// The range of q² in which lattice calculations constrain the form factor.
const LATTICE_RANGE: (f64, f64) = (18.0, 26.0);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    /// Partial branching fractions in `q2_bins`.
    Spectrum,
    /// F₊ at `q2`.
    #[default]
    Lattice,
    /// The coefficients of a BCL series.
    LatticeBcl,
    /// F₊ at `q2`.
    SumRule,
    /// Determinations of |V_ub| from other decays.
    Vub,
}

/// One `[[source]]` of an input file. Sources are independent of each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub(crate) name: String,
    pub(crate) kind: Kind,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) citation: String,
    /// Shown with every result that uses the source.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) caveat: String,
    /// The members of an average, which must not enter a second time.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) includes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) q2_bins: Vec<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) q2: Vec<f64>,
    pub(crate) values: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) errors: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) correlation: Vec<Vec<f64>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) covariance: Vec<Vec<f64>>,
}

/// What the values of a source measure.
#[derive(Clone, Debug)]
pub(crate) enum Observable {
    Spectrum(Vec<[f64; 2]>),
    FormFactor(Vec<f64>),
    /// The coefficients of the series through F₊ at `q2`, where its terms take the values `basis`.
    /// If the fitted shape is that same series, they are its own coefficients whatever the points.
    Series {
        q2: Vec<f64>,
        basis: DMatrix<f64>,
    },
    Vub,
}

/// A source that has passed its checks.
#[derive(Clone, Debug)]
pub(crate) struct Measurement {
    pub(crate) name: String,
    pub(crate) observable: Observable,
    pub(crate) values: DVector<f64>,
    pub(crate) covariance: DMatrix<f64>,
    whitener: Whitener,
}

impl Measurement {
    /// The residuals, made independent and of unit variance.
    pub(super) fn pulls(&self, rate: &Rate) -> Vec<f64> {
        let form_factor = |q2: &[f64]| {
            q2.iter()
                .map(|q2| rate.form_factor(*q2))
                .collect::<Vec<_>>()
        };
        let mut pulls: Vec<f64> = match &self.observable {
            Observable::Spectrum(bins) => bins
                .iter()
                .map(|[low, high]| rate.integral(*low, *high))
                .collect(),
            Observable::FormFactor(q2) => form_factor(q2),
            Observable::Series { q2, .. } if rate.shape == Shape::bcl(q2.len()) => {
                rate.parameters[1..].to_vec()
            }
            Observable::Series { q2, basis } => {
                let solved = basis
                    .clone()
                    .lu()
                    .solve(&DVector::from_vec(form_factor(q2)));
                solved.map_or_else(
                    || vec![f64::NAN; q2.len()],
                    |solved| solved.as_slice().to_vec(),
                )
            }
            Observable::Vub => vec![rate.vub(); self.values.len()],
        };
        pulls
            .iter_mut()
            .zip(&self.values)
            .for_each(|(predicted, value)| *predicted -= value);
        self.whitener.apply(&mut pulls);
        pulls
    }

    pub(super) fn chi2(&self, rate: &Rate) -> f64 {
        self.pulls(rate).iter().map(|pull| pull * pull).sum()
    }
}

type Checked<T> = Result<T, String>;

impl Source {
    pub(super) fn is_lattice(&self) -> bool {
        matches!(self.kind, Kind::Lattice | Kind::LatticeBcl)
    }

    /// The member of this average that `other` repeats, going by names.
    pub(super) fn shared_member(&self, other: &Self) -> Option<&String> {
        let key = |name: &str| {
            name.to_lowercase()
                .replace(|c: char| !c.is_alphanumeric(), "")
        };
        let repeats = |member: &&String| {
            let mut names = other.includes.iter().chain([&other.name]);
            !key(member).is_empty() && names.any(|name| key(name).starts_with(&key(member)))
        };
        self.includes.iter().find(repeats)
    }

    pub(super) fn checked(&self, constants: &Constants) -> Checked<Measurement> {
        if !(1..=MAX_VALUES).contains(&self.values.len()) {
            return Err(format!(
                "there must be 1 to {MAX_VALUES} `values`, not {}",
                self.values.len()
            ));
        }
        if let Some(value) = self
            .values
            .iter()
            .find(|value| !(-1e6..1e6).contains(*value))
        {
            return Err(format!("`values` holds {value}"));
        }
        let covariance = self.covariance()?;
        let whitener =
            Whitener::new(covariance.clone()).ok_or_else(|| not_positive_definite(&covariance))?;
        Ok(Measurement {
            name: self.name.clone(),
            observable: self.observable(constants)?,
            values: DVector::from_column_slice(&self.values),
            covariance,
            whitener,
        })
    }

    fn one_for_each_value(&self, key: &str, found: usize) -> Checked<()> {
        let expected = self.values.len();
        if found != expected {
            return Err(format!(
                "{key} has {found} entries, but `values` has {expected}"
            ));
        }
        Ok(())
    }

    fn covariance(&self) -> Checked<DMatrix<f64>> {
        if !self.covariance.is_empty() {
            if !self.errors.is_empty() || !self.correlation.is_empty() {
                return Err(
                    "give either `covariance`, or `errors` with an optional `correlation`"
                        .to_owned(),
                );
            }
            return self.symmetric_matrix("`covariance`", &self.covariance);
        }
        self.one_for_each_value("`errors`", self.errors.len())?;
        if let Some(error) = self
            .errors
            .iter()
            .find(|error| !(1e-12..1e12).contains(*error))
        {
            return Err(format!("`errors` must be positive, but holds {error}"));
        }
        let n = self.values.len();
        let correlation = match self.correlation[..] {
            [] => DMatrix::identity(n, n),
            _ => self.symmetric_matrix("`correlation`", &self.correlation)?,
        };
        if let Some(entry) = correlation
            .diagonal()
            .iter()
            .find(|entry| (*entry - 1.0).abs() > 1e-6)
        {
            return Err(format!(
                "the diagonal of `correlation` must be 1, not {entry}"
            ));
        }
        Ok(DMatrix::from_fn(n, n, |i, j| {
            correlation[(i, j)] * self.errors[i] * self.errors[j]
        }))
    }

    fn symmetric_matrix(&self, key: &str, rows: &[Vec<f64>]) -> Checked<DMatrix<f64>> {
        self.one_for_each_value(key, rows.len())?;
        for (i, row) in rows.iter().enumerate() {
            self.one_for_each_value(&format!("row {} of {key}", i + 1), row.len())?;
            if let Some(entry) = row.iter().find(|entry| !(-1e24..1e24).contains(*entry)) {
                return Err(format!("row {} of {key} holds {entry}", i + 1));
            }
        }
        let n = rows.len();
        // Published matrices are rounded, and not always alike on both sides.
        let differs = |&(i, j): &(usize, usize)| {
            (rows[i][j] - rows[j][i]).abs() > 2e-3 * (rows[i][i] * rows[j][j]).abs().sqrt()
        };
        if let Some((i, j)) = (0..n)
            .flat_map(|i| (0..i).map(move |j| (i, j)))
            .find(differs)
        {
            return Err(format!(
                "{key} is not symmetric: row {}, column {} is {}, but its mirror image is {}",
                i + 1,
                j + 1,
                rows[i][j],
                rows[j][i]
            ));
        }
        Ok(DMatrix::from_fn(n, n, |i, j| {
            0.5 * (rows[i][j] + rows[j][i])
        }))
    }

    fn observable(&self, constants: &Constants) -> Checked<Observable> {
        let has_points = matches!(self.kind, Kind::Lattice | Kind::SumRule);
        if !has_points && !self.q2.is_empty() {
            return Err("only the kinds `lattice` and `sum-rule` take `q2`".to_owned());
        }
        if self.kind != Kind::Spectrum && !self.q2_bins.is_empty() {
            return Err("only the kind `spectrum` takes `q2_bins`".to_owned());
        }
        match self.kind {
            Kind::Spectrum => self.bins(constants.q2_max()).map(Observable::Spectrum),
            Kind::Lattice | Kind::SumRule => {
                self.one_for_each_value("`q2`", self.q2.len())?;
                let pole = constants.m_b_star.powi(2);
                match self.q2.iter().find(|q2| !(-50.0..pole).contains(*q2)) {
                    Some(q2) => Err(format!(
                        "`q2` holds {q2}, but must be in GeV², from −50 to the B* pole at {pole:.2}"
                    )),
                    None => Ok(Observable::FormFactor(self.q2.clone())),
                }
            }
            Kind::LatticeBcl => series(self.values.len(), constants),
            Kind::Vub => match self
                .values
                .iter()
                .find(|value| !(0.4..40.0).contains(*value))
            {
                Some(value) => Err(format!(
                    "|Vub| is in units of 1e-3, so {value} is impossible"
                )),
                None => Ok(Observable::Vub),
            },
        }
    }

    /// The bins, cut off at the end of the spectrum.
    fn bins(&self, q2_max: f64) -> Checked<Vec<[f64; 2]>> {
        self.one_for_each_value("`q2_bins`", self.q2_bins.len())?;
        for (i, bin @ [low, high]) in self.q2_bins.iter().enumerate() {
            if !((0.0..q2_max).contains(low) && low < high) {
                return Err(format!(
                    "the bin {bin:?} must rise, and start between 0 and {q2_max:.2} GeV²"
                ));
            }
            if let Some(earlier) = self.q2_bins[..i]
                .iter()
                .find(|earlier| earlier[0] < *high && *low < earlier[1])
            {
                return Err(format!("the bins {earlier:?} and {bin:?} overlap"));
            }
        }
        let bins: Vec<_> = self
            .q2_bins
            .iter()
            .map(|[low, high]| [*low, high.min(q2_max)])
            .collect();
        let density = self.values.iter().sum::<f64>()
            / bins.iter().map(|[low, high]| high - low).sum::<f64>();
        if !(0.2..200.0).contains(&density) {
            return Err(format!(
                "`values` are partial branching fractions in units of 1e-6, about 5 for each GeV², but these have {density:.2e}"
            ));
        }
        Ok(bins)
    }
}

fn series(terms: usize, constants: &Constants) -> Checked<Observable> {
    if terms > Shape::MAX_TERMS {
        return Err(format!(
            "a BCL series has at most {} terms, not {terms}",
            Shape::MAX_TERMS
        ));
    }
    let (low, high) = LATTICE_RANGE;
    let q2: Vec<_> = (0..terms)
        .map(|i| low + (high - low) * i as f64 / (terms.max(2) - 1) as f64)
        .collect();
    let term = |point: usize, n: usize| {
        let unit: Vec<_> = (0..terms).map(|k| f64::from(k == n)).collect();
        Shape::bcl(terms).at(&unit, constants, q2[point])
    };
    let basis = DMatrix::from_fn(terms, terms, term);
    Ok(Observable::Series { q2, basis })
}

fn not_positive_definite(covariance: &DMatrix<f64>) -> String {
    let problem = "the covariance is not positive definite";
    if let Some(i) = covariance
        .diagonal()
        .iter()
        .position(|variance| *variance < 1e-24)
    {
        return format!(
            "{problem}: the variance in row {} is {}",
            i + 1,
            covariance[(i, i)]
        );
    }
    let correlation = covariance
        .map_with_location(|i, j, entry| entry / (covariance[(i, i)] * covariance[(j, j)]).sqrt());
    format!(
        "{problem}: the lowest eigenvalue of its correlations is {:.1e}. Rounding can cause this; give more digits, or the f+ block alone",
        correlation.symmetric_eigenvalues().min()
    )
}
