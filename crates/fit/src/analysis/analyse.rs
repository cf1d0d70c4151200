//! The whole analysis of an experiment, with real or with expected data.

use super::bin_table::{bin_results, is_gaussian, phase_covariance};
use super::calibration::Calibration;
use super::critical_values::{CriticalValues, Level};
use super::fitter::{Fitter, pole_result};
use super::length::LengthFitter;
use super::profiles::profiles;
use super::quantity::Quantity;
use super::result::{CalibrationNote, FitResult, FurtherTerm, Least};
use super::samples::{folded_asymmetries, goodness, overlays, sample_result};
use super::shape::with_fitted_shape;
use super::soundness::{refuse_empty_intervals, refuse_negative_chi2};
use super::{checks, comparison, warnings};
use semilep_core::error::{Error, Result};

use crate::methods::CombinedFit;
use crate::methods::diagnostics::Goodness;
use crate::methods::directions::{Derivatives, Directions, blocks};
use crate::methods::objective::{Objective, PhaseEstimate};
use semilep_core::math::lanes::WIDTH;
use semilep_core::observer::Observer;

use crate::response::binning::{Binning, Phasor};
use crate::stats::confidence::{CONFIDENCE_68, CONFIDENCE_95, p_value_of, quantile};
use semilep_data::settings::Settings;

/// What an analysis computes besides its fits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Extent {
    /// Projections only where the bare model cannot stand in for them.
    #[default]
    Usual,
    /// Projections and profiles.
    Whole,
    /// Projections, but no toys of the reference, whose number would betray its significance.
    Blind,
}

/// Is called with the nominal fit and its goodness, once that has passed its checks. It may fit variations,
/// and return the one that excludes the reference least.
pub type Vary<'a> = dyn FnMut(&CombinedFit, Option<Goodness>) -> Result<Option<Least>> + Send + 'a;

pub fn analyse(
    experiment: &CombinedFit,
    settings: &Settings,
    observer: &dyn Observer,
) -> Result<FitResult> {
    Ok(analyse_to(
        Extent::Usual,
        experiment,
        settings,
        &mut |_, _| Ok(None),
        observer,
    )?
    .0)
}

/// For expected data a calibrated significance is the median over toys. No warning is announced, and
/// toys run on the current thread pool. It also returns the experiment with the fitted shape.
pub fn analyse_to(
    extent: Extent,
    experiment: &CombinedFit,
    settings: &Settings,
    vary: &mut Vary<'_>,
    observer: &dyn Observer,
) -> Result<(FitResult, CombinedFit)> {
    let (first, binning) = (&experiment.first().sample, experiment.binning());
    let fitter = Fitter::new(settings, &first.model, binning)?;
    let reshaped = with_fitted_shape(experiment, &fitter)?;
    let experiment = reshaped.as_ref().unwrap_or(experiment);
    let objective = &Interruptible(&*experiment.observed, observer);
    let estimates = objective.estimates();
    let findings = experiment.diagnostics();
    let is_bare = extent == Extent::Usual
        && !experiment.method.capabilities().fits_waves()
        && experiment.first().response.is_ideal();
    let overlays = if is_bare || !first.has_data() || first.likelihoods().is_some() {
        Vec::new()
    } else {
        overlays(experiment, &estimates, observer)?
    };
    let mut log = checks::after_fit(experiment, &findings, &overlays, &settings.allow)?;
    let informative = estimates.iter().flatten().count();
    let (fit, length) = (fitter.pole.fit(objective), fitter.length.fit(objective));
    let determined = !fit.best(informative).fit.is_undetermined();

    refuse_negative_chi2(fit.chi2())?;
    let inelastic = checks::inelastic_bins(experiment, &estimates, fit.best(informative).fit);
    log.admit_symptoms(Vec::from_iter(inelastic), &settings.allow)?;
    let quality = fit.best(informative).fit;
    let of_form = quality
        .ndf
        .filter(|_| determined)
        .and_then(|ndf| Goodness::new(quality.chi2, ndf));
    let goodness_of_fit = goodness(&findings).or(of_form).filter(|_| first.has_data());
    let least = vary(experiment, goodness_of_fit)?;
    let mut reference = fitter.exclusion(
        fitter.data_under_reference(&*fit, objective).1,
        least,
        determined,
    );
    let mut further_term = fitter
        .gain_of_further_term(objective)
        .filter(|_| determined && informative > fit.best(informative).fit.parameters)
        .map(|delta_chi2| FurtherTerm {
            delta_chi2,
            p_value: p_value_of(delta_chi2, 1),
            is_bound: false,
        });

    let (mut critical, mut note) = (CriticalValues::default(), None);
    if let Some(calibration) =
        Calibration::new(experiment, &fitter, settings, observer)?.filter(|_| determined)
    {
        let median = || Ok(quantile(&calibration.under_model()?, 0.5));
        reference.median_delta_chi2 = (!first.has_data()).then(median).transpose()?;
        let tail;
        (critical, tail) = calibration.run(if extent == Extent::Blind {
            0.0
        } else {
            let least = reference.least.as_ref().map(|least| least.delta_chi2);
            reference
                .median_delta_chi2
                .or(least)
                .unwrap_or(reference.delta_chi2)
        })?;
        reference.calibrate(&tail);
        if let Some(test) = further_term.as_mut().filter(|_| first.has_data()) {
            let tail = calibration.further_term_tail(&fitter.phases_of(&*fit), test.delta_chi2)?;
            (test.p_value, test.is_bound) = (tail.p_value, tail.is_bound);
        }
        let [mass, width, inverse_length] = Quantity::ALL.map(|quantity| {
            let best = fitter.with_profile(quantity, objective, |profile| profile.best_value());
            critical.interval(quantity, Level::OneSigma, best)
        });
        note = Some(CalibrationNote {
            precise: calibration.is_precise,
            toys_per_point: calibration.toys,
            seed: settings.seed(),
            pole_delta_chi2_68: critical
                .pole_region(Level::OneSigma, || fitter.pole.coordinates(fit.point())),
            mass_delta_chi2_68: mass,
            width_delta_chi2_68: width,
            scattering_length_delta_chi2_68: inverse_length,
            nuisance_parameters: calibration.nuisance_parameters(),
        });
    }

    let masses = curve_masses(binning);
    reference.curve = fitter.reference_curve(&masses);
    let mut pole = pole_result(&*fit, &critical, informative);
    if determined {
        let contour = |(level, confidence)| {
            fit.contour(
                &|point| critical.pole_region(level, || fitter.pole.coordinates(point)),
                confidence,
            )
        };
        pole.contours = [
            (Level::OneSigma, CONFIDENCE_68),
            (Level::Wider, CONFIDENCE_95),
        ]
        .into_iter()
        .filter_map(contour)
        .collect();
        pole.curve = fit.curve(&masses);
    }
    let of_sample =
        |(index, dataset)| sample_result(dataset, &findings[index], overlays.get(index));
    let samples: Vec<_> = experiment
        .datasets
        .iter()
        .enumerate()
        .map(of_sample)
        .collect();
    let own = (settings.free_couplings() == [false; 2]).then_some(&*fit);
    let forms = comparison::forms(settings.form(), own, binning, objective, informative);
    let plain = LengthFitter::<2>::new(binning).fit(objective).result(
        &CriticalValues::default(),
        informative,
        &masses,
    );
    let mut analysis = FitResult {
        method: experiment.method,
        form: settings.form(),
        events: samples[0].events,
        effective_events: samples[0].effective_events,
        covariance: first.counts.errors.clone(),
        bins: bin_results(
            binning,
            determined.then_some(&|mass| fit.delta0(mass)),
            &estimates,
            &first.counts,
        ),
        phase_covariance: phase_covariance(objective, &estimates),
        statistical_phase_covariance: Vec::new(),
        statistical_intervals: Default::default(),
        nuisances: Vec::new(),
        fractions: experiment.fractions().with_phase_errors(
            estimates
                .iter()
                .map(|phase| Some(phase.as_ref()?.error.to_degrees())),
        ),
        likelihood_file: None,
        pole,
        form_notes: comparison::notes(&forms),
        forms,
        further_term,
        scattering_length: length.result(&critical, informative, &masses),
        plain_effective_range: plain,
        reference,
        calibration: note,
        likelihood: samples[0].likelihood.clone(),
        second_channel: samples.get(1).cloned(),
        input: samples[0].input.clone(),
        samples,
        goodness_of_fit,
        correlations: findings
            .iter()
            .filter_map(|own| own.correlations.clone())
            .collect(),
        constraints: findings
            .iter()
            .flat_map(|own| own.constraints.clone())
            .collect(),
        profiles: None,
        provenance: None,
        allowed_checks: log.allowed,
        warnings: Vec::new(),
        blind_warnings: Vec::new(),
        folded_asymmetries: folded_asymmetries(experiment.first(), overlays.first()),
        has_gaussian_phases: is_gaussian(&estimates),
        recipe: Vec::new(),
        style: settings.style(),
        model: first.model.clone(),
    };
    analysis.split_errors(experiment, &fitter, &critical);
    analysis.likelihood_file = (extent != Extent::Blind)
        .then(|| analysis.publication(experiment))
        .flatten();
    analysis.add_published_shifts(experiment, &fitter);
    analysis.profiles = (extent == Extent::Whole).then(|| profiles(&analysis, &fitter, objective));
    let of_samples = warnings::about_samples(&analysis, experiment, &findings, reshaped.is_some());
    analysis.blind_warnings = [log.warnings, of_samples, warnings::about_fits(&analysis)].concat();
    analysis.warnings = [
        analysis.blind_warnings.clone(),
        warnings::about_values(&analysis),
    ]
    .concat();
    if observer.should_stop() {
        return Err(Error::Interrupted);
    }
    refuse_empty_intervals(&analysis)?;
    Ok((analysis, experiment.clone()))
}

/// Crowded at threshold, where δ₀ rises as a square root.
fn curve_masses(binning: &Binning) -> Vec<f64> {
    const POINTS: u32 = 48;
    let (low, high) = (binning.pair.threshold(), binning.span().1);
    let share = |i: u32| ((f64::from(i) + 0.1) / (f64::from(POINTS) - 0.9)).powi(2);
    (0..POINTS).map(|i| low + (high - low) * share(i)).collect()
}

/// Infinite once the observer wants to stop, which ends every fit at its first step.
struct Interruptible<'a>(&'a dyn Objective, &'a dyn Observer);

impl Objective for Interruptible<'_> {
    fn value(&self, phases: &[Phasor]) -> f64 {
        if self.1.should_stop() {
            f64::INFINITY
        } else {
            self.0.value(phases)
        }
    }

    fn expand(&self, phases: &[Phasor], gradient: &mut [f64], curvature: &mut [f64]) -> f64 {
        if self.1.should_stop() {
            f64::INFINITY
        } else {
            self.0.expand(phases, gradient, curvature)
        }
    }

    fn values_in_lanes(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        if self.1.should_stop() {
            values.fill(f64::INFINITY);
        } else {
            self.0.values_in_lanes(bins, points, values);
        }
    }

    fn rough_values(&self, bins: usize, points: &[Directions], values: &mut [f64]) {
        // A few at a time, since with many correlated bins a whole grid takes seconds.
        let batches = points.chunks(WIDTH * blocks(bins));
        for (points, values) in batches.zip(values.chunks_mut(WIDTH)) {
            if self.1.should_stop() {
                values.fill(f64::INFINITY);
            } else {
                self.0.rough_values(bins, points, values);
            }
        }
    }

    fn expand_in_lanes(
        &self,
        bins: usize,
        point: &[Directions],
        derivatives: Derivatives<'_>,
    ) -> f64 {
        if self.1.should_stop() {
            f64::INFINITY
        } else {
            self.0.expand_in_lanes(bins, point, derivatives)
        }
    }

    fn refinement(&self, phases: &[Phasor]) -> f64 {
        self.0.refinement(phases)
    }

    fn couples_bins(&self) -> bool {
        self.0.couples_bins()
    }

    fn estimates(&self) -> Vec<Option<PhaseEstimate>> {
        self.0.estimates()
    }

    fn degrees_of_freedom(&self) -> Option<usize> {
        self.0.degrees_of_freedom()
    }
}
