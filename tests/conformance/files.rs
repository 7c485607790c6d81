//! `DistArray`s in `.npy` files.

use std::io::ErrorKind;
use std::path::PathBuf;

use cenju::DistArray;

use crate::machine;

/// A folder that all ranks share.
struct Folder(PathBuf);

impl Folder {
    fn new(name: &str) -> Self {
        let process = machine().run(|pe| pe.broadcast(0, std::process::id())).unwrap()[0];
        let folder = Self(std::env::temp_dir().join(format!("cenju-{name}-{process}")));
        once(|| std::fs::create_dir(&folder.0).unwrap());
        folder
    }

    fn with(&self, bytes: &[u8]) -> PathBuf {
        let path = self.0.join("an array.npy");
        once(|| std::fs::write(&path, bytes).unwrap());
        path
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        once(|| std::fs::remove_dir_all(&self.0).unwrap());
    }
}

/// Runs `step` on one PE, while no other is using a file.
fn once(step: impl Fn() + Sync) {
    crate::run(|pe| {
        pe.barrier();
        (pe.id() == 0).then(&step);
        pe.barrier();
    });
}

/// A file of version 1, as NumPy lays it out.
fn npy(dictionary: &str, elements: &[u8]) -> Vec<u8> {
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{dictionary:117}\n").as_bytes(), elements].concat()
}

#[test]
fn a_save_has_numpys_bytes_and_loads_again() {
    let folder = Folder::new("save");
    let path = folder.with(b"an earlier file");
    let a = DistArray::from_fn([5, 3, 2], |[i, j, k]| (100 * i + 10 * j + k) as i16);
    a.save(&path).unwrap();
    let elements = Vec::from_iter(a.gather().iter().flat_map(|own| own.to_ne_bytes()));
    let order = if cfg!(target_endian = "little") { '<' } else { '>' };
    let header = format!("{{'descr': '{order}i2', 'fortran_order': False, 'shape': (5, 3, 2), }}");
    let expected = npy(&header, &elements);
    assert_eq!(std::fs::read(&path).unwrap(), expected);
    assert_eq!(DistArray::<i16, 3>::load(&path).unwrap().gather(), a.gather());

    DistArray::from_fn([0], |_| 0_u8).save(&path).unwrap();
    assert_eq!(DistArray::<u8, 1>::load(&path).unwrap().shape(), [0]);
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 1);
}

#[test]
fn axes_and_bytes_may_be_in_either_order() {
    let folder = Folder::new("orders");
    let element = |i: usize, j: usize| (10 * i + j) as f64;
    let by_column = (0..3).flat_map(|j| (0..7).flat_map(move |i| element(i, j).to_be_bytes()));
    let path = folder.with(&npy(
        "{'descr': '>f8', 'fortran_order': True, 'shape': (7, 3), }",
        &Vec::from_iter(by_column),
    ));
    let loaded = DistArray::<f64, 2>::load(path).unwrap();
    assert_eq!(loaded.gather(), DistArray::from_fn([7, 3], |[i, j]| element(i, j)).gather());
}

#[test]
fn every_rank_is_told_what_is_wrong_with_a_file() {
    let folder = Folder::new("errors");
    let header =
        |ty, shape| format!("{{'descr': {ty}, 'fortran_order': False, 'shape': {shape}, }}");
    let whole = npy(&header("'<f8'", "(4, 2)"), &[0; 64]);
    for (bytes, kind, cause) in [
        (
            whole[..191].to_vec(),
            ErrorKind::UnexpectedEof,
            "it is truncated: it has 191 bytes, and its shape [4, 2] needs 192",
        ),
        (whole[..40].to_vec(), ErrorKind::UnexpectedEof, "it is truncated within its header"),
        (b"1,2\n3,4\n".to_vec(), ErrorKind::InvalidData, "it is not a `.npy` file"),
        (
            npy(&header("'<f4'", "(4, 2)"), &[0; 32]),
            ErrorKind::InvalidData,
            "its elements have NumPy's type '<f4', but `f64` is 'f8'",
        ),
        (
            npy(&header("'<f8'", "(8,)"), &[0; 64]),
            ErrorKind::InvalidData,
            "it has the shape [8], but the `DistArray` has 2 dimensions",
        ),
        (
            npy(&header("[('x', '<f8')]", "(4, 2)"), &[0; 64]),
            ErrorKind::InvalidData,
            "its header does not describe an array of numbers",
        ),
        (
            npy(&header("'<f8'", "(4294967295, 4294967295)"), &[]),
            ErrorKind::InvalidData,
            "its shape [4294967295, 4294967295] is too large",
        ),
    ] {
        let path = folder.with(&bytes);
        let error = DistArray::<f64, 2>::load(&path).unwrap_err();
        assert_eq!(
            (error.kind(), error.to_string()),
            (kind, format!("cannot load {}: {cause}", path.display()))
        );
    }
    assert_eq!(
        DistArray::<f64, 2>::load(folder.0.join("none")).unwrap_err().kind(),
        ErrorKind::NotFound
    );
}

#[test]
fn a_save_that_fails_leaves_nothing_behind() {
    let (folder, a) = (Folder::new("failure"), DistArray::from_fn([9], |[i]| i));
    assert_eq!(a.save(folder.0.join("none/a.npy")).unwrap_err().kind(), ErrorKind::NotFound);

    once(|| std::fs::create_dir_all(folder.0.join("taken/inner")).unwrap());
    let error = a.save(folder.0.join("taken")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::IsADirectory);
    assert!(error.to_string().starts_with("cannot save "));
    assert_eq!(std::fs::read_dir(&folder.0).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_save_follows_links_and_replaces_only_files_that_may_be_written() {
    let (folder, a) = (Folder::new("links"), DistArray::from_fn([9], |[i]| i));
    let [link, file, socket] = ["link", "file", "socket"].map(|name| folder.0.join(name));
    once(|| {
        std::os::unix::fs::symlink("file", &link).unwrap();
        std::os::unix::net::UnixListener::bind(&socket).unwrap();
    });
    a.save(&link).unwrap();
    assert!(link.is_symlink());
    assert_eq!(DistArray::<usize, 1>::load(&file).unwrap().gather(), a.gather());
    assert_eq!(a.save(&socket).unwrap_err().kind(), ErrorKind::InvalidInput);
    once(|| {
        std::fs::set_permissions(&file, std::os::unix::fs::PermissionsExt::from_mode(0o444))
            .unwrap()
    });
    assert_eq!(a.save(&link).unwrap_err().kind(), ErrorKind::PermissionDenied);
}
