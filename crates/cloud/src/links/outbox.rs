//! The frames on their way to one agent.
//!
//! A tokio channel keeps blocks of 32 frames even while it is empty, which would be a third of what an agent costs.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use parking_lot::Mutex;
use roost_link::ServerFrame;

/// An agent that falls this many frames behind is dropped, not buffered for.
const CAPACITY: usize = 256;

#[derive(Debug, Default)]
struct Queue {
    frames: VecDeque<ServerFrame>,
    reader: Option<Waker>,
    is_closed: bool,
}

/// The hub's end. Dropping it closes the link, after the frames that are waiting.
#[derive(Debug)]
pub struct Outbox(Arc<Mutex<Queue>>);

/// The socket's end.
#[derive(Debug)]
pub struct Outgoing(Arc<Mutex<Queue>>);

impl Outbox {
    pub fn new() -> (Self, Outgoing) {
        let queue = Arc::default();
        (Self(Arc::clone(&queue)), Outgoing(queue))
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().frames.is_empty()
    }

    /// Queues a frame, and says whether there was room.
    pub fn offer(&self, frame: ServerFrame) -> bool {
        self.tell(|queue| {
            let has_room = queue.frames.len() < CAPACITY;
            if has_room {
                queue.frames.reserve_exact(1);
                queue.frames.push_back(frame);
            }
            has_room
        })
    }

    fn tell<T>(&self, edit: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.0.lock();
        let (outcome, reader) = (edit(&mut queue), queue.reader.take());
        drop(queue);
        reader.into_iter().for_each(Waker::wake);
        outcome
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.tell(|queue| queue.is_closed = true);
    }
}

impl Outgoing {
    /// The next frame, or `None` once the link is closed. Cancelling this loses none.
    pub async fn next(&self) -> Option<ServerFrame> {
        poll_fn(|context| {
            let mut queue = self.0.lock();
            let frame = queue.frames.pop_front();
            if frame.is_some() || queue.is_closed {
                return Poll::Ready(frame);
            }
            (queue.frames, queue.reader) = (VecDeque::new(), Some(context.waker().clone()));
            Poll::Pending
        })
        .await
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn waiting_frames_go_out_in_order_before_the_link_closes() {
        let (outbox, outgoing) = Outbox::new();
        let reader = tokio::spawn(async move {
            let mut frames = Vec::new();
            while let Some(frame) = outgoing.next().await {
                frames.push(frame);
            }
            frames
        });
        tokio::task::yield_now().await;
        let frames = [1, 2].map(|number| ServerFrame::Unstored { number });
        assert!(frames.iter().all(|frame| outbox.offer(frame.clone())));
        drop(outbox);
        assert_eq!(reader.await.unwrap(), frames);
    }

    #[test]
    fn it_is_bounded_and_keeps_no_memory_once_it_is_empty() {
        let (outbox, outgoing) = Outbox::new();
        let taken = (0..1_000).filter(|_| outbox.offer(ServerFrame::Unknown)).count();
        assert_eq!(taken, CAPACITY);
        while outgoing.next().now_or_never().is_some() {}
        assert_eq!(outbox.0.lock().frames.capacity(), 0);
    }
}
