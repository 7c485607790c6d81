pub struct Body {
    position: [f64; 3],
    velocity: [f64; 3],
    mass: f64,
}

const SOFTENING: f64 = 1e-9;

/// Pulls two bodies towards each other, and says whether they are close.
pub fn attract(a: &mut Body, b: &mut Body, dt: f64) -> bool {
    let dx = a.position[0] - b.position[0];
    let dy = a.position[1] - b.position[1];
    let dz = a.position[2] - b.position[2];
    let square = dx * dx + dy * dy + dz * dz + SOFTENING;
    let pull = dt / (square * square.sqrt());
    let (on_a, on_b) = (b.mass * pull, a.mass * pull);
    a.velocity[0] -= dx * on_a;
    a.velocity[1] -= dy * on_a;
    a.velocity[2] -= dz * on_a;
    b.velocity[0] += dx * on_b;
    b.velocity[1] += dy * on_b;
    b.velocity[2] += dz * on_b;
    square < 1.0 && dt > 0.0
}
