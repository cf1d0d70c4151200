//! Reads the events of `IO_GenEvent` (HepMC2) and `Asciiv3` (HepMC3) listings, one at a time.

use semilep_core::events::four_vectors::FourVector;
use semilep_core::input::table::excerpt;
use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::str::{FromStr, SplitAsciiWhitespace};

/// A run attribute can hold a whole model file.
const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_PARTICLES: usize = 1_000_000;
/// Our own files describe their model in these.
const KEPT_ATTRIBUTES: [&str; 3] = ["format", "format_version", "model"];

/// The cause of a failure, without the file's name.
pub type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, Debug)]
pub(super) struct Particle {
    pub(super) code: i32,
    pub(super) status: i32,
    /// In GeV, once the event is complete.
    pub(super) vector: FourVector,
    pub(super) mass: f64,
    /// The vertices where it is made and where it decays. Zero is none.
    pub(super) start: i64,
    pub(super) end: i64,
}

#[derive(Default)]
pub(super) struct FullEvent {
    pub(super) number: i64,
    pub(super) line: u64,
    pub(super) weight: f64,
    /// In the order of their `start`.
    pub(super) particles: Vec<Particle>,
}

#[derive(Clone, Copy, PartialEq)]
enum Version {
    Two,
    Three,
}

/// What the lines of an event have announced so far.
#[derive(Default)]
struct Open {
    per_gev: f64,
    particles: usize,
    /// HepMC2: the vertices to come, the present one, and how many of its next particles are incoming.
    vertices: usize,
    vertex: i64,
    orphans: usize,
    /// HepMC3: particles and the vertices that list them as incoming.
    ends: Vec<(usize, i64)>,
}

pub(super) struct Listing<R> {
    text: R,
    line: String,
    line_number: u64,
    /// The line has been read, and belongs to the next event.
    held: bool,
    /// `None` outside a listing.
    version: Option<Version>,
    event: FullEvent,
    pub(super) attributes: BTreeMap<&'static str, String>,
}

struct Fields<'a>(SplitAsciiWhitespace<'a>);

impl Fields<'_> {
    fn next<T: FromStr>(&mut self, name: &str) -> Parsed<T> {
        let field = self.0.next();
        let field =
            field.ok_or_else(|| format!("ends before its {name}; is the file truncated?"))?;
        field
            .parse()
            .map_err(|_| format!("`{}` is not a valid {name}", excerpt(field)))
    }

    fn finite(&mut self, name: &str) -> Parsed<f64> {
        match self.next::<f64>(name)? {
            value if value.is_finite() => Ok(value),
            value => Err(format!("the {name} is {value}")),
        }
    }

    fn skip(&mut self, count: usize) {
        self.0.by_ref().take(count).for_each(drop);
    }

    /// The part of a `P` line that both versions share.
    fn particle(&mut self, start: i64) -> Parsed<Particle> {
        let code = self.next("PDG code")?;
        let [x, y, z] = [self.finite("px")?, self.finite("py")?, self.finite("pz")?];
        Ok(Particle {
            code,
            vector: FourVector::new([self.finite("energy")?, x, y, z]),
            mass: self.next("mass")?,
            status: self.next("status")?,
            start,
            end: 0,
        })
    }
}

impl<R: BufRead> Listing<R> {
    pub(super) fn new(text: R) -> Self {
        Self {
            text,
            line: String::new(),
            line_number: 0,
            held: false,
            version: None,
            event: FullEvent::default(),
            attributes: BTreeMap::new(),
        }
    }

    /// `None` after the last event.
    pub(super) fn next_event(&mut self) -> Parsed<Option<&FullEvent>> {
        while self.advance()? {
            let started = self.between_events();
            if let Some((version, open)) = started.map_err(|cause| self.at_line(cause))? {
                self.rest_of_event(version, open)?;
                return Ok(Some(&self.event));
            }
        }
        match self.version {
            Some(_) => Err(self.at_line("the file ends without its line `HepMC::…-END_EVENT_LISTING`; is it truncated, or still being written?".to_owned())),
            None => Ok(None),
        }
    }

    fn at_line(&self, cause: String) -> String {
        format!("line {}: {cause}", self.line_number)
    }

    /// Reads a line, unless the file has ended.
    fn advance(&mut self) -> Parsed<bool> {
        if std::mem::take(&mut self.held) {
            return Ok(true);
        }
        self.line.clear();
        match self
            .text
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_line(&mut self.line)
        {
            Ok(0) => Ok(false),
            Ok(length) if (length as u64) < MAX_LINE_BYTES => {
                self.line_number += 1;
                Ok(true)
            }
            Ok(_) => Err(format!(
                "line {}: is longer than 16 MiB, the limit for a line",
                self.line_number + 1
            )),
            Err(cause) => Err(format!(
                "is truncated or damaged after line {} ({cause})",
                self.line_number
            )),
        }
    }

    /// Takes a line that belongs to no event, or the first of one.
    fn between_events(&mut self) -> Parsed<Option<(Version, Open)>> {
        let line = self.line.trim();
        let mut fields = Fields(line.split_ascii_whitespace());
        match (fields.0.next().unwrap_or_default(), self.version) {
            ("E", Some(version)) => {
                (self.event.line, self.event.weight) = (self.line_number, 1.0);
                return Ok(Some((version, self.event.begin(version, fields)?)));
            }
            ("HepMC::IO_GenEvent-START_EVENT_LISTING", None) => self.version = Some(Version::Two),
            ("HepMC::Asciiv3-START_EVENT_LISTING", None) => self.version = Some(Version::Three),
            (key, None) if key.ends_with("-START_EVENT_LISTING") => {
                return Err(format!(
                    "`{}` opens a kind of listing that is not read; write IO_GenEvent or Asciiv3",
                    excerpt(key)
                ));
            }
            (key, Some(_)) if key.ends_with("-END_EVENT_LISTING") => self.version = None,
            (key, Some(_)) if key.starts_with("HepMC::") => {
                return Err("a listing begins before the last has ended; was a truncated file joined to another?".to_owned());
            }
            ("E", None) if fields.next::<i64>("number").is_ok() => {
                return Err("an event stands outside the listing".to_owned());
            }
            ("A", Some(_)) => self.keep_attribute()?,
            ("" | "W" | "T" | "N", _) | (_, None) => {}
            _ => return Err(unknown(line)),
        }
        Ok(None)
    }

    fn keep_attribute(&mut self) -> Parsed<()> {
        let attribute = self.line.trim()[1..].trim_start().split_once(' ');
        let (name, value) = attribute.unwrap_or_default();
        let Some(name) = KEPT_ATTRIBUTES.into_iter().find(|kept| *kept == name) else {
            return Ok(());
        };
        let parts: Vec<_> = value
            .split("\\\\")
            .map(|part| part.replace("\\|", "\n"))
            .collect();
        let value = parts.join("\\");
        match self.attributes.insert(name, value.clone()) {
            Some(earlier) if earlier != value && name == "model" => Err(
                "a second listing has another model; give the joined files one by one".to_owned(),
            ),
            _ => Ok(()),
        }
    }

    fn rest_of_event(&mut self, version: Version, mut open: Open) -> Parsed<()> {
        while self.advance()? {
            let mut fields = Fields(self.line.split_ascii_whitespace());
            let key = fields.0.next().unwrap_or_default();
            if key == "E" || key.starts_with("HepMC::") {
                self.held = true;
                break;
            }
            let taken = match (key, version) {
                ("P", Version::Two) => self.event.particle_of_two(&mut open, fields),
                ("P", Version::Three) => self.event.particle_of_three(&open, fields),
                ("V", Version::Two) => open.vertex_of_two(fields),
                ("V", Version::Three) => open.vertex_of_three(&self.line, fields),
                ("U", _) => open.units(fields),
                ("W", Version::Three) if fields.0.clone().next().is_some() => fields
                    .finite("weight")
                    .map(|weight| self.event.weight = weight),
                ("" | "A" | "C" | "F" | "H" | "N" | "T" | "W", _) => Ok(()),
                _ => Err(unknown(&self.line)),
            };
            taken.map_err(|cause| self.at_line(cause))?;
        }
        let (line, number) = (self.event.line, self.event.number);
        self.event
            .finish(version, &open)
            .map_err(|cause| format!("line {line}: event {number} {cause}"))
    }
}

fn unknown(line: &str) -> String {
    format!("`{}` is no HepMC record", excerpt(line.trim()))
}

fn checked_count(particles: usize) -> Parsed<usize> {
    if particles > MAX_PARTICLES {
        return Err(format!(
            "the event has more than {MAX_PARTICLES} particles, the limit"
        ));
    }
    Ok(particles)
}

impl Open {
    fn units(&mut self, mut fields: Fields<'_>) -> Parsed<()> {
        self.per_gev = match fields
            .next::<String>("momentum unit")?
            .to_uppercase()
            .as_str()
        {
            "GEV" => 1.0,
            "MEV" => 1e3,
            other => {
                return Err(format!(
                    "the momentum unit `{}` is neither GEV nor MEV",
                    excerpt(other)
                ));
            }
        };
        Ok(())
    }

    fn vertex_of_two(&mut self, mut fields: Fields<'_>) -> Parsed<()> {
        self.vertex = fields.next("barcode")?;
        fields.skip(5);
        self.orphans = checked_count(fields.next("number of incoming particles")?)?;
        let outgoing = checked_count(fields.next("number of outgoing particles")?)?;
        self.particles = checked_count(self.particles + self.orphans + outgoing)?;
        let left = self.vertices.checked_sub(1);
        self.vertices = left.ok_or("the event has more vertices than its first line announces")?;
        Ok(())
    }

    fn vertex_of_three(&mut self, line: &str, mut fields: Fields<'_>) -> Parsed<()> {
        let vertex = fields.next("vertex number")?;
        let list = line
            .split_once('[')
            .and_then(|(_, rest)| rest.split_once(']'));
        let (list, _) = list.ok_or("the vertex lacks its list of incoming particles")?;
        for entry in list.split(',').filter(|entry| !entry.trim().is_empty()) {
            let particle = Fields(entry.split_ascii_whitespace()).next("particle number")?;
            self.ends.push((particle, vertex));
            checked_count(self.ends.len())?;
        }
        Ok(())
    }
}

impl FullEvent {
    fn begin(&mut self, version: Version, mut fields: Fields<'_>) -> Parsed<Open> {
        self.particles.clear();
        self.number = fields.next("event number")?;
        let mut open = Open {
            per_gev: 1.0,
            ..Open::default()
        };
        if version == Version::Three {
            fields.skip(1);
            open.particles = checked_count(fields.next("number of particles")?)?;
            return Ok(open);
        }
        fields.skip(6);
        open.vertices = fields.next("number of vertices")?;
        fields.skip(2);
        let random_states = fields.next("number of random states")?;
        fields.skip(random_states);
        if fields.next::<usize>("number of weights")? > 0 {
            self.weight = fields.finite("weight")?;
        }
        Ok(open)
    }

    fn push(&mut self, open: &Open, particle: Particle) -> Parsed<()> {
        if self.particles.len() == open.particles {
            return Err("the event has more particles than it announces".to_owned());
        }
        self.particles.push(particle);
        Ok(())
    }

    fn particle_of_two(&mut self, open: &mut Open, mut fields: Fields<'_>) -> Parsed<()> {
        fields.skip(1);
        let mut particle = fields.particle(if open.orphans > 0 { 0 } else { open.vertex })?;
        open.orphans = open.orphans.saturating_sub(1);
        fields.skip(2);
        particle.end = fields.next("end vertex")?;
        self.push(open, particle)
    }

    fn particle_of_three(&mut self, open: &Open, mut fields: Fields<'_>) -> Parsed<()> {
        let (number, expected): (usize, _) =
            (fields.next("particle number")?, self.particles.len() + 1);
        if number != expected {
            return Err(format!(
                "particle {number} stands where particle {expected} should"
            ));
        }
        let start = fields.next("parent")?;
        // A vertex with one incoming particle may be left out, and has that particle's number here.
        let end = number as i64;
        self.push(
            open,
            Particle {
                end,
                ..fields.particle(start)?
            },
        )
    }

    fn finish(&mut self, version: Version, open: &Open) -> Parsed<()> {
        let count = self.particles.len();
        if count != open.particles || open.vertices > 0 {
            return Err(
                "lacks some of the particles or vertices that it announces; is the file truncated?"
                    .to_owned(),
            );
        }
        let absent = |number: usize| format!("refers to particle {number}, which it does not have");
        for &(number, vertex) in open.ends.iter().filter(|(number, _)| *number > 0) {
            self.particles
                .get_mut(number - 1)
                .ok_or_else(|| absent(number))?
                .end = vertex;
        }
        for at in 0..count {
            let Particle {
                start,
                vector,
                mass,
                ..
            } = self.particles[at];
            if version == Version::Three && start > 0 {
                let mother = self.particles.get(start as usize - 1);
                self.particles[at].start = mother.ok_or_else(|| absent(start as usize))?.end;
            }
            self.particles[at].vector =
                FourVector::new(vector.components().map(|part| part / open.per_gev));
            self.particles[at].mass = mass / open.per_gev;
        }
        self.particles.sort_by_key(|particle| particle.start);
        Ok(())
    }

    pub(super) fn daughters(&self, parent: &Particle) -> &[Particle] {
        if parent.end == 0 {
            return &[];
        }
        let first = self
            .particles
            .partition_point(|other| other.start < parent.end);
        let rest = &self.particles[first..];
        &rest[..rest.partition_point(|other| other.start == parent.end)]
    }
}
