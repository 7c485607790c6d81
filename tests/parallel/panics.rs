//! A panic in a region is the one that the original has: the earliest, with its message and its line.

use std::hint::black_box;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::harness::{in_parallel, stderr, with_trace};

#[derive(Clone, Debug)]
pub struct Cell {
    fixed: [i64; 3],
    growing: Vec<i64>,
}

pub fn checked(x: i64) -> i64 {
    assert!(x >= 0, "{x} is negative");
    x
}

pub fn napped(x: i64) -> i64 {
    std::thread::sleep(std::time::Duration::from_millis(x.unsigned_abs()));
    x
}

twins! {
    [quiet, pure(checked, napped)]

    pub fn each_kind(way: u8, places: &[usize], table: &[i64], a: &mut [i64]) {
        for i in 0..a.len() {
            let (place, local) = (places[i], [1, 2, 3]);
            a[i] = match way {
                0 => table[place],
                1 => local[place],
                2 => 1000 / (a[i] - 5),
                3 => { a[i] %= a[i] - 5; 0 }
                4 => { assert!(place<3 && !(a[i]==-1)); 0 }
                5 => { assert!(place < 3, "too far"); 0 }
                6 => if place < 3 { 0 } else { unreachable!() },
                7 => table[1..=place].len() as i64,
                8 => { let item = &table[place]; *item }
                9 => 7_i64.rem_euclid(a[i] - 5),
                10 => checked(2 - place as i64),
                11 => table[place..].len() as i64,
                _ => table.chunks(2 / (place + 1)).count() as i64,
            };
        }
    }

    pub fn overflows(way: u8, a: &mut [i8]) {
        for i in 0..a.len() {
            match way {
                0 => a[i] += 100,
                1 => a[i] = 3
                    * a[i],
                2 => a[i] = -(a[i] ^ -28),
                _ => a[i] = 1 << a[i],
            }
        }
    }

    pub fn total(a: &[i8]) -> i8 {
        let mut total = 0;
        for i in 0..a.len() { total += a[i]; }
        total
    }

    pub fn balance(a: &[u8]) -> u8 {
        let mut left = 100;
        for i in 0..a.len() { left -= a[i]; }
        left
    }

    pub fn several_sums(terms: &[i32], divisors: &mut [i32]) -> (i32, i32) {
        let (mut up, mut down) = (0_i32, 0_i32);
        for i in (0..terms.len()).rev() {
            up += &(terms[i] / 1000);
            up += terms[i];
            down -= 2 * terms[i].min(5_000_000);
            divisors[i] = 100 / divisors[i];
        }
        (up, down)
    }

    pub fn backwards(places: &[usize], table: &[i64], a: &mut [i64]) {
        for i in (0..a.len()).rev() { for j in 0..i { a[i] += table[places[i]] + j as i64; } }
    }

    pub fn backwards_and_fused(places: &[usize], table: &[i64], a: &mut [f64], b: &mut [f64]) {
        for i in (0..a.len()).rev() { a[i] = table[places[i]] as f64; }
        for i in 0..a.len() { b[i] = 2.0 * a[i]; }
    }

    pub fn one_after_another(places: &[usize], table: &[i64], a: &mut [i64], b: &mut [i64]) {
        for i in 0..a.len() { a[i] = table[places[i]]; }
        for i in 0..a.len() { b[i] = a[i] / b[i]; }
    }

    pub fn in_time(steps: usize, table: &[i64], a: &mut [usize]) {
        for _ in 0..steps { for i in 0..a.len() { a[i] += table[a[i]] as usize; } }
    }

    pub fn by_columns(n: usize, places: &[usize], table: &[i64], a: &mut [i64]) {
        for i in 1..n { for j in 0..n { a[i * n + j] = a[(i - 1) * n + j] + table[places[i * n + j]]; } }
    }

    pub fn product(n: usize, a: &[i64], b: &[i64], c: &mut [i64]) {
        for i in 0..n { for j in 0..n { for k in 0..n {
            c[i * n + j] += 100 / a[i * n + k]
                + 100 % b[k * n + j];
        } } }
    }

    pub fn with_a_local(n: usize, reach: usize, a: &mut [f64]) {
        for i in 1..n { for j in 1..n {
            let weights = [0.25; 3];
            for k in 0..reach {
                if i + 2 * j > n { a[i * n + j] += weights[k] * (a[(i - 1) * n + j] + a[i * n + j - 1]); }
                if 2 * i + j > n + 9 { a[i * n + j] -= weights[k]; }
            }
        } }
    }

    pub fn side_by_side(table: &[usize], a: &mut [usize], b: &mut [usize]) {
        for i in 1..a.len() { a[i] = table[a[i - 1] + a[i]]; }
        for i in 1..b.len() { b[i] = table[b[i - 1] + b[i]]; }
    }

    pub fn collatz(seeds: &[u64], steps: &mut [u64]) {
        for i in 0..seeds.len() {
            assert!(seeds[i] < 1 << 32, "the seed is too large");
            let mut x = seeds[i];
            while x != 1 { steps[i] += x % 2; x = if x % 2 == 0 { x / 2 } else { 3 * x + 1 }; }
        }
    }

    pub fn validated(counts: &[u64], is_seen: &mut [bool], a: &mut [u64]) {
        let n = counts.len();
        for i in 0..n { assert!(counts[i] < 100); is_seen[i] = true; }
        for i in 0..n { for _ in 0..counts[n - 1 - i] { a[i] = a[i].wrapping_mul(a[i]) ^ 5; } }
    }

    pub fn skipping(counts: &[usize], table: &[u64], out: &mut [u64]) {
        for i in 0..out.len() {
            assert!(counts[i] != 7);
            for j in 0..counts[i] { if j >= 4 { continue; } out[i] += table[j]; }
            for j in 0..counts[i] { out[i] += u64::from(j < 4 && table[j] > 0); }
        }
    }

    pub fn summing(counts: &[u64], out: &mut [u64]) {
        for i in 0..out.len() {
            assert!(counts[i] != 7);
            out[i] = (0..counts[i]).map(|j| j.wrapping_mul(j) % 3 / 2).sum();
            out[i] += (0..counts[i]).map(|j| (j as f64).sqrt()).sum::<f64>() as u64;
        }
    }

    pub fn allocating(way: u8, counts: &[usize], out: &mut [usize]) {
        for i in 0..out.len() {
            for j in 0..counts[i] % 1_000_000 { out[i] ^= out[i] / 3 + j; }
            assert!(counts[i] != 7);
            let row = if way == 0 { vec![1_u8; counts[i]] } else { Vec::with_capacity(counts[i]) };
            out[i] = row.len();
        }
    }

    pub fn sparse(way: u8, ends: &[usize], shift: usize, values: &[u8], out: &mut [u8]) {
        for i in 0..out.len() {
            let (end, mut moving) = (ends[i], shift);
            match way {
                0 => for k in 0..end { out[i] ^= values[k]; },
                1 => for k in (1..end).rev() { out[i] ^= values[shift + k]; },
                2 => for k in 0..=end { out[i] ^= values[k]; },
                3 => for k in 0..end { out[i] ^= values[moving + k]; moving += 1; },
                4 => for k in 0..end { let own = k / 2; out[i] ^= values[own + k]; },
                5 => for k in 0..end { out[i] ^= values[k + k]; },
                _ => for mut k in 0..end { k += 1; out[i] ^= values[k]; },
            }
        }
    }

    pub fn numbered(a: &mut [u8]) {
        for (number, x) in (0_u8..).zip(a.iter_mut()) { *x = number; }
    }

    #[track_caller]
    pub fn tracked(places: &[usize], a: &mut [f64]) {
        for i in 0..a.len() { a[i] = 1.0; }
        std::hint::black_box(());
        for i in 0..a.len() { let local = [1.0; 3]; a[i] = local[places[i]]; }
    }

    pub fn slowly(a: &mut [i64]) {
        for i in 0..a.len() { a[i] = checked(napped(a[i])); }
    }

    pub fn ragged(rows: &[Vec<i64>], out: &mut [i64]) {
        for i in 0..out.len() {
            for j in 0..rows[i].len() { out[i] += rows[i][j]; }
            out[i] *= rows[i][2];
        }
    }

    pub fn triangle(rows: &[Vec<i64>], out: &mut [i64]) {
        for i in 0..out.len() { for j in 0..=i { out[i] += rows[i][j] + rows[i].len() as i64; } }
    }

    pub fn in_fields(n: usize, m: usize, cells: &mut [Cell]) {
        for i in 0..cells.len() {
            for k in 0..n { cells[i].fixed[k] += 1; }
            for k in 0..m { cells[i].growing[k] += 1; }
        }
    }
}

mod distributed {
    use super::*;

    #[cenju::parallel(distributed)]
    fn bumped(x: f64) -> f64 {
        let mut a = [x; 40];
        for i in 0..a.len() {
            a[i] += 1.0;
        }
        a[0]
    }

    pub fn on_a_thread(x: f64) -> f64 {
        std::thread::spawn(move || bumped(x)).join().unwrap()
    }

    twins! {
        [distributed, pure(on_a_thread)]

        pub fn on_a_grid(table: &[usize], a: &mut [[usize; 32]; 32], b: &mut [[usize; 32]; 32]) {
            for _ in 0..2 {
                for i in 1..31 { for j in 1..31 { b[i][j] = a[i - 1][j] + a[i + 1][j] + a[i][j - 1] + a[i][j + 1] + table[a[i][j]]; } }
                for i in 1..31 { for j in 1..31 { a[i][j] = b[i][j]; } }
            }
        }

        pub fn waiting(a: &mut [f64]) {
            for i in 0..a.len() { a[i] = on_a_thread(a[i]); }
        }
    }

    #[test]
    fn the_earliest_wins_on_a_square_number_of_pes() {
        let trace = crate::harness::traced(&[("CENJU_PES", "9"), ("CENJU_GRAIN", "0")], || {
            let mut a = [[1; 32]; 32];
            (a[2][29], a[10][2]) = (7, 8);
            same_panic!([a; 2], |[a, b]| on_a_grid(&[0; 2], a, b));
        });
        assert!(trace.is_none_or(|trace| trace == ["on_a_grid: 9 PEs"]));
    }

    #[test]
    fn a_region_does_not_wait_for_pes_that_wait_for_it() {
        with_trace(&["bumped: 3 PEs", "waiting: 3 PEs", "bumped: 1 PE"], || {
            _ = same!([0.0; 9], |a| waiting(a))
        });
    }
}

/// Good places, but for one in each third.
fn places<const N: usize>() -> [usize; N] {
    let mut places = [1; N];
    (places[N / 3 - 1], places[N / 2], places[N * 2 / 3 + 1]) = (10, 20, 30);
    places
}

#[test]
fn each_kind_has_its_own_message_and_place() {
    in_parallel(|| {
        let a = || places::<60>().map(|place| if place > 1 { 5 } else { 9 });
        for way in 0..=12 {
            same_panic!(a(), |a| each_kind(way, &places::<60>(), &[1, 2, 3], a));
        }
    });
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "this build has no overflow checks")]
fn overflow() {
    in_parallel(|| {
        for way in 0..4 {
            same_panic!(
                places::<60>().map(|place| if place > 1 { 100 } else { 1 }),
                |a| overflows(way, a)
            );
        }
        same_panic!([-1; 400], |a| total(a));
        same_panic!([1; 400], |a| total(a));
        same_panic!([1; 400], |a| balance(a));
        // Each of three statements is the first to panic, and all come before the last division.
        let divisors = || std::array::from_fn::<_, 1000, _>(|i| i32::from(i > 0));
        for term in [20_000_000, 3_000_000, 1] {
            same_panic!(divisors(), |a| several_sums(&[term; 1000], a));
        }
        same!([1; 1000], |a| several_sums(&[7; 1000], a));
    });
}

#[test]
fn the_earliest_wins() {
    in_parallel(|| {
        let (table, n) = ([1, 1, 1], 24);
        same_panic!([0; 90], |a| backwards(&places::<90>(), &table, a));
        let late = std::array::from_fn::<_, 9000, _>(|i| if i == 8999 { 7 } else { 0 });
        same_panic!([[0; 9000]; 2], |[a, b]| one_after_another(&late, &table, a, b));
        let mut two = vec![0; 30_000];
        (two[10], two[2500]) = (11, 22);
        same_panic!([vec![0.0; 30_000], vec![0.0; 30_000]], |[a, b]| backwards_and_fused(
            &two, &table, a, b
        ));
        let mut a = [0; 40];
        a[39] = 1;
        same_panic!({ a }, |a| in_time(usize::MAX >> 20, &[1, 2, 5], a));
        let mut scattered = vec![0; n * n];
        (scattered[3 * n + n - 1], scattered[4 * n]) = (8, 9);
        same_panic!(vec![0; n * n], |a| by_columns(n, &scattered, &table, a));
        let [mut a, mut b] = [(); 2].map(|()| vec![1; n * n]);
        (a[n - 1], b[1]) = (0, 0);
        same_panic!(vec![0; n * n], |c| product(n, &a, &b, c));
        same!(vec![1.0; n * n], |a| with_a_local(n, 3, a));
        same_panic!(vec![1.0; n * n], |a| with_a_local(n, 4, a));
        let [mut a, mut b] = [[0; 5000]; 2];
        (a[4999], b[1]) = (4, 5);
        same_panic!([a, b], |[a, b]| side_by_side(&[0], a, b));
    });
}

#[test]
fn earlier_iterations_finish() {
    in_parallel(|| {
        let (mut places, mut a) = (vec![0; 30_000], vec![0; 30_000]);
        places[20_001] = 9;
        let call = AssertUnwindSafe(|| parallel::each_kind(0, &places, &[7], &mut a));
        assert!(catch_unwind(call).is_err());
        assert!(a[..=20_000].iter().all(|&x| x == 7));
    });
}

#[test]
fn a_later_loop_that_would_never_end_is_stopped() {
    in_parallel(|| {
        let mut seeds = vec![0; 3000];
        seeds[..200].fill(27);
        seeds[200] = u64::MAX;
        same_panic!(vec![0; 3000], |steps| collatz(&seeds, steps));
        let mut counts = [usize::MAX; 30];
        (counts[0], counts[1]) = (300_000, 7);
        same_panic!([0; 30], |out| skipping(&counts, &[1; 4], out));
        same_panic!([0; 30], |out| summing(&counts.map(|count| count as u64), out));
        let mut counts = vec![3; 30_000];
        counts[29_999] = u64::MAX;
        same_panic!((vec![false; 30_000], vec![3; 30_000]), |(seen, a)| validated(
            &counts, seen, a
        ));
    });
}

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "a later PE can exhaust the address space first")]
fn a_later_allocation_that_would_abort_is_stopped() {
    in_parallel(|| {
        let mut counts = [1_000_000 * (isize::MAX as usize / 4_000_000); 30];
        (counts[0], counts[1]) = (900_000, 7);
        for way in 0..2 {
            same_panic!([0; 30], |out| allocating(way, &counts, out));
        }
    });
}

#[test]
fn a_row_whose_end_is_data_is_checked_to_the_last_element() {
    in_parallel(|| {
        let values = [3, 1, 4, 1, 5, 9, 2, 6, 5];
        for (way, last_good) in (0..).zip([9, 7, 8, 4, 6, 5, 8]) {
            let mut ends = [last_good; 30];
            assert_eq!(same!([0; 30], |out| sparse(way, &ends, 2, &values, out)), None);
            ends[20] += 1;
            same_panic!([0; 30], |out| sparse(way, &ends, 2, &values, out));
        }
    });
}

#[test]
fn an_open_range_is_asked_for_one_more_item_than_zip_yields() {
    let expected = [
        "numbered: 3 PEs",
        "numbered: sequential: a subscript, a loop bound or a condition may overflow",
    ];
    with_trace(&expected, || {
        assert_eq!(same!([0; 254], |a| numbered(a)), None);
        assert_eq!(same!([0; 255], |a| numbered(a)).is_some(), cfg!(debug_assertions));
    });
}

#[test]
fn a_function_that_tracks_its_caller_panics_at_the_call() {
    let why = "tracked: sequential: the loop may panic, and the function has `#[track_caller]`";
    with_trace(&["tracked: 3 PEs", why], || {
        same_panic!([0.0; 30], |a| tracked(&places::<30>(), a))
    });
}

#[test]
fn a_hook_that_replaces_one_that_is_kept_runs_once() {
    in_parallel(|| {
        for _ in 0..3 {
            parallel::slowly(&mut [0; 30]);
            let kept = std::panic::take_hook();
            same_panic!(
                places::<30>().map(|place| if place > 1 { place as i64 - 40 } else { 0 }),
                |a| slowly(a)
            );
            std::panic::set_hook(kept);
        }
    });
}

#[test]
fn a_panic_waits_for_slow_iterations_before_it() {
    let shown = stderr(&[("CENJU_PES", "3"), ("CENJU_GRAIN", "0")], || {
        let mut a = [0; 30];
        (a[0], a[15], a[29]) = (10_500, -2, -1);
        assert!(catch_unwind(move || parallel::slowly(&mut { a })).is_err());
    });
    if let Some(shown) = shown {
        assert!(
            shown.contains("slowly: the next panic is from tests/parallel/panics.rs:"),
            "{shown}"
        );
        assert_eq!(
            [" is negative", "-2 is negative"].map(|text| shown.matches(text).count()),
            [1, 1]
        );
    }
}

#[test]
fn affine_subscripts_inside_elements_leave_the_original_contents() {
    let expected = [
        "ragged: 3 PEs",
        "ragged: sequential: a subscript of `rows` may be out of bounds",
        "triangle: 3 PEs",
        "triangle: sequential: a subscript of `rows` may be out of bounds",
        "in_fields: 3 PEs",
        "in_fields: sequential: a subscript of `cells` may be out of bounds",
    ];
    with_trace(&expected, || {
        for short in [30, 5] {
            let mut rows = Vec::from_iter((0..31).map(|i| vec![1; 3 + i % 2]));
            rows[short].truncate(2);
            assert_eq!(same!([0; 30], |out| ragged(&rows, out)).is_some(), short == 5);
        }
        for short in [30, 5] {
            let mut rows = Vec::from_iter((0..31).map(|i| vec![1; i + 1]));
            rows[short].pop();
            assert_eq!(same!([0; 30], |out| triangle(&rows, out)).is_some(), short == 5);
        }
        let mut cells = vec![Cell { fixed: [0; 3], growing: vec![0; 4] }; 30];
        cells[7].growing.pop();
        for (n, m) in [(3, 3), (4, 3), (3, 4)] {
            assert_eq!(same!(cells.clone(), |cells| in_fields(n, m, cells)).is_some(), n + m > 6);
        }
    });
}

/// The PEs inherit the captured output of the first test that needs them.
mod captured {
    use super::*;

    #[test]
    #[ignore = "`shows_in_the_test_that_fails` runs it"]
    fn first_passes() {
        parallel::each_kind(0, &[0; 60], &[1], &mut [0; 60]);
    }

    #[test]
    #[ignore = "`shows_in_the_test_that_fails` runs it"]
    fn second_fails() {
        let places = std::array::from_fn::<_, 60, _>(|i| black_box(i / 59));
        parallel::each_kind(0, &places, &[1], &mut [0; 60]);
    }
}

#[test]
fn shows_in_the_test_that_fails() {
    let output = crate::harness::this_program()
        .args(["--ignored", "--test-threads=1", "panics::captured::"])
        .envs([
            ("CENJU_PES", "3"),
            ("CENJU_GRAIN", "0"),
            ("CENJU_TRACE", "1"),
            ("RUST_BACKTRACE", "0"),
        ])
        .env_remove("RUST_TEST_NOCAPTURE")
        .output();
    let report = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(report.contains("each_kind: 3 PEs"), "{report}");
    assert_eq!(report.matches("the len is 1 but the index is 1").count(), 1, "{report}");
}
