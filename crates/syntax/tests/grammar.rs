//! CMake's grammar, one corner at a time. Every input is also checked to print back unchanged.

use cumigrate_syntax::{MAX_BLOCK_DEPTH, Namespace, Script, Segment, Span, Statement};

fn parse(source: &[u8]) -> Script {
    let script = cumigrate_syntax::parse(source);
    assert_eq!(script.print(source), source, "{}", source.escape_ascii());
    script
}

fn text(source: &str, span: Span) -> &str {
    &source[span.range()]
}

#[track_caller]
fn arguments(source: &str) -> Vec<&str> {
    let script = parse(source.as_bytes());
    assert!(script.errors.is_empty(), "{:?}", script.errors);
    let arguments = script.commands[0].arguments.iter();
    arguments.map(|argument| text(source, argument.content)).collect()
}

/// Each error as `the text it points at: its message`.
fn errors(source: &str) -> Vec<String> {
    let errors = parse(source.as_bytes()).errors.into_iter();
    errors.map(|error| format!("{}: {}", text(source, error.span), error.message)).collect()
}

/// The statements as `name` and `name[body]`.
fn outline(source: &str) -> String {
    fn show(script: &Script, statements: &[Statement]) -> String {
        let name = |index: usize| script.commands[index].name.clone();
        let shown = statements.iter().map(|statement| match statement {
            Statement::Command(index) => name(*index),
            Statement::Block { clauses, end } => {
                let clauses = clauses
                    .iter()
                    .map(|clause| format!("{}[{}]", name(clause.head), show(script, &clause.body)));
                clauses.chain([name(*end)]).collect()
            }
        });
        shown.collect::<Vec<_>>().join(" ")
    }
    let script = parse(source.as_bytes());
    show(&script, &script.statements)
}

/// The segments of one argument, with `|` between them and references as `Namespace<name>`.
fn segments(argument: &str) -> String {
    fn show(segments: &[Segment]) -> String {
        let shown = segments.iter().map(|segment| match segment {
            Segment::Text { bytes, .. } => String::from_utf8(bytes.clone()).unwrap(),
            Segment::Reference { namespace: Namespace::Variable, name, .. } => {
                format!("<{}>", show(name))
            }
            Segment::Reference { namespace, name, .. } => format!("{namespace:?}<{}>", show(name)),
        });
        shown.collect::<Vec<_>>().join("|")
    }
    let source = format!("f({argument})");
    let argument = parse(source.as_bytes()).commands[0].arguments[0];
    let segments = argument.segments(source.as_bytes());
    let covered = segments
        .iter()
        .map(|(Segment::Text { span, .. } | Segment::Reference { span, .. })| text(&source, *span));
    assert_eq!(covered.collect::<String>(), text(&source, argument.content));
    show(&segments)
}

#[test]
fn a_command_knows_its_parts() {
    let source = "\u{feff}  Add_Library (a \"b c\") # done\r\n";
    let script = parse(source.as_bytes());
    let command = &script.commands[0];
    assert_eq!(command.name, "add_library");
    assert_eq!(text(source, command.name_span), "Add_Library");
    assert_eq!(text(source, command.span), "Add_Library (a \"b c\")");
    assert!(source[command.open..].starts_with("(a"));
    assert_eq!(text(source, command.arguments[1].span), "\"b c\"");
    assert_eq!(text(source, script.comments[0]), "# done");
}

#[test]
fn unquoted_arguments() {
    assert_eq!(arguments("f(a#c\n b\\ c a;b)"), ["a", "b\\ c", "a;b"]);
    assert_eq!(arguments("f([ [=x a[[b]] = ])"), ["[", "[=x", "a[[b]]", "=", "]"]);
    assert_eq!(arguments("f($<A:b c> @V@ a\x0cb)"), ["$<A:b", "c>", "@V@", "a\x0cb"]);
    assert_eq!(arguments("f(a\rb (c)d \"e\"f)"), ["a", "b", "(", "c", ")", "d", "e", "f"]);
}

#[test]
fn legacy_arguments_keep_their_quotes() {
    assert_eq!(arguments("f(-Da=\"b c\"d $(MAKE)/x)"), ["-Da=\"b c\"d", "$(MAKE)/x"]);
    assert_eq!(arguments("f(a\"b(c\" d\"#\")"), ["a", "b(c", "d", "#"]);
    assert_eq!(arguments("f($(a b))"), ["$", "(", "a", "b", ")"]);
}

#[test]
fn quotes_and_brackets_span_lines() {
    assert_eq!(arguments("f(\"a\\\"\n#)\" \"\")"), ["a\\\"\n#)", ""]);
    assert_eq!(arguments("f([=[\r\na]]\n]==]]=] [[]])"), ["a]]\n]==]", ""]);
    assert_eq!(arguments("f(a #[[ ) \n ]] b #[=x\n)"), ["a", "b"]);
}

#[test]
fn odd_files_that_cmake_accepts() {
    let sources: [&[u8]; 6] =
        [b"", b"f()", b"f(\xE9) # \xFF\0", b"# a\rb(\nf()", b"f()#[[a]] #[[b]]\n", b"f(a\"\0\")"];
    for source in sources {
        assert!(parse(source).errors.is_empty(), "{}", source.escape_ascii());
    }
}

#[test]
fn errors_name_their_cause() {
    let cases = [
        ("f() g()", "g: a command must start on a line of its own"),
        ("#[[a]] g()", "g: a command must start on a line of its own"),
        ("f\n()", "f: expected `(` after `f`, on the same line"),
        ("@V@\n", "@V@: expected the name of a command"),
        ("f())", "): this `)` closes nothing"),
        ("f(a (b)", "f(: `f(` is never closed"),
        ("f(\"a)", "\": this quote is never closed"),
        ("f([=[a]])", "[=[: this bracket is never closed"),
        ("#[[a", "#[[: this bracket is never closed"),
        ("f(a \\\r\n b)", "\\: a backslash continues a line only inside quotes"),
        ("f([[a]]b)", "b: expected a space before this argument"),
        ("f(#[[a]]b)", "b: expected a space before this argument"),
        ("f(\"a\"[[b]])", "[[b]]: expected a space before this argument"),
        ("if(a)", "if: this `if()` has no `endif()`"),
        ("endmacro()", "endmacro: `endmacro()` has no `macro()` to close"),
        ("else()", "else: `else()` is not directly inside an `if()`"),
        (
            "if(a)\nelse()\nelseif(b)\nendif()",
            "elseif: `elseif()` follows the `else()` of its `if()`",
        ),
    ];
    for (source, expected) in cases {
        assert_eq!(errors(source), [expected], "{source}");
    }
    for source in ["f(a\0)", "f(\"\0\")", "f([[\0]])", "#[[\0]]"] {
        assert!(errors(source)[0].contains("NUL"), "{source}");
    }
}

#[test]
fn wide_encodings_are_named() {
    let cases: [(&[u8], &str); 4] = [
        (b"\xFF\xFEf\0(\0)\0", "UTF-16"),
        (b"\xFE\xFF\0f\0(\0)", "UTF-16"),
        (b"\xFF\xFE\0\0f\0\0\0", "UTF-32"),
        (b"\0\0\xFE\xFF\0\0\0f", "UTF-32"),
    ];
    for (source, encoding) in cases {
        let errors = parse(source).errors;
        assert_eq!(errors.len(), 1);
        assert!(errors[0].message.contains(encoding));
    }
}

#[test]
fn blocks_nest() {
    let source = "IF(a)\nx()\nelseif(b)\nelse()\nforeach(i)\ny()\nendforeach()\nENDIF()\nendless()";
    assert_eq!(outline(source), "if[x]elseif[]else[foreach[y]endforeach]endif endless");
}

#[test]
fn parsing_goes_on_after_an_error() {
    let source = "a()\nb(x\n  y\n  z\nc()\n@V@\nd()\n";
    assert_eq!(outline(source), "a c d");
    assert_eq!(errors(source), ["b(: `b(` is never closed", "@V@: expected the name of a command"]);
}

#[test]
fn unbalanced_blocks_keep_their_commands() {
    let source = "macro(m)\nif(a)\nx()\nelse()\ny()\nendmacro()\nendwhile()\n";
    assert_eq!(outline(source), "macro[if x else y]endmacro endwhile");
    assert_eq!(errors(source).len(), 2);
}

#[test]
fn deep_nesting_is_an_error_and_no_overflow() {
    let nested = |depth| "if(a)\n".repeat(depth) + &"endif()\n".repeat(depth);
    assert!(errors(&nested(MAX_BLOCK_DEPTH)).is_empty());
    assert!(errors(&nested(50_000))[0].contains("limit"));

    let parentheses = format!("f({}{})", "(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(arguments(&parentheses).len(), 100_000);
    assert!(segments(&("${".repeat(2_000) + &"}".repeat(2_000))).starts_with("${${"));
    assert_eq!(errors(&"f(\n".repeat(5_000)).len(), 1);
}

#[test]
fn references() {
    assert_eq!(segments("a${b_${c}}$ENV{D}$CACHE{e}"), "a|<b_|<c>>|Environment<D>|Cache<e>");
    assert_eq!(segments("$<A:${b}>$$"), "$<A:|<b>|>$$");
    assert_eq!(segments("$ENV{Files\\(x86\\)}"), "Environment<Files|(|x86|)>");
    assert_eq!(segments("\"${a b}${c${d}\""), "${a b}${c|<d>");
    assert_eq!(segments("[[${a}\\n]]"), "${a}\\n");
    assert_eq!(segments("\"\""), "");
}

#[test]
fn escapes_are_segments_of_their_own() {
    assert_eq!(segments(r"a\tb\;c\${d}\d\\"), "a|\t|b|\\;|c|$|{d}|\\d|\\");
    assert_eq!(segments("\"a\\\r\nb\r\nc\rd\ne\""), "a||b|\n|c\rd\ne");
    assert_eq!(segments("[[\r\na\r\nb]]"), "a|\n|b");
}

#[test]
fn every_short_string_of_special_characters_prints_back() {
    let alphabet = b"a()[]=#\"\\$ \r\n\0";
    for number in 0..alphabet.len().pow(4) {
        let digits =
            (0..4).map(|place| alphabet[number / alphabet.len().pow(place) % alphabet.len()]);
        let bare: Vec<u8> = digits.collect();
        parse(&bare);
        parse(&[b"f(", &*bare, b")"].concat());
    }
}
