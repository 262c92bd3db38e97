//! Files' identities and mounts, and the properties of calls.

use wakeline_model::*;
use wakeline_wake::Writer;

use crate::support::{job, read, sample};

fn log_of(catalog: &Catalog) -> Vec<u8> {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(catalog).unwrap();
    writer.finish().unwrap()
}

fn node(mounts: [(&str, &str); 2], inode: u64) -> Catalog {
    let mount = |(path, kind): (&str, &str)| Mount {
        path: path.into(),
        file_system: kind.into(),
    };
    let file = |path, mount: Option<u32>| File {
        path: PathId(path),
        identity: FileIdentity {
            device: 3,
            inode,
            birth_ns: u64::MAX - inode,
        },
        mount: mount.map(MountId),
    };
    Catalog {
        mounts: mounts.map(mount).into(),
        files: vec![file(2, Some(1)), file(1, None)],
        ..sample::catalog()
    }
}

#[test]
fn files_and_mounts_come_back_and_are_shared_among_parts() {
    let first = node([("/data", "xfs"), ("/scratch", "lustre")], 7);
    let reading = read(&log_of(&first)).unwrap();
    let catalog = reading.reader.catalog();
    assert_eq!(
        (&catalog.files, &catalog.mounts),
        (&first.files, &first.mounts)
    );
    // Never opened; on a mount that was not listed; and a link to another mount.
    assert_eq!(
        catalog.mounts_by_path(),
        [Some(MountId(0)), None, Some(MountId(1))]
    );

    let second = node([("/scratch", "lustre"), ("/tmp", "tmpfs")], 8);
    let reading = read(&job::join(&[log_of(&first), log_of(&second)])).unwrap();
    let Catalog { files, mounts, .. } = reading.reader.catalog();
    let spelled = |it: &File| {
        (
            it.identity.inode,
            it.mount.map(|id| &*mounts[id.index()].file_system),
        )
    };
    let expected = [
        (7, Some("lustre")),
        (7, None),
        (8, Some("tmpfs")),
        (8, None),
    ];
    assert_eq!(
        (Vec::from_iter(files.iter().map(spelled)), mounts.len()),
        (expected.into(), 3)
    );
}

#[test]
fn a_call_has_the_properties_that_the_log_stores_or_else_those_of_its_name() {
    let mut catalog = sample::catalog();
    catalog.calls[0].name = "function_of_a_later_release".into();
    catalog.calls[0].properties = Properties::COLLECTIVE | Properties(1 << 31);
    assert_eq!(
        read(&log_of(&catalog)).unwrap().reader.catalog().calls,
        catalog.calls
    );

    let first_release = read(include_bytes!("../fixtures/format-1.wake")).unwrap();
    let calls = first_release.reader.catalog().calls.iter();
    let found = calls.map(|call| (&*call.name, call.has(Properties::USES_POSITION)));
    assert_eq!(
        Vec::from_iter(found),
        [("pwrite64", false), ("fopen", true), ("rename", false)]
    );
}
