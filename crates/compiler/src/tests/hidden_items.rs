//! An `impl` counts wherever a macro has put it.

use crate::report::Verdict;
use crate::{Detail, Host};

/// For a program in which `make` has that body.
fn is_divided(body: &str) -> bool {
    let text = format!(
        "trait Shape: Sync {{ fn f(&self, x: f64) -> f64; }}
        struct Plain;
        impl Shape for Plain {{ fn f(&self, x: f64) -> f64 {{ x.sin() }} }}
        struct Holder {{ shape: Box<dyn Shape> }}
        impl Holder {{ fn g(&self, x: f64) -> f64 {{ self.shape.f(x) }} }}
        fn make() -> Holder {{ let shape = {body}; Holder {{ shape }} }}
        fn run(holder: &Holder, out: &mut [f64]) {{ for i in 0..out.len() {{ out[i] = holder.g(i as f64); }} }}
        #[macro_export] macro_rules! noisy {{ () => {{{{
            struct Noisy;
            impl Shape for Noisy {{ fn f(&self, x: f64) -> f64 {{ dbg!(x) }} }}
            Box::new(Noisy)
        }}}} }}
        #[macro_export] macro_rules! wrapped {{ () => {{ Some($crate::noisy!()).unwrap() }} }}"
    );
    let host = Host::of_file("hidden.rs".as_ref(), &text);
    let functions =
        crate::explain(syn::parse_file(&text).unwrap(), host, Detail::Verdicts).unwrap();
    let run = functions.iter().find(|own| own.name == "run").unwrap();
    matches!(run.loops[0].verdict, Verdict::Parallel(_))
}

#[test]
fn a_macro_in_an_expression_may_implement_a_trait() {
    assert!(is_divided("other::boxed!(Plain, dyn Shape)"));
    for body in ["crate::noisy!()", "crate::wrapped!()", "other::implement!(Shape)"] {
        assert!(!is_divided(body), "{body}");
    }
}
