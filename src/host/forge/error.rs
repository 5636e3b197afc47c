//! The ways in which a call to a forge can fail.

use std::time::Duration;

use crate::names::ThreadId;

pub type ForgeResult<T> = Result<T, ForgeError>;

#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    /// The forge refused the request with this HTTP status, and would refuse it again.
    #[error("{message}")]
    Refused { status: u16, message: String },
    /// The request met a rate limit or a server error, or got no answer. A retry may succeed.
    #[error("{message}")]
    Transient {
        message: String,
        /// How long a rate limit asks to wait.
        wait: Option<Duration>,
    },
    /// The conversation is locked, and the token could not lift the lock.
    #[error(
        "The conversation of {thread} is locked, so plangate cannot comment on it. Unlock it, and run this job again. {cause}"
    )]
    Locked { thread: ThreadId, cause: Box<ForgeError> },
    /// The answer was not what plangate expects.
    #[error(transparent)]
    Other(#[from] anyhow::Error),
}

impl ForgeError {
    pub fn other(message: impl Into<String>) -> Self {
        Self::Other(anyhow::Error::msg(message.into()))
    }

    /// Whether the token lacks the permission for the request.
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Refused { status: 403, .. })
    }

    /// Adds `advice` about the token's permissions, unless the token itself is invalid and no permission would help.
    pub fn with_advice(self, advice: &'static str) -> Self {
        match self {
            Self::Refused { status: 401, .. } => self,
            error => Self::Other(anyhow::Error::new(error).context(advice)),
        }
    }

    /// Whether the request was refused because the conversation is locked.
    pub fn is_about_a_lock(&self) -> bool {
        matches!(self, Self::Refused { status: 403, message } if message.contains(" is locked"))
    }

    /// Whether the forge, or a proxy in front of it, found the request's body too large.
    pub fn is_too_large(&self) -> bool {
        matches!(self, Self::Refused { status: 413 | 422, .. })
    }
}

/// Turns a refusal with the HTTP status `expected` into `None`.
pub fn none_on_status<T>(expected: u16, result: ForgeResult<T>) -> ForgeResult<Option<T>> {
    match result {
        Err(ForgeError::Refused { status, .. }) if status == expected => Ok(None),
        result => result.map(Some),
    }
}
