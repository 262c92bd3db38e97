//! Terminal, JSON and CSV presentation.
