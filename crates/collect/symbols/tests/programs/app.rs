use std::hint::black_box;

unsafe extern "C" {
    safe fn probe();
}

#[inline(always)]
fn put_row(row: u32) {
    probe(); // @put_row
    black_box(row);
}

#[inline(never)]
fn save(rows: &[u32]) {
    rows.iter().copied().for_each(put_row); // @save
}

fn main() {
    save(black_box(&[1])); // @main
    black_box(());
}
