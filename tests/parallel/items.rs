//! Where the attribute can go, and what it leaves alone.

use crate::harness::with_trace;

struct Plate;

#[cenju::parallel(require, quiet, reassociate, pure(f, g::h))]
impl Plate {
    const SIDE: usize = 20;

    fn without_loops(&self) -> f64 {
        2.0
    }

    fn fill(&self, a: &mut [f64]) {
        let value = self.without_loops();
        for i in 0..Self::SIDE {
            a[i] = value;
        }
    }

    #[cenju::sequential]
    fn exempt(&self, a: &mut [f64]) {
        for i in 0..Self::SIDE {
            a[i] += 1.0;
        }
    }
}

#[cenju::parallel]
mod module {
    pub fn partly_exempt(a: &mut [f64]) {
        #[cenju::sequential]
        for i in 0..a.len() {
            a[i] *= 2.0;
        }
    }

    pub const fn constant() -> [usize; 3] {
        let (mut a, mut i) = ([0; 3], 0);
        while i < 3 {
            a[i] = i;
            i += 1;
        }
        a
    }

    pub mod inner {
        pub fn in_branches(choice: Option<f64>, a: &mut [f64]) {
            let value = 0.0;
            if let Some(value) = choice {
                for i in 0..a.len() {
                    a[i] += value;
                }
            }
            a[0] += value;
        }
    }
}

/// The `i` of the macro and the `i` of its caller are different variables.
macro_rules! two_names_alike {
    ($i:ident) => {
        #[cenju::parallel(quiet)]
        fn hygiene($i: usize, a: &mut [f64]) {
            for i in 0..a.len() {
                a[$i] += i as f64;
            }
        }
    };
}

two_names_alike!(i);

/// The same, where the one that is used is declared in the loop.
macro_rules! two_locals_alike {
    ($sum:ident) => {
        #[cenju::parallel(quiet)]
        fn inner_hygiene(a: &mut [f64]) {
            for i in 0..a.len() {
                let mut $sum = 0.0;
                for k in 0..i {
                    $sum += k as f64;
                }
                a[i] = $sum;
            }
        }
    };
}

two_locals_alike!(k);

#[test]
fn macro_hygiene_of_locals() {
    let mut a = [0.0; 4];
    inner_hygiene(&mut a);
    assert_eq!(a, [0.0, 0.0, 1.0, 3.0]);
}

#[test]
fn impls_and_modules() {
    let expected = [
        "fill: 3 PEs",
        "partly_exempt: sequential: it is marked `#[cenju::sequential]`",
        "in_branches: 3 PEs",
    ];
    with_trace(&expected, || {
        let mut a = [0.0; 20];
        Plate.fill(&mut a);
        Plate.exempt(&mut a);
        module::partly_exempt(&mut a);
        module::inner::in_branches(Some(1.0), &mut a);
        assert_eq!(a, [7.0; 20]);
        assert_eq!(const { module::constant() }, [0, 1, 2]);
    });
}

#[test]
fn macro_hygiene() {
    with_trace(&["hygiene: sequential: a macro may have made two variables named `i`"], || {
        let mut a = [0.0; 4];
        hygiene(1, &mut a);
        assert_eq!(a, [0.0, 6.0, 0.0, 0.0]);
    });
}
