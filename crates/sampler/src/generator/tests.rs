//! Both backends against the f64 model, which `physics::tests` ties to independent references.
//!
//! The GPU tests fail if there is no adapter. Mesa's lavapipe serves.

use super::check::{MODELS, chi2_and_limit, share_of_differing_events};
use super::probe::Probe;
use super::resample::Grouped;
use super::*;
use proptest::prelude::*;
use semilep_core::events::{CellCounts, Event, Events, MassBins, SampleBlock};
use semilep_physics::Model;
use semilep_physics::angular_integrals::{AngularIntegral, SpinDensity};
use std::f64::consts::TAU;
use std::ops::Range;

const BACKENDS: [Backend; 2] = [Backend::Cpu, Backend::Gpu];

fn generator(settings: &[(&str, &str)], backend: Backend) -> Generator {
    Generator::new(
        &Model::default().with(settings).unwrap(),
        7,
        &Engine::new(backend).unwrap(),
    )
    .unwrap()
}

/// A histogram of one variable, with the probability of each bin from the f64 rate.
struct Projection {
    name: &'static str,
    variable: fn(&Event) -> f64,
    edges: Vec<f64>,
    probabilities: Vec<f64>,
}

fn projections(model: &Model) -> Vec<Projection> {
    let grid = |(low, high): (f64, f64), bins: u32| {
        (0..=bins)
            .map(|i| low + (high - low) * f64::from(i) / f64::from(bins))
            .collect::<Vec<_>>()
    };
    let projection = |name, variable, edges: Vec<f64>, integral: &dyn Fn((f64, f64)) -> f64| {
        let probabilities = edges
            .windows(2)
            .map(|bin| integral((bin[0], bin[1])) / model.branching_fraction())
            .collect();
        Projection {
            name,
            variable,
            edges,
            probabilities,
        }
    };
    let (masses, cosines, all_chi) = (
        model.mass_range(),
        AngularIntegral::ALL_COSINES,
        AngularIntegral::ALL_CHI,
    );
    let density = SpinDensity::new(model, masses, SpinDensity::ALL_Q2);
    let angles = |x, c, chi| density.contract(&AngularIntegral::new(x, c, chi, |_| 1.0));
    let all_angles = AngularIntegral::new(cosines, cosines, all_chi, |_| 1.0);

    // Bins of 10 keV across the D*⁺ peak, and of 0.1 MeV above threshold.
    let mut mass_edges = [
        grid(masses, 40),
        grid((2.0100, 2.0105), 50),
        grid((masses.0, masses.0 + 1e-3), 10),
    ]
    .concat();
    mass_edges.sort_by(f64::total_cmp);
    vec![
        projection("m_dpi", |event| event.m_dpi, mass_edges, &|(low, high)| {
            model.branching_fractions(low, high).iter().sum()
        }),
        projection(
            "q2",
            |event| event.q2,
            grid(model.q2_range(masses.0), 25),
            &|q2| SpinDensity::new(model, masses, q2).contract(&all_angles),
        ),
        projection(
            "cos_theta",
            |event| event.cos_theta,
            grid(cosines, 25),
            &|x| angles(x, cosines, all_chi),
        ),
        projection(
            "cos_theta_l",
            |event| event.cos_theta_l,
            grid(cosines, 25),
            &|c| angles(cosines, c, all_chi),
        ),
        projection("chi", |event| event.chi, grid(all_chi, 25), &|chi| {
            angles(cosines, cosines, chi)
        }),
    ]
}

fn ten_million_events_follow_the_rate(settings: &[(&str, &str)]) {
    let model = Model::default().with(settings).unwrap();
    let (projections, bins) = (
        projections(&model),
        MassBins::uniform(2.0, model.mass_range().1, 6).unwrap(),
    );
    for backend in BACKENDS {
        let mut histograms: Vec<_> = projections
            .iter()
            .map(|projection| vec![0; projection.probabilities.len()])
            .collect();
        let mut cells = [0; 48];
        let fill = |block: &mut SampleBlock| {
            for event in block.iter() {
                let (q2_min, q2_max) = model.q2_range(event.m_dpi);
                assert!(
                    (q2_min..=q2_max).contains(&event.q2) && (0.0..TAU).contains(&event.chi),
                    "{event:?}"
                );
                for (
                    Projection {
                        variable, edges, ..
                    },
                    histogram,
                ) in projections.iter().zip(&mut histograms)
                {
                    let value = variable(&event);
                    histogram[edges[1..edges.len() - 1].partition_point(|edge| *edge <= value)] +=
                        1;
                }
            }
            cells
                .iter_mut()
                .zip(CellCounts::of(block.iter(), &bins).cells().as_flattened())
                .for_each(|(sum, count)| *sum += count);
            Ok(())
        };
        generator(settings, backend)
            .stream(0..10_000_000, fill)
            .unwrap();
        assert_eq!(cells.iter().sum::<u64>(), 10_000_000);

        let agree = |name: &str, counts: &[u64], probabilities: &[f64]| {
            let (chi2, limit) = chi2_and_limit(counts, probabilities, 1e-4);
            println!(
                "{settings:?} {backend:?} {name}: χ² = {chi2:.1} in {} bins",
                counts.len()
            );
            assert!(
                chi2 < limit,
                "{backend:?}, {name}: χ² = {chi2}, limit {limit}"
            );
        };
        agree(
            "cells",
            &cells,
            model.cell_probabilities(&bins).as_flattened(),
        );
        projections
            .iter()
            .zip(&histograms)
            .for_each(|(projection, counts)| {
                agree(projection.name, counts, &projection.probabilities)
            });
    }
}

#[test]
fn the_default_model_is_sampled() {
    ten_million_events_follow_the_rate(&[]);
}

#[test]
fn the_narrow_d_star_peak_is_sampled() {
    ten_million_events_follow_the_rate(&[("channel", "D0pi+")]);
}

#[test]
fn a_channel_with_a_neutral_pion_is_sampled() {
    ten_million_events_follow_the_rate(&[("channel", "D+pi0")]);
}

#[test]
fn tau_with_the_d_wave_is_sampled() {
    ten_million_events_follow_the_rate(MODELS[3].1);
}

#[test]
fn threads_batches_and_ranges_change_no_bit() {
    let (start, middle, end) = ((1 << 32) - 30_011, (1 << 32) + 77, (1 << 32) + 20_000);
    let bins = MassBins::new(&[2.02, 2.1, 2.1001, 2.25]).unwrap();
    for backend in BACKENDS {
        let whole = generator(&[], backend).events(start..end).unwrap();
        for (threads, tiles) in [(1, 1), (3, 5)] {
            let engine = Engine::new(backend).unwrap().with_threads(threads).unwrap();
            let mut other = Generator::new(&Model::default(), 7, &engine).unwrap();
            other.sampler.tiles_per_batch = tiles;
            let parts = [start..start + 1, start + 1..middle, middle..end]
                .map(|range| other.events(range).unwrap());
            assert!(
                parts.iter().flat_map(Events::iter).eq(whole.iter()),
                "{backend:?}"
            );
            assert_eq!(
                other.count(start..end, &bins).unwrap().counts(),
                Some(&CellCounts::of(whole.iter(), &bins))
            );
        }
    }
}

#[test]
fn indices_past_32_bits_and_other_seeds_give_other_events() {
    let seven = generator(&[], Backend::Cpu);
    let eight = Generator::new(seven.model(), 7 + (1 << 32), seven.engine()).unwrap();
    let first = seven.events(0..5).unwrap();
    assert_ne!(first, seven.events(1 << 32..(1 << 32) + 5).unwrap());
    assert_ne!(first, eight.events(0..5).unwrap());
    assert_eq!(seven.events(u64::MAX - 5..u64::MAX).unwrap().len(), 5);
}

#[test]
fn the_backends_give_the_same_events() {
    let [cpu, gpu] = BACKENDS.map(|backend| generator(&[], backend));
    let differing = share_of_differing_events(&cpu, &gpu, 0..1_000_000).unwrap();
    assert!(differing < 1e-3, "{differing}");
}

#[test]
fn a_toy_depends_only_on_its_index() {
    let bins = MassBins::uniform(2.0, 2.3, 256).unwrap();
    for backend in BACKENDS {
        let generator = generator(&[], backend);
        let (first, sizes) = (u64::from(u32::MAX) - 1, [200, 0, 9000, 200]);
        let toys = generator.toy_events(first, &sizes).unwrap();
        assert_eq!(
            toys.iter().map(Events::len).collect::<Vec<_>>(),
            [200, 0, 9000, 200]
        );
        assert_eq!(
            toys[2],
            generator.toy_events(first + 2, &[9000]).unwrap()[0]
        );
        assert_ne!(toys[0], toys[3]);
        let counted: Vec<_> = toys
            .iter()
            .map(|toy| CellCounts::of(toy.iter(), &bins))
            .collect();
        assert_eq!(generator.toy_cells(first, &sizes, &bins).unwrap(), counted);
    }
}

fn failure_with_envelope_times(factor: f32, backend: Backend) -> String {
    let mut generator = generator(&[], backend);
    let cells = &mut generator.sampler.plan.cells;
    cells.iter_mut().for_each(|cell| cell.height *= factor);
    generator.events(0..20_000).unwrap_err().to_string()
}

#[test]
fn a_wrong_envelope_is_an_error() {
    for backend in BACKENDS {
        assert!(failure_with_envelope_times(0.93, backend).contains("exceeded its envelope"));
        assert!(failure_with_envelope_times(1e6, backend).contains("stopped early"));
    }
}

fn unusual_models() -> impl Strategy<Value = Vec<(&'static str, String)>> {
    let number = |key: &'static str, range: Range<f64>| {
        range
            .prop_map(move |value| (key, value.to_string()))
            .boxed()
    };
    let word = |key: &'static str, words: &'static [&str]| {
        prop::sample::select(words)
            .prop_map(move |word| (key, word.to_owned()))
            .boxed()
    };
    let common = vec![
        word("channel", &["D+pi-", "D0pi+", "D0pi0", "D+pi0"]),
        word("lepton", &["massless", "e", "mu", "tau"]),
        word("s_wave.branching_fraction", &["0", "7e-4", "0.1"]),
        word("d_wave.branching_fraction", &["0", "1.7e-3", "0.1"]),
        word("p_wave.a", &["[0.033, -0.155]", "[0.3, 0.5, -0.7]"]),
        word("interference", &["true", "false"]),
        word("mass_max", &["2.0103", "2.3", "2.8", "3.2"]),
        number("q0", 0.05..1.5),
        number("s_wave.p1", -60.0..60.0),
        number("d_wave.width", 0.001..0.2),
        number("d_wave.tau_slope", -10.0..10.0),
    ];
    let shape = prop_oneof![
        vec![number("s_wave.subtraction", -2.5..-1.0)],
        vec![
            word("s_wave.shape", &["breit-wigner"]),
            number("s_wave.mass", 2.02..2.6),
            word("s_wave.width", &["0.001", "0.3"])
        ],
        vec![
            word("s_wave.shape", &["k-matrix"]),
            number("s_wave.g0", 0.5..40.0),
            number("s_wave.g2", -300.0..300.0)
        ],
        vec![
            word("s_wave.shape", &["table"]),
            word(
                "s_wave.table",
                &[
                    "[[2, 40, 1], [2.1, 90, 0], [3.2, 0, 2]]",
                    "[[2.1, -30], [2.11, 60], [3.2, 200]]"
                ]
            )
        ],
    ];
    (common, shape).prop_map(|(common, shape)| [common, shape].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, max_shrink_iters: 0, failure_persistence: None, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn tables_and_envelope_hold_for_unusual_models(settings in unusual_models()) {
        let settings: Vec<_> = settings.iter().map(|(key, value)| (*key, value.as_str())).collect();
        let generator = generator(&settings, Backend::Cpu);
        let probe = Probe::of(&generator, 0..10_000).unwrap();
        prop_assert!(probe.largest_error < 1e-4 && probe.share_of_allowed < 1.0 && probe.highest < 0.995, "{probe:?}");
        generator.count(0..1_000_000, &MassBins::default()).unwrap();
    }
}

/// The mean and variance of one group's sum over replicas.
fn moments(replicas: &[Vec<f64>], group: usize) -> (f64, f64) {
    use statrs::statistics::Statistics;
    let sums = || replicas.iter().map(|replica| replica[group]);
    (sums().mean(), sums().variance())
}

#[test]
fn replicas_have_the_moments_of_a_compound_poisson_sum() {
    const REPLICAS: u32 = 4000;
    let groups: Vec<u16> = (0..6000).map(|row| [0, 1, 1, 1, 9][row % 5]).collect();
    let weights: Vec<f64> = (0..6000)
        .map(|row| 1e-50 * f64::from(row % 7 - 2))
        .collect();
    let events = Grouped {
        groups: &groups,
        group_count: 2,
    };
    let agree = |(mean, variance): (f64, f64), expected_mean: f64, expected_variance: f64| {
        assert!(
            (mean - expected_mean).abs() < 4.0 * (expected_variance / f64::from(REPLICAS)).sqrt(),
            "{mean} for {expected_mean}"
        );
        assert!(
            (variance / expected_variance - 1.0).abs() < 4.0 * (2.0 / f64::from(REPLICAS)).sqrt(),
            "{variance} for {expected_variance}"
        );
    };
    for engine in BACKENDS.map(|backend| Engine::new(backend).unwrap()) {
        let sums = engine
            .poisson_sums(3, 0, events, Some(&weights), 0..REPLICAS)
            .unwrap();
        let counts = engine
            .pick_counts(3, 0, events, 500.0, 0..REPLICAS)
            .unwrap();
        for (group, share) in [(0, 0.2), (1, 0.6)] {
            let own = || {
                weights
                    .iter()
                    .zip(&groups)
                    .filter(|(_, own)| usize::from(**own) == group)
                    .map(|(weight, _)| weight)
            };
            agree(
                moments(&sums, group),
                own().sum(),
                own().map(|weight| weight * weight).sum(),
            );
            agree(moments(&counts, group), 500.0 * share, 500.0 * share);
        }
    }
}

#[test]
fn replicas_do_not_depend_on_chunks_or_ranges() {
    let groups: Vec<u16> = (0..9000).map(|row| row % 3).collect();
    let engine = Engine::new(Backend::Cpu).unwrap();
    let sums = |rows: Range<usize>, replicas| {
        engine
            .poisson_sums(
                1,
                rows.start as u64,
                Grouped {
                    groups: &groups[rows],
                    group_count: 3,
                },
                None,
                replicas,
            )
            .unwrap()
            .concat()
    };
    let parts: Vec<f64> = sums(0..1234, 5..530)
        .iter()
        .zip(sums(1234..9000, 5..530))
        .map(|(a, b)| a + b)
        .collect();
    assert_eq!(parts, sums(0..9000, 0..600)[15..1590]);
}
