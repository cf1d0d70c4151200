//! The two HepMC text formats. Each event is one vertex: the B goes in, and D, π, ℓ and ν come out.

use semilep_core::error::Result;
use semilep_core::events::four_vectors::Masses;
use semilep_core::files::output::PendingFile;
use semilep_core::input::column::Attributes;
use semilep_physics::Model;
use semilep_physics::channel::{Channel, Lepton};
use semilep_sampler::frame::Placed;
use std::fs::File;
use std::io::{self, BufWriter, Write};

/// Readers hold the event number in a 32-bit integer.
pub(super) const MAX_EVENT_NUMBER: u64 = i32::MAX as u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Version {
    /// `IO_GenEvent`, which basf2 needs.
    Two,
    /// `Asciiv3`.
    Three,
}

impl Version {
    fn listing(self) -> &'static str {
        match self {
            Self::Two => "HepMC::IO_GenEvent",
            Self::Three => "HepMC::Asciiv3",
        }
    }
}

/// Displays the shortest digits that read back exactly, several times faster than `{:e}` does.
struct Exact(f64);

impl std::fmt::Display for Exact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(ryu::Buffer::new().format(self.0))
    }
}

pub(super) struct HepMcWriter {
    text: BufWriter<File>,
    file: PendingFile,
    version: Version,
    decay: (Channel, Lepton),
    /// Of B, D, π, ℓ and ν.
    masses: [f64; 5],
}

impl HepMcWriter {
    pub(super) fn create(
        file: PendingFile,
        version: Version,
        model: &Model,
        masses: &Masses,
        attributes: &Attributes,
    ) -> Result<Self> {
        let text = File::create(file.path()).map_err(|cause| file.error(cause))?;
        let mut writer = Self {
            text: BufWriter::with_capacity(1 << 18, text),
            file,
            version,
            decay: (model.channel(), model.lepton()),
            masses: [masses.b, masses.d, masses.pion, masses.lepton, 0.0],
        };
        writer
            .header(attributes)
            .map_err(|cause| writer.file.error(cause))?;
        Ok(writer)
    }

    fn header(&mut self, attributes: &Attributes) -> io::Result<()> {
        let (text, listing) = (&mut self.text, self.version.listing());
        if self.version == Version::Two {
            return writeln!(
                text,
                "HepMC::Version 2.06.09\n{listing}-START_EVENT_LISTING"
            );
        }
        writeln!(
            text,
            "HepMC::Version 3.02.05\n{listing}-START_EVENT_LISTING\nW nominal"
        )?;
        writeln!(
            text,
            "T semilep\\|{}\\|B -> D pi l nu",
            env!("CARGO_PKG_VERSION")
        )?;
        for (name, value) in attributes {
            let escaped = value.to_string().replace('\\', "\\\\").replace('\n', "\\|");
            writeln!(text, "A {name} {escaped}")?;
        }
        Ok(())
    }

    /// `first` is the index of the first event, which is also its number.
    pub(super) fn append(&mut self, first: u64, events: &[Placed]) -> Result<()> {
        let written = (first..)
            .zip(events)
            .try_for_each(|(number, event)| self.event(number, event));
        written.map_err(|cause| self.file.error(cause))
    }

    fn event(&mut self, number: u64, event: &Placed) -> io::Result<()> {
        let text = &mut self.text;
        match self.version {
            Version::Two => writeln!(
                text,
                "E {number} 0 0 0 0 0 -1 1 0 0 0 1 1\nN 1 \"nominal\"\nU GEV MM\nV -1 0 0 0 0 0 1 4 0"
            ),
            Version::Three => writeln!(text, "E {number} 1 5\nU GEV MM\nW 1"),
        }?;
        let [d, pion, lepton, neutrino] = event.decay.0;
        let vectors = [event.decay.sum(), d, pion, lepton, neutrino];
        let species = self
            .decay
            .0
            .species(self.decay.1, event.lepton_charge as i8);
        let particles = species.codes().into_iter().zip(self.masses);
        for ((id, vector), (code, mass)) in (1..).zip(vectors).zip(particles) {
            let [e, x, y, z] = vector.components();
            let [e, x, y, z, mass] = [e, x, y, z, mass].map(Exact);
            let (status, mother, end_vertex) = if id == 1 { (2, 0, -1) } else { (1, 1, 0) };
            match self.version {
                Version::Two => writeln!(
                    text,
                    "P {id} {code} {x} {y} {z} {e} {mass} {status} 0 0 {end_vertex} 0"
                ),
                Version::Three => writeln!(
                    text,
                    "P {id} {mother} {code} {x} {y} {z} {e} {mass} {status}"
                ),
            }?;
        }
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        let closed = writeln!(self.text, "{}-END_EVENT_LISTING", self.version.listing())
            .and_then(|()| self.text.flush());
        closed.map_err(|cause| self.file.error(cause))?;
        drop(self.text);
        self.file.commit()
    }
}
