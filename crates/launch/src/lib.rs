//! Starts a command under the recorder.
