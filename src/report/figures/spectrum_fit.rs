//! The report of `spectrum`.

use crate::report::canvas::{Axis, Colour, Dash, Figure, Panel, Series, grid, literal};
use crate::report::page::Report;
use crate::spectrum::SpectrumFit;
use semilep_core::error::Result;
use semilep_core::table::{Table, exact};
use std::path::Path;

impl SpectrumFit {
    /// Writes `report.html`, its figures as SVG, and the numbers as JSON and CSV into `folder`.
    pub fn write_report(&self, folder: &Path, overwrite: bool) -> Result<()> {
        self.report()?.write(folder, overwrite)
    }

    #[doc(hidden)]
    pub fn report(&self) -> Result<Report> {
        let mut report = Report::new("Normalisation to a Dπ mass spectrum", "spectrum", self)?;
        self.warnings
            .iter()
            .for_each(|warning| report.warning(warning));
        report.paragraph(&literal(&self.description()));
        report.table(&self.results());
        report.figure(
            "spectrum",
            &self.waves(),
            "The spectrum and the fitted waves. The fit integrates them over each bin.",
        );
        report.figure(
            "pulls",
            &self.pulls(),
            "Each bin's distance from the fit, in units of its error.",
        );
        let mut bins = Table::new([
            "m_lo", "m_hi", "value", "error", "s_wave", "p_wave", "d_wave", "pull",
        ]);
        for bin in &self.bins {
            bins.row(
                [
                    bin.m_lo, bin.m_hi, bin.value, bin.error, bin.s_wave, bin.p_wave, bin.d_wave,
                    bin.pull,
                ]
                .map(exact),
            );
        }
        report.csv("bins", &bins);
        report.attachment("Model before the fit", "model.toml", self.model.to_toml());
        Ok(report)
    }

    fn masses(&self) -> (f64, f64) {
        (
            self.model.channel().pair().threshold(),
            self.bins.last().map_or(0.0, |bin| bin.m_hi),
        )
    }

    fn mass_axis(&self) -> Axis {
        Axis::linear("$M_{Dπ}$ (GeV)").range(2.0, self.masses().1)
    }

    fn waves(&self) -> Figure {
        let (low, high) = self.masses();
        let waves: Vec<_> = grid(low, high, 800)
            .map(|mass| (mass, self.waves_at(mass)))
            .collect();
        // The D* peak would flatten all the rest.
        let curve = |pick: &dyn Fn(&[f64; 3]) -> f64| {
            Series::curve(waves.iter().map(|(mass, waves)| (*mass, 1e3 * pick(waves)))).clipped()
        };
        let wave = |(at, name): (usize, &str)| {
            curve(&|waves| waves[at])
                .colour(Colour::nth(at))
                .dash(Dash::nth(at + 1))
                .label(name)
        };
        let data = self.bins.iter().map(|bin| {
            (
                0.5 * (bin.m_lo + bin.m_hi),
                1e3 * bin.value,
                1e3 * bin.error,
            )
        });
        Figure::single(
            Panel::new(self.mass_axis(), Axis::linear("d$B$/d$M$ (10^{−3}/GeV)"))
                .with(Series::horizontal(0.0))
                .with(
                    Series::measurements(data)
                        .colour(Colour::GREY)
                        .thin()
                        .label("Data"),
                )
                .with(
                    curve(&|waves| waves.iter().sum())
                        .colour(Colour::BLACK)
                        .label("Fit"),
                )
                .with_all(
                    ["S wave", "P wave (fixed)", "D wave"]
                        .into_iter()
                        .enumerate()
                        .map(wave),
                ),
        )
    }

    fn pulls(&self) -> Figure {
        let pulls = self
            .bins
            .iter()
            .map(|bin| (0.5 * (bin.m_lo + bin.m_hi), bin.pull));
        Figure::single(
            Panel::new(self.mass_axis(), Axis::linear("Pull"))
                .with(Series::horizontal(0.0))
                .with(Series::points(pulls)),
        )
    }
}
