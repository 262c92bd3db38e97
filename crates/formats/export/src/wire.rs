//! Protobuf's fields, for the messages that are written for each event or stack. Building those
//! as structures would take most of an export's time.

pub(crate) trait Wire {
    fn varint(&mut self, value: u64);
    fn number(&mut self, field: u64, value: u64);
    fn fixed(&mut self, field: u64, value: u64);
    fn text(&mut self, field: u64, text: &str);
    /// A message or a packed list, which `fill` appends.
    fn nested(&mut self, field: u64, fill: impl FnOnce(&mut Self));
}

impl Wire for Vec<u8> {
    #[inline(always)]
    fn varint(&mut self, value: u64) {
        wakeline_varint::encode(value, |byte| self.push(byte));
    }

    #[inline(always)]
    fn number(&mut self, field: u64, value: u64) {
        self.varint(field << 3);
        self.varint(value);
    }

    fn fixed(&mut self, field: u64, value: u64) {
        self.varint(field << 3 | 1);
        self.extend(value.to_le_bytes());
    }

    #[inline(always)]
    fn text(&mut self, field: u64, text: &str) {
        self.varint(field << 3 | 2);
        self.varint(text.len() as u64);
        self.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    fn nested(&mut self, field: u64, fill: impl FnOnce(&mut Self)) {
        self.varint(field << 3 | 2);
        let at = self.len();
        self.push(0);
        fill(self);
        match self.len() - at - 1 {
            short @ ..0x80 => self[at] = short as u8,
            long => widen(self, at, long),
        }
    }
}

/// Replaces the byte at `at` with a length that needs more.
#[inline(never)]
fn widen(bytes: &mut Vec<u8>, at: usize, length: usize) {
    let mut varint = Vec::new();
    varint.varint(length as u64);
    bytes.splice(at..=at, varint);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use prost::Message;

    use super::*;

    #[derive(Clone, PartialEq, Message)]
    struct Node {
        #[prost(uint64, optional, tag = "1")]
        number: Option<u64>,
        #[prost(message, optional, boxed, tag = "17")]
        inner: Option<Box<Node>>,
        #[prost(fixed64, optional, tag = "47")]
        fixed: Option<u64>,
        #[prost(string, optional, tag = "60")]
        text: Option<String>,
    }

    proptest! {
        #[test]
        fn fields_of_any_length_are_those_of_prost(number: u64, length in 0..300usize, scale in 0..2u32) {
            let text = "x".repeat(length * 100usize.pow(scale));
            let mut bytes = Vec::new();
            bytes.number(1, number);
            bytes.nested(17, |inner| inner.text(60, &text));
            bytes.fixed(47, number);
            let inner = Some(Box::new(Node { text: Some(text), ..Node::default() }));
            let node = Node { number: Some(number), inner, fixed: Some(number), text: None };
            prop_assert_eq!(bytes, node.encode_to_vec());
        }
    }
}
