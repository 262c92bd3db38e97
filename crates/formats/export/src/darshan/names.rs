//! Text as Darshan's tools can take it.

use std::borrow::Cow;

/// Spells as `\xNN` each byte that is not UTF-8, on which PyDarshan fails, and each control
/// character, which would break the parsers' rows or drive a terminal.
pub fn legible(text: &[u8]) -> Cow<'_, [u8]> {
    if str::from_utf8(text).is_ok_and(|text| !text.contains(char::is_control)) {
        return text.into();
    }
    let spell = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("\\x{byte:02x}")));
    let mut legible = String::new();
    for chunk in text.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character.is_control() {
                true => legible += &spell(character.encode_utf8(&mut [0; 4]).as_bytes()),
                false => legible.push(character),
            }
        }
        legible += &spell(chunk.invalid());
    }
    legible.into_bytes().into()
}
