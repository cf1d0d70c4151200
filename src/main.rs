//! The `semilep` program.

fn main() -> std::process::ExitCode {
    semilep::cli::execute(std::env::args_os()).into()
}
