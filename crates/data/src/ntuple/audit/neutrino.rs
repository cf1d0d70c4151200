//! Four-vectors that are not those of a whole B decay. Most ntuples' `B_…` hold only what is visible.

use crate::checks::{Alarm, Check};
use crate::ntuple::layout::Layout;
use crate::ntuple::options::InputOptions;
use crate::ntuple::row;
use semilep_core::events::four_vectors::Decay;
use semilep_physics::constants::B_ZERO;

/// In GeV. It passes the resolution of a neutrino from missing momentum, while nine in ten of the
/// visible masses lie further below the B's.
const MASS_WINDOW: f64 = 0.5;
/// In GeV. A neutrino has about one, in the B frame, and rounding leaves far less.
const LEAST_MOMENTUM: f64 = 0.05;
const ENOUGH_ROWS: u64 = 1000;
/// With these many rows it is enough that most of them are wrong, and with these that all are.
const ROWS_FOR_MAJORITY: u64 = 20;
const FEWEST_ROWS: u64 = 5;

#[derive(Clone, Copy, Default)]
struct Tally {
    rows: u64,
    without_neutrino: u64,
    wrong_mass: u64,
    sum_of_masses: f64,
}

impl Tally {
    fn add(&mut self, decay: &Decay) {
        let square = decay.sum().mass_squared();
        // An unmatched candidate has NaN or placeholders for its true values.
        if square.is_finite() && decay.0[0].energy > 0.0 {
            let mass = square.max(0.0).sqrt();
            self.rows += 1;
            self.without_neutrino += u64::from(decay.0[3].momentum.norm() < LEAST_MOMENTUM);
            self.wrong_mass += u64::from((mass - B_ZERO).abs() > MASS_WINDOW);
            self.sum_of_masses += mass;
        }
    }

    fn cause(&self, vectors: &str) -> Option<String> {
        let most = |count: u64| match self.rows {
            ROWS_FOR_MAJORITY.. => 2 * count > self.rows,
            rows => rows >= FEWEST_ROWS && count == rows,
        };
        let mass = self.sum_of_masses / self.rows as f64;
        if most(self.without_neutrino) {
            Some(format!(
                "the {vectors} leave no momentum for the neutrino, and give the B a mean mass of {mass:.2} GeV, as when it is only the visible D + π + ℓ"
            ))
        } else {
            most(self.wrong_mass).then(|| {
                format!("the {vectors} add up to a mean mass of {mass:.2} GeV, not to the B's {B_ZERO:.2}")
            })
        }
    }
}

/// Of the reconstructed and of the true four-vectors, in the first selected rows of a table.
#[derive(Clone, Copy, Default)]
pub(in crate::ntuple) struct NeutrinoCounts([Tally; 2]);

impl NeutrinoCounts {
    /// `columns` has the layout's values.
    pub(in crate::ntuple) fn add(
        &mut self,
        layout: &Layout,
        columns: &[Vec<f64>],
        rows: &[usize],
        options: &InputOptions,
    ) {
        let both = [(layout.kinematics, 0)].into_iter().chain(layout.truth);
        for (tally, (kinematics, first)) in self.0.iter_mut().zip(both) {
            let missing = ENOUGH_ROWS.saturating_sub(tally.rows) as usize;
            let decay = |&at: &usize| row::decay(kinematics, &columns[first..], at, options);
            rows.iter()
                .take(missing)
                .map_while(decay)
                .for_each(|decay| tally.add(&decay));
        }
    }

    pub(in crate::ntuple) fn alarm(&self) -> Option<Alarm> {
        let [reconstructed, truth] = &self.0;
        let cause = reconstructed
            .cause("four-vectors")
            .or_else(|| truth.cause("true four-vectors"));
        cause.map(|cause| Check::MissingNeutrino.alarm(cause))
    }
}

/// Judges each table that is large enough, and then all of them together.
#[derive(Default)]
pub(super) struct Neutrinos {
    all: NeutrinoCounts,
    in_table: Option<Alarm>,
}

impl Neutrinos {
    pub(super) fn end_table(&mut self, name: &str, counts: &NeutrinoCounts) {
        if self.in_table.is_none() && counts.0.iter().any(|tally| tally.rows >= ENOUGH_ROWS / 10) {
            self.in_table = counts.alarm().map(|alarm| alarm.within(name));
        }
        for (all, more) in self.all.0.iter_mut().zip(counts.0) {
            all.rows += more.rows;
            all.without_neutrino += more.without_neutrino;
            all.wrong_mass += more.wrong_mass;
            all.sum_of_masses += more.sum_of_masses;
        }
    }

    pub(super) fn alarm(self) -> Option<Alarm> {
        self.in_table.or_else(|| self.all.alarm())
    }
}
