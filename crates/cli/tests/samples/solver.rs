#[cenju::parallel]
fn relax(n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) -> u32 {
    let mut sweeps = 0;
    loop {
        let mut change = 0.0_f64;
        for i in 1..n - 1 {
            b[i] = 0.5 * (a[i - 1] + a[i + 1]);
            change = change.max((b[i] - a[i]).abs());
        }
        std::mem::swap(a, b);
        sweeps += 1;
        if change < 1e-9 {
            break;
        }
    }
    sweeps
}

pub struct Plate {
    n: usize,
    old: Vec<f64>,
    new: Vec<f64>,
}

impl Plate {
    fn at(&self, i: usize, j: usize) -> usize {
        i * self.n + j
    }

    pub fn run(&mut self, steps: usize) {
        for _ in 0..steps {
            for i in 1..self.n {
                for j in 0..self.n {
                    let here = self.at(i, j);
                    self.new[here] = self.old[here - self.n];
                }
            }
            std::mem::swap(&mut self.old, &mut self.new);
        }
    }
}

fn main() {
    let mut a = vec![0.0; 11];
    a[10] = 10.0;
    let mut b = a.clone();
    assert!(relax(11, &mut a, &mut b) > 100 && (a[3] - 3.0).abs() < 1e-6);
    smooth(2, 11, &mut a, &mut b);
    assert!((a[7] - 7.0).abs() < 1e-6);
}

#[cenju::parallel(distributed)]
fn smooth(steps: usize, n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            b[i] = 0.5 * (a[i - 1] + a[i + 1]);
        }
        std::mem::swap(a, b);
    }
}
