//! What the collectors' packets mean.

use wakeline_model::Record;

use super::Packet;
use crate::error::Fault;

/// Appends what `packet` stands for. Its ids and times are the job's; its payload is untrusted.
pub(super) fn decode(_packet: &Packet<'_>, _records: &mut Vec<Record>) -> Result<(), Fault> {
    Err(Fault::Invalid("this release cannot read its records"))
}
