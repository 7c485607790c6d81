//! Advice is true: each case gets it, follows it, and has its loop divided.
//!
//! In a case, `«old→new»` is the edit, and `^` marks the loop. A case without an attribute gets one.

use std::collections::BTreeSet;

use crate::Host;
use crate::refusal::Refusal;
use crate::report::{Loop, Verdict};

const PARAMETERS: &str = "n: usize, a: &mut [f64], b: &mut [f64], c: &[f64], at: &[usize]";

/// The kind of advice, and the case. `fn f` is given the usual parameters.
const CASES: &[(&str, &str)] = &[
    ("Pure", "#[cenju::parallel«→(pure(other::g))»] fn f { ^for i in 0..n { a[i] = other::g(c[i]); } }"),
    ("Pure", "unsafe extern \"C\" { safe fn g(x: f64) -> f64; } #[cenju::parallel«→(pure(g))»] fn f { ^for i in 0..n { a[i] = g(c[i]); } }"),
    ("Reassociate", "#[cenju::parallel«→(reassociate)»] fn f -> f64 { let mut sum = 0.0; ^for i in 0..n { sum += c[i]; } sum }"),
    ("Reassociate", "#[cenju::parallel«→(reassociate)»] fn f { ^for i in 0..n { a[at[i]] += c[i]; b[at[i + 1]] += c[i]; } }"),
    ("ShareAttribute", "«→#[cenju::parallel]» mod m { struct G { v: Vec<f64> } impl G { fn set(&mut self, i: usize, x: f64, k: usize) { self.v[i] = x / (i / k) as f64; } }
      «#[cenju::parallel]→» fn g(n: usize, g: &mut G, at: &[usize]) { ^for i in 0..n { g.set(i, 1.0, at[at[i]]); } } }"),
    ("Export", "mod m { pub struct G { v: Vec<f64> } «→#[cenju::parallel]» impl G { pub fn set(&mut self, i: usize, x: f64) { self.v[i] = x; } } }
      #[cenju::parallel] fn g(n: usize, g: &mut m::G) { ^for i in 0..n { g.set(i, 1.0); } }"),
    ("OldValues", "fn f { «→let old = a.to_vec();» ^for i in 1..n { a[i] = «a→old»[i - 1].sqrt() + «a→old»[i + 1]; } }"),
    ("OldValues", "fn f { «→let old = a.to_vec();» ^for i in 0..n { a[i] = «a→old»[at[i]]; } }"),
    ("SecondArray", "fn f { ^for i in 0..n { «a→b»[i] = a[2 * i]; } «→a.swap_with_slice(b);» }"),
    ("OnlyUpdate", "fn g(n: usize, h: &mut [u32], at: &[usize], most: &mut [u32]) { ^for i in 0..n { h[at[i]] += 1; «most[i] = h[at[i]];→» } «→for i in 0..n { most[i] = h[at[i]]; }» }"),
    ("OwnPart", "fn g(v: &mut Vec<f64>, x: f64) -> f64 { v.clear(); v.extend([x, x * x]); v.sort_by(f64::total_cmp); v[0] }
      #[cenju::parallel] fn f { «let mut v = Vec::new();→» ^for i in 0..n { «→let mut v = Vec::new();» a[i] = g(&mut v, c[i]); } }"),
    ("OwnPart", "fn f { ^for i in 0..n { b[«0→i»] = b[«0→i»].sqrt() + c[i]; a[i] = b[«0→i»]; } }"),
    ("AssignFirst", "fn f { let mut x = 0.0_f64; ^for i in 0..n { «→x = 0.1 * i as f64;» a[i] = x.sin(); «x += 0.1;→» } }"),
    ("Flag", "fn f { «→let mut bad = false;» ^for i in 0..n { a[i] = c[i].sqrt(); if a[i] > 1.0 { «break→bad = true»; } } «→assert!(!bad);» }"),
    ("Flag", "fn f -> bool { «→let mut bad = false;» ^for i in 0..n { a[i] = c[i].sqrt(); if a[i] > 1.0 { «return false→bad = true»; } } «true→!bad» }"),
    ("SeparateEffect", "fn f { ^for i in 0..n { a[i] = c[i].sqrt(); «→} for i in 0..n {» println!(\"{}\", a[i]); } }"),
    ("SeparateEffect", "fn next() -> f64 { std::time::Instant::now().elapsed().as_secs_f64() }
      #[cenju::parallel] fn f { «→for i in 0..n { b[i] = next(); }» ^for i in 0..n { a[i] = c[i].sqrt(); «b[i] = next();→» } }"),
    ("RemoveMove", "fn f { let mut most = 0_usize; (0..n).^for_each(«move→» |i| { most = most.max(at[i]); }); }"),
    ("HoistItem", "fn f { «→struct P(f64);» ^for i in 0..n { «struct P(f64);→» a[i] = P(c[i]).0; } }"),
    ("CountedLoop", "fn f { ^for «(i, x) in c.iter().cycle().take(n).enumerate()→i in 0..n» { a[i] = «*x→c[i % c.len()]»; } }"),
    ("ClosureTypes", "fn f { let mut g = |k«→: f64»| { ^for i in 0..n { a[i] = k * c[i]; } }; g(1.0); }"),
    ("PassParts", "struct S { v: Vec<f64>, k: f64 } #[cenju::parallel(pure(other::g))] fn g(n: usize, s: &mut S) { ^for i in 0..n { s.v[i] = other::g(«&*s→s.k»); } }"),
    ("FullLength", "#[cenju::parallel(distributed)] fn f -> Vec<f64> { let mut v = «Vec::new()→vec![0.0; n]»; ^for i in 0..n { «v.push(c[i])→v[i] = c[i]»; } v }"),
    ("WriteAtCounter", "#[cenju::parallel(distributed)] fn f { ^for i in 0..n { a[i] = c[i]; a[«2 * n - 1 - i→i»] = c[i]; } }"),
("NameWithLet", "fn g(n: usize, a: &mut [Vec<usize>]) { ^for i in 0..n { «→let k = a[i].len();» a[i].push(«a[i].len()→k»); } }"),
("NameWithLet", "fn f { ^for i in 0..n { «→let v = c.to_vec();» let Some(x) = Some(&«c.to_vec()→v») else { continue }; a[i] = x[0]; } }"),

];

/// The marked loop, before the edit or after it.
fn marked(case: &str, is_edited: bool) -> Loop {
    let side = |piece: &str| match piece.split_once('»') {
        Some((edit, rest)) => {
            edit.split('→').nth(usize::from(is_edited)).unwrap().to_owned() + rest
        }
        None => piece.to_owned(),
    };
    let text = String::from_iter(case.replace('\n', " ").split('«').map(side));
    let text = text.replace("fn f ", &format!("fn f({PARAMETERS}) "));
    let text =
        if case.contains("cenju::parallel") { text } else { format!("#[cenju::parallel] {text}") };
    let (column, text) = (text.find('^').unwrap(), text.replace('^', ""));
    let host = Host::of_file("advice.rs".as_ref(), &text);
    let functions =
        crate::explain(syn::parse_file(&text).expect(&text), host, crate::Detail::Verdicts)
            .unwrap();
    let mut loops = functions.into_iter().flat_map(|function| function.loops);
    loops.find(|own| own.span.start().column == column).expect(&text)
}

fn obstacles(inner: Loop) -> Vec<Refusal> {
    match inner.verdict {
        Verdict::Sequential(first) | Verdict::Around(first) => {
            [vec![first.clone()], first.others].concat()
        }
        _ => Vec::new(),
    }
}

#[test]
fn each_piece_of_advice_gets_its_loop_divided() {
    let fault = |&(kind, case): &(&str, &str)| {
        let before = obstacles(marked(case, false));
        let advice = before.first().map(|own| format!("{:?}", own.advice));
        if advice.as_ref().and_then(|own| own.split(['(', ')']).nth(1)) != Some(kind) {
            return Some(format!(
                "{kind}: got {advice:?} for {:?}",
                before.first().map(|own| &own.reason)
            ));
        }
        let after = marked(case, true);
        let is_divided = matches!(after.verdict, Verdict::Parallel(_));
        (!is_divided)
            .then(|| format!("{kind}: still {:?}", obstacles(after).first().map(|own| &own.reason)))
    };
    let faults = Vec::from_iter(CASES.iter().filter_map(fault));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn each_kind_has_a_case() {
    let items = syn::parse_file(include_str!("../advice.rs")).unwrap().items;
    let kinds = items.into_iter().flat_map(|item| match item {
        syn::Item::Enum(kinds) => {
            Vec::from_iter(kinds.variants.iter().map(|own| own.ident.to_string()))
        }
        _ => Vec::new(),
    });
    assert_eq!(
        BTreeSet::from_iter(kinds),
        CASES.iter().map(|(kind, _)| kind.to_string()).collect()
    );
}

fn reasons(case: &str) -> Vec<String> {
    obstacles(marked(case, false)).into_iter().map(|own| own.reason).collect()
}

#[test]
fn every_obstacle_is_listed_with_the_hardest_first() {
    let all = reasons(
        "fn f { let (mut sum, mut x) = (0.0, 1.0_f64); ^for i in 1..n {
            sum += c[i]; println!(\"{i}\"); let y = other::g(i); b[i] = y; x = x.cos(); a[i] = a[i - 1] * x;
        } }",
    );
    let blamed = ["`println!`", "`other::g`", "`x`", "`a`", "`sum`"];
    assert_eq!(all.len(), blamed.len(), "{all:#?}");
    assert!(all.iter().zip(blamed).all(|(reason, name)| reason.contains(name)), "{all:#?}");
}

#[test]
fn what_a_recurrence_needs_is_not_advised_away() {
    let euler =
        obstacles(marked("fn f { ^for i in 0..n { a[i + 1] = a[i] + a[i].sin(); } }", false));
    assert!(matches!(&euler[..], [only] if only.advice.is_none()));
    let all = reasons(
        "fn g(n: usize, s: &mut u64, a: &mut [f64]) { ^for i in 1..n { *s = s.wrapping_mul(5); a[i] = a[i - 1] + *s as f64; println!(\"{i}\"); } }",
    );
    assert!(all[0].contains("println") && all[1].contains("`s`"), "{all:#?}");
}

#[test]
fn a_cursor_is_blamed_and_not_the_array_that_it_indexes() {
    let all = reasons(
        "fn f { let mut k = 0; ^for i in 0..n { if c[i] > a[k] { a[k] = c[i]; k += 1; } } }",
    );
    assert!(matches!(&all[..], [only] if only.contains("`k`")), "{all:#?}");
}

#[test]
fn a_loop_over_time_is_no_fault() {
    let is_expected = |body: &str| marked(&format!("fn f {{ {body} }}"), false).is_expected;
    assert!(is_expected("^for t in 0..n { for i in 1..n { a[i] = a[i - 1] + t as f64; } }"));
    assert!(is_expected("^for t in 0..n { other::step(&mut *a); b[t] = a[0]; }"));
    assert!(is_expected("^while a[0] > 0.0 { other::step(a); }"));
    assert!(!is_expected("^for i in 0..n { other::row(&mut *a, i); }"));
    assert!(!is_expected("^for i in 1..n { a[i] = a[i - 1].sqrt(); }"));
}
