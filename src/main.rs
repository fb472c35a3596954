/// Decoding and requests make many small allocations, on which the system's allocator spends more CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    placewright::main()
}
