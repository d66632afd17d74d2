//! Turns written arguments into values, and records each variable read.

use std::sync::Arc;

use cumigrate_rules::inventory;
use cumigrate_syntax::{ArgumentKind, Namespace, Segment, Span};

use super::Walker;
use super::findcuda::settings_like;
use crate::places::{Place, StepId};
use crate::trace::{Read, ReadForm, Step, WHOLE_LIST};
use crate::values::condition::Condition;
use crate::values::shared::Shared;
use crate::values::value::{Item, Piece, Symbol, Value, fits};
use crate::variables::Binding;

impl Walker<'_> {
    pub(super) fn expand_arguments(&self, step: &mut Step) {
        let source = &self.project[self.at.file].bytes;
        let arguments = &self.project[step.site].arguments;
        step.arguments.reserve_exact(arguments.len());
        step.items.reserve_exact(arguments.len());
        for (index, argument) in arguments.iter().enumerate() {
            let mut value = Value::default();
            match argument.literal(source) {
                Some(bytes) => self.push_written(&mut value, bytes, argument.content),
                None => value = self.expand(&argument.segments(source), step),
            }
            let is_one_word = matches!(value.pieces.short(), Some([only])
                if only.when == Condition::ALWAYS && !only.content.separates())
                && self.when != Condition::NEVER;
            if argument.kind == ArgumentKind::Unquoted
                && !is_one_word
                && !self.stays_whole(step, &value)
            {
                let items = value.items(self.when, self.logic()).into_iter();
                step.items.extend(items.map(|item| Item { argument: index, ..item }));
                step.arguments.push(value);
            } else {
                step.arguments.push(value.clone());
                step.items.push(Item { value, when: Condition::ALWAYS, argument: index });
            }
        }
    }

    /// In `set(x ${x} …)`, a long list stays one item, as it would in quotes. That comes to the
    /// same unless it has empty elements, and saves each such step a copy of the list.
    fn stays_whole(&self, step: &Step, value: &Value) -> bool {
        value.pieces.len() >= WHOLE_LIST
            && self.project[step.site].name == "set"
            && matches!((&*step.items, step.reads.last()), ([name], Some(read)) if name.is(&read.name))
            && !value.summary(self.logic()).has_gap
    }

    /// Commands that take sources or libraries split a list even if it comes in quotes.
    pub(super) fn split_quoted_lists(&self, step: &mut Step) {
        let name = self.project[step.site].name.as_str();
        let is_list = |item: &Item| item.value.pieces.backwards().any(|it| it.content.separates());
        let splits = || {
            let role = inventory::commands().get(name).map(|command| command.role);
            matches!(
                name,
                "add_library" | "add_executable" | "target_sources" | "target_link_libraries"
            ) || role.is_some_and(|role| {
                role.makes_target()
                    || role.result_position().is_some()
                    || role == inventory::Role::WrapCuda
            })
        };
        if name != "set" && step.items.iter().any(is_list) && splits() {
            let parts = step.items.iter().flat_map(|item| {
                let parts =
                    item.value.only_when(item.when, self.logic()).items(self.when, self.logic());
                parts.into_iter().map(|part| Item { argument: item.argument, ..part })
            });
            step.items = parts.collect();
        }
    }

    fn expand(&self, segments: &[Segment], step: &mut Step) -> Value {
        let mut value = Value::default();
        for segment in segments {
            match segment {
                Segment::Text { span, bytes } => self.push_written(&mut value, bytes, *span),
                Segment::Reference { span, namespace, name } => {
                    value.append(self.dereference(*span, *namespace, name, step));
                }
            }
        }
        value
    }

    fn push_written(&self, value: &mut Value, bytes: &[u8], span: Span) {
        value.push_text(&String::from_utf8_lossy(bytes), Some((self.at.file, span)));
    }

    fn dereference(
        &self,
        span: Span,
        namespace: Namespace,
        name: &[Segment],
        step: &mut Step,
    ) -> Value {
        let place = Place { file: self.at.file, span };
        if let [Segment::Text { span, bytes }] = name
            && namespace != Namespace::Environment
        {
            let name = String::from_utf8_lossy(bytes);
            return self.read_reference(&name, self.when, place, Some(*span), step);
        }
        let name = self.expand(name, step);
        if !self.may_take(0) {
            return Value::default();
        }
        if namespace == Namespace::Environment {
            return Symbol::Environment(name.outline().into()).into();
        }
        let Some(names) = name.texts(self.when, self.logic()) else {
            return self.read_unknown_name(&name.outline(), place, step);
        };
        let mut value = Value::default();
        for (when, name) in names {
            value.append(self.read_reference(&name, when, place, None, step));
        }
        value
    }

    /// What a reference gives in the configurations in which it has this name.
    fn read_reference(
        &self,
        name: &str,
        when: Condition,
        place: Place,
        spelled: Option<Span>,
        step: &mut Step,
    ) -> Value {
        if !self.may_take(0) {
            return Value::default();
        }
        let read = match self.at.parameters.as_ref().and_then(|parameters| parameters.get(name)) {
            Some(given) => Read {
                name: name.into(),
                form: ReadForm::Parameter,
                place,
                spelled,
                value: given.given(self.when, self.logic()),
                writers: Shared::new(),
            },
            None => self.read(name, ReadForm::Reference, place, spelled),
        };
        if !self.may_take(read.value.pieces.size()) {
            return Value::default();
        }
        let value = read.value.only_when(self.logic().given(when, self.when), self.logic());
        // Most steps read one variable, and a vector would start with room for four.
        step.reads.reserve_exact(usize::from(step.reads.is_empty()));
        step.reads.push(read);
        value
    }

    /// Records a read of each variable that concerns nvcc and fits the outline of a name.
    fn read_unknown_name(&self, outline: &str, place: Place, step: &mut Step) -> Value {
        let is_result = |name: &&String| outline.starts_with("CUDA_") && fits(outline, name);
        let results = inventory::outputs().keys().filter(is_result);
        for name in settings_like(outline).iter().chain(results) {
            step.reads.push(self.read(name, ReadForm::Uncertain, place, None));
        }
        Value::computed(step.id, outline)
    }

    pub(super) fn read(
        &self,
        name: &str,
        form: ReadForm,
        place: Place,
        spelled: Option<Span>,
    ) -> Read {
        let variables = &self.project.variables;
        let (mut value, writers) =
            variables.read_value(name, variables.now(self.at.scope), self.when, self.logic());
        let lacks_origin = |piece: &Piece| {
            let symbol = piece.content.symbol().filter(|_| piece.origin.is_none());
            matches!(symbol, Some(Symbol::Toolkit { .. } | Symbol::Generated(_)))
        };
        if value.unknown_pieces().any(lacks_origin) {
            let placed = value.pieces.into_iter().map(|piece| Piece {
                origin: piece.origin.or(lacks_origin(&piece).then_some(place)),
                ..piece
            });
            value.pieces = placed.collect();
        }
        Read { name: Arc::from(name), form, place, spelled, value, writers }
    }

    pub(super) fn binding(&self, name: &str) -> Binding {
        self.project.variable(name, self.project.variables.now(self.at.scope), self.when)
    }

    /// Reads the variable that the written argument at `argument` names.
    pub(super) fn read_bare(&mut self, step: StepId, argument: usize, name: &str) -> Value {
        let site = self.project[step].site;
        let place = Place { file: site.file, span: self.project[site].arguments[argument].content };
        let read = self.read(name, ReadForm::Bare, place, self.spelling(step, argument, name));
        let value = read.value.clone();
        self.project.steps[step.0].reads.push(read);
        value
    }

    /// The bytes of a written argument, if they are just `name`.
    pub(super) fn spelling(&self, step: StepId, argument: usize, name: &str) -> Option<Span> {
        let site = self.project[step].site;
        let span = self.project[site].arguments.get(argument)?.content;
        (&self.project[site.file].bytes[span.range()] == name.as_bytes()).then_some(span)
    }
}
