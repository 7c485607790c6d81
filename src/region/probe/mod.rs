//! Run-time tests of the user's types, which a macro cannot see. Each folds to a constant.

pub(super) mod effects;
pub(super) mod fields;
pub(super) mod number;
pub(super) mod precheck;
pub(super) mod sharing;
pub(super) mod standard;
pub(super) mod storage;
pub(super) mod witness;

pub(super) use fields::Field;
pub(super) use number::{Bits, Known, read_as};
pub(super) use sharing::{Bytes, Copied, Duplicable};
pub(super) use storage::Grid;
pub(super) use witness::Type;
