//! The tables in which HotSpot describes its own structures.

use core::ffi::{CStr, c_char};

use wakeline_unwind::Exports;

/// The symbol that marks a module as HotSpot.
pub(super) const FIELDS: &str = "gHotSpotVMStructs";

/// An array of entries, which ends with one that has no name.
struct Table {
    first: u64,
    stride: u64,
    name: u64,
    value: u64,
}

impl Table {
    fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = u64> + 'a {
        let entries = (self.first..).step_by(self.stride.max(1) as usize);
        let names = entries.map_while(|entry| Some((entry, text(entry + self.name)?)));
        names.filter_map(move |(entry, found)| (found == name.as_bytes()).then_some(entry))
    }
}

fn word(address: u64) -> u64 {
    // SAFETY: this file reads only the tables' symbols and the members of their entries.
    unsafe { (address as *const u64).read_unaligned() }
}

fn text(address: u64) -> Option<&'static [u8]> {
    let text = word(address) as *const c_char;
    // SAFETY: such a member is null or a string constant.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// They are filled in by the module's constructors, and valid while it stays loaded.
pub(super) struct Tables {
    fields: Table,
    /// The other members of a field's entry.
    field_name: u64,
    field_type: u64,
    field_address: u64,
    types: Table,
}

impl Tables {
    pub(super) fn of(exports: &Exports) -> Option<Self> {
        let value = |name| Some(word(exports.lookup(name, "")? as u64));
        let table = |[first, stride, name, member]: [&'static str; 4]| {
            Some(Table {
                first: value(first)?,
                stride: value(stride).filter(|stride| *stride != 0)?,
                name: value(name)?,
                value: value(member)?,
            })
        };
        Some(Self {
            fields: table([
                FIELDS,
                "gHotSpotVMStructEntryArrayStride",
                "gHotSpotVMStructEntryTypeNameOffset",
                "gHotSpotVMStructEntryOffsetOffset",
            ])?,
            field_name: value("gHotSpotVMStructEntryFieldNameOffset")?,
            field_type: value("gHotSpotVMStructEntryTypeStringOffset")?,
            field_address: value("gHotSpotVMStructEntryAddressOffset")?,
            types: table([
                "gHotSpotVMTypes",
                "gHotSpotVMTypeEntryArrayStride",
                "gHotSpotVMTypeEntryTypeNameOffset",
                "gHotSpotVMTypeEntrySizeOffset",
            ])?,
        })
    }

    #[inline(never)]
    fn field(&self, class: &str, name: &str) -> Option<u64> {
        let mut fields = self.fields.named(class);
        fields.find(|entry| text(entry + self.field_name) == Some(name.as_bytes()))
    }

    #[inline(never)]
    pub(super) fn offset(&self, class: &str, name: &str) -> Option<u64> {
        Some(word(self.field(class, name)? + self.fields.value))
    }

    /// Whether a field has 16 bits.
    pub(super) fn is_short(&self, class: &str, name: &str) -> bool {
        let of = self.field(class, name);
        matches!(
            of.and_then(|entry| text(entry + self.field_type)),
            Some(b"u2" | b"uint16_t")
        )
    }

    /// Where a static field is.
    pub(super) fn address(&self, class: &str, name: &str) -> Option<u64> {
        Some(word(self.field(class, name)? + self.field_address))
    }

    #[inline(never)]
    pub(super) fn size(&self, class: &str) -> Option<u64> {
        Some(word(self.types.named(class).next()? + self.types.value))
    }
}
