// The user's own code, which follows `driver.rs` in the generated crate. It all has an effect.

thread_local!(static USES: Cell<u64> = const { Cell::new(0) });

/// Counts a use, if it is on the calling thread.
fn used<T>(value: T) -> T {
    USES.set(USES.get() + 1);
    value
}

#[derive(Copy)]
struct Half;

impl Clone for Half {
    fn clone(&self) -> Self {
        used(Half)
    }
}

impl Half {
    fn of(self, x: f64) -> f64 {
        0.5 * x
    }
}

impl std::ops::Mul<f64> for Half {
    type Output = f64;

    fn mul(self, x: f64) -> f64 {
        used(0.5 * x)
    }
}

struct Watched<'a, T: ?Sized>(&'a mut T);

impl<T: ?Sized> Deref for Watched<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        used(self.0)
    }
}

impl<T: ?Sized> DerefMut for Watched<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        used(used(&mut *self.0))
    }
}

/// Two subscripts lead to its second element, and it has some of a slice's names.
struct Pivoted<'a>(&'a mut [f64]);

impl Pivoted<'_> {
    fn iter_mut(&mut self) -> std::slice::IterMut<'_, f64> {
        used(self.0.iter_mut())
    }

    fn chunks_mut(&mut self, size: usize) -> std::slice::RChunksMut<'_, f64> {
        self.0.rchunks_mut(size)
    }
}

impl Index<usize> for Pivoted<'_> {
    type Output = f64;

    fn index(&self, place: usize) -> &f64 {
        &self.0[if place == 17 { 1 } else { place }]
    }
}

impl IndexMut<usize> for Pivoted<'_> {
    fn index_mut(&mut self, place: usize) -> &mut f64 {
        &mut self.0[if place == 17 { 1 } else { place }]
    }
}

/// It comes before the slice's method.
trait Backwards {
    fn iter_mut(&mut self) -> std::iter::Rev<std::slice::IterMut<'_, f64>>;
}

impl Backwards for Vec<f64> {
    fn iter_mut(&mut self) -> std::iter::Rev<std::slice::IterMut<'_, f64>> {
        self[..].iter_mut().rev()
    }
}

/// It comes after the standard methods.
trait Extremes: Copy {
    fn max(&self, _: Self) -> Self {
        used(*self)
    }
}

impl Extremes for f64 {}

mod lookalike {
    pub mod mem {
        pub fn swap(left: &mut Vec<f64>, right: &mut Vec<f64>) {
            crate::used(left).clone_from(right);
        }
    }
}
