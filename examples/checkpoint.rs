//! Separates two phases on a periodic grid by the Allen-Cahn equation. Each run goes on from the
//! checkpoint that the last one has left, on any number of ranks, and draws the result.
//!
//! ```sh
//! cargo build --release --features mpi --example checkpoint
//! mpirun -n 4 target/release/examples/checkpoint
//! mpirun -n 3 target/release/examples/checkpoint
//! ```

use std::error::Error;
use std::io::ErrorKind;
use std::path::Path;

use cenju::DistArray;

const SIDE: usize = 512;
const STEPS: usize = 500;

#[cenju::parallel(distributed)]
fn step(n: usize, old: &DistArray<f64, 2>, new: &mut DistArray<f64, 2>) {
    for i in 0..n {
        for j in 0..n {
            let own = old[[i, j]];
            let around = old[[(i + n - 1) % n, j]]
                + old[[(i + 1) % n, j]]
                + old[[i, (j + n - 1) % n]]
                + old[[i, (j + 1) % n]];
            new[[i, j]] = own + 0.1 * (around - 4.0 * own) + 0.05 * (own - own * own * own);
        }
    }
}

/// The cells in which the phases meet. It falls as their domains grow.
#[cenju::parallel(distributed)]
fn interface(n: usize, phase: &DistArray<f64, 2>) -> usize {
    let mut cells = 0_usize;
    for i in 0..n {
        for j in 0..n {
            cells += usize::from(phase[[i, j]].abs() < 0.5);
        }
    }
    cells
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    std::fs::create_dir_all(&folder)?;
    let (checkpoint, picture) = (folder.join("checkpoint.npy"), folder.join("checkpoint.png"));
    let noise = |[i, j]: [usize; 2]| fastrand::Rng::with_seed((i * SIDE + j) as u64).f64() - 0.5;
    let (mut old, start) = match DistArray::load(&checkpoint) {
        Ok(saved) if saved.shape() == [SIDE; 2] => (saved, "the checkpoint"),
        Ok(other) => {
            return Err(
                format!("{} has the shape {:?}", checkpoint.display(), other.shape()).into()
            );
        }
        Err(error) if error.kind() == ErrorKind::NotFound => {
            (DistArray::from_fn([SIDE; 2], noise), "noise")
        }
        Err(error) => return Err(error.into()),
    };

    let mut new = old.clone();
    for _ in 0..STEPS {
        step(SIDE, &old, &mut new);
        std::mem::swap(&mut old, &mut new);
    }
    old.save(&checkpoint)?;

    // Every rank takes part in these, and the one that has the corner reports.
    let (cells, phase) = (interface(SIDE, &old), old.gather());
    if old.local_ranges().iter().all(|own| own.contains(&0)) {
        draw(&phase, &picture)
            .map_err(|error| format!("cannot write {}: {error}", picture.display()))?;
        println!("{STEPS} steps from {start} leave an interface of {cells} cells");
        println!("wrote {} and {}", checkpoint.display(), picture.display());
    }
    Ok(())
}

fn draw(phase: &[f64], path: &Path) -> Result<(), Box<dyn Error>> {
    let colour = |&own: &f64| colorous::RED_BLUE.eval_continuous(0.5 + 0.4 * own).as_array();
    let mut encoder = png::Encoder::new(std::fs::File::create(path)?, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(phase.iter().flat_map(colour)))?;
    Ok(writer.finish()?)
}
