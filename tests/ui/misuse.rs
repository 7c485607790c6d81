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

fn main() {}
