//! Sums a generator's events in one pass, and gives the density that they show.

use super::basis::{ANGULAR, Basis, DEGREES, angular};
use super::masses::{MassHistogram, MassSums};
use super::smoothing::{Measured, smoothed};
use crate::checks::Alarm;
use crate::ntuple::{EventSource, InputSummary};
use crate::samples::thinned::Thinned;
use semilep_core::error::{Error, Result};
use semilep_core::events::Event;
use semilep_core::observer::Observer;
use semilep_physics::Model;

/// The slices are even in √(M − threshold). They are 25 MeV wide at 2.26 GeV.
const SLICES: usize = 64;
const SLICE_WIDTH: f64 = 0.025;
/// In GeV. The D* peak is a slice of its own, since its angles are unlike those beside it.
const PEAK_REACH: f64 = 0.002;
/// The share of its mean below which the expansion is too uncertain to divide by.
const SMALL: f64 = 0.06;
/// So many events of each slice are kept, to be compared with the estimate.
const KEPT: usize = 8192;
/// A slice's variances are drawn towards those of phase space, as if it had this many events more.
const BORROWED_EVENTS: f64 = 10.0;

type Coefficients = [[f64; DEGREES]; ANGULAR];

#[derive(Clone)]
struct Slice {
    /// Σwφ and Σw²φ² of each function.
    sums: Coefficients,
    squares: Coefficients,
    /// Σ|w| and Σ|w| √(M − threshold).
    centre: [f64; 2],
    events: Thinned<(Event, f64)>,
}

impl Slice {
    fn add(&mut self, basis: &Basis, event: Event, root: f64, weight: f64) {
        let polynomials = basis.polynomials(basis.psi(&event));
        let rows = self.sums.iter_mut().zip(&mut self.squares);
        for ((sums, squares), of_angles) in rows.zip(angular(&event)) {
            for degree in 0..DEGREES {
                let term = weight * of_angles * polynomials[degree];
                sums[degree] += term;
                squares[degree] += term * term;
            }
        }
        self.centre = [
            self.centre[0] + weight.abs(),
            self.centre[1] + weight.abs() * root,
        ];
        self.events.push((event, weight));
    }

    fn has_events(&self) -> bool {
        self.sums[0][0] > 0.0
    }

    fn coefficient(&self, function: usize, degree: usize) -> Measured {
        let (total, square) = (
            self.sums[0][0],
            self.squares[0][0] / self.events.offered as f64,
        );
        let variance = (self.squares[function][degree] + BORROWED_EVENTS * square) / total.powi(2);
        (self.sums[function][degree] / total, variance)
    }
}

/// The expansion over a run of slices.
struct Expansion {
    /// Each slice's mean √(M − threshold).
    centres: Vec<f64>,
    /// The function and the degree of each coefficient that is not zero, with its value in each slice.
    terms: Vec<(usize, usize, Vec<f64>)>,
}

impl Expansion {
    fn of(slices: &[Slice]) -> Self {
        let slices = Vec::from_iter(slices.iter().filter(|slice| slice.has_events()));
        let term = |index: usize| {
            let (function, degree) = (index / DEGREES, index % DEGREES);
            let measured = slices
                .iter()
                .map(|slice| slice.coefficient(function, degree));
            Some((function, degree, smoothed(&Vec::from_iter(measured))?))
        };
        Self {
            centres: slices
                .iter()
                .map(|slice| slice.centre[1] / slice.centre[0])
                .collect(),
            terms: (1..ANGULAR * DEGREES).filter_map(term).collect(),
        }
    }

    fn at(&self, root: f64, of_angles: &[f64], polynomials: &[f64]) -> f64 {
        let Some(last) = self.centres.len().checked_sub(1) else {
            return 1.0;
        };
        let next = self.centres.partition_point(|centre| *centre < root);
        let (below, above) = (next.saturating_sub(1), next.min(last));
        let span = self.centres[above] - self.centres[below];
        let share = if span > 0.0 {
            (root - self.centres[below]) / span
        } else {
            0.0
        };
        let term = |(function, degree, values): &(usize, usize, Vec<f64>)| {
            (values[below] + share * (values[above] - values[below]))
                * of_angles[*function]
                * polynomials[*degree]
        };
        1.0 + self.terms.iter().map(term).sum::<f64>()
    }
}

/// The estimate at one point. The densities are of the probability in the five variables, in GeV⁻³.
#[derive(Clone, Copy)]
pub(crate) struct Local {
    /// Never zero: what a weight divides by.
    pub(crate) density: f64,
    /// Without the floors: what the sample shows.
    pub(crate) found: f64,
    /// The density in q² and the angles, over that of phase space.
    pub(crate) shape: f64,
}

pub(crate) struct Estimate {
    pub(super) basis: Basis,
    masses: MassHistogram,
    /// Beside the D* peak, and in it.
    expansions: [Expansion; 2],
    /// Some of the events, each with the weight that it stands for.
    pub(super) kept: Vec<(Event, f64)>,
    pub(crate) read: InputSummary,
}

/// What a weight divides by in place of a `shape`. Below [`SMALL`] the weight is linear in the shape, and so stays
/// finite. Near a zero all small shapes take equal volumes, so a plain floor would lose half of that region's
/// rate. With this slope the larger of them make up for the smaller.
fn tempered(shape: f64) -> f64 {
    match shape < SMALL {
        true => SMALL / (4.0 - 3.0 * shape.max(0.0) / SMALL),
        false => shape,
    }
}

fn root_of(model: &Model, mass: f64) -> f64 {
    (mass - model.channel().pair().threshold()).max(0.0).sqrt()
}

fn is_in_peak(model: &Model, mass: f64) -> bool {
    let peak = model.channel().d_star_mass();
    peak > model.channel().pair().threshold() && (mass - peak).abs() < PEAK_REACH
}

impl Estimate {
    pub(super) fn of(source: &EventSource, model: &Model, observer: &dyn Observer) -> Result<Self> {
        let (basis, mut masses) = (Basis::new(model), MassSums::new());
        let empty = Slice {
            sums: [[0.0; DEGREES]; ANGULAR],
            squares: [[0.0; DEGREES]; ANGULAR],
            centre: [0.0; 2],
            events: Thinned::new(KEPT),
        };
        let mut slices = vec![empty; SLICES + 1];
        let read = source.for_each_chunk(observer, |events| {
            for (event, weight) in events.weighted() {
                let (q2, m_dpi) = model.nearest_physical(event.q2, event.m_dpi);
                let root = root_of(model, m_dpi);
                let slice = match is_in_peak(model, m_dpi) {
                    true => SLICES,
                    false => ((root / SLICE_WIDTH) as usize).min(SLICES - 1),
                };
                masses.add(root, weight);
                slices[slice].add(&basis, Event { q2, m_dpi, ..event }, root, weight);
            }
            Ok(())
        })?;
        let masses = masses.histogram();
        if !masses.effective_events().is_normal() {
            return Err(Error::input(
                "the generator-level sample has no events, or its weights add up to zero or less",
            ));
        }
        let expansions = [&slices[..SLICES], &slices[SLICES..]].map(Expansion::of);
        let kept = slices.into_iter().flat_map(|Slice { events, .. }| {
            let stands_for = events.offered as f64 / events.kept.len() as f64;
            events
                .kept
                .into_iter()
                .map(move |(event, weight)| (event, weight * stands_for))
        });
        Ok(Self {
            basis,
            masses,
            expansions,
            kept: kept.collect(),
            read,
        })
    }

    pub(super) fn is_of(&self, model: &Model) -> bool {
        self.basis.model.is_same_decay(model)
    }

    /// At a physical point.
    pub(crate) fn at(&self, event: &Event) -> Local {
        let (model, psi) = (&self.basis.model, self.basis.psi(event));
        let root = root_of(model, event.m_dpi);
        let expansion = &self.expansions[usize::from(is_in_peak(model, event.m_dpi))];
        let shape = expansion.at(root, &angular(event), &self.basis.polynomials(psi));
        let ([found, floored], flat) = (
            self.masses.density(root),
            self.basis.density(psi, event.m_dpi),
        );
        Local {
            density: floored * flat * tempered(shape),
            found: found * flat * shape.max(0.0),
            shape,
        }
    }

    /// The share of the events within a range of masses.
    pub(crate) fn share(&self, (low, high): (f64, f64)) -> f64 {
        self.masses
            .share([low, high].map(|mass| root_of(&self.basis.model, mass)))
    }

    /// The number of unweighted events that those within a range of masses are worth.
    pub(crate) fn events(&self, masses: (f64, f64)) -> f64 {
        self.share(masses) * self.masses.effective_events()
    }

    pub(super) fn terms(&self) -> usize {
        self.expansions.iter().map(|part| part.terms.len()).sum()
    }

    /// Quasi-random points within a range of masses above threshold, each with the volume that it stands for.
    pub(crate) fn points(
        &self,
        (low, high): (f64, f64),
        count: usize,
    ) -> impl Iterator<Item = (Event, f64)> {
        let threshold = self.basis.model.channel().pair().threshold();
        let [start, end] = [low, high].map(|mass| root_of(&self.basis.model, mass));
        (0..count).map(move |index| {
            let [others @ .., mass] =
                semilep_core::math::quadrature::halton(index + 1, [2, 3, 5, 7, 11]);
            let root = start + (end - start) * mass;
            let (event, volume) = self.basis.event_at(threshold + root * root, others);
            (event, volume * 2.0 * root * (end - start) / count as f64)
        })
    }

    /// The mistakes that reading its events has shown.
    pub(crate) fn alarms(&self) -> impl Iterator<Item = Alarm> {
        self.read
            .alarms()
            .iter()
            .map(|alarm| alarm.clone().within("the generator-level sample"))
    }
}
