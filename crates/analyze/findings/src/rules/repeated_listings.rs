//! A process lists one folder again and again.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;

pub(super) const RULE: Rule = Rule {
    name: "repeated_listings",
    title: "A folder listed again and again",
    judge,
};

const MIN_LISTINGS_A_FOLDER: f64 = 4.0;
const CLASSES: &[Class] = &[Class::Plain, Class::Other];

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (listings, all) = (group.load(&[Class::Plain]), group.load(CLASSES));
    let is_repeated =
        listings.are_many() && listings.calls >= group.distinct * MIN_LISTINGS_A_FOLDER;
    if group.call.op != Op::Readdir || !is_repeated {
        return None;
    }
    let needless = 1.0 - group.distinct / listings.calls;
    let count = listings.figures().calls;
    let each = Amount::Nanoseconds(((all.ns + group.around.total_ns()) / listings.calls) as u64);
    let reason = format!("{count} listings scan the same folders again, and take {each} each.");
    Some(Diagnosis {
        claims: shares(CLASSES, needless),
        saving_ns: all.ns * needless,
        work: shares(Work::ALL, needless),
        also_spares: Some((&[Op::Open, Op::Stat], needless)),
        evidence: vec![("listings", count)],
        ..Diagnosis::new(Problem::Relistings, all, reason)
    })
}
