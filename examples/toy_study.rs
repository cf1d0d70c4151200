//! How often do nominal 68% regions cover the truth? `cargo run --release --example toy_study`.

use semilep::{Analyzer, Backend, Engine, Toys};

fn main() -> semilep::Result<()> {
    let engine = Engine::new(Backend::Auto)?;
    for luminosity_fb in [365.0, 2000.0, 10_000.0] {
        let study = Toys::new(Analyzer::new().seed(1), luminosity_fb).run(0..1000, &engine)?;
        let (pole, length) = study.coverage();
        println!(
            "{luminosity_fb:>6}/fb: pole {pole:.2}, scattering length {length:.2}, {} failed",
            study.failed()
        );
    }
    Ok(())
}
