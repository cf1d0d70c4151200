//! What each method needs and what it can fit. Code outside the methods asks this, and not for a method's name.

use super::choices::Method;

/// What a method takes from the events, and so what its toys draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Observable {
    /// The counts in the cells of the angles' signs.
    SignCells,
    Events,
    /// The counts in the cells of the simulation's templates. They can stand in for the data.
    TemplateCells,
}

/// How much of the detector a method allows for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DetectorTreatment {
    Ignored,
    /// The efficiency alone.
    Acceptance,
    /// Also the resolution and the simulation's own backgrounds. That needs each simulated event's true values.
    Response,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackgroundTreatment {
    /// A background's events enter with negative weights, which needs its yield.
    Subtracted,
    /// The counts include the backgrounds, whose yields are parameters.
    Fitted,
}

#[derive(Clone, Copy, Debug)]
pub struct Capabilities {
    pub observable: Observable,
    pub(crate) detector: DetectorTreatment,
    pub backgrounds: BackgroundTreatment,
    /// Whether the samples of one channel share the sizes of the waves, and not only the phases.
    pub shares_waves: bool,
    /// Whether its χ² divides by the errors of the phases that it finds, which fluctuate from toy to toy.
    pub uses_phase_errors: bool,
}

impl Method {
    #[doc(hidden)]
    pub fn capabilities(self) -> Capabilities {
        let of_signs = Capabilities {
            observable: Observable::SignCells,
            detector: DetectorTreatment::Ignored,
            backgrounds: BackgroundTreatment::Subtracted,
            shares_waves: false,
            uses_phase_errors: false,
        };
        match self {
            Self::Ratio => Capabilities {
                uses_phase_errors: true,
                ..of_signs
            },
            Self::Asymmetry => of_signs,
            Self::Moments => Capabilities {
                observable: Observable::Events,
                ..of_signs
            },
            Self::Likelihood => Capabilities {
                observable: Observable::Events,
                detector: DetectorTreatment::Acceptance,
                ..of_signs
            },
            Self::Folded => Capabilities {
                observable: Observable::TemplateCells,
                detector: DetectorTreatment::Response,
                backgrounds: BackgroundTreatment::Fitted,
                shares_waves: true,
                uses_phase_errors: false,
            },
        }
    }
}

impl Capabilities {
    pub fn needs_only_sign_cells(self) -> bool {
        self.observable == Observable::SignCells
    }

    pub fn draws_events(self) -> bool {
        self.observable == Observable::Events
    }

    pub fn has_templates(self) -> bool {
        self.observable == Observable::TemplateCells
    }

    /// Whether it fits the sizes of the waves, through the detector.
    pub fn fits_waves(self) -> bool {
        self.detector != DetectorTreatment::Ignored
    }

    pub fn allows_for_acceptance_only(self) -> bool {
        self.detector == DetectorTreatment::Acceptance
    }

    pub fn allows_for_resolution(self) -> bool {
        self.detector == DetectorTreatment::Response
    }

    pub fn subtracts_backgrounds(self) -> bool {
        self.backgrounds == BackgroundTreatment::Subtracted
    }
}
