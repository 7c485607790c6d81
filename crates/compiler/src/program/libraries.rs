//! The libraries that are known without being read, and which parts of them have no effects.
//!
//! No value of the types in those parts can reach outside itself, so all their methods are safe to
//! call. Only what a path can name has to be listed.

/// The modules of `std` in which everything is free of effects.
const PLAIN_MODULES: &str = "array ascii borrow boxed char clone cmp collections convert default error \
    f32 f64 fmt hash hint i8 i16 i32 i64 i128 isize iter marker mem num ops option prelude primitive \
    result slice str string u8 u16 u32 u64 u128 usize vec";
/// Other paths in it that are.
const PLAIN_PATHS: [&str; 8] = [
    "io::prelude",
    "rc::Rc",
    "rc::Rc::new",
    "sync::Arc",
    "sync::Arc::new",
    "sync::Arc::clone",
    "time::Duration",
    "panic::Location",
];
/// The standard macros that are.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne cfg column compile_error concat debug_assert \
    debug_assert_eq debug_assert_ne env file format format_args include_bytes include_str line matches \
    module_path option_env panic stringify todo unimplemented unreachable vec write writeln";
/// The rest of them.
const OTHER_MACROS: &str =
    "dbg eprint eprintln include is_x86_feature_detected print println thread_local";
/// The functions and methods of plain libraries that can reach further than their arguments.
const EXCEPTIONS: &str = "as_mut_ptr as_ptr from_raw from_raw_parts from_raw_parts_mut new_random transmute \
    transmute_copy to_socket_addrs zeroed";
const PRELUDE: &str = "AsMut AsRef Box Clone Copy Default DoubleEndedIterator Drop Eq Err ExactSizeIterator \
    Extend Fn FnMut FnOnce From FromIterator Into IntoIterator Iterator None Ok Option Ord PartialEq \
    PartialOrd Result Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec align_of \
    bool char drop f32 f64 i8 i16 i32 i64 i128 isize size_of size_of_val str u8 u16 u32 u64 u128 usize";

/// Crates of arithmetic and of containers.
const PLAIN_CRATES: &str = "approx arrayvec bit_vec bytemuck half itertools libm ndarray num num_complex num_integer \
    num_traits ordered_float smallvec typenum";
/// Those whose types are small vectors and matrices, each with whether it is switched on.
const VECTOR_CRATES: [(&str, bool); 7] = [
    ("cgmath", true),
    ("euclid", true),
    ("glam", cfg!(feature = "glam")),
    ("nalgebra", cfg!(feature = "nalgebra")),
    ("simba", cfg!(feature = "nalgebra")),
    ("ultraviolet", true),
    ("vek", true),
];

/// The derives that treat a value field by field, and those whose traits nothing plain calls.
const PLAIN_DERIVES: &str =
    "Array Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd Pod Zeroable";

fn lists(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|own| own == name)
}

pub(super) fn is_standard(name: &str) -> bool {
    matches!(name, "std" | "core" | "alloc")
}

/// Whether a published crate of this name is left unread. cenju is, since nothing in it is plain.
pub(super) fn is_known(name: &str) -> bool {
    name == "cenju" || plain_crates().any(|own| own == name)
}

pub(super) fn plain_crates() -> impl Iterator<Item = &'static str> {
    PLAIN_CRATES
        .split_whitespace()
        .chain(VECTOR_CRATES.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)))
}

pub(crate) fn has_vectors(library: &str) -> bool {
    VECTOR_CRATES.iter().any(|(name, _)| *name == library)
}

/// The feature of cenju that would make a crate known.
pub(super) fn missing_feature(name: &str) -> Option<&'static str> {
    VECTOR_CRATES.iter().find(|&&(own, is_on)| own == name && !is_on).map(|&(own, _)| own)
}

/// For a whole path in a known library.
pub(super) fn is_plain(path: &[&str]) -> bool {
    match path {
        _ if path.iter().any(|name| is_exception(name)) => false,
        [library, rest @ ..] if is_standard(library) => {
            rest.first().is_none_or(|module| lists(PLAIN_MODULES, module))
                || PLAIN_PATHS.contains(&&*rest.join("::"))
                || rest.starts_with(&["io", "prelude"])
                || rest.starts_with(&["sync", "atomic", "Ordering"])
        }
        _ => path.first() != Some(&"cenju"),
    }
}

pub(super) fn is_exception(name: &str) -> bool {
    lists(EXCEPTIONS, name)
}

pub(super) fn is_in_prelude(name: &str) -> bool {
    lists(PRELUDE, name)
}

pub(super) fn is_primitive(name: &str) -> bool {
    is_in_prelude(name) && name.starts_with(char::is_lowercase)
}

pub(super) fn is_standard_macro(name: &str) -> bool {
    is_plain_macro(name) || lists(OTHER_MACROS, name)
}

pub(super) fn is_plain_macro(name: &str) -> bool {
    lists(PLAIN_MACROS, name)
}

pub(super) fn is_plain_derive(name: &str) -> bool {
    lists(PLAIN_DERIVES, name) || name.ends_with("Serialize") || name.ends_with("Deserialize")
}
