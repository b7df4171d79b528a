//! Triton's kernels have no LDS of their own. They get it at launch, as `NAME.json` beside `NAME.hsaco` says.

use hsaco_note::Value;

use super::Object;
use crate::object::launch::{Given, Origin};
use crate::support::error::{Result, ensure, error};
use crate::support::json;
use crate::support::message::brief;
use crate::{Bytes, Kernel, Launch};

/// How Triton launches the kernel of an object.
#[derive(Clone, Debug)]
pub(crate) struct Triton {
    /// Without one, it holds for every kernel.
    name: Option<String>,
    /// `None` if the file is empty or garbled, so that it may have been Triton's.
    shared: Option<u32>,
    warps: Option<u32>,
}

impl Triton {
    /// `None` if there is no such file, or if it is not Triton's, as a saved baseline is not.
    pub(crate) fn beside(object: &Object) -> Result<Option<Self>> {
        let read = || {
            let Some(triton) = companion(object)?.map(|bytes| Self::parse(&bytes)).transpose()?.flatten() else {
                return Ok(None);
            };
            if triton.shared.is_none() {
                return Ok(Some(triton));
            }
            let has_kernel = object.code()?.kernels().flatten().any(|kernel| triton.is_about(&kernel));
            let name = triton.name.as_deref().unwrap_or_default();
            ensure!(has_kernel, Malformed, "it is about the kernel {name}, which the object does not have");
            Ok(Some(triton))
        };
        read().map_err(|error: crate::Error| error.at("Triton's JSON file beside it"))
    }

    fn parse(bytes: &Bytes) -> Result<Option<Self>> {
        let mut first = None;
        let keep_first = |item| {
            first.get_or_insert(item);
            Ok(())
        };
        // That is no fault in itself: a shell creates `NAME.json` before the baseline is written to it.
        let lost = Self { name: None, shared: None, warps: None };
        if bytes.trim_ascii().is_empty() {
            return Ok(Some(lost));
        }
        if let Err(fault) = bytes.text().and_then(|text| json::each_item(&text, keep_first)) {
            let text = encoding_rs::UTF_8.decode(bytes).0;
            let is_tritons = ["{\"hash\"", "\"num_warps\"", "\"shared\""].iter().any(|sign| text.contains(sign));
            return if is_tritons { Err(fault) } else { Ok(Some(lost)) };
        }
        let map = first.unwrap_or_default();
        let number = |key: &str| {
            let read = |value: &Value| {
                let number = json::whole(value).and_then(|number| u32::try_from(number).ok());
                number.ok_or_else(|| error!(Malformed, "{key} cannot be {}", brief(value)))
            };
            map.get(key).map(read).transpose()
        };
        let Some(shared) = number("shared")? else { return Ok(None) };
        let name = map.get("name").and_then(Value::as_str).map(String::from);
        Ok(Some(Self { name, shared: Some(shared), warps: number("num_warps")? }))
    }

    fn is_about(&self, kernel: &Kernel) -> bool {
        self.name.as_ref().is_none_or(|name| name == kernel.name())
    }

    pub(crate) fn launch(&self, kernel: &Kernel) -> Launch {
        if !self.is_about(kernel) {
            return Launch::new();
        }
        let given = |amount| Given { amount, by: Origin::Triton };
        let lanes = kernel.wavefront_size().and_then(|lanes| u32::try_from(lanes).ok());
        let size = self.warps.zip(lanes).map(|(warps, lanes)| warps.saturating_mul(lanes));
        // A kernel whose waves have roles of their own gets more of them than `num_warps`, and is built for that many.
        let is_whole = |size: &u32| kernel.max_flat_workgroup_size() == Some((*size).into());
        Launch {
            dynamic_lds: self.shared.map(given),
            workgroup_size: size.filter(is_whole).map(given),
            has_lost_lds: self.shared.is_none(),
        }
    }
}

/// The bytes of `NAME.json`, on disk, in the same wheel or in memory.
fn companion(object: &Object) -> Result<Option<Bytes>> {
    if let Some(metadata) = &object.source().triton_metadata {
        return Ok(Some(metadata.clone()));
    }
    match object.member() {
        Some(_) => Ok(object.entry().companion.clone().map(Bytes::new)),
        None => object.source().companion(),
    }
}
