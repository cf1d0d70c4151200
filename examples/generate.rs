//! Writes muon events with four-vectors: `cargo run --release --example generate -- events.h5`.

use semilep::{Backend, Engine, Export, Frame, Generator, Model};

fn main() -> semilep::Result<()> {
    let path = std::env::args().nth(1).unwrap_or("events.h5".to_owned());
    let model = Model::default().with(&[("lepton", "mu")])?;
    let generator = Generator::new(&model, 1, &Engine::new(Backend::Auto)?)?;
    let export = Export::new(path).four_vectors(Frame::default());
    println!("{}", generator.export(0..100_000, &export)?);
    Ok(())
}
