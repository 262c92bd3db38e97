//! JSON objects whose keys are written once.

/// Turns `Name { key: value, … }` into a value that serialises with those keys, in that order. It
/// declares the struct, so that costs what a derive does, and a key may have serde's attributes.
#[macro_export]
macro_rules! object {
    ($name:ident { $($(#[$attribute:meta])* $key:ident $(: $value:expr)?),* $(,)? }) => {{
        #[allow(non_camel_case_types, reason = "each key's type is a parameter of the same name")]
        let object = {
            #[derive(serde::Serialize)]
            struct $name<$($key),*> {
                $($(#[$attribute])* $key: $key,)*
            }
            $name { $($key $(: $value)?),* }
        };
        object
    }};
}
