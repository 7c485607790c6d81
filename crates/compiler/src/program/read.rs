//! Reads the items of a crate: it follows `mod` and `include!`, and expands macros.

use std::path::Path;

use super::attributes::{Attributes, Settings, unquoted};
use super::cursor::{Cursor, separated};
use super::items::{
    Crate, CrateId, Folders, Import, Item, ItemId, ItemKind, Module, ModuleId, Visibility,
    visibility,
};
use super::lexer::{Kind, Tokens, is_keyword};
use super::libraries::is_standard_macro;
use super::resolve::Namespace;
use super::{Dependencies, Program};

/// A larger dependency is not read. The user's own crate has no such limit.
const MOST_TOKENS: usize = 1_500_000;
/// Of files and macros inside one another. It is rustc's default too.
pub(super) const DEEPEST_NESTING: usize = 128;

/// Where some items stand.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) module: ModuleId,
    parent: Option<ItemId>,
    attributes: Attributes,
    folders: Folders,
}

/// A macro that may make items. It is expanded once the rest is read, since its rules may come later.
pub(super) struct Call {
    path: Vec<&'static str>,
    arguments: Tokens,
    context: Context,
    position: Position,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Position {
    Item,
    Statement,
    /// Nothing that it declares can be named, but an `impl` applies wherever it stands.
    Expression,
}

impl Program {
    pub(super) fn read_crate(&mut self, name: &'static str, root_file: &Path) -> ModuleId {
        let (krate, outer_calls) = (CrateId(self.crates.len()), std::mem::take(&mut self.calls));
        let root = self.new_module(name, krate, None, false);
        let budget = if self.crates.is_empty() { usize::MAX } else { MOST_TOKENS };
        let (macros, macro_crates, unfiled, gap) = Default::default();
        self.crates.push(Crate { root, macros, macro_crates, unfiled, gap, budget });
        self.roots.insert(root_file.to_owned(), root);
        let outer = self.reading.replace(krate);
        self.read_file(root_file, true, Context::of(root));
        self.expand_calls();
        self.reading = outer;
        self.calls = outer_calls;
        root
    }

    /// The root of a crate of procedural macros, which exports nothing else.
    pub(super) fn empty_module(&mut self) -> ModuleId {
        self.new_module("", CrateId(0), None, false)
    }

    fn new_module(
        &mut self,
        name: &'static str,
        krate: CrateId,
        parent: Option<ModuleId>,
        is_block: bool,
    ) -> ModuleId {
        let (items, imports, gap) = Default::default();
        self.modules.push(Module {
            name,
            krate,
            parent,
            is_block,
            lends_macros: false,
            items,
            imports,
            gap,
        });
        ModuleId(self.modules.len() - 1)
    }

    /// `owns_folder` says that its modules' files lie beside it, as those of a `mod.rs` do.
    fn read_file(&mut self, path: &Path, owns_folder: bool, mut context: Context) {
        let Some(tokens) = self.tokens_of(path, &context) else { return };
        let of_file = path.parent().unwrap_or(path).to_owned();
        let of_modules = if owns_folder { of_file.clone() } else { path.with_extension("") };
        context.folders = Folders {
            of_paths: of_file.clone(),
            of_file,
            of_modules,
            depth: context.folders.depth + 1,
        };
        self.read_items(tokens, context);
    }

    fn tokens_of(&mut self, path: &Path, context: &Context) -> Option<Tokens> {
        let krate = self[context.module].krate;
        self.own_files
            .extend((krate == CrateId(0)).then(|| path.canonicalize().unwrap_or(path.to_owned())));
        let budget = &mut self.crates[krate.0].budget;
        let tokens = (*budget > 0 && context.folders.depth < DEEPEST_NESTING)
            .then(|| self.files.tokens(path))
            .flatten();
        *budget = budget.saturating_sub(tokens.map_or(0, <[_]>::len));
        if tokens.is_none() {
            self.note_gap(context.module, format!("`{}` could not be read", path.display()));
        }
        tokens
    }

    fn note_gap(&mut self, module: ModuleId, reason: String) {
        if self[module].gap.is_none() {
            self.provisional.note_change(module, "*");
        }
        let module = &mut self.modules[module.0];
        self.crates[module.krate.0].gap.get_or_insert_with(|| reason.clone());
        module.gap.get_or_insert(reason);
    }

    fn read_items(&mut self, tokens: Tokens, mut context: Context) {
        let mut cursor = Cursor(tokens);
        let inner = Attributes::read_inner(cursor, self.settings(context.module));
        context.attributes.is_conditional |= inner.is_conditional;
        self.modules[context.module.0].lends_macros |= inner.has("macro_use");
        while !inner.is_excluded && !cursor.is_empty() {
            if self.read_item(&mut cursor, &context).is_none()
                && cursor.tree().is_some_and(|tree| tree[0].text != ";")
            {
                return self.note_gap(
                    context.module,
                    format!("`{}` has an item that is not understood", self[context.module].name),
                );
            }
        }
    }

    /// `None` if no item comes next.
    fn read_item(&mut self, cursor: &mut Cursor, context: &Context) -> Option<()> {
        let mut attributes = Attributes::read(cursor, self.settings(context.module));
        attributes.inherit(&context.attributes);
        let visibility = self.visibility(visibility(cursor), context.module);
        let start = *cursor;
        skip_qualifiers(cursor);
        let (keyword, module) = (cursor.peek(), context.module);
        let inside = || Context { attributes: attributes.clone(), ..context.clone() };
        let kind = match (keyword, cursor.after().peek()) {
            ("fn", _) => ItemKind::Function,
            ("static", "mut") => ItemKind::Effectful,
            ("const" | "static", _) => ItemKind::Constant,
            ("struct", _) => ItemKind::Struct,
            ("union", _) if cursor.after().kind() == Some(Kind::Word) => ItemKind::Struct,
            ("enum", _) => ItemKind::Enum,
            ("type", _) => ItemKind::Alias,
            ("trait", _) => ItemKind::Trait,
            ("impl", _) => ItemKind::Impl,
            ("mod", _) => ItemKind::Module(module),
            ("macro_rules", "!") => ItemKind::Macro,
            ("use" | "extern", _) => {
                let import = Import {
                    path: Vec::new(),
                    visibility,
                    is_conditional: attributes.is_conditional,
                };
                let tree = Cursor(cursor.statement()).after();
                match keyword {
                    _ if attributes.is_excluded => {}
                    "use" => self.read_imports(tree, module, import),
                    _ => self.read_extern_crate(tree.after(), module, import, &attributes),
                }
                return Some(());
            }
            ("{", _) if start.0.len() > cursor.0.len() => {
                self.declare_effectful(cursor.any_group()?, &inside());
                return Some(());
            }
            _ => {
                let (path, arguments) =
                    (cursor.path(), cursor.eat("!").then(|| cursor.any_group())??);
                let call = Call { path, arguments, context: inside(), position: Position::Item };
                self.calls.extend((!attributes.is_excluded).then_some(call));
                return Some(());
            }
        };
        cursor.tree();
        _ = cursor.eat("mut") || kind == ItemKind::Macro && cursor.eat("!");
        let name = if kind == ItemKind::Impl { "" } else { cursor.word()? };
        let generics = cursor.generics();
        let (header, body) = match kind {
            ItemKind::Macro => (&[][..], cursor.any_group()),
            ItemKind::Constant | ItemKind::Effectful | ItemKind::Alias => {
                let mut rest = Cursor(cursor.statement());
                (rest.until(&["="]), Some(rest.after().0))
            }
            _ => {
                (cursor.until(&["{", ";"]), cursor.any_group().or_else(|| (None, cursor.tree()).0))
            }
        };
        if attributes.is_excluded {
            return Some(());
        }
        let mut inside = inside();
        let (parent, tokens, members, block) =
            (context.parent, cursor.since(start), Vec::new(), None);
        let id = self.declare(Item {
            name,
            kind,
            module,
            visibility,
            attributes,
            parent,
            members,
            block,
            tokens,
            generics,
            header,
            body: body.unwrap_or_default(),
        });
        inside.parent = Some(id);
        match kind {
            ItemKind::Module(_) => self.read_module(id, body, inside),
            ItemKind::Trait | ItemKind::Impl => self.read_items(body?, inside),
            ItemKind::Function | ItemKind::Constant => {
                self.items[id.0].block = self.read_block(self[id].body, name, inside)
            }
            _ => {}
        }
        Some(())
    }

    fn declare(&mut self, item: Item) -> ItemId {
        let id = ItemId(self.items.len());
        let krate = &mut self.crates[self.modules[item.module.0].krate.0];
        let mut home = Some(item.module);
        match (item.kind, item.parent) {
            (_, Some(parent)) => self.items[parent.0].members.push(id),
            (ItemKind::Impl, _) => {
                krate.unfiled.push(id);
                if self.modules[item.module.0].krate == CrateId(0) {
                    self.implementations.clear();
                }
            }
            (ItemKind::Macro, _) => {
                krate.macros.entry(item.name).or_default().push(id);
                self.provisional.forget();
                home = item.attributes.has("macro_export").then_some(krate.root);
            }
            _ => {}
        }
        if let Some(home) = home.filter(|_| item.parent.is_none() && item.kind != ItemKind::Impl) {
            self.modules[home.0].items.entry(item.name).or_default().push(id);
            self.provisional.note_change(home, item.name);
        }
        if item.kind == ItemKind::Function {
            self.functions.entry(item.name).or_default().push(id);
        }
        let visibility = item.visibility.filter(|_| item.kind != ItemKind::Macro);
        self.items.push(Item { visibility, ..item });
        id
    }

    /// Declares each `fn` and `static` among some tokens, as something whose use is an effect.
    fn declare_effectful(&mut self, tokens: Tokens, context: &Context) {
        let mut cursor = Cursor(tokens);
        while let Some(tree) = cursor.tree() {
            if matches!(tree[0].text, "fn" | "static" | "mut")
                && cursor.peek() != "mut"
                && let Some(name) = cursor.word()
            {
                self.declare(Item {
                    tokens: tree,
                    ..Item::new(name, ItemKind::Effectful, context.module)
                });
            }
        }
    }

    fn read_module(&mut self, id: ItemId, body: Option<Tokens>, mut context: Context) {
        let (name, paths) =
            (self[id].name.trim_start_matches("r#"), self[id].attributes.paths.clone());
        context.module =
            self.new_module(name, self[context.module].krate, Some(context.module), false);
        (context.parent, self.items[id.0].kind) = (None, ItemKind::Module(context.module));
        self.modules[context.module.0].lends_macros = self[id].attributes.has("macro_use");
        let Folders { of_paths, of_modules, .. } = context.folders.clone();
        if let Some(body) = body {
            let folder =
                paths.first().map_or(of_modules.join(name), |(path, _)| of_paths.join(path));
            (context.folders.of_paths, context.folders.of_modules) = (folder.clone(), folder);
            return self.read_items(body, context);
        }
        context.attributes.is_parallel = false;
        let mut files = Vec::from_iter(paths.iter().map(|(path, _)| (of_paths.join(path), true)));
        if !paths.iter().any(|&(_, is_sure)| is_sure) {
            let flat = of_modules.join(format!("{name}.rs"));
            let nested = of_modules.join(name).join("mod.rs");
            files.push(if nested.exists() { (nested, true) } else { (flat, false) });
        }
        context.attributes.is_conditional |= files.len() > 1;
        for (file, owns_folder) in files {
            // rustc would not have come so far if a file that it needs were missing.
            if !context.attributes.is_conditional || file.exists() {
                self.read_file(&file, owns_folder, context.clone());
            }
        }
    }

    /// Gathers the items of all the blocks in a body into one module, if there are any.
    pub(super) fn read_block(
        &mut self,
        body: Tokens,
        name: &'static str,
        mut context: Context,
    ) -> Option<ModuleId> {
        let (mut block, mut place, mut starts_statement) = (None, 0, true);
        (context.parent, context.attributes.is_parallel) = (None, false);
        while place < body.len() {
            if starts_statement
                && let start = Cursor(&body[place..])
                && let Some(is_call) = self.starts_item(start, context.module)
            {
                let krate = self[context.module].krate;
                context.module = *block.get_or_insert_with(|| {
                    self.new_module(name, krate, Some(context.module), true)
                });
                let (mut cursor, calls) = (start, self.calls.len());
                if self.read_item(&mut cursor, &context).is_some() {
                    let new = self.calls[calls..]
                        .iter_mut()
                        .filter(|call| is_call && call.position == Position::Item);
                    new.for_each(|call| call.position = Position::Statement);
                    place += cursor.since(start).len();
                    continue;
                }
            }
            if body[place].text == "!" && self.is_own(context.module) {
                self.calls.extend(call_at(body, place, &context));
            }
            starts_statement = matches!(body[place].text.as_bytes(), [b'{' | b'}' | b';']);
            place += 1;
        }
        block
    }

    /// Whether an item or a macro that may make one begins a statement, and whether it is a macro.
    fn starts_item(&self, mut cursor: Cursor, module: ModuleId) -> Option<bool> {
        if cursor.peek() == "#" {
            Attributes::read(&mut cursor, Settings::Unknown);
        }
        let [first, second, ..] = cursor.0 else { return None };
        match (first.text, second.text) {
            ("let" | "if" | "for" | "self", _) | ("const" | "unsafe", "{") => None,
            ("thread_local" | "lazy_static" | "macro_rules", "!") => Some(false),
            (name, "!") => {
                let rules = self.crates[self[module].krate.0].macros.get(name)?;
                let mut tokens = rules
                    .iter()
                    .flat_map(|&id| self[id].body)
                    .chain(cursor.after().after().tree()?);
                tokens.any(|token| is_item_keyword(token.text)).then_some(true)
            }
            (word, _) => {
                (is_item_keyword(word) || matches!(word, "pub" | "unsafe")).then_some(false)
            }
        }
    }

    fn read_imports(&mut self, mut tree: Cursor, module: ModuleId, mut import: Import) {
        import.path.extend(tree.path());
        tree.eat("::");
        if let Some(branches) = tree.group("{") {
            return separated(branches)
                .for_each(|branch| self.read_imports(branch, module, import.clone()));
        }
        if import.path.len() > 1 {
            import.path.pop_if(|last| *last == "self");
        }
        let renamed = if tree.eat("as") { tree.word() } else { tree.eat("*").then_some("*") };
        if let Some(name) = renamed.or(import.path.last().copied()) {
            self.add_import(module, name, import);
        }
    }

    fn add_import(&mut self, module: ModuleId, name: &'static str, import: Import) {
        self.modules[module.0].imports.entry(name).or_default().push(import);
        self.provisional.note_change(module, name);
    }

    fn read_extern_crate(
        &mut self,
        mut rest: Cursor,
        module: ModuleId,
        import: Import,
        attributes: &Attributes,
    ) {
        let name = rest.word().unwrap_or_default();
        let path = if name == "self" { vec!["crate"] } else { vec!["", name] };
        let alias = if rest.eat("as") { rest.peek() } else { name };
        self.add_import(module, alias, Import { path, ..import });
        self.provisional.forget();
        let krate = self[module].krate;
        self.crates[krate.0].macro_crates.extend(attributes.has("macro_use").then_some(name));
    }

    /// A restriction to a path is taken as one to the crate.
    pub(super) fn visibility(&self, tokens: Tokens, module: ModuleId) -> Visibility {
        let module = self.named_module(module);
        match tokens.get(2).map(|token| token.text) {
            None if !tokens.is_empty() => None,
            None | Some("self") => Some(module),
            Some("super") => self[module].parent.map(|parent| self.named_module(parent)),
            _ => Some(self.crates[self[module].krate.0].root),
        }
    }

    pub(super) fn expand_calls(&mut self) {
        self.expanding += 1;
        while !self.calls.is_empty() {
            for call in std::mem::take(&mut self.calls) {
                let module = call.context.module;
                let name = call.path.last().copied().unwrap_or_default();
                if self.expand_call(call).is_none() {
                    self.note_gap(module, format!("`{name}!` could not be expanded"));
                }
            }
        }
        self.expanding -= 1;
    }

    fn expand_call(&mut self, Call { path, arguments, mut context, position }: Call) -> Option<()> {
        if position == Position::Expression && !self.may_implement(path.last()?, &mut Vec::new()) {
            // A dependency's macro can implement one of the user's traits only if it is given the name.
            let names = (0..arguments.len())
                .filter(|&at| at == 0 || arguments[at - 1].text != "dyn")
                .map(|at| arguments[at].text);
            self.macro_arguments.extend(names.filter(|name| name.starts_with(char::is_uppercase)));
            return Some(());
        }
        context.folders.depth += 1;
        let budget = self.crates[self[context.module].krate.0].budget;
        (context.folders.depth < DEEPEST_NESTING && budget > 0).then_some(())?;
        let expansions = match path.last().copied()? {
            "thread_local" | "lazy_static" => {
                let names = arguments.iter().filter(|token| token.text != "ref");
                self.declare_effectful(names.copied().collect::<Vec<_>>().leak(), &context);
                return Some(());
            }
            "include" => {
                let Some(name) = self.string(Cursor(arguments), context.module) else {
                    // A tool is not told where a build script writes, and its verdicts run nothing.
                    return (!matches!(self.dependencies, Some(Dependencies::Built(_))))
                        .then_some(());
                };
                let file = context.folders.of_file.join(name);
                let folder = file.parent()?.to_owned();
                context.folders = Folders {
                    of_paths: folder.clone(),
                    of_modules: folder.clone(),
                    of_file: folder,
                    ..context.folders
                };
                vec![self.tokens_of(&file, &context)?]
            }
            _ => match self.expansions(context.module, &path, arguments) {
                Ok(expansions) => expansions.tokens,
                // A `cfg` that holds would have brought the macro with it.
                Err(_) => {
                    let is_absent =
                        self.resolve(context.module, &path, Namespace::Macro).is_empty()
                            && self.crates[self[context.module].krate.0].budget > 0;
                    return (context.attributes.is_conditional && is_absent).then_some(());
                }
            },
        };
        context.attributes.is_conditional |= expansions.len() > 1;
        for tokens in expansions {
            match position {
                Position::Item => self.read_items(tokens, context.clone()),
                Position::Statement => self.merge_block(tokens, context.clone()),
                Position::Expression => _ = self.read_block(tokens, "", context.clone()),
            }
        }
        Some(())
    }

    /// Whether one of the user's macros of this name has an `impl`, or calls one that does.
    fn may_implement(&self, name: &'static str, seen: &mut Vec<&'static str>) -> bool {
        let Some(all) = self.crates[0].macros.get(name).filter(|_| !seen.contains(&name)) else {
            return false;
        };
        seen.push(name);
        all.iter().flat_map(|&id| self[id].body.windows(2)).any(|pair| {
            pair[0].text == "impl" || pair[1].text == "!" && self.may_implement(pair[0].text, seen)
        })
    }

    /// Adds the items among some statements to the block that they stand in.
    fn merge_block(&mut self, statements: Tokens, context: Context) {
        let outer = context.module;
        if let Some(inner) = self.read_block(statements, self[outer].name, context) {
            self.add_import(
                outer,
                "*",
                Import {
                    path: vec![format!("$module{}", inner.0).leak()],
                    visibility: None,
                    is_conditional: false,
                },
            );
        }
    }

    /// The value of a literal, a `concat!` or an `env!`.
    fn string(&self, mut value: Cursor, module: ModuleId) -> Option<String> {
        if value.kind()? == Kind::Literal {
            return Some(unquoted(value.0).to_owned());
        }
        match (value.path().pop()?, value.after().any_group()?) {
            ("concat", parts) => separated(parts).map(|part| self.string(part, module)).collect(),
            ("env", name) if self.is_own(module) => std::env::var(unquoted(name)).ok(),
            _ => None,
        }
    }
}

impl Context {
    pub(super) fn of(module: ModuleId) -> Self {
        Self {
            module,
            parent: None,
            attributes: Attributes::default(),
            folders: Folders::default(),
        }
    }
}

/// The macro whose `!` is at `place`, unless it is a standard one.
fn call_at(body: Tokens, place: usize, context: &Context) -> Option<Call> {
    let name = body[..place].last().filter(|own| own.kind == Kind::Word)?.text;
    (!is_keyword(name) && !is_standard_macro(name)).then_some(())?;
    let (arguments, mut path) = (Cursor(&body[place + 1..]).any_group()?, vec![name]);
    let mut before = &body[..place - 1];
    while let [rest @ .., outer, colons] = before
        && colons.text == "::"
        && outer.kind == Kind::Word
    {
        path.insert(0, outer.text);
        before = rest;
    }
    Some(Call { path, arguments, context: context.clone(), position: Position::Expression })
}

fn is_item_keyword(word: &str) -> bool {
    matches!(
        word,
        "const"
            | "enum"
            | "extern"
            | "fn"
            | "impl"
            | "mod"
            | "static"
            | "struct"
            | "trait"
            | "type"
            | "use"
    )
}

fn skip_qualifiers(cursor: &mut Cursor) {
    loop {
        match (cursor.peek(), cursor.after().peek()) {
            ("extern", "crate") | (_, "!" | "::") => return,
            ("async" | "auto" | "default" | "extern" | "safe" | "unsafe", _)
            | ("const", "async" | "extern" | "fn" | "unsafe") => {}
            _ if cursor.kind() == Some(Kind::Literal) => {}
            _ => return,
        }
        cursor.tree();
    }
}
