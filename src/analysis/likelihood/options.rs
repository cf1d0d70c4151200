//! The settings of the unbinned fit.

use crate::error::{Error, Result};
use crate::events::{Event, Events};
use crate::ntuple::{EventSource, SampleDensity, phase_space};
use crate::observer::Observer;
use crate::physics::Model;
use std::sync::Arc;

/// How far a fit may move a nuisance parameter from the model's value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Freedom {
    /// Not at all.
    Fixed,
    /// Under a Gaussian constraint of this width.
    Constrained(f64),
    /// As the data demand.
    #[default]
    Free,
}

/// Reads `fixed`, `free` or the width of a constraint.
impl std::str::FromStr for Freedom {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.parse::<f64>()) {
            ("fixed", _) => Ok(Self::Fixed),
            ("free", _) => Ok(Self::Free),
            (_, Ok(width)) => Self::Constrained(width)
                .precision(1.0)
                .map(|_| Self::Constrained(width)),
            _ => Err(Error::input(format!(
                "`{text}` is not fixed, free or the width of a constraint"
            ))),
        }
    }
}

impl Freedom {
    /// 1/σ². A free parameter keeps the width `unphysical`, lest a handful of events send it to infinity.
    fn precision(self, unphysical: f64) -> Result<f64> {
        match self {
            Self::Fixed => Ok(super::fit::FIXED),
            Self::Free => Ok(unphysical.powi(-2)),
            Self::Constrained(width) if (1e-6..=1e6).contains(&width) => Ok(width.powi(-2)),
            Self::Constrained(width) => Err(Error::input(format!(
                "the width of a constraint must be from 1e-6 to 1e6, not {width}"
            ))),
        }
    }
}

/// Simulated events that passed the selection, and the density with which they were generated.
#[derive(Debug)]
pub(super) struct Accepted {
    events: Events,
    density: SampleDensity,
}

impl PartialEq for Accepted {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Accepted {
    /// Each event with its weight over its density.
    pub(super) fn volumes(&self, model: &Model) -> Result<Vec<(Event, f64)>> {
        if let SampleDensity::Model(own) = &self.density
            && !own.is_same_decay(model)
        {
            return Err(Error::input(format!(
                "the accepted events differ from the data in their channel or lepton: {}",
                own.differences(model).join(", ")
            )));
        }
        let column = match &self.density {
            SampleDensity::Column(name) => Some(self.events.column(name).ok_or_else(|| {
                Error::input(format!("the accepted events have no column `{name}`"))
            })?),
            _ => None,
        };
        let mut volumes = Vec::with_capacity(self.events.len());
        for (row, (event, weight)) in self.events.weighted().enumerate() {
            let density = match (&self.density, column) {
                (SampleDensity::Model(own), _) => own.rate(&event),
                (_, Some(column)) => column[row],
                _ => phase_space(model, event.q2, event.m_dpi),
            };
            if density > 0.0 && (weight / density).is_finite() {
                volumes.push((event, weight / density));
            } else if column.is_some() {
                return Err(Error::input(format!(
                    "accepted event {} has the density {density}",
                    row + 1
                )));
            }
        }
        Ok(volumes)
    }
}

/// The settings of [`Method::Likelihood`](crate::Method). `docs/likelihood.md` explains them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LikelihoodOptions {
    form_factors: Freedom,
    s_wave_slope: Freedom,
    pub(super) d_wave: Option<bool>,
    pub(super) ignore_detector: bool,
    pub(super) accepted: Option<Arc<Accepted>>,
}

impl LikelihoodOptions {
    /// The P wave's ratios g/f and F₁/f, as factors on the model's. They are free by default.
    pub fn form_factors(mut self, freedom: Freedom) -> Self {
        self.form_factors = freedom;
        self
    }

    /// The S wave's slope in z, on top of the model's. It is free by default.
    pub fn s_wave_slope(mut self, freedom: Freedom) -> Self {
        self.s_wave_slope = freedom;
        self
    }

    /// Whether to fit a D wave. The default is yes if the model has one or the bins pass 2.3 GeV.
    pub fn d_wave(mut self, fit: bool) -> Self {
        self.d_wave = Some(fit);
        self
    }

    /// Fits as if the detector were ideal, although toys pass through the model's.
    pub fn ignore_detector(mut self, ignore: bool) -> Self {
        self.ignore_detector = ignore;
        self
    }

    /// Reads simulated events that passed the selection, which then normalise the likelihood.
    ///
    /// `density` is that with which they were generated; their weights multiply the efficiency.
    pub fn accepted(
        mut self,
        source: &EventSource,
        density: SampleDensity,
        observer: &dyn Observer,
    ) -> Result<Self> {
        let (density, source) = match (density, source.model()) {
            (SampleDensity::Stored, Some(model)) if !source.has_several_models() => {
                (SampleDensity::Model(model.clone()), source.clone())
            }
            (SampleDensity::Stored, _) => {
                return Err(Error::input(
                    "the accepted events do not name one model that generated them; give --accepted-from",
                ));
            }
            (SampleDensity::Column(name), _) => {
                let carrying = source.with_options(|options| options.carry(&name))?;
                (SampleDensity::Column(name), carrying)
            }
            (density, _) => (density, source.clone()),
        };
        self.accepted = Some(Arc::new(Accepted {
            events: source.read_all(observer)?.0,
            density,
        }));
        Ok(self)
    }

    /// Of the constraints on γ, η and p.
    pub(super) fn precisions(&self) -> Result<[f64; 3]> {
        let ratios = self.form_factors.precision(3.0)?;
        Ok([ratios, ratios, self.s_wave_slope.precision(100.0)?])
    }

    pub(crate) fn has_accepted_events(&self) -> bool {
        self.accepted.is_some()
    }

    /// For the provenance of files. The defaults give no text.
    pub(crate) fn describe(&self) -> String {
        if *self == Self::default() {
            return String::new();
        }
        let accepted = self
            .accepted
            .as_ref()
            .map_or(0, |accepted| accepted.events.len());
        format!(
            "form factors {:?}, S-wave slope {:?}, D wave {:?}, detector ignored {}, {accepted} accepted events",
            self.form_factors, self.s_wave_slope, self.d_wave, self.ignore_detector
        )
    }
}
