fn main() -> anyhow::Result<()> {
    placewright::bench::engine::main()
}
