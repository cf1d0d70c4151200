//! A complete mock measurement: ntuples of data, simulation and backgrounds, and the file that describes them.
//!
//! The detector and the yields are our choice, of the size that a tagged analysis at a B factory might have.

use rand::RngExt;
use rand_distr::StandardNormal;
use semilep_core::error::Result;
use semilep_core::events::Event;
use semilep_core::files::output::{check_destination, write_folder};
use semilep_core::input::column::{Attributes, Column, Kind};
use semilep_core::math::poisson::poisson;
use semilep_core::rng::{Purpose, Stream};
use semilep_data::samples::mass_range::bins_for;
use semilep_io::writer::TableWriter;
use semilep_physics::Model;
use semilep_physics::detector::Detector;
use semilep_sampler::generator::{Engine, Generator};
use std::f64::consts::TAU;
use std::path::{Path, PathBuf};

const LUMINOSITY_FB: u32 = 1137;
/// Each sample's name, the stem of its files, its channel and lepton, and its mean signal within the bins.
const SAMPLES: [(&str, &str, &str, &str, f64); 4] = [
    ("charged B, electrons", "charged_e", "D+pi-", "e", 310.0),
    ("charged B, muons", "charged_mu", "D+pi-", "mu", 280.0),
    ("neutral B, electrons", "neutral_e", "D0pi+", "e", 210.0),
    ("neutral B, muons", "neutral_mu", "D0pi+", "mu", 190.0),
];
/// For each signal event: feed-down, combinatorial background, unmatched candidates, and second candidates.
const FEED_DOWN: f64 = 0.3;
const COMBINATORIAL: f64 = 0.4;
const UNMATCHED: f64 = 0.03;
const SECOND_CANDIDATES: f64 = 0.1;
/// The simulated signal within the bins.
const SIMULATED: f64 = 30_000.0;
/// The data's background for each event of its sample.
const FEED_DOWN_SCALE: f64 = 0.02;
const WRONG_SIGN_SCALE: f64 = 0.5;
/// The missing mass squared in GeV²: the range that the ntuples keep, and the mean and the width of each kind of event.
const KEPT_M2MISS: std::ops::Range<f64> = -1.0..2.0;
const M2MISS_OF_SIGNAL: (f64, f64) = (0.0, 0.1);
const M2MISS_OF_FEED_DOWN: (f64, f64) = (0.4, 0.25);
const M2MISS_OF_COMBINATORIAL: (f64, f64) = (0.8, 0.9);
/// Of q², cosθ, cosθℓ and χ. A tenth of the events have 2.5 times as much.
const RESOLUTION: [f64; 4] = [0.3, 0.06, 0.06, 0.18];
/// The masses that the ntuples keep, in GeV.
const KEPT_MASSES: std::ops::Range<f64> = 2.0..2.33;

const HEADER: &str = r#"# A mock of a tagged measurement at a B factory. Its truth is the default model, with a D wave.
# docs/tutorial.md goes through it, and docs/measurement-file.md lists every key.

bins = "2.0:2.3:6"
label = "Mock data"
plots = ["m2miss", "p_pi"]
compare = ["lepton", "channel"]
# blind = "any phrase"

[model]
d_wave.branching_fraction = 1.68e-3
"#;
const SYSTEMATICS: &str = r#"
[[systematic]]
name = "slow-pion efficiency"
up = { simulation.weight = "w_pid*w_slow_up" }
down = { simulation.weight = "w_pid*w_slow_down" }

[[systematic]]
name = "electron ID {k}"
each = { k = [1, 2] }
sample = ["charged B, electrons", "neutral B, electrons"]
up = { simulation.weight = "w_pid*w_id{k}" }

[[systematic]]
name = "muon ID {k}"
each = { k = [1, 2] }
sample = ["charged B, muons", "neutral B, muons"]
up = { simulation.weight = "w_pid*w_id{k}" }

[[systematic]]
name = "mass scale"
up = { simulation.columns = { m_dpi = "M + 0.0005" } }
down = { simulation.columns = { m_dpi = "M - 0.0005" } }

[[systematic]]
name = "missing-mass resolution"
up = { simulation.discriminant.column = "1.05*m2miss" }

[[systematic]]
name = "feed-down shape"
up = { background.feed-down.weight = "1 + 0.05*(q2 - 5)" }
down = { background.feed-down.weight = "1 - 0.05*(q2 - 5)" }
"#;

fn keys_of((name, stem, channel, lepton, _): (&str, &str, &str, &str, f64)) -> String {
    format!(
        r#"
[[sample]]
name = "{name}"
channel = "{channel}"
lepton = "{lepton}"
luminosity_fb = {LUMINOSITY_FB}
data = ["{stem}_data.parquet"]
cut = "rank == 1"
columns = {{ m_dpi = "M" }}
chi_convention = "semilep"
discriminant = {{ column = "m2miss", edges = [-1, -0.2, 0.2, 0.4, 0.8, 2] }}

[sample.simulation]
files = ["{stem}_signal.parquet"]
generated_from = "{stem}_generator.toml"
weight = "w_pid"
truth = {{ q2 = "mc_q2", m_dpi = "mc_M", cos_theta = "mc_ct", cos_theta_l = "mc_cl", chi = "mc_chi" }}

[[sample.background]]
name = "feed-down"
files = ["{stem}_feed_down.parquet"]
scale = {FEED_DOWN_SCALE}
scale_error = {}
parameter = "BF(D* pi)"

[[sample.background]]
name = "combinatorial"
files = ["{stem}_wrong_sign.parquet"]
scale = {WRONG_SIGN_SCALE}
scale_error = {}
"#,
        0.25 * FEED_DOWN_SCALE,
        0.2 * WRONG_SIGN_SCALE
    )
}

#[derive(Clone, Copy)]
struct Row {
    event: Event,
    truth: Option<Event>,
    rank: f64,
    m2miss: f64,
}

/// The real detector's lepton efficiency over the simulated one.
fn pid_correction(truth: &Event) -> f64 {
    0.92 + 0.06 * truth.cos_theta_l
}

struct Mock {
    model: Model,
    first_edge: f64,
    stream: Stream,
}

impl Mock {
    /// `m2miss` is the mean and the width of the missing mass squared.
    fn reconstructed(&mut self, truth: Event, m2miss: (f64, f64)) -> Option<Row> {
        let detector = Detector {
            half_efficiency: [Some(0.1), Some(0.6)],
            ..Detector::default()
        };
        let stream = &mut self.stream;
        let (is_found, scale) = (
            stream.random::<f64>() < detector.efficiency(&self.model, &truth),
            if stream.random_bool(0.1) { 2.5 } else { 1.0 },
        );
        let mut smeared = |value: f64, width: f64| {
            value + scale * width * stream.sample::<f64, _>(StandardNormal)
        };
        let mirrored = |cosine: f64| cosine.signum() * (1.0 - (1.0 - cosine.abs()).abs());
        let excess = truth.m_dpi - self.model.channel().pair().threshold();
        let event = Event {
            q2: smeared(truth.q2, RESOLUTION[0]),
            m_dpi: smeared(truth.m_dpi, 0.001 + 0.006 * excess.max(0.0).sqrt()),
            cos_theta: mirrored(smeared(truth.cos_theta, RESOLUTION[1])),
            cos_theta_l: mirrored(smeared(truth.cos_theta_l, RESOLUTION[2])),
            chi: smeared(truth.chi, RESOLUTION[3]).rem_euclid(TAU),
        };
        // The missing mass and q² both come from the neutrino, so their errors go together.
        let m2miss = smeared(m2miss.0, m2miss.1) + 0.2 * (event.q2 - truth.q2);
        // Of the D* peak only what comes near the bins is kept.
        (is_found
            && KEPT_MASSES.contains(&event.m_dpi)
            && event.m_dpi > self.first_edge - 0.004
            && KEPT_M2MISS.contains(&m2miss))
        .then_some(Row {
            event,
            truth: None,
            rank: 1.0,
            m2miss,
        })
    }

    /// Rows from `next` until a Poisson number of this mean lie within the bins.
    fn rows(
        &mut self,
        mean: f64,
        mut next: impl FnMut(&mut Self) -> Result<Option<Row>>,
    ) -> Result<Vec<Row>> {
        let (mut rows, mut missing) = (Vec::new(), poisson(mean, &mut self.stream));
        while missing > 0 {
            let row = next(self)?;
            missing -=
                u64::from(row.is_some_and(|row| (self.first_edge..2.3).contains(&row.event.m_dpi)));
            rows.extend(row);
        }
        Ok(rows)
    }

    fn signal(&mut self, generator: &Generator, mean: f64, is_data: bool) -> Result<Vec<Row>> {
        const BLOCK: u64 = 1 << 14;
        let (mut block, mut next) = (Vec::new(), 0);
        self.rows(mean, |mock| {
            if block.is_empty() {
                (block, next) = (
                    generator.events(next..next + BLOCK)?.into_vec(),
                    next + BLOCK,
                );
            }
            let truth = block
                .pop()
                .filter(|truth| !is_data || mock.stream.random_bool(pid_correction(truth)));
            let row = truth.and_then(|truth| mock.reconstructed(truth, M2MISS_OF_SIGNAL));
            Ok(row.map(|row| Row { truth, ..row }))
        })
    }

    fn feed_down(&mut self, mean: f64) -> Result<Vec<Row>> {
        self.rows(mean, |mock| {
            let event = mock.model.feed_down_event(&mut mock.stream);
            Ok(mock.reconstructed(event, M2MISS_OF_FEED_DOWN))
        })
    }

    fn combinatorial(&mut self, mean: f64, rank: f64) -> Result<Vec<Row>> {
        self.rows(mean, |mock| {
            let event = combinatorial(&mock.model, &mut mock.stream);
            Ok(mock
                .reconstructed(event, M2MISS_OF_COMBINATORIAL)
                .map(|row| Row { rank, ..row }))
        })
    }
}

/// A D with a pion from elsewhere: flat in the angles, and rising from threshold.
fn combinatorial(model: &Model, stream: &mut Stream) -> Event {
    let threshold = model.channel().pair().threshold();
    let m_dpi = threshold + (KEPT_MASSES.end - threshold) * stream.random::<f64>().powf(2.0 / 3.0);
    let (lowest, highest) = model.q2_range(m_dpi);
    let mut cosine = || stream.random_range(-1.0..1.0);
    Event {
        m_dpi,
        cos_theta: cosine(),
        cos_theta_l: cosine(),
        chi: stream.random_range(0.0..TAU),
        q2: stream.random_range(lowest..highest),
    }
}

fn write_rows(
    path: &Path,
    overwrite: bool,
    model: &Model,
    rows: &[Row],
    is_simulation: bool,
) -> Result<()> {
    let variables = |event: Event| {
        [
            event.q2,
            event.m_dpi,
            event.cos_theta,
            event.cos_theta_l,
            event.chi,
        ]
    };
    let values = |row: &Row| {
        // A pion that flies backwards is slow, and one that is slow has an uncertain efficiency.
        let (slow, truth) = (
            0.03 * (1.0 + row.event.cos_theta),
            row.truth.map_or([f64::NAN; 5], variables),
        );
        let weights = [
            row.truth.as_ref().map_or(0.92, pid_correction),
            1.0 + slow,
            1.0 - slow,
            1.0 + 0.03 * row.event.cos_theta_l,
            1.0 + 0.005 * (row.event.q2 - 4.0),
        ];
        let (q2, m_dpi) = model.nearest_physical(row.event.q2, row.event.m_dpi);
        let [pion, _] = model.squared_momenta(&Event {
            q2,
            m_dpi,
            ..row.event
        });
        [
            &variables(row.event)[..],
            &[row.rank, row.m2miss, pion.sqrt()],
            &truth,
            &weights,
        ]
        .concat()
    };
    let names = [
        "q2",
        "M",
        "cos_theta",
        "cos_theta_l",
        "chi",
        "rank",
        "m2miss",
        "p_pi",
        "mc_q2",
        "mc_M",
        "mc_ct",
        "mc_cl",
        "mc_chi",
        "w_pid",
        "w_slow_up",
        "w_slow_down",
        "w_id1",
        "w_id2",
    ];
    let schema: Vec<_> = names[..if is_simulation { names.len() } else { 8 }]
        .iter()
        .map(|name| ((*name).to_owned(), Kind::F64))
        .collect();
    let rows: Vec<Vec<f64>> = rows.iter().map(values).collect();
    let mut writer =
        TableWriter::create(path, overwrite, "events", &schema, Some(rows.len() as u64))?;
    writer.append(&Vec::from_iter(
        (0..schema.len()).map(|at| Column::F64(rows.iter().map(|row| row[at]).collect())),
    ))?;
    writer.finish(&Attributes::new())
}

pub(super) fn write(folder: &Path, seed: u64, overwrite: bool, engine: &Engine) -> Result<PathBuf> {
    write_folder(folder, &[], overwrite)?;
    let (path, quiet) = (folder.join("measurement.toml"), engine.muted());
    check_destination(&path, overwrite)?;
    let mut texts = vec![(
        "measurement.toml".to_owned(),
        [HEADER, &SAMPLES.map(keys_of).concat(), SYSTEMATICS].concat(),
    )];
    for (index, (_, stem, channel, lepton, events)) in (0..).zip(SAMPLES) {
        engine
            .observer()
            .step("samples", index, SAMPLES.len() as u64)?;
        let model = Model::default().with(&[
            ("channel", channel),
            ("lepton", lepton),
            ("mass_max", "2.35"),
            ("d_wave.branching_fraction", "1.68e-3"),
        ])?;
        let incoherent = model.with(&[("interference", "false")])?;
        let mut mock = Mock {
            first_edge: bins_for(&model, None)?.edges()[0],
            model: model.clone(),
            stream: Stream::new(seed, Purpose::Example, index),
        };
        let [of_data, of_simulation] =
            [&model, &incoherent].map(|model| Generator::new(model, mock.stream.random(), &quiet));
        let data = [
            mock.signal(&of_data?, events, true)?,
            mock.feed_down(FEED_DOWN * events)?,
            mock.combinatorial((COMBINATORIAL + UNMATCHED) * events, 1.0)?,
            mock.combinatorial(SECOND_CANDIDATES * events, 2.0)?,
        ];
        let simulation = [
            mock.signal(&of_simulation?, SIMULATED, false)?,
            mock.combinatorial(UNMATCHED * SIMULATED, 1.0)?,
        ];
        for (part, rows) in [
            ("data", data.concat()),
            ("signal", simulation.concat()),
            (
                "feed_down",
                mock.feed_down(FEED_DOWN * events / FEED_DOWN_SCALE)?,
            ),
            (
                "wrong_sign",
                mock.combinatorial(COMBINATORIAL * events / WRONG_SIGN_SCALE, 1.0)?,
            ),
        ] {
            write_rows(
                &folder.join(format!("{stem}_{part}.parquet")),
                overwrite,
                &model,
                &rows,
                part == "signal",
            )?;
        }
        texts.push((format!("{stem}_generator.toml"), incoherent.to_toml()));
    }
    engine.observer().step("samples", 1, 1)?;
    write_folder(folder, &texts, overwrite).map(|()| path)
}
