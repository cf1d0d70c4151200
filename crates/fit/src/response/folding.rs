//! Templates: what each term of the rate in each bin of true mass gives in each reconstructed cell.
//!
//! The rate is bilinear in the waves. So Σ w t(x)/g(x), over simulated events of weight w that were
//! generated with the density g, is exact for any term t, with the efficiency, the resolution and the
//! migration between bins in it.

use super::amplitudes::Amplitudes;
use super::background_template::BackgroundSums;
use super::candidates::{Candidate, Cause, SimulatedBackground};
use super::cells::{Cells, Entries, FineBinning};
use super::jackknife::part_of;
use super::shape::Shape;
use super::waves::parameter::{D_SIZE, P_SIZE, S_SIZE};
use super::waves::{NormalisationIntegrals, Parameters, Terms, Waves, terms_of};
use nalgebra::{Matrix2, SMatrix};
use semilep_core::events::Events;
use std::collections::BTreeMap;
use std::sync::Arc;

type Square = SMatrix<f64, 8, 8>;

/// The most mass bins. The memory of the templates grows with their square where the resolution is wider than a bin.
pub(crate) const MOST_BINS: usize = 40;
/// The most mass bins times slices of a discriminant. Summing a simulation then takes about 200 MB.
pub(crate) const MOST_SLICED_BINS: usize = 200;

/// Templates are kept in steps of true mass, so that the S wave's shape can change without a second
/// pass over the files. Beyond the outer bins the steps go on for as far again, twice.
const STEPS_PER_BIN: f64 = 8.0;
const FARTHEST_STEP: f64 = 3.0 * STEPS_PER_BIN;

/// The sums of one bin or step of true mass in one cell.
#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    pub(crate) norm: NormalisationIntegrals,
    /// Σ t tᵀ of the events' [`Terms`](super::waves::Terms), which gives the simulation's own variance.
    pub(crate) squares: Square,
    /// What the events of negative weight give to the norm's products, if there are any.
    negative: Option<Box<Square>>,
}

impl Template {
    /// `volume` is w/g(x), the phase space that the event stands for.
    fn of_event(volume: f64, waves: &[Waves]) -> Self {
        let (mut norm, terms) = (NormalisationIntegrals::default(), terms_of(waves) * volume);
        norm.add(volume, waves);
        Self {
            negative: (volume < 0.0).then(|| Box::new(norm.products)),
            norm,
            squares: terms * terms.transpose(),
        }
    }

    fn add(&mut self, other: &Self) {
        self.norm.products += other.norm.products;
        self.squares += other.squares;
        if let Some(negative) = &other.negative {
            **self.negative.get_or_insert_default() += **negative;
        }
    }

    /// With negative weights some waves could give a negative rate. This replaces the norm's products by
    /// those of the positive events, scaled to the same rate of the `model`'s waves without their
    /// interference, or to that rate's error if it is larger. It returns what the raw products have more.
    pub(crate) fn make_positive(&mut self, model: &Parameters) -> Option<Square> {
        let raw = self.norm.products;
        let mut sizes = Terms::zeros();
        for wave in [P_SIZE, S_SIZE, D_SIZE] {
            sizes[wave] = model[wave].powi(2);
        }
        let rate = self.norm.terms(model).dot(&sizes);
        let error = (self.squares * sizes).dot(&sizes).sqrt();
        self.norm.products -= *self.negative.take()?;
        let positive_rate = self.norm.terms(model).dot(&sizes);
        if positive_rate > rate.max(error) {
            self.norm.products *= rate.max(error) / positive_rate;
        }
        Some(raw - self.norm.products)
    }
}

/// For each bin of true mass, its template in each cell that it reaches.
pub(crate) type SignalTemplates = Vec<BTreeMap<usize, Template>>;

/// Templates by their bin of true mass, a slice of that bin's events, and their cell.
type Sliced<Slice> = BTreeMap<(usize, Slice, usize), Template>;

/// Sums templates of the finest cells into `cells`.
fn merged<Slice: Ord>(finest: Sliced<Slice>, cells: &Cells) -> Sliced<Slice> {
    let mut merged = Sliced::new();
    for ((bin, slice, cell), template) in finest {
        let key = (bin, slice, cells.of_finest[cell]);
        merged.entry(key).or_default().add(&template);
    }
    merged
}

/// A sample's simulation, summed.
#[derive(Clone, Debug)]
pub(crate) struct Folding {
    pub(crate) cells: Arc<Cells>,
    /// The events by steps of true mass.
    steps: Sliced<i32>,
    /// The same events by parts of the jackknife, if the fit is to measure their noise.
    parts: Option<Sliced<usize>>,
    /// The range of each bin in √(M − threshold).
    roots: Vec<(f64, f64)>,
    pub(crate) simulated_backgrounds: BTreeMap<SimulatedBackground, BackgroundSums>,
    /// The sum of the signal's weights, as simulated.
    pub(crate) signal_weight: f64,
    /// The number of signal events that are reconstructed in each mass bin.
    pub(crate) entries: Vec<u64>,
    /// Among those events: the highest true mass, and whether any has another reconstructed one.
    pub(crate) heaviest: f64,
    pub(crate) has_mass_resolution: bool,
}

/// Sums candidates in the finest cells, in flat memory.
pub(super) struct TemplateBuilder<'a> {
    amplitudes: &'a Amplitudes,
    /// Until the end its cells are the finest ones.
    sums: Folding,
    entries: Vec<Entries>,
}

impl<'a> TemplateBuilder<'a> {
    /// It keeps the parts of the jackknife if it `measures_noise`.
    pub(super) fn new(
        amplitudes: &'a Amplitudes,
        fine_binning: FineBinning,
        measures_noise: bool,
    ) -> Self {
        let (threshold, bins) = (
            amplitudes.model.channel().pair().threshold(),
            amplitudes.bins.len(),
        );
        let root = |mass: f64| (mass - threshold).max(0.0).sqrt();
        Self {
            amplitudes,
            entries: vec![Entries::default(); fine_binning.len()],
            sums: Folding {
                cells: Arc::new(Cells::merged(fine_binning, &[])),
                steps: Sliced::new(),
                parts: measures_noise.then(Sliced::new),
                roots: (0..bins)
                    .map(|bin| amplitudes.masses(bin))
                    .map(|(low, high)| (root(low), root(high)))
                    .collect(),
                simulated_backgrounds: BTreeMap::new(),
                signal_weight: 0.0,
                entries: vec![0; bins],
                heaviest: 0.0,
                has_mass_resolution: false,
            },
        }
    }

    /// `chunk` has the candidate's further columns.
    pub(super) fn add(
        &mut self,
        Candidate {
            event,
            weight,
            cause,
            row,
        }: Candidate,
        chunk: &Events,
    ) {
        let (amplitudes, sums) = (self.amplitudes, &mut self.sums);
        let Some(cell) = sums
            .cells
            .finest_index(&event, sums.cells.slices_of(chunk)(row))
        else {
            return;
        };
        let (truth, volume) = match cause {
            Cause::Signal(truth, volume) => (truth, volume),
            Cause::SimulatedBackground(kind) => {
                return sums
                    .simulated_backgrounds
                    .entry(kind)
                    .or_insert_with(|| BackgroundSums::new(self.entries.len()))
                    .add(cell, &event, weight);
            }
        };
        let bin = amplitudes.nearest_bin(truth.m_dpi);
        let ((start, end), excess) = (
            sums.roots[bin],
            truth.m_dpi - amplitudes.model.channel().pair().threshold(),
        );
        let step = (STEPS_PER_BIN * (excess.sqrt() - start) / (end - start))
            .clamp(-FARTHEST_STEP, FARTHEST_STEP);
        let waves = &amplitudes.waves(bin, &truth)[..amplitudes.count()];
        let template = Template::of_event(volume, waves);
        let key = (bin, step.floor() as i32, cell);
        sums.steps.entry(key).or_default().add(&template);
        if let Some(parts) = &mut sums.parts {
            let key = (bin, part_of(&event), cell);
            parts.entry(key).or_default().add(&template);
        }
        self.entries[cell].add(weight);
        sums.entries[amplitudes.nearest_bin(event.m_dpi)] += 1;
        sums.signal_weight += weight;
        sums.heaviest = sums.heaviest.max(truth.m_dpi);
        sums.has_mass_resolution |= (truth.m_dpi - event.m_dpi).abs() > 1e-5;
    }

    pub(super) fn finish(self) -> Folding {
        let cells = Arc::new(Cells::merged(
            self.sums.cells.fine_binning.clone(),
            &self.entries,
        ));
        Folding {
            steps: merged(self.sums.steps, &cells),
            parts: self.sums.parts.map(|parts| merged(parts, &cells)),
            cells,
            ..self.sums
        }
    }
}

impl Folding {
    pub(crate) fn templates(&self, shape: &Shape) -> SignalTemplates {
        let mut bins = vec![BTreeMap::<usize, Template>::new(); self.roots.len()];
        for (&(bin, step, cell), part) in &self.steps {
            let (start, end) = self.roots[bin];
            let root = start + (end - start) * (f64::from(step) + 0.5) / STEPS_PER_BIN;
            let factor = shape.factor(bin, root.max(0.0).powi(2));
            // The factor turns and scales the S wave's coefficients: those of the amplitude, and of the terms.
            let turning = |rows: [usize; 2]| {
                let mut matrix = Square::identity();
                for row in rows {
                    matrix
                        .fixed_view_mut::<2, 2>(row, row)
                        .copy_from(&Matrix2::new(factor.re, -factor.im, factor.im, factor.re));
                }
                matrix
            };
            let (of_amplitude, mut of_terms) = (turning([3, 5]), turning([3, 6]));
            of_terms[(1, 1)] = factor.norm_sqr();
            let turned = |products: &Square| of_amplitude.tr_mul(products) * of_amplitude;
            bins[bin].entry(cell).or_default().add(&Template {
                norm: NormalisationIntegrals {
                    products: turned(&part.norm.products),
                    ..part.norm
                },
                squares: of_terms.tr_mul(&part.squares) * of_terms,
                negative: part.negative.as_deref().map(turned).map(Box::new),
            });
        }
        bins
    }

    /// The templates for the model's shape, without one part of the jackknife if there are parts.
    pub(crate) fn templates_without(&self, left_out: usize) -> SignalTemplates {
        let Some(parts) = &self.parts else {
            return self.templates(&Shape::default());
        };
        let mut bins = vec![BTreeMap::<usize, Template>::new(); self.roots.len()];
        for (&(bin, part, cell), template) in parts {
            if part != left_out {
                bins[bin].entry(cell).or_default().add(template);
            }
        }
        bins
    }
}
