//! The arguments of `wakeline.span`, kept so that the same call costs little the next time.

use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use wakeline_sdk::{Builder, Name, Token, Value};

use crate::portable::Link;
use crate::value::{self, Attribute, text};

/// A string with its hash.
struct Text {
    string: Py<PyString>,
    /// Borrows the UTF-8 that `string` keeps.
    name: Name<'static>,
}

impl Text {
    fn new(string: &Bound<'_, PyString>) -> PyResult<Self> {
        let string = match string.to_str() {
            Ok(_) if string.is_exact_instance_of::<PyString>() => string.clone(),
            _ => PyString::new(string.py(), &text(string)),
        };
        // SAFETY: a string's UTF-8 stays as long as it does, and is lent only through `name`.
        let name = Name::new(unsafe { &*std::ptr::from_ref(string.to_str()?) });
        let string = string.unbind();
        Ok(Self { string, name })
    }

    #[inline]
    fn name(&self) -> Name<'_> {
        self.name
    }

    fn clone_ref(&self, py: Python<'_>) -> Self {
        let (string, name) = (self.string.clone_ref(py), self.name);
        Self { string, name }
    }
}

enum Keyword {
    Round,
    Parent,
    /// Its value is the object, or without one the integer.
    Attribute(Text, Option<Py<PyAny>>, i64),
}

/// PyO3 does not know that the thread is attached where these change, and would put off a plain drop.
pub(crate) struct Description {
    name: Text,
    round: Option<u64>,
    parent: Option<wakeline_sdk::Link>,
    /// The tuple that `keywords` were made from. A call site always passes the same one.
    keys: Option<Py<PyTuple>>,
    keywords: Vec<Keyword>,
}

impl Description {
    pub fn named(name: &Bound<'_, PyString>) -> PyResult<Self> {
        Ok(Self {
            name: Text::new(name)?,
            round: None,
            parent: None,
            keys: None,
            keywords: Vec::new(),
        })
    }

    /// Replaces all of it, and says whether keeping it for longer would go unnoticed.
    #[inline]
    pub fn fill<'a, 'py: 'a>(
        &mut self,
        name: &Bound<'py, PyString>,
        keys: Option<&Bound<'py, PyTuple>>,
        value_at: impl Fn(usize) -> Borrowed<'a, 'py, PyAny>,
    ) -> PyResult<bool> {
        let py = name.py();
        if !self.name.string.is(name) {
            (std::mem::replace(&mut self.name, Text::new(name)?).string).drop_ref(py);
        }
        if self.keys.as_ref().map(Py::as_ptr) != keys.map(Bound::as_ptr) {
            self.learn(py, keys)?;
        }
        let mut is_inert = true;
        (self.round, self.parent) = (None, None);
        for (index, keyword) in self.keywords.iter_mut().enumerate() {
            let value = value_at(index);
            match keyword {
                Keyword::Attribute(_, object, integer) => {
                    let small = value::small_integer(&value);
                    is_inert &= small.is_some() || value::is_inert(&value);
                    *integer = small.unwrap_or(0);
                    let new = small.is_none().then(|| value.to_owned().unbind());
                    if let Some(old) = std::mem::replace(object, new) {
                        old.drop_ref(py);
                    }
                }
                _ if value.is_none() => {}
                Keyword::Round => {
                    let wrong = |_| PyValueError::new_err("a round is a whole number from 0");
                    self.round = Some(value.extract::<u64>().map_err(wrong)?);
                }
                Keyword::Parent => {
                    let wrong = |_| PyTypeError::new_err("a parent is a Link; pass span.link()");
                    self.parent = Some(value.cast::<Link>().map_err(wrong)?.get().0);
                }
            }
        }
        Ok(is_inert)
    }

    #[inline(never)]
    fn learn(&mut self, py: Python<'_>, keys: Option<&Bound<'_, PyTuple>>) -> PyResult<()> {
        if let Some(old) = self.keys.take() {
            old.drop_ref(py);
        }
        for keyword in self.keywords.drain(..) {
            if let Keyword::Attribute(key, object, _) = keyword {
                drop((
                    key.string.into_bound(py),
                    object.map(|it| it.into_bound(py)),
                ));
            }
        }
        for key in keys.into_iter().flatten() {
            let key = Text::new(key.cast::<PyString>()?)?;
            self.keywords.push(match key.name().as_str() {
                word @ ("round" | "parent") => {
                    let keyword = if word == "round" {
                        Keyword::Round
                    } else {
                        Keyword::Parent
                    };
                    key.string.drop_ref(py);
                    keyword
                }
                _ => Keyword::Attribute(key, None, 0),
            });
        }
        self.keys = keys.map(|keys| keys.clone().unbind());
        Ok(())
    }

    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        let attributes = self.keywords.iter().filter_map(|keyword| match keyword {
            Keyword::Attribute(key, object, integer) => {
                let object = object.as_ref().map(|it| it.clone_ref(py));
                Some(Keyword::Attribute(key.clone_ref(py), object, *integer))
            }
            _ => None,
        });
        Self {
            name: self.name.clone_ref(py),
            keys: None,
            keywords: attributes.collect(),
            ..*self
        }
    }

    /// Whether its round is other than that of the span around it.
    #[inline]
    pub fn sets_round(&self) -> bool {
        self.round.is_some() || self.parent.is_some()
    }

    #[inline]
    pub fn builder(&self) -> Builder<'_> {
        let builder = Builder::new(self.name.name());
        let builder = self.parent.map_or(builder, |link| builder.parent(link));
        self.round.map_or(builder, |round| builder.round(round))
    }

    /// None are worked out unless spans go somewhere.
    pub fn attributes<'py>(&self, py: Python<'py>) -> PyResult<Vec<Attribute<'py>>> {
        let keywords = self.keywords.iter().filter(|_| wakeline_sdk::is_enabled());
        let attribute = |keyword: &Keyword| {
            let Keyword::Attribute(key, object, integer) = keyword else {
                return None;
            };
            let Ok(integer) = integer.into_pyobject(py);
            let value = object.as_ref().map_or(integer.as_any(), |it| it.bind(py));
            Some(Attribute::new(key.string.bind(py), value))
        };
        keywords.filter_map(attribute).collect()
    }

    /// Begins the span on this thread.
    #[inline]
    pub fn begin(&self, py: Python<'_>) -> PyResult<Token> {
        let token = match self.sets_round() {
            false => wakeline_sdk::begin(self.name.name()),
            true => self.builder().begin(),
        };
        for keyword in &self.keywords {
            let Keyword::Attribute(key, object, integer) = keyword else {
                continue;
            };
            let set = |value: Value<'_>| _ = wakeline_sdk::set_attribute(token, key.name(), value);
            match object {
                None => set(Value::Integer(*integer)),
                Some(object) => {
                    let attribute = Attribute::new(key.string.bind(py), object.bind(py));
                    set((attribute
                        .inspect_err(|_| _ = wakeline_sdk::end(token))?
                        .value())
                    .get());
                }
            }
        }
        Ok(token)
    }
}
