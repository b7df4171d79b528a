//! Catalogues in the forms of Tensile and TensileLite, with the keys that say what gets loaded.

use rmpv::Value;

/// The kernels of the objects in `testdata/`.
pub const KERNELS: [&str; 3] = ["reverse", "gather", "names"];

/// A map with text keys.
pub fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

/// A library or a predicate that has only a value.
pub fn typed(kind: &str, value: impl Into<Value>) -> Value {
    map([("type", kind.into()), ("value", value.into())])
}

/// The predicate that always holds.
pub fn always() -> Value {
    map([("type", "TruePred".into())])
}

/// The predicate for a processor with 104 compute units.
pub fn on_processor(test: Value) -> Value {
    typed("AMDGPU", typed("And", vec![test, typed("CUCount", 104)]))
}

fn rows(kind: &str, rows: Vec<(Value, Value)>) -> Value {
    let row = |(predicate, library)| map([("predicate", predicate), ("library", library)]);
    map([("type", kind.into()), ("rows", Value::Array(rows.into_iter().map(row).collect()))])
}

/// A master catalogue whose rows each have a predicate, and lead to another catalogue.
pub fn master(links: Vec<(Value, &str)>) -> Vec<u8> {
    let row = |(predicate, link)| {
        let problem = rows("Problem", vec![(always(), typed("Placeholder", link))]);
        (predicate, map([("type", "ProblemMap".into()), ("map", map([("Contraction", problem)]))]))
    };
    let library = rows("Hardware", links.into_iter().map(row).collect());
    encode(&map([("solutions", Value::Array(Vec::new())), ("library", library)]))
}

fn leaf() -> Value {
    map([("type", "Matching".into()), ("table", vec![map([("index", 0.into()), ("speed", 0.5.into())])].into())])
}

/// Tensile's catalogue of these kernels.
pub fn solutions(kernels: &[&str], are_from_source: bool) -> Vec<u8> {
    let solution = |name: &&str| {
        let sizes = map([("sourceKernel", are_from_source.into())]);
        map([("name", (*name).into()), ("hardwarePredicate", always()), ("sizeMapping", sizes)])
    };
    encode(&map([("solutions", Value::Array(kernels.iter().map(solution).collect())), ("library", leaf())]))
}

/// TensileLite's catalogue of these kernels, each with this key among its sizes, by which releases differ.
pub fn lite_solutions(kernels: &[&str], size: &str) -> Vec<u8> {
    let solution = |name: &&str| map([("kernelName", (*name).into()), ("sizeMapping", map([(size, 2.into())]))]);
    encode(&map([("solutions", Value::Array(kernels.iter().map(solution).collect())), ("library", leaf())]))
}

/// hipBLASLt's catalogue of extension operations, in which each GPU has this kernel.
pub fn ext_ops(gpus: &[&str], kernel: &str) -> Vec<u8> {
    let entry = |gpu: &&str| {
        let kernel = map([("func_name", kernel.into()), ("co_path", format!("extop_{gpu}.co").into())]);
        ((*gpu).into(), map([("Softmax", map([("S", vec![kernel].into())]))]))
    };
    encode(&Value::Map(gpus.iter().map(entry).collect()))
}

/// TensileLite's indexed catalogue of these kernels, each of which has the predicate.
pub fn indexed_solutions(kernels: &[&str], predicate: &Value) -> Vec<u8> {
    let mut index = Vec::new();
    let mut blob = Vec::new();
    for (number, &name) in kernels.iter().enumerate() {
        let names =
            [("name", "a solution".into()), ("kernelName", name.into()), ("hardwarePredicate", predicate.clone())];
        let solution = encode(&map(names));
        index.extend([number, blob.len(), solution.len()].map(Value::from));
        blob.extend(solution);
    }
    encode(&map([
        ("format_version", 2.into()),
        ("solutions_index", Value::Array(index)),
        ("solutions_blob", Value::Binary(blob)),
        ("library", leaf()),
    ]))
}

/// TensileLite's map from the first solution's number to its catalogue.
pub fn mapping(catalogue: &str) -> Vec<u8> {
    encode(&Value::Map(vec![(0.into(), catalogue.into())]))
}

/// A value in MessagePack.
pub fn encode(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, value).expect("a vector takes any write");
    bytes
}
