use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::{Stream, StreamExt};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::error::HubError;

pub(crate) enum UploadEvent {
    Item(Box<RawValue>),
    End,
    Failed(String),
}

/// A parameter whose items the client sends one by one, after the call has begun.
///
/// An item is an error if it is not a `T`, or if the client fails or leaves before it has ended
/// the stream. Nothing follows an error.
///
/// ```
/// # use throughline_signalr::{ClientStream, HubError, hub};
/// # struct MathHub;
/// #[hub]
/// impl MathHub {
///     async fn sum(&self, mut numbers: ClientStream<f64>) -> Result<f64, HubError> {
///         let mut sum = 0.0;
///         while let Some(number) = numbers.recv().await {
///             sum += number?;
///         }
///         Ok(sum)
///     }
/// }
/// ```
pub struct ClientStream<T> {
    events: Option<mpsc::Receiver<UploadEvent>>,
    item: PhantomData<fn() -> T>,
}

impl<T: DeserializeOwned> ClientStream<T> {
    pub(crate) fn new(events: mpsc::Receiver<UploadEvent>) -> Self {
        Self {
            events: Some(events),
            item: PhantomData,
        }
    }

    /// The next item, or `None` at the end.
    pub async fn recv(&mut self) -> Option<Result<T, HubError>> {
        self.next().await
    }
}

impl<T: DeserializeOwned> Stream for ClientStream<T> {
    type Item = Result<T, HubError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(events) = &mut self.events else {
            return Poll::Ready(None);
        };
        let failure = match ready!(events.poll_recv(cx)) {
            Some(UploadEvent::Item(item)) => match serde_json::from_str(item.get()) {
                Ok(item) => return Poll::Ready(Some(Ok(item))),
                Err(error) => Some(format!(
                    "An item of the client's stream is not valid: {error}."
                )),
            },
            Some(UploadEvent::End) => None,
            Some(UploadEvent::Failed(error)) => {
                Some(format!("The client's stream failed: {error}"))
            }
            None => Some("The client's stream was cut off before its end.".to_owned()),
        };
        self.events = None;
        Poll::Ready(failure.map(|message| Err(HubError::new(message))))
    }
}

impl<T> fmt::Debug for ClientStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientStream").finish_non_exhaustive()
    }
}
