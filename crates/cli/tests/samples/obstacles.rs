fn flow(n: usize, a: &mut [Vec<f64>]) {
    for i in 2..n {
        for j in 1..n - 1 {
            a[i][j] = a[i - 2][n - j] + a[i][j - 1];
        }
    }
}

fn anti(n: usize, a: &mut [f64]) {
    for i in 0..n {
        a[i] = a[i + 300] * a[i + 3];
    }
}

fn output(n: usize, a: &mut [f64]) {
    for i in 0..n {
        let sign = -(i as f64);
        a[i] = sign;
        a[i + 1] = sign;
    }
}

fn control(n: usize, a: &mut [f64]) {
    for i in 0..n {
        if a[i] < 0.0 {
            break;
        }
        a[i] = 0.0;
    }
}

fn scatter(places: &[usize], counts: &mut [u32]) {
    for &place in places {
        counts[place] = counts[place + 1];
    }
}

fn scalars(a: &mut [f64]) {
    let (mut sum, mut previous) = (0.0, 0.0);
    for x in a.iter() {
        sum += x;
    }
    for x in a.iter_mut() {
        *x += previous;
        previous = *x / sum;
    }
}

fn calls(a: &mut [f64]) {
    for x in a.iter_mut() {
        *x = noise::sample(*x);
    }
    for x in a.iter() {
        println!("{x}");
    }
}

fn exempt(a: &mut [f64]) {
    for i in 0..4 {
        a[i] = 0.0;
    }
    #[cenju::sequential]
    for i in 0..100 {
        a[i] = 0.0;
    }
    timed(|| {
        for i in 0..100 {
            a[i] = 0.0;
        }
    });
}
