//! Gives each function its part of a profile.

use std::path::{Component, Path};

use cenju::__private::{Profile, ProfiledRegion};

use crate::findings::{Function, OriginalCalls, Run};
use crate::survey::Surveyed;

/// Says whether any region was found.
pub fn attach(profile: &Profile, files: &mut [Surveyed]) -> bool {
    let mut is_found = false;
    for function in files.iter_mut().flat_map(|file| &mut file.findings.functions) {
        function.run =
            (function.has_attribute() && !function.regions.is_empty()).then(Run::default);
    }
    for region in &profile.regions {
        let Some(function) = function_of(region, files) else { continue };
        let run = function.run.get_or_insert_default();
        is_found = true;
        run.calls = run.calls.saturating_add(region.calls);
        run.nanoseconds = run.nanoseconds.saturating_add(region.time);
        run.most_pes = run.most_pes.max(region.most_pes);
        for (calls, reason) in &region.original {
            match run.original.iter_mut().find(|own| own.reason == *reason) {
                Some(known) => known.calls = known.calls.saturating_add(*calls),
                None => run.original.push(OriginalCalls { calls: *calls, reason: reason.clone() }),
            }
        }
    }
    is_found
}

/// The source may have been edited since, so the line only decides among functions of one name.
fn function_of<'a>(region: &ProfiledRegion, files: &'a mut [Surveyed]) -> Option<&'a mut Function> {
    // `file!` is relative to the workspace's root, and `#[path]` may have put a `..` in it.
    let parts = Path::new(&region.file).components().rev();
    let parts = Vec::from_iter(parts.take_while(|own| matches!(own, Component::Normal(_))));
    let is_its_file =
        |path: &Path| path.components().rev().take(parts.len()).eq(parts.iter().copied());
    let mut files = Vec::from_iter(files.iter_mut().filter(|file| is_its_file(&file.absolute)));
    files.sort_by_key(|file| file.absolute.as_os_str().len());
    let functions = files.into_iter().flat_map(|file| &mut file.findings.functions);
    let line = region.line as usize;
    let named = functions.filter(|own| own.name == region.function);
    named.min_by_key(|own| (own.span.line > line, own.span.line.abs_diff(line)))
}
