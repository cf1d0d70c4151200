//! The decay model: its inputs, assembled into the five-fold rate.

use super::config::{
    Config, D_WAVE_RANGE_END, FormFactorKind, MASS_LIMIT, S_WAVE_RANGE_END, ShapeKind,
};
use crate::amplitude::{self, Angles, Helicities, LineShapes, Recoil};
use crate::bgl::{Bgl, Coefficients};
use crate::channel::{Channel, Lepton};
use crate::constants::{ETA_EW, FERMI_CONSTANT, HBAR};
use crate::d_wave::DWave;
use crate::detector::Detector;
use crate::kinematics::root_kallen;
use crate::p_wave::PWave;
use crate::s_wave::{Bound, FormFactors, SWave};
use num_complex::Complex64;
use semilep_core::error::{Error, Result};
use semilep_core::events::Event;
use semilep_core::math::quadrature::PiecewiseRule;
use std::f64::consts::PI;
use std::sync::Arc;

/// A model of B → Dπℓν. It is immutable, and cheap to clone.
///
/// The default is that of Du et al. (arXiv:2509.12133): B⁻ → D⁺π⁻ℓ⁻ν̄ with S and P waves and a
/// massless lepton, from threshold to 2.3 GeV. `docs/model.md` lists the keys that change it.
/// Displaying or serialising a model gives its inputs, branching fractions, pole and scattering length.
///
/// ```
/// # mod semilep { pub use {semilep_core::error::Error, semilep_physics::Model}; }
/// let model = semilep::Model::default().with(&[("lepton", "mu"), ("mass_max", "2.4")])?;
/// assert_eq!(model.mass_range().1, 2.4);
/// # Ok::<(), semilep::Error>(())
/// ```
#[derive(Clone)]
pub struct Model(pub(super) Arc<Parts>);

#[derive(Clone)]
pub(super) struct Parts {
    pub(super) config: Config,
    pub(super) s_wave: SWave,
    pub(super) p_wave: PWave,
    pub(super) d_wave: DWave,
    s_form_factors: FormFactors,
    bgl: Bgl,
    /// N_S, N_P and N_D, with their signs.
    normalisations: [f64; 3],
    pub(super) mass_rule: PiecewiseRule,
}

impl Model {
    pub(crate) fn from_config(config: Config) -> Result<Self> {
        config.check()?;
        let model = Self::assemble(config);
        let names = ["s_wave", "p_wave", "d_wave"];
        match names
            .iter()
            .zip(model.0.normalisations)
            .find(|(_, size)| !size.is_finite())
        {
            Some((wave, _)) => Err(Error::input(format!(
                "the `{wave}` keys give a wave that vanishes or diverges, so it cannot be normalised"
            ))),
            // The pole form is no series, and its bound is only reported.
            None if model.s_wave_coefficients().is_none() => Ok(model),
            None => {
                let [_, s_wave] = model.unitarity_sums();
                model
                    .config()
                    .check_unitarity(s_wave)
                    .map(|()| model.clone())
            }
        }
    }

    fn assemble(config: Config) -> Self {
        let pair = config.channel.pair();
        let s_wave = SWave {
            pair,
            shape: config.s_wave_shape(),
        };
        let p_wave = PWave::new(config.channel, config.q0, config.p_wave.d_star_width);
        let d_wave = DWave {
            pair,
            q0: config.q0,
            mass: config.d_wave.mass,
            width: config.d_wave.width,
        };
        let landmarks = [&s_wave.landmarks()[..], &p_wave.landmarks(), &[d_wave.mass]].concat();
        let squares = |mass| {
            [
                s_wave.line_shape(mass),
                p_wave.line_shape(mass),
                d_wave.line_shape(mass),
            ]
            .map(|shape| shape.norm_sqr())
        };
        let mass_rule =
            PiecewiseRule::adapted_to(squares, pair.threshold(), MASS_LIMIT, &landmarks);
        let bgl = Bgl::new(&config.p_wave.coefficients());
        let s_form_factors = match config.s_wave.form_factor {
            FormFactorKind::Pole => FormFactors::Pole(config.s_wave.slopes),
            FormFactorKind::ZExpansion => {
                let [a, b] = config.s_wave_series();
                FormFactors::series(&bound(config.channel, &s_wave, &mass_rule, 1.0), a, b)
            }
        };
        let mut parts = Parts {
            config,
            s_wave,
            p_wave,
            d_wave,
            s_form_factors,
            bgl,
            normalisations: [1.0; 3],
            mass_rule,
        };
        parts.normalisations = parts.normalise();
        Self(Arc::new(parts))
    }

    /// The branching fraction's density d⁵B/(dq² dM dcosθ dcosθℓ dχ), in GeV⁻³.
    ///
    /// It does not depend on the model's mass range, and is zero outside the physical region.
    pub fn rate(&self, event: &Event) -> f64 {
        self.rate_with(event, |mass| self.relative_line_shapes(mass))
    }

    /// With the line shapes that `shapes_at` gives for a physical mass.
    pub(super) fn rate_with(&self, event: &Event, shapes_at: impl Fn(f64) -> LineShapes) -> f64 {
        let Event {
            q2,
            m_dpi: mass,
            cos_theta,
            cos_theta_l,
            chi,
        } = *event;
        let (q2_min, q2_max) = self.q2_range(mass);
        let physical = (self.channel().pair().threshold()..self.channel().b_mass()).contains(&mass)
            && (q2_min..=q2_max).contains(&q2)
            && cos_theta.abs() <= 1.0
            && cos_theta_l.abs() <= 1.0
            && chi.is_finite();
        if !physical {
            return 0.0;
        }
        let angles = Angles::new(cos_theta, cos_theta_l, chi.cos(), chi.sin());
        let (shapes, helicities) = (shapes_at(mass), self.helicities(q2, mass));
        let intensities = if self.is_coherent() {
            amplitude::intensities::<f64, true, true, true>
        } else {
            amplitude::intensities::<f64, true, true, false>
        };
        intensities(&shapes, &helicities, &angles, self.rate_factors(q2, mass))[0]
    }

    /// The lowest and highest Dπ mass of generated events, in GeV.
    pub fn mass_range(&self) -> (f64, f64) {
        self.config().mass_range()
    }

    /// This model with an ideal detector.
    pub fn without_detector(&self) -> Self {
        let mut model = self.clone();
        if self.config().detector != Detector::default() {
            Arc::make_mut(&mut model.0).config.detector = Detector::default();
        }
        model
    }

    /// With an S wave of this branching fraction whose δ₀ in degrees follows `rows` of masses and phases.
    #[doc(hidden)]
    pub fn with_s_wave(&self, rows: Vec<Vec<f64>>, branching_fraction: f64) -> Result<Self> {
        let mut config = self.config().clone();
        let wave = &mut config.s_wave;
        (wave.shape, wave.table, wave.branching_fraction) =
            (ShapeKind::Table, rows, Some(branching_fraction));
        Self::from_config(config)
    }

    /// This model with its waves interfering, as every fit takes it.
    #[doc(hidden)]
    pub fn coherent(&self) -> Self {
        let mut model = self.clone();
        if !self.is_coherent() {
            Arc::make_mut(&mut model.0).config.interference = true;
        }
        model
    }

    #[doc(hidden)]
    pub fn is_coherent(&self) -> bool {
        self.config().interference
    }

    /// `None` if it is ideal.
    #[doc(hidden)]
    pub fn detector(&self) -> Option<&Detector> {
        Some(&self.config().detector).filter(|detector| !detector.is_ideal())
    }

    #[doc(hidden)]
    pub fn config(&self) -> &Config {
        &self.0.config
    }

    #[doc(hidden)]
    pub fn channel(&self) -> Channel {
        self.config().channel
    }

    #[doc(hidden)]
    pub fn lepton(&self) -> Lepton {
        self.config().lepton
    }

    #[doc(hidden)]
    pub fn has_d_wave(&self) -> bool {
        self.config().d_wave.branching_fraction > 0.0
    }

    #[doc(hidden)]
    pub fn s_wave(&self) -> &SWave {
        &self.0.s_wave
    }

    #[doc(hidden)]
    pub fn p_wave(&self) -> &PWave {
        &self.0.p_wave
    }

    #[doc(hidden)]
    pub fn d_wave(&self) -> &DWave {
        &self.0.d_wave
    }

    #[doc(hidden)]
    pub fn bgl(&self) -> &Bgl {
        &self.0.bgl
    }

    /// P and P₀.
    #[doc(hidden)]
    pub fn s_wave_form_factors(&self, q2: f64) -> [f64; 2] {
        self.0.s_form_factors.at(q2)
    }

    /// aₙ and bₙ of the z expansion, in the scale of the unitarity bound.
    pub(crate) fn s_wave_coefficients(&self) -> Option<[Vec<f64>; 2]> {
        self.0.s_form_factors.coefficients(self.0.normalisations[0])
    }

    pub(crate) fn s_wave_bound(&self) -> Bound {
        bound(
            self.channel(),
            self.s_wave(),
            &self.0.mass_rule,
            self.0.normalisations[0],
        )
    }

    /// What the P wave and what the S wave use of the vector, axial and pseudoscalar bound.
    pub(crate) fn unitarity_sums(&self) -> [[f64; 3]; 2] {
        let [axial, pseudoscalar] = match self.0.normalisations[0] {
            0.0 => [0.0; 2],
            size => self
                .0
                .s_form_factors
                .unitarity_sums(size, || self.s_wave_bound()),
        };
        [
            self.config().p_wave.coefficients().unitarity_sums(),
            [0.0, axial, pseudoscalar],
        ]
    }

    #[doc(hidden)]
    pub fn q2_range(&self, mass: f64) -> (f64, f64) {
        (
            self.lepton().mass().powi(2),
            (self.channel().b_mass() - mass).powi(2),
        )
    }

    /// A₀, A₁ and A₂, normalised.
    #[doc(hidden)]
    pub fn line_shapes(&self, mass: f64) -> [Complex64; 3] {
        self.0.line_shapes(mass)
    }

    #[doc(hidden)]
    pub fn relative_line_shapes(&self, mass: f64) -> LineShapes {
        let [s, p, d] = self.line_shapes(mass);
        let rotation = Complex64::cis(-self.p_wave().phase(mass));
        LineShapes {
            s: s * rotation,
            p: p.norm(),
            d: d * rotation,
        }
    }

    /// Those of the S, P and D wave.
    #[doc(hidden)]
    pub fn helicities(&self, q2: f64, mass: f64) -> [Helicities; 3] {
        self.0.helicities(q2, mass)
    }

    /// What multiplies |a|² and |b|² in the rate, when they are built from [`Self::helicities`].
    #[doc(hidden)]
    pub fn rate_factors(&self, q2: f64, mass: f64) -> [f64; 2] {
        self.0.rate_factors(q2, mass, self.lepton().mass())
    }

    /// The model with its P-wave form factors moved up and down by one standard deviation along
    /// each eigenvector of their covariance, the largest eigenvalue first.
    #[doc(hidden)]
    pub fn form_factor_variations(&self) -> Result<Vec<[Self; 2]>> {
        let vary = |Coefficients(series)| {
            let mut config = self.config().clone();
            config.p_wave.series = series.map(Some);
            // The lattice leaves a₂ and d₂ so free that one standard deviation passes the bound.
            config.p_wave.enforce_unitarity = false;
            Self::from_config(config)
        };
        let variations = self.config().p_wave.variations().into_iter();
        variations
            .map(|[up, down]| Ok([vary(up)?, vary(down)?]))
            .collect()
    }

    /// The model with the other named set of P-wave form factors, at that set's |V_cb|.
    #[doc(hidden)]
    pub fn with_other_set(&self) -> Result<Self> {
        let mut config = self.config().clone();
        config.vcb = None;
        config.p_wave.set = config.p_wave.set.other();
        config.p_wave.series = Default::default();
        config.p_wave.covariance.clear();
        // The S wave may have used up what the model's own set left of a bound.
        config.p_wave.enforce_unitarity = false;
        Self::from_config(config)
    }
}

/// The bound for the line shape of `wave` times `size`. Leaving out higher masses only weakens it.
fn bound(channel: Channel, wave: &SWave, rule: &PiecewiseRule, size: f64) -> Bound {
    let threshold = channel.pair().threshold();
    let weigh = |(mass, step): (f64, f64)| (mass, step * (size * wave.line_shape(mass)).norm_sqr());
    Bound::new(channel.b_mass(), (threshold, S_WAVE_RANGE_END), |end| {
        rule.on(threshold, end).into_iter().map(weigh).collect()
    })
}

impl Parts {
    pub(super) fn line_shapes(&self, mass: f64) -> [Complex64; 3] {
        let [s, p, d] = self.normalisations;
        [
            s * self.s_wave.line_shape(mass),
            p * self.p_wave.line_shape(mass),
            d * self.d_wave.line_shape(mass),
        ]
    }

    pub(super) fn helicities(&self, q2: f64, mass: f64) -> [Helicities; 3] {
        let b_mass = self.config.channel.b_mass();
        let recoil = Recoil {
            b_mass,
            mass,
            q2,
            root_kallen: root_kallen(b_mass, mass, q2),
        };
        [
            amplitude::s_wave_helicities(&recoil, self.s_form_factors.at(q2)),
            amplitude::p_wave_helicities(
                &recoil,
                &self.bgl.at(q2),
                self.config.channel.inverse_d_star_splitting(),
            ),
            amplitude::d_wave_helicities(&recoil, self.config.d_wave.isgur_wise),
        ]
    }

    pub(super) fn rate_factors(&self, q2: f64, mass: f64, lepton_mass: f64) -> [f64; 2] {
        let channel = self.config.channel;
        let b_mass = channel.b_mass();
        let strength = channel.b_lifetime() / HBAR
            * (FERMI_CONSTANT * ETA_EW * self.config.vcb()).powi(2)
            / (96.0 * PI.powi(3) * b_mass * b_mass);
        let momentum = root_kallen(b_mass, mass, q2) / (2.0 * b_mass);
        let r = if lepton_mass > 0.0 {
            lepton_mass * lepton_mass / q2
        } else {
            0.0
        };
        amplitude::lepton_weights(r)
            .map(|weight| weight * strength * momentum * 2.0 * mass * 3.0 / (32.0 * PI))
    }

    /// Called while the normalisations are still one. All three are defined for a massless lepton.
    fn normalise(&self) -> [f64; 3] {
        let threshold = self.config.channel.pair().threshold();
        let scale_to = |fraction: f64, wave: usize, end: f64| {
            if fraction == 0.0 {
                0.0
            } else {
                (fraction / self.branching_fractions(threshold, end, 0.0)[wave]).sqrt()
            }
        };
        let (s, d) = (&self.config.s_wave, &self.config.d_wave);
        [
            s.sign * scale_to(self.config.s_wave_fraction(), 0, S_WAVE_RANGE_END),
            self.p_wave
                .normalisation(|mass| self.narrow_rates(mass, 0.0)[1]),
            d.sign * scale_to(d.branching_fraction, 2, D_WAVE_RANGE_END),
        ]
    }
}

impl Default for Model {
    fn default() -> Self {
        static DEFAULT: std::sync::LazyLock<Model> =
            std::sync::LazyLock::new(|| Model::assemble(Config::default()));
        DEFAULT.clone()
    }
}

/// Models are equal if all their inputs are.
impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.differences(other).is_empty()
    }
}

impl std::fmt::Debug for Model {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Model").field(self.config()).finish()
    }
}
