//! The one list of model keys, from which files are read, written and compared.

use super::config::{Config, FormFactorKind, MASS_LIMIT, ONE_TERM, ShapeKind};
use crate::bgl_sets::BglSet;
use crate::channel::{Channel, Lepton};
use semilep_core::error::suggestion;
use std::ops::RangeInclusive;
use toml::Value;

/// Series of form-factor coefficients end well before this.
const MAX_COEFFICIENTS: usize = 8;

pub struct Key<'a> {
    pub name: &'static str,
    pub(crate) meaning: &'static str,
    /// Unless the key always applies, the choice that it belongs to.
    pub(crate) belongs_to: Option<Choice>,
    pub(crate) slot: Slot<'a>,
}

/// One value of a key that chooses among descriptions of the S wave.
#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub(crate) key: &'static str,
    pub(crate) value: &'static str,
    /// The value that the model has.
    pub(crate) chosen: &'static str,
}

impl Key<'_> {
    /// The choice that the key belongs to, if the model has made another.
    pub(crate) fn unmet_choice(&self) -> Option<Choice> {
        self.belongs_to
            .filter(|choice| choice.value != choice.chosen)
    }
}

/// Where a key's value is kept, and what it may be.
pub(crate) enum Slot<'a> {
    Number(&'a mut f64, RangeInclusive<f64>),
    /// With what stands for it in a file while it is not set, if anything.
    Optional(&'a mut Option<f64>, RangeInclusive<f64>, Option<Value>),
    Sign(&'a mut f64),
    Flag(&'a mut bool),
    /// With the series that stands while it is not set.
    Series(&'a mut Option<Vec<f64>>, Vec<f64>),
    Rows(&'a mut Vec<Vec<f64>>),
    Channel(&'a mut Channel),
    Lepton(&'a mut Lepton),
    Shape(&'a mut ShapeKind),
    FormFactor(&'a mut FormFactorKind),
    Set(&'a mut BglSet),
}

impl Config {
    #[rustfmt::skip]
    pub fn keys(&mut self) -> Vec<Key<'_>> {
        use FormFactorKind::{Pole, ZExpansion};
        use ShapeKind::{BreitWigner, Chiral, KMatrix, Table};
        use Slot::{Flag, Number, Optional, Rows, Series, Sign};
        let key = |name, meaning, slot| Key { name, meaning, belongs_to: None, slot };
        let (shape, form) = (self.s_wave.shape.name(), self.s_wave.form_factor.name());
        let of = |own: ShapeKind, name, meaning, slot| Key { name, meaning, belongs_to: Some(Choice { key: "s_wave.shape", value: own.name(), chosen: shape }), slot };
        let with = |own: FormFactorKind, name, meaning, slot| Key { name, meaning, belongs_to: Some(Choice { key: "s_wave.form_factor", value: own.name(), chosen: form }), slot };
        let default_vcb = Value::from(self.p_wave.set.vcb());
        let [set_a, set_b, set_c, set_d] = self.p_wave.set.coefficients().0;
        let default_fraction = Value::from(self.channel.default_s_wave_fraction());
        let (s, p, d) = (&mut self.s_wave, &mut self.p_wave, &mut self.d_wave);
        let [p1, p2] = &mut s.slopes;
        let [s_a, s_b] = &mut s.series;
        let [p_a, p_b, p_c, p_d] = &mut p.series;
        let [pole_mass, pole_width] = &mut s.pole;
        let [peak_mass, peak_width] = &mut s.breit_wigner;
        let [tau, tau_slope, tau1, tau2] = &mut d.isgur_wise;
        let [pion, lepton] = &mut self.detector.half_efficiency;
        let [flat, feed_down] = &mut self.detector.background_fractions;
        let [q2, mass, cos_theta, cos_theta_l, chi] = &mut self.detector.resolution;
        vec![
            key("channel", "\"D+pi-\", \"D0pi+\", \"D0pi0\" or \"D+pi0\"", Slot::Channel(&mut self.channel)),
            key("lepton", "\"massless\", \"e\", \"mu\" or \"tau\"", Slot::Lepton(&mut self.lepton)),
            key("mass_min", "lowest Dπ mass in GeV, or \"threshold\"", Optional(&mut self.mass_min, 2.0..=MASS_LIMIT, Some("threshold".into()))),
            key("mass_max", "highest Dπ mass in GeV", Number(&mut self.mass_max, 2.0..=MASS_LIMIT)),
            key("vcb", "|V_cb|, which sets the size of the P wave; the default follows p_wave.set", Optional(&mut self.vcb, 0.001..=0.2, Some(default_vcb))),
            key("q0", "scale of the barrier factors in GeV", Number(&mut self.q0, 0.05..=1.5)),
            key("interference", "false adds the waves' rates, for simulation without zeros; fits ignore it", Flag(&mut self.interference)),

            key("s_wave.shape", "\"uchpt\", \"k-matrix\", \"breit-wigner\" or \"table\"", Slot::Shape(&mut s.shape)),
            key("s_wave.branching_fraction", "from threshold to 2.3 GeV, for a massless lepton", Optional(&mut s.branching_fraction, 0.0..=0.1, Some(default_fraction))),
            key("s_wave.sign", "relative to the P wave", Sign(&mut s.sign)),
            key("s_wave.form_factor", "\"pole\" or \"z-expansion\"", Slot::FormFactor(&mut s.form_factor)),
            with(ZExpansion, "s_wave.a", "series of P from a0 on, up to a factor that the branching fraction fixes", Series(s_a, ONE_TERM[0].to_vec())),
            with(ZExpansion, "s_wave.b", "series of P0 from b1 on, in the scale of a", Series(s_b, ONE_TERM[1].to_vec())),
            with(Pole, "s_wave.p1", "coefficient of z in the form factor", Number(p1, -100.0..=100.0)),
            with(Pole, "s_wave.p2", "coefficient of z² in the form factor", Number(p2, -1000.0..=1000.0)),
            of(Chiral, "s_wave.h0", "low-energy constant", Number(&mut s.chiral.h0, -10.0..=10.0)),
            of(Chiral, "s_wave.h1", "low-energy constant", Number(&mut s.chiral.h1, -10.0..=10.0)),
            of(Chiral, "s_wave.h24", "low-energy constant", Number(&mut s.chiral.h24, -10.0..=10.0)),
            of(Chiral, "s_wave.h35", "low-energy constant", Number(&mut s.chiral.h35, -10.0..=10.0)),
            of(Chiral, "s_wave.h4_prime", "low-energy constant", Number(&mut s.chiral.h4_prime, -10.0..=10.0)),
            of(Chiral, "s_wave.h5_prime", "low-energy constant", Number(&mut s.chiral.h5_prime, -10.0..=10.0)),
            of(Chiral, "s_wave.subtraction", "subtraction constant at μ = 1 GeV", Number(&mut s.chiral.subtraction, -10.0..=10.0)),
            of(KMatrix, "s_wave.m_r", "bare mass in GeV", Number(&mut s.k_matrix.m_r, 1.0..=100.0)),
            of(KMatrix, "s_wave.g0", "coupling in GeV^½", Number(&mut s.k_matrix.g0, -1e4..=1e4)),
            of(KMatrix, "s_wave.g1", "slope of the coupling in s", Number(&mut s.k_matrix.g1, -1e4..=1e4)),
            of(KMatrix, "s_wave.g2", "background term in 1/GeV", Number(&mut s.k_matrix.g2, -1e5..=1e5)),
            of(KMatrix, "s_wave.pole_mass", "in GeV; with pole_width, replaces m_r and g0", Optional(pole_mass, 1.9..=MASS_LIMIT, None)),
            of(KMatrix, "s_wave.pole_width", "in GeV", Optional(pole_width, 0.001..=2.0, None)),
            of(BreitWigner, "s_wave.mass", "in GeV", Number(peak_mass, 2.02..=MASS_LIMIT)),
            of(BreitWigner, "s_wave.width", "in GeV", Number(peak_width, 0.001..=2.0)),
            of(Table, "s_wave.table", "rows of mass in GeV, δ0 in degrees and optionally |F_S|; or a CSV file", Rows(&mut s.table)),

            key("p_wave.set", "\"lattice\" or \"joint\": the defaults of a, b, c, d, their covariance and vcb", Slot::Set(&mut p.set)),
            key("p_wave.a", "BGL series of g", Series(p_a, set_a)),
            key("p_wave.b", "BGL series of f", Series(p_b, set_b)),
            key("p_wave.c", "BGL series of F1, from c1 on", Series(p_c, set_c)),
            key("p_wave.d", "BGL series of F2", Series(p_d, set_d)),
            key("p_wave.covariance", "rows for the coefficients of a, b, c and d in turn; or a CSV file", Rows(&mut p.covariance)),
            key("p_wave.enforce_unitarity", "refuse series past the unitarity bounds, which the S wave shares", Flag(&mut p.enforce_unitarity)),
            key("p_wave.d_star_width", "Γ(D*+) in GeV, which fixes the D*Dπ coupling", Number(&mut p.d_star_width, 1e-5..=5e-4)),

            key("d_wave.branching_fraction", "from threshold to 2.8 GeV, for a massless lepton; Belle's spectrum gives 1.68e-3, and half of it with a π0", Number(&mut d.branching_fraction, 0.0..=0.1)),
            key("d_wave.sign", "relative to the P wave", Sign(&mut d.sign)),
            key("d_wave.mass", "of the D2* in GeV", Number(&mut d.mass, 2.1..=MASS_LIMIT)),
            key("d_wave.width", "of the D2* in GeV", Number(&mut d.width, 0.001..=1.0)),
            key("d_wave.tau", "Isgur–Wise function at zero recoil", Number(tau, 0.01..=10.0)),
            key("d_wave.tau_slope", "its relative slope in w", Number(tau_slope, -10.0..=10.0)),
            key("d_wave.tau1", "subleading function in GeV", Number(tau1, -10.0..=10.0)),
            key("d_wave.tau2", "subleading function in GeV", Number(tau2, -10.0..=10.0)),

            key("detector.pion_momentum", "in GeV, at which half of the pions are found", Optional(pion, 0.0..=1.0, None)),
            key("detector.lepton_momentum", "in GeV, at which half of the leptons are found", Optional(lepton, 0.0..=3.0, None)),
            key("detector.sigma_q2", "resolution in GeV²", Optional(q2, 0.0..=5.0, None)),
            key("detector.sigma_mass", "resolution in GeV", Optional(mass, 0.0..=0.05, None)),
            key("detector.sigma_cos_theta", "resolution", Optional(cos_theta, 0.0..=1.0, None)),
            key("detector.sigma_cos_theta_l", "resolution", Optional(cos_theta_l, 0.0..=1.0, None)),
            key("detector.sigma_chi", "resolution in radians", Optional(chi, 0.0..=2.0, None)),
            key("detector.background_fraction", "of the events in the mass bins, flat in phase space", Optional(flat, 0.0..=0.9, None)),
            key("detector.feed_down_fraction", "of the events in the mass bins, from B → D*πℓν", Optional(feed_down, 0.0..=0.9, None)),
        ]
    }
}

impl Slot<'_> {
    /// The value as a file holds it.
    pub(crate) fn get(&self) -> Option<Value> {
        Some(match self {
            Self::Number(number, _) => (**number).into(),
            Self::Optional(number, _, unset) => {
                return number.map(Value::from).or_else(|| unset.clone());
            }
            Self::Sign(sign) => (**sign as i64).into(),
            Self::Flag(flag) => (**flag).into(),
            Self::Series(series, unset) => series.as_ref().unwrap_or(unset).clone().into(),
            Self::Rows(rows) if rows.is_empty() => return None,
            Self::Rows(rows) => (*rows).clone().into(),
            Self::Channel(channel) => channel.name().into(),
            Self::Lepton(lepton) => lepton.name().into(),
            Self::Shape(shape) => shape.name().into(),
            Self::FormFactor(kind) => kind.name().into(),
            Self::Set(set) => set.name().into(),
        })
    }

    /// Stores a value, or says what it must be.
    pub(crate) fn set(&mut self, value: &Value) -> Result<(), String> {
        match self {
            Self::Number(slot, range) => **slot = number_within(value, range)?,
            Self::Optional(slot, _, Some(word @ Value::String(_))) if word == value => {
                **slot = None
            }
            Self::Optional(slot, range, _) => **slot = Some(number_within(value, range)?),
            Self::Sign(slot) => {
                **slot = number(value)
                    .filter(|sign| sign.abs() == 1.0)
                    .ok_or("must be 1 or -1")?
            }
            Self::Flag(slot) => **slot = value.as_bool().ok_or("must be true or false")?,
            Self::Series(slot, _) => {
                let sensible = |series: &Vec<f64>| {
                    series.len() <= MAX_COEFFICIENTS && series.iter().all(|x| x.abs() <= 100.0)
                };
                let series = numbers(value).filter(sensible);
                **slot = Some(series.ok_or(format!(
                    "must be a list of at most {MAX_COEFFICIENTS} numbers between -100 and 100"
                ))?);
            }
            Self::Rows(slot) => {
                let rows = value
                    .as_array()
                    .and_then(|rows| rows.iter().map(numbers).collect());
                **slot = rows.ok_or(
                    "must be a file name, or rows of numbers such as [[2.05, 18.0], [2.3, 100.0]]",
                )?;
            }
            Self::Channel(slot) => **slot = choice(value, &Channel::ALL, Channel::name)?,
            Self::Lepton(slot) => **slot = choice(value, &Lepton::ALL, Lepton::name)?,
            Self::Shape(slot) => **slot = choice(value, &ShapeKind::ALL, ShapeKind::name)?,
            Self::FormFactor(slot) => {
                **slot = choice(value, &FormFactorKind::ALL, FormFactorKind::name)?
            }
            Self::Set(slot) => **slot = choice(value, &BglSet::ALL, BglSet::name)?,
        }
        Ok(())
    }
}

fn number(value: &Value) -> Option<f64> {
    value
        .as_float()
        .or(value.as_integer().map(|integer| integer as f64))
}

fn numbers(value: &Value) -> Option<Vec<f64>> {
    value.as_array()?.iter().map(number).collect()
}

fn number_within(value: &Value, range: &RangeInclusive<f64>) -> Result<f64, String> {
    let hint = match number(value) {
        Some(number) if range.contains(&number) => return Ok(number),
        Some(number) if number > 50.0 * range.end() && range.contains(&(number / 1000.0)) => {
            format!(
                "; did you mean {}? Masses are in GeV, and other numbers carry no factor 1e-3",
                number / 1000.0
            )
        }
        None if value
            .as_str()
            .is_some_and(|text| text.replace(',', ".").trim().parse::<f64>().is_ok()) =>
        {
            "; write it without quotes, and with a decimal point".to_owned()
        }
        _ => String::new(),
    };
    Err(format!(
        "must be a number from {} to {}{hint}",
        range.start(),
        range.end()
    ))
}

fn choice<T: Copy>(value: &Value, options: &[T], name: fn(T) -> &'static str) -> Result<T, String> {
    let given = value.as_str().unwrap_or_default().trim();
    let names: Vec<&str> = options.iter().copied().map(name).collect();
    let found = options
        .iter()
        .copied()
        .find(|option| name(*option).eq_ignore_ascii_case(given));
    found.ok_or_else(|| {
        let spelled_out = names
            .iter()
            .find(|name| given.to_lowercase().starts_with(**name));
        let hint = suggestion(spelled_out.unwrap_or(&given), names.iter().copied());
        format!("must be one of {}{hint}", names.join(", "))
    })
}
