#![deny(warnings)]
#![forbid(deprecated)]
#![allow(dead_code)]

#[cenju::parallel]
fn sum(a: &[f64]) -> f64 {
    let mut sum = 0.0;
    for x in a {
        sum += x;
    }
    sum
}

#[cenju::parallel]
mod one_for_the_whole_item {
    fn print(a: &[f64]) {
        for x in a {
            println!("{x}");
        }
    }

    fn search(a: &[f64]) -> Option<usize> {
        for i in 0..a.len() {
            if a[i] > 0.0 {
                return Some(i);
            }
        }
        None
    }
}

#[cenju::parallel]
fn no_loop() {}

#[cenju::parallel]
fn past_a_limit(a: &mut [i32]) {
    for i in 0..a.len() {
        a[i] = 0;
    }
    for i in 0..a.len() {
        many!(a[i] += 1);
    }
}

#[cenju::parallel]
fn past_a_limit_around_a_parallel_loop(rows: &mut [Vec<i32>]) {
    for i in 0..rows.len() {
        many!(rows[i][0] += 1);
        for j in 1..100 {
            rows[i][j] = 0;
        }
    }
}

#[cenju::parallel(quiet)]
fn quiet() {}

#[cenju::parallel]
mod something_is_parallel {
    fn helper() {}

    fn clear(a: &mut [f64]) {
        a.fill(0.0);
    }
}

fn main() {}
