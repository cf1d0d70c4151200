//! Cards that fail, are slow or are inexact, made from a sound adapter by `gpu::faults`.

use super::check;
use super::choice::{Choice, speed_up};
use super::probe::Probe;
use super::replica_tasks::WeightedSums;
use super::resample::Grouped;
use super::testing::*;
use super::*;
use crate::gpu::Gpu;
use crate::gpu::faults::{Fault, Faults};
use crate::plan::resampling::{Member, SumTile};
use crate::plan::work::TILE_EVENTS;
use semilep_core::error::{Error, Result};
use semilep_core::events::MassBins;
use semilep_physics::Model;
use std::sync::Arc;

const FAULTS: [Fault; 5] = [
    Fault::DroppedCommands,
    Fault::LastWorkgroupSkipped,
    Fault::ShortCopy,
    Fault::Destroyed,
    Fault::PanicInPoll,
];
const TILE: u64 = TILE_EVENTS as u64;

fn groups() -> Vec<u16> {
    (0..40_000).map(|row| row % 5).collect()
}

fn sums(engine: &Engine) -> Result<Vec<Vec<f64>>> {
    engine.poisson_sums(
        1,
        0,
        Grouped {
            groups: &groups(),
            group_count: 5,
        },
        None,
        0..512,
    )
}

fn picks(engine: &Engine) -> Result<Vec<Vec<f64>>> {
    engine.pick_counts(
        1,
        0,
        Grouped {
            groups: &groups(),
            group_count: 5,
        },
        1e5,
        0..40,
    )
}

#[test]
fn no_kernel_takes_the_results_of_a_faulty_dispatch() {
    let kernels: [fn(&Engine) -> Result<()>; 5] = [
        |engine| tile_by_tile(engine).events(0..5 * TILE).map(drop),
        |engine| {
            tile_by_tile(engine)
                .count(0..5 * TILE, &MassBins::default())
                .map(drop)
        },
        |engine| tile_by_tile(engine).draw_stream(5 * TILE),
        |engine| sums(engine).map(drop),
        |engine| picks(engine).map(drop),
    ];
    for fault in FAULTS {
        for (index, kernel) in kernels.iter().enumerate() {
            // The third dispatch is the first to reuse a buffer.
            let engine = named(&failing(2, fault));
            for _ in 0..2 {
                let Err(Error::Device(message)) = kernel(&engine) else {
                    panic!("kernel {index} did not notice {fault:?}");
                };
                assert!(
                    message.contains("failed: ") && !message.contains("Error"),
                    "{message}"
                );
            }
        }
    }
}

#[test]
fn a_sum_that_the_driver_cuts_short_is_refused() {
    // As lavapipe does with a long loop.
    let rewrites = vec![(
        "added < wanted; added++",
        "added < min(wanted, 100u); added++",
    )];
    let engine = named(&card(Faults {
        rewrites,
        ..Faults::default()
    }));
    assert!(matches!(sums(&engine), Err(Error::Device(_))));

    // And the real thing, where the adapter is lavapipe: either the right sum or none.
    let members: Vec<_> = (0..70_000)
        .map(|index| Member {
            index: [index, 0],
            value: 1.0,
        })
        .collect();
    let task = WeightedSums {
        members: &members,
        key: [1; 4],
    };
    let tile = SumTile {
        first_member: 0,
        members: 70_000,
        first_block: 0,
        blocks: 8,
        group: 0,
    };
    let words = |engine: Engine| {
        let mut all = Vec::new();
        let keep = |_: &[SumTile], words: &[u32], _: Option<&Arc<Gpu>>| {
            all = words.to_vec();
            Ok(())
        };
        engine.run(&task, [tile].into_iter(), keep).map(|()| all)
    };
    match words(named(&card(Faults::default()))) {
        Ok(found) => assert_eq!(found, words(cpu()).unwrap()),
        Err(error) => assert!(matches!(error, Error::Device(_))),
    }
}

/// Runs itself in another process, whose standard error it can read.
#[test]
fn a_lost_device_prints_no_panic() {
    const INNER: &str = "SEMILEP_TEST_LOSES_DEVICE";
    if std::env::var_os(INNER).is_some() {
        semilep_core::error::hide_caught_panics();
        return eprintln!(
            "{}",
            sums(&named(&failing(0, Fault::PanicInPoll))).unwrap_err()
        );
    }
    let inner = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["a_lost_device_prints_no_panic", "--nocapture"])
        .env(INNER, "1")
        .output();
    let printed = String::from_utf8(inner.unwrap().stderr).unwrap();
    assert!(
        printed.contains("the driver lost it") && !printed.contains("panicked"),
        "{printed}"
    );
}

#[test]
fn auto_finishes_on_the_cpu_and_records_where() {
    let (range, warnings) = (100..6 * TILE, Warnings::default());
    let [on_card, on_cpu] =
        [Engine::new(Backend::Gpu).unwrap(), cpu()].map(|engine| tile_by_tile(&engine));
    for fault in FAULTS {
        let generator = tile_by_tile(&automatic(failing(3, fault), &warnings).muted());
        let mut events = Vec::new();
        let made = generator.stream(range.clone(), |block| {
            events.extend(block.iter());
            Ok(())
        });
        let made = made.unwrap();
        let [first, rest] = &made.runs[..] else {
            panic!("{fault:?}: {made:?}")
        };
        assert_eq!(
            [&first.backend, &rest.backend, &made.backend],
            ["gpu", "cpu", "mixed"]
        );
        let parts = [
            on_card.events(range.start..rest.first),
            on_cpu.events(rest.first..range.end),
        ];
        assert!(
            parts
                .iter()
                .flat_map(|part| part.as_ref().unwrap().iter())
                .eq(events),
            "{fault:?}"
        );
        assert!(
            generator
                .engine()
                .to_string()
                .ends_with("after a GPU failed")
        );

        for replicas in [sums, picks] {
            let found = replicas(&automatic(failing(2, fault), &warnings)).unwrap();
            assert_eq!(found, replicas(&cpu()).unwrap(), "{fault:?}");
        }
        let said = warnings.take();
        assert!(
            said.len() == 3
                && said
                    .iter()
                    .all(|one| one.ends_with("The CPU does the rest")),
            "{said:?}"
        );
    }
}

#[test]
fn the_toys_of_one_call_come_from_the_backend_on_record() {
    let engine = automatic(failing(5, Fault::DroppedCommands), &Warnings::default());
    let generator = tile_by_tile(&engine);
    let toys = |generator: &Generator, first| generator.toy_events(first, &[4000; 3]).unwrap();
    toys(&generator, 0);
    assert_eq!(engine.run_of(0..3).backend, "gpu");
    assert!(toys(&generator, 3) == toys(&tile_by_tile(&cpu()), 3));
    assert_eq!(engine.run_of(3..6).backend, "cpu");
}

#[test]
fn auto_passes_over_cards_that_are_broken_or_slow_and_says_why() {
    let (warnings, pool) = (
        Warnings::default(),
        rayon::ThreadPoolBuilder::new()
            .num_threads(1)
            .build()
            .unwrap(),
    );
    let cards = [
        Err(Error::Device("cannot open the GPU".to_owned())),
        Ok(failing(0, Fault::DroppedCommands)),
        Ok(failing(0, Fault::Slow(1000.0))),
    ];
    let choice = Choice::among(cards.into_iter(), |gpu| speed_up(gpu, &pool), &warnings);
    assert!(choice.card.is_none() && choice.reason.unwrap().contains("proved only 0."));
    let said = warnings.take();
    assert!(
        said.len() == 2 && said[0].contains("cannot open") && said[1].contains("incomplete"),
        "{said:?}"
    );
}

#[test]
fn auto_looks_for_a_card_only_when_a_job_is_large() {
    let open = Choice {
        is_open: true,
        ..Choice::cpu("undecided".to_owned())
    };
    let engine = Engine::with_choice(open).unwrap().with_threads(2).unwrap();
    let generator = tile_by_tile(&engine);
    generator.events(0..1000).unwrap();
    generator.expect_events(1e8, true);
    assert_eq!(engine.reason().unwrap(), "undecided");
    generator.expect_events(1e9, true);
    assert_ne!(engine.reason().unwrap(), "undecided");
}

#[test]
fn a_slow_card_gets_small_dispatches() {
    // The first dispatch, of 26 tiles, already takes this card its tenth of a second.
    let slow = failing(0, Fault::Slow(110.0));
    let generator = Generator::new(&Model::default(), 7, &named(&slow)).unwrap();
    generator
        .count(0..200 * TILE, &MassBins::default())
        .unwrap();
    let dispatches = slow.faults.dispatches.lock().unwrap();
    assert!(dispatches.iter().all(|tiles| *tiles < 30), "{dispatches:?}");
}

#[test]
fn streamed_sums_equal_those_of_one_call() {
    let groups: Vec<u16> = (0..600_000).map(|row| (row % 7) as u16).collect();
    let mut streamed = StreamedSums::new(&cpu(), 5, 6, 3..11);
    for (index, chunk) in groups.chunks(8192).enumerate() {
        streamed
            .add(chunk.iter().map(|group| (*group, 0.5)))
            .unwrap();
        if index == 2 {
            streamed.sums().unwrap();
        }
    }
    let events = Grouped {
        groups: &groups,
        group_count: 6,
    };
    let whole = cpu().poisson_sums(5, 0, events, Some(&vec![0.5; groups.len()]), 3..11);
    assert_eq!(streamed.sums().unwrap(), whole.unwrap());
}

#[test]
fn the_check_allows_what_wgsl_allows_and_no_rough_cosine() {
    let probe = |settings, rewrites: &[_]| {
        let engine = named(&card(Faults {
            rewrites: rewrites.to_vec(),
            ..Faults::default()
        }));
        let model = Model::default().with(settings).unwrap();
        Probe::of(&Generator::new(&model, 1, &engine).unwrap(), 0..20_000).unwrap()
    };
    // Square roots that are 4 ULP too large, a q² whose seven roundings all go down, and an expanded product.
    let sloppy = [
        ("sqrt(", "1.00000048 * sqrt("),
        (
            "range * (u * (2.0 - u))",
            "range * (u * (2.0 - u)) * 0.99999917",
        ),
        ("(1.0 - cosine) * (1.0 + cosine)", "1.0 - cosine * cosine"),
    ];
    let probes = check::MODELS.map(|(_, settings)| probe(settings, &sloppy));
    assert!(
        probes.iter().all(|probe| probe.share_of_allowed < 1.0),
        "{probes:?}"
    );
    assert!(
        probes.iter().any(|probe| probe.largest_error > 1e-4),
        "{probes:?}"
    );

    let rough = probe(
        &[],
        &[("vec2f(a * odd, even)", "vec2f(a * odd + 5e-4, even)")],
    );
    assert!(rough.share_of_allowed > 2.0, "{rough:?}");
}
