//! Writes on a thread of its own, so that the disk works while the next events are sampled.

use super::file::{EventFile, Export};
use crate::error::{Error, Result};
use crate::events::SampleBlock;
use crate::generator::{Generated, Generator};
use crate::io::provenance::{Content, Provenance};
use std::ops::Range;
use std::sync::mpsc::{channel, sync_channel};

impl Generator {
    /// Writes the events with indices in `range` to a file, in flat memory.
    ///
    /// The file appears only when it is complete. `docs/output.md` describes the formats.
    pub fn export(&self, range: Range<u64>, export: &Export) -> Result<Generated> {
        let (model, engine, observer) = (self.model(), self.engine(), self.engine().observer());
        self.expect_events(range.end.saturating_sub(range.start) as f64);
        let planned = engine.run_of(range.clone());
        let provenance = Provenance::new(
            Content::Events,
            model.to_toml(),
            self.seed(),
            range.clone(),
            &planned.backend,
            &planned.device,
        );
        let mut file = EventFile::create(export, model, provenance, observer)?;
        let stopped = || Error::write(export.path(), "the writer stopped");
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
            let sampled = self.stream(range.clone(), move |block| {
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
            return self.export(range, export);
        }
        file.finish(outcome.runs.clone())?;
        outcome.output = Some(export.path().display().to_string());
        Ok(outcome)
    }
}
