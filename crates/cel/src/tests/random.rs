//! Seeded random expressions: whatever they are, there is an answer or a short error, and the same one each time.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::*;

/// Extremes of every type.
const ATOMS: &[&str] = &[
    "0",
    "1",
    "-1",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615u",
    "1e308",
    "0.0 / 0.0",
    "true",
    "null",
    "''",
    "'é😀'",
    "'%s%.100f'",
    "'-32768:59'",
    "'1e4294967296'",
    r"b'\xff'",
    "[]",
    "[1, 'a', [2.5]]",
    "['é', '']",
    "object",
    "optional.of({1: 2})",
    "duration('-9223372036854775808ns')",
    "timestamp('9999-12-31T23:59:59Z')",
    "timestamp('0001-01-01T23:59:00+23:59')",
    "quantity('-1e29')",
    "quantity('1e-400')",
    "semver('18446744073709551615.0.0-a')",
    "url('/é?a=%ff')",
    "ip('::')",
    "cidr('1.2.3.4/0')",
    "format.datetime()",
];

/// Each `#` is another expression; `x` is always bound.
const FORMS: &[&str] = &[
    "([#] + [#])",
    "(# == #)",
    "(# || # != 0 || true)",
    "(# in [#])",
    "[#][?0].orValue(#)",
    "[#, #]",
    "{'k': #}",
    "(true ? # : #)",
    "[#].map(x, #)",
    "[[#]].map(x, x + x).map(x, x + x).map(x, x + x)",
    "[#].map(x, [x, x]).map(x, [x, x]).map(x, [x, x])",
    "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(y, #)",
    "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9].all(y, # != 0)",
    "optional.of(#).optMap(x, #).value()",
    "'%s'.format([#])",
    "'%s'.format([#]).replace('', '%s'.format([#]))",
    "'%s'.format([#]).split('')",
    "'%s'.format([#]).findAll('.|$')",
];

fn for_each_seed(first: u64, test: impl Fn(StdRng) + Sync) {
    for seed in seeds::seeds(1) {
        eprintln!("with PLACEWRIGHT_SEEDS={seed}..{}", seed + 1);
        on_stack(STACK_BYTES, || test(StdRng::seed_from_u64(first + seed)));
    }
}

fn expression(rng: &mut StdRng, depth: usize) -> String {
    if depth == 0 {
        return if rng.random_bool(0.8) { "x" } else { ATOMS.choose(rng).unwrap() }.to_owned();
    }
    let mut parts = FORMS.choose(rng).unwrap().split('#');
    let mut source = parts.next().unwrap().to_owned();
    for (index, part) in parts.enumerate() {
        source += &expression(rng, if index == 0 { depth - 1 } else { depth.min(3) / 2 });
        source += part;
    }
    source
}

fn assert_short_and_printable(message: &str, source: &str) {
    assert!(message.len() < 1024 && printable(message) == message, "{source} gave {message}");
}

/// How evaluating ends within a small budget, if it compiles.
fn survive(source: &str, subject: &Subject) -> Option<Option<Result<Value, EvalError>>> {
    let program = compile(source).inspect_err(|error| assert_short_and_printable(&error.to_string(), source));
    let program = program.ok()?;
    let result = program.eval_within(subject, 20_000);
    assert_eq!(format!("{result:?}"), format!("{:?}", program.eval_within(subject, 20_000)), "{source}");
    if let Some(Err(error)) = &result {
        assert_short_and_printable(&error.message, source);
    }
    if let Some(Ok(value)) = &result {
        assert_short_and_printable(&value.show(), source);
    }
    Some(result)
}

#[test]
fn deep_and_growing_expressions_end_within_their_budget() {
    for_each_seed(1, |mut rng| {
        let subject = subject();
        let results: Vec<_> = (0..150)
            .filter_map(|round| survive(&format!("['ab'].map(x, {})", expression(&mut rng, 1 + round % 24)), &subject))
            .collect();
        assert!(results.iter().filter(|result| result.is_none()).count() >= 5, "too few outran the budget");
        assert!(results.iter().filter(|result| matches!(result, Some(Ok(_)))).count() >= 20, "too few had an answer");
    });
}

/// A slip of the keyboard or two.
fn mutate(rng: &mut StdRng, text: &str) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let slips: Vec<char> = "()[]{}'\"\\.,?:-+%^$*|/@#`0129aeiTQpx é😀\n\0\u{1b}".chars().collect();
    for _ in 0..rng.random_range(1..=2) {
        let at = rng.random_range(0..=chars.len());
        let end = chars.len().min(at + rng.random_range(0..2));
        chars.splice(at..end, slips.choose(rng).copied().filter(|_| rng.random_bool(0.8)));
    }
    chars.into_iter().collect()
}

#[test]
fn mistyped_expressions_are_refused_or_evaluated() {
    for_each_seed(2, |mut rng| {
        let subject = subject();
        let sources = LANGUAGE.lines().chain(LIBRARIES.lines()).filter_map(|line| line.rsplit_once(" // "));
        let compiled: Vec<_> =
            sources.map(|(source, _)| survive(&mutate(&mut rng, source), &subject).is_some()).collect();
        assert!(compiled.contains(&true) && compiled.contains(&false));
    });
}

#[test]
fn every_function_takes_any_arguments() {
    for_each_seed(3, |mut rng| {
        let subject = subject();
        let value = |source: &&str| {
            eval::evaluate(&compile(source).unwrap().root, &subject, &mut Meter::new(STEP_LIMIT)).unwrap()
        };
        let values: Vec<Value> = ATOMS.iter().map(value).collect();
        for function in library::functions() {
            let run = |args: &[Value]| {
                if let Err(fault) = (function.run)(&mut Meter::new(STEP_LIMIT), args) {
                    assert_short_and_printable(&EvalError::from(fault).message, function.name);
                }
            };
            for first in &values {
                run(std::slice::from_ref(first));
                for second in &values {
                    let mut any = || values.choose(&mut rng).unwrap().clone();
                    let args = [first.clone(), second.clone(), any(), any()];
                    (2..=4).for_each(|count| run(&args[..count]));
                }
            }
        }
    });
}

#[test]
fn every_parser_takes_any_text() {
    for_each_seed(4, |mut rng| {
        let texts: Vec<&str> =
            [LANGUAGE, LIBRARIES].iter().flat_map(|table| table.split('\'').skip(1).step_by(2)).collect();
        let names = ["datetime", "uuid", "qualifiedName", "dns1123LabelPrefix", "byte"];
        let formats = names.map(|name| compile(&format!("format.{name}()")).unwrap());
        for text in texts.into_iter().filter(|text| text.len() > 3) {
            let text = mutate(&mut rng, text);
            let meter = &mut Meter::new(STEP_LIMIT);
            let mut calls = vec![vec![Value::from(&*text)], vec![Value::from(&*text), true.into()]];
            calls.extend(
                formats.iter().map(|format| vec![format.root.constant().unwrap().clone(), Value::from(&*text)]),
            );
            let results = library::functions().flat_map(|function| calls.iter().map(move |args| (function, args)));
            let mut faults: Vec<_> = results.filter_map(|(function, args)| (function.run)(meter, args).err()).collect();
            faults.extend(library::Pattern::compile(&text, meter).err());
            faults.extend(library::check_template(&text, 0).err());
            for fault in faults.into_iter().filter(|fault| !matches!(fault, Fault::Mismatch)) {
                assert_short_and_printable(&EvalError::from(fault).message, &text);
            }
        }
    });
}
