//! The short way to begin a span.

/// Begins a span and gives its [`Guard`](crate::Guard).
///
/// The name is a constant. It may be followed by `round = …`, and then by attributes, which are
/// worked out only if the span goes anywhere.
///
/// ```
/// # let path = "shard-7";
/// let _step = wakeline_sdk::span!("step", round = 3);
/// let _load = wakeline_sdk::span!("load", path = path, bytes = 4096, cached = false);
/// ```
#[macro_export]
macro_rules! span {
    (@attributes $guard:expr; $($key:ident = $value:expr),*) => {{
        let guard = $guard;
        if guard.is_enabled() {
            $(guard.set(const { $crate::Name::new(stringify!($key)) }, $value);)*
        }
        guard
    }};
    ($name:expr, round = $round:expr $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::span!(
            @attributes
            $crate::Builder::new(const { $crate::Name::new($name) }).round($round).enter();
            $($key = $value),*
        )
    };
    ($name:expr $(, $key:ident = $value:expr)* $(,)?) => {
        $crate::span!(
            @attributes $crate::enter(const { $crate::Name::new($name) }); $($key = $value),*
        )
    };
}
