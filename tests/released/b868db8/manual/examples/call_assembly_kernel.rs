//! What a kernel finds in its registers, and a C struct for its arguments. Usage: `call_assembly_kernel FILE`

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = hsaco::open(std::env::args().nth(1).ok_or("FILE")?)?;
    for kernel in hsaco::CodeObject::parse(&file.bytes()?)?.kernels() {
        let kernel = kernel?;
        for entry in kernel.entry_registers() {
            println!("// {} finds {} in {}", kernel.name(), entry.name, entry.register);
        }
    }
    print!("{}", file.bindings(hsaco::Language::C)?);
    Ok(())
}
