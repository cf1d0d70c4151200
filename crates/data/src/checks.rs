//! The named checks, each of which finds a mistake that would change a result, and the rule that
//! such a mistake ends a fit unless its check is allowed.

use semilep_core::error::{Error, Result, suggestion};
use semilep_core::spelling::{sample_setting, setting};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::collections::BTreeSet;
use std::fmt;

/// What the manual says of a check.
struct Entry {
    name: &'static str,
    finds: &'static str,
    cure: fn() -> String,
}

/// Declares the checks together with their entries, so that none can lack one.
macro_rules! checks {
    ($($variant:ident { $name:literal, $finds:literal, $cure:expr $(,)? })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Check {
            $($variant),*
        }

        const TABLE: &[(Check, Entry)] = &[
            $((Check::$variant, Entry { name: $name, finds: $finds, cure: || String::from($cure) })),*
        ];
    };
}

// A name is permanent, since stored measurement files allow checks by it.
checks! {
    ChiFlip {
        "chi-flip",
        "The sinχ terms of the two lepton charges disagree, as when χ is not flipped for ℓ⁺; or those of two samples do",
        format!("State how χ was measured with {chi_convention}", chi_convention = sample_setting("chi_convention")),
    }
    ChiRange {
        "chi-range",
        "χ covers half of the circle or less, as an arc cosine or an arc tangent does",
        "Compute χ with its sign from `atan2`, or give four-vectors",
    }
    MissingNeutrino {
        "missing-neutrino",
        "The four-vectors do not add up to a B meson, or leave nothing for the neutrino",
        "Give the B or the neutrino as inferred from the tag side or the flight direction, not the visible D + π + ℓ",
    }
    UnphysicalEvents {
        "unphysical-events",
        "Over a quarter of the events have q² or the mass outside the physical range",
        "Correct the columns or their units",
    }
    TauLepton {
        "tau-lepton",
        "Next to no event has q² below the squared τ mass, although the lepton is taken to be light",
        "Set the model's `lepton` to `tau`; or if q² was cut before, make that cut here",
    }
    WrongChannel {
        "wrong-channel",
        "The data have a D* peak, which their channel cannot have",
        "Set the model's `channel`, and keep the channels in separate samples",
    }
    UnusedWeight {
        "unused-weight",
        "A column that looks like a weight is not used, or only some of the files have weights",
        format!("Name the whole weight, or an empty one to confirm that there is none; a simulation has its own {}", sample_setting("accepted_weight")),
    }
    PlaceholderWeight {
        "placeholder-weight",
        "Some weights are placeholders, such as −999",
        "Give those rows their right weight, as with `w == -999 ? 1 : w`",
    }
    UnreadableCut {
        "unreadable-cut",
        "The cut reads cells of a text file that hold no number, and would take them as NaN",
        format!("Correct those cells, or let {skip_bad_rows} pass them", skip_bad_rows = sample_setting("skip_bad_rows")),
    }
    MultipleCandidates {
        "multiple-candidates",
        "Several selected rows have the same event number",
        "Keep one candidate for each event with a cut, such as `rank == 1`",
    }
    ReshuffledRows {
        "reshuffled-rows",
        "ROOT marks the events' tree as reshuffled, and it has a friend without an event number",
        "Make the friend from this very tree and allow the check, or keep the event number in both",
    }
    DuplicateEvents {
        "duplicate-events",
        "One sample holds the same events twice",
        "Leave out the file or the rows that repeat others",
    }
    SharedEvents {
        "shared-events",
        "A sample's data are also in another sample, in a simulation or in a background",
        "Give each its own files, or cuts that exclude each other",
    }
    SharedSimulation {
        "shared-simulation",
        "Several samples have the same simulation, or the same small background sample",
        "Give each sample its own, or pool them into one sample that lists all the data's files",
    }
    PlaceholderTruth {
        "placeholder-truth",
        "The true values of some simulated candidates are placeholders",
        "Give a candidate without a match NaN, as with `isSignal == 1 ? mc_q2 : 0/0`",
    }
    TruthMismatch {
        "truth-mismatch",
        "A true variable does not follow its reconstructed one",
        "Give the true values in the same conventions, and from the same rows, as the reconstructed ones",
    }
    GeneratorSize {
        "generator-size",
        "The generator-level sample is too small for the data",
        "Generate more decays; no detector simulation is needed for them",
    }
    GeneratorFit {
        "generator-fit",
        "The estimated density does not describe its generator-level sample",
        "Give the generator's decays without any cut or detector",
    }
    GeneratorMismatch {
        "generator-mismatch",
        "The simulation's true decays cannot have come from the generator-level sample",
        "Make both with the same decay file, and count `generated` over the masses of the generator-level sample",
    }
    GeneratorGap {
        "generator-gap",
        "The generator makes next to no events in a part of phase space that a mass bin needs",
        "Add a component that fills it, such as a non-resonant one or phase space, or leave that bin out",
    }
    ReversedAngle {
        "reversed-angle",
        "cosθℓ or cosθ is reversed, or χ is off by π",
        "Measure θ of the D from the Dπ direction, and θℓ of the charged lepton from the opposite one, for both charges",
    }
    AcceptanceMismatch {
        "acceptance-mismatch",
        "The data have events where the simulation has next to none, or the reverse",
        "Apply the same cuts to the data and the simulation, and give every background",
    }
    SimulationSize {
        "simulation-size",
        "In some mass bin the signal's simulation is noisier than the data",
        "Simulate more signal at those masses, as a further component if you like, or leave that bin out",
    }
    NoConvergence {
        "no-convergence",
        "The fit of the waves has not found its minimum",
        "Constrain the free yields, give larger samples of the signal and the backgrounds, or use fewer mass bins",
    }
    BadFit {
        "bad-fit",
        "The fit of the waves does not describe the data",
        "Look for a missing background or D wave, or a simulation that is unlike the detector",
    }
    InelasticBins {
        "inelastic-bins",
        "Mass bins above the Dη threshold spoil the fit of the pole",
        format!("End {bins} below 2.41 GeV, unless you want only the phases", bins = setting("bins")),
    }
    BadVariation {
        "bad-variation",
        "The fit of a systematic variation does not describe its data, so its shift means nothing",
        "Correct the variation, or make it no larger than the data permit",
    }
}

impl Check {
    fn entry(self) -> &'static Entry {
        &TABLE[self as usize].1
    }

    pub fn name(self) -> &'static str {
        self.entry().name
    }

    /// This check has found its mistake, as `cause` describes it.
    pub fn alarm(self, cause: impl Into<String>) -> Alarm {
        Alarm {
            check: self,
            cause: cause.into(),
            spoils_fit: !matches!(
                self,
                Self::SharedEvents
                    | Self::SharedSimulation
                    | Self::InelasticBins
                    | Self::BadVariation
            ),
        }
    }
}

impl std::str::FromStr for Check {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found = TABLE.iter().find(|(_, entry)| entry.name == text);
        found.map(|(check, _)| *check).ok_or_else(|| {
            let hint = suggestion(text, TABLE.iter().map(|(_, entry)| entry.name));
            let line = |(_, entry): &(Self, Entry)| format!("\n  {}: {}", entry.name, entry.finds);
            let all: String = TABLE.iter().map(line).collect();
            Error::input(format!(
                "there is no check `{text}`{hint}\nThe checks are:{all}"
            ))
        })
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        out.serialize_str(self.name())
    }
}

/// A mistake that a check has found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Alarm {
    pub check: Check,
    /// It never depends on the phase, so a blinded run may show it.
    pub cause: String,
    /// Whether the fit can then not be expected to describe the data.
    #[serde(skip)]
    pub(crate) spoils_fit: bool,
}

impl Alarm {
    /// With the `place` of the mistake, such as a sample, before its cause.
    pub fn within(self, place: &str) -> Self {
        Self {
            cause: format!("{place}: {}", self.cause),
            ..self
        }
    }

    /// With the check's name, the cause and the cure.
    pub fn as_failed(&self) -> String {
        format!("the check `{}` failed: {self}", self.check.name())
    }

    /// What a result says if the check was allowed.
    pub(crate) fn as_allowed(&self) -> String {
        format!(
            "the check `{}` failed and was allowed: {}",
            self.check.name(),
            self.cause
        )
    }
}

/// The cause and the cure.
impl fmt::Display for Alarm {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}. {}", self.cause, (self.check.entry().cure)())
    }
}

/// The checks whose mistakes the user accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Allowed(BTreeSet<Check>);

impl Allowed {
    /// Those of both, since a flag adds to a measurement file's list.
    pub fn and(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// Fails with all the `alarms` whose checks are not allowed.
    pub fn admit<'a>(&self, alarms: impl IntoIterator<Item = &'a Alarm>) -> Result<()> {
        let refusal = |alarm: &Alarm| {
            format!(
                "{}. To go on knowingly, add {}",
                alarm.as_failed(),
                setting("allow").to(alarm.check.name())
            )
        };
        let refused = alarms
            .into_iter()
            .filter(|alarm| !self.0.contains(&alarm.check));
        let refusals: Vec<String> = refused.map(refusal).collect();
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(Error::Input(refusals.join("\n")))
        }
    }
}

/// The mistakes that were found and allowed, and the warnings of the same search.
#[derive(Clone, Debug, Default)]
pub struct CheckLog {
    pub allowed: Vec<Alarm>,
    pub warnings: Vec<String>,
}

impl CheckLog {
    /// Refuses the `alarms`, or records them if all are `allowed`.
    pub fn admit(&mut self, alarms: Vec<Alarm>, allowed: &Allowed) -> Result<()> {
        allowed.admit(&alarms)?;
        self.warnings.extend(alarms.iter().map(Alarm::as_allowed));
        self.allowed.extend(alarms);
        Ok(())
    }

    /// As [`Self::admit`], for what an earlier mistake causes too. Whoever allowed that has accepted
    /// its consequences, which are then warnings.
    pub fn admit_symptoms(&mut self, alarms: Vec<Alarm>, allowed: &Allowed) -> Result<()> {
        let is_explained = self.allowed.iter().any(|alarm| alarm.spoils_fit);
        let (consequences, others): (Vec<_>, _) = alarms
            .into_iter()
            .partition(|alarm| is_explained && !allowed.0.contains(&alarm.check));
        self.warnings
            .extend(consequences.into_iter().map(|alarm| alarm.cause));
        self.admit(others, allowed)
    }
}

/// Reads one name, or a list of names.
impl<'de> Deserialize<'de> for Allowed {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            expecting = "expected the name of a check, or a list of names"
        )]
        enum Names {
            One(String),
            List(Vec<String>),
        }
        let names = match Names::deserialize(from)? {
            Names::One(name) => vec![name],
            Names::List(names) => names,
        };
        let checks: Result<_> = names.iter().map(|name| name.parse()).collect();
        checks.map(Self).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use semilep_core::spelling::Spelling;

    /// The manual spells the settings as flags, and sets them as code.
    #[test]
    fn the_manual_has_the_same_table() {
        let row = |(_, entry): &(Check, Entry)| {
            let cure = Spelling::Flags.within(entry.cure);
            format!("| {} | {} | {cure} |", entry.name, entry.finds).replace('`', "")
        };
        let rows = include_str!("../../../docs/troubleshooting.md")
            .lines()
            .skip_while(|line| !line.starts_with("| Check | Finds"));
        let rows: Vec<String> = rows
            .skip(2)
            .take_while(|line| line.starts_with('|'))
            .map(|line| line.replace('`', ""))
            .collect();
        assert_eq!(rows, TABLE.iter().map(row).collect::<Vec<_>>());
    }
}
