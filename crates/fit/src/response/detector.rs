//! What one sample's detector makes of the waves.

use super::amplitudes::Amplitudes;
use super::binning::Binning;
use super::candidates::{self, Candidate};
use super::cells::FineBinning;
use super::folding::{Folding, MOST_BINS, MOST_SLICED_BINS, TemplateBuilder};
use super::integrals::{FOR_RATE, integrate};
use super::joined_bins::JoinedBins;
use super::pool::{Point, Pool};
use super::shape::Shape;
use super::simulated::SimulatedBin;
use super::waves::NormalisationIntegrals;
use semilep_core::error::{Error, Result};
use semilep_core::events::{Events, MassBins};
use semilep_core::observer::Observer;
use semilep_data::ntuple::{Discriminant, InputSummary};
use semilep_data::samples::cell_sums::CellSums;
use semilep_data::samples::generator_checks::{GeneratorChecks, GeneratorFindings};
use semilep_data::samples::{Data, Sample};
use semilep_physics::Model;
use semilep_physics::angular_integrals::{AngularIntegral, SpinDensity};
use std::sync::{Arc, OnceLock};

/// The points in each bin, and in all, of the usual pool and of that for large toys.
const POOL_SIZES: [(usize, usize); 2] = [(1 << 14, 1 << 19), (1 << 19, 1 << 22)];
/// Up to this size of a toy, the usual pool's own error is small beside the toy's.
const EVENTS_OF_USUAL_POOL: f64 = 1e5;
/// So many simulated events are kept for toys of events, which takes about 100 MB; and so many beside
/// templates, for the expected asymmetries.
const MOST_KEPT: [usize; 2] = [1 << 20, 1 << 16];
/// Above this mass the D₂* cannot be left out.
const D_WAVE_FROM: f64 = 2.3;

/// An ideal detector, that of the model, or a user's simulation. Its parts are made when first needed.
pub struct Response {
    pub model: Model,
    pub bins: MassBins,
    pub binning: Binning,
    /// Whether a fit of the waves has a D wave.
    pub d_wave: bool,
    pub(crate) simulated: Option<Vec<SimulatedBin>>,
    /// What was read of each part of the simulation.
    pub inputs: Vec<InputSummary>,
    pub generators: GeneratorFindings,
    /// The templates, if the method has any.
    pub(crate) folding: Option<Folding>,
    amplitudes: OnceLock<Amplitudes>,
    pools: [OnceLock<Arc<Pool>>; 2],
    exact_norms: OnceLock<Vec<NormalisationIntegrals>>,
    pool_norms: OnceLock<Vec<NormalisationIntegrals>>,
    expected: OnceLock<CellSums>,
    wave_shares: OnceLock<Vec<[f64; 2]>>,
}

impl Response {
    pub fn new(sample: &Sample, observer: &dyn Observer) -> Result<Self> {
        let mut response = Self::of_model(&sample.model, &sample.bins);
        // Real data have the D₂*'s tail. Only events that bring their model are known to lack it.
        let is_real = matches!(&sample.data, Data::Events(source, _) if source.model().is_none());
        response.d_wave = sample.waves.d_wave.unwrap_or(response.d_wave || is_real);
        if let Data::Phases(phases) = &sample.data
            && let Some(masses) = &phases.points
        {
            response.binning = Binning::at_points(&sample.model, masses);
        }
        if let Some(files) = sample.likelihoods() {
            response.binning = JoinedBins::of(files)?.binning;
            return Ok(response);
        }
        let (count, folds) = (sample.bins.len(), sample.capabilities.has_templates());
        if folds && count > MOST_BINS {
            return Err(Error::input(format!(
                "the method folded takes {MOST_BINS} mass bins at most, not {count}"
            )));
        }
        let slices = sample.discriminant.as_ref().map_or(1, Discriminant::slices);
        if folds && count * slices > MOST_SLICED_BINS {
            return Err(Error::input(format!(
                "the mass bins times the discriminant's slices can be {MOST_SLICED_BINS} at most, not {count} × {slices}"
            )));
        }
        let mut builder = folds.then(|| {
            let amplitudes = response.amplitudes();
            let finest = FineBinning::new(
                amplitudes,
                response.typical_s_size(),
                sample.discriminant.clone(),
            );
            TemplateBuilder::new(
                amplitudes,
                finest,
                sample.simulation.is_some() && sample.has_data(),
            )
        });
        let (mut simulated, mut inputs) = (None, Vec::new());
        let mut checks = GeneratorChecks::new(sample, observer)?;
        if let Some(simulation) = &sample.simulation {
            let amplitudes = response.amplitudes();
            let bins: &mut Vec<_> = simulated.insert(
                (0..count)
                    .map(|_| SimulatedBin::new(MOST_KEPT[usize::from(folds)] / count))
                    .collect(),
            );
            inputs = simulation.for_each(&sample.model, observer, |events, chunk| {
                checks.iter_mut().for_each(|checks| checks.add(events));
                SimulatedBin::add_all(bins, events, amplitudes);
                if let Some(builder) = &mut builder {
                    candidates::of_simulation(events, amplitudes)
                        .for_each(|candidate| builder.add(candidate, chunk));
                }
                Ok(())
            })?;
        } else if let Some(builder) = &mut builder {
            response.for_each_candidate(sample, observer, |candidate, chunk| {
                builder.add(candidate, chunk)
            })?;
        }
        let folding = builder.map(TemplateBuilder::finish);
        Ok(Self {
            simulated,
            inputs,
            generators: checks.map(GeneratorChecks::finish).unwrap_or_default(),
            folding,
            ..response
        })
    }

    /// The model's, or if it has no S wave, that of one as large as its P wave.
    fn typical_s_size(&self) -> f64 {
        match self.amplitudes().model_sizes[0].abs() {
            0.0 => {
                let x = self.amplitudes().of_model(super::binning::Phasor::ONE);
                let total = |wave: usize| {
                    self.exact_norms()
                        .iter()
                        .map(|norm| norm.of_waves(&x)[wave])
                        .sum::<f64>()
                };
                (total(0) / total(1)).sqrt()
            }
            size => size,
        }
    }

    /// The pool that stands in for a simulation of this `sample`.
    pub(super) fn pool_of(&self, sample: &Sample) -> &Pool {
        // Templates have few points in a cell, so they need the large pool sooner than toys do.
        let demand = if sample.capabilities.has_templates() {
            20.0
        } else {
            1.0
        };
        self.pool_for(demand * sample.counts.events.unwrap_or(0.0))
    }

    /// Streams the events of this `sample`'s simulation, each with its chunk, or else the points of its pool.
    pub(crate) fn for_each_candidate(
        &self,
        sample: &Sample,
        observer: &dyn Observer,
        mut each: impl FnMut(Candidate, &Events),
    ) -> Result<()> {
        let Some(simulation) = &sample.simulation else {
            let none = Events::default();
            candidates::of_pool(self.pool_of(sample)).for_each(|candidate| each(candidate, &none));
            return Ok(());
        };
        let visit = |events: &[_], chunk: &Events| {
            candidates::of_simulation(events, self.amplitudes())
                .for_each(|candidate| each(candidate, chunk));
            Ok(())
        };
        simulation.for_each(&self.model, observer, visit).map(drop)
    }

    pub fn simulated_rows(&self) -> u64 {
        self.inputs.iter().map(InputSummary::events).sum()
    }

    /// The share of the signal in the model's mass range that lies within the bins.
    pub(crate) fn share_in_bins(&self) -> f64 {
        let ((first, last), edges) = (self.model.mass_range(), self.bins.edges());
        let waves = self
            .model
            .branching_fractions(first.max(edges[0]), last.min(edges[edges.len() - 1]));
        waves.iter().sum::<f64>() / self.model.branching_fraction()
    }

    pub(crate) fn of_model(model: &Model, bins: &MassBins) -> Self {
        Self {
            model: model.clone(),
            bins: bins.clone(),
            binning: Binning::new(model, bins),
            d_wave: model.has_d_wave() || bins.edges()[bins.len()] > D_WAVE_FROM,
            simulated: None,
            inputs: Vec::new(),
            generators: GeneratorFindings::default(),
            folding: None,
            amplitudes: OnceLock::new(),
            pools: Default::default(),
            exact_norms: OnceLock::new(),
            pool_norms: OnceLock::new(),
            expected: OnceLock::new(),
            wave_shares: OnceLock::new(),
        }
    }

    pub(crate) fn is_ideal(&self) -> bool {
        self.simulated.is_none() && self.model.detector().is_none()
    }

    pub(crate) fn amplitudes(&self) -> &Amplitudes {
        self.amplitudes
            .get_or_init(|| Amplitudes::new(&self.model, &self.bins, &self.binning, self.d_wave))
    }

    pub(crate) fn pool(&self) -> &Arc<Pool> {
        self.pool_for(0.0)
    }

    /// The pool for toys of this many events. That of a detector defines it, and so has no error.
    pub(crate) fn pool_for(&self, events: f64) -> &Arc<Pool> {
        let size = usize::from(self.is_ideal() && events > EVENTS_OF_USUAL_POOL);
        let (amplitudes, phases) = (self.amplitudes(), self.binning.model_phases());
        let kept = |bin: &SimulatedBin| {
            let widened = |point: &Point| Point {
                volume: point.volume * bin.points.stride as f64,
                ..*point
            };
            bin.points.kept.iter().map(widened).collect()
        };
        self.pools[size].get_or_init(|| {
            let (per_bin, in_all) = POOL_SIZES[size];
            Arc::new(match &self.simulated {
                Some(bins) => Pool::new(amplitudes, phases, bins.iter().map(kept).collect()),
                None => Pool::of_model(amplitudes, phases, per_bin.min(in_all / self.bins.len())),
            })
        })
    }

    /// Each bin's integrals for an ideal detector.
    pub fn exact_norms(&self) -> &[NormalisationIntegrals] {
        self.exact_norms
            .get_or_init(|| self.shaped_norms(&Shape::default()))
    }

    /// The same if the S wave has this `shape` within the bins.
    pub(crate) fn shaped_norms(&self, shape: &Shape) -> Vec<NormalisationIntegrals> {
        let (amplitudes, threshold) = (self.amplitudes(), self.model.channel().pair().threshold());
        let of_bin = |bin| {
            let mut norm = NormalisationIntegrals::default();
            integrate(amplitudes, bin, FOR_RATE, |event, volume, waves| {
                let factor = shape.factor(bin, event.m_dpi - threshold);
                let shaped = waves.map(|waves| super::waves::Waves {
                    s: waves.s * factor,
                    ..waves
                });
                norm.add(volume, &shaped[..amplitudes.count()])
            });
            norm
        };
        (0..self.bins.len()).map(of_bin).collect()
    }

    /// The same over the points of the usual pool.
    pub(crate) fn pool_norms(&self) -> &[NormalisationIntegrals] {
        let amplitudes = self.amplitudes();
        let of_bin = |(bin, points): (usize, &Vec<Point>)| {
            let mut norm = NormalisationIntegrals::default();
            for point in points {
                norm.add(
                    point.volume,
                    &amplitudes.waves(bin, &point.event)[..amplitudes.count()],
                );
            }
            norm
        };
        self.pool_norms
            .get_or_init(|| self.pool().bins.iter().enumerate().map(of_bin).collect())
    }

    /// The model's observed events for each signal event of its mass range.
    pub fn expected(&self) -> &CellSums {
        self.expected.get_or_init(|| {
            if !self.is_ideal() {
                let pool = self.pool();
                let forward = pool.with(&pool.model_shares).map(|points| {
                    points
                        .filter(|(event, _)| event.cos_theta >= 0.0)
                        .map(|(_, share)| share)
                        .sum()
                });
                return CellSums::of_yields(pool.cells(&pool.model_shares), forward);
            }
            let forward = AngularIntegral::new(
                (0.0, 1.0),
                AngularIntegral::ALL_COSINES,
                AngularIntegral::ALL_CHI,
                |_| 1.0,
            );
            let (model, total) = (&self.model, self.model.branching_fraction());
            let share = |masses| {
                SpinDensity::new(model, masses, SpinDensity::ALL_Q2).contract(&forward) / total
            };
            CellSums::of_yields(
                model.cell_probabilities(&self.bins),
                self.bins.ranges().map(share),
            )
        })
    }

    /// The shares of the P and of the S wave in their sum, in the model.
    pub(crate) fn wave_shares(&self, bin: usize) -> [f64; 2] {
        let of_range = |range: &(f64, f64)| {
            let (low, high) = super::binning::covered(&self.model, *range);
            let [s, p, _] = self.model.branching_fractions(low, high);
            [p / (s + p), s / (s + p)]
        };
        self.wave_shares
            .get_or_init(|| self.binning.ranges.iter().map(of_range).collect())[bin]
    }
}
