//! The `wakeline` command.

fn main() {}
