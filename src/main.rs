fn main() -> std::process::ExitCode {
    placewright::main()
}
