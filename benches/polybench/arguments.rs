//! What a kernel is called with, in one type for all kernels.

use std::any::Any;

/// Each list is in the order of the kernel's parameters.
pub struct Arguments {
    pub sizes: Vec<usize>,
    pub scalars: Vec<f64>,
    pub arrays: Vec<Array>,
}

/// The bytes of each array that a kernel borrows mutably.
pub type Snapshot = Vec<Vec<u8>>;

impl Arguments {
    pub fn snapshot(&self) -> Snapshot {
        self.written().map(|elements| elements.bytes().to_vec()).collect()
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        let written = self.arrays.iter_mut().filter(|array| array.is_written);
        for (array, bytes) in written.zip(snapshot) {
            array.elements.bytes_mut().copy_from_slice(bytes);
        }
    }

    pub fn matches(&self, snapshot: &Snapshot) -> bool {
        self.written().map(Elements::bytes).eq(snapshot)
    }

    /// Infinities and NaNs would hide differences, and denormals would distort times.
    pub fn are_ordinary(&self) -> bool {
        self.written().all(Elements::are_ordinary)
    }

    fn written(&self) -> impl Iterator<Item = &dyn Elements> {
        self.arrays.iter().filter(|array| array.is_written).map(|array| &*array.elements)
    }
}

pub struct Array {
    elements: Box<dyn Elements>,
    is_written: bool,
}

impl Array {
    pub fn new(elements: Vec<impl Element>, is_written: bool) -> Self {
        Self { elements: Box::new(elements), is_written }
    }

    pub fn address(&mut self) -> *mut u8 {
        self.elements.bytes_mut().as_mut_ptr()
    }

    pub fn slice<T: Element>(&mut self) -> &mut [T] {
        let elements: &mut dyn Any = &mut *self.elements;
        elements.downcast_mut::<Vec<T>>().expect("the catalogue has the kernel's element type")
    }
}

pub trait Element: bytemuck::Pod + Send {
    fn is_ordinary(self) -> bool;
}

impl Element for f64 {
    fn is_ordinary(self) -> bool {
        self.is_normal() || self == 0.0
    }
}

impl Element for f32 {
    fn is_ordinary(self) -> bool {
        self.is_normal() || self == 0.0
    }
}

impl Element for i32 {
    fn is_ordinary(self) -> bool {
        true
    }
}

trait Elements: Any + Send {
    fn bytes(&self) -> &[u8];
    fn bytes_mut(&mut self) -> &mut [u8];
    fn are_ordinary(&self) -> bool;
}

impl<T: Element> Elements for Vec<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self)
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(self)
    }

    fn are_ordinary(&self) -> bool {
        self.iter().all(|element| element.is_ordinary())
    }
}
