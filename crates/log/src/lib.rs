//! Writer and reader of the .wake log format.
