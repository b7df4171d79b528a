//! Traits that users rely on, and that a private field could take away unnoticed. This crate sees all the public ones.

use hsaco::{check, descriptor, diff, emit, note, target};

const fn error<T: std::error::Error + Clone + Eq + Send + Sync + 'static>() {}
const fn shared<T: std::fmt::Debug + Send + Sync>() {}

const _: () = {
    error::<hsaco::Error>();
    error::<descriptor::Error>();
    error::<note::Error>();
    error::<target::Error>();
    error::<target::Mismatch>();
    error::<target::RelabelError>();
    error::<hsaco_sample::Error>();

    shared::<(hsaco::File, hsaco::Entry, hsaco::CodeObject, hsaco::Kernel, hsaco::Edit, hsaco::Change)>();
    shared::<(check::Finding, check::Checks, diff::Comparison, emit::Module, emit::Output)>();
    shared::<(note::Note, note::Document, note::Metadata, note::Dump, note::Value)>();
    shared::<(descriptor::Descriptor, descriptor::ProgramInfo, target::TargetId)>();
    shared::<(hsaco_sample::Sampler, hsaco_sample::Sample, hsaco_sample::Mutator, hsaco_sample::Mutant)>();
    shared::<(hsaco_sample::Preserver, hsaco_sample::Variant, hsaco_sample::Trait)>();
    shared::<(hsaco_sample::Fuzzer, hsaco_sample::Program, hsaco_sample::Report, hsaco_sample::Reduction)>();
};
