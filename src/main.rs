fn main() -> std::process::ExitCode {
    plangate::run()
}
