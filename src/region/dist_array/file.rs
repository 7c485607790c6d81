//! Saves and loads a `DistArray`. Each rank writes or reads its own block of one file.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::npy::{self, Header, NpyElement};
use super::{DistArray, offset, row_starts, size_of_shape};
use crate::Pe;

/// The kinds of error that keep their kind on the other ranks.
const KINDS: [ErrorKind; 11] = [
    ErrorKind::NotFound,
    ErrorKind::PermissionDenied,
    ErrorKind::InvalidData,
    ErrorKind::InvalidInput,
    ErrorKind::UnexpectedEof,
    ErrorKind::StorageFull,
    ErrorKind::QuotaExceeded,
    ErrorKind::FileTooLarge,
    ErrorKind::ReadOnlyFilesystem,
    ErrorKind::IsADirectory,
    ErrorKind::NotADirectory,
];

impl<T: NpyElement, const D: usize> DistArray<T, D> {
    /// Writes a file in NumPy's `.npy` format. All ranks must call it together, with a path that
    /// names the same file.
    ///
    /// The ranks write a new file beside it, which takes its place once it is complete and on the
    /// disk. A save that fails or is killed thus leaves the earlier file as it was. One that is
    /// killed also leaves the new one, whose name ends in `.partial`.
    ///
    /// ```
    /// # let path = std::env::temp_dir().join(format!("cenju-{}.npy", std::process::id()));
    /// use cenju::DistArray;
    ///
    /// let a = DistArray::from_fn([4, 3], |[i, j]| (i * j) as f32);
    /// a.save(&path)?;
    /// assert_eq!(DistArray::<f32, 2>::load(&path)?.gather(), a.gather());
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If any rank fails, all return its error.
    #[track_caller]
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let path = path.as_ref();
        let outcome = match self.share.is_divided() {
            true => self.collectively("save", path, |pe| self.replace(path, Some(pe))),
            false => self.replace(path, None),
        };
        outcome.map_err(|error| failed("save", path, &error))
    }

    fn replace(&self, path: &Path, pe: Option<&Pe>) -> io::Result<()> {
        // A link goes on pointing to the file.
        let path = destination(path);
        let tag = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) as u32;
        let mut partial = path.clone().into_os_string();
        partial.push(format!(".{:08x}.partial", pe.map_or(tag, |pe| pe.broadcast(0, tag))));
        let (partial, is_first) = (PathBuf::from(partial), pe.is_none_or(|pe| pe.id() == 0));
        let on_first =
            |step: &dyn Fn() -> io::Result<()>| agreed(pe, if is_first { step() } else { Ok(()) });
        let header = npy::header::<T>(&self.shape);

        on_first(&|| create_beside(&path, &partial))?;
        let outcome = agreed(pe, self.write_block(&partial, &header, is_first))
            .and_then(|()| on_first(&|| rename_durably(&partial, &path)));
        if outcome.is_err() {
            _ = on_first(&|| fs::remove_file(&partial));
        }
        outcome
    }

    fn write_block(&self, path: &Path, header: &[u8], is_first: bool) -> io::Result<()> {
        let mut file = BufWriter::with_capacity(1 << 20, File::options().write(true).open(path)?);
        let (mut outcome, mut position) = (Ok(()), 0);
        let mut write = |start: usize, bytes: &[u8]| {
            // A seek empties the buffer.
            if start != std::mem::replace(&mut position, start + bytes.len()) {
                file.seek(SeekFrom::Start(start as u64))?;
            }
            file.write_all(bytes)
        };
        if is_first {
            write(0, header)?;
        }
        self.each_row(|index, row| {
            if outcome.is_ok() {
                outcome = write(
                    header.len() + offset(self.shape, index) * size_of::<T>(),
                    bytemuck::cast_slice(row),
                );
            }
        });
        outcome?;
        file.into_inner()?.sync_all()
    }

    /// Reads a `.npy` file, on any number of ranks. All must call it together. The file may have its
    /// axes and its bytes in either order.
    ///
    /// # Errors
    ///
    /// If the file is missing or truncated, or does not hold `T`s in `D` dimensions. If any rank
    /// fails, all return its error.
    #[track_caller]
    pub fn load(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        // An array of no elements is divided just if the real one will be.
        let none = Self::zeroed("DistArray::load", [0; D]);
        let together = |header: Option<&Header<D>>, outcome: io::Result<()>| {
            let outcome = match none.share.is_divided() {
                true => {
                    let outcome = std::sync::Mutex::new(Some(outcome));
                    let own = || {
                        outcome
                            .lock()
                            .ok()
                            .and_then(|mut own| own.take())
                            .expect("the job runs once")
                    };
                    none.collectively("load", (path, header), |pe| agreed(Some(pe), own()))
                }
                false => outcome,
            };
            outcome.map_err(|error| failed("load", path, &error))
        };
        let (opened, outcome) = match Self::open(path) {
            Ok(opened) => (Some(opened), Ok(())),
            Err(error) => (None, Err(error)),
        };
        together(None, outcome)?;
        let (file, header) = opened.expect("no rank has failed");
        let mut array = Self::zeroed("DistArray::load", header.shape);
        together(Some(&header), array.read_block(file, &header))?;
        array.reclaim(false);
        Ok(array)
    }

    fn open(path: &Path) -> io::Result<(File, Header<D>)> {
        let file = File::open(path)?;
        let header = Header::read::<T>(&file)?;
        let shape = header.shape;
        let size = size_of_shape::<T>(&shape)
            .ok_or_else(|| npy::invalid(format!("its shape {shape:?} is too large")))?;
        let (length, needed) = (file.metadata()?.len(), header.length + size as u64);
        if length < needed {
            let cause = format!(
                "it is truncated: it has {length} bytes, and its shape {shape:?} needs {needed}"
            );
            return Err(io::Error::new(ErrorKind::UnexpectedEof, cause));
        }
        Ok((file, header))
    }

    fn read_block(&mut self, mut file: File, header: &Header<D>) -> io::Result<()> {
        file.rewind()?;
        let (mut file, mut position) = (BufReader::new(file), 0);
        let mut read = |first: usize, elements: &mut [T]| {
            let start = header.length + (first * size_of::<T>()) as u64;
            file.seek_relative(start.wrapping_sub(position).cast_signed())?;
            position = start + size_of_val(elements) as u64;
            file.read_exact(bytemuck::cast_slice_mut(elements))?;
            header.is_swapped.then(|| npy::swap_bytes(elements));
            io::Result::Ok(())
        };
        let (mut shape, mut block) = (self.shape, self.local_ranges());
        if !header.is_column_major || D == 1 {
            return self
                .local_rows_mut()
                .try_for_each(|(index, row)| read(offset(shape, index), row));
        }
        // The file holds the transposed array in row-major order.
        shape.reverse();
        block.reverse();
        let mut column = vec![T::zeroed(); block[D - 1].len()];
        for mut index in row_starts(block) {
            read(offset(shape, index), &mut column)?;
            index.reverse();
            for &element in &column {
                self[index] = element;
                index[0] += 1;
            }
        }
        Ok(())
    }
}

/// Follows links, also to a file that does not exist yet.
#[inline]
fn destination(path: &Path) -> PathBuf {
    /// More are taken for a cycle.
    const MOST_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next)
        .take(MOST_LINKS)
        .last()
        .expect("it begins with one")
}

/// Makes an empty `partial` with the permissions of `path`, which must be a file that may be written, or new.
#[inline]
fn create_beside(path: &Path, partial: &Path) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Ok(old) if old.is_dir() => return Err(ErrorKind::IsADirectory.into()),
        Ok(old) if !old.is_file() => {
            return Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file"));
        }
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is read-only"));
        }
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        old => old.ok(),
    };
    let file = File::create_new(partial)?;
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .inspect_err(|_| _ = fs::remove_file(partial))
}

#[inline]
fn rename_durably(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    // Not every system can open or flush a folder, and the file is whole either way.
    _ = File::open(to.with_file_name(".")).and_then(|folder| folder.sync_all());
    Ok(())
}

/// The error of the lowest rank that has one.
#[inline]
fn agreed(pe: Option<&Pe>, own: io::Result<()>) -> io::Result<()> {
    let Some(pe) = pe else { return own };
    let own = own
        .err()
        .map(|error| (KINDS.iter().position(|&kind| kind == error.kind()), error.to_string()));
    match pe.all_reduce_in_tree(own, Option::or) {
        Some((kind, cause)) => {
            Err(io::Error::new(kind.map_or(ErrorKind::Other, |own| KINDS[own]), cause))
        }
        None => Ok(()),
    }
}

#[inline]
fn failed(verb: &str, path: &Path, error: &io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {verb} {}: {error}", path.display()))
}
