//! Length, depth and cost.

use super::*;

fn nested(open: &str, middle: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), middle.to_owned(), close.repeat(depth)].concat()
}

fn refusal(source: &str) -> String {
    compile(source).unwrap_err().to_string()
}

/// An expression for a string of 10^`power` letters.
fn letters(power: usize) -> String {
    format!("'a'{}", ".replace('a', 'aaaaaaaaaa')".repeat(power))
}

#[test]
fn the_length_limit_is_16_kib() {
    let padded = |length: usize| format!("'{}'", "[".repeat(length - 2));
    assert!(compile(&padded(16_384)).is_ok());
    assert_eq!(refusal(&padded(16_385)), "the expression has 16385 bytes; the limit is 16 KiB");
}

#[test]
fn brackets_nest_64_deep() {
    for (open, close) in [("(", ")"), ("[", "]"), ("{1:", "}"), ("dyn(", ")"), ("[1].map(x,", ")")] {
        assert!(compile(&nested(open, "1", close, 64)).unwrap().eval(&subject()).is_ok(), "{open}");
        for depth in [65, 1000] {
            assert!(refusal(&nested(open, "1", close, depth)).ends_with("nested more than 64 deep"), "{open}");
        }
    }
}

#[test]
fn long_chains_are_refused_on_any_stack() {
    for link in ["+1", ".a", "[0]", ".size()", "<1", "?1:1"] {
        let chain = |length| format!("object{}", link.repeat(length));
        let program = compile(&chain(240)).unwrap();
        on_stack(128 << 10, move || {
            assert_eq!(program.reads().len(), 1);
            assert_eq!(refusal(&chain(2000)), "the expression chains more than 250 operators", "{link}");
        });
    }
}

#[test]
fn logic_chains_have_no_limit() {
    check(&format!("{}true // true\n{}true // true", "false||".repeat(1000), "!".repeat(1000)), &subject());
}

#[test]
fn the_deepest_value_fits_the_stack() {
    let wrap = format!(".map(x,{})", nested("[", "x", "]", 60));
    let source = format!("[1]{}.map(x, x == x && '%s'.format([x]) != '') // [true]", wrap.repeat(125));
    on_stack(STACK_BYTES, || check(&source, &subject()));
}

#[test]
fn whatever_takes_much_time_or_memory_is_too_costly() {
    let numbers = format!("{:?}", (0..40).collect::<Vec<_>>());
    let doubled = |step: &str| format!(".map(x, {step})").repeat(60);
    let (thousand, many) = (letters(3), letters(5));
    let sources = [
        nested(&format!("{numbers}.all(x, "), "true", ")", 5),
        format!("{} || true", nested(&format!("{numbers}.exists(x, "), "1 / 0 == x", ")", 5)),
        format!("['a']{}", doubled("x + x")),
        format!("[[1]]{}", doubled("x + x")),
        format!("[1]{}.all(x, x == x)", doubled("[x, x]")),
        format!("[1]{}.all(x, x in [x])", doubled("{1: x, 2: x}")),
        format!("'%s'.format([[1]{}])", doubled("[x, x]")),
        format!("['\"']{}", doubled("strings.quote(x)")),
        format!("['ab']{}", doubled("'%x'.format([x])")),
        format!("{many}.replace('', {many})"),
        format!("{thousand}.split('').join({many})"),
        format!("[{many}].map(s, {thousand}.split('').map(x, s).max())"),
        format!("[{many}].map(s, {thousand}.split('').map(x, {{s: 1}}))"),
        format!("{}.split('')", letters(6)),
        format!("{many}.matches('(a|b){{500}}c')"),
        format!("{many}.findAll('.*c|a')"),
        format!("'a'.matches({many})"),
        "'a'.matches('((a{1000}){1000}){1000}')".to_owned(),
        r"'a'.matches('\\pL{1000}')".to_owned(),
        format!("'a'.matches('(?i){}')", r"[\\s\\S]".repeat(100)),
        format!("{thousand}.split('').all(x, 'a'.matches(x))"),
    ];
    let table: String = sources.iter().map(|source| format!("{source} // too costly\n")).collect();
    on_stack(STACK_BYTES, || check(&table, &subject()));
}

#[test]
fn a_smaller_budget_tells_cheap_from_costly() {
    let numbers = format!("{:?}", (0..40).collect::<Vec<_>>());
    let loops = |depth| compile(&nested(&format!("{numbers}.all(x, "), "x >= 0", ")", depth)).unwrap();
    assert!(matches!(loops(1).eval_within(&subject(), 1000), Some(Ok(Value::Bool(true)))));
    assert!(loops(3).eval_within(&subject(), 1000).is_none());
    assert!(matches!(loops(3).eval(&subject()), Ok(Value::Bool(true))));
    assert_eq!(loops(4).eval_within(&subject(), u64::MAX).unwrap().unwrap_err().kind, ErrorKind::Cost);
}

#[test]
fn constants_are_worked_out_once() {
    let source = r"quantity('30Gi').isLessThan(quantity('1Ti')) && object.kind.matches('^\\w+$')";
    assert!(matches!(compile(source).unwrap().eval_within(&subject(), 30), Some(Ok(Value::Bool(true)))));
}
