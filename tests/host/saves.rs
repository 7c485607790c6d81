//! Saves that the system stops halfway.

use std::os::unix::process::{ExitStatusExt, parent_id};
use std::path::PathBuf;
use std::{fs, io};

use cenju::DistArray;

use super::harness::{Case, case, stderr, succeeds};

pub const CASES: &[Case] = &[
    case!(a_killed_save_leaves_the_earlier_file, check: |output| {
        assert_eq!(output.status.signal(), Some(libc::SIGXFSZ), "{}", stderr(output));
        assert_eq!(files_beside_the_earlier(), 1);
    }),
    case!(a_failed_save_leaves_only_the_earlier_file, check: |output| {
        succeeds(output);
        assert_eq!(files_beside_the_earlier(), 0);
    }),
];

const LEN: usize = 100_000;

fn folder(harness: u32) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("saves-{harness}"))
}

/// Saves twice, the second time with room for only a part of the file.
fn save_past_the_limit() -> io::Result<()> {
    let folder = folder(parent_id());
    fs::create_dir_all(&folder).unwrap();
    DistArray::from_fn([LEN], |[i]| i as u64).save(folder.join("a.npy")).unwrap();
    for (resource, bytes) in [(libc::RLIMIT_FSIZE, LEN as _), (libc::RLIMIT_CORE, 0)] {
        let limit = libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: the pointer is to a live value.
        assert_eq!(unsafe { libc::setrlimit(resource, &limit) }, 0);
    }
    DistArray::from_fn([LEN], |_| 0_u64).save(folder.join("a.npy"))
}

/// Checks the earlier file, and removes the folder.
fn files_beside_the_earlier() -> usize {
    let folder = folder(std::process::id());
    let loaded = DistArray::<u64, 1>::load(folder.join("a.npy")).unwrap();
    assert!(loaded.gather().into_iter().eq(0..LEN as u64));
    let files = fs::read_dir(&folder).unwrap().count();
    fs::remove_dir_all(folder).unwrap();
    files - 1
}

fn a_killed_save_leaves_the_earlier_file() {
    _ = save_past_the_limit();
}

fn a_failed_save_leaves_only_the_earlier_file() {
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    assert_eq!(save_past_the_limit().unwrap_err().kind(), io::ErrorKind::FileTooLarge);
}
