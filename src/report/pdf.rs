//! Figures as PDF, for LaTeX. The fonts come with the program, so every machine gives the same file.

use semilep_core::error::{Error, Result};
use std::sync::{Arc, LazyLock};
use svg2pdf::usvg::fontdb::{Database, Source};
use svg2pdf::usvg::{Options, Tree};

/// The condensed serif is about as wide as the Times for which the labels are placed. The last has the rarer signs.
static FONTS: LazyLock<Arc<Database>> = LazyLock::new(|| {
    let mut fonts = Database::new();
    for font in [
        dejavu::serif_condensed::regular(),
        dejavu::serif_condensed::italic(),
        dejavu::sans_condensed::regular(),
    ] {
        fonts.load_font_source(Source::Binary(Arc::new(font)));
    }
    fonts.set_serif_family("DejaVu Serif");
    Arc::new(fonts)
});

pub(super) fn of_svg(svg: &str) -> Result<Vec<u8>> {
    let failed =
        |cause: String| Error::Computation(format!("a figure cannot be written as PDF: {cause}"));
    let options = Options {
        fontdb: FONTS.clone(),
        ..Options::default()
    };
    let tree = Tree::from_str(svg, &options).map_err(|cause| failed(cause.to_string()))?;
    svg2pdf::to_pdf(&tree, Default::default(), Default::default())
        .map_err(|cause| failed(cause.to_string()))
}
