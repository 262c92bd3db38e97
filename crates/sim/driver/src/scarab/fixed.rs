//! The parameters that the model has no counterpart for, and Scarab's defaults.

/// What the model always does. Any other value is refused.
const FIXED: &str = "
    mode=full model=cmp sim_limit=none
    icache_line_size=64 dcache_line_size=64 mlc_line_size=64 l1_line_size=64
    l1_interleave_factor=64 mlc_interleave_factor=64 dcache_interleave_factor=4
    dcache_read_ports=1 dcache_write_ports=1 mlc_present=1 private_l1=0 enable_swprf=0
    dcache_repl=0 mlc_cache_repl_policy=0 l1_cache_repl_policy=0 va_page_size_bytes=4096
    enable_crs=1 crs_realistic=1 enable_ibp=1 ibtb_mech=tc_tagged btb_mech=generic
    bp_mech_l0=bimodal bp_l0_latency=1 bp_update_at_retire=0 update_bp_off_path=1
    btb_off_path_writes=1 ibtb_off_path_writes=1 perfect_nt_btb=0 cfs_per_cycle=6
    iprf_on_uop_cache_hit=1 extra_recovery_cycles=0 extra_redirect_cycles=0
    reg_renaming_move_eliminate=0 rs_fill_width=0 lsq_enable=1 poison_replay_buffer_oracle_va=1
    stores_do_not_block_window=1 prefs_do_not_block_window=1 mem_ooo_stores=1 mem_obey_store_dep=1
    set_off_path_confirmed=1 order_beyond_bus=1 promote_to_higher_priority_mem_req_type=1
    mem_priority_ifetch=0 mem_priority_dfetch=1 mem_priority_dstore=2 mem_priority_iprf=3
    mem_priority_dprf=4 mem_priority_wb=5 mem_priority_wb_nodirty=5
    mem_l1_fill_queue_entries=32 mem_req_buffer_pref_watermark=4
    pref_num_dcache_prefetchers=0 pref_num_mlc_prefetchers=0 pref_train_on_pref_misses=0
    pref_oracle_train=0 pref_oracle_train_on=0 pref_ul1req_queue_overwrite_on_full=1
    pref_acc_thresh_1=0.75 pref_acc_thresh_2=0.4 pref_acc_thresh_3=0.4 pref_timely_thresh=0.01
    pref_polpf_thresh=0.005 stream_start_dis=1 stream_create_on_dc_miss=0 stream_create_on_l1_miss=1
    bus_width_in_bytes=8 ramulator_standard=DDR4 ramulator_speed=DDR4_2400R
    ramulator_org=DDR4_8Gb_x8 ramulator_chip_width=8 ramulator_rows=65536 ramulator_cols=1024
    ramulator_scheduling_policy=FRFCFS_Cap ramulator_tCCDS=4 ramulator_tWTRS=3";

/// Names, or starts of names, that change none of Scarab's results: its own outputs, and times that
/// DDR4 does not have.
const INERT: &str = "
    debug_* dump_params dump_stats dump_trace heartbeat_interval num_heartbeats output_dir file_tag
    status_file forward_progress_interval memtrace_modules_log dram_tech_in_nm
    ramulator_record_cmd_trace ramulator_print_cmd_trace ramulator_tCCD ramulator_tWTR
    ramulator_tRPpb ramulator_tRPab ramulator_tRCDR ramulator_tRCDW";

/// Where Scarab without a PARAMS file differs from Golden Cove.
pub(super) const DEFAULTS: &str = "
    decode_width=4 decode_cycles=1 dispatch_width=4 rename_width=4 map_cycles=1 idq_size=140
    node_table_size=256 node_ret_width=4 rs_sizes=256 rs_connections=xF rs_fill_width=8
    reg_renaming_scheme=0 reg_table_integer_physical_size=256 reg_table_vector_physical_size=256
    uop_cache_lines=384 uop_cache_width=6 btb_l0_present=0 btb_l1_present=0 btb_l0_entries=128
    btb_l1_entries=6144 crs_entries=32 stores_do_not_block_window=0
    icache_size=65536 icache_assoc=4 dcache_size=65536 dcache_assoc=1 dcache_cycles=2
    dcache_banks=1 dcache_read_ports=8 mlc_present=0 mlc_size=524288 mlc_assoc=4 mlc_cycles=12
    l1_size=4194304 l1_assoc=8 l1_cycles=24 addr_translation=none
    pref_framework_on=0 pref_num_l1_prefetchers=0 pref_throttlefb_on=0 pref_update_interval=0
    stream_length=16 stream_prefetch_n=2 stream_train_num=1";

pub(super) fn pairs(list: &str) -> impl Iterator<Item = (&str, &str)> {
    list.split_whitespace().filter_map(|it| it.split_once('='))
}

/// The one value that is modelled, if there is just one.
pub(super) fn value(name: &str) -> Option<&'static str> {
    pairs(FIXED).find(|it| it.0 == name).map(|it| it.1)
}

pub(super) fn is_inert(name: &str) -> bool {
    let matches = |it: &str| {
        it.strip_suffix('*')
            .map_or(it == name, |start| name.starts_with(start))
    };
    INERT.split_whitespace().any(matches)
}

pub(super) fn accepts(name: &str, given: &str) -> bool {
    let given = match given.to_ascii_lowercase().as_str() {
        "false" => "0",
        "true" => "1",
        _ => given,
    };
    is_inert(name) || value(name).is_some_and(|it| it.eq_ignore_ascii_case(given))
}
