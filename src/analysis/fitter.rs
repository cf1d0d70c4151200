//! One method's whole chain from data to results, set up once for a model and a binning.

use super::Method;
use super::bin_table::{bin_results, model_phases_deg, near_model_deg};
use super::cell_sums::CellSums;
use super::effective_range::LengthFitter;
use super::estimator::{Data, Estimator, PhaseObjective, Phasor};
use super::free_couplings::FreeCouplings;
use super::levels::{Levels, nominal_significance};
use super::likelihood::LikelihoodOptions;
use super::observables::Observables;
use super::pole::{LISTED_POLE, Point, PoleFit, PoleFitter};
use super::result::{Analysis, Count, Exclusion, LengthResult, PoleResult};
use super::splitting::Tail;
use crate::error::{Error, Result};
use crate::events::MassBins;
use crate::physics::Model;
use crate::physics::kinematics::Pole;

/// How far above the D* mass a bin must start if the peak lies above threshold, in GeV.
const D_STAR_CLEARANCE: f64 = 0.001;
const CURVE_POINTS: u32 = 48;

pub(crate) struct Fitter {
    pub(crate) model: Model,
    pub(crate) bins: MassBins,
    pub(crate) method: Method,
    estimator: Box<dyn Estimator>,
    pub(super) pole: PoleFitter,
    pub(super) length: LengthFitter<3>,
    plain: LengthFitter<2>,
    free_couplings: Option<FreeCouplings>,
    listed: Point,
    pub(super) listed_phases: Vec<Phasor>,
}

/// What a toy study should recover.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Truth {
    pub(crate) point: Point,
    /// The mass and the width.
    pub(crate) pole: Option<[f64; 2]>,
    pub(crate) inverse_length: f64,
    /// δ₀ as each bin shows it.
    pub(crate) phases_deg: Vec<f64>,
}

/// What a toy study keeps of one toy's fits.
pub(crate) struct ToyFits {
    /// δ₀ and its error in degrees, on the branch nearest to the model's.
    pub(crate) phases: Vec<Option<(f64, f64)>>,
    pub(crate) pole: PoleResult,
    pub(crate) length: LengthResult,
    pub(crate) listed_rise: f64,
    /// Δχ² of the true pole, and whether the 68% region holds it.
    pub(crate) true_pole: (f64, bool),
}

/// The paper's bins, starting at 2.02 GeV where they would hold the D* peak.
pub(crate) fn default_bins(model: &Model) -> Result<MassBins> {
    clear_of_d_star(model, &MassBins::default())
}

/// `bins`, starting at 2.02 GeV if they would hold the D* peak.
pub(crate) fn clear_of_d_star(model: &Model, bins: &MassBins) -> Result<MassBins> {
    let mut edges = bins.edges().to_vec();
    if holds_d_star(model, edges[0]) {
        edges[0] = 2.02;
    }
    MassBins::new(&edges)
}

fn holds_d_star(model: &Model, first_edge: f64) -> bool {
    let (channel, start) = (model.channel(), first_edge.max(model.mass_range().0));
    channel.d_star_mass() > channel.pair().threshold()
        && start < channel.d_star_mass() + D_STAR_CLEARANCE
}

impl Fitter {
    pub(crate) fn new(model: &Model, bins: &MassBins, method: Method) -> Result<Self> {
        Self::with_options(model, bins, method, &LikelihoodOptions::default())
    }

    pub(crate) fn with_options(
        model: &Model,
        bins: &MassBins,
        method: Method,
        options: &LikelihoodOptions,
    ) -> Result<Self> {
        let (pair, edges) = (model.channel().pair(), bins.edges());
        let masses = (edges[0].max(pair.threshold()), edges[bins.len()]);
        if masses.1 <= masses.0 + 1e-4 {
            return Err(Error::input(format!(
                "the mass bins end below the Dπ threshold of {:.4} GeV",
                pair.threshold()
            )));
        }
        if holds_d_star(model, edges[0]) {
            return Err(Error::input(format!(
                "in {} the first mass bin must start above the D* peak, at {:.5} GeV or more, not at {}",
                model.channel().name(),
                model.channel().d_star_mass() + D_STAR_CLEARANCE,
                edges[0]
            )));
        }
        let estimator = method.estimator(model, bins, options)?;
        let pole = PoleFitter::new(pair, masses, estimator.weights());
        Ok(Self {
            model: model.clone(),
            bins: bins.clone(),
            method,
            listed: pole.point_of(LISTED_POLE),
            listed_phases: pole.phases(pole.point_of(LISTED_POLE)),
            pole,
            length: LengthFitter::new(pair, masses, estimator.weights()),
            plain: LengthFitter::new(pair, masses, estimator.weights()),
            free_couplings: None,
            estimator,
        })
    }

    /// Frees g₁, g₂ or both in [`Self::analyse`].
    pub(crate) fn with_free_couplings(mut self, free: [bool; 2]) -> Self {
        let fit = || FreeCouplings::new(*self.pole.shape(), self.estimator.weights(), free);
        self.free_couplings = free.contains(&true).then(fit);
        self
    }

    pub(crate) fn estimator(&self) -> &dyn Estimator {
        &*self.estimator
    }

    /// The mean number of events in each bin, for `events` in the model's mass range.
    pub(crate) fn expected_yields(&self, events: f64) -> Vec<f64> {
        let probabilities = super::points::observed_cells(&self.model, &self.bins);
        probabilities
            .iter()
            .map(|bin| events * bin.iter().sum::<f64>())
            .collect()
    }

    /// Toys can say nothing about a pole from fewer.
    pub(crate) fn require_two_bins(&self) -> Result<()> {
        let (low, high) = self.model.mass_range();
        let filled = self
            .bins
            .ranges()
            .filter(|(start, end)| *start < high && low < *end);
        if filled.count() < 2 {
            return Err(Error::input(format!(
                "a pole needs two mass bins within the model's range of {low:.4} to {high} GeV; change --bins, or mass_max"
            )));
        }
        Ok(())
    }

    /// What the bins show for the K matrix with this pole and g₁ = g₂ = 0.
    pub(crate) fn phases_of_pole(&self, pole: Pole) -> Vec<Phasor> {
        self.pole.phases(self.pole.point_of(pole))
    }

    /// The test statistic against the listed D0*(2300).
    pub(crate) fn listed_rise(&self, objective: &dyn PhaseObjective) -> f64 {
        self.rise_of_listed(&self.pole.fit(objective), objective)
    }

    fn rise_of_listed(&self, fit: &PoleFit<'_>, objective: &dyn PhaseObjective) -> f64 {
        (fit.rise_at(self.listed) + objective.refinement(&self.listed_phases)).max(0.0)
    }

    /// The model's own values, or where it has none, the best fits to its expected data.
    pub(crate) fn truth(&self) -> Result<Truth> {
        let (s_wave, weights) = (self.model.s_wave(), self.estimator.weights());
        let expected = self.estimator.objective(Data::Expected(1e4))?;
        let fit = self.pole.fit(&*expected);
        let fitted = fit.result(&|_| 1.0, self.bins.len());
        Ok(Truth {
            point: s_wave
                .pole()
                .map_or(fit.point(), |pole| self.pole.point_of(pole)),
            pole: s_wave
                .pole()
                .map(|pole| [pole.mass, pole.width])
                .or(fitted.mass.zip(fitted.width).map(Into::into)),
            inverse_length: s_wave
                .scattering_length()
                .map_or_else(|| self.length.fit(&*expected).inverse_length(), f64::recip),
            phases_deg: model_phases_deg(weights, &self.bins),
        })
    }

    /// The fits and intervals of [`Self::analyse`], without its contours and curves.
    pub(crate) fn fit_toy(
        &self,
        objective: &dyn PhaseObjective,
        levels: &Levels,
        truth: Point,
    ) -> ToyFits {
        let estimates = objective.estimates();
        let informative = estimates.iter().flatten().count();
        let pole = self.pole.fit(objective);
        let true_rise = pole.rise_at(truth);
        ToyFits {
            phases: near_model_deg(self.estimator.weights(), &self.bins, &estimates),
            pole: pole.result(&|point| levels.pole_interval(point), informative),
            length: self.length.fit(objective).result(levels, informative, &[]),
            listed_rise: self.rise_of_listed(&pole, objective),
            true_pole: (true_rise, true_rise <= levels.pole_region(0, truth)),
        }
    }

    /// Everything but the calibrated significance and the notes on the input.
    pub(crate) fn analyse(
        &self,
        objective: &dyn PhaseObjective,
        asymmetries: &Observables,
        sums: Option<&CellSums>,
        levels: &Levels,
    ) -> Analysis {
        let estimates = objective.estimates();
        let informative = estimates.iter().flatten().count();
        let masses = self.curve_masses();
        let fit = self.pole.fit(objective);
        let (pole, delta_chi2) = match &self.free_couplings {
            Some(free) => free.fit(objective, fit.point(), informative, &masses),
            None => {
                let mut result = fit.result(&|point| levels.pole_interval(point), informative);
                fit.draw(
                    &mut result,
                    [&|at| levels.pole_region(0, at), &|at| {
                        levels.pole_region(1, at)
                    }],
                    &masses,
                );
                (result, self.rise_of_listed(&fit, objective))
            }
        };
        Analysis {
            method: self.method,
            events: sums.map(|sums| Count(sums.events as f64)),
            effective_events: asymmetries.effective_events().iter().sum(),
            covariance: String::new(),
            bins: bin_results(
                self.estimator.weights(),
                &self.bins,
                &estimates,
                asymmetries,
                sums,
            ),
            pole,
            scattering_length: self
                .length
                .fit(objective)
                .result(levels, informative, &masses),
            plain_effective_range: self.plain.fit(objective).result(
                &Levels::default(),
                informative,
                &masses,
            ),
            reference: Exclusion::nominal(delta_chi2, informative),
            calibration: None,
            likelihood: objective.likelihood_report(),
            second_channel: None,
            warnings: Vec::new(),
            input: None,
            model: self.model.clone(),
        }
    }

    /// The Δχ² that bound the 68% regions of the pole and of 1/a at the best fits.
    pub(crate) fn rises_at_best_fit(
        &self,
        objective: &dyn PhaseObjective,
        levels: &Levels,
    ) -> [f64; 2] {
        [
            levels.pole_region(0, self.pole.fit(objective).point()),
            levels.length(0, self.length.fit(objective).inverse_length()),
        ]
    }

    /// Crowded at threshold, where δ₀ rises as a square root.
    fn curve_masses(&self) -> Vec<f64> {
        let (low, high) = (
            self.model.channel().pair().threshold(),
            self.bins.edges()[self.bins.len()],
        );
        let share = |i: u32| ((f64::from(i) + 0.1) / (f64::from(CURVE_POINTS) - 0.9)).powi(2);
        (0..CURVE_POINTS)
            .map(|i| low + (high - low) * share(i))
            .collect()
    }
}

impl Exclusion {
    pub(crate) fn calibrate(&mut self, tail: &Tail) {
        (self.p_value, self.is_bound) = (tail.p_value, tail.is_bound);
        (self.significance, self.significance_error) =
            (tail.significance(), tail.significance_error());
    }

    fn nominal(delta_chi2: f64, informative_bins: usize) -> Self {
        // With fewer than two phases, Δχ² does not have two degrees of freedom.
        let defined = |value: f64| {
            if informative_bins < 2 {
                f64::NAN
            } else {
                value
            }
        };
        Self {
            mass: LISTED_POLE.mass,
            width: LISTED_POLE.width,
            delta_chi2,
            p_value: defined((-0.5 * delta_chi2).exp()),
            significance: defined(nominal_significance(delta_chi2)),
            nominal_significance: defined(nominal_significance(delta_chi2)),
            significance_error: None,
            is_bound: false,
            median_delta_chi2: None,
        }
    }
}
