//! What compiles without the attribute compiles with it.

use std::collections::HashMap;
use std::ops::{Index, Range};

use crate::harness::{in_parallel, noise, with_trace};

const POSITION: Range<usize> = 0..3;

#[derive(Clone, Debug)]
pub struct Body {
    x: f64,
    mass: f64,
}

#[derive(Clone, Copy, Debug)]
#[repr(C, packed)]
pub struct Header {
    tag: u8,
    count: u32,
    mode: Mode,
    weights: [f32; 20],
}

#[derive(Clone, Copy, Debug)]
#[repr(u16)]
pub enum Mode {
    Double,
}

pub struct Countdown(usize);

impl Countdown {
    fn len(self) -> usize {
        self.0
    }
}

/// Gives a row for a `usize`, and a number for a `u8`.
pub struct Table(Vec<f64>);

impl Index<usize> for Table {
    type Output = [f64];

    fn index(&self, row: usize) -> &[f64] {
        &self.0[row..]
    }
}

impl Index<u8> for Table {
    type Output = f64;

    fn index(&self, place: u8) -> &f64 {
        &self.0[usize::from(place)]
    }
}

#[derive(Clone, Copy)]
pub struct Node(usize);

impl Index<Node> for [f64] {
    type Output = f64;

    fn index(&self, node: Node) -> &f64 {
        &self[node.0 / 2]
    }
}

twins! {
    pub fn range_in_a_constant(states: &[[f64; 6]], out: &mut [f64]) {
        for i in 0..out.len() { let position = &states[i][POSITION]; out[i] = position[0] + states[i][5]; }
    }

    pub fn range_in_a_variable(a: &[f64], out: &mut [f64]) {
        for i in 0..out.len() { let rest = ..; out[i] = a[rest][i] + a[i]; }
    }

    pub fn two_keys(table: &HashMap<String, Vec<f64>>, column: &String, out: &mut [f64]) {
        for i in 0..out.len() { out[i] = table["weight"][i] * table[column][i]; }
    }

    pub fn two_outputs(table: &Table, k: u8, out: &mut [f64]) {
        for i in 0..out.len() { out[i] = table[i][0] + table[k]; }
    }

    pub fn own_key(a: &[f64], nodes: &[Node], out: &mut [f64]) {
        for i in 0..out.len() { out[i] = a[i] + a[nodes[i]]; }
    }

    pub fn beside_a_field(p: &mut [Body]) {
        let central = &p[0].mass;
        for i in 1..p.len() { p[i].x += *central; }
    }

    pub fn assigned_a_field(p: &mut [Body]) -> f64 {
        let mut central = &0.0;
        if p.len() > 3 { central = std::convert::identity(&p[0].mass); }
        for i in 1..p.len() { p[i].x += 1.0; }
        *central
    }

    pub fn listed_fields(p: &mut [Body]) -> usize {
        let listed = vec![&p[0].mass; p.len()];
        for i in 1..p.len() { p[i].x += 1.0; }
        listed.len()
    }

    pub fn consumed(countdown: Countdown, a: &mut [f64]) {
        for i in 0..countdown.len() { a[i] = 0.0; }
    }

    pub fn packed_array(header: &mut Header) {
        for i in 0..20 { header.weights[i] *= 2.0; }
    }

    pub fn packed_enum(header: &Header, a: &mut [f32]) {
        for i in 0..a.len() { match header.mode { Mode::Double => a[i] *= 2.0 } }
    }

    pub fn packed_numbers(header: &Header, headers: &[Header], a: &mut [f32]) {
        for i in 0..header.count as usize { a[i] *= header.count.pow(2) as f32 + f32::from(headers[i].tag); }
    }

    pub fn coerced<'a>(labels: &mut [&'a str], more: &mut Vec<&'a [f64]>, name: &'a Box<str>, row: &'a Vec<f64>) {
        labels.fill(name);
        std::hint::black_box(());
        for _ in 0..20 { more.push(row); }
    }

    pub fn label_under_a_negation(a: &mut [u8]) {
        'rows: for i in 0..a.len() { for j in 0..9 { if !(if j > 3 { continue 'rows } else { j == 1 }) { a[i] += 1; } } }
    }

    #[cfg_attr(target_pointer_width = "32", allow(arithmetic_overflow, reason = "both twins wrap"))]
    pub fn inferred_subscripts(a: &[f64], out: &mut [f64]) {
        for i in 0..out.len() { out[i] = a[if i % 2 == 0 { 0 } else { 1 }] + a[(1 << (40 + i % 2)) >> 40]; }
    }
}

/// At an even address, so that the fields after the first are at odd ones.
#[repr(C, align(8))]
#[derive(Clone, Debug)]
struct Placed(Header);

const HEADER: Header = Header { tag: 3, count: 20, mode: Mode::Double, weights: [1.5; 20] };

#[test]
fn as_written() {
    let expected = [
        "range_in_a_constant: 3 PEs",
        "range_in_a_variable: 3 PEs",
        "two_keys: 3 PEs",
        "two_outputs: 3 PEs",
        "own_key: sequential: the subscript `nodes[i]` is not a `usize`",
        "beside_a_field: sequential: `central` may refer to a field of an element of `p`",
        "assigned_a_field: sequential: `central` may refer to a field of an element of `p`",
        "listed_fields: sequential: `listed` may refer to a field of an element of `p`",
        "consumed: 3 PEs",
        "packed_array: sequential: a field of a packed struct is not aligned",
        "packed_enum: sequential: a field of a packed struct is not aligned",
    ];
    with_trace(&expected, || {
        same!([0.0; 20], |out| range_in_a_constant(&[[1.0; 6]; 20], out));
        same!([0.0; 20], |out| range_in_a_variable(&noise(20, 1), out));
        let table = HashMap::from([("weight".to_owned(), noise(20, 1))]);
        same!([0.0; 20], |out| two_keys(&table, &"weight".to_owned(), out));
        same!([0.0; 20], |out| two_outputs(&Table(noise(20, 1)), 3, out));
        same!([0.0; 20], |out| own_key(&noise(20, 1), &[Node(8); 20], out));
        same!(vec![Body { x: 0.0, mass: 2.0 }; 20], |p| beside_a_field(p));
        same!(vec![Body { x: 0.0, mass: 2.0 }; 20], |p| assigned_a_field(p));
        same!(vec![Body { x: 0.0, mass: 2.0 }; 20], |p| listed_fields(p));
        same!([1.0; 20], |a| consumed(Countdown(10), a));
        same!(Placed(HEADER), |header| packed_array(&mut header.0));
        same!([1.0; 20], |a| packed_enum(&Placed(HEADER).0, a));
    });
}

#[test]
fn in_regions() {
    in_parallel(|| {
        same!([1.0; 20], |a| packed_numbers(&Placed(HEADER).0, &[HEADER; 20], a));
        let (name, row) = ("fluid".into(), noise(2, 1));
        same!(([""; 20], Vec::new()), |(labels, more)| coerced(labels, more, &name, &row));
        same!([0; 20], |a| label_under_a_negation(a));
        same!([0.0; 20], |out| inferred_subscripts(&noise(3, 1), out));
    });
}
