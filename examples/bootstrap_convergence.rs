//! How many replicas does an error need? `cargo run --release --example bootstrap_convergence`.

use semilep::{Backend, BootstrapOptions, Engine};

fn main() -> semilep::Result<()> {
    let convergence = BootstrapOptions::default()
        .replicas(4000)
        .generated(20_000, &Engine::new(Backend::Auto)?)?;
    println!(
        "The error of the error falls as R^{:.2}",
        convergence.exponent()
    );
    if let Some(replicas) = convergence.replicas_for(0.02) {
        println!("Errors to 2% need {replicas} replicas");
    }
    Ok(())
}
