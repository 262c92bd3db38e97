//! The library preloaded into traced programs.
