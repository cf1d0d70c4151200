//! Templates: what each term of the rate in each bin of true mass gives in each reconstructed cell.
//!
//! The rate is bilinear in the waves. So Σ w t(x)/g(x), over simulated events of weight w that were
//! generated with the density g, is exact for any term t, with the efficiency, the resolution and the
//! migration between bins in it.

use super::amplitudes::Amplitudes;
use super::candidates::{Candidate, Cause, Stray};
use super::cells::{Cells, Histogram, Sphere};
use super::shape::Shape;
use super::waves::{Norm, terms_of};
use nalgebra::{Matrix2, SMatrix};
use std::collections::BTreeMap;
use std::sync::Arc;

type Square = SMatrix<f64, 8, 8>;

/// Templates are kept in steps of true mass, so that the S wave's shape can change without a second
/// pass over the files. Beyond the outer bins the steps go on for as far again, twice.
const STEPS_PER_BIN: f64 = 8.0;
const FARTHEST_STEP: f64 = 3.0 * STEPS_PER_BIN;

/// The sums of one bin or step of true mass in one cell.
#[derive(Clone, Debug, Default)]
pub(crate) struct Template {
    pub(crate) norm: Norm,
    /// Σ t tᵀ of the events' [`Terms`](super::waves::Terms), which gives the simulation's own variance.
    pub(crate) squares: Square,
}

/// A bin of true mass, a step in it, and a cell.
type Key = (usize, i32, usize);

/// A sample's simulation, summed.
#[derive(Clone, Debug)]
pub(crate) struct Folding {
    pub(crate) cells: Arc<Cells>,
    steps: BTreeMap<Key, Template>,
    /// The range of each bin in √(M − threshold).
    roots: Vec<(f64, f64)>,
    pub(crate) strays: BTreeMap<Stray, Histogram>,
    /// The sum of the signal's weights, as simulated.
    pub(crate) signal_weight: f64,
    /// The number of signal events that are reconstructed in each mass bin.
    pub(crate) entries: Vec<u64>,
    /// Among those events: the highest true mass, and whether any has another reconstructed one.
    pub(crate) heaviest: f64,
    pub(crate) has_mass_resolution: bool,
}

/// Sums candidates in the finest cells, in flat memory.
pub(super) struct Folder<'a> {
    amplitudes: &'a Amplitudes,
    /// Until the end its cells are the finest ones.
    sums: Folding,
    entries: Vec<u64>,
    given: Option<Arc<Cells>>,
}

impl<'a> Folder<'a> {
    /// With `cells` it keeps to those, and otherwise cuts the sphere for an S wave of `s_size`.
    pub(super) fn new(amplitudes: &'a Amplitudes, s_size: f64, cells: Option<Arc<Cells>>) -> Self {
        let sphere = cells.as_ref().map_or_else(
            || Sphere::new(amplitudes, s_size),
            |cells| cells.sphere.clone(),
        );
        let (threshold, bins) = (
            amplitudes.model.channel().pair().threshold(),
            amplitudes.bins.len(),
        );
        let root = |mass: f64| (mass - threshold).max(0.0).sqrt();
        Self {
            amplitudes,
            entries: vec![0; sphere.len()],
            given: cells,
            sums: Folding {
                cells: Arc::new(Cells::merged(sphere, &[])),
                steps: BTreeMap::new(),
                roots: (0..bins)
                    .map(|bin| amplitudes.masses(bin))
                    .map(|(low, high)| (root(low), root(high)))
                    .collect(),
                strays: BTreeMap::new(),
                signal_weight: 0.0,
                entries: vec![0; bins],
                heaviest: 0.0,
                has_mass_resolution: false,
            },
        }
    }

    pub(super) fn add(
        &mut self,
        Candidate {
            event,
            weight,
            cause,
        }: Candidate,
    ) {
        let (amplitudes, sums) = (self.amplitudes, &mut self.sums);
        let Some(cell) = sums.cells.sphere.index(&event) else {
            return;
        };
        let (truth, volume) = match cause {
            Cause::Signal(truth, volume) => (truth, volume),
            Cause::Stray(kind) => {
                return sums
                    .strays
                    .entry(kind)
                    .or_insert_with(|| Histogram::new(self.entries.len()))
                    .add(cell, weight);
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
        let (template, terms) = (
            sums.steps
                .entry((bin, step.floor() as i32, cell))
                .or_default(),
            terms_of(waves) * volume,
        );
        template.norm.add(volume, waves);
        template.squares += terms * terms.transpose();
        self.entries[cell] += 1;
        sums.entries[amplitudes.nearest_bin(event.m_dpi)] += 1;
        sums.signal_weight += weight;
        sums.heaviest = sums.heaviest.max(truth.m_dpi);
        sums.has_mass_resolution |= (truth.m_dpi - event.m_dpi).abs() > 1e-5;
    }

    pub(super) fn finish(self) -> Folding {
        let cells = self.given.unwrap_or_else(|| {
            Arc::new(Cells::merged(self.sums.cells.sphere.clone(), &self.entries))
        });
        let mut steps = BTreeMap::<Key, Template>::new();
        for ((bin, step, finest), part) in self.sums.steps {
            let whole = steps
                .entry((bin, step, cells.of_finest[finest]))
                .or_default();
            whole.norm.products += part.norm.products;
            whole.squares += part.squares;
        }
        let merged = |(kind, finest): (Stray, Histogram)| {
            let mut whole = Histogram::new(cells.len());
            for (index, &cell) in cells.of_finest.iter().enumerate() {
                whole.weights[cell] += finest.weights[index];
                whole.squares[cell] += finest.squares[index];
            }
            (kind, whole)
        };
        Folding {
            strays: self.sums.strays.into_iter().map(merged).collect(),
            steps,
            cells,
            ..self.sums
        }
    }
}

impl Folding {
    /// For each bin of true mass, its template in each cell that it reaches.
    pub(crate) fn templates(&self, shape: &Shape) -> Vec<BTreeMap<usize, Template>> {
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
            let whole = bins[bin].entry(cell).or_default();
            whole.norm.products += of_amplitude.tr_mul(&part.norm.products) * of_amplitude;
            whole.squares += of_terms.tr_mul(&part.squares) * of_terms;
        }
        bins
    }
}

/// Counts that stand in for a sample's data, in given cells.
#[derive(Clone, Debug)]
pub(crate) struct GivenCounts {
    pub(crate) cells: Arc<Cells>,
    pub(crate) counts: Vec<f64>,
    /// Σw²/Σw of each.
    pub(crate) weights: Vec<f64>,
}
