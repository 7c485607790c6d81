//! Solves the heat equation on a square plate, with and without `#[cenju::parallel]`.

mod common;

use std::error::Error;
use std::path::Path;

const SIDE: usize = 256;
const STEPS: usize = 6000;

common::with_plain_twin!(
    #[cenju::parallel]
    mod solver {
        pub fn heat(steps: usize, n: usize, a: &mut [f64], b: &mut [f64]) {
            for _ in 0..steps {
                for i in 1..n - 1 {
                    for j in 1..n - 1 {
                        b[i * n + j] = 0.25
                            * (a[i * n + j - 1]
                                + a[i * n + j + 1]
                                + a[(i - 1) * n + j]
                                + a[(i + 1) * n + j]);
                    }
                }
                for i in 1..n - 1 {
                    for j in 1..n - 1 {
                        a[i * n + j] = b[i * n + j];
                    }
                }
            }
        }
    }
);

fn main() -> Result<(), Box<dyn Error>> {
    println!("{SIDE}×{SIDE} plate, {STEPS} steps");
    let [expected, plate] = common::race(|| solve(plain::heat), || solve(solver::heat));
    if !plate.iter().map(|t| t.to_bits()).eq(expected.iter().map(|t| t.to_bits())) {
        return Err("the results differ".into());
    }
    println!("the results are identical, bit for bit");

    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("target");
    std::fs::create_dir_all(&folder)?;
    let path = folder.join("heat.png");
    draw(&plate, &path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

/// The plate starts cold, with a heater along the middle of its top edge and of its left edge.
fn solve(solver: fn(usize, usize, &mut [f64], &mut [f64])) -> Vec<f64> {
    let mut plate = vec![0.0; SIDE * SIDE];
    for k in SIDE / 4..SIDE * 3 / 4 {
        plate[k] = 1.0;
        plate[k * SIDE] = 0.7;
    }
    let mut scratch = plate.clone();

    solver(STEPS, std::hint::black_box(SIDE), &mut plate, &mut scratch);
    plate
}

fn draw(plate: &[f64], path: &Path) -> Result<(), Box<dyn Error>> {
    let colour = |&temperature: &f64| colorous::INFERNO.eval_continuous(temperature).as_array();
    let pixels: Vec<u8> = plate.iter().flat_map(colour).collect();
    let mut encoder = png::Encoder::new(std::fs::File::create(path)?, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    Ok(writer.finish()?)
}
