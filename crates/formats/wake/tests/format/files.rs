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
        files: [file(2, Some(1)), file(1, None)].into_iter().collect(),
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
    let spelled = |it: File| {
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

/// A node whose events are on one dataset, with each kind of arguments in turn.
fn log_with_objects(length: u64) -> (Vec<u8>, Catalog, Vec<Event>) {
    let mut catalog = node([("/", "xfs"), ("/data", "lustre")], 7);
    catalog
        .calls
        .push(Call::new("H5Dwrite", Layer::Hdf5, Op::Write));
    catalog.objects = vec![Object {
        layer: Layer::Hdf5,
        path: PathId(2),
        name: "/run/grid".into(),
        element_bytes: 8,
        shape: vec![length, 20],
        chunk: vec![5, 4],
        filters: vec![2, 1],
        cache_bytes: 1 << 20,
        is_unlimited: false,
    }];
    let hints = |value: &str| vec![("cb_nodes".to_owned(), value.to_owned())];
    catalog.arguments = vec![
        Arguments::Selection(Selection::All),
        Arguments::Selection(Selection::Regular(vec![Slab {
            count: 4,
            stride: 5,
            block: 2,
        }])),
        Arguments::Selection(Selection::Irregular {
            pieces: 3,
            bounds: vec![8, 7],
        }),
        Arguments::Hints {
            given: hints("8"),
            in_effect: hints("2"),
        },
    ];
    let component = StripeComponent {
        extent: 0..u64::MAX,
        stripe_bytes: 1 << 20,
        stripes: 2,
        targets: vec![7, 307],
    };
    catalog.stripes = vec![Striping {
        path: PathId(2),
        components: vec![component],
    }];
    let event = |number: u32| {
        let (call, layer) = (CallId(3), Layer::LIBRARIES[number as usize]);
        let parents = Parents::default().with(layer, Some(ParentCall { call, number }));
        Event {
            call,
            parents,
            object: Some(ObjectId(0)),
            arguments: Some(ArgumentsId(number)),
            ..Event::default()
        }
    };
    let (events, mut writer) = (
        Vec::from_iter((0..4).map(event)),
        Writer::create(Vec::new()).unwrap(),
    );
    writer.write_catalog(&catalog).unwrap();
    writer.write_events(&events).unwrap();
    (writer.finish().unwrap(), catalog, events)
}

#[test]
fn objects_come_back_and_have_their_longest_length_among_parts() {
    let (log, catalog, events) = log_with_objects(10);
    for log in [
        log.clone(),
        std::fs::read("tests/fixtures/format-1-objects.wake").unwrap(),
    ] {
        let reading = read(&log).unwrap();
        assert_eq!(
            (reading.reader.catalog(), &reading.events),
            (&catalog, &events)
        );
    }
    let (longer, expected, _) = log_with_objects(15);
    let reading = read(&job::join(&[longer, log])).unwrap();
    let joined = reading.reader.catalog();
    assert_eq!(
        (&joined.objects, &joined.arguments, &joined.stripes),
        (&expected.objects, &expected.arguments, &expected.stripes)
    );
}
