//! The fits of one analysis, set up once for a binning and used for data and toys alike.

use super::bin_table::near_model_deg;
use super::critical_values::{CriticalValues, Level};
use super::length::LengthFitter;
use super::pole::{Point, PoleFit, PoleFitter};
use super::profiled_pole::ProfiledPole;
use super::quantity::Quantity;
use super::result::{Exclusion, Least, LengthResult, PoleResult};
use super::scan::Profile;
use super::two_parameters::TwoParameters;
use crate::forms::couplings::Couplings;
use crate::forms::form::{Form, PoleForm};
use crate::forms::polynomial::Polynomial;
use crate::methods::objective::Objective;
use crate::response::binning::{Binning, Phasor};
use crate::stats::confidence::{nominal_significance, p_value_of};
use crate::stats::profile::Interval;
use semilep_core::error::Result;
use semilep_core::math::angles::modulo_pi;
use semilep_data::settings::{FormName, Reference, Settings};
use semilep_physics::Model;
use semilep_physics::kinematics::Pole;
use semilep_physics::poles::PoleRule;
use semilep_physics::s_wave::SWave;

/// The mass about which the forms are expanded.
pub(super) fn centre_of(binning: &Binning) -> f64 {
    0.5 * (binning.span().0 + binning.span().1)
}

/// A form's fit, with its number of parameters and its rule for the pole.
pub(super) fn pole_fitter(
    name: FormName,
    free: [bool; 2],
    binning: &Binning,
) -> (Box<dyn PoleFitter>, usize, PoleRule) {
    let (pair, centre) = (binning.pair, centre_of(binning));
    let two_terms = Polynomial::k_matrix(pair, centre);
    fn direct<F: PoleForm<2> + 'static>(
        form: F,
        binning: &Binning,
    ) -> (Box<dyn PoleFitter>, usize, PoleRule) {
        (Box::new(TwoParameters::new(form, binning)), 2, F::RULE)
    }
    fn profiled<F: PoleForm<N> + 'static, const N: usize>(
        form: F,
        simpler: Polynomial<2>,
        binning: &Binning,
    ) -> (Box<dyn PoleFitter>, usize, PoleRule) {
        let parameters = form
            .limits()
            .iter()
            .filter(|(low, high)| low < high)
            .count();
        (
            Box::new(ProfiledPole::new(form, simpler, binning)),
            parameters,
            F::RULE,
        )
    }
    match name {
        _ if free.contains(&true) => profiled(Couplings { two_terms, free }, two_terms, binning),
        FormName::KMatrix(3) => {
            profiled(Polynomial::<3>::k_matrix(pair, centre), two_terms, binning)
        }
        FormName::KMatrix(4) => {
            profiled(Polynomial::<4>::k_matrix(pair, centre), two_terms, binning)
        }
        FormName::KMatrix(5) => {
            profiled(Polynomial::<5>::k_matrix(pair, centre), two_terms, binning)
        }
        FormName::KMatrix(_) => direct(two_terms, binning),
        FormName::BreitWigner => direct(Polynomial::breit_wigner(pair, centre), binning),
    }
}

/// The fit of the form with one more term than `name`, unless there is none.
fn further_term_fitter(name: FormName, binning: &Binning) -> Option<Box<dyn PoleFitter>> {
    let FormName::KMatrix(terms) = name else {
        let (pair, centre) = (binning.pair, centre_of(binning));
        let form = Polynomial::<3>::breit_wigner(pair, centre);
        let simpler = Polynomial::breit_wigner(pair, centre);
        return Some(Box::new(ProfiledPole::new(form, simpler, binning)));
    };
    let next = FormName::KMatrix(terms + 1);
    FormName::ALL
        .contains(&next)
        .then(|| pole_fitter(next, [false; 2], binning).0)
}

/// The pole with its intervals.
pub(super) fn pole_result(
    fit: &dyn PoleFit,
    critical: &CriticalValues,
    informative: usize,
) -> PoleResult {
    let mut result = fit.best(informative);
    if let Some((mass, width)) = result.mass.zip(result.width) {
        // At threshold the pole's mass turns back, so its extreme need not lie on the edge.
        let reaching = |Interval { lower, upper }, value: f64| Interval {
            lower: lower.map(|end| end.min(value)),
            upper: upper.map(|end| end.max(value)),
        };
        let [masses, widths] = fit.intervals(critical);
        (result.mass_interval, result.width_interval) =
            (reaching(masses, mass), reaching(widths, width));
    }
    result
}

/// A fit's phases and Δχ², with the latter from an exact refit.
fn refined(
    objective: &dyn Objective,
    (phases, delta_chi2): (Vec<Phasor>, f64),
) -> (Vec<Phasor>, f64) {
    let refined = (delta_chi2 + objective.refinement(&phases)).max(0.0);
    (phases, refined)
}

/// The reference, as the fit sees it.
enum Tested {
    Pole(Point),
    Phases(Vec<Phasor>),
}

pub struct Fitter {
    pub binning: Binning,
    pub pole: Box<dyn PoleFitter>,
    /// Of the form with one more term.
    further_term: Option<Box<dyn PoleFitter>>,
    pub pole_rule: PoleRule,
    pub(super) length: LengthFitter<3>,
    pub reference: Reference,
    tested: Tested,
    parameters: usize,
}

/// What a toy study keeps of one toy's fits.
pub struct ToyFits {
    /// δ₀ and its error in degrees, on the branch nearest to the model's.
    pub phases: Vec<Option<(f64, f64)>>,
    pub pole: PoleResult,
    pub length: LengthResult,
    pub reference_delta_chi2: f64,
    /// Δχ² of the true pole, and whether the 68% region holds it.
    pub true_pole: (f64, bool),
}

impl Fitter {
    /// `model` is that of the `binning`.
    pub fn new(settings: &Settings, model: &Model, binning: &Binning) -> Result<Self> {
        let (pole, parameters, pole_rule) =
            pole_fitter(settings.form(), settings.free_couplings(), binning);
        let reference = settings.reference();
        let phases_of = |s_wave: &SWave| {
            let delta0 = binning
                .masses()
                .map(|mass| s_wave.production_amplitude(mass).arg());
            Tested::Phases(binning.phases_of(&delta0.collect::<Vec<_>>()))
        };
        let tested = match &reference {
            Reference::Pdg => phases_of(&SWave::pdg_breit_wigner(binning.pair)),
            Reference::Pole(tested) => Tested::Pole(pole.point_of(*tested)),
            Reference::Model(tested) => {
                let end = binning.span().1.max(tested.mass_range().1).to_string();
                let here =
                    tested.with(&[("channel", model.channel().name()), ("mass_max", &end)])?;
                phases_of(here.s_wave())
            }
        };
        let length = LengthFitter::new(binning);
        Ok(Self {
            binning: binning.clone(),
            pole,
            further_term: (settings.free_couplings() == [false; 2])
                .then(|| further_term_fitter(settings.form(), binning))
                .flatten(),
            pole_rule,
            length,
            reference,
            tested,
            parameters,
        })
    }

    /// The phases of the best fit under the reference, and its Δχ² from an exact refit.
    pub(super) fn under_reference(
        &self,
        fit: &dyn PoleFit,
        objective: &dyn Objective,
    ) -> (Vec<Phasor>, f64) {
        let held = match &self.tested {
            Tested::Pole(point) => fit.held_at(*point),
            Tested::Phases(phases) => (phases.clone(), objective.value(phases) - fit.chi2()),
        };
        refined(objective, held)
    }

    /// The same for data. The refit can change which of several minima is the lowest. Toys do without this
    /// search, which can only raise their Δχ², and so lower a significance.
    pub(super) fn data_under_reference(
        &self,
        fit: &dyn PoleFit,
        data: &dyn Objective,
    ) -> (Vec<Phasor>, f64) {
        // A minimum that is so many times higher does not become the lowest.
        const WITHIN_REACH: f64 = 2.0;
        let first = self.under_reference(fit, data);
        let Tested::Pole(point) = self.tested else {
            return first;
        };
        let (lowest, others) = (fit.delta_chi2(point), fit.minima_at(point).into_iter());
        others
            .filter(|(_, own)| (lowest + 0.01..WITHIN_REACH * lowest).contains(own))
            .map(|held| refined(data, held))
            .fold(
                first,
                |lowest, other| if other.1 < lowest.1 { other } else { lowest },
            )
    }

    /// The test statistic.
    pub fn reference_delta_chi2(&self, objective: &dyn Objective) -> f64 {
        self.under_reference(&*self.pole.fit(objective), objective)
            .1
    }

    /// The same for data.
    pub fn data_delta_chi2(&self, data: &dyn Objective) -> f64 {
        self.data_under_reference(&*self.pole.fit(data), data).1
    }

    /// Of the test statistic.
    fn degrees_of_freedom(&self) -> usize {
        match self.tested {
            Tested::Pole(_) => 2,
            Tested::Phases(_) => self.parameters,
        }
    }

    pub fn nominal_significance(&self, delta_chi2: f64) -> f64 {
        nominal_significance(delta_chi2, self.degrees_of_freedom())
    }

    /// The significance is that of the `least` Δχ², if a variation has a lower one. A fit that is not
    /// `determined` has none.
    pub(super) fn exclusion(
        &self,
        delta_chi2: f64,
        least: Option<Least>,
        determined: bool,
    ) -> Exclusion {
        let least = least.filter(|least| least.delta_chi2 < delta_chi2);
        let statistic = least.as_ref().map_or(delta_chi2, |least| least.delta_chi2);
        let statistic = if determined { statistic } else { f64::NAN };
        let pole: Option<Pole> = match &self.reference {
            Reference::Pdg => SWave::pdg_breit_wigner(self.binning.pair).pole(),
            Reference::Pole(pole) => Some(*pole),
            Reference::Model(model) => model.s_wave().pole_by(self.pole_rule),
        };
        Exclusion {
            name: self.reference.name(),
            mass: pole.map(|pole| pole.mass),
            width: pole.map(|pole| pole.width),
            delta_chi2,
            p_value: p_value_of(statistic, self.degrees_of_freedom()),
            significance: self.nominal_significance(statistic),
            nominal_significance: self.nominal_significance(statistic),
            significance_error: None,
            is_bound: false,
            median_delta_chi2: None,
            least,
            curve: Vec::new(),
        }
    }

    /// By how much one more term lowers χ², if the form can have one.
    pub(super) fn gain_of_further_term(&self, objective: &dyn Objective) -> Option<f64> {
        let further = self.further_term.as_ref()?.fit(objective).chi2();
        Some((self.pole.fit(objective).chi2() - further).max(0.0))
    }

    /// Fits the form that gives the `quantity`, and lends its profile to `read`.
    pub(super) fn with_profile<T>(
        &self,
        quantity: Quantity,
        objective: &dyn Objective,
        read: impl FnOnce(&dyn Profile) -> T,
    ) -> T {
        match quantity {
            Quantity::InverseLength => read(&self.length.fit(objective).profile()),
            Quantity::Mass | Quantity::Width => read(&*self.pole.fit(objective).profile(quantity)),
        }
    }

    /// What the bins show for the `fit`.
    pub fn phases_of(&self, fit: &dyn PoleFit) -> Vec<Phasor> {
        let delta0 = self.binning.masses().map(|mass| fit.delta0(mass));
        self.binning.phases_of(&Vec::from_iter(delta0))
    }

    /// The best mass and width of the pole, and 1/a; NaN where the fit gives none.
    pub fn quantities(&self, objective: &dyn Objective, informative_bins: usize) -> [f64; 3] {
        let pole = self.pole.fit(objective).best(informative_bins);
        let [mass, width] = [pole.mass, pole.width].map(|value| value.unwrap_or(f64::NAN));
        [mass, width, self.inverse_length(objective)]
    }

    /// The best 1/a, in 1/fm.
    pub fn inverse_length(&self, objective: &dyn Objective) -> f64 {
        self.length.fit(objective).inverse_length()
    }

    /// The reference's δ₀ in degrees at these `masses`. That of a pole is drawn as a K matrix of two terms.
    pub(super) fn reference_curve(&self, masses: &[f64]) -> Vec<[f64; 2]> {
        let (pair, mut phase) = (self.binning.pair, 0.0);
        let (pdg, two_terms) = (
            SWave::pdg_breit_wigner(pair),
            Polynomial::<2>::k_matrix(pair, centre_of(&self.binning)),
        );
        let point = |&mass: &f64| {
            let delta0 = match &self.reference {
                Reference::Pdg => pdg.production_amplitude(mass).arg(),
                Reference::Pole(pole) => {
                    two_terms.delta0(mass, &two_terms.with_pole(*pole, &[0.0; 2]))
                }
                Reference::Model(model) => model.s_wave().production_amplitude(mass).arg(),
            };
            delta0.is_finite().then(|| {
                phase += modulo_pi(delta0 - phase);
                [mass, phase.to_degrees()]
            })
        };
        masses.iter().filter_map(point).collect()
    }

    /// The fits and intervals of an analysis, without its contours and curves.
    pub fn fit_toy(
        &self,
        objective: &dyn Objective,
        critical: &CriticalValues,
        truth: Point,
    ) -> ToyFits {
        let estimates = objective.estimates();
        let informative = estimates.iter().flatten().count();
        let fit = self.pole.fit(objective);
        let at_truth = fit.delta_chi2(truth);
        ToyFits {
            phases: near_model_deg(&self.binning, &estimates),
            pole: pole_result(&*fit, critical, informative),
            length: self
                .length
                .fit(objective)
                .result(critical, informative, &[]),
            reference_delta_chi2: self.under_reference(&*fit, objective).1,
            true_pole: (
                at_truth,
                at_truth <= critical.pole_region(Level::OneSigma, || self.pole.coordinates(truth)),
            ),
        }
    }
}
