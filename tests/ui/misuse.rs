#[cenju::parallel(fast)]
fn unknown_option() {}

#[cenju::parallel]
struct NotAFunction;

#[cenju::sequential(always)]
fn option_on_sequential() {}

#[cenju::parallel(require)]
fn prefix_sum(a: &mut [f64]) {
    for i in 1..a.len() {
        a[i] += a[i - 1];
    }
}

#[cenju::parallel(require)]
fn no_loop() {}

#[cenju::parallel(pure)]
fn pure_without_a_list() {}

#[derive(cenju::Array)]
enum NotAStruct {}

#[derive(cenju::Array)]
struct NoShape(Vec<f64>);

#[derive(cenju::Array)]
#[array(size = 3)]
struct UnknownKey(Vec<f64>);

#[derive(cenju::Array)]
#[array(elements = self.cells, shape = [3])]
struct NoSuchField(Vec<f64>);

fn main() {}

#[cenju::parallel(distributed)]
fn running_sum(n: usize, a: &mut cenju::DistArray<f64, 1>) {
    for i in 1..n {
        a[i] = a[i] * a[i - 1];
    }
}
