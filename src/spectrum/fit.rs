//! The fit. The waves do not interfere in dB/dM, so it is linear in their branching fractions.

use super::data::{Bin, Spectrum};
use nalgebra::{Matrix2, Vector2};
use semilep_core::error::{Error, Result};
use semilep_core::spelling::setting;
use semilep_physics::Model;
use semilep_physics::model::config::{MASS_LIMIT, S_WAVE_RANGE_END};
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF};

/// The branching fraction of the S and the D wave in the templates, and so the unit of the fit.
const UNIT: f64 = 1e-3;

/// What to fit and what to extrapolate. By default both waves are free.
#[derive(Clone, Debug, Default)]
pub struct SpectrumOptions {
    fix_d_wave: bool,
    observed: Option<(f64, Option<f64>)>,
    observed_range: Option<(f64, f64)>,
}

impl SpectrumOptions {
    /// Keeps the D wave at the model's value, for a spectrum that ends below the D₂*.
    pub fn fix_d_wave(mut self, yes: bool) -> Self {
        self.fix_d_wave = yes;
        self
    }

    /// A yield to extrapolate down to threshold. Without an error, that is its square root.
    pub fn observed(mut self, events: f64, error: Option<f64>) -> Self {
        self.observed = Some((events, error));
        self
    }

    /// The masses that the yield covers. The default is from the spectrum's first edge to 2.3 GeV.
    pub fn observed_range(mut self, low: f64, high: f64) -> Self {
        self.observed_range = Some((low, high));
        self
    }
}

/// A bin of dB/dM in GeV⁻¹, and the fitted waves' means over it.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct FittedBin {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) value: f64,
    pub(crate) error: f64,
    pub(crate) s_wave: f64,
    pub(crate) p_wave: f64,
    pub(crate) d_wave: f64,
    pub(crate) pull: f64,
}

/// From the masses `m_lo` to `m_hi`, to those from threshold to `m_hi`.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Extrapolation {
    pub(crate) m_lo: f64,
    pub(crate) m_hi: f64,
    pub(crate) factor: f64,
    pub(crate) factor_error: f64,
    pub(crate) events: Option<f64>,
    pub(crate) events_error: Option<f64>,
}

/// The S- and D-wave branching fractions that fit a [`Spectrum`], with the P wave fixed.
///
/// They mean what the model's keys of those names do: from threshold to 2.3 and to 2.8 GeV.
#[derive(Clone, Debug, Serialize)]
pub struct SpectrumFit {
    pub(crate) s_wave: f64,
    pub(crate) d_wave: f64,
    pub(crate) chi2: f64,
    pub(crate) s_wave_error: f64,
    /// None if the D wave was fixed.
    pub(crate) d_wave_error: Option<f64>,
    pub(crate) correlation: Option<f64>,
    pub(crate) ndf: usize,
    pub(crate) p_value: f64,
    pub(crate) spectrum: String,
    pub(crate) total: f64,
    pub(crate) channel: &'static str,
    pub(crate) extrapolation: Option<Extrapolation>,
    pub(crate) warnings: Vec<String>,
    pub(crate) bins: Vec<FittedBin>,
    #[serde(skip)]
    templates: Model,
    #[serde(skip)]
    pub(crate) model: Model,
}

/// The S and D templates, and the fixed P wave, between two masses.
fn integrals(templates: &Model, low: f64, high: f64) -> (Vector2<f64>, f64) {
    let low = low.max(templates.channel().pair().threshold());
    let [s, p, d] = if low < high {
        templates.branching_fractions(low, high)
    } else {
        [0.0; 3]
    };
    (Vector2::new(s, d), p)
}

impl Spectrum {
    /// Fits the line shapes of `model`, each integrated over every bin.
    pub fn fit(&self, model: &Model, options: &SpectrumOptions) -> Result<SpectrumFit> {
        if let Some(own) = self.channel.filter(|own| *own != model.channel()) {
            let (own, other) = (own.name(), model.channel().name());
            return Err(Error::input(format!(
                "the built-in spectrum is of the channel `{own}`; give a file for `{other}`"
            )));
        }
        let unit = UNIT.to_string();
        let templates = model.with(&[
            ("s_wave.branching_fraction", &unit),
            ("d_wave.branching_fraction", &unit),
        ])?;
        let mean_over = |bin: &Bin| {
            let (free, fixed) = integrals(&templates, bin.low, bin.high);
            (free / (bin.high - bin.low), fixed / (bin.high - bin.low))
        };
        let means: Vec<_> = self.bins.iter().map(mean_over).collect();
        let (mut normal, mut projection) = (Matrix2::zeros(), Vector2::zeros());
        for (bin, (free, fixed)) in self.bins.iter().zip(&means) {
            normal += free * free.transpose() / bin.error.powi(2);
            projection += free * (bin.value - fixed) / bin.error.powi(2);
        }
        let (sizes, covariance) = if options.fix_d_wave {
            let d_wave = model.config().d_wave.branching_fraction / UNIT;
            let s_wave = (projection[0] - normal[(0, 1)] * d_wave) / normal[(0, 0)];
            (
                Vector2::new(s_wave, d_wave),
                Matrix2::new(normal[(0, 0)].recip(), 0.0, 0.0, 0.0),
            )
        } else {
            let covariance = normal
                .cholesky()
                .map_or(Matrix2::repeat(f64::NAN), |factor| factor.inverse());
            (covariance * projection, covariance)
        };
        if !sizes
            .iter()
            .chain(&covariance)
            .all(|value| value.is_finite())
        {
            return Err(Error::input(format!(
                "{}: its bins do not determine the waves",
                self.name
            )));
        }
        let fitted = |(bin, (free, fixed)): (&Bin, &(Vector2<f64>, f64))| FittedBin {
            m_lo: bin.low,
            m_hi: bin.high,
            value: bin.value,
            error: bin.error,
            s_wave: sizes[0] * free[0],
            p_wave: *fixed,
            d_wave: sizes[1] * free[1],
            pull: (bin.value - fixed - sizes.dot(free)) / bin.error,
        };
        let bins: Vec<FittedBin> = self.bins.iter().zip(&means).map(fitted).collect();
        let chi2 = bins.iter().map(|bin| bin.pull * bin.pull).sum();
        let ndf = bins.len() - 1 - usize::from(!options.fix_d_wave);
        let errors = covariance.diagonal().map(f64::sqrt);
        let mut fit = SpectrumFit {
            s_wave: UNIT * sizes[0],
            d_wave: UNIT * sizes[1],
            chi2,
            s_wave_error: UNIT * errors[0],
            d_wave_error: (!options.fix_d_wave).then(|| UNIT * errors[1]),
            correlation: (!options.fix_d_wave).then(|| covariance[(0, 1)] / errors.product()),
            ndf,
            p_value: ChiSquared::new(ndf as f64).map_or(f64::NAN, |law| law.sf(chi2)),
            spectrum: self.name.clone(),
            total: self.total,
            channel: model.channel().name(),
            extrapolation: self.extrapolate(&templates, &sizes, &covariance, options)?,
            warnings: Vec::new(),
            bins,
            templates,
            model: model.clone(),
        };
        fit.warnings = fit.doubts();
        Ok(fit)
    }

    fn extrapolate(
        &self,
        templates: &Model,
        sizes: &Vector2<f64>,
        covariance: &Matrix2<f64>,
        options: &SpectrumOptions,
    ) -> Result<Option<Extrapolation>> {
        let (m_lo, m_hi) = options
            .observed_range
            .unwrap_or((self.bins[0].low, S_WAVE_RANGE_END));
        let asked = options.observed.is_some() || options.observed_range.is_some();
        let in_range = m_lo >= 1.9 && m_lo < m_hi && m_hi <= MASS_LIMIT;
        let [seen, all] =
            [m_lo, 0.0].map(|low| integrals(templates, low, if in_range { m_hi } else { 0.0 }));
        let [seen_total, all_total] = [seen, all].map(|(free, fixed)| sizes.dot(&free) + fixed);
        if seen_total <= 0.0 {
            let cause = format!(
                "the fit has no events from {m_lo} to {m_hi} GeV to extrapolate from; set {observed_range} in GeV",
                observed_range = setting("observed_range")
            );
            return if asked {
                Err(Error::input(cause))
            } else {
                Ok(None)
            };
        }
        let factor = all_total / seen_total;
        let gradient = (all.0 - factor * seen.0) / seen_total;
        let factor_error = gradient.dot(&(covariance * gradient)).max(0.0).sqrt();
        let observed = options
            .observed
            .map(|(events, error)| (events, error.unwrap_or(events.sqrt())));
        if let Some((events, error)) = observed.filter(|(events, error)| {
            !(*events > 0.0 && *error >= 0.0 && (events + error).is_finite())
        }) {
            return Err(Error::input(format!(
                "the observed yield must be positive, not {events} ± {error}"
            )));
        }
        Ok(Some(Extrapolation {
            m_lo,
            m_hi,
            factor,
            factor_error,
            events: observed.map(|(events, _)| factor * events),
            events_error: observed
                .map(|(events, error)| (factor * error).hypot(factor_error * events)),
        }))
    }
}

impl SpectrumFit {
    /// The S wave's branching fraction from threshold to 2.3 GeV.
    pub fn s_wave(&self) -> f64 {
        self.s_wave
    }

    /// The D wave's branching fraction from threshold to 2.8 GeV.
    pub fn d_wave(&self) -> f64 {
        self.d_wave
    }

    /// The χ² at the minimum.
    pub fn chi2(&self) -> f64 {
        self.chi2
    }

    /// Reasons to doubt the fit.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The fitted dB/dM of the S, P and D wave.
    pub(crate) fn waves_at(&self, mass: f64) -> [f64; 3] {
        let [s, p, d] = self.templates.mass_spectrum(mass);
        [s * self.s_wave / UNIT, p, d * self.d_wave / UNIT]
    }

    fn doubts(&self) -> Vec<String> {
        let loose_d_wave = self
            .d_wave_error
            .is_some_and(|error| error > self.d_wave.abs().max(UNIT));
        let doubts = [
            (
                self.s_wave < 0.0 || self.d_wave < 0.0,
                "a fitted branching fraction is negative",
            ),
            (
                loose_d_wave,
                &format!(
                    "the spectrum hardly constrains the D wave; consider {fix_d_wave}",
                    fix_d_wave = setting("fix_d_wave")
                ),
            ),
            (
                self.p_value < 1e-3,
                "the model does not describe the spectrum (p < 0.001); check the channel and the total",
            ),
        ];
        doubts
            .into_iter()
            .filter(|doubt| doubt.0)
            .map(|doubt| doubt.1.to_owned())
            .collect()
    }
}
