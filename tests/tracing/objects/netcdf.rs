//! netCDF's calls and variables, in classic files and over HDF5.

use std::path::Path;

use wakeline_model::Layer;

use super::{Records, compile, conda};
use crate::support::{Scratch, line, source};

const CALLS: &str = "\
    nc_create data.nc
    nc_enddef data.nc
    nc_put_vara data.nc heat 144 at 0: 3 x 12
    nc_put_var1 data.nc heat 4 at 196: 1 x 1
    nc_put_var1 data.nc heat 0 error 22
    nc_sync data.nc
    nc_close data.nc
    nc_open data.nc
    nc_get_vars data.nc heat 24 at 56: 2 x (3 of 1 every 4)
    nc_get_var data.nc heat 240 at 0: all
    nc_close data.nc
    nc_open absent.nc error 2";

fn check(prefix: Option<&Path>) {
    let scratch = Scratch::new();
    let program = compile(&scratch, "variables.c", prefix, &["-lnetcdf"]);
    for (arguments, layout) in [(&[][..], "[]"), (&["4"], "[1, 6] deflate")] {
        let trace = scratch.job(&program).args(arguments).trace_unchanged();
        let records = Records::of(&trace);
        assert_eq!(
            records.calls(Layer::NetCdf),
            Vec::from_iter(CALLS.lines().map(str::trim))
        );
        assert_eq!(
            records.objects(Layer::NetCdf),
            [format!("data.nc heat 4 [5, 12] {layout}")]
        );
        let beneath = if arguments.is_empty() {
            "nc_sync"
        } else {
            "H5Fflush nc_sync"
        };
        assert!(
            records
                .parents_of_writes("data.nc")
                .contains(&beneath.into())
        );
        let write = trace
            .events()
            .into_iter()
            .find(|it| it.call == "nc_put_vara")
            .unwrap();
        assert_eq!(write.place(), Some(line("objects/variables.c", "write")));
    }
}

#[test]
fn every_kind_of_call_is_recorded_and_changes_nothing() {
    check(None);
}

#[test]
#[ignore = "slow: needs conda-forge's netCDF"]
fn later_releases_give_the_same_events() {
    conda(&["1.14", "2"])
        .iter()
        .for_each(|prefix| check(Some(prefix)));
    check_fortran(Some(&conda(&["1.14"])[0]));
}

#[test]
fn fortran() {
    check_fortran(None);
}

fn check_fortran(prefix: Option<&Path>) {
    let scratch = Scratch::new();
    let trace = scratch
        .job(compile(&scratch, "variables.f90", prefix, &["-lnetcdff"]))
        .trace();
    let records = Records::of(&trace);
    assert!(records.calls(Layer::NetCdf)[2].ends_with(" data.nc heat 84 at 0: 7 x 3"));
    let write = trace
        .events()
        .into_iter()
        .find(|it| it.layer == "netcdf" && it.op == "write");
    assert_eq!(
        write.unwrap().place(),
        Some(line("objects/variables.f90", "write"))
    );
}

#[test]
#[ignore = "slow: needs PyPI's h5py and netCDF4"]
fn the_wheels_of_h5py_and_netcdf4_work_together() {
    let python = crate::linking::installed("arrays").join("bin/python");
    let scratch = Scratch::new();
    let trace = scratch.job(python).arg(source("objects/wheels.py")).trace();
    let records = Records::of(&trace);
    let [hdf5, netcdf] = [Layer::Hdf5, Layer::NetCdf].map(|layer| records.calls(layer));
    for write in [
        "H5Dwrite a.h5 /run/grid 320 at 320: 2 x 20",
        "H5Dwrite b.nc /sea/heat 8 at 4: 2",
    ] {
        assert!(hdf5.contains(&write.into()), "{hdf5:#?}");
    }
    assert!(
        netcdf
            .iter()
            .any(|it| it.ends_with(" b.nc /sea/heat 8 at 4: 2")),
        "{netcdf:#?}"
    );
    let writes = trace
        .events()
        .into_iter()
        .filter(|it| it.call == "H5Dwrite");
    let places = ["h5py", "netcdf"].map(|marker| Some(line("objects/wheels.py", marker)));
    assert_eq!(Vec::from_iter(writes.map(|it| it.place())), places);
}
