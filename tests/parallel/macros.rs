//! Functions that `macro_rules!` writes keep the grouping of its arguments.

use crate::harness::{in_parallel, noise, with_trace};

macro_rules! written {
    ($weight:expr, $negative:literal, $operator:tt, $pattern:pat, $ty:ty, $range:expr, $stmt:stmt, $($more:stmt),*) => {
        twins! {
            pub fn scaled(a: &mut [f64]) -> f64 {
                for i in 0..a.len() { a[i] = $weight * a[i] - $negative.abs() + vec![$weight * 2.0; 2][1]; }
                $weight * 10.0
            }

            pub fn without_a_loop() -> String {
                format!("{}", $weight * 2.0)
            }

            pub fn masked(a: &mut [u8], mask: u8) {
                for i in $range { a[i] = a[i] $operator &mask; }
            }

            #[allow(redundant_semicolons)]
            pub fn matched(a: &mut [u8]) -> bool {
                $stmt
                $($more;)*
                for i in 0..a.len() {
                    a[i] = match a[i] { x @ $pattern => x + 10, _ => (a[i] as $ty < 4) as u8 };
                }
                matches!(&a[0], &$pattern)
            }

            pub fn asserted(a: &mut [f64]) {
                for i in 0..a.len() { assert!(a[i] * $weight < 3.0); a[i] = 0.0; }
            }
        }
    };
}

written!(1.0 + 2.0, -2.0_f64, &, 1 | 2, usize, 1..20, let _unused: u8 = 1, let _k = 3, let _j: u8 = 3, let (_x, _y) = (1, 2), _ = 1 + 1);

macro_rules! loud_preset {
    () => {
        fn gain(x: f64) -> f64 {
            x * 100.0
        }
    };
}

mod declared {
    twins! {
        pub mod preset {
            #[expect(dead_code, reason = "the macro hides it")]
            fn gain(x: f64) -> f64 { x * 2.0 }

            pub fn apply(a: &mut [f64]) {
                loud_preset!();
                for i in 0..a.len() { a[i] = gain(a[i]); }
            }
        }
    }

    #[test]
    fn an_item_that_a_macro_declares() {
        super::with_trace(&["apply: 3 PEs"], || _ = same!([1.0; 20], |a| preset::apply(a)));
    }
}

mod redefined {
    macro_rules! debug_assert {
        ($condition:expr) => {
            let _ = $condition;
        };
    }

    twins! {
        pub fn bump(a: &mut [f64]) {
            for i in 0..a.len() { debug_assert!(a[i] >= 0.0); a[i] += 1.0; }
        }
    }

    #[test]
    fn a_standard_macro_that_the_file_redefines() {
        let why =
            "bump: sequential: the loop calls `debug_assert!`, which is not the standard library's";
        super::with_trace(&[why], || _ = same!([-1.0; 20], |a| bump(a)));
    }
}

/// The twins both have the attribute, so these compare with what the arguments mean.
#[test]
fn arguments_keep_their_grouping() {
    in_parallel(|| {
        for scaled in [plain::scaled, parallel::scaled] {
            let mut a = [10.0; 20];
            assert_eq!((scaled(&mut a), a), (30.0, [34.0; 20]));
        }
        assert_eq!([plain::without_a_loop(), parallel::without_a_loop()], ["6", "6"]);
        same!([7; 20], |a| masked(a, 5));
        same!(Vec::from_iter(0..20), |a| matched(a));
        same!(noise(20, 1).iter().map(|x| x / 2.0).collect::<Vec<_>>(), |a| asserted(a));
        same_panic!([2.0; 20], |a| asserted(a));
    });
}
