//! Recognises a file and opens it as records.
