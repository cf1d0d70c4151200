//! Tests one backend against the f64 model and against the CPU.

use super::backend::Backend;
use super::engine::Engine;
use super::events::Generator;
use super::probe::Probe;
use super::resample::Grouped;
use semilep_core::error::Result;
use semilep_core::events::{Event, MassBins};
use semilep_physics::Model;
use statrs::distribution::{ChiSquared, ContinuousCDF};
use std::ops::Range;

const D_WAVE: (&str, &str) = ("d_wave.branching_fraction", "1.68e-3");
/// Models that take every branch of the sampling kernel.
pub(super) const MODELS: [(&str, &[(&str, &str)]); 5] = [
    ("default", &[]),
    ("D0pi+, mu", &[("channel", "D0pi+"), ("lepton", "mu")]),
    ("D wave", &[D_WAVE, ("mass_max", "2.8")]),
    (
        "tau, D wave",
        &[D_WAVE, ("mass_max", "2.8"), ("lepton", "tau")],
    ),
    (
        "no interference",
        &[D_WAVE, ("mass_max", "2.8"), ("interference", "false")],
    ),
];

/// These indices pass 2³².
const PROBED: Range<u64> = (1 << 32) - 25_000..(1 << 32) + 25_000;
const SAMPLED: u64 = 500_000;

#[derive(Clone, Debug, serde::Serialize)]
pub struct Check {
    pub name: String,
    pub value: f64,
    pub(crate) limit: f64,
    pub(crate) passed: bool,
}

impl Check {
    fn at_most(name: String, value: f64, limit: f64) -> Self {
        Self {
            name,
            value,
            limit,
            passed: value <= limit,
        }
    }
}

pub(super) fn run(engine: &Engine, seed: u64) -> Result<Vec<Check>> {
    let cpu = Engine::new(Backend::Cpu)?;
    let mut checks = Vec::new();
    for (name, settings) in MODELS {
        let model = Model::default().with(settings)?;
        let generator = Generator::new(&model, seed, engine)?;
        let probe = Probe::of(&generator, PROBED)?;
        checks.push(Check::at_most(
            format!("{name}: wrong random words"),
            probe.wrong_words as f64,
            0.0,
        ));
        checks.push(Check::at_most(
            format!("{name}: largest error of an acceptance, over what WGSL allows"),
            probe.share_of_allowed,
            1.0,
        ));

        let bins = MassBins::uniform(2.0, model.mass_range().1, 6)?;
        let counted = generator.count(0..SAMPLED, &bins)?;
        let counts = counted
            .counts()
            .map_or(&[][..], |counts| counts.cells().as_flattened());
        let (chi2, limit) =
            chi2_and_limit(counts, model.cell_probabilities(&bins).as_flattened(), 1e-6);
        checks.push(Check::at_most(
            format!("{name}: χ² of the 48 cells, against the f64 rate"),
            chi2,
            limit,
        ));
        if engine.gpu().is_some() {
            let differing = share_of_differing_events(
                &generator,
                &Generator::new(&model, seed, &cpu)?,
                PROBED,
            )?;
            checks.push(Check::at_most(
                format!("{name}: share of events unlike the CPU's"),
                differing,
                1e-3,
            ));
        }
    }
    if engine.gpu().is_some() {
        let (ours, theirs) = (replicas(engine, seed)?, replicas(&cpu, seed)?);
        let differing = ours
            .iter()
            .zip(&theirs)
            .filter(|(ours, theirs)| ours != theirs)
            .count();
        checks.push(Check::at_most(
            "bootstrap replicas unlike the CPU's".to_owned(),
            differing as f64,
            0.0,
        ));
    }
    Ok(checks)
}

/// Pearson's χ², and the value that it passes with probability `risk`. Sparse bins are pooled.
pub(super) fn chi2_and_limit(counts: &[u64], probabilities: &[f64], risk: f64) -> (f64, f64) {
    let total = counts.iter().sum::<u64>() as f64;
    let bins = counts
        .iter()
        .zip(probabilities)
        .map(|(count, probability)| (*count as f64, total * probability));
    let (mut full, sparse): (Vec<_>, Vec<_>) = bins.partition(|(_, expected)| *expected >= 20.0);
    let pooled = sparse
        .iter()
        .fold((0.0, 0.0), |sums, bin| (sums.0 + bin.0, sums.1 + bin.1));
    full.extend(
        [pooled]
            .into_iter()
            .filter(|(found, expected)| found + expected > 0.0),
    );
    let chi2 = full
        .iter()
        .map(|(found, expected)| (found - expected).powi(2) / expected)
        .sum();
    (
        chi2,
        ChiSquared::new(full.len() as f64 - 1.0).map_or(f64::NAN, |distribution| {
            distribution.inverse_cdf(1.0 - risk)
        }),
    )
}

/// Events count as the same if they agree to a few roundings of f32.
pub(super) fn share_of_differing_events(
    ours: &Generator,
    theirs: &Generator,
    range: Range<u64>,
) -> Result<f64> {
    let (ours, theirs) = (ours.events(range.clone())?, theirs.events(range)?);
    let same = |(a, b): &(Event, Event)| {
        let pairs = [
            (a.q2, b.q2),
            (a.cos_theta, b.cos_theta),
            (a.cos_theta_l, b.cos_theta_l),
            (a.chi, b.chi),
        ];
        a.m_dpi == b.m_dpi && pairs.iter().all(|(a, b)| (a - b).abs() <= 1e-6 * b.abs())
    };
    Ok(1.0 - ours.iter().zip(theirs.iter()).filter(same).count() as f64 / ours.len() as f64)
}

fn replicas(engine: &Engine, seed: u64) -> Result<Vec<Vec<f64>>> {
    let groups: Vec<u16> = (0..70_001_u32)
        .map(|row| (row.wrapping_mul(row) % 23) as u16)
        .collect();
    let events = Grouped {
        groups: &groups,
        group_count: 17,
    };
    Ok([
        engine.poisson_sums(seed, PROBED.start, events, None, 3..600)?,
        engine.pick_counts(seed, 1, events, 20_000.0, 3..100)?,
    ]
    .concat())
}
