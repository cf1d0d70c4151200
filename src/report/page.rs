//! The folder that `--out` writes: one self-contained HTML page, and its figures and numbers as files.

use super::canvas::{Figure, escape, to_html, to_plain};
use super::folder::{File, Folder, PAGE, check_report_folder, listing};
use semilep_core::error::{Error, Result};
use semilep_core::files::output::replace_in_folder;
use semilep_core::table::Table;
use semilep_fit::analysis::provenance::Provenance;
use semilep_fit::spec::recipe;
use std::path::{Path, PathBuf};

/// Raised when a key of a stored JSON file or a column of a CSV file changes its meaning.
const FORMAT_VERSION: u32 = 1;

/// A page under construction. Headings, paragraphs and captions take the markup of figure labels;
/// everything else is plain text.
#[doc(hidden)]
pub struct Report {
    title: String,
    body: String,
    provenance: String,
    files: Vec<File>,
    attachments: Vec<Attachment>,
    /// The files that the result was made from.
    inputs: Vec<PathBuf>,
    /// Each with its name and caption.
    figures: Vec<(String, Figure, String)>,
    /// An experiment's, for every figure.
    pub(crate) label: Option<String>,
}

/// A long text that is folded into the page, and stored as a file.
struct Attachment {
    summary: String,
    file_name: String,
    text: String,
}

impl Attachment {
    /// Its own name, or another where that would cost the user a file. A model that the stored
    /// measurement file refers to has no other.
    fn free_name(&self, folder: &Folder<'_>) -> String {
        let (stem, mark) = match self.file_name.as_str() {
            recipe::NAME => ("rerun", Some(recipe::FIRST_LINE)),
            "model.toml" => ("model-used", None),
            "inputs.toml" => ("inputs-used", None),
            other => return other.to_owned(),
        };
        let numbered = (2..).map(|number: u64| format!("{stem}-{number}.toml"));
        let mut names = [self.file_name.clone(), format!("{stem}.toml")]
            .into_iter()
            .chain(numbered);
        names
            .find(|name| !folder.must_keep(name, &self.text, mark))
            .unwrap_or_default()
    }
}

impl Report {
    /// Starts a report on `result`, which is stored whole as `<name>.json`.
    pub(crate) fn new(title: &str, name: &str, result: &impl serde::Serialize) -> Result<Self> {
        #[derive(serde::Serialize)]
        struct Stored<'a, T> {
            format_version: u32,
            #[serde(flatten)]
            result: &'a T,
        }
        let json = serde_json::to_string_pretty(&Stored {
            format_version: FORMAT_VERSION,
            result,
        })
        .map_err(|cause| Error::Computation(cause.to_string()))?;
        let mut report = Self {
            title: escape(title),
            body: String::new(),
            label: None,
            provenance: String::new(),
            attachments: Vec::new(),
            inputs: Vec::new(),
            figures: Vec::new(),
            files: vec![(format!("{name}.json"), (json + "\n").into())],
        };
        report.provenance("Program", concat!("semilep ", env!("CARGO_PKG_VERSION")));
        Ok(report)
    }

    pub(crate) fn heading(&mut self, markup: &str) {
        self.body += &format!("<h2>{}</h2>\n", to_html(markup));
    }

    pub(crate) fn paragraph(&mut self, markup: &str) {
        self.body += &format!("<p>{}</p>\n", to_html(markup));
    }

    pub(crate) fn warning(&mut self, text: &str) {
        self.body += &format!("<p class=\"warning\">{}</p>\n", escape(text));
    }

    /// Shows text as the terminal would.
    pub(crate) fn preformatted(&mut self, text: &str) {
        self.body += &format!("<pre>{}</pre>\n", escape(text.trim_end()));
    }

    /// Shows a table on the page.
    pub(crate) fn table(&mut self, table: &Table) {
        let classes: Vec<_> = (0..table.header().len())
            .map(|column| {
                if table.is_numeric(column) {
                    " class=\"number\""
                } else {
                    ""
                }
            })
            .collect();
        let row = |tag: &str, cells: &[String]| {
            let cell =
                |(text, class): (&String, &&str)| format!("<{tag}{class}>{}</{tag}>", escape(text));
            format!(
                "<tr>{}</tr>\n",
                cells.iter().zip(&classes).map(cell).collect::<String>()
            )
        };
        let header = row("th", table.header());
        let rows: String = table.rows().iter().map(|cells| row("td", cells)).collect();
        self.body += &format!(
            "<div class=\"table\"><table>\n<thead>{header}</thead>\n<tbody>\n{rows}</tbody></table></div>\n"
        );
    }

    /// Shows a figure on the page, and stores it as `<name>.svg`.
    pub(crate) fn figure(&mut self, name: &str, figure: &Figure, caption: &str) {
        let svg = figure.to_svg(self.label.as_deref());
        self.body += &format!(
            "<figure>\n{svg}<figcaption>{} <code>{name}.svg</code></figcaption>\n</figure>\n",
            to_html(caption)
        );
        self.file(&format!("{name}.svg"), svg);
        self.figures
            .push((name.to_owned(), figure.clone(), to_plain(caption)));
    }

    /// Stores a table as `<name>.csv`.
    pub(crate) fn csv(&mut self, name: &str, table: &Table) {
        self.file(&format!("{name}.csv"), table.to_csv());
    }

    pub(crate) fn file(&mut self, name: &str, text: String) {
        self.files.push((name.to_owned(), text.into()));
    }

    /// Says how a result was made, and stores the `recipe` that makes it again.
    pub(crate) fn origin(&mut self, provenance: Option<&Provenance>, recipe: &[(String, String)]) {
        if let Some(provenance) = provenance {
            if !provenance.command.is_empty() {
                self.provenance("Command", provenance.command.join(" "));
            }
            self.provenance("Seed", provenance.seed);
            for file in &provenance.inputs {
                self.inputs.push(file.name.clone().into());
                let rows = file
                    .rows
                    .map_or(String::new(), |rows| format!(", {rows} rows"));
                self.provenance(
                    "Input",
                    format!("{} ({}{rows}) {}", file.name, file.role, file.hash),
                );
            }
        }
        for (name, text) in recipe {
            self.attachment("To run it again", name, text.clone());
        }
    }

    /// Folds a long text, such as the model, into the page, and stores it as `file_name`.
    pub(crate) fn attachment(&mut self, summary: &str, file_name: &str, text: String) {
        self.attachments.push(Attachment {
            summary: summary.to_owned(),
            file_name: file_name.to_owned(),
            text,
        });
    }

    /// Puts the attachments on the page and among the files, under names that are free in `folder`.
    fn attach(&mut self, folder: &Folder<'_>) {
        for attachment in std::mem::take(&mut self.attachments) {
            let name = attachment.free_name(folder);
            self.provenance += &format!(
                "<dt>{}</dt><dd><details><summary><code>{name}</code></summary><pre>{}</pre></details></dd>\n",
                escape(&attachment.summary),
                escape(&attachment.text)
            );
            self.file(&name, attachment.text);
        }
    }

    /// Adds a line to the closing list of what produced the result.
    pub(crate) fn provenance(&mut self, name: &str, value: impl ToString) {
        self.provenance += &format!(
            "<dt>{}</dt><dd>{}</dd>\n",
            escape(name),
            escape(&value.to_string())
        );
    }

    fn page(&self) -> String {
        let Self {
            title,
            body,
            provenance,
            ..
        } = self;
        format!(
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{title}</title>\n<style>\n{}</style>\n</head>\n<body>\n<h1>{title}</h1>\n{body}\
             <h2>Provenance</h2>\n<dl>\n{provenance}{}</dl>\n</body>\n</html>\n",
            include_str!("page.css"),
            listing(&self.files)
        )
    }

    /// The page's body for a notebook, under `html`, and each figure with its numbers, under `figures`.
    pub fn preview(&self) -> serde_json::Value {
        let figure = |(name, figure, caption): &(String, Figure, String)| {
            let svg = figure.to_svg(self.label.as_deref());
            (
                name.clone(),
                serde_json::json!({ "caption": caption, "panels": figure.numbers(), "svg": svg }),
            )
        };
        // The other classes keep a notebook from setting users' text as TeX.
        let html = format!(
            "<div class=\"semilep tex2jax_ignore mathjax_ignore\">\n\
             <style>.semilep {{ padding: 0.5rem 1rem; color: #1a1a1a; background: #fff;\n{}}}</style>\n<h1>{}</h1>\n{}</div>\n",
            include_str!("page.css"),
            self.title,
            self.body
        );
        serde_json::json!({ "html": html, "figures": serde_json::Value::from_iter(self.figures.iter().map(figure)) })
    }

    #[cfg(feature = "pdf")]
    fn add_pdfs(&mut self) -> Result<()> {
        use rayon::prelude::*;
        let pdf = |(name, figure, _): &(String, Figure, String)| {
            Ok((
                format!("{name}.pdf"),
                super::pdf::of_svg(&figure.to_svg(self.label.as_deref()))?,
            ))
        };
        let files: Vec<File> = self.figures.par_iter().map(pdf).collect::<Result<_>>()?;
        self.files.extend(files);
        Ok(())
    }

    /// Writes `report.html` and the other files into the folder at `path`, all or none. Those of an
    /// earlier report there are removed, since they may show what this one withholds.
    pub(crate) fn write(mut self, path: &Path, overwrite: bool) -> Result<()> {
        check_report_folder(path, overwrite)?;
        #[cfg(feature = "pdf")]
        self.add_pdfs()?;
        let inputs = std::mem::take(&mut self.inputs);
        let folder = Folder::open(path, &inputs);
        self.attach(&folder);
        let (outdated, changed) = folder.left_over(&self.files);
        if !changed.is_empty() {
            self.warning(&format!(
                "These files are of an earlier report, and are kept because they have been changed: {}",
                changed.join(", ")
            ));
        }
        self.file(PAGE, self.page());
        folder.spare_inputs(&mut self.files)?;
        replace_in_folder(path, &outdated, &self.files, overwrite)
    }
}

#[cfg(test)]
mod tests {
    use super::super::canvas::{Axis, Panel, Series, literal};
    use super::*;

    #[test]
    fn users_text_stays_text_everywhere() {
        let text = "</pre><script>$x_{1}$</script>";
        let mut report = Report::new(text, "result", &serde_json::json!({})).unwrap();
        let mut table = Table::new([text]);
        table.row([text]);
        report.table(&table);
        report.warning(text);
        report.provenance(text, text);
        report.attachment(text, "model.toml", text.to_owned());
        let panel = Panel::new(Axis::linear(""), Axis::linear(""))
            .with(Series::points([]).label(literal(text)));
        report.figure("figure", &Figure::single(panel), &literal(text));
        report.attach(&Folder::open(tempfile::tempdir().unwrap().path(), &[]));
        let page = report.page();
        assert!(!page.contains("<script"));
        assert_eq!(page.matches(&escape(text)).count(), 11);
    }
}
