//! The particles of a decay, by the PDG's Monte Carlo codes.

const PI_ZERO: i32 = 111;
const LEPTONS: [i32; 3] = [11, 13, 15];

/// Each channel's name, and the codes of its B, D and pion in the decay to ℓ⁻.
pub const CHANNELS: [(&str, [i32; 3]); 4] = [
    ("D+pi-", [-521, 411, -211]),
    ("D0pi+", [-511, 421, 211]),
    ("D0pi0", [-521, 421, PI_ZERO]),
    ("D+pi0", [-511, 411, PI_ZERO]),
];

/// One of the 24 decays B → Dπℓν.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Species {
    /// A position in [`CHANNELS`].
    pub channel: usize,
    /// The code of ℓ⁻.
    pub lepton: i32,
    pub lepton_charge: i8,
}

impl Species {
    /// The decay with these products, and the positions among them of the D, π, ℓ and ν.
    pub fn of(products: [i32; 4]) -> Option<(Self, [usize; 4])> {
        let is_lepton = |code: &i32| LEPTONS.contains(&code.wrapping_abs());
        let lepton = products.into_iter().find(is_lepton)?;
        (0..CHANNELS.len()).find_map(|channel| {
            let species = Self {
                channel,
                lepton: lepton.abs(),
                lepton_charge: if lepton > 0 { -1 } else { 1 },
            };
            let codes = species.codes();
            let position = |at: usize| products.iter().position(|code| *code == codes[at]);
            Some((
                species,
                [position(1)?, position(2)?, position(3)?, position(4)?],
            ))
        })
    }

    /// Of the B, D, π, ℓ and ν.
    pub fn codes(self) -> [i32; 5] {
        let [b, d, pion] = CHANNELS[self.channel].1;
        [b, d, pion, self.lepton, -self.lepton - 1].map(|code| match code {
            PI_ZERO => code,
            _ => -i32::from(self.lepton_charge) * code,
        })
    }

    pub fn channel_name(self) -> &'static str {
        CHANNELS[self.channel].0
    }

    /// As the model key `lepton` has it.
    pub fn lepton_name(self) -> &'static str {
        match self.lepton {
            11 => "e",
            13 => "mu",
            _ => "tau",
        }
    }
}
