//! A file of generated events, in any format.

use crate::export::hepmc::{HepMcWriter, MAX_EVENT_NUMBER, Version};
use crate::ntuple::names::{CHARGE, PRODUCTS, VARIABLES};
use semilep_core::error::{Error, Result};
use semilep_core::events::Run;
use semilep_core::events::SampleBlock;
use semilep_core::files::output::{PendingFile, check_destination};
use semilep_core::input::column::{Column, Kind};
use semilep_core::input::table::BATCH_ROWS;
use semilep_core::observer::Observer;
use semilep_io::provenance::Provenance;
use semilep_io::writer::{Schema, TableFormat, TableWriter, extension};
use semilep_physics::Model;
use semilep_physics::channel::Lepton;
use semilep_sampler::frame::{Frame, Placed, Placer};
use std::path::{Path, PathBuf};

const UNITS: &str = "GeV (q2 in GeV^2); chi in radians";
const ANGLE_CONVENTION: &str = "B rest frame, z along the D pi momentum. theta: the D in the D pi frame, from +z. \
    theta_l: the charged lepton in the l nu frame, from -z. chi: azimuth(D) - azimuth(l) about +z, in [0, 2 pi), \
    replaced by 2 pi - chi for l+";

/// Where and how to write generated events.
///
/// The name's ending picks the format: `.h5`, `.parquet`, `.csv`, `.tsv`, `.hepmc3` or `.hepmc2`.
#[derive(Clone, Debug)]
pub struct Export {
    path: PathBuf,
    overwrite: bool,
    frame: Option<Frame>,
    lepton_charge: Option<i8>,
}

impl Export {
    /// The five variables only, unless the format is HepMC. An existing file is left alone.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self {
            path: path.into(),
            overwrite: false,
            frame: None,
            lepton_charge: None,
        }
    }

    /// Replaces an existing file, once the new one is complete.
    pub fn overwrite(mut self, yes: bool) -> Self {
        self.overwrite = yes;
        self
    }

    /// Adds randomly oriented four-vectors in this frame, half of them for each lepton charge.
    pub fn four_vectors(mut self, frame: Frame) -> Self {
        self.frame = Some(frame);
        self
    }

    /// Adds four-vectors, all with this lepton charge: −1 or +1.
    pub fn lepton_charge(mut self, charge: i8) -> Self {
        self.lepton_charge = Some(charge);
        self
    }

    fn check(&self) -> Result<()> {
        if self.hepmc().is_none() {
            TableFormat::among(&self.path, ".hepmc3, .hepmc2, ")?;
        }
        if let Some(charge) = self
            .lepton_charge
            .filter(|charge| charge.unsigned_abs() != 1)
        {
            return Err(Error::input(format!(
                "a lepton's charge is -1 or +1, not {charge}"
            )));
        }
        check_destination(&self.path, self.overwrite)
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    fn hepmc(&self) -> Option<Version> {
        match extension(&self.path).as_str() {
            "hepmc" | "hepmc3" => Some(Version::Three),
            "hepmc2" => Some(Version::Two),
            _ => None,
        }
    }
}

enum Writer {
    Variables(TableWriter),
    FourVectors(TableWriter),
    HepMc(HepMcWriter),
}

/// The file appears under its name only when [`Self::finish`] succeeds.
pub(super) struct EventFile {
    writer: Writer,
    placer: Placer,
    provenance: Provenance,
    next_index: u64,
}

impl EventFile {
    pub(super) fn create(
        export: &Export,
        model: &Model,
        provenance: Provenance,
        observer: &dyn Observer,
    ) -> Result<Self> {
        export.check()?;
        let (range, frame) = (provenance.range(), export.frame.unwrap_or_default());
        let placer = Placer::new(model, provenance.seed, frame, export.lepton_charge);
        let four_vectors =
            export.frame.is_some() || export.lepton_charge.is_some() || export.hepmc().is_some();
        let mut provenance = provenance
            .with("units", UNITS)
            .with("angle_convention", ANGLE_CONVENTION);
        let mut schema: Schema = VARIABLES
            .map(|name| {
                (
                    name.to_owned(),
                    if name == "m_dpi" {
                        Kind::F64
                    } else {
                        Kind::F32
                    },
                )
            })
            .into();
        if four_vectors {
            let charges = export
                .lepton_charge
                .map_or("both".to_owned(), |charge| format!("{charge:+}"));
            provenance = provenance
                .with("frame", frame.name())
                .with("lepton_charges", charges);
            schema.extend(
                PRODUCTS
                    .as_flattened()
                    .iter()
                    .map(|name| ((*name).to_owned(), Kind::F64)),
            );
            schema.push((CHARGE.to_owned(), Kind::I32));
        }
        let attributes = provenance.to_attributes();
        let table = || {
            TableWriter::create(
                &export.path,
                export.overwrite,
                "events",
                &schema,
                Some(range.end - range.start),
            )
        };
        let writer = match export.hepmc() {
            None if four_vectors => Writer::FourVectors(table()?),
            None => Writer::Variables(table()?),
            Some(_) if range.end > MAX_EVENT_NUMBER + 1 => {
                let cause = format!(
                    "HepMC numbers events only up to {MAX_EVENT_NUMBER}; use another seed for further ones"
                );
                return Err(Error::in_file(&export.path, cause));
            }
            Some(version) => {
                if model.lepton() == Lepton::Massless {
                    observer.warning("the massless lepton is written as an electron; for detector simulation set the model's `lepton` to e or mu");
                }
                let file = PendingFile::create(&export.path, export.overwrite)?;
                Writer::HepMc(HepMcWriter::create(
                    file,
                    version,
                    model,
                    &placer.masses,
                    &attributes,
                )?)
            }
        };
        Ok(Self {
            writer,
            placer,
            provenance,
            next_index: range.start,
        })
    }

    pub(super) fn append(&mut self, block: &SampleBlock, observer: &dyn Observer) -> Result<()> {
        let variables = |rows: std::ops::Range<usize>| -> [Column<'_>; 5] {
            [
                Column::from(&block.q2[rows.clone()]),
                Column::from(&block.m_dpi[rows.clone()]),
                Column::from(&block.cos_theta[rows.clone()]),
                Column::from(&block.cos_theta_l[rows.clone()]),
                Column::from(&block.chi[rows]),
            ]
        };
        let first = self.next_index;
        self.next_index += block.len() as u64;
        if let Writer::Variables(table) = &mut self.writer {
            return table.append(&variables(0..block.len()));
        }
        // Four-vectors are six times the size of the variables, so they are made a part at a time.
        let mut events = block
            .iter()
            .zip(first..self.next_index)
            .map(|(event, index)| self.placer.place(&event, index));
        for start in (0..block.len()).step_by(BATCH_ROWS) {
            if observer.should_stop() {
                return Err(Error::Interrupted);
            }
            let placed: Vec<Placed> = events.by_ref().take(BATCH_ROWS).collect();
            match &mut self.writer {
                Writer::HepMc(text) => text.append(first + start as u64, &placed)?,
                Writer::FourVectors(table) | Writer::Variables(table) => {
                    let component = |at: usize| {
                        Column::F64(
                            placed
                                .iter()
                                .map(|event| event.decay.0[at / 4].components()[at % 4])
                                .collect(),
                        )
                    };
                    let charges =
                        Column::I32(placed.iter().map(|event| event.lepton_charge).collect());
                    let columns = variables(start..start + placed.len())
                        .into_iter()
                        .chain((0..16).map(component));
                    table.append(&columns.chain([charges]).collect::<Vec<_>>())?;
                }
            }
        }
        Ok(())
    }

    /// Whether the file can record that `runs` made its events. HepMC names the backend before them.
    pub(super) fn can_record(&self, runs: &[Run]) -> bool {
        !matches!(self.writer, Writer::HepMc(_)) || self.provenance.runs == runs
    }

    pub(super) fn finish(self, runs: Vec<Run>) -> Result<()> {
        let attributes = Provenance {
            runs,
            ..self.provenance
        }
        .to_attributes();
        match self.writer {
            Writer::Variables(table) | Writer::FourVectors(table) => table.finish(&attributes),
            Writer::HepMc(text) => text.finish(),
        }
    }
}
