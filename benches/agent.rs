fn main() -> anyhow::Result<()> {
    placewright::bench::agent::main()
}
