//! Keeps one copy of a value that many agents have.

use std::hash::Hash;
use std::sync::Arc;

/// Each value that is in use, and by how many.
#[derive(Debug, PartialEq)]
pub struct Pool<T: ?Sized + Hash + Eq>(imbl::HashMap<Arc<T>, usize>);

impl<T: ?Sized + Hash + Eq> Default for Pool<T> {
    fn default() -> Self {
        Self(imbl::HashMap::new())
    }
}

impl<T: ?Sized + Hash + Eq> Clone for Pool<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized + Hash + Eq> Pool<T> {
    /// Gives up a use of the value `before`, and points `after` at the pool's copy of it.
    pub fn exchange(&mut self, before: Option<&Arc<T>>, after: Option<&mut Arc<T>>) {
        if let Some(after) = after {
            if before.is_some_and(|before| Arc::ptr_eq(before, after)) {
                return;
            }
            if let Some((shared, _)) = self.0.get_key_value(&*after) {
                *after = Arc::clone(shared);
            }
            *self.0.entry(Arc::clone(after)).or_default() += 1;
        }
        if let Some(before) = before {
            match self.0.get_mut(before) {
                Some(uses) if *uses > 1 => *uses -= 1,
                _ => drop(self.0.remove(before)),
            }
        }
    }
}
