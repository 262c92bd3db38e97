//! PnetCDF and HDF5 over MPI-IO, and MPI-IO's hints and views.

use wakeline_arch::MULTIARCH;
use wakeline_model::{Arguments, Detail, Layer};

use super::Records;
use crate::mpi::launch::{BOTH, Cluster, Mpi};

fn run(mpi: Mpi, ranks: u32, program: &str, flags: &[&str]) -> Records {
    let cluster = Cluster::new(mpi);
    let program = cluster.compile(program, flags);
    cluster
        .mpiexec(ranks)
        .args(cluster.tracer(&[]))
        .arg(program)
        .succeed();
    Records::of(&cluster.log())
}

#[test]
fn pnetcdf() {
    check_pnetcdf(run(Mpi::OpenMpi, 2, "pnetcdf.c", &["-lpnetcdf"]));
}

#[test]
#[ignore = "slow: needs conda-forge's PnetCDF and HDF5 for MPICH 5"]
fn later_releases_give_the_same_events() {
    let run = |program, library| {
        run(
            Mpi::Mpich5,
            2,
            program,
            &[library, "-Wl,--allow-shlib-undefined"],
        )
    };
    check_pnetcdf(run("pnetcdf.c", "-lpnetcdf"));
    check_hdf5(&run("hdf5.c", "-lhdf5"));
}

fn check_pnetcdf(mut records: Records) {
    assert_eq!(
        records.objects(Layer::PnetCdf),
        ["data.nc heat 4 [2, 10] []"]
    );
    assert!(records.catalog.objects.iter().all(|it| it.is_unlimited));
    let parents = records.parents_of_writes("data.nc");
    for outer in ["ncmpi_put_vara_all", "ncmpi_wait_all"] {
        assert!(
            parents
                .iter()
                .any(|it| it.starts_with("MPI_File_write") && it.ends_with(outer)),
            "{parents:?}"
        );
    }
    let processes = &records.catalog.processes;
    records
        .events
        .retain(|event| processes[event.process.index()].rank == Some(1));
    let expected = [
        "ncmpi_create data.nc",
        "ncmpi_enddef data.nc",
        "ncmpi_put_vara_all data.nc heat 40 at 40: 1 x 10",
        "ncmpi_iput_varn data.nc heat 16 at 40: 2 in [1, 8]",
        "ncmpi_wait_all data.nc",
        "ncmpi_mget_vara_all data.nc heat 8 at 40: 1 x 2",
        "ncmpi_mget_vara_all data.nc heat 8 at 64: 1 x 2",
        "ncmpi_put_vard_all data.nc heat 12",
        "ncmpi_get_vard_all data.nc heat 0",
        "ncmpi_close data.nc",
    ];
    assert_eq!(records.calls(Layer::PnetCdf), expected);
}

#[test]
fn pnetcdf_from_fortran() {
    let records = run(
        Mpi::OpenMpi,
        1,
        "pnetcdf.f90",
        &[
            &format!("-I/usr/lib/{MULTIARCH}/fortran/gfortran-mod-15"),
            "-lpnetcdf",
        ],
    );
    let calls = records.calls(Layer::PnetCdf);
    assert!(
        calls[2].ends_with("_all data.nc heat 20 at 0: 5"),
        "{calls:?}"
    );
}

#[test]
fn hdf5() {
    let records = run(
        Mpi::OpenMpi,
        2,
        "hdf5.c",
        &["-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi"],
    );
    check_hdf5(&records);
}

fn check_hdf5(records: &Records) {
    let calls = records.calls(Layer::Hdf5);
    assert!(
        calls.contains(&"H5Dwrite data.h5 /set 4000 at 4000: 1000".into()),
        "{calls:?}"
    );
    assert!(
        records
            .parents_of_writes("data.h5")
            .contains(&"MPI_File_write_at_all H5Dwrite".into())
    );
}

#[test]
#[ignore = "slow: needs Debian's netCDF for MPI"]
fn netcdf4() {
    let folder = format!("/usr/lib/{MULTIARCH}/netcdf/mpi");
    let records = run(
        Mpi::OpenMpi,
        2,
        "netcdf4.c",
        &[&format!("-I{folder}/include"), "-lnetcdf_mpi"],
    );
    assert_eq!(
        records.objects(Layer::NetCdf),
        ["data.nc heat 4 [2, 10] [1, 10]"]
    );
    let calls = records.calls(Layer::NetCdf);
    for expected in [
        "nc_create_par data.nc",
        "nc_put_vara data.nc heat 40 at 0: 1 x 10",
        "nc_put_vara data.nc heat 40 at 40: 1 x 10",
        "nc_get_vara data.nc heat 40 at 40: 1 x 10",
    ] {
        assert!(calls.contains(&expected.into()), "{calls:#?}");
    }
    let parents = records.parents_of_writes("data.nc");
    let all_layers = "MPI_File_write_at_all H5Dwrite nc_put_vara";
    assert!(parents.contains(&all_layers.into()), "{parents:?}");
}

#[test]
fn hints_and_the_shapes_of_views() {
    for mpi in BOTH {
        let Records { catalog, events } = run(mpi, 1, "hints.c", &[]);
        let [Arguments::Hints { given, in_effect }] = &catalog.arguments[..] else {
            panic!("{:?}", catalog.arguments);
        };
        let size = ("cb_buffer_size".into(), "65536".into());
        assert!(
            given.len() == 2 && given.contains(&size) && in_effect.contains(&size),
            "{given:?} {in_effect:?}"
        );
        assert!(!format!("{:?}", catalog.arguments).contains("hunter2"));
        let views = events.iter().filter_map(|event| match event.detail? {
            Detail::MpiView { shape, .. } => {
                shape.map(|it| [it.start, it.bytes.get(), it.extent, it.piece_bytes])
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(views), [[64, 2000, 4800, 20], [8, 8, 8, 8]]);
    }
}
