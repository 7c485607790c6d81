use crate::schedule::outline::Outline;

/// Each operation of the function `f`, followed by the numbers of its inputs.
fn graph(source: &str) -> String {
    let file = syn::parse_file(source).unwrap();
    let outline = Outline::of(&file);
    let operations = match super::operations(outline.choose(Some("f")).unwrap(), &outline) {
        Ok(operations) => operations,
        Err(error) => return format!("`{}`: {error}", error.span().source_text().unwrap()),
    };
    let describe = |operation: &super::Operation| {
        let inputs = operation.inputs.iter().map(|input| format!(" {input}"));
        operation.name.clone() + &String::from_iter(inputs)
    };
    Vec::from_iter(operations.iter().map(describe)).join(", ")
}

fn function(body: &str) -> String {
    let arguments = "x: f64, y: f64, i: usize, j: usize, a: &mut [f64], b: &[f64], p: &mut P";
    let items = "const ONE: usize = 1; impl P { fn norm(&self) {} fn abs(&mut self) {} }";
    format!("fn f({arguments}) {{ {body} }} {items}")
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(graph(&function(body)), *expected, "{body}");
    }
}

#[test]
fn variables_name_their_latest_values() {
    check(&[
        ("let x = x * y; let x = x + x; x / y", "*, + 0, / 1"),
        ("let t = x * y; { let t = x + y; } -t", "*, +, - 0"),
        (
            "let mut t = x * y; let u = t; t += x; t = t / u; return t as f32;",
            "*, + 0, / 0 1, as f32 2",
        ),
        ("let (t, u); t = x * y; u = t; assert!(t > 0.0); u - x", "*, - 0"),
        ("x * (2.0 * PI).sqrt() * -1.0", "*, * 0"),
        ("x * y + x * y", "*, *, + 0 1"),
        ("x < y && !(i == j)", "<, ==, ! 1, && 0 2"),
    ]);
}

#[test]
fn parts_are_followed_one_by_one() {
    check(&[
        ("let (mut t, mut u) = (x * y, x + y); (t, u) = (u, t); -t", "*, +, - 1"),
        (
            "let t = P { v: x * y, w: x + y }; let P { w, .. } = P { v: -t.v, ..t }; !w",
            "*, +, - 0, ! 1",
        ),
        ("let mut t = [[x * y; 2]; 2]; t[ONE][0] = x + y; -t[1][0]; !t[1][1]", "*, +, - 1, ! 0"),
        ("let (t, u); [t, (_, u)] = [x * y, (x, x + y)];; -u", "*, +, - 1"),
        ("let Pair(t, _) = Pair(x * y, x + y); -t", "*, +, - 0"),
        ("let (s, c) = x.sin_cos(); s * c", "sin_cos, * 0"),
        ("let t = [x * y, x + y]; -t[i]", "*, +, load 0 1, - 2"),
        ("let mut t = [x * y; 2]; t[i] = -x; !t[i]; !t[0]", "*, -, store 0 1, ! 1, ! 2"),
        ("let mut t = [x; 2]; t[i] = -x; t[0] = -y; t[i]", "-, store 0, -, load 1 2"),
    ]);
}

#[test]
fn accesses_that_may_meet_keep_their_order() {
    check(&[
        ("b[0] * b[0] + b[1]", "load, * 0, load, + 1 2"),
        ("a[0] = x * y; -a[0]; a[1]; b[0]", "*, store 0, - 0, load, load"),
        ("a[i] = x; a[j]", "store, load 0"),
        ("a[i] = x; a[j] = y; a[i]", "store, store 0, load 0 1"),
        ("let t = a[0]; a[0] = x; a[0] = y; -t", "load, store 0, store 1, - 0"),
        ("a[i + 1] = x; a[i]; a[1 + i]", "+, store 0, load"),
        ("a[2 * i + j] = x; a[2 * i + 1 + j]", "*, + 0, store 1, + 0, + 3, load 4"),
        ("let mut k = i; a[k] = x; k *= 2; a[k]", "store, *, load 0 1"),
        ("a[0] += x; a[0] *= y", "load, + 0, store 0 1, * 1, store 2 3"),
        ("p.v[0] = x; p.w; p.v", "store, load, load 0"),
        ("*p = P { v: x * y, w: x + y }; -p.w", "*, +, store 0 1, - 1"),
        ("p.m[[i, 0]] = x; p.m[[i, 1]]; p.m[[j, 0]]", "store, load, load 0"),
    ]);
}

#[test]
fn references_are_followed() {
    check(&[
        ("let r = &mut a[..4][0]; *r = x * y; -a[0]", "*, store 0, - 0"),
        ("let mut t = x; let r = &mut t; *r *= y; -t", "*, - 0"),
        ("let P { v, w } = p; *v = *w + x; -p.v", "load, + 0, store 1, - 1"),
        ("let &[t, u, ..] = b; t * u", "load, load, * 0 1"),
        ("unsafe { *a.get_unchecked_mut(i) = x * y; } -a[i]", "*, store 0, - 0"),
    ]);
    assert_eq!(
        graph("impl P { fn f(&mut self, o: P) { self.v *= o.v; } }"),
        "load, * 0, store 0 1"
    );
}

#[test]
fn calls_touch_what_they_borrow() {
    check(&[
        ("f64::sqrt(x).mul_add(y, b[0].floor())", "sqrt, load, floor 1, mul_add 0 2"),
        ("x.powi(5); x.powi(-2)", "*, * 0, * 1, powi"),
        ("g(x * y); g(b); b[0]", "*, g 0, g, load"),
        ("a[0] = x; g(&a); a[1] = y;", "store, g 0, store 1"),
        ("a[0]; a.swap(0, 1); a[0]", "load, swap 0, load 1"),
        ("a.rotate_left(1); a[0].rotate_left(1)", "rotate_left, load 0, rotate_left 1"),
        ("let mut t = x * y; g(&mut t); -t", "*, g 0, - 1"),
        ("p.norm() + p.v + p.abs() + p.v", "norm, load, + 0 1, abs 0 1, + 2 3, load 3, + 4 5"),
        ("b[b.len() - 1]", "-, load 0"),
    ]);
}

#[test]
fn the_rest_is_refused_at_its_place() {
    for (body, start) in [
        ("while x < y {}", "`while`: cannot schedule a loop"),
        ("x + if x < y { x } else { y }", "`if`: cannot schedule a branch"),
        ("g(x)?;", "`?`: cannot schedule a branch"),
        ("let [t] = b else { return };", "`else`: cannot schedule a branch"),
        ("return; x", "`return`: cannot schedule an early `return`"),
        ("b.iter().map(|t| t)", "`|t| t`: cannot schedule a closure"),
        ("println!();", "`println`: cannot schedule the macro `println!`"),
        ("x < y || g(a)", "`g(a)`: cannot schedule a change that may be skipped"),
        ("&a[1..]", "`1..`: cannot schedule a range"),
        ("let [.., t] = b;", "`..`: cannot tell which parts"),
        ("let P { ref v } = *p;", "`let P { ref v } = *p;`: the pattern `P { ref v }` has a `ref`"),
        ("#[cfg(a)] let t = x;", "`#[cfg(a)] let t = x;`: the function contains `#[cfg(a)]`"),
        ("let (t, _) = a.split_at_mut(1); t[0] = x;", "`t[0]`: cannot tell what this changes"),
        ("let mut t = g(a); *t = x;", "`*t`: cannot tell what this changes"),
    ] {
        let message = graph(&function(body));
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn each_operation_has_its_own_text() {
    let body = "a[i + 1] += (x + y) * -(p.v) - (b[0] as f64).abs();";
    let file = syn::parse_file(&function(body)).unwrap();
    let outline = Outline::of(&file);
    let operations = super::operations(outline.choose(Some("f")).unwrap(), &outline).unwrap();
    let texts = Vec::from_iter(operations.iter().map(|own| own.span.source_text().unwrap()));
    let expected = "x + y, p.v, -(p.v), (x + y) * -(p.v), b[0], b[0] as f64, (b[0] as f64).abs(), \
        (x + y) * -(p.v) - (b[0] as f64).abs(), i + 1, a[i + 1], \
        a[i + 1] += (x + y) * -(p.v) - (b[0] as f64).abs(), a[i + 1]";
    assert_eq!(texts.join(", "), expected);
}

#[test]
fn a_value_without_end_is_refused() {
    let doubling = format!("let t = x; {} g(t)", "let t = (t, t);".repeat(80));
    for body in [&doubling, "let mut t = x; t = &t; t.v"] {
        assert!(graph(&function(body)).contains("the function is too large"));
    }
}
