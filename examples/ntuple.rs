//! Analyses a table of events: `cargo run --release --example ntuple -- events.h5`.

use semilep::{Analyzer, Backend, Engine, EventSource, InputOptions, Method};

fn main() -> semilep::Result<()> {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    // `InputOptions` also maps column names, and converts units and the χ of other programs.
    let source = EventSource::open(&paths, &InputOptions::default().four_vectors(true))?;
    let analysis = Analyzer::new()
        .method(Method::Moments)
        .events(&source, &Engine::new(Backend::Cpu)?)?;
    println!("{analysis}");
    Ok(())
}
