//! The spool layout and record encoding that the recorder and the sealer share.
