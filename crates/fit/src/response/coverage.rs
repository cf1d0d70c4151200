//! Where the data have events and the fit has next to none, or the reverse, as after a cut on only one.
//!
//! The fit's own cells are blind to that: they sort events by the waves' ratio, and are merged wherever
//! the simulation is sparse. So this looks at the variables on which analysts cut.

use super::cells::Histogram;
use semilep_core::events::{Event, MassBins};
use semilep_physics::Model;
use std::f64::consts::TAU;
use std::ops::Range;

const STEPS: usize = 60;
const NAMES: [&str; 7] = [
    "q² in GeV²",
    "the Dπ mass in GeV",
    "cosθ",
    "cosθℓ",
    "χ",
    "the pion's momentum in the B frame, in GeV,",
    "the lepton's momentum in the B frame, in GeV,",
];
/// The places that these histograms take.
pub(super) const LENGTH: usize = NAMES.len() * STEPS;
/// The data must differ from the fit by more than this factor, which no imperfect model explains.
const FACTOR: f64 = 2.0;
/// Of −2 ln of the likelihood ratio against that factor. By Chernoff's bound, a range that is at the
/// factor passes this with less than 1e-6, and one that agrees with the fit far more rarely still.
const THRESHOLD: f64 = 28.0;
/// Of all events. Fewer, as in a resolution's far tail, do not move a result.
const HARMFUL_SHARE: f64 = 0.005;
/// A yield that is fitted may be wrong by this many times the root of all events.
const YIELD_SLACK: f64 = 5.0;

/// The range of each variable. Events beyond it count in the outer steps.
fn ranges(bins: &MassBins) -> [(f64, f64); 7] {
    let masses = (bins.edges()[0], bins.edges()[bins.len()]);
    [
        (0.0, 10.8),
        masses,
        (-1.0, 1.0),
        (-1.0, 1.0),
        (0.0, TAU),
        (0.0, 0.9),
        (0.0, 2.4),
    ]
}

/// An event's place in the histogram of each variable.
pub(super) fn places(model: &Model, bins: &MassBins, event: &Event) -> [usize; 7] {
    // A simulation that has only true values cannot follow the data out of phase space.
    let (q2, m_dpi) = model.nearest_physical(event.q2, event.m_dpi);
    let [pion, lepton] = model
        .squared_momenta(&Event {
            q2,
            m_dpi,
            ..*event
        })
        .map(f64::sqrt);
    let (values, ranges) = (
        [
            q2,
            m_dpi,
            event.cos_theta,
            event.cos_theta_l,
            event.chi,
            pion,
            lepton,
        ],
        ranges(bins),
    );
    std::array::from_fn(|variable| {
        let (low, high) = ranges[variable];
        let step = (STEPS as f64 * (values[variable] - low) / (high - low)) as usize;
        variable * STEPS + step.min(STEPS - 1)
    })
}

/// Histograms that end with the [`LENGTH`] places of [`places`].
pub(super) struct Comparison<'a> {
    pub(super) data: &'a Histogram,
    /// The signal and the backgrounds, as fitted.
    pub(super) components: Vec<&'a Histogram>,
    /// The backgrounds whose yields the fit determines, at any scale.
    pub(super) fitted_backgrounds: &'a [Histogram],
}

/// Σw and Σw² in some of the places.
fn sums(histogram: &Histogram, places: &Range<usize>) -> (f64, f64) {
    let sum = |all: &[f64]| all[all.len() - LENGTH..][places.clone()].iter().sum();
    (sum(&histogram.weights), sum(&histogram.squares))
}

/// −2 ln of the likelihood ratio for two counts to have one mean. Each is a sum of weights, with the weight of one event.
fn difference(counts: [(f64, f64); 2]) -> f64 {
    let entries = counts.map(|(sum, unit)| sum / unit);
    let mean = (entries[0] + entries[1]) / (counts[0].1.recip() + counts[1].1.recip());
    let term = |((sum, _), entries): (&(f64, f64), f64)| {
        if entries > 0.0 {
            2.0 * entries * (sum / mean).ln()
        } else {
            0.0
        }
    };
    counts.iter().zip(entries).map(term).sum()
}

impl Comparison<'_> {
    /// The range of one variable in which data and fit differ most, in words, if that is no accident.
    ///
    /// The words give no counts, since a blinded result hides how the events are distributed.
    pub(super) fn mismatch(&self, bins: &MassBins) -> Option<String> {
        let whole = 0..STEPS;
        let unit_of = |histogram: &Histogram| {
            let (weights, squares) = sums(histogram, &whole);
            if weights > 0.0 {
                squares / weights
            } else {
                0.0
            }
        };
        let (events, data_unit) = (sums(self.data, &whole).0, unit_of(self.data));
        // Where a small sample has no event, it still allows for a few times the weight of one.
        let fit_unit = self
            .components
            .iter()
            .map(|part| unit_of(part))
            .fold(1e-9, f64::max);
        let slack_per_weight =
            |background| YIELD_SLACK * (events * data_unit).sqrt() / sums(background, &whole).0;
        let slacks = Vec::from_iter(self.fitted_backgrounds.iter().map(slack_per_weight));
        let test = |places: Range<usize>| {
            let (seen, seen_squares) = sums(self.data, &places);
            let parts = self.components.iter().map(|part| sums(part, &places));
            let (fit, fit_squares) =
                parts.fold((0.0, 0.0), |all, part| (all.0 + part.0, all.1 + part.1));
            let of_backgrounds = self.fitted_backgrounds.iter().zip(&slacks);
            let slack: f64 = of_backgrounds
                .map(|(part, slack)| (slack * sums(part, &places).0).max(0.0))
                .sum();
            let (seen, fit) = (seen.max(0.0), fit.max(0.0));
            let is_excess = seen > fit;
            let (factor, limit) = if is_excess {
                (FACTOR, fit + slack)
            } else {
                (FACTOR.recip(), fit - slack)
            };
            let is_beyond = if is_excess {
                seen > factor * limit
            } else {
                seen < factor * limit
            };
            (is_beyond && (seen - fit).abs() > HARMFUL_SHARE * events).then(|| {
                let larger = seen.max(fit);
                let units = [
                    data_unit.max(seen_squares / larger),
                    fit_unit.max(fit_squares / fit.max(fit_unit)),
                ];
                (
                    difference([(seen, units[0]), (factor * limit, factor * units[1])]),
                    is_excess,
                    places,
                )
            })
        };
        let windows = (0..LENGTH)
            .flat_map(|start| (start + 1..=(start / STEPS + 1) * STEPS).map(move |end| start..end));
        let found = windows
            .filter_map(test)
            .filter(|(statistic, ..)| *statistic > THRESHOLD);
        let (_, is_excess, places) = found.max_by(|a, b| a.0.total_cmp(&b.0))?;
        let variable = places.start / STEPS;
        let (low, high) = ranges(bins)[variable];
        let steps = [places.start, places.end].map(|place| place - variable * STEPS);
        let [from, to] = steps.map(|step| low + (high - low) * step as f64 / STEPS as f64);
        let range = match steps {
            [0, _] => format!("below {to:.3}"),
            [_, STEPS] => format!("above {from:.3}"),
            _ => format!("between {from:.3} and {to:.3}"),
        };
        let (more, fewer) = ("the data", "the simulation and the backgrounds");
        let (more, fewer) = if is_excess {
            (more, fewer)
        } else {
            (fewer, more)
        };
        Some(format!(
            "where {} is {range}, {more} have events of which {fewer} have few or none",
            NAMES[variable]
        ))
    }
}
