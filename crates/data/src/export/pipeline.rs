//! Writes on a thread of its own, so that the disk works while the next events are sampled.

use crate::export::file::{EventFile, Export};
use semilep_core::error::{Error, Result};
use semilep_core::events::SampleBlock;
use semilep_io::provenance::{Content, Provenance};
use semilep_sampler::generator::{Destination, Generated, Generator};
use std::ops::Range;
use std::sync::mpsc::{channel, sync_channel};

impl Destination for Export {
    fn write(&self, generator: &Generator, range: Range<u64>) -> Result<Generated> {
        let (model, engine, observer) = (
            generator.model(),
            generator.engine(),
            generator.engine().observer(),
        );
        generator.expect_events(range.end.saturating_sub(range.start) as f64, true);
        let planned = engine.run_of(range.clone());
        let provenance = Provenance::new(
            Content::Events,
            model.to_toml(),
            generator.seed(),
            range.clone(),
            &planned.backend,
            &planned.device,
        );
        let mut file = EventFile::create(self, model, provenance, observer)?;
        let stopped = || Error::write(self.path(), "the writer stopped");
        // One block is sampled, one waits and one is written, which bounds the memory.
        let ((to_writer, filled), (to_sampler, used)) = (sync_channel::<SampleBlock>(1), channel());
        let (sampled, written) = std::thread::scope(|scope| {
            let file = &mut file;
            let writer = scope.spawn(move || {
                filled.into_iter().try_for_each(|block| {
                    file.append(&block, observer)?;
                    let _ = to_sampler.send(block);
                    Ok(())
                })
            });
            // The closure owns the sender, so the writer ends when the sampling does.
            let sampled = generator.stream(range.clone(), move |block| {
                let full = std::mem::replace(block, used.try_recv().unwrap_or_default());
                to_writer.send(full).map_err(|_| stopped())
            });
            (sampled, writer.join().unwrap_or_else(|_| Err(stopped())))
        });
        // A failed write also fails the sampling, and is the cause to report.
        let mut outcome = written.and(sampled)?;
        // The CPU has taken over from a card, which happens once at most.
        if engine.run_of(range.clone()) != planned && !file.can_record(&outcome.runs) {
            drop(file);
            return self.write(generator, range);
        }
        file.finish(outcome.runs.clone())?;
        outcome.output = Some(self.path().display().to_string());
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_sampler::generator::testing::falling_back_midway;
    use semilep_sampler::generator::{Backend, Engine};

    #[test]
    fn a_file_records_the_change_of_backend() {
        let folder = tempfile::tempdir().unwrap();
        let (mixed, batch) = falling_back_midway();
        let export = |name: &str, generator: &Generator| {
            let path = folder.path().join(name);
            generator.export(0..2 * batch, &Export::new(&path)).unwrap();
            path
        };
        let table = semilep_io::open_table(&export("mixed.h5", &mixed), None, &["q2"]).unwrap();
        let runs = Provenance::of(&table).unwrap().unwrap().runs;
        let runs: Vec<_> = runs
            .iter()
            .map(|run| (&*run.backend, run.first, run.count))
            .collect();
        assert_eq!(runs, [("gpu", 0, batch), ("cpu", batch, batch)]);

        let cpu = Engine::new(Backend::Cpu).unwrap();
        let [again, plain] = [
            export("again.hepmc3", &falling_back_midway().0),
            export(
                "plain.hepmc3",
                &Generator::new(mixed.model(), mixed.seed(), &cpu).unwrap(),
            ),
        ];
        assert!(std::fs::read(again).unwrap() == std::fs::read(plain).unwrap());
    }
}
