//! What gives away a table in other units than the options say. Row by row, some of its values
//! would pass and be misread.

use super::bad_rows::FULL_TURN;
use super::layout::Kinematics;
use super::options::InputOptions;
use semilep_core::spelling::sample_setting;

/// Below this many rows, small values are no evidence for a unit.
const FEWEST_ROWS: usize = 3;
const ENOUGH_ROWS: usize = 1000;

/// The first five columns of the kinematics, in a table's first rows that pass the cut.
#[derive(Default)]
pub(super) struct UnitCheck([Vec<f64>; 5]);

impl UnitCheck {
    /// Adds the `selected` rows of `columns`, and says what is wrong with all that it has seen.
    pub(super) fn add(
        &mut self,
        kinematics: Kinematics,
        columns: &[Vec<f64>],
        selected: &[usize],
        options: &InputOptions,
    ) -> Result<(), String> {
        if self.0[0].len() >= ENOUGH_ROWS || selected.is_empty() {
            return Ok(());
        }
        for (seen, column) in self.0.iter_mut().zip(columns) {
            seen.extend(selected.iter().map(|&row| column[row]));
        }
        self.contradiction(kinematics, options).map_or(Ok(()), Err)
    }

    fn contradiction(&self, kinematics: Kinematics, options: &InputOptions) -> Option<String> {
        let columns = &self.0;
        let rows = columns[0].len();
        let most = |values: &[f64], low: f64, high: f64| {
            let within = |value: &&f64| (low..=high).contains(&value.abs());
            2 * values.iter().filter(within).count() > rows
        };
        let all_below = |values: &[f64], limit: f64| {
            rows >= FEWEST_ROWS
                && values.iter().any(|value| value.is_normal())
                && !values.iter().any(|value| value.abs() > limit)
        };
        let variables = kinematics == Kinematics::Variables;
        let (name, scale) = if variables {
            ("m_dpi", &columns[1])
        } else {
            ("D_E", &columns[0])
        };
        let (q2, chi) = (&columns[0], &columns[4]);
        // In GeV, even a D at the LHC rarely has the energy that one at rest has in MeV.
        let in_mev = most(scale, 1800.0, f64::MAX);
        // A q² that was scaled as a mass ends near 1.2e4, but resolution takes a few values past that.
        let small_q2 = if rows >= FEWEST_ROWS { 1.2e4 } else { 12.0 };
        Some(if in_mev && !options.mev {
            format!(
                "`{name}` seems to be in MeV, not GeV; convert it with {mev}",
                mev = sample_setting("mev")
            )
        } else if options.mev && most(scale, 1.0, 1000.0) {
            format!(
                "`{name}` seems to be in GeV already, so {mev} would misread it",
                mev = sample_setting("mev")
            )
        } else if !variables {
            return None;
        } else if options.mev && (all_below(q2, 1.2e4) || most(q2, f64::MIN_POSITIVE, small_q2)) {
            "`m_dpi` is in MeV, but `q2` does not seem to be in MeV²; give both in the same unit"
                .to_owned()
        } else if !options.mev && most(q2, 1e3, 1.2e7) {
            "`q2` seems to be in MeV², and `m_dpi` in GeV; give both in the same unit".to_owned()
        } else if !options.degrees && most(chi, FULL_TURN, 360.0) {
            format!(
                "`chi` seems to be in degrees, not radians; convert it with {degrees}",
                degrees = sample_setting("degrees")
            )
        } else if options.degrees && all_below(chi, FULL_TURN) {
            format!(
                "`chi` never exceeds 2π and seems to be in radians, so {degrees} would misread it",
                degrees = sample_setting("degrees")
            )
        } else {
            return None;
        })
    }
}
