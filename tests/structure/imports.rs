//! Which files of a crate use which, read from its tokens.
//!
//! A name leads to the file that defines it, through any re-exports. To declare a module or to
//! re-export a name is not to use it, and code under `#[cfg(test)]` does not count. A submodule is a
//! part of the module that declares it, so it is free to use what that one defines.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

type Name = Vec<String>;

/// For each file, the files that it uses, each with a name that shows it.
pub type Uses = BTreeMap<PathBuf, BTreeMap<PathBuf, String>>;

#[derive(Default)]
struct Module {
    file: PathBuf,
    parent: usize,
    children: Vec<(String, usize)>,
    defined: BTreeSet<String>,
    /// What each `use` binds, and to what. A glob binds `*`.
    imports: Vec<(String, Name)>,
    used: BTreeSet<Name>,
}

/// The modules of a crate, its root first.
struct Crate(Vec<Module>);

/// Reads the crate whose root is the file `root`.
pub fn uses(root: &Path) -> Uses {
    let mut modules = Crate(Vec::new());
    let top = modules.add(root, 0);
    modules.read(top, tokens_of(root), root.parent().unwrap());

    let mut uses = Uses::new();
    for (id, module) in modules.0.iter().enumerate() {
        for name in &module.used {
            for (found, is_item) in modules.resolve(id, name, &mut Vec::new()) {
                let file = &modules.0[found].file;
                if is_item && *file != module.file && !modules.encloses(found, id) {
                    let used = uses.entry(module.file.clone()).or_default();
                    used.entry(file.clone()).or_insert(name.join("::"));
                }
            }
        }
    }
    uses
}

fn tokens_of(file: &Path) -> TokenStream {
    let text = fs::read_to_string(file).unwrap_or_else(|e| panic!("{}: {e}", file.display()));
    text.parse().unwrap()
}

fn group(token: &TokenTree, delimiter: Delimiter) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

impl Crate {
    fn add(&mut self, file: &Path, parent: usize) -> usize {
        self.0.push(Module {
            file: file.to_owned(),
            parent,
            ..Module::default()
        });
        self.0.len() - 1
    }

    fn encloses(&self, outer: usize, inner: usize) -> bool {
        outer == inner || (inner != 0 && self.encloses(outer, self.0[inner].parent))
    }

    /// Adds what `stream` says to module `id`, whose children's files are in `folder`.
    fn read(&mut self, id: usize, stream: TokenStream, folder: &Path) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let word = |at: usize| match tokens.get(at) {
            None | Some(TokenTree::Group(_)) => String::new(),
            Some(token) => token.to_string(),
        };
        let is_name = |at: usize| matches!(tokens.get(at), Some(TokenTree::Ident(_)));
        let (mut at, mut public, mut attributes) = (0, false, String::new());
        while let Some(token) = tokens.get(at) {
            let ends_item = |at| word(at) == ";" || group(&tokens[at], Delimiter::Brace).is_some();
            let before = word(at.wrapping_sub(1));
            let mut last = at;
            match (token, word(at).as_str()) {
                (TokenTree::Group(attribute), _) if before == "#" => {
                    let text = attribute.stream().to_string().replace(' ', "");
                    if text == "cfg(test)" || text.starts_with("cfg(all(test,") {
                        last = (at..tokens.len()).find(|&at| ends_item(at)).unwrap_or(at);
                    } else if !text.starts_with("doc") {
                        attributes += &text;
                    }
                }
                (TokenTree::Group(inner), _) => self.read(id, inner.stream(), folder),
                (_, "pub") => public = true,
                (_, "use") if word(at + 1) != "<" => {
                    last = (at..tokens.len()).find(|&at| word(at) == ";").unwrap();
                    self.import(id, &tokens[at + 1..last], Vec::new(), public);
                }
                (_, "mod") if is_name(at + 1) || word(at + 1) == "$" => {
                    last = (at..tokens.len()).find(|&at| ends_item(at)).unwrap();
                    let body = group(&tokens[last], Delimiter::Brace);
                    self.declare(id, word(last - 1), body, &attributes, folder);
                }
                (_, "macro_rules") => {
                    last = at + 2;
                    self.0[id].defined.insert(word(last));
                    if id != 0 && attributes.contains("macro_export") {
                        let name = vec![format!("#{id}"), word(last)];
                        self.0[0].imports.push((word(last), name));
                    }
                }
                (_, "fn" | "struct" | "enum" | "union" | "trait" | "type" | "const" | "static")
                    if is_name(at + 1) && before != "'" && before != "*" =>
                {
                    self.0[id].defined.insert(word(at + 1));
                }
                (TokenTree::Ident(_), _) => {
                    let mut name = vec![word(at)];
                    while word(last + 1) == ":" && word(last + 2) == ":" && is_name(last + 3) {
                        last += 3;
                        name.push(word(last));
                    }
                    // A lone lower-case word that is not called is a variable or a field.
                    let called = word(at + 1) == "!"
                        || (tokens.get(at + 1))
                            .is_some_and(|next| group(next, Delimiter::Parenthesis).is_some());
                    let item = last > at || called || name[0].starts_with(char::is_uppercase);
                    if item && before != "." && before != "fn" {
                        self.0[id].used.insert(name);
                    }
                }
                _ => {}
            }
            if ends_item(last) {
                (public, attributes) = (false, String::new());
            }
            at = last + 1;
        }
    }

    fn declare(
        &mut self,
        id: usize,
        name: String,
        body: Option<TokenStream>,
        attributes: &str,
        folder: &Path,
    ) {
        let (here, below) = (self.0[id].file.clone(), folder.join(&name));
        let mut files: Vec<PathBuf> = (attributes.split("path=\"").skip(1))
            .map(|rest| here.with_file_name(rest.split('"').next().unwrap()))
            .collect();
        if files.is_empty() {
            files.push(match below.join("mod.rs") {
                _ if body.is_some() => here,
                nested if nested.exists() => nested,
                _ => below.with_extension("rs"),
            });
        }
        for file in files {
            let child = self.add(&file, id);
            self.0[id].children.push((name.clone(), child));
            let inner = match file.ends_with("mod.rs") && body.is_none() {
                true => file.parent().unwrap(),
                false => &below,
            };
            let tokens = body.clone().unwrap_or_else(|| tokens_of(&file));
            self.read(child, tokens, inner);
        }
    }

    /// Adds one branch of a `use`, which continues `name`.
    fn import(&mut self, id: usize, tokens: &[TokenTree], mut name: Name, public: bool) {
        let mut alias = None;
        for token in tokens {
            if let Some(list) = group(token, Delimiter::Brace) {
                let list: Vec<TokenTree> = list.into_iter().collect();
                let branches = list.split(|token| token.to_string() == ",");
                for branch in branches.filter(|branch| !branch.is_empty()) {
                    self.import(id, branch, name.clone(), public);
                }
                return;
            }
            match token.to_string().as_str() {
                ":" | "$" => {}
                "self" if !name.is_empty() => {}
                "as" => {
                    alias = tokens.last().map(TokenTree::to_string);
                    break;
                }
                part => name.push(part.to_owned()),
            }
        }
        let bound = alias.unwrap_or_else(|| name.last().unwrap().clone());
        if bound == "*" {
            name.pop();
        } else if !public {
            // A trait is used without being named again.
            self.0[id].used.insert(name.clone());
        }
        self.0[id].imports.push((bound, name));
    }

    /// The modules that `name` leads to from module `id`, each with whether it names an item there
    /// or the module itself. `open` holds the lookups under way, since globs may form a loop.
    fn resolve(
        &self,
        id: usize,
        name: &[String],
        open: &mut Vec<(usize, String)>,
    ) -> Vec<(usize, bool)> {
        let module = &self.0[id];
        let Some((first, rest)) = name.split_first() else {
            return vec![(id, false)];
        };
        let start = match first.as_str() {
            "crate" => Some(0),
            "super" => Some(module.parent),
            "self" => Some(id),
            other => other.strip_prefix('#').map(|id| id.parse().unwrap()),
        };
        if let Some(start) = start {
            return self.within(start, rest, open);
        }
        if open.contains(&(id, first.clone())) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (_, child) in module.children.iter().filter(|(name, _)| name == first) {
            found.extend(self.within(*child, rest, open));
        }
        if !found.is_empty() && !rest.is_empty() {
            return found;
        }
        open.push((id, first.clone()));
        let mut bound = false;
        for (_, target) in module.imports.iter().filter(|(name, _)| name == first) {
            bound = true;
            found.extend(self.resolve(id, &[target, rest].concat(), open));
        }
        if !bound && module.defined.contains(first) {
            found.push((id, true));
        } else if !bound && found.is_empty() {
            for (_, target) in module.imports.iter().filter(|(name, _)| name == "*") {
                for (source, is_item) in self.resolve(id, target, open) {
                    if !is_item {
                        found.extend(self.resolve(source, name, open));
                    }
                }
            }
        }
        open.pop();
        found
    }

    /// As `resolve`, for a name known to be in module `id`: if nothing shows it, a macro made it.
    fn within(
        &self,
        id: usize,
        name: &[String],
        open: &mut Vec<(usize, String)>,
    ) -> Vec<(usize, bool)> {
        let found = self.resolve(id, name, open);
        let imported = |(bound, _): &(String, Name)| Some(bound) == name.first();
        match found.is_empty() && !self.0[id].imports.iter().any(imported) {
            true => vec![(id, true)],
            false => found,
        }
    }
}
