use super::*;

const ADDER: &str = "\
# a half adder
input(a)
input(b)
output(sum)
output(carry)
odd = xor(a, b)
sum = buf(odd)
not_both = nand(a, b)
carry = not(not_both)
";

fn simulator(text: &str) -> Result<Simulator> {
    Simulator::new(Netlist::parse(text)?)
}

/// The first word of each input, and of each output.
fn words(text: &str) -> (Vec<u64>, Vec<u64>) {
    let simulator = simulator(text).unwrap();
    let signals = simulator.simulate(&simulator.schedule, 1).unwrap();
    let inputs = simulator.stimuli[0].iter().map(|signal| signal.0[0]).collect();
    (inputs, simulator.outputs(&signals).iter().map(|signal| signal.0[0]).collect())
}

#[test]
fn copies_of_a_netlist_behave_alike() {
    let lines = Vec::from_iter(ADDER.lines());
    let gates_first = [lines[8], lines[6], lines[7], lines[5]].join("\n");
    for text in [
        ADDER.to_owned(),
        ADDER.to_uppercase().replace("BUF", "BUFF"),
        ADDER.replace('\n', "\r\n"),
        ADDER.replace(' ', "\t"),
        format!("{gates_first}\n{}", lines[..5].join("\n")),
    ] {
        let (inputs, outputs) = words(&text);
        assert_eq!(outputs, [inputs[0] ^ inputs[1], inputs[0] & inputs[1]], "{text}");
    }
}

#[test]
fn a_gate_takes_any_number_of_inputs() {
    for kind in ["AND", "NAND", "OR", "NOR", "XOR", "XNOR"] {
        let text = format!("INPUT(a)\nINPUT(b)\nINPUT(c)\nOUTPUT(y)\ny = {kind}(a, b, c)");
        let (x, outputs) = words(&text);
        let plain = match kind {
            "AND" | "NAND" => x[0] & x[1] & x[2],
            "OR" | "NOR" => x[0] | x[1] | x[2],
            _ => x[0] ^ x[1] ^ x[2],
        };
        assert_eq!(outputs, [if ["AND", "OR", "XOR"].contains(&kind) { plain } else { !plain }]);
    }
}

#[test]
fn the_generated_multiplier_multiplies() {
    let simulator = simulator(&multiplier::netlist()).unwrap();
    let signals = simulator.simulate(&simulator.schedule, 1).unwrap();
    let outputs = simulator.outputs(&signals);
    assert_eq!(multiplier::mistakes(&simulator.stimuli[0], &outputs), 0);
    assert_ne!(multiplier::mistakes(&simulator.stimuli[1], &outputs), 0);
}

#[test]
fn a_mistake_names_its_line() {
    for (right, wrong, message) in [
        ("xor(a, b)", "xor(a, c)", "line 6: `c` is not defined"),
        ("xor(a, b)", "xor(a, sum)", "line 6: `odd` depends on itself, through `sum` on line 7"),
        ("buf(odd)", "buf(sum)", "line 7: `sum` depends on itself"),
        ("buf(odd)", "buf(odd, a)", "line 7: `buf` takes one signal, not 2"),
        ("not_both =", "odd =", "line 8: `odd` is already defined on line 6"),
    ] {
        for ending in ["\n", "\r\n"] {
            let error = simulator(&ADDER.replace(right, wrong).replace('\n', ending)).err();
            assert_eq!(format!("{:#}", error.unwrap()), message);
        }
    }
}
